"""Which format a file is in, and the reader for it."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from sentcnn.data import lines
from sentcnn.data.binary import read_parquet, read_workbook
from sentcnn.data.delimited import read_delimited
from sentcnn.data.dialect import sniff
from sentcnn.data.folders import read_folder
from sentcnn.data.jsons import read_json, read_json_lines
from sentcnn.data.options import SUFFIXES, Format, ReadOptions
from sentcnn.data.source import BLOCK_BYTES, Source, decode, open_source, whole_lines
from sentcnn.data.table import Rows, Table, from_lists
from sentcnn.files import StrPath
from sentcnn.progress import Progress

_MAGIC = {b"PAR1": Format.PARQUET, b"PK\x03\x04": Format.XLSX, b"\xd0\xcf\x11\xe0": Format.XLSX}
_SEPARATORS: dict[Format | None, str] = {Format.CSV: ",", Format.TSV: "\t"}
_SPLITS = {Format.FASTTEXT: lines.split_fasttext, Format.TREC: lines.split_trec}


@contextmanager
def open_table(
    path: StrPath,
    options: ReadOptions,
    progress: Progress,
    *,
    labelled: bool = False,
    live: bool = False,
    blocks_a_batch: int = 1,
) -> Iterator[Table]:
    """Open a file, a folder or standard input ("-").

    `labelled` says that the labels have to be inside it, and `live` that each line of a pipe
    should be handed on as it arrives. `blocks_a_batch` makes a delimited file's batches larger.
    """
    if str(path) != "-" and os.path.isdir(path):  # noqa: PTH112  Path.is_dir can raise
        batches = read_folder(Path(path), options.encoding)
        yield Table(str(path), None, _without_empty(batches, None, progress))
        return
    with open_source(path, live) as source:
        table = _read(source, options, progress, labelled, 1 if source.live else blocks_a_batch)
        for note in table.notes:
            progress.note(note)
        batches = _without_empty(table.batches, source, progress)
        yield replace(table, batches=batches, piped=source.size is None)


def _read(
    source: Source, options: ReadOptions, progress: Progress, labelled: bool, blocks_a_batch: int
) -> Table:
    name = source.name
    kind = options.format or _MAGIC.get(source.magic[:4])
    if kind is None and source.file.isatty():
        kind = Format.LINES
    named = kind or SUFFIXES.get(source.suffix)
    if named is Format.PARQUET:
        return Table(name, named, read_parquet(source))
    if named is Format.XLSX:
        return read_workbook(source, options)

    blocks, head = decode(source, options.encoding, progress), b""
    for block in blocks:
        head += block
        if b"\n" in head or b"\r" in head or len(head) >= BLOCK_BYTES:
            break
    blocks = chain([head], blocks)
    kind = kind or _by_content(head[: 2**16].decode(errors="ignore"), named, source.live, labelled)
    if kind is Format.JSON:
        return Table(name, kind, read_json(name, blocks))
    blocks = whole_lines(blocks, name)
    if kind is Format.JSONL:
        return Table(name, kind, read_json_lines(name, blocks))
    if kind in (None, Format.CSV, Format.TSV):
        head = next(blocks, b"")
        if not source.live:  # with a last line that has no line end, if there is one
            head += next(blocks, b"")
        if dialect := sniff(head, options, _SEPARATORS.get(kind), labelled):
            joined = iter(lambda: b"".join(islice(blocks, blocks_a_batch)), b"")
            return read_delimited(name, chain([head], joined), dialect, options)
        blocks = chain([head] if head else [], blocks)
    kind = kind or Format.LINES
    return Table(name, kind, lines.read_lines(blocks, _SPLITS.get(kind, lines.split_plain)))


def _by_content(head: str, named: Format | None, live: bool, labelled: bool) -> Format | None:
    """What the first lines show, else what the name says. None leaves a table or plain lines."""
    first = [line.strip() for line in re.split(r"[\r\n]+", head, maxsplit=50)[:50] if line.strip()]
    if named in (Format.JSON, Format.JSONL, None) and first:
        if re.fullmatch(r'\{\s*".*\}', first[0]) and (len(first) > 1 or live):
            return Format.JSONL
        if re.match(r'\s*\[\s*\{\s*"' if named else r'\s*[\[{]\s*[\[{]?\s*"', head):
            return Format.JSON
    if named is None and first:
        if sum(bool(lines.FASTTEXT_LABEL.search(line)) for line in first) > len(first) / 2:
            return Format.FASTTEXT
        trec = lines.TREC_LABEL if labelled else lines.TREC_COARSE  # "RE:help" may be a text
        if sum(bool(re.match(trec, line)) for line in first) > 0.8 * len(first):
            return Format.TREC
    return named


def _without_empty(
    batches: Iterator[Rows], source: Source | None, progress: Progress
) -> Iterator[Rows]:
    """Drop the empty batches, but for one if there is no other."""
    empty: Rows | None = Rows(from_lists([], ["text"]), np.arange(0))
    for rows in batches:
        if len(rows):
            empty = None
            yield rows
        elif empty is not None and rows.names():
            empty = rows
        if source is not None:
            source.report(progress, f"Reading {Path(source.name).name}")
    if empty is not None:
        yield empty
