"""Winograd's minimal filtering (Lavin and Gray, 2016), for a filter g of r×r.

A tile of m×m sums is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A, where d is the window of n×n inputs under it, and n = m + r − 1.
Summed over the channels, each of the n² places is a plain product. So n² multiplications stand for the usual m²r².
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.cpu.conv_layout import WINOGRAD_FORMS, WinogradForm, WinogradRecord
from fastmlp.engines.cpu.jit.flow import routine, span, switch, vectors_over
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value
from fastmlp.engines.cpu.kernels.tiles import Matrix


class Transforms(NamedTuple):
    of_inputs: Array  # Bᵀ
    of_filter: Array  # G
    of_products: Array  # Aᵀ


def transforms(form: WinogradForm) -> Transforms:
    """Cook and Toom's construction: evaluate two polynomials at some points and at infinity, and interpolate."""
    points = np.array(form.points)
    others = [np.delete(points, number) for number in range(len(points))]
    of_inputs = [[*np.polynomial.polynomial.polyfromroots(roots), 0] for roots in others]
    scales = np.array([np.prod(point - roots) for point, roots in zip(points, others, strict=True)])

    def evaluation(length: int, divisors: Array | float) -> Array:
        return np.vstack([np.vander(points, length, increasing=True) / divisors, np.eye(length)[-1]])

    return Transforms(
        np.vstack([of_inputs, np.polynomial.polynomial.polyfromroots(points)]),
        evaluation(form.size, scales[:, None]),
        evaluation(form.side, 1.0).T,
    )


def _cases(tiling: WinogradRecord) -> Iterator[Transforms]:
    return switch(tiling.form, map(transforms, WINOGRAD_FORMS))


@routine
def transform_inputs(tiling: WinogradRecord, maps: Pointer, first: Value, count: Value, out: Pointer) -> None:
    """For `count` tiles from `first` on. Each place of the result is a matrix with a row for each tile."""
    pitch = tiling.source.pitch
    for case in _cases(tiling):
        for tile in span(0, count):
            window = Matrix(maps + tiling.source.corners[first + tile], tiling.source.line, pitch)
            places = _square(out + tile * pitch, tiling.source.place_step, case)
            _transform(case.of_inputs, window, places, pitch)


@routine
def transform_products(tiling: WinogradRecord, products: Pointer, first: Value, count: Value, maps: Pointer) -> None:
    pitch = tiling.goal.pitch
    for case in _cases(tiling):
        for tile in span(0, count):
            places = _square(products + tile * pitch, tiling.goal.place_step, case)
            sums = Matrix(maps + tiling.goal.corners[first + tile], tiling.goal.line, pitch)
            _transform(case.of_products, places, sums, pitch)


@routine
def transform_filter(tiling: WinogradRecord, first_tap: Pointer, tap_step: Value, size: Value, out: Matrix) -> None:
    """Taps of `size` weights become places, which are the rows of `out`."""
    for case in _cases(tiling):
        taps = Matrix(first_tap, case.of_filter.shape[1] * tap_step, tap_step)
        _transform(case.of_filter, taps, _square(out.start, out.row_step, case), size)


def _square(start: Pointer, place_step: Index, case: Transforms) -> Matrix:
    return Matrix(start, len(case.of_inputs) * place_step, place_step)


def _transform(factors: Array, source: Matrix, out: Matrix, length: Value) -> None:
    """out = factors @ source @ factorsᵀ, where each element is `length` numbers."""
    size = factors.shape[1]
    for index in vectors_over(length):
        columns = [_times(factors, [source.at(y, x).vector(index) for y in range(size)]) for x in range(size)]
        for y, row in enumerate(zip(*columns, strict=True)):
            for x, value in enumerate(_times(factors, row)):
                out.at(y, x)[index] = value


def _times(factors: Array, vectors: Sequence[Value]) -> list[Value]:
    results = []
    for row in factors.tolist():
        # A term whose factor is 1 comes first, as it needs no multiplication.
        terms = sorted(((factor, vector) for factor, vector in zip(row, vectors, strict=True) if factor), key=_not_one)
        factor, total = terms[0]
        total = total * factor
        for factor, vector in terms[1:]:
            total = total + vector * factor
        results.append(total)
    return results


def _not_one(term: tuple[float, Value]) -> bool:
    return term[0] != 1
