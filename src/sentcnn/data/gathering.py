"""Sorting rows into examples and rows left out, and settling the labels once all are read."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress

import numpy as np

from sentcnn.data.labels import SEPARATORS, Labels, as_flag, bare_lists, merge_spellings
from sentcnn.data.names import is_number
from sentcnn.data.options import Columns
from sentcnn.data.table import Numbers, Rows, Table
from sentcnn.data.tally import Tally
from sentcnn.data.texts import quoted
from sentcnn.errors import DataError
from sentcnn.limits import MAX_LABELS
from sentcnn.progress import Progress

_TOTAL = re.compile(r"(?i)(grand )?total:?")


class Gathered:
    """The examples so far, with their labels as spelled."""

    def __init__(self, separator: str | None) -> None:
        self.texts: list[str] = []
        self.labels: list[Labels] = []
        self.files: list[str] = []
        self.lines: list[Numbers] = []
        self.groups: list[str] = []
        self.counts: Counter[Labels] = Counter()  # rows with no text included
        self.skipped: dict[str, Tally] = {}
        self.spilled = Tally()
        self._marks = re.compile("|".join(map(re.escape, filter(None, [separator, *SEPARATORS]))))

    def add(
        self,
        table: Table,
        rows: Rows,
        columns: Columns,
        texts: list[str],
        labels: list[Labels | None],
        groups: Sequence[str],
    ) -> None:
        keep = np.ones(len(rows), bool)
        for reason, positions in _left_out(table, rows, columns, texts, labels).items():
            keep[positions] = False
            if reason != "blank":
                tally = self.skipped.get(reason, Tally())
                self.skipped[reason] = tally.plus(table, rows.lines[positions].tolist())
            if reason != "no text":
                for at in positions:
                    labels[at] = None
        self.spilled = self.spilled.plus(table, rows.spilled)
        self.counts.update(label for label in labels if label is not None)
        if len(self.counts) > 3 * MAX_LABELS:  # too many to be spellings: say so before reading on
            names = {name for row in self.counts for name in row if not self._marks.search(name)}
            if len(names) > 3 * MAX_LABELS:
                raise _too_many_labels(columns)

        chosen = keep.tolist()
        self.texts += compress(texts, chosen)
        self.labels += (label for label in compress(labels, chosen) if label is not None)
        self.files += [table.name] * sum(chosen)
        self.lines.append(rows.lines[keep])
        self.groups += compress(groups, chosen)


def _left_out(
    table: Table, rows: Rows, columns: Columns, texts: list[str], labels: list[Labels | None]
) -> dict[str, list[int]]:
    """The positions of the rows that are not examples, by reason."""
    reasons = defaultdict(list)
    heading = "\n".join(columns.text).strip() if table.header else None
    label_headings = (None, tuple(map(str.strip, columns.label)))
    for at, (text, label) in enumerate(zip(texts, labels, strict=True)):
        if not text:
            reasons["no text"].append(at)
        elif text == heading and label in label_headings:
            reasons["repeated header"].append(at)
        elif label is None:
            reasons["no label"].append(at)
    if texts and _TOTAL.fullmatch(texts[-1]) and _is_sum(labels):
        reasons["a total"].append(len(texts) - 1)
    if textless := reasons.pop("no text", None):
        others = rows.take(np.array(textless)).cells.to_pydict().values()
        for at, *cells in zip(textless, *others, strict=True):
            blank = all(cell is None or not str(cell).strip() for cell in cells)
            reasons["blank" if blank else "no text"].append(at)
    return reasons


def _is_sum(labels: list[Labels | None]) -> bool:
    """Whether the last row's label is a number that no other row has."""
    last = labels[-1]
    return bool(last and is_number(last[0]) and labels.count(last) == 1)


def settle_labels(
    counts: Mapping[Labels, int], columns: Columns, progress: Progress
) -> dict[Labels, Labels]:
    """Each row's final labels: split at the separator, and with one spelling each."""
    if len(counts) > 1 and len(set(map(len, counts))) == 1 and all(map(_is_vector, counts)):
        progress.note("The labels are lists of 0 and 1. Each is named for its position, from 0.")
        return {
            row: tuple(str(at) for at, cell in enumerate(row) if as_flag(cell)) for row in counts
        }
    split, spellings = {}, Counter[str]()
    mark = columns.label_separator
    listed = bare_lists((name for row in counts for name in row), columns.multi_label)
    for row, count in counts.items():
        parts = [
            part for name in row for part in listed.get(name, name.split(mark) if mark else [name])
        ]
        split[row] = [part.strip() for part in parts if part.strip()]
        spellings.update(dict.fromkeys(split[row], count))
    merged = merge_spellings(spellings)
    if len(set(merged.values())) > MAX_LABELS:
        raise _too_many_labels(columns)
    if changes := [f'"{old}" as "{new}"' for old, new in merged.items() if old != new]:
        more = f" and {len(changes) - 5} more" if len(changes) > 5 else ""
        progress.note(
            f"Merged labels that differ only in spelling: {', '.join(changes[:5])}{more}."
        )
    return {
        row: tuple(dict.fromkeys(merged[name] for name in names)) for row, names in split.items()
    }


def _is_vector(row: Labels) -> bool:
    return len(row) > 1 and all(as_flag(cell) is not None for cell in row)


def _too_many_labels(columns: Columns) -> DataError:
    return DataError(
        f"{quoted(columns.label)} has more than {MAX_LABELS:,} labels, which is the limit. "
        "Choose another column with --label, or split its cells with --label-separator."
    )
