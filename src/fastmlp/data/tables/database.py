"""DuckDB, as every use here needs it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect(temp_directory: str = "", **settings: int) -> "DuckDBPyConnection":
    """It downloads nothing, and spills to disk only if it is given a folder."""
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config={**offline, **settings, "temp_directory": temp_directory})
    return connection.execute("set enable_progress_bar = false; set enable_external_file_cache = false")


@contextmanager
def database() -> Iterator[tuple["DuckDBPyConnection", Path]]:
    """A connection, and a scratch folder that goes away with it."""
    with tempfile.TemporaryDirectory(prefix="fastmlp-") as folder, connect(folder) as connection:
        yield connection, Path(folder)


@contextmanager
def temporary_file(content: bytes) -> Iterator[str]:
    """Its path. It is closed first, as Windows lets no other program open it before."""
    descriptor, path = tempfile.mkstemp(prefix="fastmlp-")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
        yield path
    finally:
        Path(path).unlink()


def literal(text: object) -> str:
    """Bound parameters would make DuckDB import pandas, which takes longer than most reads."""
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
