"""Rows of X into layer 0, and from there into the first layer's maps. An input gradient goes the other way."""

from collections.abc import Iterator

from fastmlp.engines.cpu.jit.flow import routine, span, vectors_over
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Pointer, Value, first_lanes, where
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.inputs import BatchRows, gather, not_finite
from fastmlp.engines.cpu.kernels.workspace import Workspace


@routine
def load_pictures(space: Workspace, rows: BatchRows) -> Value:
    """Returns nonzero if an input is not finite. Pooling and strides may drop it, so no sum would show it."""
    gather(space, rows)
    return not_finite(space, rows)


@routine
def place_inputs(layer: ConvView, row: Value, inputs: Pointer) -> None:
    """The zeros after a run's end fall on the border, or on the next run before that is written."""
    picture = layer.space.values(0).at(row)
    for flat, placed, left in _vectors_of_runs(layer):
        inputs[placed] = where(first_lanes(left), picture.vector(flat), 0.0)


@routine
def flatten_input_deltas(layer: ConvView, row: Value, input_deltas: Pointer) -> None:
    """Scaling is the input layer's activation, so the scale is its slope."""
    deltas = layer.space.deltas(0).at(row)
    scale = layer.space.plan.input_scale.to(program().real)
    for flat, placed, _ in _vectors_of_runs(layer):
        deltas[flat] = input_deltas.vector(placed) * scale


def _vectors_of_runs(layer: ConvView) -> Iterator[tuple[Value, Value, Value]]:
    """Each vector's place in a flat row and in a map, and the inputs from there to the end of its run."""
    length = layer.record.run_length
    places = layer.record.places
    for run in span(0, layer.space.width(0) // length):
        for index in vectors_over(length):
            yield run * length + index, places[run] + index, length - index
