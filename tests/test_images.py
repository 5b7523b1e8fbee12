"""`ImageClassifier`, its distortions, and the files that it learns from."""

import copy
import json

import numpy as np
import pytest
import scipy.ndimage
from helpers import bars
from PIL import Image
from sklearn.datasets import load_digits

import fastmlp
from fastmlp.data.pictures.sets import PictureSet
from fastmlp.engines.arrays import ArrayEngine
from fastmlp.engines.contract import Method
from fastmlp.formulas.distortion import Geometry, Pixel, distorted
from fastmlp.formulas.namespace import NUMPY
from fastmlp.training.pictures import distortion_tables

SMALL = ("--preset", "fast", "--hidden", 16, "--epochs", 40, "-o", "m", "--json")


@pytest.mark.parametrize("shape", [(28, 28), (5, 9, 3), (1, 7), (6, 1)])
def test_the_engines_distort_alike_on_any_number_of_threads(shape, rng):
    X = rng.integers(0, 256, (50, np.prod(shape)), dtype=np.uint8)
    net = fastmlp.Network([X.shape[1], 4, 2], seed=0, dtype="float64", input_scale=1 / 255)
    oracle, threaded, plain = (copy.deepcopy(net) for _ in range(3))
    options = {"distortion": lambda progress: 2 - progress, "image_shape": shape, "batch_size": 16, "epochs": 2}
    for each, more in (
        (net, {}),
        (oracle, {"engine": "arrays"}),
        (threaded, {"threads": 3}),
        (plain, {"distortion": 0}),
    ):
        fastmlp.train(each, X, np.arange(50) % 2, **options | more)
    np.testing.assert_allclose(net.parameters, oracle.parameters, atol=1e-9)
    np.testing.assert_array_equal(net.parameters, threaded.parameters)
    assert not np.allclose(net.parameters, plain.parameters)


def test_pixels_are_interpolated_as_scipy_does(rng):
    picture, push, tables = rng.random((7, 9)), rng.normal(0, 3, (2, 63)), distortion_tables((7, 9), 0, float)
    pixel, undrawn = Pixel(*tables.places, *push), [2**23] * 6
    found = distorted(NUMPY, lambda index: picture.ravel()[index.astype(int)], Geometry(7, 9, 1), pixel, undrawn, 1)
    places = np.indices((7, 9)).reshape(2, -1) + push[::-1]
    np.testing.assert_allclose(found, scipy.ndimage.map_coordinates(picture, places, order=1, mode="nearest"))


def test_each_row_and_each_step_draws_its_own_distortion(rng):
    net, X = fastmlp.Network([64, 1]), np.tile(rng.random(64), (20, 1))
    method = Method(None, None, 20, (), distortion=distortion_tables((8, 8), 0, np.float32))
    stepper = ArrayEngine(net.architecture, net.parameters).stepper(method, 1)
    assert len({row.tobytes() for step in range(5) for row in stepper.distorted(X, step, 1)}) == 100
    np.testing.assert_allclose(stepper.distorted(X, 0, 0), X, rtol=1e-6)


def test_distortion_is_chosen_for_handwriting_and_not_where_each_pixel_counts(rng):
    digits, options = load_digits(), {"hidden": (8,), "epochs": 1, "random_state": 0}
    assert fastmlp.ImageClassifier(**options).fit(digits.images[::6], digits.target[::6]).distortion_ > 0
    noise = rng.integers(0, 2, (600, 6, 20))
    assert fastmlp.ImageClassifier(**options).fit(noise, noise[:, 0, 1] ^ noise[:, 0, 2]).distortion_ == 0


def test_dark_on_light_and_any_scale_learn_the_same():
    images, labels = bars(60)
    images[0, 0, :2] = 0, 255
    forms = images, 255 - images, images / 255, (255 - images)[..., None]
    found = [fastmlp.ImageClassifier("fast", epochs=3, random_state=0).fit(X, labels).predict_proba(X) for X in forms]
    np.testing.assert_allclose(found[1:], [found[0]] * 3, atol=1e-3)


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        (np.ones((4, 9)), [0, 1, 0, 1], {}, "must have the shape"),
        (np.ones((4, 3, 3)), [0, 1, 0], {}, "4 pictures"),
        (np.ones((4, 3, 3)), [1, 1, 1, 1], {}, "one class"),
        (np.full((4, 3, 3), np.nan), [0, 1, 0, 1], {}, "NaN"),
        (np.ones((4, 3, 3)), [0, 1, 0, 1], {"distortion": -1}, "distortion"),
        (np.ones((4, 3, 3)), [0, 1, 0, 1], {"distortion": "much"}, "distortion"),
    ],
)
def test_bad_input_is_named(X, y, options, message):
    with pytest.raises(ValueError, match=message):
        fastmlp.ImageClassifier(**options).fit(X, y)


def write_folders(root, count, seed=0):
    rng = np.random.default_rng(seed)
    for number, (image, label) in enumerate(zip(*bars(count, seed), strict=True)):
        path = root / ("top", "=middle", "bottom")[label] / f"{number}.{('png', 'JPG')[number % 2]}"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).resize(tuple(rng.integers(20, 90, 2).tolist())).convert("RGB").save(path)
    for litter in ("top/._0.png", "top/notes.txt", ".DS_Store"):
        (root / litter).write_text("no picture")


def test_a_folder_for_each_class_is_learned_scored_and_predicted(cli, tmp_path):
    write_folders(tmp_path / "bars", 45)
    report = json.loads(cli("train", "bars", *SMALL)[1])
    assert (report["rows"], report["test"]["rows"], report["test"]["accuracy"]) == (45, 9, 1)
    assert cli("predict", "m", "bars/top/0.png")[1].split() == ["prediction,file", "top,bars/top/0.png"]
    assert "top          15  100.0%    100.0%  |       .       .      15" in cli("evaluate", "m", "bars")[1]
    assert "also an input" in cli("predict", "m", "bars", "-o", "bars/top/0.png")[2]


def test_train_and_test_folders_bring_their_own_split(cli, tmp_path):
    write_folders(tmp_path / "bars" / "Train", 30)
    write_folders(tmp_path / "bars" / "Test", 12, seed=1)
    assert json.loads(cli("train", "bars", *SMALL)[1])["test"]["rows"] == 12


@pytest.mark.parametrize(
    "arrays",
    [
        lambda X, y: {"x_train": X, "y_train": y, "x_test": X[:5], "y_test": y[:5]},
        lambda X, y: {"train_images": X, "train_labels": y[:, None], "val_images": X[:1]},
        lambda X, y: {"X": X.reshape(-1, 36), "y": np.eye(3)[y]},
        lambda X, y: {"arr_0": X, "arr_1": y},
    ],
)
def test_an_archive_is_read_under_the_usual_names(arrays, tmp_path):
    np.savez(tmp_path / "a.npz", **arrays(*bars(9)))
    for found, expected in zip(PictureSet(tmp_path / "a.npz").read_labelled("train"), bars(9), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_an_archive_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "a.npz", x=np.array([{}], object))
    with pytest.raises(fastmlp.FileFormatError, match="Object arrays"):
        PictureSet(tmp_path / "a.npz")


@pytest.mark.parametrize(("header", "label_first"), [(True, True), (False, True), (False, False)])
def test_a_csv_of_a_label_and_pixels_is_pictures(header, label_first, cli, tmp_path):
    pixels, labels = load_digits(n_class=3, return_X_y=True)
    names = ",".join(["label", *(f"pixel{n}" for n in range(64))]) if header else ""
    table = np.column_stack([labels, pixels] if label_first else [pixels, labels])
    np.savetxt("a.csv", table, "%d", ",", header=names, comments="")
    np.savetxt("b.csv", pixels[:6], "%d", ",")
    assert json.loads(cli("train", "a.csv", "--distortion", 0, *SMALL)[1])["test"]["accuracy"] > 0.95
    assert fastmlp.load("m").image_shape_ == (8, 8)
    assert cli("predict", "m", "b.csv")[1].split()[1:] == list(map(str, labels[:6]))
    assert json.loads(cli("evaluate", "m", "a.csv", "--json")[1])["accuracy"] > 0.95


def write_digits(folder, images, labels):
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / f"digit{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"digit{label}" / f"{number}.png")


@pytest.mark.parametrize("trained", [lambda X: X, lambda X: 255 - X, lambda X: X / 255, lambda X: X / 127.5 - 1])
def test_files_of_either_polarity_get_right_answers_from_a_model_of_any_usual_scale(trained, cli, tmp_path):
    digits = load_digits(n_class=3)
    images = np.pad(digits.images * 255 / 16, [(0, 0), (1, 1), (1, 1)]).astype(np.uint8)
    model = fastmlp.ImageClassifier("fast", hidden=(16,), random_state=0).fit(trained(images), digits.target)
    fastmlp.save(model, tmp_path / "m")
    for name, shown in (("light", images[:9]), ("dark", 255 - images[:9])):
        write_digits(tmp_path / name, shown, digits.target[:9])
        assert [line[0] for line in cli("predict", "m", name)[1].split()[1:]] == list("000111222")


def test_the_command_names_the_classes_and_what_it_does_not_use(cli, tmp_path):
    write_folders(tmp_path / "bars" / "training_set", 30)
    write_digits(tmp_path / "bars" / "test", bars(2)[0], [0, 0])
    write_digits(tmp_path / "bars" / "spare", bars(2)[0], [0, 0])
    status, _, said = cli("train", "bars", *SMALL)
    assert status == 0
    for words in ("=middle", "bottom", "test has no labels", "spare", "notes.txt", "were resized"):
        assert words in said
