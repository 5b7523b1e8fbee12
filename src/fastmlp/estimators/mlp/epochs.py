"""scikit-learn's rules after each epoch: keep the curves, change the rate, and decide when to stop."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from fastmlp.core.arrays import Array
from fastmlp.training.history import Epoch, any_asks_to_stop, as_list
from fastmlp.training.trainer import Trainer

ADAPTIVE_DIVISOR, SMALLEST_RATE = 5, 1e-6
WHOLE_RUN_SCHEDULES = ("cosine", "one_cycle")


def start_curves(model: Any) -> None:
    model.t_, model.loss_curve_, model.validation_loss_curve_ = 0, [], None
    forget_best(model)
    model.validation_scores_ = [] if model.early_stopping else None


def forget_best(model: Any) -> None:
    model.best_loss_, model.best_validation_score_ = (None, -math.inf) if model.early_stopping else (math.inf, None)
    model._epochs_without_gain = 0


class Referee:
    """A callback for the trainer. `validation_score` is given when early stopping is on."""

    def __init__(self, model: Any, trainer: Trainer, rows: int, validation_score: Callable[[], float] | None) -> None:
        self.model, self.trainer, self.rows, self.validation_score = model, trainer, rows, validation_score
        self.stopped = False
        self.best_parameters: Array | None = None

    def __call__(self, epoch: Epoch) -> bool:
        model = self.model
        model.n_iter_, model.loss_, model.t_ = epoch.number, epoch.loss, model.t_ + self.rows
        model.loss_curve_.append(epoch.loss)
        if model.verbose:
            print(f"Iteration {epoch.number}, loss = {epoch.loss:.8f}")
        if epoch.validation_loss is not None:
            scale = self.trainer.conventions.loss_scale * self.trainer.conventions.report_scale
            model.validation_loss_curve_.append(epoch.validation_loss * scale)
        gained = self._judge_score(epoch.network.parameters) if self.validation_score else self._judge_loss(epoch.loss)
        model._epochs_without_gain = 0 if gained else model._epochs_without_gain + 1
        if model.solver == "sgd" and model.learning_rate == "invscaling":
            self._set_rate(model.learning_rate_init / (model.t_ + 1) ** model.power_t)
        self.stopped = model._epochs_without_gain > model.n_iter_no_change and self._stop_on_plateau()
        if model.callbacks:
            self.stopped |= any_asks_to_stop(as_list(model.callbacks), epoch)
        return self.stopped

    def _judge_loss(self, loss: float) -> bool:
        best = self.model.best_loss_
        self.model.best_loss_ = min(best, loss)
        # A schedule's plateau at its peak rate says nothing about where it will end.
        return bool(loss <= best - self.model.tol) or self.model.learning_rate in WHOLE_RUN_SCHEDULES

    def _judge_score(self, parameters: Array) -> bool:
        assert self.validation_score
        model, score, best = self.model, self.validation_score(), self.model.best_validation_score_
        model.validation_scores_.append(score)
        if model.verbose:
            print(f"Validation score: {score:f}")
        if score > best:
            model.best_validation_score_, self.best_parameters = score, parameters.copy()
        return bool(score >= best + model.tol)

    def _stop_on_plateau(self) -> bool:
        model, rate = self.model, self.trainer.optimizer.rate
        adaptive = model.solver == "sgd" and model.learning_rate == "adaptive"
        carry_on = adaptive and rate > SMALLEST_RATE
        verdict = "Learning rate too small. Stopping." if adaptive else "Stopping."
        if carry_on:
            self._set_rate(rate / ADAPTIVE_DIVISOR)
            model._epochs_without_gain, verdict = 0, f"Setting learning rate to {rate / ADAPTIVE_DIVISOR:f}"
        if model.verbose:
            what = "Validation score" if self.validation_score else "Training loss"
            patience = f"tol={model.tol:f} for {model.n_iter_no_change} consecutive epochs"
            print(f"{what} did not improve more than {patience}. {verdict}")
        return not carry_on

    def _set_rate(self, rate: float) -> None:
        self.trainer.optimizer = replace(self.trainer.optimizer, rate=rate)
