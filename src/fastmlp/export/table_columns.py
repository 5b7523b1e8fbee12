"""How a table's columns enter an exported program.

ONNX takes text as it is. C takes one row of numbers, in which each text column has places that a function of the
file fills from a string. Zeros there mean an empty cell.
"""

from typing import Any, NamedTuple

import numpy as np

from fastmlp.data.tables import Column, missing_numbers
from fastmlp.export.spellings import Spellings, missing_texts, spellings_of
from fastmlp.export.tracing import Node, Port, joined, kept, look_up, position
from fastmlp.features.categories import Categories, as_levels
from fastmlp.features.words import Words
from fastmlp.formulas.namespace import NUMPY as xp
from fastmlp.model import TableInputs


class WordReading(NamedTuple):
    """The detail of a "words" node."""

    words: Words
    missing: list[str]  # the texts that count as an empty cell


class TextPlaces(NamedTuple):
    """In C's row, from `start` on: a level's code plus 1, or what words add beyond those of an empty text."""

    column: str
    start: int
    reading: Spellings | WordReading


class TracedColumns:
    def __init__(self, table: TableInputs, as_one_row: bool) -> None:
        self.schema = table.schema
        kinds = {entry["name"]: entry["kind"] for entry in table.schema["columns"]}
        numeric = [name for name in table.columns if kinds[name] != "text"]
        self.texts: dict[Categories | Words, TextPlaces] = {}
        self.ports: dict[str, Node] = {}
        if as_one_row or (not table.schema["header"] and len(numeric) == len(table.columns)):
            names = self._with_text_places(numeric, table)
            self.row = Port("X", (len(names),), names, list(self.texts.values())).node(np.float64)
            self.inputs = [self.row]
        else:
            used = set(table.used)
            for name in (name for name in table.columns if name in used):
                self.ports[name] = Port(name).node(object if kinds[name] == "text" else np.float64)
            numeric = [name for name in numeric if name in used]
            self.inputs = list(self.ports.values())
            if numeric:
                self.row = joined([self.ports[name] for name in numeric])
        self.places = {name: place for place, name in enumerate(numeric)}

    def numbers(self, names: list[str]) -> Any:
        """NaN where a cell is missing."""
        values = self.row[:, [self.places[name] for name in names]]
        for number in missing_numbers(self.schema):
            values = xp.where(values == number, np.nan, values)
        return values

    def code(self, categories: Categories) -> Node:
        """As `Categories.codes` gives it, in float64."""
        other = categories.other_code
        if categories.is_numeric:
            values = self.numbers([categories.column])
            order = np.argsort(categories.levels)
            found = look_up(
                position(as_levels(values), np.array(categories.levels)[order]), np.r_[order, other].astype(float)
            )
            return kept(xp.where(np.isnan(values), other + 1, found))
        if self.ports:
            return Node("code", [self.ports[categories.column]], 1, np.float64, spellings_of(categories, self.schema))
        given: Any = self.row[:, [self.texts[categories].start]]
        known = xp.where(given <= other + 2, np.floor(given) - 1, other)
        return kept(xp.where(given >= 1, known, other + 1))

    def words(self, words: Words) -> Any:
        """As `Words.values` gives them."""
        width = len(words.outputs)
        if self.ports:
            return Node("words", [self.ports[words.column]], width, np.float32, self._terms(words))
        start = self.texts[words].start
        given = self.row[:, start : start + width]
        return xp.where(np.isnan(given), 0, given).astype(np.float32) + of_empty_text(words)

    def _terms(self, words: Words) -> WordReading:
        return WordReading(words, missing_texts(words.column, self.schema))

    def _with_text_places(self, numeric: list[str], table: TableInputs) -> list[str]:
        """The column of each place in the row."""
        names = list(numeric)
        for each in table.encoder.categories:
            if not each.is_numeric:
                self.texts[each] = TextPlaces(each.column, len(names), spellings_of(each, self.schema))
                names.append(each.column)
        for words in table.encoder.words:
            self.texts[words] = TextPlaces(words.column, len(names), self._terms(words))
            names += [words.column] * len(words.outputs)
        return names


def of_empty_text(words: Words) -> Any:
    return words.values(Column(words.column, "text", np.array([-1])))[0]
