"""Find each token's term: its own, or that of the pair which it ends."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentcnn.limits import MAX_TERMS, MAX_VOCABULARY
from sentcnn.native import simd
from sentcnn.native.arrays import Ints, Shorts, aligned_zeros, padded
from sentcnn.native.compiler import inline, kernel
from sentcnn.network.product import BLOCK
from sentcnn.network.weights import REPEAT_REACH, Network

ALL_MATCHED = ~np.uint64(0)

_ROW_BITS = np.uint64(MAX_TERMS.bit_length())
_ROW = np.uint64(MAX_TERMS)
_BUCKET = 8  # slots in a cache line
_MIX = np.uint64(0x9E3779B97F4A7C15)


class TermIndex(NamedTuple):
    """Rows are counted from 1, and 0 means no term."""

    token_rows: Ints  # (tokens,)
    slots: NDArray[np.uint64]  # a hash table: a pair of tokens above its row, or zero


class TermTable(NamedTuple):
    token_rows: Ints
    slots: NDArray[np.uint64]
    # (rows * labels + BLOCK,). A pair's row includes its second token's, so a token reads one row.
    weights: Shorts
    unit: float  # zero where the network has no terms
    labels: int


@inline
def _home(slots: NDArray[np.uint64], previous: int, token: int) -> tuple[Any, Any]:
    """A pair's first bucket, and the entry that it would have in row 0."""
    key = np.uint64(np.int64(previous) * MAX_VOCABULARY + token)
    return key * _MIX >> np.uint64(40) & np.uint64(len(slots) - _BUCKET), key << _ROW_BITS


@inline
def _find_slot(slots: NDArray[np.uint64], previous: int, token: int) -> tuple[Any, Any]:
    """The slot that holds a pair, or the empty one where it would go; and its entry in row 0.

    Where in its bucket that is cannot be predicted, so the whole bucket is compared at once.
    """
    bucket, entry = _home(slots, previous, token)
    while True:
        entries = simd.load(slots, bucket, _BUCKET)
        found = simd.between_bits(entries, entry, entry + _ROW) | simd.equal_bits(entries, 0)
        if found:
            return bucket + np.uint64(simd.lowest_bit(found)), entry
        bucket = bucket + np.uint64(_BUCKET) & np.uint64(len(slots) - 1)


@inline
def prefetch_terms(table: TermTable, previous: int, token: int) -> None:
    simd.prefetch(table.slots, _home(table.slots, previous, token)[0])
    simd.prefetch(table.token_rows, token)


@inline
def pair_row(index: Any, previous: int, token: int) -> int:
    return int(np.int64(index.slots[_find_slot(index.slots, previous, token)[0]] & _ROW))


@inline
def is_repeat(ids: Any, at: int, matched: Any) -> tuple[bool, Any]:
    """Whether a token is passed over, and `matched` for the next one.

    `ids` points to a text that follows zeros. `matched` has a bit for each distance at which the
    token before was seen, and starts as ALL_MATCHED.
    """
    matches = simd.equal_bits(simd.load(ids, at - REPEAT_REACH, REPEAT_REACH), ids[at])
    return matches & matched != 0, matches


@kernel
def _fill(pairs: Ints, index: TermIndex) -> None:
    for row in range(len(pairs)):
        previous, token = pairs[row, 0], pairs[row, 1]
        if previous:
            slot, entry = _find_slot(index.slots, previous, token)
            index.slots[slot] = entry | np.uint64(row + 1)
        else:
            index.token_rows[token] = row + 1


def index_terms(pairs: Ints, token_count: int) -> TermIndex:
    slots = aligned_zeros((1 << (2 * len(pairs) + _BUCKET).bit_length(),), np.uint64)
    index = TermIndex(np.zeros(token_count, np.int32), slots)
    _fill(np.array(pairs), index)
    return index


def fold_terms(network: Network) -> TermTable:
    labels = len(network.output_bias)
    pairs = network.terms.pairs if network.terms else np.empty((0, 2), np.int32)
    index = index_terms(pairs, network.token_count)
    weights = np.zeros((len(pairs) + 1, labels), np.float32)
    if network.terms:
        weights[1:] = network.terms.weights[:]
        weights[1:] += weights[index.token_rows[pairs[:, 1]] * (pairs[:, 0] > 0)]
    unit = float(np.abs(weights).max()) / (2**15 - 1)
    rounded = np.rint(weights / (unit or 1)).astype(np.int16).ravel()
    return TermTable(*index, padded(rounded, (len(rounded) + BLOCK,)), unit, labels)
