"""Fit the token and pair terms, apart from the filters so that the two make different mistakes.

Two linear models share the terms: naive Bayes, which is at its best with few rows, and a linear
SVM whose features are scaled by the first one's log ratios (Wang and Manning's NBSVM).
"""

from typing import Any, NamedTuple

import numpy as np

from sentcnn.limits import MAX_TERMS, MAX_VOCABULARY
from sentcnn.native import simd
from sentcnn.native.arrays import Floats, Ints, Longs, aligned_zeros, padded, round_up
from sentcnn.native.compiler import inline, kernel
from sentcnn.native.threads import for_each
from sentcnn.network.terms import ALL_MATCHED, TermIndex, index_terms, is_repeat, pair_row
from sentcnn.network.weights import REPEAT_REACH, Embedding, Terms
from sentcnn.text.tokenizer import Tokens
from sentcnn.training.targets import Targets

_SMOOTHING = 2.0  # imagined texts with each term, spread over the labels as all terms are
_LANES = 16
_RATE, _EPOCHS, _MOST_VISITS = 0.2, 4, 400_000


class _Found(NamedTuple):
    """Text `i` has the terms `rows[offsets[i]:offsets[i + 1]]`."""

    rows: Ints
    offsets: Longs
    scales: Floats  # (texts,): one over the root of the tokens that count


def choose_pairs(tokens: Tokens, distinct: Longs, most: int) -> Ints:
    """The most frequent tokens and pairs. Those in a single text would give that text away."""
    keys = np.empty(2 * len(tokens.ids), np.int64)
    keys = keys[: _list_keys(*tokens, distinct, np.full(1 << 16, -1, np.int64), keys)]
    keys.sort()
    repeats = np.diff(keys[1:] == keys[:-1], prepend=False, append=False)
    firsts, lasts = np.flatnonzero(repeats).reshape(-1, 2).T  # of each run of two or more
    found, counts = keys[firsts], lasts - firsts
    kept = np.sort(found[np.argsort(-counts, kind="stable")[: min(most, MAX_TERMS)]])
    return np.stack(np.divmod(kept, MAX_VOCABULARY), axis=1).astype(np.int32)


@kernel
def _list_keys(ids: Ints, offsets: Longs, texts: Longs, recent: Longs, keys: Longs) -> int:
    """List each text's tokens and pairs, leaving out repeats within a text that `recent` spots."""
    count = 0
    for text in texts:
        previous = 0
        for token in ids[offsets[text] : offsets[text + 1]]:
            for key in (np.int64(token), np.int64(previous) * MAX_VOCABULARY + token):
                stamp = key ^ text << 44
                slot = (key * 0x1E3779B97F4A7C15 >> 40) & len(recent) - 1
                keys[count] = key
                count += token != 0 and recent[slot] != stamp
                recent[slot] = stamp
            previous = token
    return count


@kernel
def _find(
    all_ids: Ints,
    offsets: Longs,
    index: TermIndex,
    scratch: Ints,  # REPEAT_REACH zeros, then room for the longest text
    found: _Found,
) -> None:
    count, ids = 0, simd.pointer(scratch, REPEAT_REACH)
    for text in range(len(found.scales)):
        size, matched, counted = offsets[text + 1] - offsets[text], ALL_MATCHED, 0
        for at in range(size):
            ids[at] = all_ids[offsets[text] + at]
        for at in range(size):
            repeat, matched = is_repeat(ids, at, matched)
            if not repeat:
                counted += 1
                single = np.int64(index.token_rows[ids[at]])
                for row in (single, pair_row(index, ids[at - 1], ids[at])):
                    found.rows[count] = row - 1
                    count += row != 0
        found.offsets[text + 1] = count
        found.scales[text] = 1 / np.sqrt(max(counted, 1))


@kernel
def _count(
    found: _Found,
    offsets: Longs,  # these four as in `Targets`
    columns: Ints,
    values: Floats,
    weights: Floats,
    texts: Longs,
    last_seen: Longs,  # (terms,), scratch
    counts: Floats,  # (terms, labels), out: the texts that have both
    totals: Floats,  # (terms,), out: the texts that have the term
) -> None:
    for text in texts:
        for row in found.rows[found.offsets[text] : found.offsets[text + 1]]:
            if last_seen[row] != text:
                last_seen[row] = text
                totals[row] += weights[text]
                for at in range(offsets[text], offsets[text + 1]):
                    counts[row, columns[at]] += weights[text] * values[at]


@inline
def _sum_rows(found: _Found, text: int, matrix: Floats, label: int) -> Any:
    total = simd.splat(0, np.float32, _LANES)
    for row in found.rows[found.offsets[text] : found.offsets[text + 1]]:
        total = total + simd.load(matrix, (row, label), _LANES)
    return total


@kernel
def _score(found: _Found, texts: Longs, weights: Floats, out: Floats) -> None:
    for place, text in enumerate(texts):
        for label in range(0, out.shape[1], _LANES):
            total = _sum_rows(found, text, weights, label)
            simd.store(out, (place, label), total * simd.splat_like(found.scales[text], total))


@inline
def _prefetch_ahead(
    found: _Found, texts: Longs, place: int, emphasis: Floats, weights: Floats, label: int
) -> None:
    """A text lies anywhere in memory, and so do its terms' rows, which only it can name."""
    last = len(texts) - 1
    simd.prefetch(found.rows, found.offsets[texts[min(place + 4, last)]])
    text = texts[min(place + 1, last)]
    for row in found.rows[found.offsets[text] : found.offsets[text + 1]]:
        simd.prefetch(emphasis, (row, label))
        simd.prefetch(weights, (row, label))


@kernel
def _descend(
    found: _Found,
    texts: Longs,
    wanted: Floats,  # (texts, labels); here labels are padded to whole vectors
    rates: Floats,  # (texts,)
    emphasis: Floats,  # (terms, labels): the square of each feature's scale
    weights: Floats,  # (terms, labels), in and out
    bias: Floats,  # (labels,), in and out
    repeats: Floats,  # (terms,), scratch: ones before and after
) -> None:
    """Implicit gradient steps on each label's squared hinge loss, which cannot overshoot."""
    zero = simd.splat(0, np.float32, _LANES)
    one, bias_speed = simd.splat_like(1, zero), simd.splat_like(0.05, zero)
    for label in range(0, len(bias), _LANES):
        offset = simd.load(bias, label, _LANES)
        for place, text in enumerate(texts):
            _prefetch_ahead(found, texts, place, emphasis, weights, label)
            scale, rate = (
                simd.splat_like(found.scales[text], one),
                simd.splat_like(rates[place], one),
            )
            score = _sum_rows(found, text, weights, label) * scale + offset
            norm = zero  # a term that occurs n times counts n * n = 1 + 3 + 5 + ... times
            for row in found.rows[found.offsets[text] : found.offsets[text + 1]]:
                times = simd.splat_like(repeats[row], one)
                norm = norm + times * simd.load(emphasis, (row, label), _LANES)
                repeats[row] += 2
            norm = norm * scale * scale
            up, down = simd.maximum(one - score, zero), simd.maximum(one + score, zero)
            slope = simd.load(wanted, (place, label), _LANES) * (up + down) - down
            step = slope * rate / (one + rate * norm)
            offset = offset + bias_speed * step
            for row in found.rows[found.offsets[text] : found.offsets[text + 1]]:
                repeats[row] = 1
                move = step * scale * simd.load(emphasis, (row, label), _LANES)
                simd.store(weights, (row, label), simd.load(weights, (row, label), _LANES) + move)
        simd.store(bias, label, offset)


class TermModels(NamedTuple):
    weights: Floats  # (2, terms, padded labels): naive Bayes, then the SVM
    bias: Floats  # (2, padded labels)


class TermLearner:
    def __init__(self, tokens: Tokens, token_count: int, pairs: Ints, targets: Targets) -> None:
        self._pairs, self._targets = pairs, targets
        self._found = _Found(
            np.empty(2 * len(tokens.ids) + 1, np.int32),
            np.zeros(len(tokens.offsets), np.int64),
            np.empty(len(tokens.offsets) - 1, np.float32),
        )
        scratch = np.zeros(REPEAT_REACH + np.diff(tokens.offsets).max(), np.int32)
        _find(*tokens, index_terms(pairs, token_count), scratch, self._found)

    def fit_each(self, row_sets: list[Longs], seed: int, threads: int) -> list[TermModels]:
        fitted: dict[int, TermModels] = {}

        def fit(index: int) -> None:
            fitted[index] = self._fit(row_sets[index], seed)

        for_each(fit, range(len(row_sets)), threads)
        return [fitted[index] for index in range(len(row_sets))]

    def _fit(self, texts: Longs, seed: int) -> TermModels:
        targets, random = self._targets, np.random.default_rng(seed)
        shape = (len(self._pairs), targets.label_count)
        width = round_up(targets.label_count, _LANES)
        models = TermModels(aligned_zeros((2, shape[0], width)), aligned_zeros((2, width)))
        counts, totals = np.zeros(shape, np.float32), np.zeros(shape[0], np.float32)
        matrix = (targets.offsets, targets.columns, targets.values, targets.weights)
        _count(self._found, *matrix, texts, np.full(shape[0], -1), counts, totals)

        # How much likelier each label is in a text with the term than in any text, as log odds.
        prior = (counts.sum(0, dtype=np.float64) + 1) / (totals.sum(dtype=np.float64) + 2)
        yes, no = (_SMOOTHING * share.astype(np.float32) for share in (prior, 1 - prior))
        others = np.maximum(totals[:, None] - counts, 0)
        ratios = np.log1p(counts / yes) - np.log1p(others / no)
        models.weights[0, :, : shape[1]] = ratios
        emphasis = np.square(ratios)
        emphasis /= (totals @ emphasis).mean() / max(totals.sum(), 1e-9) + 1e-9

        visits = max(len(texts), min(_EPOCHS * len(texts), _MOST_VISITS))
        order = np.concatenate([random.permutation(texts) for _ in range(-(-visits // len(texts)))])
        order = order[:visits]
        rates = np.linspace(_RATE, 0, visits, dtype=np.float32) * targets.weights[order]
        svm = (padded(emphasis, (shape[0], width)), models.weights[1], models.bias[1])
        repeats = np.ones(shape[0], np.float32)
        for start in range(0, visits, 4096):
            some = slice(start, start + 4096)
            wanted = padded(targets.dense(order[some]), (len(order[some]), width))
            _descend(self._found, order[some], wanted, rates[some], *svm, repeats)
        return models

    def scores(self, models: TermModels, texts: Longs) -> Floats:
        """Each model's scores, as (2, texts, labels)."""
        out = np.empty((2, len(texts), models.bias.shape[1]), np.float32)
        for weights, scores in zip(models.weights, out, strict=True):
            _score(self._found, texts, weights, scores)
        return (out + models.bias[:, None])[..., : self._targets.label_count]

    def blend(self, models: TermModels, shares: Floats) -> tuple[Terms, Floats]:
        """The terms and the bias of a weighted sum of the two models."""
        labels = self._targets.label_count
        weights = np.tensordot(shares, models.weights[..., :labels], 1)
        if not self._targets.multi_label:
            weights -= weights.mean(axis=1, keepdims=True)
        return Terms(self._pairs, Embedding.rounded(weights)), shares @ models.bias[:, :labels]
