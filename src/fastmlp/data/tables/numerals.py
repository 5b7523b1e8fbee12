"""Numbers as people write them: 1,5 and 1.234,5 and $1,200 and 12% and (3)."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
from numpy.typing import NDArray

SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
# Among text the letter case counts, because Na and Nan can be categories.
MISSING_TEXT = {"?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *SPREADSHEET_ERRORS}
MISSING = {word.lower() for word in MISSING_TEXT} | {"", "none", "nat", "n.a.", "-nan", "-", "--", "–", "—", ".", ".."}

CURRENCY = r"(?:(?:US|R|A|C)?\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF)"
DRESSED = re.compile(rf"([-+]?) ?({CURRENCY}?) ?([-+]?)([\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?) ?({CURRENCY}|%|)(-?)")
BODIES = {
    ".": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|(?=\.\d))(?:\.\d*)?(?:[eE].+)?"),
    ",": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+|(?=,\d))(?:,\d+)?(?:[eE].+)?"),
}
TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
WITH_UNIT = re.compile(r"[-+]?[\d.,]*\d( [^\d\s]{1,10}[23]?|[kmc]?[gml]|°[CF]?|m[²³]|lbs?|ft)")


@dataclass
class Numerals:
    """Each word's value under a decimal point and under a decimal comma; NaN where it has none."""

    by_mark: dict[str, NDArray[np.float64]]

    def own_mark(self) -> str | None:
        """The mark that more of the words can only be read with."""
        point, comma = (int(np.isnan(self.by_mark[mark]).sum()) for mark in ".,")
        return None if point == comma else "." if point < comma else ","

    def readable(self) -> NDArray[np.bool_]:
        either: NDArray[np.bool_] = ~(np.isnan(self.by_mark["."]) & np.isnan(self.by_mark[","]))
        return either

    def ambiguous(self) -> NDArray[np.intp]:
        return np.flatnonzero((self.by_mark["."] < self.by_mark[","]) | (self.by_mark["."] > self.by_mark[","]))


def is_missing(word: str) -> bool:
    return word.lower() in MISSING


def is_number(word: str) -> bool:
    point, comma = _values(word)
    return point == point or comma == comma


def read_numerals(words: Sequence[str]) -> Numerals:
    both = np.array([_values(word) for word in words], np.float64).reshape(-1, 2)
    return Numerals({".": both[:, 0], ",": both[:, 1]})


def shared_unit(words: Sequence[str]) -> str | None:
    """The "kg" of a column in which every number is followed by it."""
    units = set()
    for word in words:
        if not is_missing(word):
            match = WITH_UNIT.fullmatch(word)
            if not match:
                return None
            units.add(match[1].strip())
    return units.pop() if len(units) == 1 else None


def currencies(words: Sequence[str]) -> list[str]:
    return sorted(set(re.findall("[$€£¥₹₩₽₺]", "".join(words))))


def _values(word: str) -> tuple[float, float]:
    if "_" in word:  # Python would read the period 2024_01 as a number
        return nan, nan
    try:
        value = float(word.replace(",", "."))
    except ValueError:
        return _dressed_values(word)
    if "." not in word and "," not in word:
        return value, value
    other = float(word.replace(",", "").replace(".", "")) if THOUSANDS_OR_DECIMALS.fullmatch(word) else nan
    return (value, other) if "." in word else (other, value)


def _dressed_values(word: str) -> tuple[float, float]:
    word = unicodedata.normalize("NFKC", word).replace("−", "-").replace("–", "-").replace("’", "'")
    match = DRESSED.fullmatch(f"-{word[1:-1]}" if word[:1] + word[-1:] == "()" else word)
    if not match or len(signs := match[1] + match[3] + match[6]) > 1:
        return nan, nan
    sign, body = -1 if signs == "-" else 1, match[4]
    point, comma = (sign * float(body.translate(TO_PLAIN[m])) if BODIES[m].fullmatch(body) else nan for m in ".,")
    # Who writes $1,200 or £1,200 means thousands.
    return point, nan if match[2] in ("$", "£") and point == point and point != comma else comma
