"""A network and its training as the explorer's form has them, and the Python that repeats a run."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from fastmlp.core import checks
from fastmlp.formulas.optimizers import SGD, Adam, AdamW, Optimizer
from fastmlp.insight.datasets import Dataset, TableData
from fastmlp.insight.stepwise import Stepwise
from fastmlp.network import Network

MAX_LAYERS, MAX_NEURONS, MAX_PARAMETERS = 8, 2048, 5_000_000
MAX_BATCH, MAX_EPOCHS = 10_000, 1_000_000
OPTIMIZERS: dict[str, tuple[type[Optimizer], dict[str, Any]]] = {
    "sgd": (SGD, {}),
    "momentum": (SGD, {"momentum": 0.9}),
    "nesterov": (SGD, {"momentum": 0.9, "nesterov": True}),
    "adam": (Adam, {}),
    "adamw": (AdamW, {}),
}


@dataclass(frozen=True)
class Design:
    hidden: list[int]
    activation: str
    output: str
    loss: str
    optimizer: str
    rate: float
    batch_size: int
    seed: int = 0
    init: str | float = "scaled"

    def __post_init__(self) -> None:
        checks.whole_number("the number of hidden layers", len(self.hidden), least=0, most=MAX_LAYERS)
        for size in self.hidden:
            checks.whole_number("a layer's size", size, most=MAX_NEURONS)
        checks.whole_number("the batch size", self.batch_size, most=MAX_BATCH)
        checks.whole_number("the seed", self.seed, least=0)
        if not isinstance(self.rate, int | float) or not 0 < self.rate < math.inf:
            raise ValueError("the rate must be a number above 0")

    def _network_options(self, data: Dataset) -> dict[str, Any]:
        sizes = [data.X.shape[1], *self.hidden, data.outputs]
        count = sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))
        checks.whole_number("the number of parameters", count, most=MAX_PARAMETERS)
        if self.output not in outputs_for(data):
            raise ValueError(f"the output for this data must be {' or '.join(outputs_for(data))}")
        functions = {"activation": self.activation, "output_activation": self.output, "loss": self.loss}
        return {"sizes": sizes, **functions, "init": self.init, "seed": self.seed}

    def start(self, data: Dataset) -> tuple[Network, Stepwise]:
        net = Network(**self._network_options(data), input_scale=data.input_scale)
        kind, settings = checks.choose("optimizer", self.optimizer, OPTIMIZERS)
        return net, Stepwise(net, data.X, data.Y, optimizer=kind(self.rate, **settings), batch_size=self.batch_size)

    def python(self, data: Dataset, source: str, steps: int, epoch_steps: int) -> str:
        """`source` is the code that sets `data`. Every value is written by `repr`, so that text stays text."""
        kind, settings = checks.choose("optimizer", self.optimizer, OPTIMIZERS)
        optimizer = ", ".join([repr(self.rate), *_keywords(settings)])
        arguments = f"net, data.X, data.Y, optimizer=fastmlp.{kind.__name__}({optimizer}), batch_size={self.batch_size}"
        imports, training = "import fastmlp\n", f"fastmlp.train({arguments}, epochs={steps // epoch_steps})"
        if steps % epoch_steps:
            imports += "from fastmlp.insight.stepwise import Stepwise  # stops in the middle of an epoch\n"
            training = f"Stepwise({arguments}).advance({steps})"
        options = "".join(f"    {each},\n" for each in _keywords(self._network_options(data)))
        network = f"net = fastmlp.Network(\n{options}    input_scale=data.input_scale,\n)"
        return f"{imports}{source}\n{network}\n{training}\nfastmlp.save(data.model(net), 'model.safetensors')\n"


def outputs_for(data: Dataset) -> list[str]:
    """A table model's outputs are its probabilities, so they must add up to 1."""
    if data.classes is None:
        return ["identity"]
    return ["softmax"] if isinstance(data, TableData) else ["softmax", "sigmoid"]


def losses_for(data: Dataset) -> list[str]:
    return ["quadratic", "absolute", "huber"] if data.classes is None else ["cross_entropy", "quadratic"]


def _keywords(values: dict[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in values.items()]
