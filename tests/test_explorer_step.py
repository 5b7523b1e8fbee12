"""What the Step and Descent views ask of the server."""

import numpy as np
import pytest
from explorers import (
    DESIGN,
    download,
    finish,
    last_point,
)

from fastmlp.model import load_model


def test_a_descent_ends_where_the_same_training_does(ask):
    result = ask("descend", data={"key": "circle"}, design=DESIGN, epochs=20)
    ask("build", view="plane", data={"key": "circle"}, design=DESIGN)
    finish(ask, 20, "plane")
    assert result["costs"][-1] == pytest.approx(last_point(ask, "plane")["training"]["cost"], rel=1e-5)
    np.testing.assert_allclose([*result["path"][0], result["path"][-1][1]], 0, atol=1e-6)


@pytest.mark.parametrize("rate", [1.5, 1000])
def test_a_descent_that_diverges_has_its_path_up_to_the_blow_up(ask, rate):
    design = DESIGN | {"output": "identity", "loss": "quadratic", "optimizer": "sgd", "rate": rate}
    result = ask("descend", data={"key": "slope"}, design=design, epochs=5000)
    assert result["blew_up"]
    assert max(result["costs"][:-1]) < 100 * max(1, result["costs"][0]) < result["costs"][-1]
    assert result["steps"] == list(range(len(result["path"])))


@pytest.mark.parametrize("change", [{"optimizer": "sgd", "batch_size": 1}, {"output": "sigmoid", "batch_size": 4}])
def test_a_walk_shows_the_step_that_is_then_taken(ask, change, tmp_path):
    ask("build", view="step", data={"key": "highams"}, design=DESIGN | change)
    for _ in range(4):
        ask("step", view="step")
    walks = [ask("walk", row=row) for row in range(change["batch_size"])]
    nudged = ask("nudge", weight={"layer": 1, "neuron": 3, "input": 1}, by=1e-3)
    assert ask("step", view="step")["steps"] == 5
    net = load_model(download(ask, tmp_path / "model", "step")).network
    for number, layer in enumerate(walks[0]["layers"][1:]):
        np.testing.assert_array_equal(layer["updated"], np.column_stack([net.weights[number], net.biases[number]]))
        by_row = [walk["row"]["gradients"][number] for walk in walks]
        np.testing.assert_allclose(np.mean(by_row, axis=0), layer["gradient"], atol=1e-6)
    assert nudged["slope"] == pytest.approx(walks[0]["layers"][1]["gradient"][3][1], rel=1e-4)
