"""A network in training: one step of it is forward, loss, backward and update."""

import numpy as np

from sentcnn.native.arrays import Bools, Floats, Longs, padded, round_up
from sentcnn.network.gradients import drop
from sentcnn.network.product import BLOCK
from sentcnn.network.weights import Network
from sentcnn.text.tokenizer import Tokens
from sentcnn.training.convolution import Convolution, EmbeddedConvolution, OneHotConvolution
from sentcnn.training.optimisers import Optimiser
from sentcnn.training.recipe import Recipe
from sentcnn.training.targets import Targets

_TEXTS_TO_SCORE = 256


class Learner:
    def __init__(
        self, network: Network, recipe: Recipe, random: np.random.Generator, threads: int
    ) -> None:
        self._start, self._recipe, self._random = network, recipe, random
        self._convolution: Convolution = (
            OneHotConvolution(network, recipe)
            if network.embedding is None
            else EmbeddedConvolution(network, network.embedding, recipe, threads)
        )
        widths, filters = network.filter_bias.shape
        labels = len(network.output_bias)
        self._by_width = padded(
            network.output.reshape(widths, filters, labels),
            (widths, round_up(filters, BLOCK), labels),
        )
        self._output = self._by_width.reshape(-1, labels)
        self._bias = network.output_bias.copy()
        self._output_optimiser = Optimiser(
            self._output.reshape(1, -1), recipe.optimiser, recipe.weight_decay
        )
        self._bias_optimiser = Optimiser(self._bias, recipe.optimiser)
        self._dropped = round(256 * (recipe.dropout or 0))  # in 256ths: one random byte decides
        self._steps = 0

    def step(self, tokens: Tokens, targets: Targets, texts: Longs, rate: float) -> float:
        """Learn from the texts with these numbers, and return their mean loss."""
        recipe = self._recipe
        self._steps += 1
        seed = int(self._random.integers(2**62))
        peaks = self._convolution.forward(tokens, texts, recipe.token_dropout, seed)
        drop(peaks, self._keep(peaks.shape))  # (texts, widths * filters)
        boost = 256 / (256 - self._dropped)  # so that dropout preserves the mean
        scores = boost * (peaks @ self._output) + self._bias  # (texts, labels)

        loss, d_scores = targets.loss(scores, texts, recipe.label_smoothing)
        d_peaks = (boost * d_scores) @ self._output.T

        def update_output() -> None:
            with np.errstate(all="ignore"):  # divergence is reported by its loss
                self._update_output(peaks.T @ (boost * d_scores), d_scores.sum(axis=0), rate)

        self._convolution.backward(d_peaks, rate, self._steps, meanwhile=update_output)
        return loss

    def _update_output(self, d_output: Floats, d_bias: Floats, rate: float) -> None:
        recipe = self._recipe
        if recipe.l2:
            d_output, d_bias = d_output + recipe.l2 * self._output, d_bias + recipe.l2 * self._bias
        self._output_optimiser.update(d_output, rate, self._steps)
        self._bias_optimiser.update(d_bias, rate, self._steps)
        if recipe.max_norm:
            # Kim's limit is on weights that read the kept features without dropout's factor.
            limit = recipe.max_norm * (1 - self._dropped / 256)
            self._output *= limit / np.maximum(np.linalg.norm(self._output, axis=0), limit)

    def scores(self, tokens: Tokens, texts: Longs) -> Floats:
        """(texts, labels), without dropout."""
        parts = np.split(texts, range(_TEXTS_TO_SCORE, len(texts), _TEXTS_TO_SCORE))
        scores = [self._convolution.forward(tokens, part) @ self._output for part in parts]
        return np.asarray(np.concatenate(scores) + self._bias)

    def network(self) -> Network:
        """A copy of the weights as they stand."""
        embedding, filters = self._convolution.weights()
        output = self._by_width[:, : filters.shape[1]].reshape(-1, len(self._bias)).copy()
        return Network(
            self._start.widths,
            self._start.padding,
            embedding,
            filters,
            self._convolution.bias(),
            output,
            self._bias.copy(),
        )

    def _keep(self, shape: tuple[int, ...]) -> Bools:
        """Which features dropout leaves."""
        draws = self._random.bit_generator.random_raw(shape[0] * shape[1] // 8).view(np.uint8)
        return draws.reshape(shape) >= self._dropped
