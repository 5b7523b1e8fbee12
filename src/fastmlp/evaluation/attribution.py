"""Each column's part in the difference between a row's answer and that for training's mean inputs.

This is DeepLIFT's rescale rule (Shrikumar et al., 2017): backpropagation in which each activation's derivative
gives way to its secant, Δa/Δz. The parts then add up to the difference, at the cost of one backward pass.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Table
from fastmlp.features.bins import Bins
from fastmlp.features.encoder import Encoded, Encoder
from fastmlp.formulas.activations import SOFTMAX
from fastmlp.formulas.namespace import NUMPY as xp
from fastmlp.model import Member
from fastmlp.network import Network

NUDGE = np.float32(1e-4)  # keeps Δz from 0, where the secant becomes the derivative
MIN_PROBABILITY = 1e-30


class MeanInputs(NamedTuple):
    """Over training's rows."""

    parts: list[Array]  # of each of `Encoder.learned_parts`
    members: list[Array]  # of what each member's networks read


def mean_inputs(encoder: Encoder, members: Sequence[Member], rows: Table) -> MeanInputs:
    """A learned quantity is averaged before it is squashed and binned, so that its parts can share its effect."""
    encoded = encoder.encode(rows)
    learned = slice(len(encoder.quantities), None)
    encoded.z[:, learned] = encoded.z[:, learned].mean(axis=0)
    parts = [values.mean(axis=0) for _, _, values in encoder.learned_parts(rows)]
    return MeanInputs(parts, [np.ravel(encoded.inputs(member.bins).mean(axis=0)) for member in members])


class Attribution:
    """For the members of one ensemble, and their `means`."""

    def __init__(self, encoder: Encoder, members: Sequence[Member], means: MeanInputs, classifies: bool) -> None:
        self.encoder = encoder
        self.members = members
        self.means = means
        self.classifies = classifies
        self.places = {name: place for place, name in enumerate(encoder.used)}
        self.owners = [self._owners(member.bins) for member in members]

    def __call__(self, rows: Table, outputs: Array) -> Array:
        """(rows, used columns), for each row's own output: a class's logit, or a target's number."""
        encoded = self.encoder.encode(rows)
        effects = np.zeros((rows.rows, len(self.places) + len(self.encoder.offsets)))
        blend = np.zeros((rows.rows, self.members[0].outputs))
        for member, mean, owners in zip(self.members, self.means.members, self.owners, strict=True):
            X = encoded.inputs(member.bins)
            departures = (X if isinstance(X, np.ndarray) else X.toarray()) - mean
            slopes, answers = self._member_slopes(member, mean, departures, outputs)
            slopes *= departures
            starts = np.flatnonzero(np.diff(owners, prepend=-1))
            np.add.at(effects.T, owners[starts], member.share * np.add.reduceat(slopes, starts, axis=1, dtype=float).T)
            blend += member.share * answers
        parts = effects[:, : len(self.places)]
        self._add_learned(parts, effects[:, len(self.places) :], rows)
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

    def _member_slopes(self, member: Member, mean: Array, departures: Array, outputs: Array) -> tuple[Array, Array]:
        """The multipliers of its inputs, and its answers. All of its first layers are one product each way."""
        first_weights = np.vstack([net.weights[0] for net in member.networks])
        bounds = np.cumsum([net.sizes[1] for net in member.networks])
        first_changes = np.split(departures @ first_weights.T, bounds[:-1], axis=1)
        slopes = []
        answers = []
        for net, change in zip(member.networks, first_changes, strict=True):
            secants, last_change, usual, actual = _forward(net, mean, change)
            slope = self._output_slopes(member, net, outputs, last_change, usual, actual)
            for W, secant in zip(net.weights[:0:-1], secants[::-1], strict=True):
                slope = slope @ W
                slope *= secant
            slopes.append(slope)
            answers.append(member.in_target_units(actual))
        return np.hstack(slopes) @ (first_weights / len(slopes)), np.mean(answers, axis=0)

    def _output_slopes(
        self, member: Member, net: Network, outputs: Array, change: Array, usual: Array, actual: Array
    ) -> Array:
        """The multipliers of the last layer's sums."""
        chosen = np.arange(actual.shape[1]) == outputs[:, None]
        if not self.classifies:
            secants = (member.in_target_units(actual) - member.in_target_units(usual)) / change
            return np.asarray(chosen * secants, net.dtype)
        if actual.shape[1] == 1:  # the second class's logit
            return np.where(outputs == 1, 1, -1).astype(net.dtype)[:, None]
        if net.architecture.activations[-1] is not SOFTMAX:
            return np.asarray(chosen, net.dtype)
        if actual.shape[1] == 2:
            return np.where(chosen, 1, -1).astype(net.dtype)
        return np.asarray(chosen - _rivals(usual, actual, chosen), net.dtype)

    def _add_learned(self, parts: Array, effects: Array, rows: Table) -> None:
        """A learned quantity's effect is shared among what was added to it. The columns of a pair get half each."""
        found = zip(self.encoder.learned_parts(rows), self.means.parts, strict=True)
        changes = [(names, outputs, values - mean) for (names, outputs, values), mean in found]
        total = np.zeros_like(effects)
        for _, outputs, change in changes:
            total[:, outputs] += change
        secants = np.divide(effects, total, out=np.zeros_like(effects), where=np.abs(total) > NUDGE)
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


@np.errstate(over="ignore")  # a sigmoid far below 0 is 1 / ∞
def _forward(net: Network, mean: Array, change: Array) -> tuple[list[Array], Array, Array, Array]:
    """From the first layer's Δz: the hidden layers' secants, the last Δz, and the outputs for the mean and the rows."""
    weights = net.weights
    secants = []
    usual = mean[None]
    for number, (W, b, sigma) in enumerate(zip(weights, net.biases, net.architecture.activations, strict=True)):
        z = usual @ W.T + b
        change = change + np.copysign(NUDGE, change)
        usual = sigma.value(xp, z)
        actual = sigma.value(xp, z + change)
        if number + 1 < len(weights):
            difference = actual - usual
            secants.append(difference / change)
            change = difference @ weights[number + 1].T
    return secants, change, usual, actual


def _rivals(usual: Array, actual: Array, chosen: Array) -> Array:
    """A class's logit is its z less log Σ exp(z) of the others. That term's secants are logarithmic means."""
    before, after = (np.where(chosen, 0, each).clip(MIN_PROBABILITY).astype(np.float64) for each in (usual, actual))
    before /= before.sum(axis=1, keepdims=True)
    after /= after.sum(axis=1, keepdims=True)
    ratios = np.log(after / before)
    means = np.divide(after - before, ratios, out=before, where=np.abs(ratios) > NUDGE)
    means[chosen] = 0
    return np.asarray(means / means.sum(axis=1, keepdims=True))
