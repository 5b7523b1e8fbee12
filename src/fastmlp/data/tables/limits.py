"""How large a table file may be."""

MOST_COLUMNS = 100_000
MOST_CELL_CHARACTERS = 131_072  # the limit of Python's csv module
MOST_LINE_CHARACTERS = 2**26
MOST_CELLS = 2**29  # 4 GiB as float64
MOST_BYTES = 2**31  # after unpacking
MOST_SHEET_CELLS = 2**26


def check_size(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise ValueError(f"there are {columns:,} columns and the limit is {MOST_COLUMNS:,}; keep fewer")
    if rows * columns > MOST_CELLS:
        raise ValueError(f"{rows:,} rows of {columns:,} columns pass the limit of {MOST_CELLS:,} cells; keep fewer")


def check_bytes(size: int) -> None:
    if size > MOST_BYTES:
        raise ValueError(f"the content passes the limit of {MOST_BYTES:,} bytes; keep fewer rows, or use Parquet")
