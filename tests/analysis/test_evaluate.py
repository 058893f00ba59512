import json
import subprocess
import sys
from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

import sentcnn
from sentcnn.analysis import evaluate
from sentcnn.analysis.evaluate import evaluate_probabilities
from sentcnn.errors import InputError

QUICK = {"vectors": "none", "dimensions": 16, "filters": 16, "epochs": 6, "threads": 1}


def tagged(texts, labels):
    """The queue, and a second label that most rows have, so that the bias alone would give it."""
    pairs = zip(texts, labels, strict=True)
    return [[label] * (label != "sales") + ["plain"] * ("?" not in text) for text, label in pairs]


@pytest.fixture(scope="module")
def tagger(example):
    texts, labels = example("train")
    return sentcnn.train(texts, tagged(texts, labels), **QUICK)


@pytest.fixture(scope="module")
def awkward(example):
    """The test rows, with texts that have no known token and a label that the model lacks."""
    texts, labels = example("test")
    return [*texts, "", "\u200b", "Sue them"], [*labels, "billing", "sales", "legal"]


@pytest.mark.parametrize("least", [0.0, 0.6, {"billing": 0.9}])
def test_the_scores_are_scikit_learns_on_what_predict_gives(plain_model, awkward, least):
    texts, labels = awkward
    result = evaluate(plain_model, texts, labels, least)
    predicted = [label or "none" for label in plain_model.predict(texts, least)]
    names = result.labels
    assert result.accuracy == pytest.approx(metrics.accuracy_score(labels, predicted))
    for mean in "macro", "micro":
        wanted = metrics.f1_score(labels, predicted, labels=names, average=mean, zero_division=0)
        assert getattr(result, f"{mean}_f1") == pytest.approx(wanted)
    table = metrics.precision_recall_fscore_support(
        labels, predicted, labels=names, zero_division=0
    )
    found = [[s.precision, s.recall, s.f1, s.support] for s in result.per_label.values()]
    assert np.allclose(found, np.transpose(table))
    cells = {(cell.label, cell.predicted or "none"): cell.rows for cell in result.confusions}
    assert cells == Counter(zip(labels, predicted, strict=True))
    assert result.answered == len(texts) - predicted.count("none")
    assert result.unknown_labels == {"legal": 1}


@pytest.mark.parametrize("least", [0.0, 0.7])
def test_multi_label_scores_are_scikit_learns_on_what_predict_gives(tagger, awkward, least):
    texts, labels = awkward[0], tagged(*awkward)
    result, predicted = evaluate(tagger, texts, labels, least), tagger.predict(texts, least)
    assert (tagger.predict_proba([""]) >= tagger.thresholds).any()
    assert result.given.lists(np.arange(len(texts)), result.labels) == predicted
    binary = MultiLabelBinarizer(classes=result.labels)
    both = binary.fit_transform(labels), binary.transform(predicted)
    assert result.accuracy == pytest.approx(metrics.accuracy_score(*both))
    for mean in "macro", "micro":
        wanted = metrics.f1_score(*both, average=mean, zero_division=0)
        assert getattr(result, f"{mean}_f1") == pytest.approx(wanted)


def test_a_multi_label_confusion_pairs_each_missed_label_with_each_wrong_one(tagger, example):
    texts, labels = example("test")[0], tagged(*example("test"))
    wanted = Counter()
    for true, got in zip(map(set, labels), map(set, tagger.predict(texts)), strict=True):
        wanted.update((label, label) for label in true & got)
        if true != got:
            wanted.update(product(true - got or [None], got - true or [None]))
    cells = evaluate(tagger, texts, labels).confusions
    assert {(cell.label, cell.predicted): cell.rows for cell in cells} == wanted


def test_a_label_listed_twice_counts_once(tagger):
    result = evaluate(tagger, ["Refund me"], [["billing", "billing"]])
    assert result.per_label["billing"].support == 1


def test_calibration_error_is_the_mean_gap_over_ten_bins(plain_model):
    rest = np.zeros(len(plain_model.labels) - 2)
    probabilities = np.array([[p, 1 - p, *rest] for p in (1, 0.92, 0.65, 0.61)], np.float32)
    first, second = plain_model.labels[:2]
    result = evaluate_probabilities(plain_model, probabilities, [first, first, first, second])
    assert [(part.low, part.answers) for part in result.reliability] == [(0.6, 2), (0.9, 2)]
    assert result.ece == pytest.approx((0.04 + 0.13) / 2)
    assert result.baseline == 0.75


def test_intervals_agree_with_the_bootstrap(plain_model, example):
    texts, labels = example("test")
    result = evaluate(plain_model, texts * 3, labels * 3)
    pairs, random = np.array([labels * 3, plain_model.predict(texts * 3)]), np.random.default_rng(0)
    codes = np.unique(pairs, return_inverse=True)[1]
    samples = [codes[:, random.integers(360, size=360)] for _ in range(400)]
    macro = np.quantile([metrics.f1_score(*s, average="macro") for s in samples], [0.025, 0.975])
    assert result.intervals["macro_f1"] == pytest.approx(macro, abs=0.012)
    assert result.intervals["micro_f1"] == pytest.approx(result.intervals["accuracy"])


@given(
    st.lists(
        st.tuples(st.text(max_size=12), st.sampled_from(["billing", "sales", "x"])), min_size=1
    )
)
def test_any_rows_give_finite_figures_inside_their_intervals(plain_model, tagger, rows):
    texts, labels = zip(*rows, strict=True)
    lists = [[label] * (label != "sales") for label in labels]
    for result in evaluate(plain_model, texts, labels), evaluate(tagger, texts, lists):
        json.dumps(result.as_json(), allow_nan=False)
        for score, (low, high) in result.intervals.items():
            assert 0 <= low <= getattr(result, score) <= high <= 1
            assert low < high


def test_mistakes_are_the_wrong_rows_most_confident_first(plain_model, awkward):
    texts, labels = awkward
    mistakes = evaluate(plain_model, texts, labels).mistakes
    predicted = plain_model.predict(texts)
    assert sorted(mistakes.rows) == [
        at for at, label in enumerate(labels) if predicted[at] != label
    ]
    assert (np.diff(mistakes.confidences) <= 0).all()
    assert mistakes.confidences[0] == plain_model.predict_proba(texts)[mistakes.rows[0]].max()


def test_the_training_texts_are_recognised_in_any_order(plain_model, example):
    texts, labels = example("train")
    assert evaluate(plain_model, texts[::-1], labels[::-1]).training_data
    assert not evaluate(plain_model, *example("test")).training_data


def test_integer_labels_come_back_as_integers(example):
    texts, labels = example("train")
    numbers = np.unique(labels, return_inverse=True)[1]
    result = evaluate(sentcnn.train(texts, numbers, **QUICK), texts, numbers + 1)
    assert result.labels == list(range(7))
    assert json.loads(json.dumps(result.as_json()))["unknown_labels"] == {"6": 70}


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        ([], [], "0 texts"),
        (["a", "b"], ["sales"], "2 texts and 1 labels"),
        (["a", "b"], ["sales", None], r"labels\[1\] is missing"),
        (["a", "b"], [float("nan"), "sales"], r"labels\[0\] is missing"),
        (["a", "b"], ["sales", ["sales"]], r"labels\[1\].*a single label"),
        (["a"], [{"sales": 1}], "a string or a number"),
    ],
)
def test_unusable_rows_are_named(plain_model, texts, labels, message):
    with pytest.raises(InputError, match=message):
        evaluate(plain_model, texts, labels)


def test_a_multi_label_model_asks_for_lists(tagger):
    with pytest.raises(InputError, match="a list of labels"):
        evaluate(tagger, ["a"], ["billing|plain"])


def test_a_module_never_hides_the_function_of_its_name():
    script = (
        "import sys, sentcnn.analysis as a; assert 'numpy' not in sys.modules;"
        "import sentcnn.analysis.crossval; print(a.evaluate.__name__, a.crossval.__name__)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [
        b"evaluate",
        b"crossval",
    ]
