"""The targets of a table model: reading y, and what kind of numbers or classes it holds."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import narwhals
import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from fastmlp.cluster.partitions import plain_array
from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.data.tables import listed
from fastmlp.features.statistics import MAX_MEANS

MAX_CLASSES = 10_000
MAX_CHANNELS = 100  # the commonest classes, for which statistics of levels and words are kept
WIDE_RATIO = 30  # of a target's 95th percentile to its 5th, from which relative errors matter too
WILD_GAP = 20  # times as far from the median as any other target
MAX_WILD_SHARE = 0.01
MAX_WILD = 1000
MAX_TARGET = 1e100
MIN_TAMED_ROWS = 20
LONG_TAIL = 50  # interquartile ranges; in a tail so long, wide gaps are usual
MAX_SAMPLED = 200_000


class TargetTraits(NamedTuple):
    """What one ensemble predicts: one target's classes, or all the targets that are numbers."""

    classes: int = 0
    class_weights: Array | None = None
    never_negative: tuple[bool, ...] = ()
    are_counts: bool = False
    smallest: Array | None = None  # each target's least value above 0, if they span orders of magnitude


def target_columns(y: Any, rows: int, classifies: bool) -> tuple[list[Array], Array]:
    """Each target's values, and which rows have all of them."""
    if y is None:
        name = "TabularClassifier" if classifies else "TabularRegressor"
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    values = plain_array(y)
    if classifies and isinstance(y, list | tuple) and values.dtype.kind == "f":
        values = np.array(y, object)  # beside a NaN, long whole numbers would be rounded
    if values.ndim not in (1, 2) or len(values) != rows or not values.size:
        raise ValueError(f"X has {rows} rows, but y has the shape {values.shape}")
    if classifies and values.shape[1:] in ((), (1,)):
        values = column_or_1d(values, warn=True)
    columns = _typed_columns(y) or list(values.reshape(rows, -1).T)
    is_missing = [_is_missing(column) for column in columns]
    if not classifies:
        columns = list(map(_numbers, columns, is_missing))
    return columns, ~np.any(is_missing, axis=0)


def _typed_columns(y: Any) -> list[Array]:
    """Those of a frame or a series. As one array, whole numbers beside a gap or a float would become floats."""
    if not (narwhals.dependencies.is_into_series(y) or narwhals.dependencies.is_into_dataframe(y)):
        return []
    found = narwhals.from_native(y, allow_series=True, eager_only=True)
    series = [found] if isinstance(found, narwhals.Series) else list(found.iter_columns())
    return [
        np.array(each.to_list(), object)
        if each.dtype.is_integer() and each.null_count()
        else np.asarray(each.to_native())
        for each in series
    ]


def _is_missing(values: Array) -> Array:
    """None, NaN, and pandas' NA, which will not say whether it equals itself."""
    if values.dtype != object:
        return np.asarray(values != values)
    return np.array([value is None or str(value == value) != "True" for value in values], bool)


def _numbers(values: Array, is_missing: Array) -> Array:
    filled = np.where(is_missing, 0, values) if values.dtype.kind in "Of" else values
    numbers = checks.numbers("y", filled).astype(np.float64)
    checks.require_finite("y", numbers, numbers.dtype)
    return numbers


def ensemble_targets(y: list[Array], classifies: bool) -> tuple[list[Array], list[Array]]:
    """Each target's classes, if it has any; and for each ensemble its class indices, or its rows of numbers."""
    if not classifies:
        return [], [np.column_stack(y).astype(np.float64)]
    found = []
    for column in y:
        # Numbers that shared an array of objects with a missing value or another target are numbers again.
        labels = np.array(column.tolist()) if column.dtype == object and not isinstance(column[0], str) else column
        if labels.dtype.kind == "f":
            checks.require_finite("y", labels, labels.dtype)
        check_classification_targets(labels)
        found.append(np.unique(labels, return_inverse=True))
    return [classes for classes, _ in found], [indices for _, indices in found]


def channels(targets: list[Array]) -> Array:
    """The targets as standardised columns, of which levels and words get their statistics."""
    columns = []
    for values in targets:
        if values.ndim == 2:
            smallest = _smallest_if_wide(values)
            logs = [] if smallest is None or 2 * values.shape[1] > MAX_MEANS else [np.log(np.maximum(values, smallest))]
            numbers = np.hstack([values, *logs])
            columns.append((numbers - numbers.mean(axis=0)) / np.where(numbers.std(axis=0), numbers.std(axis=0), 1))
            continue
        commonest = np.argsort(-np.bincount(values), kind="stable")
        kept = commonest[1:] if len(commonest) == 2 else commonest[: max(2, MAX_CHANNELS // len(targets))]
        members = (values[:, None] == kept).astype(np.float32)
        columns.append((members - members.mean(axis=0)) / (members.std() or 1))
    return np.hstack(columns, dtype=np.float32)


def number_traits(Y: Array) -> TargetTraits:
    lowest = Y.min(axis=0)
    sample = Y[:: len(Y) // MAX_SAMPLED + 1]
    are_counts = bool((lowest == 0).all() and (sample == np.floor(sample)).all())
    smallest = _smallest_if_wide(sample) if (lowest >= 0).all() else None
    return TargetTraits(never_negative=tuple((lowest >= 0).tolist()), are_counts=are_counts, smallest=smallest)


def _smallest_if_wide(Y: Array) -> Array | None:
    low, high = np.quantile(Y, [0.05, 0.95], axis=0)
    if (Y < 0).any() or not ((low > 0) & (high > WIDE_RATIO * low)).all():
        return None
    return np.asarray(np.where(Y > 0, Y, np.inf).min(axis=0))


def class_traits(classes: Array, indices: Array, class_weight: Any) -> TargetTraits:
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise ValueError(f"the target has {len(classes):,} class(es); it needs from 2 to {MAX_CLASSES:,}")
    if class_weight is None:
        return TargetTraits(len(classes))
    if not isinstance(class_weight, Mapping):
        checks.choose("class_weight", class_weight, {"balanced": None})
        return TargetTraits(len(classes), len(indices) / len(classes) / np.maximum(1, np.bincount(indices)))
    labels = classes.tolist()
    unknown = [str(label) for label in class_weight if label not in labels]
    # A label may be absent from one fold of a cross-validation, but then all the others have their weights.
    if unknown and any(label not in class_weight for label in labels):
        raise ValueError(f"class_weight names {listed(unknown)}, but the classes are {listed(list(map(str, labels)))}")
    weights = checks.numbers("class_weight", [class_weight.get(label, 1) for label in labels]).astype(np.float64)
    if not ((weights > 0) & (weights < np.inf)).all():
        raise ValueError(f"each class's weight must be above 0, but class_weight is {class_weight}")
    return TargetTraits(len(classes), weights)


def tame(Y: Array) -> list[tuple[int, Array]]:
    """Pull in the few numbers that lie across a huge gap from all others, in place: each would bend every answer.

    Returns the place of each target that had any, with those numbers. Numbers that are still too large are refused.
    """
    found = []
    for place, values in enumerate(Y.T):
        low, high = _tame_range(values)
        wild = np.flatnonzero((values < low) | (values > high))
        if len(wild):
            found.append((place, values[wild]))
            values[wild] = values[wild].clip(low, high)
    largest = max(-Y.min(), Y.max())
    if largest > MAX_TARGET:
        raise ValueError(
            f"the target reaches {largest:.3g}, which is too large to square and sum; divide it by a power of ten"
        )
    return found


def _tame_range(values: Array) -> tuple[float, float]:
    low, median, high = np.quantile(values[:: len(values) // MAX_SAMPLED + 1], [0.25, 0.5, 0.75])
    # Where most targets are one value, the others are the whole point.
    if low == high or len(values) < MIN_TAMED_ROWS:
        return -np.inf, np.inf
    count = min(int(MAX_WILD_SHARE * len(values)), MAX_WILD) + 2
    parts = np.array_split(values, len(values) // MAX_SAMPLED + 1)
    furthest = np.sort(np.concatenate([np.sort(np.abs(part - median))[-count:].copy() for part in parts]))[-count:]
    # A target whose usual values differ by factors has such factors between its largest too.
    gap = WILD_GAP * (high / low if values.min() > 0 else 1)
    inner = furthest[:-1][furthest[1:] > gap * furthest[:-1]]
    if not len(inner) or inner[0] > LONG_TAIL * (high - low):
        return -np.inf, np.inf
    reach = inner[0] * (1 + 1e-6)  # so that rounding does not make the furthest tame value wild
    return median - reach, median + reach
