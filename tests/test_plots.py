"""Each figure holds the right numbers, and can be drawn."""

import io
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from helpers import bars
from matplotlib import pyplot
from PIL import Image
from sklearn.metrics import confusion_matrix

import fastmlp
from fastmlp import Conv, plot
from fastmlp.cli import plotting
from fastmlp.data.dataset import Labelled
from fastmlp.data.tables import table_from_frame
from fastmlp.insight import points
from fastmlp.network.notebook import architectures_html
from fastmlp.training.history import History

AWKWARD = np.array([r"$\nocommand$", "_hidden"])


@pytest.fixture(autouse=True)
def _no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


def drawn(figure):
    figure.savefig(io.BytesIO(), format="png", dpi=30)
    return figure.axes[0]


def texts(items):
    return [item.get_text() for item in items]


@pytest.fixture(scope="module")
def frame():
    return pd.DataFrame(np.random.default_rng(0).normal(size=(120, 2)), columns=["cost in $ or $", "noise"])


@pytest.fixture(scope="module")
def classifier(frame):
    y = AWKWARD[(frame.iloc[:, 0] > 0).astype(int)]
    return fastmlp.TabularClassifier(preset="fast", hidden=(8,), random_state=0).fit(frame, y), y


@pytest.fixture(scope="module")
def pictures():
    return fastmlp.ImageClassifier(hidden=(4,), epochs=3, random_state=0).fit(*bars(60))


@pytest.mark.parametrize("scale", [1e-4, 1, 7e5, 3e9])
def test_the_labels_of_predicted_against_true_do_not_run_into_each_other(scale):
    truth = np.linspace(0.1, 1, 50) * scale
    net = fastmlp.Network([1, 1], init="zeros")
    net.weights[0] = [[0.8]]
    ax = drawn(plot.predicted_against_true(net, truth[:, None], truth))
    boxes = [label.get_window_extent() for label in ax.get_xticklabels()]
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
    assert ax.get_xlim() == ax.get_ylim()
    assert ax.get_xlim()[0] < 0.08 * scale < scale < ax.get_xlim()[1]


def test_learning_curves_put_each_validation_at_its_epoch():
    training, validation = drawn(plot.learning_curves(History([4, 3, 2, 1], [3.5, 1.5], [2, 4]))).lines
    assert training.get_xydata().tolist() == [[1, 4], [2, 3], [3, 2], [4, 1]]
    assert validation.get_xydata().tolist() == [[2, 3.5], [4, 1.5]]


def test_weight_images_are_the_first_layers_weights(pictures):
    mosaic = drawn(plot.weight_images(pictures)).images[0].get_array()
    np.testing.assert_array_equal(mosaic[:6, 7:], pictures.network_.weights[0][1].reshape(6, 6))


def test_the_network_shows_its_sizes_and_each_weights_sign():
    net = fastmlp.Network([2, 40, 1], "tanh", seed=0)
    net.weights[1] = -np.abs(net.weights[1])
    ax = drawn(plot.network(net, [0.5, 1]))
    assert texts(ax.get_xticklabels()) == ["2\ninput", "40\ntanh", "1\nidentity"]
    last_links = [each for each in ax.collections if hasattr(each, "get_segments")][-1]
    assert all(red > blue for red, _, blue, _ in last_links.get_colors())


@pytest.mark.parametrize("shape", [(12, 10, 3), (30, 2)])
def test_a_convolutional_network_shows_its_filters_maps_and_cost(shape, rng):
    net = fastmlp.Network([shape, Conv(4, 5, pool=2, normalize=True), Conv(20), 3], loss="cross_entropy", seed=0)
    X = rng.random((8, *shape))
    first = np.atleast_2d(net.weights[0][0].sum(axis=-1))
    np.testing.assert_array_equal(drawn(plot.weight_images(net)).images[0].get_array()[: len(first), :5], first)
    ax = drawn(plot.network(net, X[0]))
    assert texts(ax.get_xticklabels())[1].startswith("×".join(map(str, net.shapes[1])) + "\nrelu\nfilters of 5")
    maps = [artist.offsetbox.get_data() for artist in ax.artists]
    assert len(maps) == shape[-1] + 4 + 16
    np.testing.assert_allclose(maps[0], np.atleast_2d(X[0, ..., 0]), rtol=1e-6)
    assert drawn(plot.cost_surface(net, X, np.arange(8) % 3)).get_title() == "Cost around the model"


def test_importances_are_drawn_in_order_and_long_names_stay_apart():
    ranking = {f"how satisfied are you with item {number}": 1 / number for number in range(1, 31)}
    ax = drawn(plot.importances(ranking, "rise"))
    assert [bar.get_width() for bar in ax.patches] == list(ranking.values())[:25]
    assert len(set(texts(ax.get_yticklabels()))) == 25
    assert "top 25 of 30" in ax.get_title()


def test_importance_follows_the_weights_of_a_linear_network(rng):
    net = fastmlp.Network([3, 1], init="zeros")
    net.weights = [[[1, 0, 3]]]
    X = pd.DataFrame(rng.standard_normal((900, 3)), columns=list("abc"))
    assert texts(drawn(plot.column_importance(net, X, net(X)[:, 0])).get_yticklabels()) == ["c", "a", "b"]


def test_the_confusion_matrix_counts_and_keeps_labels_as_text(classifier, frame):
    model, y = classifier
    ax = drawn(plot.confusion_matrix(model, frame, y))
    np.testing.assert_array_equal(ax.images[0].get_array(), confusion_matrix(y, model.predict(frame)))
    assert texts(ax.get_yticklabels()) == [r"\$\nocommand\$", "_hidden"]


def test_the_column_that_decides_comes_first(classifier, frame):
    ax = drawn(plot.column_importance(classifier[0], frame, classifier[1]))
    assert texts(ax.get_yticklabels()) == [r"cost in \$ or \$", "noise"]
    assert ax.patches[0].get_width() > 5 * abs(ax.patches[1].get_width())


def test_a_decision_surface_names_every_class(classifier, frame):
    ax = drawn(plot.decision_surface(classifier[0], frame, classifier[1]))
    assert texts(ax.get_legend().texts) == [r"\$\nocommand\$", "_hidden"]


def test_a_regression_surface_is_the_right_way_up():
    net, data = fastmlp.Network([2, 1]), points.made("slope")
    net.weights, net.biases = [[[0, 1]]], [[0]]
    image = drawn(plot.decision_surface(net, data.X, data.Y)).images[0]
    assert image.origin == "upper"
    assert image.get_array()[[-1, 0], 0].tolist() == pytest.approx(list(image.get_extent()[2:]), abs=0.01)
    dots = drawn(plot.predicted_against_true(net, data.X, data.Y)).collections[0].get_offsets()
    np.testing.assert_allclose(dots, np.column_stack([data.Y, data.X[:, 1]]), atol=1e-6)


def test_the_cost_surface_shows_the_trail_on_the_axes_that_it_is_given():
    net, data = fastmlp.Network([2, 4, 2], "tanh", loss="cross_entropy", seed=0), points.made("xor")
    start, trail, (figure, (_, ax)) = net.parameters.copy(), plot.Trail(net), pyplot.subplots(1, 2)
    fastmlp.train(net, data.X, data.Y, epochs=20, callbacks=trail)
    assert plot.cost_surface(net, data.X, data.Y, trail, ax=ax) is figure
    ends = [[0, 0], [np.linalg.norm(net.parameters - start), 0]]
    np.testing.assert_allclose(ax.lines[0].get_xydata()[[0, -1]], ends, atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("kind", ["MLPClassifier", "MLPRegressor"])
def test_the_drop_in_estimators_can_be_plotted(kind, frame):
    y = AWKWARD[np.arange(120) % 2] if kind == "MLPClassifier" else frame["noise"]
    model = getattr(fastmlp, kind)(hidden_layer_sizes=(4,), max_iter=3, random_state=0).fit(frame, y)
    assert list(drawn(plot.learning_curves(model)).lines[0].get_ydata()) == model.loss_curve_
    assert drawn(plot.decision_surface(model, frame, y)).get_ylabel() == "noise"
    assert drawn(plot.cost_surface(model, frame, y)).get_title() == "Cost around the model"


def test_a_plot_that_does_not_apply_says_why(classifier, frame, pictures):
    model, y = classifier
    for call, reason in [
        (lambda: plot.weight_images(model), "model of pictures"),
        (lambda: plot.cost_surface(model, frame, y), "blend"),
        (lambda: plot.predicted_against_true(model, frame, y), "use confusion_matrix"),
        (lambda: plot.confusion_matrix(model, frame, y[:5]), "120 rows, but y has 5"),
        (lambda: plot.decision_surface(pictures, *bars(9)), "two numeric columns"),
        (lambda: plot.learning_curves(pictures.network_), "History"),
        (lambda: plot.network(fastmlp.ImageClassifier()), "fitted"),
    ]:
        with pytest.raises(ValueError, match=reason):
            call()


def written(folder, model, X, y):
    paths = plotting.write_plots(folder, model, Labelled(X, [y]))
    for path in paths:
        with Image.open(path) as picture:
            assert np.ptp(np.asarray(picture.convert("L"))) > 100
    assert sorted(folder.iterdir()) == sorted(paths)
    return {path.stem for path in paths}


def test_the_plots_that_apply_to_pictures_are_written(pictures, tmp_path):
    expected = {"learning-curves", "network", "weight-images", "cost-surface", "confusion-matrix"}
    assert written(tmp_path / "new" / "plots", pictures, *bars(30)) == expected


def test_the_plots_that_apply_to_a_table_are_written(classifier, frame, tmp_path):
    expected = {"learning-curves", "network", "confusion-matrix", "column-importance", "decision-surface"}
    assert written(tmp_path, classifier[0], table_from_frame(frame), classifier[1]) == expected


def test_a_file_is_no_folder_for_plots(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(OSError, match="it is a file"):
        plotting.check(tmp_path / "taken")


def test_a_notebook_gets_the_layers_with_the_title_as_text():
    root = ElementTree.fromstring(
        architectures_html([fastmlp.Network([784, 16, 16, 10], "sigmoid").architecture], "<script>")
    )
    assert "".join(root[0].itertext()) == "<script>: 13,002 parameters"
    assert [list(row.itertext()) for row in root.iter("tr")][2] == ["1", "16", "sigmoid", "12,560"]
