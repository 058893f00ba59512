"""Every layer's input, parameters and output for a few texts.

The articles pad a batch to its longest text, so the trace does. The network never does, so windows
that exist only because of that padding are marked, and take no part in the max.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sentcnn.errors import InputError
from sentcnn.limits import MAX_LABELS
from sentcnn.model import Model
from sentcnn.native.arrays import Bools, Floats, Ints
from sentcnn.network import reference
from sentcnn.network.weights import Network, margins
from sentcnn.progress import SILENT, Progress
from sentcnn.text.strings import as_strings
from sentcnn.text.tokenizer import PAD, Tokenizer

MAX_TEXTS = 16
MAX_TOKENS = 512  # in the padded batch

Shape = tuple[int, ...]
Stage = Literal["vectors", "convolution", "relu", "local-pool", "pool", "features", "scores"]


@dataclass(frozen=True, eq=False)
class Tensor:
    """An array in the articles' shape.

    Along an axis that runs over the vocabulary, `values` keeps only the tokens of the traced texts.
    """

    shape: Shape
    values: Floats


@dataclass(frozen=True, eq=False)
class Layer:
    name: str
    stage: Stage
    inputs: tuple[str, ...]  # the names of earlier layers, or "ids"
    operation: str
    output: Tensor  # its first axis is the texts
    parameters: Mapping[str, Tensor] = field(default_factory=dict)
    # For a layer with a row at each position: which tokens each row covers, as (rows, tokens).
    # A position outside the batch is a row of zeros.
    positions: Ints | None = None
    left_out: Bools | None = None  # (texts, rows): not seen by the max over time

    @property
    def shape(self) -> Shape:
        return self.output.shape

    @property
    def values(self) -> Floats:
        return self.output.values

    @property
    def grid(self) -> Floats:
        """The values as (texts, rows, columns)."""
        rows = 1 if self.positions is None else len(self.positions)
        return self.values.reshape(len(self.values), rows, -1)


@dataclass(frozen=True, eq=False)
class Trace:
    model: Model
    texts: list[str]
    tokens: list[list[str]]  # not padded; an unknown word is spelt out, though its id is 0
    vocabulary: dict[str, int]  # the entries that these texts use, in order of id
    vocabulary_size: int
    ids: Ints  # (texts, length), padded with 0
    known: list[bool]  # whether a text has a known token; one with none scores only a bias
    layers: list[Layer]
    terms: list[dict[str, Floats]]  # for each text, what each token and pair adds to the scores
    scores: Floats  # (texts, labels): `model.decision_function(texts)`

    def layer(self, name: str) -> Layer:
        return {layer.name: layer for layer in self.layers}[name]

    def as_dict(self) -> dict[str, Any]:
        """Ready for JSON. Parameters are given by shape alone."""
        layers = [
            {
                "name": layer.name,
                "shape": list(layer.shape),
                "inputs": list(layer.inputs),
                "operation": layer.operation,
                "parameters": {name: list(t.shape) for name, t in layer.parameters.items()},
                **({} if layer.left_out is None else {"left_out": layer.left_out.tolist()}),
                "values": layer.values.tolist(),
            }
            for layer in self.layers
        ]
        return {
            "texts": self.texts,
            "tokens": self.tokens,
            "vocabulary": self.vocabulary,
            "vocabulary_size": self.vocabulary_size,
            "ids": self.ids.tolist(),
            "labels": self.model.labels,
            "scores": self.scores.tolist(),
            "layers": layers,
        }


def trace(model: Model, texts: Iterable[str], pool_size: int | None = None) -> Trace:
    """Follow up to MAX_TEXTS texts, of MAX_TOKENS tokens in all once padded, through a model.

    With `pool_size`, also take the max over each run of that many windows. Nothing reads it.
    """
    if pool_size is not None:
        _check_count("pool_size", pool_size, 1, MAX_TOKENS)
    strings = as_strings(texts)
    tokenizer, network = model.tokenizer, model.network
    own = _encode(tokenizer, strings)
    length = max(map(len, own))
    ids = np.array([np.pad(text, (0, length - len(text))) for text in own])
    known = [bool((text > 2 * tokenizer.markers).any()) for text in own]
    passes = [reference.forward(network, *text) for text in zip(own, known, strict=True)]

    first = 1 if network.embedding is None else 0  # id 0 has no column, but one must be left
    used = np.union1d(ids, [0] if ids.any() else [0, first])[first:].astype(np.int32)
    layers = [_vectors(network, ids, used)]
    convolutions = list(_convolutions(network, ids, used, passes, known, layers[0].name))
    rectified = list(map(_relu, convolutions))
    pooled = list(map(_pool, rectified))
    layers += convolutions + rectified
    layers += [_local_pool(layer, pool_size) for layer in rectified if pool_size]
    layers += pooled + list(_features(model, pooled))
    layers += list(_scores(model, strings, passes, known, layers[-1].name))
    return Trace(
        model,
        strings,
        [_spell(tokenizer, *text) for text in zip(strings, own, strict=True)],
        {tokenizer.vocabulary[token]: token for token in used.tolist()},
        network.token_count - first,
        ids,
        known,
        layers,
        [_terms(model, text) if seen else {} for text, seen in zip(own, known, strict=True)],
        layers[-2].values,
    )


def untrained(
    texts: Iterable[str],
    preset: str = "default",
    labels: int = 2,
    seed: int = 0,
    progress: Progress = SILENT,
    **settings: Any,
) -> Model:
    """A preset's network as training on these texts would start it, for `trace`.

    Words are numbered as they first occur. `settings` are fields of `Recipe`, such as `filters`.
    """
    from sentcnn.training.presets import choose_recipe
    from sentcnn.training.start import start

    _check_count("labels", labels, 2, MAX_LABELS)
    _check_count("seed", seed, 0, 2**64)
    recipe, strings = choose_recipe(preset, **settings), as_strings(texts)
    _encode(Tokenizer(punctuation=recipe.punctuation), strings)  # refuse before any download
    recipe, random = recipe.adapted_to(len(strings)), np.random.default_rng(seed)
    tokenizer, network = start(strings, labels, recipe, random, progress, in_order=True)
    names = tuple(f"label {number:0{len(str(labels))}}" for number in range(1, labels + 1))
    info = {"preset": preset, "untrained": True, "recipe": {"dropout": recipe.dropout}}
    return Model(tokenizer, network, names, info=info)


def _check_count(name: str, value: Any, least: int, most: int) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(f"{name} is {value!r}. Give a whole number from {least} to {most:,}.")


def _encode(tokenizer: Tokenizer, texts: list[str]) -> list[Ints]:
    if not 1 <= len(texts) <= MAX_TEXTS:
        raise InputError(f"There are {len(texts):,} texts. Trace from 1 to {MAX_TEXTS} at a time.")
    own = tokenizer.encode(texts).split()
    length = max(map(len, own))
    if not length:
        raise InputError("The texts have no token to trace. Give a text with a word in it.")
    if len(own) * length > MAX_TOKENS:
        size = f"The text has {length:,} tokens"
        if len(own) > 1:
            size = f"{len(own)} texts padded to {length:,} tokens make {len(own) * length:,}"
        raise InputError(f"{size}, and a trace holds {MAX_TOKENS}. Trace fewer or shorter texts.")
    return own


def _spell(tokenizer: Tokenizer, text: str, ids: Ints) -> list[str]:
    words = next(tokenizer.words([text]))
    pieces = zip(words, tokenizer.encode(words).split(), strict=True)
    unknown = (word for word, found in pieces for token in found if not token)
    return [tokenizer.vocabulary[token] if token else next(unknown, PAD) for token in ids]


def _whole(values: Floats) -> Tensor:
    return Tensor(values.shape, values)


def _vectors(network: Network, ids: Ints, used: Ints) -> Layer:
    positions = np.arange(ids.shape[1], dtype=np.int32)[:, None]
    if network.embedding is None:
        rows = (ids[..., None] == used).astype(np.float32)
        output = Tensor((*ids.shape, network.token_count - 1), rows)
        operation = "Put a one in each token's column. Id 0 has no column, so its row is all zeros."
        return Layer("one-hot", "vectors", ("ids",), operation, output, positions=positions)
    return Layer(
        "embedding",
        "vectors",
        ("ids",),
        "Look up each id's row of the vectors. The last axis is the one input channel.",
        _whole(network.embedding[ids][..., None]),
        {"vectors": Tensor(network.embedding.codes.shape, network.embedding[used])},
        positions,
    )


def _convolutions(
    network: Network,
    ids: Ints,
    used: Ints,
    passes: Sequence[reference.Activations],
    known: Sequence[bool],
    source: str,
) -> Iterator[Layer]:
    """The first article convolves an image one column wide, and the second a sequence."""
    in_batch = [reference.convolve(network, text) for text in ids]
    for row, filters in enumerate(network.filters_by_width()):
        width, count, dimensions = filters.shape
        values = np.array([outputs[row] for outputs in in_batch])  # (texts, windows, filters)
        left_out = np.ones(values.shape[:2], bool)
        for text, alone in enumerate(activations.convolved[row] for activations in passes):
            values[text, : len(alone)] = alone  # the same but for the last bits
            left_out[text, : len(alone)] = not known[text]
        weights = filters.transpose(0, 2, 1)
        if network.embedding is None:
            taps = Tensor((width, dimensions - 1, count), weights[:, used])
        else:
            taps, values = _whole(weights[:, :, None]), values[:, :, None]
        before, after = margins(width, network.padding)
        starts = np.arange(values.shape[1], dtype=np.int32) - before
        zeros = max(before + after, width - ids.shape[1])
        rows = f"{ids.shape[1]} + {zeros}" if zeros else f"{ids.shape[1]}"
        repeats = network.widths[: row + 1].count(width)
        yield Layer(
            f"conv-{width}" + (f".{repeats}" if repeats > 1 else ""),
            "convolution",
            (source,),
            "Multiply each window by each filter, sum, and add the filter's bias. With "
            f"{network.padding} padding there are {rows} - {width} + 1 = {len(starts)} windows.",
            _whole(values),
            {"filters": taps, "bias": _whole(network.filter_bias[row])},
            np.add.outer(starts, np.arange(width, dtype=np.int32)),
            left_out,
        )


def _after(source: Layer, stage: Stage, operation: str, values: Floats, **rest: Any) -> Layer:
    name = f"{stage}-{source.name.rpartition('-')[2]}"
    return Layer(name, stage, (source.name,), operation, _whole(values), **rest)


def _relu(source: Layer) -> Layer:
    layer = _after(source, "relu", "Replace negative values by 0.", np.maximum(source.values, 0))
    return replace(layer, positions=source.positions, left_out=source.left_out)


def _seen(rectified: Layer) -> Floats:
    """After ReLU, zero is as good as absent to a max."""
    assert rectified.left_out is not None
    return (rectified.grid * ~rectified.left_out[..., None]).reshape(rectified.shape)


def _local_pool(source: Layer, size: int) -> Layer:
    assert source.positions is not None
    assert source.left_out is not None
    windows, width = source.positions.shape
    size = min(size, windows)
    return _after(
        source,
        "local-pool",
        f"Keep each filter's largest value in each run of {size} of the {windows} windows, "
        "skipping any that are left out. No later layer reads this.",
        sliding_window_view(_seen(source), size, axis=1).max(axis=-1),
        positions=source.positions[: windows - size + 1, :1] + np.arange(width + size - 1),
        left_out=sliding_window_view(source.left_out, size, axis=1).all(axis=-1),
    )


def _pool(source: Layer) -> Layer:
    peaks = _seen(source).max(axis=1, keepdims=source.values.ndim == 4)
    return _after(
        source, "pool", "Keep each filter's largest value over the text's windows.", peaks
    )


def _features(model: Model, pooled: Sequence[Layer]) -> Iterator[Layer]:
    joined = np.concatenate([layer.values for layer in pooled], axis=-1)
    flat = _whole(joined.reshape(len(joined), -1))
    inputs = tuple(layer.name for layer in pooled)
    yield Layer("concat", "features", inputs, "Join along the last axis.", _whole(joined))
    last = "concat"
    if joined.ndim > 2:
        yield Layer("flatten", "features", (last,), "Drop the axes of length 1.", flat)
        last = "flatten"
    if share := model.info.get("recipe", {}).get("dropout"):
        operation = f"In training, zero a random {share:.0%} of the features. Here, pass them all."
        yield Layer("dropout", "features", (last,), operation, flat)


def _scores(
    model: Model,
    texts: list[str],
    passes: Sequence[reference.Activations],
    known: list[bool],
    features: str,
) -> Iterator[Layer]:
    network, inputs = model.network, [features]
    operation = "Multiply the features by the weights, and add the bias"
    if network.terms:
        yield Layer(
            "terms",
            "scores",
            ("ids",),
            "Sum a row of weights for each token and each pair of neighbours, and divide by the "
            "square root of the text's length.",
            _whole(np.array([activations.terms for activations in passes])),
            {"weights": Tensor(network.terms.weights.codes.shape, np.empty(0, np.float32))},
        )
        inputs, operation = [features, "terms"], f"{operation} and the terms"
    floats = np.array([activations.scores for activations in passes], np.float32)
    parameters = {"weights": _whole(network.output), "bias": _whole(network.output_bias)}
    if not all(known):
        parameters["blank"] = _whole(network.bias_for(known=False))
        operation += '. A text with no known token scores "blank" instead'
    yield Layer("output", "scores", tuple(inputs), f"{operation}.", _whole(floats), parameters)

    scores = model.decision_function(texts)
    operation = (
        "Do all of the above as the model does, from a table of 8-bit entries. Rounding moves "
        f"these scores by up to {np.abs(scores - floats).max():.2g} from the output layer's."
    )
    yield Layer("folded", "scores", ("ids",), operation, _whole(scores))
    name, operation = "softmax", "Exponentiate the scores, and scale them to add up to 1."
    if model.multi_label:
        name, operation = "sigmoid", "Turn each score into a probability: 1 / (1 + exp(-score))."
    yield Layer(name, "scores", ("folded",), operation, _whole(model.predict_proba(texts)))


def _terms(model: Model, ids: Ints) -> dict[str, Floats]:
    """The parts of `reference.add_terms`, by name."""
    terms, spelt = model.network.terms, model.tokenizer.vocabulary
    if terms is None:
        return {}
    rows, factors = reference.count_terms(model.network, ids)
    names = (f"{spelt[a]} {spelt[b]}" if a else spelt[b] for a, b in terms.pairs[rows].tolist())
    return dict(zip(names, terms.weights[rows] * factors[:, None], strict=True))
