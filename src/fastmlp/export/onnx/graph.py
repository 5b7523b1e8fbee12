"""An ONNX graph, while it is built."""

import hashlib
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

MAX_CONSTANT_BYTES = 2 * 10**9  # a protocol buffer holds 2 GiB


def onnx_type(dtype: Any) -> Any:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    """Methods take and return the names of ONNX values. No name that they make up is one of `reserved`."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: dict[bytes, TensorProto] = {}  # by their content, so that equal ones are stored once
        self.constant_bytes = 0
        self.domains: set[str] = set()  # of the operators that are not ONNX's own
        taken = set(reserved)
        self.fresh = (name for name in map("v{}".format, count()) if name not in taken)

    def apply(self, operator: str, *operands: str, output: str | None = None, **attributes: Any) -> str:
        output = output or next(self.fresh)
        self.nodes.append(helper.make_node(operator, operands, [output], **attributes))
        if "domain" in attributes:
            self.domains.add(attributes["domain"])
        return output

    def for_each_row(self, step: Callable[[str], str], texts: str, width: int) -> str:
        """`step` adds the operators that make `width` floats of one of the `texts`, which are (rows, 1)."""
        first = len(self.nodes)
        text = next(self.fresh)
        result = step(text)
        given = helper.make_tensor_value_info(text, TensorProto.STRING, [1])
        made = helper.make_tensor_value_info(result, TensorProto.FLOAT, [width])
        body = helper.make_graph(self.nodes[first:], "row", [given], [made])
        del self.nodes[first:]
        return self.apply("Scan", texts, body=body, num_scan_inputs=1)

    def cast(self, value: str, dtype: Any) -> str:
        return self.apply("Cast", value, to=onnx_type(dtype))

    def constant(self, values: Any, dtype: Any = None) -> str:
        array = np.asarray(values, dtype)
        if self.constant_bytes + array.nbytes > MAX_CONSTANT_BYTES:
            raise ValueError("an ONNX file holds up to 2 GB of weights, and this model has more")
        tensor = numpy_helper.from_array(array)
        key = hashlib.sha256(tensor.SerializeToString()).digest()
        if key not in self.constants:
            tensor.name = next(self.fresh)
            self.constants[key] = tensor
            self.constant_bytes += array.nbytes
        return self.constants[key].name
