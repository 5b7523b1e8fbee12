"""What was read, and where."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

from fastmlp.handwriting.marks import Box

SURE = 0.9
SURE_COLOUR, UNSURE_COLOUR = "#0072b2", "#d55e00"  # blue and vermilion, which colour-blind readers can tell apart
SMALLEST_ANNOTATED = 280
SMALLEST_FONT = 12


class Digit(NamedTuple):
    label: str
    confidence: float  # the model's probability for the label
    box: Box  # in the pixels of the upright picture at its full size


@dataclass(frozen=True)
class Reading:
    lines: list[list[Digit]]  # from top to bottom, each from left to right
    size: tuple[int, int]  # the upright picture's width and height
    _open_picture: Callable[[], Image.Image] = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text

    @property
    def text(self) -> str:
        """One line for each written line. Empty for a blank page."""
        return "\n".join("".join(digit.label for digit in line) for line in self.lines)

    @property
    def digits(self) -> list[Digit]:
        return [digit for line in self.lines for digit in line]

    def annotated(self) -> Image.Image:
        """The upright picture with each digit's box, label and confidence. A tiny one is enlarged to hold them."""
        zoom = max(SMALLEST_ANNOTATED // max(self.size), 1)
        size = self.size[0] * zoom, self.size[1] * zoom
        picture = self._open_picture().convert("RGB").resize(size, Image.Resampling.NEAREST)
        for digit in self.digits:
            _annotate(ImageDraw.Draw(picture), digit, digit.box.scaled(zoom, zoom))
        return picture


def _annotate(draw: ImageDraw.ImageDraw, digit: Digit, box: Box) -> None:
    colour = SURE_COLOUR if digit.confidence >= SURE else UNSURE_COLOUR
    size = max(box.height // 5, SMALLEST_FONT)
    font, caption = ImageFont.load_default(size), f"{digit.label} {digit.confidence:.0%}"
    height = round(1.2 * size)
    top = max(box.top - height, 0)
    draw.rectangle(box, outline=colour, width=max(size // 8, 1))
    draw.rectangle((box.left, top, box.left + draw.textlength(caption, font) + 2, top + height), colour)
    draw.text((box.left + 1, top), caption, "white", font)
