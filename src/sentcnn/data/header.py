"""Where a table starts, and whether its first row names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from sentcnn.data.labels import label_key
from sentcnn.data.names import headings, is_date, is_number, name_key, word_count
from sentcnn.data.options import ReadOptions
from sentcnn.errors import DataError

SAMPLE_ROWS = 2000
_TITLE_ROWS = 20  # how far down a header is looked for
_RULE = re.compile(r"[\s:+|]*--[-\s:+|]*")  # under a header, from Markdown or a database
_SURVEY = re.compile(r'\{"ImportId":.*|Open-Ended Response')  # Qualtrics; SurveyMonkey

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    start: int  # the first row of data
    header: list[str]  # a cell for each column, empty where it has no name
    typed: bool  # whether the file has a header
    named: int  # the columns from this one on hold only what spilled into them
    notes: list[str]


def find_layout(name: str, rows: Sequence[Row], options: ReadOptions) -> Layout:
    """Lay out a table from its first rows. Only titles and headers are ever passed over."""
    at = None if options.header is False else _find_header(name, rows, options)
    hinted = bool(rows) and re.fullmatch("sep=.?", "".join(rows[0])) is not None  # for Excel
    start = int(hinted) if at is None else _below_header(rows, at)
    data = [row for row in rows[start:] if _filled(row)]
    usual = usual_width(data)
    unnamed = ["text"] if usual == 1 else [""] * usual
    header = unnamed if at is None else list(rows[at])
    if usual == len(header) + 1 and _numbered(data):  # R leaves its row names out of the header
        header.insert(0, "")
    elif all(len(row) > len(header) for row in data) and len(data) > 5:
        header += [""] * (usual - len(header))

    def in_use(column: int) -> bool:
        filled = (_filled(row[column : column + 1]) for row in data)
        return bool(header[column].strip()) or sum(filled) > len(data) / 2

    named = 1 + max(filter(in_use, range(len(header))), default=0)
    notes = []
    if at is None and data and options.header is None:
        notes.append(f"{name} has no header, so its first row is data. --header overrides that.")
    if titles := sum(map(bool, map(_filled, rows[: at or 0]))):
        notes.append(
            f"Passed over {titles} {'row' if titles == 1 else 'rows'} above the header of {name}."
        )
    if at is not None and start > at + 1:
        notes.append(f"Took {start - at} rows as the header of {name}.")
    return Layout(start, header or [""], at is not None, named, notes)


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width > 1, -width), default=1)


def names_columns(rows: Sequence[Row], options: ReadOptions) -> int:
    """The most cells that are known names in any one of the first rows."""
    return max(_known_names(rows, options), default=0)


def _known_names(rows: Sequence[Row], options: ReadOptions) -> list[int]:
    """For each of the first rows, its known names. A label such as "question" recurs below."""
    known = headings(options)
    return [
        sum(name_key(cell) in known and not _recurs(rows, at, i) for i, cell in enumerate(row))
        for at, row in enumerate(rows[:_TITLE_ROWS])
    ]


def _find_header(name: str, rows: Sequence[Row], options: ReadOptions) -> int | None:
    filled = [_filled(row) for row in rows]
    if not any(filled):
        return None
    first = _below_titles(rows, filled)
    known = _known_names(rows, options)
    if max(known) > 1:
        return known.index(max(known))
    if any(known[first : first + 1]):
        sure = headings(options, usual=False) & set(map(name_key, rows[first]))
        if sure or not any(map(_is_sentence, rows[first])):
            return first
    # An export's details end at a blank row, and a row of groups is sparser than the names.
    for at in range(first + 1, min(len(rows), _TITLE_ROWS // 2)):
        apart = known[at] or not filled[at - 1] or (at == first + 1 and filled[first] < filled[at])
        above = ((i, j) for i in range(first, at) for j in range(len(rows[i])))
        if apart and _is_header(rows, at) and not any(_recurs(rows, *cell) for cell in above):
            return at
    verdict = True if options.header else _is_header(rows, first)
    if verdict is None:
        raise DataError(
            f"Cannot tell whether {name} starts with a header or with data: "
            f"{', '.join(cell[:40] for cell in rows[first][:6])}. Give --header or --no-header."
        )
    return first if verdict else None


def _below_header(rows: Sequence[Row], at: int) -> int:
    """The first row of data. Some tools write one or two more rows under the names."""
    for last, row in enumerate(rows[at + 1 : at + 3], at + 1):
        if any(map(_SURVEY.fullmatch, row)) or (last == at + 1 and _is_rule(row)):
            return last + 1
    return at + 1


def _is_rule(row: Row) -> bool:
    return _filled(row) > 1 and _RULE.fullmatch("".join(row)) is not None


def _below_titles(rows: Sequence[Row], filled: Sequence[int]) -> int:
    """The first row that is more than a title: one cell above rows that have several."""
    wide = sum(count > 1 for count in filled) > sum(count == 1 for count in filled) / 2
    for at, (row, count) in enumerate(zip(rows, filled, strict=True)):
        indexed = len(row) == 2 and not row[0]  # pandas gives its index no name
        if count > 1 or (count and (indexed or not wide)):
            return at
    return 0


def _is_header(rows: Sequence[Row], at: int) -> bool | None:
    """Whether a row is unlike the rows below it. None if that cannot be told."""
    row = [cell.strip() for cell in rows[at]]
    below = [other for other in rows[at + 1 :] if _filled(other) and other != rows[at]]
    if len(row) == 1:
        return _is_lone_name(row[0], [other[0] for other in below])
    if not below or _is_rule(below[0]):
        return bool(below)
    cells = [cell for cell in row if cell]
    if len(cells) > 1 and cells == [str(number) for number in range(len(cells))]:
        return True  # pandas numbers the columns that have no names
    signs = set()
    for column, cell in enumerate(row):
        values = [other[column] for other in below if _filled(other[column : column + 1])]
        if not cell or not values:
            continue
        if all(map(_is_figure, values)):
            signs.add("number" if _is_figure(cell) else "name above numbers")
        elif _recurs(rows, at, column):
            signs.add("recurs")
        elif _is_sentence(cell):
            signs.add("sentence")
        elif len(values) >= 4 and len(set(values)) <= len(values) / 2:
            signs.add("name above labels")
        elif word_count(cell) * 2 <= median(map(word_count, values)):
            signs.add("name above sentences")
    if "name above numbers" in signs:
        return None if "recurs" in signs else True
    if signs & {"number", "recurs"}:
        return False
    if "sentence" in signs:  # a survey's question above its answers, or a label that occurs once
        return None if len(signs) > 1 else False
    return True if signs else None


def _is_lone_name(cell: str, below: Sequence[str]) -> bool | None:
    """Whether the top of a single column names it. A text may well be as short as a name."""
    if cell in ("0", "x") or ("_" in cell and cell.isidentifier()):  # pandas's name, and R's
        return True
    stands_out = len(below) > 4 and sum(map(_is_sentence, below)) > 0.9 * len(below)
    return None if stands_out and not _is_sentence(cell) else False


def _is_figure(cell: str) -> bool:
    return is_number(cell) or is_date(cell)


def _is_sentence(cell: str) -> bool:
    return word_count(cell) >= 3 or cell.rstrip().endswith((".", "!", "?"))


def _recurs(rows: Sequence[Row], at: int, column: int) -> bool:
    """Whether a cell's value is in its column of another row, other than a repeated header."""
    key = label_key(rows[at][column])
    cells = {row[column] for row in rows if len(row) > column and row != rows[at]}
    return bool(key) and any(
        len(c.strip()) < 2 * len(key) + 3 and label_key(c) == key for c in cells
    )


def _numbered(rows: Sequence[Row]) -> bool:
    """Whether rows start with a number of their own, and do not merely end with a separator."""
    distinct = len({row[0] for row in rows if row[0].isdecimal()})
    return distinct == len(rows) and sum(bool(row[-1].strip()) for row in rows) > len(rows) / 2


def _filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))
