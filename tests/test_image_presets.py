"""How `ImageClassifier` chooses its network and its changes to the pictures, and calibrates its answers."""

import numpy as np
import pytest
from helpers import bars
from scipy.special import softmax

import fastmlp
from fastmlp import Conv, ImageClassifier
from fastmlp.estimators.image import fitting, training_pictures
from fastmlp.estimators.image.calibration import honest_temperature
from fastmlp.estimators.image.recipe import ImageRecipe
from fastmlp.estimators.image.training_pictures import TrainingPictures

SIGNS = {
    "b": ["#..", "#..", "###", "#.#", "###"],
    "d": ["..#", "..#", "###", "#.#", "###"],
    "o": ["###", "#.#", "#.#", "#.#", "###"],
    "x": ["#.#", "#.#", ".#.", "#.#", "#.#"],
    "t": ["###", ".#.", ".#.", ".#.", ".#."],
}
QUICK = {"preset": "fast", "random_state": 0, "n_jobs": 1}


def signs(names, count=240, seed=0, noise=60):
    """Each at a random place in a noisy picture of 12×12."""
    rng = np.random.default_rng(seed)
    labels = np.resize(list(names), count)
    images = rng.integers(0, noise, (count, 12, 12), dtype=np.uint8)
    for image, label in zip(images, labels, strict=True):
        top, left = rng.integers(1, 7), rng.integers(1, 9)
        image[top : top + 5, left : left + 3][np.array([list(line) for line in SIGNS[label]]) == "#"] = 255
    return images, labels


def test_convolution_and_mirroring_are_chosen_where_they_suit(tmp_path):
    model = ImageClassifier(**QUICK).fit(*signs("oxt"))
    images, labels = signs("oxt", seed=1)
    assert model.network_.architecture.convolutions
    assert model.model_.metadata["augmentation"]["mirror"]
    assert model.score(images, labels) > 0.98
    fastmlp.save(model, tmp_path / "m")
    loaded = fastmlp.load(tmp_path / "m")
    np.testing.assert_allclose(loaded.predict_proba(images[:, :, ::-1]), model.predict_proba(images), atol=1e-6)


def test_mirroring_is_not_chosen_where_it_makes_one_class_of_two():
    model = ImageClassifier(**QUICK).fit(*signs("bdoxt"))
    assert not model.model_.metadata["augmentation"]["mirror"]
    assert model.score(*signs("bdoxt", seed=1)) > 0.98


def test_pictures_are_not_moved_where_each_pixel_counts(rng):
    images = rng.integers(0, 2, (900, 10, 10))
    labels = images[:, 2, 3] + 2 * images[:, 7, 7]
    model = ImageClassifier(**QUICK).fit(images[:700], labels[:700])
    assert not any(model.model_.metadata["augmentation"].values())
    assert model.distortion_ == 0
    assert model.score(images[700:], labels[700:]) > 0.95


@pytest.mark.parametrize(
    ("options", "layers"),
    [
        ({"preset": "classic"}, [16, 16]),
        ({"hidden": (5,)}, [5]),
        ({"conv": ()}, [192]),
        ({"conv": 4}, [Conv(4, pool=2, normalize=True)]),
        ({"conv": [4, 5, 6], "hidden": 7}, [*(Conv(n, pool=1 + (n < 6), normalize=True) for n in (4, 5, 6)), 7]),
    ],
)
def test_the_settings_decide_the_layers(options, layers):
    model = ImageClassifier(**QUICK | options, epochs=1, distortion=0).fit(*signs("ox", 30))
    assert list(model.network_.architecture.specs[1:-1]) == layers


@pytest.mark.parametrize("shape", [(1, 70), (8, 8, 3), (96, 72, 3), (5, 300), (224, 224, 1), (49, 2, 4)])
def test_any_shape_gets_layers_that_fit_it_and_bounded_work(shape, rng):
    pictures = TrainingPictures.checked(rng.integers(0, 256, (4, *shape), dtype=np.uint8), [0, 1, 0, 1], None)
    net = pictures.network(ImageRecipe((), 0.01, 4, 1, conv=(16, 32, 64), depth=2), seed=0)
    assert np.isfinite(net(pictures.rows)).all()
    assert net.architecture.work < 2e7


@pytest.mark.parametrize("temperature", [0.5, 1, 4])
def test_the_temperature_that_drew_the_labels_is_found(temperature, rng):
    logits = rng.normal(0, 2, (20_000, 5))
    labels = (softmax(logits, axis=1).cumsum(axis=1) < rng.random((20_000, 1))).sum(axis=1)
    assert honest_temperature(temperature * logits[None], labels) == pytest.approx(temperature, rel=0.03)


@pytest.mark.parametrize("copied_bytes", [0, 2**30])
def test_a_network_that_learns_noisy_labels_by_heart_is_not_sure_of_new_pictures(copied_bytes, rng, monkeypatch):
    monkeypatch.setattr(training_pictures, "MAX_COPIED_BYTES", copied_bytes)
    monkeypatch.setattr(fitting, "REFIT_BELOW", 0)
    images, labels = bars(10_000)
    images = np.concatenate([images, rng.integers(0, 256, images.shape, dtype=np.uint8)], axis=1)
    labels = np.where(rng.random(len(labels)) < 0.4, rng.integers(3, size=len(labels)), labels)
    model = ImageClassifier(**QUICK, hidden=(128,), epochs=80).fit(images[:5000], labels[:5000])
    assert model.score(images[:5000], labels[:5000]) > model.score(images[5000:], labels[5000:]) + 0.1
    confidence = model.predict_proba(images[5000:]).max(axis=1).mean()
    assert confidence == pytest.approx(model.score(images[5000:], labels[5000:]), abs=0.05)


def test_every_stretch_of_the_held_out_order_has_each_class_and_spares_a_lone_picture():
    labels = np.repeat([0, 1, 2], [160, 40, 1])
    order = TrainingPictures.checked(np.zeros((201, 2, 2)), labels, None).mixed_order(seed=0)
    assert np.bincount(labels[order[:40]]).tolist() == [32, 8]


def test_the_number_of_threads_changes_no_bit():
    models = [ImageClassifier("fast", epochs=4, random_state=0, n_jobs=n).fit(*signs("ox", 60)) for n in (1, 2)]
    np.testing.assert_array_equal(models[0].network_.variables, models[1].network_.variables)


@pytest.mark.parametrize(("limit", "epochs", "filters"), [(1000, None, 32), (0.05, 2, 16)])
def test_a_time_limit_sizes_the_network_and_ends_its_one_run(limit, epochs, filters, monkeypatch):
    runs = []

    def one_epoch(net, X, Y, **options):
        runs.append(options)
        return fastmlp.train(net, X, Y, **options | {"epochs": options["epochs"] or 1, "time_limit": None})

    monkeypatch.setattr(training_pictures, "train", one_epoch)
    model = ImageClassifier(**QUICK, epochs=epochs, distortion=0, time_limit=limit).fit(*signs("ox"))
    (run,) = (options for options in runs if "time_limit" in options)
    assert 0 < run["time_limit"] < limit
    assert run["epochs"] == epochs
    assert len(model.network_.weights[0]) == filters


@pytest.mark.parametrize(
    "options", [{"conv": "16"}, {"conv": [16, 0]}, {"mirror": "yes"}, {"time_limit": 0}, {"loss": "huber"}]
)
def test_a_wrong_setting_is_named_before_any_picture_is_read(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ImageClassifier(**options).check_settings()
