"""Train one network of an ensemble, on one thread."""

import threading
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.errors import DivergenceError
from fastmlp.engines.contract import Examples
from fastmlp.engines.cpu.stepper import UPDATE_WORK
from fastmlp.estimators.tabular import blending
from fastmlp.estimators.tabular.ensemble import Group
from fastmlp.estimators.tabular.folds import Folds, Unread
from fastmlp.estimators.tabular.presets import Member
from fastmlp.formulas.schedules import one_cycle
from fastmlp.network import Network
from fastmlp.training.checkpoints import NO_CHECKPOINT, Checkpoint, Record
from fastmlp.training.history import History
from fastmlp.training.precision import apply_precision
from fastmlp.training.stream import Stream
from fastmlp.training.trainer import RandomOrder, Trainer

VALIDATIONS = 12  # in a run
SMALLEST_BATCH, STEPS_IN_AN_EPOCH, MAX_EPOCHS = 32, 24, 400
CALMING = 4  # divides the rate of a network that has diverged
OUTPUT_START = 0.1  # small first outputs: the network starts near the plain mean


class Trained(NamedTuple):
    net: Network
    history: History
    evidence: Array  # on the held-out rows, whose `weights` these are
    weights: Array | None
    finished: bool = True

    def keep_in(self, checkpoint: Checkpoint) -> None:
        arrays = {"parameters": self.net.parameters, "evidence": self.evidence, "weights": self.weights}
        value = {"inputs": self.net.sizes[0], "history": vars(self.history)}
        checkpoint.put(value, {name: each for name, each in arrays.items() if each is not None})


@dataclass(eq=False)
class Task:
    member: Member
    group: Group
    fold: int
    seed: int
    device: str

    def network(self, inputs: int) -> Network:
        sizes = [inputs, *self.member.hidden, len(self.group.scale)]
        net = Network(sizes, self.member.activation, loss=self.member.loss, seed=self.seed)
        net.weights[-1] *= OUTPUT_START
        return net

    def recalled(self, record: Record | None) -> Trained | None:
        """What `Trained.keep_in` kept, if it did."""
        if record is None or "evidence" not in record.arrays:
            return None
        net, arrays = self.network(record.value["inputs"]), record.arrays
        net.parameters = arrays["parameters"]
        return Trained(net, History(**record.value["history"]), arrays["evidence"], arrays.get("weights"))


def fit_network(
    folds: Folds, task: Task, stop: threading.Event | None = None, checkpoint: Checkpoint = NO_CHECKPOINT
) -> Trained:
    """After `stop`, a network that has taken any steps is returned as it stands."""
    try:
        return _attempt(folds, task, stop, checkpoint)
    except DivergenceError:
        if not task.member.retries:
            raise
    calmer = replace(task.member, rate=task.member.rate / CALMING, retries=task.member.retries - 1)
    return fit_network(folds, replace(task, member=calmer), stop, checkpoint.part("again"))


def _attempt(folds: Folds, task: Task, stop: threading.Event | None, checkpoint: Checkpoint) -> Trained:
    member, history, finished = task.member, History(), True
    training, held = folds.split(member, task.group, task.fold)
    net, rows = task.network(held.X.shape[1]), training.rows if isinstance(training, Unread) else len(training.Y)
    batch, epochs = _effort(member, net, rows, isinstance(held.X, np.ndarray), folds.most_work(task.fold))
    dropout, optimizer = (member.dropout,) * len(member.hidden), member.training_options()["optimizer"]
    trainer = Trainer(net, optimizer, batch, RandomOrder(task.seed), dropout, seed=task.seed, threads=1)
    trainer.cancel, trainer.device, trainer.bfloat16 = (
        stop,
        task.device,
        apply_precision(net, member.precision, batch, task.device),
    )
    source = Stream(*training, _row_bytes(held), batch, task.seed) if isinstance(training, Unread) else training
    try:
        history = trainer.run(
            source, epochs, one_cycle, held, validations=VALIDATIONS, keep_best=member.keeps_best, checkpoint=checkpoint
        )
    except KeyboardInterrupt:
        if not trainer.steps_taken:
            raise
        finished = False
    evidence = blending.evidence(task.group.answer(net, held.X, threads=1), folds.truth(task.fold), folds.spread)
    return Trained(net, history, evidence, held.weights, finished)


def _row_bytes(examples: Examples) -> int:
    X = examples.X
    return int((X.nbytes if isinstance(X, np.ndarray) else 4 * X.data.nbytes) // X.shape[0])


def _effort(member: Member, net: Network, rows: int, dense: bool, most_work: float) -> tuple[int, int]:
    """The batch size and the epochs: more epochs for a small table, and larger batches for a large one."""
    batch = min(max(rows // STEPS_IN_AN_EPOCH, SMALLEST_BATCH), member.batch_size)
    batch *= 1 if rows < 10_000 else 2 if rows < 100_000 else 4
    batch = checks.whole_number("batch_size", member.batch_size) if member.exact_batch else batch
    steps = -(-rows // batch)
    skipped = 0 if dense else net.weights[0].size
    epoch_work = 3 * rows * (net.n_parameters - skipped) + UPDATE_WORK * steps * net.n_parameters
    wanted = max(member.epochs, min(member.fewest_steps // steps, MAX_EPOCHS))
    return batch, int(min(wanted, max(1 if steps > 1000 else 2, most_work / epoch_work)))
