"""Drop-in replacements for scikit-learn's `MLPClassifier` and `MLPRegressor`."""
