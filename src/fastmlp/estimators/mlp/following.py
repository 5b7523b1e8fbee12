"""Keep an MLP's network and its training state in line with its parameters, whatever has been assigned to."""

import copy
from dataclasses import replace
from typing import Any

from sklearn.utils import check_random_state

from fastmlp.estimators.conventions import threads_for
from fastmlp.estimators.mlp import parameters
from fastmlp.estimators.mlp.storable import StorableMLP
from fastmlp.formulas.schedules import SCHEDULES, constant
from fastmlp.training import History, RunConfig, TrainingState
from fastmlp.training.config import LossConventions
from fastmlp.training.options import dropout_rates
from fastmlp.training.precision import apply_precision


class TrainedMLP(StorableMLP):
    def _conventions(self) -> LossConventions:
        raise NotImplementedError

    def _start_network(self, inputs: int, outputs: int, dtype: Any) -> None:
        net = self._network([inputs, *parameters.hidden_sizes(self), outputs], dtype)
        depth = len(net.sizes) - 2
        hidden = parameters.hidden_activations(self, depth or 1)
        activations = [*hidden[:depth], hidden[-1]]  # the output layer starts like the hidden layer below it
        self._random = check_random_state(self.random_state)
        logistic = [each.name == "sigmoid" for each in activations]
        parameters.draw_parameters(self._random, net.weights, net.biases, logistic)
        self._hold(net)
        self._apply_precision()
        self._settings = parameters.settings(self)
        self.t_ = 0
        self.n_iter_ = 0
        self.validation_loss_curve_ = None

    def _start_warm(self) -> None:
        """The same weights with a fresh optimizer. They are a copy, so that a fit that fails changes nothing."""
        self._require_same_hidden_layers()
        self._hold(copy.copy(self.network_))
        self._follow_network(self._changed_settings())
        self._settings = parameters.settings(self)
        self._state = None

    def _is_up_to_date(self) -> bool:
        state = self._state
        if state is None or state.net is not self.network_ or state.initial.dtype != state.net.dtype:
            return False
        return parameters.has_settings(self, self._settings)

    def _follow_settings(self) -> TrainingState:
        if self._state and self._is_up_to_date():
            return self._state
        changed = self._changed_settings()
        self._follow_network(changed)
        self._state = self._next_state(self._state, changed)
        self._settings = parameters.settings(self)
        return self._state

    def _changed_settings(self) -> set[str]:
        if self._settings is None:  # fitted elsewhere
            return set(parameters.NETWORK_SETTINGS)
        return parameters.changed_settings(self._settings, parameters.settings(self))

    def _follow_network(self, changed: set[str]) -> None:
        net = self.network_
        self._require_fitting_outputs(net)
        if "hidden_layer_sizes" in changed:
            self._require_same_hidden_layers()
        if "random_state" in changed or not hasattr(self, "_random"):
            self._random = check_random_state(self.random_state)
        if not changed.isdisjoint(parameters.NETWORK_SETTINGS):
            self._replace_network(list(net.sizes), net.dtype)
        if "out_activation_" in self.__dict__:
            self._train_through_output_activation()
        self._apply_precision()

    def _train_through_output_activation(self) -> None:
        name = self.out_activation_
        try:
            self._hold(self._ending_in(name, self.network_.architecture.loss))
        except ValueError as error:
            raise ValueError(f"out_activation_ is {name!r}, so training cannot go on: {error}. Set it back.") from None

    def _apply_precision(self) -> bool:
        return apply_precision(self.network_, self.precision, parameters.batch_size(self))

    def _require_same_hidden_layers(self) -> None:
        hidden = self.network_.sizes[1:-1]
        if list(hidden) != parameters.hidden_sizes(self):
            raise ValueError(f"warm_start and partial_fit need the hidden layers of the last fit, {hidden}")

    def _next_state(self, old: TrainingState | None, changed: set[str]) -> TrainingState:
        """With all of the old one that still fits."""
        net = self.network_
        rates = dropout_rates(self.dropout, len(net.sizes) - 2)
        config = RunConfig(
            parameters.optimizer(self),
            parameters.batch_size(self),
            old.config.epochs if old else 1,
            SCHEDULES.get(self.learning_rate, constant),
            rates,
            self.alpha,
            bfloat16=self._apply_precision(),
            threads=threads_for(self.n_jobs),
            conventions=self._conventions(),
        )
        history = old.history if old else History()
        if old and old.net.sizes != net.sizes:
            old = None
        if old and changed.isdisjoint(parameters.NETWORK_SETTINGS):
            config = replace(config, seed=old.config.seed)
        elif any(rates):  # drawn only with dropout, so that the stream otherwise stays scikit-learn's
            config = replace(config, seed=int(self._random.randint(2**31)))
        if old and changed.isdisjoint(parameters.OPTIMIZER_SETTINGS):
            config = replace(config, optimizer=old.config.optimizer)  # whose rate may have been lowered
        state = TrainingState(net, config)
        state.history = history
        if old and old.moments.shape == state.moments.shape:
            state.moments[:] = old.moments
            state.steps = old.steps
        return state
