import numpy as np
import pytest
import scipy.special

import fastmlp
from fastmlp.formulas.activations import ACTIVATIONS
from fastmlp.formulas.draws import dropout_factor, row_key, threshold
from fastmlp.formulas.losses import built_in_objectives
from fastmlp.formulas.namespace import NUMPY
from fastmlp.formulas.schedules import cosine, one_cycle

STEP = 1e-6


@pytest.mark.parametrize("sigma", ACTIVATIONS.values(), ids=ACTIVATIONS)
def test_an_activation_has_the_derivative_of_its_value(sigma, rng):
    z = rng.normal(0, 3, 500)
    measured = (sigma.value(NUMPY, z + STEP) - sigma.value(NUMPY, z - STEP)) / (2 * STEP)
    stated = sigma.derivative(NUMPY, z, sigma.value(NUMPY, z)) + 0 * z
    np.testing.assert_allclose(stated, measured, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("goal", built_in_objectives().values(), ids=built_in_objectives())
def test_an_objective_has_the_derivative_of_its_value(goal, rng):
    z, y, direction = rng.normal(0, 2, (50, 4)), rng.dirichlet(np.ones(4), 50), rng.standard_normal((50, 4))
    above, below = (goal.score(NUMPY, z + step * direction, y, *goal.parameters)[0] for step in (STEP, -STEP))
    stated = goal.score(NUMPY, z, y, *goal.parameters)[1] * direction
    np.testing.assert_allclose(stated.sum(axis=1), (above - below).sum(axis=1) / (2 * STEP), atol=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("exp", np.exp),
        ("tanh", np.tanh),
        ("sigmoid", scipy.special.expit),
        ("selu", lambda z: 1.0507009873554805 * np.where(z > 0, z, 1.6732632423543772 * np.expm1(z))),
    ],
)
def test_the_polynomials_are_within_four_units_in_the_last_place(name, exact, dtype):
    z = np.concatenate([np.linspace(-80, 80, 20001), np.geomspace(1e-20, 1, 500), -np.geomspace(1e-20, 1, 500)])
    z = z.astype(dtype)
    net = fastmlp.Network([1, 1], [name], dtype=dtype)
    net.weights[0] = [[1]]
    np.testing.assert_allclose(net(z)[:, 0], exact(z.astype(np.float64)), rtol=4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_activations_saturate_instead_of_overflowing(dtype):
    for name, expected in (("sigmoid", [0, 1]), ("tanh", [-1, 1]), ("silu", [0, 1e30]), ("exp", [0, np.inf])):
        net = fastmlp.Network([1, 1], [name], dtype=dtype)
        net.weights[0] = [[1]]
        np.testing.assert_allclose(net([-1e30, 1e30])[:, 0], expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("z", [-3000.0, -30.0, -1.0, 0.5, 12.0, 25.0])
def test_compiled_cross_entropy_is_exact_where_the_output_rounds(z, dtype):
    net = fastmlp.Network([1, 1], loss="cross_entropy", dtype=dtype)
    net.weights[0] = [[1]]
    loss = fastmlp.train(net, [[z]], [1], optimizer=fastmlp.SGD(0), epochs=1).loss[0]
    assert loss == pytest.approx(np.logaddexp(0, -z), rel=8 * float(np.finfo(dtype).eps), abs=0)


def test_schedules_pass_through_their_known_points():
    np.testing.assert_allclose(cosine(np.array([0, 0.5, 1])), [1, 0.5, 0], atol=1e-15)
    np.testing.assert_allclose(one_cycle(np.array([0, 0.15, 0.3, 0.65, 1])), [0.04, 0.52, 1, 0.5, 0], atol=1e-15)


def test_dropout_draws_have_the_right_rate_and_no_pattern():
    def factors(step):
        words = np.array([[7], [step], [1]], np.uint32)
        keys = row_key(*words, np.arange(1000, dtype=np.uint32))[:, None]
        return dropout_factor(NUMPY, keys, np.arange(200, dtype=np.uint32), threshold(0.25), 4 / 3)

    first = factors(0)
    assert np.mean(first == 0) == pytest.approx(0.25, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.005)
    for other in (factors(1), np.roll(first, 1, axis=0), np.roll(first, 1, axis=1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01


@pytest.mark.parametrize(
    "build",
    [
        lambda: fastmlp.SGD(-1),
        lambda: fastmlp.SGD(float("nan")),
        lambda: fastmlp.SGD(0.1, momentum=2),
        lambda: fastmlp.Adam(beta2=1),
        lambda: fastmlp.Adam(epsilon=0),
        lambda: fastmlp.AdamW(weight_decay=-1),
        lambda: fastmlp.huber(0),
        lambda: fastmlp.quantile(1),
    ],
)
def test_settings_out_of_range_are_refused(build):
    with pytest.raises(ValueError, match=r"must|needs|lies"):
        build()
