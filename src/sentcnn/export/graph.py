"""The network as an ONNX graph that rounds as the folded table does.

The table is three times the size of the embedding, so the graph computes the entries that a batch
needs. Up to the peaks its sums are of whole numbers, which floats add exactly in any order: a
runtime's choice of order, which changes with the batch's shape, cannot tip a rounding.
"""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import TensorProto, helper

from sentcnn.export.builder import Builder
from sentcnn.export.tokenizer import first_word_id, model_ids
from sentcnn.model import Model
from sentcnn.native.arrays import Floats
from sentcnn.native.threads import count_threads
from sentcnn.network.folding import filter_steps, fold, rounded_filters
from sentcnn.network.weights import REPEAT_REACH, Network, Terms, window_table

PRODUCER = "sentcnn"
INPUTS, OUTPUT = ("input_ids", "attention_mask"), "probabilities"

_OUT_OF_REACH = -(2.0**16)  # in steps: below the sum of any window


def build_graph(model: Model) -> onnx.ModelProto:
    """`input_ids` and `attention_mask`, as (texts, tokens), to `probabilities`."""
    network, node = model.network, Builder()
    _, _, before, after = window_table(network.widths, network.padding).T
    room = [0, before.max(), 0, np.maximum(after, network.widths - before).max()]
    mask = node("Pad", INPUTS[1], room)  # (texts, positions), as are `ids` and `present`
    ids = node("Mul", node("Pad", INPUTS[0], room), mask)
    ids = node("Gather", node.constant(model_ids(model.tokenizer), "model_ids"), ids)
    ids = node("Cast", ids, to=TensorProto.INT64)
    present = node.floats(mask)
    count = node("ReduceSum", present, [1])  # (texts, 1)

    scores = _filter_scores(node, network, ids, present, count, count_threads(model.threads))
    if network.terms:
        terms = _term_scores(node, network.terms, network.token_count, ids, present)
        scores = node("Add", scores, terms)
    highest = node("ReduceMax", node.floats(ids), axes=[1])
    known = node("GreaterOrEqual", highest, float(first_word_id(model.tokenizer)))
    scores = node("Where", known, node("Add", scores, network.output_bias), network.bias_for(False))
    node("Sigmoid" if model.multi_label else "Softmax", scores, name=OUTPUT)

    describe = helper.make_tensor_value_info
    return node.model(
        PRODUCER,
        [describe(name, TensorProto.INT64, ["texts", "tokens"]) for name in INPUTS],
        describe(OUTPUT, TensorProto.FLOAT, ["texts", len(model.label_names)]),
    )


def _filter_scores(
    node: Builder, network: Network, ids: str, present: str, count: str, threads: int
) -> str:
    """Convolutions, ReLU, max over time and the output layer's weights, as (texts, labels)."""
    folded, steps = fold(network, threads), filter_steps(network, threads)
    filters = steps.shape[1]
    entries: Iterator[str]
    if network.embedding is None:  # the table is then smaller than the filters
        table = folded.table[:, :, :filters].swapaxes(0, 1)
        entries = (node.floats(node("Gather", rows, ids)) for rows in table)
    else:
        entries = _entries(node, network, steps, ids)

    # Each position, counted from its text's first token: padding may be on either side.
    positions = node("CumSum", node("Add", node("Mul", present, 0.0), 1.0), 1, exclusive=1)
    positions = node("Sub", positions, node.floats(node("ArgMax", present, axis=1)))
    peaks = []
    for (width, _, before, after), floors in zip(
        folded.windows.tolist(), folded.floors, strict=True
    ):
        taps = [node.trim(next(entries), tap, width - 1 - tap) for tap in range(width)]
        starts = node.trim(positions, 0, width - 1)  # (texts, windows)
        last = node("Max", node("Add", count, float(after - width)), float(-before))
        outside = node("Or", node("Less", starts, float(-before)), node("Greater", starts, last))
        sums = node.column(node("Mul", node.floats(outside), _OUT_OF_REACH))
        for tap in taps:
            sums = node("Add", sums, tap)  # (texts, windows, filters)
        best = node("ReduceMax", sums, axes=[1], keepdims=0)
        peaks.append(node("Relu", node("Sub", best, floors[:filters].astype(np.float32))))
    output = node.constant(network.output * steps.reshape(-1, 1), "output")
    return node("MatMul", node("Concat", *peaks, axis=1), output)


def _entries(node: Builder, network: Network, steps: Floats, ids: str) -> Iterator[str]:
    """For each tap, the table's entries for these ids, as (texts, positions, filters)."""
    assert network.embedding
    rows = node.floats(node("Gather", node.constant(network.embedding.codes, "embedding"), ids))
    scales = node.column(node("Gather", network.embedding.scales, ids))
    for codes, units, step in zip(
        *rounded_filters(network), np.repeat(steps, network.widths, axis=0), strict=True
    ):
        products = node("MatMul", rows, node.floats(codes.T))
        entries = node("Mul", products, node("Mul", scales, units))
        yield node("Round", node("Mul", entries, 1 / step))


def _term_scores(node: Builder, terms: Terms, tokens: int, ids: str, present: str) -> str:
    """What each text's tokens and pairs add to its scores, as (texts, labels)."""
    keys = terms.keys(tokens)
    order = np.argsort(keys)
    padded = node("Pad", ids, [0, REPEAT_REACH + 1, 0, 0])
    earlier = node("Add", node("Mul", node.trim(padded, 0, 1), tokens), node.trim(padded, 1, 0))
    pairs, counted = node.trim(earlier, REPEAT_REACH, 0), present
    for back in range(1, REPEAT_REACH + 1):
        repeats = node("Equal", pairs, node.trim(earlier, REPEAT_REACH - back, back))
        counted = node("Where", repeats, 0.0, counted)
    paired = node("Where", node("Less", pairs, tokens), 0.0, counted)
    wanted = node("Concat", ids, pairs, axis=1)

    # The standard operators have no hash table, so this is a binary search, unrolled.
    table, rows, size = node.constant(keys[order], "term_keys"), node("Mul", wanted, 0), len(keys)
    while half := size // 2:
        middle = node("Add", rows, half)
        rows = node("Where", node("Greater", node("Gather", table, middle), wanted), rows, middle)
        size -= half
    found = node.floats(node("Equal", node("Gather", table, rows), wanted))
    found = node("Mul", found, node("Concat", counted, paired, axis=1))
    scales = node("Mul", node("Gather", terms.weights.scales[order], rows), found)
    codes = node.floats(node("Gather", node.constant(terms.weights.codes[order], "terms"), rows))
    total = node("ReduceSum", node("Mul", codes, node.column(scales)), [1], keepdims=0)
    return node("Div", total, node("Sqrt", node("Max", node("ReduceSum", counted, [1]), 1.0)))
