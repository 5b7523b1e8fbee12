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
from explorers import DESIGN, RefusedError, eventually, packed, serving, socket_of, visiting
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from fastmlp.explorer import uploads
from fastmlp.explorer.server import STATIC

CIRCLE = {"key": "circle"}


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
            process.send_signal(signal.SIGINT)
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
    ask("upload", **packed(str(path), b"x,y\n1,2\n3,5\n"))
    assert [column["name"] for column in ask("catalogue")["sources"][-1]["columns"]] == ["x", "y"]
    assert path.read_text().startswith("secret")


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"hidden": [10**9]}, "layer's size"),
        ({"hidden": [4] * 9}, "hidden layers"),
        ({"hidden": [2048] * 3}, "parameters"),
        ({"batch_size": 0}, "batch size"),
        ({"rate": ""}, "rate must be a number"),
        ({"activation": "magic"}, "activation"),
    ],
)
def test_a_network_past_the_limits_is_refused(ask, change, reason):
    with pytest.raises(RefusedError, match=reason):
        ask("build", bench="train", data=CIRCLE | {"key": "digits"}, design=DESIGN | change)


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


def test_a_closed_tab_stops_its_training(explorer):
    eventually(lambda: not explorer.tabs)
    with visiting(explorer) as ask:
        ask("build", bench="train", data={"key": "digits"}, design=DESIGN)
        ask("run", bench="train", pace="full", epochs=10**6)
        bench = next(iter(explorer.tabs)).benches["train"]
        assert not bench.job.done()
    eventually(lambda: bench.job.done() and not explorer.tabs)


def test_two_tabs_do_not_disturb_each_other(explorer, ask):
    def three_steps(asking, between):
        asking("build", bench="plane", data=CIRCLE, design=DESIGN)
        between()
        return [asking("step", bench="plane") for _ in range(3)]

    def disturb():
        other("upload", **packed("mine.csv", b"x,y\n1,2\n3,5\n"))
        other("build", bench="plane", data={"key": "spiral"}, design=DESIGN | {"seed": 1})
        other("run", bench="plane", pace="full", epochs=10**6)

    alone = three_steps(ask, lambda: None)
    with visiting(explorer) as other:
        assert three_steps(ask, disturb) == alone
        assert "mine.csv" not in str(ask("catalogue"))
