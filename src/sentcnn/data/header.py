"""Where a table starts, and whether its first row names the columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

from sentcnn.data.labels import label_key
from sentcnn.data.names import headings, is_number, name_key, word_count
from sentcnn.data.options import ReadOptions
from sentcnn.errors import DataError

SAMPLE_ROWS = 2000
_TITLE_ROWS = 20  # how far down a header is looked for

Row = Sequence[str]


@dataclass(frozen=True)
class Layout:
    start: int  # the first row of data
    header: list[str]  # a cell for each column, empty where it has no name
    typed: bool  # whether the file has a header
    named: int  # the columns from this one on hold only what spilled into them
    notes: list[str]


def find_layout(name: str, rows: Sequence[Row], options: ReadOptions) -> Layout:
    """Lay out a table from its first rows. Only rows above a header are ever passed over."""
    at = None if options.header is False else _find_header(name, rows, options)
    start = 0 if at is None else at + 1
    data = [row for row in rows[start:] if _filled(row)]
    usual = usual_width(data)
    header = list(rows[at]) if at is not None else [""] * usual if usual > 1 else ["text"]
    if usual == len(header) + 1 and _numbered(data):  # R leaves its row names out of the header
        header.insert(0, "")
    elif all(len(row) > len(header) for row in data) and len(data) > 5:
        header += [""] * (usual - len(header))

    def in_use(column: int) -> bool:
        filled = sum(_filled(row[column : column + 1]) for row in data)
        return bool(header[column].strip()) or filled > len(data) / 2

    named = 1 + max(filter(in_use, range(len(header))), default=0)
    notes = []
    if at is None and data and options.header is None:
        notes.append(f"{name} has no header, so its first row is data. --header overrides that.")
    if titles := sum(map(bool, map(_filled, rows[: at or 0]))):
        notes.append(
            f"Passed over {titles} {'row' if titles == 1 else 'rows'} above the header of {name}."
        )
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
    least = 2 if sum(count > 1 for count in filled) > sum(count == 1 for count in filled) / 2 else 1
    first = next(at for at, count in enumerate(filled) if count >= least)
    known = _known_names(rows, options)
    for at in sorted(range(len(known)), key=lambda at: (-known[at], -filled[at])):
        set_apart = at <= first or (least > 1 and not filled[at - 1])
        if known[at] > 1 or (known[at] and set_apart and filled[at] >= least):
            return at
    # Details of an export, such as its date, end at a blank row.
    for at in range(first + 2, min(len(rows), _TITLE_ROWS // 2)):
        above = ((i, j) for i in range(first, at - 1) for j in range(len(rows[i])))
        after_gap = filled[at] > 1 and not filled[at - 1]
        if after_gap and _is_header(rows, at) and not any(_recurs(rows, *cell) for cell in above):
            return at
    verdict = True if options.header else _is_header(rows, first)
    if verdict is None:
        raise DataError(
            f"Cannot tell whether {name} starts with a header or with data: "
            f"{', '.join(cell[:40] for cell in rows[first][:6])}. Give --header or --no-header."
        )
    return first if verdict else None


def _is_header(rows: Sequence[Row], at: int) -> bool | None:
    """Whether a row is unlike the rows below it. None if that cannot be told."""
    row = [cell.strip() for cell in rows[at]]
    below = [other for other in rows[at + 1 :] if _filled(other) and other != rows[at]]
    numbers = [cell for cell in row if cell]
    if len(numbers) > 1 and numbers == [str(number) for number in range(len(numbers))]:
        return True  # pandas numbers the columns that have no names
    like, unlike, sentence = False, False, False
    for column, cell in enumerate(row):
        values = [other[column] for other in below if _filled(other[column : column + 1])]
        if not cell or not values:
            continue
        if all(map(is_number, values)):
            if not is_number(cell):
                return True
            like = True
        elif _recurs(rows, at, column):
            like = True
        elif word_count(cell) >= 3 or cell[-1] in ".!?":
            sentence = True
        else:
            few = len(values) >= 4 and len(set(values)) <= len(values) / 2
            short = word_count(cell) * 2 <= median(map(word_count, values))
            unlike = unlike or few or short
    if like or not below or len(row) == 1:
        # One column of texts may well start with a short one, but not with a name like this.
        return not like and len(row) == 1 and unlike and "_" in row[0] and row[0].isidentifier()
    if sentence:  # a survey's question above its answers, or a label that occurs once
        return None if unlike else False
    return True if unlike else None


def _recurs(rows: Sequence[Row], at: int, column: int) -> bool:
    """Whether a cell's value is in its column of another row, other than a repeated header."""
    key = label_key(rows[at][column])
    return bool(key) and any(
        len(row) > column and len(row[column]) < 200 and label_key(row[column]) == key
        for row in rows
        if row != rows[at]
    )


def _numbered(rows: Sequence[Row]) -> bool:
    return all(row[0].isdecimal() for row in rows) and len({row[0] for row in rows}) == len(rows)


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)
