"""What a network holds: one flat vector, with its views, its masks and the engine that works on it."""

import copy
import threading
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self, overload

import numpy as np
from numpy.typing import DTypeLike

from fastmlp.core.arrays import Array, Shape, padded_zeros
from fastmlp.engines import choose_engine
from fastmlp.engines.contract import Engine
from fastmlp.layers import Architecture, Role
from fastmlp.network.views import LayerViews


class LayerArrays:
    """A property of a network: each layer's array of one role."""

    def __init__(self, role: Role, description: str) -> None:
        self.role = role
        self.__doc__ = description

    @overload
    def __get__(self, net: None, kind: type) -> Self: ...
    @overload
    def __get__(self, net: "NetworkVariables", kind: type | None = None) -> list[Array]: ...
    def __get__(self, net: "NetworkVariables | None", kind: type | None = None) -> Self | list[Array]:
        if net is None:
            return self
        return LayerViews(self.role, net.architecture.views(net.variables, self.role), net.apply_masks)

    def __set__(self, net: "NetworkVariables", values: Iterable[Any]) -> None:
        self.__get__(net)[:] = values


class NetworkVariables:
    weights = LayerArrays("weights", "Writable views. A dense layer's is (outputs, inputs).")
    biases = LayerArrays("biases", "Writable views, with a value for each unit or filter.")
    scales = LayerArrays("scales", "Normalisation's learned factors. A layer that does not normalise has none.")
    means = LayerArrays("means", "Normalisation's averaged means, which prediction uses.")
    variances = LayerArrays("variances", "Normalisation's averaged variances, which prediction uses.")

    def __init__(self, architecture: Architecture, dtype: DTypeLike) -> None:
        self._architecture = architecture
        self._variables = _allocated(architecture.n_variables, dtype)
        self._mask: Array | None = None
        self.frozen: set[int] = set()
        self.lock = threading.RLock()  # held by whoever trains the network

    @property
    def architecture(self) -> Architecture:
        """The layers and the loss."""
        return self._architecture

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of values in the input, and in each layer."""
        return self._architecture.sizes

    @property
    def shapes(self) -> tuple[Shape, ...]:
        """The shape of one row of the input, and of each layer's values."""
        return self._architecture.shapes

    @property
    def n_parameters(self) -> int:
        """The number of weights, biases and scales."""
        return self._architecture.n_parameters

    @property
    def dtype(self) -> np.dtype[Any]:
        """float32 or float64. Assigning converts the parameters, which leaves earlier views behind."""
        return self._variables.dtype

    @dtype.setter
    def dtype(self, dtype: DTypeLike) -> None:
        with self.lock:
            if np.dtype(dtype) != self.dtype:
                self._adopt(self._variables, dtype)

    @property
    def variables(self) -> Array:
        """All that training changes, as one writable vector: `parameters`, then the `means` and `variances`."""
        self._follow_masks()
        return self._variables.view()

    @variables.setter
    def variables(self, values: Any) -> None:
        LayerViews("variables", [self._variables], self.apply_masks)[0] = values

    @property
    def parameters(self) -> Array:
        """All that training descends on, as one writable vector: for each layer Wᵀ, then b, then any scales."""
        return self.variables[: self.n_parameters]

    @parameters.setter
    def parameters(self, values: Any) -> None:
        LayerViews("parameters", [self.parameters], self.apply_masks)[0] = values

    @property
    def masks(self) -> list[Array]:
        """Shaped like `weights`. A weight whose mask is False is fixed at zero."""
        if self._mask is None:
            self._mask = np.ones(self.n_parameters, bool)
        return LayerViews("masks", self._architecture.views(self._mask, "weights"), self.apply_masks)

    @masks.setter
    def masks(self, values: Iterable[Any]) -> None:
        self.masks[:] = values

    @property
    def flat_mask(self) -> Array | None:
        """The masks laid out like `parameters`, or None if no weight is masked."""
        return None if self._mask is None or self._mask.all() else self._mask.view()

    def apply_masks(self) -> None:
        """Set the masked weights to zero. Every use of the network does this first.

        Examples
        --------
        >>> from fastmlp import Network
        >>> net = Network([2, 1], seed=0)
        >>> net.masks[0][0, 1] = False
        >>> net.apply_masks()
        >>> float(net.weights[0][0, 1])
        0.0
        """
        mask = self.flat_mask
        if mask is not None:
            # On the bits, as this is ten times quicker than indexing, and a product would leave NaN and −0.
            bits = self._variables[: self.n_parameters].view(f"u{self.dtype.itemsize}")
            bits *= mask

    @cached_property
    def _engine(self) -> Engine:
        return choose_engine(self._architecture, self._variables)

    @property
    def engine(self) -> Engine:
        """What computes the network's outputs."""
        self._follow_masks()
        return self._engine

    def _follow_masks(self) -> None:
        """Masks and weights can be changed in place, unseen. A thread that is training keeps to the masks itself."""
        if self._mask is not None and self.lock.acquire(blocking=False):
            try:
                self.apply_masks()
            finally:
                self.lock.release()

    def _adopt(self, values: Array, dtype: DTypeLike) -> None:
        variables = _allocated(len(values), dtype)
        variables[:] = values
        self._variables = variables
        self.__dict__.pop("_engine", None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name not in ("_engine", "lock")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update({name: copy.copy(value) for name, value in state.items()})
        self.lock = threading.RLock()
        self._adopt(self._variables, self.dtype)  # the kernels need the padding that pickle and copy leave behind


def _allocated(count: int, dtype: DTypeLike) -> Array:
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise ValueError(f"a network's dtype is float32 or float64, not {np.dtype(dtype)}")
    return padded_zeros(count, dtype)
