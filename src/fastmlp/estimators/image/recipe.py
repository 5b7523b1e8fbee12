"""The recipe of a network for pictures, and the layers that it stands for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmlp.core.arrays import Shape
from fastmlp.formulas.augmentation import Augmentation
from fastmlp.layers import Conv
from fastmlp.training import Recipe

MAX_FIRST_SIDE = 48  # the first filter strides over longer pictures
MIN_POOLED_SIDE = 6  # a shorter one is not pooled


@dataclass(frozen=True)
class ImageRecipe(Recipe):
    conv: Sequence[int] = ()  # the filters in each block
    depth: int = 1  # convolutions in a block, of which the first pools
    mirror: bool = False
    shift: float = 0.0  # the most that a picture moves, as a share of its shorter side
    cutout: float = 0.0  # the side of a square that is blanked, likewise
    smoothing: float = 0.0  # the share of each target that is spread over all classes
    calibrated: bool = False

    def sizes(self, shape: Shape, classes: int) -> list[int | Shape | Conv]:
        """For `Network`."""
        if not self.conv:
            return [math.prod(shape), *self.hidden, classes]
        return [(*shape, 1)[:3], *self._convolutions(shape[0], shape[1]), *self.hidden, classes]

    def augmentation(self, shape: Shape) -> Augmentation:
        side = min(shape[:2])
        return Augmentation(self.mirror, round(self.shift * side), round(self.cutout * side))

    def training_options(self) -> dict[str, Any]:
        options = super().training_options()
        return options | {"schedule": triangle} if self.schedule == "triangle" else options

    def _convolutions(self, height: int, width: int) -> list[Conv]:
        layers = []
        sides = [height, width]
        for block, filters in enumerate(self.conv):
            strides = [1 if block else math.ceil(side / MAX_FIRST_SIDE) for side in sides]
            sizes = [3 if stride == 1 else (stride + 2) | 1 for stride in strides]
            sides = [math.ceil(side / stride) for side, stride in zip(sides, strides, strict=True)]
            pools = [2 if side >= MIN_POOLED_SIDE else 1 for side in sides]
            sides = [side // pool for side, pool in zip(sides, pools, strict=True)]
            layers.append(Conv(filters, _pair(sizes), pool=_pair(pools), normalize=True, stride=_pair(strides)))
            layers += [Conv(filters, normalize=True)] * (self.depth - 1)
        return layers


def triangle(progress: Any) -> Any:
    """A rate that rises over the first fifth of the run, and then falls to 0."""
    return np.interp(progress, [0, 0.2, 1], [0.1, 1, 0])


def _pair(values: list[int]) -> int | tuple[int, int]:
    return values[0] if values[0] == values[1] else (values[0], values[1])
