"""Units of measure: their spellings, and what converts one into another."""

import re
from collections.abc import Collection
from functools import lru_cache

HOURS = "h"
MINUTES_AND_SECONDS = "min:s"  # minutes, in a column where 3:30 is no time of day
TIME = {"ms": 1 / 3.6e6, "s": 1 / 3600, "min": 1 / 60, "m": 1 / 60, HOURS: 1, "d": 24, "w": 168, "year": 8766}
TIME |= {"week": TIME["w"], "month": TIME["year"] / 12, MINUTES_AND_SECONDS: TIME["min"]}
MULTIPLES = {"k": 1e3, "lakh": 1e5, "m": 1e6, "million": 1e6, "cr": 1e7, "bn": 1e9}
# Letters that stand for several units. As a column's unit, each has the first of its meanings.
MEANINGS = {"m": ("metre", "min", "million"), "w": ("watt", "week")}
FAMILIES: list[dict[str, float]] = [
    {"month": 1, "year": 12},  # exactly, which by way of hours it would not be
    TIME,
    {"mg": 1e-3, "g": 1, "kg": 1e3, "t": 1e6, "oz": 28.349523125, "lb": 453.59237},
    {"mm": 1e-3, "cm": 1e-2, "m": 1, "metre": 1, "km": 1e3, "in": 0.0254, "ft": 0.3048, "mi": 1609.344},
    {"m2": 1, "ft2": 0.09290304, "sqyard": 0.83612736, "acre": 4046.8564224, "ha": 1e4},
    {"ml": 1, "cc": 1, "cl": 10, "l": 1e3},
    {"w": 1, "watt": 1, "kw": 1e3, "hp": 745.69987, "bhp": 745.69987, "ps": 735.49875},
    {"kb": 1e-3, "mb": 1, "gb": 1e3, "tb": 1e6},
    {"khz": 1e-3, "mhz": 1, "ghz": 1e3},
    MULTIPLES,
]
SPELLINGS = {
    "s": "sec second",
    "min": "minute",
    HOURS: "hr hour",
    "d": "day",
    "week": "wk",
    "month": "mo",
    "year": "yr",
    "g": "gram",
    "kg": "kilo kilogram",
    "t": "tonne",
    "lb": "pound",
    "metre": "meter",
    "km": "kilometer kilometre",
    "mi": "mile",
    "in": 'inch inche "',
    "ft": "foot feet '",
    "m2": "m² sqm sqmeter sqmetre",
    "ft2": "ft² sqft",
    "l": "liter litre",
    "k": "thousand",
    "lakh": "lac",
    "cr": "crore",
    "bn": "billion",
}
SYNONYMS = {spelling: key for key, spellings in SPELLINGS.items() for spelling in spellings.split()}


@lru_cache(maxsize=1024)
def unit_key(unit: str) -> str:
    """What the spellings of one unit share."""
    key = re.sub(r"[. ]", "", unit.casefold())
    key = key.removesuffix("s") if len(key) > 2 and key.isalpha() else key
    return SYNONYMS.get(key, key)


def family_of(units: Collection[str]) -> dict[str, float]:
    """The sizes of the units of the kind that all these have, by their keys. It is empty if there is no such kind."""
    keys = set(map(unit_key, units))
    return next((family for family in FAMILIES if keys <= family.keys()), {})


@lru_cache(maxsize=1024)
def factor(old: str, new: str) -> float | None:
    """What turns a number of `old` units into those of a column, if anything does."""
    if unit_key(old) == unit_key(new):
        return 1
    family = family_of([old, MEANINGS.get(unit_key(new), [new])[0]])
    return family[unit_key(old)] / family[unit_key(new)] if family else None
