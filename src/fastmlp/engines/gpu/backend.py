"""The array engine's `xp` on PyTorch."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from fastmlp.engines.arrays.backend import Backend
from fastmlp.formulas.namespace import Numbers


class TorchBackend(Backend):
    """No call here waits for the device or copies to it, so all can be captured in a graph."""

    def __init__(self, real: torch.dtype, bfloat16: bool, device: torch.device, multiplies_bfloat16: bool) -> None:
        super().__init__(real, bfloat16)
        self.device = device
        self.multiplies_bfloat16 = multiplies_bfloat16
        # Made once, by the steps that run before a capture, and kept for as long as a graph may read them.
        self._full: Callable[..., Tensor] = cache(partial(torch.full, dtype=real, device=device))
        self._arange: Callable[[int], Tensor] = cache(partial(torch.arange, device=device))

    def __getattr__(self, name: str) -> Any:
        return getattr(torch, name)

    def reals(self, x: Numbers) -> Tensor:
        return x.to(self.real) if isinstance(x, Tensor) else self._full((), float(x))

    def zeros(self, shape: tuple[int, ...]) -> Tensor:
        return torch.zeros(shape, dtype=self.real, device=self.device)

    def arange(self, count: int) -> Tensor:
        return self._arange(count)

    def row_of_ones(self, count: int) -> Tensor:
        return self._full((1, count), 1.0)

    # Left to itself, PyTorch would refuse a Python number here, or round it to float32.
    def maximum(self, x: Numbers, y: Numbers) -> Tensor:
        return torch.maximum(self.reals(x), self.reals(y))

    def minimum(self, x: Numbers, y: Numbers) -> Tensor:
        return torch.minimum(self.reals(x), self.reals(y))

    def where(self, condition: Tensor, x: Numbers, y: Numbers) -> Tensor:
        return torch.where(condition, self.reals(x), self.reals(y))

    def row_sum(self, x: Tensor) -> Tensor:
        return x.sum(-1, keepdim=True)

    def row_max(self, x: Tensor) -> Tensor:
        return x.amax(-1, keepdim=True)

    def pick(self, rows: Tensor, places: Tensor) -> Tensor:
        return rows.gather(-1, places.long())

    def require_finite(self, x: Tensor) -> None:
        """Looking would wait for the device, so rows are checked once, as they arrive on it."""

    def times(self, left: Tensor, right: Tensor, out: Tensor | None = None) -> Tensor:
        if not self.bfloat16:
            return torch.mm(left, right, out=out)
        left, right = left.bfloat16(), right.bfloat16()
        if self.multiplies_bfloat16:
            return torch.mm(left, right, out_dtype=torch.float32, out=out)
        return torch.mm(left.float(), right.float(), out=out)

    def times_plus(self, left: Tensor, right: Tensor, row: Tensor) -> Tensor:
        return self.times(left, right) + row if self.bfloat16 else torch.addmm(row, left, right)

    def times_into(self, out: Tensor, left: Tensor, right: Tensor) -> None:
        self.times(left, right, out)
