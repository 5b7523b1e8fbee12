"""The shipped reader on handwriting that it has never seen."""

import csv

import numpy as np
import pytest
from pages import KINDS, digits_of, mistakes, mnist_page, old_digit

from fastmlp.data.pictures.sets import PictureSet
from fastmlp.handwriting import adapt_reader, open_reader, read, read_labels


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
    assert sum(right) >= 0.975 * len(right)


def test_cheques(data):
    assert read_labels(data / "handwriting" / "cheques").share_right(open_reader()) >= 0.8


def test_decimals_and_their_confidence(data):
    pictures, labels, _ = read_labels(data / "handwriting" / "decimals")
    readings = list(map(read, pictures))
    is_right = np.array([each.text.replace(",", ".") for each in readings]) == labels
    is_sure = np.array([all(number.confidence >= 0.95 for number in each.numbers) for each in readings])
    assert is_right.mean() >= 0.92
    assert is_sure.mean() >= 0.5
    assert is_right[is_sure].mean() >= 0.97


def test_adapting_helps_on_other_cheques(data):
    cheques = read_labels(data / "handwriting" / "cheques")
    taught = cheques.take(list(range(0, 390, 2)))
    others = cheques.take(list(range(1, 390, 2)))
    adapted = adapt_reader(taught.pictures, taught.labels, epochs=30)
    assert others.share_right(adapted) > others.share_right(open_reader())


def test_digits_cut_from_stained_paper(mnist):
    crops = [old_digit(*mnist, seed) for seed in range(200, 300)]
    assert sum(read(picture).text == label for picture, label in crops) >= 85


@pytest.mark.parametrize("kind", KINDS)
def test_pages_of_mnist_test_digits(mnist, kind):
    pages = [mnist_page(*mnist, kind, seed) for seed in range(200, 208)]
    wrong = sum(mistakes(digits_of(read(picture)), text) for picture, text in pages)
    assert wrong <= 0.06 * sum(len(text) for _, text in pages)
