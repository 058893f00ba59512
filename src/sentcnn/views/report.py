"""An evaluation as one self-contained page."""

from collections import Counter
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from sentcnn.analysis.evaluate import Evaluation
from sentcnn.data import Examples
from sentcnn.model import Model
from sentcnn.views import evaluation as words
from sentcnn.views.highlights import Run, readable, runs
from sentcnn.views.pages import render
from sentcnn.views.plots import coverage_plot, reliability_plot
from sentcnn.views.terminal import printable

_NUMBERED_LABELS = 16  # a matrix of up to this many has room for the counts
_MATRIX_LABELS = 80
_MISTAKES_SHOWN = 30
_PHRASES_MARKED = 6


@dataclass(frozen=True)
class _Matrix:
    rows: list[Any]  # labels; None stands for no label
    columns: list[Any]
    cells: list[tuple[int, int, int, float]]  # row, column, count, and its share of the row
    compact: bool
    left_out: int  # labels


@dataclass(frozen=True)
class _Mistake:
    place: str
    runs: list[Run]  # with contributions scaled to at most 1
    labels: list[Any]
    predicted: list[Any]
    explained: Any
    confidence: float


def report_page(result: Evaluation, model: Model, examples: Examples, name: str) -> str:
    """The page for `result`, which is of the model called `name` on these examples."""
    files = [PurePath(file).name for file in dict.fromkeys(examples.files)]
    scores = [item for item in result.per_label.items() if item[1].support or item[1].predicted]
    return render(
        "report.html",
        result=result,
        name=printable(name),
        data=printable(", ".join(files) if len(files) <= 3 else f"{len(files):,} files"),
        caveats=list(map(printable, words.caveats(result))),
        words=words,
        scores=sorted(scores, key=lambda item: item[1].f1),
        targets=words.told_targets(result),
        coverage_plot=coverage_plot(result),
        reliability_plot=reliability_plot(result),
        matrix=_matrix(result, [label for label, _ in scores]),
        confusions=words.largest_confusions(result),
        mistakes=_mistakes(result, model, examples),
    )


def _matrix(result: Evaluation, labels: list[Any]) -> _Matrix:
    totals, errors = Counter[Any](), Counter[Any]()
    for cell in result.confusions:
        totals[cell.label] += cell.rows
        if cell.label != cell.predicted:
            errors[cell.label] += cell.rows
            errors[cell.predicted] += cell.rows
    shown, compact = labels, len(labels) > _NUMBERED_LABELS
    if compact:
        shown = _clustered(
            result, sorted(labels, key=lambda label: -errors[label])[:_MATRIX_LABELS]
        )
    rows = shown + [None] * (None in totals)
    columns = shown + [None] * any(cell.predicted is None for cell in result.confusions)
    row_of, column_of = ({label: at for at, label in enumerate(side)} for side in (rows, columns))
    cells = [
        (row_of[cell.label], column_of[cell.predicted], cell.rows, cell.rows / totals[cell.label])
        for cell in result.confusions
        if cell.label in row_of and cell.predicted in column_of
    ]
    return _Matrix(rows, columns, cells, compact, len(labels) - len(shown))


def _clustered(result: Evaluation, labels: list[Any]) -> list[Any]:
    """The labels in an order that puts those taken for each other side by side."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    position, counts = {label: at for at, label in enumerate(labels)}, np.zeros((len(labels),) * 2)
    for cell in result.confusions:
        if cell.label in position and cell.predicted in position:
            counts[position[cell.label], position[cell.predicted]] = cell.rows
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    distances = (2 - shares - shares.T)[np.triu_indices(len(labels), 1)]
    return [labels[at] for at in leaves_list(linkage(distances, "average", optimal_ordering=True))]


def _mistakes(result: Evaluation, model: Model, examples: Examples) -> list[_Mistake]:
    """The most confident mistakes, with the phrases that put the wrong label ahead."""
    mistakes, found, seen = result.mistakes, list[_Mistake](), set()
    for row, column, confidence in zip(
        mistakes.rows, mistakes.columns, mistakes.confidences, strict=True
    ):
        if column < 0 or len(found) == _MISTAKES_SHOWN:
            break
        if (text := examples.texts[row]) in seen:
            continue
        seen.add(text)
        labels, predicted = (
            pairs.lists(np.array([row]), result.labels)[0] for pairs in (result.truth, result.given)
        )
        rival = None if result.multi_label or labels[0] in result.unknown_labels else labels[0]
        (explanation,) = model.explain([text], result.labels[column], rival)
        cut = runs(text, readable(text, explanation, _PHRASES_MARKED).phrases)
        most = max((abs(run.contribution) for run in cut), default=0) or 1
        found.append(
            _Mistake(
                printable(f"{PurePath(examples.files[row]).name}:{examples.lines[row]}"),
                [Run(printable(part, lines=True), amount / most) for part, amount in cut],
                labels,
                predicted,
                explanation.label,
                float(confidence),
            )
        )
    return found
