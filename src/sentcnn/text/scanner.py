"""The tokenizer's kernels: fold and split UTF-8, then look words up in a hash table."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from sentcnn.limits import MAX_VOCABULARY
from sentcnn.native import simd
from sentcnn.native.arrays import CACHE_LINE, Bytes, Ints, Longs, SignedBytes
from sentcnn.native.compiler import inline, kernel
from sentcnn.text.characters import (
    CODE_POINTS,
    INVISIBLE,
    JOINS,
    LETTER,
    MAX_GROWTH,
    SPACE,
    UNSPACED,
)

_int = cast(type[int], np.int64)  # Numba's `int` keeps a narrow or unsigned type as it is

UNKNOWN, START, END = 0, 1, 2  # token ids; the last two only where the tokenizer adds markers

# A slot holds the top of a key's 64-bit hash above its token id. An empty slot is zero.
ID_BITS = MAX_VOCABULARY.bit_length() - 1
_ID = np.uint64((1 << ID_BITS) - 1)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_MIX_AGAIN = np.uint64(0xD6E8FEB86659FD93)
_FIRST_BYTES = np.array([(1 << 8 * min(n, 8)) - 1 for n in range(17)], np.uint64)
_NEXT_BYTES = np.array([(1 << 8 * max(n - 8, 0)) - 1 for n in range(17)], np.uint64)

# To cut a word up, only the lengths of the keys that open with the same three bytes are tried. They
# are kept as bits, counted from the top, so that the lowest bit is the longest.
OPENING_BITS = 14
_LONGEST_PIECE = 63
_TOP = np.uint64(1 << 63)
_SHORT_LENGTHS = np.uint64(1 << 62 | 1 << 61)

_BLOCK, _PAGE = 64, 4096
SLACK = _BLOCK  # blocks are written, and hashes read, past the end of a text

_MAX_MARKS = 30  # Unicode's bound on a run of combining marks in real text


class Rules(NamedTuple):
    kinds: Bytes  # these five as in `Characters`
    combining: Bytes
    fold_index: Ints
    fold_offsets: Ints
    folds: Ints
    slots: NDArray[np.uint64]  # a power of two of them
    lengths: NDArray[np.uint64]  # (2 ** OPENING_BITS,)
    ascii_joins: bool  # whether every ASCII letter and digit is a LETTER, as `_copy_plain` assumes
    punctuation: bool  # whether it is kept
    pieces: bool  # whether an unknown word is cut into known pieces
    markers: bool  # whether START and END surround a text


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
def _width(lead: int) -> int:
    """The bytes in a UTF-8 character."""
    return 1 + (lead >= 0xC0) + (lead >= 0xE0) + (lead >= 0xF0)


@inline
def _decode(text: Any, at: int, width: int) -> int:
    point = _int(text[at]) & (0x7F >> (width - (width == 1)))
    for following in range(at + 1, at + width):
        point = point << 6 | text[following] & 0x3F
    return min(point, CODE_POINTS - 1)


@inline
def _append(rules: Rules, folded: Any, word_start: int, end: int, point: int) -> int:
    """Write a character at `end`, or before any combining marks that Unicode orders after it."""
    width = 1 + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    at = end
    if rules.combining[point]:
        while at > max(word_start, end - 4 * _MAX_MARKS):
            before = at - 1
            while folded[before] & 0xC0 == 0x80:
                before -= 1
            if rules.combining[_decode(folded, before, at - before)] <= rules.combining[point]:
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
def _between(block: Any, first: int, last: int) -> Any:
    """A bit for each byte of a block that is in this range."""
    above = simd.greater_bits(block, simd.splat_like(first - 1, block))
    return above & simd.greater_bits(simd.splat_like(last + 1, block), block)


@inline
def _copy_plain(
    rules: Rules, text: Any, size: int, joins: int, folded: Any, end: int, starts: Any
) -> tuple[int, int, int]:
    """Fold and split up to 64 bytes at once, for as long as they are visible ASCII or one space.

    Return how many bytes that was, how many words began, and what the last byte joins with.
    """
    block, one = simd.load(simd.as_pointer(text, np.int8), 0, _BLOCK), np.uint64(1)
    lower = block + simd.splat_like(ord("a") - ord("A"), block)
    lower = simd.where_greater(block, simd.splat_like(ord("Z"), block), block, lower)
    block = simd.where_greater(block, simd.splat_like(ord("A") - 1, block), lower, block)
    simd.store(simd.as_pointer(folded, np.int8), end, block)
    letters = _between(block, ord("a"), ord("z")) | _between(block, ord("0"), ord("9"))
    visible = _between(block, ord("!"), ord("~")) if rules.punctuation else letters
    plain = visible | _between(block, ord(" "), ord(" ")) & visible << one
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
    return taken, words, _int(letters >> np.uint64(taken - 1) & one)


@inline
def fold_and_split(
    rules: Rules,
    address: int,
    size: int,
    scratch: Scratch,
    origins: Ints | None,  # (folded bytes, 2), out: the span of characters that gave each
) -> int:
    """Write a text's words into `scratch`, and count them."""
    text = simd.as_pointer(address, np.uint8)
    folded, starts = simd.pointer(scratch.folded, 0), simd.pointer(scratch.starts, 0)
    at = end = words = joins = character = _int(0)
    while at < size:
        # A block may run past the text's end, but never onto another page of memory.
        readable = size - at >= _BLOCK or (address + at) & _PAGE - 1 <= _PAGE - _BLOCK
        if text[at] < 0x80 and rules.ascii_joins and readable:
            rest, next_starts = simd.pointer(text, at), simd.pointer(starts, words)
            taken, begun, joins = _copy_plain(
                rules, rest, size - at, joins, folded, end, next_starts
            )
            if origins is not None:
                for byte in range(taken):
                    origins[end + byte, 0] = character + byte
                    origins[end + byte, 1] = character + byte + 1
            at, end, character, words = at + taken, end + taken, character + taken, words + begun
            if taken:
                continue
        width = min(_width(text[at]), size - at)
        source = _decode(text, at, width)
        fold = rules.fold_index[source]
        for part in range(rules.fold_offsets[fold], rules.fold_offsets[fold + 1] or 1):
            point = rules.folds[part] if fold else source
            kind = rules.kinds[point]
            if kind == SPACE:
                joins = _int(0)
            elif kind != INVISIBLE:
                if not kind & joins:
                    starts[words] = end
                    words += 1
                joins = _int(kind & JOINS)
                grown = _append(rules, folded, starts[words - 1], end, point)
                if origins is not None:
                    for byte in range(end, grown):
                        origins[byte, 0], origins[byte, 1] = character, character + 1
                end = _int(grown)
            elif origins is not None:  # noqa: SIM102 (Numba prunes only a bare test for None)
                if end and origins[end - 1, 1] == character:
                    origins[end - 1, 1] += 1
        at += width
        character += 1
    starts[words] = end
    return words


@inline
def _word(scratch: Scratch, word: int) -> tuple[int, int]:
    """Where a word starts and ends in `scratch.folded`."""
    starts, folded = simd.pointer(scratch.starts, word), simd.pointer(scratch.folded, 0)
    return _int(starts[0]), _int(starts[1]) - (folded[starts[1] - 1] == ord(" "))


@inline
def _hash(key: Any, start: int, end: int, inside_word: bool) -> Any:
    """Hash up to 16 bytes a turn, so that nearly every word takes the same path."""
    state = np.uint64(inside_word)
    while True:
        size = np.uint64(min(end - start, 16))
        state = (state * _MIX_AGAIN ^ simd.load_word(key, start) & _FIRST_BYTES[size]) * _MIX
        state ^= state >> np.uint64(32)
        state = (state ^ simd.load_word(key, start + 8) & _NEXT_BYTES[size]) * _MIX_AGAIN
        state ^= state >> np.uint64(29)
        start += 16
        if start >= end:
            return state * _MIX | np.uint64(1) << np.uint64(ID_BITS)


@inline
def _home(slots: NDArray[np.uint64], hashed: Any) -> Any:
    return hashed >> np.uint64(40) & np.uint64(len(slots) - 1)


@inline
def _probe(slots: NDArray[np.uint64], hashed: Any) -> Any:
    """The slot that holds a hash, or the empty one where it would go."""
    slot = _home(slots, hashed)
    while min(slots[slot] ^ hashed, slots[slot]) > _ID:
        slot = slot + np.uint64(1) & np.uint64(len(slots) - 1)
    return slot


@inline
def _opening(key: Any, start: int, inside_word: bool) -> Any:
    """The entry of `Rules.lengths` for the three bytes at `start`."""
    opening = simd.load_word(key, start) << np.uint64(40) >> np.uint64(39) | np.uint64(inside_word)
    return opening * _MIX >> np.uint64(64 - OPENING_BITS)


@kernel
def fill_tables(
    keys: Bytes,  # end to end, each closed by a newline, then SLACK more bytes
    ends: Longs,  # (keys,): where each newline is
    ids: Ints,  # (keys,)
    slots: NDArray[np.uint64],
    lengths: NDArray[np.uint64],
) -> None:
    """Enter keys in the tables. One that starts with `##` continues a word."""
    start = 0
    for row, end in enumerate(ends):
        inside_word = end - start > 2 and keys[start] == keys[start + 1] == ord("#")
        start += 2 * inside_word
        hashed = _hash(keys, start, end, inside_word)
        slot = _probe(slots, hashed)
        if not slots[slot]:
            slots[slot] = hashed & ~_ID | np.uint64(ids[row])
        if end - start <= _LONGEST_PIECE:
            lengths[_opening(keys, start, inside_word)] |= _TOP >> np.uint64(end - start)
        start = end + 1


@inline
def _longest_piece(
    rules: Rules, folded: Any, start: int, end: int, inside_word: bool
) -> tuple[int, int]:
    """The id and the end of the longest known piece at `start`, or of one unknown character."""
    room = min(end - start - (not inside_word), _LONGEST_PIECE)  # the whole word has been tried
    lengths = rules.lengths[_opening(folded, start, inside_word)] | _SHORT_LENGTHS
    lengths &= ~np.uint64(0) << np.uint64(63 - room)
    while lengths:
        stop = start + 63 - simd.lowest_bit(lengths)
        entry = rules.slots[_probe(rules.slots, _hash(folded, start, stop, inside_word))]
        if entry:
            return _int(entry & _ID), stop
        lengths &= lengths - np.uint64(1)
    return UNKNOWN, start + _width(folded[start])


@inline
def scan(
    rules: Rules,
    address: int,
    size: int,
    scratch: Scratch,
    ids: Any,  # a pointer, out
    table: SignedBytes | None,  # (tokens, ...): each token's row starts on its way to the cache
    origins: Ints | None,
    spans: Ints | None,  # (tokens, 2), out: each token's word, in characters; empty for a marker
) -> tuple[int, bool]:
    """Write one text's token ids. Return their count, and whether any token is known."""
    words = fold_and_split(rules, address, size, scratch, origins)
    folded, hashes = simd.pointer(scratch.folded, 0), simd.pointer(scratch.hashes, 0)
    for word in range(words):  # so that the cache misses of all the words overlap
        start, end = _word(scratch, word)
        hashes[word] = _hash(folded, start, end, False)
        simd.prefetch(rules.slots, _home(rules.slots, hashes[word]))
    ids[0] = START
    count, known = _int(rules.markers), _int(0)
    for word in range(words):
        start, end = _word(scratch, word)
        at, stop = start, end
        token = _int(rules.slots[_probe(rules.slots, hashes[word])] & _ID)
        while True:
            if not token and rules.pieces:
                token, stop = _longest_piece(rules, folded, at, end, at > start)
            ids[count] = token
            known |= token
            if table is not None:
                row = simd.pointer(table, (token, 0, 0))
                for line in range(0, table.strides[0], 2 * CACHE_LINE):
                    simd.prefetch(row, line)
                    simd.prefetch(row, line + CACHE_LINE)
            if origins is not None and spans is not None:
                # Where a script has no spaces, a run of letters is a clause and a piece is a word.
                whole = rules.kinds[_decode(folded, at, _width(folded[at]))] != UNSPACED
                spans[count, 0] = origins[start if whole else at, 0]
                spans[count, 1] = origins[(end if whole else stop) - 1, 1]
            count += 1
            if stop == end:
                break
            at, token = stop, _int(UNKNOWN)
    ids[count] = END
    return count + rules.markers, known != 0


@kernel
def encode(rules: Rules, places: Longs, scratch: Scratch, ids: Ints, offsets: Longs) -> None:
    offsets[0] = 0
    for row in range(len(places)):
        out = simd.pointer(ids, offsets[row])
        count, _ = scan(rules, places[row, 0], places[row, 1], scratch, out, None, None, None)
        offsets[row + 1] = offsets[row] + count


@kernel
def spell(rules: Rules, places: Longs, scratch: Scratch, out: Bytes) -> int:
    """Write each text as a line of its folded words, with a space after each."""
    size = 0
    for row in range(len(places)):
        for word in range(fold_and_split(rules, places[row, 0], places[row, 1], scratch, None)):
            start, end = _word(scratch, word)
            for at in range(start, end):
                out[size] = scratch.folded[at]
                size += 1
            out[size] = ord(" ")
            size += 1
        out[size] = ord("\n")
        size += 1
    return size


@kernel
def hash_texts(ids: Ints, offsets: Longs, keys: Longs) -> None:
    for row in range(len(keys)):
        state = _MIX_AGAIN
        for at in range(offsets[row], offsets[row + 1]):
            state = (state ^ np.uint64(ids[at])) * _MIX
            state ^= state >> np.uint64(32)
        keys[row] = state
