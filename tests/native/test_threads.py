import subprocess
import sys
import threading
from contextlib import closing

import pytest

from sentcnn.native.threads import for_each, one_ahead


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_every_part_is_worked_on_once(threads):
    done = []
    for_each(done.append, range(1000), threads)
    assert sorted(done) == list(range(1000))


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        for_each(lambda part: 1 / (part - 500), range(1000), 2)


@pytest.mark.parametrize("count", [0, 1, 1000])
def test_items_made_ahead_come_in_order(count):
    assert list(one_ahead(iter(range(count)))) == list(range(count))


def test_an_error_ahead_comes_after_the_items_before_it():
    seen = []
    with pytest.raises(ZeroDivisionError):
        seen.extend(one_ahead(6 // (3 - n) for n in range(9)))
    assert seen == [2, 3, 6]


def test_the_next_item_is_made_meanwhile_and_closing_waits_for_it():
    begun, made = threading.Event(), []

    def items():
        yield 1
        begun.set()
        made.append(sum(range(10**6)))
        yield 2

    with closing(one_ahead(items())) as ahead:
        assert next(ahead) == 1
        assert begun.wait(60)
    assert len(made) == 1


def test_ctrl_c_while_waiting_for_a_helper_still_waits_for_it():
    program = """
import signal, threading, time
from sentcnn.native.threads import one_ahead
signal.signal(signal.SIGINT, signal.default_int_handler)
begun, made = threading.Event(), []
def items():
    yield 1
    begun.set()
    time.sleep(0.1)
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    time.sleep(0.1)
    made.append(2)
try:
    for item in one_ahead(items()):
        begun.wait()
except KeyboardInterrupt:
    print(*made)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["2"]


def test_work_is_done_even_after_the_main_thread_has_returned():
    program = """
import threading
from sentcnn.native.threads import for_each
def late():
    threading.main_thread().join()
    done = []
    for_each(done.append, "aa", 2)
    print(*done)
threading.Thread(target=late).start()
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["a", "a"]
