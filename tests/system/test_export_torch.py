import copy

import numpy as np
import pytest
import torch
from helpers import random_problem
from models import OWN_ACTIVATIONS, fitted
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
    ],
)
def test_what_would_compute_something_else_is_refused(modules, message):
    with pytest.raises(ValueError, match=message):
        from_torch(nn.Sequential(*modules))


def test_an_estimator_is_pointed_to_its_network():
    with pytest.raises(ValueError, match="pass its network_"):
        to_torch(fitted("MLPRegressor")[0])
