"""Which columns of a table are used, and the inputs that they give."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core.arrays import Array, Inputs
from fastmlp.data.tables import Column, Table
from fastmlp.features.bins import Bins
from fastmlp.features.categories import Categories, LevelCounts, min_cells
from fastmlp.features.lookups import Lookup
from fastmlp.features.numbers import Quantity, inside, shaped, squashed, standardised
from fastmlp.features.profile import Profile, profile_of
from fastmlp.features.surveying import MIN_COVERAGE, TEXT_ID, require_columns, survey
from fastmlp.features.words import Words
from fastmlp.formulas.namespace import Numbers

MAX_LEVEL_INPUTS = 5000  # of all categories together
MIN_LEVEL_ALLOWANCE = 100  # of one
ENCODED_AT_ONCE = 2**16  # values, so that the passes over them stay in cache
MAX_GROWTH = 10.0  # the logarithm of the largest factor by which a trend changes an answer
LearnedPart = tuple[list[str], Array, Array]


class Trend(NamedTuple):
    """How the targets go on beyond training's range of the quantities `source`. The last three are
    (sources, targets): slopes above the range and below it, and rates of growth on either side.
    """

    source: Array
    reach: Array  # how far beyond the range a trend is followed
    rising: Array
    falling: Array
    growth: Array

    def carried_on(self, outputs: Numbers, beyond: Numbers) -> Numbers:
        excess = beyond[:, self.source].astype(np.float64).clip(-self.reach, self.reach)
        if self.growth.any():
            outputs = outputs * np.exp((excess @ self.growth).clip(-MAX_GROWTH, MAX_GROWTH))
        return outputs + np.maximum(excess, 0) @ self.rising + np.minimum(excess, 0) @ self.falling


class Encoded(NamedTuple):
    """A table's rows, as far as all members of an ensemble share them."""

    z: Array  # (rows, quantities): those of the columns, within training's range, and then the learned ones
    flags: Array  # (rows, quantities that flag a missing value)
    places: Array  # (rows, categories): which of the `levels` inputs is on, or -1
    beyond: Array  # (rows, the columns' quantities): what was taken off z. With no trend it has no columns.
    levels: int
    linear: bool = False

    def take(self, rows: Any) -> "Encoded":
        return Encoded(self.z[rows], self.flags[rows], self.places[rows], self.beyond[rows], self.levels, self.linear)

    def inputs(self, bins: Bins) -> Inputs:
        """Squashed quantities, flags, bins, then one-hot levels. Sparse if the levels far outnumber the rest."""
        quantities = self.z.shape[1]
        plain = quantities + self.flags.shape[1]
        numeric = plain + len(bins.source)
        categories = self.places.shape[1]
        is_sparse = self.levels > 4 * (numeric + categories) + 256
        X = np.zeros((len(self.z), max(1, numeric + (categories if is_sparse else self.levels))), np.float32)
        size = max(1, ENCODED_AT_ONCE // max(1, quantities))
        for start in range(0, len(X), size):
            z = self.z[start : start + size]
            X[start : start + size, :quantities] = z if self.linear else squashed(z)
        X[:, quantities:plain] = self.flags
        bins.fill(self.z, X[:, plain:numeric])
        if is_sparse:
            return self._sparse(X, numeric)
        rows, columns = np.nonzero(self.places >= 0)
        X[rows, numeric + self.places[rows, columns]] = 1
        return X

    def _sparse(self, values: Array, numeric: int) -> Inputs:
        """`values` holds the `numeric` inputs, and then a spare column for each category."""
        import scipy.sparse  # it takes longer to import than a small prediction takes

        values[:, numeric : numeric + self.places.shape[1]] = self.places >= 0
        columns = np.empty(values.shape, np.int32)
        columns[:, :numeric] = np.arange(numeric)
        columns[:, numeric:] = numeric + self.places.clip(0)
        starts = np.arange(len(values) + 1) * values.shape[1]
        X = scipy.sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(values), numeric + self.levels))
        X.eliminate_zeros()
        return X


@dataclass(frozen=True, eq=False)
class Encoder:
    """Turns a table's columns into the inputs of networks.

    Parameters
    ----------
    quantities, categories : what is read from the numbers and dates, and from the columns of levels.
    left_out : the columns that are not used, each with the reason.
    profile : what training saw, to compare new rows with.
    lookups, words, offsets : the learned quantities are `offsets` plus what each of the others adds.
    trend : how the targets go on beyond training's range.
    linear : whether quantities are inputs as they are, and not squashed.
    notes : what training found out about the columns, in sentences.

    Returns
    -------
    An encoder. `Encoder.fit` makes one that has learned nothing from a target.

    Examples
    --------
    >>> from fastmlp.data.tables import table_from_frame
    >>> table = table_from_frame([[1.0, 7], [2.0, 7], [3.0, 7]])
    >>> Encoder.fit(table.columns).encode(table).z.tolist()
    [[-0.5], [0.0], [0.5]]
    """

    quantities: list[Quantity]
    categories: list[Categories]
    left_out: dict[str, str]
    profile: Profile | None = None
    lookups: Sequence[Lookup] = ()
    words: Sequence[Words] = ()
    offsets: Array = field(default_factory=lambda: np.empty(0, np.float32))
    trend: Trend | None = None
    linear: bool = False
    notes: Sequence[str] = ()

    @classmethod
    def fit(cls, columns: Sequence[Column]) -> "Encoder":
        """Numbers, dates and the common levels. Text and rare levels need a target: see `learn_encoder`."""
        found = survey(columns)
        levels = [each for each in found.levels if _has_common_levels(each)]
        encoder = cls(found.quantities, one_hot(levels, MAX_LEVEL_INPUTS), found.left_out)
        unused = {name: TEXT_ID for name in found.kinds if name not in encoder.kinds}
        return replace(encoder, left_out=found.left_out | unused).with_profile(columns)

    def with_profile(self, columns: Sequence[Column]) -> "Encoder":
        require_columns(self.kinds, self.left_out)
        by_name = {column.name: column for column in columns}
        return replace(self, profile=profile_of(by_name, self.used, self.measured, self.categories))

    @cached_property
    def kinds(self) -> dict[str, str]:
        """For each column that is used: "number" (dates too), "category" or "text"."""
        kinds = {each.column: "number" for each in self.quantities}
        kinds |= {each.column: kinds.get(each.column, "category") for each in self.categories}
        return kinds | {each.column: "text" for each in self.words}

    @property
    def used(self) -> list[str]:
        return list(self.kinds)

    @property
    def measured(self) -> list[str]:
        """The columns that are read as numbers or dates."""
        return list(dict.fromkeys(each.column for each in self.quantities))

    @property
    def n_quantities(self) -> int:
        return len(self.quantities) + len(self.offsets)

    @property
    def width(self) -> int:
        """The number of inputs, without the bins."""
        flags = sum(each.flags_missing for each in self.quantities)
        return self.n_quantities + flags + sum(each.width for each in self.categories)

    @cached_property
    def limits(self) -> Array:
        """The quantities' `low`, `high` and `period`, as three rows."""
        limits = [(each.low, each.high, each.period) for each in self.quantities]
        return np.array(limits, np.float32).reshape(-1, 3).T

    @cached_property
    def _scales(self) -> Array:
        return np.array([(each.median, each.spread) for each in self.quantities]).T

    @cached_property
    def _flagged(self) -> Array:
        return np.flatnonzero([each.flags_missing for each in self.quantities])

    def squash(self, z: Numbers) -> Numbers:
        return z if self.linear else squashed(z)

    def fits(self, kinds: Mapping[str, str]) -> bool:
        """Whether it can read columns of these kinds: "number", "date" or "text"."""
        reads_text = [(each.column, False) for each in self.quantities]
        reads_text += [(each.column, not each.is_numeric) for each in self.categories]
        reads_text += [(each.column, True) for each in self.words]
        return all((kinds[name] == "text") == is_text for name, is_text in reads_text)

    def codes(self, table: Table) -> list[Array]:
        return [each.codes(table.find(each.column)) for each in self.categories]

    def encode(self, table: Table, parts: Sequence[LearnedPart] | None = None) -> Encoded:
        """`parts` are the table's `learned_parts`, if those are at hand."""
        codes = self.codes(table)
        encoded = self.encode_plainly(table, codes)
        if not len(self.offsets):
            return encoded
        learned = np.tile(self.offsets, (table.rows, 1))
        for _, outputs, values in parts or self.learned_parts(table, codes):
            learned[:, outputs] += values
        return encoded._replace(z=np.hstack([encoded.z, learned]))

    def encode_plainly(self, table: Table, codes: Sequence[Array]) -> Encoded:
        """Without the learned quantities."""
        z = self._standardised(table)
        missing = np.isnan(z)
        z[missing] = 0
        flags = missing[:, self._flagged]
        within = inside(z, *self.limits)
        beyond = z - within if self.trend else within[:, :0]
        places = np.empty((table.rows, len(self.categories)), np.int64)
        levels = 0
        for number, categories in enumerate(self.categories):
            own = categories.input_places[codes[number]]
            places[:, number] = np.where(own < 0, -1, own + levels)
            levels += categories.width
        return Encoded(within, flags, places, beyond, levels, self.linear)

    @np.errstate(over="ignore")
    def _standardised(self, table: Table) -> Array:
        """Short columns are taken together, as a call of NumPy for each would cost more than their work."""
        z = np.empty((table.rows, len(self.quantities)), np.float32)
        step = ENCODED_AT_ONCE // (table.rows + 1) + 1
        for start in range(0, len(self.quantities), step):
            part = slice(start, start + step)
            values = np.array([shaped(table.find(each.column).values, each.cycle) for each in self.quantities[part]])
            z[:, part] = standardised(values.T, *self._scales[:, part])
        return z

    def learned_parts(self, table: Table, codes: Sequence[Array] | None = None) -> Iterator[LearnedPart]:
        """For each lookup and each text: its columns, the learned quantities that it adds to, and what it adds."""
        codes = self.codes(table) if codes is None else codes
        for lookup in self.lookups:
            names = [self.categories[place].column for place in lookup.categories]
            yield names, lookup.outputs, lookup.table[lookup.rows(codes, self.categories)]
        for words in self.words:
            yield [words.column], words.outputs, words.values(table.find(words.column))


def one_hot(levels: Sequence[LevelCounts], allowance: int, min_rows: Sequence[int] = ()) -> list[Categories]:
    """Columns with few levels are served first, and leave the rest of the allowance to those with many.

    `min_rows` gives, for each column, the rows that a level needs for an input, where that is more than usual.
    """
    found = {}
    for served, place in enumerate(np.argsort([len(each.levels) for each in levels], kind="stable")):
        share = max(MIN_LEVEL_ALLOWANCE, allowance // (len(levels) - served))
        found[place] = levels[place].categories(share, min_rows[place] if min_rows else 0)
        allowance -= found[place].own_inputs
    return [found[place] for place in range(len(levels))]


def _has_common_levels(counts: LevelCounts) -> bool:
    rarer_side = min(counts.filled, counts.rows - counts.filled)
    is_often_empty = rarer_side >= max(min_cells(counts.rows), MIN_COVERAGE * counts.rows)
    return is_often_empty or counts.covered(min_cells(counts.rows)) >= MIN_COVERAGE
