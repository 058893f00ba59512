"""A matrix product in 16-bit integers.

It projects token vectors through filters, in training and in folding, and it is the output layer
in prediction. Unlike BLAS, its sums are exact, so a row's result does not depend on the batch, the
threads or the processor; and a processor multiplies twice as many 16-bit integers as floats.
"""

from typing import Any

import numpy as np

from sentcnn.native import simd
from sentcnn.native.arrays import CACHE_LINE, Floats, Ints, Shorts, aligned_zeros, padded, round_up
from sentcnn.native.compiler import inline, kernel

BLOCK = 32  # columns are packed, and filters are trained, in blocks of this many
TILE = 6  # rows multiplied at once; buffers of rows hold a multiple of it
SPAN = 64  # dimensions are padded to a multiple of this

_LANES = 2 * simd.LANES
_PAIRS, _HALF_SPAN = 2 * _LANES, SPAN // 2
_ROW_LIMIT = 127 * 16  # a multiple of 127, so a row stored as bytes is represented exactly


@inline
def _round_row(values: Any, size: int, limit: float, out: Any, stride: int) -> Any:
    """Scale a row so that it reaches `limit`, and round it. Return the size of one unit.

    Each pair of 16-bit results is written as one 32-bit value, `stride` of those after the last.
    """
    zero = simd.splat(0, np.float32, 16)
    largest = zero
    for at in range(0, size, 16):
        part = simd.load_like(values, at, zero)
        largest = simd.maximum(largest, simd.maximum(part, zero - part))
    unit = np.float32(max(simd.largest_lane(largest), 1e-30) / limit)
    scale = simd.splat_like(1 / unit, zero)
    for at in range(0, size, 16):
        rounded = simd.convert(simd.load_like(values, at, zero) * scale, np.int16)
        if stride == 1:
            simd.store(out, at // 2, simd.reinterpret(rounded, np.int32))
        else:
            simd.scatter(out, at // 2 * stride, simd.reinterpret(rounded, np.int32), stride)
    return unit


@kernel
def round_rows(
    vectors: Any,  # (vocabulary, dimensions): floats or bytes
    scales: Floats,  # (vocabulary,)
    tokens: Ints,
    rows: Shorts,  # (at least tokens, dimensions), out
    row_units: Floats,  # out
) -> None:
    """Gather the left side of the product."""
    for token in tokens:
        for at in range(0, vectors.shape[1], CACHE_LINE // vectors.itemsize):
            simd.prefetch(vectors, (token, at))
    for row, token in enumerate(tokens):
        out = simd.as_pointer(simd.pointer(rows, (row, 0)), np.int32)
        unit = _round_row(simd.pointer(vectors, (token, 0)), rows.shape[1], _ROW_LIMIT, out, 1)
        row_units[row] = unit * scales[token]


@inline
def pack_columns(
    columns: Any,  # a pointer to (BLOCK, dimensions) floats
    packed: Shorts,  # (dimensions / 2, BLOCK, 2), out
    column_units: Floats,  # (BLOCK,), out
) -> None:
    """Lay out the right side, scaled as finely as cannot overflow a 32-bit sum."""
    size = 2 * len(packed)
    limit = min(2**15 - 1, 2**31 // (_ROW_LIMIT * size) - 1)
    for column in range(BLOCK):
        out = simd.as_pointer(simd.pointer(packed, (0, column, 0)), np.int32)
        values = simd.pointer(columns, column * size)
        column_units[column] = _round_row(values, size, limit, out, BLOCK)


@inline
def _add_products(pairs: Any, at: int, weights: Any, total: Any) -> Any:
    pair = simd.reinterpret(simd.splat(pairs[at], np.int32, _LANES), np.int16)
    return simd.add_pair_products(pair, weights, total)


@inline
def multiply(
    rows: Shorts,  # (at least count, dimensions)
    row_units: Floats,
    count: int,
    packed: Shorts,  # (dimensions / 2, BLOCK, 2)
    column_units: Floats,  # (BLOCK,)
    out: Floats,  # (at least count, columns), out
    column: int,  # where in `out` this block goes
) -> None:
    """Multiply rows by one block of columns, a tile of sums in registers at a time."""
    size = len(packed)
    for row in range(0, count, TILE):
        pairs = simd.as_pointer(simd.pointer(rows, (row, 0)), np.int32)
        for lane in range(0, BLOCK, _LANES):
            a = b = c = d = e = f = simd.splat(0, np.int32, _LANES)
            for at in range(size):
                weights = simd.load(packed, (at, lane, 0), _PAIRS)
                a = _add_products(pairs, at, weights, a)
                b = _add_products(pairs, at + size, weights, b)
                c = _add_products(pairs, at + 2 * size, weights, c)
                d = _add_products(pairs, at + 3 * size, weights, d)
                e = _add_products(pairs, at + 4 * size, weights, e)
                f = _add_products(pairs, at + 5 * size, weights, f)
            units = simd.load(column_units, lane, _LANES)
            for offset, total in enumerate((a, b, c, d, e, f)):
                scale = units * simd.splat_like(row_units[row + offset], units)
                result = simd.convert(total, np.float32) * scale
                simd.store(out, (row + offset, column + lane), result)


@inline
def dot(left: Shorts, right: Shorts) -> Any:
    """One entry of a product, for two rows whose length is a multiple of SPAN."""
    total = simd.splat(0, np.int32, _HALF_SPAN)
    for at in range(0, len(left), SPAN):
        total = simd.add_pair_products(simd.load(left, at, SPAN), simd.load(right, at, SPAN), total)
    return simd.sum_lanes(total)


@inline
def project(
    rows: Shorts,
    row_units: Floats,
    count: int,
    taps: Floats,  # (width, BLOCK, dimensions)
    packed: Shorts,  # scratch
    column_units: Floats,  # scratch
    out: Floats,  # (at least count, at least width * BLOCK), out
) -> None:
    """What each token adds to a block of filters, at each place in their window."""
    for tap in range(len(taps)):
        pack_columns(simd.pointer(taps, (tap, 0, 0)), packed, column_units)
        multiply(rows, row_units, count, packed, column_units, out, tap * BLOCK)


def in_blocks(filters: Floats, dimensions: int) -> Floats:
    """(taps, filters, dimensions) as (blocks, taps, BLOCK, dimensions), padded with zeros."""
    taps, count, _ = filters.shape
    whole = padded(filters, (taps, round_up(count, BLOCK), dimensions))
    blocks = whole.reshape(taps, -1, BLOCK, dimensions).swapaxes(0, 1)
    return padded(blocks, blocks.shape)


def from_blocks(blocks: Floats, filters: int, dimensions: int) -> Floats:
    """The inverse of `in_blocks`."""
    whole = blocks.swapaxes(0, 1).reshape(blocks.shape[1], -1, blocks.shape[3])
    return whole[:, :filters, :dimensions].copy()


def packing_scratch(dimensions: int) -> tuple[Shorts, Floats]:
    return aligned_zeros((dimensions // 2, BLOCK, 2), np.int16), aligned_zeros((BLOCK,))
