"""Any model as one traced program, from its inputs to its answers."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array, Shape
from fastmlp.export.networks import traced_network
from fastmlp.export.table_inputs import TracedTable
from fastmlp.export.tracing import Node, Port, kept
from fastmlp.model import Classes, Labels, Member, Model, ModelSource, Numbers, RawInputs, model_of


class Answer(NamedTuple):
    """`form` is "outputs" (a network's), "prediction", "classes" (one of the `labels`) or "labels" (any of them)."""

    form: str
    values: Node
    shape: Shape  # of one row
    labels: Array | None = None
    threshold: float | None = None
    positive: int = 1


class TracedModel(NamedTuple):
    kind: str
    inputs: list[Node]  # each has a `Port` as its detail
    answers: list[Answer]
    targets: Sequence[str]
    takes_missing: bool


class TracedRows:
    """Raw rows or pictures, as one input."""

    def __init__(self, model: Model) -> None:
        shape = model.pixels.shape if model.pixels else model.network.shapes[0]
        columns = model.inputs.columns if isinstance(model.inputs, RawInputs) else ()
        X = Port("X", shape, columns).node(model.network.dtype)
        self.inputs = [X]
        self.views = [X]
        if model.pixels:
            spec = model.pixels.spec
            self.views = [spec.high - X if spec.inverted else X]
            if getattr(spec, "mirror", False):
                self.views.append(self.views[0][:, spec.mirrored(np.arange(spec.width)[None])[0]])

    def outputs(self, member: Member) -> Iterator[Node]:
        """Of each network."""
        for net in member.networks:
            first, *others = (traced_network(net, view) for view in self.views)
            yield sum(others, first) / len(self.views) if others else first

    def finished(self, blend: Node) -> Node:
        return blend


def trace(source: ModelSource, as_one_row: bool = False) -> TracedModel:
    """With `as_one_row`, a table's columns are one input instead of one each."""
    if isinstance(source, str | os.PathLike):
        raise ValueError("to export, give a model and then a path")
    model = model_of(source)
    if not all(np.isfinite(net.variables).all() for net in model.networks):
        raise ValueError("the network's weights hold NaN or infinity")
    traced = TracedTable(model.table, as_one_row) if model.table else TracedRows(model)
    blends = [_blend(members, traced) for members in model.ensembles]
    answers = [_answer(model, target, blend) for target, blend in enumerate(blends)]
    return TracedModel(model.kind, traced.inputs, answers, model.head.targets, takes_missing=bool(model.table))


def _blend(members: list[Member], traced: TracedTable | TracedRows) -> Node:
    total = None
    for member in members:
        weight = member.share / len(member.networks)
        for outputs in map(member.in_target_units, traced.outputs(member)):
            part = outputs if weight == 1 else weight * outputs
            total = part if total is None else kept(total + part)
    assert total is not None
    return traced.finished(total)


def _answer(model: Model, target: int, blend: Node) -> Answer:
    if model.is_bare:
        return Answer("outputs", blend, model.network.shapes[-1])
    values = model.head.meaning(blend)
    match model.head:
        case Numbers():
            return Answer("prediction", values, (values.width,) if values.width > 1 else ())
        case Labels(labels):
            return Answer("labels", values, (values.width,), labels)
        case Classes(labels, threshold=threshold, positive=positive):
            probabilities = values.astype(model.network.dtype)
            names = labels[target].take(range(values.width), mode="clip")  # a lone class has two columns too
            return Answer("classes", probabilities, (values.width,), names, threshold, positive)
    raise ValueError("a reader of lines needs fastmlp to find the writing; only its `network` can be exported")
