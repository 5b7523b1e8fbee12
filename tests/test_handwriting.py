import subprocess
import sys

import numpy as np
import pytest
from pages import KINDS, Style, compose, drawn, template_matcher, write
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

import fastmlp
from fastmlp.handwriting import digit_inks, open_reader, read, read_line
from fastmlp.handwriting.marks import stroke_width
from fastmlp.handwriting.normalising import normalise

TEXT = "20481\n97365"
PAPERS = [kind for kind in KINDS if kind != "touching"]


def on_white(ink, height, canvas=None, corner=(0, 0)):
    ink = ink.resize((round(ink.width * height / ink.height), height), Image.Resampling.LANCZOS)
    picture = Image.new("L", canvas or ink.size, 255)
    picture.paste(0, corner, ink)
    return picture


@pytest.mark.parametrize("kind", PAPERS)
def test_every_kind_of_page_is_read(kind, rng):
    text = read(write(TEXT, **KINDS[kind](rng))).text
    assert (text.replace(".", "") if kind == "dirty" else text) == TEXT  # a speck of ink in a line is a point


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [kind for kind in PAPERS if kind not in ("coloured", "crowded", "sloping")])
def test_a_blank_page_has_no_digits(kind, seed):
    style = KINDS[kind](np.random.default_rng(seed))
    reading = read(write("", seed=seed, canvas=(640, 480), turn=3 * seed, **style))
    assert (reading.text, reading.lines) == ("", [])


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (500, 2), (4, 4), (16, 16), (28, 28), (40, 40), (300, 400)])
@pytest.mark.parametrize(("level", "noise"), [(0, 0), (255, 0), (128, 3), (200, 15), (30, 8)])
def test_plain_and_noisy_pictures_of_any_size_are_blank(rng, shape, level, noise):
    assert read(rng.normal(level, noise, shape).clip(0, 255).astype(np.uint8)).text == ""


@pytest.mark.parametrize(("pen", "height"), [(0.015, 120), (0.04, 40), (0.2, 40), (0.2, 150), (0.12, 14)])
def test_pens_and_sizes(pen, height):
    assert read(write(TEXT, pen, height=height)).text == TEXT


@pytest.mark.parametrize("pen", [0.03, 0.18])
@pytest.mark.parametrize("height", [16, 28, 60, 400])
@pytest.mark.parametrize("is_light", [False, True])
def test_a_digit_cropped_to_its_ink(height, pen, is_light):
    pictures = [on_white(drawn(label, max(pen, 1.5 / height)), height) for label in "023456789"]
    assert "".join(read(ImageOps.invert(each) if is_light else each).text for each in pictures) == "023456789"


@pytest.mark.parametrize("seed", range(4))
def test_a_hard_shadow_across_the_writing(seed):
    assert read(write(TEXT, seed=seed, shadow=0.6, falloff=0.4)).text == TEXT


def test_a_line_cropped_to_its_ink():
    picture = write("20481", waver=0, noise=0)
    assert read(picture.crop(picture.convert("L").point(lambda grey: grey < 128).getbbox())).text == "20481"


@pytest.mark.parametrize("corner", [(0, 0), (255, 3), (4, 250), (258, 252)])
def test_a_small_digit_in_a_corner(corner):
    assert read(on_white(drawn("7"), 28, (280, 280), corner)).text == "7"


@pytest.mark.parametrize("width", [3, 10, 30])
@pytest.mark.parametrize(
    ("label", "points"),
    [("1", [140, 20, 140, 260]), ("7", [50, 40, 230, 40, 120, 260]), ("4", [190, 260, 190, 20, 40, 180, 250, 180])],
)
def test_straight_strokes_are_not_taken_for_rules(label, points, width):
    picture = Image.new("L", (280, 280))
    ImageDraw.Draw(picture).line(points, 255, width, joint="curve")
    assert read(picture).text == label


BROKEN = {
    "5": ["1.3,0.9 1,2.5 0.8,4.4", "0.8,4.4 3.6,4.2 5.4,7 3.3,9.9 0.2,9", "2.9,0.3 5,0.1 7.2,0"],
    "4": ["1.2,0 0.7,3 0.2,5.8", "0.2,5.8 2,5.8 3.6,5.6", "5.2,0 4.9,5 4.7,10"],
    "3": ["0.6,1 3,0 5,2 2.6,4.2", "3.4,5.5 5.5,7.2 3.5,9.8 0.3,9"],
    "0": ["2.3,0.1 0.4,3 0.4,7 2.3,9.9", "3.8,0.1 5.7,3 5.7,7 3.8,9.9"],
}


@pytest.mark.parametrize("label", BROKEN)
def test_broken_strokes_make_one_digit(label):
    broken = drawn(label, 0.07, BROKEN[label])
    assert ndimage.label(broken)[1] == 2
    assert read(compose([[broken]], Style(height=80))).text == label
    assert read(compose([[drawn("2", 0.07), broken, drawn("8", 0.07)]], Style())).text == f"2{label}8"


def test_close_ones_stay_apart():
    assert read(write("1117 1111", 0.07, gap=0.18, line_spacing=1.3)).text == "1117\n1111"


@pytest.mark.parametrize("text", ["20", "00", "58", "200"])
def test_touching_digits_are_parted(text):
    picture = write(text, gap=-0.3, waver=0)
    assert ndimage.label(np.asarray(picture.convert("L")) < 128)[1] == 1
    assert read(picture).text == text


def test_a_column_of_digits_is_a_line_for_each():
    assert read(write("3 1 8 7", line_spacing=1.3)).text == "3\n1\n8\n7"


def test_small_writing_below_large_writing():
    large, small = write("20", height=120, pen=0.05), write("97365", height=30, pen=0.15)
    large.paste(small.crop((30, 30, 220, 100)), (200, 450))
    assert read(large).text == "20\n97365"


def test_dots_and_underlines_are_no_digits():
    picture = write("20481", waver=0)
    draw = ImageDraw.Draw(picture)
    draw.line((90, 135, 310, 137), "black", 4)
    draw.circle((345, 118), 4, "black")
    assert read(picture).text == "20481"


def test_a_ring_around_the_writing_is_no_digit():
    picture = write(TEXT)
    ImageDraw.Draw(picture).ellipse((20, 15, picture.width - 20, 280), outline="black", width=9)
    assert read(picture).text == TEXT


def test_boxes_are_in_the_pixels_of_the_upright_photo(tmp_path):
    photo, exif = on_white(drawn("3"), 300, (4000, 3000), (2500, 700)), Image.Exif()
    exif[0x0112] = 6
    photo.rotate(90, expand=True).save(tmp_path / "a.jpg", exif=exif)
    reading = read(tmp_path / "a.jpg")
    ((digit,),) = reading.lines
    assert (digit.label, reading.size, digit.confidence > 0.9) == ("3", (4000, 3000), True)
    assert digit.box == pytest.approx(ImageOps.invert(photo).getbbox(), abs=8)
    annotated = reading.annotated()
    assert annotated.size == photo.size
    assert len(set(annotated.getpixel((digit.box.left, digit.box.bottom - 20)))) == 3


@pytest.mark.parametrize("colour", ["black", "white"])
def test_ink_on_a_transparent_ground(colour):
    layer = Image.new("RGBA", (300, 300), colour)
    layer.putalpha(ImageOps.invert(on_white(drawn("6"), 150, layer.size, (60, 60))))
    assert read(layer).text == "6"


def test_paths_images_and_arrays_agree(tmp_path):
    picture = write(TEXT)
    picture.save(tmp_path / "a.png")
    for source in (tmp_path / "a.png", str(tmp_path / "a.png"), np.asarray(picture), np.asarray(picture) / 255):
        assert read(source) == read(picture)


@pytest.mark.parametrize("pen", [0.01, 0.08, 0.2])
@pytest.mark.parametrize("label", "072")
def test_a_normalised_digit_has_the_geometry_of_mnist(label, pen):
    digit = normalise(np.asarray(drawn(label, pen), np.float32) / 255)
    assert digit.shape == (28, 28)
    assert np.count_nonzero(digit.max(axis=1) > 0.4) == pytest.approx(20, abs=1)
    assert ndimage.center_of_mass(digit) == pytest.approx((14, 14), abs=0.1)
    assert 2 < stroke_width(digit > 0.5) < 3.8


def test_the_ink_of_each_digit_can_be_had():
    (ink,) = digit_inks(on_white(drawn("7"), 90, (280, 280), (9, 9)))
    assert len(ink) == pytest.approx(90, abs=3)
    expected = normalise(np.asarray(drawn("7"), np.float32) / 255)
    assert np.corrcoef(normalise(ink).ravel(), expected.ravel())[0, 1] > 0.9


def test_a_line_is_answered_column_by_column():
    picture = write("20481", waver=0, noise=0).convert("L")
    ink = (238 - np.asarray(picture.crop(picture.point(lambda grey: grey < 128).getbbox()), float)) / 200
    strip, probabilities, labels, text = read_line(ink)
    assert (text, probabilities.shape) == ("20481", (strip.shape[1] // 4, len(labels)))
    assert open_reader().predict(255 * strip[None])[0].tolist() == ["20481"]


@pytest.mark.parametrize(("shape", "white"), [((8, 8), 16), ((40, 32), 1), ((20, 20, 3), 255)])
def test_a_model_with_its_own_size_scale_and_labels(shape, white):
    assert read(write(TEXT), template_matcher(shape, white, list("abcdefghij"))).text == "caeib\njhdgf"


@pytest.mark.parametrize("model", [fastmlp.Network([784, 10]), fastmlp.ImageClassifier()])
def test_other_models_are_refused(model):
    with pytest.raises(ValueError, match=r"trained on pictures|not fitted"):
        open_reader(model)


@pytest.mark.parametrize("gap", [0, 12])
@pytest.mark.parametrize("turn", [0, 3])
def test_the_boxes_of_a_form_are_no_digits(gap, turn):
    form = Image.new("L", (1000, 400), 245)
    for place, label in enumerate("10481107"):
        left, digit = 100 + 90 * place, ImageOps.contain(drawn(label), (55, 60))
        ImageDraw.Draw(form).rectangle((left, 150, left + 90 - gap, 250), outline=30, width=2)
        form.paste(40, (left + 42 - digit.width // 2, 170), digit)
    assert read(form.rotate(turn, Image.Resampling.BICUBIC, fillcolor=245)).text == "10481107"


def test_ones_that_reach_from_rule_to_rule_are_kept():
    page = write("1141 1717", pen=0.05, height=70, ruling="ruled", line_spacing=1.5, rule_offset=0.5)
    for y in (105, 210):
        ImageDraw.Draw(page).line((0, y, page.width, y), (150, 175, 215), 2)
    assert read(page).text == "1141\n1717"


def test_the_shipped_reader_needs_no_scikit_learn():
    code = "import sys, numpy, fastmlp; fastmlp.read(numpy.eye(28)); assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
