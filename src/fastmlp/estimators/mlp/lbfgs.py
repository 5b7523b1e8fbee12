"""SciPy's L-BFGS on an engine's gradients."""

import warnings

import numpy as np
import scipy.optimize
from sklearn.exceptions import ConvergenceWarning

from fastmlp.core.arrays import Array, pins
from fastmlp.core.errors import DivergenceError
from fastmlp.core.threads import single_threaded_blas
from fastmlp.engines.contract import Examples, NotFiniteError
from fastmlp.engines.gradient import FullGradient
from fastmlp.estimators.conventions import threads_for
from fastmlp.estimators.mlp.fitted import FittedMLP
from fastmlp.network import Network
from fastmlp.training.config import LossConventions
from fastmlp.training.history import Epoch, any_asks_to_stop, as_list


def minimize(mlp: FittedMLP, examples: Examples, conventions: LossConventions) -> None:
    net = mlp.network_
    with net.lock:  # so that no other thread can change the dtype in between
        dtype = net.dtype
        engine = net.engine
        examples = net.examples(*examples)
    _pinned = pins(*examples)
    full_gradient = FullGradient(engine, examples, threads_for(mlp.n_jobs), conventions.loss_cap)
    total_weight = len(examples.Y) if examples.weights is None else examples.weights.sum()
    penalties = _on_weights(net, mlp.alpha / total_weight)
    moving = _moving(net)

    def cost_and_gradient(parameters: Array) -> tuple[float, Array]:
        net.parameters[:] = parameters
        try:
            cost, gradient = full_gradient()
        except NotFiniteError:
            return np.inf, np.zeros_like(parameters)  # the line search went too far
        pull = penalties * parameters
        cost = cost * conventions.loss_scale * conventions.report_scale + 0.5 * pull @ parameters
        return cost, (gradient * conventions.loss_scale + pull) * moving

    def after_iteration(intermediate_result: scipy.optimize.OptimizeResult) -> None:
        mlp.n_iter_ += 1
        epoch = Epoch(mlp.n_iter_, float(intermediate_result.fun), None, net)
        if any_asks_to_stop(as_list(mlp.callbacks), epoch):
            raise StopIteration
        unchanged = mlp.network_ is net and net.dtype == dtype
        if mlp.callbacks and not (unchanged and np.array_equal(_moving(net), moving)):
            raise ValueError("with solver='lbfgs' a callback cannot change the network, as its search would not follow")

    mlp.n_iter_ = 0
    options = {"maxfun": mlp.max_fun, "maxiter": mlp.max_iter, "gtol": mlp.tol}
    with net.lock, single_threaded_blas:
        start = net.parameters.astype(np.float64)
        result = scipy.optimize.minimize(
            cost_and_gradient, start, method="L-BFGS-B", jac=True, options=options, callback=after_iteration
        )
    net.parameters[:] = result.x
    mlp.loss_ = float(result.fun)
    if not np.isfinite(result.fun):
        raise DivergenceError("training diverged: the loss overflows. Scale the inputs and targets to about unit size.")
    if result.status in (1, 2):
        advice = "Raise max_iter, or scale the data."
        message = f"lbfgs failed to converge after {mlp.n_iter_} iteration(s): {result.message}. {advice}"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)


def _on_weights(net: Network, value: float) -> Array:
    """Laid out like the parameters, and zero for all but the weights."""
    flat = np.zeros(net.n_parameters)
    for slot in net.architecture.slots:
        if slot.role == "weights":
            flat[slot.span] = value
    return flat


def _moving(net: Network) -> Array:
    """Laid out like the parameters: zero for those that are masked or frozen, and one for the others."""
    flat = np.ones(net.n_parameters) if net.flat_mask is None else net.flat_mask.astype(np.float64)
    for slot in net.architecture.slots:
        if slot.layer in net.frozen:
            flat[slot.span] = 0
    return flat
