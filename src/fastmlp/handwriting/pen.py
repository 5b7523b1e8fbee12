"""What a small copy of the picture tells about the pen: whether it is light or dark, and how broad it can be.

Both answers are taken at sharp edges, which strokes have and shadows lack.
"""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from fastmlp.core.arrays import Array
from fastmlp.handwriting.framing import attention

SURVEY_SIDE = 400
NARROWEST_WINDOW = 5
WIDEST_WINDOW = 0.4  # of the shorter side
LIGHT_INK_ODDS = 1.3  # light ink is the rarer kind, and needs more evidence
CAPTURED = 0.8  # a window that shows this much of the strokes' depth is wider than they are
MAIN_SHARE = 0.25  # of all that any window shows: less may be rules or grain
WINDOW_MARGIN = 3  # for crossings, blots and a second pen


class Pen(NamedTuple):
    is_light: bool
    window: int  # the side of a square that fits inside no stroke, in pixels


def survey_pen(picture: Image.Image, has_margin: bool) -> Pen:
    """If the picture `has_margin`, its corner is known to be paper."""
    factor = -(-max(picture.size) // SURVEY_SIDE)
    small = picture.reduce(factor).convert("L")
    grey = np.asarray(small, np.float32)
    steps = ndimage.morphological_gradient(grey, 3)
    edges = steps**2 * attention(small, grey.shape)
    windows = _windows(min(grey.shape))
    dark, light = (_Strokes(sign * grey, steps, edges, windows) for sign in (1, -1))
    is_light = bool(grey[0, 0] < grey.mean()) if has_margin else light.evidence() > LIGHT_INK_ODDS * dark.evidence()
    window = min(WINDOW_MARGIN * (light if is_light else dark).window(), windows[-1])
    return Pen(is_light, window * factor | 1)


class _Strokes:
    """The valleys of `grey` that each window is too wide to enter."""

    def __init__(self, grey: Array, steps: Array, edges: Array, windows: list[int]) -> None:
        self.grey = grey
        self.steps = steps
        self.edges = edges
        self.depths = {window: ndimage.grey_closing(grey, window) - grey for window in windows}

    def evidence(self) -> float:
        """Narrow valleys count most, so that a page's corners do not outvote its writing."""
        return sum(self._depth_below_surroundings(window) / window for window in self.depths)

    def window(self) -> int:
        """The first window past which the strokes get no deeper. Far wider ones go on to show shadows."""
        shown = [float((self.edges * np.minimum(depth, self.steps)).sum()) for depth in self.depths.values()]
        enough = np.maximum(CAPTURED * np.array([*shown[1:], 0]), MAIN_SHARE * max(shown))
        return list(self.depths)[np.argmax(shown >= enough)]

    def _depth_below_surroundings(self, window: int) -> float:
        # The gaps between light strokes are valleys too, but hardly darker than their surroundings.
        below = ndimage.uniform_filter(self.grey, 4 * window + 1) - self.grey
        return float((self.edges * np.minimum(below, self.depths[window]).clip(0) ** 2).sum())


def _windows(shorter_side: int) -> list[int]:
    widest = max(WIDEST_WINDOW * shorter_side, NARROWEST_WINDOW)
    return sorted({int(window) | 1 for window in np.geomspace(NARROWEST_WINDOW, widest, 5)})
