"""Tables from files and frames, as typed columns, and predictions back into files."""

from fastmlp.data.tables.folders import table_files
from fastmlp.data.tables.frames import table_from_frame, table_from_frame_like, table_from_texts
from fastmlp.data.tables.names import listed as listed
from fastmlp.data.tables.names import shown as shown
from fastmlp.data.tables.options import INFERRED, AmbiguityError, ReadOptions
from fastmlp.data.tables.reading import is_large, read_pieces, read_table, read_table_like, sample_table
from fastmlp.data.tables.schema import check_schema
from fastmlp.data.tables.table import MISSING_TEXT as MISSING_TEXT
from fastmlp.data.tables.table import WHOLE_WITH_POINT as WHOLE_WITH_POINT
from fastmlp.data.tables.table import Column, Table
from fastmlp.data.tables.table import Schema as Schema
from fastmlp.data.tables.typing.assembly import missing_numbers as missing_numbers
from fastmlp.data.tables.typing.numerals import is_number as is_number
from fastmlp.data.tables.writing import check_table_suffix, write_pieces

__all__ = [
    "INFERRED",
    "AmbiguityError",
    "Column",
    "ReadOptions",
    "Table",
    "check_schema",
    "check_table_suffix",
    "is_large",
    "read_pieces",
    "read_table",
    "read_table_like",
    "sample_table",
    "table_files",
    "table_from_frame",
    "table_from_frame_like",
    "table_from_texts",
    "write_pieces",
]
