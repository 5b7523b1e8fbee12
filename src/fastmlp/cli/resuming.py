"""The checkpoint of `train`, which is named after its job so that no run writes over another's."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastmlp.cli.output import say
from fastmlp.training.checkpoints import Checkpoint, Facts, checkpointing, digest, read_records

NAME_DIGITS = 8


@contextmanager
def resuming(stem: Path, facts: Facts, insist: bool) -> Iterator[Checkpoint]:
    """The same job always carries on. With `insist`, finding only another job's checkpoint is an error."""
    path = Path(f"{stem}.{digest(facts)[:NAME_DIGITS]}.checkpoint")
    if path.exists():
        say(f"Carrying on from {path}.")
    elif insist:
        others = stem.parent.glob(f"{glob.escape(stem.name)}.{'[0-9a-f]' * NAME_DIGITS}.checkpoint")
        if newest := max(others, key=lambda other: other.stat().st_mtime, default=None):
            read_records(newest, facts)
        say("There is no checkpoint of this run, so it starts from the beginning.")
    try:
        with checkpointing(path, lambda: facts) as checkpoint:
            yield checkpoint
    except (KeyboardInterrupt, OSError, MemoryError):
        if path.exists():
            say(f"The run so far is in {path}. To carry on, give the same command with --resume.")
        raise
