"""`hold_out`: which rows a model learns from, and which score it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.wording import listed
from fastmlp.data.dataset import Dataset, Labelled
from fastmlp.data.dataset.rows import Note
from fastmlp.data.tables import Column, Table
from fastmlp.evaluation.hashes import group_codes, is_filled, row_hashes
from fastmlp.evaluation.splits import LATER, NEW_GROUPS, Split, cross_validation, one_split
from fastmlp.evaluation.structure import group_column, panel_time_column, time_column
from fastmlp.features import survey
from fastmlp.workflow.notes import Notes
from fastmlp.workflow.summary import leak_warnings, picture_summary, table_summary

TEST = "test"
OFF = "none"
MAX_FOLDS = 100
MIN_KNOWN = 0.9  # of the later rows, for their groups to be called known
STRUCTURE_WORDS = {"--time": ("dates", "the latest ones"), "--group": ("groups", "whole groups")}


@dataclass(frozen=True, eq=False)
class HoldOut:
    """A dataset's rows, dealt into those to learn from and those to score on.

    Parameters
    ----------
    rows : all the rows, with their time and their group where the table has such columns.
    splits : the rows of each fit, as positions. There are several only with cross-validation.
    used : the columns that a model would learn from.
    time, group : the names of the columns that date and that group the rows, or None.
    test, further_test : the dataset's test rows, or the first piece of them and then the others.
    notes : what was understood of the data and what was passed over, in sentences.

    Examples
    --------
    >>> from fastmlp.data.dataset import open_dataset
    >>> dealt = hold_out(open_dataset("digits"))
    >>> len(dealt.learned), {name: len(rows) for name, rows in dealt.held.items()}
    (1438, {'test': 359})
    """

    rows: Labelled
    splits: list[Split]
    used: list[str]
    time: str | None
    group: str | None
    test: Labelled | None
    further_test: Iterator[Labelled]
    notes: list[str]

    @cached_property
    def learned(self) -> Labelled:
        """The rows of the first fit."""
        return self.learned_in(self.splits[0])

    @cached_property
    def held(self) -> dict[str, Labelled]:
        """The rows that score the first fit, under "random", "later" and "new_groups", or under "test"."""
        if self.test:
            return {TEST: self.test}
        timeless = replace(self.rows, time=None)  # only the errors of later rows drift together
        return {
            name: (self.rows if name == LATER else timeless).take(rows) for name, rows in self.splits[0].held.items()
        }

    @cached_property
    def hashes(self) -> Array:
        """Rows that a model cannot tell apart have equal hashes."""
        return row_hashes(self.rows.X, self.used)

    def learned_in(self, split: Split) -> Labelled:
        return self.rows if len(split.learned) == len(self.rows) else self.rows.take(split.learned)

    def column(self, name: str) -> str | None:
        """The column that the split of this name was made by."""
        return {LATER: self.time, NEW_GROUPS: self.group}.get(name)

    def question(self, name: str) -> str:
        """What the score on the split of this name answers."""
        if name == NEW_GROUPS:
            return f"How will it do where {self.group} is new?"
        of_known = f", where {self.group} is known" if self.group else ""
        if name == LATER:
            return f"How will it do on later rows{of_known if self._knows_later_groups() else ''}?"
        if name == TEST:
            return "How does it do on the test data?"
        within = " from the same period" if self.time else ""
        return f"How will it do on more rows{within}{of_known}?"

    def _knows_later_groups(self) -> bool:
        """Stores stay, but the latest visits may all be of patients who have only just come."""
        groups = self.rows.groups
        if groups is None:
            return False
        known = [np.isin(groups[held[LATER]], groups[learned]) for learned, held in self.splits if LATER in held]
        return bool(known and np.concatenate(known).mean() >= MIN_KNOWN)


def hold_out(
    dataset: Dataset,
    *,
    time: str | None = None,
    group: str | None = None,
    folds: int | None = None,
    seed: int = 0,
    categorical: Sequence[str] = (),
    text: Sequence[str] = (),
    note: Note | None = None,
) -> HoldOut:
    """Deal a dataset's rows as `fastmlp train` does, without fitting anything.

    Parameters
    ----------
    dataset : what `open_dataset` gave.
    time, group : the columns that date and that group the rows. With None they are noticed, and "none" means none.
    folds : cross-validate with so many folds.
    seed : the same seed deals the same rows.
    categorical, text : columns that hold codes, and columns that hold free text.
    note : is called with each note as it comes.

    Returns
    -------
    A `HoldOut`.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastmlp.data.dataset import open_dataset
    >>> frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=100), "sales": range(100)})
    >>> dealt = hold_out(open_dataset(frame, "sales"))
    >>> dealt.time, {name: len(rows) for name, rows in dealt.held.items()}
    ('day', {'random': 16, 'later': 20})
    """
    notes = Notes(note)
    notes(*dataset.notes)
    _check_options(dataset, time, group, folds)
    used: list[Column] = []
    dating = None
    grouping = None
    if dataset.table is not None:
        dating, grouping = _structure(dataset, dataset.table, time, group)
        surveyed = survey(dataset.rows.X.columns, categorical, text)
        used = [dataset.rows.X.find(name) for name in surveyed.kinds]
        notes(*table_summary(dataset, surveyed))
        notes(*leak_warnings(dataset, used, [each.name for each in (dating, grouping) if each]))
    elif dataset.rows.X.ndim > 2:
        notes(*picture_summary(dataset))
    rows = replace(dataset.rows, time=dating.values) if dating else dataset.rows
    rows = replace(rows, groups=group_codes(grouping)) if grouping else rows
    names = [column.name for column in used]
    further_test = dataset.test(names, notes) if dataset.test else iter(())
    test = next(further_test, None)  # now, so that a wrong file does not wait for the training
    splits = _splits(rows, dataset, folds, seed)
    made = {name for split in splits for name in split.held}
    if dating and made:
        notes(*_structure_note("--time", dating, LATER in made, time))
    if grouping and made:
        notes(*_structure_note("--group", grouping, NEW_GROUPS in made, group))
    time_name = dating.name if dating and (time or LATER in made) else None
    group_name = grouping.name if grouping and (group or test or NEW_GROUPS in made) else None
    test = test and with_groups(test, group_name)
    return HoldOut(rows, splits, names, time_name, group_name, test, further_test, notes.sentences)


def with_groups(rows: Labelled, group: str | None) -> Labelled:
    """New rows, with their groups if they have that column."""
    if group is None or not isinstance(rows.X, Table) or group not in rows.X.names:
        return rows
    return replace(rows, groups=group_codes(rows.X.find(group)))


def is_named(option: str | None) -> bool:
    return option is not None and option.casefold() != OFF


def require_targets(dataset: Dataset) -> None:
    if dataset.table is not None and not dataset.targets:
        names = listed(dataset.table.names, 200)
        raise ValueError(f"name the column to predict with --target. The columns are: {names}")


def _check_options(dataset: Dataset, time: str | None, group: str | None, folds: int | None) -> None:
    require_targets(dataset)
    if dataset.table is None and (is_named(time) or is_named(group)):
        raise ValueError("--time and --group name a table's columns, but the data holds pictures")
    if folds is None:
        return
    checks.whole_number("--folds", folds, 2, min(MAX_FOLDS, max(2, len(dataset.rows))))
    if dataset.test:
        raise ValueError("--folds scores on the training data, but there is test data to score on; leave one out")
    if dataset.large:
        raise ValueError("--folds is for data that fits in memory; in data this large, one split is precise enough")


def _structure(
    dataset: Dataset, table: Table, time: str | None, group: str | None
) -> tuple[Column | None, Column | None]:
    """The columns of time and of groups, dropped or not."""
    dating = _named_column(dataset, table, "--time", time)
    grouping = _named_column(dataset, table, "--group", group)
    if dating and dating.kind == "text":
        cause = dating.fault or f"{dating.name!r} holds text such as {listed(dating.levels[:1])!r}"
        raise ValueError(f"--time needs dates or numbers, but {cause}")
    if dating and grouping and dating.name == grouping.name:
        raise ValueError(f"--time and --group both name {dating.name!r}; give it to one of them")

    def candidates(taken: Column | None) -> Sequence[Column]:
        return [each for each in table.columns if each.name not in dataset.targets and each is not taken]

    if time is None:
        dating = time_column(candidates(grouping))
    if group is None:
        grouping = group_column(candidates(dating), [table.find(name) for name in dataset.targets])
    if time is None and grouping and not dating:
        dating = panel_time_column(candidates(grouping), grouping)
    return dating, grouping


def _named_column(dataset: Dataset, table: Table, option: str, name: str | None) -> Column | None:
    if name is None or not is_named(name):
        return None
    column = table.find(name)
    if column.name in dataset.targets:
        raise ValueError(f"{option} names the target {column.name!r}; name another column")
    values = column.values[is_filled(column)]
    if len(np.unique(values)) < 2:
        raise ValueError(f"{option} needs a column with two values or more, but {column.name!r} has fewer")
    return column


def _splits(rows: Labelled, dataset: Dataset, folds: int | None, seed: int) -> list[Split]:
    everything = Split(np.arange(len(rows)), {})
    if dataset.test:
        return [everything]
    if folds:
        return cross_validation(rows.y[0], dataset.classifies, rows.time, rows.groups, folds, seed) or [everything]
    return [one_split(rows.y[0], dataset.classifies, rows.time, rows.groups, seed)]


def _structure_note(option: str, column: Column, is_made: bool, named: str | None) -> Iterator[str]:
    verb, held = STRUCTURE_WORDS[option]
    if not is_made:
        yield f"{column.name} {verb} the rows, but holding out {held} would leave too little to learn from."
    elif not named:
        advice = f"Name it with {option} to tune the model for those too, or give {option} none."
        yield f"{column.name} {verb} the rows, so {held} are held out for a score of their own. {advice}"
