"""Files from earlier releases must open whole and answer the same. Never change or remake one.

`python tests/test_saved_models.py` adds those that the present format version lacks.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from models import answers, assert_agree, fitted

import fastmlp
from fastmlp.core import tensorfile
from fastmlp.model.storage import FORMAT_VERSION, KINDS

FOLDER, ROWS = Path(__file__).with_name("saved"), 12
each_saved_model = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.safetensors")), ids=lambda path: path.stem)


def path_for(kind):
    return FOLDER / f"{kind}-{FORMAT_VERSION}.safetensors"


def rows_of(record):
    """A table's dates are text, as they would be in a file."""
    rows = record["rows"]
    return pd.DataFrame(rows["data"], columns=rows["columns"]) if isinstance(rows, dict) else np.array(rows)


def assert_holds(new, old):
    """A later release may add keys."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


def test_every_kind_has_a_file_in_the_present_format():
    assert [kind for kind in KINDS if not path_for(kind).exists()] == []


@each_saved_model
def test_it_predicts_the_same(path):
    model, record = fastmlp.load(path), json.loads(path.with_suffix(".json").read_text())
    assert type(model).__name__ == path.stem.split("-")[0]
    assert_agree(answers(model, rows_of(record)), np.array(record["answers"]))
    if "labels" in record:
        assert model.predict(rows_of(record)).tolist() == record["labels"]


@each_saved_model
def test_saving_it_again_loses_nothing(path, tmp_path):
    fastmlp.save(fastmlp.load(path), tmp_path / "again")
    (old, old_arrays), (new, new_arrays) = tensorfile.read(path), tensorfile.read(tmp_path / "again")
    assert_holds(new, {key: old[key] for key in ("kind", "networks", "facts")})
    for name, array in old_arrays.items():
        np.testing.assert_array_equal(new_arrays[name], array, strict=True)


def add(kind):
    model, X = fitted(kind)
    is_table, X = hasattr(X, "columns"), X[:ROWS]
    rows = json.loads(X.to_json(orient="split", index=False, date_format="iso")) if is_table else X.tolist()
    record = {"rows": rows, "answers": answers(model, X).tolist()}
    record |= {"labels": model.predict(X).tolist()} if hasattr(model, "classes_") else {}
    fastmlp.save(model, path_for(kind))
    path_for(kind).with_suffix(".json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    for kind in KINDS:
        if not path_for(kind).exists():
            add(kind)
