"""Prediction and input gradients for a network with convolutions."""

from fastmlp.engines.cpu.jit.flow import either, routine, span, when
from fastmlp.engines.cpu.jit.processor import denormals_flushed
from fastmlp.engines.cpu.jit.program import INT32
from fastmlp.engines.cpu.jit.records import NumPyArray
from fastmlp.engines.cpu.jit.values import Value, Variable, as_value, minimum, where
from fastmlp.engines.cpu.kernels.conv.filters import refresh_filters
from fastmlp.engines.cpu.kernels.conv.inputs import load_pictures
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.conv.normalization import set_statistics
from fastmlp.engines.cpu.kernels.conv.passes import backward_conv, flatten, forward_conv, groups, unflatten
from fastmlp.engines.cpu.kernels.conv.scoring import score_outputs, softmax_outputs
from fastmlp.engines.cpu.kernels.inputs import BatchRows
from fastmlp.engines.cpu.kernels.passes import backward, forward
from fastmlp.engines.cpu.kernels.pool import request_from_pool
from fastmlp.engines.cpu.kernels.prediction import NO_DRAWS, batches, copy_layers_out, copy_out
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import MemoryPlan, PoolRecord


def predict(plan: MemoryPlan, X: NumPyArray, out: NumPyArray) -> Value:
    """Fill `out`, a batch at a time. Returns nonzero if an input is not finite."""
    space = Workspace(plan, 0)
    trouble = Variable(0)
    space.lookahead().start()
    with denormals_flushed():
        _follow_variables(space)
        for rows in batches(plan, X, out):
            trouble.value |= _convolve(space, rows)
            for pulling_back in either(plan.first_output == 0):
                forward(space, rows, space.values(plan.convolutions), NO_DRAWS, slopes=pulling_back)
                if pulling_back:
                    _pull_back(space, rows, out)
                    continue
                with when(plan.softmax != 0):
                    softmax_outputs(space, rows)
                copy_layers_out(space, rows, out)
    return trouble.value


def predict_with_pool(pool: PoolRecord, X: NumPyArray, out: NumPyArray) -> Value:
    """For a few pictures, and large dense layers."""

    def load(space: Workspace, rows: BatchRows) -> Value:
        _follow_variables(space)
        return _convolve(space, rows)

    return request_from_pool(pool, X, out, load)


@routine
def _follow_variables(space: Workspace) -> None:
    for number in span(1, space.plan.convolutions + 1):
        refresh_filters(ConvView(space, number))
        set_statistics(ConvView(space, number), as_value(0), as_value(0))


@routine
def _convolve(space: Workspace, batch: BatchRows) -> Value:
    """A few rows at a time go through all the convolutional layers, and so stay in the cache."""
    trouble = Variable(0)
    together = space.plan.convs[0].kept_rows
    for first in span(0, batch.length, together):
        rows = batch._replace(first=first, length=minimum(batch.length - first, together))
        trouble.value |= load_pictures(space, rows)
        for number in span(1, space.plan.convolutions + 1):
            layer = ConvView(space, number)
            for group in groups(layer, rows):
                forward_conv(layer, group, as_value(0), NO_DRAWS)
            with when(space.plan.layers[number].stride > 0):
                flatten(layer, rows, NO_DRAWS)
    return trouble.value


def _pull_back(space: Workspace, rows: BatchRows, out: NumPyArray) -> None:
    plan = space.plan
    classes = plan.layers[plan.depth].units
    for row in span(0, rows.length):
        space.factors()[row] = 1
        for place in span(0, plan.row_labels):
            label = where(plan.output // classes == place, plan.output % classes, -1)
            space.labels()[row * plan.row_labels + place] = label.to(INT32)
    score_outputs(space, rows, as_value(True))
    backward(space, rows, plan.convolutions)
    unflatten(ConvView(space, plan.convolutions), rows, as_value(0), NO_DRAWS)
    for done in span(0, plan.convolutions):
        layer = ConvView(space, plan.convolutions - done)
        for group in groups(layer, rows):
            backward_conv(layer, group, as_value(0), NO_DRAWS)
    copy_out(space.deltas(0), space.width(0), rows, out, 0)
