"""Which column is the text and which the label: as asked, as remembered, by name, by content."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from sentcnn.data.header import SAMPLE_ROWS
from sentcnn.data.labels import as_tick
from sentcnn.data.names import (
    LABEL_NAMES,
    TEXT_NAMES,
    is_bookkeeping,
    is_code,
    is_date,
    is_number,
    name_key,
    word_count,
)
from sentcnn.data.options import Columns, ReadOptions
from sentcnn.data.table import Rows, Table
from sentcnn.errors import DataError


@dataclass(frozen=True, eq=False)
class Column:
    """What a sample shows of one column. Each trait is worked out only if it is asked for."""

    name: str
    sample: Sequence[Rows]

    @cached_property
    def cells(self) -> list[Any]:
        return [cell for rows in self.sample for cell in rows.field(self.name).to_pylist()]

    @cached_property
    def values(self) -> list[str]:
        lists = (cell if isinstance(cell, list) else [cell or ""] for cell in self.cells)
        return [value.strip() for values in lists for value in values if value.strip()]

    @cached_property
    def distinct(self) -> int:
        return len(set(self.values))

    @cached_property
    def words(self) -> float:
        return fmean(map(word_count, self.values[:: len(self.values) // 200 + 1] or [""]))

    @property
    def few(self) -> bool:
        """Whether values recur, as labels do."""
        count = len(self.values)
        return 0 < self.distinct <= (count / 2 if count > 30 else min(count - 1, count * 0.8))

    @property
    def numeric(self) -> bool:
        return all(map(is_number, self.values))

    @property
    def bookkeeping(self) -> bool:
        """Whether it identifies, dates or splits the rows."""
        return is_bookkeeping(self.name) or (bool(self.values) and all(map(is_date, self.values)))

    @property
    def sparse(self) -> bool:
        """Whether most rows leave it empty, as an export's optional fields are."""
        return sum(cell not in (None, "") for cell in self.cells) < len(self.cells) / 2

    @property
    def several_texts(self) -> bool:
        """Whether its cells are lists of sentences, as against one text or its words."""
        return any(isinstance(cell, list) and len(cell) > 1 for cell in self.cells) and (
            self.words > 1.2
        )

    @cached_property
    def flags(self) -> bool:
        """Whether it holds yes or no, in any spelling. A few other cells are mistakes in it."""
        valid = sum(as_tick(value) is not None for value in self.values)
        return valid > 0.9 * len(self.values) and not any(isinstance(c, list) for c in self.cells)

    def __str__(self) -> str:
        shown = (" ".join(value[:40].split()) for value in list(dict.fromkeys(self.values))[:3])
        return f"{self.name} ({self.distinct} distinct): {' | '.join(shown) or 'empty'}"


class Chooser:
    """Chooses among one table's columns, from rows spread over all its batches."""

    def __init__(self, table: Table, batches: Sequence[Rows], options: ReadOptions) -> None:
        self.name, self.header, self.options = table.name, table.header or (), options
        self.remembered = options.remembered or Columns()
        # Random rows, since every nth row of a file whose labels take turns has the same label.
        rng, share = np.random.default_rng(0), SAMPLE_ROWS / max(sum(map(len, batches)), 1)
        sample = [
            rows if share >= 1 else rows.take(np.flatnonzero(rng.random(len(rows)) < share))
            for rows in batches
        ]
        sample = [rows for rows in sample if len(rows)] or list(batches[:1])
        names = dict.fromkeys(name for rows in sample for name in rows.names())
        self.columns = {name: Column(name, sample) for name in names}
        self.group = self.find([options.group], "its option")[0] if options.group else None

    def text(self) -> tuple[str, ...]:
        if self.options.text:
            return self.find(self.options.text, "--text")
        taken = [*map(self._match, self.options.label), self.group]
        columns = [column for column in self.columns.values() if column.name not in taken]

        def misnamed(column: Column) -> bool:
            """Whether it holds numbers or labels, while another column holds prose."""
            short = column.numeric or (column.few and column.words < 3)
            return short and any(other.words >= max(3, 2 * column.words) for other in columns)

        # A position is a weaker memory than a name: the next file may have another order.
        recalled = [self.columns[name] for name in self._recall(self.remembered.text)]
        if not all(re.fullmatch(r"column_\d+", c.name) and misnamed(c) for c in recalled):
            return tuple(column.name for column in recalled)
        sure, usual = (_named(columns, rank) for rank in TEXT_NAMES)
        found = _wordiest(sure or [column for column in usual if not misnamed(column)])
        if not sure and all(column.sparse for column in found):
            found += [c for c in _prose(columns) if c not in found and not (found and c.words < 3)]
        (name,) = self._only(columns if len(columns) == 1 else found, "text")
        if self.columns[name].several_texts:
            raise DataError(
                f'{self.name}: "{name}" holds a list of texts in each row. Give each text a row of '
                f"its own, or join each list into one text with --text {shlex.quote(name)}"
            )
        return (name,)

    def label(self, text: Sequence[str]) -> tuple[str, ...]:
        """The label's column, several columns of flags, or none if the table holds only texts."""
        found = self._label(text)
        if any(map(str.isdecimal, self.options.label)) or self.remembered.label == found[:1]:
            return found
        # Jira gives each of an issue's labels a column, all with the same name.
        typed = dict(zip(self.columns, self.header, strict=False))
        headings = {name for name in found if typed.get(name) == name}
        return tuple(dict.fromkeys([*found, *(name for name in typed if typed[name] in headings)]))

    def is_news(self, chosen: Columns) -> bool:
        """Whether to say what was chosen: not if it was asked for, remembered or all there is."""
        told = {*self.options.text, *self.options.label}
        told |= {*self.remembered.text, *self.remembered.label}
        if sorted(map(name_key, self.columns)) == ["label", "text"]:
            told |= set(self.columns)
        return not told.issuperset((*chosen.text, *chosen.label))

    def _label(self, text: Sequence[str]) -> tuple[str, ...]:
        if self.options.label:
            found = self.find(self.options.label, "--label")
            if both := set(found) & set(text):
                raise DataError(
                    f'{self.name}: "{both.pop()}" cannot be both the text and the label.'
                )
            return found
        recalled = self._recall(self.remembered.label)
        if recalled and not set(recalled) & set(text):
            return recalled
        columns = [
            column for column in self.columns.values() if column.name not in (*text, self.group)
        ]
        sure, usual = (_named(columns, rank) for rank in LABEL_NAMES)
        named = sure or usual
        # In Prodigy's files the label is a question, which each row's answer accepts or rejects.
        if (answer := self.columns.get("answer")) and "reject" in answer.values:
            named = [*(column for column in named if column.distinct > 1), answer]
        varied = [column for column in named if column.distinct > 1]
        if len(varied) > 1 or (varied and sure):
            return self._only(varied, "label")
        among_flags = varied and varied[0].flags and sum(column.flags for column in columns) > 1
        if varied and not varied[0].sparse and not among_flags:
            return (varied[0].name,)
        return self._label_by_content(columns, named)

    def _label_by_content(self, columns: list[Column], named: list[Column]) -> tuple[str, ...]:
        objects = tuple(f"{column.name}." for column in columns if column.values)
        columns = [c for c in columns if not c.name.startswith(objects) and not c.bookkeeping]
        flags = [column for column in columns if column.flags]
        flags = flags if len(flags) > 1 else []
        varied = [c for c in columns if c.few and c.distinct > 1 and c.words < 8 and c not in flags]
        if flags and not named and not varied:
            return tuple(column.name for column in flags)
        if candidates := list(dict.fromkeys([*named, *varied, *flags])):
            return self._only(candidates, "label")
        if len(columns) == 1:  # it may have one label, or too few rows for any to recur
            only = columns[0]
            if only.few or (len(only.cells) <= 30 and (only.flags or not only.numeric)):
                return (only.name,)
        return ()

    def are_flags(self, names: Sequence[str]) -> bool:
        """Whether several label columns each say yes or no, rather than each name a label."""
        columns = [self.columns[name] for name in names if self.columns[name].values]
        return len(names) > 1 and sum(column.flags for column in columns) >= len(columns) / 2

    def find(self, names: Sequence[str], option: str) -> tuple[str, ...]:
        """The columns that a user named."""
        found = []
        for name in names:
            if (match := self._match(name)) is None:
                hint = "Positions count from 1." if name == "0" else f"Name one with {option}."
                raise DataError(f'{self.name} has no column "{name}". {self.listing()} {hint}')
            found.append(match)
        return tuple(dict.fromkeys(found))

    def listing(self) -> str:
        names = [name[:60] for name in self.columns]
        return f"Its columns are: {', '.join(names[:60])}{', ...' if len(names) > 60 else ''}."

    def _match(self, name: str) -> str | None:
        if name in self.columns:
            return name
        names = list(self.columns)
        if alike := [other for other in names if name_key(other) == name_key(name)]:
            return alike[0]
        return names[int(name) - 1] if name.isdecimal() and 0 < int(name) <= len(names) else None

    def _recall(self, names: Sequence[str]) -> tuple[str, ...]:
        keys = {name_key(name): name for name in self.columns}
        found = [name if name in self.columns else keys.get(name_key(name)) for name in names]
        return () if None in found else tuple(name for name in found if name is not None)

    def _only(self, candidates: Sequence[Column], role: str) -> tuple[str, ...]:
        if len(candidates) == 1:
            return (candidates[0].name,)
        if not candidates:
            raise DataError(
                f"{self.name} has no column that looks like a {role}. {self.listing()} "
                f"Name one with --{role}."
            )
        candidates = sorted(candidates, key=lambda column: column.distinct < 2)
        listed = "".join(f"\n  {column}" for column in candidates[:20])
        raise DataError(
            f"More than one column of {self.name} could be the {role}:{listed}\nChoose, as in "
            f"--{role} {shlex.quote(candidates[0].name)}, or repeat --{role} to use several."
        )


def _prose(columns: list[Column]) -> list[Column]:
    """The columns that could be the text, by their content."""
    wordy = [column for column in columns if not column.numeric and not column.bookkeeping]
    prose = _wordiest(wordy)
    if varied := [column for column in prose if not column.few]:
        return varied
    # Sentences that recur may be the labels of shorter texts.
    short = [c for c in wordy if c.values and not c.few and not all(map(is_code, c.values))]
    return prose + [column for column in short if not column.sparse]


def _wordiest(columns: list[Column]) -> list[Column]:
    """Those that hold sentences, or failing that phrases, or failing that anything."""
    return [c for c in columns if c.words >= 3] or [c for c in columns if c.words >= 2] or columns


def _leaf(name: str) -> str:
    return name_key(name).rpartition(".")[2]


def _named(columns: Sequence[Column], rank: set[str]) -> list[Column]:
    """The columns with one of these names, or failing that, the paths that end in one."""
    whole = [column for column in columns if name_key(column.name) in rank]
    return whole or [column for column in columns if _leaf(column.name) in rank]
