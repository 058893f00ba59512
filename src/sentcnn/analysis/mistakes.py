"""Which rows a model got wrong, and which labels it took for which."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sentcnn.analysis.pairs import Pairs
from sentcnn.native.arrays import Floats, Longs, first_of_each

_NONE = -1


@dataclass(frozen=True)
class Confusion:
    """`rows` rows had `label` and were given `predicted`. None stands for no label.

    In a multi-label row, each label that was missed is paired with each that was wrongly given.
    """

    label: Any
    predicted: Any
    rows: int


@dataclass(frozen=True)
class Mistakes:
    rows: Longs  # positions among the texts
    columns: Longs  # each one's surest wrong label, or -1 if it only lacks a label
    confidences: Floats  # in that label, or 0

    def __len__(self) -> int:
        return len(self.rows)


def find_mistakes(truth: Pairs, given: Pairs) -> Mistakes:
    """The rows whose labels differ from those given, most confident first."""
    wrong, missed = given.where(~given.among(truth)), truth.where(~truth.among(given))
    rows = np.concatenate([wrong.rows, missed.rows])
    columns = np.pad(wrong.columns, (0, len(missed)), constant_values=_NONE)
    confidences = np.pad(wrong.confidences, (0, len(missed)))
    order = np.argsort(-confidences, kind="stable")
    surest = order[first_of_each(rows[order])]
    return Mistakes(rows[surest], columns[surest], confidences[surest])


def count_confusions(truth: Pairs, given: Pairs, labels: Sequence[Any]) -> list[Confusion]:
    right = given.among(truth)
    wrong, missed = given.where(~right), truth.where(~truth.among(given))

    # Join the two by row. Where a row has only one kind, the other side is "no label".
    starts, stops = np.searchsorted(wrong.rows, [missed.rows, missed.rows + 1])
    counts = stops - starts
    partners = np.arange(counts.sum()) + np.repeat(stops - counts.cumsum(), counts)
    sides: list[tuple[Any, Any]] = [
        (given.columns[right], given.columns[right]),
        (np.repeat(missed.columns, counts), wrong.columns[partners]),
        (missed.columns[counts == 0], len(labels)),
        (len(labels), wrong.columns[~np.isin(wrong.rows, missed.rows)]),
    ]
    keys = np.concatenate([true << 32 | predicted for true, predicted in sides])
    cells, sizes = np.unique(keys, return_counts=True)
    table = np.stack([*np.divmod(cells, 1 << 32), sizes], axis=1)[np.argsort(-sizes, kind="stable")]
    names = [*labels, None]
    return [Confusion(names[true], names[other], rows) for true, other, rows in table.tolist()]
