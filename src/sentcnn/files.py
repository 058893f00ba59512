"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from sentcnn.errors import DataError

StrPath = str | os.PathLike[str]


@contextmanager
def atomic_path(path: StrPath) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place only if the block succeeds."""
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        if Path(path).is_char_device() or Path(path).is_fifo():  # /dev/null is never replaced
            yield Path(path)
            return
        scratch.touch()
        try:
            if target.is_file():
                shutil.copymode(target, scratch)
            yield scratch
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_behind(file: BinaryIO, data: memoryview) -> None:
    """Write part of a long file, start it on its way to disk, and free the cache of earlier parts.

    The last sync then has little to wait for, and the file does not fill the machine's memory.
    """
    file.write(data)
    with suppress(AttributeError, OSError):  # not every system takes advice, and no pipe does
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
