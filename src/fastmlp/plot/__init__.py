"""Static pictures as matplotlib figures. They show the numbers of `fastmlp.insight`, as the explorer does."""

from fastmlp.core.extras import require

require("plot")

from fastmlp.insight.descent import Trail  # noqa: E402
from fastmlp.plot.layers import network, weight_images  # noqa: E402
from fastmlp.plot.results import (  # noqa: E402
    column_importance,
    confusion_matrix,
    importances,
    learning_curves,
    predicted_against_true,
)
from fastmlp.plot.surfaces import cost_surface, decision_surface  # noqa: E402

__all__ = [
    "Trail",
    "column_importance",
    "confusion_matrix",
    "cost_surface",
    "decision_surface",
    "importances",
    "learning_curves",
    "network",
    "predicted_against_true",
    "weight_images",
]
