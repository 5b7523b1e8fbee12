"""Each view of the explorer, as a person uses it in Chromium. Any error in the page's script fails the test."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from explorers import DROP, SEVEN, SEVEN_POINT_ONE, chromium, draw, eventually, serving
from PIL import Image, ImageDraw
from playwright.sync_api import expect

import fastmlp

VIEWS = ["Read", "Train", "Plane", "Step", "Descent", "Mistakes"]
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x onerror=alert(1)>"
# The requests that await an answer, besides a run's frames, which never end.
UNANSWERED = """{
  const { send } = WebSocket.prototype;
  window.unanswered = new Set();
  WebSocket.prototype.send = function (message) {
    const { id, ask } = JSON.parse(message);
    if (ask !== "run") unanswered.add(id);
    this.onmessage = ({ data }) => unanswered.delete(JSON.parse(data).id);
    this.onclose = () => unanswered.clear();
    window.socket = this;
    send.call(this, message);
  };
}"""

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def explorer():
    with serving() as running:
        yield running


class Visit:
    """A tab, with short names for what is in the open view."""

    def __init__(self, page):
        self.page = page

    @property
    def view(self):
        """Once it has had its answers, so that a late one is not taken for the effect of the next action."""
        eventually(lambda: not self.page.evaluate("unanswered.size"), seconds=60)
        return self.page.locator("main > section:visible")

    def go(self, title):
        self.page.get_by_role("tab", name=title).click()
        expect(self.view).to_have_id(f"{title.lower()}-view")

    def button(self, name):
        return self.view.get_by_role("button", name=name, exact=True)

    def part(self, name):
        return self.view.locator(f"[data-test={name}]")

    def figure(self, name):
        return self.view.locator(f"dt:text-is('{name}') + dd")

    def field(self, label):
        return self.view.get_by_label(label, exact=True).first

    def choose(self, label, option):
        self.field(label).select_option(label=option)

    def type(self, label, value):
        self.field(label).fill(str(value))
        self.field(label).blur()

    def upload(self, path):
        self.view.locator("input[type=file]").set_input_files(path)

    def drop(self, name, content):
        """On the header, which belongs to no view."""
        self.page.locator("header").evaluate(DROP, [name, base64.b64encode(content).decode()])

    @property
    def alert(self):
        return self.view.locator(".alerts").get_by_role("alert")

    def numbers(self, name, selector):
        texts = self.part(name).locator(selector).all_inner_texts()
        return [float(text.replace("−", "-").replace(",", "")) for text in texts]

    def run(self, epochs):
        self.type("Epochs in a run", epochs)
        self.choose("Pace", "full speed")
        self.button("Run").click()
        expect(self.figure("Epoch")).to_have_text(f"{epochs:,}")
        expect(self.button("Run")).to_be_enabled()

    def pixels(self, selector):
        return self.view.locator(selector).first.evaluate("(canvas) => canvas.toDataURL()")

    def changes(self, selector, action):
        before = self.pixels(selector)
        action()
        eventually(lambda: self.pixels(selector) != before)


def is_fault(message):
    """A page keeps trying a server that has stopped."""
    return message.type == "error" and not message.text.startswith("WebSocket connection")


@pytest.fixture
def visit(browser, explorer):
    faults, contexts = [], []

    def open_tab(view, at=explorer, **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: is_fault(message) and faults.append(message.text))
        page.on("request", lambda sent: sent.url.startswith((at.address, "blob:")) or faults.append(sent.url))
        page.add_init_script(UNANSWERED)
        page.goto(f"{at.address}#{view}")
        return Visit(page)

    yield open_tab
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def table(tmp_path, rng):
    x, y = rng.uniform(-5, 5, (2, 200)).round(2)
    frame = pd.DataFrame({MARKUP: x, "y": y, "price": 100 + 10 * x, "kind": np.where(x > 0, MARKUP, "plain")})
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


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


def test_train_steps_runs_pauses_resets_and_hands_over_its_model(visit, tmp_path, monkeypatch):
    tab = visit("train", permissions=["clipboard-read", "clipboard-write"])
    tab.choose("Data", "The same, enlarged to 28×28")
    expect(tab.part("parameters")).to_have_text("13,002 parameters")
    tab.button("Remove a layer").click()
    expect(tab.part("parameters")).to_have_text("12,730 parameters")
    tab.button("Step").click()
    expect(tab.figure("Steps")).to_have_text("1")
    tab.type("Epochs in a run", 10**6)  # so that there is still a run to pause
    tab.changes("[data-test=weights] canvas", tab.button("Run").click)
    tab.changes(".chart canvas", lambda: None)
    tab.button("Pause").click()
    tab.button("Reset").click()
    expect(tab.figure("Steps")).to_have_text("0")
    tab.run(60)
    assert float(tab.figure("Validation accuracy").inner_text()[:-1]) > 90
    with tab.page.expect_download() as download:
        tab.button("Download the model").click()
    tab.button("Copy the Python").click()
    expect(tab.view).to_contain_text("Copied.")
    monkeypatch.chdir(tmp_path)
    exec(tab.page.evaluate("navigator.clipboard.readText()"), {})
    downloaded, repeated = map(fastmlp.load, (download.value.path(), "model.safetensors"))
    np.testing.assert_array_equal(downloaded.network_.parameters, repeated.network_.parameters)
    tab.go("Read")
    tab.choose("Network", "Yours, from the Train view")
    expect(tab.view).to_contain_text("12,730 parameters")


def test_train_builds_a_convolutional_network_whose_filters_form(visit):
    tab = visit("train")
    tab.choose("Kind", "convolutional")
    expect(tab.part("weights")).to_contain_text("Layer 1: 8 filters")
    tab.changes("[data-test=weights] canvas", lambda: tab.run(10))
    assert float(tab.figure("Validation accuracy").inner_text()[:-1]) > 85
    tab.go("Read")
    tab.choose("Network", "Yours, from the Train view")
    expect(tab.part("sliding")).to_be_visible()


def test_work_survives_a_reload_back_a_lost_connection_and_wrong_input(visit, table):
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


def test_the_page_asks_how_to_read_doubtful_dates(visit):
    tab = visit("train")
    tab.drop("days.csv", ("day,y\n" + "".join(f"0{n % 9 + 1}/02/2024,{n}.5\n" for n in range(30))).encode())
    tab.alert.get_by_role("button", name="day first").click()
    expect(tab.part("summary")).to_contain_text("rows to learn from")
    expect(tab.alert).to_have_count(0)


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


def test_descent_shows_a_path_up_to_its_blow_up_and_no_map_of_other_data(visit, table):
    tab = visit("descent")
    tab.choose("Data", "Slope (regression)")
    expect(tab.part("run").nth(1)).to_contain_text("The cost blew up after")
    tab.drop("rows.csv", table.read_bytes())
    expect(tab.part("run").first).to_contain_text("25 steps")
    tab.choose("As", "a number")
    expect(tab.alert).to_be_visible()
    expect(tab.view).not_to_contain_text("the cost is")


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


def test_an_uploaded_table_goes_through_every_view_and_its_text_stays_text(visit, table):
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


def test_a_users_regressor_opens_on_its_mistakes(visit, table, tmp_path):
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


def test_the_default_settings_learn_bright_colour_pictures(visit, tmp_path, rng):
    for number in range(120):
        colour, picture = ["red", "green", "blue"][number % 3], Image.new("RGB", (40, 30), "white")
        ImageDraw.Draw(picture).circle(rng.integers(10, 20, 2).tolist(), rng.integers(6, 10), colour)
        (tmp_path / colour).mkdir(exist_ok=True)
        picture.save(tmp_path / colour / f"{number}.png")
    with serving(data=tmp_path) as own:
        tab = visit("", at=own)
        expect(tab.figure("Steps")).to_have_text("0")
        tab.run(30)
        assert float(tab.figure("Validation accuracy").inner_text()[:-1]) > 90


def test_mnist_takes_the_place_of_the_small_digits_once_it_is_at_hand(visit, data, monkeypatch):
    monkeypatch.setattr("fastmlp.explorer.catalog.fetch", lambda name: data / name)
    with serving() as own:
        tab = visit("train", at=own)
        tab.button("Download MNIST (11 MB)").click()
        expect(tab.view).to_contain_text("60,000 pictures to learn from")
        expect(tab.view).to_contain_text("Measured on 1,003 training and 1,003 validation rows.")
        tab.go("Mistakes")
        expect(tab.part("scores")).to_contain_text("On 10,000 rows")
        assert float(tab.figure("Accuracy").inner_text().partition("%")[0]) > 94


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
    for title in VIEWS:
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
