"""Lists and counts, for sentences that users read."""

from collections.abc import Sequence

LONGEST_SHOWN = 60


def listed(items: Sequence[object], most: int = 12) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(str(item)[:LONGEST_SHOWN] for item in items[:most]) + more


def counted(count: int, one: str, several: str) -> str:
    return f"{count:,} {one if count == 1 else several}"
