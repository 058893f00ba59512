"""How well `find` ranks from five examples, beside TF-IDF cosine, and how long the command takes.

    SENTCNN_DATA=/path/to/data python benchmarks/find.py [--tuning]

A document has one row a line: up to 30 test rows of a label, hidden among all the test rows of the
other labels. The examples are five of the label's training rows. The figure is average precision,
of the best 300 sentences for `find` and of every line for TF-IDF.

Settings were chosen with --tuning, which uses training rows alone and every other label. Without
it the remaining labels are reported, and then all of them.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import corpora
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from sentcnn.analysis import find

EXAMPLES, WANTED = 5, 30
SETS = {"banking77": (0, 1, 3000), "trec": (1, 20, 450)}  # first tuning label, draws, tuning rows


def read(name, split):
    texts, labels = corpora.read(name, split)
    return np.array([[" ".join(text.split()) for text in texts], labels])


def tasks(name, tuning):
    """Each a label, whether it was tuned on, examples, lines, and which lines are wanted."""
    first, draws, others = SETS[name]
    texts, labels = read(name, "train")
    pool, pool_labels = (texts, labels) if tuning else read(name, "test")
    names, random = sorted(set(labels)), np.random.default_rng(0)
    for label in names[first::2] if tuning else names:
        for _ in range(draws):
            examples = random.choice(texts[labels == label], EXAMPLES, replace=False)
            wanted = random.permutation(pool[(pool_labels == label) & ~np.isin(pool, examples)])
            rest = random.permutation(pool[pool_labels != label])[: others if tuning else None]
            lines = np.concatenate([wanted[:WANTED], rest])
            order = random.permutation(len(lines))
            tuned = label in names[first::2]
            yield (
                label,
                tuned,
                examples.tolist(),
                lines[order].tolist(),
                order < len(wanted[:WANTED]),
            )


def average_precision(ranking, wanted):
    """A wanted line that is not ranked at all counts as never found."""
    ranks = 1 + np.flatnonzero(wanted[ranking])
    return (np.arange(1, len(ranks) + 1) / ranks).sum() / wanted.sum()


def by_find(examples, lines):
    matches = find("\n".join(lines), examples, top=300)
    return list(dict.fromkeys(match.line - 1 for match in matches))


def by_tfidf(examples, lines):
    tfidf = TfidfVectorizer(sublinear_tf=True)
    rows = tfidf.fit_transform(lines)
    return np.argsort(-(rows @ tfidf.transform(examples).mean(axis=0).A1), kind="stable")


def report_precision(tuning):
    print("| Set | Labels | TF-IDF | find | Gain |\n|---|---|---|---|---|")
    for name in SETS:
        rows = [
            (label, tuned, [average_precision(by(*task), wanted) for by in (by_tfidf, by_find)])
            for label, tuned, *task, wanted in tasks(name, tuning)
        ]
        groups = (
            {"tuned on": rows}
            if tuning
            else {"not tuned on": [r for r in rows if not r[1]], "all": rows}
        )
        for kind, some in groups.items():
            count = len({label for label, _, _ in some})
            tfidf, ours = np.mean([figures for _, _, figures in some], axis=0)
            print(f"| {name} | {count}, {kind} | {tfidf:.3f} | {ours:.3f} | {ours - tfidf:+.3f} |")


def report_time():
    book = (corpora.folder() / "history_of_julius_caesar.txt").read_bytes()
    print("\n| Document | Seconds, best of three |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for copies in (1, 10, 30):
            path = Path(folder, "book.txt")
            path.write_bytes(book * copies)
            command = [sys.executable, "-m", "sentcnn", "find", path, "--like", "the pirates"]
            seconds = []
            for _ in range(3):
                start = time.perf_counter()
                subprocess.run(command, check=True, capture_output=True)
                seconds.append(time.perf_counter() - start)
            print(f"| {len(book) * copies / 1e6:.1f} MB | {min(seconds):.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument(
        "--tuning", action="store_true", help="use the rows that chose the settings"
    )
    arguments = parser.parse_args()
    report_precision(arguments.tuning)
    if not arguments.tuning:
        report_time()
