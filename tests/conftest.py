import csv
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data: data/, wild/ and vectors/."""
    if not os.environ.get("SENTCNN_DATA"):
        pytest.skip("SENTCNN_DATA does not name the folder of outside data")
    return Path(os.environ["SENTCNN_DATA"]).resolve()


def read_pairs(path):
    with path.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [row["text"] for row in rows], [row["label"] for row in rows]


@pytest.fixture(scope="session")
def dataset(shared):
    """dataset("trec", "train") gives (texts, labels)."""
    return lambda name, split: read_pairs(shared / "data" / name / f"{split}.csv")
