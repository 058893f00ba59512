"""Every hyperparameter. This module imports nothing heavy, for `--help`."""

import math
import os
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any, Literal, get_args

from sentcnn.errors import InputError
from sentcnn.limits import MAX_DIMENSIONS, MAX_FILTERS, MAX_VOCABULARY, MAX_WIDTH

OptimiserName = Literal["adam", "momentum", "adadelta", "adagrad"]
_ABOVE_ZERO = math.ulp(0)


def _setting(default: Any, purpose: str, least: float = 0, most: float = math.inf) -> Any:
    return field(default=default, metadata={"help": purpose, "range": (least, most)})


@dataclass(frozen=True)
class Recipe:
    """How to train. Where a setting is None, `adapted_to` chooses it from the data's size."""

    # Tokens and vectors
    vectors: str = _setting("auto", "Pretrained vectors: auto, none, a hub model's id or a file.")
    dimensions: int = _setting(
        256, "Size of a token's vector; pretrained ones are reduced to it.", 1, MAX_DIMENSIONS
    )
    embedding: Literal["frozen", "tuned", "multichannel", "one-hot"] | None = _setting(
        None, "Keep the vectors, train them, sum one copy of each, or use one-hot words."
    )
    vector_scale: float | None = _setting(
        None, "Root mean square of the vectors at first.", _ABOVE_ZERO
    )
    equal_lengths: bool = _setting(True, "Scale every pretrained vector to the same length.")
    min_count: int | None = _setting(
        None, "Rows that must have a new word for it to get a vector.", 1
    )
    max_vocabulary: int = _setting(
        200_000, "Most words to take from the training texts.", 1, MAX_VOCABULARY // 2
    )
    punctuation: bool = _setting(True, "Keep punctuation, symbols and emoji as tokens.")
    markers: bool = _setting(True, "Add start and end tokens to each text.")

    # The network
    widths: tuple[int, ...] = _setting((1, 2, 3), "Tokens in each filter's window.", 1, MAX_WIDTH)
    filters: int = _setting(128, "Filters of each width.", 1, MAX_FILTERS)
    padding: Literal["valid", "same", "wide"] = _setting(
        "wide", "How far windows reach past a text's ends."
    )
    terms: bool = _setting(True, "Add a linear model of tokens and token pairs to the scores.")
    initialisation: Literal["default", "wildml", "one-hot", "kim"] = _setting(
        "default", "Whose starting weights to use."
    )

    # Regularisation
    dropout: float | None = _setting(
        None, "Share of the pooled features dropped in a step.", 0, 0.99
    )
    token_dropout: float = _setting(0.0, "Share of the tokens blanked in a step.", 0, 0.99)
    label_smoothing: float = _setting(0.0, "Share of a target spread over all labels.", 0, 0.99)
    noise: float = _setting(
        0.03, "Gibberish to learn to be unsure of, as a share of the rows.", 0, 1
    )
    weight_decay: float = _setting(
        1.0,
        "Decoupled decay of the filters and the output layer; less in a run of over 1,000 steps.",
    )
    l2: float = _setting(0.0, "L2 penalty on the output layer.")
    max_norm: float = _setting(0.0, "Longest that a label's output weights may be; 0 for no limit.")

    # Optimisation
    optimiser: OptimiserName = _setting("adam", "The update rule.")
    learning_rate: float = _setting(3e-3, "The optimiser's rate.", _ABOVE_ZERO)
    embedding_optimiser: OptimiserName | None = _setting(
        None, "The update rule for tuned vectors, if not the same."
    )
    embedding_rate: float | None = _setting(
        None, "The rate for tuned vectors, if not the same.", _ABOVE_ZERO
    )
    schedule: Literal["linear", "constant"] = _setting(
        "linear", "Warm the rate up and let it fall to zero, or hold it."
    )
    batch_size: int | None = _setting(None, "Texts in a step.", 1)
    epochs: float | None = _setting(None, "Passes over the training rows.", _ABOVE_ZERO)
    early_stopping: bool = _setting(False, "Keep the best epoch, judged on the held-out rows.")
    patience: int = _setting(5, "Epochs without a gain before stopping early.", 1)
    held_out: float = _setting(0.1, "Share of rows held out to calibrate; 0 for none.", 0, 0.5)

    def __post_init__(self) -> None:
        for setting in fields(self):
            value = _checked(setting.name, getattr(self, setting.name), setting)
            object.__setattr__(self, setting.name, value)
        if self.embedding == "one-hot" and self.vectors not in ("auto", "none"):
            raise InputError(f"One-hot words take no vectors, but vectors is {self.vectors!r}.")

    def adapted_to(self, rows: int) -> "Recipe":
        """This recipe, with the settings that it leaves open chosen for this many rows."""
        batch_size = self.batch_size or (64 if rows < 30_000 else 256 if rows < 100_000 else 512)
        chosen: dict[str, Any] = {
            "batch_size": batch_size,
            "epochs": max(min(8, 2 + 400_000 / rows), 600 / math.ceil(rows / batch_size)),
            "dropout": 0.5 if rows < 1500 else 0.1,
            "min_count": 2 if rows >= TINY else 1,
            "vector_scale": 0.05 if self.vectors == "none" else 0.25,  # random ones start quiet
            "embedding": "tuned" if self.vectors == "none" else "frozen",
        }
        return replace(self, **{k: v for k, v in chosen.items() if getattr(self, k) is None})


TINY = 200  # with fewer rows than this, most useful words occur once


def _checked(name: str, value: Any, setting: Any) -> Any:
    """A setting's value as a plain Python one, if its type and range are right."""
    kinds = get_args(setting.type) if type(None) in get_args(setting.type) else (setting.type,)
    kind, (least, most) = kinds[0], setting.metadata["range"]

    def number(value: Any, kind: type) -> Any:
        wanted, word = (Integral, "a whole number") if kind is int else (Real, "a number")
        if isinstance(value, wanted) and least <= kind(value) <= most and kind(value) < math.inf:
            return kind(value)
        lower = "above 0" if least == _ABOVE_ZERO else f"from {least:,}"
        upper = "" if most == math.inf else f" to {most:,}"
        raise InputError(f"{name} is {value!r}. Give {word} {lower}{upper}.")

    if value is None and len(kinds) > 1:
        return None
    if kind in (int, float):
        return number(value, kind)
    if name == "widths":
        if not hasattr(value, "__len__") or not len(value):
            raise InputError(f"widths is {value!r}. Give one or more, such as (3, 4, 5).")
        return tuple(number(width, int) for width in value)
    if kind is str and isinstance(value, str | os.PathLike):
        return os.fspath(value)
    choices = (True, False) if kind is bool else get_args(kind)
    if value not in choices:
        wanted = ", ".join(map(str, choices)) or "a string"
        raise InputError(f"{name} is {value!r}. Give one of: {wanted}.")
    return choices[choices.index(value)]
