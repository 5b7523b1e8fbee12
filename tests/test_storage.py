import json
import os
import pickle

import numpy as np
import pytest
import safetensors.numpy
from conv_problems import random_conv_problem
from helpers import bars, random_options, random_problem

import fastmlp
from fastmlp import FileFormatError
from fastmlp.core import tensorfile


@pytest.fixture
def saved(tmp_path):
    fastmlp.save(fastmlp.Network([3, 4, 2], seed=0), tmp_path / "m.safetensors")
    return tmp_path / "m.safetensors"


@pytest.mark.parametrize("seed", range(18))
def test_a_network_comes_back_whole(seed, tmp_path):
    net, X, _ = random_problem(seed, (np.float32, np.float64)[seed % 2], widest=20)
    random_options(seed, net, len(X))
    fastmlp.save(net, tmp_path / "m")
    loaded = fastmlp.load(str(tmp_path / "m"))
    assert (loaded.architecture, loaded.dtype, loaded.frozen) == (net.architecture, net.dtype, net.frozen)
    np.testing.assert_array_equal(loaded.flat_mask, net.flat_mask)
    np.testing.assert_array_equal(loaded(X), net(X))


@pytest.mark.parametrize("seed", range(10))
def test_a_convolutional_network_comes_back_whole(seed, tmp_path):
    net, X, _ = random_conv_problem(seed, (np.float32, np.float64)[seed % 2])
    net.masks[0][0] = False
    fastmlp.save(net, tmp_path / "m")
    loaded = fastmlp.load(tmp_path / "m")
    assert loaded.architecture == net.architecture
    np.testing.assert_array_equal(loaded.variables, net.variables, strict=True)
    np.testing.assert_array_equal(loaded.flat_mask, net.flat_mask)
    np.testing.assert_array_equal(loaded(X), net(X))


@pytest.mark.parametrize("names", [[3, 5, 8], ["=a", "ñ\n", "'"], np.array(["x", "y", "z"], object), [1.0, 2.0, 7.0]])
def test_an_image_classifier_comes_back_with_its_labels(names, tmp_path):
    images, labels = bars(30)
    model = fastmlp.ImageClassifier("fast", hidden=(8,), epochs=3, random_state=0).fit(images, np.array(names)[labels])
    fastmlp.save(model, tmp_path / "m")
    loaded = fastmlp.load(tmp_path / "m")
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.predict(images), model.predict(images), strict=True)


def test_any_safetensors_reader_sees_the_weights_as_documented(saved):
    np.testing.assert_array_equal(
        safetensors.numpy.load_file(saved)["networks.0.weights.0"], fastmlp.load(saved).weights[0]
    )


def test_every_cut_of_a_file_is_refused(saved):
    content = saved.read_bytes()
    for length in range(0, len(content), 7):
        saved.write_bytes(content[:length])
        with pytest.raises(FileFormatError, match="cut short"):
            fastmlp.load(saved)


def test_foreign_files_are_refused(saved):
    for content in (pickle.dumps([1, 2]), safetensors.numpy.save({"weight": np.ones(3)})):
        saved.write_bytes(content)
        with pytest.raises(FileFormatError, match="not a fastmlp model"):
            fastmlp.load(saved)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 2', '"version": 3', "needs a newer fastmlp"),
        ('"units": 4', '"units": 40000000', "sizes that it states"),
        ('"relu"', '"os.system"', "unknown activation"),
        ('"loss": "q', '"lost": "q', "'loss' is missing"),
    ],
)
def test_a_description_is_not_trusted(old, new, message, saved):
    description, tensors = tensorfile.read(saved)
    tensorfile.write(saved, json.loads(json.dumps(description).replace(old, new)), tensors)
    with pytest.raises(FileFormatError, match=message):
        fastmlp.load(saved)


def test_a_failed_write_leaves_the_old_file_and_no_other(saved, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"No space.*m\.safetensors"):
        fastmlp.save(fastmlp.Network([1, 1]), saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_what_cannot_be_loaded_is_not_saved(tmp_path):
    own = fastmlp.Activation("own", lambda xp, z: z, lambda xp, z, a: 1)
    with pytest.raises(ValueError, match="holds no code"):
        fastmlp.save(fastmlp.Network([1, 1], [own]), tmp_path / "m")
    with pytest.raises(ValueError, match="a model and then a path"):
        fastmlp.save("m.safetensors", fastmlp.Network([1, 1]))


@pytest.mark.parametrize("limit", ["MAX_HEADER_BYTES", "MAX_BRACKETS", "MAX_COMMAS", "MAX_ARRAYS"])
def test_a_header_too_large_to_read_is_not_written(limit, saved, monkeypatch):
    net, before = fastmlp.load(saved), saved.read_bytes()
    # Enough for the description alone, but not with the arrays' entries.
    monkeypatch.setattr(tensorfile, limit, {"MAX_HEADER_BYTES": 800, "MAX_ARRAYS": 3}.get(limit, 35))
    with pytest.raises(FileFormatError, match="header is larger"):
        fastmlp.load(saved)
    with pytest.raises(ValueError, match="cannot hold 4 arrays"):
        fastmlp.save(net, saved)
    assert saved.read_bytes() == before


@pytest.mark.parametrize("last_value", [b"\x01\x00\x80\x7f", b"\x00\x00\x80\x3f"], ids=["signalling NaN", "one"])
def test_a_changed_weight_is_noticed(last_value, saved):
    saved.write_bytes(saved.read_bytes()[:-4] + last_value)
    with pytest.raises(FileFormatError, match=r"NaN|checksum"):
        fastmlp.load(saved)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs a named pipe")
def test_a_pipe_or_a_device_is_not_replaced_by_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(OSError, match="a device or a pipe"):
        fastmlp.save(fastmlp.Network([1, 1]), tmp_path / "pipe")
    assert (tmp_path / "pipe").is_fifo()
