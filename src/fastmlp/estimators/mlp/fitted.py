"""A fitted MLP: scikit-learn's attributes as views of one `Network`, its forward passes, and its file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted, validate_data

from fastmlp.core.arrays import Array
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.estimators.conventions import (
    ShowsLayers,
    plain,
    plain_parameters,
    restored,
    restored_parameters,
    threads_for,
)
from fastmlp.estimators.mlp import parameters
from fastmlp.formulas.losses import Loss
from fastmlp.model.parts import Parts
from fastmlp.network import Network
from fastmlp.network.views import LayerViews

CURVES = ("loss_curve_", "validation_scores_", "validation_loss_curve_")
RECORDS = ("n_iter_", "t_", "loss_", "best_loss_", "best_validation_score_", *CURVES)
STORED = {"records": dict, "feature_names": [str], "out_activation": str | None}
DERIVED = ("n_layers_", "n_outputs_", "out_activation_")
LEARNED = ("network_", "classes_", "n_features_in_", "feature_names_in_")
PRIVATE_STATE = ("_trainer", "_random", "_fingerprint", "_epochs_without_gain")


class FittedMLP(ShowsLayers, BaseEstimator):  # type: ignore[misc]
    INPUT_TYPES: ClassVar = [np.float64, np.float32, np.uint8]  # any other becomes the first
    network_: Network
    loss_curve_: list[float]
    validation_scores_: list[float] | None
    validation_loss_curve_: list[float] | None
    _trainer: Any = None

    def _head(self, outputs: int) -> tuple[str, str | Loss]:
        """The output activation and the loss."""
        raise NotImplementedError

    def _network(self, sizes: list[int], dtype: Any) -> Network:
        output, loss = self._head(sizes[-1])
        activations = [*parameters.hidden_activations(self, len(sizes) - 2), output]
        return Network(sizes, activations, loss=loss, init="zeros", seed=0, dtype=dtype)  # type: ignore[arg-type]

    def _fitted_network(self) -> Network:
        if "network_" not in self.__dict__:
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        return self.network_

    @property
    def coefs_(self) -> list[Array]:
        """Writable views, each (inputs, outputs). Assigning arrays of other shapes makes a new network."""
        net = self._fitted_network()
        return LayerViews("coefs_", [W.T for W in net.weights], net.apply_masks)

    @coefs_.setter
    def coefs_(self, values: Sequence[Any]) -> None:
        arrays = [np.asarray(each) for each in values]
        if not arrays or any(each.ndim != 2 for each in arrays):
            raise ValueError("coefs_ takes one matrix for each layer")
        sizes = [len(arrays[0]), *(each.shape[1] for each in arrays)]
        with self._undone_on_error():
            # Always new memory: the caller may hold the old views, to put them back later.
            same = hasattr(self, "network_") and list(self.network_.sizes) == sizes
            self._replace_network(sizes, self.network_.dtype if same else np.result_type(np.float32, *arrays))
            self.coefs_[:], self.n_features_in_ = arrays, sizes[0]
        self._trainer = self._trainer and (self._trainer.moved_to(self.network_) if same else None)

    @property
    def intercepts_(self) -> list[Array]:
        """Writable views. To change a layer's size, assign `coefs_` first."""
        return LayerViews("intercepts_", self._fitted_network().biases)

    @intercepts_.setter
    def intercepts_(self, values: Sequence[Any]) -> None:
        with self._undone_on_error():
            self.coefs_ = self.coefs_
            self.intercepts_[:] = values

    def _replace_network(self, sizes: list[int], dtype: Any) -> None:
        """A network for the present settings, with all of the old one that still fits."""
        old, self.network_ = self.__dict__.get("network_"), self._network(sizes, dtype)
        if old is None:
            return
        for new_biases, old_biases in zip(self.network_.biases, old.biases, strict=False):
            new_biases[:] = old_biases if new_biases.shape == old_biases.shape else 0
        if list(old.sizes) == sizes:
            self.network_.parameters[:], self.network_.frozen = old.parameters, set(old.frozen)
            if old.flat_mask is not None:
                self.network_.masks = old.masks

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *(DERIVED if self.__sklearn_is_fitted__() else ())]

    def __getattr__(self, name: str) -> Any:
        # Only reached when nobody has set the attribute, as those who assemble a model by hand do.
        if name not in DERIVED:
            return object.__getattribute__(self, name)
        net = self._fitted_network()
        output = net.architecture.activations[-1].name.replace("sigmoid", "logistic")
        return {"n_layers_": len(net.sizes), "n_outputs_": net.sizes[-1], "out_activation_": output}[name]

    def __sklearn_is_fitted__(self) -> bool:
        return "network_" in self.__dict__

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _forget(self) -> None:
        for name in (*LEARNED, *RECORDS, *DERIVED, *PRIVATE_STATE):
            self.__dict__.pop(name, None)

    @contextmanager
    def _undone_on_error(self) -> Iterator[None]:
        before = dict(self.__dict__)
        try:
            yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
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
        self._fitted_network()
        if self._is_plain(X):
            return X
        return validate_data(self, X, accept_sparse="csr", dtype=self.INPUT_TYPES, reset=False, ensure_all_finite=False)

    def _outputs(self, X: Any) -> Array:
        X = self._rows(X)
        outputs = self._answering_network()(X, threads=threads_for(self.n_jobs))
        return outputs.astype(np.float64, copy=False) if X.dtype.char == "d" else outputs

    def _answering_network(self) -> Network:
        """Setting `out_activation_` to "identity" is the usual way to get scikit-learn's logits."""
        if "out_activation_" not in self.__dict__:
            return self.network_
        names = [*self.network_.architecture.activations[:-1], self.out_activation_.replace("logistic", "sigmoid")]
        net = Network(self.network_.sizes, names, init="zeros", dtype=self.network_.dtype)
        net.parameters[:] = self.network_.parameters
        return net

    def hidden_activations(self, X: Any) -> list[Array]:
        """Each hidden layer's outputs, as (rows, units)."""
        return self._fitted_network().activations(self._rows(X), threads=threads_for(self.n_jobs))[1:-1]

    def input_gradients(self, X: Any) -> Array:
        """The derivative of each output with respect to each input, as (rows, n_outputs_, n_features_in_)."""
        return self._fitted_network().jacobian(self._rows(X), threads=threads_for(self.n_jobs))

    def to_parts(self) -> Parts:
        check_is_fitted(self)
        records = {name: plain(getattr(self, name)) for name in RECORDS if hasattr(self, name)}
        names = getattr(self, "feature_names_in_", np.array([])).tolist()
        facts = {"parameters": plain_parameters(self), "records": records, "feature_names": names}
        return Parts(facts | {"out_activation": self.__dict__.get("out_activation_")}, [self.network_])

    @classmethod
    def from_parts(cls, parts: Parts) -> Self:
        facts = parts.facts
        expect("facts", facts, STORED)
        model = cls(**restored_parameters(facts["parameters"]))
        (model.network_,) = parts.networks
        records = {name: restored(value) for name, value in facts["records"].items()}
        expect("records", {name: records.get(name) or [] for name in CURVES}, {str: [NUMBER]})
        expect("records", {name: records.get(name) for name in RECORDS if name not in CURVES}, {str: NUMBER | None})
        model.adopt_records(records)
        if facts["feature_names"]:
            if len(facts["feature_names"]) != model.n_features_in_:
                raise ValueError(f"it names {len(facts['feature_names'])} features, but has {model.n_features_in_}")
            model.feature_names_in_ = np.array(facts["feature_names"], object)
        if facts.get("out_activation"):
            model.out_activation_ = facts["out_activation"]
            model._answering_network()  # refuses one that does not fit
        return model

    def adopt_records(self, records: dict[str, Any]) -> None:
        """Take over the curves and counters of a fit that happened elsewhere."""
        self.n_features_in_, self._epochs_without_gain = self.network_.sizes[0], 0
        if "loss_curve_" in records:
            self.validation_loss_curve_ = None
        self.__dict__.update({name: records[name] for name in RECORDS if name in records})
