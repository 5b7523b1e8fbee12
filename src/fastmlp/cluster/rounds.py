"""One network on several workers: each takes some steps on its own rows, and then their results are averaged."""

import math
import pickle
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from fastmlp.cluster import connection
from fastmlp.cluster.dealing import Blocks
from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Examples
from fastmlp.engines.cpu.stepper import LIKELY_PARALLEL, step_work
from fastmlp.training.piecewise import Stretch, rows_of
from fastmlp.training.trainer import RandomOrder, Trainer

# A round is cut by its work, not by the clock, so that a seed gives the same bits.
ROUND_WORK, MIN_STEPS = 1e11, 25  # on one worker: a second or two, against a tenth of one for the exchange
MIN_BATCHES = 4  # in a worker's rows


class Outcome(NamedTuple):
    parameters: Array
    state: Array
    losses: Array  # for each epoch
    steps_taken: int


def useful_workers(available: int, trainer: Trainer, rows: int, epochs: int, watched: bool) -> int:
    """Averaging loses a little, so each worker must have enough to do. A `watched` run ends a round every epoch."""
    batches = rows / min(trainer.batch_size, rows)
    epoch_work = batches * step_work(trainer.net.parameters, min(trainer.batch_size, rows))
    limits = [available, 2 * epochs * epoch_work / connection.SMALL_JOB, batches / MIN_BATCHES]
    return max(1, int(min(*limits, 4 * epoch_work / ROUND_WORK if watched else available)))


class Rounds:
    """A source for `Trainer.run`."""

    def __init__(self, blocks: Blocks, trainer: Trainer, workers: int, seed: int) -> None:
        self.cluster, self.seed, self.partitions = blocks.cluster, seed, blocks.deal(workers, seed)
        batch = min(trainer.batch_size, blocks.rows)
        steps = max(MIN_STEPS, ROUND_WORK / step_work(trainer.net.parameters, batch))
        rounds = math.ceil(blocks.rows / workers / batch) / steps
        self.pieces, self.epochs_at_once = max(1, round(rounds)), max(1, round(1 / rounds))

    def share(self, pieces: int) -> float:
        return pieces / self.pieces

    def take(self, trainer: Trainer, stretch: Stretch) -> list[float]:
        import cloudpickle

        submit, workers = self.cluster.submit, len(self.partitions)
        # The mean of K updates is steadier than one, which leaves room for a longer step.
        optimizer = replace(trainer.optimizer, rate=trainer.optimizer.rate * math.sqrt(workers))
        # As bytes, so that each task gets a copy of its own, and none can change what another still has to fetch.
        sealed = cloudpickle.dumps(Start(trainer, optimizer, stretch, self.pieces, self.seed))
        start = submit(connection.itself, sealed, worker=0)
        outcomes = [submit(_steps, start, rows, number, worker=number) for number, rows in enumerate(self.partitions)]
        mean = connection.result(submit(_average, *outcomes, worker=0))
        trainer.net.parameters[:], trainer.state[:], trainer.steps_taken = mean.parameters, mean.state, mean.steps_taken
        return list((mean.losses / self.pieces).tolist())

    def close(self) -> None:
        self.partitions = []


class Start:
    """All that a round begins from."""

    def __init__(self, trainer: Trainer, optimizer: Any, stretch: Stretch, pieces: int, seed: int) -> None:
        self.settings = {each.name: getattr(trainer, each.name) for each in fields(trainer) if each.init}
        self.settings["optimizer"] = optimizer
        self.state, self.stretch, self.pieces, self.seed = trainer.state, stretch, pieces, seed

    def trainer_for(self, number: int) -> Trainer:
        order = RandomOrder([self.seed, number, self.stretch.epoch, self.stretch.piece])
        own: dict[str, Any] = {"shuffler": order, "seed": self.settings["seed"] + number}
        trainer = Trainer(**self.settings | own)
        trainer.state[:] = self.state
        return trainer

    def rows_for(self, partition: Examples) -> Examples:
        turn = np.random.default_rng([self.seed, self.stretch.epoch]).permutation(self.pieces)[self.stretch.piece]
        return rows_of(partition, slice(*(len(partition.Y) * each // self.pieces for each in (turn, turn + 1))))


def _steps(sealed: bytes, partition: Examples, number: int) -> Outcome:
    from distributed import get_worker

    start: Start = pickle.loads(sealed)
    trainer, examples, stretch = start.trainer_for(number), start.rows_for(partition), start.stretch
    parallel = step_work(trainer.net.parameters, trainer.batch_size) >= LIKELY_PARALLEL
    trainer.threads = trainer.threads or (get_worker().state.nthreads if parallel else 1)
    losses = [0.0] * stretch.epochs
    if len(examples.Y) and (examples.weights is None or examples.weights.any()):
        losses = trainer.run(examples, stretch.epochs, stretch.schedule, span=stretch.span).loss
    return Outcome(trainer.net.parameters, trainer.state, np.array(losses), trainer.steps_taken)


def _average(*outcomes: Outcome) -> Outcome:
    """Summed in the order of the partitions, wherever they ran."""
    *arrays, steps = zip(*outcomes, strict=True)
    parameters, state, losses = (sum(each[1:], each[0]) / len(outcomes) for each in arrays)
    return Outcome(parameters, state, losses, max(steps))
