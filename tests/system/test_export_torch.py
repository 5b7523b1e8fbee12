import copy

import numpy as np
import pytest
import torch
from conv_problems import random_conv_problem
from helpers import random_problem
from models import OWN_ACTIVATIONS, fitted, line_reader
from torch import nn

import fastmlp
from fastmlp.export.pytorch import from_torch, to_torch


def outputs(module, X):
    return module(torch.as_tensor(X, dtype=next(module.parameters()).dtype)).detach().numpy()


@pytest.mark.parametrize("seed", range(18))
def test_a_network_goes_to_pytorch_and_comes_back(seed):
    net, X, _ = random_problem(seed, (np.float32, np.float64)[seed % 2], widest=40)
    net.frozen, tolerance = {0}, (1e-5, 1e-12)[seed % 2]
    module = copy.deepcopy(to_torch(net))
    np.testing.assert_allclose(outputs(module, X), net(X), tolerance, tolerance)
    back = from_torch(module, loss=net.architecture.loss)
    assert (back.architecture.activations, back.dtype, back.frozen) == (net.architecture.activations, net.dtype, {0})
    np.testing.assert_array_equal(back(X), net(X))


@pytest.mark.parametrize("activation", OWN_ACTIVATIONS, ids=lambda each: each.name)
def test_an_activation_of_ones_own_runs_and_learns_in_pytorch(activation, rng):
    net, X = fastmlp.Network([3, 5, 2], activation, seed=0, dtype=np.float64), rng.standard_normal((9, 3))
    module = to_torch(net)
    np.testing.assert_allclose(outputs(module, X), net(X), 1e-9)
    assert torch.autograd.gradcheck(module, torch.tensor(X, requires_grad=True))
    assert from_torch(module).architecture.activations[0] is activation


def test_the_usual_network_is_plain_pytorch_and_shares_nothing():
    net, state = fastmlp.Network([1, 1, 2], loss="cross_entropy", seed=0), torch.get_rng_state()
    module, before = to_torch(net), net.parameters.copy()
    assert list(map(type, module)) == [nn.Linear, nn.ReLU, nn.Linear, nn.Softmax]
    assert torch.equal(state, torch.get_rng_state())
    module[0].weight.data += 1
    np.testing.assert_array_equal(net.parameters, before)


def test_a_sequential_as_people_write_it_is_taken(rng):
    torch.manual_seed(0)
    relu, X = nn.ReLU(inplace=True), rng.standard_normal((9, 2, 3))
    block = nn.Sequential(nn.Linear(6, 5, bias=False), nn.Dropout(), relu)
    module = nn.Sequential(nn.Flatten(), block, nn.Linear(5, 5), nn.Linear(5, 4), relu, nn.Linear(4, 3)).eval()
    np.testing.assert_allclose(from_torch(module)(X.reshape(9, 6)), outputs(module, X), atol=1e-6)
    probabilities = outputs(nn.Sequential(module, nn.Softmax(1)), X)
    np.testing.assert_allclose(from_torch(module, loss="cross_entropy")(X.reshape(9, 6)), probabilities, atol=1e-6)
    assert from_torch(module.bfloat16()).dtype == np.float32


@pytest.mark.parametrize("seed", range(30))
def test_a_convolutional_network_goes_to_pytorch_and_comes_back(seed):
    net, X, _ = random_conv_problem(seed)
    net.frozen = {0}
    module = copy.deepcopy(to_torch(net))
    np.testing.assert_allclose(outputs(module, np.moveaxis(X, -1, 1)), net(X), 1e-10, 1e-10)
    back = from_torch(module)
    assert (back.shapes, back.n_parameters, back.frozen) == (net.shapes, net.n_parameters, {0})
    np.testing.assert_allclose(back(X), net(X), 1e-10, 1e-10)


def test_a_last_convolution_keeps_its_channels_first_in_pytorch():
    net, X = line_reader()
    np.testing.assert_allclose(np.moveaxis(outputs(to_torch(net), np.moveaxis(X, -1, 1)), 1, -1), net(X), atol=1e-6)
    np.testing.assert_array_equal(from_torch(to_torch(net))(X), net(X))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("order", ["nap", "npa", "pna", "ap", "n", "pa"])
def test_a_convolution_as_people_write_it_is_taken(order, rng):
    torch.manual_seed(0)
    norm = nn.BatchNorm2d(5, eps=1e-3)
    for values, low in ((norm.weight, -1), (norm.bias, -1), (norm.running_mean, -1), (norm.running_var, 0.01)):
        values.data.uniform_(low, 1)
    after = [{"n": norm, "a": nn.ReLU(), "p": nn.MaxPool2d(2)}[letter] for letter in order]
    second = [nn.Conv2d(5, 4, 2, padding="same", bias=False), nn.Dropout2d(), nn.Conv2d(4, 3, 3, 2, 1), nn.Flatten()]
    last = nn.Linear(3 * (4 if "p" in order else 16), 2)
    module = nn.Sequential(nn.Conv2d(3, 5, 5), *after, *second, nn.Tanh(), last).double().eval()
    for side, shape in ((12, None), (11 if order == "n" else 13, "given")):
        X = rng.standard_normal((4, side, side, 3))
        net = from_torch(module, input_shape=shape and X.shape[1:])
        np.testing.assert_allclose(net(X), outputs(module, np.moveaxis(X, -1, 1)), 1e-10, 1e-10)


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ([nn.Linear(2, 2), nn.GELU()], "no layer like GELU"),
        ([nn.Linear(2, 2), nn.LeakyReLU(0.2)], r"no layer like LeakyReLU\(negative_slope=0.2"),
        ([nn.Linear(2, 2), nn.Softmax(0)], "no layer like Softmax"),
        ([Residual(nn.Linear(2, 2))], "no layer like Residual"),
        ([nn.Linear(2, 2), nn.ReLU(), nn.Tanh()], "does not follow a Linear"),
        ([nn.Linear(2, 3), nn.Linear(4, 2)], r"weights\[1\] has shape"),
        ([], "no Linear"),
        ([nn.Conv2d(2, 2, 3, groups=2)], r"no layer like Conv2d\(.*groups=2"),
        ([nn.Conv2d(2, 2, 3, dilation=2)], "no layer like Conv2d"),
        ([nn.Conv2d(2, 2, 3, padding=2)], "no layer like Conv2d"),
        ([nn.Conv2d(2, 2, 3, padding=1, padding_mode="reflect")], "no layer like Conv2d"),
        ([nn.Conv3d(2, 2, 3)], "no layer like Conv3d"),
        ([nn.Conv2d(2, 2, 3), nn.AvgPool2d(2)], "no layer like AvgPool2d"),
        ([nn.Conv2d(2, 2, 3), nn.MaxPool2d(3, 2)], "no layer like MaxPool2d"),
        ([nn.Conv2d(2, 2, 3), nn.MaxPool2d(2, ceil_mode=True)], "no layer like MaxPool2d"),
        ([nn.Conv2d(2, 2, 3), nn.SiLU(), nn.MaxPool2d(2)], "no layer like MaxPool2d"),
        ([nn.Conv2d(2, 2, 3), nn.ReLU(), nn.BatchNorm2d(2)], "no layer like BatchNorm2d"),
        ([nn.Conv2d(2, 2, 3), nn.BatchNorm2d(2, track_running_stats=False)], "no layer like BatchNorm2d"),
        ([nn.Conv2d(2, 2, 3), nn.Softmax(-1)], "no layer like Softmax"),
        ([nn.Conv2d(2, 2, 3), nn.Linear(2, 2)], "needs a Flatten"),
        ([nn.Conv1d(2, 2, 3), nn.Flatten(), nn.BatchNorm1d(2), nn.Linear(2, 2)], "no layer like BatchNorm1d"),
        ([nn.Conv2d(2, 2, 3), nn.Flatten()], "no layer like Flatten"),
        ([nn.Conv2d(2, 2, 3), nn.Flatten(), nn.Linear(12, 2)], "give input_shape"),
    ],
)
def test_what_would_compute_something_else_is_refused(modules, message):
    with pytest.raises(ValueError, match=message):
        from_torch(nn.Sequential(*modules))


def test_an_estimator_is_pointed_to_its_network():
    with pytest.raises(ValueError, match="pass its network_"):
        to_torch(fitted("MLPRegressor")[0])
