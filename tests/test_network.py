import copy
import pickle

import numpy as np
import pytest
import scipy.sparse
from helpers import random_problem

import fastmlp
from fastmlp import Network


def test_parameter_counts_are_the_known_ones():
    assert Network([784, 16, 16, 10]).n_parameters == 13_002
    assert Network([2, 2, 3, 2]).n_parameters == 23


def test_output_and_cost_follow_their_definitions(rng):
    net = Network([3, 4, 2], "tanh", init="normal", seed=0, dtype="float64")
    X, Y = rng.standard_normal((5, 3)), rng.standard_normal((5, 2))
    (W1, W2), (b1, b2) = net.weights, net.biases
    expected = np.array([W2 @ np.tanh(W1 @ x + b1) + b2 for x in X])
    np.testing.assert_allclose(net(X), expected)
    np.testing.assert_allclose(net(X[0]), expected[0])
    assert net.cost(X, Y) == pytest.approx(((expected - Y) ** 2).sum() / 5)
    for found, wanted in zip(net.activations(X), [X, np.tanh(X @ W1.T + b1), expected], strict=True):
        np.testing.assert_allclose(found, wanted)


@pytest.mark.parametrize("seed", range(27))
def test_gradient_and_jacobian_agree_with_finite_differences(seed, rng):
    net, X, Y = random_problem(seed, widest=20, most_rows=20)
    weights = rng.random(len(X)) + 0.1
    gradient = net.gradient(X, Y, weights)
    for part, slope in zip([*net.weights, *net.biases], [*gradient.weights, *gradient.biases], strict=True):
        direction, start, costs = rng.standard_normal(part.shape), part.copy(), []
        for step in (1e-7, -1e-7, 0):
            part[:] = start + step * direction
            costs.append(net.cost(X, Y, weights))
        assert (slope * direction).sum() == pytest.approx((costs[0] - costs[1]) / 2e-7, rel=1e-5, abs=1e-6)
    move = rng.standard_normal(X.shape)
    measured = (net(X + 1e-7 * move) - net(X - 1e-7 * move)) / 2e-7
    np.testing.assert_allclose(np.einsum("roi,ri->ro", net.jacobian(X), move), measured, rtol=1e-5, atol=1e-6)


def test_every_way_of_changing_weights_reaches_the_next_call():
    net, x = Network([2, 1], init="zeros"), np.ones((1, 2), np.float32)
    assert net(x) == 0
    net.weights[0] = [[1, 2]]
    assert net(x) == 3
    net.weights[0][0, 1] = 5
    assert net(x) == 6
    net.weights[-1] *= 2
    assert net(x) == 12
    net.biases = [[1]]
    assert net(x) == 13
    net.parameters -= 1
    assert net(x) == 10
    net.dtype = np.float64
    assert net(x) == 10
    assert net(x).dtype == np.float64


def test_a_bad_assignment_changes_nothing():
    net = Network([2, 3, 1], seed=0)
    before = net.parameters.copy()
    with pytest.raises(ValueError, match=r"weights\[1\] has shape \(1, 3\), not \(3, 1\)"):
        net.weights = [np.ones((3, 2)), np.ones((3, 1))]
    with pytest.raises(ValueError, match="NaN"):
        net.biases[0] = [1, np.nan, 1]
    np.testing.assert_array_equal(net.parameters, before)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda net: pickle.loads(pickle.dumps(net))])
def test_a_copy_is_equal_separate_and_still_compiled(duplicate):
    net = Network([3, 5, 2], "silu", loss=fastmlp.huber(2), seed=0)
    expected = net([1, 2, 3])
    twin = duplicate(net)
    net.parameters[:] = 0
    np.testing.assert_array_equal(twin([1, 2, 3]), expected)
    assert twin.architecture == net.architecture
    assert type(twin.engine) is type(net.engine)


def test_rows_give_the_same_result_in_any_type_and_layout(rng):
    net, X = Network([21, 9, 3], seed=0), rng.integers(0, 256, (40, 21))
    expected = net(X.astype(np.float32))
    wide = np.zeros((80, 42), np.float32)
    wide[::2, ::2] = X
    forms = [X.astype(dtype) for dtype in ("u1", "i2", "f2", "f8", ">f4", object)]
    forms += [X.tolist(), np.asfortranarray(X, np.float32), wide[::2, ::2], scipy.sparse.coo_array(X)]
    for form in forms:
        np.testing.assert_array_equal(net(form), expected)
    np.testing.assert_array_equal(net(X.astype(np.uint8)[::-1]), expected[::-1])


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([[5]], {}, "sizes lists"),
        ([5], {}, "sizes lists"),
        ([[5, 0, 2]], {}, "at least 1"),
        ([[5, 2.5]], {}, "whole number"),
        ([[10**6, 10**6]], {}, "at most"),
        ([[5, 2], "rellu"], {}, "Did you mean 'relu'"),
        ([[5, 3, 2], ["relu"]], {}, "one activation each"),
        ([[5, 3, 2], "softmax"], {}, "output layer"),
        ([[5, 2]], {"loss": "cross_entropy", "output_activation": "tanh"}, "softmax or sigmoid"),
        ([[5, 2]], {"dtype": "float16"}, "float32 or float64"),
        ([[5, 2]], {"init": "xavier"}, "unknown init"),
    ],
)
def test_impossible_networks_are_refused(arguments, options, message):
    with pytest.raises(ValueError, match=message):
        Network(*arguments, **options)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2, 3], [4, np.nan, 6]], "NaN in row 1, column 1"),
        (np.where(np.arange(3000).reshape(-1, 3) == 16, np.float32("nan"), np.float32(0)), "NaN in row 5, column 1"),
        ([1, 2, -np.inf], "infinity in row 0, column 2"),
        ([[1e300, 0, 0]], "too large for float32"),
        (scipy.sparse.csr_array([[0, 0, 0], [0, np.nan, 0]]), "row 1"),
        (np.zeros((2, 4)), r"shape \(2, 4\), but the network takes \(rows, 3\)"),
        (np.zeros((0, 3)), "no rows"),
        ([["a", "b", "c"]], "real numbers"),
        ([[1, 2, 3], [1]], "rectangular"),
        (np.ones((1, 3), complex), "real numbers"),
        (np.ma.masked_equal([[1, 2, 3]], 2), "masked"),
    ],
)
def test_bad_rows_are_named(X, message):
    with pytest.raises(ValueError, match=message):
        Network([3, 2])(X)


def test_a_sparse_matrix_with_an_index_out_of_range_is_refused():
    X = scipy.sparse.csr_array(np.eye(3))
    X.indices[1] = 10**6
    with pytest.raises(ValueError, match="indices"):
        Network([3, 2])(X)


def test_masks_and_weights_that_change_in_place_keep_masked_weights_at_zero(tmp_path):
    net, x = Network([8, 3], seed=0), np.ones(8, np.float32)
    net(x)
    net.masks[0][:, :5] = False
    fastmlp.save(net, tmp_path / "net")
    np.testing.assert_array_equal(fastmlp.load(tmp_path / "net")(x), net(x))
    net.weights[0][:] = 1
    np.testing.assert_array_equal(net(x), [3, 3, 3])


@pytest.mark.parametrize(
    "value", [lambda xp, z: z / xp.sqrt(xp.row_sum(z * z)), lambda xp, z: z - z.mean(axis=0), lambda xp, z: z[:, ::-1]]
)
def test_an_activation_that_mixes_values_is_refused(value):
    with pytest.raises(ValueError, match="'mine' mixes the values"):
        Network([3, 4, 1], fastmlp.Activation("mine", value, lambda xp, z, a: 1.0))
