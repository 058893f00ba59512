"""The training loop: which texts each step sees, at what rate, and when to stop."""

import math
from collections.abc import Iterator

import numpy as np

from sentcnn.errors import TrainingError
from sentcnn.native.arrays import Floats, Longs
from sentcnn.network.weights import Network
from sentcnn.progress import Progress
from sentcnn.text.tokenizer import Tokens
from sentcnn.training.learner import Learner
from sentcnn.training.recipe import Recipe
from sentcnn.training.targets import Targets

_WARM_UP = 0.05
_JOIN_AT = 0.8  # the held-out rows join for the last fifth of the steps
_LATE_COPIES = 2  # and are then seen this much more often, to catch up
_DIVERGED = 100  # times the loss of guessing


class Schedule:
    """Runs a learner. Each way to train returns the network and its scores for the `held` rows."""

    def __init__(
        self,
        learner: Learner,
        tokens: Tokens,
        targets: Targets,
        noise: Longs,  # rows of gibberish, of which each epoch draws a few
        recipe: Recipe,
        random: np.random.Generator,
        progress: Progress,
    ) -> None:
        assert recipe.batch_size
        assert recipe.epochs
        self._learner, self._tokens, self._targets = learner, tokens, targets
        self._recipe, self._random, self._progress = recipe, random, progress
        self._batch_size, self._epochs = recipe.batch_size, recipe.epochs
        self._noise = noise
        self._step = self._total = 0
        labels = targets.label_count
        guessing = targets.label_weights.sum() if targets.multi_label else math.log(labels)
        self._worst_loss = _DIVERGED * (1 + guessing) * max(1, targets.weights.max() / 10)

    def train_then_join(self, rows: Longs, held: Longs) -> tuple[Network, Floats]:
        """Score the held-out rows late in training, then learn from them too."""
        self._total = math.ceil(self._epochs * self._steps_in(len(rows) + len(held)))
        self._run(rows, min(math.ceil(_JOIN_AT * self._total), self._total - 1))
        scores = self._learner.scores(self._tokens, held)
        self._run(np.concatenate([rows, *[held] * _LATE_COPIES]), self._total)
        return self._learner.network(), scores

    def train_until_best(self, rows: Longs, held: Longs) -> tuple[Network, Floats]:
        """Keep the epoch that does best on the held-out rows, which are never learnt from."""
        epoch_steps = self._steps_in(len(rows))
        self._total = math.ceil(self._epochs * epoch_steps)
        best, best_step = (-math.inf, 0.0), 0
        # On little data an epoch is a handful of steps, too few to show a gain.
        patience = self._recipe.patience * max(epoch_steps, 20)
        while self._step < min(self._total, best_step + patience):
            self._run(rows, min(self._step + epoch_steps, self._total))
            scores = self._learner.scores(self._tokens, held)
            if (merit := self._merit(scores, held)) > best:
                best, best_step, result = merit, self._step, (self._learner.network(), scores)
        if self._step < self._total:
            self._progress.update("Training", self._total, self._total)
            self._progress.note(f"Stopped early, keeping epoch {best_step // epoch_steps}.")
        return result

    def _merit(self, scores: Floats, held: Longs) -> tuple[float, float]:
        """Accuracy, where there is such a thing, and then loss."""
        right = self._targets.dense(held)[np.arange(len(held)), scores.argmax(axis=1)]
        accuracy = 0 if self._targets.multi_label else right @ self._targets.weights[held]
        return float(accuracy), -self._targets.loss(scores, held)[0]

    def _steps_in(self, rows: int) -> int:
        return math.ceil(rows / self._batch_size)

    def _batches(self, rows: Longs) -> Iterator[Longs]:
        count = math.ceil(self._recipe.noise * len(rows))
        while True:
            noise = [self._random.choice(self._noise, count)] if len(self._noise) else []
            epoch = self._random.permutation(np.concatenate([rows, *noise]))
            # Batches of equal size, so that no step rests on a few left-over rows.
            yield from np.array_split(epoch, self._steps_in(len(rows)))

    def _run(self, rows: Longs, until: int) -> None:
        batches = self._batches(rows)
        while self._step < until:
            self._step += 1
            with np.errstate(all="ignore"):
                loss = self._learner.step(self._tokens, self._targets, next(batches), self._rate())
            if not loss < self._worst_loss:
                raise TrainingError(
                    f"Training diverged: the loss reached {loss:.3g} at step {self._step}. Lower "
                    f"the learning rate, which is {self._recipe.learning_rate:g}."
                )
            if self._step % 16 == 0 or self._step == until:
                self._progress.update("Training", self._step, self._total)

    def _rate(self) -> float:
        if self._recipe.schedule == "constant":
            return self._recipe.learning_rate
        rising = self._step / (_WARM_UP * self._total)
        falling = (self._total - self._step + 1) / ((1 - _WARM_UP) * self._total)
        return self._recipe.learning_rate * min(rising, falling, 1)
