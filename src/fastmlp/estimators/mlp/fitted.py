"""A fitted MLP: scikit-learn's attributes as views of one `Network`, and its forward passes."""

import copy
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from fastmlp.core.arrays import Array
from fastmlp.estimators.conventions import ShowsLayers, threads_for
from fastmlp.estimators.mlp import parameters
from fastmlp.formulas.losses import Loss
from fastmlp.network import Network
from fastmlp.network.views import LayerViews
from fastmlp.training import TrainingState

CURVES = ("loss_curve_", "validation_scores_", "validation_loss_curve_")
RECORDS = ("n_iter_", "t_", "loss_", "best_loss_", "best_validation_score_", *CURVES)
LEARNED = ("network_", "classes_", "n_features_in_", "feature_names_in_", "out_activation_")
PRIVATE_STATE = ("_state", "_settings", "_random", "_fingerprint", "_epochs_without_gain")


class FittedMLP(ShowsLayers, BaseEstimator):  # type: ignore[misc]
    INPUT_TYPES: ClassVar = [np.float64, np.float32, np.uint8]  # any other becomes the first
    loss_curve_: list[float]
    validation_scores_: Any
    validation_loss_curve_: Any
    best_loss_: Any
    best_validation_score_: Any
    _state: TrainingState | None = None
    _settings: list[Any] | None = None  # those that the network and the state were last made for

    def _output_and_loss(self, outputs: int) -> tuple[str, str | Loss]:
        raise NotImplementedError

    def _require_fitting_outputs(self, net: Network) -> None:
        pass

    @property
    def _lock(self) -> "threading.RLock":
        """Held by whoever changes the fitted state."""
        lock: threading.RLock = self.__dict__.get("_lock") or self.__dict__.setdefault("_lock", threading.RLock())
        return lock

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in dict(super().__getstate__()).items() if name != "_lock"}

    @property
    def network_(self) -> Network:
        """The fitted network. Training and prediction both follow another that is assigned."""
        try:
            net: Network = self.__dict__["network_"]
        except KeyError:
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.") from None
        return net

    @network_.setter
    def network_(self, net: Network) -> None:
        if not isinstance(net, Network) or net.architecture.convolutions:
            raise ValueError(f"network_ takes a Network of dense layers, not {net!r:.80}")
        with self._lock:
            self._require_fitting_outputs(net)
            self.__dict__.pop("out_activation_", None)
            self._hold(net)
            self._settings = self._settings or parameters.settings(self)

    def _hold(self, net: Network) -> None:
        self.__dict__["network_"] = net
        self.__dict__["n_features_in_"] = net.sizes[0]
        if len(self.__dict__.get("feature_names_in_", ())) not in (0, net.sizes[0]):
            del self.feature_names_in_

    @property
    def coefs_(self) -> list[Array]:
        """Writable views, each (inputs, outputs). Assigning arrays of other shapes makes a new network."""
        net = self.network_
        return LayerViews("coefs_", [W.T for W in net.weights], net.apply_masks)

    @coefs_.setter
    def coefs_(self, values: Sequence[Any]) -> None:
        arrays = [np.asarray(each) for each in values]
        if not arrays or any(each.ndim != 2 for each in arrays):
            raise ValueError("coefs_ takes one matrix for each layer")
        sizes = [len(arrays[0]), *(each.shape[1] for each in arrays)]
        with self._undone_on_error():
            # Always new memory: the caller may hold the old views, to put them back later.
            if self.__sklearn_is_fitted__() and list(self.network_.sizes) == sizes:
                self._hold(copy.copy(self.network_))
            else:
                self._replace_network(sizes, np.result_type(np.float32, *arrays))
            self.coefs_[:] = arrays

    @property
    def intercepts_(self) -> list[Array]:
        """Writable views. To change a layer's size, assign `coefs_` first."""
        return LayerViews("intercepts_", self.network_.biases)

    @intercepts_.setter
    def intercepts_(self, values: Sequence[Any]) -> None:
        with self._undone_on_error():
            self.coefs_ = self.coefs_
            self.intercepts_[:] = values

    @property
    def n_features_in_(self) -> int:
        """The number of inputs."""
        return int(self.__dict__.get("n_features_in_") or self.network_.sizes[0])

    @n_features_in_.setter
    def n_features_in_(self, value: int) -> None:
        self._require_unchanged("n_features_in_", value)
        self.__dict__["n_features_in_"] = value

    @property
    def n_layers_(self) -> int:
        """The number of layers, counting the inputs as one."""
        return len(self.network_.sizes)

    @n_layers_.setter
    def n_layers_(self, value: int) -> None:
        self._require_unchanged("n_layers_", value)

    @property
    def n_outputs_(self) -> int:
        """The number of outputs."""
        return self.network_.sizes[-1]

    @n_outputs_.setter
    def n_outputs_(self, value: int) -> None:
        self._require_unchanged("n_outputs_", value)

    def _require_unchanged(self, name: str, value: int) -> None:
        """Those who assemble a model by hand assign these, as scikit-learn needs them to."""
        if self.__sklearn_is_fitted__() and value != getattr(self, name):
            raise ValueError(f"{name} is {getattr(self, name)}, as it follows from coefs_; assign coefs_ first")

    @property
    def out_activation_(self) -> str:
        """Setting it to "identity" is the usual way to get scikit-learn's logits."""
        assigned = self.__dict__.get("out_activation_")
        return str(assigned or self.network_.architecture.activations[-1].name.replace("sigmoid", "logistic"))

    @out_activation_.setter
    def out_activation_(self, name: str) -> None:
        with self._undone_on_error():
            self.__dict__["out_activation_"] = name
            if self.__sklearn_is_fitted__():
                self._answering_network()  # refuses one that does not fit

    def _network(self, sizes: list[int], dtype: Any) -> Network:
        output, loss = self._output_and_loss(sizes[-1])
        activations = [*parameters.hidden_activations(self, len(sizes) - 2), output]
        return Network(sizes, activations, loss=loss, init="zeros", seed=0, dtype=dtype)  # type: ignore[arg-type]

    def _replace_network(self, sizes: list[int], dtype: Any) -> None:
        """A network for the present settings, with all of the old one that still fits."""
        old = self.__dict__.get("network_")
        net = self._network(sizes, dtype)
        if old is not None and list(old.sizes) == sizes:
            net = _with_weights_of(old, net)
        elif old is not None:
            for new_biases, old_biases in zip(net.biases, old.biases, strict=False):
                new_biases[:] = old_biases if new_biases.shape == old_biases.shape else 0
        self._hold(net)

    def __sklearn_is_fitted__(self) -> bool:
        return "network_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _forget(self) -> None:
        for name in (*LEARNED, *RECORDS, *PRIVATE_STATE):
            self.__dict__.pop(name, None)

    @contextmanager
    def _undone_on_error(self) -> Iterator[None]:
        with self._lock:
            before = dict(self.__dict__)
            try:
                yield
            except BaseException:
                self.__dict__ = before
                raise

    def _is_plain(self, X: Any) -> bool:
        """Whether X is an array that scikit-learn's validation would pass as it is, but for NaN."""
        state = self.__dict__
        return (
            type(X) is np.ndarray
            and X.shape[1:] == (state.get("n_features_in_"),)
            and X.dtype.char in "fdB"
            and X.size > 0
            and "feature_names_in_" not in state
        )

    def _rows(self, X: Any) -> Any:
        if self._is_plain(X):
            return X
        return validate_data(self, X, accept_sparse="csr", dtype=self.INPUT_TYPES, reset=False, ensure_all_finite=False)

    def _outputs(self, X: Any) -> Array:
        net = self._answering_network()
        X = self._rows(X)
        outputs = net(X, threads=threads_for(self.n_jobs))
        return outputs.astype(np.float64, copy=False) if X.dtype.char == "d" else outputs

    def _answering_network(self) -> Network:
        if "out_activation_" not in self.__dict__:
            return self.network_
        return self._ending_in(self.out_activation_, "quadratic")

    def _ending_in(self, output: str, loss: str | Loss) -> Network:
        """A copy of the network, with another last activation."""
        old = self.network_
        activations = [*old.architecture.activations[:-1], output.replace("logistic", "sigmoid")]
        options = {"init": "zeros", "seed": 0, "dtype": old.dtype, "input_scale": old.architecture.input_scale}
        return _with_weights_of(old, Network(old.sizes, activations, loss=loss, **options))  # type: ignore[arg-type]

    def hidden_activations(self, X: Any) -> list[Array]:
        """Each hidden layer's outputs.

        Parameters
        ----------
        X : rows, as for `predict`.

        Returns
        -------
        An array (rows, units) for each hidden layer.

        Examples
        --------
        >>> from fastmlp import MLPRegressor
        >>> model = MLPRegressor(hidden_layer_sizes=(5, 3)).partial_fit([[0], [1]], [0, 1])
        >>> [each.shape for each in model.hidden_activations([[2]])]
        [(1, 5), (1, 3)]
        """
        return self.network_.activations(self._rows(X), threads=threads_for(self.n_jobs))[1:-1]

    def input_gradients(self, X: Any) -> Array:
        """The derivative of each output with respect to each input.

        Parameters
        ----------
        X : rows, as for `predict`.

        Returns
        -------
        An array (rows, n_outputs_, n_features_in_).

        Examples
        --------
        >>> from fastmlp import MLPRegressor
        >>> MLPRegressor().partial_fit([[0, 1], [1, 0]], [0, 1]).input_gradients([[2, 2]]).shape
        (1, 1, 2)
        """
        return self._answering_network().jacobian(self._rows(X), threads=threads_for(self.n_jobs))


def _with_weights_of(old: Network, net: Network) -> Network:
    net.parameters[:] = old.parameters
    net.frozen = set(old.frozen)
    if old.flat_mask is not None:
        net.masks = old.masks
    return net
