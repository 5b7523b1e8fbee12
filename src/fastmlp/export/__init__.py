"""A fitted model for use without fastmlp. `program` traces it once, and `onnx/` and `c/` write the trace out."""

from fastmlp.export.c_file import c_name, to_c
from fastmlp.export.onnx_file import to_onnx
from fastmlp.export.pytorch import from_torch, to_torch

__all__ = ["c_name", "from_torch", "to_c", "to_onnx", "to_torch"]
