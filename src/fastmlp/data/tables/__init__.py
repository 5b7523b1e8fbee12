"""Tables from files and frames, as typed columns, and predictions back into files."""

from fastmlp.data.tables.frames import table_from_frame, table_from_frame_like
from fastmlp.data.tables.reading import is_large, read_pieces, read_table, read_table_like, sample_table
from fastmlp.data.tables.source import INFERRED, ReadOptions
from fastmlp.data.tables.table import Column, Table
from fastmlp.data.tables.writing import check_table_suffix, write_pieces

__all__ = [
    "INFERRED",
    "Column",
    "ReadOptions",
    "Table",
    "check_table_suffix",
    "is_large",
    "read_pieces",
    "read_table",
    "read_table_like",
    "sample_table",
    "table_from_frame",
    "table_from_frame_like",
    "write_pieces",
]
