"""One network on several workers: each takes some steps on its own rows, and then their states are averaged."""

import math
import pickle
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from fastmlp.cluster import connection, result
from fastmlp.core.arrays import Array
from fastmlp.core.errors import DivergenceError
from fastmlp.engines.contract import Examples, NotFiniteError
from fastmlp.engines.work import LIKELY_PARALLEL, step_work
from fastmlp.training.batches import InMemory, RandomOrder, rows_of
from fastmlp.training.clock import Clock
from fastmlp.training.dealing import Blocks, LocalRows
from fastmlp.training.loop import Executor, advance
from fastmlp.training.precision import forward_work
from fastmlp.training.state import TrainingState

# A round is cut by its work, not by the clock, so that a seed gives the same bits.
ROUND_WORK = 1e11  # on one worker, at least: an exchange costs about a tenth of that
MAX_STRETCH = 8  # a long job's rounds are up to this many times as long
MIN_ROUNDS = 3  # for each worker, in a job whose rounds are stretched: more workers drift further apart
MIN_STEPS = 25  # in a round
MIN_BATCHES = 4  # in a worker's rows
CORE_WORK = 4e10  # in a second
MAX_CHAINED = 16  # rounds that Dask must repeat if every copy of their mean is lost


def _step_work(state: TrainingState, rows: int) -> int:
    """In float32 multiply-adds. It decides a run's bits, so it follows no engine's tuning."""
    net = state.net
    batch_size = min(state.config.batch_size, rows)
    update = 16 * net.n_parameters
    return net.dtype.itemsize // 4 * (3 * batch_size * forward_work(net) + update) + 2000 * batch_size


def _batches(state: TrainingState, rows: int) -> float:
    return max(1, rows / state.config.batch_size)


def _job_work(state: TrainingState, rows: int, workers: int) -> float:
    by_epochs = state.config.epochs * _batches(state, rows) * _step_work(state, rows)
    return min(by_epochs, (state.config.time_limit or math.inf) * CORE_WORK * workers)


def useful_workers(available: int, state: TrainingState, rows: int, watched: bool) -> int:
    """Averaging loses a little, so each worker must have enough to do. A `watched` run ends a round every epoch."""
    batches = _batches(state, rows)
    limits = [available, 2 * _job_work(state, rows, available) / connection.SMALL_JOB, batches / MIN_BATCHES]
    if watched:
        limits.append(4 * batches * _step_work(state, rows) / ROUND_WORK)
    return max(1, int(min(limits)))


def round_stretch(state: TrainingState, rows: int, workers: int) -> int:
    """How many times `ROUND_WORK` a round has."""
    own_work = _job_work(state, rows, workers) / workers
    affordable = round(own_work / (MIN_ROUNDS * workers * ROUND_WORK))
    return min(max(1, affordable), MAX_STRETCH)


@dataclass(frozen=True)
class Round:
    """Which steps the workers are to take."""

    clock: Clock
    span: tuple[float, float]
    seed: int
    epoch: int
    epochs: int
    piece: int
    pieces: int


class RoundResult(NamedTuple):
    variables: Array
    moments: Array
    losses: Array  # for each epoch
    steps: int
    first_step: float | None  # as in `Clock`

    def put_into(self, state: TrainingState) -> None:
        net = state.net
        variables = net.variables
        for slot in net.architecture.slots:
            if slot.layer not in net.frozen:  # the mean of three equal numbers may round to another
                variables[slot.span] = self.variables[slot.span]
        state.moments[:] = self.moments
        state.steps = self.steps


class Rounds(Executor):
    """A round is one piece of an epoch, or several whole epochs.

    Rounds are chained: each starts from the last one's mean, which is still on the workers. The state is sent anew
    only when a callback may have changed it, and when the chain grows long.
    """

    sent: Any = None  # a future of the state from which the chain began
    mean: Any = None  # a future of its latest round's result
    chained = 0  # rounds

    def __init__(self, given: Blocks | LocalRows, state: TrainingState, workers: int, seed: int, stretch: int) -> None:
        self.cluster = given.cluster
        self.seed = seed
        self.partitions = given.deal(workers, seed)
        steps = max(MIN_STEPS, stretch * ROUND_WORK / _step_work(state, given.rows))
        rounds = math.ceil(given.rows / workers / min(state.config.batch_size, given.rows)) / steps
        self.pieces = max(1, round(rounds))
        self.epochs_at_once = max(1, round(1 / rounds))

    def take(self, state: TrainingState, max_steps: int, max_epochs: int) -> None:
        submit = self.cluster.submit
        if self.sent is None:
            self.sent = self._send(state)
        pause = state.epoch + max_epochs
        start = (self._round(state, min(max_epochs, self.epochs_at_once)), self.sent, self.mean)
        outcomes = [submit(_steps, *start, rows, number, worker=number) for number, rows in enumerate(self.partitions)]
        self.mean = submit(_average, *outcomes, worker=0)
        try:
            mean: RoundResult = result(self.mean)
        except DivergenceError:  # a worker counts epochs from the start of its round
            raise NotFiniteError from None
        mean.put_into(state)
        state.clock.first_step = mean.first_step
        state.end_piece((mean.losses / self.pieces).tolist(), self.pieces)
        self.chained += 1
        if state.epoch == pause or self.chained == MAX_CHAINED:
            self.release()

    def release(self) -> None:
        self.sent = None
        self.mean = None
        self.chained = 0

    def sample(self, rows: int) -> Examples:
        sampled: Examples = self.cluster.call(rows_of, self.partitions[0], slice(rows))
        return sampled

    def close(self) -> None:
        self.partitions = []

    def _send(self, state: TrainingState) -> Any:
        config = state.config
        # The mean of K updates is steadier than one, which leaves room for a longer step.
        optimizer = replace(config.optimizer, rate=config.optimizer.rate * math.sqrt(len(self.partitions)))
        return self.cluster.share((state.net, replace(config, optimizer=optimizer), state.moments, state.steps))

    def _round(self, state: TrainingState, epochs: int) -> Round:
        epoch = state.epoch
        piece = len(state.piece_losses)
        low = (epoch + piece / self.pieces) / state.config.epochs
        high = (epoch + epochs - 1 + (piece + 1) / self.pieces) / state.config.epochs
        return Round(state.clock, (low, high), self.seed, epoch, epochs, piece, self.pieces)


def _steps(start: Round, sent: bytes, mean: RoundResult | None, partition: Examples, number: int) -> RoundResult:
    net, config, moments, steps = pickle.loads(sent)
    work = step_work(net.architecture, net.dtype.itemsize, config.batch_size)
    threads = config.threads or (connection.worker_threads() if work >= LIKELY_PARALLEL else 1)
    state = TrainingState(net, replace(config, epochs=start.epochs, seed=config.seed + number, threads=threads))
    if mean is None:
        state.moments[:] = moments
        state.steps = steps
    else:
        mean.put_into(state)
        state.initial = net.variables.copy()
    state.clock = copy(start.clock)
    examples = _rows_of_round(partition, start)
    losses = [0.0] * start.epochs
    if len(examples.Y) and (examples.weights is None or examples.weights.any()):
        order = RandomOrder([start.seed, number, start.epoch, start.piece])
        advance(state, InMemory(examples, order, start.span))
        losses = state.history.loss
    return RoundResult(net.variables, state.moments, np.array(losses), state.steps, state.clock.first_step)


def _rows_of_round(partition: Examples, start: Round) -> Examples:
    turn = np.random.default_rng([start.seed, start.epoch]).permutation(start.pieces)[start.piece]
    rows = len(partition.Y)
    return rows_of(partition, slice(rows * turn // start.pieces, rows * (turn + 1) // start.pieces))


def _average(*outcomes: RoundResult) -> RoundResult:
    variables, moments, losses, steps, first_steps = zip(*outcomes, strict=True)
    epochs = min(map(len, losses))  # a time limit may end one worker's round before another's
    mean_losses = _mean([each[:epochs] for each in losses])
    return RoundResult(_mean(variables), _mean(moments), mean_losses, max(steps), first_steps[0])


def _mean(arrays: Sequence[Array]) -> Array:
    """Summed in the order of the partitions, wherever they ran."""
    return sum(arrays[1:], arrays[0]) / len(arrays)
