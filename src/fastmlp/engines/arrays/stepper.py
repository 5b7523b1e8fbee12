"""Training steps in array code."""

from dataclasses import astuple
from functools import partial

import numpy as np

from fastmlp.core.arrays import Inputs
from fastmlp.engines.arrays.backend import Backend
from fastmlp.engines.arrays.backpropagation import ArrayBatch, Backpropagation
from fastmlp.engines.arrays.scoring import quietly
from fastmlp.engines.contract import Examples, Method, NotFiniteError, Report, Steps
from fastmlp.formulas.augmentation import DRAWS, augmented
from fastmlp.formulas.distortion import NUMBERS_DRAWN, Geometry, Pixel, distorted
from fastmlp.formulas.draws import draw, dropout_factor, row_key, threshold
from fastmlp.formulas.namespace import Numbers
from fastmlp.formulas.optimizers import Settings, update
from fastmlp.layers import Architecture


class ArrayStepper:
    """`batch` and `totals` also work on a stack of steps: arrays, and a step's own numbers, then gain a first axis."""

    def __init__(self, architecture: Architecture, variables: Numbers, method: Method, xp: Backend) -> None:
        self.method = method
        self.xp = xp
        self.sizes = architecture.sizes
        self.channels = architecture.channels
        learning = frozenset(range(len(architecture.layers))) - method.frozen
        self.passes = Backpropagation(architecture, variables, xp, learning if method.batch_statistics else frozenset())
        self.moving = architecture.spans(method.frozen)
        self.is_weight = xp.zeros_like(self.passes.parameters)  # L2 and decay spare all else
        for slots in architecture.layer_slots:
            self.is_weight[slots["weights"].span] = 1

    def attach(self, examples: Examples, steps: int) -> None:
        self.examples = examples

    def detach(self) -> None:
        del self.examples

    def run(self, steps: Steps) -> Report:
        X, Y, weights = self.examples
        report = Report(*np.zeros((3, len(steps.table))))
        regularised = steps.regularised
        for step, (*settings, row_scale, strength) in enumerate(steps.table.tolist()):
            rows = steps.order[steps.bounds[step] : steps.bounds[step + 1]]
            counted = np.ones(len(rows))
            factors = row_scale * (counted if weights is None else weights[rows])
            batch = self.batch(X[rows], Y[rows], factors, counted, steps.first + step, strength)
            losses, gradient = self.passes.gradient(batch)
            report.losses[step], report.capped_losses[step] = self.totals(losses, factors)
            if not np.isfinite(report.losses[step]):
                raise NotFiniteError
            report.squares[step] = self.descend(gradient, Settings(*settings), regularised)
        return report

    @quietly
    def batch(
        self, X: Inputs, Y: Numbers, factors: Numbers, counted: Numbers, step: Numbers, strength: Numbers
    ) -> ArrayBatch:
        xp = self.xp
        targets = xp.one_hot(Y, self.channels) if Y.ndim == factors.ndim else Y
        kept = self.dropout_factors(step, factors.shape[-1])
        return ArrayBatch(self.distorted(X, step, strength), targets, xp.reals(factors), xp.reals(counted), kept)

    @quietly
    def totals(self, losses: Numbers, factors: Numbers) -> tuple[Numbers, Numbers]:
        """The step's loss, without and with the cap on each row's."""
        capped = self.xp.minimum(losses, self.method.loss_cap)
        return (losses * factors).sum(-1), (capped * factors).sum(-1)

    @quietly
    def descend(self, gradient: Numbers, settings: Settings, regularised: bool) -> Numbers:
        """Update the layers that are not frozen. Returns their Σ w² from before, if `regularised`."""
        if self.method.mask is not None:
            gradient *= self.method.mask
        squares = 0.0
        for span in self.moving:
            p = self.passes.parameters[span]
            state = self.method.state[:, span]
            own = settings
            if regularised:
                is_weight = self.is_weight[span]
                squares = squares + (p * is_weight) @ p
                own = settings._replace(l2=settings.l2 * is_weight, decay=settings.decay * is_weight)
            moved, new_state = update(self.xp, self.method.rule, p, gradient[span], tuple(state), own, regularised)
            for old, new in zip(state, new_state, strict=True):
                old[:] = new
            if moved is not None:
                p[:] = moved
        return squares

    def keys(self, step: Numbers, layer: int, rows: int) -> Numbers:
        return row_key(int(self.method.seed), step, layer, self.xp.arange(rows)[:, None])

    def dropout_factors(self, step: Numbers, rows: int) -> list[Numbers]:
        xp = self.xp
        factors = []
        for layer, rate in enumerate(self.method.dropout if any(self.method.dropout) else (), 1):
            keys = self.keys(step, layer, rows)
            units = xp.arange(self.sizes[layer])
            factors.append(xp.reals(dropout_factor(xp, keys, units, threshold(rate), 1 / (1 - rate))))
        return factors

    def distorted(self, X: Inputs, step: Numbers, strength: Numbers) -> Inputs:
        tables = self.method.distortion
        if tables is None:
            return X
        xp = self.xp
        keys = self.keys(step, 0, X.shape[-2])
        draws = [draw(keys, number) for number in range(NUMBERS_DRAWN + 2)]
        pushes = [tables.fields[each[..., 0] % len(tables.fields)] for each in draws[NUMBERS_DRAWN:]]
        pixel = Pixel._make([*tables.places, *pushes])
        drawn = [xp.reals(each) for each in draws[:NUMBERS_DRAWN]]
        size = Geometry(*tables.shape)
        X = distorted(xp, partial(xp.pick, xp.reals(X)), size, pixel, drawn, strength)
        if not self.method.augmentation:
            return X
        drawn = [xp.reals(draw(keys, number)) for number in DRAWS]
        amounts = [xp.reals(each) for each in astuple(self.method.augmentation)]
        return augmented(xp, partial(xp.pick, X), size, pixel, drawn, amounts)
