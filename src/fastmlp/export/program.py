"""Any model as one traced program, from its inputs to its answers."""

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.export.table_inputs import TracedTable
from fastmlp.export.tracing import Node, Port, affine, kept
from fastmlp.formulas.activations import Activation
from fastmlp.formulas.namespace import NUMPY as xp
from fastmlp.model import Member, Model, ModelSource, model_of
from fastmlp.network import Network


class Answer(NamedTuple):
    """`form` is "outputs" (a network's), "prediction", "classes" (one of the `labels`) or "labels" (any of them)."""

    form: str
    values: Node
    labels: Array | None = None


class TracedModel(NamedTuple):
    kind: str
    inputs: list[Node]  # each has a `Port` as its detail
    answers: list[Answer]
    targets: Sequence[str] = ()
    takes_missing: bool = False


def utf8(text: str) -> bytes:
    """A label from a file name can hold bytes that were no UTF-8."""
    return text.encode(errors="backslashreplace")


def trace(source: ModelSource, as_one_row: bool = False) -> TracedModel:
    """With `as_one_row`, a table's columns are one input instead of one each."""
    if isinstance(source, str | os.PathLike):
        raise ValueError("to export, give a model and then a path")
    model = model_of(source)
    if not all(np.isfinite(net.parameters).all() for net in model.networks):
        raise ValueError("the network's weights hold NaN or infinity")
    if model.table:
        table = TracedTable(model.table, as_one_row)
        answers = _answers(model, [_blend(members, table) for members in model.ensembles])
        if model.head.classifies:
            answers = [each._replace(values=each.values.astype(np.float32)) for each in answers]
        return TracedModel(model.kind, table.inputs, answers, model.head.targets, takes_missing=True)
    net = model.network
    shape = model.pixels.shape if model.pixels else net.sizes[:1]
    X = Port("X", shape, getattr(model.inputs, "columns", ())).node(net.dtype)
    scale = net.architecture.input_scale
    a = model.pixels.spec.high - X if model.pixels and model.pixels.spec.inverted else X
    first_sums = affine(a if scale == 1 else a * scale, net.weights[0], net.biases[0])
    return TracedModel(model.kind, [X], _answers(model, [_outputs(net, first_sums)]))


def _answers(model: Model, outputs: list[Node]) -> list[Answer]:
    if model.kind == "Network":
        return [Answer("outputs", outputs[0])]
    values = [model.head.meaning(each) for each in outputs]
    if not model.head.classifies:
        return [Answer("prediction", values[0])]
    pairs = zip(values, model.head.classes, strict=True)
    return [Answer(model.head.TYPE, each, labels.take(range(each.width), mode="clip")) for each, labels in pairs]


def _outputs(net: Network, first_sums: Node) -> Node:
    first, *others = net.architecture.activations
    a = _activated(first, first_sums)
    for W, b, activation in zip(net.weights[1:], net.biases[1:], others, strict=True):
        a = _activated(activation, affine(a, W, b))
    return a


def _activated(activation: Activation, z: Node) -> Node:
    try:
        a = activation.value(xp, z)
        if not isinstance(a, Node) or a.width != z.width:
            raise TypeError("it does not give one value for each unit")
    except (TypeError, AttributeError) as error:
        advice = "write it with the arithmetic that docs/export.md lists"
        raise ValueError(f"the activation {activation.name!r} cannot be exported: {error}; {advice}") from None
    return a.astype(z.dtype)


def _blend(groups: list[Member], table: TracedTable) -> Node:
    total = None
    for group in groups:
        for net, first_sums in zip(group.networks, table.first_sums(group), strict=True):
            part = group.share / len(group.networks) * group.in_target_units(_outputs(net, first_sums))
            total = kept(part if total is None else total + part)
    assert total is not None
    return total
