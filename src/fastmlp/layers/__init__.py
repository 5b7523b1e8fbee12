"""Layers as data, with their initializers."""
