import functools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.special
from models import fitted, frame, shop_rows

import fastmlp
from fastmlp import TabularClassifier, TabularRegressor
from fastmlp.core.threads import allowed_threads
from fastmlp.evaluation import explanations
from fastmlp.evaluation.attribution import ColumnAttribution, mean_inputs
from fastmlp.evaluation.explanations import explain, with_reference
from fastmlp.evaluation.permutation import importances
from fastmlp.model import Model, model_of

pytestmark = pytest.mark.filterwarnings("ignore::fastmlp.model.NewDataWarning")


def additive(rows, seed=0):
    """A table, and each column's true effect, which has a mean of 0."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"id": np.arange(rows), "slope": rng.normal(size=rows), "wave": rng.uniform(-np.pi, np.pi, rows)})
    X = X.assign(plan=rng.choice(["monthly", "yearly"], rows, p=[0.75, 0.25]), noise=rng.normal(size=rows))
    effects = {
        "id": 0.0,
        "slope": 2 * X.slope,
        "wave": np.cos(2 * X.wave),
        "plan": np.where(X.plan == "monthly", 1, -3),
    }
    return X, pd.DataFrame(effects).assign(noise=0.0)


@functools.cache
def regressor():
    X, effects = additive(3000)
    y = 10 + effects.sum(axis=1) + np.random.default_rng(1).normal(0, 0.3, len(X))
    return TabularRegressor("fast", random_state=0).fit(X, y)


def test_contributions_are_the_known_effects():
    X, effects = additive(500, seed=2)
    found = regressor().explain(X)
    assert found.columns == list(X.columns)
    assert found.baseline == pytest.approx(10, abs=0.35)
    assert np.abs(found.contributions - effects).mean().max() < 0.22
    assert not found.contributions[:, 0].any()
    assert list(found.ranking())[2:] == ["wave", "noise", "id"]


def test_contributions_to_a_logit_are_the_known_effects():
    X, effects = additive(8000)
    y = np.random.default_rng(1).random(len(X)) < scipy.special.expit(effects.sum(axis=1) / 2)
    model = TabularClassifier("fast", random_state=0).fit(X, np.where(y, "yes", "no"))
    found = model.explain(X[:500])
    assert np.abs(found.contributions - effects[:500] / 2).mean().max() < 0.2
    assert set(found.classes) == {"yes"}
    logits = scipy.special.logit(model.predict_proba(X[:500])[:, 1].astype(float))
    np.testing.assert_allclose(found.baseline + found.contributions.sum(axis=1), logits, atol=1e-4)


@pytest.mark.parametrize("name", ["TabularRegressor", "numeric table", "every kind of input"])
def test_contributions_add_up_to_each_targets_prediction(name):
    model, X = fitted(name)
    for target, predicted in enumerate(model.predict(X).reshape(len(X), -1).T):
        found = model.explain(X, target)
        np.testing.assert_allclose(found.baseline + found.contributions.sum(axis=1), predicted, 1e-9, 1e-9)


def test_of_many_classes_the_predicted_ones_logit_is_explained():
    model, X = fitted("TabularClassifier")
    found = model.explain(X)
    assert found.classes.tolist() == model.predict(X).tolist()
    logits = scipy.special.logit(model.predict_proba(X).max(axis=1))
    np.testing.assert_allclose(found.baseline + found.contributions.sum(axis=1), logits, atol=1e-4)


@pytest.mark.parametrize("name", ["TabularClassifier", "every kind of input"])
def test_the_backward_pass_leaves_no_remainder_for_one_network(name):
    """`explain` shares out any remainder, which would hide a wrong rule for the softmax or the learned inputs."""
    estimator, X = fitted(name)
    model = estimator.model_
    member = model.members[0]._replace(networks=model.networks[:1], share=1.0)
    encoder, rows = replace(model.table.encoder, trend=None), model.table.read(X)
    means, outputs = mean_inputs(encoder, [member], rows), np.ones(len(X), int)
    parts = ColumnAttribution(encoder, [member], means, model.head.classifies)(rows, outputs)
    inputs = np.vstack([encoder.encode(rows).inputs(member.bins), *means.members])
    answers = member.answer(member.networks[0], inputs, 1)[:, 1]
    scores = scipy.special.logit(answers) if model.head.classifies else answers
    np.testing.assert_allclose(parts.sum(axis=1), scores[:-1] - scores[-1], atol=0.01 * scores.std())


def test_a_trend_is_put_down_to_its_own_column():
    model = fitted("every kind of input")[0].model_
    model = with_reference(model, model.table.read(shop_rows(200)))
    far = pd.concat([shop_rows(1)] * 2).assign(size=[5.0, 9.0])
    change = np.diff(explain(model, far, target=1).contributions, axis=0)[0]
    assert abs(change[-1]) > 20 * np.abs(change[:-1]).max()


def test_a_rows_explanation_depends_on_no_other_row_no_thread_and_no_file(tmp_path):
    X, _ = additive(1200, seed=3)
    fastmlp.save(regressor(), tmp_path / "m")
    together = regressor().explain(X).contributions
    np.testing.assert_array_equal(fastmlp.load(tmp_path / "m").set_params(n_jobs=1).explain(X).contributions, together)
    np.testing.assert_allclose(regressor().explain(X[700:701]).contributions[0], together[700], atol=1e-3)


def test_reasons_are_in_the_users_own_words():
    X = pd.DataFrame(
        {"plan": ["yearly", "monthly"], "slope": [0.1234567891234, 2.5], "wave": [np.nan, 0.8], "noise": 0}
    )
    found = regressor().explain(X)
    first, second, *_, fifth, sixth = found.reasons(6)
    assert first == [
        f"plan = yearly ({found.contributions[0, 3]:+.3g})",
        f"slope = 2.5 ({found.contributions[1, 1]:+.3g})",
    ]
    assert second[1].startswith("plan = monthly (+")
    assert {"wave = (empty)", "slope = 0.123457"} < {each[0].rsplit(" (", 1)[0] for each in found.reasons(4)}
    assert fifth == sixth == ["", ""]


def test_importances_are_the_rise_in_loss():
    X, effects = additive(2000, seed=2)
    rises = regressor().importances(X, 10 + effects.sum(axis=1))
    assert list(rises)[:3] == ["slope", "plan", "wave"]
    # Shuffling an additive effect raises the squared error by twice its variance.
    assert rises == pytest.approx((2 * effects.var()).to_dict(), rel=0.12, abs=0.03)


def test_importances_of_classes_leave_out_rows_with_no_known_label():
    X, _ = additive(400)
    y = np.where(X.slope > 0, "up", "down").astype(object)
    model = TabularClassifier("fast", random_state=0).fit(X, y)
    y[:50] = None
    rises = model.importances(X, y)
    assert rises["slope"] > 1 > 0.1 > max(abs(rises[name]) for name in ("wave", "plan", "noise"))


@pytest.mark.parametrize("kind", ["TabularRegressor", "TabularClassifier"])
def test_a_model_of_format_1_is_explained(kind):
    model = fastmlp.load(Path(__file__).with_name("saved") / f"{kind}-1.safetensors")
    found, answers = model.explain(frame(20)), model.model_.answers(frame(20))[0]
    wanted = answers if answers.ndim == 1 else scipy.special.logit(answers.max(axis=1))
    np.testing.assert_allclose(found.baseline + found.contributions.sum(axis=1), wanted, 1e-5, 1e-5)


def test_mistakes_are_named():
    X, _ = additive(10)
    for call, message in (
        (lambda: regressor().explain(X, target=1), "no target 1"),
        (lambda: regressor().explain(X).reasons(0), "number of reasons"),
        (lambda: regressor().importances(X, [1, 2]), "X has 10 rows"),
        (lambda: TabularRegressor().explain(X), "not fitted"),
        (lambda: explain(model_of(fastmlp.Network([2, 1])), X), "model of tables"),
    ):
        with pytest.raises(ValueError, match=message):
            call()


def test_a_plain_networks_importances_follow_its_weights(rng):
    net, X = fastmlp.Network([3, 2]), rng.normal(size=(3000, 3))
    net.weights = [[[0, 0, 9], [1, 2, 0]]]
    rises = importances(model_of(net), X, [net(X)[:, 1]], target=1)
    assert rises == pytest.approx({"2": 8, "1": 2, "3": 0}, rel=0.1)


def test_explaining_uses_the_threads_that_are_allowed(monkeypatch, rng):
    X, asked, share_out = rng.random((40, 2)), [], explanations.share_out
    model = fastmlp.TabularRegressor("fast", epochs=1, random_state=0).fit(X, X[:, 0])
    monkeypatch.setattr(explanations, "share_out", lambda *given: (asked.append(given[2]), share_out(*given)))
    model.explain(X)
    assert asked == [allowed_threads()]


def test_a_wide_tables_importances_take_few_rows_and_a_wider_ones_are_refused(monkeypatch, rng):
    X = rng.normal(size=(1000, 600)).astype(np.float32)
    net = fastmlp.Network([600, 1], init="zeros")
    net.weights[0][0, [7, 599]] = [1, 2]
    predicted = []
    answers = Model.unchecked_answers
    monkeypatch.setattr(Model, "unchecked_answers", lambda *given: predicted.append(given[1].rows) or answers(*given))
    rises = importances(model_of(net), X, [X[:, 7] + 2 * X[:, 599]])
    assert {name: rise for name, rise in rises.items() if rise} == pytest.approx({"600": 8, "8": 2}, rel=0.3)
    assert sum(predicted) < 300 * 650
    with pytest.raises(ValueError, match="up to 5,000 columns"):
        importances(model_of(fastmlp.Network([5001, 1])), np.ones((3, 5001)), [np.ones(3)])
