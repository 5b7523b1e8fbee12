"""The Step and Descent views in Chromium."""

import pytest
from playwright.sync_api import expect
from visits import table_in


def test_step_walks_through_one_step_whose_gradient_a_nudge_confirms(visit):
    tab = visit("step")
    expect(tab.part("parameters")).to_have_text("23 parameters")
    forward = [f"Forward through layer {layer}" for layer in (1, 2, 3)]
    backward = ["δ of the outputs", "δ flows back to layer 2", "δ flows back to layer 1"]
    for title in ["The row", *forward, "The cost", *backward]:
        expect(tab.part("stage")).to_have_text(title)
        tab.button("Next").click()
    tab.part("tables").get_by_title("Layer 2, neuron 3, weight 1").click()
    tab.button("Nudge this weight").click()
    expect(tab.part("nudge")).to_contain_text("slope")
    above, below, slope, _ = tab.numbers("nudge", "b")
    (gradient,) = tab.numbers("working", "b")
    assert (slope, (above - below) / 0.002) == pytest.approx((gradient, gradient), rel=1e-3)
    tab.changes(".step-diagram", tab.button("Next").click)
    _, before, after = tab.numbers("working", "b")
    assert after < before
    tab.button("Take this step").click()
    expect(tab.view).to_contain_text("Step 2, stage 1 of 10")


def test_descent_compares_rates_and_batch_sizes(visit):
    tab = visit("descent")
    expect(tab.part("run")).to_contain_text(["600 steps", "600 steps", "9,600 steps"])
    tab.changes("[data-test=run] .chart canvas", lambda: tab.type("Batch size", 320))
    expect(tab.part("run").first).to_contain_text("60 steps")
    tab.changes("[data-test=run] .chart canvas", lambda: tab.field("Replay").fill("0.3"))
    tab.choose("Optimizer", "Adam")
    expect(tab.field("Rate")).to_have_value("0.009")
    tab.button("Add a run").click()
    expect(tab.part("moment")).to_contain_text(["Step 1", "Step 1", "Step 2,8", "Step 2,8"])
    tab.button("Remove run 2").click()
    tab.type("Rate", 0)
    expect(tab.part("run")).to_contain_text(["above 0", "9,600 steps", "9,600 steps"])


def test_descent_shows_a_path_up_to_its_blow_up_and_no_map_of_other_data(visit, tmp_path):
    table = table_in(tmp_path)
    tab = visit("descent")
    tab.choose("Data", "Slope (regression)")
    expect(tab.part("run").nth(1)).to_contain_text("The cost blew up after")
    tab.drop("rows.csv", table.read_bytes())
    expect(tab.part("run").first).to_contain_text("25 steps")
    tab.choose("As", "a number")
    expect(tab.alert).to_be_visible()
    expect(tab.view).not_to_contain_text("the cost is")
