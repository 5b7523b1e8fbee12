"""Blocks of columns into a Parquet file, with neither pandas nor PyArrow."""

import glob
import shutil
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.database import connect, identifier, literal, temporary_folder

Values = NDArray[Any] | list[Any]  # a masked array of numbers, or Python's own values
Blocks = Iterator[list[Values]]
GROUP_ROWS = 122_880  # DuckDB's own
GROUP_CELLS = 2**22  # a row group is held in memory
TYPES = {"b": "BOOLEAN", "i": "BIGINT", "u": "BIGINT", "f": "DOUBLE", "O": "VARCHAR"}


def write_parquet(names: list[str], blocks: Blocks, file: BinaryIO) -> None:
    """Each block is stored alone first, as a column's type is known only after the last."""
    types: defaultdict[int, set[str]] = defaultdict(set)
    layouts = set()  # uniting the blocks' columns holds all of their descriptions in memory, so it needs a reason
    with temporary_folder() as folder, connect(str(folder), threads=1) as connection:  # more threads would hoard rows
        for number, block in enumerate(blocks):
            arrays: dict[str, NDArray[Any]] = {}
            selected = []
            for index, (array, mask, kind) in enumerate(map(_column, block)):
                arrays |= {f"c{index}": array, f"m{index}": mask}
                selected.append(f"if(m{index}, null, c{index})::{kind} as c{index}")
                types[index] |= set() if mask.all() else {kind}
            layouts.add(tuple(selected))
            connection.register("block", arrays)
            part = literal(folder / f"{number:09}.parquet")
            connection.execute(f"copy (select {', '.join(selected)} from block) to {part}")
        named = ", ".join(f"c{i}::{_common_type(types[i])} as {identifier(name)}" for i, name in enumerate(names))
        pattern = literal(glob.escape(str(folder)) + "/*.parquet")
        parts = f"read_parquet({pattern}, union_by_name={len(layouts) > 1}, hive_partitioning=false)"
        options = f"format parquet, row_group_size {min(GROUP_CELLS // len(names) + 1, GROUP_ROWS)}"
        connection.execute(f"copy (select {named} from {parts}) to {literal(folder / 'table')} ({options})")
        with (folder / "table").open("rb") as table:
            shutil.copyfileobj(table, file)


def _column(values: Values) -> tuple[NDArray[Any], NDArray[np.bool_], str]:
    if not isinstance(values, list):
        kind = "FLOAT" if values.dtype == np.float32 else TYPES[values.dtype.kind]
        return np.ascontiguousarray(np.ma.getdata(values)), np.ascontiguousarray(np.ma.getmaskarray(values)), kind
    array = np.fromiter(values, object, len(values))
    mask = np.equal(array, np.array(None))
    types = set(map(type, values)) - {type(None)}
    if types <= {bool} or (types <= {int, float} and (float in types or np.abs(array[~mask]).max() < 2**63)):
        array = np.where(mask, False, array).astype(bool if types <= {bool} else float if float in types else np.int64)
    elif types != {str}:
        array = np.array(list(map(str, values)), object)
    return array, mask, TYPES[array.dtype.kind]


def _common_type(types: set[str]) -> str:
    if len(types) == 1:
        return types.pop()
    return "DOUBLE" if types and types <= {"BIGINT", "FLOAT", "DOUBLE"} else "VARCHAR"
