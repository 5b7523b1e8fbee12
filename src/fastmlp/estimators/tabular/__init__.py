"""`TabularClassifier` and `TabularRegressor`: ensembles of plain networks, for raw tables."""

from fastmlp.estimators.tabular.disk_cache import CachedRows, cache_rows
from fastmlp.estimators.tabular.models import TabularClassifier, TabularRegressor

__all__ = ["CachedRows", "TabularClassifier", "TabularRegressor", "cache_rows"]
