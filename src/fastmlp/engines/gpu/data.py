"""Arrays to a device and back, and examples that stay on it."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from fastmlp.core.arrays import Array, Inputs
from fastmlp.engines.contract import Examples

SENT_AT_ONCE = 2**22  # values: converting them on the way takes no more host memory than this


def torch_type(dtype: DTypeLike) -> torch.dtype:
    return torch.from_numpy(np.empty(0, dtype)).dtype


def send(array: Array, place: torch.device, dtype: DTypeLike | None = None) -> Tensor:
    """A copy on the device, whatever the array's layout, even if that device is the CPU."""
    dtype = array.dtype if dtype is None else dtype
    tensor = torch.empty(array.shape, dtype=torch_type(dtype), device=place)
    rows = max(1, SENT_AT_ONCE // max(1, array[:1].size))
    for start in range(0, len(array), rows):
        with np.errstate(over="ignore"):  # infinity is found and named later
            block = np.require(array[start : start + rows], dtype, ["C", "A", "W", "E"])
        tensor[start : start + rows].view(-1).copy_(torch.from_numpy(block.ravel()))
    return tensor


def fetch(tensor: Tensor) -> Array:
    return tensor.cpu().numpy()


class DenseRows:
    def __init__(self, X: Array, place: torch.device, real: np.dtype[Any]) -> None:
        self.values = send(X, place, np.uint8 if X.dtype in (np.uint8, np.bool_) else real)

    def gather(self, rows: Tensor, out: Tensor) -> None:
        torch.index_select(self.values, 0, rows, out=out)


class SparseRows:
    """They stay sparse on the device, and each batch is spread out into dense rows."""

    def __init__(self, X: Inputs, place: torch.device, real: np.dtype[Any]) -> None:
        self.values = send(X.data, place, real)
        self.columns = send(X.indices, place, np.int64)
        self.starts = send(X.indptr, place, np.int64)

    def gather(self, rows: Tensor, out: Tensor) -> None:
        ends = self.starts[rows + 1]
        counts = ends - self.starts[rows]
        owners = torch.repeat_interleave(counts)
        entries = torch.arange(len(owners), device=rows.device) + (ends - counts.cumsum(0))[owners]
        out.zero_().index_put_((owners, self.columns[entries]), self.values[entries], accumulate=True)


class DeviceExamples:
    def __init__(self, examples: Examples, place: torch.device, real: np.dtype[Any], input_scale: float) -> None:
        X, Y, weights = examples
        self.X = (DenseRows if isinstance(X, np.ndarray) else SparseRows)(X, place, real)
        self.Y = send(Y, place, np.int64 if Y.dtype.kind == "i" else real)
        self.weights = None if weights is None else send(weights, place, np.float64)
        self.real = torch_type(real)
        self.input_scale = input_scale

    @cached_property
    def finite(self) -> bool:
        # NaN spreads to both extremes, which take no memory to find.
        extremes = torch.aminmax(self.X.values) if self.X.values.numel() else ()
        return all((each.to(self.real) * self.input_scale).isfinite() for each in extremes)

    def batches(self, order: Array, bounds: Array, size: int) -> tuple[Tensor, Tensor]:
        """For each step `size` rows, and a 1 for each that counts. A short batch is filled up with its last row."""
        place = self.Y.device
        taken = send(order[bounds[0] : bounds[-1]], place, np.int64)
        cuts = send(bounds - bounds[0], place, np.int64)
        places = cuts[:-1, None] + torch.arange(size, device=place)
        last = cuts[1:, None] - 1
        return taken[torch.minimum(places, last)], (places <= last).double()
