"""The inputs of a model of pictures."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array, Inputs
from fastmlp.features.pixels import ImageSpec
from fastmlp.model.inputs import ModelInputs
from fastmlp.model.members import Member

MIRRORED_AT_ONCE = 2**23  # values


class PixelCheck:
    """Brings new pictures to the scale and polarity of training, and keeps what there is to say about that."""

    def __init__(self, spec: ImageSpec) -> None:
        self.spec = spec
        self.pictures = 0
        self.opposite = 0
        self.rescaled_ends: list[float] = []

    def add(self, rows: Array) -> Array:
        found = self.spec.adapted(rows)
        self.pictures += len(rows)
        self.opposite += found.opposite
        self.rescaled_ends += found.rescaled_from or ()
        return found.rows

    def notes(self) -> list[str]:
        notes = []
        if self.rescaled_ends:
            ranges = self.spec.both_ranges(min(self.rescaled_ends), max(self.rescaled_ends))
            notes.append(f"{ranges}, so they were brought to that scale.")
        if self.opposite and not self.spec.colour:
            notes.append(f"{self._about_backgrounds()}, so such pictures are inverted.")
        return notes

    def warnings(self) -> list[str]:
        if self.opposite and self.spec.colour:
            return [f"{self._about_backgrounds()}. The answers may be wrong; train on pictures of both kinds."]
        return []

    def _about_backgrounds(self) -> str:
        theirs, ours = ("dark", "light") if self.spec.light_background else ("light", "dark")
        pictures = "The picture" if self.pictures == 1 else f"{self.opposite:,} of {self.pictures:,} pictures"
        verb = "has" if self.opposite == 1 else "have"
        return f"{pictures} {verb} a {theirs} background, where the training pictures had a {ours} one"


@dataclass(frozen=True, eq=False)
class PixelInputs(ModelInputs):
    """Pictures of one size.

    Parameters
    ----------
    spec : what the training pictures were like.

    Returns
    -------
    Inputs for `Model`.

    Examples
    --------
    >>> PixelInputs(ImageSpec.of_scale((8, 8), 1 / 255)).shape
    (8, 8)
    """

    TYPE = "pixels"
    spec: ImageSpec

    @property
    def shape(self) -> tuple[int, ...]:
        return self.spec.shape

    def read(self, X: Any) -> Array:
        return checks.numbers("X", X)

    def new_check(self) -> PixelCheck:
        return PixelCheck(self.spec)

    def network_inputs(self, rows: Array, member: Member) -> Inputs:
        return np.asarray(self.spec.encode(rows))

    def outputs(self, rows: Array, ensembles: Sequence[Sequence[Member]], threads: int | None) -> list[Array]:
        if not self.spec.mirror:
            return super().outputs(rows, ensembles, threads)
        # In pieces, so that the mirror images take no memory that grows with the rows.
        size = max(1, MIRRORED_AT_ONCE // self.spec.width)
        pieces = [
            self._both_ways(rows[start : start + size], ensembles, threads) for start in range(0, len(rows) or 1, size)
        ]
        return [np.concatenate(parts) for parts in zip(*pieces, strict=True)]

    def _both_ways(self, rows: Array, ensembles: Sequence[Sequence[Member]], threads: int | None) -> list[Array]:
        plain = super().outputs(rows, ensembles, threads)
        mirrored = super().outputs(self.spec.mirrored(rows), ensembles, threads)
        return [(first + second) / 2 for first, second in zip(plain, mirrored, strict=True)]

    def fits(self, member: Member) -> bool:
        return self.spec.width == member.networks[0].sizes[0]

    def to_json(self, tensors: dict[str, Array]) -> dict[str, Any]:
        return self.spec.to_json()

    @classmethod
    def from_json(cls, stored: dict[str, Any], tensors: dict[str, Array]) -> Self:
        return cls(ImageSpec.from_json(stored))
