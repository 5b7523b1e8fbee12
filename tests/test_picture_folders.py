"""Folders of pictures, as people lay them out."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fastmlp.data.pictures import PictureSet, holds_pictures, open_picture, read_pictures


@pytest.fixture(autouse=True)
def _in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*folders, count=1):
    for folder in folders:
        Path("set", folder).mkdir(parents=True, exist_ok=True)
        for number in range(count):
            Image.new("L", (8, 8), number).save(Path("set", folder, f"{number}.png"))


def labels(part):
    return PictureSet("set").read_labelled(part)[1].tolist()


def notes():
    return "\n".join(PictureSet("set").notes).replace("\\", "/")


@pytest.mark.parametrize(
    "layout",
    [
        ("training_set/{}", "test_set/{}"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}"),
        ("archive/data/TrainImages/{}", "archive/data/TestImages/{}"),
        ("Training Data/{}", "Validation Data/{}"),
        ("train2017/{}", "val2017/{}"),
        ("trainset/{}/batch", "valid/{}"),
        ("{}/train", "{}/test"),
        ("{}/training", "{}/val"),
    ],
)
def test_a_split_is_found_under_its_usual_names(layout):
    write(*map(layout[0].format, ("cat", "dog")), count=2)
    write(*map(layout[1].format, ("cat", "dog")))
    assert PictureSet("set").has_test
    assert (labels("train"), labels("test")) == (["cat", "cat", "dog", "dog"], ["cat", "dog"])
    assert "Not used" not in notes()


@pytest.mark.parametrize("flat", ["test", "test1/test1", "test/unknown"])
def test_a_test_folder_without_labels_is_named_and_predicted(flat):
    write("train/cat", "train/dog")
    write(flat, count=3)
    assert not PictureSet("set").has_test
    assert labels("train") == ["cat", "dog"]
    assert f"set/{flat.split('/')[0]} has no labels" in notes()
    assert len(PictureSet("set").read("test").images) == 3
    with pytest.raises(ValueError, match="no labels"):
        labels("test")


def test_validation_scores_where_the_test_folder_has_no_labels():
    write("train/cat", "train/dog", "valid/Cat", "test")
    assert labels("test") == ["cat"]


def test_everything_that_is_passed_over_is_named(symlink):
    write("train/cat", "train/dog", count=2)
    write("test/cat", "val/cat", "seg_pred", "train_sample/cat", "train/.ipynb_checkpoints", ".")
    Path("set/train/bird").mkdir()
    symlink("set/train/cat/gone.png", "nowhere")
    symlink("set/train/cat/again", "..")
    for name in ("train/cat/1.jp2", "train/cat/IMG7", "train/.DS_Store", "train/Thumbs.db"):
        Path("set", name).write_text("x")
    assert labels("train") == ["cat", "cat", "dog", "dog"]
    unused = "\n".join(line for line in notes().splitlines() if line.startswith("Not used"))
    for name in ("set/val", "seg_pred", "train_sample", ".ipynb", "set/0.png", "bird", "gone", "again", "jp2", "IMG7"):
        assert name in unused
    assert "DS_Store" not in unused


@pytest.mark.parametrize("classes", [["car", "train"], ["bus", "car", "ship", "test_tube", "train"], ["contest", "x"]])
def test_classes_may_be_named_like_a_split(classes):
    write(*classes)
    assert labels("train") == classes


def test_two_flat_sets_are_not_two_classes():
    write("train", "test")
    with pytest.raises(ValueError, match="train has pictures but no labels"):
        labels("train")


def test_sets_under_unknown_names_are_not_taken_for_classes():
    write("lernen/cat", "lernen/dog", "probe/cat", "probe/dog")
    with pytest.raises(ValueError, match="may be lernen, probe or cat, dog"):
        labels("train")


def test_the_order_is_that_of_the_names_characters():
    write("b", "a", "B2", "A2")
    assert labels("train") == ["A2", "B2", "a", "b"]


def test_a_link_inside_a_class_is_followed(symlink):
    write("a", "b", "../more")
    symlink("set/a/more", Path("more").absolute())
    assert labels("train") == ["a", "a", "b"]


def test_a_chart_among_tables_makes_no_set_of_pictures():
    write(".")
    for name in "abc":
        Path(f"set/{name}.csv").write_text("x,y\n1,2\n")
    assert not holds_pictures("set")


@pytest.mark.parametrize(
    ("sizes", "size", "shape"),
    [
        ([(640, 480), (400, 300), (90, 200)], None, (72, 96, 3)),
        ([(80, 60)], None, (60, 80, 3)),
        ([(80, 60)], 40, (30, 40, 3)),
    ],
)
def test_photos_keep_their_colour_and_up_to_96_pixels(sizes, size, shape):
    Path("set/a").mkdir(parents=True)
    for number, sides in enumerate(sizes):
        Image.new("RGB", sides, (200, 200, 200 if number else 185)).save(f"set/a/{number}.jpg")
    pictures = PictureSet("set", size)
    assert pictures.read("train").images.shape[1:] == shape
    assert any(f"{shape[1]} wide and {shape[0]} high, in colour" in note for note in pictures.notes) == (shape[1] != 80)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_deep_pictures_share_one_scale(suffix):
    levels = [300, 400, 5000, 6000]
    Path("set/a").mkdir(parents=True)
    for number, level in enumerate(levels):
        Image.fromarray(np.full((300, 300), level, np.uint16)).save(f"set/a/{number}.{suffix}")
    images, _, paths = PictureSet("set").read("train")
    assert images[:, 0, 0].tolist() == levels
    assert read_pictures(paths[:1], (4, 4, 3)).max() == 300
    Image.new("L", (300, 300), 255).save("set/a/4.png")
    assert PictureSet("set").read("train").images[:, 0, 0].tolist() == [*levels, 65535]


@pytest.mark.parametrize(
    "entry",
    [
        struct.pack(">HHL4s", 0x011A, 2, 3, b"72\0\0"),  # a resolution as text
        struct.pack(">HHLf", 0x010F, 11, 1, 1.5),  # a maker as a float
        struct.pack(">HHLl", 0x0213, 9, 1, -1),  # a negative number for an unsigned one
        struct.pack(">HHL4s", 0x8769, 2, 3, b"ab\0\0"),  # a pointer as text
    ],
)
@pytest.mark.parametrize(
    "orientation", [struct.pack(">HHLH2x", 0x0112, 3, 1, 6), struct.pack(">HHL4s", 0x0112, 2, 2, b"6")]
)
def test_a_mistyped_exif_tag_does_not_matter(entry, orientation):
    upright = np.zeros((16, 32), np.uint8)
    upright[:8] = 255
    exif = b"Exif\0\0MM\0*" + struct.pack(">LH", 8, 2) + orientation + entry + bytes(4)
    file = io.BytesIO()
    Image.fromarray(np.rot90(upright)).save(file, "JPEG", exif=exif)
    Path("a.jpg").write_bytes(file.getvalue())
    np.testing.assert_allclose(np.asarray(open_picture("a.jpg")), upright, atol=8)


def test_an_archives_other_arrays_are_named(rng):
    images = rng.integers(0, 255, (4, 5, 5))
    np.savez("a.npz", x_train=images, y_train=[0, 1] * 2, x_test=images[:2], x_val=images, ids=[1])
    pictures = PictureSet("a.npz")
    assert not pictures.has_test
    assert "Not used: x_val, ids" in pictures.notes[0]
    assert "test part of a.npz has no labels" in pictures.notes[1]
