"""Training steps on tensors, many to a launch.

A graph repeats fixed operations on fixed memory. So all that differs between steps is first put into `StaticBuffers`.
The examples themselves are outside the graphs, and attaching others needs no new capture.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fastmlp.core.arrays import Array
from fastmlp.engines.arrays.backpropagation import ArrayBatch
from fastmlp.engines.arrays.engine import ArrayEngine
from fastmlp.engines.arrays.stepper import ArrayStepper
from fastmlp.engines.contract import (
    STEP_COLUMNS,
    Examples,
    Method,
    NotFiniteError,
    Report,
    Steps,
)
from fastmlp.engines.gpu.backend import TorchBackend
from fastmlp.engines.gpu.data import DeviceExamples, fetch, send
from fastmlp.engines.gpu.devices import Device, open_device
from fastmlp.formulas.optimizers import Settings
from fastmlp.layers import Architecture

MAX_STEPS = 32  # in one graph: more would take longer to capture than they save
BUFFER_VALUES = 2**22  # steps × rows × units of one graph, unless a single step has more


class TorchEngine(ArrayEngine):
    """Trains on the device. The variables live on the host, which also does the predicting."""

    def __init__(self, architecture: Architecture, variables: Array, device: str) -> None:
        super().__init__(architecture, variables)
        self.device = device

    def stepper(self, method: Method, threads: int | None) -> "TorchStepper":
        return TorchStepper(self.architecture, self.variables, method, open_device(self.device))


class StaticBuffers:
    """The rows, numbers and results of up to `steps` steps, in memory that never moves."""

    def __init__(self, examples: DeviceExamples, sizes: tuple[int, ...], batch: int) -> None:
        self.batch = batch
        self.steps = _power_of_two(min(MAX_STEPS, BUFFER_VALUES // (batch * sum(sizes))))
        self.X = examples.X.values.new_empty(self.steps, batch, sizes[0])
        self.Y = examples.Y.new_empty(self.steps, batch, *examples.Y.shape[1:])
        doubles = partial(torch.zeros, dtype=torch.float64, device=self.Y.device)
        self.weights = doubles(self.steps, batch)
        self.counted = doubles(self.steps, batch)
        self.table = doubles(self.steps, len(STEP_COLUMNS) + 1)  # and last the step's number
        self.report = doubles(len(Report._fields), self.steps)

    def fits(self, examples: DeviceExamples, batch: int) -> bool:
        types = (self.X.dtype, self.Y.dtype) == (examples.X.values.dtype, examples.Y.dtype)
        return batch <= self.batch and types and self.Y.shape[2:] == examples.Y.shape[1:]

    def loads(self, count: int) -> Iterator[slice]:
        """Cut steps into loads of powers of two, so that a few graphs serve any number."""
        start = 0
        while start < count:
            stop = start + _power_of_two(min(self.steps, count - start))
            yield slice(start, stop)
            start = stop

    def fill(self, examples: DeviceExamples, rows: Tensor, counted: Tensor, table: Tensor) -> None:
        count = len(table)
        examples.X.gather(rows.flatten(), self.X[:count].flatten(0, 1))
        torch.index_select(examples.Y, 0, rows.flatten(), out=self.Y[:count].flatten(0, 1))
        self.counted[:count] = counted
        self.weights[:count] = counted if examples.weights is None else counted * examples.weights[rows]
        self.table[:count] = table


class TorchStepper:
    def __init__(self, architecture: Architecture, variables: Array, method: Method, device: Device) -> None:
        self.architecture = architecture
        self.dtype = variables.dtype
        self.method = method
        self.device = device
        self.buffers: StaticBuffers | None = None
        self.examples: DeviceExamples | None = None
        with device.turn():
            flat = send(variables, device.place)
            moved = _sent(method, device.place)
            xp = TorchBackend(flat.dtype, method.bfloat16, device.place, device.multiplies_bfloat16)
            self.arrays = ArrayStepper(architecture, flat, moved, xp)
        # What the caller may read and change between runs, beside its copy on the device.
        self.mirrored: list[tuple[Array, Any]] = [(variables, flat), (method.state, moved.state)]

    def attach(self, examples: Examples, steps: int) -> None:
        self.detach()  # so that the device need not hold both
        batch = min(self.method.batch_size, len(examples.Y))
        with self.device.turn():
            self.examples = DeviceExamples(examples, self.device.place, self.dtype, self.architecture.input_scale)
            if self.buffers is None or not self.buffers.fits(self.examples, batch):
                self.device.forget()
                self.buffers = StaticBuffers(self.examples, self.architecture.sizes, batch)

    def detach(self) -> None:
        self.examples = None

    def run(self, steps: Steps) -> Report:
        assert self.examples is not None and self.buffers is not None
        with self.device.turn():
            if not self.examples.finite:
                raise NotFiniteError
            for host, copy in self.mirrored:
                copy.copy_(torch.from_numpy(host))
            report = Report(*fetch(self._launch(steps, self.examples, self.buffers)))
            if not np.isfinite(report.losses).all():
                raise NotFiniteError
            for host, copy in self.mirrored:
                torch.from_numpy(host).copy_(copy)
        return report

    def _launch(self, steps: Steps, examples: DeviceExamples, buffers: StaticBuffers) -> Tensor:
        """Queue all the steps, and return their report."""
        count = len(steps.table)
        regularised = steps.regularised
        table = send(np.column_stack([steps.table, steps.first + np.arange(count)]), self.device.place, np.float64)
        rows, counted = examples.batches(steps.order, steps.bounds, buffers.batch)
        report = buffers.report.new_empty(len(buffers.report), count)
        for load in buffers.loads(count):
            length = load.stop - load.start
            buffers.fill(examples, rows[load], counted[load], table[load])
            self.device.launch((length, regularised), partial(self._take, buffers, length, regularised))
            report[:, load] = buffers.report[:, :length]
        return report

    def _take(self, buffers: StaticBuffers, count: int, regularised: bool) -> None:
        """What a graph holds. Whatever does not depend on the weights is done for all its steps at once."""
        arrays = self.arrays
        table = buffers.table[:count]
        *settings, _, strengths, _ = arrays.xp.reals(table).T
        factors = table[:, STEP_COLUMNS.index("row_scale"), None] * buffers.weights[:count]
        numbers = table[:, -1, None, None].long()
        rows = buffers.X[:count], buffers.Y[:count]
        stack = arrays.batch(*rows, factors, buffers.counted[:count], numbers, strengths[:, None, None])
        losses = []
        squares = []
        for step in range(count):
            kept = [each[step] for each in stack.kept]
            batch = ArrayBatch(stack.X[step], stack.Y[step], stack.row_factors[step], stack.counted[step], kept)
            row_losses, gradient = arrays.passes.gradient(batch)
            losses.append(row_losses)
            squares.append(arrays.descend(gradient, Settings(*(column[step] for column in settings)), regularised))
        buffers.report[0, :count], buffers.report[1, :count] = arrays.totals(torch.stack(losses), factors)
        buffers.report[2, :count] = torch.stack(squares) if regularised else arrays.xp.reals(0)


def _sent(method: Method, place: torch.device) -> Method:
    """The method with tensors for its arrays."""
    fields: dict[str, Any] = {"state": send(method.state, place)}
    if method.mask is not None:
        fields["mask"] = send(method.mask, place)
    if method.distortion:
        tables: dict[str, Any] = {name: send(getattr(method.distortion, name), place) for name in ("places", "fields")}
        fields["distortion"] = method.distortion._replace(**tables)
    return method._replace(**fields)


def _power_of_two(most: int) -> int:
    return 1 << max(1, most).bit_length() - 1
