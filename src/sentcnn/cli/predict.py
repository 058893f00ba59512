import os
import re
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from sentcnn.cli.options import MinConfidence, ModelPath, Reading, Threads
from sentcnn.cli.outputs import check_output, check_standard_output
from sentcnn.cli.progress import reporting
from sentcnn.data import Format
from sentcnn.errors import InputError
from sentcnn.views.terminal import write_bytes


def predict(
    model_path: ModelPath,
    files: Annotated[
        list[str] | None,
        Argument(metavar="FILE", help="The texts. [default: standard input]"),
    ] = None,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="OUT", help="A .csv, .tsv, .jsonl or .parquet file."),
    ] = None,
    *,
    to: Annotated[
        Literal["csv", "tsv", "jsonl"], Option(help="The format of standard output.")
    ] = "csv",
    as_json: Annotated[bool, Option("--json", help="The same as --to jsonl.")] = False,
    top: Annotated[int, Option(min=1, metavar="K", help="Give the K best labels.")] = 1,
    thresholds: MinConfidence,
    prefix: Annotated[str, Option(metavar="TEXT", help="Start the new columns' names so.")] = "",
    raw: Annotated[
        bool, Option("--raw", help="Leave cells that a spreadsheet would run as formulas.")
    ] = False,
    reading: Reading,
    threads: Threads = None,
) -> None:
    """Label each row of a file, or each line that is typed or piped in."""
    from sentcnn.data.predictions import Answers, write_predictions
    from sentcnn.data.writing import open_writer, output_format
    from sentcnn.model import load
    from sentcnn.native.threads import count_threads

    path = _one_input(files or ["-"], model_path)
    kind = Format.JSONL if as_json else Format(to)
    output = None if str(output) == "-" else output
    if output is None:
        check_standard_output(path, model_path)
    else:
        check_output(output, path, model_path, thresholds.path)
        kind = output_format(output, kind)
    on_screen = output is None and sys.stdout.isatty()

    with reporting(bars=not on_screen) as progress:
        model = load(model_path, threads=threads)
        top = min(top, len(model.labels))
        reading = reading.for_model(model.info)
        answers = Answers(
            partial(model.decide, min_confidence=thresholds.for_labels(model.labels), top=top),
            model.labels,
            top,
            prefix,
            reading.label_separator or "|",
            model.multi_label,
        )
        if path == "-" and sys.stdin.isatty():
            progress.note("Type a text and press Enter. Ctrl-D ends.")
        with open_writer(output or write_bytes, kind, raw or on_screen, progress) as writer:
            count = write_predictions(
                path, reading, answers, writer, progress, count_threads(threads)
            )
        if output is not None:
            progress.note(f"Wrote {count:,} {'row' if count == 1 else 'rows'} to {output}.")


def _one_input(words: list[str], model: Path) -> str:
    """The file to read, or an error that says how to classify what was given in its place."""
    sentence = " ".join(words)
    paths = [w for w in words if w == "-" or os.path.lexists(w) or re.search(r"\.\w{2,7}$", w)]
    if len(paths) < len(words) and (" " in sentence or "/" not in sentence):
        raise InputError(
            f'There is no file "{sentence[:200]}". To classify a sentence, pipe it in:\n'
            f"  echo {shlex.quote(sentence[:200])} | sentcnn predict {shlex.quote(str(model))}"
        )
    if len(words) > 1:
        raise InputError(f"predict reads one file, but was given {len(words)}. Run it for each.")
    return words[0]
