"""Train one network of an ensemble, on one thread."""

import math
import threading
from collections.abc import Callable

import numpy as np

from fastmlp import checks
from fastmlp.engines.contract import Array, Examples
from fastmlp.engines.cpu.stepper import UPDATE_WORK
from fastmlp.estimators.tabular.presets import Member
from fastmlp.formulas.schedules import Schedule, one_cycle
from fastmlp.network import Network
from fastmlp.training.trainer import RandomOrder, Trainer

CHECKS = 12  # how often in a run the held-out rows are scored
SMALLEST_BATCH, STEPS_IN_AN_EPOCH, MOST_EPOCHS, FEWEST_EPOCHS = 32, 24, 400, 2
OUTPUT_START = 0.1  # small first outputs: the network starts near the plain mean


def fit_network(
    member: Member,
    data: Examples,
    held: Array,
    validation: Examples,
    outputs: int,
    most_work: float,
    seed: int,
    stop: threading.Event,
) -> Network:
    """Learn from all rows of `data` but those that are `held`."""
    kept = np.setdiff1d(np.arange(len(data.Y)), held, assume_unique=True)
    training = Examples(data.X[kept], data.Y[kept], None if data.weights is None else data.weights[kept])
    net = Network([data.X.shape[1], *member.hidden, outputs], member.activation, loss=member.loss, seed=seed)
    net.weights[-1] *= OUTPUT_START
    batch, epochs = _effort(member, net, training, most_work)
    dropout, optimizer = (member.dropout,) * len(member.hidden), member.training_options()["optimizer"]
    trainer = Trainer(net, optimizer, batch, RandomOrder(seed), dropout, seed=seed, threads=1)
    trainer.cancel = stop
    stops, lowest, best = min(CHECKS, epochs) if member.keeps_best else 1, math.inf, net.parameters
    for number in range(stops):
        start, end = epochs * number // stops, epochs * (number + 1) // stops
        trainer.run(training, end - start, _part_of(one_cycle, start / epochs, end / epochs))
        loss = net.mean_loss(validation, threads=1)
        if loss < lowest:
            lowest, best = loss, net.parameters.copy()
    net.parameters[:] = best
    return net


def _effort(member: Member, net: Network, training: Examples, most_work: float) -> tuple[int, int]:
    """The batch size and the epochs: more epochs for a small table, and larger batches for a large one."""
    rows = len(training.Y)
    batch = min(max(rows // STEPS_IN_AN_EPOCH, SMALLEST_BATCH), member.batch_size)
    batch *= 1 if rows < 10_000 else 2 if rows < 100_000 else 4
    batch = checks.whole_number("batch_size", member.batch_size) if member.exact_batch else batch
    steps = -(-rows // batch)
    skipped = 0 if isinstance(training.X, np.ndarray) else net.weights[0].size
    epoch_work = 3 * rows * (net.n_parameters - skipped) + UPDATE_WORK * steps * net.n_parameters
    wanted = max(member.epochs, min(member.fewest_steps // steps, MOST_EPOCHS))
    return batch, int(min(wanted, max(FEWEST_EPOCHS, most_work / epoch_work)))


def _part_of(schedule: Schedule, start: float, end: float) -> Callable[[Array], Array]:
    return lambda progress: schedule(start + (end - start) * progress)
