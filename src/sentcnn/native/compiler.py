"""The decorators that compile Python functions with Numba.

Kernels check no bounds, allocate nothing and count no references. Their callers validate the
input and own every buffer.
"""

import contextlib
import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache

from sentcnn.native import compile_listeners

F = TypeVar("F", bound=Callable[..., Any])

# Inside a kernel, `int` leaves a narrow or unsigned integer as it is. This widens it.
signed = cast(type[int], np.int64)

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _source_stamp(module: Any) -> str:
    """A hash of a module's source and of each module of ours that it takes compiled code from."""
    helpers = {
        inspect.getmodule(getattr(value, "py_func", value))
        for value in vars(module).values()
        if hasattr(value, "py_func") or inspect.isfunction(value) or inspect.ismodule(value)
    }
    ours = [m for m in helpers if m and m is not module and m.__name__.startswith("sentcnn.")]
    stamps = "".join(sorted(map(_source_stamp, ours)))
    return hashlib.sha256(Path(module.__file__).read_bytes() + stamps.encode()).hexdigest()


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """Numba's disk cache, made to notice a change in a helper from another file."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        stamp = _source_stamp(inspect.getmodule(self._py_func))
        return (*super()._index_key(signature, codegen), stamp)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Numba's own version first imports its whole compiler, which cached code does not need.
        compiled = self._load_overload(signature, target_context)
        while compiled is None and compile_listeners:
            compile_listeners.pop()()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs the next process a compile, no more
            super().save_overload(signature, compiled)


def _compile_cached(function: F, nogil: bool) -> F:
    dispatcher = numba.njit(nogil=nogil, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
        dispatcher._cache = _KernelCache(function)
    return cast(F, dispatcher)


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL."""
    return _compile_cached(function, nogil=True)


def gil_kernel(function: F) -> F:
    """Compile a function that Python calls and that reads Python objects, so keeps the GIL."""
    return _compile_cached(function, nogil=False)


def inline(function: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def unchecked(function: F, *example: Any) -> F:
    """A kernel's machine code for arguments of exactly the example's types.

    Calling it skips Numba's look at each argument's type, which costs more than a short text does.
    """
    return cast(F, cast(Any, function).compile(tuple(map(numba.typeof, example))))
