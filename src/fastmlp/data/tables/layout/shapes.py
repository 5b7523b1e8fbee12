"""What cells look like at a glance, by which a row of names or units differs from the rows below it."""

from functools import lru_cache
from typing import Literal

from fastmlp.data.tables.layout.grid import Row
from fastmlp.data.tables.typing.dates import is_date
from fastmlp.data.tables.typing.numerals import is_missing, is_number
from fastmlp.data.tables.typing.quantities import is_quantity

Shape = Literal["missing", "number", "date", "quantity", "text"]
JUDGED_COLUMNS = 300
JUDGED_ROWS = 30


@lru_cache(maxsize=4096)
def shape(cell: str) -> Shape:
    """A quantity such as "<5" or "3 months" may be a number, or the name above some."""
    if is_missing(cell):
        return "missing"
    if is_number(cell):
        return "number"
    return "date" if is_date(cell) else "quantity" if is_quantity(cell) else "text"


def column_shapes(body: list[Row]) -> dict[int, Shape]:
    """The columns that are mostly numbers or dates. One with any quantity among its numbers is of quantities."""
    shapes: dict[int, Shape] = {}
    for column in range(min(max(map(len, body), default=0), JUDGED_COLUMNS)):
        seen = [shape(row[column]) for row in body[:JUDGED_ROWS] if column < len(row)]
        half = (len(seen) - seen.count("missing")) / 2
        if seen.count("number") + seen.count("quantity") > half:
            shapes[column] = "quantity" if "quantity" in seen else "number"
        elif seen.count("date") > half:
            shapes[column] = "date"
    return shapes


def misfits(rows: list[Row]) -> tuple[int, int]:
    """Above the columns of numbers and dates, how many cells of the first row are something else, and the same."""
    first = rows[0]
    pairs = [(shape(first[column]), kind) for column, kind in column_shapes(rows[1:]).items() if column < len(first)]
    fits = [own == kind or (own, kind) == ("number", "quantity") for own, kind in pairs if own != "missing"]
    estimates = pairs.count(("quantity", "number")) if any(fits) else 0  # beside numbers, <0.25 is no name
    return fits.count(False) - estimates, fits.count(True) + estimates
