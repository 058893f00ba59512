"""Cross-validation: score a recipe on every row, each time with a model that has not seen it."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import compress
from numbers import Integral
from statistics import fmean, stdev
from typing import Any

import numpy as np

from sentcnn.analysis.evaluate import Evaluation, evaluate
from sentcnn.analysis.folds import bundle, deal
from sentcnn.analysis.pairs import true_pairs
from sentcnn.errors import InputError
from sentcnn.native.arrays import Longs
from sentcnn.progress import SILENT, Progress
from sentcnn.text.strings import as_list, as_strings
from sentcnn.training.api import train
from sentcnn.training.labels import ClassWeight, LabelSet, check_lengths


@dataclass(frozen=True, eq=False)
class CrossValidation:
    folds: list[Evaluation]
    fold_of: Longs  # for each row, the fold in which it was tested

    @property
    def multi_label(self) -> bool:
        return self.folds[0].multi_label

    @property
    def accuracy(self) -> float:
        return self.mean("accuracy")

    @property
    def std(self) -> float:
        return self.spread("accuracy")

    def mean(self, score: str) -> float:
        """The mean over the folds of one of `Evaluation`'s scores, such as "macro_f1"."""
        return fmean(getattr(fold, score) for fold in self.folds)

    def spread(self, score: str) -> float:
        """That score's sample standard deviation."""
        return float(stdev(getattr(fold, score) for fold in self.folds))

    def as_json(self) -> dict[str, Any]:
        """The figures as plain values. `folds` has each fold's accuracy."""
        return {
            "rows": len(self.fold_of),
            "multi_label": self.multi_label,
            "accuracy": self.accuracy,
            "std": self.std,
            "folds": [fold.accuracy for fold in self.folds],
            "fold_rows": [fold.rows for fold in self.folds],
            **{score: self.mean(score) for score in ("macro_f1", "micro_f1", "ece", "baseline")},
            **{f"{score}_std": self.spread(score) for score in ("macro_f1", "micro_f1")},
        }


def crossval(
    texts: Iterable[str],
    labels: Iterable[Any],
    folds: int = 10,
    groups: Iterable[Hashable] | None = None,
    seed: int = 0,
    *,
    class_weight: ClassWeight = None,
    sample_weight: Iterable[float] | None = None,
    progress: Progress = SILENT,
    **options: Any,
) -> CrossValidation:
    """Train on all folds but one and score on that one, for each of `folds` stratified folds.

    Copies of a text stay in one fold, as do rows with the same value in `groups`. The other
    keywords are those of `sentcnn.train`. Weights count in training, and not in the scores.
    """
    for name, value, least in ("folds", folds, 2), ("seed", seed, 0):
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"{name} is {value!r}. Give a whole number, {least} or more.")
    strings = as_strings(texts)
    rows = _one_each(labels, strings, "labels")
    owners = None if groups is None else _one_each(groups, strings, "groups")
    weights = None if sample_weight is None else _one_each(sample_weight, strings, "sample weights")
    label_set = LabelSet.of(rows)
    truth, _ = true_pairs(rows, label_set.names, label_set.multi_label)
    fold_of = deal(truth, bundle(strings, owners), folds, np.random.default_rng(seed))

    results, heard = [], _FoldProgress(progress)
    for fold in range(folds):
        heard.name = f"Fold {fold + 1} of {folds}"
        tested, learnt = (fold_of == fold).tolist(), (fold_of != fold).tolist()
        weighting = class_weight
        if isinstance(class_weight, Mapping):  # a rare label's rows may all be in this fold
            present = np.unique(truth.columns[fold_of[truth.rows] != fold]).tolist()
            absent = set(label_set.names) - {label_set.names[column] for column in present}
            weighting = {label: w for label, w in class_weight.items() if label not in absent}
        try:
            model = train(
                compress(strings, learnt),
                compress(rows, learnt),
                seed=seed,
                class_weight=weighting,
                sample_weight=weights and compress(weights, learnt),
                progress=heard,
                **options,
            )
        except InputError as error:
            raise InputError(f"{heard.name}, training on the other folds: {error}") from error
        results.append(evaluate(model, compress(strings, tested), compress(rows, tested)))
    return CrossValidation(results, fold_of)


def _one_each(values: Iterable[Any], texts: list[str], name: str) -> list[Any]:
    listed = as_list(values, name)
    check_lengths(len(texts), len(listed), name)
    return listed


class _FoldProgress(Progress):
    """Names the fold in each stage, and passes on the notes of the first fold only."""

    def __init__(self, progress: Progress) -> None:
        self.progress, self.name = progress, ""

    def update(self, stage: str, done: float, total: float | None) -> None:
        self.progress.update(f"{self.name}: {stage}", done, total)

    def note(self, message: str) -> None:
        if self.name.startswith("Fold 1 "):
            self.progress.note(message)
