"""`save` and `load_model`. `docs/model-file.md` describes the format."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from fastmlp.core import tensorfile
from fastmlp.core.arrays import Array
from fastmlp.core.errors import FileFormatError
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.model.heads import Classes, Head, Labels, Numbers
from fastmlp.model.inputs import ModelInputs, RawInputs
from fastmlp.model.members import Member
from fastmlp.model.migration import MIGRATIONS, migrated
from fastmlp.model.model import Model, ModelSource, model_of
from fastmlp.model.network_storage import restore_network, store_network
from fastmlp.model.pixel_inputs import PixelInputs
from fastmlp.model.sequences import LineInputs, Symbols
from fastmlp.model.table_inputs import TableInputs
from fastmlp.training.history import History

FORMAT_VERSION = 2
ESTIMATORS = ("ImageClassifier", "MLPClassifier", "MLPRegressor", "TabularClassifier", "TabularRegressor")
KINDS = ("Model", "Network", *ESTIMATORS)
INPUTS: dict[str, type[ModelInputs]] = {each.TYPE: each for each in (RawInputs, PixelInputs, TableInputs, LineInputs)}
HEADS: dict[str, type[Head]] = {each.TYPE: each for each in (Classes, Labels, Numbers, Symbols)}
HISTORY = {"loss": [NUMBER | None], "validation_loss": [NUMBER | None], "validation_epochs": [int]}


def save(model: ModelSource, path: str | os.PathLike[str]) -> None:
    """Write a model file. An older file at `path` stays whole until the new one is.

    Parameters
    ----------
    model : a `Network`, a fitted estimator or a `Model`.
    path : the file, usually ending in .safetensors.

    Returns
    -------
    None

    Examples
    --------
    >>> import fastmlp
    >>> fastmlp.save(fastmlp.Network([4, 8, 2]), "m.safetensors")
    >>> fastmlp.load("m.safetensors").sizes
    (4, 8, 2)
    """
    if isinstance(model, str | os.PathLike):
        raise ValueError("to save, give a model and then a path")
    tensors: dict[str, Array] = {}
    description = _describe(model_of(model), tensors)
    description["checksum"] = tensorfile.checksum(description, tensors)
    tensorfile.write(Path(path), description, tensors)


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model file, without scikit-learn. Nothing in it is run, and its sizes are checked against its content.

    Parameters
    ----------
    path : a file that `save` wrote, in this release or an earlier one.

    Returns
    -------
    The `Model`. A damaged or foreign file raises `FileFormatError`.

    Examples
    --------
    >>> from fastmlp import Network
    >>> save(Network([4, 8, 2]), "m.safetensors")
    >>> load_model("m.safetensors").network.sizes
    (4, 8, 2)
    """
    description, tensors = tensorfile.read(Path(path))
    with refusing_damage(path):
        _check_version(description, path)
        stated = description.pop("checksum", None)
        is_optional = stated is None and description["version"] == 1
        is_intact = is_optional or stated == tensorfile.checksum(description, tensors)
        model = _restore(migrated(description, tensors), tensors)  # first, as its errors say more
        if not is_intact:
            raise ValueError("it has no checksum" if stated is None else "its content does not match its checksum")
        return model


@contextmanager
def refusing_damage(path: str | os.PathLike[str]) -> Iterator[None]:
    """Whatever goes wrong while a file's content is taken up is the file's fault."""
    try:
        yield
    except FileFormatError:
        raise
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise FileFormatError(f"{path} is damaged: {cause[:200]}") from None


def _check_version(description: Any, path: str | os.PathLike[str]) -> None:
    expect("description", description, {"version": int, "kind": str})
    version = description["version"]
    kind = description["kind"]
    if kind == "Checkpoint":
        raise FileFormatError(f"{path} is the checkpoint of an unfinished run, not a model; resume that run")
    if version not in (*MIGRATIONS, FORMAT_VERSION) or kind not in KINDS:
        found = f"a {kind[:40]!r} in format {str(version)[:20]}"
        raise FileFormatError(f"{path} holds {found}, which needs a newer fastmlp")


def _describe(model: Model, tensors: dict[str, Array]) -> dict[str, Any]:
    if model.kind not in KINDS:
        raise ValueError(f"a model's kind is one of {', '.join(KINDS)}, not {model.kind!r}")
    return {
        "version": FORMAT_VERSION,
        "kind": model.kind,
        "networks": [store_network(net, f"networks.{number}", tensors) for number, net in enumerate(model.networks)],
        "inputs": {"type": model.inputs.TYPE} | model.inputs.to_json(tensors),
        "members": [member.to_json(f"members.{number}", tensors) for number, member in enumerate(model.members)],
        "head": {"type": model.head.TYPE, "targets": list(model.head.targets)} | model.head.to_json(),
        "history": {name: _finite_or_none(getattr(model.history, name)) for name in HISTORY},
        "metadata": model.metadata,
    }


def _restore(description: dict[str, Any], tensors: dict[str, Array]) -> Model:
    form = {
        "networks": [dict],
        "inputs": {"type": set(INPUTS)},
        "members": [{"networks": int}],
        "head": {"type": set(HEADS), "targets": [str]},
        "history": HISTORY,
        "metadata": dict,
    }
    expect("description", description, form)
    inputs = INPUTS[description["inputs"]["type"]].from_json(description["inputs"], tensors)
    head = HEADS[description["head"]["type"]].from_json(description["head"])
    curves: dict[str, Any] = {name: _none_as_nan(description["history"][name]) for name in HISTORY}
    members = _restore_members(description, tensors)
    return Model(inputs, members, head, description["kind"], History(**curves), description["metadata"])


def _restore_members(description: dict[str, Any], tensors: dict[str, Array]) -> list[Member]:
    counts = [member["networks"] for member in description["members"]]
    if sum(counts) != len(description["networks"]) or min(counts, default=0) < 1:
        raise ValueError("its members do not fit its networks")
    stored = enumerate(description["networks"])
    networks = (restore_network(each, f"networks.{number}", tensors) for number, each in stored)
    return [
        Member.from_json(member, list(islice(networks, member["networks"])), f"members.{number}", tensors)
        for number, member in enumerate(description["members"])
    ]


def _finite_or_none(values: list[float]) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values]


def _none_as_nan(values: list[float | None]) -> list[float]:
    return [math.nan if value is None else value for value in values]
