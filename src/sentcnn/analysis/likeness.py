"""How like some phrases or example sentences each sentence of a document is, with no training.

A sentence is compared with each example in three ways: by the mean of its token vectors, by the
mean of its first few, and by the pairs of tokens that they share. To that is added how closely it
holds the tokens that the examples have in common. The document supplies what is usual: a token,
pair or direction counts for less the more of its sentences have it. Last, a sentence gains from
the scores of those around it in the document, and of those that are most like it.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sentcnn.native.arrays import Bools, Floats, Longs
from sentcnn.network.weights import Embedding
from sentcnn.text.tokenizer import Tokens

# These were chosen on the rows of `benchmarks/find.py --tuning`.
_RARITY_POWER, _PAIR_RARITY_POWER = 0.5, 0.75
_SPREAD_FLOOR = 4.0  # added to each direction's variance, in units of their mean, before whitening
_OPENING_TOKENS = 2.5  # a token's weight in the opening falls by a factor of e in this many
_PAIRS_WEIGHT = 0.4  # beside 1 for the subject, and up to 1 for the opening
_SAME_SUBJECT = 0.7  # this much of the examples' likeness in subject shows in their openings too
_COVERAGE_POWER = 0.8  # coverage has the weight 1 for one example, and falls as a power of more
_CANDIDATES, _NEIGHBOURS, _NEIGHBOURS_SHARE = 300, 8, 0.4
# These were chosen by reading what a book and some manuals bring up.
_CONTEXT_SENTENCES, _CONTEXT_SHARE, _HEADING_SHARE, _PROSE_COHERENCE = 5, 0.6, 0.5, 0.05

_FEW_SENTENCES = 30  # so few say little about what is usual
_SAMPLE = 10_000  # sentences from which the usual directions are estimated
_TOKENS_A_STEP = 2**15
_SLIGHT = 0.82  # a word whose vector is shorter than this, beside the median, is not highlighted
_MOST_KEYS = 256  # of the examples' tokens, for coverage

_Directions = Callable[[slice | Longs], Floats]  # for some of the texts, a unit vector each


class Likeness(NamedTuple):
    scores: Floats  # (sentences,): from about 0 for one that is unrelated, to at most 1
    nearness: Floats  # (vocabulary,): a token's cosine with the nearest of the telling tokens


class _Texts:
    """The examples and then the sentences, with their distinct tokens numbered as columns."""

    def __init__(self, tokens: Tokens, examples: int, embedding: Embedding) -> None:
        self.examples, self.offsets = examples, tokens.offsets
        used = np.bincount(tokens.ids) > 0
        self.ids = np.flatnonzero(used).astype(np.int32)
        self.vectors = _unit(embedding[self.ids])
        # Words such as "the" and "which" have short vectors, whatever the document.
        sizes = np.linalg.norm(embedding[self.ids], axis=1)
        self.substance = np.minimum(sizes / np.median(sizes), 1)
        lengths = np.diff(tokens.offsets)
        self.rows = np.repeat(np.arange(len(lengths)), lengths)  # for each token, as is `columns`
        self.columns = (np.cumsum(used) - 1)[tokens.ids]
        self.bags = _bags(self.rows, self.columns)
        firsts = np.unique(self.rows[::_TOKENS_A_STEP])
        self.runs = [slice(*run) for run in pairwise([*firsts, len(lengths)])]


def likeness(tokens: Tokens, prose: Bools, embedding: Embedding) -> Likeness:
    """Score a document's sentences, of which those that are not `prose` may be headings.

    `tokens` holds the examples and then the sentences, each between markers.
    """
    examples = len(tokens.offsets) - 1 - len(prose)
    texts = _Texts(tokens, examples, embedding)
    subjects = _directions(texts, texts.bags * _rarity(texts.bags) ** _RARITY_POWER)
    subject = _cosines(texts, subjects)  # (texts, examples), as are the other two
    total, weight = subject + _PAIRS_WEIGHT * _pair_cosines(texts), 1 + _PAIRS_WEIGHT
    if examples > 1:  # if they open alike whatever their subject, a kind of sentence is wanted
        opening = _cosines(texts, _directions(texts, _openings(texts)))
        alike = _agreement(opening)
        share = max(alike - _SAME_SUBJECT * max(_agreement(subject), 0), 0) / max(alike, 0.05)
        total, weight = total + share * opening, weight + share
    # A root mean square: being very like one example says more than being a little like them all.
    overall = np.sqrt(np.square(np.maximum(total[examples:] / weight, 0)).mean(axis=1))

    coverage, near = _coverage(texts)
    boost = examples**-_COVERAGE_POWER
    scores = (overall + boost * coverage) / (1 + boost)
    least, most = _coherence(texts, subjects)  # in doubt, trust a heading but not the order
    scores = _with_headings(scores, prose, most * _HEADING_SHARE)
    scores = _with_context(scores, least * _CONTEXT_SHARE)
    best = np.argsort(-scores, kind="stable")[:_CANDIDATES]
    scores[best] = _with_neighbours(scores[best], subjects(examples + best))
    nearness = np.zeros(len(embedding.codes), np.float32)
    nearness[texts.ids] = near
    return Likeness(scores, nearness)


def _unit(rows: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.asarray(rows / np.maximum(lengths, np.float32(1e-9))[:, None])


def _bags(rows: Longs, columns: Longs) -> Any:
    """A sparse matrix with a one wherever a text holds a token or a pair."""
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns))).astype(np.float32)


def _rarity(bags: Any) -> Floats:
    """The inverse document frequency of each column."""
    return np.asarray(np.log((bags.shape[0] + 1) / (bags.sum(axis=0) + 0.5)), np.float32)


def _openings(texts: _Texts) -> Any:
    """Weights for each text's tokens that fade from its start."""
    places = np.arange(len(texts.rows)) - texts.offsets[texts.rows]
    early = places < 8 * _OPENING_TOKENS
    fading = np.exp(-places[early] / _OPENING_TOKENS).astype(np.float32)
    return sparse.coo_array((fading, (texts.rows[early], texts.columns[early])), texts.bags.shape)


def _directions(texts: _Texts, weights: Any) -> _Directions:
    """Each text's weighted sum of vectors, centred and partly whitened over the document."""
    weights = weights.tocsr()
    sample = _unit(weights[:: 1 + weights.shape[0] // _SAMPLE] @ texts.vectors)
    size = len(sample) + _FEW_SENTENCES
    centre = sample.sum(axis=0) / size
    sample = _unit(sample - centre)
    variances, axes = np.linalg.eigh(sample.T @ sample * (sample.shape[1] / size))
    whitening = axes / np.sqrt(variances + _SPREAD_FLOOR)
    return lambda some: _unit((_unit(weights[some] @ texts.vectors) - centre) @ whitening)


def _cosines(texts: _Texts, directions: _Directions) -> Floats:
    examples = directions(slice(texts.examples)).T
    return np.concatenate([directions(run) @ examples for run in texts.runs])


def _pair_cosines(texts: _Texts) -> Floats:
    inside = texts.rows[1:] == texts.rows[:-1]
    keys = (texts.columns[:-1] * len(texts.ids) + texts.columns[1:])[inside]
    bags = _bags(texts.rows[1:][inside], np.unique(keys, return_inverse=True)[1])
    bags = bags * _rarity(bags) ** _PAIR_RARITY_POWER
    bags = (bags / np.sqrt((bags * bags).sum(axis=1))[:, None]).tocsr()
    return np.asarray((bags @ bags[: texts.examples].T).toarray(), np.float32)


def _agreement(cosines: Floats) -> float:
    """How much more like one another the examples are than they are like the sentences."""
    count = cosines.shape[1]
    among = (cosines[:count].sum() - np.trace(cosines)) / (count * count - count)
    return float(among - cosines[count:].mean())


def _coverage(texts: _Texts) -> tuple[Floats, Floats]:
    """How much more closely than usual each sentence holds the examples' telling tokens.

    A token is telling if the examples hold it, or one like it, more than the sentences do. Also
    return each distinct token's cosine with the nearest that is.
    """
    holders = texts.bags[: texts.examples].sum(axis=0)
    holders[texts.columns[[0, -1]]] = 0  # the markers
    keys = np.argsort(-holders * _rarity(texts.bags), kind="stable")
    keys = keys[: min(np.count_nonzero(holders), _MOST_KEYS)]
    near = np.maximum(texts.vectors @ texts.vectors[keys].T, 0)  # (distinct tokens, keys)

    def closest(run: slice) -> Floats:
        bags = texts.bags[run]
        return np.maximum.reduceat(near[bags.indices], bags.indptr[:-1])

    best = np.concatenate([closest(run) for run in texts.runs])  # (texts, keys)
    best -= best[texts.examples :].sum(axis=0) / (len(best) - texts.examples + 1)
    weights = np.maximum(best[: texts.examples].mean(axis=0), 0) ** 2 * holders[keys]
    weights *= texts.substance[keys] ** 2
    coverage = best[texts.examples :] @ weights / max(weights.sum(), 1e-9)
    telling = (weights > weights.max() / 5) & (texts.substance[keys] > _SLIGHT)
    telling[weights.argmax()] = True
    near = near[:, telling].max(axis=1)
    return coverage, near * ((texts.substance > _SLIGHT) | (near > 0.99))


def _coherence(texts: _Texts, directions: _Directions) -> tuple[float, float]:
    """Bounds on how far a sentence keeps to the last one's subject: 0 if shuffled, 1 in prose."""
    rows = np.arange(texts.examples + 1, texts.bags.shape[0])
    if len(rows) < _FEW_SENTENCES:
        return 0.0, 1.0
    rows = rows[:: 1 + len(rows) // _SAMPLE]
    cosines = (directions(rows) * directions(rows - 1)).sum(axis=1)
    errors = np.array([-2, 2]) * cosines.std() / np.sqrt(len(cosines))
    least, most = np.clip((cosines.mean() + errors) / _PROSE_COHERENCE, 0, 1).tolist()
    return least, most


def _with_headings(scores: Floats, prose: Bools, share: float) -> Floats:
    """Raise the sentences that follow a heading or side note, as far as that matches."""
    rows = np.arange(len(scores))
    sections = np.flatnonzero(np.append(True, prose[:-1] & ~prose[1:]))
    headings = np.maximum.reduceat(np.where(prose, 0, np.maximum(scores, 0)), sections)
    above = np.repeat(headings, np.diff(sections, append=len(scores)))
    distances = rows - np.maximum.accumulate(np.where(prose, 0, rows))
    gains = share * prose * above * np.exp(-distances / _CONTEXT_SENTENCES)
    return np.asarray(scores + gains * (1 - scores))


def _with_context(scores: Floats, share: float) -> Floats:
    """Move each score toward those of the sentences before and after it."""
    reach = 3 * _CONTEXT_SENTENCES
    weights = np.exp(-np.abs(np.arange(-reach, reach + 1)) / _CONTEXT_SENTENCES)
    weights[reach] = 0
    around = np.convolve(scores, weights / weights.sum())[reach:-reach]
    return np.asarray(scores + share * (around - scores), np.float32)


def _with_neighbours(scores: Floats, directions: Floats) -> Floats:
    """Move each score toward those of the sentences most like it, since a subject recurs."""
    cosines = directions @ directions.T
    np.fill_diagonal(cosines, 0)
    nearest = np.argsort(-cosines, axis=1, kind="stable")[:, :_NEIGHBOURS]
    weights = np.maximum(np.take_along_axis(cosines, nearest, axis=1), 1e-3) ** 2
    around = (weights * scores[nearest]).sum(axis=1) / weights.sum(axis=1)
    return np.asarray(scores + _NEIGHBOURS_SHARE * (around - scores))
