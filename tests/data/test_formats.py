import csv
import gzip
import io
import json
import os
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from sentcnn.data import Format, ReadOptions, read_document, read_examples, read_texts
from sentcnn.data.lines import split_fasttext
from sentcnn.errors import DataError

ROWS = [
    ("Where is my parcel, it's a week late", "delivery"),
    ('The "premium" plan was charged twice; why?', "billing"),
    ("# of boxes is wrong | two are missing", "delivery"),
    ("Can I pay the café's bill in £ or in €?", "billing"),
    ("NA", "other"),
    ("007", "None"),
    ("The courier left it in the rain", "delivery"),
    ("Please send last month's invoice", "billing"),
]
HEADER = ("text", "label")
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows=(HEADER, *ROWS), **dialect):
    file = io.StringIO()
    csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return file.getvalue()


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet_file(records):
    file = io.BytesIO()
    parquet.write_table(pa.Table.from_pylist(records), file)
    return file.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


SAVED = {
    "plain.csv": delimited(),
    "semicolons.csv": delimited(delimiter=";"),
    "bars.csv": delimited(delimiter="|"),
    "tabs.tsv": delimited(delimiter="\t"),
    "tabs.csv": delimited(delimiter="\t"),
    "commas.tsv": delimited(),
    "table.txt": delimited(),
    "CAPITALS.CSV": delimited([("TEXT ", " Label"), *ROWS]),
    "unquoted.tsv": "".join(f"{text}\t{label}\n" for text, label in (HEADER, *ROWS)),
    "all_quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "single_quotes.csv": delimited(quotechar="'"),
    "all_single_quotes.csv": delimited(quotechar="'", quoting=csv.QUOTE_ALL),
    "backslashes.csv": delimited(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
    "spaced.csv": delimited(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "windows.csv": delimited(lineterminator="\r\n"),
    "old_mac.csv": delimited(lineterminator="\r"),
    "no_last_line_end.csv": delimited().rstrip(),
    "headerless.csv": delimited(ROWS),
    "headerless.txt": delimited(ROWS),
    "label_first.tsv": delimited([row[::-1] for row in ROWS], delimiter="\t"),
    "odd_names.csv": delimited([("v2", "v1"), *ROWS]),
    "pandas.csv": delimited([("", *HEADER), *((i, *row) for i, row in enumerate(ROWS))]),
    "pandas_unnamed.csv": delimited([(0, 1), *ROWS]),
    "r.csv": delimited([HEADER, *((i, *row) for i, row in enumerate(ROWS, 1))]),
    "title.csv": "Tickets, March\n\n" + delimited(),
    "padded_title.csv": "Reviews,\n,\n" + delimited([("v2", "v1"), *ROWS]),
    "details.csv": "Exported by,the help desk\nOn,3 March\n\n" + delimited([("v2", "v1"), *ROWS]),
    "groups.csv": delimited(
        [("Ticket", "", "Triage"), ("No", "v2", "v1"), *((i, *r) for i, r in enumerate(ROWS))]
    ),
    "excel_hint.csv": "sep=;\n" + delimited(delimiter=";"),
    "excel_hint_headerless.csv": "sep=;\n" + delimited(ROWS, delimiter=";"),
    "ruled.csv": delimited([("v2", "v1"), ("----", "-----"), *ROWS]),
    "qualtrics.csv": delimited(
        [("Q1", "Q2"), ("What happened?", "Theme"), ('{"ImportId":"QID1"}',) * 2, *ROWS]
    ),
    "surveymonkey.csv": delimited(
        [("Respondent ID", "What happened?", "Theme"), ("", "Open-Ended Response", "Response")]
        + [(i, *row) for i, row in enumerate(ROWS)]
    ),
    "google_form.csv": delimited(
        [("Timestamp", "What went wrong today?", "Who should see it?")]
        + [(f"1/2/2024 10:00:0{i}", *row) for i, row in enumerate(ROWS)]
    ),
    "blank_rows.csv": "\n" + delimited().replace("other\n", "other\n\n  \n,\n") + ",\n\n",
    "trailing_separator.csv": delimited(lineterminator=",\n"),
    "rows_end_in_separator.csv": "id,text,label\n"
    + delimited([(i, *r, "") for i, r in enumerate(ROWS)]),
    "marked.csv": delimited().encode("utf-8-sig"),
    "utf16.txt": delimited(delimiter="\t").encode("utf-16"),
    "utf16_unmarked.csv": delimited().encode("utf-16-be"),
    "cp1252.csv": delimited().encode("cp1252"),
    "packed.csv.gz": gzip.compress(delimited().encode()),
    "book.xlsx": workbook(Data=[HEADER, *ROWS]),
    "titled.xlsx": workbook(About=[["Ask the help desk"]], Data=[["Tickets"], [], HEADER, *ROWS]),
    "book_named_as.csv": workbook(Data=[HEADER, *ROWS]),
    "table.parquet": parquet_file(RECORDS),
    "nested.parquet": parquet_file([{"data": {"text": t}, "tags": [y]} for t, y in ROWS]),
    "array.json": json.dumps(RECORDS, indent=2),
    "wrapped.json": json.dumps({"version": 2, "data": RECORDS}),
    **{
        f"pandas_{orient}.json": pd.DataFrame(RECORDS).to_json(orient=orient)
        for orient in ("columns", "index", "split", "table")
    },
    "columns.json": json.dumps(pd.DataFrame(RECORDS).to_dict("list")),
    "api.json": json.dumps({"status": "ok", "result": {"total": 8, "hits": RECORDS}}),
    "joined.jsonl": "\ufeff" + json_lines(RECORDS[:4]) + "\ufeff" + json_lines(RECORDS[4:]),
    "pairs.json": json.dumps(ROWS),
    "lines.jsonl": json_lines(RECORDS),
    "lines.json": json_lines(RECORDS),
    "array.jsonl": json.dumps(RECORDS),
    "lines.jsonl.gz": gzip.compress(json_lines(RECORDS).encode("utf-8-sig")),
    "objects.jsonl": json_lines({"text": t, "cats": {"x": 0.0, y: 1.0}} for t, y in ROWS),
    "fasttext.train": "".join(f"__label__{label} {text}\n" for text, label in ROWS),
    "fasttext_last.txt": "".join(f"{text}\t__label__{label}\r\n" for text, label in ROWS),
}


@pytest.mark.parametrize("name", SAVED)
def test_the_same_data_saved_in_any_way_gives_the_same_examples(read, name):
    examples = read(SAVED[name], name)
    assert list(zip(examples.texts, examples.labels, strict=True)) == ROWS
    assert (examples.rows, examples.skipped, examples.spilled.count) == (len(ROWS), {}, 0)


@pytest.mark.parametrize("name", SAVED)
def test_the_same_data_gives_the_same_texts_when_no_labels_are_wanted(save, name):
    assert read_texts(save(name, SAVED[name])) == [text for text, _ in ROWS]


@pytest.mark.parametrize("name", SAVED)
def test_standard_input_is_read_as_a_file_is(monkeypatch, name):
    data = SAVED[name] if isinstance(SAVED[name], bytes) else SAVED[name].encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(data))))
    examples = read_examples("-")
    assert list(zip(examples.texts, examples.labels, strict=True)) == ROWS


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "it’s £5 and I’m not paying"),
        ("cp1252", "Die Lieferung kam zu spät, schöne Grüße"),
        ("cp1250", "Przesyłka nie dotarła, proszę o zwrot pieniędzy"),
        ("cp1251", "Моя посылка до сих пор не пришла"),
        ("mac_roman", "Die Lieferung kam zu spät, schöne Grüße"),
        ("shift_jis", "荷物がまだ届いていません"),
        ("gbk", "我的包裹还没有送到，请退款"),
        ("utf-8", "é"),
    ],
)
def test_an_encoding_is_found_from_one_row_however_late_it_comes(read, encoding, text):
    plain = "My parcel has still not arrived and I would like to know why,delivery\n" * 16_000
    examples = read(f'text,label\n{plain}"{text}",billing\n'.encode(encoding))
    assert examples.texts[-1] == text


def test_a_character_cut_by_the_end_of_a_block_is_whole(save, monkeypatch):
    monkeypatch.setattr("sentcnn.data.source.BLOCK_BYTES", 4)
    assert read_document(save("a.txt", "café\r\nau lait\r")) == "café\nau lait\n"


def test_the_encoding_can_be_given_and_a_wrong_one_names_the_line(read):
    data = "text,label\nhello there,a\ncafé crème,b\n".encode("mac_roman")
    assert read(data, encoding="mac_roman").texts[1] == "café crème"
    with pytest.raises(DataError, match=r"line 3: this is not utf-8 .*--encoding"):
        read(data, encoding="utf-8")
    with pytest.raises(DataError, match='no encoding "klingon"'):
        read(data, encoding="klingon")


def test_only_cr_and_lf_end_a_line(save):
    text = "one\x85two\u2028three\x0bfour\x0cfive\x1csix"
    assert read_texts(save("a.txt", f"{text}\rseven\r\neight\n")) == [text, "seven", "eight"]
    assert read_texts(save("a.csv", f'text,label\n{text},a\n5" nail,b\n'))[0] == text


def test_trec_lines_give_coarse_labels_unless_fine_ones_are_asked_for(pairs):
    lines = "NUM:other How big is it ?\nENTY:other What is it , then ?\n"
    assert pairs(lines, "a.label") == [("How big is it ?", "NUM"), ("What is it , then ?", "ENTY")]
    assert [y for _, y in pairs(lines, "a.label", label=("fine",))] == ["NUM:other", "ENTY:other"]


@pytest.mark.parametrize(
    "names",
    [("r.pos", "r.neg"), ("pos.txt", "neg.txt"), ("pos/all.txt", "neg/all.txt"), ("pos", "neg")],
)
def test_a_file_for_each_label_takes_the_labels_from_the_names(save, names):
    examples = read_examples(
        [save(names[0], 'fine , "really\n\ngood , fun\n'), save(names[1], "dull , slow\n")]
    )
    assert examples.texts == ['fine , "really', "good , fun", "dull , slow"]
    assert examples.labels == ["pos", "pos", "neg"]
    assert examples.files == [names[0], names[0], names[1]]
    assert examples.lines.tolist() == [1, 3, 1]


@pytest.mark.parametrize("paths", [["mail"], ["mail/ham", "mail/spam"]])
def test_a_folder_for_each_label_holds_a_document_a_file(save, paths):
    save("mail/ham/1.txt", "Lunch?\r\nAt noon.")
    save("mail/ham/.DS_Store", b"\0\1\2")
    save("mail/spam/2.txt", "Win a café".encode("utf-16"))
    examples = read_examples(paths)
    assert (examples.texts, examples.labels) == (
        ["Lunch?\nAt noon.", "Win a café"],
        ["ham", "spam"],
    )


@pytest.mark.parametrize("table", ["plain.csv", "lines.jsonl.gz", "table.parquet"])
def test_a_folder_of_tables_is_not_read_as_a_text_each(save, table):
    for split in ("train", "test"):
        save(f"data/{split}/{table}", SAVED[table])
    with pytest.raises(DataError, match=r"data holds tables.*data/test/\*"):
        read_examples("data")


@pytest.mark.parametrize(
    ("files", "paths"),
    [
        (["d/train/ham/1.txt", "d/test/spam/2.txt"], ["d"]),
        (["train.txt", "dev.txt"], ["train.txt", "dev.txt"]),
    ],
)
def test_the_names_of_splits_are_not_labels(save, files, paths):
    for name in files:
        save(name, "Lunch at noon?\n")
    with pytest.raises(DataError, match="which are splits"):
        read_examples(paths)


def test_a_file_for_each_label_may_number_its_rows(save):
    paths = [save("pos.csv", "id,text\n1,good fun\n"), save("neg.csv", "id,text\n2,dull\n")]
    examples = read_examples(paths)
    assert (examples.texts, examples.labels) == (["good fun", "dull"], ["pos", "neg"])


@pytest.mark.parametrize("separator", [",", ", "])
def test_typed_lists_are_labelled_by_their_lines_and_not_their_names(save, separator):
    rows = [(f"{'well, ' * (n % 4 == 1)}this is message {n}", "ab"[n % 2]) for n in range(12)]
    content = "".join(separator.join(row) + "\n" for row in rows)
    examples = read_examples([save("march.txt", content), save("april.txt", content)])
    assert list(zip(examples.texts, examples.labels, strict=True)) == rows * 2


def test_files_of_different_formats_and_columns_are_one_set(save):
    paths = [
        save(name, SAVED[name]) for name in ("headerless.csv", "label_first.tsv", "array.json")
    ]
    examples = read_examples(paths)
    assert list(zip(examples.texts, examples.labels, strict=True)) == ROWS * 3


@pytest.mark.parametrize("name", ["a[1].csv", "label=x/a.csv", "my files (2)/données.csv", "*.csv"])
def test_a_path_is_only_ever_a_path(save, pairs, name):
    save("a1.csv", "text,label\nanother file,other\n")
    assert pairs(delimited(), name) == ROWS


@pytest.mark.parametrize(
    ("path", "remedy"), [("https://example.invalid/a.csv", "download"), ("*.csv", "name each")]
)
def test_an_address_or_a_pattern_is_refused(save, path, remedy):
    save("a.csv", delimited())
    with pytest.raises(DataError, match=remedy):
        read_examples(path)


def test_a_workbooks_cells_read_as_they_are_shown(pairs):
    rows = [HEADER, (2024, 1), ("#N/A", True), (1.5, 1.0)]
    assert pairs(workbook(A=rows), "a.xlsx") == [("2024", "1"), ("#N/A", "TRUE"), ("1.5", "1")]


def test_a_label_merged_over_rows_is_each_rows_label(pairs):
    book, file = openpyxl.load_workbook(io.BytesIO(workbook(A=[HEADER, *ROWS]))), io.BytesIO()
    book.active.merge_cells("B2:B3")
    book.save(file)
    assert pairs(file.getvalue(), "a.xlsx") == [ROWS[0], (ROWS[1][0], "delivery"), *ROWS[2:]]


def test_no_sheet_of_examples_is_passed_over(pairs):
    book = workbook(March=[HEADER, *ROWS[:4]], April=[HEADER, *ROWS[4:]])
    with pytest.raises(DataError, match=r"March, April.*--sheet"):
        pairs(book, "a.xlsx")
    assert pairs(book, "a.xlsx", sheet="april") == ROWS[4:]


def test_dotted_paths_go_through_objects_and_lists(read):
    tasks = [
        {"a.b": {"c": "first one"}, "marks": [{"value": {"picked": ["x"]}}]},
        {"a.b": {"c": "not marked yet"}, "marks": []},
        {"a.b": {"c": "half an emoji \ud83d"}, "marks": [{"value": {"picked": ["y"]}}] * 2},
    ]
    examples = read(json.dumps(tasks), "a.json", text=("a.b.c",), label=("marks[].value.picked[]",))
    assert (examples.texts, examples.labels) == (["first one", "half an emoji \ufffd"], ["x", "y"])
    assert examples.skipped["no label"].first == (("a.json, row", 2),)


def test_the_format_can_be_given(save):
    path = save("a.csv", "text,label\nhello,a\n")
    assert read_texts(path, ReadOptions(format=Format.LINES)) == ["text,label", "hello,a"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "has no rows"),
        ("a.csv", "text,label\n", "has no rows"),
        ("a.txt", "one line\nand another\n", "one file for each label"),
        ("a.csv", b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not a text file"),
        ("a.csv", "text,label\nüber,a\nit’s,b\n".encode() + b"caf\xe9,a\n", "mixes UTF-8"),
        ("a.csv.gz", SAVED["packed.csv.gz"][:-20], "cut short"),
        ("a.parquet", SAVED["table.parquet"][:-20], "not a whole Parquet"),
        ("a.xlsx", SAVED["book.xlsx"][:-200], "not a readable workbook"),
        ("a.jsonl", json_lines(RECORDS) + '{"text": "cut', "line 9, column 10: .* not valid JSON"),
        ("a.json", '[\n{"text": "a"},\n]', "line 3, column 1"),
        ("a.json", '{"train": [["a", "b"]], "test": [["c", "d"]]}', "one array of rows"),
        ("a.json", '[{"tag": "a", "patterns": ["hi there", "good day"]}]', "a list of texts"),
        ("a.json", "[" * 100_000, "cannot read this JSON"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_file_that_cannot_be_read_gets_its_cause_named(read, name, content, message):
    with pytest.raises(DataError, match=message):
        read(content, name)


FASTTEXT_PARTS = st.lists(st.sampled_from(["__label__", "é", "a", " ", "\t", "\xa0", "\x1c"]))


@given(FASTTEXT_PARTS.map("".join), FASTTEXT_PARTS.map("".join))
def test_a_fasttext_line_reads_the_same_whatever_lines_are_beside_it(label, text):
    line = f"__label__{label} {text}"
    alone, beside = (split_fasttext(pa.array([line, *more])) for more in ([], ["no label"]))
    assert pa.table(alone).to_pylist() == pa.table(beside).to_pylist()[:1]


@pytest.mark.parametrize("make", [os.mkfifo, lambda path: Path(path).symlink_to("gone")])
def test_a_folder_that_holds_something_unreadable_names_it(save, make):
    save("mail/ham/1.txt", "Lunch?")
    make("mail/ham/odd")
    with pytest.raises(DataError, match="ham/odd is not a file"):
        read_texts("mail")


def test_a_folder_that_holds_a_link_to_itself_is_an_error(save):
    Path(save("mail/ham/1.txt", "Lunch?") + ".loop").symlink_to(".")
    with pytest.raises(DataError, match=r"Cannot read mail/ham/1\.txt\.loop"):
        read_texts("mail")


def test_parquet_columns_of_string_views_are_read(tmp_path):
    texts, labels = (
        pa.array([*cells, None] * 2000, pa.string_view()) for cells in zip(*ROWS, strict=True)
    )
    parquet.write_table(pa.table({"text": texts, "label": labels}), tmp_path / "a.parquet")
    examples = read_examples(tmp_path / "a.parquet")
    assert list(zip(examples.texts, examples.labels, strict=True)) == ROWS * 2000
