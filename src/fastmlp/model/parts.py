"""A fitted model taken apart, for the estimators that do not hold a `Model` yet."""

from dataclasses import dataclass, field
from typing import Any

from fastmlp.core.arrays import Array
from fastmlp.model.labels import labels_from_json, labels_to_json
from fastmlp.network import Network

__all__ = ["Parts", "labels_from_json", "labels_to_json"]


@dataclass
class Parts:
    facts: dict[str, Any]
    networks: list[Network]
    tensors: dict[str, Array] = field(default_factory=dict)
