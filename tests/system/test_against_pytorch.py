import numpy as np
import pytest
import torch
from helpers import random_problem
from torch.nn import functional

import fastmlp

ACTIVATIONS = {"identity": lambda z: z, "exp": torch.exp, "softmax": lambda z: z.softmax(1)}


def cost_in_torch(net, parameters, X, Y):
    a, names = torch.tensor(X) * net.architecture.input_scale, [each.name for each in net.architecture.activations]
    for W, b, name in zip(parameters[: len(names)], parameters[len(names) :], names, strict=True):
        z = functional.linear(a, W, b)
        a = (ACTIVATIONS.get(name) or getattr(functional, name))(z)
    Y = torch.tensor(np.eye(net.sizes[-1])[Y] if Y.ndim == 1 else Y)
    loss, total = net.architecture.loss, {"reduction": "sum"}
    entropy = functional.cross_entropy if names[-1] == "softmax" else functional.binary_cross_entropy_with_logits
    sums = {
        "quadratic": lambda: functional.mse_loss(a, Y, **total),
        "absolute": lambda: functional.l1_loss(a, Y, **total),
        "huber": lambda: functional.huber_loss(a, Y, delta=loss.parameters[0], **total),
        "quantile": lambda: torch.maximum(loss.parameters[0] * (Y - a), (loss.parameters[0] - 1) * (Y - a)).sum(),
        "poisson": lambda: functional.poisson_nll_loss(z, Y, **total) + (torch.xlogy(Y, Y) - Y).sum(),
        "cross_entropy": lambda: entropy(z, Y, **total),
    }
    return sums[loss.name]() / len(X)


def tensors(net):
    return [torch.tensor(part.copy(), requires_grad=True) for part in (*net.weights, *net.biases)]


@pytest.mark.parametrize("seed", range(45))
def test_cost_and_gradient_agree_with_autograd(seed):
    net, X, Y = random_problem(seed)
    parameters = tensors(net)
    cost = cost_in_torch(net, parameters, X, Y)
    assert net.cost(X, Y) == pytest.approx(cost.item(), rel=1e-10)
    dW, db = net.gradient(X, Y)
    for ours, theirs in zip([*dW, *db], torch.autograd.grad(cost, parameters), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize(
    ("ours", "kind", "options", "l2"),
    [
        (fastmlp.SGD(0.01), torch.optim.SGD, {"weight_decay": 0.1}, 0.1),
        (fastmlp.SGD(0.01, 0.9), torch.optim.SGD, {"momentum": 0.9}, 0),
        (fastmlp.SGD(0.01, 0.9, nesterov=True), torch.optim.SGD, {"momentum": 0.9, "nesterov": True}, 0),
        (fastmlp.Adam(0.01, epsilon=1e-3), torch.optim.Adam, {"eps": 1e-3, "weight_decay": 0.1}, 0.1),
        (
            fastmlp.AdamW(0.01, 0.8, 0.9, weight_decay=0.3),
            torch.optim.AdamW,
            {"betas": (0.8, 0.9), "weight_decay": 0.3},
            0,
        ),
    ],
)
def test_optimizers_take_the_same_steps(ours, kind, options, l2):
    net, X, Y = random_problem(3)
    parameters, layers = tensors(net), len(net.weights)
    groups = [{"params": parameters[:layers]}, {"params": parameters[layers:], "weight_decay": 0}]
    theirs = kind(groups, lr=0.01, **options)
    for _ in range(20):
        theirs.zero_grad()
        cost_in_torch(net, parameters, X, Y).backward()
        theirs.step()
    fastmlp.train(net, X, Y, optimizer=ours, batch_size=len(X), epochs=20, l2=l2)
    for found, expected in zip([*net.weights, *net.biases], parameters, strict=True):
        np.testing.assert_allclose(found, expected.detach(), atol=1e-9)
