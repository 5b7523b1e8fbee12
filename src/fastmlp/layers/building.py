"""An architecture from what a user writes, or an error that names what is wrong with it."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Shape
from fastmlp.formulas.activations import BY_NAME, SOFTMAX, Activation
from fastmlp.formulas.losses import LOSSES, Loss
from fastmlp.formulas.namespace import NUMPY
from fastmlp.layers.architecture import Architecture, Layer
from fastmlp.layers.conv import Conv, ConvLayer
from fastmlp.layers.dense import DenseLayer

MAX_LAYERS = 1000
MAX_PARAMETERS = 2**31 - 1
MAX_MAP_VALUES = 2**28  # of one row in one convolutional layer, before pooling


def build_architecture(sizes: Any, activation: Any, output: Any, loss: Any, input_scale: float) -> Architecture:
    """The arguments are those of `Network`."""
    sizes = tuple(sizes) if isinstance(sizes, Iterable) else ()
    if not 2 <= len(sizes) <= MAX_LAYERS + 1:
        raise ValueError(f"sizes lists the inputs and then 1 to {MAX_LAYERS} layers, such as [784, 100, 10]")
    shape = _input_shape(sizes[0])
    specs = [each if isinstance(each, Conv) else checks.whole_number("a layer's size", each) for each in sizes[1:]]
    loss = loss if isinstance(loss, Loss) else checks.choose("loss", loss, LOSSES)
    if not (math.isfinite(input_scale) and input_scale):
        raise ValueError(f"input_scale must be finite and not zero, not {input_scale}")
    layers = _stacked(shape, specs, _activations(specs, activation, output, loss))
    architecture = Architecture(layers, loss, float(input_scale))
    checks.whole_number("the number of parameters", architecture.n_parameters, most=MAX_PARAMETERS)
    for layer in layers:
        _require_elementwise(layer)
    if loss == LOSSES["ctc"] and not (architecture.takes_any_width and math.prod(layers[-1].output_shape[:-2]) == 1):
        raise ValueError(
            f"the CTC loss needs a last Conv that leaves one row of positions, not {layers[-1].output_shape}"
        )
    _ = architecture.objective  # refuses a loss that does not fit the output
    return architecture


def for_inputs(architecture: Architecture, inputs: int) -> Architecture:
    """The same layers, at the width that gives flat rows of this length."""
    if inputs == architecture.sizes[0]:
        return architecture
    *height, width, channels = architecture.shapes[0]
    shape = (*height, inputs * width // architecture.sizes[0], channels)
    specs = [layer.spec for layer in architecture.layers]
    return replace(architecture, layers=_stacked(shape, specs, architecture.activations))


def _stacked(shape: Shape, specs: Iterable[int | Conv], activations: Iterable[Activation]) -> tuple[Layer, ...]:
    """Layers that each take the last one's output, from an input of `shape`."""
    layers: list[Layer] = []
    for number, (spec, activation) in enumerate(zip(specs, activations, strict=True)):
        try:
            layer = (
                _conv_layer(shape, spec, activation) if isinstance(spec, Conv) else DenseLayer(shape, spec, activation)
            )
        except ValueError as error:
            raise ValueError(f"layer {number}, {spec!r}, is impossible: {error}") from None
        layers.append(layer)
        shape = layer.output_shape
    return tuple(layers)


def _conv_layer(shape: Shape, spec: Conv, activation: Activation) -> ConvLayer:
    layer = ConvLayer(shape, spec, activation)
    values = max(layer.inputs, layer.height.convolved * layer.width.convolved * layer.channels)
    checks.whole_number("the number of values in its maps", values, most=MAX_MAP_VALUES)
    return layer


def _input_shape(first: Any) -> Shape:
    sides = tuple(first) if isinstance(first, tuple | list) else (first,)
    if not 1 <= len(sides) <= 3 or isinstance(first, Conv):
        forms = "a width, a picture's (height, width, channels) or a signal's (length, channels)"
        raise ValueError(f"the first entry of sizes is {forms}, not {first!r}")
    return tuple(checks.whole_number("a layer's size", side) for side in sides)


def _activations(specs: list[int | Conv], activation: Any, output: Any, loss: Loss) -> list[Activation]:
    classes = specs[-1].channels if isinstance(specs[-1], Conv) else specs[-1]
    if isinstance(activation, str | Activation):
        usual = "sigmoid" if loss.output == "softmax" and classes == 1 else loss.output
        activation = [*[_named(activation)] * (len(specs) - 1), output or usual]
    elif len(activation) != len(specs):
        raise ValueError(f"{len(specs)} layers need one activation each, the output's too, not {len(activation)}")
    elif output is not None and _named(output) != _named(activation[-1]):
        raise ValueError("output_activation differs from the last activation in the list")
    activations = list(map(_named, activation))
    if SOFTMAX in activations[:-1] or (activations[-1] is SOFTMAX and classes == 1):
        raise ValueError("softmax is for an output layer of two or more units")
    return activations


def _named(activation: str | Activation) -> Activation:
    return activation if isinstance(activation, Activation) else checks.choose("activation", activation, BY_NAME)


@np.errstate(all="ignore")
def _require_elementwise(layer: Layer) -> None:
    """Backpropagation multiplies by σ'(z) unit by unit, which is wrong if one unit's value depends on another's z."""
    sigma = layer.activation
    if BY_NAME.get(sigma.name) is sigma:
        return
    rng = np.random.default_rng(0)
    z, others = rng.standard_normal((2, 8, layer.outputs))
    kept = rng.random(z.shape) < 0.5
    first, again, changed = (sigma.value(NUMPY, each) for each in (z.copy(), z.copy(), np.where(kept, z, 3 * others)))
    if np.shape(first) != z.shape:
        raise ValueError(f"the activation {sigma.name!r} must give one value for each z")
    repeats = np.array_equal(first, again, equal_nan=True)  # one that draws random numbers cannot be judged so
    if repeats and not np.allclose(first[kept], changed[kept], rtol=1e-6, atol=1e-12, equal_nan=True):
        raise ValueError(
            f"the activation {sigma.name!r} mixes the values of units or rows; each must be σ of its own z"
        )
