"""Throughput, latency and memory of `sentcnn serve`, with wrk on another core. Needs Linux.

    SENTCNN_DATA=/path/to/data python benchmarks/server.py [--model FILE] [--seconds 10]

It starts a server of its own on 127.0.0.1 and loads nothing else. The texts are banking77's test
rows in turn, and the model is trained on its training rows unless one is given.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from corpora import read

REQUESTS = 200_000  # for the memory run, which gives up after `MOST_ROUNDS` of a second each
MOST_ROUNDS = 120

# Sends each line of a file as a body, in turn, and ends with the figures as JSON.
SCRIPT = """
local requests, at = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    table.insert(requests, wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body))
  end
end
function request()
  at = at % #requests + 1
  return requests[at]
end
function done(summary, latency)
  local e = summary.errors
  print(string.format("[%d, %f, %f, %f, %d]", summary.requests, summary.duration / 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3,
    e.connect + e.read + e.write + e.status + e.timeout))
end
"""


@dataclass(frozen=True)
class Load:
    requests: int
    seconds: float
    median_ms: float
    p99_ms: float


@dataclass(frozen=True)
class Bench:
    pid: int
    url: str
    core: int  # for wrk
    folder: Path
    texts: list[str]

    def start(self, route: str, batch: int, connections: int, seconds: int) -> subprocess.Popen:
        bodies, texts = self.folder / f"{batch}.jsonl", cycle(self.texts)
        batches = (list(islice(texts, batch)) for _ in range(0, len(self.texts), batch))
        bodies.write_text("".join(json.dumps({"texts": some}) + "\n" for some in batches))
        command = f"taskset -c {self.core} wrk -t1 -c{connections} -d{seconds} --timeout 60".split()
        command += ["-s", self.folder / "post.lua", self.url + route, "--", bodies]
        return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def finish(wrk: subprocess.Popen) -> Load:
    *figures, errors = json.loads(wrk.communicate()[0].splitlines()[-1])
    if errors:
        sys.exit(f"{errors} requests failed, and {figures[0]} were answered.")
    return Load(*figures)


@contextmanager
def serving(model: Path, core: int) -> Iterator[tuple[int, str]]:
    command = ["taskset", "-c", str(core), sys.executable, "-m", "sentcnn", "serve", model]
    variables = os.environ | {"SENTCNN_API_KEY": ""}
    with subprocess.Popen(
        [*command, "--port", "0"], stderr=subprocess.PIPE, text=True, env=variables
    ) as server:
        try:
            for line in server.stderr:
                if found := re.search(r"http://127\.0\.0\.1:\d+", line):
                    yield server.pid, found[0]
                    return
                print(line, end="", file=sys.stderr)
            sys.exit("The server did not start.")
        finally:
            server.terminate()


def measure_memory(bench: Bench) -> None:
    finish(bench.start("/predict", 1, 16, 1))
    count, sizes = 0, [bench.megabytes()]
    while count < REQUESTS and len(sizes) <= MOST_ROUNDS:
        count += finish(bench.start("/predict", 1, 16, 1)).requests
        sizes.append(bench.megabytes())
    print(
        f"Resident memory: {sizes[0]:.1f} MB after a second's warm-up, {sizes[-1]:.1f} MB after "
        f"{count:,} more requests, {max(sizes):.1f} MB at most.\n"
    )


def measure_speed(bench: Bench, seconds: int) -> None:
    print("| Load at 16 connections | requests/s | texts/s | median ms | p99 ms | CPU us/request |")
    print("|---|---|---|---|---|---|")
    for name, route, batch, rival in [
        ("`/predict`, one text", "/predict", 1, None),
        ("`/predict`, 256 texts", "/predict", 256, None),
        ("`/explain`, one text", "/explain", 1, None),
        ("`/explain`, 256 texts", "/explain", 256, None),
        ("`/predict`, one text, beside 10,000 to `/explain`", "/predict", 1, "/explain"),
    ]:
        other = bench.start(rival, 10_000, 1, seconds) if rival else None
        before = bench.cpu_seconds()
        load = finish(bench.start(route, batch, 16, seconds))
        cost = (bench.cpu_seconds() - before) / max(load.requests, 1) * 1e6
        if other:
            finish(other)
        rate = load.requests / load.seconds
        print(
            f"| {name} | {rate:,.0f} | {rate * batch:,.0f} | {load.median_ms:.1f} "
            f"| {load.p99_ms:.1f} | {'' if other else f'{cost:,.0f}'} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=Path)
    parser.add_argument("--seconds", type=int, default=10, choices=range(1, 61), metavar="1..60")
    options = parser.parse_args()
    if not shutil.which("wrk"):
        sys.exit("This needs wrk.")
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "post.lua").write_text(SCRIPT)
        if options.model is None:
            import sentcnn

            options.model = folder / "banking77.sentcnn"
            sentcnn.train(*read("banking77", "train")).save(options.model)
        with serving(options.model, cores[0]) as (pid, url):
            bench = Bench(pid, url, cores[-1], folder, read("banking77", "test")[0])
            measure_memory(bench)
            measure_speed(bench, options.seconds)


if __name__ == "__main__":
    main()
