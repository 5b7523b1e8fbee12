"""Rows and targets, checked against a network."""

from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array, Inputs, Shape
from fastmlp.engines.contract import Examples
from fastmlp.formulas.activations import SOFTMAX
from fastmlp.layers import Architecture


def checked_rows(architecture: Architecture, X: Any) -> Inputs:
    """Flat rows, from rows that are flat or in the shape of the network's input."""
    shape = architecture.shapes[0]
    if checks.is_sparse(X):
        if architecture.convolutions:
            raise ValueError("a convolutional network needs dense rows, not a sparse matrix")
    elif len(shape) > 1:
        X = checks.numbers("X", X)
        if X.shape[1:] not in _row_shapes(architecture):
            wanted = ", ".join(map(str, shape))
            raise ValueError(f"X has shape {X.shape}, but the network takes (rows, {wanted}), or those rows flat")
        X = X.reshape(len(X), architecture.sizes[0])
    return checks.inputs(X, architecture.sizes[0])


def is_one_row(architecture: Architecture, shape: Shape) -> bool:
    """Whether an array of this shape is a single row. Where it could be several, it is."""
    shapes = _row_shapes(architecture)
    return shape in shapes and shape[1:] not in shapes


def _row_shapes(architecture: Architecture) -> tuple[Shape, ...]:
    """A last axis of length 1 may be left out."""
    shape = architecture.shapes[0]
    return shape, shape[:-1] if shape[-1] == 1 else shape, architecture.sizes[:1]


def checked_examples(
    architecture: Architecture, dtype: np.dtype[Any], X: Any, Y: Any, sample_weight: Any = None
) -> Examples:
    X = checked_rows(architecture, X)
    Y = checks.numbers("Y", Y)
    if Y.shape[:1] != X.shape[:1]:
        raise ValueError(f"X has {X.shape[0]} rows, but Y has shape {Y.shape}")
    weights = None if sample_weight is None else checks.row_weights(sample_weight, len(Y))
    return Examples(X, _targets(architecture, dtype, Y), weights)


def _targets(architecture: Architecture, dtype: np.dtype[Any], Y: Array) -> Array:
    outputs = architecture.sizes[-1]
    loss = architecture.loss.name
    last = architecture.activations[-1]
    if outputs > 1 and Y.ndim == 1 and (Y.dtype.kind != "f" or last.name in ("softmax", "sigmoid")):
        return _class_indices(Y, outputs)
    if Y.shape[1:] != (outputs,) and (Y.ndim, outputs) != (1, 1):
        raise ValueError(f"Y has shape {Y.shape}, but the network needs (rows, {outputs}) or one class index per row")
    checks.require_finite("Y", Y, dtype)
    Y = np.ascontiguousarray(Y, dtype).reshape(-1, outputs)
    if loss == "cross_entropy" and not 0 <= Y.min() <= Y.max() <= 1:
        raise ValueError(f"cross-entropy needs targets from 0 to 1, but Y runs from {Y.min():g} to {Y.max():g}")
    if loss == "cross_entropy" and last is SOFTMAX and not np.allclose(Y.sum(axis=1), 1, atol=1e-3):
        raise ValueError("with softmax each row of Y must sum to 1; for several labels a row, use a sigmoid output")
    if loss == "poisson" and Y.min() < 0:
        raise ValueError(f"the Poisson loss needs targets of at least 0, but Y has {Y.min():g}")
    return Y


def _class_indices(Y: Array, classes: int) -> Array:
    Y = Y.copy()  # the kernels trust these, so nobody may change them once they are checked
    valid = (Y >= 0) & (classes > Y)
    if Y.dtype.kind == "f":
        valid &= np.floor(Y) == Y
    if not valid.all():
        row = np.argmin(valid)
        raise ValueError(f"the label {Y[row]} in row {row} is out of range: class indices run from 0 to {classes - 1}")
    return Y.astype(np.int64, copy=False)
