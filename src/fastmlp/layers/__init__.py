"""Layers as data, with their initializers. A layer knows its output's shape, its arrays and its work."""

from fastmlp.layers.architecture import Architecture, Layer
from fastmlp.layers.conv import Conv, ConvLayer
from fastmlp.layers.dense import DenseLayer
from fastmlp.layers.slots import Role, Slot

__all__ = ["Architecture", "Conv", "ConvLayer", "DenseLayer", "Layer", "Role", "Slot"]
