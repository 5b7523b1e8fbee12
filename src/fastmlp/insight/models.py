"""One way to question every kind of model."""

from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.data.tables import Table, table_from_frame, table_from_frame_like
from fastmlp.estimators.conventions import class_lists
from fastmlp.network import Network
from fastmlp.training.history import History


def network_of(model: Any) -> Network:
    """Of a blend, the first network of the group with the largest share."""
    if isinstance(model, Network):
        return model
    if hasattr(model, "ensembles_"):
        model = max(model.ensembles_[0], key=lambda group: group.share)
        return network_of(model.networks[0])
    if not hasattr(model, "network_"):
        raise ValueError(f"this needs a Network or a fitted fastmlp model, not {model!r:.60}")
    return network_of(model.network_)


def classes_of(model: Any, target: int = 0) -> Array | None:
    """None for a model that predicts numbers. A bare network classifies if it ends in softmax or sigmoid."""
    if not isinstance(model, Network):
        return class_lists(model)[target] if hasattr(model, "classes_") else None
    classifies = model.architecture.activations[-1].name in ("softmax", "sigmoid")
    return np.arange(max(2, model.sizes[-1])) if classifies else None


def answers(model: Any, X: Any, target: int = 0) -> Array:
    """A row of class probabilities for each row of X, or one number each."""
    if isinstance(model, Network) or (isinstance(X, Table) and not hasattr(model, "encoder_")):
        outputs = network_of(model)(_plain_rows(X))
    elif not hasattr(model, "classes_"):
        outputs = model.predict(X)
    else:
        outputs = model.predict_proba(X)
        outputs = outputs[target] if isinstance(outputs, list) else outputs
    return as_answers(outputs, classes_of(model, target) is not None, target)


def as_answers(outputs: Array, classifies: bool, target: int = 0) -> Array:
    """Sigmoid outputs are divided by their sum, and a lone one is the second class's probability."""
    outputs = outputs.reshape(len(outputs), -1)
    if not classifies:
        return outputs[:, target]
    shares = np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs
    shares = np.maximum(shares, np.finfo(shares.dtype).tiny)
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))


def _plain_rows(X: Any) -> Any:
    if isinstance(X, Table):
        if words := [column.name for column in X.columns if column.kind == "text"]:
            raise ValueError(f"this model takes only numbers, but the column {words[0]!r} holds text")
        return np.column_stack([column.values for column in X.columns])
    return X if hasattr(X, "tocsr") else checks.numbers("X", X).reshape(len(X), -1)


def table_for(model: Any, X: Any) -> Table:
    """X typed as a table model's training data was, and for any other model as it looks."""
    if isinstance(X, Table):
        return X
    is_typed = hasattr(model, "encoder_")
    return table_from_frame_like(X, model.schema_, model.encoder_.used) if is_typed else table_from_frame(X)


def history_of(model: Any) -> History:
    if isinstance(model, History):
        return model
    if hasattr(model, "loss_curve_"):
        return History(model.loss_curve_, getattr(model, "validation_loss_curve_", None) or [])
    if not hasattr(model, "history_"):
        raise ValueError("this needs a fitted model, or the History that fastmlp.train returns")
    return history_of(model.history_)


def some_rows(rows: int, most: int) -> Array:
    """The same random ones every time, in their own order."""
    return np.arange(rows) if rows <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def take(X: Any, rows: Array) -> Any:
    return X.take(rows) if isinstance(X, Table) else X[rows]
