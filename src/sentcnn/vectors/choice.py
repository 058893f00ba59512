"""Choose the vectors that suit the training texts, and keep the part of them that could matter."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from sentcnn.errors import VectorsError
from sentcnn.progress import Progress
from sentcnn.text.tokenizer import CONTINUES, Tokenizer
from sentcnn.vectors.hub import hub_vectors
from sentcnn.vectors.table import Vectors, fit_vectors
from sentcnn.vectors.word_files import read_word_vectors

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

MOST_PIECES = 80_000  # 20 MB at 256 dimensions
_COMMON_WORDS = 50_000  # taken from the top of a file, whether or not the training texts have them
_ENOUGH_COVERAGE = 0.6
_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 2000, 300


def is_file(source: str) -> bool:
    """Whether a source of vectors names a file of word vectors, rather than a model."""
    path = Path(source)
    if path.exists():
        return not path.is_dir()
    suffixes = {".bin", ".gz", ".txt", ".vec"}
    if path.suffix in suffixes or source.startswith((".", "/", "~")) or len(path.parts) > 2:
        raise VectorsError(f"There is no file {source}. Give auto, none, a hub id or a path.")
    return False


def file_vectors(path: str, words: Collection[str], dimensions: int, progress: Progress) -> Vectors:
    """The vectors of these folded words, and of the file's most common ones."""
    seen = 0

    def keep(word: str) -> bool:
        nonlocal seen
        seen += 1
        return seen <= _COMMON_WORDS or unicodedata.normalize("NFKD", word).lower() in words

    tokens, matrix = read_word_vectors(path, keep, progress)
    return fit_vectors(tokens, matrix, dimensions, pieces=False, accents=True)


def model_vectors(
    source: str, texts: Sequence[str], dimensions: int, progress: Progress
) -> Vectors:
    """The vectors of a hub model, or with "auto" those of the one that fits the language."""
    sample = [text[:_SAMPLE_CHARACTERS] for text in texts[:: 1 + len(texts) // _SAMPLE_TEXTS]]
    words = Counter(chain.from_iterable(Tokenizer().words(sample)))
    if source == "auto":
        english = hub_vectors(ENGLISH, dimensions, progress)
        coverage = _coverage(words, english)
        source = ENGLISH if coverage >= _ENOUGH_COVERAGE else MULTILINGUAL
        progress.note(
            f"Using the {'English' if source == ENGLISH else 'multilingual'} vectors of {source}: "
            f"the English vocabulary covers {coverage:.0%} of the training text."
        )
        if source == ENGLISH:
            return english
    return _pruned(hub_vectors(source, dimensions, progress), words)


def _coverage(words: Counter[str], english: Vectors) -> float:
    """The share of the letters that are in words which the English vocabulary holds whole."""
    known = set(english.keys)
    letters = {word: len(word) * count for word, count in words.items() if word[0].isalpha()}
    covered = sum(n for word, n in letters.items() if word.isascii() and word in known)
    return covered / sum(letters.values()) if letters else 1.0


def _script(character: str) -> str:
    """The first word of a letter's name, such as LATIN, CJK or THAI. Empty for the rest."""
    if unicodedata.category(character)[0] not in "LM":
        return ""
    return unicodedata.name(character, "").partition(" ")[0]


def _pruned(vectors: Vectors, words: Counter[str]) -> Vectors:
    """The most frequent pieces of the scripts in the data, more of a script that has more of it."""
    if len(vectors.keys) <= MOST_PIECES:
        return vectors
    shares: Counter[str] = Counter()
    for word, count in words.items():
        shares[_script(word[0])] += count * len(word)
    top = max(shares.values(), default=1)
    shares["LATIN"] = max(shares["LATIN"], top // 100, 1)  # names and loan words turn up anywhere
    shares[""] = top
    bare = [key.removeprefix(CONTINUES) for key in vectors.keys]
    reach = {first: (shares[_script(first)] / top) ** 0.5 for first in {key[0] for key in bare}}
    weights = np.array([reach[key[0]] for key in bare])
    ranks = np.arange(1, len(bare) + 1) / np.maximum(weights, 1e-9)
    ranks[(weights > 0) & (np.array(list(map(len, bare))) == 1)] = 0  # so any word can be spelt
    best = np.argsort(ranks, kind="stable")[:MOST_PIECES]
    return vectors.subset(np.sort(best[ranks[best] <= len(bare)]))
