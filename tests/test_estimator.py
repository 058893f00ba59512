import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sentcnn import TextCNNClassifier


def small(**settings):
    return TextCNNClassifier(vectors="none", dimensions=32, filters=32, **settings)


@pytest.fixture(scope="module")
def fitted(example):
    return small().fit(*example("train"))


def test_it_works_in_a_pipeline_and_a_parallel_grid_search(example):
    pipeline = make_pipeline(FunctionTransformer(np.char.lower), small())
    search = GridSearchCV(pipeline, {"textcnnclassifier__epochs": [0.1, 30]}, cv=2, n_jobs=2)
    search.fit(*example("train"))
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert search.score(*example("test")) > 0.6


def test_a_clone_has_the_settings_but_not_the_model(fitted):
    copy = clone(fitted)
    assert is_classifier(copy)
    assert copy.get_params() == fitted.get_params()
    with pytest.raises(NotFittedError):
        copy.predict(["hello"])


def test_its_three_outputs_agree_and_survive_pickling(fitted, example):
    texts = [*example("test")[0], "", "ᚠ"]
    predictions = fitted.predict(texts)
    for values in (fitted.predict_proba(texts), fitted.decision_function(texts)):
        np.testing.assert_array_equal(fitted.classes_[values.argmax(axis=1)], predictions)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(texts), predictions)


def test_two_classes_give_one_score_for_a_text(example, pretrained):
    texts, labels = example("train")
    frame, billing = pd.DataFrame({"text": texts}), np.array(labels) == "billing"
    assert cross_val_score(TextCNNClassifier(), frame, billing, scoring="roc_auc", cv=2).min() > 0.8
    estimator = small().fit(frame, billing)
    np.testing.assert_array_equal(estimator.decision_function(frame) > 0, estimator.predict(frame))


def test_a_label_matrix_gives_a_matrix_with_the_same_columns():
    texts, matrix = (
        ["red", "blue", "red blue", "plain"],
        [[1, 0, 0], [0, 0, 1], [1, 0, 1], [0, 0, 0]],
    )
    estimator = small().fit(texts, matrix)
    assert estimator.predict(texts).tolist() == matrix
    assert estimator.predict_proba(texts).shape == (4, 3)
