"""The Read view in Chromium."""

import numpy as np
import pandas as pd
import pytest
from explorers import SEVEN, SEVEN_POINT_ONE, draw, eventually
from playwright.sync_api import expect
from visits import PHONE


def test_read_follows_a_drawing_and_explains_a_neuron(visit):
    tab = visit("read")
    expect(tab.part("answer")).to_contain_text("true label")
    tab.changes(".evidence canvas", lambda: draw(tab.page, 0.15 * np.array(SEVEN) + 0.8))  # 3Blue1Brown.com 169
    expect(tab.part("answer").locator("b")).to_have_text("7")
    tab.changes(".product canvas", lambda: tab.type("Neuron", 5))
    *terms, total, bias, z, result = tab.numbers("formula", "> :nth-child(even)")
    assert (sum(terms), total + bias) == pytest.approx((total, z), abs=1e-9)
    assert result == pytest.approx(1 / (1 + np.exp(-z)), abs=0.002)
    tab.changes("[data-test=favourites] canvas", lambda: tab.choose("Layer", "output"))
    tab.part("favourites").get_by_role("button").first.click()
    expect(tab.part("answer")).to_contain_text("true label is 4")
    tab.button("Clear").click()
    expect(tab.part("answer")).to_contain_text("as you draw")
    draw(tab.page, SEVEN_POINT_ONE, pad=1)
    expect(tab.part("number").locator("b")).to_have_text("7.1")
    tab.changes(".line-diagram", lambda: tab.view.locator(".line-diagram").press("ArrowRight"))
    expect(tab.part("column")).to_contain_text("Column 1: “nothing”")


def test_read_shows_a_convolutional_networks_maps_patches_and_sliding_filter(visit):
    tab = visit("read")
    tab.choose("Network", "Convolutional")
    expect(tab.part("sliding")).to_be_visible()
    tab.changes(".diagram", lambda: draw(tab.page, SEVEN))
    expect(tab.part("answer").locator("b")).to_have_text("7")
    diagram = tab.view.locator(".diagram")
    box = diagram.bounding_box()
    on_a_second_map = {"x": 0.46 * box["width"], "y": 0.5 * box["height"]}
    tab.changes(".diagram", lambda: diagram.hover(position=on_a_second_map))
    tab.changes("[data-test=favourites] canvas", lambda: diagram.click(position=on_a_second_map))
    expect(tab.field("Layer")).to_have_value("2")
    *terms, total, bias, z, result = tab.numbers("formula", "> :nth-child(even)")
    assert (sum(terms), total + bias) == pytest.approx((total, z), abs=1e-9)
    assert result == pytest.approx(max(z, 0), abs=0.002)
    tab.button("Slide").click()
    expect(tab.part("sliding")).to_contain_text("row 7, column 7")
    expect(tab.button("Slide")).to_be_visible()


def test_read_answers_the_last_photo_and_a_refused_one_changes_nothing(visit, data):
    labels = pd.read_csv(data / "handwriting" / "labels.csv", dtype=str)
    photos = labels[labels.file.str.startswith("single/") & ~labels.label.isin(["3", "7"])].drop_duplicates("label")
    tab = visit("read")
    tab.choose("Network", "Convolutional")
    for file in photos.file[:2]:
        tab.drop("digit", (data / "handwriting" / file).read_bytes())
    expect(tab.view.locator(".busy").first).to_be_hidden()
    expect(tab.part("answer").locator("b")).to_have_text(photos.label.iloc[1])
    tab.page.reload()
    expect(tab.part("answer").locator("b")).to_have_text(photos.label.iloc[1])
    draw(tab.page, SEVEN)
    tab.drop("notes.txt", b"no picture")
    expect(tab.alert).to_contain_text("notes.txt")
    tab.choose("Layer", "2")
    expect(tab.part("answer").locator("b")).to_have_text("7")


def test_a_vertical_stroke_by_touch_draws_and_does_not_scroll(visit):
    """3Blue1Brown.com 169."""
    tab = visit("read", **PHONE)
    expect(tab.part("answer")).to_contain_text("true label")
    box, line = tab.view.locator(".pad canvas").first.bounding_box(), tab.page.context.new_cdp_session(tab.page)

    def swipe_up(x):
        for step, height in enumerate(np.linspace(0.9, 0.1, 8).tolist()):
            touch = [{"x": x, "y": box["y"] + height * box["height"]}]
            line.send("Input.dispatchTouchEvent", {"type": "touchMove" if step else "touchStart", "touchPoints": touch})
        line.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    swipe_up(box["x"] + box["width"] / 2)
    expect(tab.part("answer").locator("b")).to_have_text("1")
    assert tab.page.evaluate("scrollY") == 0
    swipe_up(box["x"] - 20)
    eventually(lambda: tab.page.evaluate("scrollY") > 0)


def test_the_keyboard_draws_chooses_neurons_and_moves_between_views(visit):
    tab = visit("read")
    expect(tab.part("answer")).to_contain_text("true label")
    tab.view.locator(".pad canvas").first.focus()
    for key in ["Space", *["ArrowRight"] * 4, *["ArrowDown", "ArrowDown", "ArrowLeft"] * 3]:
        tab.page.keyboard.press(key)
    expect(tab.view.get_by_text("Space lowers or lifts it").first).to_be_visible()
    expect(tab.part("answer").locator("b")).to_have_text("7")
    tab.page.keyboard.press("Tab")
    left_with_the_pen_down = tab.pixels(".pad canvas")
    for key in ("Shift+Tab", "ArrowLeft", "Tab"):
        tab.page.keyboard.press(key)
    assert tab.pixels(".pad canvas") == left_with_the_pen_down
    for key in ("ArrowRight", "ArrowDown"):
        tab.view.locator(".diagram").press(key)
    expect(tab.field("Layer")).to_have_value("2")
    expect(tab.field("Neuron")).to_have_value("2")
    tab.page.get_by_role("tab", name="Read").press("ArrowLeft")
    tab.view.locator(".matrix button").first.focus()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        tab.page.keyboard.press(key)
    expect(tab.view).to_contain_text("True 1, predicted 1:")
