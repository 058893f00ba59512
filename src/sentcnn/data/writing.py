"""Writing tables as CSV, TSV, JSON Lines or Parquet, a batch at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentcnn.data import nested
from sentcnn.data.joining import BARE, CSV, GUARDED, JSON, Column, join
from sentcnn.data.options import SUFFIXES, Format
from sentcnn.data.table import as_strings, bytes_of
from sentcnn.errors import DataError
from sentcnn.files import StrPath, atomic_path, write_behind
from sentcnn.native.arrays import Bools
from sentcnn.progress import SILENT, Progress

Sink = Callable[[memoryview], object]

_WRITTEN = (Format.CSV, Format.TSV, Format.JSONL, Format.PARQUET)
# A spreadsheet trims a cell, then runs it if it starts with one of these and is not a number.
_FORMULA = r"^\s*[-=+@]\s*\S"
_NUMBER = r"^\s*[-+](\d[\d.,]*|\.\d+)([eE][-+]?\d+)?%?\s*$"
_SUSPECT = np.isin(np.arange(256), list(b"-=+@ \t\r\n"))


class Writer:
    """Takes batches with the same columns. `guarded` counts the cells kept from being formulas."""

    guarded = 0

    def write(self, batch: pa.RecordBatch) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Finish the file."""


class DelimitedWriter(Writer):
    """Quotes only the cells that need it."""

    def __init__(self, sink: Sink, separator: str, raw: bool) -> None:
        self.sink, self.separator, self.raw = sink, separator, raw
        self.started = False

    def write(self, batch: pa.RecordBatch) -> None:
        if not self.started:
            self.started = True
            self._write([nested.strings([name]) for name in batch.schema.names])
        if len(batch):
            self._write(batch.columns)

    def _write(self, columns: Sequence[pa.Array]) -> None:
        parts = [
            self._column(cells, self.separator if at else "") for at, cells in enumerate(columns)
        ]
        self.sink(join(parts, "\n", self.separator))

    def _column(self, column: pa.Array, before: str) -> Column:
        cells = _filled(as_strings(column), "")
        if _is_number(column.type):
            return Column(before, cells, BARE)
        formulas = None if self.raw else _formulas(cells)
        if formulas is None:
            return Column(before, cells, CSV)
        self.guarded += int(formulas.sum())
        return Column(before, cells, np.where(formulas, GUARDED, CSV))


def _formulas(cells: pa.Array) -> Bools | None:
    """Which cells a spreadsheet would run, if any might be."""
    offsets, data = bytes_of(cells)
    if not len(data):
        return None
    chosen: Bools = _SUSPECT.take(data.take(offsets[:-1], mode="clip"))
    if not chosen.any():
        return None
    suspects = cells.take(np.flatnonzero(chosen))
    chosen[chosen] = pc.and_not(
        pc.match_substring_regex(suspects, _FORMULA), pc.match_substring_regex(suspects, _NUMBER)
    ).to_numpy(zero_copy_only=False)
    return chosen


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))


def _filled(cells: pa.Array, filler: str) -> pa.Array:
    return cells.fill_null(filler) if cells.null_count else cells


class JsonLinesWriter(Writer):
    def __init__(self, sink: Sink) -> None:
        self.sink = sink

    def write(self, batch: pa.RecordBatch, objects: pa.Array | None = None) -> None:
        """Write each row as an object, or add its columns to the text of one of `objects`."""
        if not len(batch):
            return
        parts: list[Column] = []
        before = "{"
        if objects is not None:
            opening = pc.ascii_rtrim_whitespace(pc.binary_replace_slice(objects, -1, 2**31, ""))
            comma = pc.if_else(pc.equal(opening, "{"), "", ", ")
            parts, before = [Column("", opening, BARE), Column("", comma, BARE)], ""
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            parts.append(_json_column(column, f"{before}{nested.dump(name)}: "))
            before = ", "
        self.sink(join(parts, "}\n"))


def _json_column(column: pa.Array, before: str) -> Column:
    kind = column.type
    if pa.types.is_floating(kind):
        cells = pc.if_else(pc.is_finite(column), column, None).cast(pa.string())
    else:
        cells = as_strings(column)
    if _is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_nested(kind):
        return Column(before, _filled(cells, "null"), BARE)
    missing = cells.is_null().to_numpy(zero_copy_only=False)
    return Column(before, _filled(cells, "null"), np.where(missing, BARE, JSON))


class ParquetWriter(Writer):
    _GROUP_BYTES = 2**25

    def __init__(self, path: Path) -> None:
        self.path = path
        self.file: Any = None
        self.waiting: list[pa.RecordBatch] = []

    def write(self, batch: pa.RecordBatch) -> None:
        if self.file is None:
            from pyarrow import parquet

            self.file = parquet.ParquetWriter(pa.OSFile(str(self.path), "wb"), batch.schema)
        self.waiting.append(batch)
        if sum(batch.nbytes for batch in self.waiting) > self._GROUP_BYTES:
            self._flush()

    def close(self) -> None:
        if self.file is not None:
            self._flush()
            self.file.close()
            self.file.where.close()

    def _flush(self) -> None:
        waiting, self.waiting = self.waiting, []
        self.file.write_table(pa.Table.from_batches(waiting, self.file.schema))


def output_format(path: StrPath, default: Format = Format.CSV) -> Format:
    """The format that a file's extension asks for."""
    suffix = Path(path).suffix.lower()
    if suffix and SUFFIXES.get(suffix) not in _WRITTEN:
        raise DataError(f"Cannot write {path}: end its name in .csv, .tsv, .jsonl or .parquet.")
    return SUFFIXES.get(suffix, default)


@contextmanager
def open_writer(
    target: StrPath | Sink, kind: Format, raw: bool = False, progress: Progress = SILENT
) -> Iterator[Writer]:
    """A writer to a function that takes bytes, or to a file that appears whole or not at all."""
    with ExitStack() as stack:
        writer: Writer
        if callable(target):
            writer = _text_writer(target, kind, raw)
        elif kind is Format.PARQUET:
            writer = ParquetWriter(stack.enter_context(atomic_path(target)))
        else:
            file = stack.enter_context(stack.enter_context(atomic_path(target)).open("wb"))
            writer = _text_writer(partial(write_behind, file), kind, raw)
        stack.callback(writer.close)
        yield writer
    if writer.guarded:
        cells = "1 cell" if writer.guarded == 1 else f"{writer.guarded:,} cells"
        progress.note(f"Put ' before {cells} that a spreadsheet would run as a formula.")


def _text_writer(sink: Sink, kind: Format, raw: bool) -> Writer:
    if kind is Format.JSONL:
        return JsonLinesWriter(sink)
    return DelimitedWriter(sink, "\t" if kind is Format.TSV else ",", raw)


def write_table(
    path: StrPath, columns: Mapping[str, Any], raw: bool = False, progress: Progress = SILENT
) -> None:
    """Write columns of equal length, each a list or an array, as the path's extension asks."""
    with open_writer(path, output_format(path), raw, progress) as writer:
        writer.write(pa.record_batch({name: pa.array(cells) for name, cells in columns.items()}))
