"""sentcnn as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from sentcnn.errors import InputError
from sentcnn.model import Explanation
from sentcnn.native.arrays import Floats
from sentcnn.training.api import train
from sentcnn.training.labels import ClassWeight

_NOT_SETTINGS = ("random_state", "n_jobs", "options")


class TextCNNClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A text CNN, for `Pipeline`, `GridSearchCV` and the rest.

    `X` is a sequence of strings, or a table with one column. `y` has a label for each text; for
    multi-label data it is a matrix of 0 and 1, or has a list for each text, and `predict` answers
    in the same form. A setting left as None is the preset's own. `options` holds any other keyword
    of `sentcnn.train`. As elsewhere in scikit-learn, `n_jobs=None` is one thread and -1 is every
    core.

    After `fit`, `model_` is the `sentcnn.Model` and `classes_` its labels.
    """

    def __init__(
        self,
        preset: str = "default",
        vectors: str = "auto",
        random_state: Any = 0,
        n_jobs: int | None = None,
        *,
        class_weight: ClassWeight = None,
        widths: tuple[int, ...] | None = None,
        filters: int | None = None,
        dimensions: int | None = None,
        padding: str | None = None,
        embedding: str | None = None,
        dropout: float | None = None,
        optimiser: str | None = None,
        learning_rate: float | None = None,
        epochs: float | None = None,
        batch_size: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.preset = preset
        self.vectors = vectors
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.class_weight = class_weight
        self.widths = widths
        self.filters = filters
        self.dimensions = dimensions
        self.padding = padding
        self.embedding = embedding
        self.dropout = dropout
        self.optimiser = optimiser
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.batch_size = batch_size
        self.options = options

    def fit(self, X: Iterable[str], y: Any, sample_weight: Iterable[float] | None = None) -> Self:
        y = y.toarray() if sparse.issparse(y) else _column(y)
        if isinstance(y, list) and _is_matrix(y):
            y = np.array(y)
        self._matrix_width = y.shape[1] if len(getattr(y, "shape", ())) == 2 else 0
        if self._matrix_width:
            if not np.isin(y, (0, 1)).all():
                raise InputError("y is a matrix, so it must hold only 0 and 1: a column a label.")
            y = [np.flatnonzero(row).tolist() for row in np.asarray(y)]
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31 - 1)
        settings = {k: v for k, v in self.get_params().items() if k not in _NOT_SETTINGS}
        self.model_ = train(
            _column(X),
            y,
            seed=int(seed),
            threads=effective_n_jobs(self.n_jobs),
            sample_weight=sample_weight,
            **{**settings, **(self.options or {})},
        )
        self.classes_ = np.array(range(self._matrix_width) or self.model_.labels)
        return self

    def predict(self, X: Iterable[str]) -> Any:
        """The likeliest class of each text, however unsure."""
        check_is_fitted(self)
        if self._matrix_width:
            return self._widen(self.model_.decide(_column(X)).chosen, 0).astype(int)
        if self.model_.multi_label:
            return self.model_.predict(_column(X))
        return self.classes_[self.model_.decision_function(_column(X)).argmax(axis=1)]

    def predict_proba(self, X: Iterable[str]) -> Floats:
        check_is_fitted(self)
        return self._widen(self.model_.predict_proba(_column(X)), 0)

    def decision_function(self, X: Iterable[str]) -> Floats:
        """(texts, classes); or with two classes, how far the second leads, as (texts,)."""
        check_is_fitted(self)
        scores = self.model_.decision_function(_column(X))
        if len(self.classes_) == 2 and not self.model_.multi_label:
            return scores[:, 1] - scores[:, 0]
        return self._widen(scores, np.finfo(np.float32).min)

    def explain(self, X: Iterable[str], **options: Any) -> list[Explanation]:
        """See `sentcnn.Model.explain`."""
        check_is_fitted(self)
        return self.model_.explain(_column(X), **options)

    def _widen(self, values: Any, fill: Any) -> NDArray[Any]:
        """Restore the columns of a label matrix that no training row had."""
        if self._matrix_width <= values.shape[1]:
            return np.asarray(values)
        wide = np.full((len(values), self._matrix_width), fill, values.dtype)
        wide[:, self.model_.labels] = values
        return wide

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags


def _is_matrix(rows: list[Any]) -> bool:
    """Whether these are lists of one length, above 1, that hold only 0 and 1."""
    lengths = {len(row) if isinstance(row, list | tuple) else 0 for row in rows}
    return len(lengths) == 1 and min(lengths) > 1 and all(set(row) <= {0, 1} for row in rows)


def _column(values: Any) -> Any:
    """A table with one column as that column; anything else as it is."""
    if getattr(values, "shape", ())[1:] == (1,):
        return np.asarray(values)[:, 0]
    return values
