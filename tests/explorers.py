"""An explorer on a thread, and two ways to visit it: a bare WebSocket, and Chromium."""

import base64
import json
import shutil
import threading
import time
from contextlib import contextmanager

import numpy as np
from websockets.sync.client import connect

from fastmlp.cli.exploring import stock
from fastmlp.explorer.server import Explorer

SEVEN = [[[0.25, 0.2], [0.75, 0.2], [0.6, 0.5], [0.45, 0.85]]]
DESIGN = {
    "hidden": [5],
    "activation": "tanh",
    "output": "softmax",
    "loss": "cross_entropy",
    "optimizer": "adam",
    "rate": 0.01,
    "batch_size": 50,
}
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@contextmanager
def serving(model=None, data=None, targets=()):
    explorer = Explorer(stock(model, data and str(data), list(targets)))
    thread = threading.Thread(target=explorer.run)
    thread.start()
    try:
        yield explorer
    finally:
        explorer.stop()
        thread.join()


class RefusedError(Exception):
    """The message that the page would show."""


def socket_of(address):
    return address.replace("http", "ws", 1) + "socket"


@contextmanager
def visiting(explorer):
    """Gives `ask(name, **details)`, which is what one tab can do."""
    with connect(socket_of(explorer.address), proxy=None, max_size=None) as line:

        def ask(request, /, **details):
            line.send(json.dumps({"id": 1, "ask": request, "with": details}))
            answer = json.loads(line.recv(60))
            if "error" in answer:
                raise RefusedError(answer["error"])
            return answer["reply"]

        yield ask


def packed(name, content):
    return {"name": name, "content": base64.b64encode(content).decode()}


def unpacked(picture):
    levels = np.frombuffer(base64.b64decode(picture["bytes"]), np.uint8).reshape(picture["shape"])
    return picture["low"] + levels / 255 * (picture["high"] - picture["low"])


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium")
    assert program, "install Chromium, so that `chromium` is on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


def draw(page, strokes):
    """With the mouse, on the Read view's pad."""
    box = page.locator(".pad canvas").bounding_box()
    for stroke in strokes:
        places = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in stroke]
        page.mouse.move(*places[0])
        page.mouse.down()
        for place in places[1:]:
            page.mouse.move(*place, steps=3)
        page.mouse.up()
