"""What the classifier and the regressor share: fitting, and reading rows."""

import warnings
import zlib
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.utils import check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import column_or_1d, validate_data

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.errors import DivergenceError
from fastmlp.engines.contract import Examples
from fastmlp.estimators.conventions import threads_for
from fastmlp.estimators.mlp import epochs, lbfgs, parameters
from fastmlp.estimators.mlp.fitted import FittedMLP
from fastmlp.estimators.mlp.single_step import take_single_step
from fastmlp.formulas.schedules import SCHEDULES, constant
from fastmlp.network import Network
from fastmlp.training.precision import apply_precision
from fastmlp.training.train import dropout_rates
from fastmlp.training.trainer import Conventions, Trainer, in_order


def takes_steps(model: Any) -> bool:
    if model.solver == "lbfgs":
        raise AttributeError("partial_fit is only available for stochastic optimizers. lbfgs is not stochastic.")
    return True


only_with_steps = available_if(takes_steps)


def all_true(truths: Array) -> bool:
    """Quicker than `all` on a small array, which `partial_fit` notices."""
    return bool(np.count_nonzero(truths) == truths.size)


class BaseMLP(FittedMLP):
    """A subclass says how targets are read, scored and reported."""

    _settings: tuple[Any, ...] = ()  # those that the trainer was made for

    def _learn_targets(self, y: Any, classes: Any) -> int:
        """Note what a first y says about the task. Returns the number of outputs."""
        raise NotImplementedError

    def _encode(self, y: Any) -> Array:
        raise NotImplementedError

    def _plain_targets(self, y: Array) -> Array | None:
        """`_encode` for an unchecked array, as the engine takes it; None unless it is plainly fine."""
        raise NotImplementedError

    def _conventions(self) -> Conventions:
        raise NotImplementedError

    def _validation_score(self, examples: Examples) -> float:
        raise NotImplementedError

    def _check_warm_targets(self, y: Any) -> None:
        pass

    def _strata(self, Y: Array) -> Array | None:
        return None

    def _row_weights(self, Y: Array, weights: Array | None, incremental: bool) -> Array | None:
        return weights

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train from a new start, or from the current weights with `warm_start`.

        `X_val` and `y_val` fill `validation_loss_curve_`, and early stopping uses them instead of a split.
        A call that fails leaves the estimator as it was.
        """
        parameters.check_parameters(self)
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("X_val and y_val must be given together")
        if X_val is not None and self.solver == "lbfgs":
            raise ValueError("solver='lbfgs' uses no validation rows; leave out X_val and y_val")
        with self._undone_on_error():
            warm = self.warm_start and hasattr(self, "network_")
            examples = self._prepare(X, y, sample_weight, None, first=not warm, incremental=False)
            if self.solver == "lbfgs":
                lbfgs.minimize(self, examples, self._conventions(), threads_for(self.n_jobs))
            else:
                validation = None if X_val is None else self._examples(*self._checked(X_val, y_val), sample_weight_val)
                self._descend(examples, validation)
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        if self.early_stopping or self.learning_rate in epochs.WHOLE_RUN_SCHEDULES:
            option = "early_stopping=True" if self.early_stopping else f"learning_rate={self.learning_rate!r}"
            raise ValueError(f"partial_fit does not support {option}")
        settings = parameters.network_settings(self)
        examples = self._plain_examples(X, y) if sample_weight is None and settings == self._settings else None
        if examples is not None:
            self._run(examples, 1, None, None, plain=True)
            return self
        parameters.check_parameters(self)
        with self._undone_on_error():
            first = not hasattr(self, "network_")
            if not first and settings != self._settings:
                self._replace_network(list(self.network_.sizes), self.network_.dtype)
            examples = self._prepare(X, y, sample_weight, classes, first=first, incremental=True)
            fresh = self._new_trainer(len(examples.Y)) if self._trainer is None or settings != self._settings else None
            if fresh and self._trainer:  # other settings, but the same optimizer
                kept = self._trainer
                fresh.optimizer, fresh.state, fresh.steps_taken = kept.optimizer, kept.state, kept.steps_taken
            self._trainer, self._settings = fresh or self._trainer, settings
            self._continue_curves(None)
            self._run(examples, 1, None, None)
        return self

    def _plain_examples(self, X: Any, y: Any) -> Examples | None:
        """The checked fast path: scikit-learn's validation takes far longer than a small step does."""
        if self._trainer is None or type(y) is not np.ndarray or not self._is_plain(X):
            return None
        if y.shape[:1] != X.shape[:1] or self.best_loss_ is None or not all_true(np.isfinite(X)):
            return None
        Y = self._plain_targets(y)
        return None if Y is None else Examples(X, Y, self._row_weights(Y, None, incremental=True))

    def _prepare(self, X: Any, y: Any, sample_weight: Any, classes: Any, first: bool, incremental: bool) -> Examples:
        if first:
            self._forget()
        X, y = self._checked(X, y, reset=first)
        if first or not hasattr(self, "_random"):
            self._random = check_random_state(self.random_state)
        if first:
            exact = X.dtype != np.float32 or self.solver == "lbfgs"
            self._start_network(X.shape[1], self._learn_targets(y, classes), np.float64 if exact else np.float32)
        elif not incremental:
            self._check_warm_targets(y)
            self._refresh_network()
        self._bfloat16 = apply_precision(self.network_, self.precision, parameters.batch_size(self))
        X, Y, weights = self._examples(X, y, sample_weight)
        return Examples(X, Y, self._row_weights(Y, weights, incremental))

    def _checked(self, X: Any, y: Any, reset: bool = False) -> tuple[Any, Any]:
        options = {"accept_sparse": "csr", "dtype": self.INPUT_TYPES, "y_numeric": not hasattr(self, "class_weight")}
        X, y = validate_data(self, X, y, multi_output=True, reset=reset, **options)
        return X, column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> Examples:
        weights = np.full(X.shape[0], sample_weight) if np.isscalar(sample_weight) else sample_weight
        return self.network_.examples(X, self._encode(y), weights)

    def _start_network(self, inputs: int, outputs: int, dtype: Any) -> None:
        net = self._network([inputs, *parameters.hidden_sizes(self), outputs], dtype)
        # The output layer starts like the hidden layer below it.
        hidden = parameters.hidden_activations(self, len(net.sizes) - 2) or parameters.hidden_activations(self, 1)
        logistic = [each.name == "sigmoid" for each in [*hidden[: len(net.sizes) - 2], hidden[-1]]]
        parameters.draw_parameters(self._random, net.weights, net.biases, logistic)
        self.network_, self.t_, self.n_iter_, self.validation_loss_curve_ = net, 0, 0, None

    def _refresh_network(self) -> None:
        """Carry the weights over to whatever activation and loss are now asked for."""
        old: Network = self.network_
        if list(old.sizes[1:-1]) != parameters.hidden_sizes(self):
            raise ValueError(f"warm_start needs the hidden layers of the last fit, {old.sizes[1:-1]}")
        self._replace_network(list(old.sizes), old.dtype)

    def _new_trainer(self, rows: int) -> Trainer:
        rates = dropout_rates(self.dropout, len(self.network_.sizes) - 2)
        # Drawn only with dropout, so that the stream otherwise stays scikit-learn's.
        seed = int(self._random.randint(2**31)) if any(rates) else 0
        start = (self.network_, parameters.optimizer(self), rows, in_order, rates)
        return Trainer(*start, seed=seed, bfloat16=self._bfloat16, conventions=self._conventions())

    def _descend(self, examples: Examples, validation: Examples | None) -> None:
        self._continue_curves(zlib.crc32(np.ascontiguousarray(examples.Y).data))
        if self.early_stopping and validation is None:
            examples, validation = self._split(examples)
        if validation is not None:
            self.validation_loss_curve_ = list(self.validation_loss_curve_ or [])
        self._trainer, self._settings = self._new_trainer(len(examples.Y)), parameters.network_settings(self)
        score = (lambda: self._validation_score(validation)) if validation and self.early_stopping else None
        stopped = self._run(examples, int(self.max_iter), validation, score)
        if not stopped and self.learning_rate not in epochs.WHOLE_RUN_SCHEDULES:
            limit = f"Maximum iterations ({self.max_iter}) reached"
            message = f"Stochastic Optimizer: {limit} and the optimization hasn't converged yet."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _continue_curves(self, fingerprint: int | None) -> None:
        """`fingerprint` tells one `fit`'s targets from another's; `partial_fit` has none."""
        if not hasattr(self, "loss_curve_"):
            epochs.start_curves(self)
        if fingerprint is not None:
            self.loss_curve_ = list(self.loss_curve_)
            self.validation_scores_ = list(self.validation_scores_ or []) if self.early_stopping else None
        # A best score on other rows, or by another measure, would end this fit early.
        other_rows = fingerprint not in (None, getattr(self, "_fingerprint", None))
        if other_rows or self.early_stopping != (self.best_loss_ is None):
            epochs.forget_best(self)
        if fingerprint is not None and self._epochs_without_gain > self.n_iter_no_change:
            self._epochs_without_gain = 0
        self._fingerprint = fingerprint

    def _split(self, examples: Examples) -> tuple[Examples, Examples]:
        X, Y, weights = examples
        options = {"random_state": self._random, "test_size": self.validation_fraction, "stratify": self._strata(Y)}
        kept, held = train_test_split(np.arange(len(Y)), **options)
        if len(held) < 2:
            raise ValueError(
                "The validation set is too small. Increase 'validation_fraction' or the size of your dataset."
            )
        training, validation = (
            Examples(X[rows], Y[rows], None if weights is None else checks.row_weights(weights[rows], len(rows)))
            for rows in (kept, held)
        )
        return training, validation

    def _run(
        self, examples: Examples, count: int, validation: Examples | None, score: Any, plain: bool = False
    ) -> bool:
        """Returns whether the run ended before `count` epochs for a reason of its own. `plain` is the fast path."""
        trainer, rows, batch = self._trainer, len(examples.Y), parameters.batch_size(self)
        if batch > rows and self.batch_size != "auto":
            warnings.warn(
                "Got `batch_size` less than 1 or larger than sample size. It is going to be clipped", stacklevel=4
            )
        trainer.batch_size, trainer.l2, trainer.threads = batch, self.alpha, threads_for(self.n_jobs)
        trainer.shuffler = parameters.RepeatedShuffle(self._random) if self.shuffle else in_order
        referee, self.n_iter_ = epochs.Referee(self, trainer, rows, score), 0
        try:
            if plain and rows <= batch and examples.weights is None:
                referee(take_single_step(trainer, examples, trainer.shuffler(rows, 1)))
            else:
                trainer.run(examples, count, SCHEDULES.get(self.learning_rate, constant), validation, [referee])
        except DivergenceError:
            self._trainer = None  # so that a lower learning_rate_init takes effect
            raise
        except KeyboardInterrupt:
            warnings.warn("Training interrupted by user.", stacklevel=4)
            referee.stopped = True
        finally:
            trainer.shuffler = in_order  # lets go of the order
        if referee.best_parameters is not None:
            self.network_.parameters[:] = referee.best_parameters
        return referee.stopped
