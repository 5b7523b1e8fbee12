"""The one place where an older model file's content becomes that of the present format."""

from collections.abc import Callable
from typing import Any

from fastmlp.core.arrays import Array
from fastmlp.core.json_forms import expect
from fastmlp.features.pixels import ImageSpec

Description = dict[str, Any]
BIN_ARRAYS = ("source", "start", "rise", "end", "fall", "gain", "centre")


def migrated(description: Description, tensors: dict[str, Array]) -> Description:
    """The description in the present format. The arrays are renamed in place."""
    while description["version"] in MIGRATIONS:
        description = MIGRATIONS[description["version"]](description, tensors)
    return description


def _from_format_1(old: Description, tensors: dict[str, Array]) -> Description:
    """Format 1 had no model: each estimator kept its own `facts` beside the networks."""
    expect("description", old, {"networks": [{"sizes": [int], "activations": [str]}], "facts": dict})
    kind = old["kind"]
    facts = old["facts"]
    new = {
        "version": 2,
        "kind": kind,
        "networks": [_network(each) for each in old["networks"]],
        "inputs": {"type": "raw", "columns": []},
        "members": [{"networks": 1, "scale": [], "offset": [], "share": 1.0, "target": 0}],
        "head": _numbers([]),
        "history": _history([], []),
        "metadata": {},
    }
    if kind == "Network":
        return new | {"head": _network_head(old["networks"][0], tensors)}
    expect("facts", facts, {"parameters": dict})
    if kind == "ImageClassifier":
        return new | _picture_parts(facts, old["networks"][0]["input_scale"])
    if kind in ("MLPClassifier", "MLPRegressor"):
        return new | _mlp_parts(facts, new["networks"][0], kind == "MLPClassifier")
    return new | _table_parts(facts, tensors, kind == "TabularClassifier")


def _network(old: Description) -> Description:
    inputs, *units = old["sizes"]
    if len(units) != len(old["activations"]):
        raise ValueError("its layers do not have one activation each")
    pairs = zip(units, old["activations"], strict=True)
    layers = [{"type": "dense", "units": size, "activation": activation} for size, activation in pairs]
    kept = {name: old.get(name) for name in ("loss", "loss_parameters", "input_scale", "frozen")}
    return {"input_shape": [inputs], "layers": layers} | kept


def _network_head(old: Description, tensors: dict[str, Array]) -> Description:
    if old["activations"][-1] not in ("softmax", "sigmoid"):
        return _numbers([])
    outputs = len(tensors[f"networks.0.biases.{len(old['activations']) - 1}"])
    return _classes([{"dtype": "int64", "values": list(range(max(2, outputs)))}], [], normalize=True)


def _picture_parts(facts: Description, input_scale: float) -> Description:
    spec = ImageSpec.of_scale(facts["image_shape"], input_scale)
    return {
        "inputs": {"type": "pixels"} | spec.to_json(),
        "head": _classes([facts["classes"]], [], normalize=True),
        "history": _history(facts["loss_curve"], []),
        "metadata": {"parameters": facts["parameters"], "distortion": facts["distortion"]},
    }


def _mlp_parts(facts: Description, network: Description, classifies: bool) -> Description:
    """An assigned `out_activation` is written into `network`, which then answers as the estimator did."""
    last = network["layers"][-1]
    head = _numbers([])
    if classifies and last["activation"] == "sigmoid" and last["units"] > 1:
        head = {"type": "labels", "targets": [], "labels": facts["classes"]}
    elif classifies:
        head = _classes([facts["classes"]], [])
    if facts.get("out_activation"):
        last["activation"] = facts["out_activation"].replace("logistic", "sigmoid")
        network |= {"loss": "quadratic", "loss_parameters": []}
    records = facts["records"]
    kept = ("parameters", "records", "out_activation", "sparse_labels")
    return {
        "inputs": {"type": "raw", "columns": facts["feature_names"]},
        "head": head,
        "history": _history(_finite(records.get("loss_curve_")), _finite(records.get("validation_loss_curve_"))),
        "metadata": {name: facts[name] for name in kept if name in facts},
    }


def _finite(curve: list[Any] | None) -> list[Any]:
    """Format 1 wrote infinity and NaN as objects."""
    return [value for value in curve or [] if not isinstance(value, dict)]


def _table_parts(facts: Description, tensors: dict[str, Array], classifies: bool) -> Description:
    members: list[Description] = []
    for target, groups in enumerate(facts["ensembles"]):
        for group in groups:
            for name in BIN_ARRAYS:
                tensors[f"members.{len(members)}.bins.{name}"] = tensors.pop(f"bins.{group['first_network']}.{name}")
            members.append({name: group[name] for name in ("networks", "scale", "offset", "share")})
            members[-1]["target"] = target
    count = len(facts["ensembles"]) if classifies else len(members[0]["scale"])
    # With only some of the names, it is not known whose they are.
    targets = facts["targets"] if len(facts["targets"]) == count else []
    return {
        "inputs": {"type": "table"} | {name: facts[name] for name in ("schema", "columns", "encoder")},
        "members": members,
        "head": _classes(facts["classes"], targets) if classifies else _numbers(targets),
        "history": facts["history"],
        "metadata": {name: facts[name] for name in ("parameters", "rows_without_target")},
    }


def _classes(classes: list[Description], targets: list[str], normalize: bool = False) -> Description:
    decision = {"normalize": normalize, "threshold": None, "positive": 1}
    return {"type": "classes", "targets": targets, "classes": classes} | decision


def _numbers(targets: list[str]) -> Description:
    return {"type": "numbers", "targets": targets, "never_negative": []}


def _history(loss: list[float], validation_loss: list[float]) -> Description:
    epochs = list(range(1, len(validation_loss) + 1))
    return {"loss": loss, "validation_loss": validation_loss, "validation_epochs": epochs}


MIGRATIONS: dict[int, Callable[[Description, dict[str, Array]], Description]] = {1: _from_format_1}
