"""Damage files at random. Each is refused with a `FileFormatError`, or else all that can be done with it works.

`python tests/fuzzing.py SEED CASES` caps its own memory, so it belongs in a process of its own.
"""

import contextlib
import gzip
import io
import itertools
import json
import random
import resource
import struct
import sys
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import safetensors.numpy
from helpers import bars, idx_bytes
from models import RECIPES, answers, fitted

import fastmlp
from fastmlp import FileFormatError
from fastmlp.cli import inspection
from fastmlp.core import tensorfile
from fastmlp.data.pictures.idx import DTYPES, is_idx, read_idx
from fastmlp.data.pictures.sets import PictureSet
from fastmlp.data.tables import ReadOptions
from fastmlp.export.c_file import to_c
from fastmlp.export.onnx_file import to_onnx
from fastmlp.model import load_model, model_of
from fastmlp.training import checkpoints, monitor, stepping
from fastmlp.workflow import write_predictions

SPARE_MEMORY = 2**29
NESTED = json.loads("[" * 400 + "]" * 400)
STRANGE = [
    *(None, True, False, 0, 1, -1, 2, 7, 2**31, 2**63, -(10**400), 0.5, 1e-320, 1e300, float("nan"), float("inf")),
    *(
        "",
        "x",
        "1",
        "\0\n\ud800",
        "y" * 9999,
        "softmax",
        "exp",
        "huber",
        "text",
        "date",
        "weekday",
        "object",
        "U999999999",
    ),
    *([], [[]], [None], [0], [2**40] * 2, ["a", "a"], NESTED, {}, {"number": "nan"}, {"items": [[1, 2]]}),
    *("Network", "ImageClassifier", "MLPClassifier", "MLPRegressor", "TabularClassifier", "TabularRegressor"),
]


def places(node):
    """Every (container, key), with a long list's first items standing for the rest."""
    for key in list(node) if isinstance(node, dict) else range(len(node))[:7] if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key]) if node[key] != NESTED else ()


def damage_description(rng, description):
    found = list(places(description))
    (node, key), (other, other_key) = rng.choice(found), rng.choice(found)
    old, how = node[key], rng.randrange(7)
    if how == 0:
        del node[key]
    elif how == 1:
        node[key] = json.loads(json.dumps(other[other_key]))
    elif how == 2 and isinstance(old, list):
        node[key] = json.loads(json.dumps(rng.choice([old * 2, old[::-1], old[1:], old * 50])))
    elif how <= 3 and isinstance(old, int | float):
        node[key] = rng.choice([old + 1, old - 1, -old, not old])
    else:
        node[key] = json.loads(json.dumps(rng.choice(STRANGE)))


def damage_tensor(rng, tensors):
    name = rng.choice(sorted(tensors))
    old = np.atleast_1d(tensors.pop(name))
    spoiled = old.copy()
    wrong = rng.choice([np.nan, np.inf, -1, 0] if old.dtype.kind == "f" else [-1, 99, 2**40])
    spoiled.reshape(-1)[-1:] = np.array(wrong).astype(old.dtype)
    retyped = np.nan_to_num(old).clip(0, 9).astype(rng.choice(["f2", "f4", "f8", "i8", "u1", "?"]))
    changes = [spoiled, spoiled, retyped, old[1:], old[:0], old.T, old[None], np.r_[old, old], np.zeros(()), None]
    if (new := rng.choice(changes)) is not None:
        tensors[name] = np.array(new, order="C")


def damage_bytes(rng, content, start_length):
    """Mostly near the start, where the sizes are."""
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at, how = rng.randrange(min(rng.choice([start_length, len(content)]), len(content)) or 1), rng.randrange(5)
        if how == 0:
            content[at : at + rng.choice([1, 4, 10**9])] = b""
        elif how == 1:
            content[at:at] = rng.choice([rng.randbytes(3), b"9" * 12, b"\0" * 8])
        else:
            content[at : at + 1] = rng.choice([rng.randbytes(1), b"\xff", b"\0", b"7"])
    return bytes(content)


def rows_for(model):
    """Rows that suit what the file now claims to be."""
    table = model_of(model).table
    if table:
        cells = {"number": [1.5, np.nan], "date": pd.to_datetime(["2020-01-31", None]), "text": ["a", None]}
        return pd.DataFrame({each["name"]: cells[each["kind"]] for each in table.schema["columns"]})
    X = np.ones((2, getattr(model, "network_", model).sizes[0]))
    return pd.DataFrame(X, columns=model.feature_names_in_) if hasattr(model, "feature_names_in_") else X


def use(model, path):
    X = rows_for(model)
    assert len(answers(model, X)) == getattr(model, "predict", model)(X).shape[0] == 2
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())), contextlib.redirect_stderr(io.StringIO()):
        inspection.show(path, as_json=False)
        inspection.show(path, as_json=True)
        if model_of(model).table and model_of(model).table.schema["header"]:
            X.to_csv("rows.csv", index=False, errors="replace")
            write_predictions(load_model(path), "rows.csv", options=ReadOptions(None, ",", "utf-8", True), note=print)
    fastmlp.save(model, "again")
    to_onnx(model, "m.onnx")
    to_c(model, "m.c")


def model_case(rng, originals):
    original, path, how = rng.choice(originals), Path("damaged"), rng.randrange(6)
    description, tensors = tensorfile.read(original)
    if how == 0:
        path.write_bytes(damage_bytes(rng, original.read_bytes(), 1500))
    else:
        del description["checksum"]  # whoever means harm can make it fit
        for _ in range(rng.choice([1, 1, 1, 2])):
            damage_tensor(rng, tensors) if how == 1 and len(tensors) else damage_description(rng, description)
        description["checksum"] = tensorfile.checksum(description, tensors)
        path.write_bytes(safetensors.numpy.save(tensors, {tensorfile.KEY: json.dumps(description)}))
    model = fastmlp.load(path)
    if how == 0:
        X = rows_for(model)
        np.testing.assert_array_equal(answers(model, X), answers(fastmlp.load(original), X))
    return lambda: use(model, path)


def idx_case(rng, bomb):
    content, path = idx_bytes(np.arange(60).reshape(5, 3, 4)), Path("damaged")
    if rng.random() < 0.5:
        shape = [rng.choice([0, 1, 2, 3, 5, 60, 2**10, 2**16, 2**30, 2**32 - 1]) for _ in range(rng.randrange(6))]
        content = struct.pack(f">4B{len(shape)}I", 0, 0, rng.choice(list(DTYPES)), len(shape), *shape) + content[16:]
    plain = damage_bytes(rng, content, 16) if rng.random() < 0.5 else content
    packed = gzip.compress(plain, mtime=0)
    path.write_bytes(rng.choices([plain, packed, damage_bytes(rng, packed, 20), packed + bomb], [9, 9, 9, 1])[0])
    is_idx(path)
    values = read_idx(path)
    return lambda: np.testing.assert_equal(values.astype(DTYPES[plain[2]]).tobytes(), plain[4 + 4 * values.ndim :])


def array_case(rng, originals):
    original = rng.choice(originals)
    path = Path("damaged").with_suffix(original.suffix)
    path.write_bytes(damage_bytes(rng, original.read_bytes(), 200))
    pictures = PictureSet(path).read("train")
    return lambda: np.testing.assert_array_less(2, pictures.images.ndim)


def array_files():
    images, labels = bars(6)
    np.save("images.npy", images)
    np.savez("plain.npz", x=images, y=labels)
    np.savez_compressed("packed.npz", x_train=images, y_train=labels, x_test=images)
    return [Path(name) for name in ("images.npy", "plain.npz", "packed.npz")]


def network_job(path):
    (X, y), net = bars(40), fastmlp.Network([36, 3, 3], loss="cross_entropy", seed=0, input_scale=0.01)
    X, net.masks[0][0, 0], net.frozen = X.reshape(40, 36), False, {1}
    fastmlp.train(net, X, y, batch_size=8, epochs=4, validation=(X, y), keep_best=True, checkpoint=path)
    return net(X)


def picture_job(path):
    model = fastmlp.ImageClassifier("fast", hidden=(3,), epochs=5, distortion=0.5, random_state=0)
    return model.fit(*bars(60), checkpoint=path).predict_proba(bars(9)[0])


def table_job(path):
    X, model = bars(60)[0][:, 0], fastmlp.TabularRegressor("fast", hidden=(3,), epochs=2, random_state=0, n_jobs=1)
    return model.fit(X, X[:, 0], checkpoint=path).predict(X)


def stopped(job):
    """Its checkpoint after 13 steps, and the answers that it ends with."""
    path, steps, take_steps = Path(job.__name__), itertools.count(), stepping.Stepping._call

    def counted(*arguments):
        if next(steps) == 13:
            raise KeyboardInterrupt
        return take_steps(*arguments)

    with (
        mock.patch.multiple(stepping, FIRST_CALL_STEPS=1, CALL_SECONDS=0),
        mock.patch.object(stepping.Stepping, "_call", counted),
        mock.patch.object(monitor, "SNAPSHOT_EVERY", 0),
        contextlib.suppress(KeyboardInterrupt),
    ):
        job(path)
    return job, path, job(None)


def checkpoint_case(rng, originals):
    """An estimator's checkpoint holds its settings, which may be anything, so only `train`'s gets a new checksum."""
    (job, original, expected), path, how = rng.choice(originals), Path("damaged"), rng.randrange(3)
    description, tensors = tensorfile.read(original)
    if is_forged := how and job is network_job:
        del description["checksum"]
    if how == 0:
        path.write_bytes(damage_bytes(rng, original.read_bytes(), 1500))
    else:
        damage_tensor(rng, tensors) if how == 1 else damage_description(rng, description)
        if is_forged:
            description["checksum"] = checkpoints._checksum(description, tensors)
        path.write_bytes(safetensors.numpy.save(tensors, {tensorfile.KEY: json.dumps(description)}))
    try:
        found = job(path)
    except ValueError as error:
        assert path.exists()
        if is_forged:  # it may now be of another run, or of one that diverges
            raise FileFormatError(f"{path}: {str(error)[:300]}") from None
        raise
    return lambda: np.testing.assert_array_equal(*((np.isfinite(found), True) if is_forged else (found, expected)))


def swollen_headers():
    """Small things that parse into large ones, just within and far beyond the limits. Chance never makes these."""
    network = {"activations": [], "loss": "quadratic", "loss_parameters": [], "input_scale": 1, "frozen": []}
    plain = json.dumps({"version": 1, "kind": "Network", "facts": {}, "networks": [network | {"sizes": ["*", 1]}]})
    start, array = (
        json.dumps({"__metadata__": {tensorfile.KEY: plain}})[:-1],
        '{"dtype":"U8","shape":[0],"data_offsets":[0,0]}',
    )
    for item, count in (("1.5,", 1_000_000), ("1.5,", 15_000_000), ("[],", 990_000), (r"[]\u002c", 5_000_000)):
        yield start.replace(r"\"*\",", item * count) + "}"
    for count in (300_000, 900_000):
        yield start + "".join(f',"{number}":{array}' for number in range(count)) + "}"
    yield f'{start},"a":{array.replace("[0]", "[" + "0," * 30_000_000 + "0]")}}}'


def write_header(path, header):
    path.write_bytes(struct.pack("<Q", len(header)) + header.encode())
    return path


def swollen_case(rng, path):
    path.replace("damaged")
    fastmlp.load("damaged")
    raise AssertionError("it was loaded")


def cap_memory():
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + SPARE_MEMORY,) * 2)


def fuzz(seed, cases):
    originals = [Path(str(number)) for number in range(len(RECIPES))]
    for name, path in zip(RECIPES, originals, strict=True):
        fastmlp.save(fitted(name)[0], path)
        use(fastmlp.load(path), path)  # loads the libraries and kernels before the cap
    bomb, outcomes, longest = gzip.compress(bytes(2**24), mtime=0) * 64, Counter(), Counter()
    swollen = [write_header(Path(f"swollen {number}"), header) for number, header in enumerate(swollen_headers())]
    trials = [(swollen_case, number, path) for number, path in enumerate(swollen)]
    checkpoints = [stopped(job) for job in (network_job, picture_job, table_job)]
    materials = {model_case: originals, idx_case: bomb, array_case: array_files()}
    materials[checkpoint_case] = checkpoints + checkpoints[:1] * 3
    trials += [(case, number, on) for number in range(cases) for case, on in materials.items()]
    cap_memory()
    for case, number, material in trials:
        began, name = time.process_time(), f"{case.__name__} {seed}.{number}"
        try:
            outcomes[f"{case.__name__} {outcome(case, random.Random(name), material)}"] += 1
        except Exception as error:
            outcomes["faults"] += 1
            print(name, repr(error)[:300], file=sys.stderr)
        longest[case.__name__] = max(longest[case.__name__], time.process_time() - began)
    print(json.dumps({**outcomes, "longest seconds": longest}))
    return outcomes["faults"] > 0


def outcome(case, rng, material):
    try:
        carry_on = case(rng, material)
    except FileFormatError as error:
        assert "damaged" in str(error) and len(str(error)) < 400  # the file's name
        return "refused"
    carry_on()
    return "accepted"


if __name__ == "__main__":
    warnings.simplefilter("error")
    warnings.filterwarnings("ignore", category=fastmlp.NewDataWarning)  # the rows are made up
    warnings.filterwarnings("ignore", "overflow encountered")  # a scale of 1e300 is absurd, but it is a model
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sys.exit(fuzz(*map(int, sys.argv[1:])))
