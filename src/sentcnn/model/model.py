"""A trained classifier."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from sentcnn.errors import InputError
from sentcnn.files import StrPath
from sentcnn.model import file
from sentcnn.model.decisions import Decisions, MinConfidence, least_confidences, look_up
from sentcnn.model.engine import NO_VALUES, Engine
from sentcnn.model.explanations import Explanation, read_explanations
from sentcnn.native.arrays import Floats
from sentcnn.native.threads import count_threads
from sentcnn.network.inference import SCORES, SIGMOID, SOFTMAX
from sentcnn.network.weights import Network
from sentcnn.text.strings import as_list, as_texts
from sentcnn.text.tokenizer import Tokenizer

_ALL = 2**62


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A tokenizer, a network and its labels. It never changes, and any thread may use it.

    `texts` is any iterable of strings: a list, a generator, or a NumPy, pandas, Polars or Arrow
    column. A text's result depends on that text alone.
    """

    tokenizer: Tokenizer
    network: Network
    label_names: tuple[Any, ...]
    thresholds: Floats | None = None  # multi-label only: the probability at which each is given
    info: Mapping[str, Any] = field(default_factory=dict)  # saved with the model, as JSON
    threads: int | None = None  # None for every core

    @property
    def labels(self) -> list[Any]:
        """The labels, sorted: the columns of `predict_proba` and `decision_function`."""
        return list(self.label_names)

    @property
    def multi_label(self) -> bool:
        return self.thresholds is not None

    def predict(self, texts: Iterable[str], min_confidence: MinConfidence = 0.0) -> list[Any]:
        """Each text's label, or None if it is below `min_confidence` or has no known token.

        `min_confidence` is one number, a mapping from label to number, or a sequence in the order
        of `labels`. A multi-label model gives a list of labels for each text, which may be empty.
        """
        if self.thresholds is not None or type(min_confidence) is not float or min_confidence:
            return self.decide(texts, min_confidence).labels()
        located = as_texts(texts)  # the usual call, which needs no confidences
        best = np.empty((located.count, 1), np.int32)
        self._engine.classify(located, SCORES, NO_VALUES, best)
        return look_up(self._names, best.ravel())

    def predict_proba(self, texts: Iterable[str]) -> Floats:
        """Calibrated probabilities, as (texts, labels)."""
        return self._values(texts, self._activation)

    def decision_function(self, texts: Iterable[str]) -> Floats:
        """The scores before softmax or sigmoid, as (texts, labels)."""
        return self._values(texts, SCORES)

    def decide(
        self, texts: Iterable[str], min_confidence: MinConfidence = 0.0, top: int = 1
    ) -> Decisions:
        """`predict`'s answers as arrays, with each text's `top` labels and their confidence."""
        least = None
        if type(min_confidence) is not float or min_confidence:  # else skip the checks' time
            least = least_confidences(min_confidence, self.label_names)
        if self.thresholds is not None:
            least = self.thresholds if least is None else np.maximum(least, self.thresholds)
        located = as_texts(texts)
        count, labels = located.count, len(self.label_names)
        usual = top == 1 and self.thresholds is None  # then skip the check's time
        shape = (count, 1 if usual else min(_check_top(top, 1), labels))
        indices, confidences = np.empty(shape, np.int32), np.empty(shape, np.float32)
        values = NO_VALUES if self.thresholds is None else np.empty((count, labels), np.float32)
        self._engine.classify(located, self._activation, values, indices, confidences)

        chosen = None
        if least is not None:
            if self.thresholds is not None:
                chosen = (values >= least) & (indices[:, :1] >= 0)
            indices[confidences < least[indices]] = -1
        return Decisions(self._names, indices, confidences, chosen)

    def explain(
        self, texts: Iterable[str], label: Any = None, versus: Any = None, top: int | None = None
    ) -> list[Explanation]:
        """The phrases for and against each text's top label, or `label`.

        With `versus`, the score is the first label's less that one's. Each of the two may also be
        a list with a label for each text. `top` keeps only that many phrases, those most in favour.
        """
        strings = as_list(texts)
        located = as_texts(strings)
        wanted = np.stack([self._columns(which, len(strings)) for which in (label, versus)], axis=1)
        most = _ALL if top is None else _check_top(top, 0)
        found = self._engine.attribute(located, wanted, most)
        return read_explanations(found, strings, self.label_names)

    def was_trained_on(self, texts: Iterable[str]) -> bool:
        """Whether these are the training texts, all of them and no others, in any order."""
        return self.info.get("fingerprint") == self.tokenizer.encode(texts).fingerprint()

    def save(self, path: StrPath) -> None:
        """Write the model as one file, which appears whole or not at all."""
        file.write(path, self._contents())

    def with_info(self, **info: Any) -> "Model":
        """A copy with more entries in `info`."""
        copy = replace(self, info={**self.info, **info})
        if "_engine" in self.__dict__:
            copy.__dict__["_engine"] = self._engine
        return copy

    def describe(self) -> dict[str, Any]:
        """The model's shape and `info`, ready for JSON."""
        network = self.network
        return {
            "labels": self.labels,
            "multi_label": self.multi_label,
            "vocabulary": len(self.tokenizer.vocabulary),
            "dimensions": network.embedding.codes.shape[1] if network.embedding else "one-hot",
            "widths": list(network.widths),
            "filters": network.filters.shape[1],
            "padding": network.padding,
            "terms": len(network.terms.pairs) if network.terms else 0,
            **{key: value for key, value in self.info.items() if key != "fingerprint"},
        }

    def __repr__(self) -> str:
        shown = ", ".join(map(repr, self.label_names[:5]))
        return f"<sentcnn.Model with {len(self.label_names)} labels: {shown}>"

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle holds the model file, so it is as small and lasts as long.
        return _from_bytes, (file.encode(self._contents()), self.threads)

    def _contents(self) -> file.Contents:
        return file.Contents(
            self.tokenizer, self.network, self.label_names, self.thresholds, self.info
        )

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self.tokenizer, self.network, count_threads(self.threads))

    @cached_property
    def _activation(self) -> int:
        return SIGMOID if self.multi_label else SOFTMAX

    @cached_property
    def _names(self) -> np.typing.NDArray[np.object_]:
        return np.array([*self.label_names, None], object)

    def _values(self, texts: Iterable[str], activation: int) -> Floats:
        located = as_texts(texts)
        values = np.empty((located.count, len(self.label_names)), np.float32)
        self._engine.classify(located, activation, values)
        return values

    def _columns(self, labels: Any, count: int) -> np.typing.NDArray[np.int32]:
        """The column of one label or of each text's, with -1 for None."""
        columns = {label: column for column, label in enumerate(self.label_names)} | {None: -1}
        several = isinstance(labels, Iterable) and not isinstance(labels, str)
        given = as_list(labels, "label") if several else [labels]
        if several and len(given) != count:
            raise InputError(f"There are {count:,} texts but {len(given):,} labels to explain.")
        for label in given:
            if isinstance(label, list) or label not in columns:
                known = ", ".join(map(repr, self.label_names[:20]))
                raise InputError(f"The model has no label {label!r}. Its labels include: {known}.")
        return np.broadcast_to(np.array([columns[label] for label in given], np.int32), count)


def _check_top(top: int, least: int) -> int:
    if not isinstance(top, Integral) or top < least:
        raise InputError(f"top is {top!r}. Give a whole number, {least} or more.")
    return min(int(top), _ALL)


def _from_bytes(data: bytes, threads: int | None) -> Model:
    return Model(*file.decode(data, "The pickled model"), threads=threads)


def load(path: StrPath, threads: int | None = None) -> Model:
    """Open a model file. It predicts on `threads` threads, or on every core."""
    model = Model(*file.read(path), threads=threads)
    model.predict([])  # fold now, so that the first text does not wait
    return model
