"""Each view of the explorer, as a person uses it in Chromium. Any error in the page's script fails the test."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from explorers import SEVEN, chromium, draw, eventually, serving
from PIL import Image, ImageDraw
from playwright.sync_api import expect

import fastmlp

VIEWS = ["Read", "Train", "Plane", "Descent", "Mistakes"]
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x onerror=alert(1)>"
DROP = """(element, content) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))], "digit"));
  element.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
# The requests that await an answer, besides a run's frames, which never end.
UNANSWERED = """{
  const { send } = WebSocket.prototype;
  window.unanswered = new Set();
  WebSocket.prototype.send = function (message) {
    const { id, ask } = JSON.parse(message);
    if (ask !== "run") unanswered.add(id);
    this.onmessage = ({ data }) => unanswered.delete(JSON.parse(data).id);
    this.onclose = () => unanswered.clear();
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


@pytest.fixture
def visit(browser, explorer):
    faults, contexts = [], []

    def open_tab(view, at=explorer, **options):
        contexts.append(browser.new_context(**{"viewport": {"width": 1280, "height": 900}} | options))
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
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
    total, bias, result = (float(each.replace("−", "-")) for each in tab.part("formula").locator("b").all_inner_texts())
    assert result == pytest.approx(1 / (1 + np.exp(-total - bias)), abs=0.005)
    tab.changes("[data-test=favourites] canvas", lambda: tab.choose("Layer", "output"))
    tab.part("favourites").get_by_role("button").first.click()
    expect(tab.part("answer")).to_contain_text("true label is 4")
    tab.choose("Network", "The shipped reader")
    expect(tab.view).not_to_contain_text("13,002 parameters")
    tab.button("Clear").click()
    expect(tab.part("answer")).to_contain_text("as you draw")


def test_read_takes_a_dropped_photo(visit, data):
    labels = pd.read_csv(data / "handwriting" / "labels.csv", dtype=str)
    photo = labels[labels.file.str.startswith("single/") & (labels.label != "3")].iloc[0]
    tab = visit("read")
    tab.choose("Network", "The shipped reader")
    tab.view.locator(".pad").evaluate(DROP, base64.b64encode((data / "handwriting" / photo.file).read_bytes()).decode())
    expect(tab.part("answer").locator("b")).to_have_text(photo.label)
    tab.view.locator(".pad").evaluate(DROP, "AAAA")
    expect(tab.view.get_by_role("alert")).to_contain_text("igit")


def test_a_vertical_stroke_by_touch_draws_and_does_not_scroll(visit):
    """3Blue1Brown.com 169."""
    tab = visit("read", **PHONE)
    expect(tab.part("answer")).to_contain_text("true label")
    box, line = tab.view.locator(".pad canvas").bounding_box(), tab.page.context.new_cdp_session(tab.page)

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
    tab.view.locator(".pad canvas").focus()
    for key in ["Space", *["ArrowRight"] * 4, *["ArrowDown", "ArrowDown", "ArrowLeft"] * 3, "Space"]:
        tab.page.keyboard.press(key)
    expect(tab.part("answer").locator("b")).to_have_text("7")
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


def test_weights_that_turn_nan_are_announced_with_a_reset(visit):
    """playground 77."""
    tab = visit("plane")
    tab.choose("Data", "Hills (regression)")
    expect(tab.figure("Validation R²")).to_be_visible()
    tab.choose("Activation", "ReLU")
    tab.choose("Optimizer", "SGD")
    tab.type("Rate", 1000)
    tab.button("Run").click()
    alert = tab.view.get_by_role("alert")
    expect(alert).to_contain_text("diverged")
    expect(tab.button("Run")).to_be_disabled()
    alert.get_by_role("button", name="Reset").click()
    expect(alert).to_be_hidden()
    expect(tab.figure("Steps")).to_have_text("0")
    tab.type("Rate", 0.05)
    tab.run(20)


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
    expect(tab.view.get_by_role("alert")).to_contain_text("two or more classes")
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
    tab.button("Remove run 2").click()
    tab.type("Rate", 0)
    expect(tab.part("run")).to_contain_text(["above 0", "9,600 steps", "9,600 steps"])


def test_mistakes_opens_a_cells_pictures(visit):
    tab = visit("mistakes")
    cell = tab.view.get_by_role("button", name=re.compile(r"True (\d), predicted (?!\1)\d: [2-9]$")).first
    cell.click()
    expect(tab.view.get_by_role("heading", name=cell.get_attribute("aria-label"))).to_be_visible()
    expect(tab.part("examples").locator("canvas")).to_have_count(int(cell.inner_text()))


def test_an_uploaded_table_goes_through_every_view_and_its_text_stays_text(visit, table):
    tab = visit("train")
    expect(tab.figure("Steps")).to_have_text("0")
    tab.upload(table)
    expect(tab.view).to_contain_text("160 rows to learn from")
    tab.run(100)
    tab.go("Mistakes")
    expect(tab.view.locator(".matrix tbody th")).to_have_text([MARKUP, "plain"])
    expect(tab.part("importance")).to_contain_text(MARKUP)
    tab.type(MARKUP, -40)
    tab.type("price", 50)
    expect(tab.part("what-if")).to_contain_text(re.compile(r"plain(99|100)"))
    tab.go("Plane")
    tab.choose("Data", "rows.csv")
    expect(tab.field("Across").locator("option").first).to_have_text(MARKUP)
    tab.choose("Across", MARKUP)
    tab.choose("Up", "y")
    expect(tab.button(f"The output for {MARKUP}")).to_be_visible()
    tab.go("Descent")
    tab.choose("Data", "rows.csv")
    expect(tab.part("run").first).to_contain_text("25 steps")
    expect(tab.page.locator("main img")).to_have_count(0)


def test_a_column_can_be_left_out(visit, table):
    tab = visit("train")
    expect(tab.figure("Steps")).to_have_text("0")
    tab.upload(table)
    expect(tab.part("parameters")).to_have_text("1,250 parameters")
    tab.view.get_by_text("Columns to learn from").click()
    expect(tab.field("kind")).to_be_hidden()
    tab.field("price").uncheck()
    expect(tab.part("parameters")).to_have_text("1,218 parameters")


def test_a_users_regressor_opens_on_its_mistakes(visit, table, tmp_path):
    frame = pd.read_csv(table)
    model = fastmlp.TabularRegressor(preset="fast", random_state=0).fit(frame[[MARKUP, "y"]], frame.price)
    fastmlp.save(model, tmp_path / "model")
    with serving(tmp_path / "model", table) as own:
        tab = visit("", at=own)
        expect(tab.figure("Rows")).to_have_text("200")
        expect(tab.part("importance").locator(".bars span").first).to_have_text(MARKUP)
        tab.view.locator(".u-over").click(position={"x": 5, "y": 5})
        expect(tab.part("editor")).to_be_focused()
        tab.type(MARKUP, 2)
        tab.type("y", 1)
        expected = model.predict(pd.DataFrame({MARKUP: [2.0], "y": [1.0]}))[0]
        expect(tab.part("what-if").locator("b")).to_have_text(f"{expected:.5g}")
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
    monkeypatch.setattr("fastmlp.explorer.shelf.fetch", lambda name: data / name)
    with serving() as own:
        tab = visit("train", at=own)
        tab.button("Download MNIST (11 MB)").click()
        expect(tab.view).to_contain_text("60,000 pictures to learn from")
        expect(tab.view).to_contain_text("Measured on 999 training and 999 validation rows.")
        tab.go("Mistakes")
        expect(tab.figure("Rows")).to_have_text("10,000")
        assert float(tab.figure("Accuracy").inner_text()[:-1]) > 94


def test_closing_one_tab_stops_its_training_and_not_anothers(visit, explorer):
    eventually(lambda: not explorer.tabs)
    first = visit("train")
    expect(first.figure("Steps")).to_have_text("0")
    bench = next(iter(explorer.tabs)).benches["train"]
    first.type("Epochs in a run", 10**6)
    first.choose("Pace", "full speed")
    first.button("Run").click()
    eventually(lambda: not bench.job.done())
    second = visit("train")
    second.button("Step").click()
    expect(second.figure("Steps")).to_have_text("1")
    assert not bench.job.done()
    first.page.close()
    eventually(bench.job.done)
    second.button("Step").click()
    expect(second.figure("Steps")).to_have_text("2")


def test_every_view_fits_a_phone_and_the_theme_can_change(visit):
    tab = visit("read", color_scheme="dark", **PHONE)
    for title in VIEWS:
        tab.go(title)
        expect(tab.view).to_contain_text("Log loss" if title == "Mistakes" else re.compile(r"\d parameters"))
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 360, title
    expect(tab.page.locator("html")).to_have_css("color-scheme", "dark")
    tab.page.get_by_role("button", name="Light theme").click()
    expect(tab.page.locator("html")).to_have_css("color-scheme", "light")
    tab.go("Read")
    tab.changes(".evidence canvas", tab.page.get_by_role("button", name="Dark theme").click)
