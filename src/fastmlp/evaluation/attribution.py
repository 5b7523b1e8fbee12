"""Each column's part in the difference between a row's answer and that for training's mean inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Table
from fastmlp.evaluation.secants import NEARLY_ZERO, MemberPass
from fastmlp.features.bins import Bins
from fastmlp.features.encoder import Encoded, Encoder, LearnedPart
from fastmlp.model import Member


class MeanInputs(NamedTuple):
    """Over training's rows."""

    parts: list[Array]  # of each of `Encoder.learned_parts`
    members: list[Array]  # of what each member's networks read


def mean_inputs(encoder: Encoder, members: Sequence[Member], rows: Table) -> MeanInputs:
    """A learned quantity is averaged before it is squashed and binned, so that its parts can share its effect."""
    found = list(encoder.learned_parts(rows))
    encoded = encoder.encode(rows, found)
    learned = slice(len(encoder.quantities), None)
    encoded.z[:, learned] = encoded.z[:, learned].mean(axis=0)
    parts = [values.mean(axis=0) for _, _, values in found]
    return MeanInputs(parts, [np.ravel(encoded.inputs(member.bins).mean(axis=0)) for member in members])


class Owners:
    """Adds up the inputs that have one owner. They lie in a few runs."""

    def __init__(self, owners: Array) -> None:
        self.starts = np.flatnonzero(np.diff(owners, prepend=-1))
        self.order = np.argsort(owners[self.starts], kind="stable")
        self.present, self.firsts = np.unique(owners[self.starts][self.order], return_index=True)

    def sums(self, of_inputs: Array) -> Array:
        """(rows, the owners that are `present`)."""
        of_runs = np.add.reduceat(of_inputs, self.starts, axis=1)
        return np.add.reduceat(of_runs.take(self.order, axis=1), self.firsts, axis=1, dtype=np.float64)


class ColumnAttribution:
    """For the members of one ensemble, and their `means`."""

    def __init__(self, encoder: Encoder, members: Sequence[Member], means: MeanInputs, classifies: bool) -> None:
        self.encoder = encoder
        self.members = members
        self.means = means
        self.places = {name: place for place, name in enumerate(encoder.used)}
        self.owners = [Owners(self._owners(member.bins)) for member in members]
        pairs = zip(members, means.members, strict=True)
        self.passes = [MemberPass(member, mean, classifies) for member, mean in pairs]

    def __call__(self, rows: Table, outputs: Array) -> Array:
        """(rows, used columns), for each row's own output: a class's logit, or a target's number."""
        learned = list(self.encoder.learned_parts(rows))
        encoded = self.encoder.encode(rows, learned)
        effects = np.zeros((rows.rows, len(self.places) + len(self.encoder.offsets)))
        blend = np.zeros((rows.rows, self.members[0].outputs))
        for member, member_pass, owners in zip(self.members, self.passes, self.owners, strict=True):
            X = encoded.inputs(member.bins)
            of_inputs, answers = member_pass(X if isinstance(X, np.ndarray) else X.toarray(), outputs)
            effects[:, owners.present] += member.share * owners.sums(of_inputs)
            blend += member.share * answers
        parts = effects[:, : len(self.places)]
        self._add_learned(parts, effects[:, len(self.places) :], learned)
        self._add_trend(parts, encoded, blend, outputs)
        return parts

    def _owners(self, bins: Bins) -> Array:
        """Each input's column, or the number of its learned quantity after those of the columns."""
        encoder = self.encoder
        width = len(self.places) + len(encoder.offsets)
        of_quantities = [self.places[each.column] for each in encoder.quantities]
        of_z = np.array([*of_quantities, *range(len(self.places), width)], int)
        of_flags = [self.places[each.column] for each in encoder.quantities if each.flags_missing]
        of_levels = [self.places[each.column] for each in encoder.categories for _ in range(each.width)]
        return np.array([*of_z, *of_flags, *of_z[bins.source], *of_levels], int)

    def _add_learned(self, parts: Array, effects: Array, learned: Sequence[LearnedPart]) -> None:
        """A learned quantity's effect is shared among what was added to it. The columns of a pair get half each."""
        found = zip(learned, self.means.parts, strict=True)
        changes = [(names, outputs, values - mean) for (names, outputs, values), mean in found]
        total = np.zeros_like(effects)
        for _, outputs, change in changes:
            total[:, outputs] += change
        secants = np.divide(effects, total, out=np.zeros_like(effects), where=np.abs(total) > NEARLY_ZERO)
        for names, outputs, change in changes:
            effect = (change * secants[:, outputs]).sum(axis=1)
            for name in names:
                parts[:, self.places[name]] += effect / len(names)

    def _add_trend(self, parts: Array, encoded: Encoded, blend: Array, outputs: Array) -> None:
        trend = self.encoder.trend
        if trend is None:
            return
        for source in trend.source:
            alone = encoded.beyond * (np.arange(encoded.beyond.shape[1]) == source)
            effects = trend.carried_on(blend, alone) - blend
            parts[:, self.places[self.encoder.quantities[source].column]] += effects[np.arange(len(blend)), outputs]
