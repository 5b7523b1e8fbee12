"""Each step of a traced program as ONNX operators."""

import numpy as np

from fastmlp.export.onnx.conv import conv
from fastmlp.export.onnx.dense import dense
from fastmlp.export.onnx.graph import Graph
from fastmlp.export.onnx.texts import level_code, word_values
from fastmlp.export.tracing import ELEMENTWISE, Node, ancestry, utf8


def translate(graph: Graph, wanted: list[Node]) -> list[str]:
    """The names of the nodes' values, which have the shape (rows, width)."""
    names: dict[Node, str] = {}
    for node in ancestry(wanted):
        names[node] = _step(graph, node, *(names[each] for each in node.operands))
    return [names[node] for node in wanted]


def _step(graph: Graph, node: Node, *operands: str) -> str:
    if node.operation in ELEMENTWISE:
        operator = ELEMENTWISE[node.operation].onnx
        return graph.apply(operator, *operands) if operator else _built_from_others(graph, node, *operands)
    match node.operation:
        case "input":
            name = utf8(node.detail.name).decode()
            is_flat = len(node.detail.shape) == 1
            return name if is_flat else graph.apply("Flatten", name, axis=1)
        case "constant":
            return graph.constant(node.detail)
        case "keep":
            return operands[0]
        case "cast":
            return graph.cast(operands[0], node.dtype)
        case "take":
            return graph.apply("Gather", *operands, graph.constant(node.detail, np.int64), axis=1)
        case "join":
            return graph.apply("Concat", *operands, axis=1)
        case "affine":
            return dense(graph, operands[0], *node.detail)
        case "conv":
            return conv(graph, operands[0], node.detail)
        case "row_sum" | "row_max":
            operator = "ReduceSum" if node.operation == "row_sum" else "ReduceMax"
            return graph.apply(operator, *operands, graph.constant([1], np.int64))
        case "code":
            return graph.cast(level_code(graph, node.detail, operands[0]), node.dtype)
        case "words":
            return word_values(graph, node.detail, operands[0])
    assert node.operation == "look_up"
    rows = graph.apply("Gather", graph.constant(node.detail), graph.cast(operands[0], np.int64))
    return graph.apply("Flatten", rows, axis=1)


def _built_from_others(graph: Graph, node: Node, *operands: str) -> str:
    if node.operation == "not_equal":
        return graph.apply("Not", graph.apply("Equal", *operands))
    # Both keep their digits near 0, where exp(x) − 1 and log(1 + x) lose them.
    (x,) = operands
    one = graph.constant(1, node.dtype)
    if node.operation == "expm1":
        half = graph.apply("Tanh", graph.apply("Mul", x, graph.constant(0.5, node.dtype)))
        return graph.apply("Mul", half, graph.apply("Add", graph.apply("Exp", x), one))
    rounded = graph.apply("Add", x, one)
    lost = graph.apply("Div", graph.apply("Sub", x, graph.apply("Sub", rounded, one)), rounded)
    lost = graph.apply("Where", graph.apply("IsNaN", lost), graph.constant(0, node.dtype), lost)
    return graph.apply("Add", graph.apply("Log", rounded), lost)
