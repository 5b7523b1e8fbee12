"""A table model's encoder, traced: from its columns to the outputs of each network."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.export.networks import activated, traced_layers
from fastmlp.export.table_columns import TracedColumns
from fastmlp.export.tracing import Node, affine, joined, kept, look_up, position
from fastmlp.features.categories import Categories
from fastmlp.features.lookups import Lookup
from fastmlp.features.numbers import CYCLES, inside, phase, standardised
from fastmlp.formulas.namespace import NUMPY as xp
from fastmlp.model import Member, TableInputs

MAX_ONE_HOT = 128  # a column with more levels looks its weights up, rather than multiplying by so many zeros


class TracedTable:
    """It follows `Encoder.encode` and `Encoded.inputs`."""

    def __init__(self, table: TableInputs, as_one_row: bool) -> None:
        self.encoder = table.encoder
        if not table.used:
            raise ValueError("the model uses none of its columns, so there is nothing to export")
        self.columns = TracedColumns(table, as_one_row)
        self.inputs = self.columns.inputs
        self.codes = [self.columns.code(each) for each in self.encoder.categories]
        self.flags: list[Node] = []
        quantities = [self._quantities()] if self.encoder.quantities else []
        quantities += [self._learned()] if len(self.encoder.offsets) else []
        self.z = kept(joined(quantities)) if quantities else None
        pairs = zip(self.codes, self.encoder.categories, strict=True)
        self.one_hots = [_one_hot(code, each) for code, each in pairs if each.width <= MAX_ONE_HOT]

    def outputs(self, member: Member) -> Iterator[Node]:
        """Of each network."""
        numeric = [] if self.z is None else [self.encoder.squash(self.z), *self.flags]
        numeric += [member.bins.of(self.z)] if len(member.bins.source) else []
        categories = self.encoder.categories
        bounds = np.cumsum([sum(part.width for part in numeric), *(each.width for each in categories)])
        multiplied = [*numeric, *self.one_hots]
        dense = joined(multiplied) if multiplied else None
        for net in member.networks:
            of_numbers, *of_levels, _ = np.split(net.weights[0], bounds, axis=1)
            W = np.hstack([of_numbers, *(each for each in of_levels if each.shape[1] <= MAX_ONE_HOT)])
            sums: Any = net.biases[0] if dense is None else affine(dense, W, net.biases[0])
            for code, each, weights in zip(self.codes, categories, of_levels, strict=True):
                if each.width > MAX_ONE_HOT:
                    sums = sums + _weights_of_level(code, each, weights)
            yield traced_layers(net, activated(net.architecture.activations[0], sums), first=1)

    def finished(self, blend: Node) -> Any:
        trend = self.encoder.trend
        return blend if trend is None else trend.carried_on(blend, self.beyond)

    def _quantities(self) -> Node:
        """Within training's range. It also sets `flags` and `beyond`."""
        quantities = self.encoder.quantities
        values = self.columns.numbers([each.column for each in quantities])
        missing: Any = np.isnan(values)
        if any(each.cycle for each in quantities):
            shifts, periods = np.array([CYCLES.get(each.cycle or "", (0, 1)) for each in quantities]).T
            values = xp.where([bool(each.cycle) for each in quantities], phase(values, shifts, periods), values)
        medians = np.array([each.median for each in quantities])
        spreads = np.array([each.spread for each in quantities])
        z = xp.where(missing, 0, standardised(values, medians, spreads)).astype(np.float32)
        flagged = [place for place, each in enumerate(quantities) if each.flags_missing]
        self.flags = [missing.astype(np.float32)[:, flagged]] if flagged else []
        within: Node = inside(z, *self.encoder.limits)
        self.beyond = z - within
        return within

    def _learned(self) -> Node:
        encoder = self.encoder
        parts = [(self._looked_up(lookup), lookup.outputs) for lookup in encoder.lookups]
        parts += [(self.columns.words(words), words.outputs) for words in encoder.words]
        placing = np.eye(len(encoder.offsets), dtype=np.float32)[:, np.concatenate([outputs for _, outputs in parts])]
        return affine(joined([values for values, _ in parts]), placing, encoder.offsets)

    def _looked_up(self, lookup: Lookup) -> Node:
        if len(lookup.categories) == 1:
            return look_up(self.codes[lookup.categories[0]], lookup.table)
        first, second = lookup.categories
        key = self.codes[first] * self.encoder.categories[second].n_codes + self.codes[second]
        return look_up(position(key, lookup.keys), lookup.table)


def _one_hot(code: Node, categories: Categories) -> Any:
    place = look_up(code, categories.input_places.astype(np.float32))
    is_on: Any = place == np.arange(categories.width, dtype=np.float32)
    return is_on.astype(np.float32)


def _weights_of_level(code: Node, categories: Categories, W: Array) -> Node:
    """A level with no input finds a last row of zeros."""
    places = np.where(categories.input_places < 0, categories.width, categories.input_places)
    return look_up(look_up(code, places.astype(np.float32)), np.vstack([W.T, np.zeros_like(W[:, 0])]))
