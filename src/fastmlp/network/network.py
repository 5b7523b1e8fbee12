"""The mathematical object: layers of σ(Wa + b), and a loss."""

import copy
import math
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from fastmlp.cluster.partitions import is_dask, map_rows
from fastmlp.core import checks
from fastmlp.core.arrays import Array, Inputs, padded_zeros
from fastmlp.engines import choose_engine
from fastmlp.engines.arrays import score
from fastmlp.engines.contract import Architecture, Engine, Examples, NotFiniteError
from fastmlp.engines.gradient import FullGradient
from fastmlp.formulas.activations import BY_NAME, SOFTMAX, Activation
from fastmlp.formulas.losses import LOSSES, Loss
from fastmlp.layers.initializers import Initializer, initializer
from fastmlp.network.examples import checked_examples
from fastmlp.network.notebook import layers_html
from fastmlp.network.views import LayerViews

MAX_LAYERS, MAX_PARAMETERS = 1000, 2**31 - 1
SCORED_AT_ONCE = 2**18  # outputs


class Gradient(NamedTuple):
    """∂cost/∂W and ∂cost/∂b for each layer."""

    weights: list[Array]
    biases: list[Array]


class Network:
    """A network with `sizes` n0..nL. Call it on rows to get their outputs.

    `activation` is the hidden layers', or a list with one for every layer. Unless `output_activation`
    names it, the loss picks the last. Inputs are multiplied by `input_scale` as they are read.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        activation: str | Activation | Sequence[str | Activation] = "relu",
        *,
        output_activation: str | Activation | None = None,
        loss: str | Loss = "quadratic",
        init: str | float | Initializer = "scaled",
        seed: int | None = None,
        dtype: DTypeLike = np.float32,
        input_scale: float = 1.0,
    ) -> None:
        self.architecture = _architecture(sizes, activation, output_activation, loss, input_scale)
        self.frozen: set[int] = set()
        self.rng = np.random.default_rng(seed)  # goes on to seed each call of `train`
        self._mask: Array | None = None
        self._allocate(dtype)
        draw = initializer(init)
        for W, b, sigma in zip(self.weights, self.biases, self.architecture.activations, strict=True):
            W[:], b[:] = draw(self.rng, W.shape, sigma)

    def _allocate(self, dtype: DTypeLike) -> None:
        if np.dtype(dtype) not in (np.float32, np.float64):
            raise ValueError(f"a network's dtype is float32 or float64, not {np.dtype(dtype)}")
        self._parameters = padded_zeros(self.n_parameters, dtype)
        self.__dict__.pop("engine", None)

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.architecture.sizes

    @property
    def n_parameters(self) -> int:
        return self.architecture.offsets[-1]

    @property
    def dtype(self) -> np.dtype[Any]:
        """float32 or float64. Assigning converts the parameters, which leaves earlier views behind."""
        return self._parameters.dtype

    @dtype.setter
    def dtype(self, dtype: DTypeLike) -> None:
        if np.dtype(dtype) != self.dtype:
            old = self._parameters
            self._allocate(dtype)
            self._parameters[:] = old

    @property
    def parameters(self) -> Array:
        """All weights and biases as one writable vector: for each layer Wᵀ, then b."""
        return self._parameters.view()

    @parameters.setter
    def parameters(self, values: Any) -> None:
        LayerViews("parameters", [self._parameters])[0] = values

    @property
    def weights(self) -> list[Array]:
        """Writable views; `weights[l]` has shape (sizes[l + 1], sizes[l])."""
        return LayerViews("weights", self.architecture.split(self._parameters)[0], self.apply_masks)

    @weights.setter
    def weights(self, values: Iterable[Any]) -> None:
        self.weights[:] = values

    @property
    def biases(self) -> list[Array]:
        return LayerViews("biases", self.architecture.split(self._parameters)[1])

    @biases.setter
    def biases(self, values: Iterable[Any]) -> None:
        self.biases[:] = values

    @property
    def masks(self) -> list[Array]:
        """Shaped like `weights`. A weight whose mask is False is fixed at zero."""
        if self._mask is None:
            self._mask = np.ones(self.n_parameters, bool)
        return LayerViews("masks", self.architecture.split(self._mask)[0], self.apply_masks)

    @masks.setter
    def masks(self, values: Iterable[Any]) -> None:
        self.masks[:] = values

    @property
    def flat_mask(self) -> Array | None:
        """The masks laid out like `parameters`, or None if no weight is masked."""
        return None if self._mask is None or self._mask.all() else self._mask

    def apply_masks(self) -> None:
        if self._mask is not None:
            self._parameters[~self._mask] = 0

    @cached_property
    def engine(self) -> Engine:
        return choose_engine(self.architecture, self._parameters)

    def __call__(self, X: Any, *, threads: int | None = None) -> Array:
        """The outputs for rows (rows, n0), or for one row given as a vector."""
        outputs = self.engine.predict_plain(X, checks.threads(threads)) if type(X) is np.ndarray else None
        if outputs is not None:
            return outputs
        return map_rows(self, "__call__", X) if is_dask(X) else self._on_rows(self.engine.predict, X, threads)

    def activations(self, X: Any, *, threads: int | None = None) -> list[Array]:
        """a_0 to a_L: the scaled input, then each layer's values."""
        side_by_side = self._on_rows(self.engine.activations, X, threads)
        layers = np.split(side_by_side, np.cumsum(self.sizes[1:-1], dtype=int), axis=-1)
        first = X if hasattr(X, "tocsr") else np.reshape(checks.numbers("X", X), (*side_by_side.shape[:-1], -1))
        return [first.astype(self.dtype) * self.architecture.input_scale, *layers]

    def jacobian(self, X: Any, *, threads: int | None = None) -> Array:
        """∂a_L/∂x for each row: shape (rows, outputs, inputs)."""

        def stacked(rows: Inputs, threads: int | None) -> Array:
            rows = rows if isinstance(rows, np.ndarray) else rows.toarray()  # no larger than the result
            return np.stack([self.engine.input_gradient(rows, each, threads) for each in range(self.sizes[-1])], axis=1)

        return self._on_rows(stacked, X, threads)

    def cost(self, X: Any, Y: Any, sample_weight: Any = None, *, threads: int | None = None) -> float:
        """The mean loss over the rows."""
        return self.mean_loss(self.examples(X, Y, sample_weight), checks.threads(threads))

    def gradient(self, X: Any, Y: Any, sample_weight: Any = None, *, threads: int | None = None) -> Gradient:
        """The gradient of `cost`, masked and frozen weights included."""
        examples = self.examples(X, Y, sample_weight)
        try:
            flat = FullGradient(self.engine, examples, checks.threads(threads))()[1]
        except NotFiniteError:
            raise self.explain_not_finite(examples.X) from None
        return Gradient(*self.architecture.split(flat))

    def examples(self, X: Any, Y: Any, sample_weight: Any = None) -> Examples:
        return checked_examples(self.architecture, self.dtype, X, Y, sample_weight)

    def mean_loss(self, examples: Examples, threads: int | None = None) -> float:
        return float(np.average(self.row_losses(examples, threads), weights=examples.weights))

    def row_losses(self, examples: Examples, threads: int | None = None) -> Array:
        (X, Y, _), size = examples, max(1, SCORED_AT_ONCE // self.sizes[-1])
        goal, losses = self.architecture.objective, np.empty(len(Y))
        for start in range(0, len(Y), size):
            part = slice(start, start + size)
            try:
                outputs = self.engine.scored_outputs(X[part] if len(Y) > size else X, threads)
            except NotFiniteError:
                raise self.explain_not_finite(X) from None
            losses[part] = score(goal, outputs, Y[part])[0]
        return losses

    def _on_rows(self, compute: Callable[[Inputs, int | None], Array], X: Any, threads: int | None) -> Array:
        X = X if hasattr(X, "tocsr") else checks.numbers("X", X)
        one_row = X.shape == self.sizes[:1] != (1,)
        rows = checks.inputs(X.reshape(1, -1) if one_row else X, self.sizes[0])
        try:
            result = compute(rows, checks.threads(threads))
        except NotFiniteError:
            raise self.explain_not_finite(rows) from None
        return result[0] if one_row else result

    def explain_not_finite(self, X: Inputs, otherwise: ValueError | None = None) -> ValueError:
        """The error that names why an engine met NaN or infinity."""
        try:
            what, values = ("X", X) if isinstance(X, np.ndarray) else ("X.data", np.append(X.data, 0))
            checks.require_finite(what, values, self.dtype, self.architecture.input_scale)
        except ValueError as error:
            return error
        if not np.isfinite(self._parameters).all():
            return ValueError("the network's weights hold NaN or infinity")
        return otherwise or ValueError(f"the loss overflows {self.dtype}; scale X and Y to about unit size")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "engine"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The kernels need the padding that pickle and copy leave behind.
        self.__dict__.update({name: copy.copy(value) for name, value in state.items()})
        self._allocate(state["_parameters"].dtype)
        self._parameters[:] = state["_parameters"]

    def _repr_html_(self) -> str:
        return layers_html([self], "Network")

    def __repr__(self) -> str:
        names = [activation.name for activation in self.architecture.activations]
        return f"Network({list(self.sizes)}, activation={names}, loss={self.architecture.loss.name!r})"


def _architecture(sizes: Any, activation: Any, output: Any, loss: Any, input_scale: float) -> Architecture:
    if not isinstance(sizes, Iterable) or not 2 <= len(sizes := tuple(sizes)) <= MAX_LAYERS + 1:
        raise ValueError(f"sizes lists the inputs and then 1 to {MAX_LAYERS} layers, such as [784, 100, 10]")
    sizes = tuple(checks.whole_number("a layer's size", size) for size in sizes)
    loss = loss if isinstance(loss, Loss) else checks.choose("loss", loss, LOSSES)
    if isinstance(activation, str | Activation):
        usual = "sigmoid" if loss.output == "softmax" and sizes[-1] == 1 else loss.output
        activation = [*[_named(activation)] * (len(sizes) - 2), output or usual]
    elif len(activation) != len(sizes) - 1:
        raise ValueError(f"{len(sizes) - 1} layers need one activation each, the output's too, not {len(activation)}")
    elif output is not None and _named(output) != _named(activation[-1]):
        raise ValueError("output_activation differs from the last activation in the list")
    activations = tuple(map(_named, activation))
    if SOFTMAX in activations[:-1] or (activations[-1] is SOFTMAX and sizes[-1] == 1):
        raise ValueError("softmax is for an output layer of two or more units")
    if not (math.isfinite(input_scale) and input_scale):
        raise ValueError(f"input_scale must be finite and not zero, not {input_scale}")
    architecture = Architecture(sizes, activations, loss, float(input_scale))
    checks.whole_number("the number of parameters", architecture.offsets[-1], most=MAX_PARAMETERS)
    _ = architecture.objective  # refuses a loss that does not fit the output
    return architecture


def _named(activation: str | Activation) -> Activation:
    return activation if isinstance(activation, Activation) else checks.choose("activation", activation, BY_NAME)
