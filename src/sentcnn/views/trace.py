"""A trace in the terminal, and as one self-contained page."""

from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby
from math import prod
from typing import TYPE_CHECKING

import numpy as np

from sentcnn.analysis.trace import Layer, Tensor, Trace
from sentcnn.errors import InputError
from sentcnn.native.arrays import Floats, SignedBytes, round_to_bytes
from sentcnn.text.tokenizer import PAD
from sentcnn.views.terminal import console, printable

if TYPE_CHECKING:
    from rich.table import Table

MAX_PAGE_NUMBERS = 5_000_000  # weights and values; the default network has 200,000 weights

_LABELS = 6  # the likeliest, where there are more
_TERMS = 12
_LETTERS = 24  # of a token
_COLUMNS, _ROWS, _ONE_HOT_COLUMNS = 6, 12, 20  # of a layer, in the terminal
_BEYOND = "·"  # a row of zeros that a filter's own padding puts beyond the batch's ends


@dataclass(frozen=True)
class _Ledger:
    """How one text came by one label's score."""

    label: object
    products: Floats  # (features,): each times its weight
    terms: float
    bias: float
    output: float
    folded: float
    probability: float


def trace_page(trace: Trace) -> str:
    """An HTML page that fetches nothing. Its script and styles are inline."""
    from sentcnn.views.pages import render

    convolutions = [layer for layer in trace.layers if layer.stage == "convolution"]
    numbers = sum(layer.values.size for layer in trace.layers)
    for layer in convolutions:
        filters = layer.parameters["filters"].values
        numbers += filters.size + trace.ids.size * len(filters) * filters.shape[-1]
    if numbers > MAX_PAGE_NUMBERS:
        raise InputError(
            f"This page would hold {numbers:,} numbers, and the limit is {MAX_PAGE_NUMBERS:,}. "
            "Trace shorter texts or a smaller network, or print the trace instead."
        )
    stages = groupby(trace.layers, lambda layer: layer.stage)
    return render(
        "trace.html",
        trace=trace,
        title=_title(trace),
        stages={stage: list(layers) for stage, layers in stages},
        any_left_out=any(np.any(layer.left_out) for layer in convolutions),
        padded=_padded_tokens(trace),
        shapes=_shapes(trace),
        ledgers=[_ledgers(trace, text) for text in range(len(trace.texts))],
        terms=[_strongest_terms(trace, text) for text in range(len(trace.texts))],
        row_names=lambda layer: _row_names(trace, layer),
        workings=lambda layer: _workings(trace, layer),
        packed=_packed,
        beyond=_BEYOND,
    )


def show_trace(trace: Trace) -> None:
    """Print each layer, with a corner of its values."""
    out, shapes = console(), _shapes(trace)

    def heading(text: str) -> None:
        out.print()
        out.print(text, style="bold cyan")

    out.print(printable(_title(trace)), style="bold")
    heading("tokens")
    for number, tokens in enumerate(_padded_tokens(trace), 1):
        out.print(printable(f"  {number}  {' '.join(tokens)}"))
    size, used = trace.vocabulary_size, len(trace.vocabulary)
    heading(f"vocabulary  {size:,} entries" + (f", {used} of them used" if used < size else ""))
    out.print(printable("  " + "  ".join(f"{key}={n}" for key, n in trace.vocabulary.items())))
    heading(f"ids  {shapes['ids']}")
    for number, ids in enumerate(trace.ids.tolist(), 1):
        out.print(f"  {number}  {ids}")
    for layer in trace.layers:
        heading(f"{layer.name}  {shapes[layer.name]}")
        inputs = ", ".join(f"{name} {shapes[name]}" for name in layer.inputs)
        facts = [("input", inputs), ("operation", layer.operation)]
        facts += [(name, _glimpse(tensor)) for name, tensor in layer.parameters.items()]
        out.print(_table(facts, "left", "left", wrap=True))
        rows = _value_rows(trace, layer)
        out.print(_table(rows, "left", "left", *["right"] * (len(rows[0]) - 3), "left"))


def _title(trace: Trace) -> str:
    info = trace.model.info
    if info.get("untrained"):
        return f"The {info['preset']} network, before training"
    return f"A trained {info['preset']} network" if "preset" in info else "A trained network"


def _shapes(trace: Trace) -> dict[str, list[int]]:
    return {"ids": list(trace.ids.shape)} | {each.name: list(each.shape) for each in trace.layers}


def _padded_tokens(trace: Trace) -> list[list[str]]:
    return [
        [token if len(token) <= _LETTERS else f"{token[: _LETTERS - 1]}…" for token in tokens]
        + [PAD] * (trace.ids.shape[1] - len(tokens))
        for tokens in trace.tokens
    ]


def _row_names(trace: Trace, layer: Layer) -> list[list[str]]:
    """For each text, the tokens under each of a layer's rows."""
    if layer.positions is None:
        return [[""] for _ in trace.texts]
    rows = layer.positions.tolist()
    return [
        [" ".join(tokens[at] if 0 <= at < len(tokens) else _BEYOND for at in row) for row in rows]
        for tokens in _padded_tokens(trace)
    ]


def _table(rows: Iterable[Iterable[str]], *sides: str, wrap: bool = False) -> "Table":
    from rich.table import Table

    table = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    for number, side in enumerate(sides):
        table.add_column(
            justify="right" if side == "right" else "left",
            style="" if number else "dim",
            no_wrap=side == "right" or (wrap and not number),
            overflow="fold",
        )
    for row in rows:
        table.add_row(*map(printable, row))
    return table


def _glimpse(tensor: Tensor) -> str:
    last = " ".join(f"{value:.3f}" for value in tensor.values.flat[-4:])
    more = "... " if last and prod(tensor.shape) > 4 else ""
    return f"{list(tensor.shape)}  {more}{last}"


def _value_rows(trace: Trace, layer: Layer) -> list[list[str]]:
    """Each has the text's number, the row's tokens, some values and a remark."""
    grid, rows = layer.grid, []
    columns, style = list(range(min(_COLUMNS, grid.shape[2]))), " .3f"
    if layer.stage == "scores":
        best = (trace.layers[-1].values.max(axis=0)).argsort(kind="stable")[::-1]
        columns = sorted(best[:_LABELS].tolist())
        rows.append(["", "", *(str(trace.model.labels[column]) for column in columns), ""])
    elif layer.name == "one-hot":
        columns, style = list(range(min(_ONE_HOT_COLUMNS, grid.shape[2]))), ".0f"
    more = "..." if len(columns) < grid.shape[2] else ""
    for text, names in enumerate(_row_names(trace, layer)):
        for row, name in enumerate(names):
            if _ROWS - 3 <= row < len(names) - 3:  # the padding is at the end
                if row == _ROWS - 3:
                    rows.append(["", f"({len(names) - _ROWS} more)", *[""] * (len(columns) + 1)])
                continue
            left_out = layer.left_out is not None and layer.left_out[text, row]
            values = [format(value, style) for value in grid[text, row, columns]]
            remark = f"{more} left out".strip() if left_out else more
            rows.append(["" if row else str(text + 1), name, *values, remark])
    return rows


def _packed(values: Floats | SignedBytes, kind: str = "<f4") -> str:
    return b64encode(values.astype(kind).tobytes()).decode()


def _workings(trace: Trace, layer: Layer) -> dict[str, object]:
    """What the page needs to redo any of a convolution's sums."""
    assert layer.positions is not None
    vectors, filters = trace.layers[0].grid, layer.parameters["filters"].values
    width, count = len(filters), filters.shape[-1]
    filters = filters.reshape(width, vectors.shape[2], count)
    # Bytes are enough for the weights, which are only drawn. The sums are exact.
    codes, _ = round_to_bytes(filters.transpose(2, 0, 1).reshape(count, -1))
    return {
        "width": width,
        "first": int(layer.positions[0, 0]),
        "filters": _packed(codes, "i1"),  # (filters, width, dimensions)
        "sums": _packed(vectors[:, None] @ filters),  # (texts, width, tokens, filters)
        "bias": _packed(layer.parameters["bias"].values),
    }


def _ledgers(trace: Trace, text: int) -> list[_Ledger]:
    network, features = trace.model.network, trace.layer("concat").grid[text, 0]
    terms = trace.layer("terms").values[text] if network.terms else 0 * network.output_bias
    return [
        _Ledger(
            trace.model.labels[label],
            features * network.output[:, label],
            terms[label],
            network.bias_for(trace.known[text])[label],
            trace.layer("output").values[text, label],
            trace.scores[text, label],
            trace.layers[-1].values[text, label],
        )
        for label in np.argsort(-trace.scores[text], kind="stable")[:_LABELS]
    ]


def _strongest_terms(trace: Trace, text: int) -> list[tuple[str, float]]:
    """Those that do most for or against the text's top label."""
    label = trace.scores[text].argmax()
    parts = [(name, float(scores[label])) for name, scores in trace.terms[text].items()]
    return sorted(parts, key=lambda part: -abs(part[1]))[:_TERMS]
