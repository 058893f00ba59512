"""The forward pass in plain NumPy: what `trace` shows, and what the kernels are tested against."""

from dataclasses import dataclass

import numpy as np

from sentcnn.native.arrays import Floats, Ints
from sentcnn.network.weights import REPEAT_REACH, Network, margins


@dataclass(frozen=True)
class Activations:
    """Each layer's output for one text."""

    convolved: list[Floats]  # for each width, (windows, filters): with the bias, before ReLU
    peaks: Floats  # (widths * filters,)
    terms: Floats  # (labels,): what the token and pair terms add
    scores: Floats  # (labels,)


def convolve(network: Network, ids: Ints) -> list[Floats]:
    """Slide each width's filters along one text."""
    outputs = []
    for filters, bias in zip(network.filters_by_width(), network.filter_bias, strict=True):
        width = len(filters)
        before, after = margins(width, network.padding)
        after = max(after, width - before - len(ids))  # a short text still has one window
        padded = np.pad(ids, (before, after))  # token 0 is a row of zeros
        if network.embedding is None:  # a product with a one-hot row picks out a column
            taps = filters[:, :, padded].transpose(0, 2, 1)  # (width, tokens, filters)
        else:
            taps = network.embedding[padded] @ filters.transpose(0, 2, 1)
        windows = len(padded) - width + 1
        outputs.append(bias + sum(taps[tap, tap : tap + windows] for tap in range(width)))
    return outputs


def count_terms(network: Network, ids: Ints) -> tuple[Ints, Floats]:
    """The rows of the terms that one text has, and the factor of each in its scores."""
    assert network.terms
    tokens, padded = network.token_count, np.pad(ids, (REPEAT_REACH + 1, 0)).astype(np.int64)
    pairs = padded[:-1] * tokens + padded[1:]
    repeats = [pairs[REPEAT_REACH:] == pairs[at : at + len(ids)] for at in range(REPEAT_REACH)]
    kept = pairs[REPEAT_REACH:][~np.any(repeats, axis=0)]
    seen = np.concatenate([kept % tokens, kept[kept >= tokens]])
    keys, counts = np.unique(seen, return_counts=True)
    known = network.terms.keys(tokens)
    rows = np.flatnonzero(np.isin(known, keys)).astype(np.int32)
    factors = counts[np.searchsorted(keys, known[rows])] / np.sqrt(max(len(kept), 1))
    return rows, factors.astype(np.float32)


def add_terms(network: Network, ids: Ints) -> Floats:
    """What one text's tokens and pairs add to each label's score."""
    if network.terms is None:
        return np.zeros_like(network.output_bias)
    rows, factors = count_terms(network, ids)
    return factors @ network.terms.weights[rows]


def forward(network: Network, ids: Ints, known: bool = True) -> Activations:
    """Run one text. One with no `known` token is no evidence, and scores only a bias."""
    convolved = convolve(network, ids)
    peaks = np.concatenate([np.maximum(output, 0).max(axis=0) for output in convolved]) * known
    terms = add_terms(network, ids) * known
    return Activations(
        convolved, peaks, terms, peaks @ network.output + terms + network.bias_for(known)
    )
