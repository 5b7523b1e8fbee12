"""The explorer's page, as a person uses it in Chromium."""

import base64
from contextlib import contextmanager

import numpy as np
import pandas as pd
from explorers import DROP, eventually
from playwright.sync_api import expect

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


@contextmanager
def visits(browser, explorer):
    """Gives `open_tab(view)`. Any error in a page's script fails the test."""
    faults = []
    contexts = []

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


def table_in(folder):
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-5, 5, (2, 200)).round(2)
    frame = pd.DataFrame({MARKUP: x, "y": y, "price": 100 + 10 * x, "kind": np.where(x > 0, MARKUP, "plain")})
    frame.to_csv(folder / "rows.csv", index=False)
    return folder / "rows.csv"
