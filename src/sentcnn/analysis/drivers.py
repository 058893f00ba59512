"""The phrases that most drive each label, across many texts."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from sentcnn.analysis.copies import copy_key
from sentcnn.analysis.pairs import model_answers
from sentcnn.analysis.words import whole_words
from sentcnn.errors import InputError
from sentcnn.model import Model
from sentcnn.progress import SILENT, Progress
from sentcnn.text.strings import as_strings

# Only a text's strongest phrases count, or "the" would lead on its many slight contributions.
_PHRASES_A_TEXT = 3
_TEXTS_A_CALL = 4096


@dataclass(frozen=True)
class Driver:
    text: str  # the phrase, in lower case
    texts: int  # how many texts it was among the strongest phrases of
    contribution: float  # in all those texts together


@dataclass(frozen=True)
class LabelDrivers:
    label: Any
    texts: int  # how many texts the model gave this label
    phrases: list[Driver]  # strongest first


def drivers(
    model: Model,
    texts: Iterable[str],
    label: Any = None,
    versus: Any = None,
    top: int = 10,
    progress: Progress = SILENT,
) -> list[LabelDrivers]:
    """For each label, or only `label`, the `top` phrases for it in the texts that are given it.

    With `versus`, they are the phrases that put it ahead of that label.
    """
    if not isinstance(top, Integral) or top < 0:
        raise InputError(f"top is {top!r}. Give a whole number, 0 or more.")
    model.explain([], label, versus)  # refuses a label that the model lacks
    strings = as_strings(texts)
    answers, found = model_answers(model, strings), []
    wanted = [name for name in model.labels if name != versus] if label is None else [label]
    for done, name in enumerate(wanted):
        progress.update("Explaining", done, len(wanted))
        rows = answers.rows[answers.columns == model.label_names.index(name)].tolist()
        phrases = _add_up(model, [strings[row] for row in rows], name, versus, top)
        found.append(LabelDrivers(name, len(rows), phrases))
    progress.update("Explaining", len(wanted), len(wanted))
    return found


def _add_up(model: Model, texts: list[str], label: Any, versus: Any, top: int) -> list[Driver]:
    totals, counts, keys = defaultdict[str, float](float), Counter[str](), dict[str, str]()
    for start in range(0, len(texts), _TEXTS_A_CALL):
        some, seen = texts[start : start + _TEXTS_A_CALL], list[str]()
        explanations = model.explain(some, label, versus, _PHRASES_A_TEXT)
        for text, explanation in zip(some, explanations, strict=True):
            own = set()
            for phrase in whole_words(text, explanation.phrases):
                if phrase.contribution > 0:
                    key = keys.get(phrase.text) or keys.setdefault(
                        phrase.text, copy_key(phrase.text)
                    )
                    totals[key] += phrase.contribution
                    own.add(key)
            seen += own
        counts.update(seen)
    strongest = sorted(totals, key=totals.__getitem__, reverse=True)[:top]
    return [Driver(key, counts[key], totals[key]) for key in strongest]
