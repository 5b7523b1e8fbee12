"""A fitted MLP's way to the `Model` that is saved and exported, and back."""

import math
from typing import Any, ClassVar, Self

import numpy as np

from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.estimators.conventions import plain_parameters, restored_parameters, threads_for
from fastmlp.estimators.mlp.fitted import CURVES, RECORDS, FittedMLP
from fastmlp.model import Head, Member, Model, RawInputs
from fastmlp.training import History
from fastmlp.training.facts import plain, restored


class StorableMLP(FittedMLP):
    KIND: ClassVar[str]  # a user's subclass is saved as this

    def _head(self) -> Head:
        raise NotImplementedError

    def _adopt_head(self, model: Model) -> None:
        """Take over what the model's outputs mean, or refuse it."""
        raise NotImplementedError

    def _metadata(self) -> dict[str, Any]:
        return {
            "parameters": plain_parameters(self),
            "records": {name: plain(getattr(self, name)) for name in RECORDS if hasattr(self, name)},
            "out_activation": self.__dict__.get("out_activation_"),
        }

    @property
    def model_(self) -> Model:
        """The fitted `Model`, which is what is saved and exported. It shares `network_`."""
        members = [Member([self._answering_network()])]
        inputs = RawInputs(list(getattr(self, "feature_names_in_", ())))
        validation = _finite(getattr(self, "validation_loss_curve_", None))
        history = History(_finite(getattr(self, "loss_curve_", None)), validation, list(range(1, len(validation) + 1)))
        return Model(inputs, members, self._head(), self.KIND, history, self._metadata())

    @model_.setter
    def model_(self, model: Model) -> None:
        inputs = model.inputs
        if not isinstance(inputs, RawInputs) or len(model.networks) > 1 or model.main_member.scale is not None:
            raise ValueError(f"{self.KIND} takes a model of one network, which reads rows of numbers as they are")
        expect("metadata", model.metadata.get("out_activation"), str | None)
        with self._undone_on_error():
            self._forget()
            self._adopt_head(model)
            self._hold(model.network)
            if model.metadata.get("out_activation"):
                self._hold(self._ending_in(*self._output_and_loss(self.n_outputs_)))
            self.network_ = self.network_  # refuses one that does not fit
            self._settings = None  # the parameters may have been changed since the network was made
            if model.metadata.get("out_activation"):
                self.out_activation_ = model.metadata["out_activation"]
            if inputs.columns:
                self.feature_names_in_ = np.array(inputs.columns, object)
            self._adopt_records(_checked_records(model.metadata.get("records", {})))

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """The fitted estimator that holds this model.

        Parameters
        ----------
        model : a `Model` of one dense network, which reads rows of numbers.

        Returns
        -------
        An estimator, with the parameters that the model's metadata records.

        Examples
        --------
        >>> from fastmlp import MLPRegressor
        >>> MLPRegressor.from_model(MLPRegressor(alpha=0.5).partial_fit([[0], [1]], [0, 1]).model_).alpha
        0.5
        """
        mlp = cls(**restored_parameters(model.metadata.get("parameters", {})))
        threads_for(mlp.n_jobs)  # predicting reads it
        mlp.model_ = model
        return mlp

    def _adopt_records(self, records: dict[str, Any]) -> None:
        """Take over the curves and counters of a fit that happened elsewhere."""
        self._epochs_without_gain = 0
        if "loss_curve_" in records:
            self.validation_loss_curve_ = None
        self.__dict__.update({name: records[name] for name in RECORDS if name in records})


def _finite(curve: list[float] | None) -> list[float]:
    return [float(value) for value in curve or () if math.isfinite(value)]


def _checked_records(stored: dict[str, Any]) -> dict[str, Any]:
    records = {name: restored(value) for name, value in stored.items()}
    expect("records", {name: records.get(name) or [] for name in CURVES}, {str: [NUMBER]})
    expect("records", {name: records.get(name) for name in RECORDS if name not in CURVES}, {str: NUMBER | None})
    return records
