"""Train one network of an ensemble, on one thread."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.errors import DivergenceError
from fastmlp.core.threads import single_threaded_blas
from fastmlp.engines.contract import Examples
from fastmlp.engines.work import UPDATE_WORK
from fastmlp.estimators.tabular import blending, linear
from fastmlp.estimators.tabular.folds import NO_FOLD, Folds, StoredExamples
from fastmlp.estimators.tabular.presets import TableRecipe
from fastmlp.formulas.schedules import one_cycle
from fastmlp.model import Member
from fastmlp.network import Network
from fastmlp.training import (
    Checkpoint,
    History,
    InMemory,
    Monitor,
    RandomOrder,
    RunConfig,
    Stream,
    TrainingState,
    advance,
    named_optimizer,
)
from fastmlp.training.checkpoints import NO_CHECKPOINT, CheckpointRecord
from fastmlp.training.precision import apply_precision

VALIDATIONS = 12  # in a run
MIN_BATCH = 32
STEPS_IN_AN_EPOCH = 24
MAX_EPOCHS = 400
CALMING = 4  # divides the rate of a network that has diverged
OUTPUT_START = 0.1  # small first outputs: the network starts near the plain mean
MIN_SECONDS = 1e-3
SOLVED_AT_ONCE = 2**22  # input values
ANSWERED_AT_ONCE = 2**21
# Of one network's inputs, as each thread trains a network.
MAX_TRAINING_BYTES = 2**26
MAX_VALIDATION_BYTES = 2**25
MIN_VALIDATION_ROWS = 500


class Trained(NamedTuple):
    net: Network
    history: History
    out_of_fold: Array  # see `blending.out_of_fold`
    finished: bool = True

    def keep_in(self, checkpoint: Checkpoint) -> None:
        value = {"inputs": self.net.sizes[0], "history": vars(self.history)}
        checkpoint.put(value, {"parameters": self.net.variables, "evidence": self.out_of_fold})


@dataclass(eq=False)
class NetworkTask:
    recipe: TableRecipe
    member: Member
    outputs: int
    fold: int
    seed: int
    device: str
    seconds: float | None  # that it may take

    def network(self, inputs: int, is_final: bool = False) -> Network:
        """One that learns a logarithm is trained with a plain output, and ends with an exponential one."""
        recipe = self.recipe
        loss = "poisson" if is_final and recipe.log_target else recipe.loss
        net = Network([inputs, *recipe.hidden, self.outputs], recipe.activation, loss=loss, seed=self.seed)
        net.weights[-1] *= OUTPUT_START
        return net

    def recalled(self, record: CheckpointRecord | None) -> Trained | None:
        """What `Trained.keep_in` kept, if it did."""
        if record is None or "evidence" not in record.arrays:
            return None
        net = self.network(record.value["inputs"], is_final=True)
        net.parameters = record.arrays["parameters"]
        return Trained(net, History(**record.value["history"]), record.arrays["evidence"])


def fit_network(
    folds: Folds, task: NetworkTask, stop: threading.Event | None = None, checkpoint: Checkpoint = NO_CHECKPOINT
) -> Trained | None:
    """After `stop`, the network is returned as it stands, or None if it has taken no step."""
    try:
        return _attempt(folds, task, stop, checkpoint)
    except DivergenceError:
        if not task.recipe.retries:
            raise
    calmer = replace(task.recipe, rate=task.recipe.rate / CALMING, retries=task.recipe.retries - 1)
    return fit_network(folds, replace(task, recipe=calmer), stop, checkpoint.part("again"))


def _attempt(folds: Folds, task: NetworkTask, stop: threading.Event | None, checkpoint: Checkpoint) -> Trained | None:
    began = time.monotonic()
    training, held = folds.split(task.recipe, task.member, task.fold)
    first = training.read(np.arange(1))
    is_bounded = folds.goal.preset.supervised  # a run of format 1 carries on as it began
    at_once = max(MIN_VALIDATION_ROWS, MAX_VALIDATION_BYTES // _input_bytes(first)) if is_bounded else held.rows
    validation = held.spaced(at_once)
    net = task.network(first.X.shape[1])
    if not task.recipe.reads_levels:  # their inputs are 0 in training, so these weights stay 0
        net.weights[0][:, net.sizes[0] - folds.rows.encoded.levels :] = 0
    finished = True
    if folds.goal.preset.is_linear:
        with single_threaded_blas:
            history = History([linear.solve(net, lambda: _pieces(training, net, stop))])
    else:
        seconds = None if task.seconds is None else max(MIN_SECONDS, task.seconds - (time.monotonic() - began))
        config = _config(task, net, training.rows, checks.is_sparse(first.X), folds.max_work(task.fold), seconds)
        state = TrainingState(net, config)
        monitor = Monitor(validation, VALIDATIONS, task.recipe.keeps_best, checkpoint=checkpoint, stop=stop)
        finished = _advance(state, _batches(training, _input_bytes(validation), config, is_bounded), monitor)
        history = state.history
        if not state.steps and not finished:
            return None
    if task.fold == NO_FOLD:
        return Trained(net, history, np.empty((0, 1)))
    if task.recipe.log_target:
        net = _exponential(net, task, validation)
    pieces = [validation] if held.rows <= at_once else held.pieces(ANSWERED_AT_ONCE // net.sizes[0] + 1)
    answers = np.vstack([task.member.answer(net, piece.X, threads=1) for piece in pieces])
    return Trained(net, history, blending.out_of_fold(answers, folds.truth(task.fold)[0], folds.spread), finished)


def _advance(state: TrainingState, batches: InMemory | Stream, monitor: Monitor) -> bool:
    """Returns whether the run reached its end."""
    try:
        advance(state, batches, monitor=monitor)
    except KeyboardInterrupt:
        return False
    state.return_to_best()
    return state.finished


def _config(
    task: NetworkTask, net: Network, rows: int, is_sparse: bool, max_work: float, seconds: float | None
) -> RunConfig:
    recipe = task.recipe
    batch = _batch_size(recipe, rows)
    return RunConfig(
        named_optimizer(recipe.optimizer, recipe.rate, recipe.weight_decay),
        batch,
        _epochs(recipe, net, rows, batch, is_sparse, max_work),
        one_cycle,
        (recipe.dropout,) * len(recipe.hidden),
        seed=task.seed,
        bfloat16=apply_precision(net, recipe.precision, batch, task.device),
        threads=1,
        device=task.device,
        time_limit=seconds,
    )


def _batch_size(recipe: TableRecipe, rows: int) -> int:
    """Smaller for a small table, and larger for a large one."""
    if recipe.exact_batch:
        return checks.whole_number("batch_size", recipe.batch_size)
    batch = min(max(rows // STEPS_IN_AN_EPOCH, MIN_BATCH), recipe.batch_size)
    return batch * (1 if rows < 10_000 else 2 if rows < 100_000 else 4)


def _epochs(recipe: TableRecipe, net: Network, rows: int, batch: int, is_sparse: bool, max_work: float) -> int:
    """More for a small table, and no more than the work allows."""
    architecture = net.architecture
    steps = -(-rows // batch)
    row_work = architecture.work - is_sparse * architecture.layers[0].work
    epoch_work = 3 * rows * row_work + UPDATE_WORK * steps * architecture.n_parameters
    wanted = max(checks.whole_number("epochs", recipe.epochs), min(recipe.min_steps // steps, MAX_EPOCHS))
    return int(min(wanted, max(1 if steps > 1000 else 2, max_work / epoch_work)))


def _input_bytes(examples: Examples) -> int:
    """Of a row. Sparse ones take more while they are made than afterwards."""
    X = examples.X
    return max(1, (X.nbytes if isinstance(X, np.ndarray) else 4 * X.data.nbytes) // len(examples.Y))


def _batches(training: StoredExamples, input_bytes: int, config: RunConfig, is_bounded: bool) -> InMemory | Stream:
    if training.is_large or (is_bounded and training.rows * input_bytes > MAX_TRAINING_BYTES):
        return Stream(training.read, training.rows, training.stored_bytes, input_bytes, config.batch_size, config.seed)
    return InMemory(training.spaced(training.rows), RandomOrder(config.seed))


def _pieces(training: StoredExamples, net: Network, stop: threading.Event | None) -> Iterator[Examples]:
    for piece in training.pieces(SOLVED_AT_ONCE // net.sizes[0] + 1):
        if stop and stop.is_set():
            raise KeyboardInterrupt
        yield piece


def _exponential(net: Network, task: NetworkTask, held: Examples) -> Network:
    """The exponential of the mean logarithm is below the mean, by the mean of the residuals' (Duan, 1983)."""
    final = task.network(net.sizes[0], is_final=True)
    final.parameters = net.parameters
    residuals = held.Y - net(held.X, threads=1)
    final.biases[-1] += np.log(np.average(np.exp(residuals.clip(max=10)), axis=0, weights=held.weights))
    return final
