"""`ImageClassifier`."""
