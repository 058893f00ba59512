"""Fit, on held-out rows, how much each part's scores count, and when a label is given.

For the filters alone this is temperature scaling. With terms, it also weighs them against the
filters, so each data set gets the blend that suits it.
"""

from dataclasses import dataclass

import numpy as np

from sentcnn.native.arrays import Floats, Longs
from sentcnn.training.targets import Targets, cross_entropy

_STEPS = 30
_PULL_ON_SCALE, _PULL_ON_BLEND = 4.0, 40.0  # towards the usual shares, when rows are few
_LEAST_SHARE = 0.05  # of a part's usual one. Below zero, its explanations would be backwards.
_ROWS_TO_TRUST, _LEAST_TRUST = 30, 0.4  # a network learns so few rows by heart, and is too sure
_CANDIDATES = np.geomspace(0.5, 0.05, 25, dtype=np.float32)
_RARITY = 0.3  # how fast a threshold falls with a label's rarity


@dataclass(frozen=True)
class Calibration:
    """A label's score is each part's score times its share, plus the label's offset."""

    shares: Floats  # (parts,)
    offsets: Floats  # (labels,)
    thresholds: Floats | None  # (labels,), for multi-label data
    probabilities: Floats  # (held-out rows, labels)


def calibrate(parts: Floats, usual: Floats, targets: Targets, held: Longs) -> Calibration:
    """Blend some parts, given their (parts, texts, labels) scores for the `held` rows."""
    # Weighing a label more adds the weight's log to its ideal score. Fit without the weights, under
    # which two rare rows could carry half the loss, and add that afterwards.
    wanted, importance = targets.dense(held), targets.weights[held, None]
    weights = targets.label_weights
    if not targets.multi_label:
        weights = targets.totals(weighted=True) / np.maximum(targets.totals(), 1e-9)
        importance = importance / np.maximum(wanted @ weights, 1e-9)[:, None]
    leaning = np.log(np.maximum(weights, 1e-6), dtype=np.float32)
    # Two more parts, the same for every text: minus that log, all of which the others usually hold
    # already; and an offset, which sigmoids need and softmax ignores.
    constants = np.stack([-leaning, np.full_like(leaning, targets.multi_label)])
    every = np.concatenate([parts, np.repeat(constants[:, None], len(held), axis=1)])
    trust = max(_LEAST_TRUST, len(targets) / (len(targets) + _ROWS_TO_TRUST))
    usual = np.append(trust * usual, [1, 0])
    importance = importance.astype(np.float32)
    shares = fit_shares(every, wanted, importance, usual, len(parts), targets.multi_label)
    scores = np.tensordot(shares, every, 1)
    thresholds = None
    if targets.multi_label:
        thresholds = fit_thresholds(cross_entropy(scores, wanted, True)[1], wanted)
    _, probabilities = cross_entropy(scores + leaning, wanted, targets.multi_label)
    offset = shares[len(parts) :] @ constants + leaning
    return Calibration(shares[: len(parts)], offset, thresholds, probabilities)


def fit_shares(
    parts: Floats,  # (parts, texts, labels): each part's scores
    wanted: Floats,  # (texts, labels)
    importance: Floats,  # broadcasts against `wanted`
    usual: Floats,  # (parts,)
    models: int,  # how many of the parts, from the first, are models rather than constants
    multi_label: bool,
) -> Floats:
    """The shares whose weighted sum of scores has the least loss, by Newton's method."""
    flat = parts.reshape(len(parts), -1)
    blend, pull = usual[:models], np.eye(len(parts))
    along = np.outer(blend, blend) / (blend @ blend)
    pull[:models, :models] = _PULL_ON_SCALE * along + _PULL_ON_BLEND * (np.eye(models) - along)
    least = np.where(np.arange(len(parts)) < models, _LEAST_SHARE * usual, -np.inf)

    def evaluate(shares: Floats) -> tuple[float, Floats]:
        scores = (shares.astype(np.float32) @ flat).reshape(wanted.shape)
        losses, probabilities = cross_entropy(scores, wanted, multi_label)
        penalty = (shares - usual) @ pull @ (shares - usual) / 2
        return float((losses * importance).sum(dtype=np.float64) + penalty), probabilities

    shares = usual
    loss, probabilities = evaluate(shares)
    for _ in range(_STEPS):
        slope = flat @ ((probabilities - wanted) * importance).ravel() + pull @ (shares - usual)
        if multi_label:
            centred, spread = flat, probabilities * (1 - probabilities)
        else:
            means = np.einsum("ptl,tl->pt", parts, probabilities)
            centred, spread = (parts - means[..., None]).reshape(flat.shape), probabilities
        curvature = (centred * (spread * importance).ravel()) @ centred.T + pull
        curvature += np.diag(1e12 * ((shares <= least) & (slope > 0)))  # pin those at their least
        step = np.linalg.solve(curvature, slope)
        if slope @ step < 1e-2:
            break
        for size in 0.5 ** np.arange(10):
            moved = np.maximum(shares - size * step, least)
            if (trial := evaluate(moved))[0] < loss:
                shares, (loss, probabilities) = moved, trial
                break
        else:
            break
    return shares.astype(np.float32)


def fit_thresholds(probabilities: Floats, wanted: Floats) -> Floats:
    """For multi-label data, the probability from which each label is given.

    A rare label's own best threshold is mostly luck, so only one number is fitted, for the best sum
    of micro-F1 and macro-F1. Around it, hard labels and rare ones get lower thresholds: a label's
    F1 peaks at a threshold of half that F1, while micro-F1 wants one for all.
    """
    positives = wanted.sum(axis=0)
    if not positives.any():
        return np.full(len(positives), _CANDIDATES[0], np.float32)
    commonness = np.minimum((positives + 1) / (positives.mean() + 1), 1)
    shape = np.sqrt(2 * _expected_f1(probabilities)) * commonness**_RARITY

    def merit(thresholds: Floats) -> float:
        chosen = probabilities >= thresholds
        hits, sizes = (chosen * wanted).sum(axis=0), chosen.sum(axis=0) + positives
        return float(hits.sum() / sizes.sum() + (hits / np.maximum(sizes, 1))[positives > 0].mean())

    tried = np.outer(_CANDIDATES, shape).clip(_CANDIDATES[-1], _CANDIDATES[0])
    return np.asarray(max(tried, key=merit), np.float32)


def _expected_f1(probabilities: Floats) -> Floats:
    """Each label's F1 at its best threshold, if its probabilities are right."""
    hits = np.sort(probabilities, axis=0)[::-1].cumsum(axis=0)
    given = np.arange(1, len(hits) + 1, dtype=np.float32)[:, None]
    return np.asarray((2 * hits / (given + hits[-1])).max(axis=0))
