"""The options that several commands share, and the values that are typed as lists."""

import glob
import os
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

DATA_HELP = "A table file, a folder of tables, pictures or IDX files, an .npz file, or digits, mnist or fashion-mnist."
Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file written by 'fastmlp train'.", show_default=False)]
Targets = Annotated[
    list[str] | None, Option("--target", metavar="COL", help="The column to predict, by name or position. Repeatable.")
]
Threshold = Annotated[
    float | None, Option(metavar="P", help="Of two classes, flag the one that is looked for from this probability on.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]

Sheet = Annotated[str | None, Option(help="The Excel sheet, by name or position.")]
Separator = Annotated[str | None, Option(help="The separator, if the one that is found is wrong.")]
Encoding = Annotated[str | None, Option(help="The text encoding, such as cp1250.")]
Header = Annotated[bool | None, Option("--header/--no-header", help="Whether the first row holds names.")]
Decimal = Annotated[str | None, Option(metavar="point|comma", help="The decimal mark, if 1,234 or 1.234 is in doubt.")]
Dates = Annotated[str | None, Option(metavar="dmy|mdy|ymd", help="The order of a date, if 01/02/24 is in doubt.")]
Missing = Annotated[list[str] | None, Option(metavar="WORD", help="A word that means an empty cell. Repeatable.")]
NotMissing = Annotated[
    list[str] | None, Option(metavar="WORD", help="A word such as NA that is a value, not an empty cell. Repeatable.")
]
READING = ("sheet", "sep", "encoding", "header", "decimal", "dates", "missing", "not_missing")


def read_options(given: dict[str, Any]) -> Any:
    """The `ReadOptions` among a command's parameters."""
    from fastmlp.data.tables import ReadOptions

    return ReadOptions(**{name: given[name] for name in READING if given[name] is not None})


def sizes(option: str, text: str | None, example: str) -> tuple[int, ...] | None:
    if text is None:
        return None
    found = [] if text.strip().lower() in ("none", "0") else text.replace(",", " ").split()
    if not all(size.isdecimal() and int(size) for size in found):
        raise ValueError(f"{option} takes sizes such as {example}, or 'none', not {text!r}")
    return tuple(map(int, found))


def with_patterns_expanded(paths: list[str]) -> list[str]:
    """Windows' shells leave * and ? to the program. Only lists of files may have them: `--missing ?` is a word."""
    if not is_windows():
        return paths
    return [found for path in paths for found in ([path] if Path(path).exists() else sorted(glob.glob(path)) or [path])]  # noqa: PTH207


def with_home_expanded(arguments: list[str]) -> list[str]:
    starts = ("~/", "~\\") if is_windows() else ()
    return [os.path.expanduser(each) if each.startswith(starts) else each for each in arguments]  # noqa: PTH111


def is_windows() -> bool:
    return os.name == "nt"
