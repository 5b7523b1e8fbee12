"""Columns of a table, turned into a network's inputs by lookup tables and plain arithmetic."""
