"""What the tokenizer does with each Unicode character, as tables built from `unicodedata`.

A character is first folded: decomposed (NFKD), put in lower case, and passed through `LOOK_ALIKES`.
Each character of the result has a kind, which decides where words begin.
"""

import unicodedata
from dataclasses import dataclass
from functools import cache

import numpy as np

from sentcnn.native.arrays import Bytes, Ints, offsets_of

# Kinds. Neighbours that share one of the two low bits belong to one word.
ALONE = 0  # punctuation, symbols and emoji: each is a word
LETTER = 1  # letters, digits and combining marks
UNSPACED = 2  # letters of scripts written without spaces
SPACE = 4
INVISIBLE = 8  # dropped, even inside a word
JOINS = LETTER | UNSPACED

CODE_POINTS = 0x110000
MAX_GROWTH = 11  # folding turns the three bytes of U+FDFA into 33

LOOK_ALIKES = {"‘": "'", "’": "'", "“": '"', "”": '"', "ς": "σ"}
ACCENTS = range(0x300, 0x370)

_SPACES = "\t\n\v\f\r\x1c\x1d\x1e\x1f\x85"
# Invisible although Unicode files them as letters or marks: fillers and variation selectors.
_INVISIBLE = [
    (0x34F, 0x34F),
    (0x115F, 0x1160),
    (0x17B4, 0x17B5),
    (0x180B, 0x180F),
    (0xFE00, 0xFE0F),
    (0xE0000, 0xE0FFF),
]
_UNSPACED = [
    (0xE00, 0xEFF),  # Thai, Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x3007),
    (0x3040, 0x30FF),  # kana
]
_HAN = [(0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0x20000, 0x3FFFF)]
# The blocks whose characters differ from one another. The rest are Han, private or unassigned.
_VARIED = [(1, 0x33FF), (0xA000, 0xD7FF), (0xF900, 0x1FFFF), (0x2F800, 0x2FA1F)]


@dataclass(frozen=True)
class Characters:
    kinds: Bytes  # (code points,)
    combining: Bytes  # (code points,): the canonical order of combining marks
    fold_index: Ints  # (code points,): a row of `fold_offsets`, or 0 for one that folds to itself
    fold_offsets: Ints  # where each fold starts in `folds`
    folds: Ints  # code points


def code_points(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.int32)


def _kind(category: str) -> int:
    if category in ("Cc", "Cf", "Cs"):
        return INVISIBLE
    return {"L": LETTER, "M": LETTER, "N": LETTER, "Z": SPACE}.get(category[0], ALONE)


@cache
def characters() -> Characters:
    points = np.concatenate([np.arange(a, b + 1, dtype=np.int32) for a, b in _VARIED])
    text = points.tobytes().decode("utf-32-le")

    categories = np.frombuffer("".join(map(unicodedata.category, text)).encode(), "S2")
    names, rows = np.unique(categories.view(np.uint16), return_inverse=True)
    kinds = np.zeros(CODE_POINTS, np.uint8)
    kinds[points] = np.array([_kind(name.decode()) for name in names.view("S2")])[rows]
    kinds[0] = kinds[0xD800:0xE000] = INVISIBLE
    kinds[code_points(_SPACES)] = SPACE
    for first, last in _UNSPACED:
        block = kinds[first : last + 1]
        block[block == LETTER] = UNSPACED
    for ranges, kind in ((_HAN, UNSPACED), (_INVISIBLE, INVISIBLE)):
        for first, last in ranges:
            kinds[first : last + 1] = kind

    combining = np.zeros(CODE_POINTS, np.uint8)
    marks = points[(categories == b"Mn") | (categories == b"Mc")]
    combining[marks] = [unicodedata.combining(chr(mark)) for mark in marks.tolist()]

    # Fold all the characters in one string, each closed by a NUL.
    closed = np.stack([points, np.zeros_like(points)], axis=1).tobytes().decode("utf-32-le")
    folded = unicodedata.normalize("NFKD", closed).lower()
    for look_alike, plain in LOOK_ALIKES.items():
        folded = folded.replace(look_alike, plain)
    folds = code_points(folded)
    lengths = np.diff(np.flatnonzero(folds == 0), prepend=-1) - 1
    folds = folds[folds != 0]
    changed = (lengths > 1) | (folds[offsets_of(lengths)[:-1]] != points)
    fold_index = np.zeros(CODE_POINTS, np.int32)
    fold_index[points[changed]] = np.arange(1, changed.sum() + 1)
    fold_offsets = offsets_of(np.append(0, lengths[changed])).astype(np.int32)
    return Characters(
        kinds, combining, fold_index, fold_offsets, folds[np.repeat(changed, lengths)]
    )
