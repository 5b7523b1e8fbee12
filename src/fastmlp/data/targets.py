"""A table's target column: what kind of task it sets, its values, and any column that gives it away."""

import re
from collections import Counter
from typing import Literal

import numpy as np

from fastmlp.data.tables import Column, Table
from fastmlp.data.tables.numerals import is_number
from fastmlp.engines.contract import Array

Task = Literal["classification", "regression"]
MOST_INFERRED_CLASSES, ROWS_PER_CLASS = 10, 3
CLASS_NAME = re.compile(r"(^|[\W_])(class|category|digit)$", re.IGNORECASE)
GIVEAWAY_SHARE, FEWEST_ROWS_TO_TELL = 0.03, 30


def infer_task(column: Column) -> Task:
    """Text, two values, or a few whole numbers that each recur, are classes."""
    if column.kind == "date":
        raise ValueError(f"the target {column.name!r} holds dates; add a column of days and name that")
    if column.kind == "text":
        spelled = [is_number(level) for level in column.levels]
        if len(spelled) > MOST_INFERRED_CLASSES and np.mean(spelled) > 0.5 and not all(spelled):
            stray = column.levels[spelled.index(False)]
            raise ValueError(f"the target {column.name!r} has {stray!r} among its numbers; mend it, or name the --task")
        if len(spelled) > max(MOST_INFERRED_CLASSES, 0.5 * len(column.values)):
            raise ValueError(f"the target {column.name!r} looks like an id or free text; if not, name the --task")
        return "classification"
    values = column.values[~np.isnan(column.values)]
    distinct = len(np.unique(values))
    few = distinct <= MOST_INFERRED_CLASSES or CLASS_NAME.search(column.name)
    are_codes = few and (values == np.floor(values)).all() and len(values) >= ROWS_PER_CLASS * distinct
    return "classification" if distinct == 2 or are_codes else "regression"


def target_values(table: Table, name: str, task: Task) -> tuple[Array, Array]:
    """The values, and which rows have one. Class labels are kept as typed."""
    column = table.find(name)
    if task == "regression":
        if column.kind != "number":
            stray = next((level for level in column.levels if not is_number(level)), column.kind)
            raise ValueError(f"regression needs numbers, but the target {column.name!r} has {stray!r}")
        return column.values, ~np.isnan(column.values)
    if column.kind == "text":
        return np.array([*column.levels, ""], object)[column.values], column.values >= 0
    typed, known = table.as_typed(name), ~np.isnan(column.values)
    # 1 and 1.0 are one class, spelled the commoner way.
    pairs = Counter(zip(column.values[known].tolist(), typed.values[known].tolist(), strict=True))
    spellings = {value: typed.levels[code] for (value, code), _ in reversed(pairs.most_common())}
    return np.array([spellings.get(value, "") for value in column.values.tolist()], object), known


def tidy_labels(labels: Array) -> Array:
    """Whole numbers, if they print as they were typed; otherwise the text."""
    if labels.dtype.kind in "UO" and all(
        re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in set(labels.tolist())
    ):
        return labels.astype(np.int64)
    return labels


def gives_away(column: Column, target: Array, task: Task) -> bool:
    """Whether rows that are neighbours in this column alone nearly always agree on the target."""
    if len(target) < FEWEST_ROWS_TO_TELL:
        return False
    shuffled = np.random.default_rng(0).permutation(len(target))[:100_000]
    ordered = shuffled[np.argsort(column.values[shuffled], kind="stable")]
    by_chance, by_column = (np.diff(target[rows]) for rows in (shuffled, ordered))
    if task == "regression":
        return bool(np.mean(by_column**2) < GIVEAWAY_SHARE * np.mean(by_chance**2))
    unavoidable = len(np.unique(target)) - 1
    return bool(
        np.count_nonzero(by_column) - unavoidable < GIVEAWAY_SHARE * (np.count_nonzero(by_chance) - unavoidable)
    )
