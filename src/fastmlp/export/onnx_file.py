"""`to_onnx`. `docs/export.md` describes the inputs and outputs."""

import os
from pathlib import Path

from fastmlp.core.extras import require
from fastmlp.core.files import write_atomically
from fastmlp.export.program import trace
from fastmlp.model import ModelSource


def to_onnx(model: ModelSource, path: str | os.PathLike[str]) -> None:
    """Write a model as ONNX, with its preprocessing, ensemble and class labels inside.

    Parameters
    ----------
    model : a `Network`, a fitted estimator or a `Model`.
    path : the file.

    Returns
    -------
    None

    Examples
    --------
    >>> import onnx
    >>> from fastmlp import Network
    >>> to_onnx(Network([4, 8, 2]), "tiny.onnx")
    >>> [each.name for each in onnx.load("tiny.onnx").graph.output]
    ['outputs']
    """
    require("onnx")
    from fastmlp.export.onnx.model import onnx_model

    write_atomically(Path(path), onnx_model(trace(model)).SerializeToString())
