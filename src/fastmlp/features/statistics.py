"""Statistics of the target for levels, pairs of levels and words, fitted so that no row sees its own target.

Every table is fitted in several versions: one from all rows, which the model keeps, and others that each leave out
one fold or two. A network that is validated on fold k reads a row of fold j through the version without j and k.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
import scipy.sparse

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Table
from fastmlp.engines.normal_equations import SparseDesign
from fastmlp.features.categories import MIN_REPEATS
from fastmlp.features.encoder import Encoded, Encoder
from fastmlp.features.lookups import Lookup
from fastmlp.features.numbers import squashed
from fastmlp.features.ridge import best_penalty, ridge

MIN_SMOOTHING = 0.5  # rows at the overall mean that every level's mean includes
MAX_SMOOTHING = 30.0
MAX_MEANS = 4  # with more channels, the levels' means are left to the ridge regression
MAX_COVARIATES = 30  # quantities that the ridge regression allows for
LEVEL_GAIN = 0.5  # of a level in the ridge regression, where a whole text has the length 1
PAIR_GAIN = 0.5
ROWS_AT_ONCE = 4096  # of a design, where a text takes some kilobytes
MAX_SCALED_ROWS = 20_000  # that the learned quantities are standardised on


class Supervision(NamedTuple):
    """What is learned from. The channels are standardised numbers or classes, (rows, channels)."""

    channels: Array
    weights: Array
    folds: Array
    n_folds: int
    validated_folds: Sequence[int]  # those that are also left out together with each of the others

    def versions(self) -> tuple[Array, Array]:
        """The version for each pair of folds, and each row's weight in each version. Version 0 has all rows."""
        numbers = np.zeros((self.n_folds, self.n_folds), np.int64)
        weights = [self.weights]
        for first, second in combinations_with_replacement(range(self.n_folds), 2):
            if first == second or first in self.validated_folds or second in self.validated_folds:
                numbers[first, second] = numbers[second, first] = len(weights)
                weights.append(self.weights * (self.folds != first) * (self.folds != second))
        return numbers, np.column_stack(weights).astype(np.float32)


@dataclass(frozen=True, eq=False)
class CrossFitted:
    """An encoder, with all versions (versions, rows, outputs) of its lookups' tables and then of its words'."""

    encoder: Encoder
    version_numbers: Array
    tables: Sequence[Array] = ()

    def encode(self, table: Table, folds: Array) -> Encoded:
        """Training rows, each through the version without its fold."""
        plain, (learned,) = self.encode_for_folds(table, folds, [folds])
        return plain._replace(z=np.hstack([plain.z, learned])) if learned.size else plain

    def encode_for_folds(self, table: Table, folds: Array, others: Sequence[Array | int]) -> tuple[Encoded, Array]:
        """The plain encoding, and the learned quantities with each of the `others` folds left out as well."""
        encoder = self.encoder
        codes = encoder.codes(table)
        plain = encoder.encode_plainly(table, codes)
        versions = np.array([self.version_numbers[folds, other] for other in others])
        learned = np.tile(encoder.offsets, (len(others), table.rows, 1))
        for lookup, tables in zip(encoder.lookups, self.tables, strict=False):
            learned[:, :, lookup.outputs] += tables[versions, lookup.rows(codes, encoder.categories)]
        for words, tables in zip(encoder.words, self.tables[len(encoder.lookups) :], strict=True):
            for rows in row_blocks(table.rows):
                design = words.design(table.find(words.column).take(rows))
                for values, chosen in zip(learned, versions[:, rows], strict=True):
                    values[np.ix_(rows, words.outputs)] += _by_version(design, tables, chosen)
        return plain._replace(beyond=plain.beyond[:, :0]), learned


def row_blocks(rows: int) -> Iterator[Array]:
    for start in range(0, rows, ROWS_AT_ONCE):
        yield np.arange(start, min(start + ROWS_AT_ONCE, rows))


def _by_version(design: scipy.sparse.csr_array, tables: Array, versions: Array) -> Array:
    """Each row of the design times its own version of the table, in one product with all versions stacked."""
    count, terms, outputs = tables.shape
    indices = design.indices + terms * np.repeat(versions, np.diff(design.indptr))
    shifted = scipy.sparse.csr_array((design.data, indices, design.indptr), (design.shape[0], count * terms))
    return np.asarray(shifted @ tables.reshape(-1, outputs))


def one_hots(rows: Array, width: int, gain: float = 1.0) -> scipy.sparse.csr_array:
    entries = np.full(len(rows), gain, np.float32)
    return scipy.sparse.csr_array((entries, rows, np.arange(len(rows) + 1)), (len(rows), width))


def smoothing(rows: Array, Y: Array) -> float:
    """The variance within levels over that between them: the number of rows that the overall mean is worth."""
    counts = np.bincount(rows)
    present = counts > 0
    levels = np.count_nonzero(present)
    sums = one_hots(rows, len(counts)).T @ (Y - Y.mean(axis=0))
    explained = ((sums[present] ** 2).sum(axis=1) / counts[present]).sum()
    within = (len(Y) * Y.var(axis=0).sum() - explained) / max(1, len(Y) - levels)
    between = (explained - (levels - 1) * within) / max(1.0, len(Y) - counts @ counts / len(Y))
    return float(np.clip(within / max(between, 1e-9), MIN_SMOOTHING, MAX_SMOOTHING))


def fit_statistics(encoder: Encoder, table: Table, supervision: Supervision, summarised: int) -> CrossFitted:
    """Fill the tables of the encoder's lookups and words.

    The first learned quantities are a ridge regression's answers, to which every table adds. Each of the first
    `summarised` lookups also gives its levels' counts and smoothed means.
    """
    Y = supervision.channels
    numbers, weights = supervision.versions()
    codes = encoder.codes(table)
    rows = [lookup.rows(codes, encoder.categories) for lookup in encoder.lookups]
    gains = [PAIR_GAIN if len(lookup.keys) else LEVEL_GAIN for lookup in encoder.lookups]
    tables = _ridge_tables(encoder, _design(encoder, table, codes, rows, gains, Y), supervision, weights)
    outputs = [np.arange(Y.shape[1])] * len(tables)
    width = Y.shape[1]
    for number, gain in enumerate(gains):
        tables[number] *= gain
    for number, lookup in enumerate(encoder.lookups[:summarised]):
        summary = _summary(lookup, rows[number], Y[:, : MAX_MEANS * (Y.shape[1] <= MAX_MEANS)], weights)
        tables[number] = np.concatenate([tables[number], summary], axis=2)
        outputs[number] = np.r_[outputs[number], width + np.arange(summary.shape[2])]
        width += summary.shape[2]
    unscaled = _assembled(encoder, numbers, tables, outputs, np.zeros(width, np.float32))
    sampled = np.arange(0, table.rows, table.rows // MAX_SCALED_ROWS + 1)
    folds = supervision.folds[sampled]
    learned = unscaled.encode_for_folds(table.take(sampled), folds, [folds])[1][0]
    spreads = np.maximum(learned.std(axis=0), 0.02)
    tables = [each / spreads[own] for each, own in zip(tables, outputs, strict=True)]
    return _assembled(encoder, numbers, tables, outputs, -learned.mean(axis=0) / spreads)


def _design(
    encoder: Encoder, table: Table, codes: list[Array], rows: list[Array], gains: list[float], Y: Array
) -> SparseDesign:
    """Its columns are the rows of each lookup's table, the terms of each text, and then the covariates."""
    covariates = _covariates(encoder.encode_plainly(table, codes).z, Y)
    widths = [len(lookup.table) for lookup in encoder.lookups]

    def block(chosen: Array) -> scipy.sparse.csr_array:
        parts = list(map(one_hots, [each[chosen] for each in rows], widths, gains))
        parts += [words.design(table.find(words.column).take(chosen)) for words in encoder.words]
        return scipy.sparse.hstack([*parts, scipy.sparse.csr_array(covariates[chosen])], format="csr")

    return SparseDesign(map(block, row_blocks(table.rows)))


def _covariates(z: Array, Y: Array) -> Array:
    """A constant and the most telling quantities, so that levels and words are not credited with their effects."""
    plain = squashed(z)
    plain -= plain.mean(axis=0)
    chosen = np.argsort(-((plain.T @ Y) ** 2).sum(axis=1), kind="stable")[:MAX_COVARIATES]
    return np.column_stack([np.ones(len(z), np.float32), plain[:, np.sort(chosen)]])


def _ridge_tables(encoder: Encoder, design: SparseDesign, supervision: Supervision, weights: Array) -> list[Array]:
    """All versions of each lookup's and each text's coefficients, from one regression on them all."""
    Y = supervision.channels
    penalty = best_penalty(design, Y[:, :MAX_MEANS], weights[:, 0], supervision.folds == supervision.folds.min())
    coefficients = ridge(design, Y, weights, np.full(weights.shape[1], penalty, np.float32))
    widths = [len(each.table) for each in encoder.lookups] + [len(each.terms) for each in encoder.words]
    return np.split(coefficients, np.cumsum(widths), axis=1)[:-1]


def _summary(lookup: Lookup, rows: Array, Y: Array, weights: Array) -> Array:
    """All versions of each level's logarithmic count and smoothed means."""
    members = one_hots(rows, len(lookup.table)).T
    other = len(lookup.table) - (1 if len(lookup.keys) else 2)
    counts = members @ (weights > 0).astype(np.float32)
    is_rare = counts < MIN_REPEATS
    is_rare[other] = True
    # Scaled to the whole table's rows, so that a count means the same in every version.
    parts = [np.where(is_rare, 0, np.log1p(counts * len(rows) / np.maximum(1, counts.sum(axis=0))))]
    masses = members @ weights
    for channel in Y.T:
        means = members @ (weights * channel[:, None]) / (masses + smoothing(rows, channel[:, None]))
        means[other] *= counts[other] >= MIN_REPEATS
        parts.append(np.where(is_rare, means[other], means))
    return np.array(parts, np.float32).T


def _assembled(
    encoder: Encoder, numbers: Array, tables: list[Array], outputs: list[Array], offsets: Array
) -> CrossFitted:
    tables = [np.ascontiguousarray(each) for each in tables]
    filled = [{"table": each[0].copy(), "outputs": own} for each, own in zip(tables, outputs, strict=True)]
    lookups = [replace(lookup, **own) for lookup, own in zip(encoder.lookups, filled, strict=False)]
    words = [replace(each, **own) for each, own in zip(encoder.words, filled[len(lookups) :], strict=True)]
    return CrossFitted(replace(encoder, lookups=lookups, words=words, offsets=offsets), numbers, tables)
