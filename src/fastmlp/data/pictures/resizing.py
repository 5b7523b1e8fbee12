"""Picture files of any sizes and depths, brought to one shape and one scale."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from fastmlp.core.arrays import Array
from fastmlp.core.threads import allowed_threads
from fastmlp.data.pictures.files import open_picture
from fastmlp.data.pictures.scales import usual_white

DEFAULT_SIDE = 96
MAX_SIDE = 1024
DECODED_SIDE = 256  # large files are decoded at a fraction of their size, but at no less than this
SAMPLED = 100
COLOUR_FROM = 8  # levels between channels; grey that was saved as colour has fewer
THREADED_FROM = 2**15  # bytes of a file; smaller ones are mostly Python's work
MAX_BYTES = 2**34


class _Resized(NamedTuple):
    values: Array
    full_size: tuple[int, int]


def read_pictures(paths: Sequence[Path], shape: tuple[int, ...]) -> Array:
    """Read picture files into one array, stretching each to a model's shape.

    Parameters
    ----------
    paths : sequence of Path
    shape : tuple of int
        (height, width), or (height, width, channels) with 1 or 3 channels.

    Returns
    -------
    array of shape (len(paths), *shape)
        Of uint8, unless the files have more than 8 bits: those keep their own values.

    Examples
    --------
    >>> Image.new("RGB", (40, 30), "white").save("white.png")
    >>> read_pictures([Path("white.png")], (1, 2)).tolist()
    [[[255, 255]]]
    """
    if shape[2:] not in ((), (1,), (3,)):
        raise ValueError(f"picture files have 1 or 3 channels, but the model takes {shape[2]}")
    resized = _read_all(paths, shape[0], shape[1], "RGB" if shape[2:] == (3,) else "L")
    return _stacked([each.values for each in resized], shape)


def read_in_common_shape(paths: Sequence[Path], size: int | None) -> tuple[Array, list[str]]:
    """In their median proportions, with `size` as the longer side. The notes say what was changed."""
    height, width = _common_sides(paths, size)
    resized = _read_all(paths, height, width, None)
    pictures = [each.values for each in resized]
    has_colour = any(each.ndim == 3 and np.ptp(each, axis=2).max() > COLOUR_FROM for each in pictures)
    shape = (height, width, 3) if has_colour else (height, width)
    sizes = sorted({each.full_size for each in resized}, key=lambda sides: (sides[0] * sides[1], sides))
    notes = []
    if sizes != [(width, height)]:
        found = " to ".join(dict.fromkeys(f"{sides[0]}×{sides[1]}" for sides in (sizes[0], sizes[-1])))
        kind = "in colour" if has_colour else "in grey, as none has colour"
        notes.append(
            f"The pictures, of {found} pixels, were resized to {width} wide and {height} high, {kind}. "
            "--size sets the longer side."
        )
    if len({each.dtype for each in pictures}) > 1:
        notes.append("Some pictures have 8 bits and some have more; all were brought to one scale.")
    return _stacked(pictures, shape), notes


def _common_sides(paths: Sequence[Path], size: int | None) -> tuple[int, int]:
    sample = paths[:: -(-len(paths) // SAMPLED)]
    width, height = np.median([open_picture(path, 1).info["full_size"] for path in sample], axis=0)
    longer = max(width, height)
    scale = (size or min(longer, DEFAULT_SIDE)) / longer
    return max(1, round(height * scale)), max(1, round(width * scale))


def _read_all(paths: Sequence[Path], height: int, width: int, mode: str | None) -> list[_Resized]:
    if len(paths) * height * width * 3 > MAX_BYTES:
        raise ValueError(f"{len(paths):,} pictures of {width}×{height} would take over 16 GiB; give a smaller --size")
    read = partial(_resized, height, width, mode)
    if not paths or paths[0].stat().st_size < THREADED_FROM:
        return list(map(read, paths))
    with ThreadPoolExecutor(allowed_threads()) as pool:
        return list(pool.map(read, paths))


def _resized(height: int, width: int, mode: str | None, path: Path) -> _Resized:
    picture = open_picture(path, max(DECODED_SIDE, height, width), keep_depth=True)
    full_size = picture.info["full_size"]
    if mode and picture.mode not in ("I", "F"):
        picture = picture.convert(mode)
    values = np.asarray(picture.resize((width, height), Image.Resampling.BILINEAR))
    if picture.mode == "I":
        fits = values.min() >= 0 and values.max() < 2**16
        values = values.astype(np.uint16 if fits else np.float32)
    return _Resized(values, full_size)


def _stacked(pictures: list[Array], shape: tuple[int, ...]) -> Array:
    """Deep pictures keep their values, so that each means the same in every set. Any of 8 bits join their scale."""
    deep = [each for each in pictures if each.dtype != np.uint8]
    dtype = np.result_type(np.uint8, *{each.dtype for each in deep})
    brightest = max((float(each.max()) for each in deep), default=255)
    white = usual_white(brightest, dtype.kind == "u") or brightest
    stacked = np.empty((len(pictures), *shape), dtype)
    for place, values in zip(stacked, pictures, strict=True):
        if values.ndim == 3 and shape[2:] != (3,):
            values = np.asarray(Image.fromarray(values).convert("L"))
        if deep and values.dtype == np.uint8:
            values = values * (max(white, 255 if dtype.kind == "u" else 1) / 255)
        place[:] = values[..., None] if values.ndim < len(shape) else values
    return stacked
