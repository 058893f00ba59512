import csv
import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from pyarrow import parquet

import sentcnn

TOPICS = {"billing": "invoice", "delivery": "parcel", "login": "password"}
FRAMES = ["where is my {}", "a question about the {}", "the {} is wrong", "please check my {}"]
TEXTS = [frame.format(word) for word in TOPICS.values() for frame in FRAMES] * 5
LABELS = [label for label in TOPICS for _ in FRAMES] * 5


def trained(folder, labels, texts=TEXTS):
    model = sentcnn.train(texts, labels, vectors="none", threads=1)
    model.with_info(columns={"text": ["said"], "label": ["team"]}).save(folder / "m.sentcnn")
    return folder / "m.sentcnn"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("model"), LABELS)


def rows_of(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))


def objects_of(text):
    return [json.loads(line) for line in text.split("\n")[:-1]]


def start(*arguments, **options):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [sys.executable, "-m", "sentcnn", "predict", *map(str, arguments), "--threads", "1"]
    return subprocess.Popen(command, **pipes | options)


def test_each_row_comes_out_in_order_with_its_columns_untouched(cli, model):
    rows = [["", "said", "note", "note"], ["007", " my parcel ", "NA", 'a "b",\r\nc']]
    rows += [
        ["1.50", "", "a longer note than any text", "x"],
        ["", "", "", ""],
        ["-3", "invoice", "", ""],
    ]
    with Path("a.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    written = rows_of(cli("predict", model, "a.csv").out)
    assert [row[:4] for row in written] == rows
    assert [row[4] for row in written] == ["predicted", "delivery", "", "", "billing"]
    expected = sentcnn.load(model).predict_proba([" my parcel "]).max()
    assert (written[0][5], float(written[1][5])) == (
        "confidence",
        pytest.approx(expected, abs=1e-6),
    )


def test_rows_stay_in_order_across_blocks(cli, model, monkeypatch):
    monkeypatch.setattr("sentcnn.data.source.BLOCK_BYTES", 100)
    Path("a.csv").write_text("id,text\n" + "".join(f'{n},"{t}\n"\n' for n, t in enumerate(TEXTS)))
    written = rows_of(cli("predict", model, "a.csv").out)[1:]
    assert [(int(row[0]), row[2]) for row in written] == list(enumerate(LABELS))


def test_cells_beyond_the_header_are_not_lost(cli, model):
    Path("a.csv").write_text("id,text\n1,my invoice\n2,well, my parcel\n3\n")
    outcome = cli("predict", model, "a.csv")
    assert [row[:3] for row in rows_of(outcome.out)[2:]] == [
        ["2", "well, my parcel", "delivery"],
        ["3", "", ""],
    ]
    assert "Kept 1 row with cells beyond the named columns (a.csv, line 3)" in outcome.err


def test_piped_lines_are_texts_and_a_blank_one_has_no_label(cli, model):
    answers = objects_of(cli("predict", model, "--json", stdin="well, my parcel\n\ninvoice").out)
    assert [(a["text"], a["predicted"]) for a in answers] == [
        ("well, my parcel", "delivery"),
        ("", None),
        ("invoice", "billing"),
    ]


@pytest.mark.parametrize("source", ["a.csv", "a.jsonl", "a.parquet"])
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".parquet"])
def test_any_input_is_written_as_the_extension_asks(cli, model, source, suffix):
    records = [{"id": 1, "text": "my parcel\tnow"}, {"id": 2, "text": "my password"}]
    Path("a.csv").write_text("id,text\n1,my parcel\tnow\n2,my password\n")
    Path("a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    parquet.write_table(pa.Table.from_pylist(records), "a.parquet")
    outcome = cli("predict", model, source, "-o", path := Path(f"out{suffix}"))
    assert (outcome.status, outcome.out) == (0, "")
    if suffix == ".parquet":
        written = parquet.read_table(path).to_pylist()
    elif suffix == ".jsonl":
        written = objects_of(path.read_text())
    else:
        header, *rows = rows_of(path.read_text(), "," if suffix == ".csv" else "\t")
        written = [dict(zip(header, row, strict=True)) for row in rows]
    kind = str if ".csv" in source or "sv" in suffix else int
    assert [list(row.values())[:3] for row in written] == [
        [kind(1), "my parcel\tnow", "delivery"],
        [kind(2), "my password", "login"],
    ]


def test_json_rows_keep_their_nesting_and_a_late_key_gets_a_column(cli, model, monkeypatch):
    monkeypatch.setattr("sentcnn.data.source.BLOCK_BYTES", 80)
    lines = ['{"data": {"text": "parcel"}, "n": 1.10}'] * 4 + ["{}", '{"late": [1], "n": "x"}']
    Path("a.jsonl").write_text("\n".join(lines))
    out = cli("predict", model, "a.jsonl", "--json").out
    assert out.startswith('{"data": {"text": "parcel"}, "n": 1.10, "predicted": "delivery"')
    assert [row["predicted"] for row in objects_of(out)] == ["delivery"] * 4 + [None] * 2
    written = rows_of(cli("predict", model, "a.jsonl").out)
    assert (written[0][:3], written[-1][:3]) == (["data", "n", "late"], ["", "x", "[1]"])


@pytest.mark.parametrize("content", ["id,text\n", ""])
def test_no_rows_in_gives_a_header_out(cli, model, content):
    Path("a.csv").write_text(content)
    assert (
        cli("predict", model, "a.csv").out == f"{content.strip() or 'text'},predicted,confidence\n"
    )


def test_top_adds_the_next_best_labels(cli, model):
    [answer] = objects_of(cli("predict", model, "--json", "--top", 9, stdin="parcel\n").out)
    ranks = ["", "_2", "_3"]
    assert list(answer)[1:] == [n + rank for rank in ranks for n in ("predicted", "confidence")]
    assert {answer[f"predicted{rank}"] for rank in ranks} == set(TOPICS)
    assert answer["confidence"] > answer["confidence_2"] >= answer["confidence_3"]


def test_a_clash_of_names_stops_and_offers_a_prefix(cli, model):
    Path("a.csv").write_text("text,confidence\nmy parcel,high\n")
    outcome = cli("predict", model, "a.csv", "-o", "b.csv")
    assert (outcome.status, Path("b.csv").exists()) == (1, False)
    assert "--prefix" in outcome.err
    header = rows_of(cli("predict", model, "a.csv", "--prefix", "new_").out)[0]
    assert header == ["text", "confidence", "new_predicted", "new_confidence"]


def test_thresholds_withhold_labels_for_all_or_by_label(cli, model):
    def predicted(*options):
        out = cli("predict", model, *options, stdin="my parcel\nmy invoice\n").out
        return [row[1] for row in rows_of(out)[1:]]

    Path("t.json").write_text('{"Delivery": 0}')
    assert predicted("--min-confidence", 1) == ["", ""]
    assert predicted("--min-confidence", 1, "--thresholds", "t.json") == ["delivery", ""]


@pytest.mark.parametrize(
    ("content", "message"),
    [("[1]", "no object"), ("{", "not JSON"), ('{"login": 90}', "90 for"), ('{"x": 1}', '"x"')],
)
def test_a_wrong_thresholds_file_is_explained(cli, model, content, message):
    Path("t.json").write_text(content)
    outcome = cli("predict", model, "--thresholds", "t.json", stdin="parcel\n")
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err


def test_several_labels_are_a_list_or_joined_and_keep_their_type(cli, tmp_path):
    numbers = [[list(TOPICS).index(label)] for label in LABELS]
    model = trained(tmp_path, numbers + [[0, 1]] * 20, TEXTS + ["invoice and parcel"] * 20)
    lines = "invoice and parcel\n\n"
    answers = objects_of(cli("predict", model, "--json", stdin=lines).out)
    assert [answer["predicted"] for answer in answers] == [[0, 1], []]
    assert [row[1] for row in rows_of(cli("predict", model, stdin=lines).out)[1:]] == ["0|1", ""]


def test_formulas_are_kept_as_text_and_counted_unless_raw(cli, model):
    guarded = cli("predict", model, stdin="=parcel()\n-5\n")
    assert [row[0] for row in rows_of(guarded.out)[1:]] == ["'=parcel()", "-5"]
    assert "1 cell " in guarded.err
    assert rows_of(cli("predict", model, "--raw", stdin="=parcel()\n").out)[1][0] == "=parcel()"


def test_control_characters_reach_a_pipe_but_not_a_screen(cli, model, monkeypatch):
    line = "\x1b[2Jparcel\x9b\n"
    assert "\x1b[2Jparcel\x9b" in cli("predict", model, stdin=line).out
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert r"\x1b[2Jparcel\x9b" in cli("predict", model, stdin=line).out


@pytest.mark.parametrize(
    "words", [["Where is my parcel?"], ["hello"], ["my", "parcel"], ["a b " * 200]]
)
def test_a_sentence_in_place_of_a_file_is_told_how_to_be_classified(cli, model, words):
    outcome = cli("predict", model, *words)
    assert outcome.status == 1
    assert f"| sentcnn predict {model}" in outcome.err


@pytest.mark.parametrize("output", ["a.csv", "./link.csv", "hard.csv"])
def test_an_input_is_never_written_over(cli, model, output):
    Path("a.csv").write_text("text\nparcel\n")
    Path("link.csv").symlink_to("a.csv")
    Path("hard.csv").hardlink_to("a.csv")
    assert "also an input" in cli("predict", model, "a.csv", "-o", output).err
    assert Path("a.csv").read_text() == "text\nparcel\n"


def test_a_fault_late_in_the_input_leaves_the_old_output(cli, model, monkeypatch):
    monkeypatch.setattr("sentcnn.data.source.BLOCK_BYTES", 64)
    Path("a.jsonl").write_text('{"text": "parcel"}\n' * 50 + "{oops\n")
    for name in ("b.jsonl", "b.parquet"):
        Path(name).write_text("old")
        assert "line 51" in cli("predict", model, "a.jsonl", "-o", name).err
        assert Path(name).read_text() == "old"
    assert len(list(Path().iterdir())) == 3


@pytest.mark.parametrize(
    ("header", "row"), [("", "my {}"), ("id,text\n", '1,"my {}"'), ("", '{{"text": "{}"}}')]
)
def test_a_pipe_is_answered_line_by_line_and_may_close_early(model, header, row):
    with start(model, "--json") as process:
        process.stdin.write(header.encode())
        for label, word in TOPICS.items():
            process.stdin.write(f"{row.format(word)}\n".encode())
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["predicted"] == label
        process.stdout.close()
        process.stdin.write(f"{row.format(word)}\n".encode())
        process.stdin.close()
        assert process.stderr.read() in (b"", b'standard input: the text is "text".\n')


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_leaves_no_file_and_no_traceback(model, tmp_path, stop):
    listen = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with start(model, "-o", tmp_path / "out.csv", preexec_fn=listen) as process:
        process.stdin.write(b"id,text\n1,my parcel\n")
        process.stdin.flush()
        assert b"the text is" in process.stderr.readline()
        assert any(tmp_path.iterdir())
        process.send_signal(stop)
        assert (process.wait(timeout=60), process.stderr.read()) == (128 + stop, b"")
    assert not any(tmp_path.iterdir())


def test_output_appended_to_the_input_is_refused(model, tmp_path):
    (path := tmp_path / "a.csv").write_text("text\nparcel\n")
    with path.open("a") as file, start(model, path, stdout=file) as process:
        assert b"redirected to the input" in process.stderr.read()
    assert path.read_text() == "text\nparcel\n"
