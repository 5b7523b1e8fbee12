"""The records through which Python describes work to the kernels."""

from enum import IntEnum

import numpy as np

from fastmlp.core.arrays import CACHE_LINE
from fastmlp.engines.cpu.conv_layout import ConvRecord
from fastmlp.engines.cpu.fields import Double, Doubles, Int, Integers, Reals, Record, Untyped, array_of, record
from fastmlp.formulas.activations import ACTIVATIONS
from fastmlp.formulas.losses import CTC, built_in_objectives
from fastmlp.formulas.optimizers import RULES

WORD = 64  # terms that one word of nonzero flags covers
UNIT_GROUP = 16  # a layer's units are shared out in such groups, which start on cache lines
CELL = CACHE_LINE // 8  # integers from one shared counter to the next: a cache line each
LOOKAHEAD_LINES = 8192
LOOKAHEAD_MARGIN = 16
MAX_REDUCTIONS = 4  # sums and maxima over a row that one formula may take
RIGHT_HAND_SIDES = 16  # that `add_normal_product` serves in one pass

# A formula's number is its place in these tuples.
ACTIVATION_NAMES = tuple(ACTIVATIONS)
OBJECTIVE_NAMES = (*built_in_objectives(), CTC.name)
RULE_NAMES = tuple(RULES)
DENSE_KINDS = tuple(map(np.dtype, ("float32", "float64", "uint8")))
SPARSE_KIND = len(DENSE_KINDS)


class Shared(IntEnum):
    """Cells of a job's or a pool's `shared`. One cell for each task's claim follows them."""

    STOP = 0
    FINISHED = 1
    REQUESTS = 2
    CLAIMS = 3


@record
class PairedRecord(Record):
    """A matrix's two copies in bfloat16, as offsets into `MemoryPlan.arena`. One that is not needed has no stride."""

    along: Int
    along_stride: Int
    across: Int
    across_stride: Int


@record
class LayerRecord(Record):
    """Layer 0 is the input. `values` and `deltas` are offsets into `MemoryPlan.arena`."""

    width: Int
    stride: Int  # 0 for a layer whose flat rows are not needed
    values: Int
    deltas: Int  # σ'(z) after the forward pass, and δ after the backward pass
    parameters: Int
    fan_in: Int  # the rows of Wᵀ
    units: Int  # its columns
    activation: Int
    linear: Int  # whether σ' counts as 1 throughout, and so is not stored
    drop_below: Int
    boost: Double
    paired_values: PairedRecord
    paired_deltas: PairedRecord
    paired_weights: PairedRecord


@record
class MemoryPlan(Record):
    """A network and the memory for a batch of it."""

    layers: array_of(LayerRecord)  # type: ignore[valid-type]
    depth: Int
    convolutions: Int  # layers 1 to this one
    convs: array_of(ConvRecord)  # type: ignore[valid-type]
    chunks: Int  # of a batch's rows, over each of which a convolutional layer takes sums of its own
    variables: Reals
    arena: Reals
    batch: Int
    input_scale: Double
    objective: Int
    loss_parameter: Double
    row_labels: Int  # one; for a last layer that is convolutional, one for each position or the CTC loss's
    # Offsets into the arena: a row of targets or its labels, a factor on δ, a loss and a 1 for each row.
    targets: Int
    labels: Int
    factors: Int
    losses: Int
    ones: Int
    operand_ones: Int  # as products read them
    # As in `Sharing`; then the rows that layer 0 has for each part, and the offset of the parts' sums.
    input_parts: Int
    row_chunks: Int
    part_rows: Int
    partial_sums: Int
    # Each thread owns `scratch_size` elements from `scratch` on; the next six are offsets within them.
    scratch: Int
    scratch_size: Int
    packed: Int
    nonzeros: Int
    turned: Int
    lookahead: Int
    reductions: Int
    spare: Int  # for whatever one routine needs while it runs, such as a block of the weight gradient
    # How to read the rows. The two arrays belong to a CSR matrix.
    kind: Int
    row_starts: Integers
    columns: Integers
    # For `predict` alone.
    in_order: Integers  # 0, 1, 2, ... for a batch
    softmax: Int
    first_output: Int  # the layers from this one on are written side by side; 0 asks for an input gradient
    output: Int  # the one whose input gradient that is


@record
class PoolRecord(Record):
    """Threads that share the prediction of a few rows."""

    plan: MemoryPlan
    threads: Int
    shared: Integers


@record
class WeightBlock(Record):
    """A task of the update: `count` rows of a layer's Wᵀ. After its last row come the biases and scales."""

    layer: Int
    first: Int
    count: Int
    stride: Int  # of its gradient in scratch
    part: Int  # of layer 1's inputs, if they come in parts
    part_start: Int  # the first input of that part
    chunk_gradients: Int  # an offset into the arena, or 0 if the gradient is taken over the whole batch


@record
class DistortionRecord(Record):
    """The fields of `contract.Distortion` and of an `Augmentation`."""

    height: Int
    width: Int
    channels: Int
    places: Reals
    fields: Reals
    field_count: Int  # 0 if the rows are not to be changed
    mirror: Int
    shift: Int
    cutout: Int


@record
class StepJob(Record):
    """A run of training steps."""

    plan: MemoryPlan
    threads: Int
    shared: Integers
    blocks: array_of(WeightBlock)  # type: ignore[valid-type]
    block_count: Int
    home_blocks: Integers  # where each thread's own blocks start
    row_tasks: Int
    part_tasks: Int  # for each of the plan's `input_parts`
    by_units: Int  # whether threads share each layer's units, not the batch's rows
    by_chunks: Int  # whether each row task is a chunk, and takes its own gradient
    lowest_layer: Int  # the first that is not frozen
    rule: Int
    state: Reals
    state_stride: Int
    masked: Int
    mask: Reals
    seed: Int
    loss_cap: Double
    pictures: DistortionRecord
    # The examples.
    X: Untyped
    Y: Untyped
    labelled: Int
    weighted: Int
    weights: Doubles
    # The steps, and their results.
    order: Integers
    bounds: Integers
    table: Doubles
    first_step: Int
    start: Int  # this call takes the steps from `start` to `stop`
    stop: Int
    report: Doubles  # for each step its loss, its capped loss, then each block's Σ w²
