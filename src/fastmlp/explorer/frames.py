"""What the views show of training data, and of a network that is learning it."""

import numpy as np

from fastmlp.core import Array
from fastmlp.data.dataset import Labelled
from fastmlp.explorer import wire
from fastmlp.explorer.choices import ChosenData
from fastmlp.insight import datasets, design, filters, mistakes, neurons, surfaces
from fastmlp.network import Examples, Network

MAX_PICTURES = 32
MAX_PICTURE_VALUES = 2**15
MAX_MATRIX_SIDE = 48
MNIST_ENERGY = 90  # ‖a‖² of a typical picture
MAX_POINTS = 1500
SURFACE_SIDE = 100
NEURON_SIDE = 32


def describe(chosen: ChosenData) -> wire.Reply:
    data = chosen.data
    facts: wire.Reply = {
        "kind": "pictures" if data.spec else "table" if data.used else "points",
        "rows": len(data.learned),
        "held": sum(map(len, data.held.values())),
        "classes": wire.labels(data.classes),
        "losses": design.losses_for(data),
        "outputs": design.outputs_for(data),
        "rate_factor": _rate_factor(data),
        "notes": list(data.notes),
    }
    if chosen.extent:
        facts |= {"extent": chosen.extent, "axes": list(chosen.axes), "range": _range(data)}
        facts["points"] = {"learned": _points(data, data.learned), "held": _points(data, data.validation_rows)}
    return facts


def layers(net: Network) -> list[wire.Reply]:
    """The input and each layer, as data for the page."""
    return [{"kind": "input", "shape": net.shapes[0]}, *(_layer(net, number) for number in range(1, len(net.shapes)))]


def _layer(net: Network, number: int) -> wire.Reply:
    facts = {"shape": net.shapes[number], "activation": net.architecture.activations[number - 1].name}
    if number > net.architecture.convolutions:
        return facts | {"kind": "dense"}
    return facts | {
        "kind": "conv",
        "size": net.weights[number - 1].shape[1:3],
        "field": filters.receptive_field(net, number)._asdict(),
        "window": filters.receptive_field(net, number, number - 1)._asdict(),
    }


def _rate_factor(data: datasets.TrainingData) -> float:
    """A step moves a first-layer sum by rate·‖a‖², so bright pictures need lower rates than MNIST's, or ReLUs die."""
    if not data.spec:
        return 1
    energy = np.square(data.X[datasets.some_rows(len(data.Y), 50)] * data.input_scale).sum(axis=1).mean()
    return 1 if energy < 2.5 * MNIST_ENERGY else float(MNIST_ENERGY / energy)


def _points(data: datasets.TrainingData, rows: Labelled | None) -> Array | None:
    """Rows of (x, y, the class's place or the number)."""
    if not rows:
        return None
    rows = rows.take(datasets.some_rows(len(rows), MAX_POINTS * len(rows) // len(data.learned)))
    values = data.encoded_targets(rows.y[0]) if data.classifies else rows.y[0]
    return np.column_stack([datasets.coordinates(rows.X), values])


def _range(data: datasets.TrainingData) -> tuple[float, float]:
    """The numbers that get the two strongest colours."""
    if data.used and not data.classifies:
        return float(data.learned.y[0].min()), float(data.learned.y[0].max())
    return -1, 1


def measure(net: Network, data: datasets.TrainingData, examples: Examples) -> wire.Reply:
    """The cost, and the accuracy or R²."""
    outputs = net(examples.X, threads=1)
    if data.classifies:
        score = float(np.mean(outputs.argmax(axis=1) == examples.Y))
    else:
        score = mistakes.Verdict(None, outputs, outputs, examples.Y).scores["r2"]
    return {"cost": net.mean_loss(examples, 1), "score": score}


def pictures(net: Network, chosen: ChosenData) -> wire.Reply:
    return _plane(net, chosen.data, chosen.extent) if chosen.extent else {"weights": _weights(net, chosen.data)}


def _weights(net: Network, data: datasets.TrainingData) -> list[wire.Reply]:
    """A layer is a corner of its matrix, but for pictures the first one is a stack of pictures."""
    figures = []
    for number, W in enumerate(net.weights, 1):
        matrix = W.reshape(len(W), -1)
        corner = matrix[:MAX_MATRIX_SIDE, :MAX_MATRIX_SIDE]
        sides = " × ".join(map(_part, corner.shape, matrix.shape))
        figures.append({"caption": f"Layer {number}: {sides}", "picture": wire.signed(corner)})
    if net.architecture.convolutions:
        figures[:1] = _first_filters(net, data)
    elif data.spec:
        most = min(MAX_PICTURES, max(4, MAX_PICTURE_VALUES // net.sizes[0]))
        tiles = neurons.weight_pictures(net, data.spec.shape, most)
        caption = f"Layer 1: the pixel weights of {_part(len(tiles), net.sizes[1])} neurons"
        figures[0] = {"caption": caption, "picture": wire.signed(tiles)}
    return figures


def _first_filters(net: Network, data: datasets.TrainingData) -> list[wire.Reply]:
    """A filter of colour pictures is shown in colour."""
    tiles = net.weights[0][:MAX_PICTURES]
    maps = np.moveaxis(net.activations(data.X[:1], threads=1)[1][0], -1, 0)[:MAX_PICTURES]
    return [
        {"caption": f"Layer 1: {_part(len(tiles), len(net.weights[0]))} filters", "picture": wire.signed(tiles)},
        {"caption": "The map that each makes of one picture", "picture": wire.signed(maps)},
    ]


def _part(shown: int, whole: int) -> str:
    return f"{shown} of {whole:,}" if shown < whole else f"{whole:,}"


def _plane(net: Network, data: datasets.TrainingData, extent: surfaces.Extent) -> wire.Reply:
    def answer(points: Array) -> Array:
        return data.plain_model(net).unchecked_answers(datasets.with_numbers(data.learned.X, points), threads=1)[0]

    classes, values = surfaces.decision_surface(answer, extent, SURFACE_SIDE)
    grid = datasets.with_numbers(data.learned.X, extent.grid(NEURON_SIDE))
    activations = net.activations(data.encoded(grid), threads=1)
    return {
        "classes": None if classes is None else wire.shades(classes, 0, 255),
        "surface": wire.shades(values, *(_range(data) if classes is None else (0, 1))),
        "neurons": [[wire.relative(each.reshape(NEURON_SIDE, -1)) for each in layer.T] for layer in activations],
        "links": [wire.signed(W, max(1.0, float(np.abs(W).max()))) for W in net.weights],
    }
