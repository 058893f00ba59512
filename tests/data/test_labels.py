import json

import pytest

from sentcnn.data import ReadOptions, read_examples
from sentcnn.errors import DataError
from sentcnn.limits import MAX_LABELS, MAX_TEXT_BYTES

WANTED = [["a", "b"], ["a"], [], ["b"]]


def numbered(header, *cells):
    return header + "".join(f"\nthis is text {n},{cell}" for n, cell in enumerate(cells))


def records(*labels):
    return json.dumps([{"text": f"text {n}", "label": y} for n, y in enumerate(labels)])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", records(["a", "b"], "a", [], ["b", "b"])),
        ("a.json", records({"a": 1, "b": 0.5}, {"a": True}, {"a": 0, "b": 0.49}, {"b": "1"})),
        ("a.csv", numbered("text,a,b", "1,1", "1,0", "0,0", "0,1")),
        ("a.csv", numbered("text,a,b", "TRUE,true", "TRUE,FALSE", "False,", "no,Yes")),
        ("a.csv", numbered("text,a,b", "0.5,1.0", '"0,83",0.2', "0.49,0.0", "0,.7")),
        ("a.csv", numbered("text,a,b", "1,1", "1,", ",", ",1")),
        ("a.csv", numbered("text,tags", "\"['a', 'b']\"", '"[""a""]"', "[]", "['b']")),
        ("a.csv", numbered("text,tags", "['a' 'b']", "['a']", "[]", "['b']")),
        ("a.csv", numbered("text,tags", "\"('a', 'b')\"", "\"('a',)\"", "()", "{'b'}")),
        ("a.csv", numbered("text,tags", '"c(""a"", ""b"")"', "a", "c()", "b")),
        ("a.csv", numbered("text,tags", '"{a,b}"', "{a}", "{}", "{b}")),
        ("a.csv", numbered("text,tags", '"[a, b]"', "[a]", "[]", "[b]")),
        ("a.csv", numbered("text,tags", '"a\nb"', "a", "[]", "b")),
        ("a.csv", numbered("text,a,b", "x,X", "x,", ",", ",x")),
        ("a.csv", numbered("text,a,b", "t,t", "t,f", "f,f", "f,t")),
        ("a.csv", numbered("text,a,b", "WAHR,WAHR", "WAHR,FALSCH", "FALSCH,", "FALSCH,WAHR")),
    ],
)
def test_every_way_to_write_several_labels_keeps_the_negative_example(read, name, content):
    examples = read(content, name)
    assert (examples.labels, examples.multi_label, examples.skipped) == (WANTED, True, {})


def test_lists_of_zeros_and_ones_are_labels_by_position(read):
    assert read(records([1, 1, 0], [0, 0, 1], [0, 0, 0]), "a.json").labels == [
        ["0", "1"],
        ["2"],
        [],
    ]


def test_fasttext_lines_hold_any_number_of_labels(read):
    examples = read("__label__a __label__b one\n__label__a two\nthree\n", "a.txt")
    assert (examples.texts, examples.labels) == (["one", "two"], [["a", "b"], ["a"]])
    assert examples.skipped["no label"].count == 1


def test_one_label_in_every_row_is_not_multi_label_unless_the_model_is(read):
    assert read(numbered("text,a,b", "1,0", "0,1")).labels == ["a", "b"]
    options = ReadOptions().for_model({}, multi_label=True)
    assert read_examples("a.csv", options).labels == [["a"], ["b"]]


def test_cells_are_split_where_asked_or_where_the_parts_are_labels(read):
    joined = numbered("text,label", "a | b", "a", "b", "")
    assert read(joined).labels == [["a", "b"], ["a"], ["b"]]
    assert read(joined).skipped["no label"].count == 1
    assert read(joined, label_separator="").labels == ["a | b", "a", "b"]
    paths = numbered("text,label", "pay|late", "pay|twice")
    assert read(paths).labels == ["pay|late", "pay|twice"]
    assert read(paths, label_separator="|").labels == [["pay", "late"], ["pay", "twice"]]


def test_several_columns_can_each_name_a_label(read):
    content = numbered("text,first,second", "a,b", "a,", "c,a")
    assert read(content, label=("first", "second")).labels == [["a", "b"], ["a"], ["c", "a"]]


def test_columns_that_share_the_labels_name_all_hold_labels(read):
    content = numbered("Summary,Labels,Labels", "a,b", "a,", "c,a")
    assert read(content).labels == [["a", "b"], ["a"], ["c", "a"]]
    assert read(content, label=("2",)).labels == ["a", "a", "c"]


def test_a_decimal_comma_joins_no_labels(read):
    assert read(numbered("text,stars", '"1,5"', "1", "5")).labels == ["1,5", "1", "5"]


def test_a_flag_that_is_neither_yes_nor_no_names_its_cell(read):
    with pytest.raises(DataError, match='line 3: "b" is "maybe"'):
        read(numbered("text,a,b", "1,0", "0,maybe", *["0,1"] * 20))
    assert (
        read(numbered("text,a,b", *["1,0", "0,1"] * 10) + "\n,10,10").skipped["no text"].count == 1
    )


def test_spellings_of_one_label_are_merged_and_reported(read):
    cells = ["Spam", "spam ", "spam", "1.0", "1.0", "1", "007", "7", "NA", "None", "1.5", "[x]"]
    examples = read(numbered("text,label", *cells))
    assert examples.labels == ["spam"] * 3 + ["1"] * 3 + cells[6:]
    assert '"Spam" as "spam", "1.0" as "1"' in examples.notes[-1]


def test_labels_are_matched_to_a_models_by_their_text(read):
    examples = read(numbered("text,label", "1.0", "TRUE", "billing", "new"))
    assert examples.labels_as([1, "Billing"]) == [1, "TRUE", "Billing", "new"]
    assert examples.labels_as([False, True])[1] is True


@pytest.mark.parametrize("count", [MAX_LABELS + 1, 4 * MAX_LABELS])
def test_too_many_labels_are_refused(read, count):
    assert len(read(numbered("text,label", *range(MAX_LABELS))).label_counts) == MAX_LABELS
    with pytest.raises(DataError, match="more than 10,000 labels"):
        read(numbered("text,label", *range(count)))


def test_a_text_may_reach_the_limit_but_not_pass_it(read):
    def with_text(size):
        return f"text,label\nshort,a\n{'x' * size},b\n"

    assert len(read(with_text(MAX_TEXT_BYTES)).texts[1]) == MAX_TEXT_BYTES
    for size in (MAX_TEXT_BYTES + 1, 5 * MAX_TEXT_BYTES):
        with pytest.raises(DataError, match=r"a\.csv, line 3: .* limit of 16 MiB"):
            read(with_text(size))
