"""How far a score on some rows may be from the score on all rows like them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Interval = tuple[float, float]

_Z_95 = 1.96


def wilson_bound(rate: Any, trials: Any, z: float) -> Any:
    """Wilson's score bound on a proportion: the upper one, or the lower if `z` is negative."""
    spread = z * np.sqrt(rate * (1 - rate) / trials + z * z / (4 * trials * trials))
    return np.clip((rate + z * z / (2 * trials) + spread) / (1 + z * z / trials), 0, 1)


def rate_interval(rate: float, trials: float) -> Interval:
    """The 95% interval of a proportion."""
    low, high = (float(wilson_bound(rate, trials, z)) for z in (-_Z_95, _Z_95))
    return min(low, rate), max(high, rate)


def influence_interval(rate: float, influences: NDArray[Any]) -> Interval:
    """The 95% interval of any rate, from how much each row moves it (the delta method).

    It is the interval of a proportion with the same variance, and so stays between 0 and 1.
    """
    variance = float(influences @ influences)
    steady = variance < 1e-20 or not 0 < rate < 1
    return rate_interval(rate, len(influences) if steady else rate * (1 - rate) / variance)
