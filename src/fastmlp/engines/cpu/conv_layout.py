"""The records that describe a convolutional layer to the kernels.

The kernels know no geometry. Borders, strides, pools and flipped filters are all in tables of offsets.
"""

from enum import IntEnum
from typing import NamedTuple

from fastmlp.engines.cpu.fields import Doubles, Int, Integers, Record, array_of, record

BLOCK_ROWS = 256  # of a product, between two passes over its right operand
MAX_RUNS = 3  # of a panel


class WinogradForm(NamedTuple):
    """Square tiles of `side` sums, from a square filter of `size`."""

    side: int
    size: int
    points: tuple[float, ...]  # at which the polynomials are evaluated, besides infinity

    @property
    def window(self) -> int:
        """The side of the inputs under a tile."""
        return self.side + self.size - 1


EXACT_FORM = WinogradForm(2, 3, (0.0, 1.0, -1.0))  # each of its sums reads only its own window
FIVE_POINTS = (0.0, 0.625, -0.625, 1.5, -1.5)  # these lose fewer digits than ±1 and ±2
WINOGRAD_FORMS = (EXACT_FORM, WinogradForm(4, 3, FIVE_POINTS), WinogradForm(2, 5, FIVE_POINTS))


class PerChannel(IntEnum):
    """A layer's vectors with a number for each channel, in the order in which they lie from `channel_vectors` on."""

    MEAN = 0
    INVERSE_DEVIATION = 1
    SCALE = 2
    BIAS = 3
    BIAS_GRADIENT = 4
    SCALE_GRADIENT = 5
    MEAN_DELTA = 6
    MEAN_PRODUCT = 7


@record
class OffsetTables(Record):
    """Element (i, j) of a matrix lies `rows[i] + columns[j]` from its start."""

    rows: Integers
    columns: Integers


@record
class PanelRecord(Record):
    """The columns that one tile holds: from vector `first` on, `runs` runs of `length` adjacent vectors."""

    first: Int
    runs: Int
    length: Int
    run_step: Int  # vectors from the start of one run to that of the next


@record
class OperandRecord(Record):
    """What rounding to bfloat16 needs to know of an operand that is a map for each picture."""

    size: Int  # of one map, or 0 for a filter
    half: Int  # from a pixel to the one that it is paired with
    pairs: Int  # the place of its paired copy in a thread's spare memory


@record
class FilterRecord(Record):
    """A copy of the weights in the arena: for each tap, a row for each channel that is summed over."""

    start: Int
    row_step: Int
    tap_step: Int


@record
class TiledMap(Record):
    """One side of a product by Winograd's method."""

    corners: Integers  # of each tile, in a group's maps
    line: Int  # from one line of pixels to the next
    pitch: Int
    place_step: Int  # once transformed


@record
class WinogradRecord(Record):
    places: Int  # in a transformed tile, or 0 if the product is a plain one
    form: Int  # its place in `WINOGRAD_FORMS`
    tiles: Int  # of one picture
    block: Int  # tiles that are transformed at once
    source: TiledMap
    goal: TiledMap


@record
class AbreastRecord(Record):
    """A forward product with several pixels in each vector. Its filter is made from the usual copy."""

    halvings: Int  # of the pitch of the sums, or 0 for one pixel to a vector
    places: Integers  # in a row of the wider filter, of each tap for a vector's first pixel
    pixel_step: Int  # and from there to the same tap for the next pixel
    usual: FilterRecord


@record
class ProductRecord(Record):
    """left @ right for a group of pictures. `right` and `out` list only the first column of each vector."""

    left: OffsetTables
    right: OffsetTables
    out: OffsetTables
    rows: Int
    terms: Int
    sums_pictures: Int  # whether `terms` is counted for each picture; otherwise `rows` is
    block: Int  # terms that a tile takes at once
    panels: array_of(PanelRecord)  # type: ignore[valid-type]
    panel_count: Int
    skipping: Int  # whether the zeros of `left` are skipped
    paired: Int  # whether each lane holds two terms in bfloat16
    left_map: OperandRecord
    right_map: OperandRecord
    filter: FilterRecord  # which is `right`, unless the product sums over the pictures
    winograd: WinogradRecord  # with it, the tables are those of one place of the transformed tiles
    abreast: AbreastRecord


@record
class ConvRecord(Record):
    """A map is a picture with a border, in a thread's scratch memory, whose pixels are padded to whole vectors."""

    input_channels: Int
    channels: Int
    pitch: Int  # `channels`, padded
    taps: Int  # pixels in a filter
    positions: Int  # pixels that are left after pooling
    # The maps of `group` pictures, as offsets into a thread's scratch memory.
    group: Int
    input_size: Int  # of one picture's map on the input side: the next two
    inputs: Int
    input_deltas: Int
    output_size: Int  # and on the output side, before pooling: the next two
    sums: Int
    sum_deltas: Int
    # Tables of offsets into one picture's map.
    places: Integers  # on the input side, of each run of `run_length` inputs
    run_length: Int
    corners: Integers  # on the output side, of each pool
    window: Integers  # from a pool's corner to each of its pixels
    pool_size: Int
    flat_places: Integers  # of each position in a flat row of the layer's outputs
    # Offsets into the arena. Row r of a batch lies in place r % kept_rows: all positions of each vector of channels.
    kept_rows: Int
    kept_row_size: Int
    kept_step: Int  # from one position to the next: a vector, or a part of one if the channels fit
    pooled: Int
    winners: Int
    deltas: Int
    channel_vectors: Int
    # Normalisation. The two offsets are into the network's variables.
    normalizes: Int
    batch_statistics: Int
    means: Int
    variances: Int
    totals: Doubles  # two sums for each chunk of rows and each channel
    # The three products.
    packed_weights: Int  # in the arena, for prediction: the weights from which its filters were made
    forward: ProductRecord
    pulls_back: Int  # whether anything below needs δ
    backward: ProductRecord
    learns: Int
    gradient: ProductRecord
    by_filter: Int  # whether the gradient's rows are the filters, and not the input channels
    gradient_pitch: Int
    chunk_gradients: Int  # in the arena: one gradient for each chunk of rows
