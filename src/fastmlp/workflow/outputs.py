"""No job writes over its input, or over a file of another kind than it writes."""

from collections.abc import Iterable
from itertools import count
from os import PathLike
from pathlib import Path

from fastmlp.core.files import require_writable
from fastmlp.data.pictures import holds_pictures
from fastmlp.data.tables import table_files

MODEL_SUFFIX = ".safetensors"
DATA_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".arff", ".gz", ".npz", ".npy"}
DATA_SUFFIXES |= {".png", ".jpg", ".jpeg"}
SIGNATURE = b"fastmlp"  # a model file and each export name their maker near the start
SIGNED_WITHIN = 4096
MAX_PLACEHOLDER = 32  # bytes


def check_output(
    path: str | PathLike[str], inputs: Iterable[str | PathLike[str]] = (), suffixes: Iterable[str] = ()
) -> None:
    """Refuse now, not after the work, a file that cannot be written or that should not be replaced.

    Parameters
    ----------
    path : the file that is to be written.
    inputs : the files and folders that are read.
    suffixes : for a model or an export, its usual suffixes. Any other file is replaced only if fastmlp wrote it.

    Examples
    --------
    >>> check_output("sales.csv", suffixes=[".safetensors"])
    Traceback (most recent call last):
    ValueError: sales.csv is a name for data; end the output's name with .safetensors
    """
    path = Path(path)
    suffixes = list(suffixes)
    require_writable(path)
    if path.exists() and any(_is_part_of(path, each) for each in map(Path, inputs) if each.exists()):
        raise ValueError(f"{path} is also an input; choose another name for the output")
    if not suffixes or path.suffix.lower() in suffixes:
        return
    if path.suffix.lower() in DATA_SUFFIXES:
        raise ValueError(f"{path} is a name for data; end the output's name with {suffixes[0]}")
    if path.exists() and not _is_replaceable(path, is_model=MODEL_SUFFIX in suffixes):
        raise ValueError(f"{path} holds something else, which would be lost; delete it, or choose another name")


def _is_replaceable(path: Path, is_model: bool) -> bool:
    with path.open("rb") as file:
        start = file.read(SIGNED_WITHIN)
    holds_model = start[8:10] == b'{"' and start[4:8] == bytes(4)
    is_placeholder = len(start) < MAX_PLACEHOLDER and len(start.splitlines()) < 2  # too little to be a table
    return is_placeholder or (holds_model if is_model else SIGNATURE in start and not holds_model)


def _is_part_of(path: Path, source: Path) -> bool:
    """Of a folder, either the pictures and IDX files are read, or the tables."""
    if not source.is_dir():
        return path.samefile(source)
    if not holds_pictures(source):
        return any(map(path.samefile, table_files(source)))
    return path.resolve().is_relative_to(source.resolve()) and holds_pictures(path)


def unused_model_path(stem: Path, kind: str = "") -> Path:
    """A name for a model that no file has yet.

    Parameters
    ----------
    stem : what the name starts with.
    kind : what follows that, such as ".interrupted".

    Returns
    -------
    The path. It has a number from 2 on, if it needs one.

    Examples
    --------
    >>> Path("rents.safetensors").touch()
    >>> unused_model_path(Path("rents")).name
    'rents-2.safetensors'
    """
    names = (Path(f"{stem}{kind}{f'-{number}' if number > 1 else ''}{MODEL_SUFFIX}") for number in count(1))
    return next(path for path in names if not path.exists())
