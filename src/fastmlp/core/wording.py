"""Lists and counts, for sentences that users read."""

from collections.abc import Sequence

LONGEST_SHOWN = 60


def listed(items: Sequence[object], most: int = 12) -> str:
    """Items for a sentence, with commas between them.

    Parameters
    ----------
    items : anything that prints.
    most : how many to name.

    Returns
    -------
    The text.

    Examples
    --------
    >>> listed(["a", "b", "c"], most=2)
    'a, b and 1 more'
    """
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(str(item)[:LONGEST_SHOWN] for item in items[:most]) + more


def counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"


def printable(text: object) -> str:
    r"""Spell out control characters, so that users' text cannot steer a terminal.

    Parameters
    ----------
    text : anything that prints.

    Returns
    -------
    The text, on one line.

    Examples
    --------
    >>> print(printable("a\nb"))
    a\nb
    """
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))
