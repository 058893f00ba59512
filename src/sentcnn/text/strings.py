"""Users' texts, in any container, as UTF-8 that kernels can read where it lies.

Joining and encoding a batch would cost a fifth of a prediction, all of it holding the GIL. Python
and Arrow both keep UTF-8 already, so a kernel is given each text's address and size instead.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn

import numpy as np
from numba import types

from sentcnn.errors import InputError
from sentcnn.limits import MAX_TEXT_BYTES
from sentcnn.native import simd
from sentcnn.native.arrays import Longs
from sentcnn.native.compiler import gil_kernel

_list_item = types.ExternalFunction("PyList_GetItem", types.intp(types.intp, types.intp))
_utf8 = types.ExternalFunction(
    "PyUnicode_AsUTF8AndSize", types.intp(types.intp, types.CPointer(types.int64))
)
_clear_error = types.ExternalFunction("PyErr_Clear", types.void())

_RUN_TEXTS, _RUN_BYTES = 2048, 2**18
_SURROGATE = re.compile("[\ud800-\udfff]")


@gil_kernel
def _locate(
    texts: int,  # the id of a list
    first: int,
    places: Longs,  # (texts, 2), out: each text's address and size
    row: int,
) -> int:
    """Fill `places` from `row` on, up to the first item that is not UTF-8 text within the limit."""
    while row < len(places):
        places[row, 0] = _utf8(_list_item(texts, first + row), simd.pointer(places, (row, 1)))
        if places[row, 0] == 0 or places[row, 1] > MAX_TEXT_BYTES:
            _clear_error()
            break
        row += 1
    return row


def is_missing(value: object) -> bool:
    """Whether a value is None, NaN, or pandas's NA or NaT."""
    return not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")


def _refuse(index: int, item: object) -> NoReturn:
    if is_missing(item):
        raise InputError(f'texts[{index}] is missing ({item!r}). Drop the row, or give "".')
    raise InputError(
        f"texts[{index}] is {type(item).__name__} ({repr(item)[:60]}), not a string. "
        "Give one string for each text."
    )


def _refuse_size(index: int, size: int) -> NoReturn:
    raise InputError(
        f"texts[{index}] has {size:,} bytes, and the limit is {MAX_TEXT_BYTES:,}. Split it up."
    )


class Texts:
    """A list of strings. Its texts stay in place for as long as this object lives."""

    __slots__ = ("_items", "count")

    def __init__(self, items: list[str]) -> None:
        self._items = items  # no one else holds this list
        self.count = len(items)

    def places(self, start: int, stop: int) -> Longs:
        """The address and size of each of `texts[start:stop]`, as (texts, 2)."""
        count = min(stop, self.count) - start
        places = np.empty((count, 2), np.int64)
        row = 0
        while (row := _locate(id(self._items), start, places, row)) < count:
            item = self._items[start + row]
            if not isinstance(item, str):
                _refuse(start + row, item)
            if places[row, 0]:
                _refuse_size(start + row, places[row, 1])
            # UTF-8 has no surrogates. An invisible character in its place keeps the offsets.
            self._items[start + row] = _SURROGATE.sub("\0", item)
        return places

    def runs(self) -> Iterator[Longs]:
        """The places of all the texts, a few hundred kilobytes or one longer text at a time."""
        for start in range(0, self.count, _RUN_TEXTS):
            places = self.places(start, start + _RUN_TEXTS)
            runs = np.cumsum(places[:, 1]) // _RUN_BYTES
            if runs[-1]:
                yield from np.split(places, np.flatnonzero(np.diff(runs)) + 1)
            else:
                yield places


class _ArrowTexts(Texts):
    """An Arrow array of strings."""

    __slots__ = ("_array", "_places")

    def __init__(self, array: Any) -> None:
        self._array, self.count = array, len(array)  # the array owns the memory
        if array.null_count:
            _refuse(array.to_pylist().index(None), None)
        rest = self._places = np.empty((self.count, 2), np.int64)
        for chunk in filter(len, getattr(array, "chunks", [array])):
            _, offsets, content = chunk.buffers()
            width = np.int32 if str(array.type) == "string" else np.int64
            bounds = np.frombuffer(offsets, width, chunk.offset + len(chunk) + 1)[chunk.offset :]
            places, rest = rest[: len(chunk)], rest[len(chunk) :]
            places[:, 0] = bounds[:-1].astype(np.int64) + (content.address if content else 0)
            places[:, 1] = np.diff(bounds)
        for index in np.flatnonzero(self._places[:, 1] > MAX_TEXT_BYTES):
            _refuse_size(int(index), self._places[index, 1])

    def places(self, start: int, stop: int) -> Longs:
        return self._places[start:stop]


def as_list(values: Iterable[Any], name: str = "texts") -> list[Any]:
    """A new list of plain Python values, from any one-dimensional container."""
    if isinstance(values, str | bytes):
        raise InputError(f"{name} is a single string. Wrap it in a list: [{values[:40]!r}].")
    if len(shape := getattr(values, "shape", (0,))) != 1:
        raise InputError(f"{name} has the shape {tuple(shape)}. Give a single column.")
    if isinstance(values, Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{name} is {type(values).__name__}. Give a list or another sequence.")
    for method in ("to_pylist", "to_list", "tolist"):  # Arrow; pandas and Polars; NumPy
        if hasattr(values, method):
            return list(getattr(values, method)())
    return list(values)


def as_texts(texts: Iterable[str]) -> Texts:
    """Take any iterable of strings. Columns that Arrow holds are not copied into Python."""
    if type(texts) is list:
        return Texts(texts.copy())
    column: Any = texts
    if hasattr(getattr(column, "array", None), "_pa_array"):  # pandas
        column = column.array.__arrow_array__()
    elif hasattr(column, "__arrow_c_stream__") and str(getattr(column, "dtype", "")) == "String":
        column = column.to_arrow()  # Polars
    if str(getattr(column, "type", "")) in ("string", "large_string"):
        return _ArrowTexts(column)
    return Texts(as_list(texts))


def as_strings(texts: Iterable[str]) -> list[str]:
    """A new list of the texts, each checked as `Texts.places` checks it."""
    strings = as_list(texts)
    Texts(strings.copy()).places(0, len(strings))
    return strings
