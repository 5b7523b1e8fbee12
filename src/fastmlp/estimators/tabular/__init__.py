"""`TabularClassifier` and `TabularRegressor`: ensembles of plain networks, for raw tables."""
