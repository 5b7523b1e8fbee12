"""Columns that give the target away."""

from collections.abc import Iterator, Sequence

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column

GIVEAWAY_SHARE = 0.03
MIN_ROWS_TO_TELL = 30
MAX_ROWS_TO_TELL = 30_000
MAX_SUMMED_ROWS = 2000
MAX_VALUES_TO_TELL = 2**20
MAX_TERMS = 24
ROUNDING = 0.02  # of the target's standard deviation
MIN_ROWS_THAT_ADD_UP = 0.95


def giveaways(columns: Sequence[Column], target: Array, classifies: bool) -> Iterator[str]:
    """The columns in which, alone, rows that are neighbours nearly always agree on the target."""
    if len(target) < MIN_ROWS_TO_TELL:
        return
    rows = np.random.default_rng(0).permutation(len(target))[:MAX_ROWS_TO_TELL]
    shuffled = target[rows]
    unavoidable = len(np.unique(shuffled)) - 1

    def disagreement(values: Array) -> float:
        steps = np.diff(values)
        return float(np.count_nonzero(steps) - unavoidable if classifies else np.square(steps).sum())

    enough = GIVEAWAY_SHARE * disagreement(shuffled)
    for column in columns:
        if disagreement(shuffled[np.argsort(column.values[rows], kind="stable")]) < enough:
            yield column.name


def summands(columns: Sequence[Column], target: Array) -> dict[str, int]:
    """Columns whose sum is the target, each with its sign; or none. They are sought by orthogonal matching pursuit."""
    numbers = [column for column in columns if column.kind == "number"]
    if len(numbers) < 2 or len(target) < MIN_ROWS_TO_TELL:
        return {}
    count = np.clip(MAX_VALUES_TO_TELL // len(numbers), MIN_ROWS_TO_TELL, MAX_SUMMED_ROWS)
    rows = np.random.default_rng(0).permutation(len(target))[:count]
    X = np.nan_to_num(np.column_stack([column.values[rows] for column in numbers]), posinf=0, neginf=0)
    y = target[rows]
    chosen: list[int] = []
    for column in _best_first(X, y):
        chosen.append(column)
        signs = np.clip(np.rint(np.linalg.lstsq(X[:, chosen], y)[0]), -1, 1)
        if _adds_up(X[:, chosen] @ signs, y) and np.count_nonzero(signs) > 1:
            return {numbers[place].name: int(sign) for place, sign in sorted(zip(chosen, signs, strict=True)) if sign}
    return {}


def _adds_up(total: Array, y: Array) -> bool:
    """In rows of any size: where a few are huge, the small ones would all pass for rounding."""
    spread = min(y.std(), np.subtract(*np.quantile(y, [0.95, 0.05])) or np.inf)
    return bool(np.mean(np.abs(total - y) < ROUNDING * spread) >= MIN_ROWS_THAT_ADD_UP)


@np.errstate(all="ignore")  # huge values only mean that no sum is found
def _best_first(X: Array, y: Array) -> list[int]:
    """Each time the column that explains the most of what those before it leave over."""
    rest = X / np.maximum(np.linalg.norm(X, axis=0), 1e-300)
    order = []
    for _ in range(min(MAX_TERMS, X.shape[1], len(y) // 2)):
        lengths = np.linalg.norm(rest, axis=0)
        gains = np.nan_to_num(np.where(lengths > 1e-7, np.abs(y @ rest) / lengths, 0), posinf=0)
        best = int(gains.argmax())
        if gains[best] <= 1e-9 * np.linalg.norm(y):
            break
        order.append(best)
        direction = rest[:, best] / lengths[best]
        rest -= np.outer(direction, direction @ rest)
    return order
