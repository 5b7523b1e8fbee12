"""A Parquet file, as a source."""

import glob
from pathlib import Path

import numpy as np

from fastmlp.data.tables.cells import array_cells
from fastmlp.data.tables.database import database, identifier, literal
from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import unique_names
from fastmlp.data.tables.source import Source
from fastmlp.errors import FileFormatError

KEPT_TYPES = ("boolean", "float", "double", "varchar")
PANDAS_INDEX = "__index_level_"


def parquet_source(path: Path) -> Source:
    import duckdb

    try:
        with database() as (connection, _):
            file = f"read_parquet({literal(glob.escape(str(path.absolute())))}, hive_partitioning=false)"
            stored = connection.sql(f"from {file}")
            types = {
                n: t.id for n, t in zip(stored.columns, stored.types, strict=True) if not n.startswith(PANDAS_INDEX)
            }
            rows = len(stored)
            check_size(rows, len(types))
            if not rows or not types:
                raise FileFormatError("there is no row of data; export it again")
            selected = ", ".join(_readable(identifier(name), kind) for name, kind in types.items())
            arrays = connection.sql(f"select {selected} from {file}").fetchnumpy().values()
    except duckdb.Error as error:
        reason = str(error).splitlines()[0]
        raise FileFormatError(f"the Parquet file is cut short or damaged ({reason}); export it again") from None
    cells = [array_cells(np.asarray(array), np.ma.getmaskarray(array)) for array in arrays]
    return Source(unique_names(types), cells, True, np.arange(rows))


def _readable(column: str, kind: str) -> str:
    if kind in KEPT_TYPES or kind.endswith(("int", "integer")):
        return column
    if kind.startswith(("date", "timestamp")):
        return f"make_timestamp(epoch_us({column}))"  # in UTC, whatever the machine's time zone
    if kind == "interval":
        return f"epoch({column}) / 86400"
    return f"{column}::{'double' if kind == 'decimal' else 'varchar'}"
