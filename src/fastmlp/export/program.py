"""Any model as one traced program, from its inputs to its answers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.estimators.conventions import class_lists
from fastmlp.estimators.tabular.ensemble import Group
from fastmlp.export.table_inputs import TableInputs
from fastmlp.export.tracing import Node, Port, affine, kept
from fastmlp.formulas.activations import Activation
from fastmlp.formulas.namespace import NUMPY as xp
from fastmlp.model.storage import kind_of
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


def trace(model: Any, as_one_row: bool = False) -> TracedModel:
    """With `as_one_row`, a table's columns are one input instead of one each."""
    kind = kind_of(model, "export")
    networks = [model] if kind == "Network" else model.to_parts().networks
    if not all(np.isfinite(net.parameters).all() for net in networks):
        raise ValueError("the network's weights hold NaN or infinity")
    if kind.startswith("Tabular"):
        return _table_program(kind, model, TableInputs(model, as_one_row))
    net = model._answering_network() if kind.startswith("MLP") else networks[0]
    shape, names = getattr(model, "image_shape_", net.sizes[:1]), getattr(model, "feature_names_in_", ())
    X = Port("X", shape, list(names)).node(net.dtype)
    scale = net.architecture.input_scale
    first_sums = affine(X if scale == 1 else X * scale, net.weights[0], net.biases[0])
    return TracedModel(kind, [X], [_answer(kind, model, _outputs(net, first_sums))])


def _answer(kind: str, model: Any, outputs: Any) -> Answer:
    if kind == "ImageClassifier":
        outputs = xp.maximum(outputs, np.finfo(outputs.dtype).tiny)
        return Answer("classes", outputs / xp.row_sum(outputs), model.classes_)
    if kind != "MLPClassifier":
        return Answer("outputs" if kind == "Network" else "prediction", outputs)
    if outputs.width == 1:  # a lone class has two columns too, and is the answer for both
        return Answer("classes", xp.where([False, True], outputs, 1 - outputs), np.asarray(model.classes_)[[0, -1]])
    return Answer("labels" if model._multilabel else "classes", outputs, np.asarray(model.classes_))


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


def _table_program(kind: str, model: Any, table: TableInputs) -> TracedModel:
    blends = [_blend(groups, table) for groups in model.ensembles_]
    answers = [Answer("prediction", blends[0])]
    if kind == "TabularClassifier":
        pairs = zip(blends, class_lists(model), strict=True)
        answers = [Answer("classes", blend.astype(np.float32), classes) for blend, classes in pairs]
    return TracedModel(kind, table.inputs, answers, model.target_names_, takes_missing=True)


def _blend(groups: list[Group], table: TableInputs) -> Node:
    total = None
    for group in groups:
        for net, first_sums in zip(group.networks, table.first_sums(group), strict=True):
            part = group.share / len(group.networks) * group.in_target_units(_outputs(net, first_sums))
            total = kept(part if total is None else total + part)
    assert total is not None
    return total
