import json
from dataclasses import replace
from pathlib import Path

import onnx
import pytest

import sentcnn
from sentcnn.cli.app import run
from sentcnn.errors import DataError
from sentcnn.export import ExportError, export_onnx
from sentcnn.export import folder as exporter

FILES = ["decision.json", "labels.json", "model.onnx", "tokenizer.json"]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def other_model():
    return sentcnn.train(["good day", "bad day"] * 5, [1, 0] * 5, vectors="none", epochs=2)


def test_the_command_exports_and_checks_on_given_texts(plain_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plain_model.save("model")
    Path("texts.csv").write_text("text\nwhere is my parcel\nI want a refund\n")
    assert run(["export", "model", "new/out", "--check", "texts.csv"]) == 0
    assert "On 509 texts" in capsys.readouterr().err
    assert sorted(contents(tmp_path / "new/out")) == FILES
    assert json.loads(Path("new/out/labels.json").read_bytes()) == plain_model.labels


def test_a_new_export_replaces_the_last_and_keeps_other_files(plain_model, other_model, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    export_onnx(plain_model, tmp_path)
    export_onnx(other_model, tmp_path)
    assert sorted(contents(tmp_path)) == sorted([*FILES, "notes.txt"])
    assert json.loads((tmp_path / "labels.json").read_bytes()) == [0, 1]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("exported_before", [False, True])
def test_an_unrelated_or_edited_file_is_kept(other_model, tmp_path, name, exported_before):
    if exported_before:
        export_onnx(other_model, tmp_path)
    foreign = onnx.ModelProto(producer_name="pytorch").SerializeToString()
    (tmp_path / name).write_bytes(foreign if exported_before else b'["mine"]')
    before = contents(tmp_path)
    with pytest.raises(DataError, match=f"{name} exists"):
        export_onnx(other_model, tmp_path)
    assert contents(tmp_path) == before


def test_a_file_is_not_taken_for_the_folder(other_model, tmp_path):
    other_model.save(tmp_path / "model")
    with pytest.raises(DataError, match="it is a file"):
        export_onnx(other_model, tmp_path / "model")


def test_a_graph_that_disagrees_is_not_written(plain_model, tmp_path, monkeypatch):
    wrong = replace(plain_model, network=replace(plain_model.network, terms=None))
    graph = exporter.build_graph(wrong)
    monkeypatch.setattr(exporter, "build_graph", lambda _: graph)
    with pytest.raises(ExportError, match="a probability is off"):
        export_onnx(plain_model, tmp_path / "out")
    assert not contents(tmp_path)


def test_a_tokenizer_that_disagrees_is_not_written(plain_model, tmp_path, monkeypatch):
    wrong = exporter.tokenizer_json(replace(plain_model.tokenizer, punctuation=False))
    monkeypatch.setattr(exporter, "tokenizer_json", lambda _: wrong)
    with pytest.raises(ExportError, match="other tokens"):
        export_onnx(plain_model, tmp_path / "out")
    assert not contents(tmp_path)


def test_a_full_disk_leaves_things_as_they_were(plain_model, other_model, tmp_path, monkeypatch):
    export_onnx(plain_model, tmp_path / "old")
    before, write = contents(tmp_path / "old"), Path.write_bytes

    def fail_on_the_last(path, data):
        if b"first_word_id" in data:
            raise OSError(28, "No space left on device")
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fail_on_the_last)
    for name in ("old", "new"):
        with pytest.raises(DataError, match="No space left"):
            export_onnx(other_model, tmp_path / name)
    assert contents(tmp_path / "old") == before
    assert not (tmp_path / "new").exists()
