from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, softmax

import sentcnn
from sentcnn.limits import MAX_WIDTH
from sentcnn.network import reference
from sentcnn.network.weights import Embedding

shapes = st.fixed_dictionaries(
    {
        "seed": st.integers(0, 1000),
        "widths": st.lists(st.integers(1, 7), min_size=1, max_size=3).map(tuple),
        "filters": st.sampled_from([1, 3, 31, 32, 100, 128, 129]),
        "dimensions": st.sampled_from([None, 1, 10, 64, 300]),
        "labels": st.sampled_from([2, 3, 16, 17, 33, 77]),
        "markers": st.booleans(),
        "terms": st.booleans(),
    }
)
texts = st.lists(st.lists(st.sampled_from("abcdefghijz"), max_size=12).map(" ".join), max_size=14)


def plain_scores(model, texts):
    reserved = 2 * model.tokenizer.markers
    scores = [
        reference.forward(model.network, ids, known=(ids > reserved).any()).scores
        for ids in model.tokenizer.encode(texts).split()
    ]
    return np.reshape(scores, (len(texts), len(model.labels)))


@pytest.mark.parametrize("padding", ["valid", "same", "wide"])
@given(shapes, texts)
def test_the_kernels_score_as_the_plain_forward_pass_does(random_model, padding, shape, texts):
    model = random_model(padding=padding, **shape)
    # Each of a window's entries is rounded to a 127th of the filter's largest.
    np.testing.assert_allclose(model.decision_function(texts), plain_scores(model, texts), atol=0.1)


@pytest.mark.parametrize("padding", ["valid", "same", "wide"])
@given(shapes, texts)
def test_the_kernels_are_exact_where_nothing_is_rounded(random_model, padding, shape, texts):
    model = random_model(padding=padding, **shape | {"dimensions": None})
    network = model.network
    whole = np.clip(np.rint(40 * network.filters), -127, 127)
    whole[:, :, -1] = 127  # every filter's step is then 1
    network = replace(
        network,
        filters=whole,
        filter_bias=np.rint(40 * network.filter_bias),
        output=network.output / 100,
    )
    model = replace(model, network=network)
    np.testing.assert_allclose(
        model.decision_function(texts), plain_scores(model, texts), atol=1e-3
    )


@given(shapes, texts, st.sampled_from([1, 100]))
def test_probabilities_are_the_softmax_or_sigmoid_of_the_scores(random_model, shape, texts, size):
    model = random_model(padding="wide", **shape)
    model = replace(model, network=replace(model.network, output=size * model.network.output))
    scores = model.decision_function(texts).astype(np.float64)
    np.testing.assert_allclose(model.predict_proba(texts), softmax(scores, axis=1), atol=1e-6)
    several = replace(model, thresholds=np.full(shape["labels"], 0.5, np.float32))
    np.testing.assert_allclose(several.predict_proba(texts), expit(scores), atol=1e-6)


@pytest.mark.parametrize("bias", [0.0, 1e6, -1e6])
@pytest.mark.parametrize(("width", "filters", "dimensions"), [(MAX_WIDTH, 1024, 8), (2, 8, 4096)])
def test_the_table_cannot_overflow(random_model, bias, width, filters, dimensions):
    """Every weight is as large as any other and has the same sign, so every sum is its largest."""
    model = random_model(0, (width,), filters, dimensions, "wide", 2)
    vectors = np.ones((model.network.token_count, dimensions), np.float32)
    vectors[0] = 0
    network = replace(
        model.network,
        embedding=Embedding.rounded(vectors),
        filters=np.ones_like(model.network.filters),
        filter_bias=np.full((1, filters), bias, np.float32),
        output=np.ones((filters, 2), np.float32) * np.array([1, -1], np.float32),
    )
    model, text = replace(model, network=network), ["a " * 200]
    expected = plain_scores(model, text)
    np.testing.assert_allclose(model.decision_function(text), expected, rtol=0.01)  # a wrap is 100%


@pytest.mark.parametrize("name", ["trec", "mr", "banking77"])
def test_the_folded_table_agrees_with_the_float_network(dataset, pretrained, name):
    model = sentcnn.train(*dataset(name, "train"))
    texts = dataset(name, "test")[0] + dataset(name, "train")[0][:500]
    folded, plain = model.decision_function(texts), plain_scores(model, texts)
    assert np.mean(folded.argmax(axis=1) == plain.argmax(axis=1)) >= 0.995
