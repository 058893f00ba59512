import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import sentcnn
from sentcnn.limits import MAX_LABELS
from sentcnn.model import file
from sentcnn.progress import Progress
from sentcnn.training.api import fit

QUICK = {"vectors": "none", "dimensions": 32, "filters": 32}
FOUR = ["good film", "a good day", "bad film", "a bad day"]


def accuracy(model, texts, labels):
    return np.mean([a == b for a, b in zip(model.predict(texts), labels, strict=True)])


def test_the_default_learns_the_bundled_example(support_model, example):
    assert accuracy(support_model, *example("test")) > 0.8


@pytest.mark.parametrize("embedding", ["frozen", "tuned"])
def test_the_same_data_and_seed_give_the_same_model_on_any_threads(example, embedding):
    def saved(seed, threads):
        options = {"vectors": "none", "embedding": embedding, "epochs": 2, "batch_size": 256}
        model = sentcnn.train(*example("train"), seed=seed, threads=threads, **options)
        return file.encode(model._contents())

    assert saved(1, 1) == saved(1, 1) == saved(1, 2) != saved(2, 1)


@pytest.mark.parametrize("vectors", ["auto", "none"])
@pytest.mark.parametrize(
    ("yes", "no"),
    [("today 😀", "today 😡"), ("这个很好吃", "这个很难吃"), ("อาหารอร่อย", "อาหารแย่")],
)
def test_emoji_and_scripts_without_spaces_carry_signal(pretrained, vectors, yes, no):
    texts = [f"{text} {number}" for number in range(20) for text in (yes, no)]
    model = sentcnn.train(texts, ["yes", "no"] * 20, vectors=vectors, epochs=60, dimensions=256)
    assert model.predict([yes, no]) == ["yes", "no"]


def test_data_sorted_by_label_trains_as_well(example, plain_model):
    labels, texts = zip(*sorted(zip(*example("train")[::-1], strict=True)), strict=True)
    model = sentcnn.train(texts, labels, vectors="none", dimensions=64)
    assert accuracy(model, *example("test")) > accuracy(plain_model, *example("test")) - 0.07


def test_two_rows_are_enough():
    model = sentcnn.train(["good", "bad"], ["yes", "no"], **QUICK)
    assert model.predict(["good", "bad"]) == ["yes", "no"]


def test_a_label_with_one_row_is_learnt(example, pretrained):
    texts, labels = example("train")
    text = "Our lawyers will sue you for copyright infringement"
    assert sentcnn.train([*texts, text], [*labels, "legal"]).predict([text]) == ["legal"]


@pytest.mark.parametrize(
    "pair", [("very good", " not good "), (7, -1), ("None", "nan"), (True, False), (0.5, 2.0)]
)
def test_labels_come_back_unchanged(pair, tmp_path):
    labels = [pair[0], pair[0], pair[1], pair[1]]
    for given in (labels, np.array(labels), pd.Series(labels)):
        sentcnn.train(FOUR, given, epochs=100, **QUICK).save(tmp_path / "model")
        model = sentcnn.load(tmp_path / "model")
        assert model.labels == sorted(pair)
        assert [(type(x), x) for x in model.predict(FOUR)] == [(type(x), x) for x in labels]


@pytest.mark.parametrize(
    ("texts", "labels", "options", "message"),
    [
        (FOUR, ["a"] * 4, {}, "at least two labels"),
        (["a", None], "ab", {}, r"texts\[1\] is missing"),
        (FOUR, ["a", "b", None, "a"], {}, r"labels\[2\] is missing"),
        (FOUR, [1, 2, np.nan, 1], {}, r"labels\[2\] is missing"),
        (FOUR, pd.array([1, 2, None, 1]), {}, r"labels\[2\] is missing"),
        (FOUR, [["a"], [], ["b", None], []], {}, r"labels\[2\] is missing"),
        (FOUR, ["a", "b"], {}, "4 texts but 2 labels"),
        ([], [], {}, "no texts"),
        (FOUR, ["a", 1, "a", 1], {}, "mix strings"),
        (FOUR, [["a"], "b", [], []], {}, "other rows are lists"),
        (FOUR, [[0, 1, 0]] * 4, {}, "matrix"),
        (FOUR, [[0, 1], [1, 0]] * 2, {}, "matrix"),
        (set(FOUR), [*"abab"], {}, "no order"),
        (FOUR * 10, np.linspace(0, 1, 40), {}, "measurements"),
        (FOUR, [*"abab"], {"validation": 0.1}, "held_out"),
        (["", " "], ["a", "b"], {}, "no token"),
        (["a"] * (MAX_LABELS + 1), range(MAX_LABELS + 1), {}, "the limit is 10,000"),
        (FOUR, [*"abab"], {"learning_rate": 1e4}, "diverged.*learning rate"),
        (FOUR, [*"abab"], {"learning_rate": 1e30, "optimiser": "momentum"}, "diverged"),
        (FOUR, [*"abab"], {"epoch": 3}, "Did you mean epochs"),
        (FOUR, [*"abab"], {"preset": "kim"}, "kim-rand"),
        (FOUR, [*"abab"], {"dropout": 1}, "dropout is 1"),
        (FOUR, [*"abab"], {"widths": (0,)}, "widths is 0"),
        (FOUR, [*"abab"], {"padding": "full"}, "valid, same, wide"),
        (FOUR, [*"abab"], {"threads": 0}, "threads is 0"),
        (FOUR, [*"abab"], {"class_weight": {"c": 2}}, "names 'c'"),
        (FOUR, [*"abab"], {"sample_weight": [1, 1, -1, 1]}, "holds -1"),
        (FOUR, [*"abab"], {"validation": (["x"], ["c"])}, "no training row has"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_clear_error(texts, labels, options, message):
    with pytest.raises(sentcnn.SentcnnError, match=message):
        sentcnn.train(texts, labels, **QUICK | options)


def test_validation_rows_stop_training_early_and_are_never_learnt(example):
    class Notes(Progress):
        def note(self, message):
            notes.append(message)

    notes, (texts, labels) = [], example("test")
    result = fit(
        *example("train"), validation=(texts, labels), epochs=2000, progress=Notes(), **QUICK
    )
    assert any("Stopped early" in note for note in notes)
    assert result.held_out_labels == labels
    np.testing.assert_allclose(
        result.held_out_probabilities, result.model.predict_proba(texts), atol=0.05
    )


def test_held_out_rows_are_learnt_in_the_end_but_not_before_they_are_scored():
    texts = [f"w{number} w{number}" for number in range(150)]
    labels = np.random.default_rng(0).integers(3, size=150).tolist()
    result = fit(texts * 2, labels * 2, min_count=1, **QUICK)
    guesses = result.held_out_probabilities.argmax(axis=1)
    assert len(guesses) == 30
    assert np.mean(guesses == result.held_out_labels) < 0.7  # copies were held out together
    assert accuracy(result.model, texts, labels) > 0.98


def test_multi_label_data_gives_lists_and_learns_from_empty_ones():
    random, colours = np.random.default_rng(0), ["blue", "green", "red"]
    labels = [[colour for colour in colours if random.random() < 0.3] for _ in range(400)]
    texts = [" ".join([f"thing {random.integers(50)}", *row]) for row in labels]
    model = sentcnn.train(texts, labels, **QUICK)
    answers = model.predict(["thing 3 green red", "thing 4", "thing 5 blue", ""])
    assert answers == [["green", "red"], [], ["blue"], []]
    assert model.predict(["thing 3 green red"], {"red": 1.0}) == [["green"]]


@pytest.mark.parametrize(
    ("weights", "share"),
    [
        ({}, 0.2),
        ({"class_weight": "balanced"}, 0.5),
        ({"class_weight": {"rare": 16}}, 0.8),
        ({"sample_weight": [4, 1, 1, 1, 1] * 200}, 0.5),
    ],
)
def test_weights_move_the_probabilities(weights, share):
    texts = [f"the same {number}" for number in range(1000)]
    model = sentcnn.train(texts, ["rare", *["usual"] * 4] * 200, **QUICK, **weights)
    assert model.predict_proba(["the same one"])[0, 0] == pytest.approx(share, abs=0.1)


def test_balancing_rare_rows_raises_their_recall_and_keeps_their_ranking(dataset, pretrained):
    texts, labels = map(np.array, dataset("subj", "train"))
    rare = labels == labels[0]
    rows = np.concatenate([np.flatnonzero(rare)[:20], np.flatnonzero(~rare)[:1980]])
    plain, balanced = (
        sentcnn.train(texts[rows], rare[rows], class_weight=weight).predict_proba(texts[5000:])[
            :, 1
        ]
        for weight in (None, "balanced")
    )
    assert roc_auc_score(rare[5000:], balanced) > roc_auc_score(rare[5000:], plain) - 0.05
    assert np.mean(balanced[rare[5000:]] > 0.5) > np.mean(plain[rare[5000:]] > 0.5) + 0.2


def test_neither_the_order_of_a_rows_labels_nor_repeats_matter():
    texts = [f"text {number % 7} {number % 3}" for number in range(120)]
    one, other = (
        sentcnn.train(texts, [row if number % 3 else ["c"] for number in range(120)], **QUICK)
        for row in (["a", "b"], ["b", "a", "a"])
    )
    np.testing.assert_array_equal(one.predict_proba(texts), other.predict_proba(texts))


@pytest.mark.parametrize("common", ["a", "b"])
def test_with_no_evidence_the_commonest_label_leads_but_not_surely(common):
    labels = [common] * 99 + ["b" if common == "a" else "a"]
    model = sentcnn.train([f"{label} {n}" for n, label in enumerate(labels)], labels, **QUICK)
    assert 0.5 < model.predict_proba(["ᚠ"])[0, model.labels.index(common)] < 0.75


def test_a_model_knows_its_training_texts(plain_model, example):
    assert plain_model.was_trained_on(example("train")[0][::-1])
    assert not plain_model.was_trained_on(example("test")[0])
