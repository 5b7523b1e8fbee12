"""Training steps on the compiled kernels."""

import ctypes
import math

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.threads import allowed_threads, run_together
from fastmlp.engines.contract import Examples, Method, NotFiniteError, Report, Steps
from fastmlp.engines.cpu.library import library
from fastmlp.engines.cpu.plans.rows import attach_rows, private_view
from fastmlp.engines.cpu.plans.step import StepLayout, StepShape
from fastmlp.engines.cpu.targets import Target
from fastmlp.engines.cpu.thread_trial import ThreadTrial
from fastmlp.engines.work import INPUT_WORK, step_work
from fastmlp.layers import Architecture

# All in the units of `step_work`.
SHARED_WORK = 2e5  # from here on, a step can use two threads, or √(its work / THREAD_WORK)
THREAD_WORK = 100_000
SURELY_PARALLEL = 4e7  # below this, or with fewer rows than the next, threads need a trial
SURELY_PARALLEL_ROWS = 32
WAKING_WORK = 1e7  # a call with less is over before another thread has woken
LONG_STEP = 2e9  # a step this long cannot wait for its end to answer Ctrl-C


class CompiledStepper:
    def __init__(
        self, architecture: Architecture, variables: Array, target: Target, method: Method, threads: int | None
    ) -> None:
        self.architecture = architecture
        self.variables = variables
        self.target = target
        self.method = method
        precision = "bfloat16" if method.bfloat16 else variables.dtype.name
        self.kernel = library(target, precision, architecture.convolutions > 0).train
        self.fixed_threads = threads
        self.trial = ThreadTrial()
        self.examples: Examples | None = None
        self.layout: StepLayout | None = None

    def attach(self, examples: Examples, steps: int) -> None:
        X, Y, weights = examples
        sparse = not isinstance(X, np.ndarray)
        batch = min(self.method.batch_size, X.shape[0])
        self.work = step_work(self.architecture, self.variables.itemsize, batch)
        self.work += 0 if sparse else INPUT_WORK * batch * X.shape[1]
        worth_sharing = self.work >= SHARED_WORK and self.work * steps >= WAKING_WORK
        useful = max(2, math.isqrt(self.work // THREAD_WORK))
        threads = self.fixed_threads or (min(useful, allowed_threads()) if worth_sharing else 1)
        row_labels = Y.shape[1] if Y.ndim == 2 and Y.dtype.kind == "i" else 1
        self.shape = StepShape(sparse, batch, threads, row_labels)
        own_weights = None if weights is None else private_view(weights)
        self.examples = Examples(X if sparse else private_view(X), private_view(Y), own_weights)
        self._lay_out()

    def detach(self) -> None:
        self.examples = None
        if self.layout:
            job = self.layout.job
            job.X = job.Y = job.weights = job.order = job.plan.row_starts = job.plan.columns = None

    def run(self, steps: Steps) -> Report:
        layout = self.layout or self._lay_out()
        job = layout.job
        count = len(steps.table)
        job.order = private_view(steps.order)
        job.bounds = private_view(steps.bounds)
        job.table = private_view(steps.table)
        job.first_step = steps.first
        job.report = report = np.empty((count, job.block_count + 2))
        threads = self.shape.threads
        start = 0
        if threads > 1 and not self.fixed_threads:
            if self.work * count < WAKING_WORK:
                threads = 1
            elif self.work < SURELY_PARALLEL or self._has_few_rows():
                start = self.trial.run(self._take, count, self.work, threads)
                threads = threads if self.trial.threads_pay(self.work) else 1
        if start < count:
            self._take(start, count, threads)
        return Report(report[:, 0], report[:, 1], np.add.reduce(report[:, 2:], axis=1))

    def _has_few_rows(self) -> bool:
        """In a convolution, each position is a row."""
        return self.shape.batch < SURELY_PARALLEL_ROWS and not self.architecture.convolutions

    def _lay_out(self) -> StepLayout:
        if self.examples is None:
            raise RuntimeError("the stepper has no examples")
        if self.layout is None or self.layout.shape != self.shape:
            self.layout = StepLayout(self.architecture, self.variables, self.target, self.method, self.shape)
        X, Y, weights = self.examples
        job = self.layout.job
        job.X = attach_rows(job.plan, X, self.variables.dtype)
        job.Y = Y
        job.labelled = Y.dtype.kind == "i"
        job.weighted = weights is not None
        job.weights = weights
        return self.layout

    def _take(self, start: int, stop: int, threads: int) -> None:
        layout = self.layout
        assert layout is not None
        layout.prepare(start, stop, threads)
        # If this call is cut short a thread may outlive it, so the job is then left to that thread and never changed.
        self.layout = None

        def work(thread: int) -> None:
            self.kernel(ctypes.addressof(layout.job), thread)

        watch = self.work > LONG_STEP
        if threads == 1 and not watch:
            work(0)
        else:
            run_together(work, threads, layout.stop, watch)
        self.layout = layout
        if layout.stopped:
            raise NotFiniteError
