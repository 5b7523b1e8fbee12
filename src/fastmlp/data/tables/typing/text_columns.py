"""A column of text, and the words in it that would elsewhere mean no value, or a total."""

import re

import numpy as np

from fastmlp.data.tables.table import Column, as_categories
from fastmlp.data.tables.typing.parser import ColumnParser, Entry

TOTAL = re.compile(r"(grand |sub-? ?)?(totals?|totale|sum|summe|suma|gesamt|totaal|итого|合计)( ?\(.*\))?:?", re.I)
SUMMARY = re.compile(r"(total|all|overall|gesamt\w+|average|mean|median|min|max|count)\b", re.IGNORECASE)
CODE = re.compile(r"(?!NO|OK|UP|ON)[A-Z]{2}")
REGIONS = {"EU", "EMEA", "APAC", "LATAM", "AMER", "APJ", "ANZ", "MENA", "EUW", "EUNE", "OCE"}
MAX_TOTALS = 50


class TextParser(ColumnParser):
    KIND = "text"

    def column(self, usual: str | None) -> tuple[Column, Entry]:
        not_missing = [*self.trained.get("not_missing", ()), *self.raw.options.not_missing]
        entry: Entry = {"name": self.name, "kind": self.KIND}
        if not self.trained:
            not_missing += ["NA"] * self._has_na_code()
            remembered = {"not_missing": sorted(set(not_missing)), "totals": self._totals()}
            entry |= {key: words for key, words in remembered.items() if words}
        return as_categories(self.words, self.name, not_missing), entry

    def _has_na_code(self) -> bool:
        """Beside EU and AS it is North America. Beside yes and no it is R's word for no value."""
        levels = self.words.levels
        if "NA" not in levels:
            return False
        other_codes = len(list(filter(CODE.fullmatch, levels))) - 1
        return 2 * other_codes > max(len(levels) - 1, 1) or not REGIONS.isdisjoint(levels)

    def _totals(self) -> list[str]:
        """Recurring categories, whose rows a later file must not lose."""
        recurring = (self.words.levels[code] for code in np.flatnonzero(self.counts > 1))
        totals = [word for word in recurring if "otal" in word or TOTAL.fullmatch(word) or SUMMARY.fullmatch(word)]
        return totals[:MAX_TOTALS]
