"""An encoder as JSON and arrays. Reading checks that the parts fit, so that nothing fails or misleads later."""

from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.features.categories import Categories
from fastmlp.features.encoder import Encoder, Trend
from fastmlp.features.lookups import Lookup
from fastmlp.features.numbers import CYCLES, LARGEST, Quantity
from fastmlp.features.profile import MARKED_SHARES, Profile
from fastmlp.features.words import MAX_TERM, Words

PREFIX = "inputs"
STORED = {
    "quantities": [(str, {None, *CYCLES}, NUMBER, NUMBER, bool)],
    "categories": [(str, [str | float], bool, bool)],
    "left_out": {str: str},
    "limits": [(NUMBER, NUMBER, NUMBER)],
    "own_inputs": [int],
    "lookups": [{"categories": [int], "outputs": [int]}],
    "words": [{"column": str, "terms": [str], "outputs": [int]}],
    "offsets": [NUMBER],
    "trend": [int],
    "linear": bool,
    "notes": [str],
}
# What an encoder lacks that has learned nothing from a target. All encoders of format 1 are such.
LEARNED_LISTS = "limits", "own_inputs", "lookups", "words", "offsets", "trend", "notes"
UNLEARNED: dict[str, Any] = {"linear": False, **{key: [] for key in LEARNED_LISTS}}


def store_encoder(encoder: Encoder, tensors: dict[str, Array]) -> dict[str, Any]:
    """Its arrays are added to `tensors`."""
    arrays = {}
    for number, lookup in enumerate(encoder.lookups):
        arrays[f"lookups.{number}.keys"] = lookup.keys
        arrays[f"lookups.{number}.table"] = lookup.table
    for number, words in enumerate(encoder.words):
        arrays[f"words.{number}.rarities"] = words.rarities
        arrays[f"words.{number}.table"] = words.table
    if encoder.trend:
        arrays |= {f"trend.{name}": getattr(encoder.trend, name) for name in Trend._fields[1:]}
    if encoder.profile:
        arrays |= {f"profile.{name}": values for name, values in encoder.profile._asdict().items()}
    tensors |= {f"{PREFIX}.{name}": np.ascontiguousarray(values) for name, values in arrays.items() if values.size}
    return {
        "quantities": [list(each[:5]) for each in encoder.quantities],
        "categories": [[each.column, each.levels, each.has_other, each.has_missing] for each in encoder.categories],
        "left_out": encoder.left_out,
        "limits": [list(each[5:]) for each in encoder.quantities],
        "own_inputs": [each.own_inputs for each in encoder.categories],
        "lookups": [
            {"categories": list(each.categories), "outputs": each.outputs.tolist()} for each in encoder.lookups
        ],
        "words": [
            {"column": each.column, "terms": each.terms, "outputs": each.outputs.tolist()} for each in encoder.words
        ],
        "offsets": encoder.offsets.tolist(),
        "trend": encoder.trend.source.tolist() if encoder.trend else [],
        "linear": encoder.linear,
        "notes": list(encoder.notes),
    }


def restore_encoder(stored: dict[str, Any], tensors: dict[str, Array]) -> Encoder:
    """Its arrays are taken out of `tensors`."""
    expect("encoder", stored, dict)
    stored = UNLEARNED | stored
    expect("encoder", stored, STORED)
    arrays = _Arrays(tensors)
    quantities = _quantities(stored)
    categories = _categories(stored)
    _require(all(abs(offset) <= LARGEST for offset in stored["offsets"]), "offsets")
    learned = len(stored["offsets"])
    lookups = [_lookup(arrays, number, each, categories, learned) for number, each in enumerate(stored["lookups"])]
    words = [_words(arrays, number, each, learned) for number, each in enumerate(stored["words"])]
    measured = {each.column for each in quantities}
    used = measured | {each.column for each in categories} | {each.column for each in words}
    return Encoder(
        quantities,
        categories,
        stored["left_out"],
        _profile(arrays, len(used), len(measured), len(categories)),
        lookups,
        words,
        np.array(stored["offsets"], np.float32),
        _trend(arrays, stored["trend"], len(quantities)),
        stored["linear"],
        stored["notes"],
    )


class _Arrays:
    def __init__(self, tensors: dict[str, Array]) -> None:
        self.tensors = tensors

    def shape(self, name: str) -> tuple[int, ...]:
        """An empty array is not stored."""
        return self.tensors.get(f"{PREFIX}.{name}", np.empty(0)).shape or (0,)

    def take(self, name: str, dtype: Any, *shape: int) -> Array:
        if 0 in shape:
            return np.empty(shape, dtype)
        values = self.tensors.pop(f"{PREFIX}.{name}", np.empty(0))
        _require(values.dtype == dtype and values.shape == shape and np.isfinite(values).all(), name)
        return values


def _require(fits: object, what: str) -> None:
    if not fits:
        raise ValueError(f"its encoder's {what} cannot be right")


def _quantities(stored: dict[str, Any]) -> list[Quantity]:
    limits = stored["limits"] or [(-LARGEST, LARGEST, 0)] * len(stored["quantities"])
    _require(len(limits) == len(stored["quantities"]), "limits")
    found = []
    for (column, cycle, median, spread, flags), (low, high, period) in zip(stored["quantities"], limits, strict=True):
        if not spread > 0:
            raise ValueError("a column's spread is not above 0")
        _require(-LARGEST <= low <= high <= LARGEST and (period == 0 or 1e-6 < period < 1e6), "limits")
        found.append(Quantity(column, cycle, float(median), float(spread), flags, low, high, period))
    return found


def _categories(stored: dict[str, Any]) -> list[Categories]:
    owns = stored["own_inputs"] or [len(levels) for _, levels, _, _ in stored["categories"]]
    _require(len(owns) == len(stored["categories"]), "levels")
    found = []
    for (column, levels, has_other, has_missing), own in zip(stored["categories"], owns, strict=True):
        _require(0 <= own <= len(levels) and len(set(map(type, levels))) <= 1, "levels")
        found.append(Categories(column, levels, has_other, has_missing, own))
    return found


def _places(places: list[int], count: int, what: str) -> Array:
    _require(places and len(set(places)) == len(places) and all(0 <= place < count for place in places), what)
    return np.array(places, np.int64)


def _lookup(arrays: _Arrays, number: int, stored: dict[str, Any], categories: list[Categories], learned: int) -> Lookup:
    name = f"lookups.{number}"
    places = _places(stored["categories"], len(categories), "lookups").tolist()
    outputs = _places(stored["outputs"], learned, "lookups")
    keys = arrays.take(f"{name}.keys", np.int64, arrays.shape(f"{name}.keys")[0])
    _require(len(places) == (2 if len(keys) else 1) and (keys[1:] > keys[:-1]).all(), "lookups")
    rows = len(keys) + 1 if len(keys) else categories[places[0]].n_codes
    return Lookup(tuple(places), keys, arrays.take(f"{name}.table", np.float32, rows, len(outputs)), outputs)


def _words(arrays: _Arrays, number: int, stored: dict[str, Any], learned: int) -> Words:
    terms = stored["terms"]
    outputs = _places(stored["outputs"], learned, "words")
    rarities = arrays.take(f"words.{number}.rarities", np.float32, len(terms))
    _require(all(0 < len(term) <= MAX_TERM for term in terms) and ((rarities > 0.1) & (rarities < 1e3)).all(), "words")
    table = arrays.take(f"words.{number}.table", np.float32, len(terms), len(outputs))
    return Words(stored["column"], terms, rarities, table, outputs)


def _trend(arrays: _Arrays, sources: list[int], quantities: int) -> Trend | None:
    if not sources:
        return None
    source = _places(sources, quantities, "trend")
    reach = arrays.take("trend.reach", np.float64, len(source))
    targets = arrays.shape("trend.rising")[-1]
    _require(targets and (reach >= 0).all(), "trend")
    slopes = [arrays.take(f"trend.{name}", np.float64, len(source), targets) for name in Trend._fields[2:]]
    return Trend(source, reach, *slopes)


def _profile(arrays: _Arrays, used: int, measured: int, categories: int) -> Profile | None:
    if arrays.shape("profile.rows") == (0,):
        return None
    marks = measured, len(MARKED_SHARES)
    shapes = zip(Profile._fields, [(1,), (used,), (categories,), (measured, 2), marks, marks, marks], strict=True)
    profile = Profile(*(arrays.take(f"profile.{name}", np.float64, *shape) for name, shape in shapes))
    shares = np.concatenate([profile.missing, profile.unknown, profile.below.ravel(), profile.above.ravel()])
    _require(profile.rows[0] >= 1 and ((shares >= 0) & (shares <= 1)).all(), "profile")
    return profile
