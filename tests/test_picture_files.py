import io
import struct
import zlib

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fastmlp.core.errors import FileFormatError
from fastmlp.data.pictures.files import open_picture, picture_from_array, plain_picture
from fastmlp.data.pictures.pixel_tables import as_pictures
from fastmlp.data.pictures.sets import PictureSet
from fastmlp.data.pictures.suffixes import PICTURE_SUFFIXES
from fastmlp.data.tables import table_from_frame

ORIENTATION = 0x0112


def corner(scale=1):
    """Dark strokes along the top and the left of a light picture, 60 wide and 40 high."""
    pixels = np.full((40, 60), 230, np.uint8)
    pixels[4:10, 4:56] = pixels[4:36, 4:10] = 20
    return np.kron(pixels, np.ones((scale, scale), np.uint8))


def saved(picture, path, **options):
    picture.save(path, **options)
    return path


def difference(picture, pixels):
    return np.abs(np.asarray(picture.convert("L"), float) - pixels).mean()


@pytest.mark.parametrize("suffix", sorted(PICTURE_SUFFIXES))
def test_every_suffix_opens(tmp_path, suffix):
    assert difference(open_picture(saved(Image.fromarray(corner()), tmp_path / f"a{suffix}")), corner()) < 3


@pytest.mark.parametrize(("mode", "suffix"), [("P", "png"), ("CMYK", "jpg"), ("RGBA", "png"), ("LA", "png")])
def test_other_modes_become_grey_or_rgb(tmp_path, mode, suffix):
    picture = open_picture(saved(Image.fromarray(corner()).convert(mode), tmp_path / f"a.{suffix}"))
    assert picture.mode == ("L" if mode == "LA" else "RGB")
    assert difference(picture, corner()) < 3


@pytest.mark.parametrize(
    ("dtype", "white", "suffix"), [("u2", 65535, "png"), ("u2", 4095, "tif"), ("i4", 65535, "tif"), ("f4", 1, "tif")]
)
def test_deep_pictures_are_scaled_not_clipped(tmp_path, dtype, white, suffix):
    deep = Image.fromarray((corner() / 255 * white).astype(dtype))
    assert difference(open_picture(saved(deep, tmp_path / f"a.{suffix}")), corner()) < 1


@pytest.mark.parametrize("suffix", ["png", "gif", "webp"])
@pytest.mark.parametrize("ink", [0, 255])
def test_ink_on_a_transparent_ground_survives(tmp_path, ink, suffix):
    is_ink = corner() < 128
    layer = np.dstack([np.full((40, 60, 3), ink), is_ink * 255]).astype(np.uint8)
    picture = open_picture(saved(Image.fromarray(layer), tmp_path / f"a.{suffix}"))
    assert difference(picture, np.where(is_ink, ink, 255 - ink)) < 3


def test_a_sheet_is_continued_into_its_transparent_margin():
    layer = Image.new("RGBA", (200, 200))
    layer.paste(Image.fromarray(corner()), (50, 50))
    assert plain_picture(layer).getpixel((0, 0)) == (230, 230, 230)


def test_a_wholly_transparent_picture_is_blank():
    assert np.ptp(np.asarray(plain_picture(Image.new("RGBA", (9, 9))))) == 0


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("longest_side", [None, 60])
def test_exif_turns_the_picture_upright(tmp_path, suffix, longest_side):
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    path = saved(Image.fromarray(np.rot90(corner(4))), tmp_path / f"a.{suffix}", exif=exif)
    picture = open_picture(path, longest_side)
    assert picture.info == {"full_size": (240, 160)}
    assert difference(picture, corner(1 if longest_side else 4)) < 4


def test_a_small_picture_is_not_enlarged_and_a_given_one_is_not_changed():
    given = Image.fromarray(corner())
    assert (plain_picture(given, 600).size, plain_picture(given, 30).size) == ((60, 40), (30, 20))
    assert (given.size, given.info) == ((60, 40), {})


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "bmp", "gif", "webp"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, rng, suffix):
    path = saved(Image.fromarray(rng.integers(256, size=(99, 99), dtype=np.uint8)), tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(FileFormatError, match=r"^[^\n]*(cut short|no picture)[^\n]*$"):
        open_picture(path)


@pytest.mark.parametrize("content", [b"", b"1,2,3\n", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n"])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(FileFormatError, match="no picture"):
        open_picture(tmp_path / "a.png")


@pytest.mark.parametrize(("side", "message"), [(12_000, "cut short"), (13_000, "150 megapixels"), (10**5, "150 mega")])
def test_the_size_in_the_header_is_checked_before_decoding(tmp_path, side, message):
    file = io.BytesIO()
    Image.new("1", (1, 1)).save(file, "PNG")
    png = file.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    (tmp_path / "a.png").write_bytes(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:43])
    with pytest.raises(FileFormatError, match=message):
        open_picture(tmp_path / "a.png")


@pytest.mark.parametrize("array", [corner() / 255, corner().astype(int), corner()[:, :, None], corner().tolist()])
def test_arrays_on_any_scale_give_the_same_picture(array):
    assert difference(picture_from_array(array), corner()) == 0


@pytest.mark.parametrize("array", [np.zeros(784), np.zeros((3, 28, 28)), np.zeros((0, 5)), [["a"]], [[np.nan]], None])
def test_other_arrays_are_refused(array):
    with pytest.raises(ValueError, match="picture"):
        picture_from_array(array)


def class_folders(root, names):
    for grey, name in enumerate(names):
        (root / name).mkdir(parents=True)
        Image.new("L", (8, 8), grey).save(root / name / "0.png")


def test_classes_in_a_wrapping_folder_and_with_split_accents(tmp_path):
    class_folders(tmp_path / "set" / "pets", ["cat", "e\u0301lan"])
    assert PictureSet(tmp_path / "set").read_labelled("train")[1].tolist() == ["cat", "élan"]


def test_a_class_behind_a_link(tmp_path, symlink):
    class_folders(tmp_path / "set" / "pets", ["cat"])
    class_folders(tmp_path, ["elsewhere"])
    symlink(tmp_path / "set" / "pets" / "dog", tmp_path / "elsewhere")
    assert PictureSet(tmp_path / "set").read_labelled("train")[1].tolist() == ["cat", "dog"]


@pytest.mark.parametrize(
    ("name", "message"), [("cover.png", "cover.png has no label"), ("a/1.HEIC", "save it as JPEG")]
)
def test_a_picture_that_cannot_be_used_is_named(name, message, tmp_path):
    class_folders(tmp_path, "ab")
    (tmp_path / name).write_bytes((tmp_path / "a" / "0.png").read_bytes() if "png" in name else b"ftypheic")
    with pytest.raises(ValueError, match=message):
        PictureSet(tmp_path).read_labelled("train")


def test_numpy_files(tmp_path, rng):
    images = rng.integers(0, 255, (3, 8, 8))
    np.save(tmp_path / "x.npy", images.reshape(3, 64))
    np.testing.assert_array_equal(PictureSet(tmp_path / "x.npy").read("test").images, images)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])
    with pytest.raises(ValueError, match="cannot be read"):
        PictureSet(tmp_path / "cut.npy").read("test")
    np.savez(tmp_path / "a.npz", trainX=images, trainY=[4, 5, 6])
    assert PictureSet(tmp_path / "a.npz").read_labelled("train")[1].tolist() == [4, 5, 6]
    np.savez(tmp_path / "b.npz", x=images, y=np.array([*"abc"], object))
    with pytest.raises(ValueError, match="astype"):
        PictureSet(tmp_path / "b.npz")


def test_a_pixel_table_may_have_an_index(rng):
    pixels = rng.integers(0, 255, (6, 64))
    frame = pd.DataFrame(pixels).add_prefix("pixel").assign(label=[0, 1] * 3).reset_index()
    images, label = as_pictures(table_from_frame(frame), None)
    assert (label, images.reshape(6, 64).tolist()) == ("label", pixels.tolist())
