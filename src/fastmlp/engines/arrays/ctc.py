"""The CTC loss of a batch, by the forward-backward algorithm. `formulas/ctc.py` defines it."""

from fastmlp.engines.arrays.backend import Backend
from fastmlp.formulas.activations import log_softmax
from fastmlp.formulas.ctc import BLANK, IMPOSSIBLE, arriving
from fastmlp.formulas.namespace import Numbers


def ctc(xp: Backend, z: Numbers, labels: Numbers) -> tuple[Numbers, Numbers]:
    """Each row's loss and its derivative, for z of (rows, positions, classes)."""
    states = xp.arange(2 * labels.shape[1] + 1)
    classes = labels[:, (states - 1) // 2] * (states % 2)
    last = 2 * (labels != BLANK).sum(1)[:, None]
    one_hot = xp.one_hot(classes, z.shape[2])
    log_a = log_softmax(xp, z)
    emitted = log_a @ one_hot.swapaxes(1, 2)
    # ln 1 for a state that may be reached from two before it. A blank has a blank there.
    skip = xp.where(classes != xp.roll(classes, 2, 1), 0.0, IMPOSSIBLE)
    start = xp.reals(xp.where(states < 2, 0.0, IMPOSSIBLE))
    end = xp.reals(xp.where((states == last) | (states == last - 1), 0.0, IMPOSSIBLE))
    through = _forward(xp, emitted, start, xp.reals(skip)) + _backward(xp, emitted, end, xp.reals(skip))
    most = xp.row_max(through)
    weights = xp.exp(through - most)
    totals = xp.row_sum(weights)
    losses = -(most + xp.log(totals))[:, -1, 0]
    return losses, xp.exp(log_a) - (weights / totals) @ one_hot


def _forward(xp: Backend, emitted: Numbers, start: Numbers, skip: Numbers) -> Numbers:
    """α: ln of the probability of the paths up to each position and state, that position included."""
    alphas = [start + emitted[:, 0]]
    for position in range(1, emitted.shape[1]):
        alpha = alphas[-1]
        alphas.append(arriving(xp, alpha, _moved(xp, alpha, 1), _moved(xp, alpha, 2) + skip) + emitted[:, position])
    return xp.stack(alphas, 1)


def _backward(xp: Backend, emitted: Numbers, end: Numbers, skip: Numbers) -> Numbers:
    """β: the same for the paths from there to the end, that position left out."""
    betas = [end]
    for position in range(emitted.shape[1] - 1, 0, -1):
        beta = betas[-1] + emitted[:, position]
        betas.append(arriving(xp, beta, _moved(xp, beta, -1), _moved(xp, beta + skip, -2)))
    return xp.stack(betas[::-1], 1)


def _moved(xp: Backend, values: Numbers, by: int) -> Numbers:
    """Each state gets the value of the state `by` before it, if there is one."""
    sources = xp.arange(values.shape[1]) - by
    return xp.where((sources >= 0) & (sources < values.shape[1]), xp.roll(values, by, 1), IMPOSSIBLE)
