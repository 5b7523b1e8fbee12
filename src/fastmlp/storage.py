"""`save` and `load`. `docs/model-file.md` describes the format."""

import os
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

import fastmlp
from fastmlp import tensorfile
from fastmlp.engines.contract import Array
from fastmlp.errors import FileFormatError
from fastmlp.formulas.losses import built_in_loss
from fastmlp.network import Network
from fastmlp.parts import Parts

FORMAT_VERSION = 1
KINDS = ("Network", "ImageClassifier", "MLPClassifier", "MLPRegressor", "TabularClassifier", "TabularRegressor")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a network or a fitted estimator. An older file at `path` stays whole until the new one is."""
    kind = _kind(model)
    parts = Parts({}, [model]) if isinstance(model, Network) else model.to_parts()
    tensors = dict(parts.tensors)
    networks = [_store_network(net, f"networks.{number}", tensors) for number, net in enumerate(parts.networks)]
    description = {"version": FORMAT_VERSION, "kind": kind, "networks": networks, "facts": parts.facts}
    tensorfile.write(Path(path), description, tensors)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. Nothing in the file is run, and its sizes are checked against its content."""
    description, tensors = tensorfile.read(Path(path))
    try:
        if description["version"] != FORMAT_VERSION or description["kind"] not in KINDS:
            found = f"a {str(description['kind'])[:40]} in format {str(description['version'])[:20]}"
            raise FileFormatError(f"{path} holds {found}, which needs a newer fastmlp than {fastmlp.__version__}")
        stored = enumerate(description["networks"])
        networks = [_restore_network(each, f"networks.{number}", tensors) for number, each in stored]
        if description["kind"] == "Network":
            return networks[0]
        return getattr(fastmlp, description["kind"]).from_parts(Parts(description["facts"], networks, tensors))
    except FileFormatError:
        raise
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise FileFormatError(f"{path} is damaged: {cause[:200]}") from None


def _kind(model: Any) -> str:
    for base in type(model).__mro__:
        if base.__name__ in KINDS and base.__module__.startswith("fastmlp."):
            return base.__name__
    raise ValueError(f"save takes a model and then a path; it can save {', '.join(KINDS)}, not {type(model).__name__}")


def _store_network(net: Network, prefix: str, tensors: dict[str, Array]) -> dict[str, Any]:
    architecture = net.architecture
    if not architecture.is_built_in:
        raise ValueError(
            "a model file holds no code, so it cannot hold your own activation or loss; save net.parameters"
        )
    if not np.isfinite(net.parameters).all():
        raise ValueError("the network's weights hold NaN or infinity")
    arrays = {"weights": net.weights, "biases": net.biases, "masks": [] if net.flat_mask is None else net.masks}
    tensors |= {f"{prefix}.{name}.{layer}": each for name in arrays for layer, each in enumerate(arrays[name])}
    return {
        "sizes": architecture.sizes,
        "activations": [activation.name for activation in architecture.activations],
        "loss": architecture.loss.name,
        "loss_parameters": architecture.loss.parameters,
        "input_scale": architecture.input_scale,
        "frozen": sorted(map(int, net.frozen)),
    }


def _restore_network(stored: dict[str, Any], prefix: str, tensors: dict[str, Array]) -> Network:
    sizes = stored["sizes"]
    layers = range(len(sizes) - 1)
    weights = [tensors.pop(f"{prefix}.weights.{layer}") for layer in layers]
    # Checked before anything is allocated, so that a small file cannot ask for a large network.
    if [W.shape for W in weights] != [(outputs, inputs) for inputs, outputs in pairwise(sizes)]:
        raise ValueError("its weights do not have the sizes that it states")
    net = Network(
        sizes,
        list(stored["activations"]),
        loss=built_in_loss(stored["loss"], tuple(stored["loss_parameters"])),
        init="zeros",
        seed=0,
        dtype=weights[0].dtype,
        input_scale=stored["input_scale"],
    )
    net.weights, net.biases = weights, [tensors.pop(f"{prefix}.biases.{layer}") for layer in layers]
    if f"{prefix}.masks.0" in tensors:
        net.masks = [tensors.pop(f"{prefix}.masks.{layer}") for layer in layers]
    net.frozen = set(map(int, stored["frozen"]))
    return net
