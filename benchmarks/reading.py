"""The shipped reader: its accuracy on real and composed handwriting, and a 12-megapixel photo as a whole command."""

import csv
import statistics
import sys
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.process import python
from benchmarks.timing import DATA, header, row, seconds
from fastmlp.data.pictures.sets import PictureSet
from fastmlp.handwriting import read

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import pages

HANDWRITING = DATA / "handwriting"
# The reader's constants were chosen on seeds below 100, with the first half of MNIST's test digits.
SEEDS = range(1000, 1020)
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
    row("usps", f"{statistics.mean(usps):.1%}", "97%")


def composed_pages(images, labels):
    header("Composed pages", "Digits", "Right, less wrong extras and line breaks", "Pages with no mistake")
    for kind in pages.KINDS:
        composed = [pages.mnist_page(images, labels, kind, seed) for seed in SEEDS]
        wrong = [pages.mistakes(read(picture).text, text) for picture, text in composed]
        digits = sum(len(text.replace("\n", "")) for _, text in composed)
        row(kind, digits, f"{1 - sum(wrong) / digits:.1%}", f"{wrong.count(0)} of {len(wrong)}")


def whole_command(images, labels):
    photo = pages.compose([[pages.enlarged(each, 0.6) for each in line] for line in images], PHOTO)
    text = "".join("".join(map(str, line)) + "\n" for line in labels)
    header(f"12 megapixels, {labels.size} digits", "Whole command", "Target", "Mistakes")
    with tempfile.TemporaryDirectory() as folder:
        for path in (Path(folder, "photo.jpg"), Path(folder, "photo.png")):
            photo.save(path, quality=92, compress_level=1)
            wrong = pages.mistakes(python("-m", "fastmlp", "read", path), text)
            times = [seconds(lambda path=path: python("-m", "fastmlp", "read", path)) for _ in range(5)]
            row(path.suffix, f"{statistics.median(times):.2f} s", "2 s", wrong)


def main():
    images, labels = (each[UNSEEN] for each in PictureSet(DATA / "mnist").read_labelled("test"))
    real_handwriting()
    print()
    composed_pages(images, labels)
    print()
    whole_command(images[:160].reshape(8, 20, 28, 28), labels[:160].reshape(8, 20))


if __name__ == "__main__":
    main()
