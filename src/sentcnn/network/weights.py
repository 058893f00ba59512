"""A trained network's weights, as they are saved."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, Self

import numpy as np

from sentcnn.native.arrays import Floats, Ints, Longs, SignedBytes, round_to_bytes

Padding = Literal["valid", "same", "wide"]


def margins(width: int, padding: Padding) -> tuple[int, int]:
    """How many rows of zeros a filter sees before a text, and how many after it."""
    return {
        "valid": (0, 0),
        "same": ((width - 1) // 2, width // 2),
        "wide": (width - 1, width - 1),
    }[padding]


def window_table(widths: tuple[int, ...], padding: Padding) -> Ints:
    """For kernels, a row per width: the width, its first tap, and its two margins."""
    first_taps = accumulate(widths, initial=0)
    rows = [(w, tap, *margins(w, padding)) for w, tap in zip(widths, first_taps, strict=False)]
    return np.array(rows, np.int32)


REPEAT_REACH = 8  # see `Terms`


@dataclass(frozen=True, eq=False)
class Embedding:
    """A vector for each token, stored as bytes times a scale for the row."""

    codes: SignedBytes  # (tokens, dimensions)
    scales: Floats  # (tokens,)

    @classmethod
    def rounded(cls, vectors: Floats) -> Self:
        return cls(*round_to_bytes(vectors))

    def __getitem__(self, ids: Ints | Longs | slice) -> Floats:
        return self.codes[ids] * self.scales[ids][..., None]


@dataclass(frozen=True, eq=False)
class Terms:
    """A linear model beside the filters, which a maximum cannot be: it adds up weak evidence.

    Each token of a text, and each pair of neighbours, adds its row of weights to the scores. The
    sum is divided by the square root of the number of tokens.

    A rule of dashes or a held key is not more evidence for being long. So a token is passed over if
    it and the one before repeat a pair that ended within the last `REPEAT_REACH` tokens.
    """

    pairs: Ints  # (terms, 2): the token before, or 0 for a single token's term, and the token
    weights: Embedding  # (terms, labels)

    def keys(self, token_count: int) -> Longs:
        """Each term as one number: the token before times `token_count`, plus the token."""
        return self.pairs[:, 0].astype(np.int64) * token_count + self.pairs[:, 1]


@dataclass(frozen=True, eq=False)
class Network:
    """embedding -> convolutions -> ReLU -> max over time -> linear, plus any `terms`.

    A filter of width 3 has three taps, one for each token of its window. `filters` holds the taps
    of the first width, then those of the second, and so on.
    """

    widths: tuple[int, ...]
    padding: Padding
    embedding: Embedding | None  # None for one-hot words: the dimensions are then the tokens
    filters: Floats  # (sum of widths, filters, dimensions)
    filter_bias: Floats  # (widths, filters)
    output: Floats  # (widths * filters, labels)
    output_bias: Floats  # (labels,)
    terms: Terms | None = None
    blank_scores: Floats | None = None  # (labels,): of a text with no known token, if not the bias

    def bias_for(self, known: bool) -> Floats:
        """The output bias, or for a text with no `known` token its whole score."""
        return self.output_bias if known or self.blank_scores is None else self.blank_scores

    @property
    def token_count(self) -> int:
        return self.filters.shape[2] if self.embedding is None else len(self.embedding.codes)

    def filters_by_width(self) -> list[Floats]:
        """For each width, its filters as (width, filters, dimensions)."""
        return np.split(self.filters, np.cumsum(self.widths)[:-1])
