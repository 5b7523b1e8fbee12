"""Careless use of the public training API ends in an error or in the right result, and never in a crash."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse

from fastmlp import SGD, Adam, Augmentation, Conv, Network, train
from fastmlp.network import Examples
from fastmlp.training import InMemory, Monitor, RandomOrder, RunConfig, Stream, TrainingState, advance

ROWS = 4000
X = np.random.default_rng(0).random((ROWS, 16), np.float32)
LABELS = np.arange(ROWS) % 3
ONE_HOT = np.eye(3, dtype=np.float32)[LABELS]
CONFIG = RunConfig(Adam(), batch_size=64, epochs=1)
LAYERS = {"dense": [16, 5, 3], "conv": [(4, 4, 1), Conv(2), 3]}


def new_state(kind="dense", dtype=np.float32, **changes):
    net = Network(LAYERS[kind], loss="cross_entropy", seed=0, dtype=dtype)
    return TrainingState(net, replace(CONFIG, **changes))


def trained(batches, kind="dense"):
    state = new_state(kind)
    advance(state, batches)
    return state.net.variables.tobytes()


def streamed(examples):
    return Stream(lambda rows: examples, ROWS, 64, 64, CONFIG.batch_size, None)


def with_wild_columns():
    rows = scipy.sparse.csr_array(X)
    rows.indices[:] = 2**30
    return rows


@pytest.mark.parametrize("source", [InMemory, streamed])
@pytest.mark.parametrize("kind", LAYERS)
@pytest.mark.parametrize(
    "examples",
    [
        Examples(X[:, :2], LABELS),
        Examples(X[:9], LABELS),
        Examples(X, LABELS + 2**40),
        Examples(X, ONE_HOT[:, :1]),
        Examples(X, LABELS, np.ones(1)),
        Examples(X, LABELS, -np.ones(ROWS)),
        Examples(X.astype(str), LABELS),
        Examples(with_wild_columns(), LABELS),
    ],
)
def test_examples_that_do_not_fit_are_refused(examples, kind, source):
    state = new_state(kind)
    with pytest.raises(ValueError, match=r"."):
        advance(state, source(examples))
    with pytest.raises(ValueError, match=r"."):
        state.net.mean_loss(examples)
    with pytest.raises(ValueError, match=r"."):
        advance(state, InMemory(Examples(X, LABELS)), monitor=Monitor(examples))


@pytest.mark.parametrize("source", [InMemory, streamed])
@pytest.mark.parametrize(
    "examples",
    [
        Examples(X.tolist(), LABELS.tolist()),
        Examples(X[::-1].astype(">f4")[::-1], LABELS.astype(np.int8)),
        Examples(X, np.repeat(LABELS, 2)[::2], np.broadcast_to(np.float32(1), ROWS)),
        Examples(X, np.asfortranarray(ONE_HOT, np.float64)),
        Examples(scipy.sparse.csc_array(X), LABELS),
    ],
)
def test_examples_made_by_hand_train_as_checked_ones_do(examples, source):
    assert trained(source(examples)) == trained(InMemory(new_state().net.examples(*examples)))


@pytest.mark.filterwarnings("ignore:Setting the:DeprecationWarning")
def test_examples_that_are_spoiled_between_two_calls_change_nothing():
    state = new_state()
    examples = state.net.examples(scipy.sparse.csr_array(X), LABELS)
    expected = trained(InMemory(examples))
    batches = InMemory(examples)
    advance(state, batches, 5)
    examples.X.indices[:] = 2**30
    examples.Y.dtype = np.int8
    with pytest.raises(ValueError, match="read-only"):
        batches.order(0)[:] = 2**40
    advance(state, batches)
    assert state.net.variables.tobytes() == expected


def test_labels_that_the_ctc_loss_cannot_spell_are_refused():
    net = Network([(16, 1), Conv(3)], loss="ctc")
    with pytest.raises(ValueError, match="out of range"):
        advance(TrainingState(net, CONFIG), InMemory(Examples(X, np.full((ROWS, 2), 2**28))))


@pytest.mark.parametrize("order", [LABELS + 2**40, -1 - LABELS, LABELS[:5], LABELS * 1.0, None])
def test_a_shuffler_must_give_the_numbers_of_rows(order):
    with pytest.raises(ValueError, match="shuffler"):
        trained(InMemory(Examples(X, LABELS), lambda rows, first, epochs: order))


def test_a_shuffler_may_give_any_kind_of_whole_numbers():
    order = RandomOrder(0)(ROWS, 0, 1)
    expected = trained(InMemory(Examples(X, LABELS), RandomOrder(0)))
    assert trained(InMemory(Examples(X, LABELS), lambda *_: order.astype(np.int16))) == expected


@pytest.mark.parametrize(
    "changes",
    [
        {"optimizer": "adam"},
        {"batch_size": -1},
        {"batch_size": 64.0},
        {"epochs": 1.5},
        {"threads": -1},
        {"threads": 10**6},
        {"dropout": (1.0,)},
        {"l2": -1},
        {"seed": 2**70},
        {"time_limit": -1},
        {"augmentation": Augmentation(mirror=True)},
        {"image_shape": (1, 1)},
        {"image_shape": (900, 900)},
        {"image_shape": (-4, -4)},
        {"bfloat16": True, "dtype": np.float64},
    ],
    ids=str,
)
def test_an_impossible_configuration_is_refused(changes):
    with pytest.raises(ValueError, match=next(iter(changes))):
        advance(new_state(**changes), InMemory(Examples(X, LABELS)))


@pytest.mark.parametrize("steps", [10.0, 2.5, -1])
def test_steps_are_a_whole_number(steps):
    with pytest.raises(ValueError, match="steps"):
        advance(new_state(), InMemory(Examples(X, LABELS)), steps)


def test_a_state_keeps_its_network_and_copies_assigned_moments():
    batches = InMemory(Examples(X, LABELS))
    state = new_state()
    with pytest.raises(AttributeError):
        state.net = Network([2, 1])
    advance(state, batches, 5)
    moments = np.array(state.moments, np.float64, order="F")
    state.moments[:] = 0
    state.moments = moments
    moments.resize(0, refcheck=False)
    state = pickle.loads(pickle.dumps(state))
    advance(state, batches)
    assert state.net.variables.tobytes() == trained(batches)


@pytest.mark.parametrize("shape", [(), (2, 1), (1, 103)])
def test_moments_of_another_shape_are_refused(shape):
    state = new_state()
    state.moments = np.zeros(shape)
    with pytest.raises(ValueError, match="optimizer's state"):
        advance(state, InMemory(Examples(X, LABELS)))


def test_a_configuration_that_is_assigned_in_the_middle_of_a_call_waits_for_the_next_steps():
    def enlarge(rows, first, epochs):
        state.config = replace(CONFIG, batch_size=ROWS)
        return np.arange(rows)

    state = new_state()
    advance(state, InMemory(Examples(X, LABELS), enlarge), 5)
    assert state.steps == 5
    with pytest.raises(ValueError, match="middle of an epoch"):
        advance(state, InMemory(Examples(X, LABELS)))


@pytest.mark.parametrize("width", [2, 4, 400])
def test_pictures_of_any_width_are_distorted_at_their_own(width):
    def run(built_for):
        net = Network([(4, built_for, 1), Conv(1)], seed=0)
        train(net, pictures, pictures, optimizer=SGD(1e-4), distortion=1, epochs=2)
        return net.variables.tobytes()

    pictures = X.reshape(-1, 4, width, 1)[:40]
    assert run(built_for=4) == run(built_for=300) == run(built_for=width)


@pytest.mark.parametrize("strength", [np.nan, np.inf, 1e300])
def test_a_wild_strength_of_distortion_is_refused(strength):
    with pytest.raises(ValueError, match="distortion"):
        train(new_state().net, X, LABELS, distortion=lambda progress: strength, image_shape=(4, 4))


@pytest.mark.parametrize("name", ["activation", "loss", "input_scale", "seed", "sizes"])
def test_what_a_network_was_built_with_cannot_be_assigned(name):
    with pytest.raises(AttributeError, match=name):
        setattr(new_state().net, name, 2)
