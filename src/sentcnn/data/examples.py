"""Labelled examples, read from any number of files."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sentcnn.data.columns import Chooser
from sentcnn.data.folders import labels_from_names
from sentcnn.data.formats import open_table
from sentcnn.data.gathering import Gathered, settle_labels
from sentcnn.data.label_cells import LabelCells
from sentcnn.data.labels import find_separator, match_labels
from sentcnn.data.options import Columns, ReadOptions
from sentcnn.data.table import Numbers, Table
from sentcnn.data.tally import SPILLED, Tally
from sentcnn.data.texts import as_paths, quoted, stripped_texts
from sentcnn.errors import DataError
from sentcnn.files import StrPath
from sentcnn.progress import SILENT, Progress

_DEFAULTS = ReadOptions()
_SPLITS = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}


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
    heard, gathered = _Notes(progress), Gathered(options.label_separator)
    if not paths:
        raise DataError("Name at least one file of examples.")
    names = labels_from_names(list(map(Path, paths))) if len(paths) > 1 else [None]
    first = _gather(paths[0], names[0], options, gathered, heard)
    for path, name in zip(paths[1:], names[1:], strict=True):
        columns = _gather(path, name, replace(options, remembered=first), gathered, heard)
        if bool(columns.label) != bool(first.label):
            raise DataError(
                f"Only one of {paths[0]} and {path} has a label column. Give files "
                "that all have one, or one file of plain lines for each label."
            )
    examples = _finish(gathered, first, options, heard)
    by_names = not first.label or Path(paths[0]).is_dir()
    if by_names and _SPLITS.issuperset(map(str.casefold, examples.label_counts)):
        raise DataError(
            f"Going by their names, the labels would be {quoted(list(examples.label_counts))}, "
            "which are splits. Name one split's folder, or files that have a label column."
        )
    return examples


def _gather(
    path: StrPath, name: str | None, options: ReadOptions, into: Gathered, progress: Progress
) -> Columns:
    """Add one file's rows, and return its columns. Among several files, `name` can label them."""
    with open_table(path, options, progress, labelled=name is None) as table:
        batches = list(table.batches)
    if not len(batches[0]):
        raise DataError(f"{table.name} has no rows. Export it again, or leave it out.")
    chooser = Chooser(table, batches, options)
    text = chooser.text()
    columns = Columns(text, chooser.label(text))
    group = [chooser.group] if chooser.group else []
    if columns.label:
        if chooser.is_news(columns):
            progress.note(
                f"{table.name}: the text is {quoted(text)} and the label {quoted(columns.label)}."
            )
    elif name is not None and all(
        column.name in (*text, *group) or column.bookkeeping for column in chooser.columns.values()
    ):
        progress.note(f'{table.name}: every text has the label "{name}".')
    else:
        raise _no_labels(table, chooser)

    cells = LabelCells(table, columns.label, chooser)
    while batches:  # each is let go once it is read
        rows = batches.pop(0)
        texts = stripped_texts(table, rows, text)
        labels: list[Any] = cells.read(rows, texts) if columns.label else [(name,)] * len(rows)
        into.add(
            table, rows, columns, texts, labels, stripped_texts(table, rows, group) if group else []
        )
    return columns


def _finish(
    gathered: Gathered, columns: Columns, options: ReadOptions, heard: "_Notes"
) -> Examples:
    remembered = options.remembered or Columns()
    separator = options.label_separator
    if separator is None:
        separator = remembered.label_separator
    if separator is None and columns.label and (remembered.multi_label or not remembered.label):
        separator = find_separator(name for row in gathered.counts for name in row)
        if separator:
            mark = json.dumps(separator)
            heard.note(f'Split the labels at {mark}. --label-separator "" keeps them whole.')
    columns = replace(columns, label_separator=separator, multi_label=remembered.multi_label)
    final = settle_labels(gathered.counts, columns, heard)
    for reason, tally in gathered.skipped.items():
        heard.note(f"Left out {tally.describe(reason)}.")
    if gathered.spilled.count:
        heard.note(f"Kept {gathered.spilled.describe(SPILLED)}.")
    if not gathered.texts:
        raise DataError(
            f"No row has both a text in {quoted(columns.text)} and a label"
            f"{' in ' * bool(columns.label)}{quoted(columns.label)}. "
            "Choose other columns with --text and --label."
        )

    label_counts: Counter[str] = Counter()
    for row, count in gathered.counts.items():
        label_counts.update(dict.fromkeys(final[row], count))
    multi_label = remembered.multi_label or any(len(row) != 1 for row in final.values())
    labels = map(final.__getitem__, gathered.labels)
    return Examples(
        texts=gathered.texts,
        labels=list(map(list, labels)) if multi_label else [row[0] for row in labels],
        files=gathered.files,
        lines=np.concatenate(gathered.lines),
        groups=gathered.groups if options.group else None,
        columns=replace(columns, multi_label=multi_label),
        rows=len(gathered.texts) + sum(tally.count for tally in gathered.skipped.values()),
        label_counts=dict(label_counts.most_common()),
        skipped=gathered.skipped,
        spilled=gathered.spilled,
        notes=tuple(heard.notes),
    )


def _no_labels(table: Table, chooser: Chooser) -> DataError:
    if table.format is None:
        remedy = "Put each label's documents in a folder of their own, or name the files."
    elif len(chooser.columns) == 1:
        remedy = (
            "It has one column. Put a tab or a comma between each text and its label, "
            "or give one file for each label."
        )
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
