import pickle
import subprocess
import sys
import unicodedata
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sentcnn
from sentcnn.limits import MAX_TEXT_BYTES

TEXTS = ["Where is my parcel?", "", "I was charged twice 😡", "café login fails"]


@pytest.fixture(params=["support_model", "plain_model"])
def model(request):
    return request.getfixturevalue(request.param)


def test_a_text_scores_the_same_alone_in_any_batch_and_on_any_threads(model, example):
    texts = example("test")[0]
    alone = np.concatenate([model.predict_proba([text]) for text in texts])
    order = np.random.default_rng(0).integers(len(texts), size=20_000)
    for threads in (1, 2):
        together = replace(model, threads=threads).predict_proba([texts[row] for row in order])
        np.testing.assert_array_equal(together, alone[order])


def test_a_text_scores_the_same_after_saving_or_pickling(model, example, tmp_path):
    texts = example("test")[0]
    model.save(tmp_path / "model")
    for copy in (sentcnn.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(copy.predict_proba(texts), model.predict_proba(texts))
        assert copy.describe() == model.describe()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "refund",
        "\0",
        "a\ud800b",
        "my order " * 120_000,
        "x" * 2**20,
        "ᚠᚢᚦ ⸙",
        "\ufdfa" * 20_000,
    ],
    ids=lambda text: ascii(text[:8]),
)
def test_any_text_gets_finite_probabilities(model, text):
    probabilities = model.predict_proba(["hello", text, "hello"])
    assert np.isfinite(probabilities).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(probabilities[0], probabilities[2])


def test_the_end_of_a_long_text_counts(model):
    filler = "ᚠ " * 500_000
    assert model.predict([filler + "my parcel has not been delivered"]) == ["shipping"]


def test_gibberish_is_not_a_confident_answer(model):
    random = np.random.default_rng(0)
    letters = np.array([*"abcdefghijklmnopqrstuvwxyz    "])
    texts = ["".join(random.choice(letters, random.integers(6, 60))) for _ in range(200)]
    texts += [key * 25 for key in "anz."]
    confidences = model.predict_proba(texts).max(axis=1)
    assert np.median(confidences) < 0.45
    assert confidences.max() < 0.9


@pytest.mark.parametrize("unit", ["-", "?", "=-", "| - ", "!?.", "refund ", "my password "])
def test_a_rule_or_a_repeated_word_is_no_more_evidence_for_being_long(model, example, unit):
    texts = example("test")[0]
    short, long = ([f"{text}\n{unit * count}" for text in texts] for count in (12, 300))
    np.testing.assert_array_equal(model.predict_proba(short), model.predict_proba(long))
    (why,) = model.explain(long[:1])
    assert why.bias + sum(p.contribution for p in why.phrases) == pytest.approx(why.score, abs=1e-4)


def test_a_text_with_no_known_token_has_no_label(model):
    assert model.predict(["", " \n", "ᚠᚢᚦ", "\u200b"]) == [None] * 4
    assert model.predict_proba(["", "ᚠᚢᚦ"]).max() < 0.35


def test_how_a_text_was_typed_changes_nothing(model):
    text = "My café order was never delivered"
    typed = [
        text.replace(" ", "\r\n"),
        text.replace(" ", "\u2009"),
        text.replace("order", "or\u200bd\xader").replace("never", "ne\ufeffver"),
        unicodedata.normalize("NFD", text),
        f"  {text.upper()}\n",
    ]
    np.testing.assert_array_equal(model.predict_proba(typed), model.predict_proba([text] * 5))


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        iter,
        np.array,
        lambda texts: np.array(texts, object),
        lambda texts: np.array(texts, np.dtypes.StringDType()),
        lambda texts: pd.Series(texts, index=[9, 8, 7, 6]),
        lambda texts: pd.Series(texts, dtype=object),
        lambda texts: pd.Series(texts, dtype="category"),
        pl.Series,
        pa.array,
        lambda texts: pa.array(["skipped", *texts], pa.large_string())[1:],
        lambda texts: pa.array(texts, pa.string_view()),
        lambda texts: pa.array(texts).dictionary_encode(),
        lambda texts: pa.chunked_array([texts[:1], [], texts[1:]], pa.string()),
    ],
)
def test_any_container_of_strings_gives_the_same_answers(plain_model, container):
    assert plain_model.predict(container(TEXTS)) == plain_model.predict(TEXTS)
    assert plain_model.explain(container(TEXTS)) == plain_model.explain(TEXTS)


def test_no_texts_give_no_answers(plain_model):
    assert plain_model.predict([]) == plain_model.explain([]) == []
    assert plain_model.predict_proba(pa.array([], pa.string())).shape == (0, 6)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("where is it", "Wrap it in a list"),
        (["a", None], r"texts\[1\] is missing"),
        (["a"] * 5000 + [float("nan")], r"texts\[5000\] is missing"),
        (pa.array(["a", None]), r"texts\[1\] is missing"),
        (pd.Series(["a", None]), r"texts\[1\] is missing"),
        ([b"a"], r"texts\[0\] is bytes"),
        (pd.DataFrame({"text": ["a"]}), "single column"),
        (None, "NoneType"),
        (["a", "é" * (MAX_TEXT_BYTES // 2 + 1)], r"texts\[1\] has .* the limit"),
    ],
    ids=range(9),
)
def test_bad_texts_get_a_clear_error(plain_model, texts, message):
    with pytest.raises(sentcnn.SentcnnError, match=message):
        plain_model.predict(texts)


def test_the_callers_list_is_left_alone(plain_model):
    texts = ["a\ud800"]
    plain_model.predict(texts)
    assert texts == ["a\ud800"]


def test_no_label_is_given_below_its_threshold(model, example):
    texts = example("test")[0]
    probabilities, labels = model.predict_proba(texts), model.labels
    for least in (0.7, {"billing": 0.9}, [0.1, 0.9, 0.5, 0.99, 0, 0.6], np.full(6, 0.8)):
        each = [least.get(label, 0) for label in labels] if isinstance(least, dict) else least
        passed = (probabilities >= each)[np.arange(len(texts)), probabilities.argmax(axis=1)]
        expected = np.where(passed, np.array(labels, object)[probabilities.argmax(axis=1)], None)
        assert None in expected
        assert model.predict(texts, least) == expected.tolist()


@pytest.mark.parametrize("least", [-1, 90, float("nan"), "0.5", None, [0.5], {"biling": 0.5}])
def test_a_bad_threshold_gets_a_clear_error(plain_model, least):
    with pytest.raises(sentcnn.SentcnnError, match="min_confidence"):
        plain_model.predict(TEXTS, least)


def test_a_series_of_thresholds_is_read_by_label(plain_model, example):
    texts, least = (
        example("test")[0],
        dict(zip(plain_model.labels[::-1], np.linspace(0, 1, 6), strict=True)),
    )
    assert plain_model.predict(texts, pd.Series(least)) == plain_model.predict(texts, least)


def test_the_top_labels_come_best_first(plain_model):
    decisions, probabilities = plain_model.decide(TEXTS, top=3), plain_model.predict_proba(TEXTS)
    np.testing.assert_array_equal(decisions.confidences, -np.sort(-probabilities)[:, :3])
    assert decisions.indices[0].tolist() == np.argsort(-probabilities[0])[:3].tolist()
    assert decisions.indices[1].tolist() == [-1] * 3
    assert decisions.labels() == plain_model.predict(TEXTS)


def test_asking_for_more_labels_than_there_are_ranks_each_once(plain_model):
    (ranked,) = plain_model.decide(TEXTS[:1], top=10**9).indices.tolist()
    assert sorted(ranked) == list(range(len(plain_model.labels)))


def test_predicting_imports_neither_scikit_learn_nor_an_extra(plain_model, tmp_path):
    plain_model.save(tmp_path / "model")
    program = (
        "import sys, sentcnn; sentcnn.load(sys.argv[1]).predict(['hello']);"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    output = subprocess.check_output([sys.executable, "-c", program, tmp_path / "model"], text=True)
    heavy = {"sklearn", "torch", "onnx", "fastapi", "pyspark", "huggingface_hub", "pandas"}
    assert "numba" in output.split()
    assert not heavy & set(output.split())
