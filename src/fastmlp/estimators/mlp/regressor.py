"""`MLPRegressor`."""

from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.base import RegressorMixin

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Examples
from fastmlp.estimators.conventions import store_parameters, threads_for
from fastmlp.estimators.mlp.base import BaseMLP, all_true, only_with_steps
from fastmlp.evaluation.scores import r_squared
from fastmlp.formulas import losses
from fastmlp.training.trainer import Conventions


class MLPRegressor(RegressorMixin, BaseMLP):  # type: ignore[misc]
    """scikit-learn's `MLPRegressor`, with the same parameters, attributes and results.

    It also takes the losses "absolute_error", "huber" (with `delta`) and "quantile" (with `quantile`),
    `dropout`, `precision`, `n_jobs`, `callbacks`, one activation for each hidden layer, and the rates
    "cosine" and "one_cycle". `docs/scikit-learn.md` describes them.
    """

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
        """One epoch on these rows."""
        return self._partial_fit(X, y, sample_weight, None)

    def predict(self, X: Any) -> Array:
        outputs = self._outputs(X)
        return outputs.ravel() if outputs.shape[1] == 1 else outputs

    def _head(self, outputs: int) -> tuple[str, str | losses.Loss]:
        if self.loss in ("huber", "quantile"):
            return "identity", losses.huber(self.delta) if self.loss == "huber" else losses.quantile(self.quantile)
        name = {"squared_error": "quadratic", "absolute_error": "absolute"}.get(self.loss, self.loss)
        return "exp" if name == "poisson" else "identity", name

    def _conventions(self) -> Conventions:
        if self.loss != "squared_error":
            return Conventions(by_batch=True)
        # scikit-learn descends half the sum over the outputs, and reports half their mean.
        return Conventions(loss_scale=0.5, report_scale=1 / self.network_.sizes[-1], by_batch=True)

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
