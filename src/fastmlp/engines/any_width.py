"""A network with no dense layer takes inputs of any width. Each width gets an engine on the same variables."""

from collections.abc import Callable
from functools import lru_cache

from fastmlp.core.arrays import Array, Inputs
from fastmlp.engines.contract import Engine, Examples, Method, Report, Stepper, Steps
from fastmlp.layers import Architecture
from fastmlp.layers.building import for_inputs

KEPT_WIDTHS = 8


class AnyWidthEngine:
    """`build` makes the engine of one width. The length of a flat row tells which is needed."""

    def __init__(self, architecture: Architecture, build: Callable[[Architecture], Engine]) -> None:
        self.architecture = architecture
        self._for_inputs = lru_cache(KEPT_WIDTHS)(lambda inputs: build(for_inputs(architecture, inputs)))
        self.parameters = self._for_inputs(architecture.sizes[0]).parameters

    def for_rows(self, X: Inputs) -> Engine:
        return self._for_inputs(X.shape[1])

    def predict(self, X: Inputs, threads: int | None = None) -> Array:
        return self.for_rows(X).predict(X, threads)

    def predict_plain(self, X: Array, threads: int | None = None) -> None:
        return None

    def activations(self, X: Inputs, threads: int | None = None) -> Array:
        return self.for_rows(X).activations(X, threads)

    def scored_outputs(self, X: Inputs, threads: int | None = None) -> Array:
        return self.for_rows(X).scored_outputs(X, threads)

    def input_gradient(self, X: Array, output: int, threads: int | None = None) -> Array:
        return self.for_rows(X).input_gradient(X, output, threads)

    def stepper(self, method: Method, threads: int | None) -> Stepper:
        return AnyWidthStepper(self, method, threads)


class AnyWidthStepper:
    def __init__(self, engine: AnyWidthEngine, method: Method, threads: int | None) -> None:
        self.engine = engine
        self.method = method
        self.threads = threads
        self.inputs = 0

    def attach(self, examples: Examples, steps: int) -> None:
        if examples.X.shape[1] != self.inputs:
            self.stepper = self.engine.for_rows(examples.X).stepper(self.method, self.threads)
            self.inputs = examples.X.shape[1]
        self.stepper.attach(examples, steps)

    def run(self, steps: Steps) -> Report:
        return self.stepper.run(steps)

    def detach(self) -> None:
        if self.inputs:
            self.stepper.detach()
