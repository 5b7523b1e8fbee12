"""The Read view: one picture on its way through a network."""

from pathlib import Path
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.data.pictures import read_pictures
from fastmlp.explorer import wire
from fastmlp.explorer.exhibits import PictureExhibit
from fastmlp.insight import drawing, neurons

MAX_POINTS, MAX_LINKS = 20_000, 300
FAVOURITES, TERMS = 17, 3
UNSATURATED = 0.85  # of a layer's active neurons; a few of a ReLU layer's are ten times as large as the rest


def describe(shown: PictureExhibit) -> wire.Reply:
    net = shown.model.network_
    return {
        "sizes": net.sizes,
        "activations": [activation.name for activation in net.architecture.activations],
        "parameters": net.n_parameters,
        "classes": wire.labels(shown.model.classes_),
        "links": [_links(W) for W in net.weights[1:]],
        "samples": len(shown.rows.y) if shown.rows else 0,
        "rows_label": shown.rows_label,
    }


def _links(weights: Array) -> Array:
    """Rows of (neuron, input, weight as a share of the strongest colour's)."""
    places = neurons.strongest_links(weights, MAX_LINKS)
    return np.column_stack([*places, weights[places] / neurons.colour_limit(weights)]).round(3)


def drawn(shown: PictureExhibit, strokes: list[Any]) -> Array:
    checks.whole_number("the number of points in a drawing", sum(map(len, strokes)), least=0, most=MAX_POINTS)
    lines = [np.nan_to_num(checks.numbers("a stroke", each)).reshape(-1, 2).clip(0, 1) for each in strokes if each]
    height, width = shown.model.image_shape_[:2]
    return shown.pixels(drawing.from_strokes(lines, (height, width)))


def opened(shown: PictureExhibit, path: Path) -> Array:
    """A reader of digits gets the digit cut out and centred. Any other model gets the whole picture."""
    shape = shown.model.image_shape_
    if shown.reads_digits:
        return shown.pixels(drawing.from_photo(path, (shape[0], shape[1])))
    return np.asarray(read_pictures([path], shape)[0] * np.float32(shown.white / 255))


def read(shown: PictureExhibit, pixels: Array, layer: int, neuron: int) -> wire.Reply:
    model, row = shown.model, pixels.astype(np.float32).ravel()
    activations = model.network_.activations(row, threads=1)
    answer = int(activations[-1].argmax())
    return {
        "picture": picture(shown, pixels),
        "layers": [wire.relative(each, UNSATURATED) for each in activations[1:-1]],
        "outputs": activations[-1],
        "answer": answer,
        "evidence": wire.signed(neurons.as_picture(shown.evidence(row, answer), model.image_shape_)),
        "neuron": _neuron(shown, activations, *_checked(shown, layer, neuron)),
    }


def picture(shown: PictureExhibit, pixels: Array) -> wire.Reply:
    return wire.shades(pixels, 0, shown.white)


def _checked(shown: PictureExhibit, layer: int, neuron: int) -> tuple[int, int]:
    sizes = shown.model.network_.sizes
    layer = checks.whole_number("the layer", layer, most=len(sizes) - 1)
    return layer, checks.whole_number("the neuron", neuron, least=0, most=sizes[layer] - 1)


def _neuron(shown: PictureExhibit, activations: list[Array], layer: int, neuron: int) -> wire.Reply:
    work = neurons.neuron_sum(shown.model.network_, activations, layer, neuron)
    largest = np.argsort(-np.abs(work.products), kind="stable")[:TERMS]
    weights, products = (
        neurons.as_picture(each, shown.model.image_shape_) if layer == 1 else each
        for each in (work.weights, work.products)
    )
    return {
        "layer": layer,
        "index": neuron,
        "weights": wire.signed(weights),
        "products": wire.signed(products),
        "terms": np.column_stack([work.weights[largest], work.inputs[largest]]),
        **{name: getattr(work, name) for name in ("total", "bias", "z", "activation")},
    }


def favourites(shown: PictureExhibit, layer: int, neuron: int) -> wire.Reply:
    (tried, activations), net = shown.responses, shown.model.network_
    best = neurons.favourites(net, activations, *_checked(shown, layer, neuron), FAVOURITES)
    pictures = activations[0][best].reshape(-1, *shown.model.image_shape_)
    return {
        "pictures": [
            {"row": row, "picture": wire.shades(each), "activation": value}
            for row, each, value in zip(tried[best], pictures, activations[layer][best, neuron], strict=True)
        ],
        "mean": wire.shades(pictures.mean(axis=0)),
        "tried": len(tried),
    }
