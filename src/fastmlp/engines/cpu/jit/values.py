"""Numbers, vectors and pointers whose operators emit instructions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from llvmlite import ir

from fastmlp.engines.cpu.jit.program import (
    ADDRESS,
    BOOL,
    BYTE,
    INT,
    INT32,
    VOID,
    builder,
    call_intrinsic,
    program,
)

Operand: TypeAlias = "Value | float"
Index: TypeAlias = "Value | int"


def _operator(on_floats: str, on_integers: str, swapped: bool = False) -> Callable[[Value, Operand], Value]:
    def emit(self: Value, other: Operand) -> Value:
        left, right = unify(other, self) if swapped else unify(self, other)
        if left.is_float:
            # Only fused multiply-add is allowed: sums keep their order, and NaN stays visible.
            return Value(getattr(builder(), on_floats)(left.node, right.node, flags=("contract",)))
        return Value(getattr(builder(), on_integers)(left.node, right.node))

    return emit


def _comparison(symbol: str) -> Callable[[Value, Operand], Value]:
    def emit(self: Value, other: Operand) -> Value:
        left, right = unify(self, other)
        on_floats = builder().fcmp_unordered if symbol == "!=" else builder().fcmp_ordered
        return Value((on_floats if left.is_float else builder().icmp_signed)(symbol, left.node, right.node))

    return emit


class Value:
    """A scalar or a vector, of floats, integers or truth values. `>>` shifts zeros in."""

    def __init__(self, node: Any) -> None:
        self.node = node

    __add__ = __radd__ = _operator("fadd", "add")
    __mul__ = __rmul__ = _operator("fmul", "mul")
    __sub__ = _operator("fsub", "sub")
    __rsub__ = _operator("fsub", "sub", swapped=True)
    __truediv__ = _operator("fdiv", "")
    __rtruediv__ = _operator("fdiv", "", swapped=True)
    __floordiv__ = _operator("", "udiv")
    __rfloordiv__ = _operator("", "udiv", swapped=True)
    __mod__ = _operator("", "urem")
    __and__ = _operator("", "and_")
    __or__ = _operator("", "or_")
    __xor__ = _operator("", "xor")
    __lshift__ = _operator("", "shl")
    __rlshift__ = _operator("", "shl", swapped=True)
    __rshift__ = _operator("", "lshr")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    __eq__ = _comparison("==")  # type: ignore[assignment]
    __ne__ = _comparison("!=")  # type: ignore[assignment]

    def __pow__(self, exponent: int) -> Value:
        if not isinstance(exponent, int) or exponent < 1:
            raise TypeError(f"the compiled engine has only whole powers from 1 up, not {exponent}")
        return self if exponent == 1 else self * self ** (exponent - 1)

    def __neg__(self) -> Value:
        return Value(builder().fneg(self.node)) if self.is_float else 0 - self

    def __invert__(self) -> Value:
        return self ^ -1

    def __abs__(self) -> Value:
        return self.apply("fabs")

    def __bool__(self) -> bool:
        raise TypeError("a Value is known only when the kernel runs: use when() or where()")

    @property
    def type(self) -> Any:
        return self.node.type

    @property
    def is_vector(self) -> bool:
        return isinstance(self.type, ir.VectorType)

    @property
    def element(self) -> Any:
        return self.type.element if self.is_vector else self.type

    @property
    def is_float(self) -> bool:
        return not isinstance(self.element, ir.IntType | ir.PointerType)

    def apply(self, intrinsic: str, *others: Value) -> Value:
        nodes = [value.node for value in (self, *others)]
        return Value(call_intrinsic(intrinsic, self.type, *nodes, overloads=(self.type,)))

    def to(self, element: ir.Type) -> Value:
        """Convert each lane. Integers count as unsigned when they widen."""
        if element == self.element:
            return self
        kind = ir.VectorType(element, self.type.count) if self.is_vector else element
        wider = bit_width(element) > bit_width(self.element)
        if isinstance(element, ir.IntType):
            instruction = "fptosi" if self.is_float else "zext" if wider else "trunc"
        elif self.is_float:
            instruction = "fpext" if wider else "fptrunc"
        else:
            instruction = "uitofp" if bit_width(self.element) < 32 else "sitofp"
        return Value(getattr(builder(), instruction)(self.node, kind))

    def reinterpret(self, kind: ir.Type) -> Value:
        return Value(builder().bitcast(self.node, kind))

    def bits(self) -> Value:
        """The same bits, as integers of the same width."""
        integer = ir.IntType(bit_width(self.element))
        return self.reinterpret(ir.VectorType(integer, self.type.count) if self.is_vector else integer)

    def splat(self, lanes: int | None = None) -> Value:
        kind = ir.VectorType(self.type, lanes or program().lanes)
        first = Value(builder().insert_element(ir.Constant(kind, ir.Undefined), self.node, INT32(0)))
        return first.shuffle(first, [0] * kind.count)

    def shuffle(self, other: Value, picks: Sequence[int]) -> Value:
        """Pick lanes from this vector followed by `other`."""
        order = ir.Constant(ir.VectorType(INT32, len(picks)), list(picks))
        return Value(builder().shuffle_vector(self.node, other.node, order))

    def fold(self, combine: Callable[[Value, Value], Value]) -> Value:
        """Combine all lanes, in a fixed order, and leave the result in each of them."""
        total = self
        lanes = self.type.count
        for level in reversed(range(lanes.bit_length() - 1)):
            total = combine(total, total.shuffle(total, [lane ^ (1 << level) for lane in range(lanes)]))
        return total

    def first_lane(self) -> Value:
        return Value(builder().extract_element(self.node, INT32(0)))

    def lane_bits(self) -> Value:
        """A vector of truth values as one integer, with lane 0 as its lowest bit."""
        return self.reinterpret(ir.IntType(self.type.count)).to(INT)


def bit_width(kind: Any) -> int:
    return int(kind.width) if isinstance(kind, ir.IntType) else 32 if isinstance(kind, ir.FloatType) else 64


def constant(number: float, kind: Any) -> Value:
    if isinstance(kind, ir.VectorType):
        return Value(ir.Constant(kind, [constant(number, kind.element).node] * kind.count))
    return Value(ir.Constant(kind, int(number) if isinstance(kind, ir.IntType) else float(number)))


def as_value(operand: Operand) -> Value:
    if isinstance(operand, Value):
        return operand
    kind = BOOL if isinstance(operand, bool) else INT if isinstance(operand, int) else program().real
    return constant(operand, kind)


def unify(left: Operand, right: Operand) -> tuple[Value, Value]:
    """Give a Python number the other side's type, and a scalar the other side's lanes."""
    if not isinstance(left, Value):
        left = constant(left, right.type) if isinstance(right, Value) else as_value(left)
    if not isinstance(right, Value):
        right = constant(right, left.type)
    if left.is_vector == right.is_vector:
        return left, right
    return (left, right.splat(left.type.count)) if left.is_vector else (left.splat(right.type.count), right)


def where(condition: Value, chosen: Operand, otherwise: Operand) -> Value:
    left, right = unify(chosen, otherwise)
    if condition.is_vector and not left.is_vector:
        left = left.splat(condition.type.count)
        right = right.splat(condition.type.count)
    return Value(builder().select(condition.node, left.node, right.node))


def minimum(left: Operand, right: Operand) -> Value:
    """The smaller one; NaN if `left` is."""
    left, right = unify(left, right)
    return where(left > right, right, left)


def maximum(left: Operand, right: Operand) -> Value:
    """The larger one; NaN if `left` is."""
    left, right = unify(left, right)
    return where(left < right, right, left)


def ceil_divide(count: Index, size: Index) -> Value:
    return (as_value(count) + size - 1) // size


def zeros() -> Value:
    return constant(0, program().vector)


def lane_numbers(lanes: int | None = None) -> Value:
    lanes = lanes or program().lanes
    return Value(ir.Constant(ir.VectorType(INT32, lanes), list(range(lanes))))


def first_lanes(count: Value) -> Value:
    """True in the first `count` lanes."""
    return lane_numbers() < minimum(count, program().lanes).to(INT32)


class Pointer:
    """An address of elements of one type: `p + n` moves by elements, and `p[i]` reads or writes one."""

    def __init__(self, node: Any, element: ir.Type) -> None:
        self.node = node
        self.element = element

    def __add__(self, count: Index) -> Pointer:
        return Pointer(builder().gep(self.node, [as_value(count).node], source_etype=self.element), self.element)

    def __getitem__(self, index: Index) -> Value:
        return Value(builder().load((self + index).node, typ=self.element, align=1))

    def __setitem__(self, index: Index, value: Operand) -> None:
        stored = value if isinstance(value, Value) else constant(value, self.element)
        builder().store(stored.node, (self + index).node, align=1)

    @staticmethod
    def at_address(address: Value) -> Pointer:
        return Pointer(builder().inttoptr(address.node, ADDRESS), BYTE)

    def address(self) -> Value:
        return Value(builder().ptrtoint(self.node, INT))

    @property
    def itemsize(self) -> int:
        return bit_width(self.element) // 8

    def as_array_of(self, element: ir.Type) -> Pointer:
        return Pointer(self.node, element)

    def vector(self, index: Index = 0, mask: Value | None = None) -> Value:
        """Read a vector. Lanes outside `mask` touch no memory and come back as zero."""
        kind = ir.VectorType(self.element, program().lanes)
        address = (self + index).node
        if mask is None:
            return Value(builder().load(address, typ=kind, align=1))
        arguments = (address, INT32(1), mask.node, constant(0, kind).node)
        return Value(call_intrinsic("masked.load", kind, *arguments, overloads=(kind, ADDRESS)))

    def gather(self, indices: Value) -> Value:
        """Read one element for each lane of `indices`."""
        lanes = indices.type.count
        vector = Value(ir.Constant(ir.VectorType(self.element, lanes), ir.Undefined))
        for lane in range(lanes):
            index = Value(builder().extract_element(indices.node, INT32(lane))).to(INT)
            vector = Value(builder().insert_element(vector.node, self[index].node, INT32(lane)))
        return vector

    def store_lanes(self, index: Index, value: Value, mask: Value | None) -> None:
        """Write a vector. Lanes outside `mask` touch no memory."""
        if mask is None:
            self[index] = value
            return
        arguments = (value.node, (self + index).node, INT32(1), mask.node)
        call_intrinsic("masked.store", VOID, *arguments, overloads=(value.type, ADDRESS))

    def prefetch(self, byte: Index = 0, level: int = 1, write: bool = False) -> None:
        """Ask for a cache line. A prefetch never faults, so the address may lie outside the array.

        With `write`, other cores give up their copies of the line. Stores would wait for that one after another.
        """
        address = (self.as_array_of(BYTE) + byte).node
        call_intrinsic("prefetch", VOID, address, INT32(int(write)), INT32(4 - level), INT32(1), overloads=(ADDRESS,))


def choose(condition: Value, chosen: Pointer, otherwise: Pointer) -> Pointer:
    return Pointer(builder().select(condition.node, chosen.node, otherwise.node), chosen.element)


class Variable:
    """A value that changes inside loops and branches. LLVM keeps it in a register."""

    def __init__(self, start: Operand) -> None:
        start = as_value(start)
        with builder().goto_entry_block():
            builder().position_at_start(builder().block)
            self.slot = builder().alloca(start.type)
        self._type = start.type
        self.value = start

    @property
    def value(self) -> Value:
        return Value(builder().load(self.slot))

    @value.setter
    def value(self, value: Operand) -> None:
        builder().store((value if isinstance(value, Value) else constant(value, self._type)).node, self.slot)
