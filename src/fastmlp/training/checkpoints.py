"""A file that holds where each network of an unfinished job stands.

A job is repeatable, so carrying on means running it again: what the file holds is put back, not computed.
"""

import hashlib
import json
import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastmlp.core import tensorfile
from fastmlp.core.arrays import Array
from fastmlp.core.errors import FileFormatError
from fastmlp.core.files import require_writable

KIND, VERSION = "Checkpoint", 1
WRITE_EVERY, WRITING_SHARE = 10.0, 0.03  # seconds, and the most of a job's time that writing may take
HASHED_AT_ONCE = 2**22  # bytes

Facts: TypeAlias = dict[str, str]  # what a job's result depends on, by name


class Record(NamedTuple):
    value: Any  # plain JSON
    arrays: dict[str, Array]


class CheckpointFile:
    def __init__(self, path: Path, facts: Facts) -> None:
        self.path, self.facts, self.lock = path, facts, threading.Lock()
        self.records = read_records(path, facts) if path.exists() else {}
        self.due, self.changed = time.monotonic() + WRITE_EVERY, False

    def put(self, name: str, record: Record) -> None:
        with self.lock:
            self.records[name], self.changed = record, True
            if time.monotonic() >= self.due:
                self.write()

    def write(self) -> None:
        """A failure ends nothing: the job may still finish, and the last file is whole."""
        began, values = time.monotonic(), {name: record.value for name, record in self.records.items()}
        arrays = {f"{name}:{key}": each for name, record in self.records.items() for key, each in record.arrays.items()}
        description = {"version": VERSION, "kind": KIND, "job": self.facts, "records": values}
        try:
            tensorfile.write(self.path, description | {"checksum": _checksum(description, arrays)}, arrays)
            self.changed = False
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            warnings.warn(f"cannot write the checkpoint {self.path}: {cause}", stacklevel=1)
        self.due = began + max(WRITE_EVERY, (time.monotonic() - began) / WRITING_SHARE)


class Checkpoint(NamedTuple):
    """The place of one part of a job in a file. With no file, it keeps nothing."""

    file: CheckpointFile | None = None
    name: str = ""

    def part(self, name: object) -> "Checkpoint":
        return Checkpoint(self.file, f"{self.name}/{name}")

    def get(self) -> Record | None:
        return self.file.records.get(self.name) if self.file else None

    def put(self, value: Any, arrays: dict[str, Array]) -> None:
        """The arrays must not change afterwards."""
        if self.file:
            self.file.put(self.name, Record(value, arrays))

    def remember(self, name: str, choose: Callable[[], Any]) -> Any:
        """The earlier run's choice, such as a random seed, or else a new one."""
        if record := self.part(name).get():
            return record.value
        self.part(name).put(value := choose(), {})
        return value


NO_CHECKPOINT = Checkpoint()
Where: TypeAlias = str | os.PathLike[str] | Checkpoint | None


@contextmanager
def checkpointing(where: Where, describe: Callable[[], Facts]) -> Iterator[Checkpoint]:
    """Carry on from the file at `where` if there is one. It is written as the job goes, and deleted at its end."""
    if where is None or isinstance(where, Checkpoint):
        yield where or NO_CHECKPOINT
        return
    require_writable(Path(where))
    file = CheckpointFile(Path(where), describe())
    try:
        yield Checkpoint(file)
    except BaseException as error:
        # A ValueError would only come again.
        if not isinstance(error, ValueError) and file.changed and any(each.arrays for each in file.records.values()):
            file.write()
        raise
    file.path.unlink(missing_ok=True)


def read_records(path: Path, facts: Facts) -> dict[str, Record]:
    """Refuses a file that belongs to another job, and names the differences."""
    description, arrays = tensorfile.read(path)
    try:
        stated = description.pop("checksum", None)
        if description["kind"] != KIND:
            raise FileFormatError(f"{path} is a model, not a checkpoint; choose another name")
        if description["version"] != VERSION:
            raise FileFormatError(f"{path} is a checkpoint of a newer fastmlp")
        if stated is not None and stated != _checksum(description, arrays):
            raise damaged(path)
        differences = [_difference(name, description["job"].get(name), facts.get(name)) for name in facts]
        records = {name: Record(value, {}) for name, value in description["records"].items()}
        if not all(_is_possible(name.rpartition("/")[2], record.value) for name, record in records.items()):
            raise damaged(path)
        for key, array in arrays.items():
            name, _, part = key.rpartition(":")
            records[name].arrays[part] = array
    except (AttributeError, LookupError, TypeError):
        raise damaged(path) from None
    if any(differences):
        raise ValueError(f"{path} belongs to another run: {'; '.join(filter(None, differences))}")
    return records


def damaged(path: Path) -> FileFormatError:
    return FileFormatError(f"{path} is a damaged checkpoint; delete it to start again")


def is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**62


def _is_possible(choice: str, value: Any) -> bool:
    """Of the choices that `remember` keeps, those that no setting's own check sees again."""
    if choice == "seeds":
        return len(value) == 2 and all(map(is_count, value))
    return choice not in ("seed", "workers") or is_count(value)


def _checksum(description: dict[str, Any], arrays: dict[str, Array]) -> int:
    """Over the arrays' names, types and shapes too: no other part of the file implies them."""
    layout = [(name, arrays[name].dtype.name, arrays[name].shape) for name in sorted(arrays)]
    return tensorfile.checksum([description, layout], arrays)


def _difference(name: str, before: str | None, now: str | None) -> str:
    if (before or "None") == now:  # a setting that an older release did not have counts as unset
        return ""
    if name.endswith("data"):
        return f"the {name} differ"
    return f"{name} was {str(before)[:200]} and is now {now}".replace("None", "unset")


def digest(*things: Any) -> str:
    """Of arrays of any size, sparse matrices and plain JSON."""
    total = hashlib.sha256()
    for thing in things:
        if hasattr(thing, "tocsr"):
            thing = digest(thing.shape, *(getattr(thing.tocsr(), part) for part in ("data", "indices", "indptr")))
        elif hasattr(thing, "__array__"):
            thing = _array_digest(np.atleast_1d(thing))
        total.update(json.dumps(thing, default=_described).encode())
    return total.hexdigest()


def _described(item: Any) -> str:
    return digest(item) if hasattr(item, "__array__") else str(item)


def _array_digest(array: Array) -> str:
    total, rows = hashlib.sha256(f"{array.shape} {array.dtype}".encode()), HASHED_AT_ONCE // (array[:1].nbytes + 1) + 1
    for part in (array[start : start + rows] for start in range(0, len(array), rows)):
        plain = np.frombuffer(repr(part.tolist()).encode(), np.uint8) if part.dtype == object else part
        total.update(np.ascontiguousarray(plain).view(np.uint8).data)
    return total.hexdigest()
