import csv
import io
import json
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from sentcnn.data import Format, write_table
from sentcnn.data.writing import open_writer
from sentcnn.errors import DataError

PARTS = st.text('a é,;\t"\\\r\n\0\x1f=-1', max_size=6) | st.integers(58, 66).map("x".__mul__)
CELLS = st.lists(st.none() | st.lists(PARTS, max_size=4).map("".join), max_size=12)


def written(kind, cells, raw=True):
    file = io.BytesIO()
    with open_writer(file.write, kind, raw) as writer:
        batch = pa.record_batch({"a,b": pa.array(["cut", *cells]), "n": range(-1, len(cells))})
        writer.write(batch.slice(1))
    return file.getvalue().decode()


@given(CELLS, st.sampled_from([(Format.CSV, ","), (Format.TSV, "\t")]))
def test_the_csv_module_reads_back_whatever_is_written(cells, kind):
    file = io.StringIO(written(kind[0], cells), newline="")
    expected = [["a,b", "n"], *([cell or "", str(n)] for n, cell in enumerate(cells))]
    assert list(csv.reader(file, delimiter=kind[1], strict=True)) == expected


@given(CELLS)
def test_the_json_module_reads_back_whatever_is_written(cells):
    rows = list(map(json.loads, written(Format.JSONL, cells).split("\n")[:-1]))
    assert rows == [{"a,b": cell, "n": n} for n, cell in enumerate(cells)]


@given(st.lists(st.none() | st.lists(PARTS, max_size=3) | CELLS, max_size=4))
def test_lists_are_written_as_json(lists):
    file = io.BytesIO()
    with open_writer(file.write, Format.JSONL) as writer:
        writer.write(pa.record_batch({"a": pa.array([["cut"], *lists])}).slice(1))
    assert [json.loads(line)["a"] for line in file.getvalue().splitlines()] == lists


def test_a_cell_is_quoted_only_for_a_mark_of_its_own():
    cells = [cell for size in range(130) for cell in ("x" * size, ";", "x" * size + ",")]
    lines = written(Format.CSV, cells).splitlines()[1:]
    assert [line.startswith('"') for line in lines] == [False, True, True] * 130


def test_the_longest_escapes_fit():
    assert json.loads(written(Format.JSONL, ["\x01" * 100_000]))["a,b"] == "\x01" * 100_000


def test_formulas_stay_text_and_numbers_stay_numbers():
    formulas = ["=1+1", "+SUM(A1)", "-2+3", "@name", "\t=A1", " =A1", '=A("x,y")', "- a list"]
    others = ["-5", "+1.5e3", "-1,5", "-", "", "a=b", " indented"]
    rows = list(csv.reader(io.StringIO(written(Format.CSV, formulas + others, raw=False))))
    assert [row[0] for row in rows[1:]] == [f"'{cell}" for cell in formulas] + others


def test_a_table_is_written_as_its_extension_asks(tmp_path):
    columns = {"=line": [2, 3], "text": ["=1+1", "a, b"], "labels": [["x"], []]}
    write_table(tmp_path / "a.csv", columns)
    write_table(tmp_path / "a.parquet", columns)
    assert (tmp_path / "a.csv").read_text() == (
        '\'=line,text,labels\n2,\'=1+1,"[""x""]"\n3,"a, b",[]\n'
    )
    assert parquet.read_table(tmp_path / "a.parquet").to_pydict() == columns
    with pytest.raises(DataError, match=r"\.csv, \.tsv, \.jsonl or \.parquet"):
        write_table(tmp_path / "a.xlsx", columns)


def test_a_table_of_no_rows_keeps_its_header(tmp_path):
    write_table(tmp_path / "a.tsv", {"line": [], "text": []})
    assert (tmp_path / "a.tsv").read_text() == "line\ttext\n"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_is_one_message():
    with pytest.raises(DataError, match="No space left"):
        write_table("/dev/full", {"text": ["a"]})
