"""A path or standard input as a stream of UTF-8."""

import codecs
import gzip
import io
import os
import re
import select
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np

from sentcnn.errors import DataError
from sentcnn.files import StrPath
from sentcnn.limits import MAX_TEXT_BYTES
from sentcnn.progress import SILENT, Progress

_MARK = codecs.BOM_UTF8

BLOCK_BYTES = 2**20
MAX_ROW_BYTES = 4 * MAX_TEXT_BYTES  # room for the longest text, its escapes and its neighbours


@dataclass(frozen=True)
class Source:
    """An open input, already unpacked if it was gzip."""

    name: str
    suffix: str
    magic: bytes  # the first few bytes
    stream: io.BufferedReader | gzip.GzipFile
    file: io.BufferedReader
    size: int | None  # of `file`; None for a pipe
    live: bool  # a pipe or a prompt whose every line is waited for

    def read(self) -> bytes:
        """The next block, or nothing at the end."""
        if not self.magic:  # a prompt would ask again
            return b""
        with _reading(self.name):
            if not self.live:
                return self.stream.read(BLOCK_BYTES)
            block = self.stream.read1(BLOCK_BYTES)
            while (
                len(block) < BLOCK_BYTES
                and self._has_more()
                and (more := self.stream.read1(BLOCK_BYTES))
            ):
                block += more
            return block

    def _has_more(self) -> bool:
        waitable = os.name == "posix" and not self.file.isatty()
        return waitable and bool(select.select([self.file], [], [], 0)[0])

    def report(self, progress: Progress, stage: str) -> None:
        if self.size:
            progress.update(stage, self.file.tell(), self.size)


@contextmanager
def open_source(path: StrPath, live: bool = False) -> Iterator[Source]:
    """Open a local file, or standard input for "-". `live` takes from a pipe what has arrived."""
    name = "standard input" if str(path) == "-" else str(path)
    with ExitStack() as stack:
        try:
            opened = sys.stdin.buffer if str(path) == "-" else stack.enter_context(open(path, "rb"))  # noqa: PTH123
        except OSError as error:
            raise DataError(_cannot_open(Path(path), error)) from error
        file, size = cast(io.BufferedReader, opened), None
        if file.seekable() and not file.isatty():
            start, size = file.tell(), file.seek(0, io.SEEK_END)
            file.seek(start)
        with _reading(name):
            packed = file.peek(2).startswith(b"\x1f\x8b") if not file.isatty() else False
            stream = gzip.GzipFile(fileobj=file) if packed else file
            magic = stream.peek(8)[:8]
        live = live and size is None and not packed
        yield Source(name, suffix_of(name), magic, stream, file, size, live)


def suffix_of(path: StrPath) -> str:
    """The extension in lower case, and without .gz."""
    return os.path.splitext(str(path).lower().removesuffix(".gz"))[1]  # noqa: PTH122 (faster)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"{name} is cut short or damaged ({error}). Copy it again.") from error


def _cannot_open(path: Path, error: OSError) -> str:
    message = f"Cannot read {path}: {error.strerror}."
    if re.match(r"\w\w+:/", path.as_posix()):
        return f"{message} Only local files are read: download it first."
    if re.search(r"[*?].", path.name):
        return f"{message} Patterns are not expanded: name each file."
    return message


def decode(source: Source, encoding: str | None, progress: Progress = SILENT) -> Iterator[bytes]:
    """The source's blocks as UTF-8, without a byte-order mark.

    ASCII reads the same in every encoding that chardet is asked about, so it is asked when the
    first other byte arrives, however late in the file that is.
    """
    decoder = _decoder(encoding) if encoding else None
    line, first = 1, True
    while True:
        block = data = source.read()
        wide = first and (b"\0" in block[:2] or block[:2] in (codecs.BOM_LE, codecs.BOM_BE))
        if decoder is None and (wide or not block.isascii()):
            if not block[-1:].isascii():  # half a character would mislead
                block += source.read()
            encoding = _detect(block, source.name, wide)
            decoder = _decoder(encoding)
            if not encoding.startswith("utf"):
                progress.note(f"Reading {source.name} as {encoding}. --encoding overrides that.")
        if decoder is not None:
            try:
                text = decoder.decode(block, final=not block)
                is_utf8 = codecs.lookup(encoding or "").name.startswith("utf-8")
                data = block if is_utf8 else text.encode()
                if _MARK[:1] in data:  # a mark can follow a line too, where files were joined
                    data = data.removeprefix(_MARK if first else b"").replace(b"\n" + _MARK, b"\n")
            except UnicodeError as error:
                before = (
                    error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
                )
                raise DataError(
                    f"{source.name}, line {line + count_lines(before)}: this is not {encoding} "
                    "text. Name its encoding with --encoding, or save it again as UTF-8."
                ) from error
        if not block:
            return
        if data:
            line, first = line + count_lines(data), False
            yield data


def _detect(block: bytes, name: str, wide: bool) -> str:
    import chardet

    # Lines of plain ASCII say nothing, and drown what the others say. UTF-16 has no such lines.
    lines = block.splitlines(keepends=True)
    evidence = block if wide else b"".join(line for line in lines if not line.isascii())
    found = chardet.detect(
        evidence,
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC,
        max_bytes=2**14,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    if found is None:
        raise DataError(
            f"{name} is not a text file. Export it as CSV, or if it is text, give --encoding."
        )
    faults = ["\ufffd" in line.decode(errors="replace") for line in evidence.splitlines()]
    if not found.startswith("utf") and sum(faults) < len(faults) / 2:
        raise DataError(  # either reading would garble some of it
            f"{name} mixes UTF-8 with another encoding. --encoding utf-8 names the line to mend."
        )
    return found


def _decoder(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "a".encode(encoding)  # refuses codecs such as base64
        return codecs.getincrementaldecoder(encoding)()
    except LookupError as error:
        raise DataError(f'There is no encoding "{encoding}". Try utf-8 or cp1252.') from error


def whole_lines(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Cut the blocks again so that each ends with a line's end. Only CR and LF end a line."""
    rest, line = bytearray(), 1
    for block in blocks:
        # A CR at the very end may be half of a CRLF.
        end = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
        if end:
            lines, rest = b"".join((rest, memoryview(block)[:end])), bytearray(block[end:])
            line += count_lines(lines)
            yield lines
        else:
            rest += block
            if len(rest) > MAX_ROW_BYTES:
                raise too_long(f"{name}, line {line}")
    if rest:
        yield bytes(rest + b"\n")


def count_lines(block: bytes) -> int:
    returns = block.count(b"\r") - block.count(b"\r\n") if b"\r" in block else 0
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n"))) + returns


def too_long(place: str) -> DataError:
    return DataError(
        f"{place}: this text is over the limit of {MAX_TEXT_BYTES // 2**20} MiB. "
        "Split it into shorter texts."
    )


def read_document(path: StrPath, encoding: str | None = None, progress: Progress = SILENT) -> str:
    """A text file's contents, with every line ending in a line feed."""
    with open_source(path) as source:
        data = b"".join(decode(source, encoding, progress))
    return data.decode().replace("\r\n", "\n").replace("\r", "\n")
