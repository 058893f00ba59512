import csv
import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest

import sentcnn

EXAMPLE = Path(__file__).parents[2] / "examples" / "support"
QUICK = {"vectors": "none", "dimensions": 16, "filters": 8, "epochs": 4, "threads": 1}
MARKUP = '"><img src=x>[red]\x1b[2J</script>'


def write(name, texts, labels):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(texts, labels, strict=True)])


def read(name):
    with Path(name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


class Page(HTMLParser):
    def __init__(self, name):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.source = Path(name).read_text("utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def evaluate(cli, plain_model):
    shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
    plain_model.save("m")
    return lambda *arguments: cli("evaluate", "m", *arguments)


def test_json_has_the_figures_of_the_python_api(evaluate, plain_model, example):
    wanted = sentcnn.analysis.evaluate(plain_model, *example("test"), 0.5)
    outcome = evaluate("test.csv", "--json", "--min-confidence", 0.5)
    assert outcome.json == json.loads(json.dumps(wanted.as_json()))
    assert {"rows", "accuracy", "macro_f1", "micro_f1", "ece", "per_label"} <= outcome.json.keys()
    assert f"held back {120 - wanted.answered} of 120 answers" in outcome.err


def test_the_tables_show_each_label_and_its_confusions(evaluate, plain_model, example):
    texts, labels = example("test")
    pairs = list(zip(labels, plain_model.predict(texts), strict=True))
    counts = [str(pairs.count(("billing", other))) for other in plain_model.labels]
    out = evaluate("test.csv").out
    scores, confusions = (line.split() for line in out.splitlines() if line.startswith("billing"))
    assert (scores[1], scores[3]) == ("20", f"{int(counts[1]) / 20:.1%}")
    assert confusions[1:] == counts
    assert "too few rows to tell" in out


def test_the_training_data_is_noticed_and_gives_no_thresholds(evaluate):
    assert "training texts" in evaluate("train.csv").err
    assert "training texts" not in evaluate("test.csv").err
    assert "would not hold" in evaluate("train.csv", "--save-thresholds", "t.json").err
    assert not Path("t.json").exists()


def test_rows_that_cannot_be_right_are_named(evaluate):
    write("odd.csv", ["I forgot my password", "\u200b", "Sue them"], ["ACCOUNT", "sales", "legal"])
    outcome = evaluate("odd.csv", "--json")
    assert outcome.json["accuracy"] == pytest.approx(1 / 3)
    assert '"legal" (1 row)' in outcome.err
    assert "no known token" in outcome.err


def test_saved_thresholds_give_their_precision_in_predict(evaluate, cli):
    assert evaluate("test.csv", "--save-thresholds", "t.json", "--precision", 0.7).status == 0
    assert cli("predict", "m", "test.csv", "--thresholds", "t.json", "-o", "p.csv").status == 0
    right = [row["predicted"] == row["label"] for row in read("p.csv") if row["predicted"]]
    result = evaluate("test.csv", "--thresholds", "t.json", "--json").json
    assert (result["answered"], result["precision"]) == (len(right), sum(right) / len(right))
    assert result["precision"] > 0.7


def test_too_few_rows_save_no_thresholds_but_still_give_the_scores(evaluate):
    outcome = evaluate("test.csv", "--save-thresholds", "t.json", "--precision", 0.99)
    assert (outcome.status, Path("t.json").exists()) == (1, False)
    assert "Give more rows" in outcome.err
    assert "Accuracy" in outcome.out


def test_errors_lists_each_mistake_at_its_line(evaluate):
    texts = ["I forgot\nmy password", "=password reset", "my password is locked"]
    write("few.csv", texts, ["account", "sales", "billing"])
    assert evaluate("few.csv", "--errors", "e.csv").status == 0
    rows = read("e.csv")
    assert float(rows[0]["confidence"]) >= float(rows[1]["confidence"])
    assert sorted(list(row.values())[:5] for row in rows) == [
        ["few.csv", "4", "'=password reset", "sales", "account"],
        ["few.csv", "5", "my password is locked", "billing", "account"],
    ]


def test_one_row_and_no_mistake_still_gives_every_file(evaluate):
    write("one.csv", ["I forgot my password"], ["account"])
    assert evaluate("one.csv", "--errors", "e.csv", "--report", "r.html").status == 0
    assert Path("e.csv").read_text() == "file,line,text,label,predicted,confidence\n"
    assert "No row was given a wrong label" in Page("r.html").text


def test_no_answer_at_all_still_gives_a_report(evaluate):
    write("none.csv", ["\u200b"], ["account"])
    assert evaluate("none.csv", "--report", "r.html", "--json").json["answered"] == 0
    assert "no known token" in Page("r.html").text


def test_the_report_is_whole_and_needs_no_other_file(evaluate):
    result = evaluate("test.csv", "--report", "r.html", "--errors", "e.csv", "--json").json
    page = Page("r.html")
    assert page.tags.count("svg") == 2
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert not re.search(r"@import|url\((?!#)", page.source)
    assert "{:.1%} to {:.1%}".format(*result["intervals"]["accuracy"]) in page.text
    surest = read("e.csv")[0]
    assert surest["text"] in page.text
    assert f"test.csv:{surest['line']}" in page.text
    assert page.tags.count("mark") > page.tags.count("article")


@pytest.mark.parametrize("count", [2, 100])
def test_users_text_stays_text_in_the_report_and_the_terminal(evaluate, example, count):
    texts = [f"{MARKUP} {text}" for text in example("train")[0]]
    labels = [f"{MARKUP}{at % count}" for at in range(len(texts))]
    sentcnn.train(texts, labels, **QUICK).save("m")
    write("odd.csv", texts, labels[::-1])
    outcome = evaluate("odd.csv", "--report", "r.html", "--label-separator", "")
    page, spelt = Page("r.html"), MARKUP.replace("\x1b", r"\x1b")
    assert spelt in outcome.out
    assert spelt in page.text
    assert ("img" in page.tags, page.tags.count("script")) == (False, 1)
    assert "\x1b" not in outcome.out + outcome.err + page.source
    assert ("The 20 labels with the fewest mistakes" in page.text) == (count == 100)


def test_multi_label_data_goes_through_every_output(evaluate, example):
    texts, labels = example("train")
    tags = [
        [label] + ["question"] * ("?" in text) for text, label in zip(texts, labels, strict=True)
    ]
    model = sentcnn.train(texts, tags, **QUICK)
    model.save("m")
    write("tags.csv", texts[:100], map("|".join, tags[:100]))
    outcome = evaluate(
        "tags.csv", "--label-separator", "|", "--errors", "e.csv", "--report", "r.html"
    )
    assert "Micro-F1" in outcome.out
    assert "Exact match" in Page("r.html").text
    answers = zip(texts[:100], tags, model.predict(texts), strict=False)
    wanted = {text: "|".join(got) for text, true, got in answers if set(true) != set(got)}
    assert {row["text"]: row["predicted"] for row in read("e.csv")} == wanted


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--errors", "test.csv"], "also an input"),
        (["--report", "m"], "also an input"),
        (["--report", "other"], "other is a model"),
        (["--report", "x.csv", "--errors", "./x.csv"], "named for two outputs"),
        (["--errors", "e.doc"], "end its name in"),
        (["--precision", "95"], "The precision is 95"),
        (["tags.csv", "--label-separator", "|"], "tags.csv:2 has 2 labels"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_written(evaluate, arguments, message):
    shutil.copy("m", "other")
    write("tags.csv", ["a b"], ["sales|billing"])
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = evaluate("test.csv", *arguments)
    assert (outcome.status, outcome.out) == (1, "")
    assert message in outcome.err
    assert before == {path: path.read_bytes() for path in Path().iterdir()}
