"""Pictures that are cropped to one line or one digit. They have too little bare paper to be treated as pages."""

import numpy as np
from PIL import Image
from scipy import ndimage

from fastmlp.core.arrays import Array
from fastmlp.handwriting.finding import Page, marks_in
from fastmlp.handwriting.framing import border, corners
from fastmlp.handwriting.ink import dark_on_light
from fastmlp.handwriting.layout import Phrase, Stroke
from fastmlp.handwriting.spelling import Transcript, ranked
from fastmlp.handwriting.strips import DIGITS, UNKNOWN, darkness, ink_level

MINIATURE_SIDES = range(5, 33)
FAINTEST_INK = 0.06
CLEAR_OF_NOISE = 3.5  # times the spread of the paper's shade
STRONGEST_NOISE = 150  # grey levels
BOLD = 0.3  # with this much ink, the commoner shade need not be the paper
DARK = 0.55  # of the ink's shade
OUTLYING = 0.015  # the share of the ink that may lie above the writing, and below it
MIN_HEIGHT = 4
NARROW = 1.4  # width over height, up to which a crop may be of one digit
SIDE = 0.2  # of its width
SMALLEST_WRITING = 0.25  # of the picture's height
WHOLE = 0.65  # of a line's height, which some stroke exceeds
SLENDER = 0.15  # width over height: less may be a printed line
VALLEY = 0.2  # of a usual row's ink, which a row between two lines has less than


def is_miniature(picture: Image.Image) -> bool:
    """Data sets hold one digit in a picture this small, and half of its pixels may be ink."""
    return picture.width in MINIATURE_SIDES and picture.height in MINIATURE_SIDES


def as_one_line(picture: Image.Image) -> tuple[Page, list[list[Phrase]]]:
    """The whole width of an L or RGB picture as one phrase, or none if it is blank."""
    grey = dark_on_light(picture, _has_light_ink(picture))
    values = np.asarray(grey, np.float32)
    shade = darkness(values, max(picture.height * 2 // 3, 3), np.ones(values.shape, bool))
    smooth = ndimage.gaussian_filter(shade, picture.height / 60)
    level = ink_level(smooth)
    is_rule = np.zeros(values.shape, bool)
    if level < FAINTEST_INK or min(picture.size) < MIN_HEIGHT or _is_noise(values, smooth, level):
        return Page(grey, [], is_rule, is_crop=True), []
    if picture.width > 1.5 * picture.height:
        is_rule = _rules(smooth > DARK * level / 2, smooth > DARK * level)
    marks = marks_in((smooth * ~is_rule / level).clip(0, 1) ** 1.4)
    page = Page(grey, marks, is_rule, is_crop=True)
    largest = max((mark.area for mark in marks), default=0)
    rows = [mark.points.imag for mark in marks if mark.area > largest / 12 and not _is_cut_off(mark.box, picture)]
    if not rows:
        return page, []
    top, bottom = np.quantile(np.concatenate(rows), [OUTLYING, 1 - OUTLYING])
    reach = 0.5 + 2 * OUTLYING * (bottom - top)
    if bottom - top + 1 < MIN_HEIGHT:
        return page, []
    strokes = [Stroke.of(mark.points) for mark in marks]
    return page, [[Phrase(strokes, 1, 0, top - reach, picture.width, bottom + reach)]]


def is_one_line(page: Page, lines: list[list[Phrase]]) -> bool:
    """Whether what `as_one_line` found fills the picture, and has ink all through its middle rows."""
    if not lines:
        return False
    ((phrase,),) = lines
    rows = np.concatenate([stroke.points.imag for stroke in phrase.strokes])
    middle = phrase.top + phrase.height / 5, phrase.bottom - phrase.height / 5
    counts, _ = np.histogram(rows, np.arange(int(middle[0]), middle[1] + 1))
    widest = page.grey.width if len(phrase.strokes) < 4 else page.grey.width / 2  # a wider one is a ring or a frame
    shaped = [each for each in phrase.strokes if SLENDER * each.height < each.width <= widest]
    tallest = max((each.height for each in shaped), default=0)
    is_whole = tallest > WHOLE * phrase.height or counts.min() > VALLEY * counts.mean()
    return is_whole and phrase.height > SMALLEST_WRITING * page.grey.height


def as_cut_out(spellings: list[Transcript], page: Page) -> list[Transcript]:
    """Beside a digit in the middle of a narrow crop, what lies at the very sides belongs to its neighbours."""
    width, height = page.grey.size
    if not page.is_crop or width > NARROW * height:
        return spellings
    best = spellings[0]
    inner = [
        each._replace(text=each.between(SIDE * width, (1 - SIDE) * width), places=(width / 2,)) for each in spellings
    ]
    singles = [each for each in inner if len(each.text) == 1 and each.text in DIGITS + UNKNOWN]
    is_single = len(inner[0].text) <= 1 and sum(map(str.isdigit, best.text)) < 3
    is_centred = not best.text or best.between(width / 3, 2 * width / 3)
    if not singles or not (is_miniature(page.grey) or (is_single and is_centred)):
        return spellings
    return ranked(singles)


def _is_cut_off(box: tuple[int, int, int, int], picture: Image.Image) -> bool:
    """A bit of the line above or below."""
    _, top, _, bottom = box
    return not is_miniature(picture) and (bottom < picture.height / 4 or top > picture.height * 3 / 4)


def _has_light_ink(picture: Image.Image) -> bool:
    grey = np.asarray(picture.convert("L"), np.float32)
    darkest, usual, lightest = np.percentile(grey, [1, 50, 99])
    light_share = np.mean(grey > (darkest + lightest) / 2)
    is_bold = lightest - darkest > STRONGEST_NOISE and BOLD < light_share < 1 - BOLD
    if is_miniature(picture) or is_bold:  # a digit may touch the border, but seldom fills the corners
        return bool((border(grey).mean() + 2 * corners(grey).mean()) / 3 < (grey.min() + grey.max()) / 2)
    return bool(lightest - usual > 1.5 * (usual - darkest) and corners(grey).mean() < (darkest + lightest) / 2)


def _is_noise(grey: Array, shade: Array, level: float) -> bool:
    """In noise, neighbours differ as much as any two pixels do, and nothing stands out."""
    is_rough = min(np.mean(np.diff(grey, axis=axis) ** 2) for axis in (0, 1)) > grey.var()
    return bool(is_rough and np.ptp(grey) < STRONGEST_NOISE and level < CLEAR_OF_NOISE * shade.std())


def _rules(is_grey: Array, is_dark: Array) -> Array:
    """Thin lines along most of the width."""
    height, width = is_grey.shape
    is_long = (
        ndimage.uniform_filter1d(ndimage.maximum_filter1d(is_grey, 3, axis=0).astype(np.float32), width // 2) > 0.97
    )
    is_stroke = ndimage.grey_opening(is_dark, (height // 10 + 2, 1))
    return np.asarray(ndimage.maximum_filter1d(is_long, width // 2) & ~is_stroke)
