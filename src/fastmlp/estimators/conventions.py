"""scikit-learn's conventions, where every estimator here shares them."""

from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from fastmlp.core import checks
from fastmlp.core.threads import MAX_THREADS, allowed_threads
from fastmlp.evaluation.record import TrainingRecord
from fastmlp.model import Model, model_of
from fastmlp.network.notebook import architectures_html
from fastmlp.training.facts import Facts, plain, restored
from fastmlp.training.history import History

NO_EFFECT_ON_RESULT = ("n_jobs", "progress", "threshold")


class ShowsLayers:
    """In a notebook, a fitted estimator's layers appear under scikit-learn's own picture of it."""

    def _html_repr(self) -> str:
        usual: str = super()._html_repr()  # type: ignore[misc]
        try:
            networks = model_of(self).networks  # type: ignore[arg-type]
        except NotFittedError:
            return usual
        return usual + architectures_html([net.architecture for net in networks], type(self).__name__)


class ModelEstimator(ShowsLayers, BaseEstimator):  # type: ignore[misc]
    """An estimator whose whole fitted state is one `Model`. Its other fitted attributes are views of that."""

    KIND: ClassVar[str]  # a user's subclass is saved as this

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def _fitted_model(self) -> Model:
        """`model_` without the record of the parameters, which takes longer than a small prediction."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        return self._model

    def _check_model(self, model: Model) -> None:
        """Refuse a model that this estimator could not have fitted."""
        raise NotImplementedError

    @property
    def model_(self) -> Model:
        """The fitted `Model`, which is what is saved and exported."""
        model = self._fitted_model()
        return replace(model, kind=self.KIND, metadata=model.metadata | {"parameters": plain_parameters(self)})

    @model_.setter
    def model_(self, model: Model) -> None:
        self._check_model(model)
        self._adopt(model)

    def _adopt(self, model: Model) -> None:
        self._model = model

    @property
    def history_(self) -> History:
        """The learning curves of the main network."""
        return self._fitted_model().history

    @classmethod
    def from_model(cls, model: Model) -> Self:
        """The fitted estimator that holds this model.

        Parameters
        ----------
        model : a `Model` with the inputs and the head of this kind of estimator.

        Returns
        -------
        An estimator, with the parameters that the model's metadata records.

        Examples
        --------
        >>> from fastmlp import TabularRegressor
        >>> model = TabularRegressor("fast", epochs=2).fit([[1], [2], [3], [4]], [2, 4, 6, 8]).model_
        >>> TabularRegressor.from_model(model).epochs
        2
        """
        estimator = cls(**restored_parameters(model.metadata.get("parameters", {})))
        threads_for(estimator.n_jobs)  # predicting reads it
        TrainingRecord.found_in(model)  # refuses a damaged one now, and not when it is first shown
        estimator.model_ = model
        return estimator


def store_parameters(estimator: Any, arguments: dict[str, Any]) -> None:
    """Keep each argument of `__init__` untouched under its own name, given that method's `locals()`."""
    for name, value in arguments.items():
        if name != "self":
            setattr(estimator, name, value)


def draw_seed(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31))


def threads_for(n_jobs: int | None) -> int | None:
    """None and -1 leave the choice to the engine, which keeps to the limits of joblib and threadpoolctl."""
    if n_jobs is None or n_jobs == -1:
        return None
    if isinstance(n_jobs, Integral) and n_jobs < 0:
        return max(1, allowed_threads() + 1 + n_jobs)
    return checks.whole_number("n_jobs", n_jobs, most=MAX_THREADS)


def plain_parameters(estimator: Any) -> dict[str, Any]:
    """The estimator's parameters as JSON. Callbacks and random generators are code or state, and become None."""
    return {name: plain(value) for name, value in estimator.get_params(deep=False).items()}


def fit_facts(estimator: Any, data_digest: str) -> Facts:
    """What a checkpoint of its `fit` must agree on."""
    parameters = plain_parameters(estimator) | {"estimator": type(estimator).__name__, "training data": data_digest}
    return {name: value for name, value in parameters.items() if name not in NO_EFFECT_ON_RESULT}


def restored_parameters(stored: dict[str, Any]) -> dict[str, Any]:
    return {
        name: tuple(restored(value)) if isinstance(value, list) else restored(value) for name, value in stored.items()
    }
