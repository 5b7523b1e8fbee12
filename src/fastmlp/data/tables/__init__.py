"""Tables from files and frames, as typed columns, and predictions back into files."""

from fastmlp.data.tables.frames import table_from_frame, table_from_frame_like
from fastmlp.data.tables.reading import read_table, read_table_like
from fastmlp.data.tables.source import ReadOptions
from fastmlp.data.tables.table import Column, Table
from fastmlp.data.tables.writing import check_table_suffix, write_table

__all__ = [
    "Column",
    "ReadOptions",
    "Table",
    "check_table_suffix",
    "read_table",
    "read_table_like",
    "table_from_frame",
    "table_from_frame_like",
    "write_table",
]
