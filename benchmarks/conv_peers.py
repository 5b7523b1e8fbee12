"""One epoch of the same convolutional training in each library, written the fast way: ReLU, Adam and cross-entropy."""

from typing import NamedTuple

import numpy as np

import fastmlp
from fastmlp import Conv
from fastmlp.layers import ConvLayer

CLASSES = 10


class ConvShape(NamedTuple):
    sizes: tuple  # as `Network` takes them, with square filters and pools
    batch: int
    steps: int

    def network(self):
        return fastmlp.Network(self.sizes, loss="cross_entropy", seed=0)

    @property
    def layers(self):
        return self.network().architecture.layers

    def data(self):
        rng = np.random.default_rng(0)
        rows = self.batch * self.steps
        return rng.standard_normal((rows, *self.sizes[0]), dtype=np.float32), rng.integers(CLASSES, size=rows)


def block(channels):
    return Conv(channels, pool=2, normalize=True), Conv(channels, normalize=True)


DIGIT = (28, 28, 1)
SHAPES = {
    "lenet": ConvShape((DIGIT, Conv(6, 5, pool=2), Conv(16, 5, "valid", 2), 120, 84, CLASSES), 64, 200),
    "three": ConvShape((DIGIT, *(Conv(width, pool=2, normalize=True) for width in (16, 32, 64)), CLASSES), 128, 60),
    "stacked": ConvShape((DIGIT, Conv(32, 3, "valid"), Conv(64, 3, "valid", 2), 128, CLASSES), 64, 25),
    "colour": ConvShape(((32, 32, 3), *block(32), *block(64), *block(128), CLASSES), 128, 12),
}


def fastmlp_epoch(shape, X, y, precision=None):
    net = shape.network()
    options = {"optimizer": fastmlp.Adam(1e-3), "batch_size": shape.batch, "epochs": 1, "precision": precision}
    return lambda: fastmlp.train(net, X, y, **options)


def torch_model(shape):
    """It takes (rows, channels, height, width), and pools before it normalises and activates, which costs least."""
    import torch
    from torch import nn

    parts = []
    for layer in shape.layers:
        if isinstance(layer, ConvLayer):
            conv = layer.spec
            options = {"stride": conv.stride, "padding": layer.width.before, "bias": not conv.normalize}
            parts.append(nn.Conv2d(layer.input_channels, conv.channels, conv.size, **options))
            parts += [nn.MaxPool2d(conv.pool)] * (conv.pool > 1)
            parts += [nn.BatchNorm2d(conv.channels)] * conv.normalize
        else:
            parts += [nn.Flatten(), nn.Linear(layer.inputs, layer.units)]
        parts.append(nn.ReLU(inplace=True))
    return nn.Sequential(*parts[:-1]).to(memory_format=torch.channels_last)


def torch_epoch(shape, X, y, compiled=False, bfloat16=False):
    import torch

    model = torch_model(shape)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    X = torch.from_numpy(X)
    y = torch.from_numpy(y)

    def loss(x, target):
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            z = model(x.permute(0, 3, 1, 2))
        return torch.nn.functional.cross_entropy(z.float(), target)

    if compiled:
        torch.compiler.reset()
        loss = torch.compile(loss, dynamic=False)

    def epoch():
        for rows in torch.randperm(len(X)).view(-1, shape.batch):
            optimizer.zero_grad()
            loss(X[rows], y[rows]).backward()
            optimizer.step()

    return epoch


def jax_sums(layer, x, W, scale):
    import jax

    if not isinstance(layer, ConvLayer):
        return x.reshape(len(x), -1) @ W
    axes = layer.height, layer.width
    padding = [(axis.before, axis.after) for axis in axes]
    strides = [axis.stride for axis in axes]
    z = jax.lax.conv_general_dilated(x, W, strides, padding, dimension_numbers=("NHWC", "HWIO", "NHWC"))
    if layer.spec.pool > 1:
        pools = [side for axis in axes for side in (axis.pooled, axis.pool)]
        z = z[:, : layer.height.used, : layer.width.used].reshape(-1, *pools, layer.channels).max((2, 4))
    return jax.nn.standardize(z, (0, 1, 2)) * scale if layer.spec.normalize else z


def jax_epoch(shape, X, y):
    """One compiled call for each step."""
    import jax
    import jax.numpy as jnp
    import optax

    net = shape.network()
    arrays = zip(net.weights, net.scales, net.biases, strict=True)
    parameters = [(jnp.array(np.moveaxis(W, 0, -1)), jnp.array(scale), jnp.array(b)) for W, scale, b in arrays]
    adam = optax.adam(1e-3)
    rng = np.random.default_rng(0)

    def loss(parameters, x, target):
        for layer, (W, scale, b) in zip(net.architecture.layers, parameters, strict=True):
            z = jax_sums(layer, x, W, scale) + b
            x = jax.nn.relu(z)
        return optax.softmax_cross_entropy_with_integer_labels(z, target).mean()

    @jax.jit
    def step(state, rows, X, y):
        updates, moments = adam.update(jax.grad(loss)(state[0], X[rows], y[rows]), state[1])
        return optax.apply_updates(state[0], updates), moments

    state = parameters, adam.init(parameters)
    X = jnp.asarray(X)
    y = jnp.asarray(y)

    def epoch():
        nonlocal state
        for rows in rng.permutation(len(X)).reshape(-1, shape.batch):
            state = step(state, rows, X, y)
        jax.block_until_ready(state)

    return epoch


def peer_epochs(shape, X, y, every_peer):
    """The peers in float32, and those in bfloat16."""
    in_float32 = {"PyTorch": torch_epoch(shape, X, y)}
    in_bfloat16 = {"PyTorch bfloat16": torch_epoch(shape, X, y, bfloat16=True)}
    if every_peer:
        in_float32["torch.compile"] = torch_epoch(shape, X, y, compiled=True)
        in_float32["JAX"] = jax_epoch(shape, X, y)
        in_bfloat16["torch.compile bfloat16"] = torch_epoch(shape, X, y, compiled=True, bfloat16=True)
    return in_float32, in_bfloat16
