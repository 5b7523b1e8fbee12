"""What a model's training pictures were like, and how any picture becomes a row for its network."""

import math
import operator
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple, Self, cast

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.data.pictures.scales import OVERSHOOT, usual_white
from fastmlp.features import backgrounds

TOO_BRIGHT = 3  # times white
TOO_DIM = 0.1  # of white
MIN_TELLING_PICTURES = 10  # fewer photos may all be dark, or all bright, by chance
SAMPLED_VALUES = 2**21
MIN_SAMPLED_PICTURES = 200
FORM = {
    "shape": [int],
    "low": NUMBER | None,
    "high": NUMBER,
    "white": NUMBER,
    "dimmest": NUMBER,
    "background": NUMBER | None,
    "light_background": bool,
    "colour": bool,
    "mirror": bool,
}


class PixelRows(NamedTuple):
    rows: Array
    rescaled_from: tuple[float, float] | None = None  # the range of their values, if that was on another scale
    opposite: int = 0  # how many had a background of the other polarity; grey ones are inverted


@dataclass(frozen=True)
class ImageSpec:
    """The shape, range of values and background of a model's training pictures.

    Its network takes `encode(pictures)`, and has `input_scale` as its own. `learn` makes one.

    Parameters
    ----------
    shape : (height, width) or (height, width, channels).
    low, high : the least value in training, where it is known, and the greatest.
    white : the top of the scale, which training need not have reached.
    dimmest : the least of the pictures' greatest values, blank pictures aside.
    background : the level of the one plain background, from 0 for black to 1 for white, if they had one.
    light_background : whether that was lighter than what they showed.
    colour : whether they had any.
    mirror : whether answers are averaged with those for the mirror image.

    Examples
    --------
    >>> spec = ImageSpec.learn(np.array([[[0, 255]], [[255, 0]]], np.uint8))
    >>> spec.rows([[[0.5, 1.0]]]).rows.tolist()
    [[127.5, 255.0]]
    """

    shape: tuple[int, ...]
    low: float | None
    high: float
    white: float
    dimmest: float
    background: float | None = None
    light_background: bool = False
    colour: bool = False
    mirror: bool = False

    @classmethod
    def learn(cls, pictures: Any, call: Callable[..., Any] = operator.call) -> Self:
        """From an array of (n, height, width[, channels]). For a Dask array, `call` is its cluster's."""
        if pictures.ndim not in (3, 4) or not pictures.size:
            raise ValueError(f"X must have the shape (n, height, width[, channels]), not {pictures.shape}")
        rows = pictures.reshape(len(pictures), -1)
        low = call(float, rows.min())
        peaks = call(np.asarray, rows.max(axis=1))
        high = float(peaks.max())
        if not np.isfinite([low, high]).all():
            raise ValueError("X holds NaN or infinity")
        dimmest = float(peaks[peaks > low].min(initial=peaks.max()))
        spec = cls(tuple(map(int, pictures.shape[1:])), low, high, _white(high, pictures.dtype), dimmest)
        wanted = max(MIN_SAMPLED_PICTURES, SAMPLED_VALUES // spec.width)
        return cast(Self, call(spec._with_looks_of, rows[:: math.ceil(len(rows) / wanted)]))

    def _with_looks_of(self, rows: Array) -> Self:
        sample = self._on_unit_scale(rows)
        level, is_light = backgrounds.shared_background(sample) or (None, False)
        return replace(self, background=level, light_background=is_light, colour=backgrounds.has_colour(sample))

    @classmethod
    def of_scale(cls, shape: tuple[int, ...], input_scale: float) -> Self:
        """For a network that takes pictures as they come, and of whose training nothing else is known."""
        high = abs(1 / input_scale)
        return cls(tuple(shape), None, high, _white(high, np.dtype(float)), high)

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"shape": list(self.shape)}

    @classmethod
    def from_json(cls, stored: Any) -> Self:
        expect("pictures", stored, FORM)
        shape = tuple(checks.whole_number("a picture's size", size) for size in stored["shape"])
        if len(shape) not in (2, 3):
            raise ValueError(f"a picture cannot have the shape {shape}")
        spec = cls(shape, **{name: stored.get(name) for name in FORM if name != "shape"})
        numbers = [spec.black, spec.high, spec.white, spec.dimmest, spec.background or 0]
        if not np.isfinite(numbers).all() or spec.white <= spec.black:
            raise ValueError("its pictures' range of values is impossible")
        return spec

    @property
    def width(self) -> int:
        """The number of values in a picture."""
        return math.prod(self.shape)

    @property
    def black(self) -> float:
        return min(self.low or 0.0, 0.0)

    @property
    def input_scale(self) -> float:
        return 1 / (max(self.high, -self.black) or 1.0)

    @property
    def inverted(self) -> bool:
        """Whether the network takes `high` less each value. Ink on a zero background learns best."""
        return self.light_background and not self.colour and self.black == 0

    def encode(self, pictures: Any) -> Any:
        """The network's rows for pictures that are like those of training. Nothing is checked."""
        rows = pictures.reshape(len(pictures), self.width)
        if not self.inverted:
            return rows
        if rows.dtype == np.uint8 and self.high == 255:
            return 255 - rows
        return self.high - rows.astype(np.result_type(rows.dtype, np.float32))

    def decode(self, rows: Array) -> Array:
        """The pictures that `encode` turns into these rows."""
        return np.asarray(self.encode(rows)).reshape(len(rows), *self.shape)

    def mirrored(self, rows: Array) -> Array:
        """The rows of the same pictures, with left and right swapped."""
        return rows.reshape(len(rows), *self.shape)[:, :, ::-1].reshape(len(rows), self.width)

    def views(self, rows: Array) -> list[Array]:
        """The rows whose answers are averaged."""
        return [rows, self.mirrored(rows)] if self.mirror else [rows]

    def from_ink(self, ink: Array) -> Array:
        """Pictures like those of training, from (n, height, width) amounts of ink between 0 and 1."""
        brightness = 1 - ink if self.light_background else ink
        grey = self.black + brightness * (self.high - self.black)
        return np.asarray(grey[..., None].repeat(self.shape[2], axis=-1) if self.shape[2:] else grey)

    def rows(self, X: Any) -> PixelRows:
        """The network's rows for new pictures. Another scale or polarity is adapted, or else refused."""
        found = self.adapted(X)
        return found._replace(rows=self.encode(found.rows))

    def adapted(self, X: Any) -> PixelRows:
        """As `rows`, but not yet encoded."""
        rows = self._flat(checks.numbers("X", X))
        low = float(rows.min()) if len(rows) else math.nan
        high = float(rows.max()) if len(rows) else math.nan
        if not math.isfinite(high - low):  # the network names the place
            return PixelRows(rows)
        is_other_scale = self._is_other_scale(rows, low, high)
        if is_other_scale:
            rows = self._rescaled(rows, low, high)
        opposite, levels = self._with_opposite_background(rows)
        if len(opposite) and not self.colour:
            rows = self._with_negatives(rows, opposite, levels)
        return PixelRows(rows, (low, high) if is_other_scale else None, len(opposite))

    def _flat(self, pictures: Array) -> Array:
        grey = self.shape[:2]
        accepted = [grey, (*grey, 1)] if self.width == math.prod(grey) else [self.shape]
        if pictures.shape[1:] not in (*accepted, (self.width,)):
            wanted = ", ".join(map(str, self.shape))
            raise ValueError(f"the pictures have the shape {pictures.shape}, but the model takes (n, {wanted})")
        return pictures.reshape(len(pictures), self.width)

    def _on_unit_scale(self, rows: Array) -> Array:
        pictures = rows.reshape(len(rows), *self.shape[:2], -1).astype(np.float32)
        return (pictures - self.black) / (self.white - self.black)

    def _is_other_scale(self, rows: Array, low: float, high: float) -> bool:
        span = self.white - self.black
        if rows.dtype == np.uint16 and self.white > 255:  # a sensor's counts, of which training saw a part
            return False
        if high > self.black + TOO_BRIGHT * span or (rows.dtype == np.uint16 and high > 255):
            return True
        if low == high:
            return False
        is_telling = self.background is not None or len(rows) >= MIN_TELLING_PICTURES
        if self.low is not None and low < self.black - span / 4:
            return self.black == 0 or low < self.black - TOO_BRIGHT * span
        if self.black < -TOO_DIM * span and low >= 0:
            return rows.dtype.kind in "ub" or (is_telling and self.dimmest > 0 and low < TOO_DIM * high)
        is_dim = max(high, -low) < min(TOO_DIM * self.white, self.dimmest / 4)
        is_in_fractions = rows.dtype.kind in "fb" and high <= OVERSHOOT
        return is_dim and (is_telling or is_in_fractions or (rows.dtype == np.uint8 and self.white > 255))

    def _rescaled(self, rows: Array, low: float, high: float) -> Array:
        given = _usual_range(rows.dtype, low, high)
        # Standardised pictures do not say where black and white were.
        is_known = self.black == 0 or math.isclose(-self.black, self.white, rel_tol=0.05)
        if given is None or not is_known or given == (self.black, self.white):
            raise ValueError(f"{self.both_ranges(low, high)}; give arrays that are scaled as those were")
        black, white = given
        gain = (self.white - self.black) / (white - black)
        return (rows.astype(np.float32) - black) * gain + self.black

    def both_ranges(self, low: float, high: float) -> str:
        """The start of a sentence about new pictures with this range of values."""
        trained = f"up to {self.high:g}" if self.low is None else f"from {self.low:g} to {self.high:g}"
        return f"The pictures have values from {low:g} to {high:g}, and the training pictures had values {trained}"

    def _with_opposite_background(self, rows: Array) -> tuple[Array, Array]:
        """Which pictures have a plain background of the other polarity, and its level in each."""
        none = np.empty(0, np.intp)
        if self.background is None:
            return none, none
        # Opposite corners clear nearly every picture, at next to no cost.
        usual = self.black + self.background * (self.white - self.black)
        corners = rows[:, :: max(1, self.width - 1)]
        is_odd = np.abs(corners - usual) > backgrounds.MIN_CONTRAST * (self.white - self.black)
        if not is_odd.any():
            return none, none
        suspects = np.flatnonzero(is_odd.any(axis=1))
        found = backgrounds.borders(self._on_unit_scale(rows[suspects]))
        is_opposite = found.is_plain & (found.is_light != self.light_background)
        return suspects[is_opposite], found.level[is_opposite]

    def _with_negatives(self, rows: Array, chosen: Array, levels: Array) -> Array:
        negatives = backgrounds.negatives(self._on_unit_scale(rows[chosen]), levels, self.background or 0.0)
        rows = rows.astype(np.result_type(rows.dtype, np.float32))
        rows[chosen] = self.black + negatives.reshape(len(chosen), -1) * (self.white - self.black)
        return rows


def _white(high: float, dtype: np.dtype[Any]) -> float:
    """Pictures of 8 bits, or of fractions, need not reach the top of their scale. Some have 16 levels only."""
    if (16 if dtype == np.uint8 else 64) < high <= 255.5:
        return 255.0
    return 1.0 if 0.5 < high <= 1 or high <= 0 else high


def _usual_range(dtype: np.dtype[Any], low: float, high: float) -> tuple[float, float] | None:
    """Black and white, if the values plainly lie on one of the usual scales."""
    if dtype == np.uint8 and high > 1:
        return 0, 255
    if -OVERSHOOT <= low < -0.75 and 0.75 < high <= OVERSHOOT:
        return -1, 1
    white = usual_white(high, dtype.kind != "f")
    if white is None or low < (1 - OVERSHOOT) * white:
        return None
    return (0, white) if dtype.kind == "u" or high > white / 2 else None
