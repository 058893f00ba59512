"""Users' labels and weights, checked and turned into targets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain, compress
from typing import Any, Literal, Self, cast

import numpy as np

from sentcnn.errors import InputError
from sentcnn.limits import MAX_LABELS
from sentcnn.native.arrays import offsets_of
from sentcnn.text.strings import as_list, is_missing
from sentcnn.training.targets import Targets

ClassWeight = Literal["balanced"] | Mapping[Any, float] | None

_SEVERAL = (list, tuple, set, frozenset, np.ndarray)


def _plain(label: Any) -> Any:
    return label.item() if isinstance(label, np.generic) else label


def _flatten(rows: list[Any], name: str) -> tuple[list[Any], list[int] | None]:
    """Every label in order and, for multi-label rows, how many each has."""
    kinds = set(map(type, rows))
    several = [issubclass(kind, _SEVERAL) for kind in kinds]
    flat, counts = rows, None
    if any(several):
        if not all(several):
            index, row = next((i, r) for i, r in enumerate(rows) if not isinstance(r, _SEVERAL))
            raise InputError(
                f"{name}[{index}] is {row!r}, but other rows are lists. "
                "Give every row a list of labels, which may be empty."
            )
        flat, counts = list(chain.from_iterable(rows)), list(map(len, rows))
        kinds = set(map(type, flat))
    if not kinds <= {str, int, bool}:
        flat = list(map(_plain, flat))
        for at, label in enumerate(flat):
            if is_missing(label) or not isinstance(label, str | int | float):
                index = at if counts is None else int((np.cumsum(counts) <= at).sum())
                fault = "is missing" if is_missing(label) else "is not a string or a number"
                raise InputError(f"{name}[{index}] {fault} ({label!r}). Label the row or drop it.")
    return flat, counts


@dataclass(frozen=True)
class LabelSet:
    names: tuple[Any, ...]  # sorted
    multi_label: bool

    @classmethod
    def of(cls, rows: list[Any]) -> Self:
        flat, counts = _flatten(rows, "labels")
        distinct = set(flat)
        words = [label for label in distinct if isinstance(label, str)]
        if words and len(words) < len(distinct):
            number = min(distinct.difference(words))
            raise InputError(
                f"The labels mix strings ({min(words)!r}) and numbers ({number!r}). Use one type."
            )
        if len(distinct) > MAX_LABELS:
            raise InputError(
                f"There are {len(distinct):,} different labels, and the limit is {MAX_LABELS:,}. "
                "Check that the labels are not the texts or their ids."
            )
        if counts is None and len(distinct) == 1:
            raise InputError(
                f"Every row has the label {flat[0]!r}. Training needs at least two labels."
            )
        if len(distinct) > max(20, len(rows) / 2) and any(
            x % 1 for x in distinct.difference(words)
        ):
            raise InputError("The labels look like measurements. Group them into a few classes.")
        if not distinct:
            raise InputError("No row has a label. Training needs labelled rows.")
        if counts and distinct == {0, 1} and len(set(counts)) == 1 and max(counts) > 1:
            raise InputError(
                "The labels look like a matrix of 0 and 1. Give each row a list of the labels that "
                "it has, such as ['billing', 'urgent']."
            )
        return cls(tuple(sorted(distinct)), counts is not None)

    def targets(self, rows: list[Any], name: str = "labels") -> Targets:
        flat, counts = _flatten(rows, name)
        if (counts is not None) != self.multi_label:
            wanted = "a list of labels" if self.multi_label else "a single label"
            raise InputError(f"Each row of {name} must be {wanted}, as in the training rows.")
        column_of = {label: column for column, label in enumerate(self.names)}
        if unknown := set(flat) - column_of.keys():
            raise InputError(
                f"{name} has the label {min(unknown, key=str)!r}, which no training row has. "
                "Move some of its rows to the training data."
            )
        columns = np.fromiter(map(column_of.__getitem__, flat), np.int64, len(flat))
        owners = np.repeat(np.arange(len(rows)), 1 if counts is None else counts)
        if counts is not None:  # a row's labels are a set: neither order nor repeats matter
            owners, columns = np.divmod(np.unique(owners * MAX_LABELS + columns), MAX_LABELS)
        return Targets(
            offsets_of(np.bincount(owners, minlength=len(rows))),
            columns.astype(np.int32),
            np.ones(len(columns), np.float32),
            np.ones(len(rows), np.float32),
            np.ones(len(self.names), np.float32),
            self.multi_label,
        )

    def weighted(
        self, targets: Targets, class_weight: ClassWeight, sample_weight: list[float] | None
    ) -> Targets:
        """The targets with these weights, scaled so that a row's mean weight is one."""
        weights = np.ones(len(targets)) if sample_weight is None else np.array(sample_weight)
        by_label = np.ones(len(self.names))
        if hasattr(class_weight, "items"):  # a mapping, or a pandas Series
            given = dict(cast(Any, class_weight).items())
            for label in given.keys() - set(self.names):
                raise InputError(f"class_weight names {label!r}, which is not one of the labels.")
            by_label = _numbers([given.get(name, 1) for name in self.names], "class_weight")
        elif isinstance(class_weight, str) and class_weight == "balanced":
            totals = replace(targets, weights=weights.astype(np.float32)).totals(weighted=True)
            by_label = totals.mean() / np.where(totals > 0, totals, np.inf)
        elif class_weight is not None:
            raise InputError(
                f'class_weight is {class_weight!r}. Give "balanced", or a weight for each label.'
            )
        if self.multi_label:
            targets = replace(targets, label_weights=by_label.astype(np.float32))
        else:
            weights = weights * by_label[targets.columns]
        if not weights.any():
            raise InputError("Every class_weight is zero, so there is nothing to learn from.")
        return replace(targets, weights=(weights / weights[weights > 0].mean()).astype(np.float32))


def drop_weightless(
    texts: list[str], labels: list[Any], sample_weight: Iterable[float] | None
) -> tuple[list[str], list[Any], list[float] | None]:
    """The texts, labels and weights of the rows whose weight is above zero."""
    if sample_weight is None:
        return texts, labels, None
    weights = _numbers(as_list(sample_weight, "sample_weight"), "sample_weight").tolist()
    check_lengths(len(texts), len(weights), "sample weights")
    if not any(weights):
        raise InputError("Every sample_weight is zero, so there is nothing to learn from.")
    kept = list(compress(weights, weights))
    return list(compress(texts, weights)), list(compress(labels, weights)), kept


def _numbers(values: list[Any], name: str) -> np.typing.NDArray[np.float64]:
    for value in values:
        if not isinstance(_plain(value), int | float) or not 0 <= value < np.inf:
            raise InputError(f"{name} holds {value!r}. A weight is a number, zero or more.")
    return np.array(values, np.float64)


def check_lengths(texts: int, others: int, name: str) -> None:
    if texts != others:
        raise InputError(
            f"There are {texts:,} texts but {others:,} {name}. Give one for each text."
        )
