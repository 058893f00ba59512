"""The arguments and options that several commands share.

`Reading` and `MinConfidence` are groups of options. They take no default in a command's signature.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sentcnn.cli.groups import Group
from sentcnn.data import Format, ReadOptions
from sentcnn.errors import DataError, InputError

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model file.", readable=False)]
DataPaths = Annotated[
    list[Path],
    Argument(
        metavar="DATA...", help="Files or folders of examples; - is standard input.", readable=False
    ),
]
JsonFlag = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Threads = Annotated[
    int | None, Option("--threads", min=1, metavar="N", help="Threads to use. [default: all cores]")
]


def _reading(
    text_columns: Annotated[
        list[str] | None,
        Option(
            "--text",
            metavar="COLUMN",
            help="The text's column: a name, a dotted path or a position from 1. Repeat to join.",
        ),
    ] = None,
    label_columns: Annotated[
        list[str] | None,
        Option("--label", metavar="COLUMN", help="The label's column. Repeat for several."),
    ] = None,
    label_separator: Annotated[
        str | None, Option(metavar="TEXT", help='What stands between labels in a cell, as "|".')
    ] = None,
    file_format: Annotated[
        Format | None,
        Option(
            "--format",
            metavar="FORMAT",
            case_sensitive=False,
            help=f"The input's format: {', '.join(Format)}.",
        ),
    ] = None,
    header: Annotated[
        bool | None, Option("--header/--no-header", help="Whether the first row names the columns.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The input's encoding, as utf-8 or cp1252.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None,
) -> ReadOptions:
    return ReadOptions(
        text=tuple(text_columns or ()),
        label=tuple(label_columns or ()),
        label_separator=label_separator,
        format=file_format,
        header=header,
        encoding=encoding,
        sheet=sheet,
    )


Reading = Annotated[ReadOptions, Group(_reading)]


@dataclass(frozen=True)
class Thresholds:
    """The least confidence at which a label is given: one for all, and some by label."""

    default: float = 0.0
    by_label: Mapping[str, float] = field(default_factory=dict)
    path: Path | None = None

    def for_labels(self, labels: Sequence[Any]) -> float | dict[Any, float]:
        """The `min_confidence` for a model with these labels."""
        if self.path is None:
            return self.default
        from sentcnn.data.labels import match_labels

        known = match_labels(self.by_label, labels)
        if unknown := [name for name in self.by_label if name not in known]:
            raise InputError(
                f'{self.path} has a threshold for "{unknown[0]}", which is not one of the '
                "model's labels. Use the thresholds that were saved for this model."
            )
        given = {known[name]: value for name, value in self.by_label.items()}
        return {label: given.get(label, self.default) for label in labels}


def _thresholds(
    min_confidence: Annotated[
        float, Option(metavar="P", help="Give no label below this confidence, from 0 to 1.")
    ] = 0.0,
    thresholds_file: Annotated[
        Path | None,
        Option("--thresholds", metavar="FILE", help="A JSON object of label to least confidence."),
    ] = None,
) -> Thresholds:
    if not 0 <= min_confidence <= 1:
        raise InputError(f"--min-confidence is {min_confidence:g}. Give a number from 0 to 1.")
    if thresholds_file is None:
        return Thresholds(min_confidence)
    remedy = 'Give a JSON object of label to a number from 0 to 1, as {"billing": 0.8}.'
    try:
        by_label = json.loads(thresholds_file.read_bytes())
    except ValueError as error:
        raise DataError(f"{thresholds_file} is not JSON ({error}). {remedy}") from error
    if not isinstance(by_label, dict):
        raise DataError(f"{thresholds_file} holds no object. {remedy}")
    for label, value in by_label.items():
        if type(value) not in (int, float) or not 0 <= value <= 1:
            raise DataError(f'{thresholds_file} has {json.dumps(value)} for "{label}". {remedy}')
    return Thresholds(min_confidence, by_label, thresholds_file)


MinConfidence = Annotated[Thresholds, Group(_thresholds)]
