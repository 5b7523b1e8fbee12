"""Numbers with more to them: a unit (74.3 hp), parts (2h 50m), or an estimate (<0.25, 541 - 691, 1.2k)."""

import re
from collections import Counter
from collections.abc import Sequence

from fastmlp.data.tables.typing.dates import MONTHS
from fastmlp.data.tables.typing.numerals import CURRENCY, UNREAD, Readings, is_number, is_read, read_numeral
from fastmlp.data.tables.typing.units import (
    HOURS,
    MEANINGS,
    MINUTES_AND_SECONDS,
    MULTIPLES,
    TIME,
    factor,
    family_of,
    unit_key,
)

LONGEST_QUANTITY = 60  # characters
MULTIPLIERS = {"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
# Without a currency, 5m may be metres and 5B a flat.
MULTIPLE = re.compile(rf"({CURRENCY}.*\d)((?i:{'|'.join(MULTIPLIERS)}))|(.*\d)([kKM]|bn)")

# Straight after the digits, one letter is more often part of a code, as in 12B.
SPACED_UNIT = r" (?:[^\W\d_]|[°\"‰/]|[$€£]/)(?:/100|[^\W\d_]|[ ./°%·^]){0,20}[23]?"
JOINED_UNIT = r"(?:[^\W\d_]{2}|[$€£]?/[a-z]|[lL]/100)(?:[^\W\d_]|[ ./^]){0,10}[23]?|[gmlLshdWV\"'‰円元원]|°[CF]?"
WITH_UNIT = re.compile(rf"(.*?\d\+?)({SPACED_UNIT}|{JOINED_UNIT})")
NO_UNITS = {"st", "nd", "rd", "th", *MONTHS}
PART = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+|['\"])\.?,? ?(?:and )?")
COMPOUND = re.compile(rf"(?:pt?)?(?P<parts>(?:-?{PART.pattern})++)\+?(?P<rest>\d\d?:\d\d:[\d.]+|\d\d?)?")
MINUTES = re.compile(r"(\d{1,3}):([0-5]\d(?:\.\d+)?)")
BOUND = re.compile(
    r"(?:[<>]=?|[≤≥~≈]|(?:less|more) than|under|over|below|above|up to|at least) ?(.+)"
    r"|(.*\d) ?(?:\+|(?:or|and) (?:more|less|over|under|above|below)|(?:±|\+/-) ?[\d.,]+)",
    re.IGNORECASE,
)
RANGE = re.compile(r"(.*?\d\S*?)(?: ?[-–—~] ?| to )(.*\d.*)")
BARE_RANGE = re.compile(r"\d+-\d+")  # such as 555-1234, which may as well be a code
DIGIT = re.compile(r"\d")
PADDED = re.compile(r"0\d")
SIGNED = re.compile(rf"%|{CURRENCY}")
OWN_SCALE = re.compile(rf":|{SIGNED.pattern}")  # numerals that may not be in their column's unit
MIN_TELLING_SHARE = 0.05  # fewer cells in another unit may be mistakes


def unit_of(word: str) -> str | None:
    if len(word) > LONGEST_QUANTITY or is_read(read_amount(word)):
        return None
    return _read_with_unit(word)[2]


def commonest_unit(words: Sequence[str], counts: Sequence[int]) -> tuple[str | None, int]:
    """The unit of a column, and how many cells have it or can be converted."""
    spellings = Counter[str]()
    for word, count in zip(words, counts, strict=True):
        unit = unit_of(word) if count else None
        if unit:
            spellings[unit] += count
    if not spellings:
        return None, 0
    unit = spellings.most_common(1)[0][0]
    if unit == MINUTES_AND_SECONDS:
        return unit, sum(count for word, count in zip(words, counts, strict=True) if ":" in word)
    if unit_key(unit) in MEANINGS:
        unit = _meaning(unit, words, counts)
    return unit, sum(count for spelling, count in spellings.items() if factor(spelling, unit))


def _meaning(letter: str, words: Sequence[str], counts: Sequence[int]) -> str:
    """An m is metres, but minutes beside 2h and millions beside 500k. Who writes m for minutes does not write min."""
    usual, *others = MEANINGS[unit_key(letter)]
    telling = Counter[str]()
    for word, count in zip(words, counts, strict=True):
        own = "k" if MULTIPLE.fullmatch(word) else unit_of(word)
        if own is None or unit_key(own) in (unit_key(letter), "min"):
            continue
        if count and own == HOURS and _read_compound(word)[1] and word.endswith(letter):  # as in 2h 50m
            return HOURS
        telling.update({meaning: count for meaning in (usual, *others) if factor(own, meaning)})
    meaning = max(others, key=telling.__getitem__)
    if telling[meaning] <= max(telling[usual], MIN_TELLING_SHARE * sum(counts)):
        return letter
    return HOURS if meaning == "min" else meaning


def is_quantity(word: str) -> bool:
    if len(word) > LONGEST_QUANTITY or not DIGIT.search(word):
        return is_number(word)
    return is_read(read_amount(word)) or _read_with_unit(word)[2] is not None


def read_quantity(word: str, unit: str | None) -> tuple[Readings, bool]:
    """The word's readings in this unit, and whether they are estimates."""
    if len(word) > LONGEST_QUANTITY:
        return UNREAD, False
    readings = read_amount(word)
    is_estimate = is_read(readings) and not is_number(word)
    if unit is None:
        return readings, is_estimate
    own: str | None = unit
    if MINUTES.fullmatch(word) and unit != MINUTES_AND_SECONDS:  # 1:30 may be 90 minutes, or 90 seconds
        own = HOURS if unit_key(unit) == HOURS else None
    elif MINUTES.fullmatch(word) or not is_read(readings):
        readings, is_estimate, own = _read_with_unit(word)
    elif ":" in word:
        own = HOURS
    elif MULTIPLE.fullmatch(word) and factor("k", unit):  # 500k is half of a million
        readings = _scaled(readings, 1 / MULTIPLIERS["k"])
        own = "k"
    elif _is_foreign(word, unit):
        own = None
    scale = own and factor(own, unit)
    return (_scaled(readings, scale), is_estimate) if scale else (UNREAD, False)


def _is_foreign(amount: str, unit: str) -> bool:
    """$5 and 5% are no lengths, and the scale of 5k depends on whether m is a million."""
    if MULTIPLE.fullmatch(amount) and unit_key(unit) == "m":
        return True
    return bool(SIGNED.search(amount)) and family_of([unit]) not in ({}, MULTIPLES)


def read_amount(word: str) -> Readings:
    """A number, a bound's own number, or the middle of a range."""
    if len(word) > LONGEST_QUANTITY:
        return UNREAD
    bound = BOUND.fullmatch(word)
    readings = _read_rounded(bound[1] or bound[2] if bound else word)
    ends = None if bound or is_read(readings) else RANGE.fullmatch(word)
    if not ends or any(map(PADDED.match, ends.groups())):
        return readings
    high = _read_rounded(ends[2])
    shared = ends[2][len(ends[2].rstrip("%kKMbn")) :]  # as in 5-10k, but not in 500-1k
    for low in (_read_rounded(ends[1] + shared), _read_rounded(ends[1])):
        if low[0] <= high[0] or low[1] <= high[1]:
            return (low[0] + high[0]) / 2, (low[1] + high[1]) / 2
    return UNREAD


def _scaled(readings: Readings, scale: float) -> Readings:
    return readings[0] * scale, readings[1] * scale


def _read_rounded(word: str) -> Readings:
    multiple = MULTIPLE.fullmatch(word)
    if not multiple:
        return read_numeral(word)
    number, letters = filter(None, multiple.groups())
    return _scaled(read_numeral(number), MULTIPLIERS[letters.lower()])


def _read_with_unit(word: str) -> tuple[Readings, bool, str | None]:
    """The readings, whether they are estimates, and their unit."""
    match = WITH_UNIT.fullmatch(word)
    if match and match[2].strip().lower() not in NO_UNITS:
        amount = match[1].replace(match[2], "")  # 5 kg - 7 kg
        readings = read_amount(amount)
        if is_read(readings):
            return readings, not is_number(amount), match[2].strip()
    minutes = MINUTES.fullmatch(word)
    value, unit = (int(minutes[1]) + float(minutes[2]) / 60, MINUTES_AND_SECONDS) if minutes else _read_compound(word)
    return (value, value), False, unit


def _read_compound(word: str) -> tuple[float, str | None]:
    """In hours: 2h 50m, 2h50, ISO's PT2H50M, or pandas' 1 days 02:50:00. In its first unit: 5 ft 8 in."""
    text = word.lower().replace("dt", "d")
    match = COMPOUND.fullmatch(text)
    if not match:
        return UNREAD[0], None
    numbers, units = zip(*PART.findall(match["parts"]), strict=True)
    family = family_of(units)
    sizes = [family.get(unit_key(unit), 0) for unit in units]
    rest = match["rest"] or ""
    is_compound = len(units) > 1 or rest or text.startswith("pt")
    is_falling = all(sizes) and sizes == sorted(set(sizes), reverse=True)
    fits_rest = not rest or (family is TIME and (":" in rest or sizes[-1] == TIME[HOURS]))
    if not (is_compound and is_falling and fits_rest):
        return UNREAD[0], None
    total = sum(float(number) * size for number, size in zip(numbers, sizes, strict=True))
    total = -total if text.startswith("-") else total
    if family is not TIME:
        return total / sizes[0], units[0]
    return total + (read_numeral(rest)[0] if ":" in rest else int(rest or 0) / 60), HOURS
