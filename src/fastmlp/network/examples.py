"""Rows and targets, checked against a network."""

from typing import Any, Self

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array, pins
from fastmlp.engines.contract import Examples
from fastmlp.formulas.activations import SOFTMAX
from fastmlp.layers import Architecture
from fastmlp.layers.building import for_inputs
from fastmlp.network.rows import checked_rows, is_form_of
from fastmlp.network.sequences import padded_labels, require_spellable


def checked_examples(
    architecture: Architecture, dtype: np.dtype[Any], X: Any, Y: Any, weights: Any = None, is_part: bool = False
) -> Examples:
    """In a part of the rows, all of the weights may be zero."""
    X = checked_rows(architecture, X)
    architecture = for_inputs(architecture, X.shape[1])
    Y = padded_labels(Y) if architecture.loss.name == "ctc" else checks.numbers("Y", Y)
    if Y.shape[:1] != X.shape[:1]:
        raise ValueError(f"X has {X.shape[0]} rows, but Y has shape {Y.shape}")
    weights = None if weights is None else checks.row_weights(weights, len(Y), may_be_zero=is_part)
    return Examples(X, _targets(architecture, dtype, Y), weights)


class CheckedExamples:
    """Anybody can make `Examples`, or change them later. So the kernels get a checked form that nobody else holds."""

    def __init__(self, given: Examples) -> None:
        self.given = given
        self.pins = pins(*given)
        self.latest: tuple[Architecture, np.dtype[Any], Examples] | None = None

    @classmethod
    def already(cls, architecture: Architecture, dtype: np.dtype[Any], examples: Examples) -> Self:
        """Of examples that have just been checked, and that no user holds."""
        checked = cls(examples)
        checked.latest = (architecture, examples.Y.dtype if examples.Y.dtype.kind == "f" else dtype, examples)
        return checked

    def checked_for(self, architecture: Architecture, dtype: np.dtype[Any]) -> Examples:
        latest = self.latest
        if latest is None or latest[0] is not architecture or latest[1] != dtype:
            examples = checked_examples(architecture, dtype, *self.given, is_part=True)
            self.pins = pins(*examples)
            latest = (architecture, dtype, examples)
            self.latest = latest
        return latest[2]

    def __reduce__(self) -> tuple[Any, ...]:
        return CheckedExamples, (self.given,)


def _targets(architecture: Architecture, dtype: np.dtype[Any], Y: Array) -> Array:
    channels = architecture.channels
    if architecture.loss.name == "ctc":
        if Y.ndim != 2 or not Y.size:
            raise ValueError(f"Y has shape {Y.shape}, but the CTC loss needs a list of classes for each row")
        labels = _class_indices(Y, channels)
        require_spellable(labels, architecture.positions)
        return labels
    values = Y[0].size
    may_be_indices = Y.dtype.kind != "f" or architecture.activations[-1].name in ("softmax", "sigmoid")
    if architecture.takes_any_width:
        if channels > 1 and values == architecture.positions and may_be_indices:
            return _class_indices(Y.reshape(len(Y), -1), channels)
    elif channels > 1 and Y.ndim == 1 and may_be_indices:
        return _class_indices(Y, channels)
    if not is_form_of(Y.shape[1:], architecture.shapes[-1]):
        wanted = ", ".join(map(str, architecture.shapes[-1]))
        each = "position" if architecture.takes_any_width else "row"
        raise ValueError(f"Y has shape {Y.shape}, but the network needs (rows, {wanted}) or one class index per {each}")
    checks.require_finite("Y", Y, dtype)
    Y = np.ascontiguousarray(Y, dtype).reshape(len(Y), -1)
    _require_range(architecture, Y)
    return Y


def _require_range(architecture: Architecture, Y: Array) -> None:
    loss = architecture.loss.name
    if loss == "cross_entropy" and not 0 <= Y.min() <= Y.max() <= 1:
        raise ValueError(f"cross-entropy needs targets from 0 to 1, but Y runs from {Y.min():g} to {Y.max():g}")
    if (
        loss == "cross_entropy"
        and architecture.activations[-1] is SOFTMAX
        and not _sums_to_one(Y, architecture.channels)
    ):
        raise ValueError("with softmax each row of Y must sum to 1; for several labels a row, use a sigmoid output")
    if loss == "poisson" and Y.min() < 0:
        raise ValueError(f"the Poisson loss needs targets of at least 0, but Y has {Y.min():g}")


def _sums_to_one(Y: Array, channels: int) -> bool:
    return np.allclose(Y.reshape(-1, channels).sum(axis=1), 1, atol=1e-3)


def _class_indices(Y: Array, classes: int) -> Array:
    Y = Y.copy()  # the kernels trust these, so nobody may change them once they are checked
    valid = (Y >= 0) & (classes > Y)
    if Y.dtype.kind == "f":
        valid &= np.floor(Y) == Y
    if not valid.all():
        place = np.unravel_index(np.argmin(valid), Y.shape)
        label = f"the label {Y[place]} in row {place[0]}"
        raise ValueError(f"{label} is out of range: class indices run from 0 to {classes - 1}")
    return Y.astype(np.int64, copy=False)
