"""Tables whose rows are square pictures: a label, and one column for each pixel."""

import math
import re

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column, Table

MIN_SIDE = 8
MIN_SIDE_WITH_TARGET = 16  # a named target makes a table the likelier reading
LABEL_NAMES = ("label", "labels", "class", "target", "digit", "y")
ID_NAMES = ("id", "imageid", "image_id", "index", "unnamed")


def without_ids(table: Table) -> list[Column]:
    """A data frame's index, or a competition's ids."""
    return [
        column
        for column in table.columns
        if column.name.casefold() not in ID_NAMES or len(np.unique(column.values)) < table.rows
    ]


def label_column(table: Table, pixels: int) -> str | None:
    """None for a table of pixels alone."""
    columns = without_ids(table)
    if len(columns) == pixels:
        return None
    if len(columns) != pixels + 1:
        raise ValueError(f"the file has {len(columns)} columns, but the model takes {pixels} pixels and a label")
    named = [column for column in columns if column.name.casefold() in LABEL_NAMES or column.kind == "text"]
    ends = columns[0], columns[-1]
    # A corner pixel is nearly always blank, or else takes far more values than a label does.
    return (named[0] if named else min(ends, key=lambda column: _unlike_a_label(column.values))).name


def _unlike_a_label(values: Array) -> float:
    counts = np.unique(values, return_counts=True)[1]
    return math.inf if counts.max() > 0.9 * len(values) else len(counts)


def pixel_values(table: Table, label: str | None) -> Array:
    columns = [column for column in without_ids(table) if column.name != label]
    for column in columns:
        if column.kind != "number" or np.isnan(column.values).any():
            raise ValueError(f"the pixel column {column.name!r} has a cell that is empty or no number")
    values = np.array([column.values for column in columns], np.float32).T
    return np.ascontiguousarray(values, np.uint8 if np.isin(np.unique(values), range(256)).all() else np.float32)


def as_pictures(table: Table, target: str | None) -> tuple[Array, str] | None:
    """The pictures and the label column's name, if that is what the table holds."""
    pixels = len(without_ids(table)) - 1
    side = math.isqrt(max(0, pixels))
    if side**2 != pixels or side < (MIN_SIDE_WITH_TARGET if target else MIN_SIDE):
        return None
    label = table.find(target).name if target else label_column(table, pixels)
    others = [column for column in without_ids(table) if column.name != label]
    numbered = len({re.sub(r"\d+", "0", column.name) for column in others}) == 1
    in_range = all(
        column.kind == "number" and 0 <= column.values.min() <= column.values.max() <= 255 for column in others
    )
    return (pixel_values(table, label).reshape(-1, side, side), str(label)) if numbered and in_range else None
