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
from fastmlp.model import load_model
from fastmlp.model.storage import ESTIMATORS, FORMAT_VERSION

FOLDER, ROWS = Path(__file__).with_name("saved"), 12
# Each file's name, and the model in `models.py` that it was made from.
SAMPLES = {kind: kind for kind in ("Network", *ESTIMATORS)}
SAMPLES |= {"ImageClassifier-conv": "convolution, mirrored", "TabularRegressor-learned": "every kind of input"}
pytestmark = pytest.mark.filterwarnings("ignore::fastmlp.NewDataWarning")
each_saved_model = pytest.mark.parametrize("path", sorted(FOLDER.glob("*.safetensors")), ids=lambda path: path.stem)


def path_for(kind):
    return FOLDER / f"{kind}-{FORMAT_VERSION}.safetensors"


def rows_of(record):
    """A table's dates are text, as they would be in a file."""
    rows = record["rows"]
    return pd.DataFrame(rows["data"], columns=rows["columns"]) if isinstance(rows, dict) else np.array(rows)


def test_every_kind_has_a_file_in_the_present_format():
    assert [kind for kind in SAMPLES if not path_for(kind).exists()] == []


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
    before, after = load_model(path), load_model(tmp_path / "again")
    assert after.history == before.history
    for key, value in before.metadata.items():
        assert after.metadata[key] == value or after.metadata[key].items() >= value.items()
    rows = rows_of(json.loads(path.with_suffix(".json").read_text()))
    np.testing.assert_array_equal(after.answers(rows), before.answers(rows))
    for old, new in zip(before.networks, after.networks, strict=True):
        assert (new.architecture, new.frozen) == (old.architecture, old.frozen)
        np.testing.assert_array_equal(new.flat_mask, old.flat_mask)
        np.testing.assert_array_equal(new.parameters, old.parameters, strict=True)


def add(kind):
    model, X = fitted(SAMPLES[kind])
    is_table, X = hasattr(X, "columns"), X[:ROWS]
    rows = json.loads(X.to_json(orient="split", index=False, date_format="iso")) if is_table else X.tolist()
    record = {"rows": rows, "answers": answers(model, X).tolist()}
    record |= {"labels": model.predict(X).tolist()} if hasattr(model, "classes_") else {}
    fastmlp.save(model, path_for(kind))
    path_for(kind).with_suffix(".json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    for kind in SAMPLES:
        if not path_for(kind).exists():
            add(kind)
