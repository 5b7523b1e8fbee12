"""`Conv` in a network: against finite differences, and against the dense network that it stands for."""

import copy
import itertools

import numpy as np
import pytest
import scipy.sparse
from conv_problems import random_conv_problem

import fastmlp
from fastmlp import Conv, Network


@pytest.mark.parametrize("seed", range(25))
def test_gradient_and_jacobian_agree_with_finite_differences(seed, rng):
    net, X, Y = random_conv_problem(seed, widest=8, most_rows=5)
    before = net.variables.copy()
    gradient = net.gradient(X, Y)
    np.testing.assert_array_equal(net.variables, before)
    weights, biases = gradient
    for part, slope in zip(
        [*net.weights, *net.biases, *net.scales], [*weights, *biases, *gradient.scales], strict=True
    ):
        direction, start, costs = rng.standard_normal(part.shape), part.copy(), []
        for step in (1e-7, -1e-7, 0):
            part[:] = start + step * direction
            costs.append(net.cost(X, Y))
        assert (slope * direction).sum() == pytest.approx((costs[0] - costs[1]) / 2e-7, rel=1e-5, abs=1e-6)
    move = rng.standard_normal(X.shape)
    measured = (net(X + 1e-7 * move) - net(X - 1e-7 * move)) / 2e-7
    along = np.einsum("roi,ri->ro", net.jacobian(X), move.reshape(len(X), -1))
    np.testing.assert_allclose(along, measured, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("size", "padding", "stride"), [(3, "same", 1), (2, "same", 2), (4, "valid", 1), (3, "valid", 2)]
)
def test_a_convolution_is_a_dense_layer_with_shared_weights(size, padding, stride, rng):
    net = Network([(6, 7, 2), Conv(3, size, padding, stride=stride), 4], "tanh", init="normal", dtype="float64", seed=0)
    border = (size - 1) // 2 if padding == "same" else 0
    places = np.arange(net.weights[0].size).reshape(net.weights[0].shape)
    shared = np.full((*net.shapes[1], *net.shapes[0]), -1)  # which of the filters' weights each dense one is
    for y, x, down, across in itertools.product(*map(range, (*net.shapes[1][:2], size, size))):
        row, column = y * stride + down - border, x * stride + across - border
        if 0 <= row < 6 and 0 <= column < 7:
            shared[y, x, :, row, column] = places[:, down, across]
    shared = shared.reshape(net.sizes[1], -1)
    dense = Network(net.sizes, "tanh", dtype="float64")
    dense.weights = [np.append(net.weights[0], 0)[shared], net.weights[1]]
    dense.biases = [np.tile(net.biases[0], net.sizes[1] // 3), net.biases[1]]
    X, Y = rng.standard_normal((5, 84)), rng.standard_normal((5, 4))
    np.testing.assert_allclose(net(X), dense(X))
    unshared = dense.gradient(X, Y)
    summed = np.bincount(shared.ravel() + 1, unshared.weights[0].ravel())[1:]
    np.testing.assert_allclose(net.gradient(X, Y).weights[0].ravel(), summed)
    np.testing.assert_allclose(net.gradient(X, Y).biases[0], unshared.biases[0].reshape(-1, 3).sum(axis=0))


def test_rows_may_be_pictures_or_flat(rng):
    net, X = Network([(8, 6, 1), Conv(4, pool=2), 3], seed=0), rng.random((5, 8, 6, 1))
    for form in (X[..., 0], X.reshape(5, 48), X.tolist()):
        np.testing.assert_array_equal(net(form), net(X))
        np.testing.assert_allclose(net(form[2]), net(X)[2], rtol=1e-5)
    assert [a.shape for a in net.activations(X)] == [(5, 8, 6, 1), (5, 4, 3, 4), (5, 3)]
    with pytest.raises(ValueError, match=r"\(5, 6, 8\), but the network takes \(rows, 8, 6, 1\)"):
        net(np.zeros((5, 6, 8)))
    with pytest.raises(ValueError, match="dense rows"):
        net(scipy.sparse.csr_array(X.reshape(5, 48)))


def test_nan_is_named_even_where_no_filter_reads_it():
    X = np.zeros((3, 7, 7))
    X[2, 6, 6] = np.nan
    with pytest.raises(ValueError, match="NaN in row 2"):
        Network([(7, 7, 1), Conv(2, 2, "valid", pool=2, stride=2), 2])(X)


def test_a_frozen_layer_keeps_its_statistics_and_a_copy_has_its_own(rng):
    net = Network([(9, 2), Conv(3, normalize=True), Conv(2, normalize=True), 1], seed=0)
    assert net.weights[0].shape == (3, 3, 2)
    net.frozen = {0}
    before = copy.deepcopy(net)
    fastmlp.train(net, rng.random((20, 18)), rng.random(20), epochs=1)
    for name in ("weights", "scales", "means", "variances"):
        np.testing.assert_array_equal(getattr(net, name)[0], getattr(before, name)[0])
        assert (getattr(net, name)[1] != getattr(before, name)[1]).any()


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ([(4, 4, 1), Conv(2, 5, "valid"), 2], r"layer 0, Conv\(2, size=5, padding='valid'\).*5×5 is larger .* 4×4"),
        ([(8, 8, 1), Conv(2, pool=2), Conv(2, (1, 5)), 2], "layer 1.*1×5 is larger than its input of 4×4"),
        ([(4, 4, 1), Conv(2, 3, "valid", pool=3), 2], "layer 0.*pool is larger than the 2×2"),
        ([16, Conv(2), 2], "layer 0.*flat row"),
        ([(4, 4, 1), 9, Conv(2), 2], "layer 1.*flat row"),
        ([(16, 1), Conv(2, (3, 3)), 2], "layer 0.*signal"),
        ([(2**15, 2**15, 1), Conv(2, pool=2**15), 2], "layer 0.*at most"),
        ([(4, 4, 1, 1), Conv(2), 2], "first entry"),
        ([Conv(2), 2], "whole number|first entry"),
    ],
)
def test_an_impossible_shape_names_its_layer(sizes, message):
    with pytest.raises(ValueError, match=message):
        Network(sizes)


@pytest.mark.parametrize(
    "options", [{"channels": 0}, {"size": 2.5}, {"pool": (1, 2, 3)}, {"padding": 1}, {"stride": 0}, {"normalize": "no"}]
)
def test_an_impossible_setting_is_named(options):
    with pytest.raises(ValueError, match=rf"in the layer Conv\(.*\), .*{next(iter(options))}"):
        Conv(**{"channels": 4} | options)


@pytest.mark.parametrize("engine", ["compiled", "arrays"])
@pytest.mark.parametrize("first", [[], [Conv(2, 1)]])
def test_augmentation_gives_each_mirror_shift_and_cutout_of_a_picture_and_nothing_else(engine, first, rng):
    picture, seen = rng.random((4, 5, 2)) + 1, set()
    possible = {}
    for flip, down, across, y, x in itertools.product((1, -1), range(3), range(3), range(4), range(5)):
        moved = np.pad(picture, [(1, 1), (1, 1), (0, 0)], "edge")[down : down + 4, across : across + 5][:, ::flip]
        moved[max(y - 1, 0) : y + 1, max(x - 1, 0) : x + 1] = 0
        possible[moved.round(9).tobytes()] = {("move", flip, down, across), ("hole", y, x)}
    for seed in range(150):
        net = Network([picture.shape, *first, 1], "identity", init="zeros", dtype="float64", seed=seed)
        if first:
            net.weights[0], net.frozen = np.eye(2).reshape(2, 1, 1, 2), {0}
        # One such step from zero leaves the picture that was seen in the weights.
        changes = fastmlp.Augmentation(mirror=True, shift=1, cutout=2)
        fastmlp.train(
            net, picture[None], [1], optimizer=fastmlp.SGD(0.5), epochs=1, augmentation=changes, engine=engine
        )
        seen |= possible[(net.weights[-1].round(9) + 0.0).tobytes()]
    assert len(seen) == 18 + 20
