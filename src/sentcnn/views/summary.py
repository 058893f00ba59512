"""What `inspect` shows of data and of a model."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rich.table import Column, Table

from sentcnn.data.summary import Summary
from sentcnn.views.terminal import console, printable

_LABELS_SHOWN = 100
_BAR = 24


def show_summary(summary: Summary) -> None:
    sizes = summary.characters
    kind = f", multi-label; {summary.negatives:,} examples have none" if summary.multi_label else ""
    facts = {
        "Rows": f"{summary.rows:,}",
        **{f"Skipped, {reason}": f"{count:,}" for reason, count in summary.skipped.items()},
        "Text": ", ".join(summary.columns.text),
        "Label": ", ".join(summary.columns.label) or "the name of each file or folder",
        "Labels": f"{len(summary.labels):,}{kind}",
        "Characters": f"{sizes['shortest']:,} to {sizes['longest']:,}; median {sizes['median']:,}; "
        f"95% within {sizes['p95']:,}",
        "Duplicates": f"{summary.duplicates:,}",
        "Conflicts": f"{summary.conflicts:,}",
    }
    out = console()
    out.print(_facts(facts.items()))
    out.print()
    out.print(_labels(summary, "#" if out.options.ascii_only else "█"))
    if len(summary.labels) > _LABELS_SHOWN:
        out.print(f"and {len(summary.labels) - _LABELS_SHOWN:,} more; --json lists them all")
    if summary.first_conflicts:
        out.print()
        out.print(_conflicts(summary))


def show_model(description: Mapping[str, Any]) -> None:
    console().print(_facts(_flattened(description)))


def _flattened(description: Mapping[str, Any], indent: str = "") -> Iterator[tuple[str, str]]:
    for key, value in description.items():
        name = indent + str(key).replace("_", " ")
        if isinstance(value, Mapping):
            yield name, ""
            yield from _flattened(value, indent + "  ")
        elif isinstance(value, list | tuple):
            more = f" and {len(value) - _LABELS_SHOWN:,} more" if len(value) > _LABELS_SHOWN else ""
            yield name, ", ".join(map(_shown, value[:_LABELS_SHOWN])) + more
        elif value is not None:
            yield name, _shown(value)


def _shown(value: object) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _facts(facts: Iterable[tuple[str, str]]) -> Table:
    table = Table.grid(Column(style="bold", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for name, value in facts:
        table.add_row(printable(name), printable(value))
    return table


def _table(*columns: Column) -> Table:
    return Table(*columns, box=None, pad_edge=False)


def _labels(summary: Summary, block: str) -> Table:
    table = _table(
        Column("Label", overflow="fold"),
        Column("Rows", justify="right"),
        Column("Share", justify="right"),
        Column(style="cyan"),
    )
    most = max(summary.labels.values(), default=1)
    for label, count in list(summary.labels.items())[:_LABELS_SHOWN]:
        bar = block * round(_BAR * count / most)
        table.add_row(printable(label), f"{count:,}", f"{count / summary.rows:.1%}", bar)
    return table


def _conflicts(summary: Summary) -> Table:
    table = _table(
        Column("Text with conflicting labels"),
        Column("Labels"),
        Column("First at", overflow="fold"),
    )
    for conflict in summary.first_conflicts:
        labels = [f"{label or 'none'} ({count:,})" for label, count in conflict.labels.items()]
        table.add_row(
            printable(conflict.text[:70]),
            printable(", ".join(labels[:4]) + (", ..." if len(labels) > 4 else "")),
            printable(f"{conflict.file}:{conflict.line}"),
        )
    return table
