"""Dates as people write them, in days since 1970. A time with an offset is moved to UTC."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime
from math import nan

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.numerals import is_missing

ORDERS = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
MONTH_NAMES = "january february march april may june july august september october november december"
MONTHS = {name[:length]: month for month, name in enumerate(MONTH_NAMES.split(), 1) for length in (3, 4, 9)}
DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]) ?(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:\2|[,.]? )(\d{1,4})"
    r"(?:(?:t|,? +)(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:[.,]\d+)?))? ?([ap]m)? ?(?:z|utc|gmt)? ?(?:([-+])(\d\d):?(\d\d)?)?)?"
)
YEAR_AND_MONTH = re.compile(r"((?:19|20)\d\d)[-/](\d\d)")
MONTH_AND_YEAR = re.compile(r"([a-z]{3,9}|\d\d?(?=/))[-/ ]((?:19|20)\d\d|(?<=[a-z]-)\d\d)")  # Excel writes Mar-24
SERIAL, COMPACT = re.compile(r"[2-6]\d{4}(?:[.,]\d+)?"), re.compile(r"(?:19|20)\d{6}")
EPOCH, SERIAL_OF_EPOCH = date(1970, 1, 1).toordinal(), 25_569
FIRST_SHORT_YEAR = 69  # as in strptime, 69 is 1969 and 68 is 2068


def is_date(word: str) -> bool:
    return any(not np.isnan(_days(word, order)) for order in ORDERS)


def read_dates(words: Sequence[str], settled: str | None = None) -> dict[str, NDArray[np.float64]]:
    """The days under each order of day, month and year that reads the most words; NaN for the others.

    Years of four digits in front need no order, and come under "".
    """
    if all(word[:4].isdigit() or is_missing(word) for word in words):
        return {"": _all_days(words, "ymd")}
    readings = {order: _all_days(words, order) for order in ([settled] if settled else ORDERS)}
    unread = {order: np.isnan(days).sum() for order, days in readings.items()}
    return {order: days for order, days in readings.items() if unread[order] == min(unread.values())}


def _all_days(words: Sequence[str], order: str) -> NDArray[np.float64]:
    return np.array([_days(word, order) for word in words], np.float64)


def _days(word: str, order: str) -> float:
    try:
        if len(word) in (10, 19) and word[4] == word[7] == "-":  # the commonest spelling, ten times as fast
            return _iso_days(word)
        if match := DATE.fullmatch(word := word.lower()):
            return _day(match[1], match[2], match[3], match[4], order) + _time(*match.groups()[4:])
        if match := YEAR_AND_MONTH.fullmatch(word):
            return _day(match[1], "-", match[2], "1", "ymd")
        return _day("1", "-", match[1], match[2], "dmy") if (match := MONTH_AND_YEAR.fullmatch(word)) else nan
    except (ValueError, KeyError):
        return nan


def number_as_days(word: str) -> float:
    """A spreadsheet's serial 45294, or 20240103: dates only in a column that is known to hold dates."""
    if SERIAL.fullmatch(word):
        return float(word.replace(",", ".")) - SERIAL_OF_EPOCH
    return _days(f"{word[:4]}-{word[4:6]}-{word[6:]}", "ymd") if COMPACT.fullmatch(word) else nan


def _iso_days(word: str) -> float:
    moment = datetime.fromisoformat(word)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400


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


def _time(*parts: str | None) -> float:
    hour, minute, second, half, sign, zone_hours, zone_minutes = (part or "0" for part in parts)
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half == "pm")
    if hours > 24 or int(minute) > 59:
        return nan
    offset = (-1 if sign == "-" else 1) * (60 * int(zone_hours) + int(zone_minutes))
    return (60 * (60 * hours + int(minute) - offset) + float(second.replace(",", "."))) / 86_400
