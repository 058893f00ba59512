import numpy as np
from numba import njit

from sentcnn.network.terms import index_terms, pair_row


@njit
def look_up(index, pairs, rows):
    for at in range(len(pairs)):
        rows[at] = pair_row(index, pairs[at, 0], pairs[at, 1])


def test_every_pair_is_found_and_no_other_even_where_buckets_overflow():
    keys = np.random.default_rng(0).choice(30_000**2, 60_000, replace=False)
    pairs = np.stack(np.divmod(keys, 30_000), axis=1).astype(np.int32) + 1
    index, rows = index_terms(pairs[:32_000], 30_001), np.empty(len(pairs), np.int64)
    look_up(index, pairs, rows)
    assert index.slots.reshape(-1, 8).all(axis=1).any()
    assert rows.tolist() == [*range(1, 32_001), *[0] * 28_000]
