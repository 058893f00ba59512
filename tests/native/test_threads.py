import subprocess
import sys

import pytest

from sentcnn.native.threads import for_each


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_every_part_is_worked_on_once(threads):
    done = []
    for_each(done.append, range(1000), threads)
    assert sorted(done) == list(range(1000))


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        for_each(lambda part: 1 / (part - 500), range(1000), 2)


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
