"""A fitted ensemble: groups of networks, each with its own bins and its share of the answer."""

from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.core.threads import allowed_threads, share_out
from fastmlp.features.bins import Bins
from fastmlp.features.encoder import Encoded
from fastmlp.formulas.namespace import Numbers
from fastmlp.model.parts import Parts
from fastmlp.network import Network

PREDICTED_AT_ONCE, MIN_AT_ONCE = 2**21, 48  # input values, and rows
STORED = {"first_network": int, "networks": int, "scale": [NUMBER], "offset": [NUMBER], "share": NUMBER}


class Group(NamedTuple):
    """Networks of one recipe. A target is output·scale + offset; for probabilities those are 1 and 0."""

    bins: Bins
    networks: list[Network]
    scale: Array
    offset: Array
    share: float = 1.0

    def answer(self, net: Network, X: Inputs, threads: int | None) -> Array:
        return np.asarray(self.in_target_units(net(X, threads=threads)))

    def in_target_units(self, outputs: Numbers) -> Numbers:
        return outputs * self.scale + self.offset


def predict(groups: list[Group], encoded: Encoded, threads: int | None) -> Array:
    """Building the inputs takes as long as the networks do, so many rows are shared among threads before that."""
    total = np.zeros((len(encoded.z), len(groups[0].scale)))
    size = max(MIN_AT_ONCE, PREDICTED_AT_ONCE // max(group.networks[0].sizes[0] for group in groups))
    outer, inner = (threads or allowed_threads(), 1) if len(total) > size else (1, threads)

    def fill_part(start: int) -> None:
        part = slice(start, start + size)
        for group in groups:
            X = encoded.take(part).inputs(group.bins)
            answers = sum(group.answer(net, X, inner) for net in group.networks)
            total[part] += group.share / len(group.networks) * answers

    share_out(fill_part, range(0, len(total), size), outer)
    return total


def store_group(group: Group, parts: Parts) -> dict[str, Any]:
    first = len(parts.networks)
    parts.networks += group.networks
    parts.tensors |= {f"bins.{first}.{name}": values for name, values in group.bins._asdict().items()}
    numbers = {"scale": group.scale.tolist(), "offset": group.offset.tolist(), "share": group.share}
    return {"first_network": first, "networks": len(group.networks), **numbers}


def restore_group(stored: dict[str, Any], parts: Parts) -> Group:
    """It takes its bins out of `parts`, so that a small file cannot name one group a million times."""
    expect("ensembles", stored, STORED)
    first, count = stored["first_network"], stored["networks"]
    if not 0 <= first < first + count <= len(parts.networks) or not 0 < stored["share"] <= 1:
        raise ValueError("an ensemble names networks that the file lacks, or a share that is not from 0 to 1")
    bins = Bins(*(parts.tensors.pop(f"bins.{first}.{name}") for name in Bins._fields))
    kinds = [(each.dtype.name, each.shape, bool(np.isfinite(each).all())) for each in bins]
    if kinds != [(dtype, (bins.source.size,), True) for dtype in ("int64", *["float32"] * 6)]:
        raise ValueError("its bins are not seven equally long lists of finite numbers")
    scale, offset = (np.array(stored[name], float) for name in ("scale", "offset"))
    return Group(bins, parts.networks[first : first + count], scale, offset, float(stored["share"]))
