"""Dates as people write them, in days since 1970. A time with an offset is moved to UTC."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from math import nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.options import ORDERS
from fastmlp.data.tables.table import encode
from fastmlp.data.tables.typing.numerals import is_missing

MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:length]: month for month, name in enumerate(MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ])(?: |of )?(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:\2|[,.]? )(\d{1,4})"
    r"\.?(?:(?:[t:_]|-(?=..\.)|,? +(?:at )?)(\d\d?)(?:[:.](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))?)? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|[a-z]{2,3}t)? ?(?:([-+])(\d\d):?(\d\d)?(?: ?[(\[][a-z /_]+[)\]]| [a-z]{3,4})?)?)?"
)
# Other spellings, each with what turns it into one that DATE knows.
RESPELLINGS = [
    (re.compile(pattern), template)
    for pattern, template in {
        r"(\d{4})(\d\d)(\d\d)[t _-](\d\d):?([0-5]\d):?([0-5]\d)(.*)": r"\1-\2-\3 \4:\5:\6\7",  # ISO 8601's basic format
        r"(\d{4})(\d\d)(\d\d)(?:t| (?=..:))(\d\d):?(\d\d)(.*)": r"\1-\2-\3 \4:\5\6",
        r"(\d{4})[-_:](\d\d)[-_:](\d\d)[t _-](\d\d)[-_:]?(\d\d)[-_:]?(\d\d)": r"\1-\2-\3 \4:\5:\6",  # file names, EXIF
        r"(\d{4})_(\d\d)_(\d\d)": r"\1-\2-\3",
        r"(\d\d?:[\d:]+(?: ?[ap]m)?),? (.+)": r"\2 \1",
        r"((?:19|20)\d\d)(?:[-/m](\d\d)|[- ]([a-z]{3,9}))": r"\1-\2\3-1",
        r"(\d\d?)/((?:19|20)\d\d)": r"\2-\1-1",
        r"([a-z]{3,9})[-/ ]((?:19|20)\d\d|(?<=-)\d\d)": r"1-\1-\2",  # Excel writes Mar-24
        r"(\d\d?)([a-z]{3})(\d{4}|\d\d)(?:[: ](.*))?": r"\1-\2-\3 \4",  # SAS and Stata write 13OCT2014
        r"[a-z]{3} ([a-z]{3}) +(\d\d?) (\d\d:.*) (\d{4})": r"\1 \2 \4 \3",  # C's ctime
        r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일](.*)": r"\1-\2-\3\4",
    }.items()
]
QUARTER = re.compile(r"((?:19|20)\d\d)[- ]?q([1-4])|q([1-4])[- /]((?:19|20)\d\d)")
WEEK = re.compile(r"\d{4}-?w\d\d(-?[1-7])?")
SERIAL = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?")
COMPACT = re.compile(r"(?:19|20)\d{6}(\d{4}|\d{6})?")
ISO_SHAPES = (b"0000-00-00\n", b"0000-00-00 00:00:00\n", b"0000-00-00T00:00:00\n")
TO_SHAPE = bytes.maketrans(b"123456789", b"0" * 9)
EPOCH = date(1970, 1, 1).toordinal()
SERIAL_OF_EPOCH = 25_569
FIRST_SHORT_YEAR = 69  # as in strptime, 69 is 1969 and 68 is 2068
SECONDS_A_DAY = 86_400
MANY_ALIKE = 50  # words, for which arrays are quicker
MAX_SECONDS_LETTERS = 16  # so that a float holds their digits exactly
CLOCK_NUMBERS = (5, 6, 7, 10, 11)  # groups of DATE: hour, minute, second, and the zone's hours and minutes


def is_date(word: str) -> bool:
    return _match(word) is not None and any(not np.isnan(_days(word, order)) for order in ORDERS)


def read_dates(words: Sequence[str], settled: str | None = None) -> dict[str, NDArray[np.float64]]:
    """The days under each order of day, month and year that reads the most words; NaN for the others.

    Years of four digits in front need no order, and come under "".
    """
    days = iso_days(words)
    if days is not None:
        return {"": days}
    if all(word[:4].isdigit() or is_missing(word) for word in words):
        return {"": _all_days(words, ["ymd"])["ymd"]}
    readings = _all_days(words, [settled] if settled else list(ORDERS))
    unread = {order: np.isnan(days).sum() for order, days in readings.items()}
    return {order: days for order, days in readings.items() if unread[order] == min(unread.values())}


def number_as_days(word: str) -> float:
    """A spreadsheet's serial 45294, or 20240103: dates only in a column that is known to hold dates."""
    if SERIAL.fullmatch(word):
        return float(word.replace(",", ".")) - SERIAL_OF_EPOCH
    compact = COMPACT.fullmatch(word)
    return _days(f"{word[:8]}t{compact[1] or '0000'}", "ymd") if compact else nan


def iso_days(words: Sequence[str]) -> NDArray[np.float64] | None:
    """None unless all have the commonest spellings, which NumPy reads. It also knows a year 0, which we do not."""
    text = "\n".join([*words, ""]).encode(errors="replace")
    shapes = text.translate(TO_SHAPE)
    if b"0000-" not in text and sum(len(shape) * shapes.count(shape) for shape in ISO_SHAPES) == len(text):
        with suppress(ValueError):  # a day that does not exist
            return np.array(words, "M8[s]").astype(np.int64) / SECONDS_A_DAY
    return None


def _all_days(words: Sequence[str], orders: Sequence[str]) -> dict[str, NDArray[np.float64]]:
    days = np.empty((len(orders), len(words)))
    is_left = np.ones(len(words), bool)
    for places, match, letters in _alike(words):
        days[:, places] = _days_of_alike(match, letters, orders)
        is_left[places] = False
    left = [words[place] for place in np.flatnonzero(is_left).tolist()]
    days[:, is_left] = [[_days(word, order) for word in left] for order in orders]
    return dict(zip(orders, days, strict=True))


def _alike(words: Sequence[str]) -> Iterator[tuple[NDArray[np.intp], re.Match[str], NDArray[np.uint8]]]:
    """Many dates that differ only in their digits: their places, the match of one, and their bytes as a matrix."""
    text = "\n".join(words).encode(errors="replace")
    if len(words) < MANY_ALIKE or text.count(b"\n") >= len(words):
        return
    codes, shapes = encode(text.translate(TO_SHAPE).split(b"\n"))
    sizes = np.array([len(shape) + 1 for shape in shapes])[codes]
    starts = sizes.cumsum() - sizes
    counts = np.bincount(codes)
    ends = counts.cumsum()
    by_shape = np.argsort(codes, kind="stable")
    for code in np.flatnonzero(counts >= MANY_ALIKE):
        places = by_shape[ends[code] - counts[code] : ends[code]]
        match = DATE.fullmatch(words[places[0]].lower())
        if match and shapes[code].isascii() and len(match[7] or "") <= MAX_SECONDS_LETTERS:
            windows = np.lib.stride_tricks.sliding_window_view(np.frombuffer(text, np.uint8), match.end())
            yield places, match, windows[starts[places]]


def _days_of_alike(match: re.Match[str], letters: NDArray[np.uint8], orders: Sequence[str]) -> NDArray[np.float64]:
    """(orders, words). The parts of each lie where those of the match do, and each distinct day is read once."""

    def number(start: int, end: int) -> NDArray[np.float64]:
        value = np.zeros(len(letters))
        for place in range(start, end):
            if match.string[place].isdigit():
                value = 10 * value + (letters[:, place] - ord("0"))
        return value

    _, firsts, which = np.unique(number(0, match.end(4)), return_index=True, return_inverse=True)
    texts = [bytes(each).decode().lower() for each in letters[firsts]]
    dates = [[text[match.start(group) : match.end(group)] for group in (1, 2, 3, 4)] for text in texts]
    days = np.array([[_day(*parts, order=order) for parts in dates] for order in orders], np.float64)[:, which]
    hour, minute, second, *zone = (number(*match.span(group)) for group in CLOCK_NUMBERS)
    decimals = len((match[7] or "")[3:])
    return np.asarray(_at_time(days, match, hour, minute, second / 10.0**decimals, *zone))


def _match(word: str) -> re.Match[str] | None:
    return DATE.fullmatch(word.lower()) or DATE.fullmatch(_respelled(word.lower()))


def _days(word: str, order: str) -> float:
    match = _match(word)
    if not match:
        return nan
    day = _day(match[1], match[2], match[3], match[4], order=order)
    if not match[5]:
        return day
    clock = [float((match[group] or "0").replace(",", ".")) for group in CLOCK_NUMBERS]
    return float(_at_time(day, match, *clock))


def _respelled(word: str) -> str:
    for pattern, template in RESPELLINGS:
        match = pattern.fullmatch(word)
        if match:
            return match.expand(template).rstrip()
    if WEEK.fullmatch(word):
        with suppress(ValueError):
            return str(date.fromisoformat(word.upper()))
    quarter = QUARTER.fullmatch(word)
    if quarter:
        return f"{quarter[1] or quarter[4]}-{3 * int(quarter[2] or quarter[3]) - 2}-1"
    return ""


def _day(*parts: str, order: str) -> float:
    first, separator, second, third = parts
    if first.isalpha():
        order = "mdy"
    elif len(first) == 4:
        order = "ymd"
    elif second.isalpha():
        order = "dmy"
    elif separator == " " or (separator == "." and len(first + second + third) < 6):  # a version such as 1.2.10
        return nan
    year, month, day = ((first, second, third)[order.index(part)] for part in "ymd")
    if len(year) not in (2, 4) or len(day) > 2:
        return nan
    century = 0 if len(year) == 4 else 1900 if int(year) >= FIRST_SHORT_YEAR else 2000
    try:
        return date(century + int(year), MONTHS[month] if month.isalpha() else int(month), int(day)).toordinal() - EPOCH
    except (ValueError, KeyError):
        return nan


def _at_time(day: Any, match: re.Match[str], *clock: Any) -> Any:
    """For one word, or for arrays of words that are alike."""
    hour, minute, second, zone_hours, zone_minutes = clock
    if match[8]:
        hour = hour % 12 + 12 * (match[8] == "p")
    offset = (-1 if match[9] == "-" else 1) * (60 * zone_hours + zone_minutes)
    seconds = 60 * (60 * hour + minute - offset) + second
    return np.where((hour > 24) | (minute > 59), nan, (SECONDS_A_DAY * day + seconds) / SECONDS_A_DAY)
