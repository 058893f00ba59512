import csv
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import sentcnn
from sentcnn.training import api
from sentcnn.training.recipe import Recipe

EXAMPLE = Path(__file__).parents[2] / "examples" / "support"
QUICK = [
    "--vectors",
    "none",
    "--dimensions",
    "16",
    "--filters",
    "8",
    "--epochs",
    "4",
    "--threads",
    "1",
]
SAME = {"vectors": "none", "dimensions": 16, "filters": 8, "epochs": 4, "threads": 1}


def write(name, header, *columns):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *zip(*columns, strict=True)])


@pytest.fixture
def train(cli):
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    return lambda *arguments: cli("train", "-o", "m", *QUICK, *arguments)


def is_trained_as(texts, labels, **options):
    wanted = sentcnn.train(texts, labels, **SAME, **options).predict_proba(texts)
    return (sentcnn.load("m").predict_proba(texts) == wanted).all()


def test_the_command_trains_what_python_does_and_scores_as_evaluate(train, cli, example):
    result = train("train.csv", "--test", "test.csv", "--seed", 3, "--json").json
    assert is_trained_as(*example("train"), seed=3)
    assert (result["rows"], result["labels"]) == (420, sorted(set(example("train")[1])))
    assert result["seconds"] > 0
    assert result["held_out"]["baseline"] == pytest.approx(1 / 6, abs=0.03)
    evaluated = cli("evaluate", "m", "test.csv", "--json").json
    assert result["test"] == evaluated | {"also_in_training": 0}


def test_the_held_out_score_stands_beside_the_majority_baseline(train):
    held_out = train("train.csv", "--json").json["held_out"]
    heading, line = train("train.csv").out.splitlines()[1:]
    assert "Majority baseline" in heading
    assert all(f"{held_out[score]:.1%}" in line for score in ("accuracy", "baseline"))


def test_a_run_with_nothing_to_warn_of_says_only_where_the_model_is(train):
    outcome = train("train.csv", "--test", "test.csv")
    assert [line for line in outcome.err.splitlines() if ".csv" in line or "test" in line] == []
    assert outcome.out.splitlines()[0].endswith("No test text is among them.")


def test_every_setting_has_a_flag(cli):
    shown = cli("train", "--help").out.split()
    assert all("--" + setting.name.replace("_", "-") in shown for setting in fields(Recipe))


def test_flags_change_a_preset_and_leave_the_rest_of_it(train):
    flags = ["--widths", "2,4", "--no-punctuation", "--dropout", "0", "--optimiser", "momentum"]
    assert train("train.csv", "--preset", "wildml", *flags).status == 0
    changed = {"widths": [2, 4], "punctuation": False, "dropout": 0, "optimiser": "momentum"}
    wanted = changed | {"padding": "valid", "markers": False}
    assert wanted.items() <= sentcnn.load("m").info["recipe"].items()


def test_the_model_remembers_its_columns(train, cli, example):
    texts, labels = example("train")
    write("two.csv", ["text", "label", "note", "team"], labels, texts, texts, labels)
    assert train("two.csv", "--text", "note", "--label", "team", "--test", "two.csv").status == 0
    assert cli("evaluate", "m", "two.csv", "--json").json["training_data"]


def test_copies_and_unknown_labels_among_the_test_rows_are_named(train, example):
    copy = example("train")[0][0].upper()
    write("t.csv", ["text", "label"], [copy, "Sue them", "See you in court"], ["legal"] * 3)
    outcome = train("train.csv", "--test", "t.csv", "--json")
    assert (outcome.json["test"]["accuracy"], outcome.json["test"]["also_in_training"]) == (0, 1)
    assert "1 of the 3 test texts is also" in outcome.err
    assert '"legal" (3 rows)' in outcome.err


def test_validation_rows_take_the_place_of_held_out_ones(train, example):
    assert train("train.csv", "--validation", "test.csv", "--json").json["held_out"]["rows"] == 120
    assert is_trained_as(*example("train"), validation=example("test"))


@pytest.mark.parametrize(("flag", "value"), [("balanced", "balanced"), ("Sales=3", {"sales": 3})])
def test_class_and_row_weights_reach_the_trainer(train, example, flag, value):
    texts, labels = example("train")
    weights = [at % 4 / 2 for at in range(len(texts))]
    write("w.csv", ["text", "label", "w"], texts, labels, weights)
    assert train("w.csv", "--weight", "w", "--class-weight", flag).status == 0
    assert is_trained_as(texts, labels, class_weight=value, sample_weight=weights)


def test_multi_label_data_is_scored_by_f1(train, example):
    texts, labels = example("train")
    tags = [label + "|question" * ("?" in text) for text, label in zip(texts, labels, strict=True)]
    write("tags.csv", ["text", "label"], texts, tags)
    assert "Micro-F1" in train("tags.csv", "--test", "test.csv").out
    assert sentcnn.load("m").multi_label


def test_a_teacher_may_be_given_unlabelled_texts_alone(train, monkeypatch, example):
    calls, plain = [], api.fit(*example("train"), **SAME)
    monkeypatch.setattr(api, "fit", lambda *rows, **options: calls.append((rows, options)) or plain)
    outcome = train("--teacher", "a/b", "--unlabelled", "train.csv", "--test", "test.csv")
    ((rows, options),) = calls
    assert (rows, options["teacher"], "device" in options) == ((None, None), "a/b", False)
    assert options["unlabelled"] == example("train")[0]
    assert "teacher's labels" in outcome.out


def test_two_rows_train_with_none_held_out(train):
    write("two.csv", ["text", "label"], ["very good film", "very bad film"], ["up", "down"])
    assert train("two.csv", "--json").json["held_out"] is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Name the examples"),
        (["--teacher", "some/model"], "Name the examples"),
        (["--teacher", "a/b", "--unlabelled", "test.csv", "--weight", "w"], "need labelled"),
        (["train.csv", "-o", "train.csv"], "train.csv exists and is not a model"),
        (["train.csv", "-o", "nowhere/m"], "folder that does not exist"),
        (["train.csv", "--test", "absent.csv"], "absent.csv"),
        (["train.csv", "--test", "bad.csv", "--label-separator", "|"], "bad.csv:3 has 2 labels"),
        (["train.csv", "--batch-size", "0"], "--batch-size is 0"),
        (["train.csv", "--widths", "three"], '--widths is "three"'),
        (["train.csv", "--preset", "kim"], "no preset 'kim'"),
        (["train.csv", "--class-weight", "biling=2"], 'Did you mean "billing"'),
        (["train.csv", "--class-weight", "billing"], "as billing=2"),
        (["train.csv", "--weight", "w"], 'no column "w"'),
        (["bad.csv", "--weight", "w"], 'bad.csv:3 has the weight "-1"'),
    ],
)
def test_a_mistake_is_explained_before_any_training(train, monkeypatch, arguments, message):
    monkeypatch.setattr(api, "fit", None)
    write("bad.csv", ["text", "label", "w"], ["a b", "c d"], ["sales", "sales|billing"], [1, -1])
    outcome = train(*arguments)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err.splitlines()[-1]
    assert Path("train.csv").read_bytes() == (EXAMPLE / "train.csv").read_bytes()


def test_a_plain_training_imports_no_slow_library(tmp_path):
    script = (
        "import sys; from sentcnn.cli.app import run; assert run(sys.argv[1:]) == 0;"
        "assert not {'sklearn', 'matplotlib', 'torch', 'scipy.stats'} & set(sys.modules)"
    )
    arguments = [
        "train",
        EXAMPLE / "train.csv",
        "--test",
        EXAMPLE / "test.csv",
        "-o",
        tmp_path / "m",
    ]
    assert subprocess.run([sys.executable, "-c", script, *arguments, *QUICK]).returncode == 0


def test_crossval_prints_each_fold_and_their_mean(train, cli):
    arguments = ["crossval", "train.csv", "--folds", 3, *QUICK]
    result = cli(*arguments, "--json").json
    assert result["fold_rows"] == [140] * 3
    assert result["accuracy"] == pytest.approx(sum(result["folds"]) / 3)
    mean, spread = cli(*arguments).out.splitlines()[-2:]
    assert f"{result['accuracy']:.1%}" in mean
    assert f"{result['std']:.1%}" in spread


def test_crossval_keeps_a_group_of_multi_label_rows_in_one_fold(cli, example):
    texts, labels = example("train")
    tags = [label + "|question" * ("?" in text) for text, label in zip(texts, labels, strict=True)]
    write("g.csv", ["text", "label", "user"], texts, tags, ["ann"] * 300 + ["bo"] * 120)
    result = cli("crossval", "g.csv", "--folds", 2, "--group", "user", "--json", *QUICK).json
    assert (result["multi_label"], result["fold_rows"]) == (True, [300, 120])
