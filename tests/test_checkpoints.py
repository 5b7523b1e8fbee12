"""A stopped run carries on to the same bits, and nothing is lost on the way."""

import errno
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from helpers import bars, random_options, random_problem, write_idx_folder
from test_tabular import houses

import fastmlp
from fastmlp.core import tensorfile
from fastmlp.estimators.image import presets as image
from fastmlp.estimators.tabular import presets
from fastmlp.model import model_of
from fastmlp.training import Recipe, checkpoints, stream

FEW_STEPS = {"preset": "fast", "epochs": 2, "batch_size": 64, "n_jobs": 1}


def parameters(model):
    return np.concatenate([net.parameters for net in model_of(model).networks])


@pytest.mark.parametrize("seed", range(12))
def test_a_network_that_is_stopped_anywhere_ends_with_the_same_bits(seed, interrupt_after, tmp_path):
    def run(**extra):
        net, X, Y = random_problem(seed, [np.float32, np.float64][seed % 2], widest=40, most_rows=100)
        options = random_options(seed, net, len(X)) | {"epochs": 5, "validation": (X, Y), "keep_best": seed % 3 == 0}
        return fastmlp.train(net, X, Y, **options, **extra), net.parameters.tobytes()

    whole = interrupt_after(None)
    expected, path, taken = run(), tmp_path / "run", 0
    for _ in range(2):
        stop = np.random.default_rng(seed).integers(1, len(whole) // 2)
        interrupt_after(stop)
        with pytest.raises(KeyboardInterrupt):
            run(checkpoint=path)
        taken += stop
    rest = interrupt_after(None)
    assert run(checkpoint=path) == expected
    assert taken + len(rest) == len(whole)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epochs": 4}, "epochs was 3 and is now 4"),
        ({"optimizer": fastmlp.SGD(0.1)}, "optimizer was Adam"),
        ({"schedule": "cosine"}, "schedule was"),
        ({"X": np.ones((20, 2))}, "the training data differ"),
        ({"sample_weight": np.arange(20)}, "the training data differ"),
        ({"net": fastmlp.Network([2, 4, 1])}, "network was"),
    ],
)
def test_another_run_is_refused_by_name_and_the_checkpoint_stays(change, message, interrupt_after, tmp_path, rng):
    job = {"net": fastmlp.Network([2, 3, 1]), "X": rng.random((20, 2)), "Y": rng.random(20), "epochs": 3}
    interrupt_after(2)
    with pytest.raises(KeyboardInterrupt):
        fastmlp.train(**job, checkpoint=tmp_path / "run")
    before = (tmp_path / "run").read_bytes()
    with pytest.raises(ValueError, match=message):
        fastmlp.train(**job | change, checkpoint=tmp_path / "run")
    assert (tmp_path / "run").read_bytes() == before


def test_a_model_or_a_cut_file_is_not_taken_for_a_checkpoint(tmp_path):
    net, path = fastmlp.Network([1, 1]), tmp_path / "m"
    fastmlp.save(net, path)
    for content in (path.read_bytes(), path.read_bytes()[:40], b"my notes"):
        path.write_bytes(content)
        with pytest.raises(fastmlp.FileFormatError):
            fastmlp.train(net, [[1.0]], [1.0], checkpoint=path)
        assert path.read_bytes() == content


def test_a_changed_bit_in_a_checkpoint_is_noticed(interrupt_after, tmp_path):
    interrupt_after(7)
    with pytest.raises(KeyboardInterrupt):
        small_run(checkpoint=(path := tmp_path / "run"))
    whole = path.read_bytes()
    for content in (whole[:-3] + bytes([whole[-3] ^ 1]) + whole[-2:], whole.replace(b":moments", b":momentz")):
        path.write_bytes(content)
        with pytest.raises(fastmlp.FileFormatError, match="run is a damaged checkpoint"):
            small_run(checkpoint=path)


@pytest.mark.parametrize("share", [0.1, 0.4, 0.6, 0.9])
def test_an_ensemble_carries_on_and_offers_what_it_has(share, interrupt_after, tmp_path):
    X, y = houses(200)
    whole = interrupt_after(None)
    expected = fastmlp.TabularRegressor(random_state=0, **FEW_STEPS).fit(X, y)
    model = fastmlp.TabularRegressor(random_state=0, **FEW_STEPS)
    interrupt_after(stop := int(share * len(whole)))
    with pytest.raises(fastmlp.Interrupted) as caught:
        model.fit(X, y, checkpoint=tmp_path / "run")
    assert not hasattr(model, "model_")
    fastmlp.save(caught.value.model, tmp_path / "so far")
    assert np.isfinite(fastmlp.load(tmp_path / "so far").predict(X)).all()
    rest = interrupt_after(None)
    model.set_params(n_jobs=2).fit(X, y, checkpoint=tmp_path / "run")
    assert np.array_equal(parameters(model), parameters(expected))
    assert model.history_ == expected.history_
    assert len(rest) <= len(whole) - stop


def test_a_run_ends_with_the_recipes_that_it_began_with(interrupt_after, tmp_path, monkeypatch):
    jobs = {fastmlp.TabularRegressor: (presets, houses(200)), fastmlp.ImageClassifier: (image, bars(300))}
    for kind, (module, data) in jobs.items():
        model, path = kind(random_state=0, **FEW_STEPS), tmp_path / "run"
        interrupt_after(7)
        with pytest.raises(fastmlp.Interrupted):
            model.fit(*data, checkpoint=path)
        expected = parameters(model.fit(*data))
        monkeypatch.setitem(module.PRESETS, "fast", module.PRESETS["best"])
        assert np.array_equal(parameters(model.fit(*data, checkpoint=path)), expected)


def test_a_checkpoint_of_the_first_format_carries_on(interrupt_after, tmp_path):
    """Never remake the file. It holds the first 7 of the 12 steps."""
    shutil.copy(Path(__file__).with_name("saved") / "train-1.checkpoint", tmp_path / "run")
    calls = interrupt_after(None)
    resumed = small_run(checkpoint=tmp_path / "run")
    assert len(calls) == 5
    np.testing.assert_allclose(resumed, small_run(), atol=1e-12)


def small_run(frozen=(), **options):
    X, net = np.arange(20.0).reshape(10, 2) / 16, fastmlp.Network([2, 3, 1], "tanh", seed=0, dtype=np.float64)
    net.frozen = set(frozen)
    fastmlp.train(net, X, X[:, 0], batch_size=4, epochs=4, dropout=0.2, **options)
    return net.parameters


def test_pictures_carry_on_with_the_seed_that_was_drawn(interrupt_after, tmp_path):
    def fit(global_seed, **options):
        np.random.seed(global_seed)  # noqa: NPY002
        return fastmlp.ImageClassifier(distortion=0.5, **FEW_STEPS).fit(*bars(300), **options)

    interrupt_after(7)
    with pytest.raises(fastmlp.Interrupted) as caught:
        fit(1, checkpoint=tmp_path / "run")
    assert caught.value.model.score(*bars(30, seed=1)) > 0.9
    assert np.array_equal(parameters(fit(2, checkpoint=tmp_path / "run")), parameters(fit(1)))


@pytest.fixture(params=["pictures", "table"])
def command(request, tmp_path):
    X, y = houses(150)
    X.assign(price=y).to_csv(tmp_path / "table.csv", index=False)
    write_idx_folder(tmp_path / "pictures")
    data = {"pictures": ["pictures", "--batch-size", 8], "table": ["table.csv", "--target", "price"]}[request.param]
    return ["train", *data, "--preset", "fast", "--epochs", 2]


@pytest.mark.parametrize("share", [0.3, 0.8])
def test_the_command_keeps_its_best_and_resumes_to_the_same_file(share, command, cli, interrupt_after, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    whole = interrupt_after(None)
    cli(*command, "-o", "whole")
    Path("m").write_text("an earlier model")
    interrupt_after(int(share * len(whole)))
    status, _, err = cli(*command, "-o", "m")
    assert status == 130
    assert Path("m").read_text() == "an earlier model"
    assert cli("evaluate", re.search(r"best model so far is in (\S+)\.\n", err)[1], command[1])[0] == 0
    (kept,) = Path().glob("*.checkpoint")
    assert kept.name in err

    status, _, err = cli(*command, "-o", "m", "--resume", "--seed", 5)
    assert (status, "--seed was 0 and is now 5" in err) == (1, True)

    rest = interrupt_after(None)
    assert cli(*command, "-o", "m", "--resume")[0] == 0
    assert Path("m").read_bytes() == Path("whole").read_bytes()
    assert len(rest) < len(whole)
    assert not kept.exists()


def test_an_output_that_cannot_be_written_is_reported_before_training(command, cli, interrupt_after):
    calls = interrupt_after(None)
    for option in (["-o", "no/such/folder/m"], ["--plots", "table.csv"]):
        status, _, err = cli(*command, *option)
        assert (status, "cannot write" in err, calls) == (1, True, [])


@pytest.mark.filterwarnings("default")
def test_a_full_disk_leaves_the_previous_model_whole(command, cli, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    cli(*command, "-o", "m")
    before = Path("m").read_bytes(), sorted(Path().iterdir())
    monkeypatch.setattr(checkpoints, "WRITE_EVERY", 0)
    monkeypatch.setattr(os, "fsync", full)
    status, _, err = cli(*command, "-o", "m", "--seed", 1)
    assert (status, err.splitlines()[-1].endswith("m: No space left on device")) == (1, True)
    assert (Path("m").read_bytes(), sorted(Path().iterdir())) == before


def stopped(net, path, interrupt_after, **options):
    """Returns the call that carries on."""
    X = np.random.default_rng(0).random((20, 3))

    def run(net):
        fastmlp.train(net, X, X[:, 0], batch_size=5, epochs=3, checkpoint=path, **options)
        return net.variables

    interrupt_after(7)
    with pytest.raises(KeyboardInterrupt):
        run(net)
    return run


def restricted(frozen=(0,), pruned=1, bias=0):
    net = fastmlp.Network([3, 4, 4, 1])
    net.weights[0] = np.eye(4, 3)
    net.biases[0][0] = bias
    net.frozen = set(frozen)
    net.masks[1][:pruned] = False
    return net


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"frozen": ()}, r"frozen was \[0\] and is now unset"),
        ({"frozen": (0, 1)}, r"frozen was \[0\] and is now \[0, 1\]"),
        ({"pruned": 0}, "the masks differ"),
        ({"pruned": 2}, "the masks differ"),
        ({"bias": 1}, "the frozen layers' weights differ"),
    ],
)
def test_a_left_over_checkpoint_overwrites_nothing_that_is_fixed(change, message, interrupt_after, tmp_path):
    run = stopped(restricted(), tmp_path / "run", interrupt_after)
    other = restricted(**change)
    before = other.variables.copy()
    with pytest.raises(ValueError, match=message):
        run(other)
    np.testing.assert_array_equal(other.variables, before)
    rest = interrupt_after(None)
    run(restricted())  # unseeded, so its other layers start elsewhere
    assert len(rest) == 5


def test_a_checkpoint_of_the_first_format_does_not_overwrite_a_frozen_layer_either(tmp_path):
    shutil.copy(Path(__file__).with_name("saved") / "train-1.checkpoint", tmp_path / "run")
    with pytest.raises(ValueError, match=r"frozen was unset and is now \[0\]"):
        small_run(frozen={0}, checkpoint=tmp_path / "run")


@pytest.mark.parametrize("same_object", [False, True])
def test_a_run_whose_callback_prunes_and_freezes_carries_on(same_object, interrupt_after, tmp_path):
    def restrict(epoch):
        if epoch.number == 1:
            epoch.network.masks[1][0] = False
            epoch.network.frozen = {0}

    net, fresh, whole = (fastmlp.Network([3, 4, 4, 1], seed=0) for _ in range(3))
    run = stopped(net, tmp_path / "run", interrupt_after, callbacks=restrict)
    np.testing.assert_array_equal(run(net if same_object else fresh), run(whole))


def test_the_checksum_is_required(interrupt_after, tmp_path):
    run = stopped(restricted(), tmp_path / "run", interrupt_after)
    description, arrays = tensorfile.read(tmp_path / "run")
    del description["checksum"]
    tensorfile.write(tmp_path / "run", description, arrays)
    with pytest.raises(fastmlp.FileFormatError, match="damaged"):
        run(restricted())


def test_a_run_is_known_by_its_numbers_and_not_by_how_they_print(interrupt_after, tmp_path, monkeypatch):
    run = stopped(restricted(), tmp_path / "run", interrupt_after, optimizer=fastmlp.Adam(np.float64(0.01)))
    for kind in (fastmlp.Network, fastmlp.Adam):
        monkeypatch.setattr(kind, "__repr__", lambda _: "reworded")
    rest = interrupt_after(None)
    run(restricted())
    assert len(rest) == 5


def test_a_field_that_a_recipe_has_gained_does_not_reach_a_run_that_began_without_it(tmp_path):
    @dataclass(frozen=True)
    class Later(Recipe):
        warm_up: float = 0.0

    with checkpoints.checkpointing(tmp_path / "run", dict) as kept:
        Recipe((8,), 0.1, 32, 5).as_begun(kept)
        assert Later((8,), 0.2, 32, 5, warm_up=0.3).as_begun(kept) == Later((8,), 0.1, 32, 5)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_convolution_carries_on_with_its_statistics_and_keeps_its_best(
    streamed, interrupt_after, tmp_path, monkeypatch
):
    monkeypatch.setattr(stream, "STREAMED_FROM", 0)
    monkeypatch.setattr(stream, "PIECE_BYTES", 2000)
    images, labels = bars(60)
    np.save(tmp_path / "X.npy", images[..., None])
    X = np.load(tmp_path / "X.npy", mmap_mode="r" if streamed else None)
    misleading = images, (labels + 1) % 3

    def run(**extra):
        layers = [(6, 6, 1), fastmlp.Conv(3), fastmlp.Conv(4, pool=2, normalize=True), 3]
        net = fastmlp.Network(layers, loss="cross_entropy", seed=0, input_scale=1 / 255)
        net.frozen = {0}
        net.masks[1][0] = False
        changes = {"distortion": 0.3, "augmentation": fastmlp.Augmentation(mirror=True), "dropout": 0.1}
        options = {"optimizer": fastmlp.Adam(0.03), "batch_size": 8, "epochs": 4, "keep_best": True}
        history = fastmlp.train(net, X, labels, validation=misleading, **changes, **options, **extra)
        assert net.cost(*misleading) == min(history.validation_loss) < history.validation_loss[-1]
        return history, net.variables.tobytes()

    interrupt_after(21)
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint=tmp_path / "run")
    rest = interrupt_after(None)
    resumed = run(checkpoint=tmp_path / "run")
    assert len(rest) < 16
    assert resumed == run()
