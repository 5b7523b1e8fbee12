"""A traced program as ONNX operators."""

from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from fastmlp.export.program import utf8
from fastmlp.export.spellings import exact_places, loose_patterns
from fastmlp.export.tracing import ELEMENTWISE, Node, ancestry
from fastmlp.features.categories import Categories

NO_EXACT_MATCH = -2


def onnx_type(dtype: Any) -> Any:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


class Graph:
    """Methods take and return the names of ONNX values. No name that they make up is one of `reserved`."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.names: dict[Node, str] = {}
        taken = set(reserved)
        self.fresh = (name for number in count() if (name := f"v{number}") not in taken)

    def apply(self, operator: str, *operands: str, output: str | None = None, **attributes: Any) -> str:
        output = output or next(self.fresh)
        self.nodes.append(helper.make_node(operator, operands, [output], **attributes))
        return output

    def constant(self, values: Any, dtype: Any = None) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), next(self.fresh)))
        return self.constants[-1].name

    def value_of(self, wanted: Node) -> str:
        """Of shape (rows, width)."""
        for node in ancestry([wanted], self.names.__contains__):
            if node not in self.names:
                self.names[node] = self._translate(node, *(self.names[each] for each in node.operands))
        return self.names[wanted]

    def _translate(self, node: Node, *operands: str) -> str:
        if node.operation in ELEMENTWISE:
            operator = ELEMENTWISE[node.operation].onnx
            return self.apply(operator, *operands) if operator else self._built_from_others(node, *operands)
        match node.operation:
            case "input":
                name = utf8(node.detail.name).decode()
                is_flat = len(node.detail.shape) == 1
                return name if is_flat else self.apply("Flatten", name, axis=1)
            case "constant":
                return self.constant(node.detail)
            case "keep":
                return operands[0]
            case "cast":
                return self.apply("Cast", *operands, to=onnx_type(node.dtype))
            case "take":
                return self.apply("Gather", *operands, self.constant(node.detail, np.int64), axis=1)
            case "join":
                return self.apply("Concat", *operands, axis=1)
            case "affine":
                return self.apply("Gemm", *operands, *map(self.constant, node.detail), transB=1)
            case "row_sum" | "row_max":
                operator = "ReduceSum" if node.operation == "row_sum" else "ReduceMax"
                return self.apply(operator, *operands, self.constant([1], np.int64))
            case "place":
                return self.apply("Cast", self._place(node.detail, *operands), to=onnx_type(node.dtype))
        assert node.operation == "look_up"
        places = self.apply("Cast", *operands, to=TensorProto.INT64)
        return self.apply("Flatten", self.apply("Gather", self.constant(node.detail), places), axis=1)

    def _built_from_others(self, node: Node, *operands: str) -> str:
        if node.operation == "not_equal":
            return self.apply("Not", self.apply("Equal", *operands))
        # Both keep their digits near 0, where exp(x) − 1 and log(1 + x) lose them.
        (x,), one = operands, self.constant(1, node.dtype)
        if node.operation == "expm1":
            half = self.apply("Tanh", self.apply("Mul", x, self.constant(0.5, node.dtype)))
            return self.apply("Mul", half, self.apply("Add", self.apply("Exp", x), one))
        rounded = self.apply("Add", x, one)
        lost = self.apply("Div", self.apply("Sub", x, self.apply("Sub", rounded, one)), rounded)
        lost = self.apply("Where", self.apply("IsNaN", lost), self.constant(0, node.dtype), lost)
        return self.apply("Add", self.apply("Log", rounded), lost)

    def _place(self, categories: Categories, texts: str) -> str:
        place = self.constant(categories.other_place, np.int64)
        for patterns, places in loose_patterns(categories):
            number = zero = self.constant(0, np.int64)
            for bit, pattern in enumerate(patterns):
                matches = self.apply("RegexFullMatch", texts, pattern=pattern)
                number = self.apply("Add", number, self.apply("Where", matches, self.constant(2**bit, np.int64), zero))
            found = self.apply("Gather", self.constant([0, *places], np.int64), number)
            place = self.apply("Where", self.apply("Equal", number, zero), place, found)
        known = {utf8(text): place for text, place in exact_places(categories).items()}
        table: dict[str, Any] = {"keys_strings": list(known), "values_int64s": list(known.values())}
        exact = self.apply("LabelEncoder", texts, domain="ai.onnx.ml", default_int64=NO_EXACT_MATCH, **table)
        return self.apply("Where", self.apply("Equal", exact, self.constant(NO_EXACT_MATCH, np.int64)), place, exact)
