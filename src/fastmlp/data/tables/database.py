"""DuckDB and temporary files, as every use here needs them."""

import os
import re
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fastmlp.core.errors import FileFormatError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FULL = re.compile("No space left|not enough space|quota exceeded|File too large")
SPARE_BYTES = 2**20


def duckdb_runs() -> bool:
    """Importing its x86 wheel without AVX2 kills the process. Only Parquet has no way round it."""
    from fastmlp.engines.hardware import is_x86_without_avx2  # late, as LLVM takes a moment to load

    return not is_x86_without_avx2()


def require_duckdb() -> None:
    if not duckdb_runs():
        raise FileFormatError("Parquet files need DuckDB, which cannot run on this CPU, as it lacks AVX2; use CSV")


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


class Spool:
    """Bytes that are seldom needed again, in a temporary file with no name."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def keep(self, content: bytes) -> Callable[[], bytes]:
        """The result reads them back."""
        with self._lock:
            start = self._file.seek(0, os.SEEK_END)
            self._file.write(content)
            self._file.flush()
        return partial(self._read, start, len(content))

    def _read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


def literal(text: object) -> str:
    """Bound parameters would make DuckDB import pandas, which takes longer than most reads."""
    return "'" + str(text).replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
