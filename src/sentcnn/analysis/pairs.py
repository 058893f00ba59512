"""Labels and answers as (row, label) pairs: one form for single-label and multi-label data."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, Self

import numpy as np

from sentcnn.errors import InputError
from sentcnn.model import Model
from sentcnn.native.arrays import Bools, Floats, Longs
from sentcnn.text.strings import is_missing

_SEVERAL = (list, tuple, set, frozenset, np.ndarray)
_PROBABILITIES_A_CALL = 2**22


@dataclass(frozen=True)
class Pairs:
    """Row `rows[i]` has the label in column `columns[i]`. They are sorted, and distinct."""

    rows: Longs
    columns: Longs
    confidences: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, kept: Bools) -> Self:
        return type(self)(self.rows[kept], self.columns[kept], self.confidences[kept])

    def among(self, others: Self) -> Bools:
        """Whether each of these pairs is one of the others."""
        keys = self.rows << 32 | self.columns
        known = np.append(others.rows << 32 | others.columns, 2**62)
        return np.asarray(known[np.searchsorted(known, keys)] == keys)

    def lists(self, rows: Longs, names: Sequence[Any]) -> list[list[Any]]:
        """The labels of some rows."""
        starts, stops = np.searchsorted(self.rows, [rows, rows + 1]).tolist()
        flat = np.array(names, object)[self.columns]
        return [flat[start:stop].tolist() for start, stop in zip(starts, stops, strict=True)]


def true_pairs(
    labels: Sequence[Any], known: Sequence[Any], multi_label: bool
) -> tuple[Pairs, list[Any]]:
    """The rows' labels, and the columns' names: those `known`, then any others."""
    if any(issubclass(kind, _SEVERAL) != multi_label for kind in set(map(type, labels))):
        at = next(at for at, row in enumerate(labels) if isinstance(row, _SEVERAL) != multi_label)
        wanted = "a list of labels, which may be empty" if multi_label else "a single label"
        raise InputError(f"labels[{at}] is {labels[at]!r}. Give every row {wanted}.")
    rows, flat = np.arange(len(labels)), labels
    if multi_label:
        rows, flat = np.repeat(rows, list(map(len, labels))), list(chain.from_iterable(labels))
    column_of = defaultdict(count(len(known)).__next__, zip(known, count()))
    try:
        columns = np.fromiter(map(column_of.__getitem__, flat), np.int64, len(flat))
    except TypeError as error:
        raise InputError(f"Each label must be a string or a number ({error}).") from error
    names = [name.item() if isinstance(name, np.generic) else name for name in column_of]
    for column, name in enumerate(names):
        if is_missing(name):
            at = rows[np.argmax(columns == column)]
            raise InputError(f"labels[{at}] is missing ({name!r}). Label the row or drop it.")
    if multi_label:  # a label may be listed twice
        keys = np.sort(rows << 32 | columns)
        rows, columns = np.divmod(keys[np.diff(keys, prepend=-1) > 0], 1 << 32)
    return Pairs(rows, columns, np.ones(len(rows), np.float32)), names


def model_answers(model: Model, texts: Sequence[str]) -> Pairs:
    """The labels that `model.predict` gives. A text with no known token has none."""
    if not model.multi_label:
        decided = model.decide(texts)
        best = decided.indices[:, 0].astype(np.int64)
        return Pairs(np.arange(len(texts)), best, decided.confidences[:, 0]).where(best >= 0)
    parts, step = [], _PROBABILITIES_A_CALL // len(model.labels)
    no_evidence = model.predict_proba([""])
    for start in range(0, max(len(texts), 1), step):
        probabilities = model.predict_proba(texts[start : start + step])
        # Only a text that scores as a blank one does can lack a known token: ask about those.
        blank = np.flatnonzero((probabilities == no_evidence).all(axis=1))
        decided = model.decide([texts[row] for row in (start + blank).tolist()])
        probabilities[blank] *= np.asarray(decided.chosen)
        found = likely_answers(probabilities, model.thresholds)
        parts.append((found.rows + start, found.columns, found.confidences))
    return Pairs(*map(np.concatenate, zip(*parts, strict=True)))


def likely_answers(probabilities: Floats, thresholds: Floats | None) -> Pairs:
    """The labels that these probabilities give: the likeliest, or all that reach a threshold."""
    if thresholds is None:
        rows, columns = np.arange(len(probabilities)), probabilities.argmax(axis=1)
    else:
        rows, columns = np.divmod(np.flatnonzero(probabilities >= thresholds), len(thresholds))
    return Pairs(rows, columns, probabilities[rows, columns])
