"""`MLPRegressor`."""

from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.base import RegressorMixin

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Examples
from fastmlp.estimators.conventions import store_parameters, threads_for
from fastmlp.estimators.mlp.base import BaseMLP, only_with_steps
from fastmlp.evaluation.scores import r_squared
from fastmlp.formulas import losses
from fastmlp.model import Head, Model, Numbers
from fastmlp.training.config import LossConventions
from fastmlp.training.divergence import all_true


class MLPRegressor(RegressorMixin, BaseMLP):  # type: ignore[misc]
    """scikit-learn's `MLPRegressor`, with the same parameters, attributes and results.

    Parameters
    ----------
    loss : "squared_error", "poisson", "absolute_error", "huber" or "quantile".
    hidden_layer_sizes, activation, solver, alpha, batch_size, learning_rate, learning_rate_init, power_t, max_iter,
    shuffle, random_state, tol, verbose, warm_start, momentum, nesterovs_momentum, early_stopping,
    validation_fraction, beta_1, beta_2, epsilon, n_iter_no_change, max_fun : as in scikit-learn. `activation` may
        also be a list with one for each hidden layer, and `learning_rate` may be "cosine" or "one_cycle".
    dropout, precision, callbacks : as in `train`.
    n_jobs : threads. None and -1 choose by the work.
    delta : where the loss "huber" turns from quadratic to linear.
    quantile : the one that the loss "quantile" predicts.

    Examples
    --------
    >>> model = MLPRegressor(hidden_layer_sizes=(), solver="lbfgs", random_state=0)
    >>> model.fit([[0], [1], [2]], [1, 3, 5]).predict([[10]]).round(1)
    array([21.])
    """

    KIND = "MLPRegressor"
    loss: str

    def __init__(
        self,
        loss: str = "squared_error",
        hidden_layer_sizes: Any = (100,),
        activation: Any = "relu",
        *,
        solver: str = "adam",
        alpha: float = 0.0001,
        batch_size: int | str = "auto",
        learning_rate: str = "constant",
        learning_rate_init: float = 0.001,
        power_t: float = 0.5,
        max_iter: int = 200,
        shuffle: bool = True,
        random_state: Any = None,
        tol: float = 1e-4,
        verbose: bool = False,
        warm_start: bool = False,
        momentum: float = 0.9,
        nesterovs_momentum: bool = True,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        epsilon: float = 1e-8,
        n_iter_no_change: int = 10,
        max_fun: int = 15000,
        dropout: Any = 0.0,
        delta: float = 1.0,
        quantile: float = 0.5,
        precision: str | None = None,
        n_jobs: int | None = None,
        callbacks: Any = None,
    ) -> None:
        store_parameters(self, locals())

    @only_with_steps  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """One epoch on these rows.

        Parameters
        ----------
        X, y, sample_weight : as in `fit`.

        Returns
        -------
        The estimator.

        Examples
        --------
        >>> MLPRegressor().partial_fit([[0], [1]], [0, 1]).partial_fit([[2]], [2]).t_
        3
        """
        return self._partial_fit(X, y, sample_weight, None)

    def predict(self, X: Any) -> Array:
        """The predicted numbers.

        Parameters
        ----------
        X : rows of numbers, dense or sparse.

        Returns
        -------
        A number for each row, or a row of them if there are several targets.

        Examples
        --------
        >>> MLPRegressor().partial_fit([[0], [1]], [0, 1]).predict([[2], [3]]).shape
        (2,)
        """
        outputs = self._outputs(X)
        return outputs.ravel() if outputs.shape[1] == 1 else outputs

    def _head(self) -> Head:
        return Numbers()

    def _adopt_head(self, model: Model) -> None:
        if model.head.classifies:
            raise ValueError("MLPRegressor takes a model of numbers")

    def _output_and_loss(self, outputs: int) -> tuple[str, str | losses.Loss]:
        if self.loss in ("huber", "quantile"):
            return "identity", losses.huber(self.delta) if self.loss == "huber" else losses.quantile(self.quantile)
        name = {"squared_error": "quadratic", "absolute_error": "absolute"}.get(self.loss, self.loss)
        return "exp" if name == "poisson" else "identity", name

    def _conventions(self) -> LossConventions:
        if self.loss != "squared_error":
            return LossConventions(by_batch=True)
        # scikit-learn descends half the sum over the outputs, and reports half their mean.
        return LossConventions(loss_scale=0.5, report_scale=1 / self.network_.sizes[-1], by_batch=True)

    def _learn_targets(self, y: Any, classes: Any) -> int:
        return 1 if y.ndim == 1 else int(y.shape[1])

    def _encode(self, y: Any) -> Array:
        y = y.toarray() if scipy.sparse.issparse(y) else y
        return np.asarray(y.reshape(len(y), -1))  # never a vector, which would be read as class indices

    def _plain_targets(self, y: Array) -> Array | None:
        outputs = self.network_.sizes[-1]
        if y.shape[1:] != ((outputs,) if outputs > 1 else ()) or y.dtype.kind not in "fiu":
            return None
        Y = np.ascontiguousarray(y, self.network_.dtype).reshape(-1, outputs)
        return Y if all_true(np.isfinite(Y)) and (self.loss != "poisson" or Y.min() >= 0) else None

    def _validation_score(self, examples: Examples) -> float:
        return r_squared(self.network_(examples.X, threads=threads_for(self.n_jobs)), examples.Y, examples.weights)
