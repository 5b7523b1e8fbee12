"""A dense layer's sums in ONNX."""

from fastmlp.core.arrays import Array
from fastmlp.export.onnx.graph import Graph


def dense(graph: Graph, rows: str, W: Array, b: Array) -> str:
    return graph.apply("Gemm", rows, graph.constant(W), graph.constant(b), transB=1)
