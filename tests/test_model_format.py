"""`docs/model-file.md` is enough to write another reader: this one uses nothing of fastmlp's."""

import json
import zlib
from itertools import count

import numpy as np
import pandas as pd
import pytest
import scipy.signal
import scipy.special
from models import RECIPES, answers, as_days, assert_agree, fitted
from safetensors import safe_open

import fastmlp

pytestmark = pytest.mark.filterwarnings("ignore::fastmlp.model.NewDataWarning")

ACTIVATIONS = {
    "identity": lambda z: z,
    "relu": lambda z: z.clip(0),
    "tanh": np.tanh,
    "exp": np.exp,
    "sigmoid": scipy.special.expit,
    "silu": lambda z: z * scipy.special.expit(z),
    "softmax": lambda z: scipy.special.softmax(z, axis=1),
}
CYCLES = {
    None: lambda d: d,
    "weekday": lambda d: (d + 3) % 7,
    "season": lambda d: d % 365.2425,
    "time of day": lambda d: d % 1,
}


def convolved(layer, W, a):
    assert (layer["padding"], layer["stride"]) == ("same", 1)
    border = W.shape[1] // 2
    a = np.pad(a, [(0, 0), (border, border), (border, border), (0, 0)])
    z = np.concatenate([scipy.signal.correlate(a, each[None], "valid") for each in W], axis=-1)
    pool = layer["pool"]
    windows = np.lib.stride_tricks.sliding_window_view(z, (pool, pool), axis=(1, 2))
    return windows[:, ::pool, ::pool].max(axis=(-2, -1))


def outputs(description, arrays, number, X):
    network = description["networks"][number]
    a = X.reshape(len(X), *network["input_shape"]) * network["input_scale"]
    for place, layer in enumerate(network["layers"]):
        roles = ("weights", "biases", "scales", "means", "variances")
        W, b, scales, means, variances = (arrays.get(f"networks.{number}.{role}.{place}") for role in roles)
        z = convolved(layer, W, a) if layer["type"] == "conv" else a.reshape(len(a), -1) @ W.T
        if layer.get("normalize"):
            z = scales * (z - means) / np.sqrt(variances + 1e-5)
        a = ACTIVATIONS[layer["activation"]](z + b)
    return a


class TableReader:
    def __init__(self, encoder, arrays, frame):
        self.encoder, self.arrays, self.frame = encoder, arrays, frame.replace(["", "NA"], None)
        self.codes = [self.codes_of(name, levels) for name, levels, _, _ in encoder["categories"]]
        self.z, self.excess, self.flags = [], [], []
        for quantity, limits in zip(encoder["quantities"], encoder["limits"], strict=True):
            self.add_quantity(*quantity, *limits)
        self.z = np.column_stack([*self.z, self.learned()])

    def codes_of(self, name, levels):
        cells = self.frame[name].map(
            lambda cell: float(np.float32(cell)) if isinstance(cell, float) and cell % 1 else cell
        )
        return np.array([levels.index(cell) if cell in levels else len(levels) + pd.isna(cell) for cell in cells])

    def add_quantity(self, name, cycle, median, spread, flags_missing, low, high, period):
        values = as_days(self.frame[name]).astype(float)
        z = inside = ((CYCLES[cycle](values) - median) / spread).fillna(0).to_numpy()
        while period and (inside > high).any():
            inside = inside - period * (inside > high)
        while period and (below := (z < low) & (inside < low)).any():
            inside = inside + period * below
        self.z.append(inside.clip(low, high))
        self.excess.append(z - self.z[-1])
        self.flags += [values.isna()] * flags_missing

    def learned(self):
        learned = np.tile(np.array(self.encoder["offsets"], float), (len(self.frame), 1))
        for number, lookup in enumerate(self.encoder["lookups"]):
            rows, *second = (self.codes[place] for place in lookup["categories"])
            if second:
                keys = self.arrays[f"inputs.lookups.{number}.keys"].tolist()
                wanted = rows * (len(self.encoder["categories"][lookup["categories"][1]][1]) + 2) + second[0]
                rows = [keys.index(key) if key in keys else -1 for key in wanted]
            learned[:, lookup["outputs"]] += self.arrays[f"inputs.lookups.{number}.table"][rows]
        for number, words in enumerate(self.encoder["words"]):
            texts = self.frame[words["column"]].fillna("").str.lower().str.replace("\t", " ").str.replace("\u0307", "")
            holds = np.array([[term in f" {text} " for term in words["terms"]] for text in texts])
            holds = holds * self.arrays[f"inputs.words.{number}.rarities"]
            norms = np.linalg.norm(holds, axis=1, keepdims=True).clip(1e-9)
            learned[:, words["outputs"]] += holds @ self.arrays[f"inputs.words.{number}.table"] / norms
        return learned

    def inputs(self, member):
        z, parts = self.z, self.flags.copy()
        if f"members.{member}.bins.source" in self.arrays:
            fields = ("source", "start", "rise", "end", "fall", "gain", "centre")
            source, start, rise, end, fall, gain, centre = (self.arrays[f"members.{member}.bins.{f}"] for f in fields)
            heights = np.minimum((z[:, source] - start) * rise, (end - z[:, source]) * fall)
            parts.append(heights.clip(0, 1) * gain - centre)
        for codes, category, own in zip(
            self.codes, self.encoder["categories"], self.encoder["own_inputs"], strict=True
        ):
            _, levels, has_other, has_missing = category
            parts += [codes == level for level in range(own)]
            parts += [(own <= codes) & (codes <= len(levels)) & has_other, (codes > len(levels)) & has_missing]
        return np.column_stack([z if self.encoder["linear"] else z / np.sqrt(1 + (z / 3) ** 2), *parts])

    def with_trend(self, y):
        if not self.encoder["trend"]:
            return y
        names = ("reach", "growth", "rising", "falling")
        reach, growth, rising, falling = (self.arrays[f"inputs.trend.{name}"] for name in names)
        e = np.column_stack(self.excess)[:, self.encoder["trend"]].clip(-reach, reach)
        return y * np.exp((e @ growth).clip(-10, 10)) + e.clip(0) @ rising + e.clip(max=0) @ falling


def views(inputs, X):
    if inputs["type"] == "raw":
        return [X]
    is_inverted = inputs["light_background"] and not inputs["colour"] and inputs["low"] >= 0
    X = inputs["high"] - X.astype(float) if is_inverted else X
    return [X, X[:, :, ::-1]] if inputs["mirror"] else [X]


def meaning(head, y):
    if head["type"] == "numbers":
        return np.where(head["never_negative"] or False, y.clip(0), y)
    if head["type"] == "classes" and y.shape[1] == 1:
        return np.hstack([1 - y, y])
    return y / y.sum(axis=1, keepdims=True) if head.get("normalize") else y


def read_answers(description, arrays, X):
    inputs, numbers, ensembles = description["inputs"], count(), {}
    table = TableReader(inputs["encoder"], arrays, X) if inputs["type"] == "table" else None
    for place, member in enumerate(description["members"]):
        rows = [table.inputs(place)] if table else views(inputs, X)
        networks = [next(numbers) for _ in range(member["networks"])]
        mean = np.mean([outputs(description, arrays, number, view) for number in networks for view in rows], axis=0)
        answer = mean * member["scale"] + member["offset"] if member["scale"] else mean
        ensembles[member["target"]] = ensembles.get(member["target"], 0) + member["share"] * answer
    return np.hstack([meaning(description["head"], table.with_trend(y) if table else y) for y in ensembles.values()])


@pytest.mark.parametrize("name", RECIPES)
def test_the_documented_format_gives_the_models_answers(name, tmp_path):
    model, X = fitted(name)
    fastmlp.save(model, tmp_path / "m")
    with safe_open(tmp_path / "m", "numpy") as file:
        description = json.loads(file.metadata()["fastmlp"])
        arrays = {name: file.get_tensor(name) for name in sorted(file.keys())}
    checksum = description.pop("checksum")
    assert checksum == zlib.crc32(json.dumps(description).encode() + b"".join(map(np.ndarray.tobytes, arrays.values())))
    rows = pd.DataFrame(X, columns=description["inputs"]["columns"]) if name == "array as a table" else X
    assert_agree(read_answers(description, arrays, rows), answers(model, X))
    np.testing.assert_array_equal(answers(fastmlp.load(tmp_path / "m"), X), answers(model, X), strict=True)
