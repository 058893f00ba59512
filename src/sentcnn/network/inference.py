"""Prediction's kernel: from UTF-8 to probabilities in one call, a few texts at a time."""

from typing import Any, NamedTuple

import numpy as np

from sentcnn.limits import MAX_WIDTH
from sentcnn.native import simd
from sentcnn.native.arrays import CACHE_LINE, Floats, Ints, Longs, Shorts, aligned_zeros
from sentcnn.native.compiler import inline, kernel
from sentcnn.network.folding import GROUP, Folded
from sentcnn.network.pooling import NO_WINNER, max_over_time
from sentcnn.network.product import BLOCK, TILE, dot, multiply
from sentcnn.network.terms import ALL_MATCHED, is_repeat, pair_row, prefetch_terms
from sentcnn.text.scanner import Rules, scan
from sentcnn.text.splitter import Scratch, most_tokens, scratch_for

SCORES, SOFTMAX, SIGMOID = range(3)  # what `classify` writes

_FEW_PRODUCTS = 64  # this many dot products cost as much as a whole tile and block
_LANES = 16
_LANE_NUMBERS = np.arange(_LANES, dtype=np.int32)


class Workspace(NamedTuple):
    """One thread's buffers, for texts of up to `capacity` bytes."""

    capacity: int
    scratch: Scratch
    ids: Ints  # MAX_WIDTH zeros, then one text's tokens
    term_rows: Ints  # for each token
    peaks: Shorts  # (TILE, widths * filters)
    ones: Floats  # (TILE,)
    terms: Floats  # (TILE, padded labels): with the bias
    scores: Floats  # (TILE, padded labels)


def workspace_for(folded: Folded, capacity: int) -> Workspace:
    ids = np.empty(most_tokens(capacity) + 2 * MAX_WIDTH, np.int32)
    ids[:MAX_WIDTH] = 0
    return Workspace(
        capacity,
        scratch_for(capacity),
        ids,
        np.empty(most_tokens(capacity), np.int32),
        aligned_zeros((TILE, folded.floors.size), np.int16),
        np.ones(TILE, np.float32),
        aligned_zeros((TILE, len(folded.output_units))),
        aligned_zeros((TILE, len(folded.output_units))),
    )


@inline
def _add_terms(folded: Folded, ids: Any, count: int, work: Workspace, place: int) -> float:
    terms, matched, counted = folded.terms, ALL_MATCHED, count
    rows, token_rows = simd.pointer(work.term_rows, 0), simd.pointer(terms.token_rows, 0)
    for at in range(count):
        pair, single = pair_row(terms, ids[at - 1], ids[at]), token_rows[ids[at]]
        repeat, matched = is_repeat(ids, at, matched)
        rows[at] = simd.either(repeat, 0, simd.either(pair > 0, pair, single))
        counted -= repeat
    zero = simd.splat(0, np.float32, _LANES)
    unit = terms.unit / np.sqrt(max(counted, 1))
    scale = simd.splat_like(unit, zero)
    for label in range(0, terms.labels, _LANES):
        total = zero  # lanes past the last label read the next row, and are never used
        for at in range(count):
            first = np.int64(rows[at]) * terms.labels + label
            total = total + simd.load_like(terms.weights, first, zero)
        bias = simd.load(folded.biases, (min(count, 1), label), _LANES)
        simd.store(work.terms, (place, label), total * scale + bias)
    return float(unit)


@inline
def find_features(
    folded: Folded,
    count: int,  # tokens in `work.ids`, or 0 for a text that is no evidence
    work: Workspace,
    place: int,  # the row of `work.peaks` and `work.terms` to write
    winners: Ints | None,  # (widths * filters,), out
) -> float:
    """Pool the filters and add up the terms. Return the unit that this text's terms count in."""
    ids = simd.pointer(work.ids, MAX_WIDTH)
    for at in range(0, MAX_WIDTH, _LANES):
        simd.store(ids, count + at, simd.splat(0, np.int32, _LANES))
    for at in range(count):
        prefetch_terms(folded.terms, ids[at - 1], ids[at])
    _, taps, filters = folded.table.shape
    nowhere = simd.splat(NO_WINNER, np.int32, GROUP)
    for row, window in enumerate(folded.windows):
        for first in range(0, filters, GROUP):
            peaks, starts = simd.splat(0, np.int16, GROUP), nowhere
            if count:
                rows = simd.pointer(folded.table, (0, window[1], first))
                floor = simd.load(folded.floors, (row, first), GROUP)
                peaks, starts = max_over_time(
                    rows, taps * filters, filters, ids, count, window, floor, nowhere
                )
            simd.store(work.peaks, (place, row * filters + first), peaks)
            if winners is not None:
                simd.store(winners, row * filters + first, starts)
    return _add_terms(folded, ids, count, work, place)


@inline
def find_scores(folded: Folded, work: Workspace, texts: int) -> None:
    """The output layer. Its sums are exact, so both ways to take them give the same bits."""
    if texts * folded.terms.labels > _FEW_PRODUCTS * len(folded.packed_output):
        for block in range(len(folded.packed_output)):
            weights, units = folded.packed_output[block], folded.output_units[block * BLOCK :]
            multiply(work.peaks, work.ones, TILE, weights, units, work.scores, block * BLOCK)
    else:
        for place in range(texts):
            for label in range(folded.terms.labels):
                total = dot(work.peaks[place], folded.output[label])
                work.scores[place, label] = np.float32(total) * folded.output_units[label]
    for place in range(texts):
        for label in range(0, folded.terms.labels, _LANES):
            scores = simd.load(work.scores, (place, label), _LANES)
            scores = scores + simd.load(work.terms, (place, label), _LANES)
            simd.store(work.scores, (place, label), scores)


@inline
def _exp(x: Any) -> Any:
    """e to the power of each lane: a power of two, times a polynomial in what is left."""
    x = simd.minimum(simd.maximum(x, simd.splat_like(-80, x)), simd.splat_like(80, x))
    twos = simd.convert(x * simd.splat_like(1.4426950408889634, x), np.int32)
    whole = simd.convert(twos, np.float32)
    x = simd.multiply_add(whole, simd.splat_like(-0.693359375, x), x)  # ln 2, in two parts
    x = simd.multiply_add(whole, simd.splat_like(2.12194440e-4, x), x)
    series = simd.splat_like(1 / 720, x)
    for coefficient in (1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = simd.multiply_add(series, x, simd.splat_like(coefficient, x))
    exponent = (twos + simd.splat_like(127, twos)) * simd.splat_like(1 << 23, twos)
    return series * simd.reinterpret(exponent, np.float32)


@inline
def top_label(scores: Any, labels: int) -> int:
    """The first of the highest scores. It also puts the padding after them out of the running."""
    highest = simd.splat(-np.inf, np.float32, _LANES)
    lanes = simd.load(_LANE_NUMBERS, 0, _LANES)
    where, count = lanes, simd.splat_like(labels, lanes)
    for label in range(0, labels, _LANES):
        numbers = lanes + simd.splat_like(label, lanes)
        part = simd.load(scores, label, _LANES)
        part = simd.where_greater(count, numbers, part, simd.splat_like(-np.inf, part))
        simd.store(scores, label, part)
        where = simd.where_greater(part, highest, numbers, where)
        highest = simd.maximum(part, highest)
    top = simd.splat_like(simd.largest_lane(highest), highest)
    return int(min(simd.smallest_lane(simd.where_greater(top, highest, count, where)), labels - 1))


@inline
def _activate(scores: Any, labels: int, top: int, activation: int) -> Any:
    """Exponentiate scores in place. Return the factor that then makes them probabilities."""
    total = simd.splat(0, np.float32, _LANES)
    one, highest = simd.splat_like(1, total), simd.splat_like(scores[top], total)
    for label in range(0, labels, _LANES):
        part = simd.load(scores, label, _LANES)
        part = _exp(part - highest) if activation == SOFTMAX else one / (one + _exp(total - part))
        simd.store(scores, label, part)
        if activation == SOFTMAX:
            total = total + part
    return np.float32(1) / simd.sum_lanes(total) if activation == SOFTMAX else np.float32(1)


@kernel
def classify(
    rules: Rules,
    folded: Folded,
    work: Workspace,
    places: Longs,  # (texts, 2): each text's address and size
    activation: int,
    values: Floats,  # (texts, labels), out; or no rows, if they are not wanted
    best: Ints,  # (texts, top), out: the top labels, or -1 with no known token; or no columns
    best_values: Floats,  # the same shape, out: their values; or no rows
) -> int:
    """Score texts. Return 0, or the capacity that the workspace would need."""
    longest = 0
    for row in range(len(places)):
        longest = max(longest, places[row, 1])
    if longest > work.capacity:
        return longest
    ids, labels = simd.pointer(work.ids, MAX_WIDTH), folded.terms.labels
    for first in range(0, len(places), TILE):
        texts = min(TILE, len(places) - first)
        unknown = 0
        for place in range(texts):
            coming = simd.as_pointer(places[min(first + place + 2, len(places) - 1), 0], np.uint8)
            for line in range(3):
                simd.prefetch(coming, line * CACHE_LINE)
            address, size = places[first + place, 0], places[first + place, 1]
            count, known = scan(rules, address, size, work.scratch, ids, folded.table, None, None)
            find_features(folded, count * known, work, place, None)
            unknown |= (not known) << place
        find_scores(folded, work, texts)
        for place in range(texts):
            scores = simd.pointer(work.scores, (place, 0))
            top = top_label(scores, labels)
            factor = _activate(scores, labels, top, activation) if activation else np.float32(1)
            if len(values):
                out = simd.pointer(values, (first + place, 0))
                for label in range(labels):
                    out[label] = scores[label] * factor
            for rank in range(best.shape[1]):
                if rank:
                    scores[top] = -np.inf
                    top = top_label(scores, labels)
                best[first + place, rank] = -1 if unknown >> place & 1 else top
                if len(best_values):
                    best_values[first + place, rank] = scores[top] * factor
    return 0
