"""Checks on where a command will write, made before the work starts."""

import os
import stat
import sys
from pathlib import Path
from typing import TextIO

from sentcnn.errors import DataError
from sentcnn.files import StrPath


def check_output(output: Path | None, *inputs: StrPath | None) -> None:
    """Refuse an output that cannot be created, or that is one of the inputs under any name."""
    if output is None:
        return
    if output.is_dir():
        raise DataError(f"Cannot write {output}: it is a folder. Name a file in it.")
    if not output.resolve().parent.is_dir():
        raise DataError(f"Cannot write {output}: there is no folder {output.parent}. Create it.")
    if output.is_file() and any(_holds(path, output) for path in filter(None, inputs)):
        raise DataError(f"{output} is also an input, and would be lost. Choose another name.")


def check_standard_output(*inputs: StrPath) -> None:
    """Refuse to stream into a file that is being read, which would never end."""
    output = _status("-", sys.stdout)
    for path in inputs:
        if output and stat.S_ISREG(output.st_mode) and _same(_status(path, sys.stdin), output):
            raise DataError(f"The output is redirected to the input {path}. Choose another file.")


def _holds(path: StrPath, file: Path) -> bool:
    return (
        _same(_status(path, sys.stdin), file.stat())
        or Path(path).resolve() in file.resolve().parents
    )


def _same(one: os.stat_result | None, other: os.stat_result) -> bool:
    return one is not None and os.path.samestat(one, other)


def _status(path: StrPath, stream: TextIO) -> os.stat_result | None:
    try:
        return os.fstat(stream.fileno()) if str(path) == "-" else Path(path).stat()
    except (OSError, ValueError):  # a missing input is the reader's to report
        return None
