"""Results go to stdout and messages to stderr. No command overwrites its input."""

import sys
import tempfile
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def printable(text: object) -> str:
    """Users' text with its control characters spelled out, so that it cannot steer a terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Fail now, not after the work."""
    if path.is_dir():
        raise ValueError(f"{path} is a folder; name a file")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise ValueError(f"{path} is also an input; choose another name for the output")
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from None


def unused_model_path(data: str) -> Path:
    stem = Path(data).resolve().name.split(".")[0] or "model"
    names = (Path(f"{stem}{f'-{number}' if number > 1 else ''}.safetensors") for number in count(1))
    return next(path for path in names if not path.exists())


def describe_scores(scores: Mapping[str, float]) -> str:
    return f"accuracy {scores['accuracy']:.2%}, log loss {scores['log_loss']:.4f} on {scores['rows']:,} rows"
