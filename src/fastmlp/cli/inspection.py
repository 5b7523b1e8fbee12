"""`inspect`."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from fastmlp.core import listed, printable
from fastmlp.model import Classes, Model, load_model
from fastmlp.network import Network
from fastmlp.workflow import score_lines, stored_scores

MAX_LISTED = 30


def show(path: Path, as_json: bool) -> None:
    model = load_model(path)
    summary = _summary(model)
    scores = stored_scores(model)
    if as_json:
        print(json.dumps(summary | {"scores": scores, "networks": list(map(_describe, model.networks))}))
        return
    if model.table:
        summary["left_out"] = [f"{name} ({reason.split(':')[0]})" for name, reason in summary["left_out"].items()]
    lines = [f"{name.replace('_', ' '):<12} {_in_words(value) or 'none'}" for name, value in summary.items()]
    if scores:
        lines += ["", *score_lines(scores)]
    for member in model.members:
        lines.append("")
        if model.table:
            count = len(member.networks)
            source = f"the mean of {count} networks like this" if count > 1 else "this network's"
            lines.append(f"{member.share:.0%} of the answer is {source}:")
        lines += _network_lines(_describe(member.networks[0]))
    print("\n".join(map(printable, lines)))


def _summary(model: Model) -> dict[str, Any]:
    summary: dict[str, Any] = {"kind": model.kind, "parameters": sum(net.n_parameters for net in model.networks)}
    if model.pixels:
        summary |= {"image_shape": model.pixels.shape, "distortion": model.metadata.get("distortion", 0.0)}
    if model.table:
        summary["targets"] = list(model.head.targets)
        summary |= {"columns": model.table.used, "left_out": model.table.encoder.left_out}
    if model.head.classifies and not model.is_bare:
        lists = [classes.tolist() for classes in model.head.classes]
        summary["classes"] = lists if len(lists) > 1 else lists[0]
    if isinstance(model.head, Classes) and model.head.threshold is not None:
        summary |= {"positive": model.head.classes[0].tolist()[model.head.positive], "threshold": model.head.threshold}
    settings = model.metadata.get("parameters")
    if isinstance(settings, dict):
        summary["settings"] = {name: value for name, value in settings.items() if value is not None}
    return summary


def _describe(net: Network) -> dict[str, Any]:
    architecture = net.architecture
    layers = [
        {
            "layer": "dense" if isinstance(layer.spec, int) else repr(layer.spec),
            "inputs": layer.inputs,
            "outputs": layer.outputs,
            "input_shape": layer.input_shape,
            "output_shape": layer.output_shape,
            "activation": layer.activation.name,
            "parameters": sum(math.prod(layer.shapes.get(role, [0])) for role in ("weights", "biases", "scales")),
            "weight_rms": float(np.sqrt(np.mean(np.square(weights, dtype=np.float64)))),
        }
        for layer, weights in zip(architecture.layers, net.weights, strict=True)
    ]
    settings = {"loss": architecture.loss.name, "dtype": net.dtype.name, "input_scale": architecture.input_scale}
    return {"sizes": net.sizes, **settings, "layers": layers}


def _network_lines(network: dict[str, Any]) -> Iterator[str]:
    layers = network["layers"]
    shapes = [
        _in_words(tuple(shape)) for shape in (layers[0]["input_shape"], *(each["output_shape"] for each in layers))
    ]
    scaling = f", inputs divided by {1 / network['input_scale']:g}" if network["input_scale"] != 1 else ""
    yield f"{'-'.join(shapes)}: {network['loss']} loss, {network['dtype']}{scaling}"
    width = max(7, *map(len, shapes))
    line = f"{{:>5}} {{:>{width}}} {{:>{width + 1}}}  {{:<11}} {{:>11}} {{:>11}}  {{}}".format
    yield line("layer", "inputs", "outputs", "activation", "parameters", "weight rms", "").rstrip()
    for number, layer in enumerate(layers):
        figures = (layer["activation"], f"{layer['parameters']:,}", f"{layer['weight_rms']:.3g}")
        kind = "" if layer["layer"] == "dense" else layer["layer"]
        yield line(number + 1, shapes[number], shapes[number + 1], *figures, kind).rstrip()


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return listed([f"{name}={item}" for name, item in value.items()], MAX_LISTED)
    if isinstance(value, tuple):
        return "×".join(map(str, value))
    if isinstance(value, list):
        return listed(value, MAX_LISTED)
    return f"{value:,}" if type(value) is int else str(value)
