import json
import shutil
from pathlib import Path

import pytest
from pages import jotted, template_matcher, write
from PIL import Image

import fastmlp
from fastmlp.handwriting import SHIPPED_READER, read_labels


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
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
        ("a.png --csv --json", "not both"),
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


def test_a_model_of_single_digits_names_the_digits_and_the_signs_stay(cli):
    jotted([["-6.5"]]).save("c.png")
    fastmlp.save(template_matcher((28, 28), 255, list("9876543210")), "reversed")
    assert cli("read", "c.png", "--model", "reversed")[1] == "-3.4\n"


def test_a_digit_model_of_the_first_format_is_used(cli):
    saved = Path(__file__).with_name("saved") / "ImageClassifier-1.safetensors"
    (page,) = json.loads(cli("read", "b.jpg", "--model", str(saved), "--json")[1])["pictures"]
    labels = [digit["label"] for digit in page["lines"][0]]
    assert len(labels) == 2
    assert set(labels) <= set(map(str, fastmlp.load(saved).classes_))


def test_json_gives_the_numbers(cli):
    jotted([["1.5", "-20"]]).save("c.png")
    (page,) = json.loads(cli("read", "c.png", "--json")[1])["pictures"]
    assert [(each["text"], each["row"], each["column"]) for each in page["numbers"]] == [("1.5", 0, 0), ("-20", 0, 1)]
    assert [tuple(each["box"]) for each in page["numbers"]] == [each.box for each in fastmlp.read("c.png").numbers]
    assert [digit["label"] for digit in page["lines"][0]] == list("1520")


def test_csv_keeps_empty_cells_and_names_doubts(cli):
    jotted([["3,75", "", "-8"], ["K", "46", "+2+3"]], pitch=5).save("c.png")
    status, out, err = cli("read", "c.png", "--csv")
    assert (status, out) == (0, '"3,75",,-8\n?,46,\'+2+3\n')
    assert "Doubtful: ? in c.png, line 2, column 1 (0% sure)" in err
    assert "46" not in err
    assert cli("read", "a.png", "b.jpg", "--csv")[1] == "a.png,204\na.png,97\nb.jpg,65\n"


def labelled_folder(labels, header="file,text\n", sep=","):
    """`labels` maps what is written to its label."""
    Path("lines").mkdir()
    for number, text in enumerate(labels):
        jotted([[text]], 32).save(f"lines/{number}.png")
    rows = [f"{number}.png{sep}{label}\n" for number, label in enumerate(labels.values())]
    Path("lines/labels.csv").write_text(header + "".join(rows))


@pytest.mark.parametrize(("header", "sep"), [("file;text\n", ";"), ("", ";"), ("", "\t")])
def test_labels_are_read_as_they_were_typed(header, sep):
    labelled_folder({"1": "007", "2": "3,50", "3": "1.250", "4": "1/2/03", "5": "6.0"}, header, sep)
    assert read_labels("lines").labels == ["007", "3,50", "1.250", "1/2/03", "6.0"]


def test_the_reader_learns_a_new_form_from_labels_without_signs_and_keeps_the_signs(cli):
    labelled_folder({"2W.5": "275", "W3": "73", "-4W": "47", "8,W6": "876", "90W1": "9071"})
    jotted([["5.W2"]], 32).save("c.png")
    assert cli("read", "c.png")[1] != "5.72\n"
    status, out, _ = cli("train", "lines", "--task", "reading", "--test", "lines", "--epochs", "120", "--json")
    report = json.loads(out)
    assert (status, report["model"], report["lines"]) == (0, "lines.safetensors", 5)
    assert report["before"] < 0.5 < report["after"]
    assert cli("read", "c.png", "--model", "lines.safetensors")[1] == "5.72\n"


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("file,text\nmissing.png,1\n", "", "missing.png"),
        ("file,text\n../b.jpg,\n../b.jpg,65\n", "", "gives no text"),
        ("file,text,writer\n../b.jpg,65,Ada\n", "", "--target"),
        ("file,text\n../a.png,20497\n", "", "no labelled line"),
        ("file,text\n../b.jpg,65\n", "--hidden 5", "--hidden does not apply"),
        ("a,b\n1,2\n", "", "no column of picture files"),
    ],
)
def test_bad_lines_are_refused(cli, table, options, message):
    Path("lines").mkdir()
    Path("lines/labels.csv").write_text(table)
    status, _, err = cli("train", "lines", "--task", "reading", *options.split())
    assert status == 1
    assert message in err
    assert not list(Path().glob("*.safetensors"))


@pytest.mark.parametrize("command", ["predict", "evaluate"])
def test_other_commands_say_what_a_reader_is_for(cli, command):
    Path("t.csv").write_text("a,b\n1,2\n3,4\n")
    status, _, err = cli(command, str(SHIPPED_READER), "t.csv")
    assert status == 1
    assert "fastmlp read --model" in err


def test_more_epochs_than_memory_holds_are_refused_at_once(cli):
    labelled_folder({"37": "37"})
    status, _, err = cli("train", "lines", "--task", "reading", "--epochs", 10**7, "--time-limit", 5)
    assert (status, "limit of 200,000" in err) == (1, True)
