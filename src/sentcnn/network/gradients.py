"""Training's kernels: the convolution forward, and its gradient back through the winners.

Max over time passes gradient to one window for each filter, so the backward cost does not grow
with a text's length. Each kernel works on a range of blocks or dimensions that no other thread
touches, and sums in a fixed order, so the result does not depend on the number of threads.
"""

from typing import Any, NamedTuple

import numpy as np

from sentcnn.native import simd
from sentcnn.native.arrays import Bools, Floats, Ints, Longs, Shorts
from sentcnn.native.compiler import inline, kernel
from sentcnn.network.pooling import NO_WINNER, max_over_time
from sentcnn.network.product import BLOCK, SPAN, project


class Batch(NamedTuple):
    ids: Ints  # the texts, with zeros between them; an id is a place in `tokens`
    bounds: Longs  # (texts, 2): where each text starts in `ids`, and its length
    tokens: Ints  # the distinct tokens, starting with 0


@kernel
def gather_batch(
    all_ids: Ints,
    offsets: Longs,
    texts: Longs,  # which texts to take
    gap: int,  # zeros between them
    token_dropout: float,
    seed: int,
    places: Ints,  # (vocabulary,): zeros, on entry and on return
    batch: Batch,  # out
) -> int:
    """Lay out a batch and number its distinct tokens. Return how many there are."""
    state, threshold = np.uint64(seed), np.uint64(token_dropout * 2**32)
    distinct, at = 1, 0
    for text in texts:  # they lie anywhere in memory
        simd.prefetch(all_ids, offsets[text])
    for row in range(len(texts) + 1):
        for _ in range(gap):
            batch.ids[at] = 0
            at += 1
        if row == len(texts):
            break
        start, stop = offsets[texts[row]], offsets[texts[row] + 1]
        batch.bounds[row, 0], batch.bounds[row, 1] = at, stop - start
        for position in range(start, stop):
            state = state * np.uint64(6364136223846793005) + np.uint64(1)  # Knuth's generator
            token = all_ids[position] * (state >> np.uint64(32) >= threshold)
            if token and not places[token]:
                places[token], batch.tokens[distinct] = distinct, token
                distinct += 1
            batch.ids[at] = places[token]
            at += 1
    for place in range(distinct):
        places[batch.tokens[place]] = 0
    return distinct


@inline
def _pool(
    entries: Any,  # a pointer: each distinct token's row of (width, BLOCK) entries
    stride: int,
    batch: Batch,
    window: Ints,
    bias: Floats,
    column: int,
    peaks: Floats,
    winners: Ints,
) -> None:
    floor = simd.splat(0, np.float32, BLOCK) - simd.load(bias, column, BLOCK)
    nowhere = simd.splat(NO_WINNER, np.int32, BLOCK)
    for text in range(len(batch.bounds)):
        ids, count = simd.pointer(batch.ids, batch.bounds[text, 0]), batch.bounds[text, 1]
        peak, winner = max_over_time(entries, stride, BLOCK, ids, count, window, floor, nowhere)
        simd.store(peaks, (text, column), peak)
        simd.store(winners, (text, column), winner)


@kernel
def convolve(
    batch: Batch,
    rows: Shorts,  # the distinct tokens' vectors, from `round_rows`
    row_units: Floats,
    filters: Floats,  # (blocks, taps, BLOCK, dimensions)
    bias: Floats,  # (widths * blocks * BLOCK,)
    windows: Ints,
    first_block: int,
    last_block: int,
    packed: Shorts,  # these three are scratch
    column_units: Floats,
    entries: Floats,
    peaks: Floats,  # (texts, widths * blocks * BLOCK), out
    winners: Ints,  # the same shape, out: where in its text each filter peaked
) -> None:
    """Fold the batch's own small table, one block and width at a time, and pool it."""
    for block in range(first_block, last_block):
        for row, window in enumerate(windows):
            taps = filters[block, window[1] : window[1] + window[0]]
            project(rows, row_units, len(batch.tokens), taps, packed, column_units, entries)
            column = (row * len(filters) + block) * BLOCK
            first = simd.pointer(entries, (0, 0))
            _pool(first, entries.shape[1], batch, window, bias, column, peaks, winners)


@kernel
def convolve_one_hot(
    batch: Batch,
    entries: Floats,  # (distinct tokens, blocks, taps, BLOCK)
    bias: Floats,
    windows: Ints,
    peaks: Floats,
    winners: Ints,
) -> None:
    """A one-hot network's filters are its table already."""
    blocks = entries.shape[1]
    for block in range(blocks):
        for row, window in enumerate(windows):
            first, column = simd.pointer(entries, (0, block, window[1], 0)), row * blocks + block
            _pool(first, entries[0].size, batch, window, bias, column * BLOCK, peaks, winners)


@kernel
def drop(peaks: Floats, kept: Bools) -> None:
    """`peaks *= kept`, without NumPy's separate pass to make the booleans floats."""
    for text in range(len(peaks)):
        row, keep = peaks[text], kept[text]
        for column in range(len(row)):
            row[column] *= keep[column]


@kernel
def through_relu(d_peaks: Floats, peaks: Floats, d_bias: Floats) -> None:
    """Zero the gradient where ReLU or dropout left a zero, and add what is left to `d_bias`.

    The kernels below rely on this: a filter that still has a gradient, even NaN, has a winner.
    """
    zero = simd.splat(0, np.float32, BLOCK)
    for text in range(len(peaks)):
        for column in range(0, len(d_bias), BLOCK):
            peak, slope = (
                simd.load(peaks, (text, column), BLOCK),
                simd.load(d_peaks, (text, column), BLOCK),
            )
            slope = simd.where_greater(peak, zero, slope, zero)
            simd.store(d_peaks, (text, column), slope)
            simd.store(d_bias, column, simd.load(d_bias, column, BLOCK) + slope)


class Tally(NamedTuple):
    """Scratch for the winning windows of a block of filters."""

    counts: Ints  # (BLOCK,)
    starts: Ints  # (BLOCK, over texts): where each starts in the batch's ids
    slopes: Floats  # the same shape: its gradient
    tokens: Ints  # (over texts,): the distinct tokens that one tap saw in them
    totals: Floats  # the same shape: each one's weight
    weights: Floats  # the same by token: zeros, on entry and on return


def tally_for(batch: Batch) -> Tally:
    size = len(batch.bounds) + 17  # rows a power of two apart would compete for the cache
    whole, real = np.empty((BLOCK + 1, size), np.int32), np.empty((BLOCK + 1, size), np.float32)
    weights = np.zeros(len(batch.tokens), np.float32)
    return Tally(np.empty(BLOCK, np.int32), whole[1:], real[1:], whole[0], real[0], weights)


@inline
def _list_winners(batch: Batch, d_peaks: Floats, winners: Ints, column: int, tally: Tally) -> None:
    simd.store(tally.counts, 0, simd.splat(0, np.int32, BLOCK))
    for text in range(len(d_peaks)):
        slopes, starts = (
            simd.pointer(d_peaks, (text, column)),
            simd.pointer(winners, (text, column)),
        )
        first = batch.bounds[text, 0]
        for lane in range(BLOCK):  # whether there is a gradient is a coin toss: do not branch
            at = np.uint32(tally.counts[lane])
            tally.starts[lane, at], tally.slopes[lane, at] = first + starts[lane], slopes[lane]
            tally.counts[lane] = at + (slopes[lane] != 0)


@inline
def _sum_vectors(
    ids: Any, lane: int, rows: Shorts, row_units: Floats, tally: Tally, out: Any
) -> None:
    """One tap's gradient. It tends to win on the same few tokens, so add each one's vector once."""
    starts, slopes = simd.pointer(tally.starts, (lane, 0)), simd.pointer(tally.slopes, (lane, 0))
    weights, units = simd.pointer(tally.weights, 0), simd.pointer(row_units, 0)
    tokens, distinct = simd.pointer(tally.tokens, 0), 0
    for window in range(tally.counts[lane]):
        token = tokens[distinct] = ids[starts[window]]
        distinct += weights[token] == 0
        weights[token] += slopes[window]
    for at in range(distinct):  # a token is listed twice if its sum passed through zero
        token = tokens[at]
        tally.totals[at], weights[token] = weights[token] * units[token], 0
    zero = simd.splat(0, np.float32, SPAN)
    for dimension in range(0, rows.shape[1], SPAN):
        total = zero
        for at in range(distinct):
            vector = simd.load_like(rows, (tokens[at], dimension), zero)
            total = simd.multiply_add(simd.splat_like(tally.totals[at], zero), vector, total)
        simd.store(out, dimension, total)


@kernel
def filter_gradient(
    batch: Batch,
    rows: Shorts,
    row_units: Floats,
    windows: Ints,
    d_peaks: Floats,
    winners: Ints,
    first_block: int,
    last_block: int,
    tally: Tally,
    d_filters: Floats,  # (blocks, taps, BLOCK, dimensions), out
) -> None:
    """A tap's gradient is a weighted sum of the vectors that it saw in its winning windows."""
    for block in range(first_block, last_block):
        for row, window in enumerate(windows):
            _list_winners(batch, d_peaks, winners, (row * len(d_filters) + block) * BLOCK, tally)
            for lane in range(BLOCK):
                for tap in range(window[0]):
                    out = simd.pointer(d_filters, (block, window[1] + tap, lane, 0))
                    _sum_vectors(simd.pointer(batch.ids, tap), lane, rows, row_units, tally, out)


@inline
def _list_active(d_peaks: Floats, text: int, first: int, filters: int, active: Ints) -> int:
    count = 0
    for column in range(first, first + filters):
        active[count] = column
        count += d_peaks[text, column] != 0
    return count


@kernel
def embedding_gradient(
    batch: Batch,
    filters: Floats,
    windows: Ints,
    d_peaks: Floats,
    winners: Ints,
    first_dimension: int,
    last_dimension: int,
    active: Ints,  # (filters + 1,), scratch
    d_rows: Floats,  # (distinct tokens, dimensions), out
) -> None:
    """A vector's gradient is a weighted sum of the taps that saw it in a winning window."""
    zero = simd.splat(0, np.float32, SPAN)
    for token in range(len(batch.tokens)):
        for at in range(first_dimension, last_dimension, SPAN):
            simd.store(d_rows, (token, at), zero)
    count = len(filters) * BLOCK
    for row, window in enumerate(windows):
        for text in range(len(d_peaks)):
            found = _list_active(d_peaks, text, row * count, count, active)
            for column in active[:found]:
                block, lane = (column - row * count) // BLOCK, column % BLOCK
                weight = simd.splat_like(d_peaks[text, column], zero)
                ids = simd.pointer(batch.ids, batch.bounds[text, 0] + winners[text, column])
                for tap in range(window[0]):
                    for at in range(first_dimension, last_dimension, SPAN):
                        vector = simd.load(filters, (block, window[1] + tap, lane, at), SPAN)
                        total = simd.load(d_rows, (ids[tap], at), SPAN)
                        simd.store(d_rows, (ids[tap], at), simd.multiply_add(weight, vector, total))


@kernel
def one_hot_gradient(
    batch: Batch,
    windows: Ints,
    d_peaks: Floats,
    winners: Ints,
    active: Ints,
    d_entries: Floats,  # (distinct tokens, blocks, taps, BLOCK): zeros in, the gradient out
) -> None:
    """An entry's gradient is that of each peak that it was added into."""
    count = d_entries.shape[1] * BLOCK
    for row, window in enumerate(windows):
        for text in range(len(d_peaks)):
            found = _list_active(d_peaks, text, row * count, count, active)
            for column in active[:found]:
                block, lane = (column - row * count) // BLOCK, column % BLOCK
                ids = simd.pointer(batch.ids, batch.bounds[text, 0] + winners[text, column])
                for tap in range(window[0]):
                    d_entries[ids[tap], block, window[1] + tap, lane] += d_peaks[text, column]
