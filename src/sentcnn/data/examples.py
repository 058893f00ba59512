"""Labelled examples, read from any number of files."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sentcnn.data.columns import Chooser
from sentcnn.data.folders import labels_from_names
from sentcnn.data.formats import open_table
from sentcnn.data.labels import (
    Labels,
    as_flag,
    as_list,
    find_separator,
    match_labels,
    merge_spellings,
)
from sentcnn.data.names import name_key
from sentcnn.data.options import Columns, Format, ReadOptions
from sentcnn.data.table import Numbers, Rows, Table
from sentcnn.data.tally import SPILLED, Tally
from sentcnn.data.texts import as_paths, quoted, texts_of
from sentcnn.errors import DataError
from sentcnn.files import StrPath
from sentcnn.limits import MAX_LABELS
from sentcnn.progress import SILENT, Progress

_DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class Examples:
    """The rows that have a text and a label, and an account of the others."""

    texts: list[str]
    labels: list[str] | list[list[str]]  # lists if the data is multi-label
    files: list[str]  # the file that each example is from
    lines: Numbers  # and its line there, or its row in a format that has no lines
    groups: list[str] | None  # each example's cell in the column `ReadOptions.group`
    columns: Columns
    rows: int  # all that were read, the skipped ones included
    label_counts: Mapping[str, int]  # over all those rows, commonest first
    skipped: Mapping[str, Tally]  # by reason
    spilled: Tally  # rows with cells beyond the named columns, which are kept
    notes: tuple[str, ...]  # what was chosen, merged and skipped; `progress` has heard them too

    @property
    def multi_label(self) -> bool:
        return self.columns.multi_label

    def labels_as(self, known: Sequence[Any]) -> list[Any]:
        """The labels as a model with the `known` labels has them. Those it lacks stay as read."""
        match = match_labels(self.label_counts, known)
        return [
            match.get(row, row) if isinstance(row, str) else [match.get(name, name) for name in row]
            for row in self.labels
        ]


def read_examples(
    paths: StrPath | Sequence[StrPath],
    options: ReadOptions = _DEFAULTS,
    progress: Progress = SILENT,
) -> Examples:
    """Read files or folders as one set of examples. "-" is standard input."""
    paths = as_paths(paths)
    heard, gathered = _Notes(progress), _Gathered()
    first: Columns | None = None
    for position, path in enumerate(paths):
        chosen = options if first is None else replace(options, remembered=first)
        with open_table(path, chosen, heard, labelled=len(paths) == 1) as table:
            batches = list(table.batches)
        if not len(batches[0]):
            raise DataError(f"{table.name} has no rows. Export it again, or leave it out.")
        chooser = Chooser(table.name, batches, chosen)
        text = chooser.text()
        columns = Columns(text, chooser.label(text))
        first = first or columns
        only_texts = len(chooser.columns) == 1 or table.format is None
        if not columns.label and (len(paths) == 1 or not only_texts or first.label):
            raise _no_labels(table, chooser)
        if columns.label and not first.label:
            raise DataError(
                f"{paths[0]} has no labels, but {table.name} has. Give files of one kind."
            )
        name = None if columns.label else labels_from_names([Path(p) for p in paths])[position]
        found = f"the label {quoted(columns.label)}" if name is None else f'every label "{name}"'
        heard.note(f"{table.name}: the text is {quoted(text)} and {found}.")
        group = chooser.find([options.group], "--group")[0] if options.group else None
        reader = _LabelReader(table, columns.label, chooser, name)
        while batches:
            gathered.add(table, batches.pop(0), columns, reader, group)
    if first is None:
        raise DataError("Name at least one file of examples.")
    return gathered.finish(first, options, heard)


def _no_labels(table: Table, chooser: Chooser) -> DataError:
    if table.format is None:
        remedy = "Put each label's documents in a folder of their own, or name the files."
    elif len(chooser.columns) == 1:
        remedy = "It has one column. Add a label column, or give one file for each label."
    else:
        remedy = f"{chooser.listing()} Name one with --label."
    return DataError(f"Found no labels in {table.name}. {remedy}")


class _Notes(Progress):
    """Passes everything on, and keeps the notes."""

    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.notes: list[str] = []

    def update(self, stage: str, done: float, total: float | None) -> None:
        self.progress.update(stage, done, total)

    def note(self, message: str) -> None:
        self.notes.append(message)
        self.progress.note(message)


class _LabelReader:
    """Gives each row its labels as spelled, or None. Rows with the same cells share one tuple."""

    def __init__(self, table: Table, columns: Sequence[str], chooser: Chooser, name: str | None):
        self.table, self.columns, self.name = table, columns, name
        self.flags = chooser.are_flags(columns)
        # Where a column is only ever ticked, an empty row is one with nothing ticked.
        self.ticks = self.flags and all(
            all(map(as_flag, chooser.columns[column].values)) for column in columns
        )
        self.known: dict[tuple[Any, ...], Labels | None] = {}

    def __call__(self, rows: Rows) -> list[Labels | None]:
        if self.name is not None:
            return [(self.name,)] * len(rows)
        keys = list(zip(*(_hashable(rows.field(name)) for name in self.columns), strict=True))
        for key in dict.fromkeys(keys):
            if key not in self.known:
                self.known[key] = self._flagged(key, rows, keys) if self.flags else _listed(key)
        return list(map(self.known.__getitem__, keys))

    def _flagged(self, key: tuple[Any, ...], rows: Rows, keys: list[Any]) -> Labels | None:
        cells = {
            name: str(cell)
            for name, cell in zip(self.columns, key, strict=True)
            if cell and str(cell).strip()
        }
        if all(name_key(name) == name_key(cell) for name, cell in cells.items()):
            return () if self.ticks and not cells else None  # empty, or the header again
        for name, cell in cells.items():
            if as_flag(cell) is None:
                raise DataError(
                    f"{self.table.name}, {self.table.unit} {rows.lines[keys.index(key)]}: "
                    f'"{name}" is "{cell[:40]}". Use a number from 0 to 1, TRUE or FALSE.'
                )
        return tuple(name.strip() for name, cell in cells.items() if as_flag(cell))


def _hashable(column: pa.Array) -> list[Any]:
    cells: list[Any] = column.to_pylist()
    return (
        [None if c is None else tuple(c) for c in cells] if pa.types.is_list(column.type) else cells
    )


def _listed(cells: tuple[Any, ...]) -> Labels | None:
    """The labels that cells name. An empty list is a negative example; an empty cell is not."""
    lists = []
    for cell in cells:
        if isinstance(cell, tuple):
            lists.append(cell)
        elif cell and (cell := cell.strip()):
            lists.append((cell,) if (items := as_list(cell)) is None else items)
    return (
        tuple(name.strip() for names in lists for name in names if name.strip()) if lists else None
    )


@dataclass
class _Gathered:
    """The examples so far, with their labels as spelled."""

    texts: list[str] = field(default_factory=list)
    labels: list[Labels] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    lines: list[Numbers] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    counts: Counter[Labels] = field(default_factory=Counter)  # rows with no text included
    skipped: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    spilled: Tally = field(default_factory=Tally)

    def add(
        self, table: Table, rows: Rows, columns: Columns, reader: _LabelReader, group: str | None
    ) -> None:
        texts = list(map(str.strip, texts_of(table, rows, columns.text).to_pylist()))
        labels = reader(rows)
        heading = "\n".join(columns.text).strip() if table.header else None
        keep = np.ones(len(rows), bool)
        for at, (text, label) in enumerate(zip(texts, labels, strict=True)):
            if text and label is not None and text != heading:
                continue
            if text == heading and label in (None, tuple(map(str.strip, columns.label))):
                reason, labels[at] = "repeated header", None
            elif text and label is not None:
                continue
            else:
                reason = "no label" if text else "no text"
            keep[at] = False
            if text or not _is_blank(rows, at):
                self.skipped[reason] = self.skipped[reason].plus(table, [rows.lines[at]])
            else:
                labels[at] = None
        self.spilled = self.spilled.plus(table, rows.spilled)
        self.counts.update(label for label in labels if label is not None)
        if table.format is Format.CSV:
            _check_merged_rows(table, rows, texts, self.counts)
        chosen = keep.tolist()
        self.texts += compress(texts, chosen)
        self.labels += (label for label in compress(labels, chosen) if label is not None)
        self.files += [table.name] * int(keep.sum())
        self.lines.append(rows.lines[keep])
        if group is not None:
            cells = texts_of(table, rows, [group]).to_pylist()
            self.groups += map(str.strip, compress(cells, chosen))

    def finish(self, columns: Columns, options: ReadOptions, heard: _Notes) -> Examples:
        remembered = options.remembered or Columns()
        separator = options.label_separator
        if separator is None and columns.label:
            separator = remembered.label_separator
            if separator is None and (remembered.multi_label or not remembered.label):
                separator = find_separator(name for row in self.counts for name in row)
                if separator:
                    heard.note(
                        f'Split the labels at "{separator}". --label-separator "" keeps them whole.'
                    )
        final = self._resolve(separator, columns, heard)
        for reason, tally in self.skipped.items():
            heard.note(
                f"Left out {tally.describe(f'with {reason}'.replace('repeated', 'a repeated'))}."
            )
        if self.spilled.count:
            heard.note(f"Kept {self.spilled.describe(SPILLED)}.")
        if not self.texts:
            raise DataError(
                "No row has both a text and a label. Choose columns with --text and --label."
            )

        label_counts: Counter[str] = Counter()
        for row, count in self.counts.items():
            label_counts.update(dict.fromkeys(final[row], count))
        multi_label = remembered.multi_label or any(len(row) != 1 for row in final.values())
        return Examples(
            texts=self.texts,
            labels=[list(final[row]) for row in self.labels]
            if multi_label
            else [final[row][0] for row in self.labels],
            files=self.files,
            lines=np.concatenate(self.lines),
            groups=self.groups if options.group else None,
            columns=replace(columns, label_separator=separator, multi_label=multi_label),
            rows=len(self.texts) + sum(tally.count for tally in self.skipped.values()),
            label_counts=dict(label_counts.most_common()),
            skipped=dict(self.skipped),
            spilled=self.spilled,
            notes=tuple(heard.notes),
        )

    def _resolve(
        self, separator: str | None, columns: Columns, heard: _Notes
    ) -> dict[Labels, Labels]:
        """Each row's labels, split at the separator and with one spelling each."""
        split, spellings = {}, Counter[str]()
        for row, count in self.counts.items():
            parts = [part for name in row for part in name.split(separator)] if separator else row
            split[row] = [part.strip() for part in parts if part.strip()]
            spellings.update(dict.fromkeys(split[row], count))
            if len(spellings) > 3 * MAX_LABELS:
                break
        merged = merge_spellings(spellings)
        if len(set(merged.values())) > MAX_LABELS or len(split) < len(self.counts):
            raise DataError(
                f"{quoted(columns.label)} has more than {MAX_LABELS:,} labels, which is the limit. "
                "Choose another column with --label, or split its cells with --label-separator."
            )
        if changes := [f'"{old}" as "{new}"' for old, new in merged.items() if old != new]:
            more = f" and {len(changes) - 5} more" if len(changes) > 5 else ""
            heard.note(
                f"Merged labels that differ only in spelling: {', '.join(changes[:5])}{more}."
            )
        return {
            row: tuple(dict.fromkeys(map(merged.__getitem__, names)))
            for row, names in split.items()
        }


def _is_blank(rows: Rows, at: int) -> bool:
    cells = rows.cells.slice(at, 1).to_pylist()[0].values()
    return all(cell is None or not str(cell).strip() for cell in cells)


def _check_merged_rows(table: Table, rows: Rows, texts: list[str], counts: Counter[Labels]) -> None:
    """Two stray quotes make valid CSV of several rows. Their labels give them away."""
    for at in np.flatnonzero(np.diff(rows.lines, append=rows.lines[-1] + 2) > 1):
        lines = re.split(r"\r\n?|\n", texts[at])
        cells = [re.split(r"[,;|]", line) for line in lines]
        ends = all(len(row) > 1 and (row[-1],) in counts for row in cells[:-1])
        starts = all(len(row) > 1 and (row[0],) in counts for row in cells[1:])
        if len(lines) > 1 and (ends or starts):
            raise DataError(
                f"{table.name}, line {rows.lines[at]}: a quote here and one on line "
                f"{rows.lines[at] + len(lines) - 1} make one text of {len(lines)} rows. "
                "Remove them, or double them inside a quoted cell."
            )
