"""The texts of a table, for prediction or without labels."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentcnn.data.columns import Chooser
from sentcnn.data.formats import open_table
from sentcnn.data.options import Columns, Format, ReadOptions
from sentcnn.data.source import too_long
from sentcnn.data.table import Rows, Table
from sentcnn.errors import DataError
from sentcnn.files import StrPath
from sentcnn.limits import MAX_TEXT_BYTES
from sentcnn.progress import SILENT, Progress

_DEFAULTS = ReadOptions()


def read_texts(
    paths: StrPath | Sequence[StrPath],
    options: ReadOptions = _DEFAULTS,
    progress: Progress = SILENT,
) -> list[str]:
    """Every text that is not blank, whether or not the files have labels."""
    texts: list[str] = []
    paths = as_paths(paths)
    for path in paths:
        with open_table(path, options, progress) as table:
            batches = list(table.batches)
        columns = choose_text(table, batches, options, progress)
        for rows in batches:
            texts += filter(None, stripped_texts(table, rows, columns))
    if not texts:
        raise DataError(f"There are no texts in {', '.join(map(str, paths))}.")
    return texts


def as_paths(paths: StrPath | Sequence[StrPath]) -> Sequence[StrPath]:
    return paths if isinstance(paths, Sequence) and not isinstance(paths, str) else [paths]


def choose_text(
    table: Table, batches: Sequence[Rows], options: ReadOptions, progress: Progress
) -> tuple[str, ...]:
    """The text's columns. It says which, if there was a choice."""
    chooser = Chooser(table, batches, options)
    columns = chooser.text()
    fixed = table.format in (None, Format.FASTTEXT, Format.TREC) or len(chooser.columns) == 1
    if not fixed and chooser.is_news(Columns(columns)):
        progress.note(f"{table.name}: the text is {quoted(columns)}.")
    return columns


def texts_of(table: Table, rows: Rows, columns: Sequence[str]) -> pa.Array:
    """A text for each row, with no nulls. Several columns are joined by line breaks."""
    fields = [rows.field(name) for name in columns]
    fields = [pc.binary_join(f, "\n") if pa.types.is_list(f.type) else f for f in fields]
    fields = [field.fill_null("") if field.null_count else field for field in fields]
    texts = fields[0] if len(fields) == 1 else pc.binary_join_element_wise(*fields, "\n")
    if texts.nbytes > MAX_TEXT_BYTES:
        long = np.flatnonzero(pc.binary_length(texts).to_numpy() > MAX_TEXT_BYTES)
        if len(long):
            raise too_long(f"{table.name}, {table.unit} {rows.lines[long[0]]}")
    return texts


def stripped_texts(table: Table, rows: Rows, columns: Sequence[str]) -> list[str]:
    return list(map(str.strip, texts_of(table, rows, columns).to_pylist()))


def quoted(names: Sequence[str]) -> str:
    shown = ", ".join(f'"{name}"' for name in names[:20])
    return shown + (f" and {len(names) - 20} more" if len(names) > 20 else "")
