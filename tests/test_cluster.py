"""A real Dask cluster of two worker processes, on loopback."""

import json
import os
import re
import socket

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
import scipy.sparse
from distributed import Client, LocalCluster, wait
from helpers import bars
from manual import blocks, commands, run_commands, write_pictures, write_tables
from test_checkpoints import parameters
from test_large_data import blobs
from test_tabular import houses

import fastmlp
from fastmlp.cluster import connection
from fastmlp.formulas.schedules import cosine
from fastmlp.training import Checkpoint, digest, monitor, rounds, sources
from fastmlp.training.dealing import LocalRows

QUICK = {"preset": "fast", "epochs": 10, "random_state": 0}
LOOPBACK = {"host": "127.0.0.1", "protocol": "tcp://", "scheduler_port": 0, "dashboard_address": None}
LOOPBACK |= {"scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
# Dask leaves sockets to the garbage collector.
pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning")


@pytest.fixture(scope="module")
def client():
    with (
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10m"}),  # a busy machine restarts one slowly
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def spread(monkeypatch):
    """Even a tiny job is worth two workers and several rounds. Returns the names of the functions that they get."""
    monkeypatch.setattr(connection, "SMALL_JOB", 1)
    monkeypatch.setattr(rounds, "ROUND_WORK", 1)
    return submitted(monkeypatch)


def submitted(monkeypatch):
    names, submit = [], connection.Cluster.submit

    def noted(cluster, function, *arguments, **options):
        names.append(getattr(function, "__name__", repr(function)))
        return submit(cluster, function, *arguments, **options)

    monkeypatch.setattr(connection.Cluster, "submit", noted)
    return names


def trained(X, y, **options):
    net = fastmlp.Network([8, 16, 4], loss="cross_entropy", seed=0)
    fastmlp.train(net, X, y, optimizer=fastmlp.Adam(0.01), batch_size=40, epochs=3, **{"schedule": "cosine"} | options)
    return net


def made_on_a_worker(values, chunks):
    """A Dask array that refuses to be computed in this process."""

    def block(part, client=os.getpid()):  # noqa: B008
        assert os.getpid() != client
        return part

    return da.from_array(values, (chunks, *values.shape[1:])).map_blocks(block, meta=values[:0])


def test_partitions_sorted_by_class_train_as_well_as_one_machine(client, spread, rng):
    (X, y), fresh = blobs(8000, rng), blobs(8000, rng)
    net = trained(made_on_a_worker(X, 2000), made_on_a_worker(y, 3000), client=client, validation=fresh)
    assert spread.count("_steps") == 2 * spread.count("_average") > 12
    assert net.cost(*fresh) < 1.02 * trained(X, y).cost(*fresh)
    np.testing.assert_array_equal(client.compute(net(made_on_a_worker(X, 3000))).result(), net(X))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_local_rows_are_dealt_each_once_with_their_targets_and_weights(form, client):
    numbers = np.arange(101.0)
    net = fastmlp.Network([1, 1])
    given = LocalRows(connection.Cluster(client), net, form(numbers[:, None]), -numbers, numbers + 1)
    hands = client.gather(given.deal(3, seed=0))
    assert [len(hand.Y) for hand in hands] == [34, 34, 33]
    dealt = np.concatenate([hand.X @ np.ones(1) for hand in hands])
    assert sorted(dealt) == list(numbers) != list(dealt)
    assert np.array_equal(np.vstack([hand.Y for hand in hands]).ravel(), -dealt)
    assert np.array_equal(np.concatenate([hand.weights for hand in hands]), dealt + 1)


def test_a_killed_worker_changes_no_bit(client, spread, rng):
    def kill(epoch):
        if epoch.number == 1:
            psutil.Process(min(client.run(os.getpid).values())).kill()

    X, y = blobs(8000, rng)
    before = set(client.run(os.getpid).values())
    calm, stormy = (trained(X, y, client=client, dropout=0.1, callbacks=each) for each in (lambda _: None, kill))
    assert np.array_equal(calm.parameters, stormy.parameters)
    client.wait_for_workers(2, 60)
    assert set(client.run(os.getpid).values()) != before


def test_chained_rounds_give_the_same_bits_even_if_every_worker_is_lost(client, spread, rng, monkeypatch):
    X, y = blobs(8000, rng)
    with monkeypatch.context() as unchained:
        unchained.setattr(rounds, "MAX_CHAINED", 1)
        expected = trained(X, y, client=client, dropout=0.1)
    assert spread.count("itself") == spread.count("_average") > 6
    spread.clear()
    take = rounds.Rounds.take
    pids = client.run(os.getpid).values()

    def take_and_kill(self, *arguments):
        take(self, *arguments)
        if self.chained == 3:
            for pid in pids:
                psutil.Process(pid).kill()

    monkeypatch.setattr(rounds.Rounds, "take", take_and_kill)
    assert np.array_equal(trained(X, y, client=client, dropout=0.1).parameters, expected.parameters)
    assert spread.count("itself") == 1
    client.wait_for_workers(2, 60)


def test_what_a_callback_changes_reaches_the_workers(client, spread, rng):
    def fix_first_layer(epoch):
        if epoch.number == 1:
            epoch.network.weights[0][:] = 0.5
            epoch.network.frozen = {0}

    def reset_biases(epoch):
        if epoch.number == 2:
            epoch.network.biases[1][:] = 100

    net = trained(*blobs(8000, rng), client=client, callbacks=[fix_first_layer, reset_biases])
    assert (net.weights[0] == 0.5).all()
    assert (net.biases[1] > 99).all()


@pytest.mark.parametrize("has_stretch", [True, False])
def test_a_checkpoint_keeps_the_rounds_that_its_run_began_with(has_stretch, client, spread, rng, monkeypatch, tmp_path):
    X, y = blobs(8000, rng)
    monkeypatch.setattr(rounds, "MIN_STEPS", 1)
    monkeypatch.setattr(rounds, "ROUND_WORK", 1e6)
    monkeypatch.setattr(monitor, "SNAPSHOT_EVERY", 0)

    def stop(epoch):
        if epoch.number == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as earlier:
        earlier.setattr(rounds, "MAX_STRETCH", 2 if has_stretch else 1)
        expected = trained(X, y, client=client, callbacks=lambda _: None)
        if not has_stretch:
            put = Checkpoint.put
            earlier.setattr(Checkpoint, "put", lambda self, *record: self.name == "/stretch" or put(self, *record))
        with pytest.raises(KeyboardInterrupt):
            trained(X, y, client=client, callbacks=stop, checkpoint=tmp_path / "run")
    resumed = trained(X, y, client=client, callbacks=lambda _: None, checkpoint=tmp_path / "run")
    assert np.array_equal(resumed.parameters, expected.parameters)
    assert not np.array_equal(trained(X, y, client=client, callbacks=lambda _: None).parameters, expected.parameters)


def test_ones_own_schedule_travels_after_it_has_been_called(client, spread, rng, tmp_path):
    """The checkpoint calls it here first, and then each worker does."""
    X, y = blobs(2000, rng)
    own = trained(X, y, client=client, schedule=lambda progress: float(cosine(progress)), checkpoint=tmp_path / "run")
    assert np.array_equal(own.parameters, trained(X, y, client=client).parameters)


def test_what_one_worker_does_to_a_schedule_reaches_no_other(client, spread, rng, monkeypatch):
    """Dask waits for ever for a value that cannot be pickled, and np.vectorize cannot once it is called."""
    submit = connection.Cluster.submit

    def one_at_a_time(*arguments, **options):
        wait(future := submit(*arguments, **options), timeout=30)
        return future

    monkeypatch.setattr(connection.Cluster, "submit", one_at_a_time)
    X, y = blobs(2000, rng)
    own = trained(X, y, client=client, schedule=np.vectorize(cosine, [float]))
    assert np.array_equal(own.parameters, trained(X, y, client=client).parameters)


def test_a_small_job_stays_here(client, monkeypatch, rng):
    sent, (X, y) = submitted(monkeypatch), blobs(2000, rng)
    assert np.array_equal(trained(X, y, client=client).parameters, trained(X, y).parameters)
    fastmlp.TabularRegressor(**QUICK).fit(*houses(100), client=client)
    assert not sent


def test_an_ensemble_is_the_same_on_workers_and_from_a_dask_frame(client, spread):
    X, y = houses(400)
    y = (y > y.median()).map({True: "dear", False: "cheap"})
    expected = fastmlp.TabularClassifier(**QUICK).fit(X, y)
    on_workers = fastmlp.TabularClassifier(**QUICK).fit(X, y, client=client)
    assert spread.count("fit_network") >= len(on_workers.networks_)
    assert np.array_equal(parameters(on_workers), parameters(expected))

    frame = dd.from_pandas(X.assign(price=y), npartitions=3)
    model = fastmlp.TabularClassifier(**QUICK).fit(frame.drop(columns="price"), frame.price, client=client)
    assert model.target_names_ == ["price"]
    np.testing.assert_allclose(model.predict_proba(X), expected.predict_proba(X), atol=1e-5)
    assert list(client.compute(model.predict(frame)).result()) == list(model.predict(X))


def test_a_folder_of_parquet_files_trains_and_is_known_by_its_content(client, tmp_path, rng):
    X, y = blobs(2000, rng)
    frame = pd.DataFrame(X).add_prefix("x").assign(kind=y)
    for name in ("one", "copy"):
        dd.from_pandas(frame, npartitions=4).to_parquet(tmp_path / name)
    one, copy = (dd.read_parquet(tmp_path / name) for name in ("one", "copy"))
    inputs = one.drop(columns="kind")
    assert fastmlp.TabularClassifier(**QUICK).fit(inputs, one.kind).score(frame, y) > 0.65
    assert np.mean(trained(inputs.values, one.kind.values)(X).argmax(axis=1) == y) > 0.65
    digests = [digest(each, cluster=connection.Cluster(client)) for each in (one, copy, one + 1)]
    assert digests[0] == digests[1] != digests[2]


def test_labels_beside_dask_rows_keep_their_gaps_and_get_no_made_up_name(client, rng):
    X, y = blobs(200, rng)
    labels = [*np.array(list("abcd"))[y[1:]].tolist(), np.nan]
    assert list(fastmlp.TabularClassifier(**QUICK).fit(da.from_array(X, 80), labels).classes_) == list("abcd")
    assert fastmlp.TabularRegressor(**QUICK).fit(da.from_array(X), da.from_array(y)).target_names_ == []


def test_pictures_in_a_dask_array_never_come_to_the_client(client, spread):
    images, labels = bars(1200)
    X, y = made_on_a_worker(255 - images, 500), made_on_a_worker(labels + 5, 500)
    model = fastmlp.ImageClassifier(distortion="auto", **QUICK | {"epochs": 3}).fit(X, y, client=client)
    assert list(model.classes_) == [5, 6, 7]
    assert client.compute((model.predict(X) == y).mean()).result() > 0.99


def test_the_command_uses_the_scheduler(client, spread, cli):
    status, out, _ = cli("train", "digits", "--preset", "fast", "--scheduler", client.scheduler.address, "--json")
    assert (status, "_steps" in spread) == (0, True)
    assert json.loads(out)["test"]["accuracy"] > 0.95


def test_the_examples_in_the_docs_run(client, cli, tmp_path):
    def here(text):
        ours = text.replace("tcp://10.0.0.1:8786", client.scheduler.address).replace("/shared", tmp_path.as_posix())
        assert all(host == "127.0.0.1" for host in re.findall(r"://([^:/]*)", ours))
        return ours

    write_tables()
    write_pictures()
    run_commands(cli, [list(map(here, line)) for line in commands("cluster")])
    exec(here(blocks("cluster", "python")), names := {})
    with names["client"]:
        assert names["fares"].compute().shape == (60,)


def test_a_bad_row_on_a_worker_is_named(client, spread, rng):
    X, y = blobs(4000, rng)
    X[3001, 0] = np.inf
    with pytest.raises(ValueError, match="block 3"):
        trained(da.from_array(X, 1000), y, client=client)
    with pytest.raises(ValueError, match="row 3001"):
        trained(X, y, client=client)


def test_a_worker_with_another_version_is_named(client, rng):
    def pretend(version):
        import fastmlp

        fastmlp.__version__ = version

    odd = [min(client.run(os.getpid))]
    client.run(pretend, "0.0.1", workers=odd)
    try:
        with pytest.raises(ValueError, match=f"{odd[0]} has fastmlp 0.0.1"):
            trained(*blobs(100, rng), client=client)
    finally:
        client.run(pretend, fastmlp.__version__, workers=odd)


def test_work_that_no_worker_is_left_for_is_an_error(monkeypatch):
    monkeypatch.setattr(connection, "CHECK_SECONDS", 0.01)
    monkeypatch.setattr(connection, "WORKER_SECONDS", 0.2)
    with (
        LocalCluster(n_workers=0, processes=True, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
        pytest.raises(ConnectionError, match="no worker"),
    ):
        connection.result(client.submit(abs, -1))


def test_an_unreachable_scheduler_is_one_line(cli, monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # but not listening
        status, out, err = cli("train", "digits", "--scheduler", f"tcp://127.0.0.1:{ours.getsockname()[1]}")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "cannot reach a Dask scheduler" in err


def test_a_cluster_that_adapts_from_no_workers_is_given_a_reason_to_start_one(rng):
    X, y = blobs(200, rng)
    with (
        LocalCluster(n_workers=0, processes=False, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as ours,
    ):
        cluster.adapt(minimum=0, maximum=1, interval="50ms", wait_count=1000)
        assert np.isfinite(trained(da.from_array(X, 100), y, client=ours).parameters).all()


@pytest.mark.parametrize("form", [scipy.sparse.csr_matrix, scipy.sparse.coo_matrix, scipy.sparse.csc_array])
def test_sparse_blocks_are_trained_on_and_answered(form, client, rng):
    X, y = blobs(300, rng)
    blocks = da.from_array(X, (100, 8)).map_blocks(form)
    net = trained(blocks, y, client=client)
    np.testing.assert_allclose(client.compute(net(blocks)).result(), net(X), atol=1e-5)


@pytest.mark.parametrize("name", ["chunks", "tocsr"])
def test_a_column_may_be_named_like_an_attribute(name, client, rng):
    X = pd.DataFrame(rng.random((200, 2)), columns=[name, "other"])
    frame = dd.from_pandas(X, npartitions=2)
    model = fastmlp.TabularRegressor(**QUICK).fit(frame, frame[[name]], client=client)
    assert model.target_names_ == [name]
    np.testing.assert_allclose(client.compute(model.predict(frame)).result(), model.predict(X), atol=1e-5)


def test_a_convolution_keeps_its_masks_and_frozen_layer_and_averages_its_statistics(client, spread, monkeypatch):
    images, labels = bars(600)
    layers = [(*images.shape[1:], 1), fastmlp.Conv(4, normalize=True), fastmlp.Conv(4, pool=2, normalize=True), 3]
    net = fastmlp.Network(layers, loss="cross_entropy", seed=0, input_scale=1 / 255)
    net.frozen = {0}
    net.masks[1][0] = False
    frozen = net.weights[0].copy()
    monkeypatch.setattr(sources, "useful_workers", lambda *_: 3)
    options = {"optimizer": fastmlp.Adam(0.01), "batch_size": 10, "epochs": 5, "distortion": 0.2, "client": client}
    fastmlp.train(net, made_on_a_worker(images, 250), labels, **options)
    assert np.array_equal(net.weights[0], frozen)
    assert not net.weights[1][0].any()
    assert net.means[1][1:].all()
    assert np.mean(net(images).argmax(axis=1) == labels) > 0.95


def test_the_workers_end_an_endless_run_at_its_time_limit(client, spread, rng):
    X, y = blobs(4000, rng)
    net = fastmlp.Network([8, 16, 4], loss="cross_entropy", seed=0)
    before = net.cost(X, y)
    history = fastmlp.train(net, X, y, batch_size=10, time_limit=0.5, client=client)
    assert "_average" in spread
    assert net.cost(X, y) < before
    assert np.isfinite(history.loss).all()
