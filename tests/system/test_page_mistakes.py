"""The Mistakes view in Chromium."""

import re

import pandas as pd
from explorers import serving
from playwright.sync_api import expect
from visits import MARKUP, table_in

import fastmlp


def test_mistakes_opens_a_cells_pictures(visit):
    tab = visit("mistakes")
    cell = tab.view.get_by_role("button", name=re.compile(r"True (\d), predicted (?!\1)\d: [2-9]$")).first
    cell.click()
    expect(tab.view.get_by_role("heading", name=cell.get_attribute("aria-label"))).to_be_visible()
    expect(tab.part("examples").locator("canvas")).to_have_count(int(cell.inner_text()))
    cell = tab.view.get_by_role("button", name="True 0, predicted 0:")
    cell.click()
    tab.page.reload()
    for _ in range(2):
        tab.button("Show more").click()
    expect(tab.part("examples").locator("canvas")).to_have_count(int(cell.inner_text()))
    tab.part("examples").locator("canvas").last.click()
    expect(tab.part("answer")).to_contain_text("true label is 0")


def test_a_users_regressor_opens_on_its_mistakes(visit, tmp_path):
    table = table_in(tmp_path)
    frame = pd.read_csv(table)
    model = fastmlp.TabularRegressor(preset="fast", random_state=0).fit(frame[[MARKUP, "y"]], frame.price)
    fastmlp.save(model, tmp_path / "model")
    with serving(tmp_path / "model", table) as own:
        tab = visit("", at=own)
        expect(tab.part("scores")).to_contain_text("On 200 rows")
        expect(tab.part("importance").locator(".bars span").first).to_have_text(MARKUP)
        tab.view.locator(".u-over").click(position={"x": 5, "y": 5})
        expect(tab.part("editor")).to_be_focused()
        tab.type(MARKUP, 2)
        tab.type("y", 1)
        expected = model.predict(pd.DataFrame({MARKUP: [2.0], "y": [1.0]}))[0]
        expect(tab.part("what-if").locator("b")).to_have_text(f"{expected:.5g}")
        expect(tab.part("what-if")).to_contain_text("90% interval runs from")
    expect(tab.page.locator("#offline")).to_be_visible()
