"""The shipped reader on handwriting that it has never seen."""

import csv

import pytest
from pages import KINDS, mistakes, mnist_page

from fastmlp.data.pictures.sets import PictureSet
from fastmlp.handwriting import read


@pytest.fixture(scope="module")
def labels(data):
    with (data / "handwriting" / "labels.csv").open() as file:
        return {data / "handwriting" / row["file"]: row["label"] for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def mnist(data):
    return PictureSet(data / "mnist").read_labelled("test")


def test_every_single_digit(labels):
    singles = {path: label for path, label in labels.items() if path.parent.name == "single"}
    assert len(singles) == 10
    assert {path: read(path).text for path in singles} == singles


def test_the_photo(data, labels):
    path = data / "handwriting" / "pages" / "photo_1.jpg"
    assert read(path).text == labels[path]


def test_the_scattered_scan_in_any_order(data, labels):
    path = data / "handwriting" / "pages" / "scan_scattered.png"
    assert sorted(digit.label for digit in read(path).digits) == sorted(labels[path].replace(" ", ""))


def test_usps(data):
    right = [read(path).text == path.parent.name for path in (data / "handwriting" / "usps").glob("*/*.png")]
    assert len(right) == 300
    assert sum(right) >= 0.97 * len(right)


@pytest.mark.parametrize("kind", KINDS)
def test_pages_of_mnist_test_digits(mnist, kind):
    pages = [mnist_page(*mnist, kind, seed) for seed in range(200, 208)]
    wrong = sum(mistakes(read(picture).text, text) for picture, text in pages)
    assert wrong <= (0.35 if kind == "touching" else 0.06) * sum(len(text) for _, text in pages)
