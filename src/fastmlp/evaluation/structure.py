"""Notice a column that dates a table's rows, and one that groups them."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column
from fastmlp.evaluation.hashes import is_filled

MIN_ROWS = 30
MIN_FILLED = 0.8
MAX_COLUMNS = 200  # that are looked at, so that a wide table costs no more

WORD = re.compile(r"[^\W\d_]+|#")
INNER_CAPITAL = re.compile(r"(?<=[a-z])(?=[A-Z])")

MIN_DATES = 5
MIN_STEPS = 10  # different values, of a time in plain numbers
TIME_WORDS = {"date", "datetime", "time", "timestamp", "ts", "created", "at", "day", "week", "month", "quarter"}
TIME_WORDS |= {"year", "period"}
CALENDAR_WORDS = TIME_WORDS | {"hour", "hr", "minute", "mnth", "mo", "yr", "weekday", "dow", "season", "visit", "age"}
OTHER_DATE_WORDS = {"birth", "birthday", "birthdate", "born", "dob", "geburtsdatum", "naissance", "nacimiento"}
OTHER_DATE_WORDS |= {"built", "founded", "expiry", "expires", "expiration", "until"}
UNIX_SECONDS = (3e8, 4e9)  # 1979 to 2096
YEARS = (1800, 2100)
MOSTLY = 3  # times as many steps one way as the other

ID_WORDS = {"id", "ids", "uid", "uuid", "guid", "pid", "key", "nr", "#", "mrn", "sku", "serial"}
OWNERS = {"subject", "subj", "patient", "participant", "person", "user", "customer", "client", "account", "household"}
OWNERS |= {"student", "school", "store", "shop", "site", "hospital", "company", "firm", "machine", "device", "unit"}
OWNERS |= {"sensor", "station", "speaker", "player", "driver", "animal", "session", "batch", "branch", "outlet"}
OWNERS |= {"member", "employee", "clinic", "country"}
LABEL_WORDS = {"no", "num", "number", "code", "name", "ref", "index", "zip", "postcode"}
MIN_NAMED_GROUPS = 5
MIN_GROUPS = 20
MIN_UNEVEN_GROUPS = 100  # fewer words than this, some common and some rare, are plain categories
MIN_GROUP_SIZE = 3  # on average, for numbers with gaps between them; amounts recur less
MAX_UNEVENNESS = 0.6  # the standard deviation of the groups' sizes, over their mean
MIN_RECURRING = 0.5  # of the rows
MAX_GROUP_SHARE = 0.35
MIN_CONSTANCY = 0.8
MIN_VARIETY = 0.05  # the share of pairs of rows that differ; a column with less is nearly constant within anything
MIN_TARGET_CONSTANCY = 0.98
MIN_PAIRS = 10
MAX_PAIRS = 2000
MAX_CANDIDATES = 12


def time_column(columns: Sequence[Column]) -> Column | None:
    """Dates, other than of birth and the like; or numbers named as a time, if they are in order or Unix times."""
    found = [column for column in columns if _dates_rows(column)]
    return max(found, key=_merit_as_time, default=None)


def panel_time_column(columns: Sequence[Column], group: Column) -> Column | None:
    """Numbers named as a time, in any order, that each group goes through once, as a store does its weeks."""
    found = [column for column in columns if _is_plain_time(column) and _numbers_rows_of(column, group)]
    return max(found, key=_merit_as_time, default=None)


def group_column(columns: Sequence[Column], targets: Sequence[Column]) -> Column | None:
    """A recurring id within which other columns are nearly constant. Of several, the one that fixes the most."""
    if not columns or len(columns[0].values) < MIN_ROWS:
        return None
    named = [column for column in columns if _is_named_id(column)][:MAX_COLUMNS]
    candidates = dict.fromkeys([*named, *columns[:MAX_COLUMNS]], False) | dict.fromkeys(named, True)
    ids = (column for column, is_named in candidates.items() if _is_recurring_id(column, is_named))
    merits = {}
    for column in islice(ids, MAX_CANDIDATES):
        is_plain_id = candidates[column] or _is_numbered_text(column)
        pairs = RowPairs(column, may_be_amounts=not is_plain_id and column.kind == "number")
        fixed = sum(pairs.fixes(other, MIN_CONSTANCY) for other in columns[:MAX_COLUMNS] if other is not column)
        # A store that sways the target is a category. A patient whose every row has one label is a group.
        fixed += sum(pairs.fixes(target, MIN_TARGET_CONSTANCY) for target in targets if is_plain_id)
        if fixed:
            merits[column] = (fixed, is_plain_id)
    return max(merits, key=merits.__getitem__, default=None)


def _words(name: str) -> set[str]:
    """`patientID`, `Patient id` and `patientid` all hold the word id."""
    words = set(WORD.findall(INNER_CAPITAL.sub(" ", name).casefold()))
    joined = {word for word in words if word.endswith("id") and word.removesuffix("id") in OWNERS}
    return words | {"id"} if joined else words


def _is_named_id(column: Column) -> bool:
    """`driver` and `driver_no` name a driver, and `driver_age` does not."""
    words = _words(column.name)
    return bool(words & ID_WORDS or (words & OWNERS and words <= OWNERS | LABEL_WORDS))


def _is_plain_time(column: Column) -> bool:
    words = _words(column.name)
    return column.kind == "number" and bool(words & TIME_WORDS) and words <= TIME_WORDS | LABEL_WORDS


def _numbers_rows_of(column: Column, group: Column) -> bool:
    """No group has a value twice, but the groups share their values, as they would not a duration's."""
    filled = is_filled(column) & is_filled(group)
    values, places = np.unique(column.values[filled], return_inverse=True)
    if filled.mean() < MIN_FILLED or not MIN_DATES <= len(values) <= len(places) / MIN_GROUP_SIZE:
        return False
    owners = np.unique(group.values[filled], return_inverse=True)[1]
    return len(np.unique(owners * len(values) + places)) == len(places)


def _dates_rows(column: Column) -> bool:
    if column.kind == "text" or len(column.values) < MIN_ROWS:
        return False
    words = _words(column.name)
    if words & OTHER_DATE_WORDS or not (column.kind == "date" or words & TIME_WORDS - {"at"}):
        return False
    values = column.values[is_filled(column)]
    if len(values) < MIN_FILLED * len(column.values):
        return False
    if column.kind == "date":
        return len(np.unique(values)) >= MIN_DATES
    is_unix = any(UNIX_SECONDS[0] * unit < values.min() and values.max() < UNIX_SECONDS[1] * unit for unit in (1, 1e3))
    commoner, rarer = _steps(values)
    # Years may start again, as for each country. Months and hours do that in a single series too.
    if _is_plain_time(column) and YEARS[0] < values.min() and values.max() < YEARS[1]:
        return len(np.unique(values)) >= MIN_DATES and (not rarer or commoner > MOSTLY * (len(values) - commoner))
    return len(np.unique(values)) >= MIN_STEPS and (is_unix or not rarer)


def _steps(values: Array) -> list[int]:
    """How often the values rise and how often they fall, the commoner first."""
    steps = np.diff(values)
    return sorted([int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))], reverse=True)


def _merit_as_time(column: Column) -> tuple[bool, bool, bool, int]:
    """A date that belongs to a customer, such as of signing up, has fewer values than the date of the rows."""
    values = column.values[is_filled(column)]
    commoner, rarer = _steps(values)
    is_plain_name = _words(column.name) <= TIME_WORDS
    return column.kind == "date", commoner > MOSTLY * rarer, is_plain_name, len(np.unique(values))


def _is_recurring_id(column: Column, is_named: bool) -> bool:
    if column.kind == "date" or (not is_named and _words(column.name) & CALENDAR_WORDS):
        return False
    values = column.values[is_filled(column)]
    if len(values) < MIN_FILLED * len(column.values) or (values != np.floor(values)).any():
        return False
    distinct, sizes = np.unique(values, return_counts=True)
    if sizes[sizes > 1].sum() < MIN_RECURRING * len(values) or sizes.max() > MAX_GROUP_SHARE * len(values):
        return False
    if is_named or _is_numbered_text(column):
        return len(sizes) >= MIN_NAMED_GROUPS
    if len(sizes) < MIN_GROUPS:
        return False
    is_even = bool(sizes.std() < MAX_UNEVENNESS * sizes.mean())
    if column.kind == "text":
        return is_even or len(sizes) >= MIN_UNEVEN_GROUPS
    # Whole numbers that name things come in runs, or have about equally many rows each. Amounts do not.
    in_runs = np.count_nonzero(np.diff(values)) < len(distinct) and (np.diff(values) < 0).any()
    return bool(in_runs or (is_even and (_counts_up(distinct) or sizes.mean() >= MIN_GROUP_SIZE)))


def _counts_up(distinct: Array) -> bool:
    return bool(np.ptp(distinct) < 1.25 * len(distinct))


def _is_numbered_text(column: Column) -> bool:
    """Such as P001 and P002."""
    forms = {re.sub(r"\d+", "0", level) for level in column.levels[:MAX_COLUMNS]}
    return len(forms) == 1 and bool(re.fullmatch(r"[^\W\d]+\W?0", forms.pop()))


class RowPairs:
    """Rows, each beside a partner from its own group, a neighbour from the next group, and a stranger."""

    def __init__(self, candidate: Column, may_be_amounts: bool) -> None:
        rng = np.random.default_rng(0)
        rows = rng.permutation(np.flatnonzero(is_filled(candidate)))
        rows = rows[np.argsort(candidate.values[rows], kind="stable")]
        values = candidate.values[rows]
        places = rng.permutation(np.flatnonzero(np.diff(values) == 0))[:MAX_PAIRS]
        neighbours = np.searchsorted(values, values[places], side="right") % len(rows)
        self.rows = rows[np.stack([places, places + 1, neighbours, rng.permutation(places + 1)])]
        self.groups = len(np.unique(values[places]))
        self.may_be_amounts = may_be_amounts

    def fixes(self, column: Column, min_constancy: float) -> bool:
        """Constancy is 1 if partners always agree, and 0 if they agree no more than strangers do."""
        sample = column.take(self.rows)
        values = sample.values[:, is_filled(sample).all(axis=0)]
        if values.shape[1] < MIN_PAIRS or np.mean(values[0] != values[-1]) < MIN_VARIETY or self._spells(sample):
            return False
        partners, neighbours, strangers = _disagreements(values, column.kind)
        if self.may_be_amounts and neighbours < strangers / 2:  # a price that follows an area
            return False
        return bool(1 - partners / strangers >= min_constancy)

    def _spells(self, sample: Column) -> bool:
        """A name beside its code says nothing more of the group. A floor area that differs for each group does."""
        distinct = np.unique(sample.values[0])
        if sample.kind == "date" or len(distinct) != self.groups or (distinct != np.floor(distinct)).any():
            return False
        is_named = _is_named_id(sample) or bool(_words(sample.name) & LABEL_WORDS)
        return sample.kind == "text" or is_named or _counts_up(distinct)


def _disagreements(values: Array, kind: str) -> Array:
    """Of the first row of values with each other one. Numbers are compared by rank."""
    if kind == "text":
        return np.asarray(np.mean(values[1:] != values[0], axis=1))
    _, places, sizes = np.unique(values.ravel(), return_inverse=True, return_counts=True)
    ranks = (np.cumsum(sizes) - sizes / 2)[places].reshape(values.shape)
    return np.asarray(np.square(ranks[1:] - ranks[0]).mean(axis=1))
