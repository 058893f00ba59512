"""What every format is read into: batches of rows, whose fields are text or lists of text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sentcnn.data import nested
from sentcnn.data.names import name_key
from sentcnn.data.options import Format

Bytes = NDArray[np.uint8]
Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of one table."""

    cells: pa.RecordBatch
    lines: Numbers  # where each row starts; its position in formats that have no lines
    spilled: Sequence[int] = ()  # the lines of rows with more cells than there are names
    as_typed: pa.RecordBatch | None = None  # if `cells` were mended, or left out unnamed columns

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, positions: Numbers) -> Self:
        try:
            cells = self.cells.take(positions)
        except pa.ArrowNotImplementedError:  # it cannot take from string views
            rows = [self.cells.slice(at, 1) for at in positions]
            cells = pa.concat_batches([self.cells.slice(0, 0), *rows])
        return type(self)(cells, self.lines[positions])

    def has_key(self, key: str) -> bool:
        """Whether a column, as against a path into one, has this name."""
        return name_key(key) in map(name_key, self.cells.schema.names)

    def names(self) -> list[str]:
        """The fields: plain columns, and dotted paths into nested ones."""
        plain = [column.name for column in self.cells.schema if not pa.types.is_nested(column.type)]
        return plain + nested.paths(self.records)

    def field(self, name: str) -> pa.Array:
        """One field as strings or lists of strings, with null where a row has none."""
        if name not in self.cells.schema.names:
            return nested.pluck(self.records, name)
        column = self.cells.column(name)
        if nested.is_list_of_strings(column):
            return column
        if pa.types.is_nested(column.type):
            return nested.pluck(self.records, name)
        return as_strings(column)

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        """The nested part of each row."""
        names = [column.name for column in self.cells.schema if pa.types.is_nested(column.type)]
        return self.cells.select(names).to_pylist(maps_as_pydicts="lossy") if names else []

    def columns(self) -> pa.RecordBatch:
        """The input's own columns, to be written out again."""
        return self.cells if self.as_typed is None else self.as_typed


@dataclass(frozen=True)
class Table:
    """An open input. It has at least one batch, and only an empty table has an empty batch."""

    name: str
    format: Format | None  # None for a folder
    batches: Iterator[Rows]
    header: Sequence[str] | None = None  # as typed, where the names had to be made distinct
    notes: list[str] = field(default_factory=list)
    piped: bool = False  # whether the next batch may be long in coming

    @property
    def unit(self) -> str:
        """What the numbers in `Rows.lines` count."""
        if self.format is None:
            return "file"
        return "row" if self.format in (Format.XLSX, Format.PARQUET, Format.JSON) else "line"


def as_strings(column: pa.Array) -> pa.Array:
    """A column of any type as text. NaN is a missing value, and a nested value is JSON."""
    if pa.types.is_nested(column.type):
        return nested.as_json(column)
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return nested.strings([nested.as_text(value) for value in column.to_pylist()])


def bytes_of(cells: pa.Array) -> tuple[NDArray[np.int32], Bytes]:
    """Where each string starts, and the strings' bytes end to end."""
    _, offsets, data = cells.buffers()
    offsets = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    return offsets - offsets[0], np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]]


def from_lists(rows: Sequence[Sequence[str]], names: Sequence[str]) -> pa.RecordBatch:
    """Rows of equal length as a batch."""
    columns = zip(*rows, strict=True) if rows else [()] * len(names)
    return pa.record_batch([pa.array(column, pa.string()) for column in columns], list(names))


def distinct_names(header: Sequence[str]) -> list[str]:
    """Name the unnamed columns by position, and number the repeats."""
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(header, 1):
        name = cell if cell.strip() else f"column_{position}"
        while seen[name]:
            seen[name] += 1
            name = f"{name}_{seen[name]}"
        seen[name] += 1
        names.append(name)
    return names
