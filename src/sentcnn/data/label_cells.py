"""Each row's labels as its cells spell them."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from sentcnn.data.columns import Chooser
from sentcnn.data.labels import Labels, as_list, as_tick
from sentcnn.data.table import Rows, Table
from sentcnn.errors import DataError

Cells = tuple[Any, ...]  # a row's label cells, each a string, a tuple of strings or None


class LabelCells:
    """Reads one table's label columns. Rows with the same cells share one tuple of labels."""

    def __init__(self, table: Table, columns: Sequence[str], chooser: Chooser) -> None:
        self.table, self.columns = table, columns
        self.flags = chooser.are_flags(columns)
        # Where cells are only ever ticked, a row of empty ones has nothing ticked.
        self.ticks = self.flags and all(
            all(map(as_tick, chooser.columns[column].values)) for column in columns
        )
        self.known: dict[Cells, Labels | None] = {tuple(columns): None} if self.flags else {}

    def read(self, rows: Rows, texts: Sequence[str]) -> list[Labels | None]:
        """A tuple for each row, or None where the label is missing."""
        keys = list(zip(*(_hashable(rows.field(name)) for name in self.columns), strict=True))
        for key in dict.fromkeys(keys):
            if key in self.known:
                continue
            try:
                self.known[key] = self._flagged(key) if self.flags else _listed(key)
            except ValueError as error:
                for other, text, line in zip(keys, texts, rows.lines, strict=True):
                    if text and other == key:  # a row with no text is left out in any case
                        place = f"{self.table.name}, {self.table.unit} {line}"
                        raise DataError(f"{place}: {error}") from None
        return list(map(self.known.get, keys))

    def _flagged(self, key: Cells) -> Labels | None:
        cells = {
            name: str(cell or "").strip() for name, cell in zip(self.columns, key, strict=True)
        }
        for name, cell in cells.items():
            if cell and as_tick(cell) is None:
                raise ValueError(
                    f'"{name}" is "{cell[:40]}". Use a number from 0 to 1, TRUE or FALSE.'
                )
        if not any(cells.values()) and not self.ticks:
            return None
        return tuple(name.strip() for name, cell in cells.items() if as_tick(cell))


def _hashable(column: pa.Array) -> list[Any]:
    cells: list[Any] = column.to_pylist()
    if pa.types.is_list(column.type):
        return [None if cell is None else tuple(cell) for cell in cells]
    return cells


def _listed(cells: Cells) -> Labels | None:
    """The labels that cells name. An empty list is a negative example; an empty cell is not."""
    lists = []
    for cell in cells:
        if isinstance(cell, tuple):
            lists.append(cell)
        elif cell and (cell := cell.strip()) and cell != "\\N":  # a database dump's null
            lists.append((cell,) if (items := as_list(cell)) is None else items)
    names = (name.strip() for names in lists for name in names)
    return tuple(filter(None, names)) if lists else None
