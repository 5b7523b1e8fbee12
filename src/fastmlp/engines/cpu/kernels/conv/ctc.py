"""The CTC loss of one row, by the forward-backward algorithm. `formulas/ctc.py` defines it."""

from typing import NamedTuple

from fastmlp.engines.cpu.jit.flow import routine, span, vectors_over
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import (
    Index,
    Pointer,
    Value,
    Variable,
    ceil_divide,
    first_lanes,
    maximum,
    where,
    zeros,
)
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.kernels.vector_math import VECTORS
from fastmlp.formulas.ctc import BLANK, IMPOSSIBLE, arriving

MARGIN = 2  # impossible states on either side of the real ones, as far as a path can skip


class Spelling(NamedTuple):
    """A row's labels, as the states of its paths."""

    labels: Pointer
    states: Value

    def class_of(self, state: Value) -> Value:
        return where(state % 2 == 1, self.labels[maximum(state - 1, 0) >> 1], BLANK)


@routine
def ctc_row(
    z: Panel,
    deltas: Panel,
    positions: Value,
    classes: Value,
    labels: Pointer,
    longest: Value,
    factor: Value,
    scratch: Pointer,
    loss: Pointer,
) -> None:
    """Write the loss, and `factor` times its derivative. `z` and `deltas`, a row a position, may be one."""
    spelling = Spelling(labels, 2 * _length(labels, longest) + 1)
    stride = ceil_divide(spelling.states + 2 * MARGIN, program().lanes) * program().lanes + program().lanes
    skip, beta, following = (scratch + (MARGIN + stride * number) for number in range(3))
    emitted = Panel(following + stride, stride)
    alphas = Panel(emitted.at(positions), stride)
    for index in vectors_over(stride * (3 + 2 * positions)):
        scratch[index] = zeros() + IMPOSSIBLE
    for state in span(2, spelling.states):
        skip[state] = where(spelling.class_of(state) != spelling.class_of(state - 2), 0.0, IMPOSSIBLE)
    for position in span(0, positions):
        _emit(z.at(position), deltas.at(position), classes, spelling, factor, emitted.at(position))
    _forward(alphas, emitted, skip, positions, spelling.states)
    beta[spelling.states - 1] = 0
    beta[maximum(spelling.states - 2, 0)] = 0
    for behind in span(0, positions):
        position = positions - 1 - behind
        total = _subtract_shares(deltas.at(position), alphas.at(position), beta, spelling, factor)
        loss[0] = where(behind == 0, -total, loss[0])
        _step_back(beta, following, emitted.at(position), skip, spelling.states)


def _length(labels: Pointer, longest: Value) -> Value:
    length = Variable(0)
    for place in span(0, longest):
        length.value += where(labels[place] != BLANK, 1, 0)
    return length.value


def _log_sum(values: Pointer, count: Index) -> tuple[Value, Value]:
    """The largest value, and ln Σ exp(value − largest), in every lane."""
    most = Variable(zeros() + IMPOSSIBLE)
    for index in vectors_over(count):
        most.value = maximum(where(first_lanes(count - index), values.vector(index), IMPOSSIBLE), most.value)
    largest = most.value.fold(maximum)
    total = Variable(zeros())
    for index in vectors_over(count):
        total.value += where(first_lanes(count - index), VECTORS.exp(values.vector(index) - largest), 0.0)
    return largest, VECTORS.log(total.value.fold(Value.__add__))


def _emit(z: Pointer, delta: Pointer, classes: Value, spelling: Spelling, factor: Value, emitted: Pointer) -> None:
    """At one position: ln of each state's probability, and the softmax's part of δ."""
    largest, rest = _log_sum(z, classes)
    for state in span(0, spelling.states):
        emitted[state] = z[spelling.class_of(state)] - largest.first_lane() - rest.first_lane()
    for index in vectors_over(classes):
        delta.store_lanes(index, factor * VECTORS.exp(z.vector(index) - largest - rest), first_lanes(classes - index))


def _forward(alphas: Panel, emitted: Panel, skip: Pointer, positions: Value, states: Value) -> None:
    for first in range(2):
        alphas.start[first] = emitted.start[first]
    for position in span(1, positions):
        before = alphas.at(position - 1)
        for state in vectors_over(states):
            skipping = before.vector(state - 2) + skip.vector(state)
            reached = arriving(VECTORS, before.vector(state), before.vector(state - 1), skipping)
            alphas.at(position)[state] = reached + emitted.at(position).vector(state)


def _subtract_shares(delta: Pointer, alpha: Pointer, beta: Pointer, spelling: Spelling, factor: Value) -> Value:
    """Take each state's share of the paths through one position from its class's δ. Returns ln of their sum."""
    for state in vectors_over(spelling.states):
        alpha[state] = alpha.vector(state) + beta.vector(state)
    largest, rest = _log_sum(alpha, spelling.states)
    for state in vectors_over(spelling.states):
        alpha[state] = factor * VECTORS.exp(alpha.vector(state) - largest - rest)
    for state in span(0, spelling.states):
        delta[spelling.class_of(state)] -= alpha[state]
    return (largest + rest).first_lane()


def _step_back(beta: Pointer, following: Pointer, emitted: Pointer, skip: Pointer, states: Value) -> None:
    for state in vectors_over(states):
        following[state] = beta.vector(state) + emitted.vector(state)
    for state in vectors_over(states):
        skipping = following.vector(state + 2) + skip.vector(state + 2)
        beta[state] = arriving(VECTORS, following.vector(state), following.vector(state + 1), skipping)
