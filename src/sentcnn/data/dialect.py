"""A delimited file's separator and quoting, found by trying each on the first lines."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from sentcnn.data.header import names_columns, usual_width
from sentcnn.data.options import ReadOptions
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
                if dialect.separator == "\t" and _merged(
                    lines[starts[-1] : base + reader.line_num]
                ):
                    break
                rows.append(row)
                starts.append(base + reader.line_num)
            else:
                break
        except csv.Error as error:
            if not final and "end of data" in str(error):
                break
        cells = lines[starts[-1]].rstrip("\r\n").split(dialect.separator)
        strays.append(len(rows))
        rows.append([_unquoted(cell, dialect.quote) for cell in cells])
        starts.append(starts[-1] + 1)
    return Parsed(rows, starts, strays)


def _merged(lines: Sequence[str]) -> bool:
    """Whether two stray quotes have joined lines that each have a row's worth of tabs."""
    return len(lines) > 1 and "\t" in lines[0] and len({line.count("\t") for line in lines}) == 1


def _unquoted(cell: str, quote: str | None) -> str:
    bare = cell.strip()
    return bare[1:-1] if len(bare) > 1 and bare[0] == bare[-1] == quote else cell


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
        return self.dialect.separator != "\t" and (self.dialect.spaced or spaced)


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
    trials = [
        _best_quoting(lines, separator, options) for separator in _SEPARATORS if separator in sample
    ]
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
    if trial.names > 1 or (trial.names and not trial.prose):
        return True
    if labelled or options.label or any(name.isdecimal() and name != "1" for name in options.text):
        return trial.regular >= 0.5
    if trial.prose:
        return (
            likely
            and not headed
            and trial.regular > 0.95
            and (trial.names > 0 or len(trial.rows) > 9)
        )
    if likely or options.header is not None:
        return trial.regular >= (0.9 if headed else 0.5)
    return trial.regular > 0.95 and len(trial.rows) > (1 if trial.dialect.separator == "\t" else 2)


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
    # A program that quotes would have quoted a cell with a quote in it.
    if separator != "," and (best.strays or re.search(rf'(?m){edge}[^"\n{separator}]+"', sample)):
        bare = _try(lines, replace(usual, quote=None), options)
        intact = best.strays or not re.search(r'""|"' + re.escape(separator) + '"', sample)
        if fit(bare) >= fit(best) and intact and separator != ONE_COLUMN.separator:
            best = bare
    return best


def _try(lines: list[str], dialect: Dialect, options: ReadOptions) -> _Trial:
    parsed = parse(lines, dialect, final=False)
    if parsed.starts[-1] < len(lines) / 2:  # not a row that the sample cut, but a stray quote
        parsed = parse(lines, dialect)
    rows = [row for row in parsed.rows if row and (len(row) > 1 or row[0].strip())]
    width = usual_width(rows)
    regular = sum(len(row) == width for row in rows) / len(rows) if width > 1 else 0
    names = names_columns([row for row in rows if len(row) > 1 or dialect.separator > "~"], options)
    return _Trial(dialect, names, regular, rows, len(parsed.strays))
