"""Labels that come from names: a folder for each label, or a file for each label."""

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
from sentcnn.limits import MAX_TEXT_BYTES

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx", "_success"}


def read_folder(folder: Path, encoding: str | None) -> Iterator[Rows]:
    """A document a file, labelled by the subfolder that it is in, if there are any."""
    paths = sorted(_documents(folder))
    tables = [path for path in paths if suffix_of(path) in SUFFIXES]
    if tables and 2 * len(tables) >= len(paths):
        pattern = tables[0].with_name("*" + tables[0].suffix)
        raise DataError(
            f"{folder} holds tables, but a folder is read as one text a file. "
            f"Name the tables themselves, as in {pattern}"
        )
    places = [path.relative_to(folder) for path in paths]
    labels = [place.parts[0] if len(place.parts) > 1 else None for place in places]
    texts: list[str] = []
    start = size = 0
    for end, path in enumerate(paths, 1):
        if path.stat().st_size > 2 * MAX_TEXT_BYTES:  # UTF-16 can take twice the room
            raise too_long(str(path))
        texts.append(read_document(path, encoding))
        size += len(texts[-1])
        if size > BLOCK_BYTES or end == len(paths):
            columns = {"path": [place.as_posix() for place in places[start:end]], "text": texts}
            cells = {name: nested.strings(column) for name, column in columns.items()}
            if any(labels):
                cells["label"] = nested.strings(labels[start:end])
            yield Rows(pa.record_batch(cells), np.arange(start + 1, end + 1))
            texts, start, size = [], end, 0


def _documents(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if not path.name.startswith(".") and path.name.lower() not in _CLUTTER:
            yield from _documents(path) if path.is_dir() else [path]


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
