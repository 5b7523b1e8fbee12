"""The labels of the CTC loss, checked."""

from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.formulas.ctc import BLANK


def padded_labels(Y: Any) -> Array:
    """From a list of classes for each row, or from rows that are filled up with blanks already."""
    if not isinstance(Y, list | tuple):
        return checks.numbers("Y", Y)
    rows = [checks.numbers("Y", each) for each in Y]
    if any(row.ndim != 1 for row in rows):
        raise ValueError("the CTC loss needs a list of classes for each row")
    labels = np.full((len(rows), max([1, *map(len, rows)])), float(BLANK))
    for padded, row in zip(labels, rows, strict=True):
        padded[: len(row)] = row
    return labels


def require_spellable(labels: Array, positions: int) -> None:
    """`labels` are class indices."""
    written = labels != BLANK
    gaps = (written[:, 1:] & ~written[:, :-1]).any(axis=1)
    if gaps.any():
        raise ValueError(f"class {BLANK} is the blank, so it can only end the labels, but row {gaps.argmax()} goes on")
    repeats = written[:, 1:] & (labels[:, 1:] == labels[:, :-1])  # each needs a blank before it
    needed = written.sum(axis=1) + repeats.sum(axis=1)
    if needed.max() > positions:
        row = needed.argmax()
        raise ValueError(f"the labels of row {row} need {needed[row]} positions, but the network gives {positions}")
