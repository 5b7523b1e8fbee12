"""Results go to stdout and messages to stderr. No command overwrites its input."""

import sys
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

from fastmlp.core.files import require_writable

LONGEST_SHOWN = 60


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def printable(text: object) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def cause_of(error: Exception) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)


def check_output(path: Path, inputs: Iterable[str | Path]) -> None:
    require_writable(path)
    if path.exists() and any(_is_part_of(path, each) for each in map(Path, inputs) if each.exists()):
        raise ValueError(f"{path} is also an input; choose another name for the output")


def _is_part_of(path: Path, source: Path) -> bool:
    """Of a folder, either the pictures and IDX files are read, or the tables."""
    from fastmlp.data.pictures.sets import holds_pictures
    from fastmlp.data.tables.folders import table_files

    if not source.is_dir():
        return path.samefile(source)
    if not holds_pictures(str(source)):
        return any(map(path.samefile, table_files(source)))
    return path.resolve().is_relative_to(source.resolve()) and holds_pictures(str(path))


def model_stem(data: str, output: Path | None) -> Path:
    """What the names of a run's files begin with."""
    return output.with_suffix("") if output else Path(Path(data).resolve().name.split(".")[0] or "model")


def unused_model_path(stem: Path, kind: str = "") -> Path:
    names = (Path(f"{stem}{kind}{f'-{number}' if number > 1 else ''}.safetensors") for number in count(1))
    return next(path for path in names if not path.exists())


def listed(items: Sequence[object], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(str(item)[:LONGEST_SHOWN] for item in items[:most]) + more
