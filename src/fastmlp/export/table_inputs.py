"""A table model's encoder, traced: from its columns to the first sums of each network."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables.names import listed
from fastmlp.export.networks import activated, traced_layers
from fastmlp.export.tracing import Node, Port, affine, joined, kept
from fastmlp.features.encoder import Encoder
from fastmlp.features.numbers import CYCLES, phase, squashed, standardised
from fastmlp.formulas.namespace import NUMPY as xp
from fastmlp.model import Member, TableInputs

MAX_ONE_HOT = 128  # a column with more levels looks its weights up, rather than multiplying by so many zeros


class TracedTable:
    def __init__(self, model: TableInputs, as_one_row: bool) -> None:
        self.encoder: Encoder = model.encoder
        if not self.encoder.used:
            raise ValueError("the model uses none of its columns, so there is nothing to export")
        texts = [each.column for each in self.encoder.categories]
        if texts and as_one_row:
            raise ValueError(f"C is for numeric input, but the model reads text in {listed(texts)}; export it to ONNX")
        kinds = {entry["name"]: entry["kind"] for entry in model.schema["columns"]}
        numeric = [name for name in list(model.columns) if kinds[name] != "text"]
        if as_one_row or (not model.schema["header"] and numeric == list(model.columns)):
            self.inputs = numbers = [Port("X", (len(numeric),), numeric).node(np.float64)]
        else:
            used = set(self.encoder.used)
            numeric = [name for name in numeric if name in used]
            numbers = [Port(name).node(np.float64) for name in numeric]
            ports = {each.detail.name: each for each in [*numbers, *(Port(name).node(object) for name in texts)]}
            self.inputs = [ports[name] for name in list(model.columns) if name in used]
        self.plain: list[Node] = []
        if numeric:
            self.z, self.plain = self._quantities(joined(numbers), numeric)
        # Each row's input among its column's own, or -1.
        self.places = [Node("place", [ports[each.column]], 1, np.float32, each) for each in self.encoder.categories]
        self.one_hots = [_one_hot(place) for place in self.places if place.detail.width <= MAX_ONE_HOT]

    def _quantities(self, X: Node, names: list[str]) -> tuple[Node, list[Node]]:
        """z, and the inputs that need no bins."""
        columns, cycles, medians, spreads, flagged, *_ = zip(*self.encoder.quantities, strict=True)
        position = {name: number for number, name in enumerate(names)}
        values = X[:, [position[column] for column in columns]]
        missing: Any = np.isnan(values)
        if any(cycles):
            shifts, periods = np.array([CYCLES.get(cycle, (0, 1)) for cycle in cycles]).T
            values = xp.where(list(map(bool, cycles)), phase(values, shifts, periods), values)
        z = kept(xp.where(missing, 0, standardised(values, np.array(medians), np.array(spreads))).astype(np.float32))
        flags = [missing.astype(np.float32)[:, np.flatnonzero(flagged)]] if any(flagged) else []
        return z, [squashed(z), *flags]

    def outputs(self, member: Member) -> Iterator[Node]:
        for net, sums in zip(member.networks, self.first_sums(member), strict=True):
            yield traced_layers(net, activated(net.architecture.activations[0], sums), first=1)

    def finished(self, blend: Node) -> Node:
        return blend

    def first_sums(self, group: Member) -> Iterator[Node]:
        """The inputs are in the order of `Encoded.inputs`."""
        numeric = [*self.plain, *([group.bins.of(self.z)] if len(group.bins.source) else [])]
        bounds = np.cumsum([sum(part.width for part in numeric), *(place.detail.width for place in self.places)])
        dense = joined([*numeric, *self.one_hots]) if numeric or self.one_hots else None
        for net in group.networks:
            multiplied, *of_texts, _ = np.split(net.weights[0], bounds, axis=1)
            pairs = list(zip(self.places, of_texts, strict=True))
            W = np.hstack([multiplied, *(W for _, W in pairs if W.shape[1] <= MAX_ONE_HOT)])
            start: Any = net.biases[0] if dense is None else affine(dense, W, net.biases[0])
            yield sum((_look_up(place, W) for place, W in pairs if W.shape[1] > MAX_ONE_HOT), start)


def _one_hot(place: Node) -> Any:
    is_on: Any = place == np.arange(place.detail.width, dtype=np.float32)
    return is_on.astype(np.float32)


def _look_up(place: Node, W: Array) -> Node:
    """The place -1 finds the last row, which is zeros."""
    return Node("look_up", [place], len(W), W.dtype, np.vstack([W.T, np.zeros_like(W[:, 0])]))
