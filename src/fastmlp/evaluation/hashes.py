"""Numbers that stand for cells and rows, the same in every file, piece and release."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column, Table

HASHED_AT_ONCE = 2**17  # values, so that the passes over them stay in cache
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def scrambled(words: Array) -> Array:
    """SplitMix64's finaliser: each bit of the result depends on every bit of the word."""
    words = words + GOLDEN_RATIO
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(words ^ (words >> np.uint64(31)))


def is_filled(column: Column) -> Array:
    return np.asarray(column.values >= 0 if column.kind == "text" else ~np.isnan(column.values))


def group_codes(column: Column) -> Array:
    """For each row a code from 0 up that depends only on its cell, or -1 for an empty cell."""
    codes = (scrambled(_words(column)) >> np.uint64(1)).astype(np.int64)
    return np.where(is_filled(column), codes, -1)


def row_hashes(X: Any, used: Sequence[str] = ()) -> Array:
    """Rows that are equal in the `used` columns of a table, or equal pictures, get one uint64."""
    total = np.zeros(X.rows if isinstance(X, Table) else len(X), np.uint64)
    if isinstance(X, Table):
        for name, factor in zip(sorted(used), _factors(len(used)), strict=True):
            total += _folded(_words(X.find(name))) * factor
        return scrambled(total)
    step = HASHED_AT_ONCE * 8 // (X[:1].nbytes + 1) + 1
    for start in range(0, len(X), step):
        words = _row_words(X[start : start + step])
        total[start : start + step] = _folded(words) @ _factors(words.shape[1])
    return scrambled(total)


def _words(column: Column) -> Array:
    if column.kind == "text":
        levels = [zlib.crc32(level.encode(errors="replace")) + 1 for level in column.levels]
        return np.asarray(np.array([*levels, 0], np.uint64)[column.values])
    values = np.where(np.isnan(column.values), np.nan, column.values + 0.0)  # one NaN, and no −0
    return values.view(np.uint64)


def _row_words(rows: Array) -> Array:
    content = np.ascontiguousarray(rows).reshape(len(rows), -1).view(np.uint8)
    padded = np.zeros((len(rows), -(-content.shape[1] // 8) * 8), np.uint8)
    padded[:, : content.shape[1]] = content
    return padded.view(np.uint64)


def _folded(words: Array) -> Array:
    """A product carries bits only upwards, and round floats differ only in their highest."""
    return np.asarray(words ^ (words >> np.uint64(32)))


def _factors(count: int) -> Array:
    return scrambled(np.arange(count, dtype=np.uint64)) | np.uint64(1)
