"""A teacher's scores on disk, under a hash of all that they depend on. No text is stored."""

import contextlib
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import constants
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from sentcnn.errors import DataError
from sentcnn.files import atomic_path
from sentcnn.native.arrays import Floats

_VERSION = 1  # changes whenever the same inputs would give other scores


def place_for(*inputs: Any) -> Path:
    """The file for the result of these inputs: arrays, and whatever JSON can hold."""
    spelt = json.dumps([_VERSION, *inputs], default=lambda a: hashlib.sha256(a).hexdigest())
    name = hashlib.sha256(spelt.encode()).hexdigest()
    return Path(constants.HF_ASSETS_CACHE, "sentcnn", "teacher", name)


def read(place: Path) -> Floats | None:
    with contextlib.suppress(OSError, KeyError, SafetensorError):
        return np.asarray(load_file(place)["scores"], np.float32)
    return None


def write(place: Path, scores: Floats) -> None:
    with contextlib.suppress(OSError, DataError, SafetensorError):  # the cache only saves time
        place.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(place) as scratch:
            save_file({"scores": np.ascontiguousarray(scores)}, scratch)
