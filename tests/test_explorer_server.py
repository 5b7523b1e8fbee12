"""Who gets an answer, what is refused, and what a tab leaves behind."""

import gzip
import mimetypes
import re
import signal
import subprocess
import sys
from urllib.parse import urlsplit

import httpx
import pytest
from explorers import DESIGN, RefusedError, eventually, finish, packed, serving, socket_of, visiting
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from fastmlp.explorer import tabs, uploads
from fastmlp.explorer.server import STATIC

CIRCLE = {"key": "circle"}
TABLE = b"x,y\n1,2.5\n3,5\n4,6\n"


@pytest.fixture(scope="module")
def get():
    with httpx.Client(trust_env=False) as client:
        yield lambda address, **headers: client.get(address, headers=headers)


def test_the_command_prints_its_address_first_and_stops_on_ctrl_c(get):
    command = [sys.executable, "-m", "fastmlp", "explore", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[0-9a-f]{32}/", address)
            assert "fastmlp explorer" in get(address).text
        finally:
            # Windows cannot send Ctrl-C to a single process.
            process.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=20)[1]


def test_a_port_in_use_is_one_line(explorer, cli):
    status, out, err = cli("explore", "--no-browser", "--port", urlsplit(explorer.address).port)
    assert (status, out) == (1, "")
    assert "choose another with --port" in err


def test_only_the_printed_address_from_its_own_page_gets_an_answer(explorer, get):
    own = urlsplit(explorer.address)
    root = f"http://{own.netloc}"
    assert explorer.listener.getsockname()[0] == "127.0.0.1"
    assert get(explorer.address, origin=root).status_code == 200
    assert get(explorer.address, host="localhost:8000").status_code == 200
    for address in (f"{root}/", f"{root}/page.css", f"{root}/{'0' * 32}/", explorer.address[:-2] + "/", f"{root}/é/"):
        assert get(address).status_code == 403
    for headers in ({"host": "other.test"}, {"host": "localhost.test"}, {"origin": "null"}, {"origin": root + "0"}):
        assert get(explorer.address, **headers).status_code == 403


def test_the_socket_has_the_same_guard(explorer):
    root = f"http://{urlsplit(explorer.address).netloc}"
    for address, origin in ((explorer.address, "http://other.test"), (f"{root}/{'0' * 32}/", root)):
        with pytest.raises(InvalidStatus, match="403"):
            connect(socket_of(address), origin=origin, proxy=None)


def test_only_the_pages_own_files_are_served_and_they_name_no_other_host(explorer, get):
    assert get(explorer.address + "%2e%2e/server.py").status_code == 404
    assert "default-src 'self'" in get(explorer.address).headers["content-security-policy"]
    assert "MIT" in get(explorer.address + "vendor/uPlot.LICENSE").text
    for path in [*STATIC.glob("*.css"), *STATIC.glob("js/**/*.js"), STATIC / "index.html"]:
        assert not re.search(r"https?://|innerHTML", path.read_text(encoding="utf-8")), path


def test_the_systems_own_file_types_do_not_break_the_page():
    mimetypes.add_type("text/plain", ".css")  # as a Windows registry may have it
    with serving() as explorer:
        assert httpx.get(f"{explorer.address}page.css", trust_env=False).headers["content-type"].startswith("text/css")


def test_no_name_from_the_page_is_a_path(ask, tmp_path):
    (path := tmp_path / "private.csv").write_text("secret,b\n1,2\n3,4\n")
    for request, details in {"describe": {"data": {"key": str(path)}}, "review": {"model": str(path)}}.items():
        with pytest.raises(RefusedError):
            ask(request, **details)
    ask("upload", **packed(str(path), TABLE))
    assert [column["name"] for column in ask("catalog")["sources"][-1]["columns"]] == ["x", "y"]
    assert path.read_text().startswith("secret")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"hidden": [10**9]}, "layer's size"),
        ({"hidden": [4] * 9}, "hidden layers"),
        ({"hidden": [2048] * 3}, "parameters"),
        ({"conv": [129]}, "filters"),
        ({"batch_size": 0}, "batch size"),
        ({"rate": ""}, "rate must be a number"),
        ({"activation": "magic"}, "activation"),
    ],
)
def test_a_network_past_the_limits_is_refused(ask, change, reason):
    with pytest.raises(RefusedError, match=reason):
        ask("build", view="train", data=CIRCLE | {"key": "digits"}, design=DESIGN | change)


def test_work_past_the_limits_is_refused(ask):
    with pytest.raises(RefusedError, match="too long"):
        ask("descend", data=CIRCLE, design=DESIGN, epochs=10**6)
    with pytest.raises(RefusedError, match="points in a drawing"):
        ask("read", model="classic", layer=1, neuron=0, strokes=[[[0, 0]] * 20_001])
    with pytest.raises(RefusedError, match="request"):
        ask("close")


def test_uploads_past_the_limits_are_refused(ask, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_BYTES", 2**20)
    monkeypatch.setattr(uploads, "MAX_UNPACKED_BYTES", 2**21)
    with pytest.raises(RefusedError, match=r"big\.csv passes the limit of 1 MB"):
        ask("upload", **packed("big.csv", b"1,2\n" * 2**19))
    with pytest.raises(RefusedError, match="unpacks to more than 2 MB"):
        ask("upload", **packed("big.csv.gz", gzip.compress(b"1,2\n" * 2**20)))
    with pytest.raises(RefusedError, match=r"^empty\.csv"):
        ask("upload", **packed("empty.csv", b""))


def test_a_tab_that_goes_away_stops_training_and_finds_its_work_again(explorer):
    with visiting(explorer) as ask:
        ask("upload", **packed("mine.csv", TABLE))
        ask("build", view="train", data={"key": "digits"}, design=DESIGN)
        ask("run", view="train", pace="full", epochs=10**6)
        session = explorer.tabs.by_key[ask.key].sessions["train"]
        eventually(lambda: session.steps > 100)
        assert not session.job.done()
    eventually(session.job.done)
    steps = session.steps
    with visiting(explorer, ask.key) as again:
        found = again("resume", view="train")
        assert (found["running"], found["design"], found["frame"]["steps"]) == (True, DESIGN, steps)
        assert found["frame"]["curve"][0]["steps"] == 0
        assert again("catalog")["sources"][-1]["label"] == "mine.csv"
        assert again("step", view="train")["steps"] == steps + 1


def test_a_newer_connection_takes_a_tab_over(explorer):
    with visiting(explorer) as first, visiting(explorer, first.key) as second:
        with pytest.raises(ConnectionClosed, match="4000"):
            first("catalog")
        second("build", view="plane", data=CIRCLE, design=DESIGN)
        assert finish(second, 2, "plane")[-1]["steps"] == 14


@pytest.mark.parametrize(
    ("limit", "value", "kept"),
    [("MAX_TABS_AWAY", 2, [0, 1, 1]), ("MAX_BYTES_AWAY", 1000, [0, 0, 1]), ("MAX_SECONDS_AWAY", 0, [0, 0, 0])],
)
def test_tabs_that_are_away_are_kept_within_limits(limit, value, kept, monkeypatch):
    monkeypatch.setattr(tabs, limit, value)
    keys = []
    with serving() as explorer:
        for _ in kept:
            with visiting(explorer) as ask:
                ask("build", view="plane", data=CIRCLE, design=DESIGN)
                tab = explorer.tabs.by_key[ask.key]
            eventually(lambda tab=tab: not tab.is_attended)
            keys.append(ask.key)
        with visiting(explorer, keys[0]) as ask:
            assert ask.key not in keys
            assert [key in explorer.tabs.by_key for key in keys] == kept


def test_two_tabs_do_not_disturb_each_other(explorer, ask):
    def three_steps(asking, between):
        asking("build", view="plane", data=CIRCLE, design=DESIGN, fresh=True)
        between()
        return [asking("step", view="plane") for _ in range(3)]

    def disturb():
        other("upload", **packed("mine.csv", TABLE))
        other("build", view="plane", data={"key": "spiral"}, design=DESIGN | {"seed": 1})
        other("run", view="plane", pace="full", epochs=10**6)

    alone = three_steps(ask, lambda: None)
    with visiting(explorer) as other:
        assert three_steps(ask, disturb) == alone
        assert "mine.csv" not in str(ask("catalog"))
