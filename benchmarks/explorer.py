"""The explorer in Chromium, on the same cores as its server: drawing, and training while the page watches."""

import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import fastmlp
from benchmarks.timing import DATA, header, row, seconds
from fastmlp.data.dataset import open_dataset
from fastmlp.insight import datasets, design, points

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from explorers import chromium

MOVES = 100
ROUNDS = 3
# From the pointer's event until the answer and every picture of it are drawn.
WATCH_PAD = """() => {
  window.delays = [];
  let moved = null;
  addEventListener("pointerrawupdate", (event) => (moved = event.timeStamp), true);
  new MutationObserver(() => {
    if (moved !== null) delays.push(performance.now() - moved);
    moved = null;
  }).observe(document.querySelector("[data-test=answer]"), { childList: true });
}"""
# Presses Run, and gives the seconds until the run is over and the frames drawn meanwhile.
WATCH_RUN = """(view) => new Promise((resolve) => {
  const [play, start] = [view.querySelector("button.primary"), performance.now()];
  let frames = 0;
  play.click();
  const observer = new MutationObserver((changes) => {
    frames += changes.some(({ target }) => target !== play);
    if (play.textContent !== "Run") return;
    observer.disconnect();
    resolve([(performance.now() - start) / 1000, frames]);
  });
  [play, view.querySelector("[data-test=figures]")].forEach((each) => observer.observe(each, { childList: true }));
})"""


@contextmanager
def explorer():
    command = [sys.executable, "-m", "fastmlp", "explore", "--no-browser", "--data", DATA / "mnist"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def stroke_delays(page, network):
    page.get_by_label("Network", exact=True).select_option(network)
    page.wait_for_timeout(1000)
    box = page.locator(".pad canvas").first.bounding_box()
    page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 0.5 * box["height"])
    page.mouse.down()
    page.evaluate("delays = []")
    for turn in np.linspace(0, 2 * np.pi, MOVES):
        x, y = 0.5 + 0.2 * np.cos(turn), 0.5 + 0.3 * np.sin(turn)
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"])
        time.sleep(0.04)  # so that each answer belongs to one move
    page.mouse.up()
    page.get_by_role("button", name="Clear").first.click()
    return page.evaluate("delays")[:MOVES]


def drawing(page):
    page.get_by_role("tab", name="Read").click()
    page.locator(".answer b").first.wait_for()
    page.evaluate(WATCH_PAD)
    header("Stroke to answer", "Median", "95th percentile", "Target")
    for network in ("classic", "convolutional"):
        row(network, *(f"{each:.1f} ms" for each in np.percentile(stroke_delays(page, network), [50, 95])), "30 ms")


def training(page, title, data, hidden, activation, batch_size, epochs, conv=()):
    page.get_by_role("tab", name=title).click()
    view = page.locator(f"#{title.lower()}-view")
    view.locator("dd").first.wait_for()
    if conv:
        view.get_by_label("Kind").select_option("convolutional")
    for label, choice in {
        "Activation": activation,
        "Optimizer": "adam",
        "First weights": "scaled",
        "Pace": "full",
    }.items():
        view.get_by_label(label, exact=True).select_option(choice)
    typed = {f"Neurons in layer {number}": size for number, size in enumerate(hidden, 1)}
    for label, value in (typed | {"Rate": 0.001, "Batch size": batch_size, "Epochs in a run": epochs}).items():
        view.get_by_label(label).fill(str(value))
        view.get_by_label(label).blur()
    plan = design.Design(hidden, activation, "softmax", "cross_entropy", "adam", 0.001, batch_size, conv=conv)
    sizes = plan.start(data).net.architecture.specs

    def plain():
        net = fastmlp.Network(sizes, activation, loss="cross_entropy", seed=0, input_scale=data.input_scale)
        optimizer = fastmlp.Adam(0.001)
        fastmlp.train(net, data.X, data.Y, optimizer=optimizer, batch_size=batch_size, epochs=epochs, progress=False)

    rounds = []
    for _ in range(ROUNDS):
        view.get_by_role("button", name="Reset").click()
        page.wait_for_timeout(300)
        rounds.append((seconds(plain), *view.evaluate(WATCH_RUN)))
    alone, watched, frames = map(statistics.median, zip(*rounds, strict=True))
    name = f"{title}: {'-'.join(map(str, sizes))}, batch {batch_size}, {epochs:,} epochs"
    row(name, f"{alone:.2f} s", f"{watched:.2f} s", f"{alone / watched:.0%}", f"{frames / watched:.1f}")


def main():
    mnist = datasets.prepare(open_dataset(DATA / "mnist"))
    with explorer() as address, chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 850})
        page.goto(address)
        drawing(page)
        print()
        header("Training", "`fastmlp.train`", "In the page", "Speed kept (target 80%)", "Frames a second (target 10)")
        training(page, "Train", mnist, [16, 16], "relu", 32, 50)
        training(page, "Train", mnist, [256, 128], "relu", 128, 8)
        training(page, "Train", mnist, [], "relu", 128, 2, conv=[8, 16])
        training(page, "Plane", points.made("circle", 0.02), [8, 6], "tanh", 16, 50_000)


if __name__ == "__main__":
    main()
