"""For the estimators that do not hold a `Model` yet."""

import json
from typing import Any

from fastmlp.model import storage
from fastmlp.model.migration import migrated
from fastmlp.model.model import Model
from fastmlp.model.network_storage import store_network
from fastmlp.model.parts import Parts
from fastmlp.network import Network


def model_of_parts(source: Any) -> Model:
    parts, tensors = source.to_parts(), {}
    kind = next(base.__name__ for base in type(source).__mro__ if base.__name__ in storage.KINDS)
    stored = store_network(parts.networks[0], "networks.0", tensors)
    stored |= {"sizes": list(parts.networks[0].sizes)}
    stored |= {"activations": [each.name for each in parts.networks[0].architecture.activations]}
    description = json.loads(json.dumps({"version": 1, "kind": kind, "networks": [stored], "facts": parts.facts}))
    return storage.restore(migrated(description, tensors), tensors)


def from_parts(cls: Any, model: Model) -> Any:
    facts = {"parameters": {}, "distortion": 0.0, "loss_curve": model.history.loss} | model.metadata
    if model.head.classifies:
        stored = model.head.to_json()
        facts["classes"] = stored["classes"][0] if "classes" in stored else stored["labels"]
    if model.pixels:
        facts["image_shape"] = model.pixels.shape
    else:
        facts["feature_names"] = model.inputs.to_json({})["columns"]
    networks = model.networks
    if facts.get("out_activation") and model.head.classifies:
        net = model.network
        last = "sigmoid" if model.head.TYPE == "labels" or net.sizes[-1] == 1 else "softmax"
        networks = [
            Network(net.sizes, [*net.architecture.activations[:-1], last], loss="cross_entropy", dtype=net.dtype)
        ]
        networks[0].variables = net.variables
    return cls.from_parts(Parts(facts, networks))
