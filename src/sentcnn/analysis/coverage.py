"""How many answers can go unchecked at a given precision, and from what confidence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from sentcnn.analysis.intervals import wilson_bound
from sentcnn.errors import InputError
from sentcnn.native.arrays import Bools, Floats, Longs

TARGETS = (0.9, 0.95, 0.99)

# A one-sided 99% bound. One of 95% is too weak: the lowest threshold that passes is the luckiest
# of many, and the next rows have luck of their own.
_Z = 2.326
# A target is out of reach if even this many of the surest answers, of twice as many, fall short.
_FEWEST_TO_JUDGE = 25
_STEPS = 10_000  # a threshold has four decimals, so that the one printed is the one measured


@dataclass(frozen=True)
class Coverage:
    """The lowest threshold whose precision is surely at least `target`, if there is one."""

    target: float
    status: Literal["reached", "too few rows", "not reached"]
    threshold: float | None = None
    coverage: float = 0.0  # the share that it keeps
    precision: float | None = None  # of those kept, on these rows


@dataclass(frozen=True)
class Curve:
    """What each threshold keeps, from the highest to the lowest."""

    thresholds: NDArray[np.float64]
    kept: Longs
    precisions: NDArray[np.float64]
    total: int  # what coverage is a share of

    @classmethod
    def of(cls, confidences: Floats, right: Bools, total: int) -> Self:
        steps = (confidences.astype(np.float64) * _STEPS).astype(np.int64)
        levels, level_of, counts = np.unique(-steps, return_inverse=True, return_counts=True)
        kept = counts.cumsum()
        return cls(-levels / _STEPS, kept, np.bincount(level_of, right).cumsum() / kept, total)

    @property
    def lower_bounds(self) -> NDArray[np.float64]:
        return np.asarray(wilson_bound(self.precisions, self.kept, -_Z))

    def at(self, target: float) -> Coverage:
        passing = np.flatnonzero(self.lower_bounds >= target)
        if not len(passing):
            judged = self.precisions[self.kept >= _FEWEST_TO_JUDGE]
            short = self.kept.max(initial=0) >= 2 * _FEWEST_TO_JUDGE and judged.max() < target
            return Coverage(target, "not reached" if short else "too few rows")
        threshold, kept, precision = (
            values[passing[-1]].item() for values in (self.thresholds, self.kept, self.precisions)
        )
        return Coverage(target, "reached", threshold, kept / self.total, precision)


@dataclass(frozen=True)
class LabelThresholds:
    """A threshold for every label, and how each was come by."""

    thresholds: dict[Any, float]  # for `min_confidence`
    own: list[Any]  # each of these is shown to reach the target
    pooled: list[Any]  # too few rows each: they share a threshold, and reach the target together
    refused: list[Any]  # not shown to reach it; their threshold is 1


def rows_needed(target: float) -> int:
    """The fewest answers that can show this precision, if every one is right."""
    if not 0 < target < 1:
        raise InputError(f"The precision is {target:g}. Give a number between 0 and 1, as 0.95.")
    return math.ceil(_Z * _Z * target / (1 - target))


def label_curves(columns: Longs, confidences: Floats, right: Bools, labels: int) -> list[Curve]:
    """For each label, the curve of the answers that gave it."""
    ends = np.bincount(columns, minlength=labels).cumsum()
    parts = np.split(np.argsort(columns, kind="stable"), ends[:-1])
    return [Curve.of(confidences[part], right[part], len(part)) for part in parts]


def choose_thresholds(
    columns: Longs, confidences: Floats, right: Bools, labels: Sequence[Any], target: float
) -> LabelThresholds:
    rows_needed(target)  # refuses a target that is no precision
    found = [curve.at(target) for curve in label_curves(columns, confidences, right, len(labels))]
    in_pool = np.array([coverage.status == "too few rows" for coverage in found])[columns]
    pool = Curve.of(confidences[in_pool], right[in_pool], int(in_pool.sum())).at(target)
    chosen = LabelThresholds({}, [], [], [])
    for label, own in zip(labels, found, strict=True):
        used = pool if own.status == "too few rows" else own
        kind = chosen.own if used is own else chosen.pooled
        (chosen.refused if used.threshold is None else kind).append(label)
        chosen.thresholds[label] = 1.0 if used.threshold is None else used.threshold
    return chosen
