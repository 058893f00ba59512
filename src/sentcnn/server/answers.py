"""A model's answers to queries, as the bytes of a response."""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from sentcnn.data.labels import match_labels
from sentcnn.data.predictions import Answers
from sentcnn.errors import InputError
from sentcnn.model import Explanation, MinConfidence, Model
from sentcnn.model.decisions import least_confidences
from sentcnn.server.schemas import MAX_VALUES, ExplainQuery, PredictQuery, TraceQuery

_VALUES_A_STEP = 4096  # about a millisecond of holding the GIL
_EXPLANATIONS_A_STEP = 32


class Answerer:
    """A model and the server's thresholds. Any thread may use it."""

    def __init__(self, model: Model, min_confidence: MinConfidence) -> None:
        self._model = model
        self._least = least_confidences(min_confidence, model.labels)
        self._default = _simplest(self._least)
        self._names = lru_cache(8)(lambda top: Answers(model.decide, model.labels, top).names)
        self._columns = {str(label): column for column, label in enumerate(model.labels)}
        model.predict(["ready"])  # load the kernels now, so that no request waits for them
        model.explain(["ready"])

    def values(self, query: PredictQuery) -> int:
        """The size of the answer for each text."""
        labels = len(self._model.label_names)
        return min(query.top, labels) + labels * query.probabilities

    def predict(self, query: PredictQuery) -> bytes:
        model, values = self._model, self.values(query)
        if values * len(query.texts) > MAX_VALUES:
            raise InputError(
                f"The answer would hold {values * len(query.texts):,} probabilities, and the limit "
                f"is {MAX_VALUES:,}. Send at most {MAX_VALUES // values:,} texts a request."
            )
        top, least = min(query.top, len(model.label_names)), self._thresholds(query.min_confidence)
        names = self._names(top)

        def rows(texts: list[str]) -> list[dict[str, Any]]:
            decided = model.decide(texts, least, top)
            # As float32, a confidence is written with the same digits as by `sentcnn predict`.
            pairs = zip(decided.labels(), decided.confidences[:, 0], strict=True)
            found = [{names[0]: label, names[1]: confidence} for label, confidence in pairs]
            for rank in range(1, top):
                ranked = decided.indices[:, rank].tolist(), decided.confidences[:, rank]
                for row, index, confidence in zip(found, *ranked, strict=True):
                    row[names[2 * rank]] = decided.names[index]
                    row[names[2 * rank + 1]] = confidence
            if query.probabilities:
                for row, probabilities in zip(found, model.predict_proba(texts), strict=True):
                    row["probabilities"] = probabilities
            return found

        return _results(rows, query.texts, 1 + _VALUES_A_STEP // values)

    def explain(self, query: ExplainQuery) -> bytes:
        label, versus = (
            None if name is None else self._model.label_names[self._column(str(name))]
            for name in (query.label, query.versus)
        )
        return _results(
            lambda texts: list(map(_fields, self._model.explain(texts, label, versus, query.top))),
            query.texts,
            _EXPLANATIONS_A_STEP,
        )

    def trace(self, query: TraceQuery) -> bytes:
        from sentcnn.analysis.trace import trace
        from sentcnn.views.trace import trace_page

        return trace_page(trace(self._model, query.texts)).encode()

    def _thresholds(self, wanted: float | dict[str, float] | None) -> MinConfidence:
        if not isinstance(wanted, dict):
            return self._default if wanted is None else wanted
        least = self._least.copy()
        for name, value in wanted.items():
            least[self._column(name)] = value
        return _simplest(least)

    def _column(self, name: str) -> int:
        """Where a label is among the model's, by the same spellings that the commands accept."""
        if name in self._columns:
            return self._columns[name]
        for label in match_labels([name], self._model.labels).values():
            return self._columns[str(label)]
        raise InputError(f"The model has no label {name[:60]!a}. GET /model lists its labels.")


def _simplest(least: np.ndarray) -> MinConfidence:
    """One number where that is enough, as the model then has less to check at each call."""
    return float(least[0]) if (least == least[0]).all() else least.tolist()


def _results(rows: Callable[[list[str]], list[Any]], texts: list[str], step: int) -> bytes:
    """Answer a few texts at a time, so that memory stays low and other threads get their turn."""
    parts = (_encode(rows(texts[start : start + step])) for start in range(0, len(texts), step))
    return b'{"results":[%b]}' % b",".join(part[1:-1] for part in parts)


def _encode(value: Any) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError:  # a lone surrogate in a phrase, or a label beyond 64 bits
        return json.dumps(value, default=lambda array: array.tolist()).encode()


def _fields(found: Explanation) -> dict[str, Any]:
    """Given the dataclass itself, the encoder would hold the GIL five times as long."""
    return {
        "label": found.label,
        "score": found.score,
        "bias": found.bias,
        "phrases": [
            {"text": p.text, "start": p.start, "end": p.end, "contribution": p.contribution}
            for p in found.phrases
        ],
        "remainder": found.remainder,
    }
