"""Fit, on held-out rows, how much each part's scores count, and when a label is given.

For the filters alone this is temperature scaling. With terms, it also weighs them against the
filters, so each data set gets the blend that suits it.
"""

import numpy as np

from sentcnn.native.arrays import Floats
from sentcnn.training.targets import cross_entropy

_STEPS = 30
_PULL_ON_SCALE, _PULL_ON_BLEND = 4.0, 40.0  # towards the usual shares, when rows are few
_CANDIDATES = np.geomspace(0.05, 0.5, 25, dtype=np.float32)
_SLOPES = (0, 0.1, 0.2, 0.3)


def fit_shares(
    parts: Floats,  # (parts, texts, labels): each part's scores
    wanted: Floats,  # (texts, labels)
    importance: Floats,  # broadcasts against `wanted`
    usual: Floats,  # (parts,)
    multi_label: bool,
) -> Floats:
    """The shares whose weighted sum of scores has the least loss, by Newton's method."""
    flat = parts.reshape(len(parts), -1)
    along = np.outer(usual, usual) / (usual @ usual)
    pull = _PULL_ON_SCALE * along + _PULL_ON_BLEND * (np.eye(len(usual)) - along)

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
        step = np.linalg.solve((centred * (spread * importance).ravel()) @ centred.T + pull, slope)
        if slope @ step < 1e-2:
            break
        for size in 0.5 ** np.arange(10):
            trial = evaluate(shares - size * step)
            if trial[0] < loss:
                shares, (loss, probabilities) = shares - size * step, trial
                break
    return shares.astype(np.float32)


def fit_thresholds(probabilities: Floats, wanted: Floats) -> Floats:
    """For multi-label data, the probability from which each label is given.

    A rare label's own best threshold is mostly luck. So only two numbers are fitted, for the best
    sum of micro-F1 and macro-F1: a threshold, and how fast it falls with a label's rarity.
    """
    positives = wanted.sum(axis=0)
    if not positives.any():
        return np.full(len(positives), 0.5, np.float32)
    chosen = (probabilities >= threshold for threshold in _CANDIDATES)
    counts = np.array([((c * wanted).sum(0), c.sum(0)) for c in chosen])  # (candidates, 2, labels)
    commonness = np.minimum((positives + 1) / (positives.mean() + 1), 1)
    tried = np.concatenate([np.outer(_CANDIDATES[::-1], commonness**slope) for slope in _SLOPES])
    picks = np.searchsorted(_CANDIDATES, tried)  # (trials, labels)
    hits, given = (np.take_along_axis(counts[:, which], picks, axis=0) for which in (0, 1))
    micro = hits.sum(axis=1) / (given.sum(axis=1) + positives.sum())
    macro = (hits / np.maximum(given + positives, 1))[:, positives > 0].mean(axis=1)
    return np.asarray(_CANDIDATES[picks[(micro + macro).argmax()]])
