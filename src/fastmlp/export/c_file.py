"""`to_c`. `docs/export.md` describes the names in the file."""

import os
import re
from pathlib import Path

from fastmlp.core.files import write_atomically
from fastmlp.export.c.source import c_source
from fastmlp.export.program import trace
from fastmlp.model import ModelSource


def to_c(model: ModelSource, path: str | os.PathLike[str]) -> None:
    """Write a model as one C99 file, with its preprocessing, ensemble and class labels inside.

    Parameters
    ----------
    model : a `Network`, a fitted estimator or a `Model`.
    path : the file. The public names in it start with its own name.

    Returns
    -------
    None

    Examples
    --------
    >>> from fastmlp import Network
    >>> to_c(Network([4, 8, 2]), "tiny.c")
    >>> "int tiny_predict(const float *x, float *y);" in Path("tiny.c").read_text()
    True
    """
    source = c_source(trace(model, as_one_row=True), c_name(Path(path)))
    write_atomically(Path(path), source.encode("ascii"))


def c_name(path: Path) -> str:
    """The start of the public names in a C file.

    Parameters
    ----------
    path : the file that `to_c` writes.

    Returns
    -------
    A C identifier.

    Examples
    --------
    >>> c_name(Path("2024 prices.c"))
    'model_2024_prices'
    """
    name = "_".join(re.findall("[a-z0-9]+", path.stem.lower()))
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")
