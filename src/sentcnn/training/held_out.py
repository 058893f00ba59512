"""Choose the rows that the weights do not see until they have been judged and calibrated."""

import numpy as np

from sentcnn.native.arrays import Longs
from sentcnn.training.targets import Targets

_MOST_ROWS, _MOST_SCORES = 10_000, 5_000_000
_FEWEST_ROWS = 4
_MOST_COPIES = 20  # one text's thousands of copies would decide the calibration alone


def hold_out(keys: Longs, targets: Targets, share: float, random: np.random.Generator) -> Longs:
    """About `share` of each label's rows, with all the copies of a text or none of them.

    `keys` are equal for copies. Every label keeps a text to learn from.
    """
    _, first_rows, text_of, copies = np.unique(
        keys, return_index=True, return_inverse=True, return_counts=True
    )
    share = min(share, min(_MOST_ROWS, _MOST_SCORES / targets.label_count) / len(keys))
    texts = random.permutation(np.flatnonzero(copies <= _MOST_COPIES))
    texts = texts[targets.weights[first_rows[texts]] > 0]

    # Deal the texts out in order of label (for multi-label data, the first one).
    starts = targets.offsets[first_rows[texts]]
    labelled = targets.offsets[first_rows[texts] + 1] > starts
    labels = np.where(labelled, targets.columns[np.minimum(starts, len(targets.columns) - 1)], -1)
    order = np.argsort(labels, kind="stable")
    dealt = np.diff(np.floor(np.arange(len(texts) + 1) * share + random.random())) > 0
    held = np.zeros(len(copies), bool)
    held[texts[order[dealt]]] = True

    row_of_entry = np.repeat(np.arange(len(keys)), np.diff(targets.offsets[: len(keys) + 1]))
    columns, text_of_entry = targets.columns[: len(row_of_entry)], text_of[row_of_entry]
    left = np.bincount(columns[~held[text_of_entry]], minlength=targets.label_count)
    held[text_of_entry[left[columns] == 0]] = False
    rows = np.flatnonzero(held[text_of])
    return rows if len(rows) >= _FEWEST_ROWS else rows[:0]
