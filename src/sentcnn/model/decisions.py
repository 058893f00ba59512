"""The decision rule: from probabilities and thresholds to labels, or to none."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sentcnn.errors import InputError
from sentcnn.native.arrays import Bools, Floats, Ints

MinConfidence = float | Mapping[Any, float] | Sequence[float]


@dataclass(slots=True)
class Decisions:
    """A model's answers for some texts, as arrays."""

    names: NDArray[np.object_]  # the model's labels, then None, which the index -1 picks
    indices: Ints  # (texts, top): the likeliest labels, best first; -1 for one that is not given
    confidences: Floats  # (texts, top): their probabilities, given or not
    chosen: Bools | None = None  # (texts, labels), for a multi-label model

    def labels(self) -> list[Any]:
        """A label or None for each text; for a multi-label model, a list of labels."""
        if self.chosen is None:
            return look_up(self.names, self.indices[:, 0])
        lists: list[list[Any]] = [[] for _ in range(len(self.chosen))]
        texts, columns = np.divmod(np.flatnonzero(self.chosen), self.chosen.shape[1])
        for text, name in zip(texts.tolist(), look_up(self.names, columns), strict=True):
            lists[text].append(name)
        return lists


def look_up(names: NDArray[np.object_], indices: NDArray[Any]) -> list[Any]:
    found: list[Any] = names.take(indices).tolist()
    return found


def least_confidences(min_confidence: MinConfidence, labels: Sequence[Any]) -> np.ndarray:
    """A threshold for each label, from one for all, a mapping, or a sequence in label order."""
    values: Any = min_confidence
    if hasattr(values, "items"):  # a mapping, or a pandas Series
        values = dict(values.items())
        for label in values.keys() - set(labels):
            raise InputError(f"min_confidence names {label!r}, which is not one of the labels.")
        values = [values.get(label, 0) for label in labels]
    elif type(values) is float or np.ndim(values) == 0:
        values = [values]
    elif len(values) != len(labels):
        raise InputError(
            f"min_confidence has {len(values)} numbers for {len(labels)} labels. "
            "Give one number, or one for each label."
        )
    for value in values:
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            raise InputError(f"min_confidence holds {value!r}. Give a number from 0 to 1.")
    return np.full(len(labels), values, np.float64)
