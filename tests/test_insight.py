"""The numbers behind the explorer and the plots, against plain NumPy and scikit-learn."""

import copy
import threading

import numpy as np
import pandas as pd
import pytest
from explorers import SEVEN
from sklearn.metrics import confusion_matrix

import fastmlp
from fastmlp import Conv
from fastmlp.data.dataset import open_dataset
from fastmlp.insight import backpropagation, datasets, descent, drawing, filters, mistakes, neurons, points, surfaces
from fastmlp.insight.stepwise import Stepwise
from fastmlp.model import load_model


def small_problem(seed, rows=37):
    rng = np.random.default_rng(seed)
    net = fastmlp.Network([4, 6, 3], "tanh", loss="cross_entropy", seed=seed)
    return net, rng.standard_normal((rows, 4)), rng.integers(3, size=rows)


@pytest.mark.parametrize("seed", range(6))
def test_steps_in_any_portions_reach_the_weights_of_one_run(seed):
    (net, X, y), rng = small_problem(seed), np.random.default_rng(seed)
    twin = small_problem(seed)[0]
    options = {"optimizer": [fastmlp.Adam(0.01), fastmlp.SGD(0.1, 0.9)][seed % 2], "batch_size": [1, 5, 99][seed % 3]}
    fastmlp.train(twin, X, y, epochs=9, **options)
    stepwise = Stepwise(net, X, y, **options)
    while left := 9 * stepwise.epoch_steps - stepwise.steps:
        stepwise.advance(min(left, int(rng.integers(3 * stepwise.epoch_steps))))
    np.testing.assert_array_equal(net.parameters, twin.parameters)


def test_a_stop_from_another_thread_loses_no_step():
    (net, X, y), twin = small_problem(0), small_problem(0)[0]
    options = {"optimizer": fastmlp.Adam(1e-4), "batch_size": 4}
    stepwise = Stepwise(net, X, y, **options)
    for _ in range(3):
        threading.Timer(0.02, stepwise.stop.set).start()
        stepwise.advance(10**9)
        stepwise.stop.clear()
    stepwise.advance(25)
    Stepwise(twin, X, y, **options).advance(stepwise.steps)
    np.testing.assert_array_equal(net.parameters, twin.parameters)


def test_an_overflow_makes_the_cost_infinite_and_leaves_finite_weights():
    net = fastmlp.Network([4, 6, 1], "relu", seed=0)
    X = small_problem(0)[1]
    run = Stepwise(net, X, X[:, 0], optimizer=fastmlp.SGD(1000), batch_size=4)
    run.advance(500)
    assert run.has_blown_up
    assert run.cost(run.batches.examples) == np.inf
    assert np.isfinite(net.parameters).all()


def test_an_outlier_is_no_blow_up():
    run = Stepwise(fastmlp.Network([1, 1], seed=0), [1, 2, 3], [0, 0, 500], optimizer=fastmlp.Adam(), batch_size=1)
    run.advance(6)
    assert run.worst_cost > 10_000
    assert not run.has_blown_up


@pytest.mark.parametrize("activation", ["sigmoid", "relu", "silu"])
def test_a_rows_pass_follows_the_equations_of_backpropagation(activation):
    _, X, y = small_problem(5, rows=1)
    net = fastmlp.Network([4, 5, 6, 3], activation, loss="cross_entropy", seed=0)
    way = backpropagation.row_pass(net, X, y)
    np.testing.assert_allclose(way.deltas[-1], way.a[-1] - way.y, atol=1e-6)
    for layer, W in enumerate(net.weights):
        np.testing.assert_allclose(way.z[layer], W @ way.a[layer] + net.biases[layer], atol=1e-6)
        np.testing.assert_allclose(way.gradients[layer], np.outer(way.deltas[layer], [*way.a[layer], 1]), atol=1e-6)
        if layer:
            np.testing.assert_allclose(
                way.deltas[layer - 1], way.slopes[layer - 1] * (way.deltas[layer] @ W), atol=1e-6
            )
    for source in (0, 5):
        slope = backpropagation.nudge(net, X, y, 2, 1, source, 1e-4).slope
        assert slope == pytest.approx(way.gradients[1][1, source], abs=1e-6)


def random_conv_network(rng):
    def conv():
        size, pool, stride = (tuple(rng.integers(1, most, 2).tolist()) for most in (5, 3, 3))
        return Conv(3, size, rng.choice(["same", "valid"]).item(), pool, bool(rng.integers(2)), stride)

    net = fastmlp.Network([(37, 40, 2), conv(), conv(), 2], "tanh", seed=0, dtype=np.float64, input_scale=0.5)
    net.variables[:] = rng.uniform(0.01, 0.1, net.variables.size)
    return net


@pytest.mark.parametrize("seed", range(6))
def test_a_filters_sum_is_the_networks_own_and_only_its_receptive_field_moves_it(seed):
    rng = np.random.default_rng(seed)
    net = random_conv_network(rng)
    picture = rng.random(net.shapes[0])
    activations = net.activations(picture)
    for layer in (1, 2):
        rows, columns, _ = net.shapes[layer]
        for position in (0, int(rng.integers(rows * columns)), rows * columns - 1):
            work = filters.filter_sum(net, activations, layer, 1, position)
            z = (work.total if work.normalised is None else work.normalised) + work.bias
            assert np.tanh(z) == pytest.approx(activations[layer][..., 1].flat[position])
            field = filters.receptive_field(net, layer)
            top, left = field.corner(*divmod(position, columns))
            inside = np.zeros(picture.shape, bool)
            inside[max(top, 0) : top + field.size[0], max(left, 0) : left + field.size[1]] = True
            assert net.activations(picture + 9 * ~inside)[layer][..., 1].flat[position] == work.activation
            assert net.activations(picture - 9 * inside)[layer][..., 1].flat[position] != work.activation


@pytest.mark.parametrize("layer", [1, 2])
def test_a_neurons_sum_is_the_networks_own_arithmetic(layer, rng):
    net = fastmlp.Network([9, 5, 3], "sigmoid", output_activation="sigmoid", seed=0, input_scale=1 / 255)
    net.biases, row = [rng.normal(size=5), rng.normal(size=3)], rng.integers(256, size=9)
    work = neurons.neuron_sum(net, net.activations(row), layer, 2)
    assert work.activation == pytest.approx(1 / (1 + np.exp(-work.total - work.bias)), abs=1e-6)


def test_favourites_are_the_rows_that_excite_a_neuron_most():
    net, X, _ = small_problem(1)
    activations = net.activations(X)
    assert list(neurons.favourites(net, activations, 1, 3, 5)) == list(np.argsort(-activations[1][:, 3])[:5])


def test_the_evidence_adds_up_to_the_answers_lead():
    net, X, _ = small_problem(2)

    def lead(row):
        logits = np.log(net(row))
        return logits[1] - logits.mean()

    shares = neurons.IntegratedGradients(net, blank=0.25)(X[0], 1)
    assert shares.sum() == pytest.approx(lead(X[0]) - lead(np.full(4, 0.25)), abs=5e-3)


def test_weight_pictures_keep_rows_and_add_channels():
    net = fastmlp.Network([2 * 4 * 3, 5, 2], seed=0)
    expected = net.weights[0].reshape(5, 2, 4, 3).sum(axis=-1)
    np.testing.assert_allclose(neurons.weight_pictures(net, (2, 4, 3), 3), expected[:3], atol=1e-6)


def test_a_drawing_gives_one_picture_wherever_and_however_large_it_is():
    large = drawing.from_strokes([np.array(SEVEN[0])], (28, 28))
    small = drawing.from_strokes([0.85 + 0.15 * np.array(SEVEN[0])], (28, 28))
    assert large.max() > 0.9
    assert np.abs(large - small).mean() < 0.005
    assert drawing.from_strokes([np.array([[0.5, 0.5]])], (28, 28)).any()


def test_a_surface_has_the_top_left_first():
    surface = surfaces.decision_surface(lambda grid: grid[:, 0] + 10 * grid[:, 1], surfaces.Extent(0, 2, 0, 2), 2)
    assert surface.values.tolist() == [[15.5, 16.5], [5.5, 6.5]]


@pytest.mark.parametrize("seed", range(3))
def test_the_plane_runs_from_start_to_end_and_along_the_main_remaining_direction(seed):
    path = np.random.default_rng(seed).standard_normal((30, 12)).cumsum(axis=0)
    plane, moves = descent.plane_of_path(list(path)), path - path[0]
    along = moves[-1] / np.linalg.norm(moves[-1])
    main = np.linalg.svd(moves - np.outer(moves @ along, along))[2][0]
    np.testing.assert_allclose(np.abs(plane.axes @ np.array([along, main]).T), np.eye(2), atol=1e-9)
    np.testing.assert_allclose(plane.origin + plane.path[[0, -1]] @ plane.axes, path[[0, -1]], atol=1e-9)


def test_a_straight_path_still_spans_a_plane_and_a_closed_one_does_not():
    plane = descent.plane_of_path([step * np.ones(5) for step in range(4)])
    np.testing.assert_allclose(plane.axes @ plane.axes.T, np.eye(2), atol=1e-9)
    with pytest.raises(ValueError, match="ends where it starts"):
        descent.plane_of_path([np.ones(5)] * 2)


def test_the_landscape_is_the_cost_at_each_point_and_leaves_the_network_alone():
    net, X, y = small_problem(3)
    trail = descent.Trail(net)
    fastmlp.train(net, X, y, epochs=450, callbacks=trail)
    before, probe = net.parameters.copy(), copy.copy(net)
    plane = descent.plane_of_path(trail.points)
    costs = descent.landscape(net, net.examples(X, y), plane).costs
    probe.parameters = plane.origin + plane.extent.grid(descent.SIDE)[40] @ plane.axes
    assert costs.flat[40] == pytest.approx(probe.cost(X, y), rel=1e-4)
    assert 100 <= len(trail.points) <= descent.MAX_KEPT
    np.testing.assert_array_equal([net.parameters, trail.points[-1]], [before, before])


def test_the_confusion_matrix_is_scikit_learns_and_its_cells_hold_their_rows():
    net, X, y = small_problem(4, rows=200)
    verdict, predicted = mistakes.judge(net, X, y), net(X).argmax(axis=1)
    np.testing.assert_array_equal(verdict.confusion().counts, confusion_matrix(y, predicted))
    assert sorted(verdict.cell(0, 2)) == list(np.flatnonzero((y == 0) & (predicted == 2)))
    assert sorted(verdict.worst()) == list(np.flatnonzero(y != predicted))
    shown, counts = verdict.confusion(most=2)
    np.testing.assert_array_equal(counts, confusion_matrix(y, predicted, labels=shown))


@pytest.mark.parametrize("target", ["kind", "price"])
def test_a_saved_table_model_answers_as_its_network_did(target, rng, tmp_path):
    frame = pd.DataFrame(
        {"x": rng.normal(size=80), "kind": rng.choice(list("uvw"), 80), "price": rng.normal(50, 9, 80)}
    )
    data = datasets.prepare(open_dataset(frame, target))
    net = fastmlp.Network(
        [data.X.shape[1], 4, data.outputs], loss="quadratic" if target == "price" else "cross_entropy"
    )
    fastmlp.save(data.model(net), tmp_path / "model")
    expected = net(data.validation[0]).squeeze() * data.scale + data.offset
    given = load_model(tmp_path / "model").unchecked_answers(data.validation_rows.X)[0]
    np.testing.assert_allclose(given, expected, rtol=1e-5)


@pytest.mark.parametrize("name", points.MAKERS)
def test_each_set_of_points_fits_the_square_and_holds_out_a_fifth(name):
    data = points.made(name)
    assert np.abs(data.X).max() < 1
    assert (len(data.Y), len(data.validation_rows)) == (320, 80)
