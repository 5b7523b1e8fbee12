"""Lay out a run of training steps."""

import math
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
from fastmlp.engines.cpu.plans.sharing import choose_sharing
from fastmlp.engines.cpu.targets import Target
from fastmlp.layers import Architecture

EVEN_ENOUGH = 4  # tasks for each thread, if they cannot all have the same number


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
        self.sharing = sharing = choose_sharing(architecture, batch, sparse, method.distortion is not None)
        lanes = target.lanes(variables.itemsize)
        blocks = weight_blocks(
            architecture, method.frozen, batch, variables.itemsize, lanes, sparse, sharing.input_parts
        )
        self.homes = {count: home_blocks(blocks, count) for count in {1, threads}}
        self.job = job = _new_job(method, blocks)
        goal = architecture.objective
        task_rows = 2 * ceil_divide(batch, 2 * sharing.min_row_tasks)  # bfloat16 keeps rows in pairs
        backward_rows = batch if sharing.by_units and threads > 1 else task_rows
        depth = len(architecture.layers)
        request = PlanRequest(
            architecture, variables, target, goal.activation, goal, batch, depth, row_labels,
            sparse, threads, backward_rows, method, job.blocks[: len(blocks)], sharing,
        )  # fmt: skip
        fill_plan(job.plan, request)
        row_tasks = max(sharing.input_parts, 1) * (sharing.min_row_tasks + threads)
        tasks = max(row_tasks, sharing.row_chunks, len(blocks), job.plan.chunks, 2 * architecture.convolutions)
        job.shared = self.shared = padded_zeros((Shared.CLAIMS + tasks) * CELL, np.int64)

    def prepare(self, start: int, stop: int, threads: int) -> None:
        job = self.job
        min_row_tasks, parts, by_units, chunks, _ = self.sharing
        job.start = start
        job.stop = stop
        job.threads = threads
        job.home_blocks = self.homes[threads]
        job.by_chunks = chunks > 0 and (chunks % threads == 0 or chunks >= EVEN_ENOUGH * threads)
        job.row_tasks = chunks if job.by_chunks else round_up(min_row_tasks, threads)
        job.part_tasks = round_up(min_row_tasks, threads // math.gcd(threads, parts))
        job.by_units = by_units and threads > 1
        self.shared.fill(0)

    def stop(self) -> None:
        self.shared[Shared.STOP * CELL] = 1

    @property
    def stopped(self) -> bool:
        return bool(self.shared[Shared.STOP * CELL])


def _new_job(method: Method, blocks: list[WeightBlock]) -> StepJob:
    job = StepJob()
    job.blocks = (WeightBlock * len(blocks))(*blocks)
    job.block_count = len(blocks)
    job.lowest_layer = min(block.layer for block in blocks)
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
