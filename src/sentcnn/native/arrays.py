"""The array types that kernels take, and allocation that suits vector loads."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Shorts = NDArray[np.int16]
Bytes = NDArray[np.uint8]
SignedBytes = NDArray[np.int8]
Bools = NDArray[np.bool_]

CACHE_LINE = 64


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeros that start on a cache line: a load that straddles two lines costs two."""
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + CACHE_LINE, np.uint8)
    skip = -memory.ctypes.data % CACHE_LINE
    return memory[skip : skip + size].view(dtype).reshape(shape)


def padded(values: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """An aligned copy of `values`, filled out with zeros to `shape`."""
    result = aligned_zeros(shape, values.dtype)
    result[tuple(map(slice, values.shape))] = values
    return result


def offsets_of(lengths: NDArray[Any]) -> Longs:
    """Where each of some runs of these lengths starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def round_to_bytes(rows: NDArray[Any]) -> tuple[SignedBytes, Floats]:
    """Each row as bytes times a scale of its own."""
    scales = (np.abs(rows).max(axis=1) / 127).astype(np.float32)
    return np.rint(rows / np.where(scales > 0, scales, 1)[:, None]).astype(np.int8), scales


def first_of_each(keys: NDArray[Any]) -> Longs:
    """Where each distinct key first occurs, in order."""
    return np.sort(np.unique(keys, return_index=True)[1])
