"""`to_onnx`. `docs/export.md` describes the inputs and outputs."""

import os
from pathlib import Path
from typing import Any

from fastmlp.core.extras import require
from fastmlp.core.files import write_atomically
from fastmlp.export.program import trace


def to_onnx(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a network or a fitted estimator as ONNX, with its preprocessing, ensemble and class labels inside."""
    require("onnx")
    from fastmlp.export.onnx_model import onnx_model

    write_atomically(Path(path), onnx_model(trace(model)).SerializeToString())
