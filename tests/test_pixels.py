"""New pictures meet a network as the training pictures did, or are refused."""

import json

import numpy as np
import pytest
import scipy.ndimage

from fastmlp.features.pixels import ImageSpec
from fastmlp.model.pixel_inputs import PixelCheck


def strokes(count=40, seed=0):
    """Light on black."""
    pictures = np.zeros((count, 12, 12), np.uint8)
    pictures[:, 3:9, 3:9] = np.random.default_rng(seed).integers(0, 256, (count, 6, 6))
    pictures[:, 5, 5] = 255
    return pictures


def photos(count=40, channels=3, seed=0):
    noise = np.random.default_rng(seed).normal(size=(count, 16, 16, channels))
    smooth = scipy.ndimage.gaussian_filter(noise, (0, 2, 2, 0))
    return np.clip(128 + 400 * smooth, 0, 255).astype(np.uint8)


SCALES = {
    "bytes": lambda X: X,
    "floats to 255": lambda X: X.astype(float),
    "fractions": lambda X: X / 255,
    "signed": lambda X: X / 127.5 - 1,
    "16 bits": lambda X: X.astype(np.uint16) * 257,
}


@pytest.mark.parametrize("make", [strokes, photos])
@pytest.mark.parametrize("trained", SCALES)
@pytest.mark.parametrize("given", SCALES)
def test_the_usual_scales_are_converted(make, trained, given):
    training = SCALES[trained](make())
    spec = ImageSpec.learn(training)
    found = spec.rows(SCALES[given](make()))
    np.testing.assert_allclose(found.rows * spec.input_scale, spec.encode(training) * spec.input_scale, atol=1e-5)
    assert bool(found.rescaled_from) == (np.ptp(training) != np.ptp(SCALES[given](make())))


@pytest.mark.parametrize(
    ("trained", "given", "message"),
    [
        (lambda X: (X - 33.0) / 78, lambda X: X, "from 0 to 255.* from -0.42.* to 2.8"),
        (lambda X: (X - 33.0) / 78, lambda X: X / 255, "from 0 to 1,.* from -0.42.* to 2.8"),
        (lambda X: X, lambda X: (X - 33.0) / 78, "from -0.42.* to 2.8.* from 0 to 255"),
        (lambda X: X, lambda X: X // 16, "from 0 to 15.* from 0 to 255"),
    ],
)
def test_other_scales_are_refused_with_both_ranges(trained, given, message):
    with pytest.raises(ValueError, match=message):
        ImageSpec.learn(trained(strokes())).rows(given(strokes()))


def test_a_dark_photo_and_a_blank_picture_are_on_no_other_scale():
    spec = ImageSpec.learn(photos())
    for picture in (photos(1) // 30, photos(1) * 0, photos(1) // 200):
        np.testing.assert_array_equal(spec.rows(picture).rows.ravel(), picture.ravel())


def test_no_training_picture_is_ever_rescaled(rng):
    pictures = rng.random((60, 6, 6)) * np.geomspace(0.5, 60_000, 60)[:, None, None]
    spec = ImageSpec.learn(pictures)
    assert not any(spec.rows(picture[None]).rescaled_from for picture in pictures)


@pytest.mark.parametrize("light", [False, True])
def test_each_picture_of_the_other_polarity_is_inverted(light):
    spec = ImageSpec.learn(255 - strokes() if light else strokes())
    mixed = strokes(seed=1)
    mixed[::2] = 255 - mixed[::2]
    found = spec.rows(mixed)
    np.testing.assert_allclose(found.rows, strokes(seed=1).reshape(40, -1), atol=1e-3)
    check = PixelCheck(spec)
    for picture in mixed:
        check.add(picture[None])
    (note,) = check.notes()
    assert "20 of 40" in note
    assert check.warnings() == []


def test_grey_paper_becomes_the_background_of_training():
    found = ImageSpec.learn(strokes()).rows((255 - strokes()) * 0.7)
    np.testing.assert_allclose(found.rows, strokes().reshape(40, -1), atol=1e-2)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("lift", [0, 150])
def test_photos_are_never_inverted(channels, lift):
    pictures = photos(channels=channels) // 3 + np.uint8(lift)
    spec = ImageSpec.learn(pictures)
    for given in (pictures, 255 - pictures):
        np.testing.assert_array_equal(spec.rows(given).rows, given.reshape(40, -1))


def test_coloured_things_on_another_background_get_a_warning():
    pictures = np.stack([strokes(seed=seed) for seed in range(3)], axis=-1)
    check = PixelCheck(ImageSpec.learn(pictures))
    np.testing.assert_array_equal(check.add(255 - pictures), 255 - pictures.reshape(40, -1))
    assert "light background" in check.warnings()[0]
    assert check.notes() == []


def test_a_set_of_both_polarities_keeps_them():
    pictures = np.concatenate([strokes(), 255 - strokes(2)])
    np.testing.assert_array_equal(ImageSpec.learn(pictures).rows(pictures).rows, pictures.reshape(42, -1))


def test_a_spec_survives_json_and_damage_is_named():
    spec = ImageSpec.learn(255 - strokes())
    stored = json.loads(json.dumps(spec.to_json()))
    assert ImageSpec.from_json(stored) == spec
    for damage in ({"shape": [12]}, {"shape": [0, 3]}, {"white": 0}, {"high": "x"}, {"high": float("nan")}):
        with pytest.raises(ValueError, match=r"picture|high"):
            ImageSpec.from_json(stored | damage)


def test_without_a_known_range_signed_pictures_stay_as_they_are():
    pictures = strokes() / 127.5 - 1
    np.testing.assert_array_equal(ImageSpec.of_scale((12, 12), 1.0).rows(pictures).rows, pictures.reshape(40, -1))
