"""What surrounds the operators in an ONNX file: named inputs and outputs, labels, versions and metadata."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import ModelProto, ValueInfoProto, helper

import fastmlp
from fastmlp.core.arrays import Array
from fastmlp.export.onnx_graph import Graph, onnx_type
from fastmlp.export.program import Answer, TracedModel, utf8
from fastmlp.export.tracing import ancestry

# The oldest that have what we use, so that older runtimes load the file. Regular expressions came in 20.
OPSETS, OPSETS_FOR_TEXT = {"": 18}, {"": 20, "ai.onnx.ml": 2}
MAX_WEIGHT_BYTES = 2 * 10**9  # a protocol buffer holds 2 GiB


def onnx_model(program: TracedModel) -> ModelProto:
    layers = (node for node in ancestry(each.values for each in program.answers) if node.operation == "affine")
    if sum(node.detail[0].nbytes for node in layers) > MAX_WEIGHT_BYTES:
        raise ValueError("an ONNX file holds up to 2 GB of weights, and this model has more")
    inputs = [_described(utf8(node.detail.name).decode(), node.dtype, node.detail.shape) for node in program.inputs]
    names = {each.name for each in inputs}
    graph, outputs = Graph(names), []
    for number, answer in enumerate(program.answers, 1):
        for name, value, dtype, shape in _outputs(graph, answer):
            name += f"_{number}" if len(program.answers) > 1 else ""
            while name in names:
                name += "_"
            outputs.append(_described(graph.apply("Identity", value, output=name), dtype, shape))
    opsets = OPSETS_FOR_TEXT if any(node.dtype == object for node in program.inputs) else OPSETS
    model = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, program.kind, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid(*each) for each in opsets.items()],
        producer_name="fastmlp",
        producer_version=fastmlp.__version__,
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in _metadata(program).items() if value})
    return model


def _described(name: str, dtype: Any, shape: tuple[int, ...]) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx_type(dtype), ["rows", *shape])


def _outputs(graph: Graph, answer: Answer) -> Iterator[tuple[str, str, Any, tuple[int, ...]]]:
    """Each one's name, value, type and shape after the rows."""
    values, dtype, width = graph.value_of(answer.values), answer.values.dtype, answer.values.width
    if answer.form == "classes":
        labels = _plain(answer.labels)
        stored = graph.constant([utf8(label) for label in labels] if labels.dtype == object else labels, labels.dtype)
        yield (
            "label",
            graph.apply("Gather", stored, graph.apply("ArgMax", values, axis=1, keepdims=0)),
            labels.dtype,
            (),
        )
    if answer.form == "labels":
        chosen = graph.apply("Greater", values, graph.constant(0.5, dtype))
        yield "label", graph.apply("Cast", chosen, to=onnx_type(np.int64)), np.int64, (width,)
    if answer.form == "prediction" and width == 1:
        yield "prediction", graph.apply("Squeeze", values, graph.constant([1], np.int64)), dtype, ()
    else:
        yield answer.form if answer.labels is None else "probabilities", values, dtype, (width,)


def _plain(labels: Any) -> Array:
    """Numbers and truth values stay what they are, and all else is text."""
    numbers = labels.dtype.kind in "biuf" or all(isinstance(each, int | float | np.number) for each in labels)
    values = np.array(labels.tolist() if numbers else ())
    return values if numbers and values.dtype != object else np.array([str(label) for label in labels], object)


def _metadata(program: TracedModel) -> dict[str, Any]:
    classes = [_plain(answer.labels).tolist() for answer in program.answers if answer.labels is not None]
    columns = [str(name) for node in program.inputs for name in node.detail.columns]
    return {"classes": classes[0] if len(classes) == 1 else classes, "columns": columns, "targets": program.targets}
