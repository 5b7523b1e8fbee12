"""Rows in any of the shapes that a network takes, checked and made flat."""

import math
from typing import Any

from fastmlp.core import checks
from fastmlp.core.arrays import Inputs, Shape
from fastmlp.layers import Architecture
from fastmlp.layers.building import for_inputs


def checked_rows(architecture: Architecture, X: Any) -> Inputs:
    """Flat rows, from rows that are flat or in the shape of the network's input."""
    if checks.is_sparse(X) and architecture.convolutions:
        raise ValueError("a convolutional network needs dense rows, not a sparse matrix")
    if checks.is_sparse(X) or len(architecture.shapes[0]) == 1:
        return checks.inputs(X, architecture.sizes[0])
    X = checks.numbers("X", X)
    if not _is_row(architecture, X.shape[1:]):
        sides = list(map(str, architecture.shapes[0]))
        if architecture.takes_any_width:
            sides[-2] = "any width"
        raise ValueError(f"X has shape {X.shape}, but the network takes (rows, {', '.join(sides)}), or those rows flat")
    inputs = math.prod(X.shape[1:])
    for_inputs(architecture, inputs)  # refuses a width that is too small for a layer
    return checks.inputs(X.reshape(len(X), inputs), inputs)


def is_one_row(architecture: Architecture, shape: Shape) -> bool:
    """Whether an array of this shape is a single row. Where it could as well be several, it is not."""
    if is_form_of(shape[1:], architecture.shapes[0]):
        return False
    if architecture.takes_any_width and len(shape) == len(architecture.shapes[0]):
        return shape[-1] == architecture.shapes[0][-1] and _is_row(architecture, shape)
    return _is_row(architecture, shape)


def _is_row(architecture: Architecture, shape: Shape) -> bool:
    wanted = architecture.shapes[0]
    if architecture.takes_any_width:
        column = architecture.sizes[0] // wanted[-2]
        wanted = (*wanted[:-2], math.prod(shape) // column, wanted[-1])
    return is_form_of(shape, wanted) and all(shape)


def is_form_of(given: Shape, wanted: Shape) -> bool:
    """A row may be flat, and may leave out a last axis of length 1."""
    return given in (wanted, (math.prod(wanted),)) or (*given, 1) == wanted
