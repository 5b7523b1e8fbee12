"""Picture files, Pillow images and arrays, as upright and opaque pictures of 8-bit grey or RGB."""

import contextlib
import math
import warnings
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from fastmlp.core.errors import FileFormatError
from fastmlp.data.pictures.scales import usual_white
from fastmlp.data.pictures.suffixes import SUFFIXES_BY_FORMAT, UNREAD_SUFFIXES

MAX_PIXELS = 150_000_000
UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
GREY_MODES = ("1", "L", "LA", "La")
SHEET_FILL = 0.6  # a sheet fills this much of its box, and strokes fill less
SHEET_CONTRAST = 48  # grey levels between a sheet and its writing
SAMPLE_SIDE = 512


def open_picture(path: str | Path, longest_side: int | None = None, *, keep_depth: bool = False) -> Image.Image:
    """Read a picture file, upright as its EXIF tag says, and opaque. Of several frames, the first is read.

    Parameters
    ----------
    path : str or Path
    longest_side : int, optional
        A larger picture is shrunk to this.
    keep_depth : bool
        Leave grey values of more than 8 bits as they are, in Pillow's mode I or F.

    Returns
    -------
    PIL.Image.Image
        In mode L or RGB. `info["full_size"]` is its upright (width, height) before shrinking.

    Examples
    --------
    >>> Image.new("RGBA", (40, 30), "red").save("red.png")
    >>> picture = open_picture("red.png", 20)
    >>> picture.mode, picture.size
    ('RGB', (20, 15))
    """
    with Path(path).open("rb") as file, warnings.catch_warnings():
        # Of odd metadata, and of sizes that MAX_PIXELS allows. Pillow's alone: among threads, a filter can stay behind.
        warnings.filterwarnings("ignore", module=r"PIL\.")
        picture = _identify(file, path)
        try:
            return _decode(picture, longest_side, keep_depth)
        except MemoryError:
            raise
        except Exception as error:  # each decoder has errors of its own
            raise _damaged(path) from error


def plain_picture(picture: Image.Image, longest_side: int | None = None) -> Image.Image:
    """What `open_picture` gives, for a picture in memory. The argument is left as it is."""
    return _shrunk(_opaque_8_bit(_upright(picture)), longest_side)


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


def _decode(picture: Image.Image, longest_side: int | None, keep_depth: bool) -> Image.Image:
    full_size = picture.size
    if longest_side is not None and longest_side < max(full_size):
        # JPEG decodes several times faster at a half, a quarter or an eighth of its size.
        width, height = (math.ceil(side * longest_side / max(full_size)) for side in full_size)
        picture.draft(None, (width, height))
    drafted_size = picture.size
    if keep_depth and picture.mode.startswith(("I", "F")):
        plain = _shrunk(_upright(picture).convert(picture.mode[0]), longest_side)
    else:
        plain = plain_picture(picture, longest_side)
    if drafted_size != full_size:
        is_turned = plain.info["full_size"] != drafted_size
        plain.info["full_size"] = full_size[::-1] if is_turned else full_size
    return plain


def _upright(picture: Image.Image) -> Image.Image:
    """A copy. Pillow's `exif_transpose` also writes all the tags again, which fails on any that is mistyped."""
    picture.load()  # a TIFF turns itself as it loads
    turn = None
    with contextlib.suppress(Exception):  # broken metadata is no reason to lose the pixels
        turn = UPRIGHT.get(int(picture.getexif().get(ExifTags.Base.Orientation, 1)))
    return picture.copy() if turn is None else picture.transpose(turn)


def _shrunk(picture: Image.Image, longest_side: int | None) -> Image.Image:
    picture.info = {"full_size": picture.size}
    if longest_side is not None:
        picture.thumbnail((longest_side, longest_side), Image.Resampling.HAMMING)
    return picture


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
    black = min(float(values.min()), 0)
    brightest = float(values.max())
    white = usual_white(brightest, is_whole=False) or brightest
    return np.rint((values - black) * (255 / (white - black))).clip(0, 255).astype(np.uint8)
