import json
import shutil
from pathlib import Path

import pytest
from pages import write
from PIL import Image

import fastmlp
from fastmlp.handwriting import SHIPPED_READER


@pytest.fixture(autouse=True)
def pictures(tmp_path):
    for name, text in {"a.png": "204 97", "b.jpg": "65", "blank.png": ""}.items():
        write(text).save(tmp_path / name)
    (tmp_path / "notes.png").write_text("no picture")


def test_one_line_for_each_written_line(cli):
    assert cli("read", "a.png")[:2] == (0, "204\n97\n")


def test_lines_of_several_pictures_name_their_file(cli):
    assert cli("read", "a.png", "b.jpg")[:2] == (0, "a.png: 204\na.png: 97\nb.jpg: 65\n")


def test_a_blank_page_says_so(cli):
    assert cli("read", "blank.png") == (0, "", "No digits found in blank.png\n")


@pytest.mark.parametrize("bad", ["notes.png", "missing.png", "."])
def test_a_bad_file_gets_one_line_and_the_others_are_read(cli, bad):
    status, out, err = cli("read", bad, "b.jpg")
    assert (status, out, err.count("\n")) == (1, "b.jpg: 65\n", 1)
    assert err.startswith(f"fastmlp: {bad}")


def test_json_has_an_entry_for_every_file(cli):
    status, out, _ = cli("read", "a.png", "notes.png", "blank.png", "--json")
    page, bad, blank = json.loads(out)["pictures"]
    assert (status, page["file"], page["text"], blank["lines"]) == (1, "a.png", "204\n97", [])
    assert "no picture" in bad["error"]
    assert [[digit["label"] for digit in line] for line in page["lines"]] == [["2", "0", "4"], ["9", "7"]]
    left, top, right, bottom = page["lines"][0][0]["box"]
    assert 0 < left < right < page["width"] and 0 < top < bottom < page["height"]
    assert 0.5 < page["lines"][0][0]["confidence"] <= 1


@pytest.mark.parametrize(("name", "kind"), [("out.png", "PNG"), ("out.JPG", "JPEG"), ("out.jfif", "JPEG")])
def test_annotate_writes_the_format_that_is_named(cli, name, kind):
    assert cli("read", "a.png", "--annotate", name)[:2] == (0, "204\n97\n")
    with Image.open(name) as annotated, Image.open("a.png") as original:
        assert (annotated.format, annotated.size) == (kind, original.size)


def test_annotate_fills_a_folder_and_keeps_like_names_apart(cli):
    shutil.copy("b.jpg", "a.jpg")
    assert cli("read", "a.png", "a.jpg", "--annotate", "out")[0] == 0
    assert sorted(path.name for path in Path("out").iterdir()) == ["a-read-2.png", "a-read.png"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.png --annotate a.png", "also an input"),
        ("a.png a-read.png --annotate .", "also an input"),
        ("a.png b.jpg --annotate out.png", "names a folder"),
        ("a.png --annotate out.txt", "out.png"),
        ("a.png --annotate nowhere/out.png", "cannot write"),
        ("a.png --model network", "trained on pictures"),
        ("a.png --model missing", "missing"),
    ],
)
def test_wrong_options_fail_before_anything_is_read_or_written(cli, arguments, message):
    shutil.copy("b.jpg", "a-read.png")
    fastmlp.save(fastmlp.Network([784, 10]), "network")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = cli("read", *arguments.split())
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert message in err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_another_model_is_used(cli):
    model = fastmlp.load(SHIPPED_READER)
    model.classes_ = model.classes_[::-1]
    fastmlp.save(model, "reversed")
    assert cli("read", "b.jpg", "--model", "reversed")[1] == "34\n"
