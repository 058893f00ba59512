"""The tokenizer's first stage: fold UTF-8 text and split it into words."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentcnn.native import simd
from sentcnn.native.arrays import Bytes, Ints, Longs
from sentcnn.native.compiler import inline, kernel, signed
from sentcnn.text.characters import CODE_POINTS, INVISIBLE, JOINS, LETTER, MAX_GROWTH, SPACE

_BLOCK, _PAGE = 64, 4096
SLACK = _BLOCK  # blocks are written, and hashes read, past the end of a text

_MAX_MARKS = 30  # Unicode's bound on a run of combining marks in real text


class Alphabet(NamedTuple):
    kinds: Bytes  # these five as in `Characters`
    combining: Bytes
    fold_index: Ints
    fold_offsets: Ints
    folds: Ints
    ascii_joins: bool  # whether every ASCII letter and digit is a LETTER, as `_copy_plain` assumes
    punctuation: bool  # whether it is kept


class Scratch(NamedTuple):
    folded: Bytes  # a text's words, folded, with at most a space between them
    starts: Ints  # where each word starts in `folded`
    hashes: NDArray[np.uint64]  # of each word


def most_tokens(size: int, texts: int = 1) -> int:
    """A bound on the tokens, and on the folded bytes, of texts with `size` bytes in all."""
    return MAX_GROWTH * size + 2 * texts + SLACK


def scratch_for(size: int) -> Scratch:
    most = most_tokens(size)
    return Scratch(np.empty(most, np.uint8), np.empty(most, np.int32), np.empty(most, np.uint64))


@inline
def char_width(lead: int) -> int:
    """The bytes in a UTF-8 character."""
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@inline
def decode(text: Any, at: int, width: int) -> int:
    point = signed(text[at]) & (0x7F >> (width - (width == 1)))
    for following in range(at + 1, at + width):
        point = point << 6 | text[following] & 0x3F
    return min(point, CODE_POINTS - 1)


@inline
def _append(alphabet: Alphabet, folded: Any, word_start: int, end: int, point: int) -> int:
    """Write a character at `end`, or before any combining marks that Unicode orders after it."""
    width = 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    at = end
    if alphabet.combining[point]:
        while at > max(word_start, end - 4 * _MAX_MARKS):
            before = at - 1
            while folded[before] & 0xC0 == 0x80:
                before -= 1
            if alphabet.combining[decode(folded, before, at - before)] <= alphabet.combining[point]:
                break
            at = before
        for moved in range(end - 1, at - 1, -1):
            folded[moved + width] = folded[moved]
    for following in range(at + width - 1, at, -1):
        folded[following] = 0x80 | point & 0x3F
        point >>= 6
    folded[at] = point if width == 1 else 0xF00 >> width | point
    return end + width


@inline
def _copy_plain(
    alphabet: Alphabet, text: Any, size: int, joins: int, folded: Any, end: int, starts: Any
) -> tuple[int, int, int]:
    """Fold and split up to 64 bytes at once, for as long as they are visible ASCII or one space.

    Return how many bytes that was, how many words began, and what the last byte joins with.
    """
    block, one = simd.load(simd.as_pointer(text, np.int8), 0, _BLOCK), np.uint64(1)
    lower = block + simd.splat_like(ord("a") - ord("A"), block)
    lower = simd.where_greater(block, simd.splat_like(ord("Z"), block), block, lower)
    block = simd.where_greater(block, simd.splat_like(ord("A") - 1, block), lower, block)
    simd.store(simd.as_pointer(folded, np.int8), end, block)
    letters = simd.between_bits(block, ord("a"), ord("z"))
    letters |= simd.between_bits(block, ord("0"), ord("9"))
    visible = simd.between_bits(block, ord("!"), ord("~")) if alphabet.punctuation else letters
    plain = visible | simd.equal_bits(block, ord(" ")) & visible << one
    taken = min(simd.lowest_bit(~plain), size)
    if not taken:
        return 0, 0, joins
    begins = visible & ~(letters & (letters << one | np.uint64(joins & LETTER)))
    begins &= ~np.uint64(0) >> np.uint64(_BLOCK - taken)
    words = simd.count_bits(begins)
    for first in range(0, words, 16):  # a fixed number at a time, since the count is unpredictable
        for word in range(first, first + 16):
            starts[word] = end + simd.lowest_bit(begins)
            begins &= begins - one
    return taken, words, signed(letters >> np.uint64(taken - 1) & one)


@inline
def _copy_unchanged(alphabet: Alphabet, text: Any, size: int, joins: int, folded: Any) -> int:
    """Copy letters of two or three bytes while they fold to themselves and continue the word.

    Return how many bytes that was.
    """
    at = 0
    while at + 3 <= size and 0xC2 <= text[at] < 0xF0:
        width = 3 if text[at] >= 0xE0 else 2
        point = decode(text, at, 3) if width == 3 else decode(text, at, 2)
        if alphabet.fold_index[point] | alphabet.combining[point]:
            break
        if alphabet.kinds[point] != joins:
            break
        folded[at], folded[at + 1], folded[at + 2] = text[at], text[at + 1], text[at + 2]
        at += width
    return at


@inline
def fold_and_split(
    alphabet: Alphabet,
    address: int,
    size: int,
    scratch: Scratch,
    origins: Ints | None,  # (folded bytes, 2), out: the span of characters that gave each
) -> int:
    """Write a text's words into `scratch`, and count them."""
    text = simd.as_pointer(address, np.uint8)
    folded, starts = simd.pointer(scratch.folded, 0), simd.pointer(scratch.starts, 0)
    at = end = words = joins = character = signed(0)
    while at < size:
        # A block may run past the text's end, but never onto another page of memory.
        readable = size - at >= _BLOCK or (address + at) & _PAGE - 1 <= _PAGE - _BLOCK
        if text[at] < 0x80 and alphabet.ascii_joins and readable:
            rest, next_starts = simd.pointer(text, at), simd.pointer(starts, words)
            taken, begun, joins = _copy_plain(
                alphabet, rest, size - at, joins, folded, end, next_starts
            )
            if origins is not None:
                for byte in range(taken):
                    origins[end + byte, 0] = character + byte
                    origins[end + byte, 1] = character + byte + 1
            at, end, character, words = at + taken, end + taken, character + taken, words + begun
            if taken:
                continue
        width = min(char_width(text[at]), size - at)
        source = decode(text, at, width)
        fold = alphabet.fold_index[source]
        for part in range(alphabet.fold_offsets[fold], alphabet.fold_offsets[fold + 1] or 1):
            point = alphabet.folds[part] if fold else source
            kind = alphabet.kinds[point]
            if kind == SPACE:
                joins = signed(0)
            elif kind != INVISIBLE:
                if not kind & joins:
                    starts[words] = end
                    words += 1
                joins = signed(kind & JOINS)
                grown = _append(alphabet, folded, starts[words - 1], end, point)
                if origins is not None:
                    for byte in range(end, grown):
                        origins[byte, 0], origins[byte, 1] = character, character + 1
                end = signed(grown)
            elif origins is not None:  # noqa: SIM102 (Numba prunes only a bare test for None)
                if end and origins[end - 1, 1] == character:
                    origins[end - 1, 1] += 1
        at += width
        character += 1
        if origins is None and joins:
            rest, out = simd.pointer(text, at), simd.pointer(folded, end)
            taken = _copy_unchanged(alphabet, rest, size - at, joins, out)
            at, end = at + taken, end + taken
    starts[words] = end
    return words


@inline
def word_bounds(scratch: Scratch, word: int) -> tuple[int, int]:
    """Where a word starts and ends in `scratch.folded`."""
    starts, folded = simd.pointer(scratch.starts, word), simd.pointer(scratch.folded, 0)
    return signed(starts[0]), signed(starts[1]) - (folded[starts[1] - 1] == ord(" "))


@kernel
def spell(alphabet: Alphabet, places: Longs, scratch: Scratch, out: Bytes) -> int:
    """Write each text as a line of its folded words, with a space after each."""
    size = 0
    for row in range(len(places)):
        for word in range(fold_and_split(alphabet, places[row, 0], places[row, 1], scratch, None)):
            start, end = word_bounds(scratch, word)
            for at in range(start, end):
                out[size] = scratch.folded[at]
                size += 1
            out[size] = ord(" ")
            size += 1
        out[size] = ord("\n")
        size += 1
    return size
