"""Explanation's kernel: split a label's score among the spans of the text that earned it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentcnn.limits import MAX_WIDTH
from sentcnn.native import simd
from sentcnn.native.arrays import Ints, Longs
from sentcnn.native.compiler import inline, kernel
from sentcnn.network.folding import Folded
from sentcnn.network.inference import Workspace, find_features, find_scores, top_label
from sentcnn.text.scanner import Rules, scan
from sentcnn.text.splitter import most_tokens

Doubles = NDArray[np.float64]


class Attributions(NamedTuple):
    """Text `i` has the phrases from `offsets[i]` to `offsets[i + 1]`, most favourable first."""

    labels: Ints  # (texts,): the label explained
    totals: Doubles  # (texts, 3): its score, the bias, and the sum of the phrases left out
    offsets: Longs
    phrases: Doubles  # (phrases, 3): start, end and contribution


class Notes(NamedTuple):
    """Scratch for one text. A word is a run of tokens with the same span."""

    origins: Ints
    spans: Ints  # (tokens, 2)
    word_of: Ints  # (tokens,)
    word_spans: Ints  # (words, 2)
    winners: Ints  # (widths * filters,)
    window_sums: Longs  # (MAX_WIDTH + tokens,)
    grid: Doubles  # (words, reach): the contribution of a phrase, by its first word and its length


def _reach(folded: Folded) -> int:
    return max(2, int(folded.windows[:, 0].max()))


def notes_for(folded: Folded, size: int, tokens: int) -> Notes:
    """For texts of up to `size` bytes and `tokens` tokens."""
    return Notes(
        np.empty((most_tokens(size), 2), np.int32),
        np.empty((tokens, 2), np.int32),
        np.empty(tokens, np.int32),
        np.empty((tokens, 2), np.int32),
        np.empty(folded.floors.size, np.int32),
        np.empty(MAX_WIDTH + tokens, np.int64),
        np.empty((tokens, _reach(folded))),
    )


def attributions_for(folded: Folded, texts: int, tokens: int) -> Attributions:
    return Attributions(
        np.empty(texts, np.int32),
        np.empty((texts, 3)),
        np.zeros(texts + 1, np.int64),
        np.empty((tokens * _reach(folded), 3)),
    )


@inline
def _number_words(notes: Notes, first: int, stop: int) -> int:
    """Give each token its word. Tokens whose spans overlap, as a ligature's do, share one."""
    words = 0
    for token in range(first, stop):
        start, end = notes.spans[token, 0], notes.spans[token, 1]
        if not words or start >= notes.word_spans[words - 1, 1]:
            notes.word_spans[words, 0] = start
            for length in range(notes.grid.shape[1]):
                notes.grid[words, length] = 0
            words += 1
        notes.word_spans[words - 1, 1] = end
        notes.word_of[token] = words - 1
    return words


@inline
def _credit(notes: Notes, first: int, last: int, contribution: float) -> float:
    """Add to the phrase over these tokens. Return what goes to the bias, as it covers no text."""
    if first > last:
        return contribution
    notes.grid[notes.word_of[first], notes.word_of[last] - notes.word_of[first]] += contribution
    return 0.0


@inline
def _share_out(
    folded: Folded,
    work: Workspace,
    notes: Notes,
    count: int,
    markers: int,
    term_unit: float,
    label: int,
    sign: int,
) -> float:
    """Credit each part of a label's score to its phrase. Return the part that is bias."""
    first, last = markers, count - 1 - markers
    bias = sign * float(folded.biases[min(count, 1), label])
    filters = folded.floors.shape[1]
    unit = sign * np.float64(folded.output_units[label])
    sums = simd.pointer(notes.window_sums, MAX_WIDTH)  # by where the window starts
    for row, window in enumerate(folded.windows):
        for start in range(-window[0], count):
            sums[start] = 0
        winners = simd.pointer(notes.winners, row * filters)
        peaks = simd.pointer(work.peaks, (0, row * filters))
        weights = simd.pointer(folded.output, (label, row * filters))
        for at in range(filters):  # a filter with no winner adds zero, which needs no branch
            sums[max(winners[at], -window[0])] += peaks[at] * weights[at]
        for start in range(1 - window[0], count):
            stop = min(start + window[0] - 1, last)
            bias += _credit(notes, max(start, first), stop, sums[start] * unit)
    terms = folded.terms
    if term_unit:
        unit = sign * np.float64(term_unit)
        for at in range(count):
            term_row = work.term_rows[at]  # zero for a token that is passed over
            token_row = simd.either(term_row > 0, terms.token_rows[work.ids[MAX_WIDTH + at]], 0)
            single = terms.weights[token_row * terms.labels + label]
            both = terms.weights[np.int64(term_row) * terms.labels + label]
            bias += _credit(notes, max(at, first), min(at, last), single * unit)
            bias += _credit(notes, max(at - 1, first), min(at, last), (both - single) * unit)
    return bias


@inline
def _sift(phrases: Doubles, base: int, root: int, size: int) -> None:
    """Restore a heap whose root is its least favourable phrase."""
    while 2 * root + 1 < size:
        child = 2 * root + 1
        child += child + 1 < size and phrases[base + child + 1, 2] < phrases[base + child, 2]
        if phrases[base + root, 2] <= phrases[base + child, 2]:
            return
        _swap(phrases, base + root, base + child)
        root = child


@inline
def _swap(phrases: Doubles, one: int, other: int) -> None:
    for field in range(3):
        phrases[one, field], phrases[other, field] = phrases[other, field], phrases[one, field]


@inline
def _list_phrases(notes: Notes, words: int, top: int, phrases: Doubles, base: int) -> Any:
    """Write the `top` phrases in order. Return their count, and the sum of the rest."""
    count = 0
    for word in range(words):
        for length in range(min(notes.grid.shape[1], words - word)):
            phrases[base + count, 0] = notes.word_spans[word, 0]
            phrases[base + count, 1] = notes.word_spans[word + length, 1]
            phrases[base + count, 2] = notes.grid[word, length]
            count += notes.grid[word, length] != 0
    kept, rest = min(top, count), 0.0
    for root in range(kept // 2, -1, -1):
        _sift(phrases, base, root, kept)
    for other in range(base + kept, base + count):
        if kept and phrases[other, 2] > phrases[base, 2]:
            _swap(phrases, base, other)
            _sift(phrases, base, 0, kept)
        rest += phrases[other, 2]
    for size in range(kept - 1, 0, -1):
        _swap(phrases, base, base + size)
        _sift(phrases, base, 0, size)
    return kept, rest


@kernel
def attribute(
    rules: Rules,
    folded: Folded,
    work: Workspace,
    notes: Notes,
    places: Longs,
    labels: Ints,  # (texts, 2): the label to explain or -1 for the top one, and a rival or -1
    top: int,
    out: Attributions,
) -> None:
    ids, scores = simd.pointer(work.ids, MAX_WIDTH), simd.pointer(work.scores, (0, 0))
    markers = int(rules.markers)
    for row in range(len(places)):
        address, size = places[row, 0], places[row, 1]
        count, known = scan(
            rules, address, size, work.scratch, ids, folded.table, notes.origins, notes.spans
        )
        count *= known
        term_unit = find_features(folded, count, work, 0, notes.winners)
        find_scores(folded, work, 1)
        label = labels[row, 0] if labels[row, 0] >= 0 else top_label(scores, folded.terms.labels)
        words = _number_words(notes, markers, count - markers)
        score = bias = 0.0
        for sign in range(1, -2 if labels[row, 1] >= 0 else 0, -2):
            column = label if sign > 0 else labels[row, 1]
            score += sign * scores[column]
            bias += _share_out(folded, work, notes, count, markers, term_unit, column, sign)
        kept, rest = _list_phrases(notes, words, top, out.phrases, out.offsets[row])
        out.labels[row], out.offsets[row + 1] = label, out.offsets[row] + kept
        out.totals[row, 0], out.totals[row, 1], out.totals[row, 2] = score, bias, rest
