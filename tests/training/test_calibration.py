import numpy as np
import pytest
from scipy.special import softmax

from sentcnn.training.calibration import fit_shares, fit_thresholds
from sentcnn.training.held_out import hold_out
from sentcnn.training.labels import LabelSet


def test_the_shares_that_made_the_labels_are_recovered():
    random = np.random.default_rng(0)
    parts = 2 * random.standard_normal((3, 20_000, 4), np.float32)
    truth = np.array([0.4, 1.2, 0.1])
    wanted = random.multinomial(1, softmax(np.tensordot(truth, parts, 1), axis=1))
    ones = np.ones((20_000, 1), np.float32)
    shares = fit_shares(parts, wanted.astype(np.float32), ones, np.ones(3, np.float32), 3, False)
    np.testing.assert_allclose(shares, truth, atol=0.04)


def test_a_hard_label_and_a_rare_one_get_lower_thresholds_than_an_easy_one():
    random = np.random.default_rng(0)
    shapes = [(0.05, 0.2), (2, 8), (0.002, 0.2)]  # the first two are as common
    probabilities = np.stack([random.beta(*s, 20_000) for s in shapes], axis=1).astype(np.float32)
    wanted = (random.random(probabilities.shape) < probabilities).astype(np.float32)
    easy, hard, rare = fit_thresholds(probabilities, wanted)
    assert 0.5 >= easy > 1.2 * max(hard, rare) >= 0.06


@pytest.mark.parametrize("seed", range(5))
def test_held_out_rows_are_a_share_of_each_label_with_copies_together(seed):
    keys = np.concatenate([np.arange(600), np.arange(100), np.full(500, 1000), [2000]])
    labels = [key % 3 for key in keys[:-1].tolist()] + [3]
    held = hold_out(keys, LabelSet.of(labels).targets(labels), 0.1, np.random.default_rng(seed))
    assert not set(keys[held]) & set(np.delete(keys, held))
    assert not {1000, 2000} & set(keys[held])  # too many copies; its label's only text
    assert np.bincount(np.unique(keys[held]) % 3).tolist() == [20, 20, 20]
