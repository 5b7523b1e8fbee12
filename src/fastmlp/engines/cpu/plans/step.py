"""Lay out a run of training steps."""

from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array, padded_zeros
from fastmlp.engines.contract import Method
from fastmlp.engines.cpu.layout import CELL, RULE_NAMES, DistortionRecord, Shared, StepJob, WeightBlock
from fastmlp.engines.cpu.plans.arena import ceil_divide, round_up
from fastmlp.engines.cpu.plans.blocks import home_blocks, weight_blocks
from fastmlp.engines.cpu.plans.memory import fill_plan
from fastmlp.engines.cpu.plans.request import PlanRequest
from fastmlp.engines.cpu.plans.rows import private_view
from fastmlp.engines.cpu.targets import Target
from fastmlp.layers import Architecture

TASK_ROWS = 256  # more would push a task's activations out of the L2 cache
LONG_TASK = 3e9  # multiply-adds: Ctrl-C is answered between tasks
WEIGHTS_TO_ACTIVATIONS = 3  # measured: from here on, sharing units gains more than its waits cost


class StepShape(NamedTuple):
    """What the examples and the threads decide of a layout."""

    sparse: bool
    batch: int
    threads: int
    row_labels: int


class StepLayout:
    """A job, and how it is shared by all of its threads or taken by one."""

    def __init__(
        self, architecture: Architecture, variables: Array, target: Target, method: Method, shape: StepShape
    ) -> None:
        self.shape = shape
        sparse, batch, threads, row_labels = shape
        lanes = target.lanes(variables.itemsize)
        blocks = weight_blocks(architecture, method.frozen, batch, variables.itemsize, lanes, sparse)
        dense_work = sum(layer.work for layer in architecture.layers[architecture.convolutions :])
        self.homes = {count: home_blocks(blocks, count) for count in {1, threads}}
        self.min_row_tasks = max(ceil_divide(batch, TASK_ROWS), int(3 * batch * dense_work // LONG_TASK))
        self.by_units = threads > 1 and not sparse and _suits_units(architecture, batch)
        self.job = _new_job(method, blocks)
        goal = architecture.objective
        backward_rows = batch if self.by_units else ceil_divide(batch, self.min_row_tasks)
        depth = len(architecture.layers)
        request = PlanRequest(
            architecture, variables, target, goal.activation, goal, batch, depth, row_labels,
            sparse, threads, backward_rows, method, blocks,
        )  # fmt: skip
        fill_plan(self.job.plan, request)
        tasks = max(self.min_row_tasks + threads, len(blocks), self.job.plan.chunks, 2 * architecture.convolutions)
        self.job.shared = self.shared = padded_zeros((Shared.CLAIMS + tasks) * CELL, np.int64)

    def prepare(self, start: int, stop: int, threads: int) -> None:
        job = self.job
        job.start = start
        job.stop = stop
        job.threads = threads
        job.home_blocks = self.homes[threads]
        job.row_tasks = round_up(self.min_row_tasks, threads)
        job.by_units = self.by_units and threads > 1
        self.shared.fill(0)

    def stop(self) -> None:
        self.shared[Shared.STOP * CELL] = 1

    @property
    def stopped(self) -> bool:
        return bool(self.shared[Shared.STOP * CELL])


def _suits_units(architecture: Architecture, batch: int) -> bool:
    """Threads that share the rows each read all dense weights; those that share the units, all the activations."""
    works = [layer.work for layer in architecture.layers[architecture.convolutions :]]
    activations = batch * sum(architecture.sizes[architecture.convolutions :])
    return bool(works) and batch * max(works) < LONG_TASK and sum(works) >= WEIGHTS_TO_ACTIVATIONS * activations


def _new_job(method: Method, blocks: list[WeightBlock]) -> StepJob:
    job = StepJob()
    job.blocks = (WeightBlock * len(blocks))(*blocks)
    job.block_count = len(blocks)
    job.lowest_layer = blocks[0].layer
    job.rule = RULE_NAMES.index(method.rule.name)
    job.state = private_view(method.state)
    job.state_stride = method.state.strides[0] // method.state.itemsize
    job.masked = method.mask is not None
    job.mask = None if method.mask is None else private_view(method.mask)
    job.seed = method.seed
    job.loss_cap = method.loss_cap
    if method.distortion:
        shape, places, fields = method.distortion
        job.pictures = DistortionRecord(*shape, private_view(places), private_view(fields), len(fields))
        job.pictures.mirror = method.augmentation.mirror
        job.pictures.shift = method.augmentation.shift
        job.pictures.cutout = method.augmentation.cutout
    return job
