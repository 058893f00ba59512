"""Read word vectors from word2vec, GloVe and fastText `.vec` files.

A file is a list of rows, each a word and its numbers, in one of two layouts:

- text: a row per line, after an optional header line `COUNT DIMENSIONS` (GloVe has none);
- binary: that header, then each word, a space, little-endian float32s and perhaps a newline.

Such files run to gigabytes and few of their words are wanted. So every row's length is checked,
but only the numbers of a kept word are parsed, checked and held.
"""

import codecs
import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice, takewhile
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from sentcnn.errors import VectorsError
from sentcnn.progress import SILENT, Progress

_Stream = io.BufferedReader | gzip.GzipFile
_Numbers = TypeVar("_Numbers", str, bytes)
_Row = tuple[int, str, _Numbers]  # its line or entry number, its word, its numbers as yet unparsed

_MAX_ROW = 2**20  # bytes; bounds the memory that a damaged or foreign file can take
_BATCH = 1024  # rows between progress reports, and rows parsed in one call

_FORMATS = "Give a word2vec (binary or text), GloVe or fastText .vec file, gzipped or not."
_MEND = "Mend or delete that line, or download the file again."
_FETCH = "Download or export the file again."
_UNPACK = "Unpack it and give the vectors file inside."
_FOREIGN = {
    (b"\xba\x16\x4f\x2f",): "a fastText model. Give the .vec file that was published with it.",
    (b"PK\x03\x04",): f"a zip archive. {_UNPACK}",
    (b"BZh9", b"\xfd7zXZ"): f"compressed with bzip2 or xz. {_UNPACK}",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): (
        "a Python pickle. If it is a gensim model, export it with save_word2vec_format."
    ),
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "UTF-16 text. Save it as UTF-8.",
    (b"version https://git-lfs",): "a Git LFS pointer. Fetch the real file with: git lfs pull",
}

_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+([1-9]\d{0,4})[ \t]*(?:\r\n?|\n|\Z)")
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")
_NUMBER_IN_WORD = re.compile(r"\s[-+]?(?:\d+$|\d*\.\d|\d+[eE][-+]\d)")
_UNDECODED = re.compile("[\udc80-\udcff]")  # what surrogateescape makes of bytes that are not UTF-8


@dataclass(frozen=True)
class _Layout:
    dimensions: int
    words: int | None = None  # as the header promises; None without a header
    start: int = 0  # the first row's offset in bytes
    first_line: int = 1
    binary: bool = False


class _Fault(Exception):
    """What is wrong with the file, worded to follow its name."""


def read_word_vectors(
    path: str | os.PathLike[str], keep: Callable[[str], bool], progress: Progress = SILENT
) -> tuple[list[str], NDArray[np.float32]]:
    """Give the words that `keep` accepts, in file order, and their (words, dimensions) vectors.

    The format is told from the content. A repeated word keeps its first vector. A word that is
    blank or not valid UTF-8 (word2vec cuts long words in mid-character) can match no text, and
    is left out.
    """
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            report = partial(progress.update, "Reading vectors", total=size)
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
            layout = _find_layout(stream.read(_MAX_ROW))
            stream.seek(layout.start)

            def kept(rows: Iterable[_Row[_Numbers]]) -> Iterator[_Row[_Numbers]]:
                return _select(rows, layout, keep, lambda: report(file.tell()), progress.note)

            if layout.binary:
                found = _gather(kept(_binary_rows(stream, layout)), _parse_binary, layout)
            else:
                found = _gather(kept(_text_rows(stream, layout)), _parse_text, layout)
            report(size)
            return found
    except _Fault as fault:
        raise VectorsError(f"{path} {fault}") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise VectorsError(f"{path} is a cut or damaged gzip file ({error}). {_FETCH}") from None
    except OSError as error:
        raise VectorsError(f"Cannot read {path}: {error.strerror or error}. {_FORMATS}") from None


def _find_layout(head: bytes) -> _Layout:
    """Tell the layout from the file's first bytes."""
    for signatures, description in _FOREIGN.items():
        if head.startswith(signatures):
            raise _Fault(f"is {description}")
    start = len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0
    header = _HEADER.match(head, start)
    body = head[header.end() if header else start :]
    if not body.strip():
        raise _Fault(f"holds no vectors. {_FETCH}")
    first_row = body.lstrip().splitlines()[0].decode(errors="replace")
    numbers = _count_numbers(first_row)
    if header:
        dimensions = int(header[2])
        text = numbers == dimensions or _looks_like_text(body)
        first_line = 1 + len(header[0].splitlines())
        return _Layout(dimensions, int(header[1]), header.end(), first_line, binary=not text)
    if numbers < 2:  # with one, it is far likelier to be texts and their labels
        raise _Fault(f"starts with {first_row[:40]!r}, not a word and its numbers. {_FORMATS}")
    return _Layout(numbers, start=start)


def _looks_like_text(body: bytes) -> bool:
    """Lets a text file with a faulty first row be refused as text, not misread as binary."""
    if _CONTROL.search(body):
        return False
    ends = [line.rstrip()[-1:] for line in body.splitlines() if line.strip()]
    return 2 * sum(map(bytes.isdigit, ends)) >= len(ends)


def _is_number(field: str) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return field.isascii() and "_" not in field  # Python reads more than NumPy does


def _count_numbers(line: str) -> int:
    """How many numbers end the line. The first field is the word, even if it is a number."""
    return len(list(takewhile(_is_number, reversed(line.split()[1:]))))


def _text_rows(stream: _Stream, layout: _Layout) -> Iterator[_Row[str]]:
    with io.TextIOWrapper(stream, encoding="utf-8", errors="surrogateescape") as text:
        for place, line in enumerate(iter(partial(text.readline, _MAX_ROW), ""), layout.first_line):
            if len(line) == _MAX_ROW:
                raise _Fault(f"has over a million characters on line {place}. {_FETCH}")
            line = line.rstrip()
            word, _, numbers = line.partition(" ")
            if word and numbers.count(" ") == layout.dimensions - 1:
                yield place, word, numbers
            elif line:
                yield place, *_split_odd_line(line, place, layout)


def _split_odd_line(line: str, place: int, layout: _Layout) -> tuple[str, str]:
    """Split a line with tabs, runs of spaces, a blank word, or spaces in its word (GloVe 840B)."""
    fields = line.rsplit(None, layout.dimensions)
    if len(fields) == layout.dimensions and line[0].isspace() and _is_number(fields[0]):
        return "", line
    if len(fields) <= layout.dimensions or _NUMBER_IN_WORD.search(fields[0].strip()):
        raise _ragged(place, line, layout)
    return fields[0].strip(), " ".join(fields[1:])


def _ragged(place: int, line: str, layout: _Layout) -> _Fault:
    word, *values = line.split()
    source = "its first row has" if layout.words is None else "its header says"
    return _Fault(
        f"has {len(values)} values after {word[:40]!r} on line {place}, "
        f"but {source} {layout.dimensions}. {_MEND}"
    )


def _binary_rows(stream: _Stream, layout: _Layout) -> Iterator[_Row[bytes]]:
    width = 4 * layout.dimensions
    block, start = b"", 0
    for place in count(1):
        space = block.find(b" ", start)
        if space < 0 or space + width >= len(block):
            block, start = block[start:] + stream.read(_MAX_ROW), 0
            if not block.strip():
                return
            space = block.find(b" ")
        word = block[start:space].lstrip(b"\r\n")
        start = space + 1 + width
        if space < 0 or start > len(block) or b"\n" in word:
            raise _Fault(
                f"is cut or damaged at entry {place} of {layout.words}, which is not a word and "
                f"{layout.dimensions} binary numbers. {_FETCH}"
            )
        yield place, word.decode(errors="surrogateescape"), block[space + 1 : start]


def _select(
    rows: Iterable[_Row[_Numbers]],
    layout: _Layout,
    keep: Callable[[str], bool],
    report: Callable[[], None],
    note: Callable[[str], None],
) -> Iterator[_Row[_Numbers]]:
    """Pass on the first row of each wanted word, and hold the header to its count."""
    seen: set[str] = set()
    total = undecoded = 0
    for total, row in enumerate(rows, 1):
        if total % _BATCH == 0:
            report()
        word = row[1]
        if _UNDECODED.search(word):
            undecoded += 1
        elif word.strip() and word not in seen and keep(word):
            seen.add(word)
            yield row
    if layout.words not in (None, total):
        raise _Fault(
            f"holds {total} words, but its header says {layout.words}. "
            f"{_FETCH} If you edited it, correct the count on its first line."
        )
    if undecoded:
        note(f"Left out {undecoded:,} of the vectors' {total:,} words, as they are not UTF-8.")


def _parse_binary(rows: list[_Row[bytes]], layout: _Layout) -> NDArray[np.float32]:
    return np.frombuffer(b"".join(row[2] for row in rows), "<f4").reshape(-1, layout.dimensions)


def _parse_text(rows: list[_Row[str]], layout: _Layout) -> NDArray[np.float32]:
    try:
        vectors = np.loadtxt([row[2] for row in rows], np.float32, comments=None, ndmin=2)
        return vectors.reshape(len(rows), layout.dimensions)
    except ValueError:
        for place, word, numbers in rows:
            fields = numbers.split()
            if len(fields) != layout.dimensions:
                raise _ragged(place, f"{word} {numbers}", layout) from None
            if wrong := next((field for field in fields if not _is_number(field)), None):
                raise _Fault(
                    f"has {wrong[:40]!r} on line {place}, where a number should be. {_MEND}"
                ) from None
        raise


def _gather(
    rows: Iterator[_Row[_Numbers]],
    parse: Callable[[list[_Row[_Numbers]], _Layout], NDArray[np.float32]],
    layout: _Layout,
) -> tuple[list[str], NDArray[np.float32]]:
    words: list[str] = []
    data = bytearray()  # grows in place, where joining arrays would hold every vector twice
    while batch := list(islice(rows, _BATCH)):
        vectors = parse(batch, layout)
        if not np.isfinite(vectors).all():
            row, column = np.argwhere(~np.isfinite(vectors))[0]
            place, word, _ = batch[row]
            where = f"at entry {place}" if layout.binary else f"on line {place}"
            raise _Fault(
                f"has {vectors[row, column]} in the vector of {word[:40]!r} {where}, where a "
                f"finite 32-bit number should be. {_FETCH if layout.binary else _MEND}"
            )
        words += (row[1] for row in batch)
        data += vectors.tobytes()
    return words, np.frombuffer(data, "<f4").reshape(len(words), layout.dimensions)
