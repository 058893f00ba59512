import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import sentcnn

pytest_plugins = ["tests.server.services"]
pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")


def frame(spark, **columns):
    return spark.createDataFrame(pa.table(columns))


def test_two_executors_label_a_million_rows_as_the_library_does(spark, plain_model, example):
    from pyspark.sql import functions as f

    texts = example("test")[0]
    which = (f.col("id") % (len(texts) + 1)).cast("int")
    rows = spark.range(10**6, numPartitions=4).withColumn("text", f.lit([*texts, None])[which])
    executor = f.expr("reflect('java.lang.System', 'getProperty', 'user.dir')")  # its own folder
    found = sentcnn.spark.predict(rows, plain_model, "text").withColumn("executor", executor)
    groups = found.groupBy(which.alias("which"), "predicted", "confidence")
    groups = groups.agg(f.count("*").alias("rows"), f.collect_set("executor").alias("executors"))
    groups = sorted(groups.collect(), key=lambda group: group.which)

    confidences = plain_model.predict_proba(texts).max(axis=1).tolist()
    assert [group.predicted for group in groups] == [*plain_model.predict(texts), None]
    assert [group.confidence for group in groups] == [*confidences, None]
    assert sum(group.rows for group in groups) == 10**6
    assert len({name for group in groups for name in group.executors}) == 2


@pytest.mark.parametrize(
    ("kind", "label_type"),
    [("plain_model", "string"), ("numbered_model", "bigint"), ("tagging_model", "array<string>")],
)
def test_labels_keep_their_type_and_thresholds_apply(spark, example, request, kind, label_type):
    model = request.getfixturevalue(kind)
    texts, least = ["", *example("test")[0]], {model.labels[0]: 0.99}
    rows = frame(spark, text=[None, *texts])
    found = sentcnn.spark.predict(rows, model, "text", min_confidence=least, top=2)
    assert found.dtypes[:3] == [
        ("text", "string"),
        ("predicted", label_type),
        ("confidence", "float"),
    ]
    null, *answers = found.collect()
    assert set(null) == {None}
    assert [row.predicted for row in answers] == model.predict(texts, least) != model.predict(texts)
    seconds = np.sort(model.predict_proba(texts))[:, -2]
    assert [row.confidence_2 for row in answers] == seconds.tolist()


def test_a_model_is_broadcast_once_however_often_it_is_used(spark, plain_model, monkeypatch):
    sent, broadcast = [], spark.sparkContext.broadcast
    monkeypatch.setattr(spark.sparkContext, "broadcast", lambda x: sent.append(x) or broadcast(x))
    model, rows = replace(plain_model), frame(spark, text=["parcel"])
    for least in (0.0, 0.5):
        sentcnn.spark.predict(rows, model, "text", least)
    assert [(type(value), value.threads) for value in sent] == [(sentcnn.Model, 1)]


def test_odd_columns_are_read_and_the_others_left_alone(spark, plain_model, tmp_path):
    plain_model.save(tmp_path / "model")
    rows = spark.sql(
        "select 'my parcel' as `a.b`, named_struct('body', 'my invoice') as mail, null as empty, "
        "cast(unhex('70617263656c20ffF7BFBFBFe2') as string) as broken, 1 as x, 2 as x"
    )
    found = rows
    for prefix, name in enumerate(["a.b", "MAIL.body", "empty", "broken"]):
        found = sentcnn.spark.predict(found, tmp_path / "model", name, prefix=f"{prefix}.")
    [row] = found.collect()
    assert found.columns[:6] == rows.columns
    assert row[6::2] == ("shipping", "billing", None, "shipping")


def test_a_mistake_is_named_before_any_job_starts(spark, plain_model):
    rows = frame(spark, id=[1], text=["parcel"])
    for arguments, message in [
        ((rows, plain_model, "body"), 'no column "body". Its columns are: id, text'),
        ((rows, plain_model, "id"), '"id" holds bigint'),
        ((rows.select("text", "text"), plain_model, "text"), "several columns"),
        ((rows.toDF("Predicted", "text"), plain_model, "text"), 'prefix="new_"'),
        ((rows, plain_model, "text", {"bilking": 0.5}), "'bilking'"),
        ((rows, plain_model, "text", 0.0, 0), "top is 0"),
        ((rows, "absent.sentcnn", "text"), "absent.sentcnn"),
        ((["parcel"], plain_model, "text"), "Give a PySpark DataFrame"),
    ]:
        with pytest.raises(sentcnn.SentcnnError, match=re.escape(message)):
            sentcnn.spark.predict(*arguments)


def test_the_manuals_example_runs(spark, plain_model, tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs" / "deployment.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    plain_model.save("support.sentcnn")
    exec(re.search(r"```py\n(.*?)```", page, re.DOTALL)[1], {})
    assert "shipping" in capsys.readouterr().out
