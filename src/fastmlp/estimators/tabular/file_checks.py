"""Whether the parts of a table model's file fit each other, so that nothing fails or misleads after `load`."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from fastmlp.core.json_forms import expect
from fastmlp.data.tables.dates import ORDERS
from fastmlp.estimators.tabular.ensemble import Group
from fastmlp.features.encoder import Encoder
from fastmlp.model.parts import Parts

COLUMN = {
    "name": str,
    "kind": {"number", "date", "text"},
    "decimal": {None, ".", ","},
    "order": {None, *ORDERS},
    "boolean": bool | None,
    "unit": str | None,
    "percent": bool | None,
}
FACTS = {
    "schema": {"columns": [COLUMN], "header": bool, "target": str | None, "libsvm": dict | None},
    "columns": [str],
    "targets": [str],
    "rows_without_target": int,
    "ensembles": [list],
}
Model = TypeVar("Model", bound=Any)


def checked_model(restore: Callable[[Parts], Model], parts: Parts, classifies: bool) -> Model:
    expect("facts", parts.facts, FACTS)
    model = restore(parts)
    _check_columns(model.schema_, parts.facts["columns"], model.encoder_)
    ensembles = model.ensembles_
    _require(all(ensembles) and (len(ensembles) >= 1 if classifies else len(ensembles) == 1), "ensembles", "targets")
    used = [net for groups in ensembles for group in groups for net in group.networks]
    _require(used == parts.networks, "ensembles", "networks")
    for groups in ensembles:
        _check_ensemble(groups, model.encoder_, classifies)
    if len(model.target_names_) != (len(ensembles) if classifies else len(ensembles[0][0].scale)):
        model.target_names_ = []  # with only some of the names, it is not known whose they are
    return model


def _require(fits: object, what: str, other: str) -> None:
    if not fits:
        raise ValueError(f"its {what} do not fit its {other}")


def _check_columns(schema: dict[str, Any], names: list[str], encoder: Encoder) -> None:
    kinds = {entry["name"]: entry["kind"] for entry in schema["columns"]}
    are_distinct = len(kinds) == len(schema["columns"]) and len(set(names)) == len(names)
    _require(names and are_distinct and set(encoder.used) <= set(names) <= kinds.keys(), "columns", "schema")
    _require(all(kinds[each.column] != "text" for each in encoder.quantities), "numbers", "schema")
    _require(all(kinds[each.column] == "text" for each in encoder.categories), "categories", "schema")
    if (layout := schema.get("libsvm")) is not None:
        expect("libsvm", layout, {"n_features": int, "zero_based": bool})
        _require(layout["n_features"] == len(kinds) - 1, "libsvm features", "schema")


def _check_ensemble(groups: list[Group], encoder: Encoder, classifies: bool) -> None:
    outputs, width = len(groups[0].scale), encoder.width
    _require(math.isclose(sum(group.share for group in groups), 1, rel_tol=1e-6), "shares", "sum of 1")
    for group in groups:
        sources = group.bins.source
        _require(((sources >= 0) & (sources < len(encoder.quantities))).all(), "bins", "columns")
        _require(len(group.scale) == len(group.offset) == outputs, "scales", "outputs")
        _require(not classifies or ((group.scale == 1) & (group.offset == 0)).all(), "scales", "task")
        for net in group.networks:
            _require(net.sizes[0] == max(1, width + len(sources)), "networks' inputs", "columns")
            _require(net.sizes[-1] == outputs, "networks' outputs", "targets")
            _require((net.architecture.activations[-1].name == "softmax") == classifies, "networks", "task")
            _require(net.architecture.input_scale == 1, "networks' input scales", "columns")
