"""The compiled engine's front: forward passes here, and training steps in `stepper`."""

import ctypes
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.core.threads import allowed_threads, share_out
from fastmlp.engines.contract import Architecture, Method, NotFiniteError
from fastmlp.engines.cpu.layout import DENSE_KINDS, MemoryPlan
from fastmlp.engines.cpu.library import library
from fastmlp.engines.cpu.planning import attach_rows, fill_plan, is_readable
from fastmlp.engines.cpu.predictor_pool import PredictorPool
from fastmlp.engines.cpu.stepper import ROW_WORK, WAKING_WORK, CompiledStepper
from fastmlp.engines.cpu.targets import Target, host
from fastmlp.formulas.losses import PROJECTION, objective

BATCH_BYTES = 200_000  # a batch's activations should stay in the L2 cache,
MIN_ROWS, MAX_ROWS = 24, 240  # yet many rows must share each pass over weights that do not
FEW_ROWS = 8  # so few are better shared by units than by rows
MAX_BATCH_ELEMENTS = 2**23
POOL_FROM_BYTES = 2_000_000  # one core cannot read more weights than this fast enough
CHUNK_WORK = 2e8  # multiply-adds between two returns to Python
CHUNK_ELEMENTS = 2**20  # bounds the copy that rows of another type or order need


class ForwardRequest(NamedTuple):
    """What a forward pass is for."""

    first_output: int  # as in `MemoryPlan`
    scored: bool = False
    output: int = 0


class CompiledEngine:
    def __init__(self, architecture: Architecture, parameters: Array, target: Target | None = None) -> None:
        self.architecture, self.parameters, self.target = architecture, parameters, target or host()
        kernels = library(self.target, parameters.dtype.name)
        self.kernel = kernels.predict
        self.depth = len(architecture.activations)
        self.outputs = ForwardRequest(self.depth)
        self.row_work = parameters.size + ROW_WORK
        cached_rows = BATCH_BYTES // (sum(architecture.sizes) * parameters.itemsize)
        rows = cached_rows if parameters.nbytes < BATCH_BYTES else MAX_ROWS
        affordable = max(1, MAX_BATCH_ELEMENTS // sum(architecture.sizes[1:]))
        self.batch = min(max(rows - rows % MIN_ROWS, MIN_ROWS), MAX_ROWS, affordable)
        # Plans that no thread is using. A list's pop and append are atomic.
        self.idle: dict[tuple[ForwardRequest, bool], list[MemoryPlan]] = {}
        self.idle_plain: dict[np.dtype[Any], list[MemoryPlan]] = {dtype: [] for dtype in DENSE_KINDS}
        # The shapes that `predict_plain` takes, and the shapes of their results.
        inputs, outputs = architecture.sizes[0], architecture.sizes[-1]
        few = range(1, 1 + min(self.batch, max(FEW_ROWS, int(WAKING_WORK // self.row_work))))
        self.plain_shapes: dict[tuple[int, ...], tuple[int, ...]] = {(rows, inputs): (rows, outputs) for rows in few}
        if inputs > 1:
            self.plain_shapes[inputs,] = (outputs,)
        self.pool = PredictorPool(kernels) if parameters.nbytes > POOL_FROM_BYTES else None

    def predict_plain(self, X: Array, threads: int | None = None) -> Array | None:
        shape, idle = self.plain_shapes.get(X.shape), self.idle_plain.get(X.dtype)
        if shape is None or idle is None or X.strides[-1] != X.itemsize:
            return None
        out = np.empty(shape, self.parameters.dtype)
        if self.pool and threads is None and self.pool.predict(X, out, self._fill_plan):
            return out
        try:
            plan = idle.pop()
        except IndexError:
            plan = self._fill_plan(MemoryPlan())
            plan.kind = DENSE_KINDS.index(X.dtype)
        trouble = self.kernel(ctypes.addressof(plan), X, out)
        idle.append(plan)
        return None if trouble else out

    def predict(self, X: Inputs, threads: int | None = None) -> Array:
        return self._forward(X, self.outputs, self.architecture.sizes[-1], threads)

    def activations(self, X: Inputs, threads: int | None = None) -> Array:
        return self._forward(X, ForwardRequest(1), sum(self.architecture.sizes[1:]), threads)

    def scored_outputs(self, X: Inputs, threads: int | None = None) -> Array:
        return self._forward(X, ForwardRequest(self.depth, scored=True), self.architecture.sizes[-1], threads)

    def input_gradient(self, X: Array, output: int, threads: int | None = None) -> Array:
        return self._forward(X, ForwardRequest(0, scored=True, output=output), self.architecture.sizes[0], threads)

    def stepper(self, method: Method, threads: int | None) -> CompiledStepper:
        return CompiledStepper(self.architecture, self.parameters, self.target, method, threads)

    def _forward(self, X: Inputs, request: ForwardRequest, width: int, threads: int | None) -> Array:
        rows, inputs = X.shape
        out = np.empty((rows, width), self.parameters.dtype)
        dense = isinstance(X, np.ndarray)
        row_work = self.row_work if dense else self.row_work - inputs * self.architecture.sizes[1] + X.nnz // rows * 64
        if rows * row_work < WAKING_WORK or rows == 1:
            self._fill(X, out, request)
            return out
        threads = threads or allowed_threads()
        in_place = dense and is_readable(X)
        size = int(min(CHUNK_WORK // row_work, CHUNK_ELEMENTS // inputs if dense and not in_place else rows))
        size = min(max(size - size % self.batch, self.batch), -(-rows // threads))

        def fill_chunk(start: int) -> None:
            # The kernel copies the last rows that it is given, so it is given those after the chunk as well.
            self._fill(X[start : None if in_place else start + size], out[start : start + size], request)

        share_out(fill_chunk, range(0, rows, size), threads)
        return out

    def _fill(self, X: Inputs, out: Array, request: ForwardRequest) -> None:
        key = (request._replace(output=0), not isinstance(X, np.ndarray))
        idle = self.idle.setdefault(key, [])
        try:
            plan = idle.pop()
        except IndexError:
            plan = self._fill_plan(MemoryPlan(), 1, *key)
        plan.output = request.output
        trouble = self.kernel(ctypes.addressof(plan), attach_rows(plan, X, out.dtype), out)
        plan.row_starts = plan.columns = None
        idle.append(plan)
        if trouble:
            raise NotFiniteError

    def _fill_plan(
        self, plan: MemoryPlan, threads: int = 1, request: ForwardRequest | None = None, sparse: bool = False
    ) -> MemoryPlan:
        request = request or self.outputs
        architecture, batch, backward = self.architecture, self.batch, request.first_output == 0
        goal = objective(PROJECTION, architecture.activations[-1]) if backward else architecture.objective
        last = goal.activation if request.scored else architecture.activations[-1]
        fill_plan(
            plan, architecture, self.parameters, self.target, last, goal,
            batch=batch, sparse=sparse, backward_rows=batch * backward, threads=threads,
        )  # fmt: skip
        plan.in_order, plan.first_output = np.arange(batch, dtype=np.int64), request.first_output
        return plan
