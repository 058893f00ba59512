"""The tokenizer: a vocabulary, and the rules that cut a text into its tokens."""

import hashlib
import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sentcnn.native.arrays import Bytes, Ints, Longs, offsets_of
from sentcnn.text import scanner, splitter
from sentcnn.text.characters import (
    ACCENTS,
    ALONE,
    INVISIBLE,
    JOINS,
    SPACE,
    UNSPACED,
    characters,
    code_points,
)
from sentcnn.text.strings import as_texts

PAD = "<PAD>"  # id 0: padding and every unknown token, always a row of zeros
MARKERS = ("<START>", "<END>")
CONTINUES = "##"  # before a piece that does not start its word


class Tokens(NamedTuple):
    """A batch of texts with no padding: text `i` is `ids[offsets[i]:offsets[i + 1]]`."""

    ids: Ints
    offsets: Longs

    def split(self) -> list[Ints]:
        return np.split(self.ids, self.offsets[1:])[:-1]

    def followed_by(self, other: "Tokens") -> "Tokens":
        offsets = np.concatenate([self.offsets, self.offsets[-1] + other.offsets[1:]])
        return Tokens(np.concatenate([self.ids, other.ids]), offsets)

    def keys(self) -> Longs:
        """A hash of each text, which is the same for texts that the network cannot tell apart."""
        keys = np.empty(len(self.offsets) - 1, np.int64)
        scanner.hash_texts(self.ids, self.offsets, keys)
        return keys

    def fingerprint(self) -> str:
        """A hash of the set of texts, whatever their order and however often each occurs."""
        return hashlib.sha256(np.unique(self.keys()).tobytes()).hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Tokenizer:
    vocabulary: tuple[str, ...] = (PAD,)  # by id: PAD, MARKERS if they are used, then folded keys
    pieces: bool = False  # cut an unknown word into the longest known pieces
    accents: bool = True  # keep the accents of Latin, Greek and Cyrillic letters
    punctuation: bool = True  # keep punctuation and symbols as tokens

    @property
    def markers(self) -> bool:
        """Whether a start and an end token surround every text."""
        return self.vocabulary[1:3] == MARKERS

    def encode(self, texts: Iterable[str]) -> Tokens:
        runs = [self.encode_run(places) for places in as_texts(texts).runs()]
        ids = np.concatenate([np.empty(0, np.int32), *(run.ids for run in runs)])
        lengths = np.concatenate([np.empty(0, np.int64), *(np.diff(run.offsets) for run in runs)])
        return Tokens(ids, offsets_of(lengths))

    def encode_run(self, places: Longs) -> Tokens:
        """Encode one of `Texts.runs`."""
        sizes = places[:, 1]
        ids = np.empty(splitter.most_tokens(sizes.sum(), len(sizes)), np.int32)
        offsets = np.empty(len(sizes) + 1, np.int64)
        scanner.encode(self.rules, places, splitter.scratch_for(sizes.max()), ids, offsets)
        return Tokens(ids[: offsets[-1]].copy(), offsets)

    def words(self, texts: Iterable[str]) -> Iterator[list[str]]:
        """Each text's words, folded, before any is looked up."""
        for places in as_texts(texts).runs():
            sizes = places[:, 1]
            out = np.empty(2 * splitter.most_tokens(sizes.sum(), len(sizes)), np.uint8)
            size = splitter.spell(self._alphabet, places, splitter.scratch_for(sizes.max()), out)
            yield from map(str.split, out[:size].tobytes().decode().split("\n")[:-1])

    @cached_property
    def aliases(self) -> dict[str, int]:
        """The ids of keys that the vocabulary holds in their other form only.

        A letter can stand anywhere in a word, so every word of known letters can be cut up. So can
        a piece of a script without spaces, where a word's start means nothing.
        """
        if not self.pieces:
            return {}
        kinds = characters().kinds.data
        found = {}
        for index, key in enumerate(self.vocabulary):
            bare = key.removeprefix(CONTINUES)
            if (kind := kinds[ord(bare[0])]) == UNSPACED or (len(bare) == 1 and kind & JOINS):
                found[CONTINUES + bare if bare == key else bare] = index
        for key in found.keys() & self.vocabulary:
            del found[key]
        return found

    @cached_property
    def kinds(self) -> Bytes:
        """The kind of each folded character, as this tokenizer sees it."""
        kinds = characters().kinds.copy()
        if not self.punctuation:
            kinds[kinds == ALONE] = SPACE
        if not self.accents:
            kinds[ACCENTS.start : ACCENTS.stop] = INVISIBLE
        if self.pieces:  # an unknown letter stands alone, and does not take its word with it
            letters = "".join(key for key in (*self.vocabulary, *self.aliases) if len(key) == 1)
            unknown = (kinds & JOINS).astype(bool)
            unknown[code_points(letters)] = False
            kinds[unknown] = ALONE
        else:
            kinds[kinds == UNSPACED] = ALONE
        return kinds

    @cached_property
    def _alphabet(self) -> splitter.Alphabet:
        table = characters()
        return splitter.Alphabet(
            self.kinds,
            table.combining,
            table.fold_index,
            table.fold_offsets,
            table.folds,
            bool(self.kinds[code_points(string.ascii_lowercase + string.digits)].all()),
            self.punctuation,
        )

    @cached_property
    def rules(self) -> scanner.Rules:
        """The tables that the kernels read."""
        spelt = "\n".join((*self.vocabulary, *self.aliases)) + "\n"
        keys = np.frombuffer(bytearray(spelt.encode() + bytes(splitter.SLACK)), np.uint8)
        ends = np.flatnonzero(keys == ord("\n"))
        ids = np.array([*range(len(self.vocabulary)), *self.aliases.values()], np.int32)
        slots = np.zeros(1 << (3 * len(ends)).bit_length(), np.uint64)
        lengths = np.zeros(1 << scanner.OPENING_BITS, np.uint64)
        scanner.fill_tables(keys, ends, ids, slots, lengths)
        return scanner.Rules(self._alphabet, slots, lengths, self.pieces, self.markers)
