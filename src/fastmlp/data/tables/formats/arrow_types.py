"""The types that pandas, Polars and Arrow record beside a Parquet file's own, which has no durations or categories."""

import base64
import json
import struct
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The slots of Arrow's Message.fbs and Schema.fbs
MESSAGE_HEADER = 8
SCHEMA_FIELDS = 6
FIELD_TYPE_TAG = 8
FIELD_TYPE = 10
FIELD_DICTIONARY = 12
DURATION_UNIT = 4
DURATION_TAG = 18
TIME_UNITS = ("s", "ms", "us", "ns")
DEFAULT_UNIT = 1
CONTINUATION = b"\xff" * 4
CATEGORY = "category"
# pandas stores a period as its count since 1970. These give what a frame's "2024-02" or "2024" is read as.
PERIODS: dict[str, Callable[[NDArray[np.int64]], NDArray[Any]]] = {
    "period[D]": lambda counts: counts.view("M8[D]"),
    "period[M]": lambda counts: counts.view("M8[M]"),
    "period[Q-DEC]": lambda counts: (3 * counts).view("M8[M]"),
    "period[Y-DEC]": lambda counts: counts + 1970,
}


def arrow_types(encoded: bytes) -> dict[int, str]:
    """By a column's position, `CATEGORY` or the unit of its durations."""
    import flatbuffers

    message = base64.b64decode(encoded).removeprefix(CONTINUATION)[4:]
    root = flatbuffers.table.Table(message, struct.unpack_from("<I", message)[0])
    schema = _child(root, root.Pos + root.Offset(MESSAGE_HEADER))
    fields = schema.Offset(SCHEMA_FIELDS)
    types = {}
    for position in range(schema.VectorLen(fields)):
        field = _child(schema, schema.Vector(fields) + 4 * position)
        if field.Offset(FIELD_DICTIONARY):
            types[position] = CATEGORY
        elif field.GetSlot(FIELD_TYPE_TAG, 0, flatbuffers.number_types.Uint8Flags) == DURATION_TAG:
            duration = _child(field, field.Pos + field.Offset(FIELD_TYPE))
            types[position] = TIME_UNITS[
                duration.GetSlot(DURATION_UNIT, DEFAULT_UNIT, flatbuffers.number_types.Int16Flags)
            ]
    return types


def pandas_periods(encoded: bytes) -> dict[str, str]:
    """By a column's name, its key in `PERIODS`."""
    columns = json.loads(encoded).get("columns", ())
    return {column["name"]: column["numpy_type"] for column in columns if column.get("numpy_type") in PERIODS}


def _child(table: Any, offset: int) -> Any:
    return type(table)(table.Bytes, table.Indirect(offset))
