import csv
import os
from pathlib import Path

import pytest
from hypothesis import settings

import sentcnn

EXAMPLE = Path(__file__).parents[1] / "examples" / "support"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# The tests' products are small, and BLAS threads that wait for a busy core make them crawl.
os.environ.setdefault("OMP_NUM_THREADS", "1")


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


@pytest.fixture(scope="session")
def example():
    """example("train") gives the bundled support messages as (texts, labels)."""
    return lambda split: read_pairs(EXAMPLE / f"{split}.csv")


@pytest.fixture(scope="session")
def pretrained():
    """Skips a test that needs the default vectors, where they cannot be downloaded."""
    from sentcnn.errors import VectorsError
    from sentcnn.progress import SILENT
    from sentcnn.vectors import choice, hub

    try:
        return hub.hub_vectors(choice.ENGLISH, 256, SILENT)
    except VectorsError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def support_model(example, pretrained):
    """The default recipe, trained on the bundled example."""
    return sentcnn.train(*example("train"))


@pytest.fixture(scope="session")
def plain_model(example):
    """The same with no pretrained vectors, so it needs no download."""
    return sentcnn.train(*example("train"), vectors="none", dimensions=64)
