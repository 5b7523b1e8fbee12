"""Real signals, at random moments."""

import multiprocessing
import re
import signal
import subprocess
import sys
import time

import numpy as np

import fastmlp
from fastmlp.training import checkpoints, monitor

EPOCHS = 400


def train_and_save(folder, epochs_to_take, started):
    """Writes the checkpoint and the model as often as it can, so that most kills come in the middle of a write."""
    monitor.SNAPSHOT_EVERY, checkpoints.WRITE_EVERY, checkpoints.WRITING_SHARE = 0, 0, 1
    X, net = np.random.default_rng(0).random((64, 100)), fastmlp.Network([100, 300, 100], seed=0)

    def save(epoch):
        fastmlp.save(net, folder / "model")
        started.set()
        while epoch.number >= epochs_to_take:  # on a quick disk too, the run must last until the last kill
            fastmlp.save(net, folder / "model")

    fastmlp.train(net, X, X, epochs=EPOCHS, dropout=0.1, callbacks=save, checkpoint=folder / "run")
    return net


def test_fifty_kills_leave_whole_files_and_change_no_bit(tmp_path, rng):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["fastmlp.model.storage", "fastmlp.training.train"])
    for kill in range(1, 51):
        started = context.Event()
        child = context.Process(target=train_and_save, args=(tmp_path, 7 * kill, started), daemon=True)
        child.start()
        assert started.wait(60)
        time.sleep(rng.uniform(0, 0.03))
        child.kill()
        child.join(60)
        assert child.exitcode == -signal.SIGKILL
        assert np.isfinite(fastmlp.load(tmp_path / "model").parameters).all()
    assert (tmp_path / "run").exists()
    (fresh := tmp_path / "fresh").mkdir()
    for folder in (tmp_path, fresh):
        started = context.Event()  # a killed child may have died holding the last one's lock
        child = context.Process(target=train_and_save, args=(folder, EPOCHS + 1, started), daemon=True)
        child.start()
        child.join(120)
        assert child.exitcode == 0
    assert (tmp_path / "model").read_bytes() == (fresh / "model").read_bytes()


def test_a_terminated_command_says_where_its_work_is(tmp_path):
    command = [sys.executable, "-m", "fastmlp", "train", "digits", "--distortion", "0", "--epochs", "100000"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        deadline = time.monotonic() + 120
        while not list(tmp_path.glob("*.checkpoint")) and time.monotonic() < deadline and process.poll() is None:
            time.sleep(0.1)
        process.send_signal(signal.SIGTERM)
        try:
            said = process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == 130
    assert "--resume" in said
    assert fastmlp.load(tmp_path / re.search(r"best model so far is in (\S+)\.\n", said)[1]).image_shape_ == (8, 8)
