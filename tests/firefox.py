"""A stock Firefox, driven over WebDriver BiDi (https://w3c.github.io/webdriver-bidi/). Playwright cannot."""

import json
import shutil
import subprocess
from contextlib import contextmanager

from explorers import eventually
from websockets.sync.client import connect

CONTROL = "\ue009"  # WebDriver's code for that key
PREFERENCES = {
    "browser.download.folderList": 2,  # which means browser.download.dir
    "browser.download.alwaysOpenPanel": False,
    # Nothing but this machine is reached: there is no proxy to use, and no name is looked up.
    "network.proxy.type": 0,
    "network.dns.disabled": True,
}


class Firefox:
    def __init__(self, connection):
        self.connection = connection
        self.errors = []
        self.call("session.new", capabilities={})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.context = self.call("browsingContext.create", type="tab")["context"]
        self.call("browsingContext.setViewport", context=self.context, viewport={"width": 1280, "height": 1400})

    def call(self, method, **params):
        self.connection.send(json.dumps({"id": 1, "method": method, "params": params}))
        while True:
            message = json.loads(self.connection.recv(60))
            if message["type"] != "event":
                assert message["type"] == "success", message
                return message["result"]
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])

    def open(self, address):
        self.call("browsingContext.navigate", context=self.context, url=address, wait="complete")

    def reload(self):
        self.call("browsingContext.reload", context=self.context, wait="complete")

    def evaluate(self, function, *arguments):
        """Arguments and the result travel as JSON."""
        expression = f"(async () => JSON.stringify(await ({function})(...{json.dumps(arguments)}) ?? null))()"
        reply = self.call("script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def wait_for(self, selector, text=""):
        """Gives the box of the first visible element that has this text, once there is one."""
        find = """(selector, text) => [...document.querySelectorAll(selector)]
            .find((each) => each.checkVisibility() && each.textContent.includes(text))?.getBoundingClientRect()"""
        eventually(lambda: self.evaluate(find, selector, text), seconds=60)
        return self.evaluate(find, selector, text)

    def drag(self, selector, points, text=""):
        """With the mouse, through points that run from 0 to 1 across the element."""
        box = self.wait_for(selector, text)
        places = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in points]
        first, *others = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in places)
        moves = [first, {"type": "pointerDown", "button": 0}, *others, {"type": "pointerUp", "button": 0}]
        self._act("pointer", moves)

    def click(self, selector, text=""):
        self.drag(selector, [(0.5, 0.5)], text)

    def press(self, *keys):
        """All of them together."""
        self._act("key", [{"type": kind, "value": key} for kind in ("keyDown", "keyUp") for key in keys])

    def _act(self, kind, actions):
        self.call(
            "input.performActions", context=self.context, actions=[{"type": kind, "id": kind, "actions": actions}]
        )


@contextmanager
def firefox(profile, downloads):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "install Firefox, so that `firefox-esr` or `firefox` is on the PATH"
    preferences = PREFERENCES | {"browser.download.dir": str(downloads)}
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items()]
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            announcement = profile / "WebDriverBiDiServer.json"
            eventually(lambda: announcement.exists() and announcement.stat().st_size, seconds=60)
            port = json.loads(announcement.read_text())["ws_port"]
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
