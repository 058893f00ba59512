from itertools import compress

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import sentcnn
from sentcnn.analysis import crossval, evaluate
from sentcnn.analysis.folds import bundle, deal
from sentcnn.analysis.pairs import true_pairs
from sentcnn.errors import InputError

QUICK = {"vectors": "none", "dimensions": 16, "filters": 8, "epochs": 3, "threads": 1}


def folds_of(labels, bundles=None, folds=5, seed=0):
    truth, _ = true_pairs(labels, [], isinstance(labels[0], list))
    bundles = np.arange(len(labels)) if bundles is None else bundles
    return deal(truth, bundles, folds, np.random.default_rng(seed))


@given(st.lists(st.sampled_from("abcd"), min_size=5), st.integers(2, 5))
def test_each_label_and_all_rows_are_spread_within_one_row(labels, folds):
    fold_of = folds_of(labels, folds=folds)
    assert np.ptp(np.bincount(fold_of, minlength=folds)) <= 1
    for label in set(labels):
        assert np.ptp(np.bincount(fold_of[np.array(labels) == label], minlength=folds)) <= 1


def test_multi_label_rows_are_spread_by_every_label():
    has = np.random.default_rng(0).random((1000, 4)) < [0.5, 0.2, 0.05, 0.01]
    fold_of = folds_of([np.flatnonzero(row).tolist() for row in has])
    for rows in (*has.T, ~has.any(axis=1)):
        assert np.ptp(np.bincount(fold_of[rows], minlength=5)) <= 2


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30), st.booleans()), min_size=3))
def test_copies_and_groups_stay_in_one_fold_and_no_fold_is_empty(rows):
    numbers, groups, labels = zip(*rows, strict=True)
    bundles = bundle(list(map(str, numbers)), groups)
    assume(bundles.max() >= 2)
    fold_of = folds_of(labels, bundles, 3)
    assert set(fold_of) == {0, 1, 2}
    for keys in numbers, groups:
        assert len(set(zip(keys, fold_of, strict=True))) == len(set(keys))


def test_copies_may_differ_in_case_spacing_and_composition():
    assert bundle(["Café  now", "cafe\u0301 NOW", "tea"], None).tolist() == [0, 0, 1]


def test_rows_with_no_group_are_not_a_group():
    assert bundle(list("abcdef"), ["", "", None, None, 0, 0]).tolist() == [0, 1, 2, 3, 4, 4]
    assert bundle(list("ab"), ["", ""]).tolist() == [0, 1]


def test_the_seed_decides_the_folds():
    labels = list("ab" * 50)
    assert (folds_of(labels) == folds_of(labels)).all()
    assert (folds_of(labels) != folds_of(labels, seed=1)).any()


def test_each_fold_is_scored_by_a_model_of_the_other_rows(example):
    texts, labels = example("train")
    result = crossval(texts, labels, 3, seed=4, **QUICK)
    last = result.fold_of == 2
    model = sentcnn.train(compress(texts, ~last), compress(labels, ~last), seed=4, **QUICK)
    alone = evaluate(model, compress(texts, last), compress(labels, last))
    assert result.folds[2].as_json() == alone.as_json()
    accuracies = result.as_json()["folds"]
    assert result.accuracy == pytest.approx(np.mean(accuracies))
    assert result.std == pytest.approx(np.std(accuracies, ddof=1))


def test_a_weighted_label_with_one_row_is_counted_wrong_in_its_fold(example):
    texts, labels = example("train")
    weights = {"class_weight": {"legal": 3}, "sample_weight": np.ones(len(texts) + 1)}
    result = crossval([*texts, "Sue them"], [*labels, "legal"], 2, **weights, **QUICK)
    assert result.folds[result.fold_of[-1]].unknown_labels == {"legal": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"folds": 1}, "folds is 1"),
        ({"folds": 4}, "4 folds but only 3 different"),
        ({"groups": [1]}, "groups"),
        ({"folds": 2, "groups": [1, 1, 2, 2]}, "Fold 1 of 2.*two labels"),
    ],
)
def test_folds_that_cannot_be_made_or_trained_are_explained(options, message):
    with pytest.raises(InputError, match=message):
        crossval(["a", "A", "b", "c"], [0, 0, 1, 1], **options, **QUICK)
