"""Picture files of any sizes, brought to one shape: a folder for each class, or loose files."""

from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

import numpy as np
from PIL import Image

from fastmlp.core.arrays import Array
from fastmlp.data.pictures.files import PICTURE_SUFFIXES, UNREAD_SUFFIXES, open_picture

KEPT_PIXELS, RESIZED_PIXELS = 48 * 48, 32 * 32  # pictures of one small size stay as they are
HIDDEN = (".", "__MACOSX")
DECODED_SIDE, SAMPLED = 256, 100
COLOUR_FROM = 24  # levels between channels; a scan of grey paper has fewer


def picture_paths(folder: Path) -> list[Path]:
    """At any depth, without hidden files. A class's folder may be a link."""
    found = (path for entry in _entries(folder) for path in (entry.rglob("*") if entry.is_dir() else [entry]))
    paths = (path for path in found if path.suffix.lower() in (*PICTURE_SUFFIXES, *UNREAD_SUFFIXES) and path.is_file())
    return sorted(path for path in paths if not any(part.startswith(HIDDEN) for part in path.relative_to(folder).parts))


def unwrapped(folder: Path) -> Path:
    """An unpacked archive often has one more folder around its classes."""
    inner = _subfolders(folder)
    wraps = len(inner) == 1 and len(_subfolders(inner[0])) > 1
    return inner[0] if wraps and not any(path.parent == folder for path in picture_paths(folder)) else folder


def _entries(folder: Path) -> list[Path]:
    return [entry for entry in folder.glob("*") if not entry.name.startswith(HIDDEN)]


def _subfolders(folder: Path) -> list[Path]:
    return list(filter(Path.is_dir, _entries(folder)))


def folder_labels(folder: Path, paths: Sequence[Path]) -> Array | None:
    """The name of each picture's subfolder, or None unless all are in one. macOS splits the accents in names."""
    parts = [path.relative_to(folder).parts for path in paths]
    return np.array([normalize("NFC", each[0]) for each in parts]) if all(len(each) > 1 for each in parts) else None


def common_shape(paths: Sequence[Path]) -> tuple[int, ...]:
    sample = [open_picture(path, DECODED_SIDE) for path in paths[:: -(-len(paths) // SAMPLED)]]
    sizes = np.array([picture.info["full_size"] for picture in sample])
    width, height = np.median(sizes, axis=0)
    if width * height > (KEPT_PIXELS if (sizes == sizes[0]).all() else RESIZED_PIXELS):
        width, height = np.array([width, height]) * np.sqrt(RESIZED_PIXELS / (width * height))
    coloured = any(
        each.mode == "RGB" and np.quantile(np.ptp(np.asarray(each), axis=2), 0.99) > COLOUR_FROM for each in sample
    )
    return max(1, round(height)), max(1, round(width)), *([3] if coloured else [])


def read_pictures(paths: Sequence[Path], shape: tuple[int, ...]) -> Array:
    """uint8 pictures, each stretched to `shape`."""
    mode = {(): "L", (1,): "L", (3,): "RGB"}.get(shape[2:])
    if mode is None:
        raise ValueError(f"picture files have 1 or 3 channels, but the model takes {shape[2]}")
    images = np.empty((len(paths), *shape), np.uint8)
    for image, path in zip(images, paths, strict=True):
        picture = open_picture(path, max(DECODED_SIDE, *shape)).convert(mode)
        image[:] = np.asarray(picture.resize((shape[1], shape[0]), Image.Resampling.BILINEAR)).reshape(shape)
    return images
