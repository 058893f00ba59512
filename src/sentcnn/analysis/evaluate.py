"""Score a model on labelled texts.

What is scored is what `predict` gives. So a text that gets no label, for having no known token or
too low a confidence, is a miss; and so is one whose label the model lacks.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sentcnn.analysis import coverage
from sentcnn.analysis.coverage import TARGETS, Coverage, Curve, LabelThresholds
from sentcnn.analysis.intervals import Interval, influence_interval, rate_interval
from sentcnn.analysis.mistakes import Confusion, Mistakes, count_confusions, find_mistakes
from sentcnn.analysis.pairs import Pairs, likely_answers, model_answers, true_pairs
from sentcnn.errors import InputError
from sentcnn.model import MinConfidence, Model
from sentcnn.model.decisions import least_confidences
from sentcnn.native.arrays import Bools, Floats, Longs
from sentcnn.text.strings import as_list, as_strings

_BINS = 10


@dataclass(frozen=True)
class LabelScore:
    precision: float
    recall: float
    f1: float
    support: int  # rows that have the label
    predicted: int  # rows that were given it
    coverage: list[Coverage]  # shares of the model's answers with this label


@dataclass(frozen=True)
class Bin:
    """The answers whose confidence is above `low` and at most `high`."""

    low: float
    high: float
    answers: int
    confidence: float  # their mean
    accuracy: float


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """A model's answers beside the true labels. Each figure is worked out when it is asked for.

    Rates are from 0 to 1. Calibration and coverage are of all the model's answers, whatever
    `min_confidence` held back.
    """

    rows: int
    multi_label: bool
    labels: list[Any]  # the model's, then those that it lacks
    known: int  # how many are the model's
    truth: Pairs
    offered: Pairs  # with no `min_confidence`
    given: Pairs
    training_data: bool = False  # whether these are the texts it was trained on

    @cached_property
    def accuracy(self) -> float:
        """The share of rows that got exactly their label, or their set of labels."""
        return (self.rows - len(self.mistakes)) / self.rows

    @cached_property
    def micro_f1(self) -> float:
        return _share(2 * self._right.sum(), len(self.truth) + len(self.given))

    @cached_property
    def macro_f1(self) -> float:
        """The mean F1 of the labels that some row has or was given."""
        return _share(self._f1.sum(), np.count_nonzero(self._support + self._predicted))

    @cached_property
    def precision(self) -> float:
        """The share of the labels given that are right."""
        return _share(self._right.sum(), len(self.given))

    @cached_property
    def answered(self) -> int:
        """How many rows were given a label."""
        return int(np.count_nonzero(np.bincount(self.given.rows)))

    @cached_property
    def baseline(self) -> float:
        """The accuracy of always giving the commonest label; if multi-label, its micro-F1."""
        return _share(2 * self._support.max(), self.rows + len(self.truth))

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """The 95% intervals of `accuracy`, `macro_f1` and `micro_f1`."""
        sizes = self._support + self._predicted
        macro = 1 / np.maximum(sizes * np.count_nonzero(sizes), 1)
        micro = np.full(len(sizes), 1 / max(sizes.sum(), 1))
        return {
            "accuracy": rate_interval(self.accuracy, self.rows),
            "macro_f1": self._f1_interval(self.macro_f1, self._f1 * macro, macro),
            "micro_f1": self._f1_interval(self.micro_f1, self.micro_f1 * micro, micro),
        }

    @cached_property
    def per_label(self) -> dict[Any, LabelScore]:
        counts = np.stack([self._hits, self._support, self._predicted], axis=1).tolist()
        curves = coverage.label_curves(
            self.offered.columns, self.offered.confidences, self._offered_right, len(self.labels)
        )
        return {
            label: LabelScore(
                _share(hits, predicted),
                _share(hits, support),
                f1,
                support,
                predicted,
                list(map(curve.at, TARGETS)),
            )
            for label, (hits, support, predicted), f1, curve in zip(
                self.labels, counts, self._f1.tolist(), curves, strict=True
            )
        }

    @cached_property
    def unknown_labels(self) -> dict[Any, int]:
        """The labels that the model lacks, and how many rows have each."""
        counts = self._support[self.known :].tolist()
        return dict(zip(self.labels[self.known :], counts, strict=True))

    @cached_property
    def reliability(self) -> list[Bin]:
        """The answers in ten equal bins of confidence, less the empty ones."""
        confidences = self.offered.confidences.astype(np.float64)
        bins = np.maximum(np.ceil(confidences * _BINS).astype(np.int64) - 1, 0)
        sums = (np.bincount(bins, x).tolist() for x in (None, confidences, self._offered_right))
        return [
            Bin(at / _BINS, (at + 1) / _BINS, count, confidence / count, right / count)
            for at, (count, confidence, right) in enumerate(zip(*sums, strict=True))
            if count
        ]

    @cached_property
    def ece(self) -> float:
        """Expected calibration error: the mean gap between confidence and accuracy, by bin."""
        gaps = (part.answers * abs(part.confidence - part.accuracy) for part in self.reliability)
        return _share(sum(gaps), len(self.offered))

    @cached_property
    def curve(self) -> Curve:
        """Precision against the share kept: of the rows, or of a multi-label model's answers."""
        total = len(self.offered) if self.multi_label else self.rows
        return Curve.of(self.offered.confidences, self._offered_right, total)

    @cached_property
    def coverage(self) -> list[Coverage]:
        """What one threshold for all labels keeps at 90, 95 and 99% precision."""
        return list(map(self.curve.at, TARGETS))

    @cached_property
    def confusions(self) -> list[Confusion]:
        """The cells of the confusion matrix that are not zero, largest first."""
        return count_confusions(self.truth, self.given, self.labels)

    @cached_property
    def mistakes(self) -> Mistakes:
        """The rows that were not answered exactly, most confident first."""
        return find_mistakes(self.truth, self.given)

    def thresholds(self, precision: float = 0.95) -> LabelThresholds:
        """A threshold for each label, such that this precision holds on new rows like these."""
        answers, known = self.offered, self.labels[: self.known]
        return coverage.choose_thresholds(
            answers.columns, answers.confidences, self._offered_right, known, precision
        )

    def as_json(self) -> dict[str, Any]:
        """The figures as plain values."""
        plain = "rows multi_label accuracy macro_f1 micro_f1 ece intervals baseline answered"
        plain += " precision training_data unknown_labels"
        return {name: getattr(self, name) for name in plain.split()} | {
            "coverage": list(map(vars, self.coverage)),
            "per_label": {
                str(label): vars(score) | {"coverage": list(map(vars, score.coverage))}
                for label, score in self.per_label.items()
            },
            "reliability": list(map(vars, self.reliability)),
            "confusions": list(map(vars, self.confusions)),
        }

    def __repr__(self) -> str:
        return (
            f"<Evaluation of {self.rows:,} rows: accuracy {self.accuracy:.3f}, "
            f"macro_f1 {self.macro_f1:.3f}, micro_f1 {self.micro_f1:.3f}, ece {self.ece:.3f}>"
        )

    @cached_property
    def _right(self) -> Bools:
        return self.given.among(self.truth)

    @cached_property
    def _offered_right(self) -> Bools:
        return self._right if self.offered is self.given else self.offered.among(self.truth)

    @cached_property
    def _support(self) -> Longs:
        return np.bincount(self.truth.columns, minlength=len(self.labels))

    @cached_property
    def _predicted(self) -> Longs:
        return np.bincount(self.given.columns, minlength=len(self.labels))

    @cached_property
    def _hits(self) -> Longs:
        return np.bincount(self.given.columns[self._right], minlength=len(self.labels))

    @cached_property
    def _f1(self) -> Any:
        return 2 * self._hits / np.maximum(self._support + self._predicted, 1)

    def _f1_interval(self, score: float, costs: Any, weights: Any) -> Interval:
        """F1 is twice the hits over the pairs: a hit adds twice its label's weight to the score,
        and every true or given pair takes off its label's cost."""
        given, truth = self.given, self.truth
        gains = 2 * self._right * weights[given.columns] - costs[given.columns]
        losses = np.bincount(truth.rows, costs[truth.columns], self.rows)
        return influence_interval(score, np.bincount(given.rows, gains, self.rows) - losses)


def evaluate(
    model: Model, texts: Iterable[str], labels: Iterable[Any], min_confidence: MinConfidence = 0.0
) -> Evaluation:
    """Compare `model.predict(texts, min_confidence)` with the labels."""
    strings, rows = as_strings(texts), as_list(labels, "labels")
    if len(strings) != len(rows) or not rows:
        raise InputError(
            f"There are {len(strings):,} texts and {len(rows):,} labels. "
            "Give some texts, with a label for each."
        )
    least = least_confidences(min_confidence, model.labels)
    truth, names = true_pairs(rows, model.labels, model.multi_label)
    given = offered = model_answers(model, strings)
    if least.any():
        given = offered.where(offered.confidences >= least[offered.columns])
    # Far more rows than it learnt from are not those rows, and asking costs a pass over them.
    seen = len(strings) <= 2 * model.info.get("rows", 0) and model.was_trained_on(strings)
    known = len(model.labels)
    return Evaluation(len(rows), model.multi_label, names, known, truth, offered, given, seen)


def evaluate_probabilities(
    model: Model, probabilities: Floats, labels: Sequence[Any]
) -> Evaluation:
    """Score probabilities that were worked out before, such as those of the held-out rows."""
    truth, names = true_pairs(labels, model.labels, model.multi_label)
    given = likely_answers(probabilities, model.thresholds)
    return Evaluation(len(labels), model.multi_label, names, len(model.labels), truth, given, given)


def _share(part: Any, whole: Any) -> float:
    return float(part / whole) if whole else 0.0
