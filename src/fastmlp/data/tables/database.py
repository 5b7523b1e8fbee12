"""DuckDB, as every use here needs it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@contextmanager
def database() -> Iterator[tuple["DuckDBPyConnection", Path]]:
    """A connection that downloads nothing, and a scratch folder that goes away with it."""
    import duckdb

    with tempfile.TemporaryDirectory(prefix="fastmlp-") as folder:
        offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        with duckdb.connect(config={**offline, "temp_directory": folder}) as connection:
            connection.execute("set enable_progress_bar = false")
            yield connection, Path(folder)


def literal(text: object) -> str:
    """Bound parameters would make DuckDB import pandas, which takes longer than most reads."""
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
