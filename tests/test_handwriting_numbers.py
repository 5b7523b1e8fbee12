"""Signs, gaps, tables and turned pages."""

from itertools import product

import numpy as np
import pytest
from pages import jotted, template_matcher
from PIL import Image

from fastmlp.handwriting import read
from fastmlp.handwriting.spelling import beam_search, ranked

TABLE = [["12.5", "7", "305"], ["", "-48", "6"], ["9,75", "", ""], ["2", "160", "3.8"]]


@pytest.mark.parametrize("text", ["12.5", "1.25", "-3.7", "3,75", "+48", "12:30", "24/6/98", "0.05"])
def test_signs_are_read(text):
    assert read(jotted([[text]])).text == text


def test_a_raised_point_is_a_point():
    assert read(jotted([["3·75"]])).text == "3.75"


def test_a_small_raised_digit_stays_in_its_line():
    assert read(jotted([["25°°"], ["63"]])).text == "2500\n63"


def test_gaps_part_numbers_and_each_has_its_box():
    reading = read(jotted([["12", "7", "305"], ["4.5", "-6"]]))
    assert reading.text == "12 7 305\n4.5 -6"
    assert [[digit.label for digit in line] for line in reading.lines] == [list("127305"), list("456")]
    digits = iter(reading.digits)
    for number in reading.numbers:
        for _ in filter(str.isdigit, number.text):
            box = next(digits).box
            assert min(np.subtract(box, number.box) * [1, 1, -1, -1]) >= 0
    assert reading.numbers[0].box.right < reading.numbers[1].box.left


@pytest.mark.parametrize("letter", "KWx~")
def test_a_letter_or_a_scribble_is_no_digit(letter):
    reading = read(jotted([["37", letter, "58"]]))
    assert reading.text == "37 ? 58"
    assert [number.is_doubtful for number in reading.numbers] == [False, True, False]
    assert len(reading.digits) == 4


@pytest.mark.parametrize(("ruled", "pitch", "turn"), [(False, 4.5, 0), (False, 6, -6), (True, 3.3, 0), (True, 4.5, 4)])
def test_a_table_keeps_its_empty_cells(ruled, pitch, turn):
    assert read(jotted(TABLE, pitch=pitch, ruled=ruled, turn=turn)).table == TABLE


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_page_is_read_and_its_boxes_stay_on_the_picture(turn):
    picture = jotted([["2473", "5.7"], ["394"]]).rotate(turn, expand=True)
    reading = read(picture)
    assert reading.text == "2473 5.7\n394"
    ink = np.asarray(picture.convert("L")) < 128
    for left, top, right, bottom in (number.box for number in reading.numbers):
        ink[top - 1 : bottom + 1, left - 1 : right + 1] = False
    assert not ink.any()


@pytest.mark.parametrize("height", [20, 30])
def test_two_lines_in_a_small_picture_stay_apart(height):
    picture = jotted([["2473"], ["394"]], height)
    assert read(picture.crop((1.8 * height, 1.85 * height, 6 * height, 5.15 * height))).text == "2473\n394"


def test_the_beam_search_sums_over_all_paths(rng):
    labels = ["", "a", "b"]
    columns = rng.dirichlet([3, 3, 3], size=3)
    expected = {}
    for path in product(range(3), repeat=3):
        text = "".join(labels[now] for before, now in zip((0, *path), path, strict=False) if now != before)
        expected[text] = expected.get(text, 0) + columns[range(3), path].prod()
    found = ranked(beam_search(columns, labels, np.arange(3.0)))
    assert {each.text: each.probability for each in found} == pytest.approx(expected, abs=0.02)


def test_a_doubtful_gap_stays_doubtful_with_a_model_of_digits():
    model = template_matcher((28, 28), 255, list("0123456789"))
    model.network_.parameters *= 10  # so that it is sure of every digit
    readings = [read(jotted([["37", "58"]], pitch=pitch), model) for pitch in np.arange(1.8, 2.6, 0.1)]
    assert [readings[0].text, readings[-1].text] == ["3758", "37 58"]
    assert not readings[0].numbers[0].is_doubtful
    assert any(reading.numbers[0].is_doubtful for reading in readings)


def test_a_long_strip_keeps_its_digits_large_enough_to_read():
    line = jotted([["2473"]], height=30)
    roll = Image.new("RGB", (line.width, 9000), line.getpixel((0, 0)))
    for top in (100, 4000, 8700):
        roll.paste(line, (0, top))
    assert read(roll).text == "2473\n2473\n2473"


@pytest.mark.parametrize("pitch", [1.0, 1.4, 1.7, 2.1])
def test_a_minus_that_stands_apart_is_read_or_doubted(pitch):
    (number,) = read(jotted([["-", "35", "", ""]], pitch=pitch)).numbers
    assert number.text == "-35" or (number.text == "35" and number.is_doubtful)


@pytest.mark.parametrize("texts", ["-6 -8 -9 -6", "-10 -6 -8", "-1 -0 -1 -0", "0-0 1-0 0-0"])
def test_signs_are_no_reason_to_turn_a_page(texts):
    assert read(jotted([[text] for text in texts.split()])).text.split() == texts.split()
