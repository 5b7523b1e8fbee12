"""Records that Python fills in and kernels read, and the types of their fields."""

import ctypes
from ctypes import c_double, c_int64
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

if TYPE_CHECKING:
    # Python stores numbers and arrays in a field; a kernel reads Values and Pointers from it.
    Int: TypeAlias = Any
    Double: TypeAlias = Any
    Reals: TypeAlias = Any
    Doubles: TypeAlias = Any
    Integers: TypeAlias = Any
    Untyped: TypeAlias = Any
else:
    Int = c_int64
    Double = c_double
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
