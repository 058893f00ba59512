"""The report's plots, as inline SVG that takes its ink from the page. They hold no user's text."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from sentcnn.analysis.evaluate import Evaluation
from sentcnn.analysis.intervals import rate_interval

_INK, _BLUE, _ORANGE = "#010101", "#3b7dd8", "#e07b28"
_STYLE: dict[Any, Any] = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "grid.color"], _INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], _INK),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.linewidth": 0.5,
    "grid.alpha": 0.08,
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "sentcnn",  # the same ids in every run
}
_MOST_POINTS = 300


def reliability_plot(result: Evaluation) -> Markup:
    """Each bin's accuracy against its confidence, over a bar for its share of the answers."""
    bins = result.reliability
    accuracies = np.array([part.accuracy for part in bins])
    bounds = np.array([rate_interval(part.accuracy, part.answers) for part in bins]).reshape(-1, 2)
    with _plot("Confidence", "Answers that are right") as axes:
        shares = [part.answers / len(result.offered) for part in bins]
        middles = [(part.low + part.high) / 2 for part in bins]
        axes.bar(middles, shares, 0.092, color=_INK, alpha=0.12, label="Share of the answers")
        axes.plot([0, 1], [0, 1], "--", color=_INK, lw=0.7, alpha=0.5, label="Perfect calibration")
        axes.errorbar(
            [part.confidence for part in bins],
            accuracies,
            np.abs(bounds.T - accuracies),
            fmt="o",
            color=_BLUE,
            markersize=5,
            elinewidth=1,
            clip_on=False,
            label="Measured, with 95% interval",
        )
        axes.set(xlim=(0, 1), ylim=(0, 1))
        return _svg(axes)


def coverage_plot(result: Evaluation) -> Markup:
    """Precision against the share kept, as the threshold falls."""
    curve = result.curve
    some = np.unique(
        np.linspace(0, len(curve.kept) - 1, min(len(curve.kept), _MOST_POINTS), dtype=int)
    )
    shares, precisions = curve.kept[some] / curve.total, curve.precisions[some]
    kept = "Labels kept" if result.multi_label else "Rows handled"
    with _plot(f"{kept}, most confident first", "Of those, right") as axes:
        axes.plot(shares, precisions, color=_BLUE, lw=1.8, label="Measured")
        axes.plot(shares, curve.lower_bounds[some], ":", color=_BLUE, lw=1.2, label="Lower bound")
        for found in result.coverage:
            if found.threshold is not None:
                point = found.coverage, found.target
                axes.plot(*point, "o", color=_ORANGE, markersize=6, clip_on=False)
                offset = (-28, -12) if found.coverage > 0.15 else (14, 3)
                axes.annotate(f"{found.target:.0%}", point, offset, textcoords="offset points")
        floor = max(min(precisions[shares > 0.05].min(initial=1) - 0.05, 0.85), 0)
        axes.set(xlim=(0, 1), ylim=(floor, 1 + (1 - floor) / 100))
        axes.locator_params("y", steps=[1, 2, 5, 10])
        return _svg(axes)


@contextmanager
def _plot(across: str, up: str) -> Iterator[Axes]:
    with matplotlib.style.context(["default", _STYLE]):
        axes = Figure((5.4, 3.7)).add_axes((0.125, 0.12, 0.84, 0.78))
        axes.set(xlabel=across, ylabel=up)
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter(PercentFormatter(1, 0))
        yield axes


def _svg(axes: Axes) -> Markup:
    axes.legend(
        loc="lower left", bbox_to_anchor=(-0.11, 1.02), ncols=3, fontsize=8, columnspacing=1
    )
    out, figure = io.StringIO(), axes.get_figure(root=True)
    assert figure is not None
    unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(out, format="svg", transparent=True, metadata=unsigned)
    svg = out.getvalue()
    return Markup(svg[svg.index("<svg") :].replace(_INK, "currentColor"))
