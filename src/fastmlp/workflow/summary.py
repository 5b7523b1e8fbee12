"""What was understood of a dataset, in sentences."""

from collections import defaultdict
from collections.abc import Collection, Iterator

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.wording import listed
from fastmlp.data.dataset import Dataset
from fastmlp.data.dataset.pictures import size_in_words
from fastmlp.data.tables import Column
from fastmlp.evaluation.leaks import giveaways, summands
from fastmlp.features import Survey, left_out_sentences

ADJECTIVES = {"number": "numeric", "category": "categorical"}
SAMPLED_CELLS = 5000
MIN_OTHER_VALUES = 20  # fewer may be codes
MIN_PLACEHOLDERS = 5
MIN_PLACEHOLDER_SHARE = 0.01


def picture_summary(dataset: Dataset) -> Iterator[str]:
    rows = dataset.rows
    yield f"{len(rows):,} pictures of {size_in_words(rows.X)} in {_classes_in_words(rows.y[0])}."


def table_summary(dataset: Dataset, surveyed: Survey) -> Iterator[str]:
    by_kind = defaultdict(list)
    for name, kind in surveyed.kinds.items():
        by_kind[ADJECTIVES.get(kind, kind)].append(name)
    counted = ", ".join(f"{len(names):,} {kind} ({listed(names)})" for kind, names in by_kind.items())
    yield f"{len(dataset.rows):,} rows. Columns used: {counted}."
    if dataset.dropped:
        yield f"Left out (as asked): {listed(sorted(dataset.dropped), 100)}."
    yield from left_out_sentences(surveyed.left_out)
    for name, y in zip(dataset.targets, dataset.rows.y, strict=True):
        if dataset.classifies:
            yield f"Task: classify {name} into {_classes_in_words(y)}."
        else:
            yield f"Task: regression on {name}, from {y.min():,.6g} to {y.max():,.6g}."
    yield from _placeholder_notes(dataset, surveyed)


def _placeholder_notes(dataset: Dataset, surveyed: Survey) -> Iterator[str]:
    """Instruments and surveys write a number such as -200 or 9999 where they have no value."""
    columns = {name: dataset.rows.X.find(name).values for name, kind in surveyed.kinds.items() if kind == "number"}
    if not dataset.classifies:
        columns = dict(zip(dataset.targets, dataset.rows.y, strict=True)) | columns
    names_by_value = defaultdict(list)
    for name, values in columns.items():
        for value in _placeholders(values[:: max(1, len(values) // SAMPLED_CELLS)]):
            names_by_value[value].append(name)
    for value, names in names_by_value.items():
        yield (
            f"{value:.15g} is common in {listed(names, 4)}, and far from all other values. "
            f"If it stands for no value, pass --missing {value:.15g}."
        )


def _placeholders(values: Array) -> Iterator[float]:
    """The least or greatest value, if it is whole, recurs, and lies further from the others than those spread."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < MIN_OTHER_VALUES:
        return
    for end, nearest, furthest in ((0, 1, -1), (-1, -2, 0)):
        value = float(distinct[end])
        is_common = counts[end] >= max(MIN_PLACEHOLDERS, MIN_PLACEHOLDER_SHARE * len(values))
        is_apart = abs(value - float(distinct[nearest])) > abs(float(distinct[furthest]) - float(distinct[nearest]))
        if value and value.is_integer() and is_common and is_apart:
            yield value


def _classes_in_words(labels: Array) -> str:
    classes = np.unique(labels)
    return f"{len(classes):,} classes ({listed(classes.tolist())})"


def leak_warnings(dataset: Dataset, used: list[Column], scored_apart: Collection[str | None]) -> Iterator[str]:
    """A column of time or groups is passed over: its own score shows what the model does without its help."""
    for name, y in zip(dataset.targets, dataset.rows.y, strict=True):
        suspects = [column for column in used if column.name not in scored_apart] if len(used) > 1 else []
        values = np.unique(y, return_inverse=True)[1] if dataset.classifies else y
        givers = list(giveaways(suspects, values, dataset.classifies))
        if givers:
            yield f"{name} is nearly determined by any one of: {listed(givers)}.{_advice(givers, used)}"
        terms = summands(suspects, y.astype(np.float64)) if y.dtype.kind in "iuf" else {}
        if terms:
            spelled = " ".join(f"{'+' if sign > 0 else '-'} {term}" for term, sign in terms.items())
            yield f"{name} is a sum of other columns: {name} = {spelled.removeprefix('+ ')}.{_advice(terms, used)}"


def _advice(leaking: Collection[str], used: list[Column]) -> str:
    if len(leaking) == len(used):
        return ""
    if len(leaking) == 1:
        return " If that is not known beforehand, --drop it."
    return " If those are not known beforehand, --drop them."
