"""Numbers as people write them: 1,5 and 1.234,5 and $1,200 and 12% and (3) and 14:30."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from math import nan

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.table import MISSING_TEXT

MISSING = {word.lower() for word in MISSING_TEXT} | {"", "none", "nat", "n.a.", "-", "--", "–", "—", ".", ".."}
MISSING |= {"-nan", "+nan", "-nan(ind)"}  # C's printf
MISSING |= {"0000-00-00", "0000-00-00 00:00:00"}  # MySQL's empty dates

# A plain numeral is one that every program reads alike, once its decimal mark is known.
PLAIN = {
    ".": re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII),
    ",": re.compile(r"[-+]?(?:\d+,?\d*|,\d+)(?:[eE][-+]?\d+)?", re.ASCII),
    None: re.compile(r"[-+]?\d+(?:[eE][-+]?\d+)?", re.ASCII),
}
PLAIN_CHARACTERS = b"0123456789.-"
CURRENCY = r"(?:(?:US|R|A|C)?\$|[€£¥₹₩₽₺]|USD|EUR|GBP|CHF|CAD|AUD|JPY|INR|SEK|NOK|DKK|PLN|Rs\.?|kr|zł|Kč)"
DRESSED = re.compile(rf"([-+]?) ?({CURRENCY}?) ?([-+]?)([\d.,][\d.,' ]*?(?:[eE][-+]?\d+)?) ?({CURRENCY}|%|)(-?)")
IN_BRACKETS = re.compile(rf"({CURRENCY}?) *\((.*)\)")
ACCOUNTANTS_ZERO = re.compile(rf"{CURRENCY} *-|- *{CURRENCY}")
CLOCK = re.compile(r"(-?)(\d{1,6})(?::([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)? ?([ap]m)?", re.IGNORECASE)
BODIES = {
    ".": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[,' ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|(?=\.\d))(?:\.\d*)?(?:[eE].+)?"),
    ",": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[.' ]\d{3})+|(?=,\d))(?:,\d+)?(?:[eE].+)?"),
}
TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
LONGEST_NUMERAL = 400  # characters: the largest float in full
Readings = tuple[float, float]  # under a decimal point and under a decimal comma, with NaN for none
UNREAD = (nan, nan)


@dataclass
class Numerals:
    """The readings of some words."""

    point: NDArray[np.float64]
    comma: NDArray[np.float64]

    def under(self, mark: str | None) -> NDArray[np.float64]:
        return self.comma if mark == "," else self.point

    def own_mark(self) -> str | None:
        """The mark that more of the words can only be read with."""
        lead = np.count_nonzero(np.isnan(self.comma)) - np.count_nonzero(np.isnan(self.point))
        return "." if lead > 0 else "," if lead < 0 else None

    def readable(self) -> NDArray[np.bool_]:
        return np.asarray(~(np.isnan(self.point) & np.isnan(self.comma)))

    def ambiguous(self) -> NDArray[np.intp]:
        return np.flatnonzero((self.point < self.comma) | (self.point > self.comma))


def is_missing(word: str) -> bool:
    return word.lower() in MISSING


def is_read(readings: Readings) -> bool:
    return readings[0] == readings[0] or readings[1] == readings[1]


def is_number(word: str) -> bool:
    return is_read(read_numeral(word))


def read_numerals(words: Iterable[str]) -> Numerals:
    every = list(words)
    if not "".join(every).encode(errors="replace").translate(None, PLAIN_CHARACTERS):
        with suppress(ValueError):
            return _read_plain(every)
    return Numerals(*np.array(list(map(read_numeral, every)), np.float64).reshape(-1, 2).T)


def _read_plain(words: list[str]) -> Numerals:
    """What `read_numeral` gives for the commonest spellings, several times as fast."""
    point = np.fromiter(map(float, words), np.float64, len(words))
    if "." not in "".join(words):
        return Numerals(point, point)
    comma = np.where(["." in word for word in words], nan, point)
    doubted = [at for at, word in enumerate(words) if word[-4:-3] == "." and THOUSANDS_OR_DECIMALS.fullmatch(word)]
    comma[doubted] = np.round(1000 * point[doubted])
    return Numerals(point, comma)


def plain_values(words: Sequence[str], mark: str | None) -> NDArray[np.float64] | None:
    """None unless each word is a plain numeral or means missing."""
    if all(PLAIN[mark].fullmatch(word) or is_missing(word) for word in words):
        return read_numerals(words).under(mark)
    return None


def currencies(words: Sequence[str]) -> set[str]:
    return set(re.findall("[$€£¥₹₩₽₺]", "".join(words)))


def read_numeral(word: str) -> Readings:
    if "_" in word:  # Python would read the period 2024_01 as a number
        return UNREAD
    try:
        value = float(word.replace(",", "."))
    except ValueError:
        return _read_dressed(word) if len(word) <= LONGEST_NUMERAL else UNREAD
    if "." not in word and "," not in word:
        return value, value
    other = float(word.replace(",", "").replace(".", "")) if THOUSANDS_OR_DECIMALS.fullmatch(word) else nan
    return (value, other) if "." in word else (other, value)


def _read_dressed(word: str) -> Readings:
    word = unicodedata.normalize("NFKC", word).replace("−", "-").replace("–", "-").replace("’", "'")
    word = " ".join(word.split())  # the accounting format pads its sign
    bracketed = word.endswith(")") and IN_BRACKETS.fullmatch(word)
    match = DRESSED.fullmatch(f"-{bracketed[1]}{bracketed[2]}" if bracketed else word)
    if not match:
        value = 0 if ACCOUNTANTS_ZERO.fullmatch(word) else _hours(word)
        return value, value
    before, currency, after, body, suffix, trailing = match.groups()
    sign = before + after + trailing
    if len(sign) > 1:
        return UNREAD
    divisor = (-1 if sign == "-" else 1) * (100 if suffix == "%" else 1)
    point = _read_body(body, ".") / divisor
    comma = _read_body(body, ",") / divisor
    # Who writes $1,200 or £1,200 means thousands.
    return point, nan if currency in ("$", "£") and point == point and point != comma else comma


def _read_body(body: str, mark: str) -> float:
    return float(body.translate(TO_PLAIN[mark])) if BODIES[mark].fullmatch(body) else nan


def _hours(word: str) -> float:
    """A time of day, or a duration with its seconds. 45:30 could be minutes."""
    match = CLOCK.fullmatch(word)
    if not match:
        return nan
    sign, hour, minute, second, half = match.groups()
    if not second and (sign or int(hour) > (24 if minute else 12)):
        return nan
    hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
    return (-1 if sign else 1) * (hours + int(minute or 0) / 60 + float(second or 0) / 3600)
