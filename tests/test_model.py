import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import run_python
from models import fitted

import fastmlp
from fastmlp import Network, TabularClassifier, TabularRegressor
from fastmlp.core import tensorfile
from fastmlp.model import Classes, Member, Model, Numbers, RawInputs, load_model, model_of

SAVED = Path(__file__).with_name("saved")
QUICK = {"preset": "fast", "hidden": (8,), "epochs": 10, "random_state": 0}


def rare_events(labels, rows=1500):
    """The first label is rare, and never the likelier one."""
    rng = np.random.default_rng(0)
    X = rng.random((rows, 1))
    return X, np.where(rng.random(rows) < 0.35 * X[:, 0] ** 3, *labels)


def test_every_kind_of_file_opens_and_answers_without_scikit_learn():
    run_python(f"""
        import pathlib, sys
        import numpy as np
        from fastmlp.model import load_model
        from fastmlp.handwriting import open_reader
        open_reader(None)
        for path in pathlib.Path({str(SAVED)!r}).glob("*.safetensors"):
            model = load_model(path)
            model.table or model.predict(np.ones((1, model.network.sizes[0])))
        assert "sklearn" not in sys.modules
    """)


def test_members_are_blended_by_their_shares(tmp_path, rng):
    nets, X = [Network([3, 1], seed=seed) for seed in range(3)], rng.normal(size=(5, 3))
    members = [Member(nets[:2], share=0.25), Member(nets[2:], scale=np.array([2.0]), offset=np.ones(1), share=0.75)]
    fastmlp.save(Model(RawInputs(), members, Numbers(), metadata={"scores": [1.5]}), tmp_path / "m")
    model = fastmlp.load(tmp_path / "m")
    wanted = (nets[0](X) + nets[1](X)) / 8 + 0.75 * (2 * nets[2](X) + 1)
    np.testing.assert_allclose(model.predict(X)[0], wanted[:, 0], 1e-6)
    assert model.metadata == {"scores": [1.5]}


@pytest.mark.parametrize(
    ("inputs", "members", "head", "message"),
    [
        (RawInputs(), [], Numbers(), "members"),
        (RawInputs(), [Member([Network([1, 1])], target=1)], Numbers(), "members"),
        (RawInputs(), [Member([Network([1, 1])], share=0.5)], Numbers(), "shares"),
        (RawInputs(), [Member([Network([1, 1]), Network([2, 1])])], Numbers(), "each other"),
        (RawInputs(["a", "b"]), [Member([Network([1, 1])])], Numbers(), "inputs"),
        (RawInputs(), [Member([Network([1, 2])])], Classes([np.arange(3)]), "classes"),
    ],
)
def test_parts_that_do_not_fit_are_refused(inputs, members, head, message):
    with pytest.raises(ValueError, match=message):
        Model(inputs, members, head)


def test_a_networks_sigmoid_outputs_become_probabilities():
    one, two = (Network([1, outputs], ["sigmoid"], init="zeros") for outputs in (1, 2))
    one.biases, two.biases = [[np.log(3)]], [[0, np.log(3)]]
    np.testing.assert_allclose(model_of(one).answers([[0]])[0], [[0.25, 0.75]], 1e-6)
    np.testing.assert_allclose(model_of(two).answers([[0]])[0], [[0.4, 0.6]], 1e-6)


def test_the_checksum_is_optional_in_format_1_only(tmp_path):
    fastmlp.save(Network([1, 1]), tmp_path / "new")
    for source, name in ((SAVED / "Network-1.safetensors", "old"), (tmp_path / "new", "new")):
        description, tensors = tensorfile.read(source)
        del description["checksum"]
        tensorfile.write(tmp_path / name, description, tensors)
    assert load_model(tmp_path / "old").network.sizes == (4, 5, 3)
    with pytest.raises(fastmlp.FileFormatError, match="no checksum"):
        load_model(tmp_path / "new")


def test_logits_that_were_asked_for_in_format_1_are_still_given(tmp_path):
    description, tensors = tensorfile.read(SAVED / "MLPClassifier-1.safetensors")
    description["facts"]["out_activation"] = "identity"
    del description["checksum"]
    tensorfile.write(tmp_path / "m", description, tensors)
    usual, X = fastmlp.load(SAVED / "MLPClassifier-1.safetensors"), np.eye(4)
    logits = usual.hidden_activations(X)[-1] @ usual.coefs_[-1] + usual.intercepts_[-1]
    np.testing.assert_allclose(fastmlp.load(tmp_path / "m").predict_proba(X), logits, 1e-9)


@pytest.mark.parametrize("labels", [(1, 0), ("yes", "no"), ("fraud", "ok")])
def test_a_threshold_flags_the_rare_class_and_is_saved(labels, tmp_path):
    X, y = rare_events(labels)
    model = TabularClassifier(**QUICK, threshold=0.15).fit(X, y)
    assert model.positive_class_ == labels[0]
    flagged = model.predict_proba(X)[:, model.classes_.tolist().index(labels[0])] >= 0.15
    assert 0.1 < flagged.mean() < 0.5
    fastmlp.save(model, tmp_path / "m")
    for predicted in (
        model.predict(X),
        fastmlp.load(tmp_path / "m").predict(X),
        *load_model(tmp_path / "m").predict(X),
    ):
        np.testing.assert_array_equal(predicted == labels[0], flagged)
    assert set(fastmlp.load(tmp_path / "m").set_params(threshold=None).predict(X)) == {labels[1]}


def test_an_estimator_takes_the_threshold_of_its_model(tmp_path):
    model, X = fitted("threshold")
    fastmlp.save(model.model_.with_threshold(0.9), tmp_path / "m")
    loaded = fastmlp.load(tmp_path / "m")
    assert loaded.threshold == 0.9
    np.testing.assert_array_equal(loaded.predict(X), load_model(tmp_path / "m").predict(X)[0])


@pytest.mark.parametrize(
    ("threshold", "classes", "message"),
    [(20, 2, "such as 0.2, not 20"), ("0.2", 2, "probability"), (0.2, 3, "two classes, but there are 3")],
)
def test_a_wrong_threshold_is_refused_before_training(threshold, classes, message):
    with pytest.raises(ValueError, match=message):
        TabularClassifier(threshold=threshold, epochs=10**9).fit(np.arange(30)[:, None], np.arange(30) % classes)


def test_class_weights_even_out_a_rare_class():
    X, y = rare_events(("fraud", "ok"))
    caught = TabularClassifier(**QUICK, class_weight="balanced").fit(X, y).predict(X)[y == "fraud"] == "fraud"
    assert caught.mean() > 0.6


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([10**17 + 1, 10**17 + 2, None], dtype="Int64"),
        [10**17 + 1, 10**17 + 2, None],
        pd.Series(["1.1", "1.10", None]),
        ["NA", "007", None],
        pd.Series([True, False, None], dtype="boolean"),
    ],
)
def test_labels_stay_as_typed(labels):
    y = pd.concat([labels] * 20) if isinstance(labels, pd.Series) else labels * 20
    predicted = TabularClassifier(**QUICK).fit(np.arange(60)[:, None] % 3, y).predict([[0], [1]])
    assert list(map(repr, predicted.tolist())) == [repr(np.asarray(label).item()) for label in list(labels)[:2]]


def test_an_assignment_is_followed_or_refused(tmp_path):
    model, X = copy.deepcopy(fitted("TabularClassifier"))
    chosen = model.predict_proba(X).argmax(axis=1)
    model.classes_ = np.arange(len(model.classes_))
    fastmlp.save(model, tmp_path / "m")
    for each in (model, fastmlp.load(tmp_path / "m"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(each.predict(X), chosen)
    with pytest.raises(ValueError, match="classes"):
        model.classes_ = ["too", "few"]
    for name in ("networks_", "history_", "left_out_", "n_features_in_", "feature_names_in_"):
        with pytest.raises(AttributeError, match=name):
            setattr(model, name, getattr(model, name))
    with pytest.raises(ValueError, match="predicts numbers"):
        TabularRegressor().model_ = model.model_
