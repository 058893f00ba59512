"""Where training starts: a vocabulary for the texts, and a network's first weights."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from sentcnn.native.arrays import round_to_bytes
from sentcnn.network.weights import Embedding, Network
from sentcnn.progress import SILENT, Progress
from sentcnn.text.tokenizer import MARKERS, PAD, Tokenizer
from sentcnn.training.initialisation import initial_network
from sentcnn.training.recipe import Recipe
from sentcnn.vectors import choice
from sentcnn.vectors.table import Vectors


def start(
    texts: Sequence[str],
    label_count: int,
    recipe: Recipe,
    random: np.random.Generator,
    progress: Progress = SILENT,
    in_order: bool = False,
) -> tuple[Tokenizer, Network]:
    """An untrained network for these texts, from a recipe that is adapted to them.

    With `in_order`, words are numbered as they first occur, as in the articles. A saved model must
    not do that, since its vocabulary would spell out the first texts.
    """
    reserved = (PAD, *MARKERS) if recipe.markers else (PAD,)
    tokenizer = Tokenizer(reserved, punctuation=recipe.punctuation)
    vectors = _pretrained(texts, tokenizer, recipe, progress)
    if vectors:
        keys = reserved + vectors.keys
        tokenizer = Tokenizer(keys, vectors.pieces, vectors.accents, recipe.punctuation)

    counts = _unknown_words(texts, tokenizer)
    words = [word for word, count in counts.items() if count >= (recipe.min_count or 1)]
    if not in_order:
        words.sort(key=lambda word: (-counts[word], word))
    if words := words[: recipe.max_vocabulary]:
        tokenizer = replace(tokenizer, vocabulary=(*tokenizer.vocabulary, *words))

    embedding = None
    if recipe.embedding != "one-hot":
        embedding = _embedding(len(reserved), vectors, len(words), recipe, random)
    dimensions = embedding.codes.shape[1] if embedding else len(tokenizer.vocabulary)
    return tokenizer, initial_network(embedding, dimensions, label_count, recipe, random)


def _pretrained(
    texts: Sequence[str], tokenizer: Tokenizer, recipe: Recipe, progress: Progress
) -> Vectors | None:
    if recipe.vectors == "none" or recipe.embedding == "one-hot":
        return None
    if recipe.vectors == "auto" or not choice.is_file(recipe.vectors):
        return choice.model_vectors(recipe.vectors, texts, recipe.dimensions, progress)
    counts = _count_words(texts, tokenizer)
    words = {word for word, count in counts.items() if count >= (recipe.min_count or 1)}
    return choice.file_vectors(recipe.vectors, words, recipe.dimensions, progress)


def _count_words(texts: Iterable[str], tokenizer: Tokenizer) -> Counter[str]:
    """How many of the texts have each word, in order of first appearance."""
    return Counter(chain.from_iterable(map(dict.fromkeys, tokenizer.words(texts))))


def _unknown_words(texts: Sequence[str], tokenizer: Tokenizer) -> Counter[str]:
    """The counts of the words that have no token. With pieces, these are single characters."""
    if tokenizer.pieces:  # spell out only the few texts that have any
        ids, offsets = tokenizer.encode(texts)
        rows = np.unique(np.searchsorted(offsets, np.flatnonzero(ids == 0), "right") - 1)
        texts = [texts[row] for row in rows.tolist()]
    counts = _count_words(texts, tokenizer)
    found = tokenizer.encode(list(counts)).split()
    return Counter({w: n for (w, n), ids in zip(counts.items(), found, strict=True) if 0 in ids})


def _embedding(
    reserved: int, vectors: Vectors | None, new: int, recipe: Recipe, random: np.random.Generator
) -> Embedding:
    dimensions = vectors.codes.shape[1] if vectors else recipe.dimensions
    rows = (random.random((reserved + new, dimensions), np.float32) * 2 - 1) * np.float32(3**0.5)
    rows[0] = 0
    codes, scales = round_to_bytes(rows)
    if vectors:
        codes = np.concatenate([codes[:reserved], vectors.codes, codes[reserved:]])
        given = vectors.scales
        if recipe.equal_lengths:  # as a transformer's first layer does
            squares = np.einsum("ij,ij->i", vectors.codes, vectors.codes, dtype=np.int32)
            given = np.sqrt(dimensions / np.maximum(squares, 1), dtype=np.float32)
        scales = np.concatenate([scales[:reserved], given, scales[reserved:]])
    # The same filters read both of Kim's channels, so the network sees their sum. That starts at
    # twice the vectors, and moves exactly as the trained channel does.
    assert recipe.vector_scale
    channels = 2 if recipe.embedding == "multichannel" else 1
    return Embedding(codes, scales * np.float32(channels * recipe.vector_scale))
