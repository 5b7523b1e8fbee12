"""What the Plane view asks of the server."""

import numpy as np
import pandas as pd
from explorers import (
    DESIGN,
    finish,
    last_point,
    uploaded,
)


def test_a_plane_of_few_values_holds_out_a_fifth_and_counts_the_rows_that_it_cannot_place(ask, rng):
    a, b = rng.poisson(0.4, (2, 500)).astype(float)
    a[:10] = np.nan
    frame = pd.DataFrame({"species": rng.choice(["u", "v"], 500), "a": a, "b": b})
    key = uploaded(ask, frame)
    first = ask("catalog")["sources"][-1]["plane"]
    assert (first["target"], sorted(first["plane"])) == ("species", ["a", "b"])
    facts = ask("describe", data={"key": key, **first})
    assert facts["rows"] + facts["held"] == 490
    assert 90 <= facts["held"] <= 100
    assert "10 rows lack" in facts["notes"][-1]


def test_every_point_lies_on_the_plane(ask):
    facts = ask("describe", data={"key": "circle", "noise": 0.3})
    assert 1 < np.abs(np.vstack(list(facts["points"].values()))[:, :2]).max() < facts["extent"][1]


def test_a_run_that_is_over_at_once_still_has_curves(ask):
    ask("build", view="plane", data={"key": "xor"}, design=DESIGN)
    curve = [point for frame in finish(ask, 100, "plane") for point in frame["curve"]]
    assert curve[-1]["epochs"] == 100
    assert curve[-1]["validation"]["score"] > 0.9
    assert len(curve) >= 10


def test_fewer_epochs_than_a_paused_run_has_had_start_a_new_run(ask):
    ask("build", view="plane", data={"key": "xor"}, design=DESIGN | {"batch_size": 320})
    for _ in range(4):
        ask("run", view="plane", pace="slow", epochs=100)
        steps = ask("step", view="plane")["steps"]
    assert finish(ask, 2, "plane")[-1]["steps"] == steps + 2


def test_the_highams_network_learns_their_ten_points(ask):
    design = {"hidden": [2, 3], "activation": "sigmoid", "output": "sigmoid", "loss": "quadratic", "init": 0.5}
    design |= {"optimizer": "sgd", "rate": 0.025, "batch_size": 1}
    assert ask("build", view="plane", data={"key": "highams"}, design=design)["parameters"] == 23
    last = finish(ask, 100_000, "plane")[-1]
    assert last_point(ask, "plane")["training"]["score"] == 1
    assert last_point(ask, "plane")["training"]["cost"] < 1e-3
    assert [len(layer) for layer in last["neurons"]] == [2, 2, 3, 2]
