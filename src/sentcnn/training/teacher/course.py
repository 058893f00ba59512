"""What a teacher adds to training: more texts, and soft targets for them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import compress
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from sentcnn.errors import InputError
from sentcnn.native.arrays import Floats, Longs, first_of_each
from sentcnn.network.weights import Embedding
from sentcnn.progress import Progress
from sentcnn.text.strings import as_list, as_strings
from sentcnn.text.tokenizer import Tokenizer, Tokens
from sentcnn.training.blas import single_threaded_blas
from sentcnn.training.fit import Split
from sentcnn.training.labels import LabelSet
from sentcnn.training.targets import Targets, cross_entropy
from sentcnn.training.teacher import settings
from sentcnn.training.teacher.made_up import make_up
from sentcnn.training.teacher.teacher import Labelled, Teacher


class Lessons(NamedTuple):
    """The given rows, followed by the texts that the teacher labelled."""

    tokens: Tokens
    targets: Targets
    split: Split
    info: dict[str, Any]


class Course:
    def __init__(
        self,
        teacher: Teacher,
        unlabelled: Iterable[str] | None,
        made_up: int | None,
        seed: int,
        progress: Progress,
    ) -> None:
        if made_up is not None and (
            not isinstance(made_up, Integral) or not 0 <= made_up <= settings.MOST_MADE_UP
        ):
            raise InputError(
                f"made_up is {made_up!r}. Give a whole number from 0 to {settings.MOST_MADE_UP:,}."
            )
        self._teacher, self._made_up, self._seed, self._progress = teacher, made_up, seed, progress
        self.unlabelled = [] if unlabelled is None else _unlabelled(unlabelled)
        self._answers: Floats | None = None  # a classifier's probabilities for the given rows

    def label(self, texts: Iterable[str] | None) -> tuple[list[str], list[Any], LabelSet]:
        """For want of labelled rows: all the texts, with the labels that a classifier gives."""
        label_set, _ = self._teacher.source.labels()
        strings = ([] if texts is None else as_strings(texts)) + self.unlabelled
        if not strings:
            raise InputError("There are no texts. Give some for the teacher to label.")
        self.unlabelled = []
        self._answers = _probabilities(self._teacher.scores(strings), label_set.multi_label)
        if label_set.multi_label:
            rows = [list(compress(label_set.names, row)) for row in self._answers > 0.5]
        else:
            rows = [label_set.names[column] for column in self._answers.argmax(axis=1)]
        return strings, rows, label_set

    def lessons(
        self,
        strings: list[str],  # the rows of `targets` and `split`
        targets: Targets,
        split: Split,
        tokenizer: Tokenizer,
        vectors: Embedding | None,  # pretrained ones
    ) -> Lessons:
        """No held-out row, and no copy of one, reaches the teacher or the made-up texts."""
        keys = tokenizer.encode(strings).keys()
        real = _new(self.unlabelled, keys, tokenizer)
        distinct = split.learn[first_of_each(keys[split.learn])]
        sources = [strings[row] for row in distinct.tolist()] + real
        count = self._made_up
        if count is None:
            count = settings.made_up_count(len(sources), targets.label_count)
        with single_threaded_blas():
            made_up = make_up(sources, count, tokenizer.vocabulary, vectors, self._seed)
        made_up = _new(made_up, np.concatenate([keys, tokenizer.encode(real).keys()]), tokenizer)
        extra = real + made_up

        info: dict[str, Any] = {"name": self._teacher.source.title}
        info |= {"unlabelled": len(real), "made_up": len(made_up)}
        if self._answers is None:
            held = [strings[row] for row in split.held.tolist()]
            if not extra:
                raise InputError(
                    "The teacher has no text to label. Give unlabelled texts, or raise made_up."
                )
            scores = self._teacher.scores(extra + held, Labelled(strings, targets, split.learn))
            info |= self._report(scores[len(extra) :], targets, split.held)
        else:
            scores = self._teacher.scores(extra) if extra else self._answers[:0]
            targets = self._softened(targets, split)
        # A sigmoid at a higher temperature would make every rare label common.
        temperature = 1 if targets.multi_label else settings.TEMPERATURE
        soft = _probabilities(scores[: len(extra)] / temperature, targets.multi_label)

        # Terms come from real texts only. Made-up ones repeat their sources, so a phrase of a
        # single row would seem common, and the model would give it away.
        added = np.arange(len(strings), len(strings) + len(extra))
        learn = np.concatenate(
            [*[split.learn] * settings.copies(len(split.learn), len(extra)), added]
        )
        quotable = np.concatenate([split.quotable, added[: len(real)]])
        return Lessons(
            tokenizer.encode(strings + extra),
            targets.followed_by(targets.soft(soft)),
            replace(split, learn=learn, quotable=quotable),
            info,
        )

    def _softened(self, targets: Targets, split: Split) -> Targets:
        """A classifier's probabilities in place of its labels. Validation rows keep their own."""
        assert self._answers is not None
        validation = np.arange(len(self._answers), len(targets))
        if len(split.held) and not len(validation):
            self._progress.note("With no labels, held-out scores show agreement with the teacher.")
        return targets.soft(np.concatenate([self._answers, targets.dense(validation)]))

    def _report(self, scores: Floats, targets: Targets, held: Longs) -> dict[str, float]:
        """The teacher's own result, which is the most to hope for."""
        if not len(held):
            return {}
        wanted = targets.dense(held)
        if targets.multi_label:
            given = scores > 0
            name, rate = "micro_f1", 2 * (given * wanted).sum() / max(given.sum() + wanted.sum(), 1)
        else:
            name, rate = "accuracy", wanted[np.arange(len(held)), scores.argmax(axis=1)].mean()
        shown = name.replace("_f", "-F")
        self._progress.note(f"The teacher's {shown} on {len(held):,} held-out rows is {rate:.1%}.")
        return {f"held_out_{name}": round(float(rate), 4)}


def _unlabelled(texts: Iterable[str]) -> list[str]:
    texts = as_list(texts, "unlabelled")
    try:
        return as_strings(texts)
    except InputError as error:
        raise InputError(str(error).replace("texts[", "unlabelled[", 1)) from None


def _new(texts: Sequence[str], known: Longs, tokenizer: Tokenizer) -> list[str]:
    """One of each text that is not blank, and that the student can tell from the `known` ones."""
    keys = tokenizer.encode(texts).keys()
    first = first_of_each(keys)
    new = first[~np.isin(keys[first], np.concatenate([known, tokenizer.encode([""]).keys()]))]
    return [texts[row] for row in new.tolist()]


def _probabilities(scores: Floats, multi_label: bool) -> Floats:
    return cross_entropy(scores, scores, multi_label)[1]
