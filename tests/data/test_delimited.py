import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sentcnn.data import ReadOptions, read_examples, read_texts
from sentcnn.errors import DataError

GOOD = [(f"this is message number {n}", ("ham", "spam")[n % 2]) for n in range(12)]


def lines(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    texts=st.lists(st.text("ab é,;\t|\"'\\\r\n#", max_size=12), min_size=1, max_size=20),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block_bytes=st.sampled_from([32, 2**20]),
)
def test_whatever_the_csv_module_writes_is_read_back_with_its_lines(
    read, monkeypatch, texts, separator, quoting, block_bytes
):
    monkeypatch.setattr("sentcnn.data.source.BLOCK_BYTES", block_bytes)
    file, starts = io.StringIO(), []
    writer = csv.writer(file, delimiter=separator, quoting=quoting)
    writer.writerow(["text", "label"])
    texts = ["first", *texts]
    for text in texts:
        starts += [len(file.getvalue().encode().splitlines()) + 1] * bool(text.strip())
        writer.writerow([text, "yes"])
    examples = read(file.getvalue(), encoding="utf-8")
    assert examples.texts == [text.strip() for text in texts if text.strip()]
    assert examples.lines.tolist() == starts
    assert examples.label_counts == {"yes": len(texts)}


@pytest.mark.parametrize("separator", ",\t;")
@pytest.mark.parametrize("label_first", [False, True])
@pytest.mark.parametrize("before", [1, 400])
@pytest.mark.parametrize(
    "texts",
    [
        ['"never closed', "plain"],
        ['"opens here', "plain", 'closes here"'],
        ['"Hello" she said', 'a 5" nail', '"yes" or "no"'],
    ],
)
def test_stray_quotes_merge_no_rows(pairs, separator, label_first, before, texts):
    rows = GOOD * before + [(text, "ham") for text in texts] + GOOD
    content = lines([row[::-1] if label_first else row for row in rows], separator)
    assert pairs(content) == rows


def test_stray_quotes_merge_no_rows_across_a_blank_line(pairs):
    rows = [*GOOD, ('"opens', "ham"), ('closes"', "spam")]
    assert pairs(lines(rows[:-1]) + "\n" + lines(rows[-1:])) == rows


def test_a_letter_with_commas_and_line_breaks_stays_one_text(pairs):
    letter = "Hello, Sam\n\nIt came.\nThanks"
    assert pairs(lines([*GOOD, (f'"{letter}"', "ham")])) == [*GOOD, (letter, "ham")]


def test_quotes_that_were_not_doubled_are_kept(pairs):
    content = '"text","label"\n"He said "no" to it","a"\n"plain","b"\n'
    assert pairs(content) == [('He said "no" to it', "a"), ("plain", "b")]


def test_quotes_that_leave_the_cells_in_doubt_name_the_line(read):
    with pytest.raises(DataError, match="line 14: the quotes do not pair up"):
        read("text,label\n" + lines(GOOD) + '"one, two,ham\n' + lines(GOOD))


@pytest.mark.parametrize("at", [0, 6, 12])
@pytest.mark.parametrize(
    ("header", "line", "text"),
    [
        ("text,label", "well, it costs 1,000,spam", "well, it costs 1,000"),
        ("text,label", "a note follows,spam,check this", "a note follows"),
        ("label,text", "spam,well, hello", "well, hello"),
        ("label,text,,", "spam,well, hello,", "well, hello"),
        ("label,text,,", "spam,a note follows,,check this", "a note follows"),
    ],
)
def test_a_row_that_spills_is_kept_and_reported(read, at, header, line, text):
    rows = [row if header[0] == "t" else row[::-1] for row in GOOD]
    examples = read(f"{header}\n{lines(rows[:at])}{line}\n{lines(rows[at:])}")
    expected = [*GOOD[:at], (text, "spam"), *GOOD[at:]]
    assert list(zip(examples.texts, examples.labels, strict=True)) == expected
    assert examples.spilled.first == (("a.csv, line", at + 2),)
    assert f"line {at + 2}" in examples.notes[-1]


def test_rows_without_a_text_or_a_label_are_counted_with_their_lines(read):
    examples = read('text,label\n"two\nlines",a\n  ,b\n\nno label,\nshort row\ntext,label\nok,b\n')
    assert examples.texts == ["two\nlines", "ok"]
    assert (examples.rows, examples.label_counts) == (6, {"b": 2, "a": 1})
    assert set(examples.notes) == {
        "Left out 1 row with no text (a.csv, line 4).",
        "Left out 2 rows with no label (a.csv, lines 6, 7).",
        "Left out 1 row with repeated header (a.csv, line 8).",
    }


@pytest.mark.parametrize(
    "first",
    [("ok", "spam"), ("message", "ham"), ("is it open today?", "question"), ("#1 pick", "ham")],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(pairs, first):
    rows = [first, *GOOD, ("what time is it?", "question"), ("message", "spam")]
    assert pairs(lines(rows)) == rows


@pytest.mark.parametrize(
    "header", ["Feed,Mood", "text,spam", "What did you think?,label", "内容,类别"]
)
def test_a_header_is_not_taken_for_data(pairs, header):
    assert pairs(f"{header}\n{lines(GOOD)}") == GOOD


@pytest.mark.parametrize("first", [("What did you think?", "Mood"), ("is it open?", "question")])
def test_a_first_row_that_could_be_either_is_left_to_the_user(pairs, first):
    content = lines([first, *GOOD])
    with pytest.raises(DataError, match="--header or --no-header"):
        pairs(content)
    assert pairs(content, header=True) == GOOD
    assert pairs(content, header=False) == [first, *GOOD]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.txt", "Hi, Sam\nYes, please\nNo, thanks\n", ["Hi, Sam", "Yes, please", "No, thanks"]),
        ("a.txt", "退款,谢谢\n你好,在吗\n快递,太慢\n", ["退款,谢谢", "你好,在吗", "快递,太慢"]),
        ("a.txt", "Hi\nquestion, comment\nBye\n", ["Hi", "question, comment", "Bye"]),
        ("a.txt", "RE:help me\nFW:call back\n", ["RE:help me", "FW:call back"]),
        ("a.txt", "7,where is it\n8,hello\n9,thank you\n", ["where is it", "hello", "thank you"]),
        ("a.csv", "0\nwhere is it\n", ["where is it"]),
        ("a.csv", '"x"\n"where is it"\n', ["where is it"]),
        ("a.csv", "Kommentar\nwo ist es\n", ["wo ist es"]),
        ("a.txt", 'message\n"quoted"\n', ["message", '"quoted"']),
        ("a.csv", 'text\n"one, two"\nthree, four\n', ["one, two", "three, four"]),
        ("a.csv", "Review\nHi, Sam\nYes, please\n", ["Hi, Sam", "Yes, please"]),
        ("a.csv", 'thanks\n"two\nlines here"\n', ["thanks", "two\nlines here"]),
        ("a.csv", "ticket_body\nwhere is it\n", ["where is it"]),
        ("a.csv", ",text\n0,where is it\n1,hello\n", ["where is it", "hello"]),
        ("a.csv", ",Feed\n0,where is it\n1,hello\n", ["where is it", "hello"]),
    ],
)
def test_one_column_of_sentences_is_not_split_at_its_commas(save, name, content, texts):
    assert read_texts(save(name, content)) == texts


def test_one_short_cell_above_sentences_is_left_to_the_user(save):
    texts = [text for text, _ in GOOD]
    path = save("a.csv", "\n".join(["Ticket Subject", *texts]))
    with pytest.raises(DataError, match="--header or --no-header"):
        read_texts(path)
    assert read_texts(path, ReadOptions(header=True)) == texts


def test_a_typed_list_keeps_the_space_after_a_comma_in_its_text(pairs):
    rows = [*GOOD, ("well, it came", "ham"), ("well, it came at last", "rare")]
    assert pairs("text, label\n" + lines(rows, ", ")) == rows


def test_a_backslash_escapes_a_quote_however_late_it_comes(pairs):
    content = "text,label\n" + lines(GOOD * 100) + r'"he said \"no\", twice",ham'
    assert pairs(content) == [*GOOD * 100, ('he said "no", twice', "ham")]


@pytest.mark.parametrize(("line", "reason"), [("Total,12", "a total"), (r"hello,\N", "no label")])
def test_a_total_or_a_databases_null_is_not_a_label(read, line, reason):
    examples = read(f"text,label\n{lines(GOOD)}{line}\n")
    assert examples.label_counts == {"ham": 6, "spam": 6}
    assert examples.skipped[reason].first == (("a.csv, line", 14),)


def test_the_rule_of_a_markdown_table_is_not_a_row(pairs):
    rows = "".join(f"| {text} | {label} |\n" for text, label in GOOD)
    assert pairs(f"| text | label |\n|:--|---|\n{rows}", "a.md") == GOOD


def test_a_cell_that_starts_with_the_separator_and_ends_in_a_line_break_is_one_cell(read):
    assert read('text,label\n"""",a\n",\n",a\n').texts == ['"', ","]


def test_a_text_of_two_lines_with_commas_keeps_its_block_on_the_fast_path(tmp_path, monkeypatch):
    monkeypatch.setattr("sentcnn.data.delimited._Reader._irregular", None)
    rows = 'hello there,a\ngood day,b\n"well, one\nand two",a\n'
    (tmp_path / "a.csv").write_text("text,label\n" + rows * 3)
    texts = read_examples(tmp_path / "a.csv").texts
    assert list(texts) == ["hello there", "good day", "well, one\nand two"] * 3
