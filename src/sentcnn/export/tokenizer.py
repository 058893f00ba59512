"""The tokenizer's rules as a `tokenizer.json`.

Each runtime has its own edition of Unicode, so the patterns list their characters and name no
category. The markers are not "added tokens", which would be matched in users' text.
"""

import json
import unicodedata
from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

from sentcnn.native.arrays import Bools, Ints
from sentcnn.text import tokenizer as own
from sentcnn.text.characters import (
    ALONE,
    CODE_POINTS,
    INVISIBLE,
    LETTER,
    LOOK_ALIKES,
    SPACE,
    UNSPACED,
    characters,
)

# WordPiece's time grows with the cube of a word's length, so a longer one is cut into runs of this.
LONGEST_WORD = 1000

_SURROGATES = slice(0xD800, 0xE000)
_PRIVATE_USE = 0xF0000


def model_ids(tokenizer: own.Tokenizer) -> Ints:
    """The model's id for each id of the file.

    They are the same, but for the aliases. Those need ids of their own, since `tokenizers` drops
    keys that share one whenever it is pickled, copied or saved.
    """
    return np.array([*range(len(tokenizer.vocabulary)), *tokenizer.aliases.values()], np.int32)


def first_word_id(tokenizer: own.Tokenizer) -> int:
    """The lower ids are padding, unknown tokens and markers, which are no evidence."""
    return 1 + len(own.MARKERS) * tokenizer.markers


def tokenizer_json(tokenizer: own.Tokenizer) -> str:
    ids = {key: index for index, key in enumerate((*tokenizer.vocabulary, *tokenizer.aliases))}
    letter, unspaced = (_any_of(tokenizer.kinds == kind) for kind in (LETTER, UNSPACED))
    if tokenizer.pieces:
        built = Tokenizer(
            models.WordPiece(ids, unk_token=own.PAD, max_input_chars_per_word=LONGEST_WORD)
        )
        words = f"{letter}{{1,{LONGEST_WORD}}}|{unspaced}{{1,{LONGEST_WORD}}}|[^ ]"
    else:
        built = Tokenizer(models.WordLevel(ids, unk_token=own.PAD))
        words = f"{letter}+|[^ ]"
    built.normalizer = normalizers.Sequence(list(_folding(tokenizer)))
    built.pre_tokenizer = pre_tokenizers.Split(Regex(words), "removed", invert=True)
    built.decoder = decoders.WordPiece(own.CONTINUES, cleanup=False)
    if tokenizer.markers:
        start, end = own.MARKERS
        built.post_processor = processors.TemplateProcessing(
            [start, "$A", end], special_tokens=[(start, ids[start]), (end, ids[end])]
        )
    built.enable_padding(pad_id=0, pad_token=own.PAD)
    return json.dumps(json.loads(built.to_str()), ensure_ascii=False, separators=(",", ":"))


def _folding(tokenizer: own.Tokenizer) -> Iterator[Any]:
    """The steps that leave only visible, folded characters, and plain spaces."""
    kinds, folds = tokenizer.kinds, _folds()
    visible = {
        point: [ord(part) for part in fold if kinds[ord(part)] != INVISIBLE]
        for point, fold in folds.items()
    }
    first, last = np.arange(CODE_POINTS), np.arange(CODE_POINTS)  # of what each folds to
    first[list(visible)] = [parts[0] if parts else 0 for parts in visible.values()]
    last[list(visible)] = [parts[-1] if parts else 0 for parts in visible.values()]
    yield _replace(kinds[first] == INVISIBLE, "")

    # A later Unicode may give a case or a decomposition to a character that this one lacks.
    known = {key for key in tokenizer.vocabulary if len(key) == 1}
    unassigned = np.zeros(CODE_POINTS, bool)
    unassigned[:0x20000] = [
        unicodedata.category(each) == "Cn" and each not in known
        for each in map(chr, range(0x20000))
    ]
    unknown = next(each for each in map(chr, count(_PRIVATE_USE)) if each not in known)
    yield _replace(unassigned & (kinds[first] != INVISIBLE), unknown)

    # NFKD would sort combining marks across the end of a word, where the scanner does not.
    marks = characters().combining[first] > 0
    apart = [
        f"(?={_any_of(starts)})(?<={_any_of((kinds[last] != kind) | (kind == ALONE))})"
        for kind in (ALONE, LETTER, UNSPACED)
        if (starts := marks & (kinds[first] == kind)).any()
    ]
    yield normalizers.Replace(Regex(f"(?={_any_of(marks)})(?:{'|'.join(apart)})"), " ")

    steps = [normalizers.NFKD(), normalizers.Lowercase()]
    steps += [normalizers.Replace(*pair) for pair in LOOK_ALIKES.items()]
    plain = normalizers.Sequence(steps)
    for point, fold in folds.items():  # the library's NFKD lacks the newest characters
        if plain.normalize_str(chr(point)) != fold:
            yield normalizers.Replace(chr(point), fold)
    yield from steps
    yield _replace(kinds == INVISIBLE, "")
    yield _replace((kinds == SPACE) & (np.arange(CODE_POINTS) != ord(" ")), " ")


def _folds() -> dict[int, str]:
    """What each character folds to, unless that is itself."""
    table = characters()
    text, offsets = "".join(map(chr, table.folds.tolist())), table.fold_offsets.tolist()
    points = np.flatnonzero(table.fold_index)
    return {
        point: text[offsets[row] : offsets[row + 1]]
        for point, row in zip(points.tolist(), table.fold_index[points].tolist(), strict=True)
    }


def _replace(members: Bools, replacement: str) -> Any:
    return normalizers.Replace(Regex(_any_of(members)), replacement)


def _any_of(members: Bools) -> str:
    """A character class, in the syntax that Oniguruma and JavaScript share."""
    members = members.copy()
    members[_SURROGATES] = False
    edges = np.flatnonzero(np.diff(members, prepend=False, append=False)).reshape(-1, 2)
    spans = (dict.fromkeys((start, stop - 1)) for start, stop in edges.tolist())
    listed = "".join("-".join(map(_spelt, span)) for span in spans)
    return f"[{listed}]" if listed else r"[^\s\S]"


def _spelt(point: int) -> str:
    return f"\\u{point:04X}" if point <= 0xFFFF else chr(point)
