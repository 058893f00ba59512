"""The core that training, prediction and explanation share: add rows, and keep the maximum."""

from typing import Any

from sentcnn.native import simd
from sentcnn.native.arrays import Ints
from sentcnn.native.compiler import inline

NO_WINNER = -(2**31)  # no window rose above ReLU's zero


@inline
def max_over_time(
    rows: Any,  # a pointer: `rows[token * token_stride + tap * tap_stride]` starts a run of filters
    token_stride: int,
    tap_stride: int,
    ids: Any,  # a pointer to one text's tokens, with zeros on both sides
    count: int,
    window: Ints,  # a row of `window_table`
    floor: Any,  # a vector: minus each filter's bias
    winners: Any,  # a vector of NO_WINNER
) -> tuple[Any, Any]:
    """Convolution, bias, ReLU and max over time, for a vector of filters.

    A window's convolution is the sum of one row for each of its tokens. Starting the maximum at
    minus the bias does the work of both the bias and ReLU. Return each filter's peak, and where its
    winning window starts; a caller that ignores the winners does not pay for them.
    """
    width, first = window[0], -window[2]
    last = max(count + window[3] - width, first)
    run = (rows, token_stride, tap_stride, ids, first, last, floor, winners)
    # The same code four times, so that the compiler unrolls the usual widths.
    if width == 1:
        return _slide(run, 1)
    if width == 2:
        return _slide(run, 2)
    if width == 3:
        return _slide(run, 3)
    return _slide(run, width)


@inline
def _slide(run: Any, width: int) -> tuple[Any, Any]:
    rows, token_stride, tap_stride, ids, first, last, floor, winners = run
    best = floor
    for start in range(first, last + 1):
        total = simd.load_like(rows, ids[start] * token_stride, floor)
        for tap in range(1, width):
            at = ids[start + tap] * token_stride + tap * tap_stride
            total = total + simd.load_like(rows, at, floor)
        winners = simd.where_greater(total, best, simd.splat_like(start, winners), winners)
        best = simd.maximum(total, best)
    return best - floor, winners
