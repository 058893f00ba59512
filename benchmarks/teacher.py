"""Test accuracy and prediction rate of a taught model beside the default, as a Markdown table.

    SENTCNN_DATA=/path/to/data python benchmarks/teacher.py [--sets NAME...] [--seeds N...]

The teacher is given the training file and no other text. The first run takes minutes for each set;
later ones find the teacher's work in the cache. With --held-out, no test row is read.
"""

import argparse
import time
from dataclasses import replace
from statistics import fmean

import numpy as np
from corpora import read

import sentcnn
from sentcnn.training.api import fit

COLUMNS = [
    "teacher, held out",
    "taught, held out",
    "default, test",
    "taught, test",
    "rate",
    "CPU s",
]


def percent_right(answers, labels):
    return 100 * fmean(answer == label for answer, label in zip(answers, labels, strict=True))


def relative_rate(model, other, texts):
    """On one thread, the best of five turns each."""
    models, texts = [replace(m, threads=1) for m in (model, other)], texts * (50_000 // len(texts))
    seconds = np.empty((5, 2))
    for turn, which in np.ndindex(seconds.shape):
        start = time.process_time()
        models[which].predict_proba(texts)
        seconds[turn, which] = time.process_time() - start
    return seconds[:, 1].min() / seconds[:, 0].min()


def measure(name, seed, arguments):
    texts, labels = read(name, "train")
    options = {"seed": seed, "threads": arguments.threads}
    start = time.process_time()
    taught = fit(texts, labels, teacher=arguments.teacher, device=arguments.device, **options)
    seconds = time.process_time() - start
    model, default = taught.model, sentcnn.train(texts, labels, **options)
    answers = [model.labels[column] for column in taught.held_out_probabilities.argmax(axis=1)]
    tested = [np.nan, np.nan]
    if not arguments.held_out:
        test_texts, test_labels = read(name, "test")
        tested = [percent_right(m.predict(test_texts), test_labels) for m in (default, model)]
    return [
        100 * model.info["teacher"]["held_out_accuracy"],
        percent_right(answers, taught.held_out_labels),
        *tested,
        relative_rate(model, default, texts),
        seconds,
    ]


def print_row(name, values):
    *accuracies, rate, seconds = values
    cells = [name, *(f"{value:.1f}" for value in accuracies), f"{rate:.2f}", f"{seconds:.0f}"]
    print("|", " | ".join(cells), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sets", nargs="+", default=["trec", "sst2", "cr"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--teacher", default="intfloat/e5-small-v2")
    parser.add_argument("--device")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--held-out", action="store_true")
    arguments = parser.parse_args()
    print("| |", " | ".join(COLUMNS), "|\n|" + "---|" * (len(COLUMNS) + 1))
    rows = []
    for name in arguments.sets:
        rows.append(np.mean([measure(name, seed, arguments) for seed in arguments.seeds], axis=0))
        print_row(name, rows[-1])
    print_row("mean", np.mean(rows, axis=0))


if __name__ == "__main__":
    main()
