"""Both sparse products of a step of conjugate gradients, in one pass over the matrix."""

from collections.abc import Iterator

from fastmlp.engines.cpu.jit.flow import span
from fastmlp.engines.cpu.jit.program import INT, INT32, program
from fastmlp.engines.cpu.jit.records import NumPyArray
from fastmlp.engines.cpu.jit.values import Pointer, Value, Variable, as_value, zeros
from fastmlp.engines.cpu.layout import RIGHT_HAND_SIDES


def add_normal_product(
    starts: Pointer,
    columns: NumPyArray,
    entries: Pointer,
    x: Pointer,
    weights: NumPyArray,
    offsets: Pointer,
    out: Pointer,
) -> Value:
    """out += Dᵀ (weights ⊙ D x + offsets), where the first three arguments are D in CSR form."""
    vectors = range(0, RIGHT_HAND_SIDES, program().lanes)
    indices = columns.data(INT32)

    def entries_of(row: Value) -> Iterator[tuple[Value, Value]]:
        for index in span(starts[row], starts[row + 1]):
            yield indices[index].to(INT) * RIGHT_HAND_SIDES, entries[index]

    for row in span(0, weights.rows):
        sums = {lane: Variable(zeros()) for lane in vectors}
        for place, entry in entries_of(row):
            (out + place).prefetch()  # the sum waits for each addition, which leaves time for this
            for lane, total in sums.items():
                total.value = total.value + entry * x.vector(place + lane)
        for lane, total in sums.items():
            weight = weights.row(row, program().real).vector(lane)
            total.value = weight * total.value + offsets.vector(row * RIGHT_HAND_SIDES + lane)
        for place, entry in entries_of(row):
            for lane, total in sums.items():
                out[place + lane] = out.vector(place + lane) + entry * total.value
    return as_value(0)
