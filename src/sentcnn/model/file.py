"""The model file: safetensors, with one JSON entry in its metadata. See docs/model-file.md."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from sentcnn import limits
from sentcnn.errors import DataError, InputError, ModelFileError
from sentcnn.files import StrPath, atomic_path
from sentcnn.native.arrays import Floats
from sentcnn.network.weights import Embedding, Network, Padding, Terms
from sentcnn.text.tokenizer import CONTINUES, PAD, Tokenizer

FORMAT = 1

_KEY = "sentcnn"
_OPENING = b'{"__metadata__":{"sentcnn":'  # how the header starts, after its 8-byte size
_BLANK = "0" * 64  # stands in for the checksum while that is computed
_LARGEST_WEIGHT = 1e8  # far above any trained one, and too small for a score to overflow


class Contents(NamedTuple):
    tokenizer: Tokenizer
    network: Network
    labels: tuple[Any, ...]
    thresholds: Floats | None
    info: Mapping[str, Any]


def is_model_file(path: StrPath) -> bool:
    """Whether a file begins as a model does. It may still be damaged."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(8 + len(_OPENING))[8:] == _OPENING


def check_destination(path: StrPath) -> None:
    """Refuse a place where saving a model would fail, or would lose something else."""
    target = Path(path)
    if target.is_dir() or not target.resolve().parent.is_dir():
        fault = "is a folder" if target.is_dir() else "is in a folder that does not exist"
        raise DataError(f"Cannot save the model: {path} {fault}. Choose another path.")
    if target.is_file() and target.stat().st_size and not is_model_file(target):
        raise DataError(
            f"{path} exists and is not a model, so it is not overwritten. Choose another name."
        )


def write(path: StrPath, contents: Contents) -> None:
    check_destination(path)
    with atomic_path(path) as scratch:
        scratch.write_bytes(encode(contents))


def read(path: StrPath) -> Contents:
    try:
        with Path(path).open("rb") as file:
            opening = file.read(8 + len(_OPENING))
            data = opening + file.read() if opening[8:] == _OPENING else opening
    except OSError as error:
        raise ModelFileError(f"Cannot open the model {path}: {error.strerror}.") from error
    return decode(data, str(path))


def encode(contents: Contents) -> bytes:
    tokenizer, network = contents.tokenizer, contents.network
    tensors: dict[str, Any] = {
        "vocabulary": np.frombuffer("\n".join(tokenizer.vocabulary).encode(), np.uint8),
        "filters": network.filters,
        "filter_bias": network.filter_bias,
        "output": network.output,
        "output_bias": network.output_bias,
        "blank_scores": network.bias_for(known=False),
    }
    if embedding := network.embedding:
        tensors |= {"embedding": embedding.codes, "embedding_scales": embedding.scales}
    if terms := network.terms:
        tensors |= {"term_pairs": terms.pairs, "terms": terms.weights.codes}
        tensors["term_scales"] = terms.weights.scales
    if contents.thresholds is not None:
        tensors["thresholds"] = contents.thresholds
    tensors = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    description = {
        "checksum": _BLANK,
        "format": FORMAT,
        "tensor_bytes": sum(tensor.nbytes for tensor in tensors.values()),
        "labels": contents.labels,
        "pieces": tokenizer.pieces,
        "accents": tokenizer.accents,
        "punctuation": tokenizer.punctuation,
        "widths": network.widths,
        "padding": network.padding,
        "info": dict(contents.info),
    }
    try:
        data = safetensors.numpy.save(tensors, {_KEY: json.dumps(description)})
    except TypeError as error:
        raise InputError(f"The model's info must be plain JSON values: {error}.") from error
    return data.replace(_BLANK.encode(), hashlib.sha256(data).hexdigest().encode(), 1)


def decode(data: bytes, name: str) -> Contents:
    if len(data) <= 8 or not _OPENING.startswith(data[8 : 8 + len(_OPENING)]):
        fault = "is not a sentcnn model" if data else "is empty"
        raise ModelFileError(f"{name} {fault}. Give a file that `sentcnn train` or `save` wrote.")
    again = "Copy it again, or train the model again."
    cut = ModelFileError(f"{name} is cut short: it ends after {len(data):,} bytes. {again}")
    altered = ModelFileError(f"{name} was altered after it was saved: its checksum is off. {again}")
    header_end = 8 + int.from_bytes(data[:8], "little")
    if len(data) < header_end:
        raise cut
    try:
        description = json.loads(json.loads(data[8:header_end])["__metadata__"][_KEY])
        if description["format"] > FORMAT:
            raise ModelFileError(
                f"{name} has format {description['format']}, from a newer sentcnn; this one reads "
                f"up to format {FORMAT}. Upgrade sentcnn."
            )
        if len(data) < header_end + description["tensor_bytes"]:
            raise cut
        checksum = description["checksum"].encode()
        digest = hashlib.sha256(data[:header_end].replace(checksum, _BLANK.encode(), 1))
        digest.update(memoryview(data)[header_end:])
    except ModelFileError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise altered from error
    if digest.hexdigest().encode() != checksum:
        raise altered
    try:
        return _assemble(description, safetensors.numpy.load(data))
    except (ValueError, KeyError, TypeError, SafetensorError) as error:
        raise ModelFileError(f"{name} is not a valid model: {error}. {again}") from error


def _require(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _assemble(description: dict[str, Any], tensors: dict[str, Any]) -> Contents:
    """Build the model's parts, checking everything that the kernels take on trust."""

    def tensor(name: str, dtype: type, *shape: int | None) -> Any:
        found = tensors[name]
        _require(found.dtype == dtype and found.ndim == len(shape), f"{name} has the wrong type")
        fits = all(wanted in (None, size) for wanted, size in zip(shape, found.shape, strict=True))
        _require(fits and found.size, f"{name} has the shape {found.shape}")
        if dtype is np.float32:
            _require(np.abs(found).max() < _LARGEST_WEIGHT, f"{name} is not finite")
        return found

    def embedding(name: str, scales: str, rows: int, columns: int) -> Embedding:
        return Embedding(tensor(name, np.int8, rows, columns), tensor(scales, np.float32, rows))

    vocabulary = tuple(tensor("vocabulary", np.uint8, None).tobytes().decode().split("\n"))
    tokens, labels = len(vocabulary), tuple(description["labels"])
    widths, padding = tuple(description["widths"]), description["padding"]
    _require(vocabulary[0] == PAD and tokens <= limits.MAX_VOCABULARY, "its vocabulary is wrong")
    _require("" not in vocabulary and CONTINUES not in vocabulary, "it has an empty token")
    _require(len(set(labels)) == len(labels) <= limits.MAX_LABELS, "its labels are wrong")
    _require(all(type(w) is int and 0 < w <= limits.MAX_WIDTH for w in widths), "a width is wrong")
    _require(padding in get_args(Padding), f"its padding is {padding!r}")

    one_hot = "embedding" not in tensors
    filters = tensor("filters", np.float32, sum(widths), None, tokens if one_hot else None)
    _, count, dimensions = filters.shape
    _require(one_hot or dimensions <= limits.MAX_DIMENSIONS, "it has too many dimensions")
    terms = None
    if "terms" in tensors:
        pairs = tensor("term_pairs", np.int32, None, 2)
        _require(len(pairs) <= limits.MAX_TERMS, "it has too many terms")
        _require(pairs.min() >= 0 and pairs.max() < tokens, "a term's token is out of range")
        terms = Terms(pairs, embedding("terms", "term_scales", len(pairs), len(labels)))
    network = Network(
        widths,
        padding,
        None if one_hot else embedding("embedding", "embedding_scales", tokens, dimensions),
        filters,
        tensor("filter_bias", np.float32, len(widths), count),
        tensor("output", np.float32, len(widths) * count, len(labels)),
        tensor("output_bias", np.float32, len(labels)),
        terms,
        tensor("blank_scores", np.float32, len(labels)),
    )
    flags = (bool(description[flag]) for flag in ("pieces", "accents", "punctuation"))
    thresholds = tensor("thresholds", np.float32, len(labels)) if "thresholds" in tensors else None
    return Contents(
        Tokenizer(vocabulary, *flags), network, labels, thresholds, dict(description["info"])
    )
