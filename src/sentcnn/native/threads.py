"""Run kernels side by side on Python threads.

Numba's own threading layers are either not thread-safe or not fork-safe. Kernels release the GIL,
so a plain pool is both.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cache
from numbers import Integral
from typing import TypeVar

from sentcnn.errors import InputError

T = TypeVar("T")


def count_threads(threads: int | None) -> int:
    """The number of threads to use: every core that this process may run on, unless fewer."""
    if threads is not None and (not isinstance(threads, Integral) or threads < 1):
        raise InputError(f"threads is {threads!r}. Give 1 or more, or None for every core.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(int(threads or cores or 1), cores or 1)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="sentcnn")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # threads do not survive a fork


def for_each(work: Callable[[T], object], parts: Iterable[T], threads: int) -> None:
    """Call `work` on every part, on up to `threads` threads, of which the caller's is one."""
    waiting = deque(parts)

    def drain() -> None:
        try:
            while True:
                try:
                    part = waiting.popleft()
                except IndexError:
                    return
                work(part)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the other threads stop too

    helpers: list[Future[None]] = []
    if (wanted := min(threads, len(waiting)) - 1) > 0:
        with suppress(RuntimeError):  # no thread can start, as once the main one has returned
            helpers.extend(_pool().submit(drain) for _ in range(wanted))
    try:
        drain()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        if started:
            wait(started)
    for helper in started:
        helper.result()
