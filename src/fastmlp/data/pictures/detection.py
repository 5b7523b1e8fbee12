"""Whether a path holds pictures. Every command asks, so no decoder is imported here."""

from pathlib import Path

from fastmlp.data.pictures.idx import find_idx_files, is_idx
from fastmlp.data.pictures.listing import Listing
from fastmlp.data.pictures.suffixes import FILE_SUFFIXES


def holds_pictures(source: str | Path) -> bool:
    """Tell a source of pictures from a table.

    Parameters
    ----------
    source : str or Path

    Returns
    -------
    bool
        False for a file that can only be a table, and for a folder with more of those than of pictures.

    Examples
    --------
    >>> holds_pictures("mnist")
    True
    """
    path = Path(source)
    if path.is_dir():
        from fastmlp.data.tables.folders import table_files

        tables = table_files(path)
        if not tables or find_idx_files(path):
            return True
        # Each picture may have a text file beside it.
        return 2 * len(Listing(path).root.pictures()) > len(tables)
    if not path.is_file():
        return not path.exists()  # a data set's name, unless it is a pipe
    return path.suffix.lower() in (*FILE_SUFFIXES, ".npz", ".npy") or is_idx(path)
