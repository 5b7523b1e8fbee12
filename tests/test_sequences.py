"""Networks that end in a convolution: an answer at each position, inputs of any width, and the CTC loss."""

import itertools

import numpy as np
import pytest

import fastmlp
from fastmlp import Conv, Network


def line_network(loss, **options):
    sizes = [(4, 12, 1), Conv(5, pool=2, normalize=True), Conv(3, (2, 3), ("valid", "same"))]
    return Network(sizes, "tanh", loss=loss, seed=0, dtype="float64", **options)


def test_each_position_has_its_own_softmax_at_any_width(rng):
    net, X = line_network("cross_entropy"), rng.standard_normal((3, 4, 30))
    wide = net(X)
    assert wide.shape == (3, 1, 15, 3)
    np.testing.assert_allclose(wide.sum(axis=-1), 1)
    np.testing.assert_allclose(net(X[:, :, :12])[:, :, :4], wide[:, :, :4])
    for one in (X[1], X[1, ..., None]):
        np.testing.assert_allclose(net(one), wide[1])
    assert net.activations(X)[1].shape == (3, 2, 15, 5)
    labels = rng.integers(3, size=(3, 15))
    expected = -np.log(np.take_along_axis(wide[:, 0], labels[..., None], axis=2)).sum() / 3
    assert net.cost(X, labels) == pytest.approx(expected)
    assert net.cost(X, np.eye(3)[labels][:, None]) == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"layer 0.*pool is larger"):
        net(X[:, :, :1])
    with pytest.raises(ValueError, match=r"takes \(rows, 4, any width, 1\)"):
        net(np.zeros((2, 5, 12)))


def test_ctc_sums_every_path_that_spells_the_labels(rng):
    net, X = line_network("ctc"), rng.standard_normal((1, 4, 10))
    chances, totals = net(X)[0, 0], {}
    for path in itertools.product(range(3), repeat=5):
        spelled = tuple(label for label, _ in itertools.groupby(path) if label)
        totals[spelled] = totals.get(spelled, 0) + chances[range(5), path].prod()
    for spelled, total in totals.items():
        assert net.cost(X, [spelled]) == pytest.approx(-np.log(total))


@pytest.mark.parametrize(
    ("loss", "options", "Y"),
    [
        ("ctc", {}, [[1, 1, 2], [], [2]]),
        ("cross_entropy", {}, np.arange(21).reshape(3, 7) % 3),
        ("quadratic", {"output_activation": "softmax"}, np.arange(63).reshape(3, 21) / 63),
        ("absolute", {"output_activation": "tanh"}, np.arange(63).reshape(3, 1, 7, 3) / 63),
    ],
)
def test_the_gradient_agrees_with_finite_differences(loss, options, Y, rng):
    net, X, weights = line_network(loss, **options), rng.standard_normal((3, 4, 14)), [1, 2, 3]
    slope, start, costs = net.gradient(X, Y, weights).weights[0], net.weights[0].copy(), []
    direction, move = rng.standard_normal(start.shape), rng.standard_normal(X.shape)
    measured = (net(X + 1e-7 * move) - net(X - 1e-7 * move)).reshape(3, -1) / 2e-7
    np.testing.assert_allclose(np.einsum("roi,ri->ro", net.jacobian(X), move.reshape(3, -1)), measured, atol=1e-6)
    for step in (1e-7, -1e-7):
        net.weights[0] = start + step * direction
        costs.append(net.cost(X, Y, weights))
    assert (slope * direction).sum() == pytest.approx((costs[0] - costs[1]) / 2e-7, rel=1e-5)


def test_ctc_learns_to_read_signals_without_being_told_where(rng):
    def signals(rows, length):
        X, labels = np.zeros((rows, length)), rng.integers(1, 3, (rows, 3))
        places = np.sort(rng.random((rows, length // 4)).argsort()[:, :3]) * 4 + 2
        np.put_along_axis(X, places, 3.0 - 2 * labels, axis=1)
        return X, labels

    net = Network([(16, 1), Conv(8), Conv(3, 1)], loss="ctc", seed=0)
    fastmlp.train(net, *signals(64, 24), optimizer=fastmlp.Adam(0.05), batch_size=16, epochs=40)
    X, labels = signals(10, 40)
    paths = net(X).argmax(axis=-1)
    assert [[label for label, _ in itertools.groupby(path) if label] for path in paths] == labels.tolist()


@pytest.mark.parametrize(
    ("Y", "message"),
    [
        ([[1, 1, 1, 1]], "need 7 positions, but the network gives 6"),
        ([[1, 0, 2]], "blank"),
        ([[3]], "out of range"),
        ([1], "list of"),
    ],
)
def test_labels_that_cannot_be_spelled_are_refused(Y, message):
    with pytest.raises(ValueError, match=message):
        line_network("ctc").cost(np.zeros((1, 4, 12)), Y)


@pytest.mark.parametrize("sizes", [[5, 3], [(4, 8, 1), Conv(3)]])
def test_ctc_needs_one_row_of_positions(sizes):
    with pytest.raises(ValueError, match="one row of positions"):
        Network(sizes, loss="ctc")
