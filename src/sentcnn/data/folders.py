"""Labels that come from names: a folder for each label, or a file for each label."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from sentcnn.data import nested
from sentcnn.data.options import SUFFIXES
from sentcnn.data.source import BLOCK_BYTES, read_document, suffix_of, too_long
from sentcnn.data.table import Rows
from sentcnn.errors import DataError
from sentcnn.files import StrPath
from sentcnn.limits import MAX_TEXT_BYTES

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "_success"}


def read_folder(folder: Path, encoding: str | None) -> Iterator[Rows]:
    """A document a file, labelled by the subfolder that it is in, if there are any."""
    files = list(_documents(folder))
    tables = [file for _, file in files if suffix_of(file.name) in SUFFIXES]
    if tables and 2 * len(tables) >= len(files):
        pattern = Path(tables[0]).with_name("*" + Path(tables[0]).suffix)
        raise DataError(
            f"{folder} holds tables, but a folder is read as one text a file. "
            f"Name the tables themselves, as in {pattern}"
        )
    places = [place for place, _ in files]
    labels = [place.partition("/")[0] if "/" in place else None for place in places]
    texts: list[str] = []
    start = size = 0
    for end, (_, file) in enumerate(files, 1):
        if file.stat().st_size > 2 * MAX_TEXT_BYTES:  # UTF-16 can take twice the room
            raise too_long(file.path)
        texts.append(read_document(file.path, encoding))
        size += len(texts[-1])
        if size > BLOCK_BYTES or end == len(files):
            columns = {"path": places[start:end], "text": texts}
            cells = {name: nested.strings(column) for name, column in columns.items()}
            if any(labels):
                cells["label"] = nested.strings(labels[start:end])
            yield Rows(pa.record_batch(cells), np.arange(start + 1, end + 1))
            texts, start, size = [], end, 0


def _documents(folder: StrPath, above: str = "") -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file and its place in the folder, in order. `Path`s would cost more than reading."""
    try:
        for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
            if entry.name.startswith(".") or entry.name.lower() in _CLUTTER:
                continue
            if entry.is_dir():
                yield from _documents(entry.path, f"{above}{entry.name}/")
            elif entry.is_file():
                yield above + entry.name, entry
            else:
                raise DataError(f"{entry.path} is not a file, or a link to one. Move it away.")
    except OSError as error:
        raise DataError(f"Cannot read {error.filename}: {error.strerror}.") from error


def labels_from_names(paths: Sequence[Path]) -> list[str]:
    """The part in which the paths differ: pos and neg for reviews.pos and reviews.neg."""
    names = [str(path.absolute()).removesuffix(".gz") for path in paths]
    if len({Path(name).suffix.lower() for name in names}) == 1:
        names = [name.removesuffix(Path(name).suffix) for name in names]
    pieces = [re.split(r"([./\\])", name) for name in names]
    for end in (0, -1):
        while all(len(piece) > 1 and piece[end] == pieces[0][end] for piece in pieces):
            pieces = [piece[1:] if end == 0 else piece[:-1] for piece in pieces]
    return ["".join(piece) for piece in pieces]
