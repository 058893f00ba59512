import json

import numpy as np
import onnx
import pytest

import sentcnn

SMALL = {"vectors": "none", "dimensions": 20, "filters": 10}
KINDS = {
    "default": {},
    "whole words": SMALL,
    "valid": SMALL | {"padding": "valid", "widths": (2, 5)},
    "same": SMALL | {"padding": "same", "widths": (4, 1, 7)},
    "no markers": SMALL | {"markers": False},
    "no punctuation": {"punctuation": False, "filters": 130},
    "one-hot": {"preset": "one-hot"},
    "wildml": {"preset": "wildml"},
    "multi-label": SMALL,
}
SHORT = ["", " ", "refund", "my parcel", "?", "\U0010fffd", "zzqzzq", "zzqzzq refund zzqzzq"]
SHORT += ["refund " * 20, "my parcel is late, " * 3, "zzqzzq my zzqzzq zzqzzq my " + "?!" * 9]


@pytest.fixture(scope="module", params=KINDS)
def pair(request, example, exported):
    """A model of each kind, and its export."""
    options = KINDS[request.param]
    if not {"vectors", "preset"} & options.keys():
        request.getfixturevalue("pretrained")
    texts, labels = example("train")
    if request.param == "multi-label":
        labels = [[label, *["asks"] * ("?" in t)] for t, label in zip(texts, labels, strict=True)]
    model = sentcnn.train(texts, labels, epochs=3, threads=1, **options)
    return model, exported(model)


def test_the_export_gives_the_models_probabilities(pair, example):
    model, runtime = pair
    texts = [*example("test")[0], " ".join(example("test")[0])]
    assert runtime.predict_proba(texts) == pytest.approx(model.predict_proba(texts), abs=1e-3)


def test_short_and_unknown_texts_get_the_models_answer_even_alone(pair):
    model, runtime = pair
    alone = np.concatenate([runtime.predict_proba([text]) for text in SHORT])
    assert alone == pytest.approx(model.predict_proba(SHORT), abs=1e-3)


@pytest.mark.parametrize("sides", [(0, 0), (0, 30), (9, 0), (2, 3)])
def test_padding_of_any_length_side_or_id_changes_nothing(pair, example, sides):
    _, runtime = pair
    texts = SHORT + example("test")[0][:20]
    alone = np.concatenate([runtime.predict_proba([text]) for text in texts])
    ids, mask = (np.pad(each, ((0, 0), sides)) for each in runtime.encode(texts))
    assert runtime.run(np.where(mask, ids, 7), mask) == pytest.approx(alone, abs=2e-6)


def test_the_folder_holds_all_that_predict_needs(pair, example):
    model, runtime = pair
    texts = SHORT + example("test")[0]
    labels = np.array(json.loads((runtime.folder / "labels.json").read_bytes()), object)
    decision = json.loads((runtime.folder / "decision.json").read_bytes())
    ids, mask = runtime.encode(texts)
    rows = zip(runtime.run(ids, mask), ids.max(axis=1) >= decision["first_word_id"], strict=True)
    if decision["thresholds"]:
        answers = [labels[known & (row >= decision["thresholds"])].tolist() for row, known in rows]
    else:
        answers = [labels[row.argmax()] if known else None for row, known in rows]
    assert answers == model.predict(texts)


def test_the_graph_is_valid_standard_and_no_larger_than_the_model(pair, tmp_path):
    model, runtime = pair
    graph = onnx.load(runtime.folder / "model.onnx")
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} == {""}
    model.save(tmp_path / "model")
    size = (runtime.folder / "model.onnx").stat().st_size
    assert size < (tmp_path / "model").stat().st_size + 30_000


@pytest.mark.parametrize("name", ["banking77", "tweet_emotion", "zh_waimai"])
def test_real_test_rows_get_the_same_tokens_and_labels(name, dataset, pretrained, exported):
    model = sentcnn.train(*dataset(name, "train"), epochs=1, threads=1)
    texts, _ = dataset(name, "test")
    ours = exported(model, texts).predict_proba(texts).argmax(axis=1)
    assert (ours == model.predict_proba(texts).argmax(axis=1)).mean() >= 0.999
