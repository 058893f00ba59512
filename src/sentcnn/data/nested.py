"""Dotted paths through nested objects and lists, as JSON and Parquet hold them."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sentcnn.data.labels import as_flag

Value = str | list[str] | None

dump = json.JSONEncoder(ensure_ascii=False, default=str).encode


def paths(records: Iterable[dict[str, Any]]) -> list[str]:
    """The path to every plain value, and to every object of name to 0 or 1. Lists add no step."""
    found: dict[str, None] = {}

    def walk(value: Any, path: str) -> None:
        if isinstance(value, list):
            for item in value or [None]:
                walk(item, path)
        elif isinstance(value, dict):
            if _chosen(value) is not None:
                found[path] = None
            for key, item in value.items():
                walk(item, f"{path}.{key}")
        else:
            found[path] = None

    for record in records:
        for key, value in record.items():
            walk(value, key)
    return list(found)


def pluck(records: Sequence[dict[str, Any]], path: str) -> pa.Array:
    """What each record has at `path`: a string each, or a list each if any has a list."""
    values = [
        value if type(value := record.get(path)) is str else _follow(record, path)
        for record in records
    ]
    if not any(isinstance(value, list) for value in values):
        return strings(values)
    lists = [([value] if value else None) if isinstance(value, str) else value for value in values]
    return pa.array(
        [value and [_encodable(item) for item in value] for value in lists], pa.list_(pa.string())
    )


def _follow(value: Any, path: str | None) -> Value:
    if isinstance(value, list):
        found = [item for item in (_follow(item, path) for item in value) if item is not None]
        if path is not None and not found:  # no annotation, as against one that chose nothing
            return None
        return [text for item in found for text in ([item] if isinstance(item, str) else item)]
    if not isinstance(value, dict):
        return as_text(value) if path is None else None
    if path is None:
        return _chosen(value)
    if path in value:
        return _follow(value[path], None)
    for dot in re.finditer(r"\.", path):  # a key may hold dots itself
        if path[: dot.start()] in value:
            return _follow(value[path[: dot.start()]], path[dot.end() :])
    return None


def _chosen(flags: dict[str, Any]) -> list[str] | None:
    """The names that are set in an object of name to 0 or 1, or None if it is not one."""
    chosen = []
    for name, value in flags.items():
        if value is None:  # Parquet fills in the names that a row lacks
            continue
        flag = as_flag(str(value)) if isinstance(value, str | int | float) else None
        if flag is None:
            return None
        if flag:
            chosen.append(name)
    return chosen


def as_text(value: Any) -> str | None:
    """A value as a cell's text: JSON for all but strings, and None for null and NaN."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | int | float | list | dict):
        return dump(value) if value == value else None
    return str(value)


def as_json(column: pa.Array) -> pa.Array:
    """Each value of a nested column as JSON, and null where it is null."""
    if not is_list_of_strings(column):
        return strings([None if value is None else dump(value) for value in column.to_pylist()])
    names = column.values.dictionary_encode()  # labels, most often, so spell each only once
    spelt = strings(list(map(dump, names.dictionary.to_pylist()))).take(names.indices)
    lists = pa.ListArray.from_arrays(column.offsets, spelt)
    joined = pc.binary_join_element_wise("[", pc.binary_join(lists, ", "), "]", "")
    return pc.if_else(column.is_valid(), joined, None)


def is_list_of_strings(column: pa.Array) -> bool:
    return bool(column.type == pa.list_(pa.string()) and not column.values.null_count)


def strings(values: Sequence[Any]) -> pa.Array:
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:
        return pa.array([value and _encodable(value) for value in values], pa.string())


def _encodable(text: str) -> str:
    """JSON can hold half of an emoji, which UTF-8 cannot."""
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)
