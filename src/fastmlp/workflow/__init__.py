"""Whole jobs on data sets: hold out, fit, score and refit."""
