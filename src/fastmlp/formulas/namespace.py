"""What a formula may call besides + - * / and comparisons."""

from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

import numpy as np

# A NumPy array of shape (rows, units), or a vector register of the compiled engine.
Numbers: TypeAlias = Any
Formula: TypeAlias = Callable[..., Numbers]


class Namespace(Protocol):
    def exp(self, x: Numbers, /) -> Numbers: ...
    def expm1(self, x: Numbers, /) -> Numbers: ...
    def log(self, x: Numbers, /) -> Numbers: ...
    def log1p(self, x: Numbers, /) -> Numbers: ...
    def tanh(self, x: Numbers, /) -> Numbers: ...
    def sqrt(self, x: Numbers, /) -> Numbers: ...
    def abs(self, x: Numbers, /) -> Numbers: ...
    def maximum(self, x: Numbers, y: Numbers, /) -> Numbers: ...
    def minimum(self, x: Numbers, y: Numbers, /) -> Numbers: ...
    def where(self, condition: Numbers, x: Numbers, y: Numbers, /) -> Numbers: ...
    def row_sum(self, x: Numbers, /) -> Numbers: ...
    def row_max(self, x: Numbers, /) -> Numbers: ...


class _NumPy:
    """NumPy, and the two reductions over a layer's units."""

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)

    def row_sum(self, x: Numbers) -> Numbers:
        return x.sum(axis=-1, keepdims=True)

    def row_max(self, x: Numbers) -> Numbers:
        return x.max(axis=-1, keepdims=True)


NUMPY: Namespace = _NumPy()
