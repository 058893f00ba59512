from dataclasses import asdict
from pathlib import Path

import pytest

import sentcnn

TEXT = "I forgot my password and I was charged twice"
QUICK = {"vectors": "none", "dimensions": 16, "filters": 16, "epochs": 20, "threads": 1}


@pytest.fixture
def explain(cli, plain_model):
    plain_model.save("m")
    return lambda *arguments: cli("explain", "m", *arguments)


def test_json_is_the_python_explanation_of_each_text(explain, plain_model):
    texts = [TEXT, "", "  Où est ma commande 📦?"]
    found = explain(*texts, "--json").json
    for one, wanted in zip(found, plain_model.explain(texts), strict=True):
        assert asdict(wanted).items() <= one.items()
    assert [one["predicted"] for one in found] == plain_model.predict(texts)


def test_the_lines_shown_add_up_to_the_score(explain, plain_model):
    heading, marked, *sums = explain(TEXT, "--top", 3).out.splitlines()
    *parts, score = (float(line.split()[0]) for line in sums)
    assert heading.startswith(plain_model.predict([TEXT])[0])
    assert marked != TEXT == marked.translate(dict.fromkeys(b"[]{}"))
    assert len(parts) == 3 + 2  # with the remainder and the bias
    assert sum(parts) == pytest.approx(score, abs=0.03)
    assert score == pytest.approx(plain_model.decision_function([TEXT]).max(), abs=0.01)


def test_for_and_versus_explain_one_score_less_another(explain, plain_model):
    scores = dict(zip(plain_model.labels, plain_model.decision_function([TEXT])[0], strict=True))
    (found,) = explain(TEXT, "--for", "Sales", "--versus", "billing", "--json").json
    assert found["label"] == "sales"
    assert found["score"] == pytest.approx(scores["sales"] - scores["billing"], abs=1e-4)
    assert "The answer is" in explain(TEXT, "--for", "sales").out

    best, second, *_ = sorted(scores, key=scores.get, reverse=True)
    assert explain(TEXT, "--versus", best, "--json").json[0]["label"] == second


def test_a_text_with_no_known_token_gets_no_label(explain):
    assert explain(" ").out.startswith("No label")


def test_control_characters_cannot_drive_the_terminal(explain):
    out = explain("password \x1b[2J [red]\nreset").out
    assert "\x1b" not in out
    assert "red" in out


def test_each_label_of_a_multi_label_answer_is_explained(explain, example):
    texts, labels = example("train")
    tags = [
        [label] + ["question"] * ("?" in text) for text, label in zip(texts, labels, strict=True)
    ]
    sentcnn.train(texts, tags, **QUICK).save("m")
    blocks = explain("How do I reset my password?").out.split("\n\n")
    assert sorted(block.split()[0] for block in blocks) == ["account", "question"]


def test_data_lists_the_phrases_behind_each_label(explain, plain_model):
    Path("texts.txt").write_text("I forgot my password\nmy password is locked\n")
    (found,) = explain("--data", "texts.txt", "--for", "account", "--json").json
    assert (found["label"], found["texts"]) == ("account", 2)
    assert "password" in found["phrases"][0]["text"]
    assert len(explain("--data", "texts.txt").out.splitlines()) == 1 + len(plain_model.labels)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give texts or --data"),
        ([TEXT, "--data", "a.csv"], "Give texts or --data"),
        ([TEXT, "--for", "biling"], 'Did you mean "billing"'),
        ([TEXT, "--versus", "zzz"], 'The labels are "account"'),
        ([TEXT, "--for", "sales", "--versus", "SALES"], "Give two labels"),
    ],
)
def test_a_mistake_is_explained(explain, arguments, message):
    outcome = explain(*arguments)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err
