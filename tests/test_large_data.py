"""Data that is streamed. The limits are lowered, so that small files count as large."""

import gc
import json
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import bars
from test_features import sentences
from test_tabular import houses

import fastmlp
from fastmlp.data.tables import read_table, reading
from fastmlp.data.tables.formats import bulk
from fastmlp.estimators.tabular import member_training, preparation, selection
from fastmlp.training import stream


@pytest.fixture
def small_pieces(monkeypatch):
    for name, value in {"STREAMED_FROM": 0, "BLOCK_BYTES": 2**18, "PIECE_BYTES": 2**16, "RUNS_IN_A_BLOCK": 512}.items():
        monkeypatch.setattr(stream, name, value)


@pytest.fixture
def large(small_pieces, monkeypatch, tmp_path):
    def switch():
        monkeypatch.setattr(reading, "LARGE_MEMORY", 1e4)
        monkeypatch.setattr(reading, "PIECE_MEMORY", 3e5)
        monkeypatch.setattr(reading, "SAMPLE_ROWS", 1000)
        monkeypatch.setattr(preparation, "LARGE_ROWS", 1000)
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
        (tmp_path / "temporary").mkdir()

    return switch


def mapped(path, values):
    np.save(path, values)
    return np.load(path, mmap_mode="r")


def blobs(rows, rng):
    y = np.arange(rows) * 4 // rows
    return (rng.standard_normal((rows, 8)) + 1.5 * np.eye(8)[y]).astype(np.float32), y


@pytest.mark.parametrize("seed", range(20))
def test_an_epoch_uses_each_row_once(seed, small_pieces):
    rng = np.random.default_rng(seed)
    rows, size, batch = rng.integers(1, [30_000, 3000, 300]).tolist()
    source = stream.Stream(None, rows, size, size, batch, seed)
    epochs = [np.concatenate([source.order(epoch, piece) for piece in range(source.pieces)]) for epoch in (0, 1)]
    assert all(np.array_equal(np.sort(order), np.arange(rows)) for order in epochs)
    assert not np.array_equal(*epochs)


def test_in_order_a_mapped_array_trains_as_one_in_memory(small_pieces, tmp_path, rng):
    X, y = blobs(5000, rng)
    nets = [fastmlp.Network([8, 9, 4], loss="cross_entropy", seed=0, dtype=np.float64) for _ in range(2)]
    options = {"epochs": 2, "shuffle": False, "schedule": "cosine", "dropout": 0.2, "batch_size": 50}
    plain = fastmlp.train(nets[0], X, y, **options)
    streamed = fastmlp.train(nets[1], mapped(tmp_path / "X.npy", X), y, **options)
    np.testing.assert_allclose(nets[1].parameters, nets[0].parameters, atol=1e-10)
    np.testing.assert_allclose(streamed.loss, plain.loss)


def test_an_array_sorted_by_class_reaches_the_shuffled_loss_in_flat_memory(small_pieces, tmp_path, rng):
    def outcome(X, y):
        net, X = fastmlp.Network([8, 16, 4], loss="cross_entropy", seed=0), mapped(tmp_path / f"{id(X)}.npy", X)
        tracemalloc.start()
        fastmlp.train(net, X, y, optimizer=fastmlp.Adam(0.01), epochs=1, schedule="cosine")
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return net.cost(*blobs(20_000, np.random.default_rng(1))), peak

    (X, y), order = blobs(200_000, rng), rng.permutation(200_000)
    (shuffled, _), (in_order, peak) = outcome(X[order], y[order]), outcome(X, y)
    assert in_order < 1.02 * shuffled
    assert peak < X.nbytes / 4


def test_a_bad_row_is_named_by_its_place_in_the_whole(small_pieces, tmp_path, rng):
    X, y = blobs(9000, rng)
    X[8123, 2], net = np.nan, fastmlp.Network([8, 4], loss="cross_entropy")
    before = net.parameters.copy()
    with pytest.raises(ValueError, match=r"8,?123"):
        fastmlp.train(net, mapped(tmp_path / "X.npy", X), y)
    assert np.array_equal(net.parameters, before)


def test_a_streamed_run_resumes_to_the_same_bits(small_pieces, interrupt_after, tmp_path, rng):
    X, y = blobs(4000, rng)
    X = mapped(tmp_path / "X.npy", X)

    def run(**options):
        net = fastmlp.Network([8, 5, 4], loss="cross_entropy", seed=0)
        history = fastmlp.train(net, X, y, epochs=3, dropout=0.1, **options)
        return history, net.parameters.tobytes()

    interrupt_after(50)
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=tmp_path / "run")
    assert run(checkpoint=tmp_path / "run") == run()


@pytest.mark.parametrize("form", ["houses.csv", "houses.parquet", "folder"])
@pytest.mark.parametrize("target", ["price", "band"])
def test_the_commands_stream_and_agree_with_a_whole_reading(form, target, large, cli):
    X, y = houses(6000)
    frame = X.drop(columns="remarks").assign(**{target: y if target == "price" else pd.cut(y, 3, labels=False)})
    frame = frame.sort_values(target).astype({target: float})
    frame.iloc[5::1000, -1] = np.nan
    frame.to_csv("houses.csv", index=False)
    Path("folder").mkdir()
    for part in range(3):
        frame[2000 * part :][:2000].to_csv(f"folder/{part}.csv", index=False)
    frame.to_parquet("houses.parquet")
    with pytest.MonkeyPatch.context() as patch:
        limit = reading.LARGE_MEMORY
        large()
        status, out, err = cli(
            "train", form, "--target", target, "--preset", "fast", "--epochs", 8, "-o", "m", "--json"
        )
        assert status == 0, err
        assert "read in pieces" in err
        assert err.count("6 rows have no target") == 1
        report = json.loads(out)
        assert 0.95 * 5994 <= report["rows"] <= 5994
        assert report["test"]["r2" if target == "price" else "accuracy"] > 0.93
        streamed = cli("evaluate", "m", form)[1], cli("predict", "m", form, "--keep", "town")[1]
        patch.setattr(reading, "LARGE_MEMORY", limit)
        assert streamed == (cli("evaluate", "m", form)[1], cli("predict", "m", form, "--keep", "town")[1])
    assert len(streamed[1].splitlines()) == 6001
    assert not list(Path("temporary").iterdir())


@pytest.mark.parametrize("kind", ["numbers", "categories", "codes and text"])
def test_a_table_in_memory_never_has_all_its_inputs_there(kind, monkeypatch, rng):
    """Bins and levels make a row's inputs many times as large as the row."""
    rows = 20_000
    X = pd.DataFrame(rng.random((rows, 8))).add_prefix("x")
    y = np.sin(6 * X.x0) + 0.1 * rng.standard_normal(rows)
    if kind != "numbers":
        levels = rng.integers(0, 200 if kind == "categories" else 2000, (3, rows))
        X = X.assign(**{f"c{number}": np.char.add("level ", each.astype(str)) for number, each in enumerate(levels)})
        y += np.sin(levels[0])
    if kind == "codes and text":
        notes, moods = sentences(rows, rng)
        X = X.assign(note=notes.note)
        y += moods
    peaks = []
    run = selection.ModelSelection.run

    def measured_run(self):
        tracemalloc.start()
        ensemble = run(self)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        return ensemble

    def fit():
        return fastmlp.TabularRegressor("fast", hidden=16, epochs=3, random_state=0, n_jobs=2).fit(X, y)

    monkeypatch.setattr(selection.ModelSelection, "run", measured_run)
    monkeypatch.setattr(stream, "PIECE_BYTES", 2**19)
    unbounded = fit()
    monkeypatch.setattr(member_training, "MAX_TRAINING_BYTES", 2**20)
    monkeypatch.setattr(member_training, "MAX_VALIDATION_BYTES", 2**19)
    monkeypatch.setattr(member_training, "ANSWERED_AT_ONCE", 2**16)
    bounded = fit()
    assert peaks[1] < 0.5 * peaks[0]
    assert bounded.score(X, y) > max(0.8, unbounded.score(X, y) - 0.03)


def test_a_table_that_is_read_whole_does_not_keep_its_text_in_memory(monkeypatch, rng, tmp_path):
    monkeypatch.setattr(reading, "PIECE_MEMORY", 2e6)
    monkeypatch.setattr(bulk, "MIN_CELLS", 1000)
    monkeypatch.setattr(bulk, "SPOOLED_FROM", 1000)
    monkeypatch.chdir(tmp_path)
    X = rng.random((30_000, 5))
    np.savetxt("t.csv", X, "%.18f", ",", header="a,b,c,d,e", comments="")
    read_table("t.csv")  # its imports
    tracemalloc.start()
    table = read_table("t.csv")
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 2 * X.nbytes
    typed = table.as_typed("c")
    assert [typed.levels[code] for code in typed.values] == [f"{value:.18f}" for value in X[:, 2]]


def test_a_class_that_the_sample_misses_is_still_learned(large, cli, rng):
    x = rng.random(30_000)
    labels = np.where(x > 0.5, "high", "low").astype(object)
    labels[17_003] = "a rare one"
    pd.DataFrame({"x": x, "kind": labels}).to_csv("t.csv", index=False)
    large()
    cli("train", "t.csv", "--target", "kind", "--preset", "fast", "--epochs", 2, "-o", "m")
    model = fastmlp.load("m")
    assert list(model.classes_) == ["a rare one", "high", "low"]
    assert list(model.predict(pd.DataFrame({"x": [0.1, 0.9]}))) == ["low", "high"]


@pytest.mark.parametrize(("late", "usual", "message"), [(23.4, 4, "name the --task"), (0, 1, "1 class")])
def test_a_target_that_the_whole_file_contradicts_is_refused(late, usual, message, large, cli, rng):
    frame = pd.DataFrame({"x": rng.random(30_000), "y": rng.integers(0, usual, 30_000).astype(float)})
    frame.loc[17_003, "y"] = late
    frame.to_csv("t.csv", index=False)
    large()
    status, _, err = cli("train", "t.csv", "--target", "y", *["--task", "classification"] * (usual == 1))
    assert (status, message in err) == (1, True)


def test_a_file_in_an_input_folder_is_not_overwritten(cli, rng):
    Path("folder").mkdir()
    pd.DataFrame({"x": rng.random(30), "y": rng.random(30)}).to_csv("folder/0.csv", index=False)
    before, train = Path("folder/0.csv").read_text(), ["train", "folder", "--target", "y", "--epochs", 1]
    assert cli(*train, "-o", "m")[0] == 0
    for command in (train, ["predict", "m", "folder"]):
        assert "also an input" in cli(*command, "-o", "folder/0.csv")[2]
    assert Path("folder/0.csv").read_text() == before


def test_a_large_file_of_pixels_is_learned_whole(large, cli):
    images, labels = bars(3000)
    pixels = np.pad(images, [(0, 0), (1, 1), (1, 1)]).reshape(-1, 64)
    pd.DataFrame(pixels).add_prefix("pixel").assign(label=labels).to_csv("pixels.csv", index=False)
    large()
    report = json.loads(cli("train", "pixels.csv", "--preset", "fast", "--json")[1])
    assert (report["rows"], report["test"]["accuracy"]) == (3000, 1)
