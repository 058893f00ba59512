import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sentcnn.cli.labels import check_single_labels, labels_for
from sentcnn.cli.options import JsonFlag, Reading
from sentcnn.cli.outputs import check_output
from sentcnn.cli.progress import reporting
from sentcnn.cli.training_options import Training, as_weight
from sentcnn.data import ReadOptions
from sentcnn.errors import DataError, InputError
from sentcnn.progress import Progress
from sentcnn.views.terminal import print_json

if TYPE_CHECKING:
    from sentcnn.data import Examples


def _paths(flag: str, metavar: str, purpose: str) -> Any:
    return Option(flag, metavar=metavar, help=f"{purpose} Repeat for several.", readable=False)


def train(
    data: Annotated[
        list[Path] | None,
        Argument(
            metavar="DATA...",
            help="Files or folders of examples; - is standard input.",
            readable=False,
        ),
    ] = None,
    *,
    output: Annotated[
        Path, Option("--output", "-o", metavar="MODEL", help="The model file to write.")
    ],
    test: Annotated[list[Path] | None, _paths("--test", "DATA", "Examples to score on.")] = None,
    validation: Annotated[
        list[Path] | None,
        _paths("--validation", "DATA", "Examples to stop early and calibrate on."),
    ] = None,
    weight: Annotated[
        str | None, Option(metavar="COLUMN", help="The column of each row's weight.")
    ] = None,
    as_json: JsonFlag = False,
    reading: Reading,
    teacher: Annotated[
        str | None, Option(metavar="HUB_ID", help="A transformer to learn from.")
    ] = None,
    unlabelled: Annotated[
        list[Path] | None, _paths("--unlabelled", "FILE", "Texts for the teacher to label.")
    ] = None,
    made_up: Annotated[
        int | None, Option(min=0, metavar="N", help="Texts to make up for the teacher to label.")
    ] = None,
    device: Annotated[
        str | None, Option(metavar="NAME", help="Where the teacher runs, as cpu or cuda.")
    ] = None,
    training: Training,
) -> None:
    """Train a model on labelled texts, and say how well it does on rows held out."""
    if not data and not (teacher and unlabelled):
        raise InputError("Name the examples to learn from, as in: sentcnn train train.csv -o MODEL")
    if not data and (weight or training.class_weight):
        raise InputError("Weights need labelled examples. Name some, or drop the weights.")
    from rich.filesize import decimal

    from sentcnn.analysis.copies import count_copies
    from sentcnn.analysis.evaluate import evaluate, evaluate_probabilities
    from sentcnn.data import read_texts
    from sentcnn.model.file import check_destination
    from sentcnn.training.api import fit
    from sentcnn.views.evaluation import caveats, show_scores

    check_destination(output)
    check_output(output, *(data or ()), *(test or ()), *(validation or ()), *(unlabelled or ()))
    with reporting() as progress:
        examples, weights, known = None, None, []
        if data:
            examples, weights = _read_weighted(data, reading, weight, progress)
            known, reading = sorted(examples.label_counts), reading.like(examples.columns)
        options = training.for_labels(known)
        options["sample_weight"] = weights
        if validation:
            rows = _read_like(examples, validation, reading, progress)
            options["validation"] = rows.texts, rows.labels_as(known)
        test_rows = _read_like(examples, test, reading, progress) if test else None
        extra = read_texts(unlabelled, reading, progress) if unlabelled else None
        teaching = {"teacher": teacher, "unlabelled": extra, "made_up": made_up, "device": device}
        options |= {name: value for name, value in teaching.items() if value is not None}

        started = time.perf_counter()
        texts, labels = (examples.texts, examples.labels) if examples else (None, None)
        trained = fit(texts, labels, progress=progress, **options)
        seconds = time.perf_counter() - started
        model = trained.model
        if examples:
            model = model.with_info(columns=examples.columns.as_info())
        model.save(output)
        progress.note(f"Saved {output} ({decimal(output.stat().st_size)}).")

        held_out = tested = copies = None
        if trained.held_out_labels:
            held_out = evaluate_probabilities(
                model, trained.held_out_probabilities, trained.held_out_labels
            )
        if test_rows:
            tested = evaluate(model, test_rows.texts, labels_for(model, test_rows))
            copies = count_copies(test_rows.texts, texts or extra or ())
            if copies:
                progress.note(
                    f"{copies:,} of the {tested.rows:,} test texts "
                    f"{'is' if copies == 1 else 'are'} also among the training texts."
                )
            for caveat in caveats(tested):
                progress.note(caveat)

    count = model.info["rows"]
    if as_json:
        print_json(
            {
                "rows": count,
                "labels": model.labels,
                "seconds": seconds,
                "held_out": held_out and held_out.as_json(),
                "test": tested and tested.as_json() | {"also_in_training": copies},
            }
        )
    else:
        apart = " No test text is among them." if copies == 0 else ""
        size = f"{count:,} rows with {len(model.labels):,} labels"
        print(f"Trained on {size} in {seconds:.1f} s.{apart}")
        name = "Validation" if validation else "Held out" if data else "Held out, teacher's labels"
        show_scores({name: held_out, "Test": tested})


def _read_weighted(
    paths: list[Path], reading: ReadOptions, column: str | None, progress: Progress
) -> tuple["Examples", list[float | None] | None]:
    """The examples, and the weights in a column, which the reader keeps as it would groups."""
    from sentcnn.data import read_examples

    examples = read_examples(paths, replace(reading, group=column), progress)
    if examples.groups is None:
        return examples, None
    weights = list(map(as_weight, examples.groups))
    if None in weights:
        at = weights.index(None)
        place, cell = f"{examples.files[at]}:{examples.lines[at]}", examples.groups[at][:40]
        raise DataError(f'{place} has the weight "{cell}". Give a number from 0 up, as 1 or 2.5.')
    return examples, weights


def _read_like(
    examples: "Examples | None", paths: list[Path], reading: ReadOptions, progress: Progress
) -> "Examples":
    """More examples, checked now so that a fault in them does not waste the training."""
    from sentcnn.data import read_examples

    more = read_examples(paths, reading, progress)
    if examples and not examples.multi_label:
        check_single_labels(more)
    return more
