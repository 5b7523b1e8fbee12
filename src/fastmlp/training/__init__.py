"""The one training loop: `advance` moves a `TrainingState` through batches, as its `RunConfig` says."""

from fastmlp.training.batches import InMemory, RandomOrder
from fastmlp.training.checkpoints import Checkpoint, checkpointing
from fastmlp.training.config import RunConfig
from fastmlp.training.facts import digest
from fastmlp.training.history import Epoch, History
from fastmlp.training.loop import advance
from fastmlp.training.monitor import Monitor
from fastmlp.training.progress import ProgressBar
from fastmlp.training.recipes import Recipe, named_optimizer, optimizer_names
from fastmlp.training.state import TrainingState
from fastmlp.training.stream import Stream

__all__ = [
    "Checkpoint",
    "Epoch",
    "History",
    "InMemory",
    "Monitor",
    "ProgressBar",
    "RandomOrder",
    "Recipe",
    "RunConfig",
    "Stream",
    "TrainingState",
    "advance",
    "checkpointing",
    "digest",
    "named_optimizer",
    "optimizer_names",
]
