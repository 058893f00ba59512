"""The input embedding of a model on the Hugging Face hub, read without torch and cached."""

import contextlib
import io
import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import constants
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save_file

from sentcnn.errors import DataError, VectorsError
from sentcnn.files import atomic_path
from sentcnn.native.arrays import Floats
from sentcnn.progress import Progress
from sentcnn.text.tokenizer import CONTINUES
from sentcnn.vectors.table import Vectors, fit_vectors

_CACHE_VERSION = 1  # changes whenever the same source would give other vectors
_EMBEDDING = re.compile(r"(word_embeddings|embed_tokens|tok_embeddings|wte|shared)\.weight$")


def hub_vectors(name: str, dimensions: int, progress: Progress) -> Vectors:
    """The vectors of the hub model with this id, or of a folder that holds such a model."""
    if Path(name).is_dir():
        return _read_model(name, dimensions, progress)
    stem = re.sub(r"[^\w.-]", "--", name)
    cached = Path(constants.HF_ASSETS_CACHE, "sentcnn", f"{stem}-{dimensions}-v{_CACHE_VERSION}")
    with contextlib.suppress(OSError, SafetensorError):
        saved = load_file(cached)
        keys = tuple(saved["keys"].tobytes().decode().split("\n"))
        return Vectors(keys, saved["codes"], saved["scales"], True, bool(saved["accents"][0]))
    vectors = _read_model(name, dimensions, progress)
    tensors: dict[str, Any] = {
        "keys": np.frombuffer("\n".join(vectors.keys).encode(), np.uint8),
        "codes": np.ascontiguousarray(vectors.codes),
        "scales": vectors.scales,
        "accents": np.array([vectors.accents]),
    }
    with contextlib.suppress(OSError, DataError, SafetensorError):  # the cache only saves time
        cached.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(cached) as scratch:
            save_file(tensors, scratch)
    return vectors


def _read_model(name: str, dimensions: int, progress: Progress) -> Vectors:
    try:
        tokenizer = json.loads(_fetch(name, "tokenizer.json", progress).read_bytes())
        tokens = _read_tokens(tokenizer)
        matrix = _read_embedding(_fetch(name, "model.safetensors", progress))
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        raise VectorsError(
            f"Cannot read vectors from {name}: {error}. It needs a tokenizer.json, and a "
            "model.safetensors with an input embedding."
        ) from error
    normalizer = tokenizer.get("normalizer") or {}
    stripped = normalizer.get("strip_accents")
    accents = not (normalizer.get("lowercase", False) if stripped is None else stripped)
    return fit_vectors(tokens[: len(matrix)], matrix, dimensions, pieces=True, accents=accents)


def _fetch(name: str, filename: str, progress: Progress) -> Path:
    if Path(name).is_dir():
        return Path(name, filename)
    from huggingface_hub import hf_hub_download
    from tqdm import tqdm

    class Reporter(tqdm):  # type: ignore[misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            options.pop("name", None)
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": False})

        def display(self, *_: Any, **__: Any) -> None:
            progress.update(f"Downloading {filename}", self.n, self.total)

    try:
        return Path(hf_hub_download(name, filename, tqdm_class=Reporter))
    except Exception as error:  # the hub's client passes on whatever its transport raises
        reason = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise VectorsError(
            f"Cannot download the vectors ({filename} of {name}): {reason}. Check the name and the "
            'connection, or train without them: --vectors none (vectors="none" in Python).'
        ) from error


def _read_embedding(path: Path) -> Floats:
    import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)

    with safe_open(path, "np") as file:
        for key in file.keys():  # noqa: SIM118
            if key == "embeddings" or _EMBEDDING.search(key):
                return np.asarray(file.get_tensor(key), np.float32)
    raise ValueError("none of its tensors is named like an embedding")


def _read_tokens(tokenizer: dict[str, Any]) -> list[str]:
    """The tokens by id, in WordPiece's spelling: `##` marks one that continues a word."""
    model = tokenizer["model"]
    if isinstance(model["vocab"], list):
        tokens = [token for token, _ in model["vocab"]]
    else:
        tokens = [""] * (max(model["vocab"].values()) + 1)
        for token, index in model["vocab"].items():
            tokens[index] = token
    if model.get("continuing_subword_prefix") == CONTINUES:
        return tokens
    if "ByteLevel" in json.dumps(tokenizer.get("pre_tokenizer")):
        # Each byte is spelt as itself if printable, and otherwise as a letter from U+0100 on.
        hidden = [*range(33), *range(127, 161), 173]
        table = {256 + place: byte for place, byte in enumerate(hidden)}
        spelt = (token.translate(table).encode("latin-1", "replace") for token in tokens)
        tokens = [token.decode(errors="replace") for token in spelt]
        tokens = ["" if "\ufffd" in token else token for token in tokens]
    return [token[1:] if token.startswith(("▁", " ")) else CONTINUES + token for token in tokens]
