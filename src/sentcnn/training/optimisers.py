"""Optimisers that update some rows of a matrix: all of a layer's, or the batch's tokens'."""

import numpy as np

from sentcnn.native.arrays import Floats, Ints, Longs, aligned_zeros
from sentcnn.native.compiler import inline, kernel
from sentcnn.training.recipe import OptimiserName, Recipe

_F = np.float32
_TINY = _F(1e-30)  # keeps a decaying average out of the subnormal range, which is slow
_COASTING = 128  # steps after which a millionth of a velocity is left
_TYPICAL_DELAY = 10  # steps from a gradient to the mean of the moves that it causes


@kernel
def _adam(
    values: Floats, rows: Ints, gradient: Floats, state: Floats, rate: float, step: int, keep: float
) -> None:
    size, shrink = _F(rate / (1 - 0.9**step)), _F(keep)
    unbias = _F(1 / (1 - 0.999**step))
    for source, row in enumerate(rows):
        value, slope, mean, square = values[row], gradient[source], state[0, row], state[1, row]
        for i in range(len(value)):
            m = mean[i] = _F(0.9) * mean[i] + _F(0.1) * slope[i] + _TINY
            v = square[i] = _F(0.999) * square[i] + _F(0.001) * slope[i] * slope[i] + _TINY
            value[i] = shrink * value[i] - size * m / (np.sqrt(v * unbias) + _F(1e-8))


@kernel
def _momentum(
    values: Floats, rows: Ints, gradient: Floats, state: Floats, rate: float, step: int, keep: float
) -> None:
    size, shrink = _F(rate), _F(keep)
    for source, row in enumerate(rows):
        value, slope, velocity = values[row], gradient[source], state[0, row]
        for i in range(len(value)):
            v = velocity[i] = _F(0.9) * velocity[i] + slope[i] + _TINY
            value[i] = shrink * value[i] - size * v


@kernel
def _adadelta(
    values: Floats, rows: Ints, gradient: Floats, state: Floats, rate: float, step: int, keep: float
) -> None:
    size, shrink = _F(rate), _F(keep)
    for source, row in enumerate(rows):
        value, slope, square, moved = values[row], gradient[source], state[0, row], state[1, row]
        for i in range(len(value)):
            v = square[i] = _F(0.95) * square[i] + _F(0.05) * slope[i] * slope[i] + _TINY
            move = np.sqrt((moved[i] + _F(1e-6)) / (v + _F(1e-6))) * slope[i]
            moved[i] = _F(0.95) * moved[i] + _F(0.05) * move * move + _TINY
            value[i] = shrink * value[i] - size * move


@kernel
def _adagrad(
    values: Floats, rows: Ints, gradient: Floats, state: Floats, rate: float, step: int, keep: float
) -> None:
    size, shrink = _F(rate), _F(keep)
    for source, row in enumerate(rows):
        value, slope, square = values[row], gradient[source], state[0, row]
        for i in range(len(value)):
            v = square[i] = square[i] + slope[i] * slope[i]
            value[i] = shrink * value[i] - size * slope[i] / (np.sqrt(v) + _F(1e-10))


@kernel
def _coast(
    values: Floats,
    rows: Ints,
    state: Floats,
    taken: Longs,  # for each row of `values`, the last step that it has taken
    step: int,
    rate: float,
    keep: float,
    decays: tuple[float, float],  # of the two averages in `state`
    drifts: bool,  # whether the first average is a velocity
    adam: bool,
) -> None:
    """Take the steps, up to `step`, in which these rows had no gradient.

    In each such step a row shrinks and drifts along the same direction, so they add up to one move.
    """
    for row in rows:
        last, taken[row] = taken[row], step
        if last == step:
            continue
        reach, speed = 0.0, rate
        coasted = min(step - last, _COASTING) if drifts and last else 0
        first, second = decays[0] ** last, decays[1] ** last
        for _ in range(coasted):
            speed *= decays[0] / np.sqrt(decays[1])
            first, second = first * decays[0], second * decays[1]
            reach = keep * reach + speed * (np.sqrt(1 - second) / (1 - first) if adam else 1)
        shrink, size = _F(keep ** (step - last)), _F(reach * keep ** (step - last - coasted))
        fade, fade_square = _faded(decays[0], step - last), _faded(decays[1], step - last)
        floor = _F(1e-8 * np.sqrt(1 - decays[1] ** (last + _TYPICAL_DELAY)))
        value, mean, square = values[row], state[0, row], state[1, row]
        for i in range(len(value)):
            direction = mean[i] / (np.sqrt(square[i]) + floor) if adam else mean[i]
            value[i] = shrink * value[i] - size * direction
            mean[i], square[i] = fade * mean[i], fade_square * square[i]


@inline
def _faded(decay: float, steps: int) -> np.float32:
    share = decay**steps
    return _F(share if share > 1e-7 else 0)


_RULES = {"adam": _adam, "momentum": _momentum, "adadelta": _adadelta, "adagrad": _adagrad}
_DECAYS = {
    "adam": (0.9, 0.999),
    "momentum": (0.9, 1.0),
    "adadelta": (0.95, 0.95),
    "adagrad": (1.0, 1.0),
}


class Optimiser:
    """Updates one array in place. Its first axis is the rows; a vector is a single row."""

    def __init__(self, values: Floats, name: OptimiserName, weight_decay: float = 0.0) -> None:
        self._values = values.reshape(len(values) if values.ndim > 1 else 1, -1)
        self._state = aligned_zeros((2, *self._values.shape))
        self._rule, self._weight_decay = _RULES[name], weight_decay
        self.all_rows = np.arange(len(self._values), dtype=np.int32)

    def update(self, gradient: Floats, rate: float, step: int, rows: Ints | None = None) -> None:
        """Take step number `step`, counted from 1. `gradient` has a row for each of `rows`."""
        rows = self.all_rows if rows is None else rows
        gradient = gradient.reshape(-1, self._values.shape[1])
        keep = 1.0 - rate * self._weight_decay  # decoupled from the gradient, as in AdamW
        self._rule(self._values, rows, gradient, self._state, rate, step, keep)

    def catch_up(self, rows: Ints | None = None) -> None:
        """Call this before reading rows. Here a row rests while it has no gradient."""


class DenseOptimiser(Optimiser):
    """Gives the weights of an optimiser that updates every row in every step, at a constant rate.

    Under momentum or Adam, nine tenths of a rare word's move comes in the steps after its batch.
    Those steps are taken all at once, when the row is next read.
    """

    def __init__(self, values: Floats, name: OptimiserName, weight_decay: float = 0.0) -> None:
        super().__init__(values, name, weight_decay)
        self._coasting = _DECAYS[name], name in ("adam", "momentum"), name == "adam"
        self._taken = np.zeros(len(self._values), np.int64)
        self._step, self._rate = 0, 0.0

    def update(self, gradient: Floats, rate: float, step: int, rows: Ints | None = None) -> None:
        super().update(gradient, rate, step, rows)
        self._step, self._rate = step, float(rate)
        self._taken[self.all_rows if rows is None else rows] = step

    def catch_up(self, rows: Ints | None = None) -> None:
        rows = self.all_rows if rows is None else rows
        pace = self._step, self._rate, 1.0 - self._rate * self._weight_decay
        _coast(self._values, rows, self._state, self._taken, *pace, *self._coasting)


def token_optimiser(
    values: Floats, name: OptimiserName, recipe: Recipe, weight_decay: float = 0.0
) -> Optimiser:
    """For an array with a row for each token. Missed steps add up only at a constant rate."""
    kind = DenseOptimiser if recipe.schedule == "constant" else Optimiser
    return kind(values, name, weight_decay)
