"""Where the writing is in a picture, and which way up."""

from typing import NamedTuple

from PIL import Image

from fastmlp.handwriting.crops import NARROW, as_one_line, is_miniature, is_one_line
from fastmlp.handwriting.finding import Page, find_marks
from fastmlp.handwriting.grouping import FULL_HEIGHT
from fastmlp.handwriting.layout import MIN_HEIGHT, Phrase, arrange
from fastmlp.handwriting.spelling import VIEWS, spell
from fastmlp.handwriting.strips import DIGITS, cut_out
from fastmlp.model import Model

SMALL_PICTURE = 160  # pixels high
LARGEST_CROP = 400
CROPPED = 0.4  # writing that is this high, as a share of the picture, leaves little bare paper
ALIKE = 0.8
SAMPLED_PHRASES = 6
SAMPLED_LENGTH = 8  # heights
LEGIBLE = 0.8
AS_LEGIBLE = 0.1
CLEARLY_MORE = 0.8  # digits, as is the next
PLAINLY_UPRIGHT = 6
MIN_TURNED = 3  # digits: fewer may well be others when they are turned


def locate(picture: Image.Image) -> tuple[Page, list[list[Phrase]]]:
    """The lines of an L or RGB picture, if it is upright."""
    if is_miniature(picture) or min(picture.size) < MIN_HEIGHT:
        return as_one_line(picture)
    crop = as_one_line(picture) if picture.height <= SMALL_PICTURE else None
    if crop and is_one_line(*crop):
        return crop
    page = find_marks(picture)
    lines = arrange(page.marks, min(picture.size))
    is_filled = sum(max(phrase.height for phrase in line) for line in lines) > CROPPED * picture.height
    if is_filled and picture.height <= LARGEST_CROP:
        crop = crop or as_one_line(picture)
    if crop is None or not any(phrase.height > CROPPED * picture.height for (phrase,) in crop[1]):
        return page, lines
    return crop if is_one_line(*crop) or _are_pieces(lines, picture) else (page, lines)


def _are_pieces(lines: list[list[Phrase]], picture: Image.Image) -> bool:
    """Whether these are too few and too unlike to be lines, and so are parts of one faded digit."""
    heights = [max(phrase.height for phrase in line) for line in lines]
    return len(lines) < 2 or (
        len(lines) == 2 and min(heights) < ALIKE * max(heights) and picture.width < NARROW * picture.height
    )


class _Legibility(NamedTuple):
    """Of the longest phrases. Each digit counts as far as it is sure."""

    share: float  # of the digits among the digits and letters
    telling: float  # the digits from 2 to 9: on its side a dash is a 1, and anything round is a 0
    digits: int


def upright(page: Page, lines: list[list[Phrase]], reader: Model) -> list[list[Phrase]]:
    """The lines as they are, unless the page has more to read on its side or upside down."""
    given = _legibility(page, lines, reader)
    if given.share > LEGIBLE and given.telling > PLAINLY_UPRIGHT:
        return lines
    most = given.telling + CLEARLY_MORE
    for quarter_turns in (1, 3, 2):
        turned = arrange(page.marks, min(page.grey.size), quarter_turns)
        found = _legibility(page, turned, reader)
        if found.share > max(LEGIBLE, given.share - AS_LEGIBLE) and found.telling > most and found.digits >= MIN_TURNED:
            most = found.telling
            lines = turned
    return lines


def _legibility(page: Page, lines: list[list[Phrase]], reader: Model) -> _Legibility:
    phrases = sorted((phrase for line in lines for phrase in line), key=lambda each: -len(each.strokes))
    sure = 0.0
    telling = 0.0
    symbols = 0
    digits = 0
    for phrase in phrases[:SAMPLED_PHRASES]:
        start = phrase._replace(right=min(phrase.right, phrase.left + SAMPLED_LENGTH * phrase.height))
        best = spell(cut_out(page.grey, start), reader, VIEWS[:1])[0]
        count = sum(symbol in DIGITS for symbol in best.text)
        sureness = best.probability ** (2 / max(count, 1))
        sure += sureness * count
        telling += sureness * sum(symbol in DIGITS[2:] for symbol in best.text)
        symbols += max(sum(symbol in FULL_HEIGHT for symbol in best.text), 1)
        digits += count
    return _Legibility(sure / max(symbols, 1), telling, digits)
