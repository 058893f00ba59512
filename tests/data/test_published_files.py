import json

import pytest

from sentcnn.data import ReadOptions, read_examples

RECORDED = [
    "AJGT.xlsx",
    "Ethos_Dataset_Multi_Label.csv",
    "cooking.valid",
    "label_studio_export.json",
    "prodigy_docs_issues.jsonl",
    "sms.tsv",
    "spacy_cats_docs_issues.jsonl",
    "spam.csv",
    "youtoxic_onehot.csv",
]


@pytest.mark.parametrize("name", RECORDED)
def test_a_published_file_gives_its_recorded_counts_with_no_options(shared, name):
    expected = json.loads((shared / "wild" / "EXPECTED.json").read_text())[name]
    examples = read_examples(shared / "wild" / name)
    assert (examples.rows, examples.multi_label) == (expected["rows"], expected["multi_label"])
    assert len(examples.label_counts) == expected["n_labels"]
    assert examples.label_counts == expected.get("label_counts", examples.label_counts)
    assert sum(not label for label in examples.labels) == expected["rows_without_label"]


def test_trecs_own_file_has_6_coarse_and_50_fine_labels(shared):
    path = shared / "wild" / "train_5500.label"
    coarse, fine = read_examples(path), read_examples(path, ReadOptions(label=("fine",)))
    assert (coarse.rows, len(coarse.label_counts), len(fine.label_counts)) == (5452, 6, 50)


def test_the_movie_reviews_own_files_are_decoded_and_labelled(shared):
    paths = [shared / "wild" / f"rt-polarity.{label}" for label in ("pos", "neg")]
    examples = read_examples(paths)
    assert examples.label_counts == {"pos": 5331, "neg": 5331}
    lines = b"".join(path.read_bytes() for path in paths).splitlines()
    assert examples.texts == [line.decode("cp1252").strip() for line in lines]
