"""Sets of pictures, from a name or a path."""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from fastmlp.data.download import SOURCES, fetch
from fastmlp.data.idx import find_idx_files, read_idx
from fastmlp.engines.contract import Array
from fastmlp.errors import FileFormatError

NAMES = ("digits", *SOURCES)
Part = Literal["train", "test"]


class Pictures(NamedTuple):
    images: Array  # (n, height, width) or (n, height, width, channels)
    labels: Array | None


class PictureSet:
    """`source` is `digits`, `mnist`, `fashion-mnist`, a folder of IDX files, or one IDX file of images.

    A path that exists wins over a name.
    """

    def __init__(self, source: str | Path) -> None:
        path, name = Path(source), str(source).lower().replace("_", "-")
        self.source, self.files = source, {}
        if not path.exists() and name in SOURCES:
            path = fetch(name)
        if path.is_dir():
            self.files = find_idx_files(path)
        elif path.exists():
            self.files = {("test", "images"): path}
        elif name != "digits":
            raise FileNotFoundError(f"{source} is no file or folder, and none of the names {', '.join(NAMES)}")
        self.parts = [part for part in ("train", "test") if (part, "images") in self.files or not path.exists()]
        if not self.parts:
            raise ValueError(f"{source} holds no IDX files of images, such as train-images-idx3-ubyte.gz")

    def read(self, wanted: Part) -> Pictures:
        """The part that is `wanted`, or the only one that there is."""
        part = wanted if wanted in self.parts else self.parts[0]
        if not self.files:
            return _digits(part)
        path, labels_path = self.files[part, "images"], self.files.get((part, "labels"))
        images, labels = read_idx(path), read_idx(labels_path) if labels_path else None
        if images.ndim < 3:
            raise FileFormatError(f"{path} holds no images: its shape is {images.shape}")
        if labels is not None and labels.shape != images.shape[:1]:
            raise FileFormatError(f"{path} has {len(images):,} images, but {labels_path} has the shape {labels.shape}")
        return Pictures(images, labels)

    def read_labelled(self, wanted: Part) -> tuple[Array, Array]:
        images, labels = self.read(wanted)
        if labels is None:
            raise ValueError(f"{self.source} has images but no labels; name a folder that holds both IDX files")
        return images, labels


def _digits(part: str) -> Pictures:
    """scikit-learn's 8×8 digits, with every fifth one as the test set."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    chosen = (np.arange(len(digits.target)) % 5 == 4) == (part == "test")
    return Pictures(digits.images[chosen].astype(np.uint8), digits.target[chosen])
