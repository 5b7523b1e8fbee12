"""Sets of pictures, from a name or a path."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array, Shape
from fastmlp.core.errors import FileFormatError
from fastmlp.data.pictures.download import SOURCES, fetch
from fastmlp.data.pictures.folders import FolderPart, lay_out, require_classes_on_top
from fastmlp.data.pictures.idx import find_idx_files, read_idx
from fastmlp.data.pictures.listing import Listing, not_used
from fastmlp.data.pictures.npz import read_npy, read_npz
from fastmlp.data.pictures.resizing import MAX_SIDE, read_in_common_shape, read_pictures
from fastmlp.data.pictures.suffixes import FILE_SUFFIXES

NAMES = ("digits", *SOURCES)


class Pictures(NamedTuple):
    """Pictures as they were read.

    Parameters
    ----------
    images : array of shape (n, height, width) or (n, height, width, channels)
    labels : array of shape (n,), or None
    paths : list of Path, or None
        Each picture's file, where it has one of its own.

    Examples
    --------
    >>> PictureSet("digits").read("test").images.shape
    (359, 8, 8)
    """

    images: Array
    labels: Array | None
    paths: list[Path] | None = None


class _SetPart(NamedTuple):
    name: str
    read: Callable[[Shape | None], Pictures]
    is_labelled: bool
    stray: Path | None = None


class PictureSet:
    """A source of pictures, with its training and test parts. Nothing is decoded until a part is read.

    Parameters
    ----------
    source : "digits", "mnist" or "fashion-mnist"; an IDX, .npz, .npy or picture file; or a folder of IDX files or of
        pictures. A path that exists wins over a name.
    size : the longer side that picture files are resized to. By default they keep their own, up to 96 pixels.

    Attributes
    ----------
    notes : the split that was found, everything that is not used, and, once it is read, how a part was resized.

    Examples
    --------
    >>> images, labels = PictureSet("digits").read_labelled("train")
    >>> images.shape, labels[:3].tolist()
    ((1438, 8, 8), [0, 1, 2])
    """

    def __init__(self, source: str | Path, size: int | None = None) -> None:
        self.source = source
        self.size = None if size is None else checks.whole_number("size", size, most=MAX_SIDE)
        self.notes: list[str] = []
        self._listing: Listing | None = None
        self.parts = self._open(source)
        if not self.parts:
            found = "".join(f" {note}" for note in self.notes)
            raise ValueError(
                f"{source} holds neither pictures nor IDX files such as train-images-idx3-ubyte.gz.{found}"
            )
        if size is not None and self._listing is None and Path(source).suffix.lower() not in FILE_SUFFIXES:
            raise ValueError(f"--size is for picture files, but {source} holds arrays, which keep their size")

    @property
    def has_test(self) -> bool:
        """Whether there is a labelled test part beside the training part."""
        return "train" in self.parts and "test" in self.parts

    def read(self, wanted: Literal["train", "test"], shape: Shape | None = None) -> Pictures:
        """The part that is `wanted`, or the only one that there is. Picture files are stretched to `shape`."""
        order = ("train", "test", "unlabelled") if wanted == "train" else ("unlabelled", "test", "train")
        return self._first_of(order).read(shape)

    def read_labelled(self, wanted: Literal["train", "test"], shape: Shape | None = None) -> tuple[Array, Array]:
        """As `read`, but the images and their labels, or an error."""
        part = self._first_of((wanted, "test", "unlabelled", "train"))
        if part.stray:
            raise ValueError(f"{part.stray} has no label; move it into the folder of its class, or out of {part.name}")
        if not part.is_labelled:
            raise ValueError(
                f"{part.name} has pictures but no labels; put every picture in a folder named for its class, or give "
                "the labels beside the arrays; for lines of handwriting with a labels.csv, pass --task reading"
            )
        if self._listing:
            require_classes_on_top(self._listing.root)
        images, labels, _ = part.read(shape)
        return images, np.asarray(labels)

    def _first_of(self, order: tuple[str, ...]) -> _SetPart:
        return next(self.parts[name] for name in order if name in self.parts)

    def _open(self, source: str | Path) -> dict[str, _SetPart]:
        path = Path(source)
        name = str(source).lower().replace("_", "-")
        if not path.exists():
            if name not in NAMES:
                raise FileNotFoundError(f"{source} is no file or folder, and none of the names {', '.join(NAMES)}")
            if name == "digits":
                return {part: _SetPart(name, partial(_digits, part), True) for part in ("train", "test")}
            path = fetch(name)
        if path.is_dir():
            return self._open_folder(path)
        suffix = path.suffix.lower()
        if suffix in FILE_SUFFIXES:
            return {"unlabelled": self._of_files(FolderPart(str(path), [path], None))}
        if suffix == ".npz":
            arrays, self.notes = read_npz(path)
            return self._of_arrays(arrays, np.asarray)
        return self._of_arrays({("test", "images"): path}, read_npy if suffix == ".npy" else read_idx)

    def _open_folder(self, folder: Path) -> dict[str, _SetPart]:
        idx_files = find_idx_files(folder)
        if idx_files:
            others = [each for each in sorted(map(str, folder.glob("[!.]*"))) if Path(each) not in idx_files.values()]
            if others:
                self.notes.append(not_used(others, "the folder's IDX files are read; give any other by itself"))
            return self._of_arrays(idx_files, read_idx)
        self._listing = Listing(folder)
        layout = lay_out(self._listing.root)
        parts = {role: self._of_files(part) for role, part in layout.parts.items()}
        if "train" in parts and "test" in parts:
            self.notes.append(f"The training set is {parts['train'].name}, and the test set is {parts['test'].name}.")
        self._note_unlabelled(parts)
        self.notes += layout.notes + self._listing.notes
        return parts

    def _note_unlabelled(self, parts: dict[str, _SetPart]) -> None:
        if "unlabelled" in parts and len(parts) > 1:
            name = parts["unlabelled"].name
            self.notes.append(f"{name} has no labels, so it cannot be scored; fastmlp predict answers for it.")

    def _of_files(self, part: FolderPart) -> _SetPart:
        def read(shape: Shape | None) -> Pictures:
            if shape is None:
                images, notes = read_in_common_shape(part.paths, self.size)
                self.notes += [note for note in notes if note not in self.notes]
            else:
                images = read_pictures(part.paths, shape)
            return Pictures(images, None if part.labels is None else np.array(part.labels), part.paths)

        return _SetPart(part.name, read, part.labels is not None, part.stray)

    def _of_arrays(self, found: Mapping[tuple[str, str], Any], load: Callable[[Any], Array]) -> dict[str, _SetPart]:
        def read(split: str, shape: Shape | None) -> Pictures:
            images = load(found[split, "images"])
            labels = load(found[split, "labels"]) if (split, "labels") in found else None
            if images.ndim not in (3, 4) or not images.size:
                raise FileFormatError(f"{self.source} holds no images: the shape is {images.shape}")
            if labels is not None and labels.shape != images.shape[:1]:
                count = f"{len(images):,} images"
                raise FileFormatError(f"{self.source} has {count}, but labels of the shape {labels.shape}")
            return Pictures(images, labels)

        splits = [split for split, kind in found if kind == "images"]
        parts = {}
        for split in splits:
            is_labelled = (split, "labels") in found
            name = f"The {split} part of {self.source}" if len(splits) > 1 else str(self.source)
            role = split if is_labelled or split == "train" else "unlabelled"
            parts[role] = _SetPart(name, partial(read, split), is_labelled)
        self._note_unlabelled(parts)
        return parts


def _digits(part: str, shape: Shape | None) -> Pictures:
    """scikit-learn's 8×8 digits, with every fifth one as the test set."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    chosen = (np.arange(len(digits.target)) % 5 == 4) == (part == "test")
    return Pictures(digits.images[chosen].astype(np.uint8), digits.target[chosen])
