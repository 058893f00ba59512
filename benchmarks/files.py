"""Time and memory of the commands on large files, each in a process of its own on one core.

    SENTCNN_DATA=/path/to/data python benchmarks/files.py [predict] [formats] [start] [train]

The rows are a data set's training rows, repeated. Nothing is cached between rows.
"""

import argparse
import csv
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROUNDS = 5

# A child's peak memory starts from its parent's, so this process imports nothing large.
IN_MEMORY = """
import csv, sys, time, sentcnn
model = sentcnn.load(sys.argv[1], threads=1)
texts = [row["text"] for row in csv.DictReader(open(sys.argv[2], encoding="utf-8", newline=""))]
def seconds():
    start = time.perf_counter()
    model.predict(texts)
    return time.perf_counter() - start
calls = [seconds() for _ in range(max(int(sys.argv[3]) // len(texts), 1))]
print(len(texts) * len(calls) / sum(calls), len(texts) / min(calls))
"""
CONVERT = """
import gzip, json, pathlib, sys
from pyarrow import csv, parquet
source, target = map(pathlib.Path, sys.argv[1:])
table = csv.read_csv(source, parse_options=csv.ParseOptions(newlines_in_values=True))
match target.suffix:
    case ".gz": target.write_bytes(gzip.compress(source.read_bytes(), 6))
    case ".json": target.write_text(json.dumps(table.to_pylist()))
    case ".parquet": parquet.write_table(table, target)
"""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float

    def __str__(self):
        return f"{self.wall:6.2f} s ({self.cpu:6.2f} s CPU) {self.megabytes:5.0f} MB"


def sentcnn(*arguments, stdin=os.devnull):
    command = [sys.executable, "-m", "sentcnn", *map(str, arguments)]
    with Path(stdin).open("rb") as source, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=source, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - start, status
        if status:
            errors.seek(0)
            sys.exit(errors.read().decode())
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def middle(costs):
    ordered = sorted(costs, key=lambda cost: cost.wall)
    return ordered[len(ordered) // 2]


def as_csv(rows, delimiter=","):
    file = io.StringIO()
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return file.getvalue()


SPELLINGS = {
    ".csv": ("text,label\n", as_csv),
    ".tsv": ("text\tlabel\n", lambda rows: as_csv(rows, "\t")),
    ".txt": ("", lambda rows: "".join(" ".join(text.split()) + "\n" for text, _ in rows)),
    ".fasttext": (
        "",
        lambda rows: "".join(f"__label__{y} {' '.join(t.split())}\n" for t, y in rows),
    ),
    ".jsonl": (
        "",
        lambda rows: "".join(json.dumps({"text": t, "label": y}) + "\n" for t, y in rows),
    ),
}


class Bench:
    def __init__(self, data, folder, scale, millions):
        self.millions = millions
        self.folder, self.scale, self.model = folder, scale, folder / "model.sentcnn"
        with data.open(encoding="utf-8", newline="") as file:
            self.rows = [(row["text"], row["label"]) for row in csv.DictReader(file)]
        sentcnn("train", data, "-o", self.model, "--threads", 1)
        self.predict_file(self.file(10))  # so that the kernels are compiled

    def file(self, count, suffix=".csv"):
        header, spell = SPELLINGS[suffix]
        copies, rest = divmod(count, len(self.rows))
        path = self.folder / f"rows{suffix}"
        with path.open("w", encoding="utf-8", newline="") as file:
            file.writelines([header, *[spell(self.rows)] * copies, spell(self.rows[:rest])])
        return path

    def predict_file(self, path, suffix=".csv", threads=1):
        output = self.folder / f"out{suffix}"
        output.unlink(missing_ok=True)
        return sentcnn("predict", self.model, path, "-o", output, "--threads", threads)

    def predict(self):
        """The command takes turns with `Model.predict` on as many texts, 200,000 to a list."""
        listed = self.file(200_000).rename(self.folder / "listed.csv")
        for count in (int(millions * 1e6 * self.scale) for millions in self.millions):
            command = [sys.executable, "-c", IN_MEMORY, self.model, listed, str(count)]
            path, rates, costs = self.file(count), [], []
            for _ in range(ROUNDS):
                rates.append(list(map(float, subprocess.check_output(command).split())))
                costs.append(self.predict_file(path))
            cost, (steady, bursts) = middle(costs), zip(*rates, strict=True)
            print(f"CSV to CSV, {count:>10,} rows: {cost}")
            for name, rate in ("in memory", median(steady)), ("its fastest list", max(bursts)):
                print(f"{name:>27}: {count / cost.wall / rate:6.0%} of {rate:,.0f} texts/s")
            shared = middle(self.predict_file(path, threads=2) for _ in range(ROUNDS))
            print(f"{'on two threads':>27}: {shared}")

    def formats(self):
        count = int(1e6 * self.scale)
        table = self.file(count)
        for suffix in (".jsonl", ".parquet"):
            print(
                f"predict, {count:,} rows, .csv to {suffix:<8} {self.predict_file(table, suffix)}"
            )
        for suffix in (*SPELLINGS, ".csv.gz", ".json", ".parquet"):
            path = table.with_suffix(suffix)
            if suffix in SPELLINGS:
                self.file(count, suffix)
            else:
                subprocess.run([sys.executable, "-c", CONVERT, table, path], check=True)
            print(f"predict, {count:,} rows, {suffix:>8} to .csv {self.predict_file(path)}")
            if suffix != ".txt":
                print(f"inspect, {count:,} rows, {suffix:<16} {sentcnn('inspect', path)}")

    def start(self):
        small, line = self.file(100), self.file(1, ".txt")
        runs = {
            "--help": lambda: sentcnn("--help"),
            "a piped line": lambda: sentcnn("predict", self.model, stdin=line),
            "a CSV of 100 rows": lambda: sentcnn("predict", self.model, small),
        }
        for name, run in runs.items():
            print(f"new process, {name:<18} {middle(run() for _ in range(ROUNDS))}")

    def train(self):
        for count in (int(200_000 * self.scale), int(2_000_000 * self.scale)):
            cost = sentcnn("train", self.file(count), "-o", self.folder / "big", "--threads", 1)
            print(f"train, {count:>9,} rows: {cost}")


def main():
    parts = ["predict", "formats", "start", "train"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--set", default="banking77", help="the data set whose rows are repeated")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every number of rows")
    parser.add_argument("--millions", nargs="+", type=float, default=[1, 5, 10], help="to predict")
    options = parser.parse_args()
    if not os.environ.get("SENTCNN_DATA") or set(options.parts) - set(parts):
        parser.error(f"set SENTCNN_DATA to the folder that holds data/, and choose from {parts}")
    data = Path(os.environ["SENTCNN_DATA"], "data", options.set, "train.csv")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(data, Path(folder), options.scale, options.millions)
        for part in options.parts or parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
