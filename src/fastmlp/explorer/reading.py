"""The Read view: one picture on its way through a network."""

from pathlib import Path
from typing import Any

import numpy as np

from fastmlp.core import Array, checks
from fastmlp.data.pictures import read_pictures
from fastmlp.explorer import frames, wire
from fastmlp.explorer.model_views import PictureView
from fastmlp.handwriting import read_line
from fastmlp.insight import drawing, filters, mistakes, neurons
from fastmlp.model import Model

MAX_POINTS = 20_000
NUMBER_PAD_WIDTH = 3
MAX_LINKS = 300
FAVOURITES = 17
TERMS = 3
UNSATURATED = 0.85  # of a layer's active neurons; a few of a ReLU layer's are ten times as large as the rest
UNSATURATED_MAPS = 0.98


def describe(view: PictureView) -> wire.Reply:
    net = view.model.network
    layers = frames.layers(net)
    layers[0]["shape"] = view.spec.shape
    for number in range(net.architecture.convolutions + 2, len(layers)):
        layers[number]["links"] = _links(net.weights[number - 1])
    return {
        "layers": layers,
        "parameters": net.n_parameters,
        "classes": wire.labels(view.classes),
        "samples": len(view.rows()) if view.splits else 0,
        "rows_label": view.rows_label,
    }


def _links(weights: Array) -> Array:
    """Rows of (neuron, input, weight as a share of the strongest colour's)."""
    places = neurons.strongest_links(weights, MAX_LINKS)
    return np.column_stack([*places, weights[places] / neurons.colour_limit(weights)]).round(3)


def checked_strokes(strokes: list[Any], width: float = 1) -> list[Array]:
    """On a pad of height 1."""
    checks.whole_number("the number of points in a drawing", sum(map(len, strokes)), least=0, most=MAX_POINTS)
    lines = [np.nan_to_num(checks.numbers("a stroke", each)).reshape(-1, 2) for each in strokes if each]
    return [line.clip(0, [width, 1]) for line in lines]


def drawn(view: PictureView, strokes: list[Any]) -> Array:
    height, width = view.spec.shape[:2]
    return view.from_ink(drawing.from_strokes(checked_strokes(strokes), (height, width)))


def read_number(model: Model | None, strokes: list[Any]) -> wire.Reply:
    """By the shipped reader of lines, unless `model` is another."""
    lines = checked_strokes(strokes, NUMBER_PAD_WIDTH)
    if not lines:
        raise ValueError("there is nothing to read")
    found = read_line(drawing.line_from_strokes(lines), model)
    return {
        "strip": wire.shades(found.strip),
        "probabilities": wire.signed(found.probabilities.T, 1),
        "winners": found.probabilities.argmax(axis=1),
        "labels": found.labels,
        "text": found.text,
    }


def opened(view: PictureView, path: Path) -> Array:
    """A reader of digits gets the digit cut out and centred. Any other model gets the whole picture."""
    height, width = view.spec.shape[:2]
    if view.reads_digits:
        return view.from_ink(drawing.from_photo(path, (height, width)))
    return np.asarray(view.adapted(read_pictures([path], view.spec.shape))[0])


def read(view: PictureView, pixels: Array, layer: int, neuron: int, position: int | None) -> wire.Reply:
    row = view.spec.encode(pixels[None].astype(np.float32))
    activations = [each[0] for each in view.model.network.activations(row, threads=1)]
    outputs = view.model.unchecked_answers(pixels[None], threads=1)[0][0] if view.spec.mirror else activations[-1]
    answer = int(mistakes.choices(view.model, outputs[None])[0])
    _check_unit(view, layer, neuron)
    return {
        "picture": picture(view, pixels),
        "layers": [_lit(each) for each in activations[1:-1]],
        "outputs": outputs,
        "answer": answer,
        "evidence": wire.signed(neurons.as_picture(view.attribution(row[0], answer), view.spec.shape)),
        "neuron": {"layer": layer, "index": neuron} | _unit(view, activations, layer, neuron, position),
    }


def picture(view: PictureView, pixels: Array) -> wire.Reply:
    return wire.shades(pixels, view.spec.black, view.spec.high)


def _tiles(maps: Array) -> Array:
    return np.moveaxis(maps, -1, 0)


def _lit(values: Array) -> wire.Reply:
    return wire.relative(values, UNSATURATED) if values.ndim == 1 else wire.relative(_tiles(values), UNSATURATED_MAPS)


def _check_unit(view: PictureView, layer: int, neuron: int) -> None:
    shapes = view.model.network.shapes
    checks.whole_number("the layer", layer, most=len(shapes) - 1)
    checks.whole_number("the neuron", neuron, least=0, most=shapes[layer][-1] - 1)


def _unit(view: PictureView, activations: list[Array], layer: int, neuron: int, position: int | None) -> wire.Reply:
    """A filter with no position is shown where it is most active."""
    net = view.model.network
    if layer > net.architecture.convolutions:
        work = neurons.neuron_sum(net, activations, layer, neuron)
        return _sum(work) | _factors(view, work, layer, net.shapes[layer - 1])
    own_map = activations[layer][..., neuron]
    position = int(own_map.argmax()) if position is None else position
    checks.whole_number("the position", position, least=0, most=own_map.size - 1)
    work = filters.filter_sum(net, activations, layer, neuron, position)
    placing = {"position": position, "corner": work.corner, "filter": wire.signed(work.weights.sum(axis=-1))}
    return _sum(work) | _factors(view, work, layer, work.weights.shape) | placing


def _sum(work: neurons.UnitSum) -> wire.Reply:
    largest = np.argsort(-np.abs(work.products), axis=None, kind="stable")[:TERMS]
    return {
        "terms": np.column_stack([work.weights.ravel()[largest], work.inputs.ravel()[largest]]),
        "inputs_count": work.inputs.size,
        **{name: getattr(work, name) for name in ("total", "rivals", "normalised", "bias", "activation")},
    }


def _factors(view: PictureView, work: neurons.UnitSum, layer: int, shape: tuple[int, ...]) -> wire.Reply:
    """Weights, inputs and products as pictures. Where the inputs are maps, there is a tile for each."""
    is_tiled = view.model.network.architecture.convolutions > 0 and len(shape) == 3

    def laid_out(values: Array) -> Array:
        if is_tiled:
            return _tiles(values.reshape(shape))
        return neurons.as_picture(values, view.spec.shape) if layer == 1 else values

    if layer > 1:
        inputs = wire.relative(laid_out(work.inputs), UNSATURATED)
    else:
        pixels = work.inputs / view.model.network.architecture.input_scale
        inputs = picture(view, laid_out(pixels) if is_tiled else pixels.reshape(view.spec.shape))
    weights = wire.signed(laid_out(work.weights))
    return {
        "is_tiled": is_tiled,
        "weights": weights,
        "inputs": inputs,
        "products": wire.signed(laid_out(work.products)),
    }


def favourites(view: PictureView, layer: int, neuron: int) -> wire.Reply:
    """For a filter, only the patch that it sees of each picture."""
    _check_unit(view, layer, neuron)
    net = view.model.network
    tried, activations = view.responses
    inputs = activations[0].reshape(len(tried), *view.spec.shape)
    if layer > net.architecture.convolutions:
        best = neurons.favourites(net, activations, layer, neuron, FAVOURITES)
        positions = np.zeros(len(best), int)
        patches = list(inputs[best])
    else:
        best, positions = filters.favourites(activations, layer, neuron, FAVOURITES)
        field = filters.receptive_field(net, layer)
        corners = [field.corner(*divmod(position, net.shapes[layer][1])) for position in positions]
        patches = [filters.patch(inputs[row], corner, field.size) for row, corner in zip(best, corners, strict=True)]
    values = activations[layer][best, ..., neuron].reshape(len(best), -1).max(axis=1)

    def shown(patch: Array) -> wire.Reply:
        pixels = patch / net.architecture.input_scale
        return picture(view, view.spec.high - pixels if view.spec.inverted else pixels)

    found = zip(tried[best], positions, map(shown, patches), values, strict=True)
    return {
        "pictures": [dict(zip(("row", "position", "picture", "activation"), each, strict=True)) for each in found],
        "mean": shown(np.mean(patches, axis=0)),
        "tried": len(tried),
    }
