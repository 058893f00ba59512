"""A model works the same after `fork` and from many threads. Each test has a new process, so that
the first use is really the first."""

import json
import os
import pickle
import subprocess
import sys
from dataclasses import asdict

import pytest

START = """
import json, os, pickle, signal, sys, threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
import sentcnn

path, texts = sys.argv[1], json.load(sys.stdin)

def answers(model):
    many = model.predict_proba(texts * 100)  # enough to be shared among the model's threads
    assert many.tobytes() == many[: len(texts)].tobytes() * 100
    alone = [model.predict([text])[0] for text in texts]
    return [alone, many[: len(texts)].tolist(), list(map(asdict, model.explain(texts)))]

def at_once(work):
    barrier = threading.Barrier(8)
    def released(_):
        barrier.wait()
        return work()
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(released, range(8)):
            print(json.dumps(result))

def in_children(work):
    for _ in range(2):
        if not (child := os.fork()):
            signal.alarm(120)  # a deadlock ends as a failure
            print(json.dumps(work()), flush=True)
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
"""

THREADS = {
    "each_loads_its_own": "at_once(lambda: answers(sentcnn.load(path)))",
    "all_share_one_not_yet_folded": """
model = pickle.loads(open(path + ".pickle", "rb").read())
at_once(lambda: answers(model))
""",
}
FORKS = {
    "parent_has_used_its_threads": """
model = sentcnn.load(path)
answers(model)
in_children(lambda: answers(model))
""",
    "parent_is_predicting": """
model = sentcnn.load(path)
answers(model)
def keep_busy():
    while True:
        model.predict(texts * 100)
threading.Thread(target=keep_busy, daemon=True).start()
in_children(lambda: answers(model))
os._exit(0)
""",
    "child_is_first_to_predict": """
model = pickle.loads(open(path + ".pickle", "rb").read())
in_children(lambda: answers(model))
""",
}


@pytest.fixture
def agrees(support_model, example, tmp_path):
    """Whether a script prints this process's answers, so many times."""
    model, texts = support_model, example("test")[0]
    model.save(tmp_path / "model")
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(model))
    explanations = list(map(asdict, model.explain(texts)))
    expected = [model.predict(texts), model.predict_proba(texts).tolist(), explanations]

    def check(script, times):
        command = [sys.executable, "-c", START + script, tmp_path / "model"]
        done = subprocess.run(
            command, input=json.dumps(texts), capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stderr
        return list(map(json.loads, done.stdout.splitlines())) == [expected] * times

    return check


@pytest.mark.parametrize("case", THREADS)
def test_eight_threads_that_start_at_once_all_get_the_right_answers(agrees, case):
    assert agrees(THREADS[case], times=8)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.parametrize("case", FORKS)
def test_a_forked_child_gets_the_right_answers(agrees, case):
    assert agrees(FORKS[case], times=2)
