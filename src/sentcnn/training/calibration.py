"""Fit, on held-out rows, how much each part's scores count, and when a label is given.

For the filters alone this is temperature scaling. With terms, it also weighs them against the
filters, so each data set gets the blend that suits it.
"""

import numpy as np

from sentcnn.native.arrays import Floats
from sentcnn.training.targets import cross_entropy

_STEPS = 30
_PULL_ON_SCALE, _PULL_ON_BLEND = 1.0, 10.0  # towards the usual shares, when rows are few
_CANDIDATES = np.linspace(0.05, 0.6, 56, dtype=np.float32)
_POSITIVES_TO_TRUST = 30  # a label with this many is halfway from the common threshold to its own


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

    The threshold that maximises F1 is half of the best F1, if probabilities are calibrated (Lipton,
    Elkan and Naryanaswamy 2014). That is far steadier than the best threshold on a few rows.
    """
    positives = wanted.sum(axis=0)
    chosen = (probabilities >= threshold for threshold in _CANDIDATES)
    hits, given = np.array([((c * wanted).sum(0), c.sum(0)) for c in chosen]).swapaxes(0, 1)
    micro = 2 * hits.sum(1) / np.maximum(given.sum(1) + positives.sum(), 1)
    common = _CANDIDATES[micro.argmax()] if positives.any() else 0.5
    own = (hits / np.maximum(given + positives, 1)).max(axis=0)
    trust = positives / (positives + _POSITIVES_TO_TRUST)
    return np.asarray(trust * own + (1 - trust) * common, np.float32)
