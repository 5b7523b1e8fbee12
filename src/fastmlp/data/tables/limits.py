"""How large a table file may be."""

MAX_COLUMNS = 100_000
MAX_CELL_CHARACTERS = 131_072  # the limit of Python's csv module
MAX_LINE_CHARACTERS = 2**26
MAX_CELLS = 2**29  # 4 GiB as float64
MAX_BYTES = 2**31  # after unpacking
MAX_SHEET_CELLS = 2**26


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"there are {columns:,} columns and the limit is {MAX_COLUMNS:,}; keep fewer")
    if rows * columns > MAX_CELLS:
        raise ValueError(f"{rows:,} rows of {columns:,} columns pass the limit of {MAX_CELLS:,} cells; keep fewer")


def check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise ValueError(f"the content passes the limit of {limit:,} bytes; keep fewer rows, or use Parquet")
