"""A delimited file's separator and quoting, found by trying each on the first lines."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise, zip_longest
from typing import TYPE_CHECKING

from sentcnn.data.header import names_columns, usual_width
from sentcnn.data.names import is_code
from sentcnn.data.options import Format, ReadOptions
from sentcnn.data.source import MAX_ROW_BYTES

if TYPE_CHECKING:
    from _csv import Reader

_SEPARATORS = "\t;|,"  # the likelier to be part of a text, the later
_SAMPLE_BYTES = 2**16


@dataclass(frozen=True)
class Dialect:
    separator: str
    quote: str | None = '"'
    escape: str | None = None
    spaced: bool = False  # whether a space follows each separator

    def reader(self, lines: Iterator[str], strict: bool = True) -> "Reader":
        csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=self.spaced,
            strict=strict,
        )


ONE_COLUMN = Dialect("\uffff")  # not a character, so in no text


@dataclass(frozen=True)
class Parsed:
    rows: list[list[str]]
    starts: list[int]  # the position of each row's first line, and then of the first line left
    strays: list[int]  # the rows whose quotes do not pair up


def parse(lines: Sequence[str], dialect: Dialect, final: bool = True) -> Parsed:
    """Parse strictly. A line whose quotes do not pair up is one row, and takes no other with it.

    Unless the lines are `final`, a row that is still inside its quotes at the end is left.
    """
    rows: list[list[str]] = []
    starts, strays = [0], []
    while (base := starts[-1]) < len(lines):
        reader = dialect.reader(map(lines.__getitem__, range(base, len(lines))))
        try:
            for row in reader:
                rows.append(row)
                starts.append(base + reader.line_num)
            break
        except csv.Error as error:
            if not final and "end of data" in str(error):
                break
        strays.append(len(rows))
        rows.append(_stray_cells(lines[starts[-1]], dialect))
        starts.append(starts[-1] + 1)
    parsed = Parsed(rows, starts, strays)
    return parsed if len(rows) == starts[-1] else _unmerged(parsed, lines, dialect)


def _unmerged(parsed: Parsed, lines: Sequence[str], dialect: Dialect) -> Parsed:
    """Part the rows that two stray quotes made one.

    That is valid CSV, but its lines have a row's cells, with labels that other rows have.
    """
    values = [set(column) - {None, "", dialect.quote} for column in zip_longest(*parsed.rows)]
    rows: list[list[str]] = []
    starts: list[int] = []
    strays: list[int] = []
    were_stray = set(parsed.strays)
    for at, (row, (start, end)) in enumerate(
        zip(parsed.rows, pairwise(parsed.starts), strict=True)
    ):
        parts = [split_line(line, dialect) for line in lines[start:end]] if end - start > 1 else []
        whole = [part for part in parts if len(part) == len(row) > 1]
        ends_whole = bool(whole) and len(parts[0]) == len(parts[-1]) == len(row)
        if ends_whole and any({part[i] for part in whole} <= values[i] for i in range(len(row))):
            strays += [len(rows), len(rows) + len(parts) - 1]
            rows += parts
            starts += range(start, end)
        else:
            strays += [len(rows)] * (at in were_stray)
            rows.append(row)
            starts.append(start)
    return Parsed(rows, [*starts, parsed.starts[-1]], strays)


def _stray_cells(line: str, dialect: Dialect) -> list[str]:
    """Spark and MySQL put a backslash before a quote, and the sample may not have had one."""
    if '\\"' in line:
        with suppress(csv.Error):
            return next(replace(dialect, escape="\\").reader(iter([line])))
    return [_unquoted(cell, dialect.quote) for cell in split_line(line, dialect)]


def split_line(line: str, dialect: Dialect) -> list[str]:
    return line.rstrip("\r\n").split(dialect.separator)


def _unquoted(cell: str, quote: str | None) -> str:
    """Take off the quotes around "he said "no" to it", but not those of "yes" or "no"."""
    found = re.fullmatch(rf"(?s)\s*{quote}([^{quote}]*(?:(?<![\w.!?]){quote}.*)?){quote}\s*", cell)
    return found[1] if quote and found else cell


@dataclass(frozen=True)
class _Trial:
    """How well a dialect fits the sample."""

    dialect: Dialect
    names: int  # known names in the header
    regular: float  # the share of rows that have the usual width, if that is over one
    rows: list[list[str]]
    strays: int

    @property
    def prose(self) -> bool:
        """Whether the separators are mostly followed by a space, as punctuation is."""
        split = [row for row in self.rows if len(row) > 1]
        spaced = sum(row[1].startswith(" ") for row in split) >= len(split) / 2
        return self.dialect.separator in ",;" and (self.dialect.spaced or spaced)

    @property
    def ends_in_labels(self) -> bool:
        """Whether each line ends in one of a few cells, however many commas its text has."""
        last = {row[-1].strip() for row in self.rows}
        return 1 < len(last) <= len(self.rows) / 3 and min(map(len, self.rows)) > 1

    @property
    def keyed(self) -> bool:
        """Whether a column holds identifiers or labels, as the halves of sentences would not."""
        return any(
            len(set(column)) < len(column) or all(map(is_code, column[1:]))
            for column in zip(*self.rows, strict=False)
        )


def sniff(head: bytes, options: ReadOptions, likely: str | None, labelled: bool) -> Dialect | None:
    """The dialect of a file that starts with `head`, or None if it is plain lines.

    `likely` is the separator that the file's name or --format suggests. Without one, and unless
    labels are needed from it, a file has to be plainly a table: sentences have commas too.
    """
    end = head.find(b"\n", _SAMPLE_BYTES)
    lines = [
        line.decode(errors="ignore") for line in head[: end + 1 or None].splitlines(True)[:500]
    ]
    sample = "".join(lines)
    separators = "\t" if options.format is Format.TSV else _SEPARATORS
    trials = [_best_quoting(lines, mark, options) for mark in separators if mark in sample]
    best = max(
        trials,
        key=lambda t: (t.names, round(t.regular, 1), not t.prose, t.dialect.separator == likely),
        default=None,
    )
    single = _best_quoting(lines, ONE_COLUMN.separator, options)
    first = next((row for row in single.rows if row[0].strip()), [""])
    headed = names_columns([first], options) > 0
    if best is not None and _is_table(best, headed, likely is not None, labelled, options):
        return best.dialect
    named = headed and len(lines) > 1 and first[0].strip().casefold() in _text_names(options)
    return single.dialect if likely or named or options.header else None


def _text_names(options: ReadOptions) -> set[str]:
    remembered = options.remembered.text if options.remembered else ()
    return {name.casefold() for name in ("text", *options.text, *remembered)}


def _is_table(
    trial: _Trial, headed: bool, likely: bool, labelled: bool, options: ReadOptions
) -> bool:
    """`headed` says that the first line, taken whole, is the name of a column."""
    if trial.names > 1 or (trial.names and not trial.prose and (likely or trial.regular >= 0.5)):
        return True
    by_position = any(name.isdecimal() and name != "1" for name in options.text)
    if labelled or options.label or by_position or trial.ends_in_labels:
        return trial.regular >= 0.5
    if trial.prose:
        telling = trial.names or options.format or len(trial.rows) > 9
        return likely and not headed and trial.regular > 0.95 and bool(telling)
    if likely or options.header is not None:
        return trial.regular >= (0.9 if headed else 0.5)
    if trial.dialect.separator == "\t":
        return trial.regular > 0.95 and len(trial.rows) > 1
    return trial.regular > 0.95 and len(trial.rows) > 2 and (trial.keyed or len(trial.rows) > 9)


def _best_quoting(lines: list[str], separator: str, options: ReadOptions) -> _Trial:
    """Double quotes, unless the sample shows another way or that quotes are only text."""
    sample = "".join(lines)
    split = [line for line in lines if separator in line]
    spaced = (
        separator != "\t" and bool(split) and all(f"{separator} " in line for line in split[:20])
    )
    spaced = spaced and not re.search(rf"{re.escape(separator)}[^ \r\n]", split[0])
    usual = Dialect(separator, spaced=spaced)
    best = _try(lines, usual, options)

    def fit(trial: _Trial) -> tuple[int, float]:
        return trial.names, trial.regular - trial.strays / len(lines)

    edge = rf"(?:^|{re.escape(separator)} ?)"
    if quoted := len(re.findall(rf"(?m){edge}'.*'(?:{re.escape(separator)}|\r?$)", sample)):
        for escape in (None, "\\") if "\\'" in sample else (None,):
            single = _try(lines, replace(usual, quote="'", escape=escape), options)
            if fit(single) > fit(best) or (fit(single) == fit(best) and quoted > len(lines) / 2):
                best = single
    if best.strays and '\\"' in sample:
        escaped = _try(lines, replace(usual, escape="\\"), options)
        best = escaped if not escaped.strays and fit(escaped) > fit(best) else best
    if separator == "\t" and best.dialect == usual and '"' in sample:
        # A program that quotes would have quoted every cell that has a quote in it.
        bare = _try(lines, replace(usual, quote=None), options)
        marked = [cell for row in bare.rows for cell in row if '"' in cell]
        proper = sum(bool(re.fullmatch(r'"([^"]|"")*+"', cell)) for cell in marked)
        same_rows = best.strays or len(bare.rows) == len(best.rows)
        if same_rows and fit(bare) >= fit(best) and proper <= len(marked) / 2:
            best = bare
    return best


def _try(lines: list[str], dialect: Dialect, options: ReadOptions) -> _Trial:
    parsed = parse(lines, dialect, final=False)
    if parsed.starts[-1] < len(lines) / 2:  # not a row that the sample cut, but a stray quote
        parsed = parse(lines, dialect)
    rows = [row for row in parsed.rows if row and (len(row) > 1 or row[0].strip())]
    width = usual_width(rows)
    regular = sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0
    single = dialect.separator == ONE_COLUMN.separator
    names = names_columns([row for row in rows if single or len(row) > 1], options)
    if not single and not regular and rows and len(rows[0]) == 1:
        names = 0  # among whole sentences, "question, comment" is one more
    return _Trial(dialect, names, regular, rows, len(parsed.strays))
