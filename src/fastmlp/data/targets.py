"""A table's target column: what kind of task it sets, and its values."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation
from typing import Literal

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column, Table, is_number, listed, shown, table_from_frame
from fastmlp.data.tables.table import level_counts

Task = Literal["classification", "regression"]
MAX_INFERRED_CLASSES = 10
ROWS_PER_CLASS = 3
CLASS_NAME = re.compile(r"(^|[\W_])(class|category|digit)$", re.IGNORECASE)
LABEL_NAME = re.compile(r"(^|[\W_])(label|type|group|cluster|code|id)$", re.IGNORECASE)
MIN_COUNTED_VALUES = 3
MIN_FALL = 8  # the zeros are so many times as common as the highest count
MAX_SHARE_OF_ONES = 0.6  # beside the zeros
MAX_SHARE_OF_TAIL = 1 / 6  # of 3 and more, beside 0 and 1
WHOLE_LABEL = re.compile(r"\+?(-?(?:0|[1-9]\d*))(?:[.,]0+)?")
TRUTHS = {"true": "1", "false": "0"}


def infer_task(column: Column) -> Task:
    """Text, two values, or a few whole numbers that each recur and are no counts, are classes."""
    if column.kind == "text":
        _require_labels(column)
        return "classification"
    values = column.values[~np.isnan(column.values)]
    distinct = len(np.unique(values))
    if column.kind == "date":
        if distinct > MAX_INFERRED_CLASSES or len(values) < ROWS_PER_CLASS * distinct:
            raise ValueError(f"the target {column.name!r} holds dates; add a column of days and name that")
        return "classification"
    few = distinct <= MAX_INFERRED_CLASSES or CLASS_NAME.search(column.name)
    are_codes = few and (values == np.floor(values)).all() and len(values) >= ROWS_PER_CLASS * distinct
    return "classification" if distinct == 2 or (are_codes and not is_counts(column)) else "regression"


def is_counts(column: Column) -> bool:
    """Whether these are 0, 1, 2 and so on with steeply falling shares, as claims or visits are."""
    if column.kind != "number" or CLASS_NAME.search(column.name) or LABEL_NAME.search(column.name):
        return False
    values, rows = np.unique(column.values[~np.isnan(column.values)], return_counts=True)
    if not np.array_equal(values[:MIN_COUNTED_VALUES], range(MIN_COUNTED_VALUES)) or (values % 1).any():
        return False
    # The tail is thin, so it may skip a value or rise by chance.
    chance = 2 * np.sqrt(rows[:-1] + rows[1:])
    skips = (np.diff(values) > 1) & (rows[1:] > chance)
    rises = np.diff(rows) > chance
    return _falls_steeply(rows) and not skips.any() and not rises.any()


def _falls_steeply(rows: Array) -> bool:
    """With a mean near 1 the ones are as common as the zeros, and only a thin tail tells counts from classes."""
    falls_overall = rows[2] < rows[1] and 2 * rows[-1] <= rows[1] and MIN_FALL * rows[-1] <= rows[0]
    falls_at_once = rows[1] <= MAX_SHARE_OF_ONES * rows[0]
    has_thin_tail = 0 < rows[MIN_COUNTED_VALUES:].sum() <= MAX_SHARE_OF_TAIL * rows[:2].sum()
    return bool(falls_overall and (falls_at_once or has_thin_tail))


def _require_labels(column: Column) -> None:
    if len(column.levels) <= MAX_INFERRED_CLASSES:
        return
    if column.fault:
        raise ValueError(f"the target cannot be read: {column.fault}. If it holds classes, name the --task")
    words = [level for level in column.levels if not is_number(level)]
    if 0 < 2 * len(words) < len(column.levels):
        raise ValueError(f"the target {column.name!r} has {words[0]!r} among its numbers; mend it, or name the --task")
    if 2 * len(column.levels) > len(column.values):
        what = f"an id or free text, such as {shown(column.levels[0])}"
        raise ValueError(f"the target {column.name!r} looks like {what}; write plain numbers, or name the --task")


def target_values(table: Table, name: str, task: Task, classes: Iterable[object] = ()) -> tuple[Array, Array]:
    """The values, and which rows have one. Labels are kept as typed, and agree with any `classes` known before."""
    column = table.find(name)
    if task == "regression":
        values = _amounts(column)
        return values, ~np.isnan(values)
    known = _known_rows(column)
    typed = table.as_typed(name)
    typed.values = np.where(known, typed.values, -1)
    joined = _joined_whole_numbers(typed, classes) | joined_spellings(typed, classes)
    return np.array([*(joined.get(level, level) for level in typed.levels), ""], object)[typed.values], known


def _known_rows(column: Column) -> Array:
    return column.values >= 0 if column.kind == "text" else ~np.isnan(column.values)


def _amounts(column: Column) -> Array:
    if column.kind == "number":
        return column.values
    stray = next((level for level in column.levels if not is_number(level)), None)
    if column.kind == "text" and stray is None and not column.fault:  # numbers that were taken for codes
        (levels,) = table_from_frame([[level] for level in column.levels]).columns
        if levels.kind == "number":
            return np.asarray(np.append(levels.values, np.nan)[column.values])
    cause = column.fault or f"the target {column.name!r} has {stray or column.kind!r}"
    raise ValueError(f"regression needs numbers, but {cause}")


def target_notes(table: Table, name: str) -> list[str]:
    """What became of the labels that are not classes as they stand: other spellings, and words such as NA."""
    column = table.find(name)
    known = _known_rows(column)
    if column.kind != "text" and (known.all() or len(np.unique(column.values[known])) > MAX_INFERRED_CLASSES):
        return []
    notes = []
    spellings = joined_spellings(column) if column.kind == "text" else {}
    joined = [f"{rare} counts as {usual}" for rare, usual in spellings.items()]
    if joined:
        more = f" and {len(joined) - 8:,} more" if len(joined) > 8 else ""
        notes.append(f"In {column.name}, {', '.join(joined[:8])}{more}.")
    typed = table.as_typed(name)
    dropped = typed.values[~known & (typed.values >= 0)]
    words = [typed.levels[code] for code in np.unique(dropped)]
    words = [word for word in words if word.casefold() not in table.schema.get("missing", ())]
    if words:
        advice = f"To keep it as a class, pass --not-missing {shown(words[0])}."
        notes.append(f"In {column.name}, {listed(words)} is taken as missing. {advice}")
    return notes


def joined_spellings(column: Column, classes: Iterable[object] = ()) -> dict[str, str]:
    """yes and YES join Yes, if that is among the `classes` or is the commonest. Codes such as a and A stay apart."""
    known = dict.fromkeys(map(str, classes))
    twins = defaultdict(list)
    for label in known | dict.fromkeys(_commonest_first(column)):
        twins[label.casefold()].append(label)
    words = [each for each in twins.values() if twins.keys() == {"y", "n"} or all(map(_is_word, each))]
    return {label: first for first, *others in words for label in others if label not in known}


def _joined_whole_numbers(column: Column, classes: Iterable[object]) -> dict[str, str]:
    """1, +1 and 1.0 are one class, spelled the commonest way. 01 is another, and so are 1.1 and 1.10."""
    usual: dict[str, str] = {}
    matches = filter(None, map(WHOLE_LABEL.fullmatch, [*map(str, classes), *_commonest_first(column)]))
    return {match[0]: usual.setdefault(match[1], match[0]) for match in matches}


def _commonest_first(column: Column) -> list[str]:
    return [column.levels[code] for code in np.argsort(-level_counts(column), kind="stable")]


def _is_word(label: str) -> bool:
    """In a genotype such as Aa or AaBb, the letter case is the meaning."""
    return len(set(label.casefold())) > 1 and label in (label.lower(), label.upper(), label.title(), label.capitalize())


def tidy_labels(labels: Array) -> Array:
    """Whole numbers, if they print as they were typed; otherwise the text."""
    if labels.dtype.kind not in "UO":
        return labels
    are_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in set(labels.tolist()))
    return labels.astype(np.int64) if are_whole else labels


def class_indices(classes: Array, labels: Array) -> Array:
    """Each label's index in `classes`, or -1.

    A label that is not spelled as any class is the one class of the same value, as 7.0 is 7. That is not so where the
    labels tell the two apart themselves, by holding both 1.1 and 1.10.
    """
    names = [str(name) for name in classes.tolist()]
    exact = {name: index for index, name in enumerate(names)}
    sharing = Counter(map(_meaning, names))
    by_meaning = {_meaning(name): name for name in names if sharing[_meaning(name)] == 1}
    spellings = [str(label) for label in labels.tolist()]
    present = set(spellings)
    for label in present - exact.keys():
        name = by_meaning.get(_meaning(label))
        if name is not None and (name not in present or WHOLE_LABEL.fullmatch(label) or not is_number(label)):
            exact[label] = exact[name]
    return np.array([exact.get(label, -1) for label in spellings], np.int64)


def _meaning(label: str) -> object:
    """Exact, as codes of 18 digits that differ are equal as floats."""
    try:
        number = Decimal(TRUTHS.get(label.lower(), label))
    except InvalidOperation:
        return label.strip()
    return number if number.is_finite() and "_" not in label else label.strip()
