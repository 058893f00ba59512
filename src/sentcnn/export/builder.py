"""Write an ONNX graph as a run of function calls."""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

OPSET, _IR_VERSION = 17, 8  # of 2022, so that runtimes in other languages have caught up


class Builder:
    """`builder("Add", a, b)` adds a node and gives the name of its output.

    An input is a name, or a constant: an array, an int or ints (int64), or a float (float32).
    """

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        name = name or f"{operator}_{len(self._nodes)}"
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self._nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def constant(self, value: Any, name: str = "") -> str:
        if not isinstance(value, np.ndarray):
            value = np.array(value, np.float32 if isinstance(value, float) else np.int64)
        name = name or f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(value, name))
        return name

    def floats(self, value: Any) -> str:
        return self("Cast", value, to=onnx.TensorProto.FLOAT)

    def column(self, value: str) -> str:
        """With a last axis of length one."""
        return self("Unsqueeze", value, [-1])

    def trim(self, value: str, first: int, last: int) -> str:
        """Without this many of its first and last positions along the texts."""
        return self("Slice", value, [first], [-last or 2**31 - 1], [1]) if first or last else value

    def model(
        self, producer: str, inputs: list[onnx.ValueInfoProto], output: onnx.ValueInfoProto
    ) -> onnx.ModelProto:
        return helper.make_model(
            helper.make_graph(self._nodes, producer, inputs, [output], self._constants),
            producer_name=producer,
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=_IR_VERSION,
        )
