"""Training steps on the compiled kernels."""

import ctypes
import math
import time
from itertools import pairwise

import numpy as np

from fastmlp.core.arrays import Array, padded_zeros
from fastmlp.core.threads import allowed_threads, run_together
from fastmlp.engines.contract import Architecture, Examples, Method, NotFiniteError, Report, Steps
from fastmlp.engines.cpu.layout import CELL, RULE_NAMES, Shared, StepJob, WeightBlock
from fastmlp.engines.cpu.library import library
from fastmlp.engines.cpu.planning import TASK_ROWS, attach_rows, fill_plan, home_blocks, round_up, weight_blocks
from fastmlp.engines.cpu.targets import Target

# Work is counted in float32 multiply-adds; a core does some 5e10 a second.
UPDATE_WORK, ROW_WORK, INPUT_WORK = 16, 2000, 16  # besides the products: for each weight, row and input value
SHARED_WORK, THREAD_WORK = 1e6, 100_000  # from the first on, a step can use √(its work / the second) threads
LIKELY_PARALLEL = 8e6  # a step that is given threads until a trial says otherwise
SURELY_PARALLEL, SURELY_PARALLEL_ROWS = 4e7, 32  # below either, threads pay only if their cores share a cache
TRIAL_WORK, TRIAL_SPACING = 4e7, 100  # so each way is timed on this much, and again after 100 times as long
WAKING_WORK = 1e7  # a call with less is over before another thread has woken
WAKING_SECONDS = 2e-4
LONG_STEP = 2e9  # a step this long cannot wait for its end to answer Ctrl-C
LONG_TASK = 3e9
WEIGHTS_TO_ACTIVATIONS = 3  # measured: from here on, sharing units gains more than its waits cost


def step_work(parameters: Array, batch: int) -> int:
    return parameters.nbytes // 4 * (3 * batch + UPDATE_WORK) + ROW_WORK * batch


def _suits_units(architecture: Architecture, parameters: Array, batch: int) -> bool:
    """Threads that share the rows each read all the weights; those that share the units, all the activations."""
    sizes = architecture.sizes
    can_be_interrupted = batch * max(map(math.prod, pairwise(sizes))) < LONG_TASK
    return can_be_interrupted and parameters.size >= WEIGHTS_TO_ACTIVATIONS * batch * sum(sizes)


class CompiledStepper:
    def __init__(
        self, architecture: Architecture, parameters: Array, target: Target, method: Method, threads: int | None
    ) -> None:
        self.architecture, self.parameters, self.target, self.method = architecture, parameters, target, method
        self.kernel = library(target, "bfloat16" if method.bfloat16 else parameters.dtype.name).train
        self.fixed_threads, self.next_trial = threads, 0.0
        self.threads_pay: bool | None = None
        self.trial_paces: list[float] = []
        self.layout: tuple[bool, int, int] | None = None

    def attach(self, examples: Examples, steps: int) -> None:
        sparse = not isinstance(examples.X, np.ndarray)
        batch = min(self.method.batch_size, examples.X.shape[0])
        self.work = step_work(self.parameters, batch) + (0 if sparse else INPUT_WORK * batch * examples.X.shape[1])
        worth_sharing = self.work >= SHARED_WORK and self.work * steps >= WAKING_WORK
        useful = math.isqrt(self.work // THREAD_WORK)
        self.threads = self.fixed_threads or (min(useful, allowed_threads()) if worth_sharing else 1)
        if self.layout != (sparse, batch, self.threads):
            self.layout = (sparse, batch, self.threads)
            self._lay_out(sparse, batch)
        job = self.job
        job.X, job.Y = attach_rows(job.plan, examples.X, self.parameters.dtype), examples.Y
        job.labelled, job.weighted, job.weights = examples.Y.ndim == 1, examples.weights is not None, examples.weights

    def detach(self) -> None:
        job = self.job
        job.X = job.Y = job.weights = job.order = job.plan.row_starts = job.plan.columns = None

    def run(self, steps: Steps) -> Report:
        job, count, threads, start = self.job, len(steps.table), self.threads, 0
        job.order, job.bounds, job.table, job.first_step = steps
        job.report = report = np.empty((count, job.block_count + 2))
        if threads > 1 and not self.fixed_threads:
            if self.work * count < WAKING_WORK:
                threads = 1
            elif self.work < SURELY_PARALLEL or job.plan.batch < SURELY_PARALLEL_ROWS:
                start = self._try_both_ways(count)
                pays = self.work >= LIKELY_PARALLEL if self.threads_pay is None else self.threads_pay
                threads = threads if pays else 1
        if start < count:
            self._take(start, count, threads)
        return Report(report[:, 0], report[:, 1], np.add.reduce(report[:, 2:], axis=1))

    def _try_both_ways(self, count: int) -> int:
        """Time steps on all threads, which warms their caches, then on one, then on all. Returns how many it took.

        A trial takes the first steps of a long call, or the whole of three short ones.
        """
        if self.work * count < TRIAL_WORK or time.perf_counter() < self.next_trial:
            return 0
        length, paces, start = max(2, math.ceil(TRIAL_WORK / self.work)), self.trial_paces, 0
        length, waking = (length, WAKING_SECONDS) if count >= 6 * length else (count, 0.0)
        while start < count and len(paces) < 3:
            threads = 1 if len(paces) == 1 else self.threads
            paces.append((self._take(start, start := start + length, threads) - waking * (threads > 1)) / length)
        if len(paces) == 3:
            self.threads_pay, self.trial_paces = paces[2] < paces[1], []
            self.next_trial = time.perf_counter() + TRIAL_SPACING * paces[1] * length
        return start

    def _take(self, start: int, stop: int, threads: int) -> float:
        """Take some of the job's steps, and return the seconds that they took."""
        job, began = self.job, time.perf_counter()
        job.start, job.stop, job.threads, job.home_blocks = start, stop, threads, self.homes[threads]
        job.row_tasks, job.by_units = round_up(self.fewest_row_tasks, threads), self.by_units and threads > 1
        self.shared.fill(0)
        address, watch = ctypes.addressof(job), self.work > LONG_STEP
        if threads == 1 and not watch:
            self.kernel(address, 0)
        else:
            run_together(lambda thread: self.kernel(address, thread), threads, self._stop, watch)
        if self.shared[Shared.STOP * CELL]:
            raise NotFiniteError
        return time.perf_counter() - began

    def _stop(self) -> None:
        self.shared[Shared.STOP * CELL] = 1

    def _lay_out(self, sparse: bool, batch: int) -> None:
        architecture, parameters, method = self.architecture, self.parameters, self.method
        self.job = job = StepJob()
        moving = [layer + 1 for layer in range(len(architecture.activations)) if layer not in method.frozen]
        lanes = self.target.lanes(parameters.itemsize)
        blocks = weight_blocks(architecture.sizes, moving, batch, parameters.itemsize, lanes, sparse)
        job.blocks, job.block_count, job.lowest_layer = (WeightBlock * len(blocks))(*blocks), len(blocks), moving[0]
        self.homes = {threads: home_blocks(blocks, threads) for threads in {1, self.threads}}
        self.fewest_row_tasks = max(-(-batch // TASK_ROWS), int(self.work // LONG_TASK))
        self.by_units = self.threads > 1 and not sparse and _suits_units(architecture, parameters, batch)
        goal = architecture.objective
        fill_plan(
            job.plan,
            architecture,
            parameters,
            self.target,
            goal.activation,
            goal,
            batch=batch,
            sparse=sparse,
            backward_rows=batch if self.by_units else -(-batch // self.fewest_row_tasks),
            blocks=blocks,
            threads=self.threads,
            rates=method.dropout,
        )
        job.rule, job.state, job.state_stride = RULE_NAMES.index(method.rule.name), method.state, parameters.size
        job.masked, job.mask, job.seed = method.mask is not None, method.mask, method.seed
        if method.distortion:
            pictures, (shape, places, fields) = job.pictures, method.distortion
            pictures.height, pictures.width, pictures.channels = shape
            pictures.places, pictures.fields, pictures.field_count = places, fields, len(fields)
        job.loss_cap = method.loss_cap
        tasks = max(self.fewest_row_tasks + self.threads, len(blocks))
        job.shared = self.shared = padded_zeros((Shared.CLAIMS + tasks) * CELL, np.int64)
