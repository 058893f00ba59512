"""How the teacher is fine-tuned, and how the student's recipe differs from the default."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from sentcnn.training.recipe import Recipe


@dataclass(frozen=True)
class Tuning:
    epochs: float = 3
    fewest_steps: int = 200  # a few rows need many epochs
    most_steps: int = 10_000
    batch_size: int = 32
    rate_by_width: float = 0.04  # over the encoder's width: 1e-4 for a small one, 5e-5 for a base
    lowest_rate: float = 0.4  # the first layer's, as a share of the last's
    frozen: float = 0.25  # the share of the layers, from the first, that stay as they are
    head_rate: float = 2e-3

    def steps(self, rows: int) -> int:
        steps = math.ceil(self.epochs * math.ceil(rows / self.batch_size))
        return min(max(steps, self.fewest_steps), self.most_steps)


TUNING = Tuning()
TEMPERATURE = 2.0  # softer targets tell the student how the teacher ranks the other labels

# So many texts are enough to learn wider windows and tune the vectors, and need little restraint.
_STUDENT: dict[str, Any] = {
    "widths": (1, 2, 3, 5),
    "embedding": "tuned",
    "dropout": 0.05,
    "weight_decay": 0.01,
    "learning_rate": 2e-3,
}

MOST_MADE_UP = 10_000_000
_MADE_UP, _MADE_UP_A_TEXT, _MOST_SCORES = 250_000, 200, 20_000_000


def as_student(recipe: Recipe, given: Mapping[str, Any]) -> Recipe:
    """The default recipe for learning from a teacher. Settings that were given stay."""
    return replace(recipe, **{k: v for k, v in _STUDENT.items() if given.get(k) is None})


def made_up_count(sources: int, labels: int) -> int:
    return min(_MADE_UP, _MADE_UP_A_TEXT * sources, _MOST_SCORES // labels)


def copies(rows: int, added: int) -> int:
    """How often an epoch shows each real row, so that the teacher's texts do not drown them."""
    return max(1, added // (10 * rows))
