"""Check a block's quotes before Arrow parses it: at a stray one it merges rows without a word."""

from typing import NamedTuple

import numpy as np

from sentcnn.native import simd
from sentcnn.native.arrays import Longs, SignedBytes
from sentcnn.native.compiler import kernel

_BLOCK = 64
_LF, _CR = b"\n\r"


class Outline(NamedTuple):
    bounds: Longs  # where each line starts, and where the last one ends
    firsts: Longs  # each whole row's first line, and the line after the last such row


def outline(block: bytes, separator: str, quote: str | None) -> Outline | None:
    """Where a block's lines and rows are, or None if a quote is not at the edge of a cell."""
    data = np.frombuffer(block + bytes(_BLOCK), np.int8)
    bounds, firsts = np.empty((2, len(block) + 1), np.int64)
    lines, rows = _outline(data, len(block), ord(separator), ord(quote or "\n"), bounds, firsts)
    return Outline(bounds[: lines + 1], firsts[: rows + 1]) if rows else None


@kernel
def _outline(
    content: SignedBytes,  # `size` bytes, then _BLOCK zeros
    size: int,
    separator: int,
    quote: int,  # a line feed, if there is none
    bounds: Longs,  # out
    firsts: Longs,  # out
) -> tuple[int, int]:
    """Count the lines and the rows."""
    data = simd.pointer(content, 0)
    lines = rows = inside = bounds[0] = firsts[0] = 0
    for start in range(0, size, _BLOCK):
        block = simd.load(data, start, _BLOCK)
        marks = simd.equal_bits(block, _LF, _CR, quote)
        while marks:
            at = start + simd.lowest_bit(marks)
            marks &= marks - np.uint64(1)
            if data[at] == _LF or (data[at] == _CR and data[at + 1] != _LF):
                lines += 1
                bounds[lines] = at + 1
                if not inside:
                    rows += 1
                    firsts[rows] = lines
            elif data[at] == quote:
                outside = data[at + 1 if inside else max(at - 1, 0)]
                if outside != separator and outside != quote and outside != _LF and outside != _CR:
                    return 0, 0
                inside ^= 1
    return lines, rows
