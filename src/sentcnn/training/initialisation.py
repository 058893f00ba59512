"""A network's first weights, as each publication draws them."""

import numpy as np

from sentcnn.native.arrays import Floats
from sentcnn.network.weights import Embedding, Network
from sentcnn.training.recipe import Recipe


def initial_network(
    embedding: Embedding | None,
    dimensions: int,
    label_count: int,
    recipe: Recipe,
    random: np.random.Generator,
) -> Network:
    taps = (sum(recipe.widths), recipe.filters, dimensions)
    biases = (len(recipe.widths), recipe.filters)
    output = (len(recipe.widths) * recipe.filters, label_count)

    def uniform(low: float, high: float, shape: tuple[int, ...]) -> Floats:
        return random.uniform(low, high, shape).astype(np.float32)

    def truncated_normal(deviation: float, shape: tuple[int, ...]) -> Floats:
        values = random.standard_normal(shape, np.float32)
        while (far := np.abs(values) > 2).any():
            values[far] = random.standard_normal(far.sum(), np.float32)
        return values * np.float32(deviation)

    match recipe.initialisation:
        case "wildml":
            glorot = (6 / sum(output)) ** 0.5
            filters, filter_bias = truncated_normal(0.1, taps), uniform(0.1, 0.1, biases)
            weights, bias = uniform(-glorot, glorot, output), uniform(0.1, 0.1, output[1:])
        case "one-hot":
            filters, filter_bias = truncated_normal(0.02, taps), uniform(0, 0.01, biases)
            weights, bias = truncated_normal(0.5, output), uniform(0, 0.01, output[1:])
        case "kim":
            filters, filter_bias = uniform(-0.01, 0.01, taps), uniform(0, 0, biases)
            weights, bias = uniform(0, 0, output), uniform(0, 0, output[1:])
        case _:
            inputs = np.repeat(recipe.widths, recipe.widths)[:, None, None] * dimensions
            filters = uniform(-1, 1, taps) / np.sqrt(inputs, dtype=np.float32)
            filter_bias, bias = uniform(0, 0, biases), uniform(0, 0, output[1:])
            weights = uniform(-1, 1, output) / np.float32(output[0] ** 0.5)
    if embedding is None:
        filters[:, :, 0] = 0  # padding is a row of zeros
    return Network(recipe.widths, recipe.padding, embedding, filters, filter_bias, weights, bias)
