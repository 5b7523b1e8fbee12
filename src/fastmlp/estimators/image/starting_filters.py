"""Starting weights from which a convolutional network learns sooner (after Jordan, 2024)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fastmlp.core.arrays import Array
from fastmlp.network import Network

PATCH_VALUES = 2**18
MIN_PATCHES = 2000
# Normalisation cancels a filter's length, so a longer one only turns more slowly.
FIRST_LENGTH = 4
NOISE_KEPT = 0.02
LAST_SCALE = 0.1


def start_filters(net: Network, components: Array) -> None:
    """The first layer finds the main patterns of the pictures' patches, and the later ones pass their input on."""
    first, *later = net.weights[: net.architecture.convolutions]
    components = components[: len(first) // 2]
    # With each sign, as ReLU passes only one.
    first[: 2 * len(components)] = np.concatenate([components, -components]).reshape(-1, *first.shape[1:])
    first *= FIRST_LENGTH
    for filters in later:
        channels = np.arange(min(filters.shape[0], filters.shape[3]))
        filters[channels] *= NOISE_KEPT
        filters[channels, 1, 1, channels] += 1
    net.weights[-1][:] *= LAST_SCALE


def patch_components(pictures: Array, window: tuple[int, ...]) -> Array:
    """The principal components of the pictures' patches: one in each row, the largest first."""
    missing = [max(0, size - side) for size, side in zip(window, pictures.shape[1:3], strict=True)]
    pictures = np.pad(pictures, [(0, 0), (0, missing[0]), (0, missing[1]), (0, 0)])
    windows = np.moveaxis(sliding_window_view(pictures, window, axis=(1, 2)), 3, -1)
    count = max(MIN_PATCHES, PATCH_VALUES // windows[0, 0, 0].size)
    places = np.random.default_rng(0).integers(windows.shape[:3], size=(count, 3))
    patches = windows[tuple(places.T)].reshape(count, -1).astype(np.float64)
    components = np.linalg.eigh(np.cov(patches.T))[1].T[::-1]
    # Their signs and last digits depend on the linear algebra library, and on its threads.
    signs = np.where(components @ np.sqrt(np.arange(len(components))) < 0, -1, 1)
    return np.asarray(np.round(components * signs[:, None], 3))
