"""A network and its training as the explorer's form has them, and the Python that repeats a run.

Examples
--------
>>> from fastmlp.insight import points
>>> Design([4], "tanh", "softmax", "cross_entropy", "adam", 0.01, 16).start(points.made("xor")).net.sizes
(2, 4, 2)
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from fastmlp.core import checks
from fastmlp.formulas.optimizers import Optimizer
from fastmlp.insight.datasets import TrainingData
from fastmlp.insight.descent import affordable_examples
from fastmlp.insight.stepwise import Stepwise
from fastmlp.layers import Conv
from fastmlp.network import Network
from fastmlp.training import named_optimizer

MAX_LAYERS = 8
MAX_NEURONS = 2048
MAX_CONV_LAYERS = 4
MAX_FILTERS = 128
MAX_FILTER_SIZE = 7
MAX_PARAMETERS = 5_000_000
MAX_BATCH = 10_000
MAX_BATCH_VALUES = 2**27  # of all layers together
MAX_EPOCHS = 1_000_000
POOL = 2
TRIAL_FACTORS = [10 ** (-power / 2) for power in range(1, 13)]
TRIAL_STEPS = 300
TRIAL_WORK = 2e9  # multiply-adds forward
LEARNED = 0.8  # of the first cost


@dataclass(frozen=True)
class Design:
    """`conv` lists the filters of each convolutional layer, which come before the `hidden` ones.

    They pool by 2, and they normalise, as bright photos would otherwise kill half of their ReLUs.
    """

    hidden: Sequence[int]
    activation: str
    output: str
    loss: str
    optimizer: str
    rate: float
    batch_size: int
    seed: int = 0
    init: str | float = "scaled"
    conv: Sequence[int] = ()
    filter_size: int = 5

    def __post_init__(self) -> None:
        checks.whole_number("the number of hidden layers", len(self.hidden), least=0, most=MAX_LAYERS)
        checks.whole_number("the number of convolutional layers", len(self.conv), least=0, most=MAX_CONV_LAYERS)
        for size in self.hidden:
            checks.whole_number("a layer's size", size, most=MAX_NEURONS)
        for filters in self.conv:
            checks.whole_number("the number of filters", filters, most=MAX_FILTERS)
        checks.whole_number("the filter size", self.filter_size, most=MAX_FILTER_SIZE)
        checks.whole_number("the batch size", self.batch_size, most=MAX_BATCH)
        checks.whole_number("the seed", self.seed, least=0)
        if not isinstance(self.rate, int | float) or not 0 < self.rate < math.inf:
            raise ValueError("the rate must be a number above 0")

    def start(self, data: TrainingData) -> Stepwise:
        net = Network(**self._network_options(data), input_scale=data.input_scale)
        values = min(self.batch_size, len(data.Y)) * sum(net.sizes[1:])
        checks.whole_number("the number of values that a batch gives in all layers", values, most=MAX_BATCH_VALUES)
        return Stepwise(net, data.X, data.Y, optimizer=self._optimizer(), batch_size=self.batch_size)

    def working_rate(self, data: TrainingData) -> float | None:
        """The lower rate that does best in a short trial, if any of them learns."""
        net = self.start(data).net
        examples = affordable_examples(net, data.X, data.Y)
        steps = max(10, min(TRIAL_STEPS, int(TRIAL_WORK / (self.batch_size * net.architecture.work))))
        least_cost = LEARNED * net.mean_loss(examples)
        best = None
        for rate in (float(f"{self.rate * factor:.0e}") for factor in TRIAL_FACTORS):
            trial = replace(self, rate=rate).start(data)
            trial.advance(steps)
            cost = math.inf if trial.has_blown_up else trial.cost(examples)
            if cost < least_cost:
                least_cost = cost
                best = rate
            elif best:
                break
        return best

    def python(self, data: TrainingData, source: str, steps: int, epoch_steps: int) -> str:
        """`source` is the code that sets `data`. Every value is written by `repr`, so that text stays text."""
        imports = "import fastmlp\n" + ("from fastmlp import Conv\n" if self.conv else "")
        options = "".join(f"    {name}={value!r},\n" for name, value in self._network_options(data).items())
        arguments = f"net, data.X, data.Y, optimizer=optimizer, batch_size={self.batch_size}"
        training = f"fastmlp.train({arguments}, epochs={steps // epoch_steps})"
        if steps % epoch_steps:
            imports += "from fastmlp.insight.stepwise import Stepwise  # stops in the middle of an epoch\n"
            training = f"Stepwise({arguments}).advance({steps})"
        lines = [
            imports + source,
            f"net = fastmlp.Network(\n{options}    input_scale=data.input_scale,\n)",
            f"optimizer = fastmlp.{self._optimizer()!r}",
            training,
            "fastmlp.save(data.model(net), 'model.safetensors')\n",
        ]
        return "\n".join(lines)

    def _optimizer(self) -> Optimizer:
        return named_optimizer(self.optimizer, self.rate)

    def _network_options(self, data: TrainingData) -> dict[str, Any]:
        if self.output not in outputs_for(data):
            raise ValueError(f"the output for this data must be {' or '.join(outputs_for(data))}")
        first, width = self._first_layers(data)
        parameters = 0
        for size in (*self.hidden, data.outputs):
            parameters += (width + 1) * size
            width = size
        checks.whole_number("the number of parameters", parameters, most=MAX_PARAMETERS)
        functions = {"activation": self.activation, "output_activation": self.output, "loss": self.loss}
        return {"sizes": [*first, *self.hidden, data.outputs], **functions, "init": self.init, "seed": self.seed}

    def _first_layers(self, data: TrainingData) -> tuple[list[Any], int]:
        """The sizes before the dense layers, and the number of values that they give. Small maps get small filters."""
        if not self.conv:
            return [data.X.shape[1]], data.X.shape[1]
        if not data.spec:
            raise ValueError("convolutional layers need pictures")
        height, width, channels = (*data.spec.shape, 1)[:3]
        sizes: list[Any] = [(height, width, channels)]
        for filters in self.conv:
            side = min(height, width)
            pool = min(POOL, side)
            sizes.append(Conv(filters, self.filter_size if self.filter_size <= side else 3, pool=pool, normalize=True))
            height //= pool
            width //= pool
        return sizes, height * width * self.conv[-1]


def outputs_for(data: TrainingData) -> list[str]:
    return ["softmax", "sigmoid"] if data.classifies else ["identity"]


def losses_for(data: TrainingData) -> list[str]:
    return ["cross_entropy", "quadratic"] if data.classifies else ["quadratic", "absolute", "huber"]
