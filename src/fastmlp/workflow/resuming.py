"""The checkpoint of a run, which is named after its job so that no run writes over another's."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastmlp.data.dataset.rows import Note
from fastmlp.training import Checkpoint, checkpointing, digest
from fastmlp.training.checkpoints import NO_CHECKPOINT, read_records
from fastmlp.training.facts import Facts

NAME_DIGITS = 8
DATA = "training data"
# These are named even when unset, and others only when set, so that a new option renames no checkpoint.
ALWAYS_NAMED = "preset hidden activation loss seed optimizer rate batch_size epochs distortion device target test"


def run_facts(options: dict[str, Any], kind: str, data_digest: str) -> Facts:
    named = dict.fromkeys(ALWAYS_NAMED.split()) | {name: value for name, value in options.items() if value is not None}
    facts = {f"--{name.replace('_', '-')}": str(value) for name, value in named.items()}
    return facts | {"the model": kind, DATA: data_digest}


def checkpoint_path(stem: Path, facts: Facts) -> Path:
    return Path(f"{stem}.{digest(facts)[:NAME_DIGITS]}.checkpoint")


def checkpoints_of(stem: Path) -> list[Path]:
    """Of any job, the newest first."""
    found = stem.parent.glob(f"{glob.escape(stem.name)}.{'[0-9a-f]' * NAME_DIGITS}.checkpoint")
    return sorted(found, key=lambda path: path.stat().st_mtime, reverse=True)


@contextmanager
def resuming(stem: Path | None, facts: Facts, insist: bool, note: Note) -> Iterator[Checkpoint]:
    """The same job always carries on. With `insist`, finding only another job's checkpoint is an error."""
    if stem is None:
        yield NO_CHECKPOINT
        return
    path = checkpoint_path(stem, facts)
    if path.exists():
        note(f"Carrying on from {path}.")
    elif insist:
        for newest in checkpoints_of(stem)[:1]:
            read_records(newest, facts)
        note("There is no checkpoint of this run, so it starts from the beginning.")
    try:
        with checkpointing(path, lambda: facts) as checkpoint:
            yield checkpoint
    except (KeyboardInterrupt, OSError, MemoryError):
        if path.exists():
            note(f"The run so far is in {path}. To carry on, give the same command with --resume.")
        raise
