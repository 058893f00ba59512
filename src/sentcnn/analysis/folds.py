"""Deal rows into folds, with each label spread evenly and related rows kept together."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from sentcnn.analysis.copies import copy_key
from sentcnn.analysis.pairs import Pairs
from sentcnn.errors import InputError
from sentcnn.native.arrays import Longs, offsets_of
from sentcnn.text.strings import is_missing


def bundle(texts: Sequence[str], groups: Sequence[Hashable] | None) -> Longs:
    """A number for each row, shared by rows that a copied text or a group links, however far.

    A row whose group is blank or missing is in no group.
    """
    bundles = _number(map(copy_key, texts))
    if groups is None:
        return bundles
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    grouped = np.array([not is_missing(group) and group != "" for group in groups])
    nodes = len(texts) + _number(group for group, has in zip(groups, grouped, strict=True) if has)
    links = coo_array((np.ones(len(nodes)), (bundles[grouped], nodes)), (2 * len(texts),) * 2)
    return _number(connected_components(links, directed=False)[1][bundles].tolist())


def deal(truth: Pairs, bundles: Longs, folds: int, random: np.random.Generator) -> Longs:
    """Each row's fold. A bundle goes to the fold that has least of its labels so far.

    Large bundles go first, and then those with rare labels, while there is room to even them out
    (Sechidis, Tsoumakas and Vlahavas 2011). scikit-learn's splitters take no multi-label rows.
    """
    sizes = np.bincount(bundles)
    if len(sizes) < folds:
        raise InputError(
            f"There are {folds} folds but only {len(sizes):,} different texts or groups. "
            "Ask for fewer folds."
        )
    unlabelled = np.flatnonzero(np.bincount(truth.rows, minlength=len(bundles)) == 0)
    owners = bundles[np.concatenate([truth.rows, unlabelled])]
    columns = np.pad(truth.columns + 1, (0, len(unlabelled)))  # having no label is label 0
    totals = np.bincount(columns)
    keys, counts = np.unique(owners << 32 | columns, return_counts=True)
    owners, columns = np.divmod(keys, 1 << 32)
    offsets, shares = offsets_of(np.bincount(owners)), counts / totals[columns]
    rarest = np.minimum.reduceat(totals[columns] << 32 | columns, offsets[:-1])
    order = np.lexsort((random.permutation(len(sizes)), rarest, -sizes))

    loads, filled = np.zeros((len(totals), folds)), np.zeros(folds)
    fold_of = np.empty(len(sizes), np.int64)
    for number in order.tolist():
        own = slice(offsets[number], offsets[number + 1])
        fold_of[number] = fold = np.lexsort((filled, shares[own] @ loads[columns[own]]))[0]
        loads[columns[own], fold] += shares[own]
        filled[fold] += sizes[number]
    return fold_of[bundles]


def _number(keys: Iterable[Hashable]) -> Longs:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int64)
