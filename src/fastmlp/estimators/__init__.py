"""Models with scikit-learn's conventions, and their recipes."""
