"""CSV and its relatives. Arrow parses the blocks that are regular, and the csv module the rest."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sentcnn.data.dialect import Dialect, Parsed, parse, split_line
from sentcnn.data.header import SAMPLE_ROWS, Layout, find_layout
from sentcnn.data.names import is_number
from sentcnn.data.options import Format, ReadOptions
from sentcnn.data.quotes import Outline, outline
from sentcnn.data.source import MAX_ROW_BYTES
from sentcnn.data.table import Rows, Table, distinct_names, from_lists
from sentcnn.errors import DataError

_LF, _CR = b"\n\r"


def read_delimited(
    name: str, blocks: Iterator[bytes], dialect: Dialect, options: ReadOptions
) -> Table:
    head = next(blocks, b"")
    lines = head.splitlines(keepends=True)[:SAMPLE_ROWS]
    sample = parse([line.decode() for line in lines], dialect)
    layout = find_layout(name, sample.rows, options)
    skipped = sample.starts[layout.start]
    blocks = chain([head[sum(map(len, lines[:skipped])) :]], blocks)
    return Table(
        name,
        Format.TSV if dialect.separator == "\t" else Format.CSV,
        _Reader(name, dialect, layout).batches(blocks, skipped + 1),
        layout.header if layout.typed else None,
        layout.notes,
    )


class _Taken(NamedTuple):
    """The whole rows at the start of a block, and how many of its bytes and lines they are."""

    rows: Rows
    size: int
    lines: int


class _Reader:
    def __init__(self, name: str, dialect: Dialect, layout: Layout) -> None:
        self.name, self.dialect = name, dialect
        self.names = distinct_names(layout.header)
        self.width, self.named = len(self.names), layout.named

    def batches(self, blocks: Iterator[bytes], line: int) -> Iterator[Rows]:
        """Each block's rows. A row that is still inside its quotes waits for the next block."""
        rest = b""
        for block in blocks:
            closes = not rest or (self.dialect.quote or "").encode() in block or self.dialect.escape
            rest += block
            if closes:
                taken = self._regular(rest, line) or self._irregular(rest, line, final=False)
                line, rest = line + taken.lines, rest[taken.size :]
                yield taken.rows
            if len(rest) > MAX_ROW_BYTES:
                raise DataError(
                    f"{self.name}, line {line}: a quote opens here and is not closed within "
                    f"{MAX_ROW_BYTES // 2**20} MiB. Close it, or split the text."
                )
        if rest:
            yield self._irregular(rest, line, final=True).rows

    def _regular(self, block: bytes, line: int) -> _Taken | None:
        """The block's whole rows, or None if anything in it needs care."""
        separator, quote = self.dialect.separator, self.dialect.quote
        if self.dialect.escape or self.dialect.spaced:
            return None
        if not separator.isascii():  # one column
            separator = "\x1f"
            if separator.encode() in block:
                return None
        if (found := outline(block, separator, quote)) is None:
            return None
        first_lines, lines = found.firsts[:-1], int(found.firsts[-1])
        end = int(found.bounds[lines])
        try:
            cells = csv.read_csv(
                pa.py_buffer(block)[:end],
                csv.ReadOptions(use_threads=False, block_size=end + 1, column_names=self.names),
                csv.ParseOptions(
                    delimiter=separator,
                    quote_char=quote or False,
                    newlines_in_values=True,
                    ignore_empty_lines=self.width > 1,
                ),
                csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(self.names, pa.string())
                ),
            ).to_batches()
        except pa.ArrowInvalid:
            return None
        if len(cells) == 1 and len(cells[0]) < len(first_lines):  # some lines are empty
            first_bytes = np.frombuffer(block, np.uint8)[found.bounds[first_lines]]
            first_lines = first_lines[(first_bytes != _LF) & (first_bytes != _CR)]
        if len(cells) != 1 or len(cells[0]) != len(first_lines):
            return None
        if any(pc.max(pc.binary_length(c)).as_py() for c in cells[0].columns[self.named :]):
            return None
        if self._may_be_merged(block, found, cells[0]):
            return None
        rows = Rows(cells[0].select(range(self.named)), line + first_lines, (), cells[0])
        return _Taken(rows, end, lines)

    def _may_be_merged(self, block: bytes, found: Outline, cells: pa.RecordBatch) -> bool:
        """Whether a row of several lines has a row's worth of separators on its first and last,
        and on its first a cell that some row has. `parse` then looks closer."""
        if len(found.firsts) == len(found.bounds) or self.width == 1:
            return False
        first_lines, last_lines = found.firsts[:-1], found.firsts[1:] - 1
        buffers = map(pa.py_buffer, (found.bounds, block))
        lines = pa.LargeStringArray.from_buffers(len(found.bounds) - 1, *buffers)
        several = np.flatnonzero(first_lines < last_lines)
        for ends in (last_lines, first_lines):
            separators = pc.count_substring(lines.take(ends[several]), self.dialect.separator)
            several = several[separators.to_numpy() == self.width - 1]
        firsts = lines.take(first_lines[several]).to_pylist()
        rows = [split_line(line, self.dialect) for line in firsts]
        alone = from_lists(rows, self.names)
        return bool(rows) and any(
            pc.any(pc.is_in(column, theirs)).as_py()
            for column, theirs in zip(cells.columns, alone.columns, strict=True)
        )

    def _irregular(self, block: bytes, line: int, final: bool) -> _Taken:
        raw = block.splitlines(keepends=True)
        lines = list(map(bytes.decode, raw))
        parsed = parse(lines, self.dialect, final)
        self._mend_quotes(parsed, lines, line)
        rows: list[list[str]] = []
        numbers, spilled = [], {}
        for row, start in zip(parsed.rows, parsed.starts, strict=False):
            if self.width > 1 and len(row) < 2 and not "".join(row).strip():
                continue
            if len(row) > self.named and "".join(row[self.named :]).strip():
                spilled[len(rows)] = row
            rows.append(row if len(row) == self.width else _fitted(row, self.width))
            numbers.append(line + start)
        read = list(rows)
        if spilled:
            self._mend_spills(spilled, read, rows)
        cells = from_lists(read, self.names)
        found = Rows(
            cells.select(range(self.named)),
            np.array(numbers, np.int64),
            [numbers[position] for position in spilled],
            from_lists(rows, self.names) if spilled else cells,
        )
        return _Taken(found, sum(map(len, raw[: parsed.starts[-1]])), parsed.starts[-1])

    def _mend_quotes(self, parsed: Parsed, lines: list[str], line: int) -> None:
        """A line with stray quotes is kept only if some reading gives it the table's width."""
        for position in parsed.strays:
            if len(parsed.rows[position]) != self.width:
                text = lines[parsed.starts[position]].rstrip("\r\n")
                row = next(self.dialect.reader(iter([text]), strict=False))
                if len(row) != self.width or text.count(self.dialect.quote or "") == 1:
                    raise DataError(
                        f"{self.name}, line {line + parsed.starts[position]}: the quotes do not "
                        f"pair up in: {text[:80]}\nClose the quote, and double each quote "
                        "inside a quoted cell."
                    )
                parsed.rows[position] = row

    def _mend_spills(
        self, spilled: dict[int, list[str]], read: list[list[str]], typed: list[list[str]]
    ) -> None:
        """Give surplus cells back to the longest column, if the cells after it then fit theirs."""
        join = (self.dialect.separator + " " * self.dialect.spaced).join
        whole = [row for position, row in enumerate(read) if position not in spilled] or read
        columns = [set(column) for column in zip(*whole, strict=True)][: self.named]
        longest = max(range(self.named), key=lambda i: sum(len(row[i]) for row in whole))
        numeric = [all(map(is_number, values)) for values in columns]
        lengths = [max(map(len, values)) for values in columns]

        def fits(row: list[str]) -> int:
            return sum(
                2 * (row[i] in columns[i] and whole is not read)
                + 2 * (numeric[i] and is_number(row[i]))
                - (row[i].startswith(" ") or len(row[i]) > 2 * lengths[i])
                for i in range(longest + 1, self.named)
            )

        for position, cells in spilled.items():
            row = list(cells)
            while not row[-1].strip():
                row.pop()
            end = longest + 1 + len(row) - self.named
            joined = _fitted([*row[:longest], join(row[longest:end]), *row[end:]], self.width)
            aside = len(row) <= self.width and not row[self.named].strip()  # a note in the margin
            mended = not aside and (longest == self.named - 1 or fits(joined) > fits(row))
            if mended:
                read[position] = joined
            if len(row) > self.width:  # there is no column to write the surplus in
                tail = [*row[: self.width - 1], join(row[self.width - 1 :])]
                typed[position] = joined if mended else tail


def _fitted(row: list[str], width: int) -> list[str]:
    return [*row[:width], *[""] * (width - len(row))]
