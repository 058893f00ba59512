"""A fast sentence classifier that shows which phrases decided each answer.

>>> model = sentcnn.train(texts, labels)
>>> model.predict(["Where is my parcel?"])

Each name is imported when first used, so that a program pays only for what it calls.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sentcnn.errors import SentcnnError

if TYPE_CHECKING:
    from sentcnn.estimator import TextCNNClassifier
    from sentcnn.model import Explanation, Model, Phrase, load
    from sentcnn.training.api import train

__all__ = ["Explanation", "Model", "Phrase", "SentcnnError", "TextCNNClassifier", "load", "train"]

_HOMES = {
    "Explanation": "model",
    "Model": "model",
    "Phrase": "model",
    "TextCNNClassifier": "estimator",
    "load": "model",
    "train": "training.api",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in ("analysis", "export", "spark"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
