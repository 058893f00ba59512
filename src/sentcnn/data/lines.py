"""Formats with an example a line: plain lines, fastText's and TREC's."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentcnn.data.table import Rows, bytes_of

_MARK = b"__label__"
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)[ \t]*")
TREC_LABEL = r"^\s*(?P<fine>(?P<coarse>[A-Z]+):[a-z]+)(?:[\s\xa0]|$)"
TREC_COARSE = r"\s*(ABBR|DESC|ENTY|HUM|LOC|NUM):[a-z]"


def read_lines(
    blocks: Iterator[bytes], split: Callable[[pa.Array], dict[str, pa.Array]]
) -> Iterator[Rows]:
    """Blocks of whole lines as rows, whose columns `split` makes."""
    start = 1
    for block in blocks:
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = pc.split_pattern(pa.array([block[:-1]], pa.string()), "\n").values
        yield Rows(pa.record_batch(split(lines)), np.arange(start, start + len(lines)))
        start += len(lines)


def split_plain(lines: pa.Array) -> dict[str, pa.Array]:
    return {"text": lines}


def split_fasttext(lines: pa.Array) -> dict[str, pa.Array]:
    """Labels may stand anywhere in a line, but most files have one, and then a space."""
    halves = pc.split_pattern(lines, " ", max_splits=1)
    if len(halves.values) == 2 * len(lines):
        heads, texts = pc.list_element(halves, 0), pc.list_element(halves, 1)
        labelled = all(map(FASTTEXT_LABEL.fullmatch, heads.unique().to_pylist()))
        if labelled and _MARK not in bytes_of(texts)[1].tobytes():
            labels = pc.ascii_rtrim_whitespace(pc.binary_replace_slice(heads, 0, len(_MARK), ""))
            offsets = np.arange(len(lines) + 1, dtype=np.int32)
            return {
                "text": pc.utf8_trim_whitespace(texts),
                "label": pa.ListArray.from_arrays(offsets, labels),
            }
    parts = [FASTTEXT_LABEL.split(line) for line in lines.to_pylist()]
    return {
        "text": pa.array(["".join(part[::2]).strip() for part in parts], pa.string()),
        "label": pa.array([part[1::2] or None for part in parts], pa.list_(pa.string())),
    }


def split_trec(lines: pa.Array) -> dict[str, pa.Array]:
    """A fine label keeps its coarse one, since ENTY:other is not NUM:other."""
    fine, coarse = pc.extract_regex(lines, TREC_LABEL).flatten()
    return {
        "text": pc.replace_substring_regex(lines, TREC_LABEL, ""),
        "coarse": coarse,
        "fine": fine,
    }
