import numpy as np
import pytest
import torch
from conv_problems import random_conv_problem
from torch.nn import functional

import fastmlp
from fastmlp import Conv

ROLES = ("weights", "biases", "scales", "means", "variances")


def tensors(net):
    return {
        role: [torch.tensor(each.copy(), requires_grad=role in ROLES[:3]) for each in getattr(net, role)]
        for role in ROLES
    }


def convolved(conv, a, W, b, scale, mean, variance, training):
    """`a` is (rows, channels, ...), as PyTorch has it."""
    sides = a.ndim - 2
    paddings = conv.padding if isinstance(conv.padding, tuple) else (conv.padding,) * sides
    borders = [
        ((size - 1) // 2, size // 2) if each == "same" else (0, 0)
        for size, each in zip(W.shape[1:-1], paddings, strict=True)
    ]
    a = functional.pad(a, sum(reversed(borders), ()))
    a = getattr(functional, f"conv{sides}d")(a, W.movedim(-1, 1), stride=conv.stride)
    a = getattr(functional, f"max_pool{sides}d")(a, conv.pool)
    if conv.normalize:
        return functional.batch_norm(a, mean, variance, scale, b, training)
    return a + b.reshape(-1, *[1] * sides)


def outputs_in_torch(net, own, X, training):
    """Before any softmax."""
    a = torch.tensor(X) * net.architecture.input_scale
    for layer, *arrays in zip(net.architecture.layers, *own.values(), strict=True):
        if isinstance(layer.spec, Conv):
            a = convolved(layer.spec, a.movedim(-1, 1), *arrays, training).movedim(1, -1)
        else:
            a = functional.linear(a.flatten(1), *arrays[:2])
        if layer.activation.name not in ("identity", "softmax"):
            a = getattr(functional, layer.activation.name)(a)
    return a


def cost_in_torch(net, own, X, Y, training):
    z, Y = outputs_in_torch(net, own, X, training), torch.tensor(Y)
    return functional.cross_entropy(z, Y) if Y.ndim == 1 else ((z - Y) ** 2).sum() / len(X)


@pytest.mark.parametrize("seed", range(40))
def test_cost_and_gradient_agree_with_autograd(seed):
    net, X, Y = random_conv_problem(seed)
    own = tensors(net)
    cost = cost_in_torch(net, own, X, Y, training=False)
    assert net.cost(X, Y) == pytest.approx(cost.item(), rel=1e-10)
    cost.backward()
    gradient = net.gradient(X, Y)
    for role in ROLES[:3]:
        for ours, theirs in zip(getattr(gradient, role), own[role], strict=True):
            np.testing.assert_allclose(ours, theirs.grad if ours.size else [], rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize("engine", [None, "arrays", "torch"])
@pytest.mark.parametrize("seed", range(20))
def test_training_takes_the_same_steps_with_a_short_last_batch(seed, engine):
    net, X, Y = random_conv_problem(seed)
    X, Y = (np.concatenate([each, each[::-1]])[:-1] for each in (X, Y))
    batch, own = len(X) // 2 + 1, tensors(net)
    groups = [{"params": own["weights"], "weight_decay": 0.1}, {"params": own["biases"] + own["scales"]}]
    theirs = torch.optim.SGD(groups, lr=0.01, momentum=0.9)
    for rows in [slice(batch), slice(batch, None)] * 2:
        theirs.zero_grad()
        cost_in_torch(net, own, X[rows], Y[rows], training=True).backward()
        theirs.step()
    options = {"optimizer": fastmlp.SGD(0.01, 0.9), "batch_size": batch, "epochs": 2, "l2": 0.1, "shuffle": False}
    fastmlp.train(net, X.reshape(len(X), -1), Y, **options, engine=engine)
    for role in ROLES:
        for found, expected in zip(getattr(net, role), own[role], strict=True):
            np.testing.assert_allclose(found, expected.detach(), atol=1e-8)


@pytest.mark.parametrize("engine", [None, "arrays", "torch"])
@pytest.mark.parametrize("seed", range(8))
def test_ctc_takes_the_steps_of_pytorchs(seed, engine):
    rng = np.random.default_rng(seed)
    classes, rows, width = rng.integers(2, 25), rng.integers(2, 9), rng.integers(40, 90)
    sizes = [(4, 16, 2), Conv(6, pool=2, normalize=True), Conv(classes, (2, 3), ("valid", "same"))]
    net, X = fastmlp.Network(sizes, loss="ctc", seed=seed, dtype="float64"), rng.standard_normal((rows, 4, width, 2))
    labels, own = [rng.integers(1, classes, rng.integers(11)) for _ in X], tensors(net)
    log_a = outputs_in_torch(net, own, X, training=True)[:, 0].log_softmax(2).transpose(0, 1)
    lengths = [len(log_a)] * rows, list(map(len, labels))
    cost = functional.ctc_loss(log_a, torch.tensor(np.concatenate(labels)), *lengths, reduction="sum") / rows
    cost.backward()
    history = fastmlp.train(net, X, labels, optimizer=fastmlp.SGD(1), epochs=1, engine=engine)
    assert history.loss[0] == pytest.approx(cost.item(), rel=1e-10)
    for found, before in zip([*net.weights, *net.biases], own["weights"] + own["biases"], strict=True):
        np.testing.assert_allclose(found, (before - before.grad).detach(), atol=1e-9)
