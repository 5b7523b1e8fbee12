import copy
import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import fastmlp
from fastmlp import SGD, Adam, Network, train
from fastmlp.training import RandomOrder, progress, stepping

ENGINES = ["compiled", "arrays"]


@pytest.fixture
def line(rng):
    X = rng.standard_normal((50, 4))
    return X, X @ rng.standard_normal((4, 2)) + rng.normal(1, 0.3, (50, 2))


@pytest.mark.parametrize("hidden", [[], [5], [3, 2]])
def test_identity_activations_reach_least_squares(hidden, line):
    X, Y = line
    net = Network([4, *hidden, 2], "identity", seed=0)
    train(net, X, Y, optimizer=SGD(0.01, 0.9), batch_size=50, epochs=3000, precision="float64")
    with_ones = np.column_stack([X, np.ones(50)])
    np.testing.assert_allclose(net(X), with_ones @ np.linalg.lstsq(with_ones, Y)[0], atol=1e-8)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_epoch_uses_each_batch_once_and_the_short_one_too(engine, line):
    X, Y = line
    net = Network([4, 3, 2], "tanh", seed=0, dtype="float64")
    by_hand, losses = copy.deepcopy(net), 0
    for rows in (slice(0, 20), slice(20, 40), slice(40, 50)):
        losses += by_hand.cost(X[rows], Y[rows]) * len(X[rows]) / 50
        dW, db = by_hand.gradient(X[rows], Y[rows])
        for part, slope in zip([*by_hand.weights, *by_hand.biases], [*dW, *db], strict=True):
            part -= 0.1 * slope
    history = train(net, X, Y, optimizer=SGD(0.1), batch_size=20, epochs=1, shuffle=False, engine=engine)
    np.testing.assert_allclose(net.parameters, by_hand.parameters)
    assert history.loss == pytest.approx([losses])


def test_each_epoch_has_its_own_permutation():
    order = RandomOrder(0)(30, 0, 3).reshape(3, 30)
    assert (np.sort(order) == np.arange(30)).all()
    assert len({tuple(row) for row in order}) == 3


def test_the_result_does_not_depend_on_how_the_run_is_cut_into_calls(line, monkeypatch):
    def run(**more):
        net = Network([4, 9, 2], seed=0)
        history = train(net, *line, batch_size=7, epochs=40, schedule="one_cycle", dropout=0.2, l2=0.1, **more)
        return net.parameters.tobytes(), history.loss

    whole = run()
    assert run(callbacks=lambda epoch: None) == whole
    monkeypatch.setattr(stepping, "CALL_SECONDS", 0)
    monkeypatch.setattr(stepping, "FIRST_CALL_STEPS", 3)
    assert run() == whole


def test_a_row_weight_counts_like_repeating_the_row(line):
    X, Y = line
    repeats = np.arange(50) % 4
    weighted, repeated = (Network([4, 3, 2], seed=0, dtype="float64") for _ in range(2))
    history = train(weighted, X, Y, sample_weight=repeats, batch_size=500)
    assert train(repeated, X.repeat(repeats, 0), Y.repeat(repeats, 0), batch_size=500).loss == pytest.approx(
        history.loss
    )
    np.testing.assert_allclose(weighted.parameters, repeated.parameters)


def test_row_weights_count_even_with_one_row_a_step():
    net = Network([1, 1], init="zeros", seed=0)
    train(net, [0, 0], [0, 1], sample_weight=[1, 3], optimizer=SGD(0.01), batch_size=1, epochs=2000, schedule="cosine")
    assert net([0]) == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("engine", ENGINES)
def test_masked_weights_stay_zero_and_frozen_layers_stay_put(engine, line):
    net = Network([4, 4, 3, 2], seed=0)
    net.masks[0], net.frozen = np.eye(4), {1}
    before = copy.deepcopy(net)
    train(net, *line, optimizer=fastmlp.AdamW(0.01), l2=0.1, engine=engine)
    np.testing.assert_array_equal(net.weights[0] != 0, np.eye(4))
    assert [(old == new).all() for old, new in zip(before.weights, net.weights, strict=True)] == [False, True, False]
    np.testing.assert_array_equal(net.biases[1], before.biases[1])


def test_callbacks_see_each_epoch_and_can_end_the_run(line):
    net, seen = Network([4, 2], seed=0), []
    history = train(net, *line, validation=line, callbacks=[lambda epoch: epoch.number == 3, seen.append])
    assert [(epoch.number, epoch.loss) for epoch in seen] == list(enumerate(history.loss, 1))
    assert len(history.loss) == len(history.validation_loss) == 3
    assert seen[-1].validation_loss == history.validation_loss[-1] == net.cost(*line)


def test_a_users_own_formulas_train_on_the_array_engine(line):
    softsign = fastmlp.Activation("relu", lambda xp, z: z / (1 + xp.abs(z)), lambda xp, z, a: (1 - xp.abs(a)) ** 2)
    log_cosh = fastmlp.Loss("log_cosh", lambda xp, a, y: np.log(np.cosh(a - y)), lambda xp, a, y: xp.tanh(a - y))
    net = Network([4, 16, 2], softsign, loss=log_cosh, seed=0)
    history = train(net, *line, optimizer=Adam(0.03), epochs=200)
    assert history.loss[-1] < history.loss[0] / 10
    assert net.activations(line[0])[1].min() < 0, "a built-in name does not bring the built-in formula"
    with pytest.raises(ValueError, match="engine='arrays'"):
        train(net, *line, engine="compiled")


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("rate", "scale", "dtype"), [(1e3, 1, "float32"), (0.01, 1e6, "float32"), (2, 1, "float64")])
def test_divergence_stops_the_run_and_keeps_the_starting_weights(engine, rate, scale, dtype, line):
    net = Network([4, 8, 2], "leaky_relu", seed=0, dtype=dtype)
    before = net.parameters.copy()
    with pytest.raises(fastmlp.DivergenceError, match=r"diverged in epoch.*Try a rate below"):
        train(net, line[0] * scale, line[1], optimizer=SGD(rate), batch_size=10, epochs=10**7, engine=engine)
    np.testing.assert_array_equal(net.parameters, before)


def test_large_targets_are_not_mistaken_for_divergence(line):
    X, Y = line
    Y[7] = 1e9
    history = train(Network([4, 2], seed=0), X, Y, batch_size=1, epochs=2)
    assert history.loss[-1] == pytest.approx(2e18 / 50, rel=1e-3)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("activation", ["relu", "tanh"])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (np.inf, "infinity")])
def test_a_bad_number_in_any_row_is_named_and_costs_nothing(engine, activation, value, name, line):
    X, Y = line
    X[41, 3] = value
    net = Network([4, 8, 2], activation, seed=0)
    before = net.parameters.copy()
    with pytest.raises(ValueError, match=f"X has {name} in row 41, column 3"):
        train(net, X, Y, batch_size=4, engine=engine)
    np.testing.assert_array_equal(net.parameters, before)


@pytest.mark.parametrize(
    ("Y", "options", "message"),
    [
        ([0, 3], {}, "label 3 in row 1 is out of range"),
        ([-1, 0], {}, "label -1 in row 0"),
        ([0.5, 1], {}, "label 0.5"),
        ([0, np.nan], {}, "label nan"),
        ([0, 1, 2], {}, "X has 2 rows"),
        ([[0], [1]], {}, "one class index per row"),
        (["a", "b"], {}, "real numbers"),
        ([[1, 1, 0], [0, 0, 1]], {}, "sum to 1"),
        ([[2, -1, 0], [0, 0, 1]], {}, "from 0 to 1"),
        ([0, 1], {"batch_size": 0}, "batch_size"),
        ([0, 1], {"epochs": 1.5}, "epochs"),
        ([0, 1], {"optimizer": "adam"}, "optimizer must be"),
        ([0, 1], {"dropout": 1}, "dropout"),
        ([0, 1], {"threads": 0}, "threads"),
        ([0, 1], {"engine": "gpu"}, "unknown engine"),
        ([0, 1], {"precision": "half"}, "unknown precision"),
        ([0, 1], {"sample_weight": [0, 0]}, "all zero"),
        ([0, 1], {"validation": ([[np.nan, 0]], [0])}, "validation rows, X has NaN"),
    ],
)
def test_bad_arguments_are_named(Y, options, message):
    with pytest.raises(ValueError, match=message):
        train(Network([2, 4, 3], loss="cross_entropy"), np.eye(2), Y, **options)


def test_uint8_rows_are_never_copied_as_floats():
    X, net = np.ones((20_000, 500), np.uint8), Network([500, 4, 2], loss="cross_entropy", input_scale=0.1)
    net(X[:1])
    tracemalloc.start()
    train(net, X, np.zeros(len(X), int), epochs=1, threads=2)
    net(X, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


def test_the_progress_bar_goes_to_a_terminal_only(line, capsys, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setenv("TERM", "xterm")
    net = Network([4, 2])
    net([0, 0, 0, 0])
    capsys.readouterr()
    train(net, *line)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    train(net, *line)
    out, err = capsys.readouterr()
    assert not out
    assert "loss" in err


def test_a_callback_can_prune_and_freeze(line):
    net, frozen_at = Network([4, 4, 2], seed=0), []

    def restrict(epoch):
        if epoch.number == 1:
            net.masks[1], net.frozen = np.eye(2, 4), {0}
            frozen_at.append(net.weights[0].copy())

    train(net, *line, callbacks=(each for each in [restrict]))
    np.testing.assert_array_equal(net.weights[0], frozen_at[0])
    np.testing.assert_array_equal(net.weights[1] != 0, np.eye(2, 4))


def test_a_schedule_is_called_with_one_number_at_a_time(line):
    stopped, halved = (Network([4, 2], seed=0) for _ in range(2))
    train(stopped, *line, epochs=4, schedule=lambda progress: 1 if progress < 0.5 else 0)
    train(halved, *line, epochs=2)
    np.testing.assert_array_equal(stopped.parameters, halved.parameters)


def test_a_refused_run_rounds_no_weight(line):
    net = Network([4, 2], seed=0, dtype="float64")
    before = net.parameters.copy()
    with pytest.raises(ValueError, match="rows"):
        train(net, line[0], line[1][:5], precision="float32")
    np.testing.assert_array_equal(net.parameters, before, strict=True)


def test_a_sparse_matrix_that_wrongly_claims_to_be_sorted_trains_right(rng):
    X = scipy.sparse.random_array((64, 5000), density=0.02, format="csr", rng=0).sorted_indices()
    X.indices = rng.permutation(5000).astype(X.indices.dtype)[X.indices]
    sparse, dense = (Network([5000, 100, 1], seed=0, dtype="float64") for _ in range(2))
    for net, rows in ((sparse, X), (dense, X.toarray())):
        train(net, rows, np.ones(64), optimizer=SGD(0.1), epochs=1)
    np.testing.assert_allclose(sparse.parameters, dense.parameters, atol=1e-12)
