"""Which phrases decided an answer."""

import gc
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sentcnn.network.attribution import Attributions


@dataclass(slots=True)
class Phrase:
    """`text` is the original text from `start` to `end`."""

    text: str
    start: int
    end: int
    contribution: float  # to the score: above zero is for the label, below is against it


@dataclass(slots=True)
class Explanation:
    """`bias`, the phrases' contributions and `remainder` add up to `score`."""

    label: Any
    score: float
    bias: float
    phrases: list[Phrase]  # from most in favour to most against; they may overlap
    remainder: float = 0.0  # the sum of any phrases that `top` left out


def read_explanations(
    runs: Iterable[Attributions], texts: Sequence[str], names: Sequence[Any]
) -> list[Explanation]:
    """The explanations of `texts`, from the kernel's results for one run of them after another."""
    # Phrases hold no cycles, and the collector's passes over them would be most of the time.
    collecting = gc.isenabled()
    gc.disable()
    try:
        explanations: list[Explanation] = []
        for found in runs:
            done = len(explanations)
            explanations += _read_run(found, texts[done : done + len(found.labels)], names)
        return explanations
    finally:
        if collecting:
            gc.enable()


def _read_run(found: Attributions, texts: Sequence[str], names: Sequence[Any]) -> list[Explanation]:
    offsets = found.offsets
    phrases = found.phrases[: offsets[-1]]
    starts, ends = phrases[:, :2].T.astype(np.int64).tolist()
    owners = np.repeat(np.arange(len(texts)), np.diff(offsets)).tolist()
    spelt = [texts[text][start:end] for text, start, end in zip(owners, starts, ends, strict=True)]
    flat = list(map(Phrase, spelt, starts, ends, phrases[:, 2].tolist()))
    lists = [flat[first:stop] for first, stop in pairwise(offsets.tolist())]
    labels = [names[label] for label in found.labels.tolist()]
    scores, biases, remainders = found.totals.T.tolist()
    return list(map(Explanation, labels, scores, biases, lists, remainders))
