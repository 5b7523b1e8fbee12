"""Numbers as people write them: 1,5 and 1.234,5 and $1,200 and 12% and (3) and 14:30."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np
from numpy.typing import NDArray

SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"}
SPREADSHEET_ERRORS |= {"#NV", "#WERT!", "#BEZUG!", "#ZAHL!", "#VALEUR!", "#N/D", "#¡VALOR!", "#¡DIV/0!", "#N/B"}
# Among text the letter case counts, because Na and Nan can be categories.
MISSING_TEXT = {"?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "\\N", *SPREADSHEET_ERRORS}
MISSING = {word.lower() for word in MISSING_TEXT} | {"", "none", "nat", "n.a.", "-nan", "-", "--", "–", "—", ".", ".."}
MISSING |= {"0000-00-00", "0000-00-00 00:00:00"}  # MySQL's empty dates

CURRENCY = r"(?:(?:US|R|A|C)?\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|SEK|NOK|DKK|PLN|kr|zł|Kč)"
DRESSED = re.compile(rf"([-+]?) ?({CURRENCY}?) ?([-+]?)([\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?) ?({CURRENCY}|%|)(-?)")
IN_BRACKETS = re.compile(rf"({CURRENCY}?) *\((.*)\)")
ACCOUNTANTS_ZERO = re.compile(rf"{CURRENCY} *-|- *{CURRENCY}")
CLOCK = re.compile(r"(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?", re.IGNORECASE)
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
    word = " ".join(word.split())  # the accounting format pads its sign
    bracketed = word.endswith(")") and IN_BRACKETS.fullmatch(word)
    match = DRESSED.fullmatch(f"-{bracketed[1]}{bracketed[2]}" if bracketed else word)
    if not match or len(signs := match[1] + match[3] + match[6]) > 1:
        value = 0 if ACCOUNTANTS_ZERO.fullmatch(word) else _hours(word)
        return value, value
    parts, body = (-1 if signs == "-" else 1) * (100 if match[5] == "%" else 1), match[4]
    point, comma = (float(body.translate(TO_PLAIN[m])) / parts if BODIES[m].fullmatch(body) else nan for m in ".,")
    # Who writes $1,200 or £1,200 means thousands.
    return point, nan if match[2] in ("$", "£") and point == point and point != comma else comma


def _hours(word: str) -> float:
    """A time of day, or a duration with its seconds. 45:30 could be minutes."""
    match = CLOCK.fullmatch(word)
    if not match or (int(match[1]) > 24 and not match[3]):
        return nan
    hours = int(match[1]) % 12 + 12 * (match[4].lower() == "pm") if match[4] else int(match[1])
    return hours + int(match[2]) / 60 + float(match[3] or 0) / 3600
