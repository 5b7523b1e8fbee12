"""Prepare the tables with which the engines distort pictures."""

import math

import numpy as np
from numpy.typing import DTypeLike

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Distortion

MAX_VALUES = 2**24  # indices into a picture are computed in float32
FIELD_VALUES = 2**19
MIN_FIELDS = 8
MAX_FIELDS = 512
# As shares of the picture's side: how far the blur reaches, and the root mean square of the push.
SMOOTHNESS = 4.5 / 28
PUSH = 1.1 / 28


def distortion_tables(shape: tuple[int, ...], seed: int, dtype: DTypeLike) -> Distortion:
    """For pictures of `shape`: (height, width) or (height, width, channels)."""
    height, width, channels = (*shape, 1)[:3]
    if math.prod(shape) > MAX_VALUES:
        raise ValueError(f"only pictures of up to {MAX_VALUES:,} values can be distorted")
    y, x, channel = np.indices((height, width, channels)).reshape(3, -1)
    places = np.array([x - (width - 1) / 2, y - (height - 1) / 2, channel], dtype)
    count = min(max(FIELD_VALUES // x.size, MIN_FIELDS), MAX_FIELDS)
    down = _blur(height)
    across = _blur(width)
    noise = np.random.default_rng(seed).standard_normal((count, down.shape[1], across.shape[1]))
    fields = np.einsum("yi,nij,xj->nyx", down, noise, across, optimize=True) * (PUSH * min(height, width))
    return Distortion((height, width, channels), places, fields.reshape(count, -1).repeat(channels, 1).astype(dtype))


def _blur(length: int) -> Array:
    """Gaussian weights from evenly spaced sources of noise to each place, scaled to keep the variance."""
    sources = np.arange(-2 * SMOOTHNESS, 1 + 2.5 * SMOOTHNESS, SMOOTHNESS / 2)
    weights = np.exp(-0.5 * ((np.linspace(0, 1, length)[:, None] - sources) / SMOOTHNESS) ** 2)
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True))
