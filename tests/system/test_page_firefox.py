"""The explorer's main paths in Firefox: drawing, dropping a file, a reload, downloading and copying."""

import base64
from pathlib import Path

from explorers import DROP, SEVEN, eventually
from firefox import CONTROL, firefox

VIEW = "main > section:not([hidden])"
PASTED = "() => { addEventListener('paste', (event) => (window.pasted = event.clipboardData.getData('text'))) }"


def test_drawing_dropping_reloading_downloading_and_copying(explorer, tmp_path_factory, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rows.csv").write_text("x,kind\n" + "".join(f"{n}.5,{'low' if n < 25 else 'high'}\n" for n in range(50)))
    with firefox(tmp_path_factory.mktemp("profile"), downloads=tmp_path) as browser:
        browser.open(explorer.address)
        browser.wait_for(".answer", "true label")
        browser.drag(".pad canvas", SEVEN[0])
        browser.wait_for(".answer b", "7")

        browser.click("nav button", "Train")
        browser.wait_for("[data-test=summary]", "pictures to learn from")
        content = base64.b64encode(Path("rows.csv").read_bytes()).decode()
        browser.evaluate(f"(file) => ({DROP})(document.querySelector('header'), file)", ["rows.csv", content])
        browser.wait_for("[data-test=summary]", "40 rows to learn from")
        browser.click(f"{VIEW} button", "Run")
        browser.wait_for("[data-test=figures]", "Epoch30Steps")
        browser.reload()
        browser.wait_for("[data-test=figures]", "Epoch30Steps")

        browser.click(f"{VIEW} button", "Download the model")
        downloaded = tmp_path / "model.safetensors"
        eventually(lambda: downloaded.exists() and downloaded.stat().st_size and not list(tmp_path.glob("*.part")))
        downloaded = downloaded.rename("downloaded")
        browser.click(f"{VIEW} button", "Copy the Python")
        browser.wait_for(f"{VIEW} .note", "Copied.")
        browser.evaluate(PASTED)
        browser.press(CONTROL, "v")
        exec(browser.evaluate("() => window.pasted"), {})
        assert Path("model.safetensors").read_bytes() == downloaded.read_bytes()
        assert not browser.errors
