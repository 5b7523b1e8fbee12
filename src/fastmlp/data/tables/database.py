"""DuckDB and temporary files, as every use here needs them."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FULL = re.compile("No space left|not enough space|quota exceeded|File too large")
SPARE_BYTES = 2**20


def connect(temp_directory: str = "", **settings: int) -> "DuckDBPyConnection":
    """It downloads nothing, and spills to disk only if it is given a folder."""
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config={**offline, **settings, "temp_directory": temp_directory})
    return connection.execute("set enable_progress_bar = false; set enable_external_file_cache = false")


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """If it fills up, the error names it, and not the output."""
    with tempfile.TemporaryDirectory(prefix="fastmlp-") as folder:
        try:
            yield Path(folder)
        except Exception as error:
            is_here = folder in str(error) or shutil.disk_usage(folder).free < SPARE_BYTES
            if not (is_here and FULL.search(str(error))):
                raise
            parent = Path(folder).parent
            raise OSError(f"the temporary folder {parent} is full; make room, or name another in TMPDIR") from None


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
