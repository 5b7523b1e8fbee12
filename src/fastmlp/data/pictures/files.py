"""Picture files, Pillow images and arrays, as upright and opaque pictures of 8-bit grey or RGB."""

import math
import warnings
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from fastmlp.core.errors import FileFormatError

MAX_PIXELS = 150_000_000
# Raster formats only: Pillow would hand PostScript to another program.
SUFFIXES_BY_FORMAT = {
    "JPEG": (".jpg", ".jpeg", ".jfif"),
    "PNG": (".png",),
    "WEBP": (".webp",),
    "AVIF": (".avif",),
    "TIFF": (".tif", ".tiff"),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".pbm", ".pgm", ".ppm", ".pnm"),
}
PICTURE_SUFFIXES = frozenset(suffix for suffixes in SUFFIXES_BY_FORMAT.values() for suffix in suffixes)
UNREAD_SUFFIXES = (".heic", ".heif")  # a phone's photos: to pass them over would lose pictures without a word

WHITES = (1, 255, 4095, 65535)  # the usual values of white: in floats, and in 8, 12 and 16 bits
GREY_MODES = ("1", "L", "LA", "La")
SHEET_FILL = 0.6  # a sheet fills this much of its box, and strokes fill less
SHEET_CONTRAST = 48  # grey levels between a sheet and its writing
SAMPLE_SIDE = 512


def open_picture(path: str | Path, longest_side: int | None = None) -> Image.Image:
    """The picture in mode L or RGB, turned as its EXIF tag says, and shrunk if it exceeds `longest_side`.

    `info["full_size"]` is its upright (width, height) before shrinking. Of several frames, the first is read.
    """
    with Path(path).open("rb") as file, warnings.catch_warnings():
        # Of odd metadata, and of sizes that MAX_PIXELS allows. Pillow's alone: among threads, a filter can stay behind.
        warnings.filterwarnings("ignore", module=r"PIL\.")
        picture = _identify(file, path)
        try:
            return _decode(picture, longest_side)
        except MemoryError:
            raise
        except Exception as error:  # each decoder has errors of its own
            raise _damaged(path) from error


def plain_picture(picture: Image.Image, longest_side: int | None = None) -> Image.Image:
    """What `open_picture` gives, for a picture in memory. The argument is left as it is."""
    plain = _opaque_8_bit(ImageOps.exif_transpose(picture))
    plain.info = {"full_size": plain.size}
    if longest_side is not None:
        plain.thumbnail((longest_side, longest_side), Image.Resampling.HAMMING)
    return plain


def picture_from_array(values: Any) -> Image.Image:
    """From (height, width) or (height, width, 1 to 4 channels), on any scale."""
    array = np.asarray(values)
    has_picture_shape = array.ndim == 2 or (array.ndim == 3 and array.shape[2] <= 4)
    if array.dtype.kind not in "buif" or not has_picture_shape or not array.size:
        wanted = "numbers of the shape (height, width[, 1 to 4 channels])"
        raise ValueError(f"a picture's array must hold {wanted}, not {array.dtype} of the shape {array.shape}")
    if array.dtype != np.uint8:
        array = _to_8_bit(array.astype(np.float32))
    return Image.fromarray(array[:, :, 0] if array.shape[2:] == (1,) else array)


def _identify(file: BinaryIO, path: str | Path) -> Image.Image:
    """Read the header alone."""
    too_large = FileFormatError(f"{path} is too large: the limit is {MAX_PIXELS // 10**6} megapixels")
    try:
        picture = _open_known_format(file)
    except Image.DecompressionBombError:
        raise too_large from None
    except Exception as error:
        raise _damaged(path) from error
    if picture is None and Path(path).suffix.lower() in UNREAD_SUFFIXES:
        raise FileFormatError(f"{path} is in HEIC format, which cannot be read; save it as JPEG")
    if picture is None:
        raise FileFormatError(f"{path} is no picture in a known format ({', '.join(SUFFIXES_BY_FORMAT)})")
    if picture.width * picture.height > MAX_PIXELS:
        raise too_large
    return picture


def _open_known_format(file: BinaryIO) -> Image.Image | None:
    for name in SUFFIXES_BY_FORMAT:
        try:
            return Image.open(file, formats=[name])
        except (UnidentifiedImageError, KeyError):  # KeyError: this build of Pillow lacks the format
            continue
    return None


def _damaged(path: str | Path) -> FileFormatError:
    return FileFormatError(f"{path} is damaged or cut short")


def _decode(picture: Image.Image, longest_side: int | None) -> Image.Image:
    full_size = picture.size
    if longest_side is not None and longest_side < max(full_size):
        # JPEG decodes several times faster at a half, a quarter or an eighth of its size.
        width, height = (math.ceil(side * longest_side / max(full_size)) for side in full_size)
        picture.draft(None, (width, height))
    drafted_size = picture.size
    plain = plain_picture(picture, longest_side)
    if drafted_size != full_size:
        is_turned = plain.info["full_size"] != drafted_size
        plain.info["full_size"] = full_size[::-1] if is_turned else full_size
    return plain


def _opaque_8_bit(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255
        return picture_from_array(picture)
    mode = "L" if picture.mode in GREY_MODES else "RGB"
    if not picture.has_transparency_data:
        return picture if picture.mode == mode else picture.convert(mode)
    layer = picture.convert(f"{mode}A")
    flat = Image.new("L", layer.size, _backing_grey(layer)).convert(mode)
    flat.paste(layer.convert(mode), mask=layer.getchannel("A"))
    return flat


def _backing_grey(layer: Image.Image) -> int:
    """Behind bare ink, the opposite of the ink. Around a sheet with writing on it, more of the sheet."""
    visible = layer.crop(layer.getbbox())
    sample = visible.resize((SAMPLE_SIDE, SAMPLE_SIDE), Image.Resampling.NEAREST).convert("LA")
    grey, alpha = np.asarray(sample).reshape(-1, 2).T
    solid = grey[alpha >= alpha.max() / 2]
    typical = int(np.median(solid))
    if len(solid) > SHEET_FILL * len(grey) and np.ptp(solid) > SHEET_CONTRAST:
        return typical
    return 255 if typical < 128 else 0


def _to_8_bit(values: Any) -> Any:
    if not np.isfinite(values).all():
        raise ValueError("the picture holds NaN or infinity")
    black, brightest = min(float(values.min()), 0), float(values.max())
    # Resampling overshoots white a little.
    white = next((white for white in WHITES if brightest <= 1.25 * white), brightest)
    return np.rint((values - black) * (255 / (white - black))).clip(0, 255).astype(np.uint8)
