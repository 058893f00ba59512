"""Optimisers that update some rows of a matrix: all of a layer's, or the batch's tokens'."""

import numpy as np

from sentcnn.native.arrays import Floats, Ints, aligned_zeros
from sentcnn.native.compiler import kernel
from sentcnn.training.recipe import OptimiserName

_F = np.float32
_TINY = _F(1e-30)  # keeps a decaying average out of the subnormal range, which is slow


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


_RULES = {"adam": _adam, "momentum": _momentum, "adadelta": _adadelta, "adagrad": _adagrad}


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
