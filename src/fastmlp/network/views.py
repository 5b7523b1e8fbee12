"""A list of per-layer arrays that all live in one flat vector."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array


class LayerViews(list[Array]):
    """Assigning to an item copies into that layer, so the flat vector stays the only truth."""

    def __init__(self, name: str, views: Iterable[Array], changed: Callable[[], None] = lambda: None) -> None:
        super().__init__(views)
        self.name = name
        self.changed = changed

    def __setitem__(self, index: Any, value: Any) -> None:
        chosen = index if isinstance(index, slice) else slice(index, index + 1 or None)
        values = list(value) if isinstance(index, slice) else [value]
        layers = range(len(self))[chosen]
        if len(layers) != len(values):
            raise ValueError(
                f"{self.name} has {len(self)} layers; cannot assign {len(values)} to {len(layers)} of them"
            )
        # Copies, because the new values may be views of the layers that they replace.
        arrays = [np.array(checks.numbers(self.name, each)) for each in values]
        for layer, array in zip(layers, arrays, strict=True):
            if array.shape != self[layer].shape:
                raise ValueError(f"{self.name}[{layer}] has shape {self[layer].shape}, not {array.shape}")
            if array.size:
                checks.require_finite(f"the new {self.name}[{layer}]", array, self[layer].dtype)
        for layer, array in zip(layers, arrays, strict=True):
            self[layer][...] = array
        self.changed()

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
