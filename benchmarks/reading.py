"""The shipped reader: its accuracy on real and composed handwriting, and a 12-megapixel photo as a whole command."""

import csv
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.process import python
from benchmarks.timing import DATA, header, row, seconds
from fastmlp.data.pictures.sets import PictureSet
from fastmlp.handwriting import adapt_reader, open_reader, read, read_labels

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import pages

HANDWRITING = DATA / "handwriting"
# The reader's constants were chosen on seeds below 100, with the first half of MNIST's test digits.
SEEDS = range(1000, 1020)
FOLDS = 5
UNSEEN = slice(5000, None)
PHOTO = pages.Style(height=130, ruling="ruled", turn=0, falloff=0.4, shadow=0.3, noise=4, canvas=(4000, 3000))


def real_handwriting():
    with (HANDWRITING / "labels.csv").open() as file:
        labels = {HANDWRITING / entry["file"]: entry["label"].replace(" ", "") for entry in csv.DictReader(file)}
    header("Real handwriting", "Right", "Target")
    singles = [read(path).text == label for path, label in labels.items() if path.parent.name == "single"]
    row("single", f"{sum(singles)} of {len(singles)}", "all")
    for path in sorted((HANDWRITING / "pages").iterdir()):
        found, written = Counter(digit.label for digit in read(path).digits), Counter(labels[path])
        row(path.name, f"{(found & written).total()} of {written.total()}, {(found - written).total()} extra", "all")
    usps = [read(path).text == path.parent.name for path in (HANDWRITING / "usps").glob("*/*.png")]
    row("usps", f"{statistics.mean(usps):.1%}", "97.5%")
    row("cheques", f"{read_labels(HANDWRITING / 'cheques').share_right(open_reader()):.1%}", "80%")
    pictures, texts, _ = read_labels(HANDWRITING / "decimals")
    readings = list(map(read, pictures))
    is_right = np.array([each.text.replace(",", ".") for each in readings]) == texts
    is_sure = np.array([min((n.confidence for n in each.numbers), default=0) >= 0.95 for each in readings])
    row("decimals", f"{is_right.mean():.1%}", "92%")
    row("decimals given 95% or more", f"{is_sure.mean():.1%}", "50%")
    row("of those, right", f"{is_right[is_sure].mean():.1%}", "97%")


def adapting():
    cheques = read_labels(HANDWRITING / "cheques")
    folds = np.random.default_rng(0).permutation(len(cheques.labels)).argsort() % FOLDS
    shares = []
    times = []
    for fold in range(FOLDS):
        taught = cheques.take(np.flatnonzero(folds != fold).tolist())
        start = time.perf_counter()
        reader = adapt_reader(taught.pictures, taught.labels)
        times.append(time.perf_counter() - start)
        shares.append(cheques.take(np.flatnonzero(folds == fold).tolist()).share_right(reader))
    header("Adapting", "Right", "Target", "Longest", "Target")
    row(f"cheques, {FOLDS} folds", f"{np.mean(shares):.1%}", "90%", f"{max(times):.0f} s", "60 s")


def composed_pages(images, labels):
    header("Composed pages", "Digits", "Right, less wrong extras and line breaks", "Pages with no mistake")
    for kind in pages.KINDS:
        composed = [pages.mnist_page(images, labels, kind, seed) for seed in SEEDS]
        wrong = [pages.mistakes(pages.digits_of(read(picture)), text) for picture, text in composed]
        digits = sum(len(text.replace("\n", "")) for _, text in composed)
        row(kind, digits, f"{1 - sum(wrong) / digits:.1%}", f"{wrong.count(0)} of {len(wrong)}")
    crops = [pages.old_digit(images, labels, seed) for seed in range(SEEDS.start, SEEDS.start + 200)]
    right = sum(read(picture).text == label for picture, label in crops)
    row("stained single digits", len(crops), f"{right / len(crops):.1%}", f"{right} of {len(crops)}")


def whole_command(images, labels):
    photo = pages.compose([[pages.enlarged(each, 0.6) for each in line] for line in images], PHOTO)
    text = "".join("".join(map(str, line)) + "\n" for line in labels)
    header(f"12 megapixels, {labels.size} digits", "Whole command", "Target", "Mistakes")
    with tempfile.TemporaryDirectory() as folder:
        for path in (Path(folder, "photo.jpg"), Path(folder, "photo.png")):
            photo.save(path, quality=92, compress_level=1)
            wrong = pages.mistakes(python("-m", "fastmlp", "read", path), text)
            times = [seconds(lambda path=path: python("-m", "fastmlp", "read", path)) for _ in range(5)]
            row(path.suffix, f"{statistics.median(times):.2f} s", "1 s", wrong)


def main():
    images, labels = (each[UNSEEN] for each in PictureSet(DATA / "mnist").read_labelled("test"))
    real_handwriting()
    print()
    adapting()
    print()
    composed_pages(images, labels)
    print()
    whole_command(images[:160].reshape(8, 20, 28, 28), labels[:160].reshape(8, 20))


if __name__ == "__main__":
    main()
