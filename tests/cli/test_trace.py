from pathlib import Path

import pytest

CAMERA = ("The camera quality is very good", "The battery life is good")


def test_json_has_the_vocabulary_ids_layers_and_scores(cli):
    result = cli("trace", "--preset", "wildml", *CAMERA, "--pool-size", 2, "--json").json
    assert (len(result["vocabulary"]), result["vocabulary"]["<PAD>"]) == (9, 0)
    assert result["ids"] == [[1, 2, 3, 4, 5, 6], [1, 7, 8, 4, 6, 0]]
    layers = {layer["name"]: layer for layer in result["layers"]}
    assert layers["local-pool-3"]["shape"] == [2, 3, 1, 128]
    assert layers["output"]["parameters"] == {"weights": [384, 2], "bias": [2]}
    assert layers["folded"]["values"] == result["scores"]


def test_flags_change_a_preset(cli):
    flags = "--widths", "2,4", "--filters", 3, "--dimensions", 5, "--labels", 7, "--padding", "same"
    result = cli("trace", "--preset", "wildml", *CAMERA, *flags, "--json").json
    shapes = {layer["name"]: layer["shape"] for layer in result["layers"]}
    assert shapes["embedding"] == [2, 6, 5, 1]
    assert shapes["conv-4"] == [2, 6, 1, 3]
    assert shapes["output"] == [2, 7]


def test_the_terminal_marks_windows_over_padding(cli):
    lines = cli("trace", "--preset", "wildml", *CAMERA).out.splitlines()
    assert "concat  [2, 1, 1, 384]" in lines
    marked = [line for line in lines if "left out" in line]
    assert len(marked) == 6  # a window of each width, before and after ReLU
    assert all("good <PAD>" in line for line in marked)


def test_a_saved_model_gives_its_own_scores_and_a_page(cli, plain_model):
    plain_model.save("m.sentcnn")
    result = cli("trace", "--model", "m.sentcnn", "refund me", "--json", "--html", "t.html").json
    assert result["scores"] == plain_model.decision_function(["refund me"]).tolist()
    assert Path("t.html").read_text(encoding="utf-8").startswith("<!doctype html>")


def test_a_long_text_is_abridged_and_stays_text(cli, plain_model):
    plain_model.save("m.sentcnn")
    out = cli("trace", "--model", "m.sentcnn", "\x1b[2J [bold] " + "refund " * 100).out
    assert "\x1b" not in out
    assert "[ bold ]" in out
    assert "more)" in out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ((), "either --model MODEL or --preset NAME"),
        (("--model", "m.sentcnn", "--preset", "wildml"), "either --model"),
        (("--model", "m.sentcnn", "--filters", 2), "--filters cannot change a trained model"),
        (("--model", "m.sentcnn", "--html", "m.sentcnn"), "also an input"),
        (("--preset", "wild"), "no preset 'wild'"),
        (("--preset", "wildml", "--widths", "3,x"), "widths is 'x'"),
        (("--preset", "wildml", "--labels", 1), "labels is 1"),
    ],
)
def test_a_mistake_gets_one_message(cli, flags, message):
    Path("m.sentcnn").write_text("kept")
    outcome = cli("trace", "a text", *flags)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err
    assert Path("m.sentcnn").read_text() == "kept"
