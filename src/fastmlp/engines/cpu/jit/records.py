"""Kernel-side views of what Python hands over: records, and NumPy arrays."""

import ctypes
from typing import Any

from fastmlp.engines.cpu import fields
from fastmlp.engines.cpu.jit.program import ADDRESS, BYTE, FLOAT64, INT, INT32, program
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, as_value, where


class NumPyArray:
    """An array object, read as NumPy's C API does: data, rank, shape and strides follow the object header.

    Asking Python for an array's address takes longer than a small network's whole forward pass.
    """

    def __init__(self, node: Any) -> None:
        self.node = node

    @classmethod
    def null(cls) -> "NumPyArray":
        return cls(Pointer.at_address(as_value(0)).node)

    def _member(self, number: int) -> Pointer:
        members = (Pointer(self.node, BYTE) + object.__basicsize__).as_array_of(ADDRESS)
        return Pointer(members[number].node, INT)

    def data(self, element: Any) -> Pointer:
        return self._member(0).as_array_of(element)

    @property
    def rows(self) -> Value:
        """A vector counts as one row."""
        rank = (Pointer(self.node, BYTE) + (object.__basicsize__ + 8)).as_array_of(INT32)[0]
        return where(rank == 1, 1, self._member(2)[0])

    def row(self, index: Index, element: Any) -> Pointer:
        return (self.data(BYTE) + self._member(3)[0] * index).as_array_of(element)


class RecordView:
    """`view.field` reads a field, and `view[i]` is the i-th record of an array."""

    def __init__(self, record: type[fields.Record], node: Any) -> None:
        self.record = record
        self.node = node

    def __getitem__(self, index: Index) -> "RecordView":
        return RecordView(self.record, (Pointer(self.node, BYTE) + as_value(index) * ctypes.sizeof(self.record)).node)

    def __getattr__(self, name: str) -> Any:
        kind = self.record.__annotations__[name]
        field = Pointer(self.node, BYTE) + getattr(self.record, name).offset
        if issubclass(kind, fields.Record):
            return RecordView(kind, field.node)
        stored = {ctypes.c_int64: INT, ctypes.c_double: FLOAT64}.get(kind, ADDRESS)
        return view(kind, field.as_array_of(stored)[0].node)


def view(kind: Any, node: Any) -> Any:
    """What a kernel sees of a field or an argument with the ctypes type `kind`."""
    elements: dict[Any, Any] = {fields.Reals: program().real, fields.Integers: INT, fields.Doubles: FLOAT64}
    if kind in elements:
        return NumPyArray(node).data(elements[kind])
    if issubclass(kind, ctypes.py_object):
        return NumPyArray(node)
    if issubclass(kind, fields.Record):
        return RecordView(kind, node)
    if issubclass(kind, ctypes._Pointer):
        return RecordView(kind._type_, node)
    return Value(node)
