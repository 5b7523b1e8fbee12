"""`docs/model-file.md` is enough to write another reader: this one uses nothing of fastmlp's."""

import json
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.special
from safetensors import safe_open

FOLDER = Path(__file__).with_name("saved")
ACTIVATIONS = {
    "identity": lambda z: z,
    "relu": lambda z: z.clip(0),
    "tanh": np.tanh,
    "exp": np.exp,
    "silu": lambda z: z * scipy.special.expit(z),
    "softmax": lambda z: scipy.special.softmax(z, axis=1),
}
CYCLES = {
    None: lambda d: d,
    "weekday": lambda d: (d + 3) % 7,
    "season": lambda d: d % 365.2425,
    "time of day": lambda d: d % 1,
}


def outputs(description, arrays, number, X):
    network = description["networks"][number]
    a = X * network["input_scale"]
    for layer, name in enumerate(network["activations"]):
        W, b = (arrays[f"networks.{number}.{part}.{layer}"] for part in ("weights", "biases"))
        a = ACTIVATIONS[name](a @ W.T + b)
    return a


def quantities_and_flags(facts, table):
    dates = {each["name"] for each in facts["schema"]["columns"] if each["kind"] == "date"}
    z, flags = [], []
    for name, cycle, median, spread, flags_missing in facts["encoder"]["quantities"]:
        values = (
            (pd.to_datetime(table[name]) - pd.Timestamp(0)) / pd.Timedelta(days=1) if name in dates else table[name]
        )
        z.append(((CYCLES[cycle](values.astype(float)) - median) / spread).fillna(0))
        flags += [values.isna()] * flags_missing
    return np.column_stack(z), flags


def one_hots(facts, table):
    for name, levels, has_other, has_missing in facts["encoder"]["categories"]:
        yield from (table[name] == level for level in levels)
        yield table[name].notna() & ~table[name].isin(levels) & has_other
        yield table[name].isna() & has_missing


def group_answers(description, arrays, table):
    facts = description["facts"]
    z, flags = quantities_and_flags(facts, table)
    for group in facts["ensembles"][0]:
        first, fields = group["first_network"], ("source", "start", "rise", "end", "fall", "gain", "centre")
        source, start, rise, end, fall, gain, centre = (arrays[f"bins.{first}.{field}"] for field in fields)
        bins = np.minimum((z[:, source] - start) * rise, (end - z[:, source]) * fall).clip(0, 1) * gain - centre
        X = np.column_stack([z / np.sqrt(1 + (z / 3) ** 2), *flags, bins, *one_hots(facts, table)])
        mean = np.mean([outputs(description, arrays, first + each, X) for each in range(group["networks"])], axis=0)
        yield (mean * group["scale"] + group["offset"]) * group["share"]


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*-1.safetensors")), ids=lambda path: path.stem)
def test_the_documented_format_gives_the_recorded_answers(path):
    with safe_open(path, "numpy") as file:
        description = json.loads(file.metadata()["fastmlp"])
        arrays = {name: file.get_tensor(name) for name in sorted(file.keys())}
    checksum = description.pop("checksum")
    assert checksum == zlib.crc32(json.dumps(description).encode() + b"".join(map(np.ndarray.tobytes, arrays.values())))
    record = json.loads(path.with_suffix(".json").read_text())
    if description["kind"].startswith("Tabular"):
        got = sum(group_answers(description, arrays, pd.DataFrame(**record["rows"])))
    else:
        got = outputs(description, arrays, 0, np.reshape(record["rows"], (len(record["rows"]), -1)))
    np.testing.assert_allclose(got, record["answers"], rtol=1e-5, atol=1e-5)
