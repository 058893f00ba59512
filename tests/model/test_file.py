import json
import os
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import sentcnn
from sentcnn.errors import DataError, ModelFileError
from sentcnn.model import file
from sentcnn.network.weights import Embedding


@pytest.fixture(scope="module")
def saved(plain_model):
    return file.encode(plain_model._contents())


def load_bytes(data, folder):
    (folder / "model").write_bytes(data)
    return sentcnn.load(folder / "model")


def test_the_file_is_safetensors_and_saves_the_same_twice(plain_model, tmp_path):
    plain_model.save(tmp_path / "one")
    sentcnn.load(tmp_path / "one").save(tmp_path / "two")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    tensors = safetensors.numpy.load_file(tmp_path / "one")
    np.testing.assert_array_equal(tensors["filters"], plain_model.network.filters)


@pytest.mark.parametrize("size", [12, 100, 5000, -1])
def test_a_cut_file_is_refused(saved, tmp_path, size):
    with pytest.raises(ModelFileError, match="cut short"):
        load_bytes(saved[:size], tmp_path)


@pytest.mark.parametrize(
    "alter",
    [
        lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:],
        lambda data: data.replace(b"billing", b"bulling", 1),
        lambda data: data.replace(b"checksum", b"check\xffum", 1),
        lambda data: data + b"\n",
    ],
)
def test_an_altered_file_is_refused(saved, tmp_path, alter):
    with pytest.raises(ModelFileError, match="altered"):
        load_bytes(alter(saved), tmp_path)


@pytest.mark.parametrize(
    "data",
    [
        b"text,label\nhello,a\n",
        b"hi",
        pickle.dumps([1] * 50),
        safetensors.numpy.save({"a": np.ones(2)}),
    ],
    ids=["csv", "short", "pickle", "safetensors"],
)
def test_a_foreign_file_is_refused(tmp_path, data):
    with pytest.raises(ModelFileError, match="not a sentcnn model"):
        load_bytes(data, tmp_path)


def test_a_newer_file_is_refused(plain_model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(file, "FORMAT", file.FORMAT + 1)
        plain_model.save(tmp_path / "model")
    with pytest.raises(ModelFileError, match="newer sentcnn"):
        sentcnn.load(tmp_path / "model")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ModelFileError, match="nowhere: No such file"):
        sentcnn.load(tmp_path / "nowhere")


@pytest.mark.parametrize(
    "change",
    [
        lambda n: {"embedding": Embedding(n.embedding.codes[:-1], n.embedding.scales[:-1])},
        lambda n: {"widths": (1, 2, 4)},
        lambda n: {"widths": (-1, 4, 3)},
        lambda n: {"padding": "circular"},
        lambda n: {"output": n.output[:, :-1]},
        lambda n: {"filters": n.filters.astype(np.float64)},
        lambda n: {"filter_bias": n.filter_bias * np.float32("nan")},
        lambda n: {"terms": replace(n.terms, pairs=n.terms.pairs + n.token_count)},
        lambda n: {"terms": replace(n.terms, pairs=-n.terms.pairs)},
    ],
)
def test_wrong_shapes_and_ids_are_refused_even_with_a_right_checksum(plain_model, tmp_path, change):
    network = replace(plain_model.network, **change(plain_model.network))
    replace(plain_model, network=network).save(tmp_path / "model")
    with pytest.raises(ModelFileError, match="not a valid model"):
        sentcnn.load(tmp_path / "model")


def test_a_failed_save_leaves_the_old_model_and_nothing_else(plain_model, tmp_path, monkeypatch):
    plain_model.save(tmp_path / "model")
    before = (tmp_path / "model").read_bytes()

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(DataError, match="No space left"):
        plain_model.with_info(note="new").save(tmp_path / "model")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_model_never_replaces_another_kind_of_file(plain_model, tmp_path):
    (tmp_path / "data.csv").write_text("text,label\n")
    with pytest.raises(DataError, match="not a model"):
        plain_model.save(tmp_path / "data.csv")
    assert (tmp_path / "data.csv").read_text() == "text,label\n"


def test_the_file_does_not_give_a_training_text_away(example):
    texts, labels = example("train")
    private = "please refund my parcel password"
    model = sentcnn.train(
        ["zyxqua zyxqua", private, private, *texts],
        ["sales"] * 3 + labels,
        vectors="none",
        epochs=1,
    )
    assert b"zyxqua" not in file.encode(model._contents())
    ids = [model.tokenizer.vocabulary.index(word) for word in ("parcel", "password")]
    assert ids not in model.network.terms.pairs.tolist()


@pytest.mark.parametrize("version", range(1, file.FORMAT + 1))
def test_a_file_of_each_released_format_still_gives_its_answers(version):
    """These files are never made again. A new format adds one."""
    path = Path(__file__).parent / "released" / f"format-{version}.sentcnn"
    model, expected = sentcnn.load(path), json.loads(path.with_suffix(".json").read_bytes())
    texts = expected["texts"]
    assert model.labels == expected["labels"]
    assert [ids.tolist() for ids in model.tokenizer.encode(texts).split()] == expected["ids"]
    np.testing.assert_allclose(model.predict_proba(texts), expected["probabilities"], atol=0.01)
