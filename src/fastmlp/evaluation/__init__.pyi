from .explanations import Explanation, explain
from .intervals import predict_interval
from .permutation import importances

__all__ = ["Explanation", "explain", "importances", "predict_interval"]
