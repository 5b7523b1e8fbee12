"""What surrounds the operators in an ONNX file: named inputs and outputs, labels, versions and metadata."""

import json
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
from onnx import ModelProto, ValueInfoProto, helper

from fastmlp.core.arrays import Array, Shape
from fastmlp.export.onnx.graph import Graph, onnx_type
from fastmlp.export.onnx.operators import translate
from fastmlp.export.program import Answer, TracedModel
from fastmlp.export.tracing import utf8

# The oldest that have what we use, so that older runtimes load the file. Regular expressions came in 20.
OPSET = 18
OPSET_FOR_TEXT = 20
OTHER_DOMAINS = {"ai.onnx.ml": 2, "com.microsoft": 1}


def onnx_model(program: TracedModel) -> ModelProto:
    inputs = [_described(utf8(node.detail.name).decode(), node.dtype, node.detail.shape) for node in program.inputs]
    names = {each.name for each in inputs}
    graph = Graph(names)
    outputs = []
    translated = translate(graph, [answer.values for answer in program.answers])
    for number, (answer, values) in enumerate(zip(program.answers, translated, strict=True), 1):
        for name, value, dtype, shape in _outputs(graph, answer, values):
            name += f"_{number}" if len(program.answers) > 1 else ""
            while name in names:
                name += "_"
            outputs.append(_described(graph.apply("Identity", value, output=name), dtype, shape))
    reads_text = any(node.dtype == object for node in program.inputs)
    opsets = {"": OPSET_FOR_TEXT if reads_text else OPSET}
    opsets |= {domain: OTHER_DOMAINS[domain] for domain in sorted(graph.domains)}
    opset_ids = [helper.make_opsetid(*each) for each in opsets.items()]
    model = helper.make_model(
        helper.make_graph(graph.nodes, program.kind, inputs, outputs, list(graph.constants.values())),
        ir_version=helper.find_min_ir_version_for(opset_ids, ignore_unknown=True),
        opset_imports=opset_ids,
        producer_name="fastmlp",
        producer_version=version("fastmlp"),
    )
    helper.set_model_props(model, {key: json.dumps(value) for key, value in _metadata(program).items() if value})
    return model


def _described(name: str, dtype: Any, shape: Shape) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx_type(dtype), ["rows", *shape])


def _outputs(graph: Graph, answer: Answer, values: str) -> Iterator[tuple[str, str, Any, Shape]]:
    """Each one's name, value, type and shape after the rows."""
    dtype = answer.values.dtype
    if answer.form == "classes":
        labels = _plain(answer.labels)
        stored = graph.constant([utf8(label) for label in labels] if labels.dtype == object else labels, labels.dtype)
        yield "label", graph.apply("Gather", stored, _choice(graph, answer, values)), labels.dtype, ()
    if answer.form == "labels":
        chosen = graph.apply("Greater", values, graph.constant(0.5, dtype))
        yield "label", graph.cast(chosen, np.int64), np.int64, answer.shape
    if len(answer.shape) != 1:
        values = graph.apply("Reshape", values, graph.constant([-1, *answer.shape], np.int64))
    yield answer.form if answer.labels is None else "probabilities", values, dtype, answer.shape


def _choice(graph: Graph, answer: Answer, probabilities: str) -> str:
    """The column of each row's class."""
    if answer.threshold is None:
        return graph.apply("ArgMax", probabilities, axis=1, keepdims=0)
    positive = graph.constant(answer.positive, np.int64)
    chance = graph.apply("Gather", probabilities, positive, axis=1)
    flagged = graph.apply("GreaterOrEqual", chance, graph.constant(answer.threshold, answer.values.dtype))
    return graph.apply("Where", flagged, positive, graph.constant(1 - answer.positive, np.int64))


def _plain(labels: Any) -> Array:
    """Numbers and truth values stay what they are, and all else is text."""
    numbers = labels.dtype.kind in "biuf" or all(isinstance(each, int | float | np.number) for each in labels)
    values = np.array(labels.tolist() if numbers else ())
    return values if numbers and values.dtype != object else np.array([str(label) for label in labels], object)


def _metadata(program: TracedModel) -> dict[str, Any]:
    classes = [_plain(answer.labels).tolist() for answer in program.answers if answer.labels is not None]
    columns = [str(name) for node in program.inputs for name in node.detail.columns]
    return {
        "classes": classes[0] if len(classes) == 1 else classes,
        "columns": columns,
        "targets": list(program.targets),
        "threshold": program.answers[0].threshold,
    }
