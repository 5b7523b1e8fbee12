"""`open_dataset`."""

import os
from collections.abc import Sequence
from typing import Any

from fastmlp.data.dataset import pictures, tables
from fastmlp.data.dataset.rows import Dataset
from fastmlp.data.pictures import holds_pictures
from fastmlp.data.pictures.pixel_tables import as_pictures
from fastmlp.data.tables import INFERRED, ReadOptions


def open_dataset(
    source: Any,
    target: str | Sequence[str] = (),
    *,
    test: Any = None,
    drop: str | Sequence[str] = (),
    weight: str | None = None,
    task: str | None = None,
    size: int | None = None,
    options: ReadOptions = INFERRED,
) -> Dataset:
    """Open data to learn from, as `fastmlp train` does. A table too large for memory is sampled now and read later.

    Parameters
    ----------
    source : a table file, a folder of tables or of pictures, an IDX or .npz file, the name of a data set, or a frame.
    target : the column or columns to predict. Pictures need none.
    test : data to score on, of the same kind. Some sets of pictures bring their own.
    drop : columns that are no inputs.
    weight : a column that says how much each row counts.
    task : "classification" or "regression", if what is inferred is wrong.
    size : the longer side, in pixels, that picture files are resized to.
    options : how to read a table file, if what is inferred is wrong.

    Returns
    -------
    A `Dataset`, for `fit_and_score`.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("rents.csv").write_text("area,rent\\n30,410.5\\n45,\\n60,700\\n80,950\\n")
    >>> rents = open_dataset("rents.csv", "rent")
    >>> len(rents.rows), rents.task, rents.notes
    (3, 'regression', ['1 row has no target and is left out.'])
    """
    targets = _names(target)
    dropped = _names(drop)
    only_for_tables = bool(dropped or weight or task or len(targets) > 1)
    if tables.is_path(source) and holds_pictures(os.fspath(source)):
        dataset = pictures.picture_dataset(os.fspath(source), test, size, options)
        if only_for_tables or targets:
            raise ValueError(f"--target, --drop, --weight and --task are for tables, but {source} holds pictures")
        return dataset
    if size is not None:
        raise ValueError("--size is for picture files, but the data is a table")
    table, large = tables.table_or_sample(source, options, targets, dropped)
    found = None if only_for_tables else as_pictures(table, next(iter(targets), None))
    if found:
        return pictures.pixel_dataset(table, *found, large, test, options)
    return tables.table_dataset(table, targets, dropped, weight, task, large, test, options)


def _names(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)
