"""Dates as people write them, in days since 1970. A time with an offset is moved to UTC."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from math import nan

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.options import ORDERS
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


def is_date(word: str) -> bool:
    return _match(word) is not None and any(not np.isnan(_days(word, order)) for order in ORDERS)


def read_dates(words: Sequence[str], settled: str | None = None) -> dict[str, NDArray[np.float64]]:
    """The days under each order of day, month and year that reads the most words; NaN for the others.

    Years of four digits in front need no order, and come under "".
    """
    if _are_iso(words):
        with suppress(ValueError):  # a day that does not exist is named below
            return {"": np.array(words, "M8[s]").astype(np.int64) / SECONDS_A_DAY}
    if all(word[:4].isdigit() or is_missing(word) for word in words):
        return {"": _all_days(words, "ymd")}
    readings = {order: _all_days(words, order) for order in ([settled] if settled else ORDERS)}
    unread = {order: np.isnan(days).sum() for order, days in readings.items()}
    return {order: days for order, days in readings.items() if unread[order] == min(unread.values())}


def number_as_days(word: str) -> float:
    """A spreadsheet's serial 45294, or 20240103: dates only in a column that is known to hold dates."""
    if SERIAL.fullmatch(word):
        return float(word.replace(",", ".")) - SERIAL_OF_EPOCH
    compact = COMPACT.fullmatch(word)
    return _days(f"{word[:8]}t{compact[1] or '0000'}", "ymd") if compact else nan


def _are_iso(words: Sequence[str]) -> bool:
    """The commonest spellings, which NumPy reads thirty times as fast. It also knows a year 0, which we do not."""
    text = "\n".join([*words, ""]).encode(errors="replace")
    shapes = text.translate(TO_SHAPE)
    return b"0000-" not in text and sum(len(shape) * shapes.count(shape) for shape in ISO_SHAPES) == len(text)


def _all_days(words: Sequence[str], order: str) -> NDArray[np.float64]:
    return np.array([_days(word, order) for word in words], np.float64)


def _match(word: str) -> re.Match[str] | None:
    return DATE.fullmatch(word.lower()) or DATE.fullmatch(_respelled(word.lower()))


def _days(word: str, order: str) -> float:
    match = _match(word)
    if not match:
        return nan
    try:
        day = _day(match[1], match[2], match[3], match[4], order)
    except (ValueError, KeyError):
        return nan
    return (SECONDS_A_DAY * day + _seconds(*match.groups("0")[4:])) / SECONDS_A_DAY if match[5] else day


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


def _day(first: str, separator: str, second: str, third: str, order: str) -> float:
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
    return date(century + int(year), MONTHS[month] if month.isalpha() else int(month), int(day)).toordinal() - EPOCH


def _seconds(*parts: str) -> float:
    hour, minute, second, half, sign, zone_hours, zone_minutes = parts
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "p")
    if hours > 24 or int(minute) > 59:
        return nan
    offset = (-1 if sign == "-" else 1) * (60 * int(zone_hours) + int(zone_minutes))
    return 60 * (60 * hours + int(minute) - offset) + float(second.replace(",", "."))
