"""`save` and `load`. `docs/model-file.md` describes the format."""

import json
import os
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

import fastmlp
from fastmlp.core import tensorfile
from fastmlp.core.arrays import Array
from fastmlp.core.errors import FileFormatError
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.formulas.losses import LOSSES, built_in_loss
from fastmlp.model.parts import Parts
from fastmlp.network import Network

FORMAT_VERSION = 1
KINDS = ("Network", "ImageClassifier", "MLPClassifier", "MLPRegressor", "TabularClassifier", "TabularRegressor")
NETWORK = {
    "sizes": [int],
    "activations": [str],
    "loss": set(LOSSES),
    "loss_parameters": [NUMBER],
    "input_scale": NUMBER,
    "frozen": [int],
}


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a network or a fitted estimator. An older file at `path` stays whole until the new one is."""
    kind = kind_of(model, "save")
    parts = Parts({}, [model]) if isinstance(model, Network) else model.to_parts()
    tensors = dict(parts.tensors)
    networks = [_store_network(net, f"networks.{number}", tensors) for number, net in enumerate(parts.networks)]
    description = {"version": FORMAT_VERSION, "kind": kind, "networks": networks, "facts": parts.facts}
    tensorfile.write(Path(path), description | {"checksum": tensorfile.checksum(description, tensors)}, tensors)


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote. Nothing in the file is run, and its sizes are checked against its content."""
    description, tensors = tensorfile.read(Path(path))
    try:
        _check_version(description, path)
        stated = description.pop("checksum", None)
        is_intact = stated is None or stated == tensorfile.checksum(description, tensors)
        model = _restore(description, tensors)  # first, as its errors say more
        if not is_intact:
            raise ValueError("its content does not match its checksum")
        return model
    except FileFormatError:
        raise
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise FileFormatError(f"{path} is damaged: {cause[:200]}") from None


def kind_of(model: Any, verb: str) -> str:
    for base in type(model).__mro__:
        if base.__name__ in KINDS and base.__module__.startswith("fastmlp."):
            return base.__name__
    raise ValueError(f"to {verb}, give a model and then a path: one of {', '.join(KINDS)}, not {type(model).__name__}")


def _check_version(description: Any, path: str | os.PathLike[str]) -> None:
    expect("description", description, {"version": int, "kind": str})
    version, kind = description["version"], description["kind"]
    if kind == "Checkpoint":
        raise FileFormatError(f"{path} is the checkpoint of an unfinished run, not a model; resume that run")
    if version != FORMAT_VERSION or kind not in KINDS:
        found = f"a {kind[:40]!r} in format {str(version)[:20]}"
        raise FileFormatError(f"{path} holds {found}, which needs a newer fastmlp than {fastmlp.__version__}")


def _restore(description: dict[str, Any], tensors: dict[str, Array]) -> Any:
    expect("description", description, {"networks": [NETWORK], "facts": dict})
    kind, stored = description["kind"], description["networks"]
    if len(stored) != 1 and not kind.startswith("Tabular"):
        raise ValueError(f"it has {len(stored)} networks instead of one")
    networks = [restore_network(each, f"networks.{number}", tensors) for number, each in enumerate(stored)]
    if kind == "Network":
        return networks[0]
    from fastmlp.estimators.conventions import threads_for  # a plain network needs no scikit-learn

    expect("facts", description["facts"], {"parameters": dict})
    model = getattr(fastmlp, kind).from_parts(Parts(description["facts"], networks, tensors))
    threads_for(model.n_jobs)  # the one setting that predicting reads
    json.dumps(model.to_parts().facts, allow_nan=False)  # what can be loaded can be inspected and saved
    return model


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
        "frozen": [layer for layer in range(len(architecture.activations)) if layer in net.frozen],
    }


@np.errstate(invalid="ignore")  # a signalling NaN is refused like any other
def restore_network(stored: dict[str, Any], prefix: str, tensors: dict[str, Array]) -> Network:
    sizes = stored["sizes"]
    layers = range(len(sizes) - 1)
    weights = [tensors.pop(f"{prefix}.weights.{layer}") for layer in layers]
    # Checked before anything is allocated, so that a small file cannot ask for a large network.
    if [W.shape for W in weights] != [(outputs, inputs) for inputs, outputs in pairwise(sizes)]:
        raise ValueError("its weights do not have the sizes that it states")
    biases = [tensors.pop(f"{prefix}.biases.{layer}") for layer in layers]
    if len({each.dtype for each in (*weights, *biases)}) != 1:
        raise ValueError("its weights and biases are not all of one type")
    net = Network(
        sizes,
        stored["activations"],
        loss=built_in_loss(stored["loss"], tuple(stored["loss_parameters"])),
        init="zeros",
        seed=0,
        dtype=weights[0].dtype,
        input_scale=stored["input_scale"],
    )
    net.weights, net.biases, net.frozen = weights, biases, set(stored["frozen"])
    if f"{prefix}.masks.0" in tensors:
        net.masks = [tensors.pop(f"{prefix}.masks.{layer}").view(np.uint8) != 0 for layer in layers]
    if not net.frozen <= set(layers):
        raise ValueError("it freezes a layer that it does not have")
    limits = np.finfo(net.dtype)
    if not float(limits.smallest_subnormal) <= abs(net.architecture.input_scale) <= float(limits.max):
        raise ValueError(f"its input_scale does not fit {net.dtype}")
    return net
