"""The Train view in Chromium."""

import numpy as np
from explorers import serving
from PIL import Image, ImageDraw
from playwright.sync_api import expect

import fastmlp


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


def test_the_page_asks_how_to_read_doubtful_dates(visit):
    tab = visit("train")
    tab.drop("days.csv", ("day,y\n" + "".join(f"0{n % 9 + 1}/02/2024,{n}.5\n" for n in range(30))).encode())
    tab.alert.get_by_role("button", name="day first").click()
    expect(tab.part("summary")).to_contain_text("rows to learn from")
    expect(tab.alert).to_have_count(0)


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
