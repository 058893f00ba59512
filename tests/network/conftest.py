import numpy as np
import pytest

from sentcnn.model import Model
from sentcnn.network.weights import Embedding, Network, Terms
from sentcnn.text.tokenizer import MARKERS, PAD, Tokenizer

WORDS = tuple("abcdefghijklmnopqrst")


def make_model(seed, widths, filters, dimensions, padding, labels, markers=False, terms=False):
    """A model with random weights, over single letters. `dimensions=None` is one-hot."""
    random = np.random.default_rng(seed)
    tokenizer = Tokenizer((PAD, *MARKERS * markers, *WORDS))
    tokens = len(tokenizer.vocabulary)

    def normal(*shape):
        return random.standard_normal(shape, np.float32)

    taps, embedding = normal(sum(widths), filters, dimensions or tokens), None
    if dimensions:
        vectors = normal(tokens, dimensions) / np.float32(dimensions**0.5)
        vectors[0] = 0
        embedding = Embedding.rounded(vectors)
    else:
        taps[:, :, 0] = 0
    linear = None
    if terms:
        pairs = np.unique(random.integers([0, 1], tokens, (150, 2), np.int32), axis=0)
        linear = Terms(random.permutation(pairs), Embedding.rounded(normal(len(pairs), labels)))
    features = len(widths) * filters
    output = normal(features, labels) / np.float32(features**0.5)
    bias = normal(len(widths), filters)
    network = Network(
        widths, padding, embedding, taps, bias, output, normal(labels), linear, normal(labels)
    )
    return Model(tokenizer, network, tuple(range(labels)))


@pytest.fixture(scope="session")
def random_model():
    return make_model
