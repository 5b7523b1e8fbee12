"""Blocks of columns into a Parquet file, with neither pandas nor PyArrow."""

import glob
import shutil
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.database import database, identifier, literal

Values = NDArray[Any] | list[Any]  # a masked array of numbers, or Python's own values
Blocks = Iterator[list[Values]]
TYPES = {"b": "BOOLEAN", "i": "BIGINT", "u": "BIGINT", "f": "DOUBLE", "O": "VARCHAR"}


def write_parquet(names: list[str], blocks: Blocks, file: BinaryIO) -> None:
    """Each block is stored alone first, as a column's type is known only after the last."""
    types: defaultdict[int, set[str]] = defaultdict(set)
    with database() as (connection, folder):
        connection.execute("set threads = 1")  # more would hoard rows
        for number, block in enumerate(blocks):
            arrays, selected = dict[str, NDArray[Any]](), []
            for index, (array, mask, kind) in enumerate(map(_column, block)):
                arrays |= {f"c{index}": array, f"m{index}": mask}
                selected.append(f"if(m{index}, null, c{index})::{kind} as c{index}")
                types[index] |= set() if mask.all() else {kind}
            connection.register("block", arrays)
            part = literal(folder / f"{number:09}.parquet")
            connection.execute(f"copy (select {', '.join(selected)} from block) to {part}")
        named = ", ".join(f"c{i}::{_common_type(types[i])} as {identifier(name)}" for i, name in enumerate(names))
        pattern = literal(glob.escape(str(folder)) + "/*.parquet")
        parts = f"read_parquet({pattern}, union_by_name=true, hive_partitioning=false)"
        connection.execute(f"copy (select {named} from {parts}) to {literal(folder / 'table')} (format parquet)")
        with (folder / "table").open("rb") as table:
            shutil.copyfileobj(table, file)


def _column(values: Values) -> tuple[NDArray[Any], NDArray[np.bool_], str]:
    if not isinstance(values, list):
        kind = "FLOAT" if values.dtype == np.float32 else TYPES[values.dtype.kind]
        return np.ascontiguousarray(np.ma.getdata(values)), np.ascontiguousarray(np.ma.getmaskarray(values)), kind
    array = np.fromiter(values, object, len(values))
    mask, types = np.equal(array, np.array(None)), set(map(type, values)) - {type(None)}
    if types <= {bool} or (types <= {int, float} and (float in types or np.abs(array[~mask]).max() < 2**63)):
        array = np.where(mask, False, array).astype(bool if types <= {bool} else float if float in types else np.int64)
    elif types != {str}:
        array = np.array(list(map(str, values)), object)
    return array, mask, TYPES[array.dtype.kind]


def _common_type(types: set[str]) -> str:
    if len(types) == 1:
        return types.pop()
    return "DOUBLE" if types and types <= {"BIGINT", "FLOAT", "DOUBLE"} else "VARCHAR"
