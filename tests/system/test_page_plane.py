"""The Plane view in Chromium."""

import re

from playwright.sync_api import expect


def test_a_blow_up_is_announced_with_a_rate_that_works_and_run_is_never_lost(visit):
    """playground 77."""
    tab = visit("plane")
    tab.choose("Data", "Hills (regression)")
    expect(tab.figure("Validation R²")).to_be_visible()
    tab.changes(".chart canvas", tab.button("Neuron 2 of layer 1").click)
    expect(tab.part("surface-key")).to_contain_text("Activation")
    tab.choose("Activation", "ReLU")
    tab.choose("Optimizer", "SGD")
    tab.type("Epochs in a run", 20)
    tab.choose("Pace", "full speed")
    tab.type("Rate", 1000)
    tab.button("Run").click()
    expect(tab.alert).to_contain_text("blew up")
    tab.alert.get_by_role("button", name="Run with a rate of").click()
    expect(tab.figure("Epoch")).to_have_text("20")
    tab.type("Rate", 1000)
    tab.button("Run").click()
    expect(tab.alert).to_contain_text("blew up")
    tab.field("Rate").fill("0.02")
    tab.button("Run").click()
    expect(tab.figure("Epoch")).to_have_text("20")
    expect(tab.alert).to_have_count(0)


def test_plane_learns_points_shows_a_neuron_and_takes_points_by_hand(visit):
    tab = visit("plane")
    tab.choose("Data", "Spiral")
    expect(tab.figure("Steps")).to_have_text("0")
    tab.changes("[data-test=neurons] > div:last-child canvas", lambda: tab.run(300))
    expect(tab.figure("Validation accuracy")).to_have_text(re.compile(r"^(100|9\d)"))
    tab.changes(".chart canvas", tab.button("Neuron 2 of layer 1").click)
    tab.choose("Data", "The Highams’ ten points")
    expect(tab.part("parameters")).to_have_text("23 parameters")
    tab.choose("Data", "Classes placed by hand")
    tab.choose("Click to place", "class 2")
    tab.view.locator(".placing .u-over").click()
    expect(tab.view).to_contain_text("5 points to learn from. 3 classes.")
    tab.button("Clear").click()
    expect(tab.alert).to_contain_text("two or more classes")
    cleared = tab.pixels(".chart canvas")
    tab.go("Read")
    tab.go("Plane")
    assert tab.pixels(".chart canvas") == cleared
    tab.button("Undo the points").click()
    expect(tab.view).to_contain_text("5 points to learn from. 3 classes.")
    tab.button("Clear").click()
    for label, key in (("class 0", "ArrowLeft"), ("class 1", "ArrowUp")):
        tab.choose("Click to place", label)
        tab.view.locator(".placing").press(key)
        tab.page.keyboard.press("Enter")
    expect(tab.view).to_contain_text("2 points to learn from. 2 classes.")
    tab.run(200)
    expect(tab.figure("Training accuracy")).to_have_text("100.0%")
