"""Fit an encoder with the target's help: find the codes, the telling pairs and texts, and the trends."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column, Table
from fastmlp.data.tables.names import listed
from fastmlp.engines.normal_equations import SparseDesign
from fastmlp.features import pilot
from fastmlp.features.categories import MIN_REPEATS, Categories, LevelCounts
from fastmlp.features.encoder import MAX_LEVEL_INPUTS, Encoder, one_hot
from fastmlp.features.lookups import Lookup, pair_keys
from fastmlp.features.numbers import Quantity, squashed
from fastmlp.features.signals import (
    MAX_FITTED_ROWS,
    AdditiveModel,
    curves,
    level_guesses,
    order_strength,
    significance,
    word_guesses,
)
from fastmlp.features.statistics import CrossFitted, Supervision, fit_statistics, row_blocks
from fastmlp.features.surveying import NO_SIGNAL, Survey
from fastmlp.features.trends import MAX_QUANTITIES, with_ranges, with_trends
from fastmlp.features.words import Words

FEW_LEVELS = 20  # inputs of their own serve so few well
ALL_WITH_INPUTS = 300  # of a column with more levels, only the common ones get inputs
COMMON_ROWS = 40
LEVEL_INPUTS = 800  # of all columns, and more for many rows: every network has weights for each
ROWS_FOR_AN_INPUT = 50
MIN_CODE_COVERAGE = 0.5  # of the rows by numbers that recur
PLAINLY_ORDERED = 0.35  # see `order_strength`
TELLS = 1.5  # standard errors, for a column that would otherwise be lost
CLEARLY_TELLS = 3.0  # for a further reading of a column, or a pair
MIN_GAIN = 0.002  # of the residuals' variance, likewise
MAX_PAIRED = 10  # columns
MAX_PAIR_VALUES = 2**22  # rows × pairs
MAX_TESTED_CHANNELS = 8
MAX_TESTED_TEXTS = 30_000
MAX_TERMS = 100_000
MAX_TABLE_VALUES = 1_000_000  # in the words' tables, and again in the pairs'
CODE_NAME = re.compile(r"(?i:(^|[\W_])(id|code|key|sku|zip|postcode)\W*$)|[a-z](Id|ID|Code)$")
NO_KEYS = np.empty(0, np.int64)


def learn_encoder(
    table: Table, columns: list[Column], found: Survey, supervision: Supervision, numbers: Array | None, linear: bool
) -> CrossFitted:
    """`table` holds the rows to learn from, which may be only some of those of the surveyed `columns`.

    `numbers` holds the targets of a regression. A `linear` encoder reads every number as a plain quantity.
    """
    encoder, summarised = _Selection(table, found, supervision).encoder(linear)
    encoder = encoder.with_profile(columns)
    if not linear:
        encoder = with_ranges(encoder)
    if encoder.lookups or encoder.words:
        fitted = fit_statistics(encoder, table, supervision, summarised)
    else:
        fitted = CrossFitted(encoder, np.zeros((supervision.n_folds, supervision.n_folds), np.int64))
    if linear:
        return fitted
    Y = supervision.channels[:, :MAX_TESTED_CHANNELS] if numbers is None else numbers
    rows = np.arange(0, table.rows, table.rows // MAX_FITTED_ROWS + 1)
    encoded = fitted.encode(table.take(rows), supervision.folds[rows])
    return replace(fitted, encoder=with_trends(fitted.encoder, encoded, Y[rows], found.dates, numbers is None))


class _Selection:
    """Each candidate is tested on what an additive model of the numbers and the few-levelled categories leaves."""

    def __init__(self, table: Table, found: Survey, supervision: Supervision) -> None:
        self.table = table
        self.found = found
        self.folds = supervision.folds
        self.n_channels = supervision.channels.shape[1]
        self.quantities = list(found.quantities)
        self.levels = list(found.levels)
        self.codes: dict[str, bool] = {}  # whether each is a quantity too
        few = [each for each in found.levels if len(each.levels) <= FEW_LEVELS]
        plain = Encoder(found.quantities if len(found.quantities) <= MAX_QUANTITIES else [], one_hot(few, 0), {})
        encoded = plain.encode(table)
        self.z = encoded.z
        self.indicators = [encoded.flags, *(own[:, None] == np.unique(own)[1:] for own in encoded.places.T)]
        blocks = [*curves(encoded.z), *self.indicators]
        self.channels = supervision.channels[:, :MAX_TESTED_CHANNELS]
        model = AdditiveModel.fit(blocks, self.channels)
        self.effects = dict(zip(plain.quantities, model.effects, strict=False))
        self.spread = model.residuals.std() + 1e-4  # so that rounding errors are not taken for a signal
        residuals = squashed(model.residuals / self.spread)  # a few wild rows decide nothing
        self.residuals = residuals - residuals.mean(axis=0)

    def _find_codes(self) -> None:
        """Numbers that recur, and whose values tell more than a curve through them does.

        The others are tested again with those codes taken off the residuals, where a weaker one can show.
        """
        numbers = [each for each in self.effects if each.column not in self.found.dates]
        recurring = {each: levels for each in numbers for levels in self._recurring(each.column)}
        orders = {}
        residuals = self.residuals
        for strongest_order in (1, PLAINLY_ORDERED):
            rest = residuals.copy()
            for quantity, levels in recurring.items():
                if quantity in orders or not self._is_code(quantity, levels, residuals):
                    continue
                order = self._order(quantity, levels, residuals)
                if order <= strongest_order:
                    orders[quantity] = order
                    rest -= level_guesses(levels, rest, self.folds)
            residuals = rest
        codes = self._confirmed(orders, recurring)
        self.codes = {each.column: orders[each] > 0 for each in numbers if each in codes}
        self.levels += [LevelCounts.of(self.table.find(name)) for name in self.codes]
        self.quantities = [each for each in self.quantities if self.codes.get(each.column, True)]

    def _confirmed(self, orders: dict[Quantity, float], levels: dict[Quantity, Array]) -> list[Quantity]:
        """What is plainly a quantity is a code too only if that helps a network, or if its name says so."""
        certain = [each for each in orders if orders[each] <= PLAINLY_ORDERED or CODE_NAME.search(each.column)]
        doubted = [each for each in orders if each not in certain]
        if doubted and self._help_a_network([levels[each] for each in certain], [levels[each] for each in doubted]):
            return certain + doubted
        return certain

    def _help_a_network(self, certain: list[Array], doubted: list[Array]) -> bool:
        many = [self.table.find(each.column) for each in self.found.levels if len(each.levels) > FEW_LEVELS]
        known = [*certain, *(np.unique(column.values, return_inverse=True)[1] for column in many)]
        rows = slice(None, None, self.table.rows // pilot.MAX_ROWS + 1)
        return pilot.levels_help(
            self.z[rows],
            np.hstack([each[rows] for each in self.indicators]),
            [each[rows] for each in known],
            [each[rows] for each in doubted],
            self.channels[rows],
            self.folds[rows],
        )

    def _recurring(self, name: str) -> Iterator[Array]:
        """Each row's place among the column's values, if many of those recur. Bins serve a few as well."""
        values = np.nan_to_num(self.table.find(name).values, nan=-np.inf)
        _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
        recurring = counts[counts >= MIN_REPEATS]
        if len(recurring) > FEW_LEVELS and recurring.sum() >= MIN_CODE_COVERAGE * len(values):
            yield levels

    def _order(self, quantity: Quantity, levels: Array, residuals: Array) -> float:
        """From 0 for a mere code to 1 for what is surely a quantity."""
        if (self.table.find(quantity.column).values % 1 > 0).any():
            return 1
        centred = levels - levels.mean()
        norms = np.linalg.norm(centred) * np.linalg.norm(self.channels, axis=0)
        if (np.abs(centred @ self.channels) > PLAINLY_ORDERED * norms).any():
            return 1  # the target rises or falls with it
        unexplained = residuals + self.effects[quantity] / self.spread
        return max(order_strength(levels, unexplained), order_strength(levels, self.channels))

    def _is_code(self, quantity: Quantity, levels: Array, residuals: Array) -> bool:
        guesses = level_guesses(levels, residuals, self.folds)
        lead = significance(guesses, residuals)
        if CODE_NAME.search(quantity.column):
            return lead > TELLS
        gain = 1 - ((residuals - guesses) ** 2).sum() / ((residuals**2).sum() + 1e-30)
        return bool(lead > CLEARLY_TELLS and gain > MIN_GAIN)

    def _tells(self, guesses: Array) -> bool:
        return significance(guesses, self.residuals) > TELLS

    def encoder(self, linear: bool) -> tuple[Encoder, int]:
        """Its tables are yet to be filled. Also the number of its first lookups that give counts and means."""
        if not linear:
            self._find_codes()
        allowance = int(np.clip(self.table.rows // ROWS_FOR_AN_INPUT, LEVEL_INPUTS, MAX_LEVEL_INPUTS))
        min_rows = [COMMON_ROWS * (len(each.levels) > ALL_WITH_INPUTS) for each in self.levels]
        categories: list[Categories] = []
        telling = []
        for counts, own in zip(self.levels, one_hot(self.levels, allowance, min_rows), strict=True):
            needs_more = own.own_inputs < len(counts.levels) or not linear
            whole = replace(own, levels=counts.levels)
            if len(counts.levels) > FEW_LEVELS and needs_more and self._levels_tell(whole):
                telling.append(len(categories))
                categories.append(whole)
            elif own.own_inputs or own.has_missing:
                categories.append(own)
        words = self._words()
        lookups = [_empty_lookup((place,), NO_KEYS, categories[place].n_codes) for place in telling]
        lookups += [] if linear else self._pairs(categories, telling)
        summarised = len(lookups)
        if lookups or words:
            others = [place for place in range(len(categories)) if place not in telling]
            lookups += [_empty_lookup((place,), NO_KEYS, categories[place].n_codes) for place in others]
        encoder = Encoder(self.quantities, categories, {}, None, lookups, words, linear=linear, notes=self._notes())
        unused = {name: NO_SIGNAL for name in self.found.kinds if name not in encoder.kinds}
        return replace(encoder, left_out=self.found.left_out | unused), summarised

    def _levels_tell(self, categories: Categories) -> bool:
        if categories.column in self.codes or categories.column in self.found.named:
            return True
        codes = categories.codes(self.table.find(categories.column))
        return self._tells(level_guesses(codes, self.residuals, self.folds))

    def _pairs(self, categories: Sequence[Categories], telling: Sequence[int]) -> list[Lookup]:
        """The pairs of many-levelled columns that tell most beyond what the two columns tell alone."""
        codes = {place: categories[place].codes(self.table.find(categories[place].column)) for place in telling}
        ranked = []
        for first, second in combinations(telling[:MAX_PAIRED], 2):
            keys = pair_keys(codes[first], codes[second], categories[second].n_codes)
            distinct, levels, counts = np.unique(keys, return_inverse=True, return_counts=True)
            recurring = distinct[counts >= MIN_REPEATS]
            lead = significance(level_guesses(levels, self.residuals, self.folds), self.residuals)
            is_finer = len(distinct) > 1.1 * max(categories[first].n_codes, categories[second].n_codes)
            if len(recurring) and is_finer and lead > CLEARLY_TELLS:
                ranked.append((lead, _empty_lookup((first, second), recurring, len(recurring) + 1)))
        ranked.sort(key=lambda pair: -pair[0])
        values = np.cumsum([len(lookup.table) * (2 * self.n_channels + 3) for _, lookup in ranked])
        affordable = min(int(np.count_nonzero(values <= MAX_TABLE_VALUES)), MAX_PAIR_VALUES // self.table.rows)
        return [lookup for _, lookup in ranked[:affordable]]

    def _words(self) -> list[Words]:
        chosen = [name for name in self.found.texts if name in self.found.named or self._words_tell(name)]
        max_terms = min(MAX_TERMS, MAX_TABLE_VALUES // self.n_channels) // max(1, len(chosen))
        found = [Words.of(self.table.find(name), max_terms) for name in chosen]
        return [words for words in found if words.terms]

    def _words_tell(self, name: str) -> bool:
        """Judged on the rows whose text no other fold has, as the levels' means serve the others."""
        column = self.table.find(name)
        ones = np.ones((len(self.folds), 1), np.float32)
        is_new = level_guesses(column.values + 1, ones, self.folds)[:, 0] == 0
        rows = np.arange(0, self.table.rows, self.table.rows // MAX_TESTED_TEXTS + 1)
        column = column.take(rows)
        residuals = self.residuals[rows]
        words = Words.of(column, MAX_TERMS)
        design = SparseDesign(words.design(column.take(block)) for block in row_blocks(len(rows)))
        guesses = word_guesses(design, residuals, self.folds[rows])
        return significance(guesses[is_new[rows]], residuals[is_new[rows]]) > TELLS

    def _notes(self) -> list[str]:
        codes = [name for name, is_quantity in self.codes.items() if not is_quantity]
        both = [name for name, is_quantity in self.codes.items() if is_quantity]
        notes = [f"Read as codes, since their order tells nothing: {listed(codes)}."] * bool(codes)
        return notes + [f"Read both as quantities and as codes: {listed(both)}."] * bool(both)


def _empty_lookup(categories: tuple[int, ...], keys: Array, rows: int) -> Lookup:
    return Lookup(categories, keys, np.empty((rows, 0), np.float32), NO_KEYS)
