"""Parquet files and workbooks."""

import io
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

import numpy as np
import pyarrow as pa

from sentcnn.data.header import SAMPLE_ROWS, find_layout, names_columns
from sentcnn.data.options import Format, ReadOptions
from sentcnn.data.source import BLOCK_BYTES, Source
from sentcnn.data.table import Rows, Table, distinct_names, from_lists
from sentcnn.errors import DataError


def read_parquet(source: Source) -> Iterator[Rows]:
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(_seekable(source), buffer_size=BLOCK_BYTES, pre_buffer=False)
        start, names = 1, distinct_names(file.schema_arrow.names)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        row_bytes = max((g.total_byte_size // max(g.num_rows, 1) for g in groups), default=0)
        batch_rows = max(1, min(2**14, 4 * BLOCK_BYTES // max(row_bytes, 1)))
        yield Rows(pa.RecordBatch.from_pylist([], file.schema_arrow), np.arange(0))
        for batch in file.iter_batches(batch_rows, use_threads=False):
            yield Rows(batch.rename_columns(names), np.arange(start, start + len(batch)))
            start += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise DataError(
            f"{source.name} is not a whole Parquet file ({error}). Export it again."
        ) from error


def read_workbook(source: Source, options: ReadOptions) -> Table:
    """The sheet that is asked for, or the only one that holds a table rather than a few notes."""
    sheets = _sheets(source, options.sheet)
    tables = [
        name
        for name, rows in sheets.items()
        if len(rows[0]) > 1 and (len(rows) > 10 or names_columns(rows, options))
    ]
    choices = tables or list(sheets) or [""]
    if len(choices) > 1:
        raise DataError(
            f"{source.name} has several sheets: {', '.join(choices)}. "
            f'Choose one, as in --sheet "{choices[0]}".'
        )
    rows = sheets.get(choices[0], [])
    layout = find_layout(source.name, rows[:SAMPLE_ROWS], options)
    notes = layout.notes
    if len(sheets) > 1:
        notes = [f'Reading only the sheet "{choices[0]}" of {source.name}.', *notes]
    rows, lines = rows[layout.start :], np.arange(layout.start, len(rows)) + 1
    header = [*layout.header, *[""] * (max(map(len, rows), default=0) - len(layout.header))]
    cells = from_lists(rows, distinct_names(header))
    spilled = [int(line) for line, row in zip(lines, rows, strict=True) if any(row[layout.named :])]
    batch = Rows(cells.select(range(layout.named)), lines, spilled, cells)
    return Table(source.name, Format.XLSX, iter([batch]), header if layout.typed else None, notes)


def _sheets(source: Source, wanted: str | None) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(_seekable(source))
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        if wanted is not None:
            names = [name for name in book.sheet_names if name.casefold() == wanted.casefold()]
            if not names:
                raise DataError(
                    f'{source.name} has no sheet "{wanted}". '
                    f"Its sheets are: {', '.join(book.sheet_names)}."
                )
        merges = source.suffix != ".ods"  # calamine does not give that format's
        sheets = {
            name: _cells(book.get_sheet_by_name(name, load_merged_cells=merges), merges)
            for name in names
        }
    except CalamineError as error:
        raise DataError(
            f"{source.name} is not a readable workbook ({error}). If it is an archive, unpack "
            "it; if it has a password, save it without."
        ) from error
    return {name: rows for name, rows in sheets.items() if any(map(any, rows))}


def _cells(sheet: Any, merges: bool) -> list[list[str]]:
    rows = [list(map(_shown, row)) for row in sheet.to_python(False, preserve_errors=True)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else ():
        for row in rows[top + 1 : bottom + 1]:  # a label merged over several rows is each one's
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _shown(cell: Any) -> str:
    """A cell as a spreadsheet shows it: it stores 1 as 1.0, and #N/A as an error."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(getattr(cell, "value", cell))


def _seekable(source: Source) -> BinaryIO:
    """These formats keep their index at the end, so a pipe or a gzip file is read whole."""
    if source.size and source.stream is source.file:
        return cast(BinaryIO, source.file)
    return io.BytesIO(b"".join(iter(source.read, b"")))
