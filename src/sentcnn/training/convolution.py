"""The trainable front of the network: from a batch of token ids to each filter's peak, and back."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np

from sentcnn.native.arrays import Floats, Longs, aligned_zeros, padded, round_up
from sentcnn.native.threads import for_each
from sentcnn.network import gradients, product
from sentcnn.network.gradients import Batch
from sentcnn.network.product import BLOCK, SPAN, TILE
from sentcnn.network.weights import Embedding, Network, window_table
from sentcnn.text.tokenizer import Tokens
from sentcnn.training.optimisers import Optimiser, token_optimiser
from sentcnn.training.recipe import Recipe

Task = Callable[[], None]


def _shares(count: int, threads: int) -> list[tuple[int, int]]:
    parts = min(count, threads)
    return list(pairwise(count * part // parts for part in range(parts + 1)))


class Convolution(ABC):
    """Peaks are (texts, widths * filters), with filters padded to whole blocks by zeros."""

    def __init__(self, network: Network, recipe: Recipe) -> None:
        self._windows = window_table(network.widths, network.padding)
        self._gap = max(network.widths)
        self._shape = network.filters.shape
        self._filter_count = round_up(self._shape[1], BLOCK)
        self._bias = padded(network.filter_bias, (len(network.widths), self._filter_count)).ravel()
        self._bias_optimiser = Optimiser(self._bias, recipe.optimiser)
        self._places = np.zeros(network.token_count, np.int32)

    def forward(self, tokens: Tokens, texts: Longs, dropout: float = 0.0, seed: int = 0) -> Floats:
        size = int((tokens.offsets[texts + 1] - tokens.offsets[texts]).sum())
        batch = Batch(
            np.empty(size + self._gap * (len(texts) + 1), np.int32),
            np.empty((len(texts), 2), np.int64),
            np.zeros(size + 1, np.int32),
        )
        distinct = gradients.gather_batch(
            *tokens, texts, self._gap, dropout, seed, self._places, batch
        )
        self._batch = Batch(batch.ids, batch.bounds, batch.tokens[:distinct])
        self._peaks = np.empty((len(texts), len(self._bias)), np.float32)
        self._winners = np.empty(self._peaks.shape, np.int32)
        self._convolve()
        return self._peaks

    def backward(self, d_peaks: Floats, rate: float, step: int, meanwhile: Task) -> None:
        """Update the weights, given the gradient of the last `forward`'s peaks.

        The first thread to finish its share runs `meanwhile`.
        """
        d_bias = np.zeros_like(self._bias)
        gradients.through_relu(d_peaks, self._peaks, d_bias)
        self._bias_optimiser.update(d_bias, rate, step)
        shares = self._updates(d_peaks, rate, step)
        for_each(operator.call, [*shares, meanwhile], len(shares))

    def bias(self) -> Floats:
        return self._bias.reshape(-1, self._filter_count)[:, : self._shape[1]].copy()

    @abstractmethod
    def weights(self) -> tuple[Embedding | None, Floats]:
        """A copy of the embedding and the filters, as a `Network` holds them."""

    @abstractmethod
    def _convolve(self) -> None: ...

    @abstractmethod
    def _updates(self, d_peaks: Floats, rate: float, step: int) -> list[Task]:
        """What is left of the update, as a task for each thread."""


class OneHotConvolution(Convolution):
    """Each token has its own weight in each tap of each filter. No one-hot tensor is built."""

    def __init__(self, network: Network, recipe: Recipe) -> None:
        super().__init__(network, recipe)
        blocks = product.in_blocks(network.filters, network.token_count)
        self._entries = np.ascontiguousarray(blocks.transpose(3, 0, 1, 2))
        self._optimiser = token_optimiser(
            self._entries, recipe.optimiser, recipe, recipe.weight_decay
        )

    def weights(self) -> tuple[None, Floats]:
        self._optimiser.catch_up()
        return None, product.from_blocks(self._entries.transpose(1, 2, 3, 0), *self._shape[1:])

    def _convolve(self) -> None:
        self._optimiser.catch_up(self._batch.tokens)
        entries = self._entries[self._batch.tokens]
        gradients.convolve_one_hot(
            self._batch, entries, self._bias, self._windows, self._peaks, self._winners
        )

    def _updates(self, d_peaks: Floats, rate: float, step: int) -> list[Task]:
        tokens = self._batch.tokens
        d_entries = np.zeros((len(tokens), *self._entries.shape[1:]), np.float32)
        active = np.empty(self._filter_count + 1, np.int32)
        gradients.one_hot_gradient(
            self._batch, self._windows, d_peaks, self._winners, active, d_entries
        )
        # Token 0 stays zeros.
        return [partial(self._optimiser.update, d_entries[1:], rate, step, tokens[1:])]


class EmbeddedConvolution(Convolution):
    """Filters over token vectors. Threads share out the blocks of filters."""

    def __init__(
        self, network: Network, embedding: Embedding, recipe: Recipe, threads: int
    ) -> None:
        super().__init__(network, recipe)
        self._dimensions = round_up(self._shape[2], SPAN)
        self._filters = product.in_blocks(network.filters, self._dimensions)
        self._d_filters = aligned_zeros(self._filters.shape)
        self._filter_optimiser = Optimiser(self._filters, recipe.optimiser, recipe.weight_decay)
        self._blocks = _shares(len(self._filters), threads)
        self._packing = [product.packing_scratch(self._dimensions) for _ in self._blocks]

        shape = (network.token_count, self._dimensions)
        self._frozen = None if recipe.embedding != "frozen" else embedding
        if self._frozen:
            self._vectors, self._scales = padded(embedding.codes, shape), embedding.scales
        else:
            self._vectors, self._scales = padded(embedding[:], shape), np.ones(shape[0], np.float32)
            optimiser = recipe.embedding_optimiser or recipe.optimiser
            self._vector_optimiser = token_optimiser(self._vectors, optimiser, recipe)
            self._vector_speed = (
                recipe.embedding_rate or recipe.learning_rate
            ) / recipe.learning_rate
        self._reserve(1)

    def weights(self) -> tuple[Embedding, Floats]:
        if not self._frozen:
            self._vector_optimiser.catch_up()
        embedding = self._frozen or Embedding.rounded(self._vectors[:, : self._shape[2]])
        return embedding, product.from_blocks(self._filters, *self._shape[1:])

    def _reserve(self, tokens: int) -> None:
        capacity = round_up(tokens, TILE)
        self._rows = aligned_zeros((capacity, self._dimensions), np.int16)
        self._row_units = aligned_zeros((capacity,))
        self._d_rows = aligned_zeros((capacity, self._dimensions))
        self._entries = [aligned_zeros((capacity, self._gap * BLOCK)) for _ in self._blocks]

    def _convolve(self) -> None:
        batch = self._batch
        if len(batch.tokens) > len(self._rows):
            self._reserve(2 * len(batch.tokens))
        if not self._frozen:
            self._vector_optimiser.catch_up(batch.tokens)
        product.round_rows(self._vectors, self._scales, batch.tokens, self._rows, self._row_units)

        def convolve(part: int) -> None:
            gradients.convolve(
                batch,
                self._rows,
                self._row_units,
                self._filters,
                self._bias,
                self._windows,
                *self._blocks[part],
                *self._packing[part],
                self._entries[part],
                self._peaks,
                self._winners,
            )

        for_each(convolve, range(len(self._blocks)), len(self._blocks))

    def _updates(self, d_peaks: Floats, rate: float, step: int) -> list[Task]:
        batch, threads = self._batch, len(self._blocks)
        won = (self._windows, d_peaks, self._winners)

        def differentiate_vectors(spans: tuple[int, int]) -> None:
            active = np.empty(self._filter_count + 1, np.int32)
            first, last = spans[0] * SPAN, spans[1] * SPAN
            gradients.embedding_gradient(
                batch, self._filters, *won, first, last, active, self._d_rows
            )

        def update(part: int) -> None:
            tally = gradients.tally_for(batch)
            first, last = self._blocks[part]
            gradients.filter_gradient(
                batch, self._rows, self._row_units, *won, first, last, tally, self._d_filters
            )
            blocks = self._filter_optimiser.all_rows[first:last]
            self._filter_optimiser.update(self._d_filters[first:last], rate, step, blocks)
            if not self._frozen:
                count = len(batch.tokens) - 1  # token 0 stays zeros
                mine = slice(1 + count * part // threads, 1 + count * (part + 1) // threads)
                self._vector_optimiser.update(
                    self._d_rows[mine], rate * self._vector_speed, step, batch.tokens[mine]
                )

        if not self._frozen:  # before the filters move
            for_each(differentiate_vectors, _shares(self._dimensions // SPAN, threads), threads)
        return [partial(update, part) for part in range(threads)]
