"""The options that several commands share, and the values that are typed as lists."""

import glob
import os
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
PATH = click.Path(path_type=Path, readable=False)  # whoever opens it names the fault

model_file = click.argument("model", type=PATH)
targets = click.option(
    "--target", "targets", metavar="COL", multiple=True, help="The column to predict. Repeat it for several."
)
threshold = click.option(
    "--threshold", type=float, metavar="P", help="Of two classes, predict the positive one from this probability up."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")

READING = {
    "--sheet": {"metavar": "NAME", "help": "The Excel sheet, by name or position."},
    "--sep": {"metavar": "CHAR", "help": "The character between cells."},
    "--encoding": {"metavar": "NAME", "help": "The text encoding, such as cp1250."},
    "--header/--no-header": {"default": None, "help": "Whether the first row holds names."},
    "--decimal": {"metavar": "point|comma", "help": "The decimal mark of numbers such as 1,234."},
    "--dates": {"metavar": "dmy|mdy|ymd", "help": "The order of day, month and year in dates such as 01/02/24."},
    "--missing": {"metavar": "WORD", "multiple": True, "help": "A word that means an empty cell. Repeatable."},
    "--not-missing": {
        "metavar": "WORD",
        "multiple": True,
        "help": "A word such as NA that is a real value. Repeatable.",
    },
}


def reads_tables(command: Command) -> Command:
    """Add the options for table files. The command gets them as `reading`, a `ReadOptions`."""

    @wraps(command)
    def with_reading(**given: Any) -> Any:
        from fastmlp.data.tables import ReadOptions

        names = [flag.split("/")[0].removeprefix("--").replace("-", "_") for flag in READING]
        reading = ReadOptions(**{name: given.pop(name) for name in names})
        return command(**given, reading=reading)

    settings: Any
    for flag, settings in reversed(READING.items()):
        click.option(flag, **settings)(with_reading)
    return with_reading


def sizes(context: click.Context, option: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    found = [] if text.strip().lower() in ("none", "0") else text.replace(",", " ").split()
    if not all(size.isdecimal() and int(size) for size in found):
        raise ValueError(f"{option.opts[0]} takes sizes such as 16,32, or 'none', not {text!r}")
    return tuple(map(int, found))


def with_patterns_expanded(context: click.Context, argument: click.Parameter, paths: Sequence[str]) -> list[str]:
    """Windows' shells leave * and ? to the program. Only lists of files may have them: `--missing ?` is a word."""
    expanded = []
    for path in paths:
        is_pattern = is_windows() and not Path(path).exists()
        matches = sorted(glob.glob(path, recursive=True)) if is_pattern else []  # noqa: PTH207
        expanded += matches or [path]
    return expanded


def with_home_expanded(arguments: list[str]) -> list[str]:
    starts = ("~/", "~\\") if is_windows() else ()
    return [os.path.expanduser(each) if each.startswith(starts) else each for each in arguments]  # noqa: PTH111


def is_windows() -> bool:
    return os.name == "nt"
