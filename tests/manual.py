"""The examples in the docs, and small stand-ins for the files that they name."""

import re
import shlex
import shutil
from pathlib import Path

from helpers import write_idx_folder
from pages import jotted, write
from test_tabular import houses

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}


def blocks(page, language):
    return "".join(re.findall(rf"```(?:{language})\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL))


def commands(page):
    """The arguments of each `fastmlp` line, with training cut to one epoch. `explore` would never end."""
    lines = re.findall(r"^(?:\$ )?fastmlp (?!explore)(.*)", blocks(page, "sh|console"), re.MULTILINE)
    return [shlex.split(line, comments=True) + ["--epochs", "1"] * line.startswith("train") for line in lines]


def run_commands(cli, lines):
    """Returns what they print. A pattern is expanded, as by a shell."""
    printed = ""
    for line in lines:
        status, out, err = cli(*(each for word in line for each in (Path().glob(word) if "*" in word else [word])))
        assert status == 0, (line, err)
        printed += out
    return printed


def copy_supplied_files():
    """Those that the pages name by their place in a clone."""
    for folder in ("examples", "docs/images"):
        shutil.copytree(ROOT / folder, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)


def write_tables():
    X, price = houses(60)
    table = X.assign(fare=price / 100)
    Path("trips").mkdir()
    for name in ("trips/november.parquet", "december.parquet"):
        table.to_parquet(name)


def write_pictures():
    write_idx_folder(Path("mnist"))  # a path wins over a name, so nothing is downloaded
    jotted([["12.5", "-7"], ["", "3,75"]], pitch=5).save("table.jpg")
    Path("my-lines").mkdir()
    jotted([["12.50"]]).save("my-lines/0001.png")
    jotted([["007"]]).save("my-lines/0002.png")
    Path("my-lines/labels.csv").write_text("file,text\n0001.png,12.50\n0002.png,007\n")
    page, note = write("20481 97365"), write("7")
    for name in ("page.jpg", "my-pictures/pages/0.png", "my-pictures/pages/1.png"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        page.save(name)
    for name in ("note.png", "new/0.png", "my-pictures/notes/0.png", "my-pictures/notes/1.png"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        note.save(name)
