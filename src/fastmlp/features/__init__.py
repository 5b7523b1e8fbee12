"""Columns of a table, turned into a network's inputs by lookup tables and plain arithmetic.

The exporters trace the functions that take `Numbers`, so those keep to what `export/tracing.py` can follow.
"""

from fastmlp.features.encoder import Encoder
from fastmlp.features.pixels import ImageSpec
from fastmlp.features.surveying import Survey, left_out_sentences, survey

__all__ = ["Encoder", "ImageSpec", "Survey", "left_out_sentences", "survey"]
