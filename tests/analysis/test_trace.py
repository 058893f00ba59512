import json

import numpy as np
import pytest

import sentcnn
from sentcnn.analysis.trace import MAX_TEXTS, MAX_TOKENS, trace, untrained
from sentcnn.training.presets import PRESETS

CAMERA = ["The camera quality is very good", "The battery life is good"]
BOB = ["Bob and Mary are friends.", "Bob plays Soccer.", "Mary likes to sing in the choir."]
AWKWARD = [
    "refund",
    "my parcel is late, my parcel is zzyzx 🦩 late",
    "",
    "zzyzx",
    "Où est ma CARTE?",
]


def shapes(result):
    return {layer.name: list(layer.shape) for layer in result.layers}


def test_the_camera_sentences_give_the_walkthroughs_ids_and_shapes():
    result = sentcnn.analysis.trace(untrained(CAMERA, "wildml"), CAMERA)
    words = "<PAD> the camera quality is very good battery life"
    assert result.vocabulary == {word: number for number, word in enumerate(words.split())}
    assert result.vocabulary_size == 9
    assert result.ids.tolist() == [[1, 2, 3, 4, 5, 6], [1, 7, 8, 4, 6, 0]]
    expected = {
        "embedding": [2, 6, 128, 1],
        "conv-3": [2, 4, 1, 128],
        "conv-4": [2, 3, 1, 128],
        "conv-5": [2, 2, 1, 128],
        "pool-3": [2, 1, 1, 128],
        "concat": [2, 1, 1, 384],
        "flatten": [2, 384],
        "dropout": [2, 384],
        "output": [2, 2],
    }
    assert shapes(result).items() >= expected.items()
    assert result.layer("conv-3").parameters["filters"].shape == (3, 128, 1, 128)
    assert result.layer("conv-3").left_out.tolist() == [[False] * 4, [False] * 3 + [True]]


def test_the_bob_and_mary_sentences_give_thirteen_one_hot_columns():
    result = trace(untrained(BOB, "one-hot", filters=1), BOB)
    rows = result.layer("one-hot").values
    assert result.layer("one-hot").shape == rows.shape == (3, 7, 13)
    assert len(result.vocabulary) == result.vocabulary_size == 13
    assert (rows[0, :5] == np.eye(13)[:5]).all()
    assert not rows[0, 5:].any()
    assert shapes(result).items() >= {"conv-7": [3, 7, 1], "concat": [3, 3]}.items()


@pytest.fixture(scope="module", params=PRESETS)
def model(request, example):
    settings = {"vectors": "none", "dimensions": 16, "filters": 8, "epochs": 2}
    return sentcnn.train(*example("train"), request.param, threads=1, **settings)


def test_the_scores_are_the_models(model):
    result = trace(model, AWKWARD)
    assert np.array_equal(result.scores, model.decision_function(AWKWARD))
    assert np.array_equal(result.layers[-1].values, model.predict_proba(AWKWARD))
    np.testing.assert_allclose(result.layer("output").values, result.scores, atol=0.05)
    assert result.known == [label is not None for label in model.predict(AWKWARD)]


@pytest.mark.parametrize("texts", [AWKWARD, ["refund"]])
def test_each_layer_follows_from_what_is_shown_before_it(model, texts):
    result = trace(model, texts)
    margin = max(model.network.widths)
    rows = np.pad(result.layers[0].grid, ((0, 0), (margin, margin), (0, 0)))
    peaks = []
    for width in model.network.widths:
        layer = result.layer(f"conv-{width}")
        filters = layer.parameters["filters"].values.reshape(width, rows.shape[2], -1)
        sums = np.einsum("twkd,kdf->twf", rows[:, layer.positions + margin], filters)
        np.testing.assert_allclose(layer.grid, sums + layer.parameters["bias"].values, atol=1e-5)
        peaks.append(layer.grid.max(axis=1, where=~layer.left_out[..., None], initial=0))
    features = result.layer("concat").grid[:, 0]
    assert np.array_equal(features, np.concatenate(peaks, axis=1))

    output = result.layer("output")
    scores = features @ output.parameters["weights"].values + output.parameters["bias"].values
    for text, terms in enumerate(result.terms):
        scores[text] += sum(terms.values())
        if not result.known[text]:
            scores[text] = output.parameters["blank"].values
    np.testing.assert_allclose(output.values, scores, atol=1e-5)


def test_pieces_and_unknown_words_are_spelt_out(support_model, plain_model):
    [tokens] = trace(support_model, ["Unrefundable 🦩"]).tokens
    assert "".join(tokens).replace("##", "") == "<START>unrefundable🦩<END>"
    assert len(tokens) > 4
    result = trace(plain_model, ["my zzyzx"])
    assert result.tokens == [["<START>", "my", "zzyzx", "<END>"]]
    assert result.ids[0, 2] == 0
    assert list(result.vocabulary) == ["<PAD>", "<START>", "<END>", "my"]


def test_local_pooling_takes_the_max_of_each_run_and_changes_no_score():
    network = untrained(CAMERA, "wildml")
    result = trace(network, CAMERA, pool_size=2)
    relu, local = result.layer("relu-3").values, result.layer("local-pool-3").values
    assert local.shape == (2, 3, 1, 128)
    assert np.array_equal(local[0], np.maximum(relu[0, :-1], relu[0, 1:]))
    assert np.array_equal(local[1, 2], relu[1, 2])  # the next window is over padding
    assert np.array_equal(result.scores, trace(network, CAMERA).scores)
    assert trace(network, CAMERA, pool_size=3).layer("local-pool-5").shape == (2, 1, 1, 128)


def test_a_repeated_width_gets_layers_of_its_own():
    result = trace(untrained(CAMERA, "wildml", widths=(2, 2)), CAMERA)
    assert result.layer("concat").inputs == ("pool-2", "pool-2.2")


def test_a_multi_label_model_ends_in_sigmoids(example):
    texts, labels = example("train")
    lists = [
        [label, "short"] if len(t) < 50 else [label] for t, label in zip(texts, labels, strict=True)
    ]
    model = sentcnn.train(texts, lists, "one-hot", threads=1, epochs=1)
    result = json.loads(json.dumps(trace(model, ["refund me"]).as_dict()))
    assert result["layers"][-1]["name"] == "sigmoid"
    assert result["layers"][-1]["values"] == model.predict_proba(["refund me"]).tolist()


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("a text", "Wrap it in a list"),
        ([], "0 texts"),
        (["a"] * (MAX_TEXTS + 1), f"from 1 to {MAX_TEXTS}"),
        (["a " * (MAX_TOKENS + 1)], f"{MAX_TOKENS + 1} tokens"),
        (["a " * 300, "b"], "2 texts padded to 300 tokens make 600"),
        ([" ", ""], "no token"),
    ],
)
def test_texts_that_cannot_be_traced_are_refused(texts, message):
    with pytest.raises(sentcnn.SentcnnError, match=message):
        trace(untrained(CAMERA, "wildml"), texts)
    with pytest.raises(sentcnn.SentcnnError, match=message):
        untrained(texts, "wildml")
