from pathlib import Path

import sentcnn

DATA = "text,label\nhello,a\nhello,A\nhello,b\nbye now,b\nbye now,b\n,b\nno label,\n"


def test_data_is_counted_with_its_skipped_rows_duplicates_and_conflicts(cli):
    Path("a.csv").write_text(DATA)
    summary = cli("inspect", "a.csv", "--json").json
    assert (summary["rows"], summary["multi_label"]) == (7, False)
    assert summary["labels"] == {"b": 4, "A": 2}
    assert summary["skipped"] == {"no text": 1, "no label": 1}
    assert (summary["duplicates"], summary["conflicts"]) == (3, 1)
    assert summary["first_conflicts"] == [
        {"text": "hello", "labels": {"A": 2, "b": 1}, "file": "a.csv", "line": 2}
    ]
    assert (summary["characters"]["shortest"], summary["characters"]["longest"]) == (5, 7)


def test_the_summary_goes_to_standard_output_and_notes_to_standard_error(cli):
    outcome = cli("inspect", "-", stdin=DATA)
    assert "b 4 57.1%" in " ".join(outcome.out.split())
    assert "Left out 1 row with no text (standard input, line 7)." in outcome.err


def test_labels_and_texts_are_shown_as_text(cli):
    outcome = cli("inspect", "-", stdin="text,label\n\x1b[2Jhi,[bold]:cat:\n\x1b[2Jhi,\x07[/x]\n")
    assert all(shown in outcome.out for shown in ("[bold]:cat:", r"\x07[/x]", r"\x1b[2Jhi"))
    assert "\x1b" not in outcome.out


def test_reading_options_reach_the_reader(cli):
    Path("a.dat").write_bytes("a/b;café au lait\nb;thé\n".encode("cp850"))
    options = "--format csv --no-header --encoding cp850 --text 2 --label 1 --label-separator /"
    assert cli("inspect", "a.dat", "--json", *options.split()).json["labels"] == {"b": 2, "a": 1}


def test_a_model_is_described_and_a_cut_one_is_refused_as_a_model(cli):
    sentcnn.train(["good film", "bad film"], ["yes", "no"], vectors="none", threads=1).save("m")
    assert cli("inspect", "m", "--json").json["labels"] == ["no", "yes"]
    assert "no, yes" in cli("inspect", "m").out
    Path("cut.sentcnn").write_bytes(Path("m").read_bytes()[:-9])
    outcome = cli("inspect", "cut.sentcnn")
    assert outcome.status == 1
    assert "cut short" in outcome.err
