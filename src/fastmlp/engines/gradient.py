"""The cost and its gradient over a whole data set, in memory that does not grow with the rows."""

import math

import numpy as np

from fastmlp.core.arrays import Array, padded_zeros
from fastmlp.engines.contract import STEP_COLUMNS, Engine, Examples, Method, Steps
from fastmlp.formulas.optimizers import RULES

ROWS_AT_ONCE = 1024
ELEMENTS_AT_ONCE = 2**24
WORK_AT_ONCE = 1e9  # multiply-adds


class FullGradient:
    """Training steps whose rule only adds up the gradient. Call it again after the parameters change."""

    def __init__(self, engine: Engine, examples: Examples, threads: int | None, loss_cap: float = math.inf) -> None:
        architecture = engine.architecture
        rows = len(examples.Y)
        held = sum(architecture.sizes[0 if isinstance(examples.X, np.ndarray) else 1 :])
        batch = min(rows, ROWS_AT_ONCE, max(1, ELEMENTS_AT_ONCE // held))
        self.total = padded_zeros(architecture.n_parameters, engine.parameters.dtype)
        method = Method(RULES["accumulate"], self.total[None], batch, (), loss_cap=loss_cap, batch_statistics=False)
        self.stepper = engine.stepper(method, threads)
        self.stepper.attach(examples, -(-rows // batch))
        bounds = np.append(np.arange(0, rows, batch), rows)
        table = np.zeros((len(bounds) - 1, len(STEP_COLUMNS)))
        table[:, STEP_COLUMNS.index("row_scale")] = 1 / (rows if examples.weights is None else examples.weights.sum())
        order = np.arange(rows)
        steps = max(1, int(WORK_AT_ONCE // (batch * architecture.work)))
        self.calls = [
            Steps(order, bounds[start : start + steps + 1], table[start : start + steps], 0)
            for start in range(0, len(table), steps)
        ]

    def __call__(self) -> tuple[float, Array]:
        """The gradient is overwritten by the next call."""
        self.total.fill(0)
        return float(sum(self.stepper.run(steps).capped_losses.sum() for steps in self.calls)), self.total
