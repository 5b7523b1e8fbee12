"""scikit-learn's conventions, where every estimator here shares them."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from fastmlp.core import checks
from fastmlp.core.threads import MAX_THREADS, allowed_threads
from fastmlp.formulas.activations import Activation
from fastmlp.network.notebook import layers_html
from fastmlp.training.checkpoints import Facts

NO_EFFECT_ON_RESULT = ("n_jobs", "progress")


class ShowsLayers:
    """In a notebook, a fitted estimator's layers appear under scikit-learn's own picture of it."""

    def _html_repr(self) -> str:
        networks = getattr(self, "networks_", None) or ([self.network_] if hasattr(self, "network_") else [])
        usual: str = super()._html_repr()  # type: ignore[misc]
        return usual + (layers_html(networks, type(self).__name__) if networks else "")


def store_parameters(estimator: Any, arguments: dict[str, Any]) -> None:
    """Keep each argument of `__init__` untouched under its own name, given that method's `locals()`."""
    for name, value in arguments.items():
        if name != "self":
            setattr(estimator, name, value)


def class_lists(classifier: Any) -> list[Any]:
    """The classes of each target: `classes_` is a list only if there are several."""
    return classifier.classes_ if isinstance(classifier.classes_, list) else [classifier.classes_]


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
    return {name: str(value) for name, value in parameters.items() if name not in NO_EFFECT_ON_RESULT}


def plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return plain(value.tolist())
    if isinstance(value, tuple | list | range):
        items = [plain(item) for item in value]
        return None if None in items else items
    if isinstance(value, dict):
        return {"items": plain(list(value.items()))}  # JSON's own keys can only be text
    if isinstance(value, float) and not np.isfinite(value):
        return {"number": str(value)}
    return value.name if isinstance(value, Activation) else value if isinstance(value, str | Real) else None


def restored(value: Any) -> Any:
    if isinstance(value, dict):
        return float(value["number"]) if "number" in value else dict(value["items"])
    return list(map(restored, value)) if isinstance(value, list) else value


def restored_parameters(stored: dict[str, Any]) -> dict[str, Any]:
    return {
        name: tuple(restored(value)) if isinstance(value, list) else restored(value) for name, value in stored.items()
    }
