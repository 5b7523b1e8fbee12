"""The convolutional layer: a dense layer whose weights are shared between positions, and mostly zero."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

from fastmlp.core import checks
from fastmlp.core.arrays import Shape
from fastmlp.formulas.activations import Activation
from fastmlp.layers.slots import Role

Pair: TypeAlias = tuple[int, int]  # height, width
PADDINGS = {"same": "same", "valid": "valid"}
# Deep stacks end on maps of 2×2 or less, so a padded filter of the usual size always fits.
USUAL_SIZE = 3


@dataclass(frozen=True, repr=False)
class Conv:
    """A convolutional layer for a `Network`: σ(normalize(pool(W ∗ a)) + b).

    For pictures, each of `size`, `padding`, `pool` and `stride` may be a (height, width) pair.

    Parameters
    ----------
    channels : the number of filters.
    size : the side of a filter.
    padding : "same" adds a border of zeros that keeps the picture's size at stride 1, and "valid" adds none.
    pool : the side of the squares whose maximum is kept. A remainder at the edge is dropped.
    normalize : whether each channel is standardised over the batch, and then multiplied by a learned scale.
    stride : the distance between two positions of a filter.

    Examples
    --------
    >>> from fastmlp import Network
    >>> net = Network([(28, 28, 1), Conv(16, pool=2, normalize=True), Conv(32, 5, "valid", pool=2), 10])
    >>> net.weights[0].shape
    (16, 3, 3, 1)
    >>> net.shapes
    ((28, 28, 1), (14, 14, 16), (5, 5, 32), (10,))
    """

    channels: int
    size: int | Pair = USUAL_SIZE
    padding: str | tuple[str, str] = "same"
    pool: int | Pair = 1
    normalize: bool = False
    stride: int | Pair = 1

    def __post_init__(self) -> None:
        try:
            checked = self._checked()
        except ValueError as error:
            raise ValueError(f"in the layer {self!r}, {error}") from None
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def _checked(self) -> dict[str, Any]:
        if self.normalize not in (True, False):
            raise ValueError(f"normalize must be True or False, not {self.normalize!r}")
        checked = {name: _one_or_two(name, getattr(self, name)) for name in ("size", "padding", "pool", "stride")}
        checked["channels"] = checks.whole_number("channels", self.channels)
        checked["normalize"] = bool(self.normalize)
        return checked

    def __repr__(self) -> str:
        chosen = [each.name for each in fields(self)[1:] if repr(getattr(self, each.name)) != repr(each.default)]
        options = "".join(f", {name}={getattr(self, name)!r}" for name in chosen)
        return f"Conv({self.channels!r}{options})"


def _one_or_two(name: str, value: Any) -> Any:
    if not isinstance(value, tuple | list):
        return _one(name, value)
    if len(value) != 2:
        raise ValueError(f"{name} must be one value or a (height, width) pair, not {len(value)} values")
    return tuple(_one(name, each) for each in value)


def _one(name: str, value: Any) -> int | str:
    return checks.choose(name, value, PADDINGS) if name == "padding" else checks.whole_number(name, value)


class Axis(NamedTuple):
    """A convolution along the height or the width of its input."""

    length: int
    size: int
    padded: bool
    pool: int
    stride: int

    @property
    def before(self) -> int:
        """Zeros before the first value."""
        return (self.size - 1) // 2 if self.padded else 0

    @property
    def after(self) -> int:
        return self.size // 2 if self.padded else 0

    @property
    def convolved(self) -> int:
        """Positions of the filter."""
        return (self.before + self.length + self.after - self.size) // self.stride + 1

    @property
    def pooled(self) -> int:
        return self.convolved // self.pool

    @property
    def used(self) -> int:
        """Positions of the filter that pooling does not drop."""
        return self.pooled * self.pool

    @property
    def fits(self) -> bool:
        return self.size <= max(self.length, USUAL_SIZE if self.padded else 0)


@dataclass(frozen=True)
class ConvLayer:
    """A `Conv` in its place in a network. A signal counts as a picture of height 1.

    Parameters
    ----------
    input_shape : (height, width, channels), or a signal's (length, channels).
    spec : the `Conv`.
    activation : σ.

    Examples
    --------
    >>> from fastmlp import Network
    >>> layer = Network([(9, 8, 1), Conv(4, pool=2), 3]).architecture.layers[0]
    >>> layer.output_shape, layer.height.used, layer.work
    ((4, 4, 4), 8, 2304)
    """

    input_shape: Shape
    spec: Conv
    activation: Activation

    def __post_init__(self) -> None:
        if len(self.input_shape) == 1:
            raise ValueError("its input is a flat row, and not a picture (height, width, channels) or a signal")
        if self.is_signal and any(isinstance(each, tuple) for each in self._settings):
            raise ValueError("a signal has a length only, so no setting can be a (height, width) pair")
        if not (self.height.fits and self.width.fits):
            raise ValueError(f"its filter of {_sides(self._kernel)} is larger than its input of {self._input_sides}")
        if not (self.height.pooled and self.width.pooled):
            convolved = self._without_unit_height(self.height.convolved, self.width.convolved)
            raise ValueError(f"its pool is larger than the {_sides(convolved)} that its filter leaves")

    @property
    def is_signal(self) -> bool:
        return len(self.input_shape) == 2

    @cached_property
    def height(self) -> Axis:
        return Axis(1, 1, False, 1, 1) if self.is_signal else self._axis(0)

    @cached_property
    def width(self) -> Axis:
        return self._axis(1)

    @property
    def input_channels(self) -> int:
        return self.input_shape[-1]

    @property
    def channels(self) -> int:
        return self.spec.channels

    @property
    def output_shape(self) -> Shape:
        return (*self._without_unit_height(self.height.pooled, self.width.pooled), self.channels)

    @property
    def inputs(self) -> int:
        return math.prod(self.input_shape)

    @property
    def outputs(self) -> int:
        return math.prod(self.output_shape)

    @property
    def shapes(self) -> dict[Role, Shape]:
        """Of its arrays."""
        roles: list[Role] = ["biases", "scales", "means", "variances"] if self.spec.normalize else ["biases"]
        shapes: dict[Role, Shape] = {"weights": (self.channels, *self._kernel, self.input_channels)}
        return shapes | dict.fromkeys(roles, (self.channels,))

    @property
    def work(self) -> int:
        """Multiply-adds in one row's forward pass."""
        return self.height.used * self.width.used * math.prod(self.shapes["weights"])

    @property
    def _settings(self) -> tuple[Any, ...]:
        return self.spec.size, self.spec.padding, self.spec.pool, self.spec.stride

    @property
    def _kernel(self) -> Shape:
        return self._without_unit_height(self.height.size, self.width.size)

    @property
    def _input_sides(self) -> str:
        return _sides(self.input_shape[:-1])

    def _axis(self, side: int) -> Axis:
        size, padding, pool, stride = (each[side] if isinstance(each, tuple) else each for each in self._settings)
        return Axis(self.input_shape[side - 3], size, padding == "same", pool, stride)

    def _without_unit_height(self, height: int, width: int) -> Shape:
        return (width,) if self.is_signal else (height, width)


def _sides(shape: Shape) -> str:
    return "×".join(map(str, shape))
