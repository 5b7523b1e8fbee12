"""Which columns of a table are used, and the inputs that they give."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from fastmlp.core.arrays import Array, Inputs
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.data.tables import Column, Table
from fastmlp.features.bins import Bins
from fastmlp.features.categories import Categories, categories, fewest_cells
from fastmlp.features.numbers import CYCLES, Quantity, quantities, squashed

MAX_LEVELS, LEVELS_FOR_ANY_COLUMN = 5000, 100  # of all text columns together, and the least share of one
ID_NAME = re.compile(
    r"(?i:(^|[\W_])(p?id|index|idx|key|no|nr|num|number|order|row|unnamed(\W*\d+)?)\W*$)|[a-z](Id|ID)$"
)
MIN_ID_ROWS = 10
ENCODED_AT_ONCE = 2**17  # values, so that the passes over them stay in cache
STORED = {
    "quantities": [(str, {None, *CYCLES}, NUMBER, NUMBER, bool)],
    "categories": [(str, [str], bool, bool)],
    "left_out": {str: str},
}


class Encoded(NamedTuple):
    """A table's rows, as far as all members of an ensemble share them."""

    z: Array  # (rows, quantities)
    flags: Array  # (rows, quantities that flag a missing value)
    places: Array  # (rows, text columns): which of the `levels` inputs is on, or -1
    levels: int

    def take(self, rows: Any) -> "Encoded":
        return Encoded(self.z[rows], self.flags[rows], self.places[rows], self.levels)

    def inputs(self, bins: Bins) -> Inputs:
        """Squashed quantities, flags, bins, then one-hot levels. Sparse if the levels far outnumber the rest."""
        numeric = self.z.shape[1] + self.flags.shape[1] + len(bins.source)
        sparse = self.levels > 4 * (numeric + self.places.shape[1]) + 256
        X = np.zeros((len(self.z), max(1, numeric + (0 if sparse else self.levels))), np.float32)
        size = max(1, ENCODED_AT_ONCE // max(1, numeric))
        for part in (slice(start, start + size) for start in range(0, len(X), size)):
            z = self.z[part]
            X[part, :numeric] = np.hstack([squashed(z), self.flags[part], bins.of(z)])
        rows, columns = np.nonzero(self.places >= 0)
        if not sparse:
            X[rows, numeric + self.places[rows, columns]] = 1
            return X
        entries = np.ones(len(rows), np.float32), (rows, self.places[rows, columns])
        blocks = [scipy.sparse.csr_array(X[:, :numeric]), scipy.sparse.csr_array(entries, (len(X), self.levels))]
        return scipy.sparse.hstack(blocks, format="csr")


@dataclass
class Encoder:
    quantities: list[Quantity]
    categories: list[Categories]
    left_out: dict[str, str]  # column: reason

    @classmethod
    def fit(cls, columns: list[Column]) -> "Encoder":
        encoder = cls([], [], {})
        # Text columns with few levels come first, and leave the rest of the allowance to those with many.
        texts = sorted((column for column in columns if column.kind == "text"), key=lambda column: len(column.levels))
        allowance = MAX_LEVELS
        for number, column in enumerate(texts):
            found = categories(column, max(LEVELS_FOR_ANY_COLUMN, allowance // (len(texts) - number)))
            if isinstance(found, str):
                encoder.left_out[column.name] = found
            else:
                encoder.categories.append(found)
                allowance -= len(found.levels)
        for column in (column for column in columns if column.kind != "text"):
            encoder._add_numbers(column)
        encoder.categories.sort(key=lambda each: each.column)
        return encoder

    def _add_numbers(self, column: Column) -> None:
        filled = np.count_nonzero(~np.isnan(column.values))
        if filled < min(fewest_cells(len(column.values)), len(column.values)):  # such as a sum beside the table
            self.left_out[column.name] = "nearly empty" if filled else "empty"
        elif _is_id(column):
            self.left_out[column.name] = "an id"
        elif found := list(quantities(column)):
            self.quantities += found
        else:
            self.left_out[column.name] = "constant"

    @property
    def used(self) -> list[str]:
        return list(
            dict.fromkeys([*(each.column for each in self.quantities), *(each.column for each in self.categories)])
        )

    @property
    def width(self) -> int:
        """The number of inputs, without the bins."""
        return sum(1 + each.flags_missing for each in self.quantities) + sum(each.width for each in self.categories)

    def encode(self, table: Table) -> Encoded:
        z = np.empty((table.rows, len(self.quantities)), np.float32)
        for number, quantity in enumerate(self.quantities):
            z[:, number] = quantity.standardised(table.find(quantity.column).values)
        missing = np.isnan(z)
        z[missing] = 0
        places, levels = np.empty((table.rows, len(self.categories)), np.int64), 0
        for number, text in enumerate(self.categories):
            own = text.places(table.find(text.column))
            places[:, number], levels = np.where(own < 0, -1, own + levels), levels + text.width
        return Encoded(z, missing[:, np.array([each.flags_missing for each in self.quantities], bool)], places, levels)

    def to_json(self) -> dict[str, Any]:
        texts = [[each.column, each.levels, each.has_other, each.has_missing] for each in self.categories]
        return {"quantities": self.quantities, "categories": texts, "left_out": self.left_out}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Encoder":
        expect("encoder", stored, STORED)
        numbers = [Quantity(a, b, float(c), float(d), e) for a, b, c, d, e in stored["quantities"]]
        if not all(each.spread > 0 for each in numbers):
            raise ValueError("a column's spread is not above 0")
        return cls(numbers, [Categories(*each) for each in stored["categories"]], stored["left_out"])


def _is_id(column: Column) -> bool:
    """Distinct whole numbers can as well be years or days, so the name must say so too."""
    values = column.values
    if column.kind != "number" or len(values) < MIN_ID_ROWS or not ID_NAME.search(column.name):
        return False
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)
