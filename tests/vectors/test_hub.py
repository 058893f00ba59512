import json

import huggingface_hub
import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import sentcnn
from sentcnn.errors import VectorsError
from sentcnn.progress import SILENT, Progress
from sentcnn.vectors import choice
from sentcnn.vectors.hub import hub_vectors

WORDPIECE = {
    "model": {
        "continuing_subword_prefix": "##",
        "vocab": {"[PAD]": 0, "House": 1, "house": 2, "##s": 3, "é": 4},
    }
}
UNIGRAM = {"model": {"vocab": [[token, 0] for token in ("<s>", "▁House", "▁house", "s", "▁é")]}}
BYTES = {
    "pre_tokenizer": {"type": "ByteLevel"},
    "model": {"vocab": {"Ã": 0, "ĠHouse": 1, "Ġhouse": 2, "s": 3, "ĠÃ©": 4}},
}


@pytest.mark.parametrize("tokenizer", [WORDPIECE, UNIGRAM, BYTES])
def test_each_kind_of_vocabulary_is_folded_as_texts_are(tmp_path, tokenizer):
    (tmp_path / "tokenizer.json").write_text(json.dumps(tokenizer))
    save_file({"wte.weight": np.eye(5, dtype=ml_dtypes.bfloat16)}, tmp_path / "model.safetensors")
    vectors = hub_vectors(str(tmp_path), 8, SILENT)
    assert vectors.keys == ("house", "##s", "e\u0301")
    assert vectors.codes.argmax(axis=1).tolist() == [1, 3, 4]


def test_a_failed_download_names_the_way_to_do_without(monkeypatch, tmp_path):
    def offline(*arguments, **options):
        raise ConnectionError("Network is unreachable")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", tmp_path)
    with pytest.raises(VectorsError, match=r"Cannot download.*unreachable.*--vectors none"):
        sentcnn.train(["a", "b"], [0, 1])


def test_cached_vectors_need_no_network(pretrained, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    cached = hub_vectors(choice.ENGLISH, 256, SILENT)
    assert cached.keys == pretrained.keys
    np.testing.assert_array_equal(cached.codes, pretrained.codes)


def test_a_missing_vector_file_is_not_looked_for_on_the_hub():
    with pytest.raises(VectorsError, match=r"no file glove\.txt"):
        sentcnn.train(["a", "b"], [0, 1], vectors="glove.txt")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("tweet_emotion", "English"),
        ("mr", "English"),
        ("de_germeval18", "multilingual"),
        ("zh_waimai", "multilingual"),
    ],
)
def test_auto_follows_the_language_and_says_so(dataset, pretrained, name, kind):
    class Notes(Progress):
        def note(self, message):
            notes.append(message)

    notes = []
    vectors = choice.model_vectors("auto", dataset(name, "train")[0], 256, Notes())
    assert f"the {kind} vectors" in notes[0]
    assert len(vectors.keys) <= choice.MOST_PIECES


@pytest.mark.parametrize("name", ["euclidean_vectors.bin", "lee_fasttext.vec", "test_glove.txt"])
def test_a_word_vector_file_trains(shared, example, name):
    model = sentcnn.train(*example("train"), vectors=shared / "vectors" / name, epochs=30)
    assert model.describe()["dimensions"] in (10, 50)
    assert model.info["recipe"]["vectors"] == name
    assert model.predict(["I forgot my password"]) == ["account"]
