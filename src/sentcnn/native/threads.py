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
from typing import TypeVar

import numpy as np

from sentcnn.errors import InputError
from sentcnn.native import simd
from sentcnn.native.arrays import Longs
from sentcnn.native.compiler import kernel

T = TypeVar("T")

_AWAKE_TURNS = 4_000_000  # about half a millisecond
_UNREAD = np.zeros(1, np.int64)


def count_threads(threads: int | None) -> int:
    """The number of threads to use: every core that this process may run on, unless fewer."""
    if threads is not None and (not isinstance(threads, Integral) or threads < 1):
        raise InputError(f"threads is {threads!r}. Give 1 or more, or None for every core.")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(int(threads or cores or 1), cores or 1)


@kernel
def _stay_awake(signal: Longs, watched: Longs, seen: int) -> None:
    """Raise `signal`, then keep this core busy for a moment, or until `watched` is not `seen`.

    Waking a thread takes a tenth of a training step, and one that finds the GIL taken goes to
    sleep. So threads signal and wait in here, where they do not hold it.
    """
    signal[0] = 1
    for _ in range(_AWAKE_TURNS):
        if simd.reread(watched, 0) != seen:
            return


class _Offer(Future[None]):
    """A job that a helper may take."""

    def __init__(self, job: Callable[[], None]) -> None:
        super().__init__()
        self._job, self.ended = job, np.zeros(1, np.int64)

    def run(self) -> Longs:
        """Run the job unless it was cancelled, and return the signal to raise."""
        if self.set_running_or_notify_cancel():
            try:
                self._job()
                self.set_result(None)
            except BaseException as error:
                self.set_exception(error)
        return self.ended


class _Pool:
    """Like a `ThreadPoolExecutor`, but its threads stay awake between jobs that come close."""

    def __init__(self) -> None:
        self._offers: SimpleQueue[_Offer] = SimpleQueue()
        self._posted = np.zeros(1, np.int64)
        self._threads = 0

    def submit(self, job: Callable[[], None], count: int) -> list[_Offer]:
        with suppress(RuntimeError):  # no thread can start, so the caller does the work
            while self._threads < count:
                self._threads += 1
                Thread(target=self._serve, name="sentcnn", daemon=True).start()
        offers = [_Offer(job) for _ in range(count)]
        for offer in offers:
            self._offers.put(offer)
        self._posted[0] += 1
        return offers

    def _serve(self) -> None:
        while True:
            ended = self._offers.get().run()
            seen = int(self._posted[0]) if self._offers.empty() else -1
            _stay_awake(ended, self._posted, seen)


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
    # No helper must be the one to load or compile this, as it might be at a fork or at exit.
    _stay_awake(_UNREAD, _UNREAD, -1)
    helpers = _pool().submit(job, count)
    try:
        yield
    finally:
        try:
            started = _wait_for(helpers)
        except BaseException:  # Ctrl-C. A helper still inside Arrow at exit aborts the process.
            _wait_for(helpers)
            raise
    for helper in started:
        helper.result()


def _wait_for(helpers: list[_Offer]) -> list[_Offer]:
    """Withdraw the offers that no helper took, and wait for the rest, which are returned."""
    started = [helper for helper in helpers if not helper.cancel()]
    for helper in started:
        _stay_awake(_UNREAD, helper.ended, 0)
        helper.exception()
    return started
