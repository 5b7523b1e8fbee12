"""What surrounds the writing: a desk that must be ignored, or nothing at all because the picture is cropped."""

import numpy as np
from PIL import Image, ImageOps
from scipy import ndimage

from fastmlp.core.arrays import Array
from fastmlp.handwriting.marks import Box, resized, stroke_width

SKETCH_SIDE = 160
MARGIN = 0.3  # of the shorter side
BROADEST_STROKE = 0.26  # of the longer side
MIN_CONTRAST = 40  # grey levels
SOFTEST_OUTLINE = 2.5  # pixels of the sketch
EVEN_PAPER = 0.2  # the most that the paper of a cropped picture varies, as a share of the ink's contrast

DIMMEST = 16  # grey levels added before taking ratios
EDGE = 1.25  # the ratio of brightness across a sheet's edge
SHADOW_EDGE = 11  # pixels of the sketch
SMALLEST_SHEET = 0.04  # of the picture
# Against the main sheet: another is about as bright, and a part in shadow is not too dark and has its colour.
AS_BRIGHT = 0.85
DEEPEST_SHADOW = 0.3
SAME_COLOUR = 0.07
STROKE_IN_SKETCH = 5  # a median filter this wide wipes out ordinary writing
OFF_SURFACE = 0.003
DARK_DESK = 0.7  # of the sheet's brightness
DESK_IN_BORDER = 0.2
GRAINIER = 2  # times the sheet's grain, which a shadow does not raise


def without_desk(picture: Image.Image) -> Image.Image:
    """A dark or grainy surface around a bright sheet is painted over in one colour, as its grain would pass for ink."""
    sketch = _sketch(picture)
    light = ndimage.median_filter(np.asarray(sketch.convert("L")), STROKE_IN_SKETCH)
    dimmest, brightest = np.percentile(light, [5, 100 * (1 - SMALLEST_SHEET)])
    if dimmest >= DARK_DESK * brightest:
        return picture
    is_sheet = _broad_parts(light > (2 * dimmest + brightest) / 3)
    height, width = light.shape
    is_central = is_sheet[height // 3 : 2 * height // 3, width // 3 : 2 * width // 3].any()
    if not is_central or border(is_sheet).mean() > 1 - DESK_IN_BORDER:
        return picture
    step = max(picture.width // sketch.width, 2)
    grey = np.asarray(picture.convert("L").reduce(step // 2), np.float32)
    grain = resized(np.abs(grey - ndimage.uniform_filter(grey, 5)), light.shape, Image.Resampling.NEAREST)
    is_grainy = np.median(grain[~is_sheet]) > GRAINIER * np.median(grain[is_sheet]) + 0.5
    if not is_grainy and np.median(light[~is_sheet]) > DEEPEST_SHADOW / 2 * brightest:
        return picture
    colour = np.median(np.asarray(sketch)[~is_sheet], axis=0).astype(int)
    mask = Image.fromarray(ndimage.binary_erosion(is_sheet, border_value=1)).convert("L")
    smooth = mask.resize(picture.size, Image.Resampling.BILINEAR)
    return Image.composite(
        picture, Image.new(picture.mode, picture.size, tuple(np.atleast_1d(colour).tolist())), smooth
    )


def _broad_parts(is_bright: Array) -> Array:
    """The bright patches that are somewhere broader than a stroke of chalk, with what they enclose."""
    cores = ndimage.minimum_filter(is_bright, max(min(is_bright.shape) // 6, 1))
    return np.asarray(ndimage.binary_fill_holes(ndimage.binary_propagation(cores, mask=is_bright)))


def with_margin(picture: Image.Image) -> tuple[Image.Image, int]:
    """A picture cropped to its ink gets a margin of paper, or its outer strokes would pass for a desk."""
    sketch = _sketch(picture)
    grey = np.asarray(sketch.convert("L"), np.float32)
    contrast = np.abs(grey - np.median(corners(grey)))
    shade = contrast / max(contrast.max(), 2 * MIN_CONTRAST)
    if not _is_cropped(shade):
        return picture, 0
    paper = np.median(np.asarray(sketch)[shade <= 0.5], axis=0).astype(int)
    margin = int(MARGIN * min(picture.size)) + 1
    return ImageOps.expand(picture, margin, tuple(np.atleast_1d(paper).tolist())), margin


def _is_cropped(shade: Array) -> bool:
    """A sheet or a shadow may reach all four sides too, but it is broad or soft, or it fills corners."""
    is_ink = shade > 0.5
    sides = is_ink[:3], is_ink[-3:], is_ink[:, :3], is_ink[:, -3:]
    if not all(side.any() for side in sides) or corners(is_ink).sum() > 1 or np.median(shade[~is_ink]) > EVEN_PAPER:
        return False
    width = stroke_width(is_ink)
    outline = 2 * is_ink.sum() / width
    half_tones = np.count_nonzero(np.abs(shade - 0.5) < 0.15)
    return bool(width < BROADEST_STROKE * max(shade.shape) and half_tones < SOFTEST_OUTLINE * outline)


class Sheets:
    """The parts of a picture that are paper: large, bounded by sharp edges, and like the main one."""

    def __init__(self, picture: Image.Image, paper: Array) -> None:
        """`paper` is the picture's brightness without its ink."""
        colours = np.asarray(_sketch(picture).convert("RGB"), np.float32)
        light = resized(paper, colours.shape[:2], Image.Resampling.BOX) + DIMMEST
        regions = _smooth_regions(light)
        large = np.flatnonzero(np.bincount(regions.ravel())[1:] >= SMALLEST_SHEET * regions.size) + 1
        is_paper = np.isin(regions, _like_the_main_one(regions, large, light, colours)) if len(large) else regions < 0
        # The closing takes in the edge of a shadow, which has paper on both sides.
        self.is_paper = ndimage.binary_fill_holes(ndimage.grey_closing(is_paper, SHADOW_EDGE))
        self.scale = colours.shape[1] / picture.width, colours.shape[0] / picture.height

    def hold(self, box: Box) -> bool:
        left, top, right, bottom = box.scaled(*self.scale)
        under = self.is_paper[max(top - 1, 0) : bottom + 1, max(left - 1, 0) : right + 1]
        return bool(under.mean() > 1 / 3)


def attention(picture: Image.Image, shape: tuple[int, ...]) -> Array:
    """Weights of this shape that are high where the writing should be: on the main smooth surface, near the middle."""
    light = ndimage.median_filter(np.asarray(_sketch(picture).convert("L")), STROKE_IN_SKETCH) + np.float32(DIMMEST)
    regions = _smooth_regions(light)
    middle = _middle_weights(light.shape)
    surface = ndimage.binary_fill_holes(regions == _prominence(regions).argmax())
    return resized(middle * (ndimage.minimum_filter(surface, STROKE_IN_SKETCH) + OFF_SURFACE), shape)


def _prominence(regions: Array) -> Array:
    """For each region, how broad and how central it is. A bold stroke is smooth too, but it is narrow."""
    depths = ndimage.distance_transform_edt(np.pad(regions > 0, 1))[1:-1, 1:-1]
    return np.bincount(regions.ravel(), (depths * _middle_weights(regions.shape)).ravel())


def _smooth_regions(light: Array) -> Array:
    """Numbered from 1, with 0 on the edges between them."""
    return np.asarray(ndimage.label(ndimage.morphological_gradient(np.log(light), 3) < np.log(EDGE))[0])


def _like_the_main_one(regions: Array, labels: Array, light: Array, colours: Array) -> Array:
    brightness = ndimage.mean(light, regions, labels)
    main = np.argmax(_prominence(regions)[labels])
    tints = np.array([colours[regions == label].mean(axis=0) + DIMMEST for label in labels])
    tints /= tints.sum(axis=1, keepdims=True)
    least = np.where(np.abs(tints - tints[main]).max(axis=1) < SAME_COLOUR, DEEPEST_SHADOW, AS_BRIGHT)
    ratios = brightness / brightness[main]
    return np.asarray(labels[np.minimum(ratios, 1 / ratios) >= least])


def _middle_weights(shape: tuple[int, ...]) -> Array:
    """People aim at the writing, and the desk shows at the sides."""
    down, across = (np.sin(np.pi * (np.arange(side, dtype=np.float32) + 0.5) / side) for side in shape)
    return np.outer(down, across)


def _sketch(picture: Image.Image) -> Image.Image:
    return picture.reduce(-(-max(picture.size) // SKETCH_SIDE))


def border(pixels: Array) -> Array:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def corners(pixels: Array) -> Array:
    return np.asarray(pixels[[0, 0, -1, -1], [0, -1, 0, -1]])
