"""What each training text should score, how much it counts, and the loss that follows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from sentcnn.native import simd
from sentcnn.native.arrays import Floats, Ints, Longs, offsets_of
from sentcnn.native.compiler import kernel


@kernel
def _spread(offsets: Longs, columns: Ints, values: Floats, texts: Longs, out: Floats) -> None:
    for text in texts:  # they lie anywhere in memory
        simd.prefetch(columns, offsets[text])
        simd.prefetch(values, offsets[text])
    for row, text in enumerate(texts):
        for at in range(offsets[text], offsets[text + 1]):
            out[row, columns[at]] = values[at]


def cross_entropy(scores: Floats, wanted: Floats, multi_label: bool) -> tuple[Floats, Floats]:
    """Each score's share of the loss, and the probabilities: softmax, or a sigmoid for each."""
    if multi_label:
        softplus = np.maximum(scores, 0) + np.log1p(np.exp(-np.abs(scores)))
        return softplus - wanted * scores, np.exp(scores - softplus)
    shifted = scores - scores.max(axis=1, keepdims=True)
    exponentials = np.exp(shifted)
    totals = exponentials.sum(axis=1, keepdims=True)
    return wanted * (np.log(totals) - shifted), exponentials / totals


@dataclass(frozen=True, eq=False)
class Targets:
    """A sparse matrix of (texts, labels) probabilities: ones for given labels, or a teacher's."""

    offsets: Longs  # text `i` has the entries from `offsets[i]` to `offsets[i + 1]`
    columns: Ints
    values: Floats
    weights: Floats  # (texts,)
    label_weights: Floats  # (labels,): for multi-label data, how much more a "yes" counts
    multi_label: bool

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def label_count(self) -> int:
        return len(self.label_weights)

    def totals(self, weighted: bool = False) -> NDArray[Any]:
        """How many texts have each label, or the sum of those texts' weights."""
        each = np.repeat(self.weights, np.diff(self.offsets)) if weighted else 1
        return np.bincount(self.columns, self.values * each, self.label_count)

    def dense(self, texts: Longs) -> Floats:
        out = np.zeros((len(texts), self.label_count), np.float32)
        _spread(self.offsets, self.columns, self.values, texts, out)
        return out

    def importance(self, texts: Longs, wanted: Floats) -> Floats:
        """How much each score's loss counts, in a shape that broadcasts against `wanted`."""
        weights = self.weights[texts, None]
        return weights * (1 + wanted * (self.label_weights - 1)) if self.multi_label else weights

    def loss(self, scores: Floats, texts: Longs, smoothing: float = 0.0) -> tuple[float, Floats]:
        """The mean loss of these texts, and its gradient with respect to their scores."""
        wanted = self.dense(texts)
        importance = self.importance(texts, wanted) / len(texts)
        if smoothing:
            wanted = wanted * (1 - smoothing) + smoothing / max(self.label_count, 2)
        losses, probabilities = cross_entropy(scores, wanted, self.multi_label)
        return float((losses * importance).sum()), (probabilities - wanted) * importance

    def followed_by(self, other: Self) -> Self:
        return replace(
            self,
            offsets=np.concatenate([self.offsets, self.offsets[-1] + other.offsets[1:]]),
            columns=np.concatenate([self.columns, other.columns]),
            values=np.concatenate([self.values, other.values]),
            weights=np.concatenate([self.weights, other.weights]),
        )

    def soft(self, probabilities: Floats, weight: float = 1.0) -> Self:
        """Targets for other texts, over the same labels, from a (texts, labels) array."""
        kept = probabilities > 5e-5
        return replace(
            self,
            offsets=offsets_of(kept.sum(axis=1)),
            columns=np.nonzero(kept)[1].astype(np.int32),
            values=probabilities[kept].astype(np.float32),
            weights=np.full(len(probabilities), weight, np.float32),
        )
