"""One network on several workers: each takes some steps on its own rows, and then their states are averaged."""

import math
import pickle
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fastmlp.cluster import connection, result
from fastmlp.core.arrays import Array
from fastmlp.core.errors import DivergenceError
from fastmlp.engines.contract import Examples, NotFiniteError
from fastmlp.engines.work import LIKELY_PARALLEL, step_work
from fastmlp.network import Network
from fastmlp.training.batches import InMemory, RandomOrder, rows_of
from fastmlp.training.clock import Clock
from fastmlp.training.config import RunConfig
from fastmlp.training.dealing import Blocks
from fastmlp.training.loop import Executor, advance
from fastmlp.training.precision import forward_work
from fastmlp.training.state import TrainingState

# A round is cut by its work, not by the clock, so that a seed gives the same bits.
ROUND_WORK = 1e11  # on one worker: a second or two, against a tenth of one for the exchange
MIN_STEPS = 25  # in a round
MIN_BATCHES = 4  # in a worker's rows
CORE_WORK = 4e10  # in a second


def _counted_work(net: Network, batch_size: int) -> int:
    """Of a step, in float32 multiply-adds. It decides a run's bits, so it follows no engine's tuning."""
    update = 16 * net.n_parameters
    return net.dtype.itemsize // 4 * (3 * batch_size * forward_work(net) + update) + 2000 * batch_size


def useful_workers(available: int, state: TrainingState, rows: int, watched: bool) -> int:
    """Averaging loses a little, so each worker must have enough to do. A `watched` run ends a round every epoch."""
    config = state.config
    batch_size = min(config.batch_size, rows)
    batches = rows / batch_size
    epoch_work = batches * _counted_work(state.net, batch_size)
    work = min(config.epochs * epoch_work, (config.time_limit or math.inf) * CORE_WORK * available)
    limits = [available, 2 * work / connection.SMALL_JOB, batches / MIN_BATCHES]
    if watched:
        limits.append(4 * epoch_work / ROUND_WORK)
    return max(1, int(min(limits)))


class Round(NamedTuple):
    """All that the workers begin a round from."""

    net: Network
    config: RunConfig
    moments: Array
    steps: int
    clock: Clock
    span: tuple[float, float]
    seed: int
    epoch: int
    piece: int
    pieces: int


class RoundResult(NamedTuple):
    variables: Array
    moments: Array
    losses: Array  # for each epoch
    steps: int
    first_step: float | None  # as in `Clock`


class Rounds(Executor):
    """A round is one piece of an epoch, or several whole epochs."""

    def __init__(self, blocks: Blocks, state: TrainingState, workers: int, seed: int) -> None:
        self.cluster = blocks.cluster
        self.seed = seed
        self.partitions = blocks.deal(workers, seed)
        batch_size = min(state.config.batch_size, blocks.rows)
        steps = max(MIN_STEPS, ROUND_WORK / _counted_work(state.net, batch_size))
        rounds = math.ceil(blocks.rows / workers / batch_size) / steps
        self.pieces = max(1, round(rounds))
        self.epochs_at_once = max(1, round(1 / rounds))

    def take(self, state: TrainingState, max_steps: int, max_epochs: int) -> None:
        submit = self.cluster.submit
        start = self.cluster.share(self._round(state, min(max_epochs, self.epochs_at_once)))
        outcomes = [submit(_steps, start, rows, number, worker=number) for number, rows in enumerate(self.partitions)]
        try:
            mean: RoundResult = result(submit(_average, *outcomes, worker=0))
        except DivergenceError:  # a worker counts epochs from the start of its round
            raise NotFiniteError from None
        variables = state.net.variables
        for slot in state.net.architecture.slots:
            if slot.layer not in state.net.frozen:  # the mean of three equal numbers may round to another
                variables[slot.span] = mean.variables[slot.span]
        state.moments[:] = mean.moments
        state.steps = mean.steps
        state.clock.first_step = mean.first_step
        state.end_piece((mean.losses / self.pieces).tolist(), self.pieces)

    def sample(self, rows: int) -> Examples:
        sampled: Examples = self.cluster.call(rows_of, self.partitions[0], slice(rows))
        return sampled

    def close(self) -> None:
        self.partitions = []

    def _round(self, state: TrainingState, epochs: int) -> Round:
        config = state.config
        epoch = state.epoch
        piece = len(state.piece_losses)
        low = (epoch + piece / self.pieces) / config.epochs
        high = (epoch + epochs - 1 + (piece + 1) / self.pieces) / config.epochs
        # The mean of K updates is steadier than one, which leaves room for a longer step.
        optimizer = replace(config.optimizer, rate=config.optimizer.rate * math.sqrt(len(self.partitions)))
        config = replace(config, optimizer=optimizer, epochs=epochs)
        start = (state.net, config, state.moments, state.steps, state.clock)
        return Round(*start, (low, high), self.seed, epoch, piece, self.pieces)


def _steps(shared: bytes, partition: Examples, number: int) -> RoundResult:
    start: Round = pickle.loads(shared)
    config = start.config
    work = step_work(start.net.architecture, start.net.dtype.itemsize, config.batch_size)
    threads = connection.worker_threads() if work >= LIKELY_PARALLEL else 1
    state = TrainingState(start.net, replace(config, seed=config.seed + number, threads=config.threads or threads))
    state.moments[:] = start.moments
    state.steps = start.steps
    state.clock = start.clock
    examples = _rows_of_round(partition, start)
    losses = [0.0] * config.epochs
    if len(examples.Y) and (examples.weights is None or examples.weights.any()):
        order = RandomOrder([start.seed, number, start.epoch, start.piece])
        advance(state, InMemory(examples, order, start.span))
        losses = state.history.loss
    return RoundResult(state.net.variables, state.moments, np.array(losses), state.steps, state.clock.first_step)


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
