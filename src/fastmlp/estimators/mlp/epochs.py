"""scikit-learn's rules after each epoch: keep the curves, change the rate, and decide when to stop."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Examples
from fastmlp.estimators.mlp.fitted import FittedMLP
from fastmlp.network.examples import CheckedExamples
from fastmlp.training import Epoch, TrainingState
from fastmlp.training.divergence import require_finite_variables
from fastmlp.training.history import any_asks_to_stop, as_list

ADAPTIVE_DIVISOR = 5
MIN_RATE = 1e-6
WHOLE_RUN_SCHEDULES = ("cosine", "one_cycle")


def start_curves(mlp: FittedMLP) -> None:
    mlp.t_ = 0
    mlp.loss_curve_ = []
    mlp.validation_loss_curve_ = None
    mlp.validation_scores_ = [] if mlp.early_stopping else None
    forget_best(mlp)


def forget_best(mlp: FittedMLP) -> None:
    mlp.best_loss_ = None if mlp.early_stopping else math.inf
    mlp.best_validation_score_ = -math.inf if mlp.early_stopping else None
    mlp._epochs_without_gain = 0


class EarlyStopping:
    """For one call of `fit` or `partial_fit`. With `early_stopping` it goes by the `score` of the validation rows."""

    best_parameters: Array | None = None
    stopped = False

    def __init__(
        self, mlp: FittedMLP, rows: int, validation: Examples | None, score: Callable[[Examples], float]
    ) -> None:
        self.mlp = mlp
        self.rows = rows
        self.validation = None if validation is None else CheckedExamples(validation)
        self.score = partial(score, validation) if validation and mlp.early_stopping else None

    def after_epoch(self, state: TrainingState) -> None:
        mlp = self.mlp
        loss = state.history.loss[-1]
        validation_loss = self._validation_loss(state)
        mlp.n_iter_ += 1
        mlp.t_ += self.rows
        mlp.loss_ = loss
        mlp.loss_curve_.append(loss)
        if mlp.verbose:
            print(f"Iteration {mlp.n_iter_}, loss = {loss:.8f}")
        if validation_loss is not None:
            conventions = state.config.conventions
            mlp.validation_loss_curve_.append(validation_loss * (conventions.loss_scale * conventions.report_scale))
        gained = self._judge_score(self.score()) if self.score else self._judge_loss(loss)
        mlp._epochs_without_gain = 0 if gained else mlp._epochs_without_gain + 1
        if mlp.solver == "sgd" and mlp.learning_rate == "invscaling":
            _set_rate(state, mlp.learning_rate_init / (mlp.t_ + 1) ** mlp.power_t)
        stop = mlp._epochs_without_gain > mlp.n_iter_no_change and self._stop_on_plateau(state)
        if mlp.callbacks:
            stop |= any_asks_to_stop(as_list(mlp.callbacks), Epoch(mlp.n_iter_, loss, validation_loss, state.net))
        self.stopped = bool(stop)

    def _validation_loss(self, state: TrainingState) -> float | None:
        if self.validation is None:
            return None
        require_finite_variables(state.net.variables)  # or a divergence would be taken for bad validation rows
        return state.net.mean_loss(self.validation, state.config.threads)

    def _judge_loss(self, loss: float) -> bool:
        mlp = self.mlp
        best = mlp.best_loss_
        mlp.best_loss_ = min(best, loss)
        # A schedule's plateau at its peak rate says nothing about where it will end.
        return bool(loss <= best - mlp.tol) or mlp.learning_rate in WHOLE_RUN_SCHEDULES

    def _judge_score(self, score: float) -> bool:
        mlp = self.mlp
        best = mlp.best_validation_score_
        mlp.validation_scores_.append(score)
        if mlp.verbose:
            print(f"Validation score: {score:f}")
        if score > best:
            mlp.best_validation_score_ = score
            self.best_parameters = mlp.network_.parameters.copy()
        return bool(score >= best + mlp.tol)

    def _stop_on_plateau(self, state: TrainingState) -> bool:
        mlp = self.mlp
        rate = state.config.optimizer.rate
        adaptive = mlp.solver == "sgd" and mlp.learning_rate == "adaptive"
        carry_on = adaptive and rate > MIN_RATE
        verdict = "Learning rate too small. Stopping." if adaptive else "Stopping."
        if carry_on:
            _set_rate(state, rate / ADAPTIVE_DIVISOR)
            mlp._epochs_without_gain = 0
            verdict = f"Setting learning rate to {rate / ADAPTIVE_DIVISOR:f}"
        if mlp.verbose:
            what = "Validation score" if self.score else "Training loss"
            patience = f"tol={mlp.tol:f} for {mlp.n_iter_no_change} consecutive epochs"
            print(f"{what} did not improve more than {patience}. {verdict}")
        return not carry_on


def _set_rate(state: TrainingState, rate: float) -> None:
    state.config = replace(state.config, optimizer=replace(state.config.optimizer, rate=rate))
