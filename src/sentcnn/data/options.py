"""What a user can say about a file, and what a model remembers of the file it was trained on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, Self


class Format(StrEnum):
    CSV = "csv"
    TSV = "tsv"
    XLSX = "xlsx"
    PARQUET = "parquet"
    JSON = "json"
    JSONL = "jsonl"
    FASTTEXT = "fasttext"
    TREC = "trec"
    LINES = "lines"


SUFFIXES = {
    ".csv": Format.CSV,
    ".tsv": Format.TSV,
    ".tab": Format.TSV,
    ".json": Format.JSON,
    ".jsonl": Format.JSONL,
    ".ndjson": Format.JSONL,
    ".parquet": Format.PARQUET,
    ".xlsx": Format.XLSX,
}


@dataclass(frozen=True)
class Columns:
    """Where the texts and labels were found. No label column means that files' names gave them."""

    text: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    label_separator: str | None = None
    multi_label: bool = False

    def as_info(self) -> dict[str, Any]:
        """For `model.with_info(columns=...)`."""
        return vars(self) | {"text": list(self.text), "label": list(self.label)}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is left unset is worked out from the file."""

    text: tuple[str, ...] = ()
    label: tuple[str, ...] = ()
    label_separator: str | None = None
    format: Format | None = None
    header: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    group: str | None = None
    remembered: Columns | None = None  # used where the file has them and none are given above

    def like(self, columns: Columns) -> Self:
        """The options for more data of the kind that had these columns, such as a test file."""
        return replace(self, text=(), label=(), remembered=columns)

    def for_model(self, info: Mapping[str, Any], multi_label: bool = False) -> Self:
        """The options for data to give to a model with this `info`."""
        saved = info.get("columns", {})
        text, label = tuple(saved.get("text", ())), tuple(saved.get("label", ()))
        columns = Columns(text, label, saved.get("label_separator"), multi_label)
        separator = (
            columns.label_separator if self.label_separator is None else self.label_separator
        )
        return replace(self, remembered=columns, label_separator=separator)
