from pathlib import Path

import pytest

NOTES = "# Notes\n\nThe **parcel** left on\nMonday. The café is shut.\n\nWe paid a refund today.\n"
LIKE = ("--vectors", "none", "--like")


def test_json_gives_text_line_and_score_best_first(cli):
    Path("notes.md").write_text(NOTES, encoding="utf-8")
    best, second = cli("find", "notes.md", *LIKE, "parcel", "--top", 2, "--json").json
    assert best.pop("score") > second["score"]
    assert best == {"text": "The parcel left on Monday.", "line": 3, "highlights": [[4, 10]]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_gives_the_same_result(cli, encoding):
    Path("notes.txt").write_bytes(NOTES.replace("\n", "\r\n").encode(encoding))
    result = cli("find", "notes.txt", *LIKE, "café", "--json").json
    assert result == cli("find", "-", *LIKE, "café", "--json", stdin=NOTES).json
    assert (result[0]["line"], result[0]["text"]) == (4, "The café is shut.")


def test_the_table_marks_matches_and_keeps_text_as_text(cli):
    out = cli("find", "-", *LIKE, "parcel", stdin="A parcel \x1b[2J came [red]late[/red].").out
    assert r"A [parcel] \x1b[2J came [red]late[/red]." in out


def test_a_model_and_label_rank_the_sentences(cli, plain_model, example):
    plain_model.save("model")
    texts, labels = example("test")
    arguments = ("find", "-", "--model", "model", "--json", "--label")
    best = cli(*arguments, labels[0], stdin="\n".join(texts)).json[0]
    assert labels[best["line"] - 1] == labels[0]
    assert f'Did you mean "{labels[0]}"' in cli(*arguments, labels[0] + "x", stdin=NOTES).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("empty.txt",), "Give either --like"),
        (("empty.txt", "--model", "model"), "Give either --like"),
        (("empty.txt", "--like", "a", "--label", "b"), "Give either --like"),
        (("empty.txt", "--like", "a"), "empty.txt has no sentence"),
        (("empty.txt", "--like", ""), "nothing to find"),
        (("missing.txt", "--like", "a"), "missing.txt"),
    ],
)
def test_a_mistake_gets_one_message(cli, arguments, message):
    Path("empty.txt").write_text("\n\n")
    outcome = cli("find", *arguments)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err
