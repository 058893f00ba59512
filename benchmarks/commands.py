"""Time and memory of every command on awkward data, each in a process of its own on one thread.

    SENTCNN_DATA=/path/to/data python benchmarks/commands.py [--inputs NAME...] [--keep FOLDER]

Each command is given the rows that the model was trained on. It prints a Markdown table.
"""

import argparse
import csv
import tempfile
from collections import defaultdict
from itertools import islice, product
from pathlib import Path
from random import Random

from corpora import read
from files import sentcnn


def by_label(name):
    groups = defaultdict(list)
    for text, label in zip(*read(name, "train"), strict=True):
        groups[label].append(text)
    return groups


def few_rows():
    return islice(zip(*read("tweet_emotion", "train"), strict=True), 300)


def many_rows():
    return zip(*read("swda", "train"), strict=True)


def long_texts():
    """Each is 40 reviews of one sentiment, about 50 kB."""
    random = Random(0)
    for _, (label, texts) in product(range(500), by_label("imdb_5k").items()):
        yield "\n\n".join(random.sample(texts, 40)), label


def many_labels():
    """Each is a bank query and then a line of dialogue, and the label is the pair of theirs."""
    random, queries, lines = Random(0), by_label("banking77"), by_label("swda")
    commonest = sorted(lines, key=lambda label: -len(lines[label]))
    for _, (act, intent) in product(range(100), islice(product(commonest, queries), 500)):
        yield f"{random.choice(queries[intent])} {random.choice(lines[act])}", f"{intent} {act}"


def multi_label():
    texts, labels = read("goemotions", "train")
    return zip(texts, map("|".join, labels), strict=True)


INPUTS = {f.__name__: f for f in (few_rows, many_rows, long_texts, many_labels, multi_label)}

# In capitals: the rows, the model, the first text, and a folder to write in.
COMMANDS = {
    "inspect": "inspect DATA",
    "train": "train DATA -o MODEL --threads 1",
    "crossval --folds 3": "crossval DATA --folds 3 --threads 1",
    "predict": "predict MODEL DATA -o OUT/out.csv --threads 1",
    "predict --top 3": "predict MODEL DATA -o OUT/out.csv --top 3 --threads 1",
    "evaluate": "evaluate MODEL DATA --threads 1",
    "evaluate --report": "evaluate MODEL DATA --report OUT/report.html --threads 1",
    "explain --data": "explain MODEL --data DATA --threads 1",
    "explain, one text": "explain MODEL TEXT --threads 1",
    "trace, one text": "trace --model MODEL TEXT",
    "export": "export MODEL OUT/onnx --threads 1",
}


def costs(rows, folder):
    folder.mkdir(parents=True, exist_ok=True)
    first = next(rows)
    places = {
        "DATA": folder / "rows.csv",
        "MODEL": folder / "model.sentcnn",
        "TEXT": first[0][:200],
    }
    with places["DATA"].open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerows([("text", "label"), first])
        writer.writerows(rows)
    for command in COMMANDS.values():
        words = [places.get(word, word.replace("OUT", str(folder))) for word in command.split()]
        cost = sentcnn(*words)
        yield f"{cost.wall:.1f} s, {cost.megabytes:,.0f} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--keep", type=Path, help="leave the rows and the outputs here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        list(costs(few_rows(), Path(scratch, "first")))  # so that the kernels are compiled
        folder = arguments.keep or Path(scratch)
        columns = [list(costs(INPUTS[name](), folder / name)) for name in arguments.inputs]
    print("| |", " | ".join(arguments.inputs), "|\n|" + "---|" * (len(columns) + 1))
    for name, *cells in zip(COMMANDS, *columns, strict=True):
        print(f"| `{name}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
