"""Columns of text joined into the lines of a CSV or JSON Lines file, in one pass.

Arrow's CSV writer quotes every string or none, and it has no JSON writer. Built from its string
functions, either would take a third as long as the model.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sentcnn.data.table import bytes_of
from sentcnn.native import simd
from sentcnn.native.arrays import Bytes, Longs, SignedBytes, offsets_of
from sentcnn.native.compiler import inline, kernel

# How a cell is written: as it is; in quotes if CSV needs them; so, behind a '; as a JSON string.
BARE, CSV, GUARDED, JSON = range(4)

_BLOCK = 64  # bytes that are read and written at once, past the end of a cell too
_QUOTE, _APOSTROPHE, _BACKSLASH, _SEMICOLON, _LF, _CR = b"\"'\\;\n\r"
_ESCAPED = [json.dumps(chr(byte))[1:-1].encode() for byte in range(_BACKSLASH + 1)]
_ESCAPES = np.array(_ESCAPED, "S8").view(np.int8).reshape(-1, 8)
_ESCAPE_SIZES = np.array(list(map(len, _ESCAPED)))


class Column(NamedTuple):
    before: str  # written ahead of each cell
    cells: pa.Array  # strings, with no nulls
    styles: int | NDArray[Any]  # one for all the cells, or one for each


def join(columns: Sequence[Column], ending: str, separator: str = ",") -> memoryview:
    """A line for each row, closed by `ending`. A CSV cell is quoted if it holds `separator`."""
    rows = len(columns[0].cells)
    fixed = [text.encode() for text in (*(column.before for column in columns), ending)]
    parts = [np.frombuffer(b"".join(fixed), np.uint8)]
    bounds = np.empty((len(columns), rows + 1), np.int64)
    styles = np.empty((len(columns), rows), np.uint8)
    size = len(parts[0])
    for place, column in enumerate(columns):
        offsets, content = bytes_of(column.cells)
        np.add(offsets, size, bounds[place], dtype=np.int64)
        styles[place] = column.styles
        parts.append(content)
        size += len(content)
    data = np.concatenate([*parts, np.zeros(_BLOCK, np.uint8)]).view(np.int8)
    most = _ESCAPE_SIZES.max() * size + rows * (len(parts[0]) + 3 * len(columns)) + _BLOCK
    out = np.empty(most, np.int8)
    between = offsets_of(np.array(list(map(len, fixed))))
    return out[: _join(data, between, bounds, styles, ord(separator), out)].view(np.uint8).data


@inline
def _copy(data: Any, start: int, end: int, out: Any, size: int) -> int:
    while True:
        simd.store(out, size, simd.load(data, start, _BLOCK))
        if end - start <= _BLOCK:
            return size + end - start
        start, size = start + _BLOCK, size + _BLOCK


@inline
def _needs_quotes(data: Any, start: int, end: int, separator: int) -> bool:
    """A spreadsheet may split at a semicolon too, and so start a cell with what follows it."""
    while True:
        block = simd.load(data, start, _BLOCK)
        marks = simd.equal_bits(block, separator, _SEMICOLON, _QUOTE, _LF, _CR)
        if marks or end - start <= _BLOCK:
            return bool(simd.lowest_bit(marks) < min(end - start, _BLOCK))
        start += _BLOCK


@inline
def _copy_escaped(data: Any, start: int, end: int, style: int, out: Any, size: int) -> int:
    while start < end:
        block, room = simd.load(data, start, _BLOCK), min(end - start, _BLOCK)
        simd.store(out, size, block)
        marks = simd.equal_bits(block, _QUOTE)
        if style == JSON:
            marks |= simd.equal_bits(block, _BACKSLASH) | simd.between_bits(block, 0, 0x1F)
        taken = min(simd.lowest_bit(marks), room)
        start, size = start + taken, size + taken
        if taken < room:
            if style == JSON:
                simd.store(out, size, simd.load(_ESCAPES, (data[start], 0), 8))
                size += _ESCAPE_SIZES[data[start]]
            else:
                out[size + 1] = _QUOTE  # after the one that came with the block
                size += 2
            start += 1
    return size


@kernel
def _join(
    content: SignedBytes,  # all the text, then _BLOCK more bytes
    between: Longs,  # (columns + 2,): the bounds of what goes before each cell, and after all
    bounds: Longs,  # (columns, rows + 1): those of the cells
    styles: Bytes,  # (columns, rows)
    separator: int,
    lines: SignedBytes,  # out
) -> int:
    data, out, size = simd.pointer(content, 0), simd.pointer(lines, 0), 0
    (columns, rows), fixed = styles.shape, simd.pointer(between, 0)
    for row in range(rows):
        for column in range(columns):
            size = _copy(data, fixed[column], fixed[column + 1], out, size)
            start, end, style = bounds[column, row], bounds[column, row + 1], styles[column, row]
            quoted = style != BARE and (style == JSON or _needs_quotes(data, start, end, separator))
            if quoted:
                out[size], size = _QUOTE, size + 1
            if style == GUARDED:
                out[size], size = _APOSTROPHE, size + 1
            if quoted:
                size = _copy_escaped(data, start, end, style, out, size)
                out[size], size = _QUOTE, size + 1
            else:
                size = _copy(data, start, end, out, size)
        size = _copy(data, fixed[columns], fixed[columns + 1], out, size)
    return size
