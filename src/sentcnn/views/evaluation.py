"""Scores in a terminal: what `train`, `evaluate` and `crossval` print."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any

from rich.table import Column, Table
from rich.text import Text

from sentcnn.analysis.coverage import Coverage, LabelThresholds, rows_needed
from sentcnn.analysis.evaluate import Evaluation
from sentcnn.analysis.mistakes import Confusion
from sentcnn.views.terminal import console, printable

if TYPE_CHECKING:
    from sentcnn.analysis.crossval import CrossValidation

_LABELS_SHOWN = 100
_MATRIX_LABELS = 12
_CONFUSIONS_SHOWN = 10


def percent(rate: float) -> str:
    return f"{rate:.1%}"


def interval(result: Evaluation, score: str) -> str:
    return " to ".join(map(percent, result.intervals[score]))


def kept(coverage: Coverage) -> str:
    """The share kept, or why there is none, in a word or two."""
    words = {"too few rows": "too few", "not reached": "none"}
    return words.get(coverage.status) or f"{coverage.coverage:.0%}"


def told_targets(result: Evaluation) -> list[float]:
    """The precisions at which some label has enough rows to tell."""
    found = (coverage for score in result.per_label.values() for coverage in score.coverage)
    return sorted({coverage.target for coverage in found if coverage.status != "too few rows"})


def targets_note(targets: Sequence[float]) -> str:
    if not targets:
        return "Each label has too few rows to tell what threshold it needs."
    return (
        f"At {targets[0]:.0%}: the share of the label's answers that can be kept at that "
        'precision, unless there are "too few" to tell.'
    )


def label_name(label: Any) -> str:
    return "(no label)" if label is None else printable(label)


def largest_confusions(result: Evaluation) -> list[Confusion]:
    """The labels that are most often taken for another."""
    pairs = (cell for cell in result.confusions if len({cell.label, cell.predicted, None}) == 3)
    return list(islice(pairs, _CONFUSIONS_SHOWN))


def caveats(result: Evaluation) -> list[str]:
    """What a reader must know to trust the scores."""
    notes = []
    if result.training_data:
        notes.append(
            "These are the model's training texts, so the scores are higher than new texts will "
            "get. Evaluate on other rows, or run sentcnn crossval."
        )
    if unknown := result.unknown_labels:
        names = [f'"{label}" ({_rows(rows)})' for label, rows in unknown.items()]
        notes.append(f"Counted wrong, as the model lacks their label: {_some(names)}.")
    if not result.multi_label and (blank := result.rows - len(result.offered)):
        notes.append(
            f"Counted wrong, as they have no known token and get no label: {_rows(blank)}."
        )
    if held_back := len(result.offered) - len(result.given):
        notes.append(
            f"The thresholds held back {held_back:,} of {len(result.offered):,} answers, which "
            f"count as missed. {percent(result.precision)} of the {len(result.given):,} given "
            "are right."
        )
    return notes


def describe_thresholds(chosen: LabelThresholds, target: float) -> str:
    precision, sentences = f"{100 * target:g}% precision", []
    if chosen.own:
        sentences.append(f"Labels that each reach {precision}: {len(chosen.own):,}.")
    if chosen.pooled:
        sentences.append(
            f"Labels with too few rows, which share a threshold and reach {precision} together: "
            f"{len(chosen.pooled):,}."
        )
    if chosen.refused:
        sentences.append(
            f"Labels not shown to reach {precision}, whose threshold is 1: "
            f"""{_some([f'"{label}"' for label in chosen.refused])}."""
        )
    return " ".join(sentences)


def show_scores(results: Mapping[str, Evaluation | None]) -> None:
    """A line of headline scores for each set of rows that there is."""
    present = {name: result for name, result in results.items() if result}
    if not present:
        return
    multi_label = any(result.multi_label for result in present.values())
    main = ("Micro-F1", "micro_f1") if multi_label else ("Accuracy", "accuracy")
    table = _table("", "Rows", main[0], "95% interval", "Majority baseline", "Macro-F1", "ECE")
    for name, result in present.items():
        table.add_row(
            name,
            f"{result.rows:,}",
            Text(percent(getattr(result, main[1])), "bold"),
            interval(result, main[1]),
            percent(result.baseline),
            percent(result.macro_f1),
            f"{result.ece:.3f}",
        )
    console().print(table)


def show_evaluation(result: Evaluation) -> None:
    out = console()
    show_scores({"": result})
    for table, note in (_per_label(result), (_confusion(result), ""), (_coverage(result), "")):
        if table.row_count:
            out.print()
            out.print(table)
        if note:
            out.print(note, style="dim")


def show_cross_validation(result: "CrossValidation") -> None:
    names = {"accuracy": "Exact match" if result.multi_label else "Accuracy"}
    names |= {"micro_f1": "Micro-F1"} if result.multi_label else {}
    names |= {"macro_f1": "Macro-F1", "baseline": "Majority baseline"}
    table = _table("Fold", "Rows", *names.values())
    for number, fold in enumerate(result.folds, 1):
        table.add_row(str(number), f"{fold.rows:,}", *(percent(getattr(fold, n)) for n in names))
    table.add_row("Mean", "", *(percent(result.mean(name)) for name in names), style="bold")
    table.add_row("Standard deviation", "", *(percent(result.spread(name)) for name in names))
    console().print(table)


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count:,} rows"


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:10]) + (f" and {len(names) - 10:,} more" if len(names) > 10 else "")


def _table(*headings: str, left: int = 1) -> Table:
    """The first `left` columns hold words, and the rest numbers."""
    words = (Column(heading, overflow="fold") for heading in headings[:left])
    numbers = (Column(heading, justify="right", overflow="fold") for heading in headings[left:])
    return Table(*words, *numbers, box=None, pad_edge=False)


def _per_label(result: Evaluation) -> tuple[Table, str]:
    """The table, and a note to go under it."""
    scores = [item for item in result.per_label.items() if item[1].support or item[1].predicted]
    targets = told_targets(result)
    notes = [targets_note(targets)]
    if len(scores) > _LABELS_SHOWN:
        notes.append(
            f"These {_LABELS_SHOWN} of {len(scores):,} have the most mistakes; --json has all."
        )
        scores.sort(key=lambda item: (item[1].f1 - 1) * (item[1].support + item[1].predicted))
        del scores[_LABELS_SHOWN:]
    headings = (f"At {target:.0%}" for target in targets)
    table = _table("Label", "Rows", "Precision", "Recall", "F1", *headings)
    for label, score in scores:
        rates = map(percent, (score.precision, score.recall, score.f1))
        shares = (kept(found) for found in score.coverage if found.target in targets)
        table.add_row(label_name(label), f"{score.support:,}", *rates, *shares)
    return table, " ".join(notes)


def _confusion(result: Evaluation) -> Table:
    """The whole matrix if it fits a screen, or else its largest cells off the diagonal."""
    if len(result.labels) > _MATRIX_LABELS:
        table = _table("Most confused: label", "Predicted", "Rows", left=2)
        for cell in largest_confusions(result):
            table.add_row(label_name(cell.label), label_name(cell.predicted), f"{cell.rows:,}")
        return table

    cells = {(cell.label, cell.predicted): cell.rows for cell in result.confusions}
    truths, answers = ({pair[side] for pair in cells} for side in (0, 1))
    columns = result.labels[: result.known] + [None] * (None in answers)
    numbered = sum(len(label_name(label)) + 2 for label in columns) > 60
    names = {label: label_name(label) for label in [*result.labels, None]}
    numbers = {label: str(at) for at, label in enumerate(result.labels, 1)} | {None: "-"}
    headings = numbers if numbered else names
    table = _table("Label \\ predicted", *(headings[column] for column in columns))
    for label in (label for label in names if label in truths):
        counts = (cells.get((label, column), 0) for column in columns)
        table.add_row(
            f"{numbers[label]:>2} {names[label]}" if numbered else names[label],
            *(
                Text(f"{count:,}", "bold" if column == label else "" if count else "dim")
                for column, count in zip(columns, counts, strict=True)
            ),
        )
    return table


def _coverage(result: Evaluation) -> Table:
    share = "Labels kept" if result.multi_label else "Rows handled"
    table = _table("To be right", share, "Right here", "--min-confidence")
    for found in result.coverage:
        if found.precision is not None:
            cells = [percent(found.coverage), percent(found.precision), f"{found.threshold:g}"]
        elif found.status == "too few rows":
            cells = ["too few rows to tell"]
            if len(result.offered) < (needed := rows_needed(found.target)):
                cells = [f"too few rows (needs {needed:,})"]
        else:
            cells = ["none"]
        table.add_row(f"{found.target:.0%} of the time", *cells)
    return table
