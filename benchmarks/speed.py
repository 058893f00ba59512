"""Speed beside fastText, model2vec, an SVM and PyTorch, in one run.

    SENTCNN_DATA=/path/to/data python benchmarks/speed.py [--only PART...] [--plot OUT.png]

The process is held to one core, except to compare two threads with one. Contestants take turns,
from newly made strings, and a figure is the median of the rounds. Linux only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean, geometric_mean, median
from timeit import timeit

CORES = sorted(os.sched_getaffinity(0))
os.sched_setaffinity(0, CORES[:1])  # before any library counts the cores

from corpora import read  # noqa: E402
from peers import PEERS, Sentcnn, accuracy, train_wildml_in_pytorch  # noqa: E402

import sentcnn  # noqa: E402

MAIN = ["trec", "mr", "banking77"]
CHARACTERS = 5_000_000  # in a timed list
ROUNDS = 5


def race(calls, rounds=ROUNDS):
    """Median seconds for each of some (function, maker of its argument) pairs, taken in turns."""
    seconds = {name: [] for name in calls}
    for _ in range(rounds):
        for name, (call, make) in calls.items():
            argument = make()
            # As `timeit` does, with the collector off: in a process this large its passes would
            # count most against fastText, which makes several objects for each text.
            seconds[name].append(timeit(partial(call, argument), number=1))
    return {name: median(values) for name, values in seconds.items()}


@cache
def trained(peer_name, name):
    peer, (texts, labels) = PEERS[peer_name](), read(name, "train")
    peer.seconds = race(
        {"": (partial(peer.train, labels=labels), partial(peer.prepare, texts))}, 1
    )[""]
    peer.predict(peer.prepare(texts[:100]))
    return peer


def texts_of(name):
    """Every row of a set, test rows first, repeated up to CHARACTERS."""
    texts = read(name, "test", "train")[0]
    count = len(texts) * CHARACTERS // sum(map(len, texts))
    return (texts * (1 + count // len(texts)))[:count]


def report(title, rates, unit="texts/s"):
    ours, *others = rates.items()
    against = (f"{name} {rate:,.0f} ({ours[1] / rate:.2f}x)" for name, rate in others)
    print(f"{title:32} {ours[0]} {ours[1]:,.0f} {unit};", "; ".join(against), flush=True)


@cache
def rates(name, method):
    peer_names = PEERS if name in MAIN else ["sentcnn", "fastText"]
    calls, counts = {}, {}
    for peer_name in peer_names:
        peer, texts = trained(peer_name, name), texts_of(name)
        texts = texts[:3000] if peer_name == "SVM" else texts
        calls[peer_name] = getattr(peer, method), partial(peer.prepare, texts)
        counts[peer_name] = len(texts)
    return {peer: counts[peer] / seconds for peer, seconds in race(calls).items()}


def lists():
    for name in [*MAIN, "imdb_5k", "zh_waimai", "de_germeval18"]:
        report(f"predict, {name}", rates(name, "predict"))
    for name in MAIN:
        report(f"predict_proba, {name}", rates(name, "probabilities"))


def single():
    for name in MAIN:
        texts = texts_of(name)[:10_000]
        ours, theirs = trained("sentcnn", name), trained("fastText", name)
        calls = {
            "sentcnn": (
                lambda texts, predict=ours.model.predict: [predict([text]) for text in texts],
                partial(ours.prepare, texts),
            ),
            "fastText": (
                lambda texts, predict=theirs.model.predict: [predict(text) for text in texts],
                partial(theirs.prepare, texts),
            ),
        }
        report(f"one text a call, {name}", {k: len(texts) / v for k, v in race(calls).items()})


def explain():
    for name in MAIN:
        texts, peer = texts_of(name)[:20_000], trained("sentcnn", name)
        calls = {
            "top phrase": partial(peer.model.explain, top=1),
            "in full": peer.model.explain,
            "predict": peer.model.predict,
        }
        seconds = race({k: (call, partial(peer.prepare, texts)) for k, call in calls.items()})
        report(f"explain, {name}", {k: len(texts) / v for k, v in seconds.items()})


def training():
    for name in [*MAIN, "swda"]:
        trained("sentcnn", MAIN[0])  # so that the kernels are compiled
        texts, labels = read(name, "train")
        peers = {k: PEERS[k]() for k in ("sentcnn", "fastText")}
        calls = {
            k: (partial(peer.train, labels=labels), partial(peer.prepare, texts))
            for k, peer in peers.items()
        }
        seconds = race(calls, 1 if name == "swda" else 3)
        if name in MAIN:  # these two are timed once
            seconds |= {k: trained(k, name).seconds for k in ("model2vec", "SVM")}
        cells = (f"{k} {v:.2f} s ({v / seconds['sentcnn']:.2f}x)" for k, v in seconds.items())
        print(f"{'train, ' + name:32}", "; ".join(cells), flush=True)


def wildml():
    texts, labels = read("mr", "train")
    ours = partial(sentcnn.train, labels=labels, preset="wildml", threads=1)
    ours(texts, epochs=0.1)
    epochs = {"sentcnn": 10, "PyTorch": 1}
    calls = {
        "sentcnn": (partial(ours, epochs=epochs["sentcnn"]), texts.copy),
        "PyTorch": (partial(train_wildml_in_pytorch, labels=labels, epochs=1), texts.copy),
    }
    report("train wildml, mr", {k: epochs[k] * len(texts) / v for k, v in race(calls, 3).items()})


def threads():
    os.sched_setaffinity(0, CORES[:2])
    for name in MAIN:
        texts, peer = texts_of(name) * 4, trained("sentcnn", name)
        models = {f"{count} threads": replace(peer.model, threads=count) for count in (2, 1)}
        calls = {k: (model.predict, partial(peer.prepare, texts)) for k, model in models.items()}
        report(f"predict, {name}", {k: len(texts) / v for k, v in race(calls, 7).items()})
    texts, labels = read("swda", "train")
    trainers = {f"{count} threads": Sentcnn(threads=count) for count in (2, 1)}
    calls = {k: (partial(peer.train, labels=labels), texts.copy) for k, peer in trainers.items()}
    report("train, swda", {k: len(texts) / v for k, v in race(calls, 3).items()}, "rows/s")
    os.sched_setaffinity(0, CORES[:1])


def start():
    program = (
        "import re, sys, sentcnn; sentcnn.load(sys.argv[1]).predict(['hello']);"
        r"print(int(re.search(r'VmHWM:\s*(\d+)', open('/proc/self/status').read())[1]) // 1024)"
    )
    with tempfile.TemporaryDirectory() as scratch:
        path, example = Path(scratch, "model"), Path(__file__).parents[1] / "examples/support"
        command = [sys.executable, "-m", "sentcnn"]
        run = partial(subprocess.check_output, text=True, stderr=subprocess.DEVNULL)
        for name in ("banking77", "de_germeval18"):
            trained("sentcnn", name).model.save(path)
            arguments = [sys.executable, "-c", program, path]
            seconds = race({"": (run, arguments.copy)})[""]
            print(f"{'first answer, ' + name:32} {seconds:.2f} s, {run(arguments).strip()} MB")
        print(f"{'--help':32} {race({'': (run, [*command, '--help'].copy)})['']:.2f} s")
        cold = partial(run, env=os.environ | {"NUMBA_CACHE_DIR": scratch})
        train = [*command, "train", example / "train.csv", "-o", path]
        print(f"{'first train ever':32} {race({'': (cold, train.copy)}, 1)['']:.1f} s")
        print(f"{'then first answer ever':32} {race({'': (cold, arguments.copy)}, 1)['']:.1f} s")


def bandwidth():
    """The table's bytes that a prediction reads, against merely reading the same rows."""
    import numba
    import numpy as np

    @numba.njit
    def touch(table, ids):
        total = np.int64(0)
        for token in ids:
            for line in range(0, table.shape[1], 8):
                total ^= table[token, line]
        return total

    for name in MAIN:
        model, texts = trained("sentcnn", name).model, texts_of(name)
        ids, table = model.tokenizer.encode(texts).ids, model._engine._folded.table
        rows = table.reshape(len(table), -1).view(np.int64)
        calls = {
            "whole": (model.predict, texts.copy),
            "tokenizer": (model.tokenizer.encode, texts.copy),
            "touch": (partial(touch, rows), ids.copy),
        }
        seconds, size = race(calls), len(ids) * table[0].nbytes / 1e9
        network = seconds["whole"] - seconds["tokenizer"]
        print(
            f"{'table reads, ' + name:32} {size / network:.0f} GB/s after the tokenizer's share; "
            f"touching each cache line and no more, {size / seconds['touch']:.0f} GB/s"
        )


def plot(path):
    from matplotlib.figure import Figure

    figure = Figure((6.4, 3.4), layout="constrained")
    axes = figure.subplots()
    for peer in PEERS:
        speed = geometric_mean(rates(name, "predict")[peer] for name in MAIN)
        score = fmean(accuracy(trained(peer, name), *read(name, "test")) for name in MAIN)
        axes.scatter(speed, score, 70, "#c2410c" if peer == "sentcnn" else "#64748b")
        axes.annotate(peer, (speed, score), (0, 8), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="texts a second, on one core", ylabel="test accuracy, %")
    axes.set_title("Means over " + ", ".join(MAIN), loc="left", fontsize="medium")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(0.12, 0.18)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=130)


PARTS = {
    f.__name__: f for f in (lists, single, explain, training, wildml, threads, start, bandwidth)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    for part in arguments.only:
        PARTS[part]()
    if arguments.plot:
        plot(arguments.plot)
