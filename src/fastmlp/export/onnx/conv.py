"""A convolutional layer in ONNX, whose operators want the channels first."""

import numpy as np

from fastmlp.export.networks import Convolution
from fastmlp.export.onnx.graph import Graph


def conv(graph: Graph, rows: str, detail: Convolution) -> str:
    """Flat rows in, and flat rows out. It is computed in float32, as ONNX Runtime has no other `Conv`."""
    layer = detail.layer
    height = layer.height
    width = layer.width
    shape = graph.constant([-1, height.length, width.length, layer.input_channels], np.int64)
    pictures = graph.apply("Reshape", graph.cast(rows, np.float32), shape)
    maps = graph.apply(
        "Conv",
        graph.apply("Transpose", pictures, perm=[0, 3, 1, 2]),
        graph.constant(detail.weights.transpose(0, 3, 1, 2), np.float32),
        pads=[height.before, width.before, height.after, width.after],
        strides=[height.stride, width.stride],
    )
    pool = [height.pool, width.pool]
    if pool != [1, 1]:
        maps = graph.apply("MaxPool", maps, kernel_shape=pool, strides=pool)
    z = graph.cast(graph.apply("Transpose", maps, perm=[0, 2, 3, 1]), detail.weights.dtype)
    if detail.factors is not None:
        z = graph.apply("Mul", z, graph.constant(detail.factors))
    z = graph.apply("Add", z, graph.constant(detail.shifts))
    if detail.softmax:
        z = graph.apply("Softmax", z, axis=-1)
    return graph.apply("Flatten", z, axis=1)
