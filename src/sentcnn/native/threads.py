"""Run kernels side by side on Python threads.

Numba's own threading layers are either not thread-safe or not fork-safe. Kernels release the GIL,
so a plain pool is both.
"""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import cache
from itertools import islice
from numbers import Integral
from queue import SimpleQueue
from threading import Thread
from time import perf_counter
from typing import TypeVar

from sentcnn.errors import InputError
from sentcnn.native.compiler import kernel

T = TypeVar("T")

_AWAKE_SECONDS = 5e-4


def count_threads(threads: int | None) -> int:
    """The number of threads to use: every core that this process may run on, unless fewer."""
    if threads is not None and (not isinstance(threads, Integral) or threads < 1):
        raise InputError(f"threads is {threads!r}. Give 1 or more, or None for every core.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(int(threads or cores or 1), cores or 1)


@kernel
def _pause(turns: int) -> int:
    """Keep this core busy for a few microseconds, without the GIL."""
    for _ in range(turns):
        turns = (turns * turns) ^ (turns >> 7)
    return turns


def _stay_awake_until(ready: Callable[[], bool]) -> None:
    """Waking a thread takes a tenth of a training step, so wait awake for a moment first."""
    deadline = perf_counter() + _AWAKE_SECONDS
    while not ready() and perf_counter() < deadline:
        _pause(4000)


class _Pool:
    """Like a `ThreadPoolExecutor`, but its threads stay awake between jobs that come close."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Callable[[], None], Future[None]]] = SimpleQueue()
        self._threads = 0

    def submit(self, job: Callable[[], None], count: int) -> list[Future[None]]:
        with suppress(RuntimeError):  # no thread can start, so the caller does the work
            while self._threads < count:
                self._threads += 1
                Thread(target=self._serve, name="sentcnn", daemon=True).start()
        futures: list[Future[None]] = [Future() for _ in range(count)]
        for future in futures:
            self._jobs.put((job, future))
        return futures

    def _serve(self) -> None:
        while True:
            self._run(*self._jobs.get())
            _stay_awake_until(lambda: not self._jobs.empty())

    @staticmethod
    def _run(job: Callable[[], None], future: Future[None]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                job()
                future.set_result(None)
            except BaseException as error:
                future.set_exception(error)


_pool = cache(_Pool)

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

    count = min(threads, len(waiting)) - 1
    if count < 1:
        drain()
        return
    with _helped(drain, count):
        drain()


def one_ahead(items: Iterator[T]) -> Generator[T, None, None]:
    """The items, each made on a helper's thread while the caller works on the one before.

    Close it before whatever `items` reads from. An error comes where its item would have.
    """
    ready: list[T] = []

    def make() -> None:
        ready.extend(islice(items, 1))

    make()
    while ready:
        with _helped(make, 1):
            yield ready.pop(0)
        if not ready:  # no helper was free, or that was the last
            make()


@contextmanager
def _helped(job: Callable[[], None], count: int) -> Iterator[None]:
    """Offer a job to `count` helpers while the block runs, then wait for those that took it."""
    _pause(0)  # so that no helper is ever the one to load or compile it, as at a fork or at exit
    helpers = _pool().submit(job, count)
    try:
        yield
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        for helper in started:
            _stay_awake_until(helper.done)
            helper.exception()
    for helper in started:
        helper.result()
