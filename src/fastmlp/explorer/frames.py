"""What the Train and Plane views show of a data set, and of a network that is learning it."""

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Examples
from fastmlp.explorer import wire
from fastmlp.explorer.choices import Chosen
from fastmlp.insight.datasets import Dataset, PictureData, Rows, TableData, coordinates
from fastmlp.insight.design import losses_for, outputs_for
from fastmlp.insight.mistakes import Verdict
from fastmlp.insight.models import as_answers, some_rows
from fastmlp.insight.neurons import weight_pictures
from fastmlp.insight.surfaces import Extent, decision_surface, neuron_surfaces
from fastmlp.network import Network

MAX_PICTURES, MAX_PICTURE_VALUES, MAX_MATRIX_SIDE = 32, 2**15, 48
MNIST_ENERGY = 90  # ‖a‖² of a typical picture
MAX_POINTS, SURFACE_SIDE, NEURON_SIDE = 1500, 100, 32


def describe(chosen: Chosen) -> wire.Reply:
    data = chosen.data
    facts = {
        "kind": "pictures" if isinstance(data, PictureData) else "table" if isinstance(data, TableData) else "points",
        "rows": len(data.Y),
        "held": len(data.held.y) if data.held else 0,
        "inputs": data.X.shape[1],
        "classes": wire.labels(data.classes),
        "losses": losses_for(data),
        "outputs": outputs_for(data),
        "rate_factor": _rate_factor(data),
        "left_out": list(data.encoder.left_out.items()) if isinstance(data, TableData) else [],
    }
    if chosen.extent:
        facts |= {"extent": chosen.extent, "axes": chosen.axes, "range": _range(data)}
        facts["points"] = {"learned": _points(data, data.learned), "held": data.held and _points(data, data.held)}
    return facts


def _rate_factor(data: Dataset) -> float:
    """A step moves a first-layer sum by rate·‖a‖², so bright pictures need lower rates than MNIST's, or ReLUs die."""
    if not isinstance(data, PictureData):
        return 1
    energy = np.square(data.X[some_rows(len(data.Y), 50)] * data.input_scale).sum(axis=1).mean()
    return 1 if energy < 2.5 * MNIST_ENERGY else float(MNIST_ENERGY / energy)


def _points(data: Dataset, rows: Rows) -> Array:
    """Rows of (x, y, the class's place or the number)."""
    rows = rows.take(some_rows(len(rows.y), MAX_POINTS))
    return np.column_stack([coordinates(rows.X), rows.y if data.classes is None else data.targets(rows.y)])


def _range(data: Dataset) -> tuple[float, float]:
    """The numbers that get the two strongest colours."""
    if data.classes is None and isinstance(data, TableData):
        return float(data.learned.y.min()), float(data.learned.y.max())
    return -1, 1


def measure(net: Network, data: Dataset, examples: Examples) -> wire.Reply:
    """The cost, and the accuracy or R²."""
    given = as_answers(net(examples.X, threads=1), data.classes is not None)
    scores = Verdict(data.classes, given, examples.Y.ravel()).scores
    return {"cost": net.mean_loss(examples, 1), "score": scores["r2" if data.classes is None else "accuracy"]}


def weights(net: Network, data: Dataset) -> list[wire.Reply]:
    """For pictures the first layer is (neurons, height, width). Any other is a corner of its matrix."""
    layers = [W[:MAX_MATRIX_SIDE, :MAX_MATRIX_SIDE] for W in net.weights]
    if isinstance(data, PictureData):
        layers[0] = weight_pictures(net, data.shape, min(MAX_PICTURES, max(4, MAX_PICTURE_VALUES // net.sizes[0])))
    return [wire.signed(layer) for layer in layers]


def plane(net: Network, data: Dataset, extent: Extent) -> wire.Reply:
    def answer(points: Array) -> Array:
        given = as_answers(net(data.inputs(points), threads=1), data.classes is not None)
        return given * data.scale + data.offset

    classes, values = decision_surface(answer, extent, SURFACE_SIDE)
    layers = neuron_surfaces(net, data.inputs, extent, NEURON_SIDE)
    return {
        "classes": None if classes is None else wire.shades(classes, 0, 255),
        "surface": wire.shades(values, *(_range(data) if classes is None else (0, 1))),
        "neurons": [[wire.relative(surface) for surface in layer] for layer in layers],
        "links": [wire.signed(W, max(1.0, float(np.abs(W).max()))) for W in net.weights],
    }
