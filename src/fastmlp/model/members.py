"""The members of a model, and the blend of their answers."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.core.threads import allowed_threads, share_out
from fastmlp.features.bins import Bins
from fastmlp.formulas.namespace import Numbers
from fastmlp.network import Network

PREDICTED_AT_ONCE = 2**21  # input values
MIN_ROWS_AT_ONCE = 48
MIN_SHARED_WORK = 2e8  # multiply-adds; less is over before the cores have been counted
NO_BINS = Bins(np.empty(0, np.int64), *np.empty((6, 0), np.float32))
STORED = {"networks": int, "scale": [NUMBER], "offset": [NUMBER], "share": NUMBER, "target": int}


class Member(NamedTuple):
    """Networks of one recipe, whose outputs are averaged.

    Parameters
    ----------
    networks : one or more, with equal inputs and outputs.
    bins : for a table, the piecewise-linear inputs that these networks add to the encoder's.
    scale, offset : a target is output·scale + offset. With None it is the output itself.
    share : its part of the answer. The shares of an ensemble sum to 1.
    target : which ensemble it belongs to. Only a classifier of several targets has more than one.

    Returns
    -------
    A member for `Model`.

    Examples
    --------
    >>> import numpy as np
    >>> from fastmlp import Network
    >>> member = Member([Network([2, 1])], scale=np.array([10.0]), offset=np.array([5.0]))
    >>> member.in_target_units(np.array([[2.0]])).tolist()
    [[25.0]]
    """

    networks: list[Network]
    bins: Bins = NO_BINS
    scale: Array | None = None
    offset: Array | None = None
    share: float = 1.0
    target: int = 0

    @property
    def outputs(self) -> int:
        return self.networks[0].sizes[-1]

    def answer(self, net: Network, X: Inputs, threads: int | None) -> Array:
        return np.asarray(self.in_target_units(net(X, threads=threads)))

    def in_target_units(self, outputs: Numbers) -> Numbers:
        """The exporters trace this."""
        return outputs if self.scale is None else outputs * self.scale + self.offset

    def to_json(self, prefix: str, tensors: dict[str, Array]) -> dict[str, Any]:
        """Its arrays are added to `tensors`. Its networks are stored by the caller."""
        if len(self.bins.source):
            tensors |= {f"{prefix}.bins.{name}": values for name, values in self.bins._asdict().items()}
        return {
            "networks": len(self.networks),
            "scale": [] if self.scale is None else self.scale.tolist(),
            "offset": [] if self.offset is None else self.offset.tolist(),
            "share": float(self.share),
            "target": self.target,
        }

    @classmethod
    def from_json(
        cls, stored: dict[str, Any], networks: list[Network], prefix: str, tensors: dict[str, Array]
    ) -> "Member":
        expect("members", stored, STORED)
        member = cls(networks, _stored_bins(f"{prefix}.bins", tensors), share=stored["share"], target=stored["target"])
        if not stored["scale"] and not stored["offset"]:
            return member
        if not len(stored["scale"]) == len(stored["offset"]) == member.outputs:
            raise ValueError("its scales do not fit its outputs")
        return member._replace(scale=np.array(stored["scale"], float), offset=np.array(stored["offset"], float))


def _stored_bins(prefix: str, tensors: dict[str, Array]) -> Bins:
    if f"{prefix}.source" not in tensors:
        return NO_BINS
    bins = Bins(*(tensors.pop(f"{prefix}.{name}") for name in Bins._fields))
    for values, usual in zip(bins, NO_BINS, strict=True):
        if values.dtype != usual.dtype or values.shape != (bins.source.size,) or not np.isfinite(values).all():
            raise ValueError("its bins are not seven equally long lists of finite numbers")
    return bins


def blend(
    members: Sequence[Member], rows: int, inputs: Callable[[Member, slice], Inputs], threads: int | None
) -> Array:
    """An ensemble's outputs, where `inputs` builds what a member's networks read for some of the rows.

    Building the inputs takes as long as the networks do, so many rows are shared among threads before that.
    """
    total = np.zeros((rows, members[0].outputs))
    widest = max(member.networks[0].sizes[0] for member in members)
    size = max(MIN_ROWS_AT_ONCE, PREDICTED_AT_ONCE // widest)
    is_shared = rows > size
    is_small = rows * max(member.networks[0].architecture.work for member in members) < MIN_SHARED_WORK
    network_threads = 1 if is_shared or is_small else threads

    def fill_part(start: int) -> None:
        part = slice(start, start + size)
        for member in members:
            X = inputs(member, part)
            answers = sum(member.answer(net, X, network_threads) for net in member.networks)
            total[part] += member.share / len(member.networks) * answers

    share_out(fill_part, range(0, rows, size), (threads or allowed_threads()) if is_shared else 1)
    return total
