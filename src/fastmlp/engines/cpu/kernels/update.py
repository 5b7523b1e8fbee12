"""The second half of a step: a block of a layer's gradient, and its update while that is in cache."""

from collections.abc import Callable
from typing import TypeAlias

from fastmlp.engines.cpu.jit.flow import either, exact_vectors_over, routine, switch, when
from fastmlp.engines.cpu.jit.program import FLOAT64, program
from fastmlp.engines.cpu.jit.values import Pointer, Value, Variable, where, zeros
from fastmlp.engines.cpu.kernels.gradient import holds_biases
from fastmlp.engines.cpu.kernels.step import StepView
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.kernels.vector_math import VECTORS
from fastmlp.engines.cpu.layout import StepJob, WeightBlock
from fastmlp.formulas.optimizers import RULES, Settings, update

UPDATE_AHEAD = 4096  # bytes; other threads have read these weights, and must give them up

# Writes the rows of a block's gradient, end to end.
GradientFiller: TypeAlias = Callable[[StepView, WeightBlock, Panel], None]


@routine
def update_block(step: StepView, block: WeightBlock, squares: Pointer, *, fill: GradientFiller) -> None:
    job, space, _ = step
    layer = job.plan.layers[block.layer]
    gradient = Panel(space.spare(), block.stride)
    offset = layer.parameters + block.first * layer.units
    count = block.count * layer.units
    fill(step, block, gradient)
    with when(job.masked != 0):
        for index, mask in exact_vectors_over(count):
            gradient.start[index] = gradient.start.vector(index) * job.mask.vector(offset + index, mask)
    squares[0] = _descend(job, gradient.start, offset, count, step.settings, holds_biases(space, block)).to(FLOAT64)
    with when(~holds_biases(space, block)):
        space.weight_operand(block.layer).from_corner(block.first).refresh(block.count, layer.units)


def _descend(job: StepJob, gradient: Pointer, offset: Value, count: Value, numbers: Pointer, is_bias: Value) -> Value:
    """Update `count` parameters from `offset` on. Returns their Σ w² from before, if they are regularised."""
    settings = Settings(*(numbers[field].to(program().real) for field in range(len(Settings._fields))))
    parameters = job.plan.variables + offset
    squares = Variable(zeros())
    for regularised in either(~is_bias & ((settings.l2 != 0) | (settings.decay != 0))):
        for rule in switch(job.rule, RULES.values()):
            states = [job.state + (offset + job.state_stride * number) for number in range(rule.states)]
            for index, mask in exact_vectors_over(count):
                (parameters + index).prefetch(UPDATE_AHEAD, write=True)
                p = parameters.vector(index, mask)
                state = tuple(each.vector(index, mask) for each in states)
                if regularised:
                    squares.value += p * p
                moved, state = update(VECTORS, rule, p, gradient.vector(index), state, settings, regularised)
                for pointer, value in zip((parameters, *states), (moved, *state), strict=True):
                    if value is not None:
                        pointer.store_lanes(index, value, mask)
    return where(settings.l2 != 0, squares.value.fold(Value.__add__).first_lane(), 0.0)
