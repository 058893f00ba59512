import json
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from sentcnn.cli.labels import labels_for
from sentcnn.cli.options import DataPaths, JsonFlag, MinConfidence, ModelPath, Reading, Threads
from sentcnn.cli.outputs import check_output
from sentcnn.cli.progress import reporting
from sentcnn.errors import DataError, InputError
from sentcnn.files import atomic_path
from sentcnn.views.terminal import print_json, tell

if TYPE_CHECKING:
    from sentcnn.analysis.evaluate import Evaluation
    from sentcnn.data import Examples


def evaluate(
    model_path: ModelPath,
    data: DataPaths,
    *,
    report: Annotated[
        Path | None, Option(metavar="OUT.html", help="Write a page of tables and plots.")
    ] = None,
    errors: Annotated[
        Path | None, Option(metavar="OUT.csv", help="List the mistakes, most confident first.")
    ] = None,
    save_thresholds: Annotated[
        Path | None,
        Option(metavar="OUT.json", help="Write each label's threshold, for --thresholds."),
    ] = None,
    precision: Annotated[
        float, Option(metavar="P", help="The precision that the saved thresholds must hold.")
    ] = 0.95,
    thresholds: MinConfidence,
    as_json: JsonFlag = False,
    reading: Reading,
    threads: Threads = None,
) -> None:
    """Score a model on labelled data."""
    from sentcnn import analysis
    from sentcnn.analysis.coverage import rows_needed
    from sentcnn.data import read_examples, write_table
    from sentcnn.data.writing import output_format
    from sentcnn.model import load
    from sentcnn.views.evaluation import caveats, show_evaluation

    _check_outputs([report, errors, save_thresholds], [model_path, *data, thresholds.path])
    rows_needed(precision)
    if errors:
        output_format(errors)
    with reporting() as progress:
        model = load(model_path, threads=threads)
        least = thresholds.for_labels(model.labels)
        examples = read_examples(data, reading.for_model(model.info, model.multi_label), progress)
        result = analysis.evaluate(model, examples.texts, labels_for(model, examples), least)
        for caveat in caveats(result):
            progress.note(caveat)

        if errors:
            write_table(errors, _mistakes(result, examples), progress=progress)
            progress.note(f"Wrote the mistakes to {errors}: {len(result.mistakes):,}.")
        if report:
            from sentcnn.views.report import report_page

            _write(report, report_page(result, model, examples, model_path.name))
            progress.note(f"Wrote the report to {report}.")
    if as_json:
        print_json(result.as_json())
    else:
        show_evaluation(result)
    if save_thresholds:  # last, since too few rows are no reason to lose the rest
        _save_thresholds(save_thresholds, result, precision)


def _check_outputs(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    from sentcnn.model import is_model_file

    for output in filter(None, outputs):
        check_output(output, *inputs)
        if is_model_file(output):
            raise DataError(f"{output} is a model, and would be lost. Choose another name.")
    for one, other in combinations(filter(None, outputs), 2):
        if one.resolve() == other.resolve():
            raise DataError(f"{one} is named for two outputs. Give each a file of its own.")


def _save_thresholds(path: Path, result: "Evaluation", precision: float) -> None:
    from sentcnn.views.evaluation import describe_thresholds

    if result.training_data:
        raise InputError(
            "Thresholds chosen on the training texts would not hold on new ones. "
            "Give labelled rows that the model has not seen."
        )
    chosen = result.thresholds(precision)
    if not chosen.own and not chosen.pooled:
        raise InputError(
            f"These {result.rows:,} rows show no threshold that holds {100 * precision:g}% "
            "precision, so none is saved. Give more rows, or a lower --precision."
        )
    by_name = {str(label): value for label, value in chosen.thresholds.items()}
    _write(path, json.dumps(by_name, indent=2, ensure_ascii=False) + "\n")
    tell(f"Wrote {path}. {describe_thresholds(chosen, precision)}")


def _write(path: Path, text: str) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text(text, "utf-8", "backslashreplace")


def _mistakes(result: "Evaluation", examples: "Examples") -> dict[str, Any]:
    """The columns of the table of mistakes."""
    rows, names = result.mistakes.rows, list(map(str, result.labels))
    separator = examples.columns.label_separator or "|"
    return {
        "file": [examples.files[row] for row in rows.tolist()],
        "line": examples.lines[rows],
        "text": [examples.texts[row] for row in rows.tolist()],
        "label": list(map(separator.join, result.truth.lists(rows, names))),
        "predicted": list(map(separator.join, result.given.lists(rows, names))),
        "confidence": result.mistakes.confidences,
    }
