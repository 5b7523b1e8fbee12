"""A row's values and their contributions, as people read them."""

import re

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Table

MAX_VALUE_LENGTH = 40
LONG_DECIMAL = re.compile(r"-?\d+\.\d{9,}(e[-+]?\d+)?")  # a computed float, which nobody typed
MISSING = "(empty)"


def value_texts(table: Table, name: str, rows: Array) -> list[str]:
    """The cells as they were typed, but short."""
    column = table.as_typed(name)
    codes = column.values[rows].tolist()
    texts = {code: _shortened(column.levels[code]) if code >= 0 else MISSING for code in set(codes)}
    return [texts[code] for code in codes]


def contribution_text(contribution: float, is_logit: bool) -> str:
    """A logit has two decimals, and a number three digits or all of its whole ones."""
    if is_logit:
        return f"{contribution:+.2f}"
    return f"{contribution:+.0f}" if 100 <= abs(contribution) < 1e15 else f"{contribution:+.3g}"


def _shortened(text: str) -> str:
    if LONG_DECIMAL.fullmatch(text):
        return f"{float(text):.6g}"
    text = " ".join(text.split())
    return text if len(text) <= MAX_VALUE_LENGTH else text[: MAX_VALUE_LENGTH - 1] + "…"
