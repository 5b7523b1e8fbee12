"""The LLVM module being written, and the place in it where the next instruction goes."""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from llvmlite import ir

from fastmlp.engines.cpu.targets import Target

BOOL = ir.IntType(1)
BYTE = ir.IntType(8)
INT32 = ir.IntType(32)
INT = ir.IntType(64)
FLOAT32 = ir.FloatType()
FLOAT64 = ir.DoubleType()
ADDRESS = ir.PointerType()
VOID = ir.VoidType()


class Program:
    """One module, for one CPU and one floating-point type (`real`). With `bfloat16`, products round their operands."""

    def __init__(self, target: Target, dtype: np.dtype[Any], bfloat16: bool = False) -> None:
        self.target = target
        self.dtype = dtype
        self.bfloat16 = bfloat16
        self.real = FLOAT32 if dtype == np.float32 else FLOAT64
        self.lanes = target.lanes(dtype.itemsize)
        self.vector = ir.VectorType(self.real, self.lanes)
        self.module = ir.Module("fastmlp")
        self.module.triple = target.triple
        self.routines: dict[Hashable, Any] = {}
        self.builder: Any = None

    @contextmanager
    def active(self) -> Iterator[None]:
        token = _active.set(self)
        try:
            yield
        finally:
            _active.reset(token)

    @contextmanager
    def inside(self, function: ir.Function) -> Iterator[None]:
        outer = self.builder
        self.builder = ir.IRBuilder(function.append_basic_block())
        yield
        self.builder = outer


_active: ContextVar[Program] = ContextVar("program")


def program() -> Program:
    return _active.get()


def builder() -> Any:
    return _active.get().builder


def call_intrinsic(name: str, result: ir.Type, *arguments: Any, overloads: tuple[ir.Type, ...] = ()) -> Any:
    """Call `llvm.<name>`; `overloads` are the types that LLVM spells into the name."""
    module = program().module
    full_name = ".".join(["llvm", name, *map(_mangled, overloads)])
    if full_name not in module.globals:
        ir.Function(module, ir.FunctionType(result, [argument.type for argument in arguments]), full_name)
    return builder().call(module.globals[full_name], arguments)


def _mangled(kind: ir.Type) -> str:
    if isinstance(kind, ir.VectorType):
        return f"v{kind.count}{kind.element.intrinsic_name}"
    return str(kind.intrinsic_name)
