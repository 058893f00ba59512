"""A table copied a batch at a time, with a model's answers as more columns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sentcnn.data.formats import open_table
from sentcnn.data.jsons import JsonRows, Kinds
from sentcnn.data.options import ReadOptions
from sentcnn.data.table import Rows, Table
from sentcnn.data.tally import SPILLED, Tally
from sentcnn.data.texts import choose_text, texts_of
from sentcnn.data.writing import DelimitedWriter, JsonLinesWriter, Writer
from sentcnn.errors import DataError
from sentcnn.files import StrPath
from sentcnn.native.threads import one_ahead
from sentcnn.progress import SILENT, Progress

_FIRST_PLACES, _LAST_PLACES = (
    np.array([start + b"%03d" % digits for digits in range(1000)], "S8").view(np.uint64)
    for start in (b"0.", bytes(5))
)


class Decided(Protocol):
    """A batch's best labels, as positions in the list of labels or -1, and their confidences."""

    @property
    def indices(self) -> NDArray[np.int32]: ...  # (texts, top)

    @property
    def confidences(self) -> NDArray[np.float32]: ...  # (texts, top)

    @property
    def chosen(self) -> NDArray[np.bool_] | None: ...  # (texts, labels), if multi-label


@dataclass(frozen=True)
class Answers:
    """How to answer a batch of texts, and what to call the answers."""

    decide: Callable[[pa.Array], Decided]
    labels: Sequence[Any]
    top: int = 1
    prefix: str = ""
    separator: str = "|"  # between a text's labels, where a cell cannot hold a list
    multi_label: bool = False

    @property
    def names(self) -> list[str]:
        ranks = ["", *(f"_{rank}" for rank in range(2, self.top + 1))]
        return [f"{self.prefix}{n}{rank}" for rank in ranks for n in ("predicted", "confidence")]


def write_predictions(
    path: StrPath,
    options: ReadOptions,
    answers: Answers,
    writer: Writer,
    progress: Progress,
    threads: int,
) -> int:
    """Write one row for each row of the input, in order, and return how many there were."""
    labels = pa.array(answers.labels)
    count, spilled = 0, Tally()
    # The model's table pushes all else out of the caches, so a batch has a fixed cost. Large ones
    # save up to a sixth of the time, but only one answer a row leaves the memory for them.
    blocks = 1 if answers.multi_label or answers.top > 1 else 4
    opened = open_table(path, options, progress, live=True, blocks_a_batch=blocks)
    with opened as table, ExitStack() as stack:
        first = next(table.batches)
        text = choose_text(table, [first], options, progress)
        kinds = None
        if isinstance(first, JsonRows) and not isinstance(writer, JsonLinesWriter):
            kinds = _kinds(path, options, first)
        batches: Iterator[tuple[Rows, pa.Array]] = (
            (rows, texts_of(table, rows, text)) for rows in chain([first], table.batches)
        )
        if threads > 1 and not table.piped:  # Ctrl-C cannot stop a helper that waits for a pipe
            batches = stack.enter_context(closing(one_ahead(batches)))
        for rows, texts in batches:
            _check_names(table, rows, answers)
            added = answer_columns(answers.decide(texts), labels)
            if isinstance(writer, DelimitedWriter):
                added = _as_cells(added, answers.separator)
            if isinstance(rows, JsonRows) and isinstance(writer, JsonLinesWriter):
                writer.write(pa.record_batch(added, answers.names), rows.cells.column(0))
            else:
                own = rows.tabulate(kinds or {}) if isinstance(rows, JsonRows) else rows.columns()
                typed = table.header if isinstance(writer, DelimitedWriter) else None
                names = [*(typed or own.schema.names), *answers.names]
                writer.write(pa.record_batch([*own.columns, *added], names))
            count, spilled = count + len(rows), spilled.plus(table, rows.spilled)
    if spilled.count:
        progress.note(f"Kept {spilled.describe(SPILLED)}.")
    return count


def answer_columns(decided: Decided, labels: pa.Array) -> list[pa.Array]:
    """The columns that `Answers.names` names."""
    columns = []
    for indices, confidences in zip(decided.indices.T, decided.confidences.T, strict=True):
        columns += [labels.take(pa.array(indices, mask=indices < 0)), pa.array(confidences)]
    if decided.chosen is not None:
        offsets = np.append(0, decided.chosen.sum(axis=1).cumsum()).astype(np.int32)
        chosen = np.flatnonzero(decided.chosen) % len(labels)
        columns[0] = pa.ListArray.from_arrays(offsets, labels.take(chosen))
    return columns


def _as_cells(columns: list[pa.Array], separator: str) -> list[pa.Array]:
    """Labels joined, and confidences to six places."""
    cells = list(columns)
    if pa.types.is_list(cells[0].type):
        cells[0] = pc.binary_join(cells[0].cast(pa.list_(pa.string())), separator)
    for at in range(1, len(cells), 2):
        cells[at] = _six_places(cells[at].to_numpy())
    return cells


def _six_places(confidences: NDArray[np.float32]) -> pa.Array:
    """Eight bytes each, from two tables: ten times as fast as printing floats."""
    millionths = np.minimum(np.rint(confidences * 1e6), 999_999).astype(np.int32)
    thousandths = millionths // 1000
    spelt = _FIRST_PLACES.take(thousandths) | _LAST_PLACES.take(millionths - 1000 * thousandths)
    offsets = np.arange(0, spelt.nbytes + 1, 8, dtype=np.int32)
    return pa.StringArray.from_buffers(len(spelt), pa.py_buffer(offsets), pa.py_buffer(spelt))


def _check_names(table: Table, rows: Rows, answers: Answers) -> None:
    for name in answers.names:
        if rows.has_key(name):
            raise DataError(
                f'{table.name} already has a column "{name}". Give the new columns other names, '
                f"as in --prefix {answers.prefix}new_"
            )


def _kinds(path: StrPath, options: ReadOptions, first: JsonRows) -> Kinds:
    """The columns that a table of these JSON rows needs. Any row may bring a key of its own."""
    if str(path) == "-" or not Path(path).is_file():  # it cannot be read twice
        return {key: {str} for key in first.kinds}
    kinds: Kinds = {}
    with open_table(path, options, SILENT) as table:
        for rows in table.batches:
            for key, types in rows.kinds.items() if isinstance(rows, JsonRows) else ():
                kinds.setdefault(key, set()).update(types)
    return kinds
