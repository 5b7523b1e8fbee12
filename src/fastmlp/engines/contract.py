"""What the layers above hand to an engine, and what they can ask of it."""

import math
from typing import NamedTuple, Protocol

from fastmlp.core.arrays import Array, Inputs
from fastmlp.formulas.augmentation import Augmentation
from fastmlp.formulas.optimizers import Rule, Settings
from fastmlp.layers import Architecture


class Examples(NamedTuple):
    """Checked training data, in flat rows. `Y` holds an int64 class index for each row, or a row of real targets.

    If the network ends in a convolution, a row has an index for each position. For the CTC loss it has its labels
    instead, filled up with blanks. `weights` are the rows' sample weights.

    Examples
    --------
    >>> from fastmlp import Network
    >>> Network([2, 3]).examples(X=[[1, 2]], Y=[2]).Y
    array([2])
    """

    X: Inputs
    Y: Array
    weights: Array | None = None


class Distortion(NamedTuple):
    """For dense rows that are pictures. Both tables have a column for each input, and the network's type."""

    shape: tuple[int, int, int]  # height, width, channels
    places: Array  # three rows: x and y from the centre, and the channel
    fields: Array  # smooth random pushes, of which each picture draws two


class Method(NamedTuple):
    """How steps are taken, for the length of a run."""

    rule: Rule
    state: Array  # (rule.states, parameters)
    batch_size: int
    dropout: tuple[float, ...]  # a rate for each hidden layer
    frozen: frozenset[int] = frozenset()
    mask: Array | None = None  # flat, 1 where a parameter may move
    seed: int = 0
    bfloat16: bool = False
    loss_cap: float = math.inf  # on a row's loss in `Report.capped_losses`
    distortion: Distortion | None = None
    augmentation: Augmentation = Augmentation()  # needs the tables of `distortion`
    batch_statistics: bool = True  # whether layers that are not frozen normalise by each batch, or by their averages


# The columns of `Steps.table`: the optimizer's settings, the factor on each row's gradient, and a strength.
STEP_COLUMNS = (*Settings._fields, "row_scale", "distortion")


class Steps(NamedTuple):
    """Consecutive steps: step i takes the rows `order[bounds[i]:bounds[i + 1]]`."""

    order: Array
    bounds: Array
    table: Array
    first: int  # steps taken before these, which keys the random draws

    @property
    def regularised(self) -> bool:
        """Whether any of them has L2 or weight decay."""
        return bool(self.table[:, [STEP_COLUMNS.index("l2"), STEP_COLUMNS.index("decay")]].any())


class Report(NamedTuple):
    """For each step, before its update: Σ row_scale · weight · loss over its rows, and Σ w² if it has L2."""

    losses: Array
    capped_losses: Array
    squares: Array


class NotFiniteError(ArithmeticError):
    """An engine met NaN or infinity in the inputs or in the loss. The caller finds out which."""


class Stepper(Protocol):
    """Takes steps on the examples that are attached to it, for a run of about `steps`.

    Between two calls of `run`, the variables and `Method.state` are the caller's to read and to change, and other
    examples may be attached. A stepper may work on a copy of the examples, so changed ones must be attached again.
    """

    def attach(self, examples: Examples, steps: int) -> None: ...
    def run(self, steps: Steps) -> Report: ...
    def detach(self) -> None: ...


class Engine(Protocol):
    """Works in place on a network's flat vector of variables, which must come from `padded_zeros`."""

    architecture: Architecture
    parameters: Array

    def predict(self, X: Inputs, threads: int | None = None) -> Array:
        """The last layer's activations."""

    def predict_plain(self, X: Array, threads: int | None = None) -> Array | None:
        """`predict` for a few rows that nobody has checked, or None unless they are plainly fine.

        Checking and planning would take longer than a small network does.
        """

    def activations(self, X: Inputs, threads: int | None = None) -> Array:
        """Each layer's activations side by side, without the input."""

    def scored_outputs(self, X: Inputs, threads: int | None = None) -> Array:
        """What the objective scores: z for a fused or softmax output, and a otherwise."""

    def input_gradient(self, X: Array, output: int, threads: int | None = None) -> Array:
        """The derivative of one output with respect to each input."""

    def stepper(self, method: Method, threads: int | None) -> Stepper: ...
