"""Numbers with more to them: a unit (74.3 hp), a duration (2h 50m), or an estimate (<0.25, 541 - 691, 1.2k)."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from fastmlp.data.tables.typing.numerals import UNREAD, Readings, is_missing, is_number, is_read, read_numeral

HOURS = "h"
TIME = {"ms": 1 / 3.6e6, "s": 1 / 3600, "min": 1 / 60, "m": 1 / 60, HOURS: 1, "d": 24, "w": 168}
FAMILIES: list[dict[str, float]] = [
    TIME,
    {"mg": 1e-3, "g": 1, "kg": 1e3, "oz": 28.349523125, "lb": 453.59237},
    {"mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344},
    {"ml": 1, "cc": 1, "cl": 10, "l": 1e3},
    {"kb": 1e-3, "mb": 1, "gb": 1e3, "tb": 1e6},
    {"month": 1, "year": 12},
    {"thousand": 1e3, "lakh": 1e5, "lac": 1e5, "million": 1e6, "cr": 1e7, "crore": 1e7, "billion": 1e9},
]
SYNONYMS = {"sec": "s", "second": "s", "minute": "min", "hr": HOURS, "hour": HOURS, "day": "d", "week": "w"}
SYNONYMS |= {"yr": "year", "gram": "g", "mile": "mi", "inch": "in", "inche": "in", "feet": "ft"}
MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "bn": 1e9}
LONGEST_QUANTITY = 60  # characters

# Straight after the digits, one letter or a name is more often part of a code, as in 12B or 1Story. 3rd is a rank.
SPACED_UNIT = r" (?:[^\W\d_]|[°\"])(?:[^\W\d_]|[ ./°%·]){0,14}[23]?"
JOINED_UNIT = r"(?:[^\W\d_]{2}|/[a-z])(?:[^\W\d_]|[ ./]){0,10}[23]?|[gmlLshdWV\"]|°[CF]?"
WITH_UNIT = re.compile(rf"(.*\d\+?)(?!(?:st|nd|rd|th|bn|[A-Z][a-z]{{2,}})$)({SPACED_UNIT}|{JOINED_UNIT})")
DURATION_PART = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+)\.?,? ?(?:and )?")
DURATION = re.compile(rf"(?:pt?)?(?P<parts>(?:-?{DURATION_PART.pattern})++)\+?(?P<rest>\d\d?:\d\d:[\d.]+|(?<=h)\d\d)?")
BOUND = re.compile(r"(?:[<>]=?|[≤≥~≈]) ?(.+)|(.*\d) ?\+")
RANGE = re.compile(r"(.*?\d\S*?)(?: ?[-–—] ?| to )(.*\d.*)")
MULTIPLE = re.compile(rf"(.*\d)({'|'.join(MULTIPLIERS)})")


@lru_cache(maxsize=1024)
def unit_key(unit: str) -> str:
    """What the spellings of one unit share."""
    key = re.sub(r"[. ]", "", unit.casefold())
    key = key.removesuffix("s") if len(key) > 2 else key
    return SYNONYMS.get(key, key)


def factor(old: str, new: str) -> float | None:
    """What turns a number of `old` units into `new` ones, if anything does."""
    old = unit_key(old)
    new = unit_key(new)
    if old == new:
        return 1
    return next((family[old] / family[new] for family in FAMILIES if old in family and new in family), None)


def unit_of(word: str) -> str | None:
    if len(word) > LONGEST_QUANTITY:
        return None
    match = WITH_UNIT.fullmatch(word)
    if match and not is_number(word) and is_read(read_amount(match[1])):
        return match[2].strip()
    return HOURS if _read_duration(word) is not None else None


def commonest_unit(words: Sequence[str], counts: Sequence[int]) -> tuple[str | None, int]:
    """The unit of a column, and how many cells have it or can be converted. Mixed times are put in hours."""
    spellings = Counter[str]()
    for word, count in zip(words, counts, strict=True):
        unit = unit_of(word) if count else None
        if unit:
            spellings[unit] += count
    if not spellings:
        return None, 0
    keys = set(map(unit_key, spellings))
    unit = HOURS if len(keys) > 1 and keys <= TIME.keys() else spellings.most_common(1)[0][0]
    return unit, sum(count for spelling, count in spellings.items() if factor(spelling, unit))


def is_quantity(word: str) -> bool:
    return is_number(word) or is_read(read_amount(word)) or unit_of(word) is not None


def read_quantity(word: str, unit: str | None) -> tuple[Readings, bool]:
    """The word's readings in this unit, and whether they are estimates."""
    scale: float | None = 1
    if unit and len(word) <= LONGEST_QUANTITY:
        match = WITH_UNIT.fullmatch(word)
        hours = None if match and is_read(read_amount(match[1])) else _read_duration(word)
        if hours is not None:
            scale = factor(HOURS, unit)
            return (UNREAD if scale is None else (hours * scale, hours * scale)), False
        if match:
            word = match[1]
            scale = factor(match[2], unit)
    if scale is None:
        return UNREAD, False
    exact = read_numeral(word)
    point, comma = exact if is_read(exact) else read_amount(word)
    return (point * scale, comma * scale), not is_read(exact) and is_read((point, comma))


def lacks_number(word: str, unit: str | None) -> bool:
    """A word for no value, which may be followed by the unit."""
    return is_missing(word.removesuffix(unit or "").rstrip())


def read_amount(word: str) -> Readings:
    """A number, a bound's own number, or the middle of a range."""
    if len(word) > LONGEST_QUANTITY:
        return UNREAD
    bound = BOUND.fullmatch(word)
    readings = _read_rounded(bound[1] or bound[2] if bound else word)
    ends = None if bound or is_read(readings) else RANGE.fullmatch(word)
    if not ends or re.match(r"0\d", ends[2]):
        return readings
    low = _read_rounded(ends[1])
    high = _read_rounded(ends[2])
    if ends[2].endswith("%") and not ends[1].endswith("%"):
        low = _read_rounded(f"{ends[1]}%")
    if not (low[0] < high[0] or low[1] < high[1]):
        return UNREAD
    return (low[0] + high[0]) / 2, (low[1] + high[1]) / 2


def is_bare_range(word: str) -> bool:
    """Such as 555-1234, which may as well be a code."""
    return re.fullmatch(r"\d+-\d+", word) is not None


def _read_rounded(word: str) -> Readings:
    multiple = MULTIPLE.fullmatch(word)
    if not multiple:
        return read_numeral(word)
    point, comma = read_numeral(multiple[1])
    return point * MULTIPLIERS[multiple[2]], comma * MULTIPLIERS[multiple[2]]


def _read_duration(word: str) -> float | None:
    """In hours: 2h 50m, 2h50, ISO's PT2H50M, or pandas' 1 days 02:50:00."""
    text = word.lower().replace("dt", "d")
    match = DURATION.fullmatch(text)
    if not match:
        return None
    parts = [(float(number), unit_key(unit)) for number, unit in DURATION_PART.findall(match["parts"])]
    is_compound = len(parts) > 1 or match["rest"] or text.startswith("pt")
    sizes = [TIME.get(unit, 0) for _, unit in parts]
    if not is_compound or not all(sizes) or sizes != sorted(set(sizes), reverse=True):
        return None
    hours = sum(number * TIME[unit] for number, unit in parts)
    rest = match["rest"] or "0"
    return (-hours if text.startswith("-") else hours) + (read_numeral(rest)[0] if ":" in rest else int(rest) / 60)
