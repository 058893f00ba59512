"""Rank a document's sentences by a model's label, or by their likeness to examples."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from sentcnn.analysis.words import widen
from sentcnn.errors import InputError
from sentcnn.files import StrPath
from sentcnn.native.arrays import Bools, Floats, Longs
from sentcnn.progress import SILENT, Progress
from sentcnn.text.characters import UNSPACED
from sentcnn.text.sentences import split_sentences
from sentcnn.text.strings import as_strings
from sentcnn.text.tokenizer import CONTINUES, MARKERS, Tokenizer

if TYPE_CHECKING:
    from sentcnn.model import Model

Span = tuple[int, int]
_Ranking = tuple[Longs, Floats, Callable[[str], Iterable[Span]]]  # best first; scores; highlights

_NEAR = 0.45  # the cosine from which a word is highlighted
_FAR_BETTER = 2.5  # a fragment that scores this many times the best sentence is all that there is
_PHRASES = 3  # highlighted for a model
_SENTENCES_A_CALL = 4096


@dataclass(frozen=True)
class Match:
    text: str  # one sentence, on one line and without markup
    line: int  # where it starts in the document, from 1
    score: float  # a model's probability, or a likeness of at most 1
    highlights: list[Span]  # each a start and an end in `text`; in order, and apart


def find(
    document: str,
    like: str | Iterable[str] = (),
    *,
    model: "Model | None" = None,
    label: Any = None,
    top: int = 10,
    markdown: bool = False,
    fragments: bool = False,
    vectors: StrPath = "auto",
    progress: Progress = SILENT,
) -> list[Match]:
    """The sentences of a document that are most about one subject, best first.

    Args:
        document: The text itself, not a path.
        like: Phrases or example sentences. Give these, or else `model` and `label`.
        model: A model, which ranks by its probability of `label`.
        label: One of its labels.
        top: How many sentences to give.
        markdown: Whether to drop Markdown's markup and code.
        fragments: Whether to rank headings, notes, captions and table rows with the rest. They are
            otherwise given only where no sentence comes close.
        vectors: Those that `like` is compared by, as for `train`.
        progress: Hears of downloads.
    """
    examples = as_strings([like] if isinstance(like, str) else like)
    _check(document, examples, model, label, top)
    sentences = split_sentences(document, markdown)
    if not (texts := [sentence.text for sentence in sentences]):
        return []
    prose = np.array([sentence.prose for sentence in sentences])
    order, scores, highlight = (
        _by_likeness(texts, prose, examples, vectors, progress)
        if model is None
        else _by_label(texts, model, label)
    )
    if not fragments and prose[order].any():
        best = max(scores[order][prose[order]].max(), 0)
        order = order[prose[order] | (scores[order] > _FAR_BETTER * best)]
    return [
        Match(text, sentences[row].line, float(scores[row]), _joined(highlight(text), text))
        for row in order[:top].tolist()
        for text in [texts[row]]
    ]


def _check(document: str, like: list[str], model: "Model | None", label: Any, top: int) -> None:
    if not isinstance(document, str):
        raise InputError(
            f"document is {type(document).__name__}. Give its text, as "
            "sentcnn.data.read_document(path) does."
        )
    if bool(like) == (model is not None) or (model is None) != (label is None):
        raise InputError("Give either like, or a model and one of its labels.")
    if model is not None and label not in model.labels:
        known = ", ".join(map(repr, model.labels[:20]))
        raise InputError(f"The model has no label {label!r}. Its labels include: {known}.")
    if not isinstance(top, Integral) or top < 1:
        raise InputError(f"top is {top!r}. Give a whole number, 1 or more.")
    for example, words in zip(like, Tokenizer().words(like), strict=True):
        if not words:
            raise InputError(f"There is nothing to find in {example!r}. Give a word or more.")


def _by_label(texts: list[str], model: "Model", label: Any) -> _Ranking:
    column = model.labels.index(label)
    parts = [texts[at : at + _SENTENCES_A_CALL] for at in range(0, len(texts), _SENTENCES_A_CALL)]
    chances, scores = (
        np.concatenate([method(part)[:, column].copy() for part in parts])
        for method in (model.predict_proba, model.decision_function)
    )
    order = np.lexsort((-scores, -chances))  # scores still differ where probabilities round to 1
    ids, offsets = model.tokenizer.encode(texts)
    words = np.append(0, np.cumsum(ids > len(MARKERS) * model.tokenizer.markers))
    known = np.diff(words[offsets]) > 0

    def highlight(text: str) -> list[Span]:
        phrases = model.explain([text], label, top=_PHRASES)[0].phrases
        least = max((phrase.contribution for phrase in phrases), default=0) / 3
        return [(p.start, p.end) for p in phrases if p.contribution > max(least, 0)]

    return order[known[order]], chances, highlight


def _by_likeness(
    texts: list[str], prose: Bools, examples: list[str], vectors: StrPath, progress: Progress
) -> _Ranking:
    from sentcnn.analysis.likeness import likeness
    from sentcnn.training.recipe import Recipe
    from sentcnn.training.start import start

    # As in training, a character that the vectors lack gets a random one, and so matches itself.
    both = examples + texts
    recipe = Recipe(vectors=str(vectors), equal_lengths=False, min_count=1, markers=True)
    recipe = recipe.adapted_to(len(both))
    tokenizer, network = start(both, 1, recipe, np.random.default_rng(0), _Downloads(progress))
    assert network.embedding
    scores, nearness = likeness(tokenizer.encode(both), prose, network.embedding)

    def highlight(text: str) -> list[Span]:
        words = _words(tokenizer, text)
        return [span for span, ids, sizes in words if nearness[ids] @ sizes >= _NEAR * sum(sizes)]

    return np.argsort(-scores, kind="stable"), scores, highlight


class _Downloads(Progress):
    """Passes on a download's progress, but not the notes, which speak of training."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress

    def update(self, stage: str, done: float, total: float | None) -> None:
        self._progress.update(stage, done, total)


def _words(tokenizer: Tokenizer, text: str) -> Iterator[tuple[Span, list[int], list[int]]]:
    """Each word's place in a text, its tokens and their lengths. Without spaces, each piece's."""
    folded = ("".join(words) for words in tokenizer.words(list(text)))
    origins = [at for at, characters in enumerate(folded) for _ in characters]
    (words,) = tokenizer.words([text])
    at = 0
    for word, tokens in zip(words, tokenizer.encode(words).split(), strict=True):
        ids = tokens[1:-1].tolist()
        keys = (tokenizer.vocabulary[token].removeprefix(CONTINUES) for token in ids)
        sizes = list(map(len, keys)) if len(ids) > 1 else [len(word)]
        if tokenizer.kinds[ord(word[0])] == UNSPACED:
            bounds = pairwise(accumulate(sizes, initial=at))
            for (start, end), token in zip(bounds, ids, strict=True):
                yield (origins[start], origins[end - 1] + 1), [token], [1]
        elif any(map(str.isalnum, word)) or not word.isascii():
            yield (origins[at], origins[at + len(word) - 1] + 1), ids, sizes
        at += len(word)


def _joined(spans: Iterable[Span], text: str) -> list[Span]:
    """In order, and as one where they overlap or only spaces divide them."""
    joined: list[Span] = []
    for start, end in sorted(widen(text, *span) for span in spans):
        if joined and not text[joined[-1][1] : start].strip():
            start, reached = joined.pop()
            end = max(end, reached)
        joined.append((start, end))
    return joined
