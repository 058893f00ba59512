"""The library, the command, the server and Spark agree, bit for bit, on banking77's test rows."""

import json

import numpy as np
import pyarrow as pa
import pytest

import sentcnn
from sentcnn.cli.app import run

pytest_plugins = ["tests.server.services"]
pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

LEAST = 0.5


@pytest.fixture(scope="module")
def model(dataset, pretrained):
    return sentcnn.train(*dataset("banking77", "train"))


@pytest.fixture(scope="module")
def texts(dataset):
    return dataset("banking77", "test")[0]


@pytest.fixture(scope="module")
def expected(model, texts):
    labels = model.predict(texts, LEAST)
    assert len(set(labels)) == 78  # every label, and None
    return list(zip(labels, model.predict_proba(texts).max(axis=1), strict=True))


def answers(rows):
    return [(row["predicted"], np.float32(row["confidence"])) for row in rows]


def test_the_command_agrees_with_the_library(model, expected, shared, tmp_path):
    model.save(tmp_path / "model")
    paths = [tmp_path / "model", shared / "data/banking77/test.csv", "-o", tmp_path / "out.jsonl"]
    assert run(["predict", *map(str, paths), "--min-confidence", str(LEAST)]) == 0
    assert answers(map(json.loads, paths[-1].read_bytes().splitlines())) == expected


@pytest.mark.parametrize("batch", [7, 10_000])
def test_the_server_agrees_with_the_library(model, texts, expected, serve, batch):
    client, rows = serve(model, LEAST), []
    for start in range(0, len(texts), batch):
        query = {"texts": texts[start : start + batch]}
        rows += client.post("/predict", json=query).json()["results"]
    assert answers(rows) == expected


def test_spark_agrees_with_the_library(model, texts, expected, spark):
    rows = spark.createDataFrame(pa.table({"text": texts}))
    assert answers(sentcnn.spark.predict(rows, model, "text", LEAST).collect()) == expected
