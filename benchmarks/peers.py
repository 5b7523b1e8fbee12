"""One epoch of the same training in each library, written the fast way.

Adam, on cross-entropy, or on squared error when there is one output. Each builder returns the function to time.
"""

import warnings
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor
from torch import nn

import fastmlp

TORCH_LAYERS = {
    "identity": nn.Identity,
    "relu": nn.ReLU,
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "leaky_relu": nn.LeakyReLU,
    "selu": nn.SELU,
    "silu": nn.SiLU,
}
SKLEARN_NAMES = {"identity": "identity", "relu": "relu", "sigmoid": "logistic", "tanh": "tanh"}
warnings.simplefilter("ignore", ConvergenceWarning)


class Shape(NamedTuple):
    sizes: tuple
    batch: int
    steps: int
    activation: str = "relu"
    dtype: str = "float32"

    @property
    def classifies(self):
        return self.sizes[-1] > 1

    @property
    def weights(self):
        return sum(inputs * outputs for inputs, outputs in pairwise(self.sizes))

    @property
    def step_flops(self):
        """Three products a layer, but no backward one for the first. Zeros count, though fastmlp may skip them."""
        return 2 * self.batch * (3 * self.weights - self.sizes[0] * self.sizes[1])

    def data(self):
        rng = np.random.default_rng(0)
        X = rng.standard_normal((self.batch * self.steps, self.sizes[0]), dtype=self.dtype)
        scores = X @ rng.standard_normal((self.sizes[0], self.sizes[-1]), dtype=self.dtype)
        return X, scores.argmax(axis=1) if self.classifies else scores[:, 0]

    def network(self):
        loss = "cross_entropy" if self.classifies else "quadratic"
        return fastmlp.Network(self.sizes, self.activation, loss=loss, seed=0, dtype=self.dtype)

    def torch_model(self):
        layers = [part for pair in pairwise(self.sizes) for part in (nn.Linear(*pair), TORCH_LAYERS[self.activation]())]
        return nn.Sequential(*layers[:-1]).to(getattr(torch, self.dtype))

    def jax_forward(self, parameters, x):
        for W, b in parameters[:-1]:
            x = getattr(jax.nn, self.activation)(x @ W + b)
        return x @ parameters[-1][0] + parameters[-1][1]

    def jax_parameters(self):
        net = self.network()
        return [(jnp.array(W.T), jnp.array(b)) for W, b in zip(net.weights, net.biases, strict=True)]

    def sklearn_model(self):
        kind = MLPClassifier if self.classifies else MLPRegressor
        layers = {"hidden_layer_sizes": self.sizes[1:-1], "activation": SKLEARN_NAMES[self.activation]}
        return kind(**layers, batch_size=self.batch, max_iter=1)


SHAPES = {
    "classic": Shape((784, 16, 16, 10), 12, 2000),
    "small": Shape((20, 64, 64, 1), 32, 2000),
    "digits": Shape((784, 100, 10), 192, 300),
    "table": Shape((54, 256, 256, 256, 7), 256, 200),
    "wide": Shape((784, 1024, 1024, 10), 256, 50),
}


def fastmlp_epoch(shape, X, y, **options):
    net, options = shape.network(), {"epochs": 1} | options
    return lambda: fastmlp.train(net, X, y, optimizer=fastmlp.Adam(1e-3), batch_size=shape.batch, **options)


def sklearn_epoch(shape, X, y):
    model = shape.sklearn_model()
    if shape.classifies:  # it makes an output only for the classes that it sees
        model.set_params(warm_start=False).partial_fit(
            X[: shape.batch], y[: shape.batch], classes=np.arange(shape.sizes[-1])
        )
        if len(np.unique(y)) < shape.sizes[-1]:
            return lambda: model.partial_fit(X, y)
    return lambda: model.set_params(warm_start=True).fit(X, y)


def torch_epoch(shape, X, y, compiled=False, bfloat16=False, device="cpu", mode=None):
    model, X, y = (each.to(device) for each in (shape.torch_model(), torch.from_numpy(X), torch.from_numpy(y)))
    optimizer = torch.optim.Adam(model.parameters(), fused=True)

    def loss(x, target):
        with torch.autocast(device, torch.bfloat16, enabled=bfloat16):
            z = model(x)
        z = z.to(x.dtype)
        return nn.functional.cross_entropy(z, target) if shape.classifies else nn.functional.mse_loss(z[:, 0], target)

    if compiled:
        torch.compiler.reset()
        loss = torch.compile(loss, dynamic=False, mode=mode)

    def epoch():
        for rows in torch.randperm(len(X), device=device).view(-1, shape.batch):
            optimizer.zero_grad()
            loss(X[rows], y[rows]).backward()
            optimizer.step()

    return epoch


def jax_epoch(shape, X, y):
    adam, rng, parameters = optax.adam(1e-3), np.random.default_rng(0), shape.jax_parameters()

    def loss(parameters, x, target):
        z = shape.jax_forward(parameters, x)
        if shape.classifies:
            return optax.softmax_cross_entropy_with_integer_labels(z, target).mean()
        return ((z[:, 0] - target) ** 2).mean()

    @jax.jit
    def all_steps(state, batches, X, y):
        def step(state, rows):
            value, gradient = jax.value_and_grad(loss)(state[0], X[rows], y[rows])
            updates, moments = adam.update(gradient, state[1])
            return (optax.apply_updates(state[0], updates), moments), value

        return jax.lax.scan(step, state, batches)

    state, X, y = (parameters, adam.init(parameters)), jnp.asarray(X), jnp.asarray(y)

    def epoch():
        nonlocal state
        state, losses = all_steps(state, rng.permutation(len(X)).reshape(-1, shape.batch), X, y)
        losses.block_until_ready()

    return epoch


def epochs(shape):
    """Every contender that can train this shape."""
    job = (shape, *shape.data())
    runners = {"scikit-learn": sklearn_epoch(*job)} if shape.activation in SKLEARN_NAMES else {}
    return runners | {
        "PyTorch": torch_epoch(*job),
        "torch.compile": torch_epoch(*job, compiled=True),
        "JAX": jax_epoch(*job),
        "fastmlp": fastmlp_epoch(*job),
    }
