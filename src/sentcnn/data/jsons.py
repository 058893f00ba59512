"""JSON arrays and JSON Lines."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentcnn.data import nested
from sentcnn.data.lines import read_lines, split_plain
from sentcnn.data.names import TEXT_NAMES, name_key
from sentcnn.data.table import Rows, bytes_of
from sentcnn.errors import DataError

Kinds = dict[str, set[type]]  # each key, and the types of its values

_BATCH_ROWS = 8192
_TYPES = {
    frozenset[type]({bool}): pa.bool_(),
    frozenset[type]({int}): pa.int64(),
    frozenset[type]({float}): pa.float64(),
    frozenset[type]({int, float}): pa.float64(),
}


@dataclass(frozen=True)
class JsonRows(Rows):
    """Rows kept as the text of an object each, which is small and is written out as it came."""

    source: str = ""

    def take(self, positions: Any) -> "JsonRows":
        return JsonRows(self.cells.take(positions), self.lines[positions], source=self.source)

    @cached_property
    def records(self) -> list[dict[str, Any]]:
        objects = self.cells.column(0).to_pylist()
        try:  # one call is several times faster than one a line
            records: list[dict[str, Any]] = json.loads(f"[{','.join(objects)}]")
            if len(records) == len(objects):
                return records
        except (ValueError, RecursionError):
            pass
        return [_load(*row, self.source) for row in zip(objects, self.lines, strict=True)]

    def names(self) -> list[str]:
        return nested.paths(self.records)

    def field(self, name: str) -> pa.Array:
        strings = self._strings(name.split("."))
        return nested.pluck(self.records, name) if strings is None else strings

    def _strings(self, keys: list[str]) -> pa.Array | None:
        """A string that every row has, through Arrow's parser: four times as fast as `records`."""
        from pyarrow import json as arrow_json

        kind = pa.string()
        for key in reversed(keys):
            kind = pa.struct([(key, kind)])
        data = bytes_of(self.cells.column(0))[1]
        try:
            table = arrow_json.read_json(
                pa.BufferReader(pa.py_buffer(data)),
                arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                arrow_json.ParseOptions(pa.schema(kind), unexpected_field_behavior="ignore"),
            )
            strings = pc.struct_field(table.to_struct_array(), keys).combine_chunks()
            strings.validate(full=True)
        except (pa.ArrowException, UnicodeError):
            return None
        return strings if len(strings) == len(self) and not strings.null_count else None

    def has_key(self, key: str) -> bool:
        return (
            f'"{key}"'.encode() in bytes_of(self.cells.column(0))[1].tobytes() and key in self.kinds
        )

    @cached_property
    def kinds(self) -> Kinds:
        found = dict.fromkeys(
            (key, str if type(value) is int and value.bit_length() > 53 else type(value))
            for record in self.records
            for key, value in record.items()
        )
        kinds: Kinds = defaultdict(set)
        for key, kind in found:
            kinds[key].add(kind)
        return kinds

    def tabulate(self, kinds: Kinds) -> pa.RecordBatch:
        """A column for each key. Numbers and booleans keep their type; the rest is text."""
        if new := [key for key in self.kinds if key not in kinds]:
            raise DataError(
                f'{self.source}: the key "{new[0]}" first appears after line {self.lines[0] - 1}, '
                "too late to become a column. Use --json, or read from a file."
            )
        columns = {}
        for key, types in kinds.items():
            values = [record.get(key) for record in self.records]
            if kind := _TYPES.get(frozenset(types - {type(None)})):
                columns[key] = pa.array(values, kind)
            else:
                columns[key] = nested.strings(list(map(nested.as_text, values)))
        return pa.record_batch(columns)


def read_json_lines(name: str, blocks: Iterator[bytes]) -> Iterator[Rows]:
    for rows in read_lines(blocks, split_plain):
        objects = pc.utf8_trim_whitespace(rows.cells.column(0))
        filled = pc.binary_length(objects).to_numpy() > 0
        objects, lines = objects.filter(filled), rows.lines[filled]
        if not pc.all(pc.and_(pc.starts_with(objects, "{"), pc.ends_with(objects, "}"))).as_py():
            values = (_load(*row, name) for row in zip(objects.to_pylist(), lines, strict=True))
            objects = nested.strings(list(map(_as_object, values)))
        yield _rows(objects, lines, name)


def read_json(name: str, blocks: Iterator[bytes]) -> Iterator[Rows]:
    document = _load(b"".join(blocks).decode().rstrip() or "[]", 1, name)
    if isinstance(document, dict):
        document = _rows_in(document)
    if not isinstance(document, list):
        raise DataError(
            f"{name} does not hold one array of rows. Save it as an array with an object for "
            "each row, or as JSON Lines."
        )
    for start in range(0, len(document), _BATCH_ROWS):
        objects = [_as_object(value) for value in document[start : start + _BATCH_ROWS]]
        yield _rows(nested.strings(objects), range(start + 1, start + 1 + len(objects)), name)


def _rows_in(document: dict[str, Any]) -> list[Any] | None:
    """The rows in an object: under one key, as pandas lays them out, or the object itself."""
    values = list(document.values())
    kinds = set(map(type, values))
    if kinds == {list} and {"columns", "data"} <= document.keys():
        names = list(map(str, document["columns"]))
        if all(type(row) is list and len(row) == len(names) for row in document["data"]):
            return [dict(zip(names, row, strict=True)) for row in document["data"]]
    if kinds == {dict} and all(key.isdecimal() for value in values for key in value):
        index = dict.fromkeys(key for value in values for key in value)
        return [{name: column.get(key) for name, column in document.items()} for key in index]
    if kinds == {dict} and all(map(str.isdecimal, document)):
        return values
    tables = _tables(document)
    if type(document.get("text")) is str or (str in kinds and not tables):
        return [document]
    named = any(name_key(key) in names for key in document for names in TEXT_NAMES)
    if kinds == {list} and named and not tables and len(set(map(len, values))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    return tables[0] if len(tables) == 1 else None


def _tables(document: dict[str, Any]) -> list[list[Any]]:
    """The outermost lists of objects, however deep an API has wrapped them."""
    found = [v for v in document.values() if type(v) is list and v and type(v[0]) is dict]
    return found or [rows for v in document.values() if type(v) is dict for rows in _tables(v)]


def _rows(objects: pa.Array, numbers: Any, name: str) -> JsonRows:
    cells = pa.record_batch({"json": objects})
    return JsonRows(cells, np.array(numbers, np.int64), source=name)


def _as_object(value: Any) -> str:
    if isinstance(value, list):
        value = {f"column_{position}": item for position, item in enumerate(value, 1)}
    return nested.dump(value if isinstance(value, dict) else {"text": value})


def _load(text: str, line: int, name: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise DataError(
            f"{name}, line {line + error.lineno - 1}, column {error.colno}: this is not valid "
            f"JSON ({error.msg.removesuffix(' at')}). Mend the line, or name another --format."
        ) from error
    except (ValueError, RecursionError) as error:
        raise DataError(f"{name}, line {line}: cannot read this JSON ({error}).") from error
