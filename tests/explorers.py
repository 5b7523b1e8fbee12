"""An explorer on a thread, and two ways to visit it: a bare WebSocket, and Chromium."""

import base64
import io
import json
import shutil
import threading
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from websockets.sync.client import connect

from fastmlp.explorer import Explorer

SEVEN = [[[0.25, 0.2], [0.75, 0.2], [0.6, 0.5], [0.45, 0.85]]]
SEVEN_POINT_ONE = [*SEVEN, [[0.95, 0.84], [0.96, 0.85]], [[1.3, 0.2], [1.25, 0.85]]]
DESIGN = {
    "hidden": [5],
    "activation": "tanh",
    "output": "softmax",
    "loss": "cross_entropy",
    "optimizer": "adam",
    "rate": 0.01,
    "batch_size": 50,
}
REGRESSION = {"output": "identity", "loss": "huber"}
TARGET = 'it\'s "kind"\\'
DROP = """(element, [name, content]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))], name));
  element.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@contextmanager
def serving(model=None, data=None, targets=()):
    explorer = Explorer(model, data and str(data), list(targets))
    thread = threading.Thread(target=explorer.run)
    thread.start()
    try:
        yield explorer
    finally:
        explorer.stop()
        thread.join()


class RefusedError(Exception):
    """The message that the page would show, and any choices that it would offer."""

    def __init__(self, answer):
        super().__init__(answer["error"])
        self.choices = dict(answer.get("choices", []))


def socket_of(address):
    return address.replace("http", "ws", 1) + "socket"


@contextmanager
def visiting(explorer, key=""):
    """Gives `ask(name, **details)`, which is what one tab can do. `ask.key` finds the same tab again."""
    with connect(f"{socket_of(explorer.address)}?tab={key}", proxy=None, max_size=None) as line:

        def ask(request, /, **details):
            line.send(json.dumps({"id": 1, "ask": request, "with": details}))
            answer = json.loads(line.recv(60))
            if "error" in answer:
                raise RefusedError(answer)
            return answer["reply"]

        ask.key = json.loads(line.recv(60))["tab"]
        yield ask


def finish(ask, epochs, view="train"):
    """The frames of a whole run."""
    frames = [ask("run", view=view, pace="full", epochs=epochs)]
    while not frames[-1]["finished"]:
        frames.append(ask("run", view=view, pace="full", epochs=epochs))
    return frames


def last_point(ask, view="train"):
    return ask("resume", view=view)["frame"]["curve"][-1]


def uploaded(ask, frame, name="rows.csv"):
    """Gives the table's key."""
    return ask("upload", **packed(name, frame.to_csv(index=False).encode()))["key"]


def download(ask, path, view="train"):
    path.write_bytes(base64.b64decode(ask("takeaway", view=view, with_file=True)["file"]))
    return path


def sales():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 150)).round(3)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=150), "D")
    columns = {"x": x, "noise": noise, "town": rng.choice(["Ayr", "Ely"], 150), "day": days}
    return pd.DataFrame(columns | {"price": 100 + 10 * x, TARGET: np.where(x > 0, "high", "low")})


def photo_of(strokes):
    photo = Image.new("RGB", (400, 300), "ivory")
    for stroke in strokes:
        ImageDraw.Draw(photo).line((40 + 150 * np.array(stroke)).ravel().tolist(), "navy", 9)
    content = io.BytesIO()
    photo.save(content, "jpeg")
    return content.getvalue()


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


def draw(page, strokes, pad=0):
    """With the mouse, on the Read view's pad."""
    canvas = page.locator(".pad canvas").nth(pad)
    canvas.scroll_into_view_if_needed()
    box = canvas.bounding_box()
    for stroke in strokes:
        places = [(box["x"] + x * box["height"], box["y"] + y * box["height"]) for x, y in stroke]
        page.mouse.move(*places[0])
        page.mouse.down()
        for place in places[1:]:
            page.mouse.move(*place, steps=3)
        page.mouse.up()
