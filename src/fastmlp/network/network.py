"""The mathematical object: layers of σ(Wa + b), and a loss."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from fastmlp.cluster.partitions import is_dask, map_rows
from fastmlp.core import checks
from fastmlp.core.arrays import Array, Inputs, pin, pins
from fastmlp.engines.arrays.backend import Backend
from fastmlp.engines.arrays.scoring import score
from fastmlp.engines.contract import Examples, NotFiniteError
from fastmlp.engines.gradient import FullGradient
from fastmlp.formulas.activations import Activation
from fastmlp.formulas.losses import Loss
from fastmlp.layers import Architecture, Conv
from fastmlp.layers.building import build_architecture, for_inputs
from fastmlp.layers.initializers import Initializer, initializer
from fastmlp.network.examples import CheckedExamples, checked_examples
from fastmlp.network.gradient import Gradient
from fastmlp.network.notebook import architectures_html
from fastmlp.network.rows import checked_rows, is_one_row
from fastmlp.network.variables import NetworkVariables

SCORED_AT_ONCE = 2**18  # outputs
BUILT_WITH = frozenset({"activation", "activations", "output_activation", "loss", "init", "seed", "input_scale"})


class Network(NetworkVariables):
    """Layers of σ(Wa + b), dense or convolutional, and a loss. Call it on rows to get their outputs.

    Parameters
    ----------
    sizes : first the input: a width, a picture's (height, width, channels) or a signal's (length, channels).
        Then the layers: any `Conv`, and after those the widths of the dense ones. A network that ends in a `Conv`
        answers at each position, and takes inputs of any width.
    activation : the hidden layers', or a list with one for every layer.
    output_activation : the last layer's. By default the loss picks it.
    loss : "quadratic", "cross_entropy", "absolute", "poisson", "ctc", or a `Loss` such as `huber(1)`.
    init : "scaled", "glorot", "normal", "zeros", a standard deviation, or a function
        `(rng, shape, activation) -> (W, b)`.
    seed : decides the starting weights, and the order of the rows in each later `train`.
    dtype : float32 or float64.
    input_scale : multiplies the inputs as they are read.

    Examples
    --------
    >>> net = Network([2, 3, 1], "tanh", seed=0)
    >>> net(np.zeros((5, 2))).shape
    (5, 1)
    >>> net.n_parameters
    13
    """

    def __init__(
        self,
        sizes: Sequence[int | Sequence[int] | Conv],
        activation: str | Activation | Sequence[str | Activation] = "relu",
        *,
        output_activation: str | Activation | None = None,
        loss: str | Loss = "quadratic",
        init: str | float | Initializer = "scaled",
        seed: int | None = None,
        dtype: DTypeLike = np.float32,
        input_scale: float = 1.0,
    ) -> None:
        super().__init__(build_architecture(sizes, activation, output_activation, loss, input_scale), dtype)
        self.rng = np.random.default_rng(seed)  # goes on to seed each call of `train`
        draw = initializer(init)
        for W, b, sigma in zip(self.weights, self.biases, self._architecture.activations, strict=True):
            W[:], b[:] = draw(self.rng, W.shape, sigma)
        for ones in (*self.scales, *self.variances):
            ones[:] = 1

    @classmethod
    def from_architecture(cls, architecture: Architecture, variables: Array) -> Self:
        """A network that holds a copy of these variables.

        Parameters
        ----------
        architecture : its layers and loss.
        variables : a flat vector of float32 or float64, laid out as the architecture's slots say.

        Returns
        -------
        The network, with no masks and no frozen layers.

        Examples
        --------
        >>> net = Network([2, 3, 1], seed=0)
        >>> twin = Network.from_architecture(net.architecture, net.variables)
        >>> bool(twin([1, 2]) == net([1, 2]))
        True
        """
        net = cls(
            architecture.specs,
            architecture.activations,
            loss=architecture.loss,
            init="zeros",
            seed=0,
            dtype=variables.dtype,
            input_scale=architecture.input_scale,
        )
        net.variables = variables
        return net

    def __call__(self, X: Any, *, threads: int | None = None) -> Array:
        """The last layer's values.

        Parameters
        ----------
        X : rows, flat or in the input's shape, or one such row. A picture of one channel needs no axis for it.
        threads : how many to use. By default the work decides.

        Returns
        -------
        An array with the outputs of each row, or of the one row.

        Examples
        --------
        >>> Network([2, 1], init="zeros")([3, 4])
        array([0.], dtype=float32)
        """
        if type(X) is np.ndarray:
            _pinned = pin(X)
            # A view is ours alone, so no other thread can reshape it under the kernel.
            outputs = self.engine.predict_plain(X.view(), checks.threads(threads))
            if outputs is not None:
                return outputs
        if is_dask(X):
            return map_rows(self, "__call__", X)  # type: ignore[no-any-return]

        def predict(rows: Inputs, at_width: Architecture, threads: int | None) -> list[Array]:
            return [self.engine.predict(rows, threads).reshape(-1, *at_width.shapes[-1])]

        return self._on_rows(X, threads, predict)[0]

    def activations(self, X: Any, *, threads: int | None = None) -> list[Array]:
        """Every layer's values.

        Parameters
        ----------
        X, threads : as in calling the network.

        Returns
        -------
        a₀ to a_L, each in its layer's shape: the scaled input, and then each layer.

        Examples
        --------
        >>> [a.shape for a in Network([2, 3, 1]).activations(np.ones((5, 2)))]
        [(5, 2), (5, 3), (5, 1)]
        """

        def by_layer(rows: Inputs, at_width: Architecture, threads: int | None) -> list[Array]:
            side_by_side = self.engine.activations(rows, threads)
            first = rows.astype(self.dtype) * self._architecture.input_scale
            layers = np.split(side_by_side, np.cumsum(at_width.sizes[1:-1], dtype=int), axis=1)
            shaped = zip([first, *layers], at_width.shapes, strict=True)
            return [a if len(shape) == 1 else a.reshape(-1, *shape) for a, shape in shaped]

        return self._on_rows(X, threads, by_layer)

    def jacobian(self, X: Any, *, threads: int | None = None) -> Array:
        """The derivative of each output with respect to each input.

        Parameters
        ----------
        X, threads : as in calling the network.

        Returns
        -------
        ∂a_L/∂x for each row, as (rows, outputs, inputs). A picture's inputs are flat.

        Examples
        --------
        >>> net = Network([2, 1])
        >>> net.weights[0] = [[2, -1]]
        >>> net.jacobian([[5, 5]])
        array([[[ 2., -1.]]], dtype=float32)
        """

        def stacked(rows: Inputs, at_width: Architecture, threads: int | None) -> list[Array]:
            rows = rows if isinstance(rows, np.ndarray) else rows.toarray()  # no larger than the result
            gradients = [self.engine.input_gradient(rows, output, threads) for output in range(at_width.sizes[-1])]
            return [np.stack(gradients, axis=1)]

        return self._on_rows(X, threads, stacked)[0]

    def cost(self, X: Any, Y: Any, sample_weight: Any = None, *, threads: int | None = None) -> float:
        """The mean loss over the rows.

        Parameters
        ----------
        X, threads : as in calling the network.
        Y : a row of targets or a class index for each row.
        sample_weight : each row's weight in the mean.

        Returns
        -------
        The cost, without dropout or L2.

        Examples
        --------
        >>> Network([1, 1], init="zeros").cost([[1], [2]], [1, 3])
        5.0
        """
        return self.mean_loss(Examples(X, Y, sample_weight), threads)

    def gradient(self, X: Any, Y: Any, sample_weight: Any = None, *, threads: int | None = None) -> Gradient:
        """The gradient of `cost`, masked and frozen weights included. So normalisation's statistics are constants.

        Parameters
        ----------
        X, Y, sample_weight, threads : as in `cost`.

        Returns
        -------
        A `Gradient`, which unpacks as (weights, biases).

        Examples
        --------
        >>> weights, biases = Network([1, 1], init="zeros").gradient([[1], [2]], [1, 3])
        >>> weights[0], biases[0]
        (array([[-7.]], dtype=float32), array([-4.], dtype=float32))
        """
        engine = self.engine  # which keeps its dtype, whatever another thread assigns
        examples = checked_examples(self._architecture, engine.parameters.dtype, X, Y, sample_weight)
        _pinned = pins(*examples)
        try:
            _, flat = FullGradient(engine, examples, checks.threads(threads))()
        except NotFiniteError:
            raise self.explain_not_finite(examples.X) from None
        return Gradient.of(self._architecture, flat)

    def examples(self, X: Any, Y: Any, sample_weight: Any = None) -> Examples:
        """The arguments of `cost`, checked and in the form that the engines take."""
        return checked_examples(self._architecture, self.dtype, X, Y, sample_weight)

    def mean_loss(self, examples: Examples | CheckedExamples, threads: int | None = None) -> float:
        """`cost`, for `Examples`. Those that are scored again and again are best given as `CheckedExamples`."""
        examples = self._checked(examples)
        return float(np.average(self._row_losses(examples, threads), weights=examples.weights))

    def row_losses(self, examples: Examples) -> Array:
        """The loss of each of the `Examples`."""
        return self._row_losses(self._checked(examples._replace(weights=None)), None)

    def _checked(self, examples: Examples | CheckedExamples) -> Examples:
        if isinstance(examples, CheckedExamples):
            return examples.checked_for(self._architecture, self.dtype)
        return self.examples(*examples)

    def _row_losses(self, examples: Examples, threads: int | None) -> Array:
        X, Y, _ = examples
        _pinned = pin(X)
        threads = checks.threads(threads)
        size = max(1, SCORED_AT_ONCE // self.sizes[-1])
        goal = self._architecture.objective
        losses = np.empty(len(Y))
        for start in range(0, len(Y), size):
            part = slice(start, start + size)
            try:
                outputs = self.engine.scored_outputs(X[part] if len(Y) > size else X, threads)
            except NotFiniteError:
                raise self.explain_not_finite(X) from None
            losses[part], _ = score(goal, outputs, Y[part], self._architecture.channels, Backend(self.dtype))
        return losses

    def explain_not_finite(self, X: Inputs, otherwise: ValueError | None = None) -> ValueError:
        """The error that names why an engine met NaN or infinity."""
        try:
            what, values = ("X", X) if isinstance(X, np.ndarray) else ("X.data", np.append(X.data, 0))
            checks.require_finite(what, values, self.dtype, self._architecture.input_scale)
        except ValueError as error:
            return error
        if not np.isfinite(self._variables).all():
            return ValueError("the network's weights hold NaN or infinity")
        return otherwise or ValueError(f"the loss overflows {self.dtype}; scale X and Y to about unit size")

    def _on_rows(
        self, X: Any, threads: int | None, compute: Callable[[Inputs, Architecture, int | None], list[Array]]
    ) -> list[Array]:
        X = X if checks.is_sparse(X) else checks.numbers("X", X)
        one_row = is_one_row(self._architecture, X.shape)
        rows = checked_rows(self._architecture, X.reshape(1, *X.shape) if one_row else X)
        _pinned = pin(rows)
        try:
            results = compute(rows, for_inputs(self._architecture, rows.shape[1]), checks.threads(threads))
        except NotFiniteError:
            raise self.explain_not_finite(rows) from None
        return [each[0] for each in results] if one_row else results

    def __setattr__(self, name: str, value: Any) -> None:
        if name in BUILT_WITH:  # or it would be kept, and silently ignored
            raise AttributeError(f"{name} is fixed when a network is made; make another, and assign its variables")
        super().__setattr__(name, value)

    def _repr_html_(self) -> str:
        return architectures_html([self._architecture], "Network")

    def __repr__(self) -> str:
        names = [activation.name for activation in self._architecture.activations]
        return f"Network({self._architecture.specs}, activation={names}, loss={self._architecture.loss.name!r})"
