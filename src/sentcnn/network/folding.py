"""Fold a network for prediction.

Embedding and convolution are both linear, so their product is a table: what each token adds to
each filter from each place in its window. The table is held as bytes, with a step for each filter.
"""

from typing import NamedTuple

import numpy as np

from sentcnn.native import simd
from sentcnn.native.arrays import (
    Floats,
    Ints,
    Shorts,
    SignedBytes,
    aligned_zeros,
    padded,
    round_up,
)
from sentcnn.native.compiler import kernel
from sentcnn.native.threads import for_each
from sentcnn.network import product
from sentcnn.network.product import BLOCK, SPAN, TILE
from sentcnn.network.terms import TermTable, fold_terms
from sentcnn.network.weights import Network, window_table

GROUP = 128  # filters whose running maxima stay in registers together

_ENTRY_LIMIT = 127
_FLOOR_LIMIT = 2**14  # with MAX_WIDTH entries, a peak stays below 2**15
_TOKENS_A_CALL = 100 * TILE  # their rows and products stay in the second-level cache


class Folded(NamedTuple):
    table: SignedBytes  # (tokens, taps, filters), in steps; filters padded to a multiple of GROUP
    windows: Ints  # see `window_table`
    floors: Shorts  # (widths, filters): minus the bias, in steps
    output: Shorts  # (labels, widths * filters); here labels are padded to a multiple of BLOCK
    packed_output: Shorts  # the same, a block of labels at a time, for `product.multiply`
    output_units: Floats  # (labels,)
    biases: Floats  # (2, labels): for a text with no known token, and for any other
    terms: TermTable


@kernel
def _project(
    rows: Shorts, row_units: Floats, taps: Floats, packed: Shorts, units: Floats, out: Floats
) -> None:
    product.project(rows, row_units, len(rows), taps, packed, units, out)


@kernel
def _write_entries(
    entries: Floats,  # (at least tokens, width * BLOCK)
    steps: Floats,  # (BLOCK,): in, the least allowed; out, those used
    table: SignedBytes,
    first_tap: int,
    first_filter: int,
) -> None:
    """Round a block of filters' entries, each filter in steps that just reach its largest."""
    zero = simd.splat(0, np.float32, BLOCK)
    largest = zero
    for token in range(len(table)):
        for column in range(0, entries.shape[1], BLOCK):
            entry = simd.load(entries, (token, column), BLOCK)
            largest = simd.maximum(largest, simd.maximum(entry, zero - entry))
    least = simd.load(steps, 0, BLOCK)
    step = simd.maximum(largest / simd.splat_like(_ENTRY_LIMIT, zero), least)
    simd.store(steps, 0, step)
    scale = simd.splat_like(1, zero) / step
    for token in range(len(table)):
        for tap in range(entries.shape[1] // BLOCK):
            entry = simd.load(entries, (token, tap * BLOCK), BLOCK) * scale
            simd.store(table, (token, first_tap + tap, first_filter), simd.convert(entry, np.int8))


def _fold_table(network: Network, bias: Floats, threads: int) -> tuple[SignedBytes, Floats]:
    """The table, and the step of each filter as (widths, filters)."""
    tokens, embedding = network.token_count, network.embedding
    table = aligned_zeros((tokens, len(network.filters), bias.shape[1]), np.int8)
    steps = np.maximum(np.abs(bias) / _FLOOR_LIMIT, 1e-20)
    dimensions = round_up(network.filters.shape[2], SPAN)
    blocks = product.in_blocks(network.filters, dimensions)
    if embedding is not None:
        rows = aligned_zeros((round_up(tokens, TILE), dimensions), np.int16)
        rows[:tokens, : embedding.codes.shape[1]] = embedding.codes
        row_units = padded(embedding.scales, rows.shape[:1])

    def fold_blocks(part: int) -> None:
        memory = aligned_zeros((round_up(tokens, TILE) * max(network.widths) * BLOCK,))
        scratch = product.packing_scratch(dimensions)
        for block in range(part, len(blocks), threads):
            for row, (width, tap, *_) in enumerate(window_table(network.widths, "valid").tolist()):
                taps = blocks[block, tap : tap + width]
                entries = memory[: round_up(tokens, TILE) * width * BLOCK].reshape(
                    -1, width * BLOCK
                )
                if embedding is None:
                    entries[:tokens] = taps.reshape(-1, dimensions).T[:tokens]
                else:
                    for start in range(0, tokens, _TOKENS_A_CALL):
                        some = slice(start, start + _TOKENS_A_CALL)
                        _project(rows[some], row_units[some], taps, *scratch, entries[some])
                first = block * BLOCK
                _write_entries(entries, steps[row, first : first + BLOCK], table, tap, first)

    for_each(fold_blocks, range(min(threads, len(blocks))), threads)
    return table, steps


def fold(network: Network, threads: int = 1) -> Folded:
    widths, filters = network.filter_bias.shape
    labels = len(network.output_bias)
    shape = (widths, round_up(filters, GROUP))
    bias = padded(network.filter_bias, shape)
    table, steps = _fold_table(network, bias, threads)
    floors = np.rint(-bias / steps)

    # The output layer takes peaks in steps. Scale each label's weights as finely as 16 bits allow,
    # unless every filter at its highest possible peak would then overflow the 32-bit sum.
    # Rounding at most doubles a weight, so half of that range is the bound.
    output = padded(network.output.reshape(widths, filters, -1), (*shape, round_up(labels, BLOCK)))
    output = (output * steps[..., None].astype(np.float64)).reshape(steps.size, -1)
    highest = np.maximum(_ENTRY_LIMIT * np.array(network.widths)[:, None] - floors, 0).ravel()
    sizes = np.abs(output)
    units = np.maximum(sizes.max(0) / (2**15 - 1), (highest[:, None] * sizes).sum(0) / 10**9)
    units = np.maximum(units, 1e-30)
    rounded = np.rint(output / units).astype(np.int16).T
    packed = rounded.reshape(len(units) // BLOCK, BLOCK, -1, 2).swapaxes(1, 2)
    return Folded(
        table,
        window_table(network.widths, network.padding),
        floors.astype(np.int16),
        padded(rounded, rounded.shape),
        padded(packed, packed.shape),
        units.astype(np.float32),
        padded(np.stack([network.bias_for(False), network.bias_for(True)]), (2, len(units))),
        fold_terms(network),
    )


def filter_steps(network: Network, threads: int = 1) -> Floats:
    """The size of each filter's step in the folded table, as (widths, filters)."""
    widths, filters = network.filter_bias.shape
    bias = padded(network.filter_bias, (widths, round_up(filters, GROUP)))
    return _fold_table(network, bias, threads)[1][:, :filters]


def rounded_filters(network: Network) -> tuple[Shorts, Floats]:
    """The filters as folding multiplies them: whole numbers, and a unit for each tap of each."""
    taps, filters, size = network.filters.shape
    dimensions = round_up(size, SPAN)
    blocks = product.in_blocks(network.filters, dimensions)
    identity = padded(np.eye(dimensions, dtype=np.int16), (round_up(dimensions, TILE), dimensions))
    ones, out = np.ones(len(identity), np.float32), aligned_zeros((len(identity), BLOCK))
    packed, unit = product.packing_scratch(dimensions)
    codes = np.empty((taps, len(blocks), BLOCK, size), np.int16)
    units = np.empty(codes.shape[:3], np.float32)
    for tap, block in np.ndindex(taps, len(blocks)):
        _project(identity, ones, blocks[block, tap : tap + 1], packed, unit, out)
        codes[tap, block], units[tap, block] = np.rint(out[:size] / unit).T, unit
    return codes.reshape(taps, -1, size)[:, :filters], units.reshape(taps, -1)[:, :filters]
