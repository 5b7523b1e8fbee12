"""Cells into typed columns: the one place where a cell gets its value, whatever it came from."""
