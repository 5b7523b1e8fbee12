"""The compiled engine's front: forward passes here, and training steps in `stepper`."""

import ctypes
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array, Inputs, Shape
from fastmlp.core.threads import allowed_threads, share_out
from fastmlp.engines.contract import Method, NotFiniteError
from fastmlp.engines.cpu.layout import DENSE_KINDS, MemoryPlan
from fastmlp.engines.cpu.library import library
from fastmlp.engines.cpu.plans.arena import ceil_divide
from fastmlp.engines.cpu.plans.memory import fill_plan
from fastmlp.engines.cpu.plans.request import PlanRequest
from fastmlp.engines.cpu.plans.rows import attach_rows, is_readable, private_view
from fastmlp.engines.cpu.predictor_pool import PredictorPool
from fastmlp.engines.cpu.stepper import WAKING_WORK, CompiledStepper
from fastmlp.engines.cpu.targets import Target, host
from fastmlp.engines.work import ROW_WORK
from fastmlp.formulas.losses import PROJECTION, objective
from fastmlp.layers import Architecture

BATCH_BYTES = 200_000  # a batch's activations should stay in the L2 cache,
MIN_ROWS = 24  # yet many rows must share each pass over weights that do not
MAX_ROWS = 240
FEW_ROWS = 8  # so few are better shared by units than by rows
MAX_BATCH_ELEMENTS = 2**23
POOL_FROM_BYTES = 2_000_000  # one core cannot read more weights than this fast enough
CHUNK_WORK = 2e8  # multiply-adds between two returns to Python
MAX_CONVOLUTION_WORK = 2e9  # of a batch
CHUNK_ELEMENTS = 2**20  # bounds the copy that rows of another type or order need
SPARSE_ENTRY_WORK = 64


class ForwardRequest(NamedTuple):
    """What a forward pass is for."""

    first_output: int  # as in `MemoryPlan`
    scored: bool = False
    output: int = 0


class CompiledEngine:
    def __init__(self, architecture: Architecture, variables: Array, target: Target | None = None) -> None:
        self.architecture = architecture
        self.variables = private_view(variables)
        self.parameters = variables[: architecture.n_parameters]
        self.target = target or host()
        kernels = library(self.target, variables.dtype.name, architecture.convolutions > 0)
        self.kernel = kernels.predict
        self.depth = len(architecture.layers)
        self.outputs = ForwardRequest(self.depth)
        self.row_work = architecture.work + ROW_WORK
        self.batch = _batch_rows(architecture, variables.itemsize)
        # Plans that no thread is using. A list's pop and append are atomic.
        self.idle: dict[tuple[ForwardRequest, bool], list[MemoryPlan]] = {}
        self.idle_plain: dict[np.dtype[Any], list[MemoryPlan]] = {dtype: [] for dtype in DENSE_KINDS}
        self.plain_shapes = self._plain_shapes()
        self.picture_shapes = self._picture_shapes()
        pooled = _dense_bytes(architecture, variables.itemsize) > POOL_FROM_BYTES
        self.pool = PredictorPool(kernels) if pooled else None

    def predict_plain(self, X: Array, threads: int | None = None) -> Array | None:
        shape = self.plain_shapes.get(X.shape)
        if shape is None and X.shape in self.picture_shapes:
            X = X.reshape(self.picture_shapes[X.shape])
            shape = self.plain_shapes[X.shape]
        idle = self.idle_plain.get(X.dtype)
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
        return CompiledStepper(self.architecture, self.variables, self.target, method, threads)

    def _plain_shapes(self) -> dict[Shape, Shape]:
        """The shapes that `predict_plain` takes, and the shapes of their results."""
        inputs = self.architecture.sizes[0]
        outputs = self.architecture.sizes[-1]
        few = 1 if self.architecture.convolutions else FEW_ROWS
        most = min(self.batch, max(few, int(WAKING_WORK // self.row_work)))
        shapes: dict[Shape, Shape] = {(rows, inputs): (rows, outputs) for rows in range(1, most + 1)}
        if inputs > 1:
            shapes[inputs,] = (outputs,)
        return shapes

    def _picture_shapes(self) -> dict[Shape, Shape]:
        """Those of a picture or a few, each with the plain shape of the same rows."""
        picture = self.architecture.shapes[0]
        if len(picture) == 1 or min(picture[:-1]) == 1:  # a side of 1 could be taken for a number of rows
            return {}
        forms = [picture, picture[:-1]] if picture[-1] == 1 else [picture]
        return {(*flat[:-1], *form): flat for flat in self.plain_shapes for form in forms}

    def _forward(self, X: Inputs, request: ForwardRequest, width: int, threads: int | None) -> Array:
        dense = isinstance(X, np.ndarray)
        X = private_view(X) if dense else X
        rows, inputs = X.shape
        if inputs != self.architecture.sizes[0]:  # the kernels would read past the rows
            raise ValueError(f"X has shape {X.shape}, but the network takes (rows, {self.architecture.sizes[0]})")
        out = np.empty((rows, width), self.parameters.dtype)
        row_work = self.row_work
        if not dense:
            row_work += X.nnz // rows * SPARSE_ENTRY_WORK - self.architecture.layers[0].work
        if rows * row_work < WAKING_WORK or rows == 1:
            self._fill(X, out, request)
            return out
        threads = threads or allowed_threads()
        in_place = dense and is_readable(X)
        size = int(min(CHUNK_WORK // row_work, CHUNK_ELEMENTS // inputs if dense and not in_place else rows))
        size = min(max(size - size % self.batch, self.batch), ceil_divide(rows, threads))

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
        architecture = self.architecture
        backward = request.first_output == 0
        goal = objective(PROJECTION, architecture.activations[-1]) if backward else architecture.objective
        last = goal.activation if request.scored else architecture.activations[-1]
        wanted = PlanRequest(
            architecture, self.variables, self.target, last, goal, self.batch, request.first_output,
            architecture.positions, sparse, threads, backward_rows=self.batch * backward,
        )  # fmt: skip
        fill_plan(plan, wanted)
        plan.in_order = np.arange(self.batch, dtype=np.int64)
        return plan


def _dense_bytes(architecture: Architecture, itemsize: int) -> int:
    return (architecture.n_parameters - architecture.offsets[architecture.convolutions]) * itemsize


def _batch_rows(architecture: Architecture, itemsize: int) -> int:
    convolutions = architecture.convolutions
    cached_rows = BATCH_BYTES // (sum(architecture.sizes[convolutions:]) * itemsize)
    rows = cached_rows if _dense_bytes(architecture, itemsize) < BATCH_BYTES else MAX_ROWS
    affordable = MAX_BATCH_ELEMENTS // sum(architecture.sizes[0 if convolutions else 1 :])
    if convolutions:
        affordable = min(affordable, int(MAX_CONVOLUTION_WORK // architecture.work))
    return max(1, min(max(rows - rows % MIN_ROWS, MIN_ROWS), MAX_ROWS, affordable))
