"""The tokenizer's second stage: look words up in a hash table, or cut them into pieces."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentcnn.limits import MAX_VOCABULARY
from sentcnn.native import simd
from sentcnn.native.arrays import CACHE_LINE, Bytes, Ints, Longs, SignedBytes
from sentcnn.native.compiler import inline, kernel, signed
from sentcnn.text.characters import LETTER, UNSPACED
from sentcnn.text.splitter import Alphabet, Scratch, char_width, decode, fold_and_split, word_bounds

UNKNOWN, START, END = 0, 1, 2  # token ids; the last two only where the tokenizer adds markers

# A slot holds the top of a key's 64-bit hash above its token id. An empty slot is zero.
ID_BITS = MAX_VOCABULARY.bit_length() - 1
_ID = np.uint64((1 << ID_BITS) - 1)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_MIX_AGAIN = np.uint64(0xD6E8FEB86659FD93)
_FIRST_BYTES = np.array([(1 << 8 * min(n, 8)) - 1 for n in range(17)], np.uint64)
_NEXT_BYTES = np.array([(1 << 8 * max(n - 8, 0)) - 1 for n in range(17)], np.uint64)

# To cut a word up, only the lengths of the keys that open with the same bytes are tried. They are
# kept as bits, counted from the top, so that the lowest bit is the longest.
OPENING_BITS = 16
_OPENINGS = (6, 4, 3)  # a key is filed under the first of these sizes that it reaches
_LONGEST_PIECE = 63
_TOP = np.uint64(1 << 63)
_SHORT_LENGTHS = np.uint64(1 << 62 | 1 << 61)


class Rules(NamedTuple):
    alphabet: Alphabet
    slots: NDArray[np.uint64]  # a power of two of them
    lengths: NDArray[np.uint64]  # (2 ** OPENING_BITS,)
    pieces: bool  # whether an unknown word is cut into known pieces
    markers: bool  # whether START and END surround a text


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
def _opening(key: Any, start: int, size: int, inside_word: bool) -> Any:
    """The entry of `Rules.lengths` for the `size` bytes at `start`."""
    opening = (simd.load_word(key, start) & _FIRST_BYTES[size]) << np.uint64(1)
    return (opening | np.uint64(inside_word)) * _MIX >> np.uint64(64 - OPENING_BITS)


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
        for size in _OPENINGS:
            if size <= end - start <= _LONGEST_PIECE:
                lengths[_opening(keys, start, size, inside_word)] |= _TOP >> np.uint64(end - start)
                break
        start = end + 1


@inline
def _longest_piece(
    rules: Rules, folded: Any, start: int, end: int, inside_word: bool
) -> tuple[int, int]:
    """The id and the end of the longest known piece at `start`, or of one unknown character."""
    room = min(end - start - (not inside_word), _LONGEST_PIECE)  # the whole word has been tried
    lengths, covered = _SHORT_LENGTHS, np.uint64(0)
    for size in _OPENINGS:  # other openings share an entry, so take only the lengths filed so
        longer = ~np.uint64(0) >> np.uint64(size)
        lengths |= rules.lengths[_opening(folded, start, size, inside_word)] & longer & ~covered
        covered = longer
    lengths &= ~np.uint64(0) << np.uint64(63 - room)
    while lengths:
        stop = start + 63 - simd.lowest_bit(lengths)
        entry = rules.slots[_probe(rules.slots, _hash(folded, start, stop, inside_word))]
        if entry:
            return signed(entry & _ID), stop
        lengths &= lengths - np.uint64(1)
    return UNKNOWN, start + char_width(folded[start])


@inline
def _is_inner_apostrophe(rules: Rules, scratch: Scratch, word: int, origins: Ints) -> bool:
    folded, at = scratch.folded, scratch.starts[word]
    if folded[at] != ord("'") or origins[at - 1, 1] != origins[at, 0]:
        return False
    before = scratch.starts[word - 1]
    return bool(
        origins[at, 1] == origins[at + 1, 0]
        and folded[at - 1] != ord(" ")
        and rules.alphabet.kinds[decode(folded, before, char_width(folded[before]))] == LETTER
        and rules.alphabet.kinds[decode(folded, at + 1, char_width(folded[at + 1]))] == LETTER
    )


@inline
def _prefetch_row(row: Any, size: int) -> None:
    """Six cache lines at a time, and up to four times that. The processor finds the rest."""
    for first in range(0, 24, 6):  # loops of a fixed length leave no loop behind
        if first * CACHE_LINE < size:
            for line in range(first, first + 6):
                simd.prefetch(row, line * CACHE_LINE)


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
    words = fold_and_split(rules.alphabet, address, size, scratch, origins)
    folded, hashes = simd.pointer(scratch.folded, 0), simd.pointer(scratch.hashes, 0)
    for word in range(words):  # so that the cache misses of all the words overlap
        start, end = word_bounds(scratch, word)
        hashes[word] = _hash(folded, start, end, False)
        simd.prefetch(rules.slots, _home(rules.slots, hashes[word]))
    ids[0] = START
    count, known = signed(rules.markers), signed(0)
    for word in range(words):
        start, end = word_bounds(scratch, word)
        at, stop = start, end
        token = signed(rules.slots[_probe(rules.slots, hashes[word])] & _ID)
        while True:
            if not token and rules.pieces:
                token, stop = _longest_piece(rules, folded, at, end, at > start)
            ids[count] = token
            known |= token
            if table is not None:
                _prefetch_row(simd.pointer(table, (token, 0, 0)), table.strides[0])
            if origins is not None and spans is not None:
                # Where a script has no spaces, a run of letters is a clause and a piece is a word.
                whole = rules.alphabet.kinds[decode(folded, at, char_width(folded[at]))] != UNSPACED
                spans[count, 0] = origins[start if whole else at, 0]
                spans[count, 1] = origins[(end if whole else stop) - 1, 1]
                if 0 < word < words - 1 and _is_inner_apostrophe(rules, scratch, word, origins):
                    spans[count, 0] -= 1  # it overlaps its neighbours, so "don't" is one word
                    spans[count, 1] += 1
            count += 1
            if stop >= end:
                break
            at, token = stop, signed(UNKNOWN)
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
def hash_texts(ids: Ints, offsets: Longs, keys: Longs) -> None:
    for row in range(len(keys)):
        state = _MIX_AGAIN
        for at in range(offsets[row], offsets[row + 1]):
            state = (state ^ np.uint64(ids[at])) * _MIX
            state ^= state >> np.uint64(32)
        keys[row] = state
