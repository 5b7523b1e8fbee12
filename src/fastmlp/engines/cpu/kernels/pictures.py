"""Distort and augment the rows of layer 0, read as pictures."""

from collections.abc import Callable
from functools import partial

from fastmlp.engines.cpu.jit.flow import exact_vectors_over, routine, span, vectors_over, when
from fastmlp.engines.cpu.jit.program import INT, INT32, program
from fastmlp.engines.cpu.jit.values import Pointer, Value
from fastmlp.engines.cpu.kernels.inputs import BatchRows
from fastmlp.engines.cpu.kernels.passes import Draws
from fastmlp.engines.cpu.kernels.vector_math import VECTORS
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import DistortionRecord
from fastmlp.formulas.augmentation import DRAWS, augmented
from fastmlp.formulas.distortion import NUMBERS_DRAWN, Geometry, Pixel, distorted
from fastmlp.formulas.draws import draw


@routine
def distort(space: Workspace, rows: BatchRows, pictures: DistortionRecord, draws: Draws, strength: Value) -> None:
    original = space.spare()
    for row in span(rows.first, rows.stop):
        _redraw(space.values(0).at(row), original, pictures, draws.key(0, row), strength)


def _redraw(picture: Pointer, original: Pointer, pictures: DistortionRecord, key: Value, strength: Value) -> None:
    """Change one picture where it lies. It and the scratch memory at `original` are padded to whole vectors."""
    real = program().real
    length = pictures.height * pictures.width * pictures.channels
    size = Geometry(*(side.to(real) for side in (pictures.height, pictures.width, pictures.channels)))
    fields = [draw(key, NUMBERS_DRAWN + each).to(INT) % pictures.field_count for each in range(2)]
    tables = [pictures.places + length * number for number in range(3)]
    tables += [pictures.fields + length * field for field in fields]

    def redraw(formula: Callable[..., Value], numbers: range, amounts: object) -> None:
        for index in vectors_over(length):
            original[index] = picture.vector(index)
        drawn = [draw(key, number).to(real) for number in numbers]
        for index, mask in exact_vectors_over(length):
            pixel = Pixel(*(table.vector(index, mask) for table in tables))
            picture[index] = formula(VECTORS, partial(_read, original), size, pixel, drawn, amounts)

    with when(strength != 0):
        redraw(distorted, range(NUMBERS_DRAWN), strength)
    with when((pictures.mirror | pictures.shift | pictures.cutout) != 0):
        redraw(augmented, DRAWS, [each.to(real) for each in (pictures.mirror, pictures.shift, pictures.cutout)])


def _read(original: Pointer, place: Value) -> Value:
    return original.gather(place.to(INT32))
