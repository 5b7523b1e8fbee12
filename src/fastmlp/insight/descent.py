"""The cost over a plane of parameters, and the path of a run projected on that plane.

Examples
--------
>>> plane_of_path(np.array([[0, 0, 0], [1, 1, 0], [2, 0, 0]])).path.tolist()
[[0.0, 0.0], [1.0, 1.0], [2.0, 0.0]]
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from fastmlp.core import Array
from fastmlp.core.threads import single_threaded_blas
from fastmlp.insight.datasets import some_rows
from fastmlp.insight.surfaces import Extent
from fastmlp.network import Examples, Network
from fastmlp.training import Epoch

SIDE = 25  # of the grid on which the cost is measured
SMOOTHING = 8  # it is drawn this much finer
MARGIN = 0.2
MIN_HEIGHT = 0.5  # of the width
WORK = 2e7  # multiply-adds for one cost
MIN_ROWS = 100
MAX_ROWS = 2000
MAX_KEPT = 200
MIN_COST = 1e-12


class Trail:
    """A callback for `fastmlp.train` that records the parameters: at the start, and then after each epoch.

    A long run is thinned evenly, to keep at most 200 points.

    Parameters
    ----------
    net : the network that is about to be trained.

    Examples
    --------
    >>> import fastmlp
    >>> net = fastmlp.Network([1, 1], seed=0)
    >>> trail = Trail(net)
    >>> _ = fastmlp.train(net, [1, 2], [2, 4], epochs=3, callbacks=trail)
    >>> len(trail.points)
    4
    """

    def __init__(self, net: Network) -> None:
        self._latest = net.parameters.copy()
        self._kept = [self._latest]
        self._epochs = 0
        self._every = 1

    def __call__(self, epoch: Epoch) -> None:
        self._latest = epoch.network.parameters.copy()
        self._epochs += 1
        if self._epochs % self._every == 0:
            self._kept.append(self._latest)
        if len(self._kept) >= MAX_KEPT:
            self._kept = self._kept[::2]
            self._every *= 2

    @property
    def points(self) -> list[Array]:
        return self._kept if self._kept[-1] is self._latest else [*self._kept, self._latest]


class Plane(NamedTuple):
    """The parameters origin + x·axes[0] + y·axes[1]. The axes have length 1 and are at right angles."""

    origin: Array
    axes: Array
    path: Array  # rows of (x, y)
    share: float  # of the path's squared distances from its start that lies in the plane
    extent: Extent


class Landscape(NamedTuple):
    plane: Plane
    costs: Array  # at the plane's `extent.grid(SIDE)`, as a picture
    rows: int  # on which they were measured

    def smooth_logarithms(self) -> Array:
        heights = np.log10(np.maximum(self.costs, MIN_COST))
        smooth = ndimage.zoom(heights, SMOOTHING, order=3, mode="nearest", grid_mode=True)
        return np.asarray(smooth.clip(heights.min(), heights.max()))


def plane_of_path(points: Sequence[Array]) -> Plane:
    """One axis runs from start to end, and the other along the main direction of what that leaves."""
    moves = np.array(points, np.float64) - points[0]
    if not moves[-1].any():
        raise ValueError("the path ends where it starts, so it spans no plane; train for longer")
    with single_threaded_blas:
        along = _unit(moves[-1])
        rest = moves - np.outer(moves @ along, along)
        main = np.linalg.eigh(rest @ rest.T)[1][:, -1] @ rest
        is_straight = np.linalg.norm(main) < 1e-9 * np.linalg.norm(moves[-1])
        across = _at_right_angles(np.random.default_rng(0).standard_normal(len(main)) if is_straight else main, along)
        axes = np.array([along, across if (rest @ across).sum() >= 0 else -across])
        path = moves @ axes.T
    share = float(np.square(path).sum() / np.square(moves).sum())
    return Plane(np.asarray(points[0], np.float64), axes, path, share, _room_for(path))


def plane_around(net: Network) -> Plane:
    """For a model with no path: two random directions, in which each neuron's weights move in step with their size."""
    rng = np.random.default_rng(0)
    directions = np.zeros((2, net.n_parameters))
    for direction in directions:
        for W, move in zip(net.weights, net.architecture.views(direction, "weights"), strict=True):
            for unit, own in enumerate(W):
                move[unit] = np.linalg.norm(own) * _unit(rng.standard_normal(own.shape))
    first = _unit(directions[0])
    reach = float(np.linalg.norm(directions[0]))
    axes = np.array([first, _at_right_angles(directions[1], first)])
    return Plane(net.parameters.astype(np.float64), axes, np.zeros((1, 2)), 1.0, Extent(-reach, reach, -reach, reach))


def _unit(vector: Array) -> Array:
    return np.asarray(vector / np.linalg.norm(vector))


def _at_right_angles(vector: Array, to: Array) -> Array:
    return _unit(vector - (vector @ to) * to)


def _room_for(path: Array) -> Extent:
    left, right, bottom, top = Extent.around(np.vstack([path, [0, 1e-9]]), MARGIN)
    lacking = max(0.0, MIN_HEIGHT * (right - left) - (top - bottom)) / 2
    return Extent(left, right, bottom - lacking, top + lacking)


def affordable_examples(net: Network, X: Any, Y: Any, work: float = WORK) -> Examples:
    """All the rows, or a fixed sample of them if they are many or the network is large."""
    X, Y, _ = net.examples(X, Y)
    rows = some_rows(len(Y), int(np.clip(work // net.architecture.work, MIN_ROWS, MAX_ROWS)))
    return Examples(X[rows], Y[rows])


def landscape(net: Network, examples: Examples, plane: Plane, carry_on: Callable[[], None] = lambda: None) -> Landscape:
    """`net` is left as it is. `carry_on` is called often, and may raise to end the work."""
    probe = copy.copy(net)
    origin = plane.origin.astype(net.dtype)
    along, across = plane.axes.astype(net.dtype)
    costs = []
    for x, y in plane.extent.grid(SIDE).tolist():
        carry_on()
        probe.parameters[:] = origin + x * along + y * across
        costs.append(probe.mean_loss(examples))
    finite = np.nan_to_num(costs, nan=np.inf).clip(max=np.finfo(np.float32).max)
    return Landscape(plane, finite.reshape(SIDE, SIDE), len(examples.Y))
