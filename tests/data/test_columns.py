import json

import pytest

from sentcnn.data import ReadOptions, read_examples
from sentcnn.data.options import Columns
from sentcnn.errors import DataError

COUNT = 40
CELLS = {
    "prose": lambda n: f"this is the message with number {n}",
    "other prose": lambda n: f"a reply was sent on day {n}",
    "two": lambda n: ("ham", "spam")[n % 2],
    "three": lambda n: ("web", "mail", "phone")[n % 3],
    "one": lambda n: "same",
    "number": lambda n: str(n + 1000),
    "date": lambda n: f"2024-03-0{n % 4 + 1}",
    "person": lambda n: f"Name Surname{n}",
    "long label": lambda n: ("a question about a bill", "a fault with a parcel")[n % 2],
    "code": lambda n: f"TKT-{n}",
    "rare prose": lambda n: f"see the log of day {n}" * (n % 10 == 0),
    "rare": lambda n: ("vip", "new", *[""] * 8)[n % 10],
    "flag": lambda n: str(n % 2),
    "other flag": lambda n: ("TRUE", "FALSE")[n % 3 > 0],
}


def table(**columns):
    rows = [list(columns), *([CELLS[kind](n) for kind in columns.values()] for n in range(COUNT))]
    return "".join(",".join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("columns", "text", "label"),
    [
        (
            {"Via": "three", "INTENT": "two", "a": "other prose", "Body": "prose"},
            "Body",
            ["INTENT"],
        ),
        ({"text": "prose", "label": "flag", "category": "three"}, "text", ["label"]),
        ({"No": "number", "On": "date", "By": "person", "a": "prose", "b": "two"}, "a", ["b"]),
        ({"text": "prose", "target": "flag", "via": "three"}, "text", ["target"]),
        ({"text": "prose", "category": "rare"}, "text", ["category"]),
        ({"ticket": "code", "a": "long label", "b": "two"}, "a", ["b"]),
        ({"review": "two", "words": "prose"}, "words", ["review"]),
        ({"VideoId": "three", "a": "prose", "b": "flag", "c": "other flag"}, "a", ["b", "c"]),
        ({"a": "prose", "split": "three", "b": "flag", "c": "one"}, "a", ["b"]),
    ],
)
def test_columns_are_found_by_name_and_else_by_content(read, columns, text, label):
    examples = read(table(**columns))
    assert (examples.columns.text, list(examples.columns.label)) == ((text,), label)
    assert f'the text is "{text}" and the label "{label[0]}"' in examples.notes[0]


@pytest.mark.parametrize(
    ("columns", "candidates"),
    [
        (
            {"a": "prose", "b": "other prose", "label": "two"},
            r"(?s)a \(.*this is.*b \(.*a reply.*--text",
        ),
        ({"text": "prose", "team": "two", "via": "three"}, r"(?s)team.*ham \| spam.*via.*--label"),
        ({"who": "person", "why": "long label"}, r"(?s)why.*who.*--text"),
        ({"text": "prose", "tags": "rare", "team": "two"}, r"(?s)tags.*team"),
        ({"Summary": "prose", "Description": "rare prose"}, r"(?s)Description.*Summary"),
        ({"text": "prose", "intent": "two", "category": "three"}, r"(?s)intent.*category"),
        ({"text": "prose", "label": "one", "via": "three"}, r"(?s)via.*label"),
        ({"text": "prose", "team": "two", "a": "flag", "b": "other flag"}, r"(?s)team.*a \(.*b \("),
    ],
)
def test_two_plausible_readings_are_listed_with_samples(read, columns, candidates):
    with pytest.raises(DataError, match=candidates):
        read(table(**columns))


def test_columns_are_not_announced_if_there_was_no_choice_to_make(read):
    assert read(table(Text="prose", Label="two")).notes == ()
    content = table(a="prose", team="two")
    assert read(content, text=("a",), label=("team",)).notes == ()
    assert read(content, remembered=Columns(("a",), ("team",))).notes == ()


def test_a_file_sorted_by_label_shows_its_labels_in_a_later_block(read, monkeypatch):
    monkeypatch.setattr("sentcnn.data.source.BLOCK_BYTES", 4096)
    rows = "".join(f"{n},this is message {n},{'ab'[n >= 2500]}\n" for n in range(3000))
    assert read("no,words,team\n" + rows).label_counts == {"a": 2500, "b": 500}


def test_a_question_that_annotators_accept_or_reject_is_not_the_label(read):
    rows = [
        {"text": f"t {n}", "label": "DOCS", "answer": ("accept", "reject")[n % 2]} for n in range(9)
    ]
    assert read(json.dumps(rows), "a.json").label_counts == {"accept": 5, "reject": 4}


def test_columns_can_be_named_or_given_by_position_and_texts_are_joined(read):
    content = table(Subject="other prose", Body="prose", team="two", via="three")
    examples = read(content, text=("subject", "2"), label=("4",), group="TEAM")
    assert examples.texts[1] == "a reply was sent on day 1\nthis is the message with number 1"
    assert (examples.labels[:2], examples.groups[:2]) == (["web", "mail"], ["ham", "spam"])


def test_the_column_of_groups_is_not_taken_for_the_label(read):
    assert read(table(a="prose", team="two", via="three"), group="via").columns.label == ("team",)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": ("queue",)}, 'no column "queue". Its columns are: text, team. .*--label'),
        ({"text": ("0",)}, "Positions count from 1"),
        ({"text": ("text",), "label": ("text",)}, "both the text and the label"),
    ],
)
def test_a_wrong_column_is_named_beside_the_right_ones(read, options, message):
    with pytest.raises(DataError, match=message):
        read(table(text="prose", team="two"), **options)


def test_a_model_remembers_its_columns_and_does_without_them(read, save):
    content = table(a="prose", b="other prose", team="two", via="three")
    info = json.loads(json.dumps(read(content, text=("b",), label=("via",)).columns.as_info()))
    options = ReadOptions().for_model({"columns": info})
    assert read_examples("a.csv", options).columns == Columns(("b",), ("via",))
    other = save("b.csv", table(text="prose", label="two"))
    assert read_examples(other, options).columns == Columns(("text",), ("label",))


def test_unnamed_columns_are_not_remembered_into_the_wrong_order(save):
    rows = table(a="two", b="prose").split("\n", 1)[1]
    options = ReadOptions().like(Columns(("column_1",), ("column_2",)))
    assert read_examples(save("a.csv", rows), options).label_counts == {"ham": 20, "spam": 20}
