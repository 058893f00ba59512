"""A vocabulary with a vector for each key, and how a source's is made fit for the tokenizer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sentcnn.native.arrays import Floats, Longs, SignedBytes, round_to_bytes
from sentcnn.text.characters import LETTER, UNSPACED, characters
from sentcnn.text.tokenizer import CONTINUES, Tokenizer

_ROWS_AT_ONCE = 16_384


@dataclass(frozen=True, eq=False)
class Vectors:
    """Vector `i` is `codes[i] * scales[i]`. Their root mean square is about one."""

    keys: tuple[str, ...]  # folded; most frequent first, where the source says
    codes: SignedBytes  # (keys, dimensions)
    scales: Floats  # (keys,)
    pieces: bool  # as in `Tokenizer`
    accents: bool

    def subset(self, rows: Longs) -> Self:
        keys = tuple(self.keys[row] for row in rows.tolist())
        return replace(self, keys=keys, codes=self.codes[rows], scales=self.scales[rows])


def _fold_keys(tokens: Sequence[str], pieces: bool, accents: bool) -> dict[str, int]:
    """The row of each key that the tokenizer can produce. Of tokens that fold alike, the first."""
    kinds = characters().kinds.data
    bare = [token.removeprefix(CONTINUES) if pieces else token for token in tokens]
    rows: dict[str, int] = {}
    for row, words in enumerate(Tokenizer(accents=accents).words(bare)):
        key = "".join(words)
        if len(words) == 1 or (pieces and key and all(kinds[ord(c)] == UNSPACED for c in key)):
            inside_word = bare[row] != tokens[row] and kinds[ord(key[0])] == LETTER
            rows.setdefault(CONTINUES + key if inside_word else key, row)
    return rows


def fit_vectors(
    tokens: Sequence[str], matrix: Floats, dimensions: int, pieces: bool, accents: bool
) -> Vectors:
    """Fold the tokens as texts are folded, and keep at most `dimensions` principal components."""
    rows = _fold_keys(tokens, pieces, accents)
    matrix = matrix[list(rows.values())].astype(np.float32, copy=False)
    if dimensions < matrix.shape[1]:
        matrix -= matrix.mean(axis=0, dtype=np.float64).astype(np.float32)
        parts = np.array_split(matrix, 1 + len(matrix) // _ROWS_AT_ONCE)
        covariance = sum(part.T @ part for part in (part.astype(np.float64) for part in parts))
        axes = np.linalg.eigh(covariance)[1][:, ::-1][:, :dimensions]
        axes *= np.sign(axes.sum(axis=0))  # an eigenvector's sign is arbitrary
        matrix = np.concatenate([(part @ axes).astype(np.float32) for part in parts])
    codes, scales = round_to_bytes(matrix)
    scales /= np.sqrt(np.square(matrix).mean(dtype=np.float64)) or 1
    return Vectors(tuple(rows), codes, scales, pieces, accents)
