"""A table's bins. They are made again for every epoch of a large table, and NumPy takes longer than the steps do."""

from fastmlp.engines.cpu.jit.flow import exact_vectors_over, span
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.records import NumPyArray
from fastmlp.engines.cpu.jit.values import Pointer, Value, as_value
from fastmlp.engines.cpu.kernels.vector_math import VECTORS
from fastmlp.formulas.bins import SHAPE_NUMBERS, binned


def fill_bins(z: NumPyArray, source: Pointer, shapes: Pointer, count: Value, out: NumPyArray) -> Value:
    for row in span(0, z.rows):
        quantities = z.row(row, program().real)
        values = out.row(row, program().real)
        for index in span(0, count):
            values[index] = quantities[source[index]]
        for index, mask in exact_vectors_over(count):
            shape = [shapes.vector(count * number + index, mask) for number in range(SHAPE_NUMBERS)]
            values.store_lanes(index, binned(VECTORS, values.vector(index, mask), shape), mask)
    return as_value(0)
