"""What all views share, in Chromium: work that is kept, users' text, phones and themes."""

import re

from explorers import eventually
from playwright.sync_api import expect
from visits import MARKUP, PHONE, table_in


def test_work_survives_a_reload_back_a_lost_connection_and_wrong_input(visit, tmp_path):
    table = table_in(tmp_path)
    tab = visit("train")
    tab.drop("rows.csv", table.read_bytes())
    expect(tab.view).to_contain_text("160 rows to learn from")
    tab.choose("Predict", "price")
    tab.view.get_by_text("Columns to learn from").click()
    tab.field("y").uncheck()
    tab.type("Rate", 0.01)
    tab.run(20)
    cost = tab.figure("Training cost").inner_text()

    def is_all_there():
        expect(tab.figure("Epoch")).to_have_text("20")
        expect(tab.figure("Training cost")).to_have_text(cost)
        expect(tab.field("Predict")).to_have_value("price")
        expect(tab.field("y")).not_to_be_checked()
        expect(tab.field("Rate")).to_have_value("0.01")

    tab.page.get_by_role("button", name="Dark theme").click()
    tab.page.reload()
    is_all_there()
    expect(tab.page.locator("html")).to_have_css("color-scheme", "dark")
    tab.page.goto("about:blank")
    tab.page.go_back()
    is_all_there()
    tab.page.evaluate("socket.close()")
    tab.drop("letter.txt", b"Dear Ann\nThank you for the book\nYours\nBob\n")
    expect(tab.alert).to_contain_text("letter.txt")
    tab.type("Batch size", 0)
    expect(tab.alert.last).to_contain_text("batch size")
    with tab.page.expect_download():
        tab.button("Download the model").click()
    tab.type("Batch size", 32)
    is_all_there()
    tab.choose("Data", "scikit-learn’s digits, 8×8")
    expect(tab.figure("Steps")).to_have_text("0")
    tab.choose("Data", "rows.csv")
    expect(tab.field("y")).not_to_be_checked()
    tab.type("Rate", 0.5)
    tab.button("Undo").click()
    is_all_there()


def test_a_run_goes_on_after_a_reload_and_a_refusal_stays_meanwhile(visit):
    tab = visit("train")
    tab.type("Epochs in a run", 10**6)
    tab.button("Run").click()
    expect(tab.figure("Steps")).not_to_have_text("0")
    tab.page.reload()
    expect(tab.button("Pause")).to_be_visible()
    top = tab.view.locator(".chart").first.bounding_box()["y"]
    tab.drop("photo.png", b"\x89PNG\r\n\x1a\n" + bytes(40))
    expect(tab.alert).to_contain_text("photo.png")
    for _ in range(3):
        tab.changes(".chart canvas", lambda: None)
    expect(tab.alert).to_be_in_viewport()
    assert tab.view.locator(".chart").first.bounding_box()["y"] == top


def test_a_copy_of_a_tab_takes_its_work_over_and_can_hand_it_back(visit):
    first = visit("plane")
    first.button("Step").click()
    expect(first.figure("Steps")).to_have_text("1")
    with first.page.expect_popup() as copy:
        first.page.evaluate("void open(location.href)")
    expect(copy.value.locator("dt:text-is('Steps') + dd")).to_have_text("1")
    first.page.get_by_role("button", name="Use it here").click()
    expect(copy.value.locator("#offline")).to_contain_text("open in another tab")
    expect(first.figure("Steps")).to_have_text("1")


def test_long_names_and_extreme_numbers_stay_apart(visit):
    spell = """async () => {
      const { distinctFigures, figure, shortNames } = await import("./js/words.js");
      const names = ["1", "2", "12"].map((n) => `Department of applied science ${n} of the university`);
      const pairs = ["north", "south"].flatMap((side) => names.map((name) => `The college on the ${side}: ${name}`));
      const ticks = distinctFigures([1000000.01, 1000000.02]);
      return [shortNames(names, 14), shortNames(pairs, 14), ticks, figure(1234567890123, 5)];
    }"""
    names, pairs, ticks, large = visit("read").page.evaluate(spell)
    assert (len(set(names)), max(map(len, names)), len(set(pairs))) == (3, 15, 6)
    assert (ticks, large) == (["1,000,000.01", "1,000,000.02"], "1.2346e12")


def test_an_uploaded_table_goes_through_every_view_and_its_text_stays_text(visit, tmp_path):
    table = table_in(tmp_path)
    tab = visit("train")
    expect(tab.figure("Steps")).to_have_text("0")
    tab.upload(table)
    expect(tab.view).to_contain_text("160 rows to learn from")
    tab.run(100)
    tab.go("Mistakes")
    expect(tab.view.locator(".matrix tbody th")).to_have_text([f"{MARKUP[:17]}…", "plain"])
    expect(tab.part("importance")).to_contain_text(MARKUP)
    tab.type(MARKUP, -40)
    tab.type("price", 50)
    expect(tab.part("what-if")).to_contain_text(re.compile(r"plain(99|100)"))
    expect(tab.part("reasons")).to_contain_text(f"{MARKUP} = -40")
    tab.field("Flag a row from this probability on").fill("0.001")
    expect(tab.figure("Missed")).to_have_text("0")
    false_alarms = tab.figure("False alarms").inner_text()
    expect(tab.view.get_by_role("button", name=f"True {MARKUP}, predicted plain: {false_alarms}")).to_be_visible()
    tab.page.reload()
    expect(tab.field("price")).to_have_value("50")
    expect(tab.figure("Threshold")).to_have_text("0.001")
    tab.go("Plane")
    tab.choose("Data", "rows.csv")
    expect(tab.field("Across").locator("option").first).to_have_text(MARKUP)
    tab.choose("Across", MARKUP)
    tab.choose("Up", "y")
    expect(tab.button(f"The output for {MARKUP}")).to_be_visible()
    expect(tab.page.locator("main img")).to_have_count(0)


def test_closing_one_tab_stops_its_training_and_not_anothers(visit, explorer):
    first = visit("train")
    expect(first.figure("Steps")).to_have_text("0")
    key = first.page.evaluate("JSON.parse(sessionStorage[location.pathname]).tab.key")
    session = explorer.tabs.by_key[key].sessions["train"]
    first.type("Epochs in a run", 10**6)
    first.choose("Pace", "full speed")
    first.button("Run").click()
    eventually(lambda: not session.job.done())
    second = visit("train")
    second.button("Step").click()
    expect(second.figure("Steps")).to_have_text("1")
    assert not session.job.done()
    first.page.close()
    eventually(session.job.done)
    second.button("Step").click()
    expect(second.figure("Steps")).to_have_text("2")


def test_every_view_fits_a_phone_and_the_theme_can_change(visit):
    tab = visit("read", color_scheme="dark", **PHONE)
    for title in ("Read", "Train", "Plane", "Step", "Descent", "Mistakes"):
        tab.go(title)
        expect(tab.view).to_contain_text("Log loss" if title == "Mistakes" else re.compile(r"\d parameters"))
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 360, title
    tab.view.locator(".matrix button").first.click()
    expect(tab.part("examples").locator("canvas").first).to_be_in_viewport()
    tab.go("Descent")
    tab.page.evaluate("scrollTo(0, 0)")
    expect(tab.part("run").locator("canvas").first).to_be_in_viewport(ratio=0.8)
    expect(tab.page.locator("html")).to_have_css("color-scheme", "dark")
    tab.page.get_by_role("button", name="Light theme").click()
    expect(tab.page.locator("html")).to_have_css("color-scheme", "light")
    tab.go("Read")
    tab.changes(".evidence canvas", tab.page.get_by_role("button", name="Dark theme").click)
