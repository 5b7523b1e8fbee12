"""A file that holds where each network of an unfinished job stands.

A job is repeatable, so carrying on means running it again: what the file holds is put back, not computed.
"""

import json
import os
import secrets
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from fastmlp.core import tensorfile
from fastmlp.core.arrays import Array
from fastmlp.core.errors import FileFormatError
from fastmlp.core.files import require_writable
from fastmlp.training.facts import Facts, differences
from fastmlp.training.migration import BEGAN_IN_FORMAT_1, from_format_1

KIND = "Checkpoint"
VERSION = 2
WRITE_EVERY = 10.0  # seconds
WRITING_SHARE = 0.03  # the most of a job's time that writing may take


class CheckpointRecord(NamedTuple):
    value: Any  # plain JSON
    arrays: dict[str, Array]


class CheckpointFile:
    def __init__(self, path: Path, facts: Facts) -> None:
        self.path = path
        self.facts = facts
        self.lock = threading.Lock()
        self.records = _records_to_carry_on(path, facts) if path.exists() else {}
        self.due = time.monotonic() + WRITE_EVERY
        self.changed = False

    def put(self, name: str, record: CheckpointRecord) -> None:
        with self.lock:
            self.records[name] = record
            self.changed = True
            if time.monotonic() >= self.due:
                self.write()

    def write(self) -> None:
        """A failure ends nothing: the job may still finish, and the last file is whole."""
        began = time.monotonic()
        values = {name: record.value for name, record in self.records.items()}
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
    """The place of one part of a job in a checkpoint's file. `checkpointing` gives the place of the whole.

    Parameters
    ----------
    file : with none, it keeps nothing.
    name : of the part.

    Examples
    --------
    >>> with checkpointing("job.checkpoint", lambda: {"epochs": 3}) as kept:
    ...     kept.remember("seed", lambda: 7), kept.remember("seed", lambda: 8)
    (7, 7)
    """

    file: CheckpointFile | None = None
    name: str = ""

    def part(self, name: object) -> "Checkpoint":
        return Checkpoint(self.file, f"{self.name}/{name}")

    def get(self) -> CheckpointRecord | None:
        return self.file.records.get(self.name) if self.file else None

    def put(self, value: Any, arrays: dict[str, Array]) -> None:
        """The arrays must not change afterwards."""
        if self.file:
            self.file.put(self.name, CheckpointRecord(value, arrays))

    def remember(self, name: str, choose: Callable[[], Any]) -> Any:
        """The earlier run's choice, such as a random seed, or else a new one."""
        record = self.part(name).get()
        if record:
            return record.value
        value = choose()
        self.part(name).put(value, {})
        return value


NO_CHECKPOINT = Checkpoint()
Where: TypeAlias = str | os.PathLike[str] | Checkpoint | None


@contextmanager
def checkpointing(where: Where, describe: Callable[[], Facts]) -> Iterator[Checkpoint]:
    """Carry on from a file if there is one. It is written as the job goes, and deleted at its end.

    Parameters
    ----------
    where : the file's name, None for no checkpoint, or the `Checkpoint` of a larger job that this is a part of.
    describe : gives what the job's result depends on, as JSON by name. The file of another job is refused.

    Returns
    -------
    A context that gives the job's `Checkpoint`.

    Examples
    --------
    >>> with checkpointing(None, dict) as kept:
    ...     kept.get() is None
    True
    """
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


def _records_to_carry_on(path: Path, facts: Facts) -> dict[str, CheckpointRecord]:
    try:
        return read_records(path, facts)
    except ValueError:
        if not _may_be_read_otherwise(path, facts):
            raise
    kept = path.rename(path.with_name(f"{path.name}.{secrets.token_hex(4)}.earlier"))
    warnings.warn(
        f"Training starts again. {path} is from an earlier fastmlp, and the rows are no longer as it read them: the "
        f"data has changed, or this version reads more from it. It is kept as {kept}, which that version can finish.",
        stacklevel=1,
    )
    return {}


def _may_be_read_otherwise(path: Path, facts: Facts) -> bool:
    """Format 1 knew an estimator's data only as it had read it. `train`, which names a network, takes plain numbers."""
    with suppress(ValueError):
        return "network" not in facts and BEGAN_IN_FORMAT_1 in read_records(path, facts, unchecked=["training data"])
    return False


def read_records(path: Path, facts: Facts, unchecked: Sequence[str] = ()) -> dict[str, CheckpointRecord]:
    """Refuses a file that belongs to another job, and names the differences."""
    facts = json.loads(json.dumps(facts))  # as the file has them
    description, arrays = tensorfile.read(path)
    try:
        _verify(path, description, arrays)
        if description["version"] == 1:
            description, arrays = from_format_1(description, arrays, facts)
        different = differences(description["job"] | {name: facts[name] for name in unchecked}, facts)
        records = {name: CheckpointRecord(value, {}) for name, value in description["records"].items()}
        if not all(_is_possible(name.rpartition("/")[2], record.value) for name, record in records.items()):
            raise damaged(path)
        for key, array in arrays.items():
            name, _, part = key.rpartition(":")
            records[name].arrays[part] = array
    except (AttributeError, LookupError, TypeError):
        raise damaged(path) from None
    if different:
        raise of_another_run(path, different)
    return records


def _verify(path: Path, description: dict[str, Any], arrays: dict[str, Array]) -> None:
    stated = description.pop("checksum", None)
    if description["kind"] != KIND:
        raise FileFormatError(f"{path} is a model, not a checkpoint; choose another name")
    if description["version"] > VERSION:
        raise FileFormatError(f"{path} is a checkpoint of a newer fastmlp")
    may_lack_one = description["version"] == 1
    if stated != _checksum(description, arrays) and not (stated is None and may_lack_one):
        raise damaged(path)


def damaged(path: Path) -> FileFormatError:
    return FileFormatError(f"{path} is a damaged checkpoint; delete it to start again")


def of_another_run(path: Path, different: list[str]) -> ValueError:
    return ValueError(f"{path} belongs to another run: {'; '.join(different)}")


def is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value < 2**62


def _is_possible(choice: str, value: Any) -> bool:
    """Of the choices that `remember` keeps, those that no setting's own check sees again."""
    if choice == "seeds":
        return len(value) == 2 and all(map(is_count, value))
    return choice not in ("seed", "workers", "stretch") or is_count(value)


def _checksum(description: dict[str, Any], arrays: dict[str, Array]) -> int:
    """Over the arrays' names, types and shapes too: no other part of the file implies them."""
    layout = [(name, arrays[name].dtype.name, arrays[name].shape) for name in sorted(arrays)]
    return tensorfile.checksum([description, layout], arrays)
