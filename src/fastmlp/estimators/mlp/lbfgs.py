"""SciPy's L-BFGS on the compiled engine's gradients."""

import warnings
from typing import Any

import numpy as np
import scipy.optimize
from sklearn.exceptions import ConvergenceWarning

from fastmlp.core.arrays import Array
from fastmlp.core.errors import DivergenceError
from fastmlp.core.threads import single_threaded_blas
from fastmlp.engines.contract import Examples, NotFiniteError
from fastmlp.engines.gradient import FullGradient
from fastmlp.training.history import Epoch, any_asks_to_stop, as_list
from fastmlp.training.trainer import Conventions


def minimize(model: Any, examples: Examples, conventions: Conventions, threads: int | None) -> None:
    net = model.network_
    net.apply_masks()
    full_gradient = FullGradient(net.engine, examples, threads, conventions.loss_cap)
    penalties, moving = (
        np.zeros(net.n_parameters),
        np.ones(net.n_parameters) if net.flat_mask is None else net.flat_mask * 1.0,
    )
    for W in net.architecture.split(penalties)[0]:
        W[:] = model.alpha / (len(examples.Y) if examples.weights is None else examples.weights.sum())
    for layer in net.frozen:
        moving[slice(*net.architecture.offsets[layer : layer + 2])] = 0

    def cost_and_gradient(parameters: Array) -> tuple[float, Array]:
        net.parameters[:] = parameters
        try:
            cost, gradient = full_gradient()
        except NotFiniteError:
            return np.inf, np.zeros_like(parameters)  # the line search went too far
        pull = penalties * parameters
        cost = cost * conventions.loss_scale * conventions.report_scale + 0.5 * pull @ parameters
        return cost, (gradient * conventions.loss_scale + pull) * moving

    def after_iteration(intermediate_result: Any) -> None:
        model.n_iter_ += 1
        epoch = Epoch(model.n_iter_, float(intermediate_result.fun), None, net)
        if any_asks_to_stop(as_list(model.callbacks), epoch):
            raise StopIteration

    options, model.n_iter_ = {"maxfun": model.max_fun, "maxiter": model.max_iter, "gtol": model.tol}, 0
    with single_threaded_blas:
        start = net.parameters.astype(np.float64)
        result = scipy.optimize.minimize(
            cost_and_gradient, start, method="L-BFGS-B", jac=True, options=options, callback=after_iteration
        )
    net.parameters[:], model.loss_ = result.x, float(result.fun)
    if not np.isfinite(result.fun):
        raise DivergenceError("training diverged: the loss overflows. Scale the inputs and targets to about unit size.")
    if result.status in (1, 2):
        advice = "Raise max_iter, or scale the data."
        message = f"lbfgs failed to converge after {model.n_iter_} iteration(s): {result.message}. {advice}"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)
