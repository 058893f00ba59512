"""The forward pass in plain NumPy: what `trace` shows, and what the kernels are tested against."""

from dataclasses import dataclass

import numpy as np

from sentcnn.native.arrays import Floats, Ints
from sentcnn.network.weights import Network, margins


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


def add_terms(network: Network, ids: Ints) -> Floats:
    """The sum of the terms of one text's tokens and pairs, over the root of its length."""
    if network.terms is None or not len(ids):
        return np.zeros_like(network.output_bias)
    previous, tokens = network.terms.pairs.T.astype(np.int64)
    keys = previous * network.token_count + tokens
    pairs = (ids[:-1].astype(np.int64) * network.token_count + ids[1:])[ids[:-1] > 0]
    seen = np.concatenate([ids, pairs])
    order = np.argsort(keys)
    rows = order[np.searchsorted(keys, seen[np.isin(seen, keys)], sorter=order)]
    return np.asarray(network.terms.weights[rows].sum(axis=0) / np.sqrt(len(ids)), np.float32)


def forward(network: Network, ids: Ints, known: bool = True) -> Activations:
    """Run one text. One with no `known` token is no evidence, and scores only a bias."""
    convolved = convolve(network, ids)
    peaks = np.concatenate([np.maximum(output, 0).max(axis=0) for output in convolved]) * known
    terms = add_terms(network, ids) * known
    return Activations(
        convolved, peaks, terms, peaks @ network.output + terms + network.bias_for(known)
    )
