"""Writing tables as CSV, TSV, JSON Lines or Parquet, a batch at a time."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sentcnn.data import nested
from sentcnn.data.options import SUFFIXES, Format
from sentcnn.data.table import as_strings, bytes_of
from sentcnn.errors import DataError
from sentcnn.files import StrPath, atomic_path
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
    """Quotes only the cells that need it. Arrow's own writer quotes every string or none."""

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
        cells = [self._cells(column) for column in columns]
        offsets, data = bytes_of(pc.binary_join_element_wise(*cells, "", self.separator))
        data[offsets[1:] - 1] = ord("\n")  # in place of each row's last separator
        self.sink(data.data)

    def _cells(self, column: pa.Array) -> pa.Array:
        plain = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
        cells = as_strings(column)
        cells = cells.fill_null("") if cells.null_count else cells
        if plain:
            return cells
        return self._quote(cells if self.raw else self._guard(cells))

    def _guard(self, cells: pa.Array) -> pa.Array:
        offsets, data = bytes_of(cells)
        if not len(data):
            return cells
        chosen = _SUSPECT.take(data.take(offsets[:-1], mode="clip"))
        if not chosen.any():
            return cells
        suspects = cells.filter(chosen)
        formulas = pc.and_not(
            pc.match_substring_regex(suspects, _FORMULA),
            pc.match_substring_regex(suspects, _NUMBER),
        )
        chosen[chosen] = formulas.to_numpy(zero_copy_only=False)
        self.guarded += int(chosen.sum())
        guarded = pc.binary_join_element_wise("'", suspects.filter(formulas), "")
        return _replace(cells, chosen, guarded)

    def _quote(self, cells: pa.Array) -> pa.Array:
        offsets, data = bytes_of(cells)
        content = data.tobytes()
        # A spreadsheet may split at a semicolon too, and so start a cell with what follows it.
        marks = [mark for mark in f'{self.separator}"\r\n;'.encode() if mark in content]
        if not marks:
            return cells
        special = data == marks[0]
        for mark in marks[1:]:
            special |= data == mark
        chosen = np.zeros(len(cells), bool)
        places = np.flatnonzero(special).astype(np.int32)
        chosen[np.searchsorted(offsets, places, "right") - 1] = True
        inner = cells.filter(chosen)
        if ord('"') in marks:
            inner = pc.replace_substring(inner, '"', '""')
        return _replace(cells, chosen, pc.binary_join_element_wise('"', inner, '"', ""))


def _replace(cells: pa.Array, chosen: NDArray[np.bool_], others: pa.Array) -> pa.Array:
    return pc.replace_with_mask(cells, pa.array(chosen), others) if len(others) else cells


class JsonLinesWriter(Writer):
    def __init__(self, sink: Sink) -> None:
        self.sink = sink

    def write(self, batch: pa.RecordBatch, objects: pa.Array | None = None) -> None:
        """Write each row as an object, or add its columns to the text of one of `objects`."""
        if not len(batch):
            return
        parts: list[Any] = []
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            parts += [f"{', ' if parts else ''}{_dump(name)}: ", _json_values(column)]
        opening: Any = "{"
        if objects is not None:
            opening = pc.ascii_rtrim_whitespace(pc.binary_replace_slice(objects, -1, 2**31, ""))
            comma = pc.if_else(pc.equal(opening, "{"), "", ", ")
            opening = pc.binary_join_element_wise(opening, comma, "")
        self.sink(bytes_of(pc.binary_join_element_wise(opening, *parts, "}\n", ""))[1].data)


_dump = json.JSONEncoder(ensure_ascii=False, default=str).encode


def _json_values(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):
        values = pc.if_else(pc.is_finite(column), column, None).cast(pa.string())
        return values.fill_null("null")
    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        return column.cast(pa.string()).fill_null("null")
    if pa.types.is_nested(column.type):
        return nested.strings([_dump(value) for value in column.to_pylist()])
    column = as_strings(column)
    values = pc.binary_join_element_wise('"', column, '"', "").fill_null("null")
    escaped = pc.match_substring_regex(column, r'["\\\x00-\x1f]').fill_null(False)
    others = nested.strings([_dump(value) for value in column.filter(escaped).to_pylist()])
    return _replace(values, escaped.to_numpy(zero_copy_only=False), others)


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
            writer = _text_writer(file.write, kind, raw)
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
