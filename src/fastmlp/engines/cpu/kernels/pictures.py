"""Distort the rows of layer 0, read as pictures."""

from fastmlp.engines.cpu.jit.flow import exact_vectors_over, routine, span, vectors_over
from fastmlp.engines.cpu.jit.program import INT, INT32, program
from fastmlp.engines.cpu.jit.values import Value, as_value
from fastmlp.engines.cpu.kernels.inputs import BatchRows
from fastmlp.engines.cpu.kernels.passes import Draws
from fastmlp.engines.cpu.kernels.vector_math import VECTORS
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import DistortionRecord
from fastmlp.formulas.distortion import NUMBERS_DRAWN, Geometry, Pixel, distorted
from fastmlp.formulas.draws import draw, row_key


@routine
def distort(space: Workspace, rows: BatchRows, pictures: DistortionRecord, draws: Draws, strength: Value) -> None:
    real, length, values = program().real, space.width(0), space.values(0)
    size = Geometry(*(side.to(real) for side in (pictures.height, pictures.width, pictures.channels)))
    original, places, fields = space.private(space.plan.gradient), pictures.places, pictures.fields
    for row in span(rows.first, rows.stop):
        for index in vectors_over(length):
            original[index] = values.at(row).vector(index)
        key = row_key(*(as_value(word).to(INT32) for word in (*draws, 0, row)))
        *numbers, field_x, field_y = (draw(key, number) for number in range(NUMBERS_DRAWN + 2))
        tables = [places + length * number for number in range(3)]
        tables += [fields + field.to(INT) % pictures.field_count * length for field in (field_x, field_y)]
        drawn = [number.to(real) for number in numbers]
        for index, mask in exact_vectors_over(length):
            pixel = Pixel(*(table.vector(index, mask) for table in tables))
            read = lambda place: original.gather(place.to(INT32))  # noqa: E731
            values.at(row)[index] = distorted(VECTORS, read, size, pixel, drawn, strength)
