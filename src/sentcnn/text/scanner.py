"""The tokenizer's kernels: fold and split UTF-8, then look words up in a hash table."""

from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from sentcnn.limits import MAX_VOCABULARY
from sentcnn.native import simd
from sentcnn.native.arrays import CACHE_LINE, Bytes, Ints, Longs, SignedBytes
from sentcnn.native.compiler import inline, kernel
from sentcnn.text.characters import CODE_POINTS, INVISIBLE, JOINS, MAX_GROWTH, SPACE, UNSPACED

_int = cast(type[int], np.int64)  # Numba's `int` keeps a narrow or unsigned type as it is

UNKNOWN, START, END = 0, 1, 2  # token ids; the last two only where the tokenizer adds markers

# A slot holds the top of a key's 64-bit hash above its token id. An empty slot is zero, and the id
# zero marks a key that is only the beginning of a longer one.
ID_BITS = MAX_VOCABULARY.bit_length() - 1
_ID = np.uint64((1 << ID_BITS) - 1)
_MIX = np.uint64(0x9E3779B97F4A7C15)
_MIX_AGAIN = np.uint64(0xD6E8FEB86659FD93)
_FIRST_BYTES = np.array([(1 << 8 * min(n, 8)) - 1 for n in range(17)], np.uint64)
_NEXT_BYTES = np.array([(1 << 8 * max(n - 8, 0)) - 1 for n in range(17)], np.uint64)
SLACK = 32  # the hash reads whole machine words, so past a key's end

_MAX_MARKS = 30  # Unicode's bound on a run of combining marks in real text


class Rules(NamedTuple):
    shortcuts: Ints  # (256,): for a byte that is a whole visible character, see `fold_and_split`
    kinds: Bytes  # these five as in `Characters`
    combining: Bytes
    fold_index: Ints
    fold_offsets: Ints
    folds: Ints
    slots: NDArray[np.uint64]  # a power of two of them
    pieces: bool  # whether an unknown word is cut into known pieces
    markers: bool  # whether START and END surround a text


class Scratch(NamedTuple):
    folded: Bytes  # a text's words, folded, with nothing between them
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
        shortcut = _int(rules.shortcuts[text[at]])
        if shortcut >= 0:
            # Folded byte | is kept << 8 | joins << 9. Word ends are too irregular for the
            # processor to predict, so always write, and advance by arithmetic.
            kept = shortcut >> 8 & 1
            folded[end] = shortcut
            starts[words] = end
            if origins is not None:
                origins[end, 0], origins[end, 1] = character, character + 1
            words += kept & ((shortcut >> 9 & joins) ^ 1)
            joins = shortcut >> 9
            end += kept
            at += 1
        else:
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
def _find(rules: Rules, key: Any, start: int, end: int, inside_word: bool) -> Any:
    return rules.slots[_probe(rules.slots, _hash(key, start, end, inside_word))]


@kernel
def fill_slots(
    keys: Bytes,  # end to end, each closed by a newline, then SLACK more bytes
    ends: Longs,  # (keys,): where each newline is
    ids: Ints,  # (keys,)
    beginnings: bool,  # enter the keys' beginnings, rather than the keys
    slots: NDArray[np.uint64],
) -> None:
    """Enter keys in the table. One that starts with `##` continues a word."""
    start = 0
    for row, end in enumerate(ends):
        inside_word = end - start > 2 and keys[start] == keys[start + 1] == ord("#")
        start += 2 * inside_word
        for stop in range(start + 1 if beginnings else end, end + 1):
            if keys[stop] & 0xC0 != 0x80:
                hashed = _hash(keys, start, stop, inside_word)
                slot = _probe(slots, hashed)
                if not slots[slot]:
                    slots[slot] = hashed & ~_ID | np.uint64(0 if beginnings else ids[row])
        start = end + 1


@inline
def _longest_piece(
    rules: Rules, folded: Any, start: int, end: int, inside_word: bool
) -> tuple[int, int]:
    """The id and the end of the longest known piece at `start`, or of one unknown character."""
    stop = start + _width(folded[start])
    best, best_stop = _int(UNKNOWN), stop
    while stop <= end:
        entry = _find(rules, folded, start, stop, inside_word)
        if not entry:
            break
        if entry & _ID:
            best, best_stop = _int(entry & _ID), stop
        stop += _width(folded[stop])
    return best, best_stop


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
    folded, starts = simd.pointer(scratch.folded, 0), simd.pointer(scratch.starts, 0)
    hashes = simd.pointer(scratch.hashes, 0)
    for word in range(words):  # so that the cache misses of all the words overlap
        hashes[word] = _hash(folded, _int(starts[word]), _int(starts[word + 1]), False)
        simd.prefetch(rules.slots, _home(rules.slots, hashes[word]))
    ids[0] = START
    count, known = _int(rules.markers), _int(0)
    for word in range(words):
        start, end = _int(starts[word]), _int(starts[word + 1])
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
            for at in range(scratch.starts[word], scratch.starts[word + 1]):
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
