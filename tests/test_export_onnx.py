import copy
import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from conv_problems import random_conv_problem
from helpers import random_problem
from models import OWN_ACTIVATIONS, RECIPES, answers, as_days, assert_agree, fitted, line_reader, respelled_rows

import fastmlp
from fastmlp.export.onnx_file import to_onnx
from fastmlp.formulas.activations import ACTIVATIONS
from fastmlp.handwriting import open_reader

pytestmark = pytest.mark.filterwarnings("ignore::fastmlp.model.NewDataWarning")  # odd rows are the point here


@pytest.fixture
def session_of(tmp_path):
    def open_exported(model):
        to_onnx(model, tmp_path / "m.onnx")
        onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        return onnxruntime.InferenceSession(tmp_path / "m.onnx", options)

    return open_exported


def run(session, X):
    def fed(port):
        values = X if port.name == "X" else as_days(X[port.name])
        if port.type == "tensor(string)":
            return values.fillna("").to_numpy(object)
        return np.asarray(values, np.float32 if port.type == "tensor(float)" else np.float64)

    results = session.run(None, {port.name: fed(port) for port in session.get_inputs()})
    return dict(zip((port.name for port in session.get_outputs()), results, strict=True))


def assert_same_answers(session, model, X):
    results = run(session, X)
    numbers = [values.reshape(len(X), -1) for name, values in results.items() if not name.startswith("label")]
    assert_agree(np.hstack(numbers), answers(model, X))
    if labels := [values for name, values in results.items() if name.startswith("label")]:
        assert (np.column_stack(labels) if len(labels) > 1 else labels[0]).tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("name", RECIPES)  # "multilabel" is sklearn-onnx 343
def test_onnx_runtime_agrees_with_every_kind_of_model(name, session_of, capfd):
    model, X = fitted(name)
    session = session_of(model)
    assert_same_answers(session, model, X)
    assert all(len(values) == 1 for values in run(session, X[:1]).values())
    assert "onnxruntime" not in capfd.readouterr().err  # it warns of anything unused or misshapen


@pytest.mark.parametrize("seed", range(18))
def test_random_networks_agree(seed, session_of):
    net, X, _ = random_problem(seed, (np.float32, np.float64)[seed % 2], widest=40)
    np.testing.assert_allclose(run(session_of(net), X)["outputs"], net(X), *[(1e-5, 1e-12)[seed % 2]] * 2)


@pytest.mark.parametrize("seed", range(20))
def test_random_convolutional_networks_agree(seed, session_of):
    net, X, _ = random_conv_problem(seed, (np.float32, np.float64)[seed % 2])
    np.testing.assert_allclose(run(session_of(net), X)["outputs"], net(X), 1e-4, 1e-5)


def test_a_last_convolution_answers_at_each_position(session_of):
    net, X = line_reader()
    np.testing.assert_allclose(run(session_of(net), X)["outputs"], net(X), atol=1e-6, strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("activation", [*ACTIVATIONS.values(), *OWN_ACTIVATIONS], ids=lambda each: each.name)
def test_an_activation_is_exported_from_its_formula(activation, dtype, session_of):
    net = fastmlp.Network([1, 2], [activation], dtype=dtype)
    net.weights, z = [[[1], [-1]]], np.r_[np.linspace(-8, 8, 65), 1e-5, 80][:, None]
    np.testing.assert_allclose(run(session_of(net), z)["outputs"], net(z), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (lambda xp, z: xp.arctan(z), "arctan"),
        (lambda xp, z: z if (z < np.inf).shape[0] or z else 0, "`if`"),
        (lambda xp, z: xp.round(z), "round"),
        (lambda xp, z: xp.asarray(z), "conversion"),
    ],
)
def test_a_formula_that_cannot_be_followed_is_named(value, cause, tmp_path):
    with pytest.raises(ValueError, match=f"'mine' cannot be exported.*{cause}"):
        to_onnx(fastmlp.Network([2, 2], [fastmlp.Activation("mine", value, value)]), tmp_path / "m.onnx")
    assert not list(tmp_path.iterdir())


def test_text_is_read_as_the_model_reads_it(session_of):
    model, _ = fitted("TabularRegressor")
    assert_same_answers(session_of(model), model, respelled_rows())


def test_words_take_no_memory_for_each_term_or_letter_of_each_row(tmp_path):
    model, X = fitted("every kind of input")
    X = X.assign(notes=["not good " * 30 + "a", *X.notes[1:]])
    to_onnx(model, tmp_path / "m.onnx")
    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    options.profile_file_prefix = str(tmp_path / "profile")
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx", options)
    assert_same_answers(session, model, X)
    steps = [event["args"] for event in json.loads(Path(session.end_profiling()).read_text())]
    sizes = [int(step["output_size"]) for step in steps if step.get("op_name") in ("Tokenizer", "TfIdfVectorizer")]
    assert 0 < max(sizes) < 20_000


def test_extreme_and_missing_numbers_agree(session_of):
    model, X = fitted("TabularRegressor")
    X = X[:8].copy()
    X.iloc[:, 1] = [0, -1e300, 1e300, 1e20, 1e-320, np.nan, -5, 1e39]
    X["stamp??/"], X["sold"] = np.nan, pd.date_range("1969-12-28", periods=8)
    assert_same_answers(session_of(model), model, X)


@pytest.mark.parametrize("columns", [["word"], ["word", "x"]])
def test_hundreds_of_random_levels_agree_in_any_case(columns, session_of, rng):
    words = ["".join(rng.choice(list("sSßtfiﬁİıKσςé.[\\ 1"), 7)).strip() + "w" for _ in range(400)]
    X = pd.DataFrame({"word": words * 6, "x": rng.random(2400)})[columns]
    model = fastmlp.TabularRegressor("fast", hidden=(4,), epochs=4, random_state=0).fit(X, np.arange(2400) % 400)
    X["word"] = [
        change(word) for change in (str, str.upper, str.lower, str.title, str.casefold, "({})".format) for word in words
    ]
    assert_same_answers(session_of(model), model, X)


def test_inputs_and_outputs_are_named_as_documented(session_of):
    model, X = fitted("TabularClassifier")
    session = session_of(model)
    assert [port.name for port in session.get_inputs()] == list(X.columns[1:])
    assert [port.name for port in session.get_outputs()] == ["label_", "probabilities"]  # a column is called "label"
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == model.classes_.tolist()
    session = session_of(fitted("two targets")[0])
    assert [port.name for port in session.get_outputs()] == ["label_1", "probabilities_1", "label_2", "probabilities_2"]
    model, X = fitted("MLPRegressor")
    assert run(session_of(model), X)["prediction"].shape == model.predict(X).shape


def test_logits_that_were_asked_for_are_exported_and_saved(session_of, tmp_path):
    model, X = copy.deepcopy(fitted("MLPClassifier"))
    model.out_activation_ = "identity"
    fastmlp.save(model, tmp_path / "m")
    assert_same_answers(session_of(fastmlp.load(tmp_path / "m")), model, X)


def test_what_is_no_working_model_is_refused(tmp_path):
    broken = fastmlp.Network([1, 1])
    broken.parameters[0] = np.nan
    refused = {"NaN": broken, "not fitted": fastmlp.TabularRegressor(), "give a model": "m", "lines": open_reader()}
    for message, model in refused.items():
        with pytest.raises(ValueError, match=message):
            to_onnx(model, tmp_path / "m.onnx")


def test_the_command_writes_both_formats_and_keeps_its_input(cli, tmp_path):
    fastmlp.save(fitted("TabularRegressor")[0], "text")
    fastmlp.save(fitted("Network")[0], "plain")
    assert cli("export", "text", "--to", "ONNX", "-o", "m.onnx")[:2] == (0, "")
    onnx.checker.check_model(tmp_path / "m.onnx")
    assert "my_net_predict" in cli("export", "plain", "--to", "c", "-o", "My net.c")[2]
    for arguments, message in (
        (["plain", "--to", "c", "-o", "plain"], "also an input"),
        (["plain", "--to", "c", "-o", "m.onnx"], "does not fit the name"),
        (["plain", "--to", "rust", "-o", "m.rs"], "Choose from: onnx, c"),
        (["plain", "--to", "c", "-o", "no/m.c"], "cannot write"),
    ):
        status, _, errors = cli("export", *arguments)
        assert (status, errors.count("\n")) == (1, 1)
        assert message in errors
    assert {path.name for path in tmp_path.iterdir()} == {"text", "plain", "m.onnx", "My net.c"}
