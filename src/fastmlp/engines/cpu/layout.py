"""The records through which Python describes work to the kernels."""

import ctypes
from ctypes import c_double, c_int64
from enum import IntEnum
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from fastmlp.core.arrays import CACHE_LINE
from fastmlp.formulas.activations import ACTIVATIONS
from fastmlp.formulas.losses import built_in_objectives
from fastmlp.formulas.optimizers import RULES

WORD = 64  # terms that one word of nonzero flags covers
CELL = CACHE_LINE // 8  # integers from one shared counter to the next: a cache line each
LOOKAHEAD_LINES, LOOKAHEAD_MARGIN = 2048, 128
MAX_REDUCTIONS = 4  # sums and maxima over a row that one formula may take

# A formula's number is its place in these tuples.
ACTIVATION_NAMES, OBJECTIVE_NAMES, RULE_NAMES = tuple(ACTIVATIONS), tuple(built_in_objectives()), tuple(RULES)
DENSE_KINDS = tuple(map(np.dtype, ("float32", "float64", "uint8")))
SPARSE_KIND = len(DENSE_KINDS)


class Shared(IntEnum):
    """Cells of a job's or a pool's `shared`. One cell for each task's claim follows them."""

    STOP = 0
    FINISHED = 1
    REQUESTS = 2
    CLAIMS = 3


if TYPE_CHECKING:
    # Python stores numbers and arrays in a field; a kernel reads Values and Pointers from it.
    Int: TypeAlias = Any
    Double: TypeAlias = Any
    Reals: TypeAlias = Any
    Doubles: TypeAlias = Any
    Integers: TypeAlias = Any
    Untyped: TypeAlias = Any
else:
    Int, Double = c_int64, c_double
    # These fields hold the NumPy array itself, which keeps its memory alive.
    Reals, Doubles, Integers, Untyped = (
        type(name, (ctypes.py_object,), {}) for name in ("Reals", "Doubles", "Integers", "Untyped")
    )


class Record(ctypes.Structure):
    pass


RecordType = TypeVar("RecordType", bound=type[Record])


def record(kind: RecordType) -> RecordType:
    kind._fields_ = list(kind.__annotations__.items())
    return kind


def array_of(kind: type[Record]) -> Any:
    return ctypes.POINTER(kind)


@record
class LayerRecord(Record):
    """Layer 0 is the input. `values` and `deltas` are offsets into `MemoryPlan.arena`."""

    width: Int
    stride: Int
    values: Int
    deltas: Int  # σ'(z) after the forward pass, and δ after the backward pass
    parameters: Int
    activation: Int
    linear: Int  # whether σ' is 1 throughout, and so is not stored
    drop_below: Int
    boost: Double


@record
class MemoryPlan(Record):
    """A network and the memory for a batch of it."""

    layers: array_of(LayerRecord)  # type: ignore[valid-type]
    depth: Int
    parameters: Reals
    arena: Reals
    batch: Int
    input_scale: Double
    objective: Int
    loss_parameter: Double
    # Offsets into the arena: a row of targets or a label, a factor on δ, a loss and a 1 for each row.
    targets: Int
    labels: Int
    factors: Int
    losses: Int
    ones: Int
    # Each thread owns `scratch_size` elements from `scratch` on; the next five are offsets within them.
    scratch: Int
    scratch_size: Int
    nonzeros: Int
    pairs: Int
    lookahead: Int
    reductions: Int
    gradient: Int  # a block of the weight gradient, the backward pass's sums, or a picture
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
    """A task of the update: `count` rows of a layer's Wᵀ. The row after the last one is the bias."""

    layer: Int
    first: Int
    count: Int
    stride: Int  # of its gradient in scratch


@record
class DistortionRecord(Record):
    """The fields of `contract.Distortion`."""

    height: Int
    width: Int
    channels: Int
    places: Reals
    fields: Reals
    field_count: Int  # 0 if the rows are not to be distorted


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
    by_units: Int  # whether threads share each layer's units, not the batch's rows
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
