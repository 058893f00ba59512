"""Label a PySpark DataFrame, an Arrow batch at a time."""

import os
import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import pyarrow as pa

from sentcnn.data.predictions import Answers, answer_columns
from sentcnn.errors import InputError, require_extra
from sentcnn.files import StrPath
from sentcnn.model import MinConfidence, Model, load

if TYPE_CHECKING:
    from pyspark import Broadcast, SparkContext
    from pyspark.sql import Column, DataFrame, SparkSession

_SCRATCH = "_sentcnn_answers"

_sent: "WeakKeyDictionary[Model, tuple[SparkContext, Broadcast[Model]]]" = WeakKeyDictionary()


def predict(
    dataframe: "DataFrame",
    model: Model | StrPath,
    text_column: str = "text",
    min_confidence: MinConfidence = 0.0,
    top: int = 1,
    prefix: str = "",
) -> "DataFrame":
    """The DataFrame with `predicted` and `confidence` added. Both are null for a null text.

    Only the text column travels to Python. The executors need sentcnn installed.

    Args:
        dataframe: A batch or streaming DataFrame.
        model: A model, or the path of one on the driver.
        text_column: The name of a column of strings, or a dotted path into a struct.
        min_confidence: As for `Model.predict`.
        top: How many labels to give: 2 adds `predicted_2` and `confidence_2`, and so on.
        prefix: The start of the new columns' names.
    """
    require_extra("spark", "pyspark")
    from pyspark.sql import DataFrame, functions
    from pyspark.sql.pandas.types import from_arrow_schema

    if not isinstance(dataframe, DataFrame):
        raise InputError(
            f"dataframe is {type(dataframe).__name__}. Give a PySpark DataFrame, or else call "
            "model.predict on the column."
        )
    if not isinstance(model, Model | str | os.PathLike):
        raise InputError(f"model is {type(model).__name__}. Give a sentcnn.Model or its path.")
    loaded = model if isinstance(model, Model) else load(model)
    text = _text(dataframe, text_column)

    # A trial on the driver checks the settings before any job starts, and gives the columns' types.
    width = loaded.decide([], min_confidence, top).indices.shape[1]
    names = Answers(loaded.decide, loaded.labels, width, prefix).names
    answer = partial(_answer, min_confidence=min_confidence, top=width, names=names)
    schema = from_arrow_schema(pa.schema(answer(loaded, pa.array([""])).type))
    _check_free(dataframe, names, prefix)

    fetch = _send(loaded, dataframe.sparkSession)

    @functions.arrow_udf(schema)  # type: ignore[attr-defined, untyped-decorator]
    def sentcnn_predict(texts: pa.Array) -> pa.Array:
        return answer(fetch(), texts)

    answered = dataframe.withColumn(_SCRATCH, sentcnn_predict(text))
    return answered.select("*", f"{_SCRATCH}.*").drop(_SCRATCH)


def _answer(
    model: Model, texts: pa.Array, min_confidence: MinConfidence, top: int, names: list[str]
) -> pa.StructArray:
    decided = model.decide(texts.fill_null(""), min_confidence, top)
    columns = answer_columns(decided, pa.array(model.labels))
    return pa.StructArray.from_arrays(columns, names, mask=texts.is_null())


def _send(model: Model, session: "SparkSession") -> Callable[[], Model]:
    """A function that gives the model on an executor, for which it is broadcast once."""
    single = replace(model, threads=1)  # Spark runs a task on each core already
    context = getattr(session, "sparkContext", None)
    if context is None:  # Spark Connect has no broadcasts, but sends a query's code the same way
        return partial(_unpickle, pickle.dumps(single))
    if model not in _sent or _sent[model][0] is not context:
        _sent[model] = context, context.broadcast(single)
    broadcast = _sent[model][1]
    return lambda: broadcast.value


@lru_cache(maxsize=2)
def _unpickle(data: bytes) -> Model:
    model: Model = pickle.loads(data)
    return model


def _text(dataframe: "DataFrame", name: str) -> "Column":
    from pyspark.errors import AnalysisException
    from pyspark.sql import functions, types

    if not isinstance(name, str):
        raise InputError(f"text_column is {type(name).__name__}. Give the column's name.")
    columns = dataframe.columns
    if columns.count(name) > 1:
        raise InputError(f'The DataFrame has several columns named "{name}". Rename or drop one.')
    spelt = f"`{name.replace('`', '``')}`" if name in columns else name
    try:
        kind = dataframe.select(dataframe[spelt]).schema[0].dataType
    except AnalysisException:
        raise InputError(
            f'The DataFrame has no column "{name}". Its columns are: {", ".join(columns)}.'
        ) from None
    if not isinstance(kind, types.StringType | types.CharType | types.VarcharType | types.NullType):
        raise InputError(
            f'The column "{name}" holds {kind.simpleString()}. Name a column of strings.'
        )
    return functions.col(spelt).cast("string")


def _check_free(dataframe: "DataFrame", names: list[str], prefix: str) -> None:
    wanted = {name.lower() for name in (*names, _SCRATCH)}  # Spark ignores a name's case
    for name in dataframe.columns:
        if name.lower() in wanted:
            raise InputError(
                f'The DataFrame already has a column "{name}". Give the new columns other names, '
                f'as in prefix="{prefix}new_".'
            )
