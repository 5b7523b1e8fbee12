"""Splits, scores with their margins, intervals and explanations."""
