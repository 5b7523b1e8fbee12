"""Sets of pictures, from a name or a path."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.errors import FileFormatError
from fastmlp.data.pictures.download import SOURCES, fetch
from fastmlp.data.pictures.files import PICTURE_SUFFIXES
from fastmlp.data.pictures.folders import common_shape, folder_labels, picture_paths, read_pictures, unwrapped
from fastmlp.data.pictures.idx import find_idx_files, is_idx, read_idx
from fastmlp.data.pictures.npz import read_npy, read_npz
from fastmlp.data.tables.folders import table_files

NAMES = ("digits", *SOURCES)
PART_FOLDERS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
Part = Literal["train", "test"]


class Pictures(NamedTuple):
    images: Array  # (n, height, width) or (n, height, width, channels)
    labels: Array | None
    paths: list[Path] | None = None


class Look(NamedTuple):
    """What picture files are converted to: a model's shape, and its value for white."""

    shape: tuple[int, ...]
    white: float = 255


Reader = Callable[[Look | None], Pictures]


def holds_pictures(source: str) -> bool:
    """False for a file that can only be a table, and for a folder of those."""
    path = Path(source)
    if path.is_dir():
        return not table_files(path) or bool(find_idx_files(path) or picture_paths(path))
    if not path.is_file():
        return not path.exists()  # a data set's name, unless it is a pipe
    return path.suffix.lower() in (*PICTURE_SUFFIXES, ".npz", ".npy") or is_idx(path)


class PictureSet:
    """`source` is one of `NAMES`, an IDX, .npz, .npy or picture file, or a folder of IDX files or of pictures.

    A path that exists wins over a name. `parts` has a reader for "train", for "test", or for both.
    """

    def __init__(self, source: str | Path) -> None:
        path, name = Path(source), str(source).lower().replace("_", "-")
        if not path.exists() and name not in NAMES:
            raise FileNotFoundError(f"{source} is no file or folder, and none of the names {', '.join(NAMES)}")
        path = fetch(name) if name in SOURCES and not path.exists() else path
        self.source = source
        self.parts: dict[str, Reader]
        if not path.exists():
            self.parts = {part: partial(_digits, part) for part in ("train", "test")}
        elif path.is_dir():
            self.parts = self._in_folder(path)
        elif path.suffix.lower() in PICTURE_SUFFIXES:
            self.parts = {"test": partial(_from_files, [path], None)}
        elif path.suffix.lower() == ".npz":
            self.parts = self._from_arrays(read_npz(path), np.asarray)
        else:
            read = read_npy if path.suffix.lower() == ".npy" else read_idx
            self.parts = self._from_arrays({("test", "images"): path}, read)
        if not self.parts:
            raise ValueError(f"{source} holds neither pictures nor IDX files such as train-images-idx3-ubyte.gz")

    def _in_folder(self, folder: Path) -> dict[str, Reader]:
        if idx_files := find_idx_files(folder):
            return self._from_arrays(idx_files, read_idx)
        if not any(each.name.lower() in PART_FOLDERS for each in folder.iterdir()):
            folder = unwrapped(folder)
        split = {
            PART_FOLDERS[each.name.lower()]: each for each in folder.iterdir() if each.name.lower() in PART_FOLDERS
        }
        # A class may be called "train" too, but then it holds pictures and no folders.
        is_split = (
            "train" in split and split["train"].is_dir() and any(each.is_dir() for each in split["train"].iterdir())
        )
        found = {part: (root, picture_paths(root)) for part, root in (split if is_split else {"train": folder}).items()}
        return {
            part: partial(_from_files, paths, folder_labels(root, paths))
            for part, (root, paths) in found.items()
            if paths
        }

    def _from_arrays(self, found: Mapping[tuple[str, str], Any], load: Callable[[Any], Array]) -> dict[str, Reader]:
        def read(part: str, look: Look | None) -> Pictures:
            images, labels = (
                load(found[part, kind]) if (part, kind) in found else None for kind in ("images", "labels")
            )
            if images is None or images.ndim not in (3, 4) or not images.size:
                raise FileFormatError(f"{self.source} holds no images: the shape is {np.shape(images)}")  # type: ignore[arg-type]
            if labels is not None and labels.shape != images.shape[:1]:
                raise FileFormatError(
                    f"{self.source} has {len(images):,} images, but labels of the shape {labels.shape}"
                )
            return Pictures(images, labels)

        return {part: partial(read, part) for part, kind in found if kind == "images"}

    def read(self, wanted: Part, look: Look | None = None) -> Pictures:
        """The part that is `wanted`, or the only one that there is."""
        return self.parts.get(wanted, next(iter(self.parts.values())))(look)

    def read_labelled(self, wanted: Part, look: Look | None = None) -> tuple[Array, Array]:
        images, labels, paths = self.read(wanted, look)
        if labels is None and paths and len({path.parent for path in paths}) > 1:
            stray = min(paths, key=lambda path: len(path.parts))
            raise ValueError(f"{stray} has no label; move it into the folder of its class, or out of {self.source}")
        if labels is None:
            advice = "put every picture in a folder named for its class, or name a folder with both IDX files"
            raise ValueError(f"{self.source} has pictures but no labels; {advice}")
        return images, labels


def _from_files(paths: list[Path], labels: Array | None, look: Look | None) -> Pictures:
    shape, white = look or Look(common_shape(paths))
    images = read_pictures(paths, shape)
    # Training pictures of 8 bits need not have reached 255.
    return Pictures(images if 64 < white <= 255.5 else images * np.float32(white / 255), labels, paths)


def _digits(part: str, look: Look | None) -> Pictures:
    """scikit-learn's 8×8 digits, with every fifth one as the test set."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    chosen = (np.arange(len(digits.target)) % 5 == 4) == (part == "test")
    return Pictures(digits.images[chosen].astype(np.uint8), digits.target[chosen])
