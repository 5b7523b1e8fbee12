"""The softmax and the loss of a network that ends in a convolutional layer: each position counts as a row."""

from fastmlp.engines.cpu.jit.flow import either, routine, span, vectors_over
from fastmlp.engines.cpu.jit.values import Pointer, Value, Variable
from fastmlp.engines.cpu.kernels.conv.ctc import ctc_row
from fastmlp.engines.cpu.kernels.conv.layer import ConvView
from fastmlp.engines.cpu.kernels.inputs import BatchRows
from fastmlp.engines.cpu.kernels.scoring import Scored, apply_objective, apply_softmax, score, scored_rows, softmax_rows
from fastmlp.engines.cpu.kernels.tiles import Panel
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import OBJECTIVE_NAMES
from fastmlp.formulas.losses import CTC


@routine
def score_outputs(space: Workspace, rows: BatchRows, labelled: Value) -> None:
    """Fill in each row's loss, and the last layer's δ times the row's factor."""
    layer = ConvView(space, space.plan.depth)
    for ends_in_map in either(space.plan.depth == space.plan.convolutions):
        if not ends_in_map:
            score(space, rows, labelled)
            continue
        for row in span(rows.first, rows.stop):
            for ctc in either(space.plan.objective == OBJECTIVE_NAMES.index(CTC.name)):
                if ctc:
                    _score_sequence(layer, row)
                else:
                    _score_positions(layer, row, labelled)


def _score_sequence(layer: ConvView, row: Value) -> None:
    flat = scored_rows(layer.space, row, layer.record.positions)
    channels = layer.record.channels
    z, deltas = (Panel(each.start, channels) for each in (flat.outputs, flat.deltas))
    longest = layer.space.plan.row_labels
    scratch = _spare_map(layer).start
    ctc_row(z, deltas, flat.rows, channels, flat.labels, longest, flat.factors.start[0], scratch, flat.losses)


def _score_positions(layer: ConvView, row: Value, labelled: Value) -> None:
    """The row's loss is the sum over its positions."""
    flat = scored_rows(layer.space, row, layer.record.positions)
    channels = layer.record.channels
    deltas = _spare_map(layer)
    losses = deltas.at(flat.rows)
    outputs, slopes, targets = (Panel(each.start, channels) for each in (flat.outputs, flat.slopes, flat.targets))
    factors = Panel(flat.factors.start, 0)
    positions = Scored(flat.rows, channels, outputs, slopes, targets, flat.labels, factors, deltas, losses)
    apply_objective(layer.space, positions, labelled)
    _copy_to_flat(layer, deltas, flat.deltas.start)
    total = Variable(0.0)
    for position in span(0, flat.rows):
        total.value += losses[position]
    flat.losses[0] = total.value


def softmax_outputs(space: Workspace, rows: BatchRows) -> None:
    layer = ConvView(space, space.plan.depth)
    for ends_in_map in either(space.plan.depth == space.plan.convolutions):
        if not ends_in_map:
            apply_softmax(space, rows)
            continue
        for row in span(rows.first, rows.stop):
            values = Panel(space.values(layer.number).at(row), layer.record.channels)
            softmax_rows(space, values, layer.record.positions, layer.record.channels, _spare_map(layer))
            _copy_to_flat(layer, _spare_map(layer), values.start)


def _spare_map(layer: ConvView) -> Panel:
    """Results are written as whole vectors, which in a flat row would overwrite the next position unread."""
    return Panel(layer.space.spare(), layer.record.pitch)


def _copy_to_flat(layer: ConvView, padded: Panel, flat: Pointer) -> None:
    channels = layer.record.channels
    for position in span(0, layer.record.positions):
        for channel in vectors_over(channels):
            flat[position * channels + channel] = padded.at(position).vector(channel)
