"""A table's target column: what kind of task it sets, and its values."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column, Table
from fastmlp.data.tables.names import shown
from fastmlp.data.tables.numerals import is_number

Task = Literal["classification", "regression"]
MAX_INFERRED_CLASSES, ROWS_PER_CLASS = 10, 3
CLASS_NAME = re.compile(r"(^|[\W_])(class|category|digit)$", re.IGNORECASE)


def infer_task(column: Column) -> Task:
    """Text, two values, or a few whole numbers that each recur, are classes."""
    if column.kind == "date":
        raise ValueError(f"the target {column.name!r} holds dates; add a column of days and name that")
    if column.kind == "text":
        spelled = [is_number(level) for level in column.levels]
        if len(spelled) > MAX_INFERRED_CLASSES and column.fault:
            raise ValueError(f"the target cannot be read: {column.fault}. If it holds classes, name the --task")
        if len(spelled) > MAX_INFERRED_CLASSES and np.mean(spelled) > 0.5 and not all(spelled):
            stray = column.levels[spelled.index(False)]
            raise ValueError(f"the target {column.name!r} has {stray!r} among its numbers; mend it, or name the --task")
        if len(spelled) > max(MAX_INFERRED_CLASSES, 0.5 * len(column.values)):
            what = f"an id or free text, such as {shown(column.levels[0])}"
            raise ValueError(f"the target {column.name!r} looks like {what}; write plain numbers, or name the --task")
        return "classification"
    values = column.values[~np.isnan(column.values)]
    distinct = len(np.unique(values))
    few = distinct <= MAX_INFERRED_CLASSES or CLASS_NAME.search(column.name)
    are_codes = few and (values == np.floor(values)).all() and len(values) >= ROWS_PER_CLASS * distinct
    return "classification" if distinct == 2 or are_codes else "regression"


def target_values(table: Table, name: str, task: Task, classes: Iterable[object] = ()) -> tuple[Array, Array]:
    """The values, and which rows have one. Labels are kept as typed, and agree with any `classes` known before."""
    column = table.find(name)
    if task == "regression":
        if column.kind != "number":
            stray = next((level for level in column.levels if not is_number(level)), column.kind)
            cause = column.fault or f"the target {column.name!r} has {stray!r}"
            raise ValueError(f"regression needs numbers, but {cause}")
        return column.values, ~np.isnan(column.values)
    if column.kind == "text":
        joined = joined_spellings(column, classes)
        labels = [joined.get(level, level) for level in column.levels]
        return np.array([*labels, ""], object)[column.values], column.values >= 0
    typed, known = table.as_typed(name), ~np.isnan(column.values)
    # 1 and 1.0 are one class, spelled the commoner way.
    pairs = Counter(zip(column.values[known].tolist(), typed.values[known].tolist(), strict=True))
    spellings = {value: typed.levels[code] for (value, code), _ in reversed(pairs.most_common())}
    return np.array([spellings.get(value, "") for value in column.values.tolist()], object), known


def joined_spellings(column: Column, classes: Iterable[object] = ()) -> dict[str, str]:
    """yes and YES join Yes, if that is among the `classes` or is the commonest. Codes such as a and A stay apart."""
    counts = np.bincount(column.values + 1, minlength=len(column.levels) + 1)[1:]
    known, twins = dict.fromkeys(map(str, classes)), defaultdict(list)
    for label in known | dict.fromkeys(column.levels[code] for code in np.argsort(-counts, kind="stable")):
        twins[label.casefold()].append(label)
    words = [each for each in twins.values() if twins.keys() == {"y", "n"} or all(map(_is_word, each))]
    return {label: first for first, *others in words for label in others if label not in known}


def _is_word(label: str) -> bool:
    """In a genotype such as Aa or AaBb, the letter case is the meaning."""
    return len(set(label.casefold())) > 1 and label in (label.lower(), label.upper(), label.title(), label.capitalize())


def tidy_labels(labels: Array) -> Array:
    """Whole numbers, if they print as they were typed; otherwise the text."""
    if labels.dtype.kind in "UO" and all(
        re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in set(labels.tolist())
    ):
        return labels.astype(np.int64)
    return labels
