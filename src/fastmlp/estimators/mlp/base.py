"""What the classifier and the regressor share: fitting, and reading rows."""

import warnings
import zlib
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import column_or_1d, validate_data

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.errors import DivergenceError
from fastmlp.engines.contract import Examples
from fastmlp.estimators.mlp import epochs, lbfgs, parameters
from fastmlp.estimators.mlp.following import TrainedMLP
from fastmlp.network.examples import CheckedExamples
from fastmlp.training import Epoch, InMemory, Monitor, TrainingState, advance
from fastmlp.training.batches import in_order, rows_of
from fastmlp.training.divergence import all_true
from fastmlp.training.one_batch import OneBatch


def takes_steps(mlp: TrainedMLP) -> bool:
    if mlp.solver == "lbfgs":
        raise AttributeError("partial_fit is only available for stochastic optimizers. lbfgs is not stochastic.")
    return True


only_with_steps = available_if(takes_steps)


class BaseMLP(TrainedMLP):
    """A subclass says how targets are read, scored and reported."""

    def _learn_targets(self, y: Any, classes: Any) -> int:
        """Note what a first y says about the task. Returns the number of outputs."""
        raise NotImplementedError

    def _encode(self, y: Any) -> Array:
        raise NotImplementedError

    def _plain_targets(self, y: Array) -> Array | None:
        """`_encode` for an unchecked array, as the engine takes it; None unless it is plainly fine."""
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

        A call that fails leaves the estimator as it was.

        Parameters
        ----------
        X, y, sample_weight : as in scikit-learn.
        X_val, y_val, sample_weight_val : rows that fill `validation_loss_curve_`, and that early stopping uses
            instead of a split.

        Returns
        -------
        The estimator.

        Examples
        --------
        >>> from fastmlp import MLPClassifier
        >>> MLPClassifier(solver="lbfgs", random_state=0).fit([[0], [1]], ["no", "yes"]).predict([[0.9]]).tolist()
        ['yes']
        """
        parameters.check_parameters(self)
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("X_val and y_val must be given together")
        if X_val is not None and self.solver == "lbfgs":
            raise ValueError("solver='lbfgs' uses no validation rows; leave out X_val and y_val")
        with self._undone_on_error():
            if self.warm_start and self.__sklearn_is_fitted__():
                X, y = self._checked(X, y)
                self._check_warm_targets(y)
                self._start_warm()
            else:
                X, y = self._start_cold(X, y, None)
            examples = self._training_examples(X, y, sample_weight, incremental=False)
            if self.solver == "lbfgs":
                lbfgs.minimize(self, examples, self._conventions())
            else:
                validation = None if X_val is None else self._examples(*self._checked(X_val, y_val), sample_weight_val)
                self._descend(examples, validation)
        return self

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        if self.early_stopping or self.learning_rate in epochs.WHOLE_RUN_SCHEDULES:
            option = "early_stopping=True" if self.early_stopping else f"learning_rate={self.learning_rate!r}"
            raise ValueError(f"partial_fit does not support {option}")
        with self._lock:
            examples = self._plain_examples(X, y) if sample_weight is None and self._is_up_to_date() else None
            if examples is not None:
                self._run(examples, 1)
                return self
        with self._undone_on_error():
            parameters.check_parameters(self)
            if self.__sklearn_is_fitted__():
                self._follow_settings()
                examples = self._plain_examples(X, y) if sample_weight is None else None
                X, y = (X, y) if examples else self._checked(X, y)
            else:
                X, y = self._start_cold(X, y, classes)
                self._follow_settings()
            examples = examples or self._training_examples(X, y, sample_weight, incremental=True)
            self._continue_curves(None)
            self._run(examples, 1)
        return self

    def _plain_examples(self, X: Any, y: Any) -> Examples | None:
        """The checked fast path: scikit-learn's validation takes far longer than a small step does."""
        if type(X) is not np.ndarray or type(y) is not np.ndarray or self.__dict__.get("best_loss_") is None:
            return None
        X = X.view()  # ours alone, so that nobody can reshape it while a kernel reads it
        if not self._is_plain(X) or not all_true(np.isfinite(X)):
            return None
        Y = self._plain_targets(y.view())
        if Y is None or len(Y) != len(X):
            return None
        return Examples(X, Y, self._row_weights(Y, None, incremental=True))

    def _start_cold(self, X: Any, y: Any, classes: Any) -> tuple[Any, Any]:
        """Returns the checked X and y."""
        self._forget()
        X, y = self._checked(X, y, reset=True)
        exact = X.dtype != np.float32 or self.solver == "lbfgs"
        self._start_network(X.shape[1], self._learn_targets(y, classes), np.float64 if exact else np.float32)
        return X, y

    def _training_examples(self, X: Any, y: Any, sample_weight: Any, incremental: bool) -> Examples:
        X, Y, weights = self._examples(X, y, sample_weight)
        if isinstance(X, np.ndarray) and X.strides[1] != X.itemsize:
            X = np.ascontiguousarray(X)  # or the engine would, in every epoch
        return Examples(X, Y, self._row_weights(Y, weights, incremental))

    def _checked(self, X: Any, y: Any, reset: bool = False) -> tuple[Any, Any]:
        options = {"accept_sparse": "csr", "dtype": self.INPUT_TYPES, "y_numeric": is_regressor(self)}
        X, y = validate_data(self, X, y, multi_output=True, reset=reset, **options)
        return X, column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y

    def _examples(self, X: Any, y: Any, sample_weight: Any) -> Examples:
        weights = np.full(X.shape[0], sample_weight) if np.isscalar(sample_weight) else sample_weight
        return self.network_.examples(X, self._encode(y), weights)

    def _descend(self, examples: Examples, validation: Examples | None) -> None:
        self._continue_curves(zlib.crc32(np.ascontiguousarray(examples.Y).data))
        if self.early_stopping and validation is None:
            examples, validation = self._split(examples)
        if validation is not None:
            self.validation_loss_curve_ = list(self.validation_loss_curve_ or [])
        stopped = self._run(examples, int(self.max_iter), validation)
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
        options = {"random_state": self._random, "test_size": self.validation_fraction}
        kept, held = train_test_split(np.arange(len(examples.Y)), stratify=self._strata(examples.Y), **options)
        if len(held) < 2:
            raise ValueError(
                "The validation set is too small. Increase 'validation_fraction' or the size of your dataset."
            )
        parts = rows_of(examples, kept), rows_of(examples, held)
        for part in parts:
            if part.weights is not None:
                checks.row_weights(part.weights, len(part.Y))
        return parts

    def _run(self, examples: Examples, count: int, validation: Examples | None = None) -> bool:
        """Returns whether the run ended before `count` epochs for a reason of its own."""
        rows = len(examples.Y)
        state = self._state or self._follow_settings()
        if state.config.batch_size > rows and self.batch_size != "auto":
            message = "Got `batch_size` less than 1 or larger than sample size. It is going to be clipped"
            warnings.warn(message, stacklevel=4)
        if state.config.epochs != count:
            state.config = replace(state.config, epochs=count)
        state.rewind()
        self.n_iter_ = 0
        batches = self._batches(state, examples)
        stopping = epochs.EarlyStopping(self, rows, validation, self._validation_score)
        try:
            if count == 1:  # a monitor would take longer than a small step
                advance(state, batches)
                stopping.after_epoch(state)
            else:
                self._take_epochs(state, batches, stopping)
        except DivergenceError:
            self._state = None
            raise
        except KeyboardInterrupt:
            warnings.warn("Training interrupted by user.", stacklevel=4)
            stopping.stopped = True
        if stopping.best_parameters is not None:
            self.network_.parameters[:] = stopping.best_parameters
        return stopping.stopped

    def _batches(self, state: TrainingState, examples: Examples) -> InMemory | OneBatch:
        rows = len(examples.Y)
        shuffler = parameters.RepeatedShuffle(self._random, rows) if self.shuffle else in_order
        if state.config.epochs == 1 and rows <= state.config.batch_size and examples.weights is None:
            return OneBatch(examples, shuffler(rows, 0, 1))
        return InMemory(CheckedExamples.already(state.net.architecture, state.net.dtype, examples), shuffler)

    def _take_epochs(self, state: TrainingState, batches: InMemory | OneBatch, stopping: epochs.EarlyStopping) -> None:
        """A callback may assign to anything. The run then carries on in a state that follows it."""

        def must_pause(epoch: Epoch) -> bool:
            stopping.after_epoch(state)
            return stopping.stopped or (bool(self.callbacks) and not self._is_up_to_date())

        advance(state, batches, monitor=Monitor(callbacks=[must_pause]))
        while not stopping.stopped and state.epoch < state.config.epochs and not self._is_up_to_date():
            state = self._follow_settings()
            advance(state, batches, monitor=Monitor(callbacks=[must_pause]))
