"""Texts made up from real ones, for the teacher to label.

A few thousand rows show the student too few words and phrases. These texts are mostly nonsense,
but the teacher's answers for them say what each word and phrase means for the labels.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from random import Random

import numpy as np

from sentcnn.network.weights import Embedding
from sentcnn.text.characters import UNSPACED, characters

_MOST_SOURCES, _SOURCE_CHARACTERS = 50_000, 2000
_NEIGHBOURS = 40
_MOST_WORDS = 30_000  # of the pretrained vocabulary, the most frequent
_SWAP, _COMMON = 0.4, 1e-3  # a word's chance of a swap, and the frequency from which that falls
_TRIES = 3  # for each text wanted, before the sources count as used up

Words = list[str]  # each with the space that follows it, if any


def make_up(
    texts: Sequence[str],
    count: int,
    vocabulary: Sequence[str],  # with `embedding`, the pretrained tokens, if there are any
    embedding: Embedding | None,
    seed: int,
) -> list[str]:
    """Up to `count` different texts. The same arguments give the same ones."""
    random = Random(seed)
    if len(texts) > _MOST_SOURCES:
        texts = random.sample(texts, _MOST_SOURCES)
    if not count or not (sources := _cut_into_words([t[:_SOURCE_CHARACTERS] for t in texts])):
        return []
    frequency = Counter(map(_key, chain.from_iterable(sources)))
    known = {word: row for row, word in enumerate(vocabulary) if embedding and word.isalpha()}
    known = dict(islice(known.items(), _MOST_WORDS))
    neighbours = _neighbours([w for w in frequency if w in known], known, embedding)
    # "What" and "not" hold a phrase together, so frequent words are swapped less.
    common = _COMMON * frequency.total()
    chances = {w: _SWAP * min(1, (common / frequency[w]) ** 0.5) for w in neighbours}

    def swapped(word: str) -> str:
        if random.random() >= chances.get(key := _key(word), 0):
            return word
        other = random.choice(neighbours[key])
        return (other.capitalize() if word[0].isupper() else other) + " " * word.endswith(" ")

    made: dict[str, None] = {}
    for words in islice(_phrases(sources, random), _TRIES * count):
        if len(made) >= count:
            break
        made[" ".join("".join(map(swapped, words)).split())] = None
    return list(made)


def _phrases(sources: list[Words], random: Random) -> Iterator[Words]:
    def span(least: int, most: int) -> Words:
        words, size = random.choice(sources), random.randint(least, most)
        # Reaching past either end, and then back, favours a text's first and last words.
        last = max(len(words) - size, 0)
        start = min(max(random.randint(-(size // 2), last + size // 2), 0), last)
        return words[start : start + size]

    # The teacher's time goes by the token, and short texts teach the most for it.
    while True:
        for _ in range(2):
            yield span(1, 6)
            yield span(1, 6)
            yield [*span(2, 7), " ", *span(2, 7)]
            start, end = random.choice(sources), random.choice(sources)
            yield [*start[: random.randint(1, 8)], " ", *end[-random.randint(1, 8) :]]
        yield span(8, 24)


def _cut_into_words(texts: Sequence[str]) -> list[Words]:
    """Words and runs of punctuation, as they are written. Without spaces, a letter is a word."""
    kinds = characters().kinds
    alone = "".join(sorted(c for c in set().union(*texts) if kinds[ord(c)] == UNSPACED)) + "\0"
    word = re.compile(rf"(?:[{alone}]|[^\s{alone}]+?(?=[.,;:!?]*(?:[\s{alone}]))) ?")
    spaced = (" ".join(text.split()) + " " for text in texts)
    return [words for text in spaced if (words := word.findall(text))]


def _key(word: str) -> str:
    return word.rstrip().lower()


def _neighbours(
    words: list[str], known: dict[str, int], embedding: Embedding | None
) -> dict[str, list[str]]:
    """For each of `words`, those of `known` whose vectors are nearest. Opposites are among them."""
    if embedding is None or len(known) <= _NEIGHBOURS + 1:
        return {}
    names, place = list(known), {word: at for at, word in enumerate(known)}
    vectors = embedding.codes[list(known.values())].astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    found = {}
    for start in range(0, len(words), 512):
        some = words[start : start + 512]
        likeness = vectors[[place[word] for word in some]] @ vectors.T
        nearest = np.sort(np.argpartition(likeness, -_NEIGHBOURS - 1)[:, -_NEIGHBOURS - 1 :])
        for word, row in zip(some, nearest.tolist(), strict=True):
            found[word] = [names[at] for at in row if names[at] != word]
    return found
