"""Compose photos of handwriting whose text is known, from MNIST's digits or from strokes drawn here."""

import io
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from scipy import interpolate, ndimage

import fastmlp
from fastmlp.features.pixels import ImageSpec
from fastmlp.handwriting import normalise
from fastmlp.model import Classes, Member, Model, PixelInputs

# Each digit's strokes, as points (x, y) in a box 6 wide and 10 high.
STROKES = {
    "0": ["3,0 0.6,2 0.3,7 3,10 5.6,7 5.5,2 3,0"],
    "1": ["3.4,0 3,5 2.7,10"],
    "2": ["0.5,2 3,0 5.3,2.2 3.5,6 0.3,9.7", "0.3,9.7 3,9.5 6.3,9.7"],
    "3": ["0.6,1 3,0 5,2 2.3,4.7", "2.3,4.7 5.5,6.8 3.5,9.8 0.3,9"],
    "4": ["1.2,0 0.7,3 0.2,5.8", "0.2,5.8 3,5.8 6,5.6", "5,0 4.7,5 4.5,10"],
    "5": ["1.3,0.3 1,2.5 0.8,4.4", "0.8,4.4 3.6,4.2 5.4,7 3.3,9.9 0.2,9", "1.3,0.3 3.6,0.2 6.2,0"],
    "6": ["4.6,0 1.5,3 0.4,7.4 2.8,10 5.5,7.6 3.5,5.3 0.6,7.2"],
    "7": ["0,0.4 3,0.3 6,0.2", "6,0.2 4,5 2.4,10"],
    "8": ["3,0 0.8,2 3,4.8 5.3,7.7 3,10 0.6,7.7 3,4.8 5.2,2 3,0"],
    "9": ["5.2,1.6 3,0 0.5,2.5 2.5,4.8 5.2,2.6", "5.2,1.2 4.9,5.5 4.2,10"],
}
# These keep their size and their place in the line.
SIGNS = {
    ".": ["0,9.6 0.2,9.8"],
    "·": ["0,5.2 0.2,5.4"],
    ",": ["1.2,9 0.9,10.8 0,12.3"],
    "-": ["0,5.4 5.5,5.2"],
    "+": ["0,5.4 5.5,5.2", "2.8,2.6 2.7,8"],
    ":": ["0,3 0.2,3.2", "0,8.3 0.2,8.5"],
    "/": ["6,-1.8 0,12"],
    "K": ["0,0 0,10", "5.5,0 0,5.5", "1,4.6 6,10"],
    "W": ["0,0 2,10", "2,10 4.5,3", "4.5,3 7,10", "7,10 9,0"],
    "x": ["0,4 5,10", "5,4 0,10"],
    "~": ["0,5 2,0 3,10 1,2 6,8 4,0 8,9 9,1 0,8 7,4 2,3 9,7"],
    "°": ["1.6,0 0.2,1.3 0.2,3.8 1.6,5.2 3,3.8 3,1.3 1.6,0"],  # a small raised zero
}
DRAWN_HEIGHT = 200


@dataclass(frozen=True)
class Style:
    """Lengths are shares of the digits' height, and angles are degrees."""

    height: int = 48  # pixels
    size_spread: float = 0.0
    gap: float = 0.35  # between the digits' boxes; below 0, the most that their ink overlaps
    line_spacing: float = 1.9
    waver: float = 0.04
    lean: float = 0.0
    turn: float = 0.0  # of the whole sheet
    paper: tuple = (238, 236, 228)
    ink: tuple = (30, 32, 50)
    ruling: str = ""  # "ruled" or "squared"
    rule_colour: tuple = (150, 175, 215)
    rule_offset: float = 0.55  # below the middle of the digits; under 0.5, the rules cross them
    falloff: float = 0.0  # the share of the light that is lost across the picture
    shadow: float = 0.0
    desk: tuple | None = None
    desk_grain: float = 0.0  # the depth of its fine streaks and pores
    specks: int = 0
    show_through: float = 0.0
    blur: float = 0.5  # pixels
    noise: float = 2.0  # grey levels
    canvas: tuple | None = None  # the picture's size, if it is larger than the writing needs


def drawn(label, pen=0.1, strokes=None):
    """A digit's ink, from 0 to 255."""
    unit, radius = DRAWN_HEIGHT / 10, pen * DRAWN_HEIGHT / 2
    picture = Image.new("L", (2 * DRAWN_HEIGHT, 2 * DRAWN_HEIGHT))
    for stroke in strokes or STROKES[label]:
        for centre in _curve(stroke, 400) * unit + DRAWN_HEIGHT / 2:
            ImageDraw.Draw(picture).circle(tuple(centre), radius, 255)
    return picture.crop(picture.getbbox())


def jotted(rows, height=48, pitch=None, ruled=False, **style):
    """A photo of rows of texts. Columns are `pitch` digit heights apart, or else a space parts the texts."""
    unit = height / 10
    width = 4 + (pitch or 6) * max(map(len, rows))
    ink = Image.new("L", (int(width * height), (2 * len(rows) + 3) * height))
    for number, row in enumerate(rows):
        left = 2 * height
        for column, text in enumerate(row):
            left = (2 + column * pitch) * height if pitch else left
            for symbol in text:
                curves = [_curve(stroke) * unit for stroke in (STROKES | SIGNS)[symbol]]
                for centre in np.concatenate(curves) + np.array([left, (2 + 2 * number) * height]):
                    ImageDraw.Draw(ink).circle(tuple(centre), 0.45 * unit, 255)
                left += max(curve[:, 0].max() for curve in curves) + 3 * unit
            left += height
    if ruled:
        across = [(1.6 + column * pitch) * height for column in range(len(rows[0]) + 1)]
        down = [(1.5 + 2 * number) * height for number in range(len(rows) + 1)]
        for x in across:
            ImageDraw.Draw(ink).line((x, down[0], x, down[-1]), 255, 2)
        for y in down:
            ImageDraw.Draw(ink).line((across[0], y, across[-1], y), 255, 2)
    look = Style(height=height, **style)
    rng = np.random.default_rng(0)
    return _photographed(_sheet(ink, look, rng), look, rng)


def _curve(stroke, count=100):
    points = np.array([point.split(",") for point in stroke.split()], float)
    return interpolate.CubicSpline(np.linspace(0, 1, len(points)), points)(np.linspace(0, 1, count))


def enlarged(digit, thinning=0.0):
    """One of MNIST's digits with crisp edges, and its strokes thinned towards their middle line."""
    smooth = np.asarray(Image.fromarray(digit).resize((168, 168), Image.Resampling.BICUBIC))
    depth = ndimage.distance_transform_edt(smooth > 0.4 * smooth.max())
    is_ink = depth > thinning * ndimage.maximum_filter(depth, 9)
    picture = Image.fromarray(is_ink.astype(np.uint8) * 255)
    return picture.crop(picture.getbbox())


def write(text, pen=0.1, seed=0, **style):
    """A photo of `text` in drawn digits."""
    return compose([[drawn(label, pen) for label in line] for line in text.split()], Style(**style), seed)


def compose(lines, style, seed=0):
    """A photo of lines of digits, each given as its ink."""
    rng = np.random.default_rng(seed)
    ink = _laid_out(lines, style, rng)
    return _photographed(_sheet(ink, style, rng), style, rng)


def _laid_out(lines, style, rng):
    rows = [_row(line, style, rng) for line in lines]
    margin, spacing = 2 * style.height, style.line_spacing * style.height
    needed = max((row.shape[1] for row in rows), default=0) + 2 * margin, int(len(rows) * spacing) + 2 * margin
    width, height = np.maximum(needed, style.canvas or 0)
    ink = np.zeros((height, width), np.uint8)
    for number, row in enumerate(rows):
        place = ink[int(margin + number * spacing) - len(row) // 2 :, margin:][: row.shape[0], : row.shape[1]]
        np.maximum(place, row, out=place)
    return Image.fromarray(ink)


def _row(digits, style, rng):
    row, end = np.zeros((3 * style.height, 3 * style.height * len(digits)), np.uint8), 0
    for digit in digits:
        ink = _placed(digit, style, rng)
        left = end + int(max(style.gap, 0) * style.height * rng.uniform(0.6, 1.4))
        while style.gap < 0 < left and not (row[:, left : left + ink.shape[1]] & ink > 127).any():
            left -= 1
            if left < end + style.gap * style.height:
                break
        end = left + ink.shape[1]
        np.maximum(row[:, left:end], ink, out=row[:, left:end])
    return row[:, :end]


def _placed(digit, style, rng):
    """Leaning, at its size, and at its height in a strip as high as the row."""
    digit = digit.rotate(-style.lean * rng.uniform(0.5, 1.5), Image.Resampling.BILINEAR, expand=True)
    digit = digit.crop(digit.getbbox())
    scale = style.height * (1 + style.size_spread * rng.uniform(-1, 1)) / max(digit.size)
    digit = digit.resize([max(round(side * scale), 1) for side in digit.size], Image.Resampling.LANCZOS)
    strip = Image.new("L", (digit.width, 3 * style.height))
    strip.paste(digit, (0, round((strip.height - digit.height) / 2 + style.waver * style.height * rng.normal())))
    return np.asarray(strip)


def _sheet(ink, style, rng):
    sheet = Image.new("RGB", ink.size, style.paper)
    if style.show_through:
        reverse = ink.rotate(180).filter(ImageFilter.GaussianBlur(1))
        sheet.paste(style.ink, mask=reverse.point(lambda value: value * style.show_through))
    if style.ruling:
        _rule(ImageDraw.Draw(sheet), sheet.size, style)
    for x, y in rng.uniform(size=(style.specks, 2)) * ink.size:
        ImageDraw.Draw(sheet).circle((x, y), rng.uniform(0.01, 0.04) * style.height, style.ink)
    pressure = 1 - 0.25 * _smooth_field(ink.size, style.height / 2, rng)
    sheet.paste(style.ink, mask=Image.fromarray((np.asarray(ink) * pressure).astype(np.uint8)))
    return sheet


def _rule(draw, size, style):
    spacing = style.line_spacing * style.height / (2 if style.ruling == "squared" else 1)
    thickness = max(style.height // 30, 1)
    for y in np.arange((2 + style.rule_offset) * style.height % spacing, size[1], spacing):
        draw.line((0, y, size[0], y), style.rule_colour, thickness)
    for x in np.arange(spacing / 2, size[0], spacing) if style.ruling == "squared" else [style.height]:
        draw.line((x, 0, x, size[1]), style.rule_colour, thickness)


def _photographed(sheet, style, rng):
    turned = sheet.convert("RGBA").rotate(style.turn, Image.Resampling.BICUBIC, expand=True)
    border = int(rng.uniform(0.02, 0.15) * max(sheet.size)) if style.desk else 0
    scene = _backdrop((turned.width + 2 * border, turned.height + 2 * border), style, rng)
    scene.paste(turned, (border, border), turned)
    pixels = np.asarray(scene.filter(ImageFilter.GaussianBlur(style.blur))) * _light(scene.size, style, rng)[..., None]
    pixels += style.noise * rng.standard_normal((*pixels.shape[:2], 1), np.float32)
    file = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=88)
    return Image.open(file)


def _backdrop(size, style, rng):
    if not style.desk:
        return Image.new("RGB", size, style.paper)
    streaks = Image.fromarray(rng.uniform(0.7, 1.15, (size[1] // 5, 9)).astype(np.float32)).resize(size)
    pores = Image.fromarray(rng.normal(1, style.desk_grain, (size[1] // 7, size[0] // 4)).astype(np.float32))
    streaks = np.asarray(streaks) * np.asarray(pores.resize(size))
    return Image.fromarray((streaks[..., None] * style.desk).clip(0, 255).astype(np.uint8))


def _light(size, style, rng):
    y, x = np.ogrid[0 : 1 : size[1] * 1j, 0 : 1 : size[0] * 1j]
    across = (x - rng.uniform(0.3, 0.7)) * rng.normal() + (y - rng.uniform(0.3, 0.7)) * rng.normal()
    shade = 0.5 + 0.5 * np.tanh(across / rng.uniform(0.005, 0.05))
    return ((1 - style.falloff * _smooth_field(size, max(size) / 2, rng)) * (1 - style.shadow * shade)).astype("f4")


def _smooth_field(size, wavelength, rng):
    knots = rng.uniform(size=[int(side / wavelength) + 2 for side in size[::-1]]).astype(np.float32)
    return np.asarray(Image.fromarray(knots).resize(size, Image.Resampling.BICUBIC)).clip(0, 1)


# What each kind of page changes in a style that is itself drawn at random.
KINDS = {
    "plain": lambda rng: {},
    "uneven light": lambda rng: {"falloff": 0.6, "shadow": rng.uniform(0.2, 0.55), "noise": 4},
    "ruled": lambda rng: {"ruling": "ruled", "rule_offset": rng.uniform(0.2, 0.6)},
    "squared": lambda rng: {"ruling": "squared", "rule_offset": rng.uniform(0.2, 0.6)},
    "black rules": lambda rng: {"ruling": "ruled", "rule_offset": rng.uniform(0.2, 0.6), "rule_colour": (40, 40, 40)},
    "on a desk": lambda rng: {"desk": tuple(rng.uniform(0.3, 1.3) * np.array([150, 110, 75])), "falloff": 0.3},
    "chalk": lambda rng: {"paper": (35, 55, 45), "ink": (225, 225, 215), "falloff": 0.4},
    "pencil": lambda rng: {"ink": (165, 165, 165), "noise": 4},
    "coloured": lambda rng: {"ink": [(210, 30, 30), (30, 150, 60), (240, 190, 20)][rng.integers(3)]},
    "dirty": lambda rng: {"specks": 60, "show_through": 0.2},
    "sloping": lambda rng: {"turn": rng.choice([-1, 1]) * rng.uniform(8, 16)},
    "crowded": lambda rng: {"gap": 0.1, "line_spacing": 1.35},
    "touching": lambda rng: {"gap": -0.1},
    "grainy desk": lambda rng: {"desk": [(60, 45, 35), (80, 80, 78), (35, 35, 35)][rng.integers(3)], "desk_grain": 0.4},
}


def random_style(kind, rng):
    usual = Style(
        height=int(rng.choice([22, 30, 45, 70, 110])),
        size_spread=0.15,
        gap=rng.uniform(0.2, 0.8),
        line_spacing=rng.uniform(1.6, 2.4),
        lean=rng.uniform(-5, 8),
        turn=rng.uniform(-4, 4),
        falloff=0.2,
    )
    return replace(usual, **KINDS[kind](rng))


def mnist_page(images, labels, kind, seed):
    """A photo of a few lines of these digits, and its text."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    lines = [rng.integers(len(images), size=rng.integers(3, 11)) for _ in range(rng.integers(1, 5))]
    style = random_style(kind, rng)
    thinning = rng.choice([0, 0.3, 0.6]) if style.height >= 45 else 0
    picture = compose([[enlarged(images[index], thinning) for index in line] for line in lines], style, seed)
    return picture, "\n".join("".join(map(str, labels[line])) for line in lines)


def old_digit(images, labels, seed):
    """One of these digits, cut from a line on stained paper with bits of its neighbours, and its label."""
    rng = np.random.default_rng(seed)
    chosen = rng.integers(len(images), size=3)
    inks = [enlarged(images[index], rng.choice([0.3, 0.6])) for index in chosen]
    inks = [
        each.resize((each.width * 100 // max(each.size) + 1, each.height * 100 // max(each.size) + 1)) for each in inks
    ]
    ink = Image.new("L", (400, 200))
    lefts = 150 - inks[0].width - rng.integers(-3, 15), 150, 150 + inks[1].width + rng.integers(-3, 15)
    for each, left in zip(inks, lefts, strict=True):
        ink.paste(255, (int(left), int(rng.normal(50, 5))), each)
    shade = np.asarray(ink.filter(ImageFilter.GaussianBlur(rng.uniform(1, 3)))) / 255
    shade = shade * rng.uniform(0.35, 0.8) * (1 - 0.5 * _smooth_field(ink.size, 25, rng))
    stains = 1 - 0.3 * _smooth_field(ink.size, 50, rng) ** 3 - 0.12 * _smooth_field(ink.size, 9, rng) ** 2
    pixels = ((1 - shade) * stains)[..., None] * rng.uniform(0.7, 1.05) * np.array([225, 200, 155])
    pixels += rng.normal(0, 5, (*shade.shape, 1))
    left, top, right, bottom = rng.integers(5, 32, 4)
    box = 150 - left, 50 - top, 150 + inks[1].width + right, 50 + inks[1].height + bottom
    crop = Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).crop(box)
    return crop.reduce(int(rng.integers(1, 5))), str(labels[chosen[1]])


def template_matcher(shape, white, classes):
    """A model that picks the nearest of the drawn digits."""
    templates = np.array([normalise(np.asarray(drawn(label), np.float32) / 255, shape[:2]) for label in "0123456789"])
    rows = templates.reshape(10, -1).repeat(np.prod(shape[2:], dtype=int), axis=1)
    net = fastmlp.Network([rows.shape[1], 10], loss="cross_entropy", input_scale=1 / white)
    net.weights[0][:] = 8 * rows
    net.biases[0][:] = -4 * (rows**2).sum(axis=1)
    inputs = PixelInputs(ImageSpec.of_scale(shape, 1 / white))
    return fastmlp.ImageClassifier.from_model(Model(inputs, [Member([net])], Classes([np.array(classes)], True)))


def digits_of(reading):
    return "\n".join("".join(digit.label for digit in line) for line in reading.lines)


def mistakes(text, truth):
    """Digits and line breaks that are wrong, missing or extra."""
    edits = SequenceMatcher(None, text, truth, autojunk=False).get_opcodes()
    return sum(max(end - start, stop - begin) for kind, start, end, begin, stop in edits if kind != "equal")
