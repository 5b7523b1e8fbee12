"""Instructions that have no operator: multiply-adds, atomics, waiting, bit counts and the denormal mode."""

from collections.abc import Iterator
from contextlib import contextmanager

from llvmlite import ir

from fastmlp.engines.cpu.jit.program import ADDRESS, BOOL, INT, INT32, VOID, builder, call_intrinsic, program
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, Variable, as_value, constant
from fastmlp.formulas.bfloat16 import nearest_bfloat16

X86_FLUSH_TO_ZERO = 0x8040  # MXCSR bits FTZ and DAZ
ARM_FLUSH_TO_ZERO = 1 << 24  # FPCR bit FZ


def multiply_add(left: Value, right: Value, total: Value) -> Value:
    return left.apply("fmuladd", right, total)


def add_pair_products(left: Value, right: Value, total: Value) -> Value:
    """Each lane of `left` and `right` holds two bfloat16 numbers. Add both products to `total`'s lane."""
    if program().target.multiplies_pairs:
        signature = ir.FunctionType(total.type, [total.type] * 3)  # llvmlite has no bfloat type, hence assembly
        nodes = [total.node, left.node, right.node]
        return Value(builder().asm(signature, "vdpbf16ps $3, $2, $0", "=v,0,v,v", nodes, side_effect=False))
    upper = [(value.bits() & -0x10000).reinterpret(total.type) for value in (left, right)]
    lower = [(value.bits() << 16).reinterpret(total.type) for value in (left, right)]
    return multiply_add(lower[0], lower[1], multiply_add(upper[0], upper[1], total))


def rounded(vector: Value) -> Value:
    """Each lane rounded to bfloat16, and still a float32."""
    bits: Value = nearest_bfloat16(vector.bits())
    return bits.reinterpret(vector.type)


def rounded_halves(low: Value, high: Value) -> Value:
    """The lanes of `low`, then those of `high`, rounded to bfloat16 and given as 16-bit integers."""
    lanes = low.type.count
    half = ir.IntType(16)
    if program().target.multiplies_pairs:
        signature = ir.FunctionType(ir.VectorType(half, 2 * lanes), [low.type] * 2)
        nodes = [low.node, high.node]
        return Value(builder().asm(signature, "vcvtne2ps2bf16 $1, $2, $0", "=v,v,v", nodes, side_effect=False))
    return (rounded(low.shuffle(high, range(2 * lanes))).bits() >> 16).to(half)


def atomic_read(cell: Pointer) -> Value:
    return Value(builder().load_atomic(cell.node, "acquire", 8, typ=INT))


def atomic(operation: str, cell: Pointer, operand: Index) -> Value:
    """Apply "add" or "max" to a shared integer, and return what it held before."""
    return Value(builder().atomic_rmw(operation, cell.node, as_value(operand).node, "acq_rel"))


def pause() -> None:
    if program().target.is_x86:
        call_intrinsic("x86.sse2.pause", VOID)
    elif program().target.is_arm:
        call_intrinsic("aarch64.hint", VOID, INT32(1))  # the YIELD instruction


def give_way() -> None:
    """Let the operating system run another thread on this core."""
    name = "SwitchToThread" if "windows" in program().target.triple else "sched_yield"
    module = program().module
    builder().call(module.globals.get(name) or ir.Function(module, ir.FunctionType(INT32, []), name), [])


def lowest_set_bit(word: Value) -> Value:
    return word.apply("cttz", constant(1, BOOL))


def count_set_bits(word: Value) -> Value:
    return word.apply("ctpop")


@contextmanager
def denormals_flushed() -> Iterator[None]:
    """Decaying optimizer moments reach denormals, which can cost a hundred cycles an operation."""
    saved = _read_mode()
    _write_mode(saved | (X86_FLUSH_TO_ZERO if program().target.is_x86 else ARM_FLUSH_TO_ZERO))
    yield
    _write_mode(saved)


def _read_mode() -> Value:
    if program().target.is_x86:
        mode = Variable(constant(0, INT32))
        call_intrinsic("x86.sse.stmxcsr", VOID, builder().bitcast(mode.slot, ADDRESS))
        return mode.value
    return Value(call_intrinsic("aarch64.get.fpcr", INT)) if program().target.is_arm else as_value(0)


def _write_mode(mode: Value) -> None:
    if program().target.is_x86:
        call_intrinsic("x86.sse.ldmxcsr", VOID, builder().bitcast(Variable(mode).slot, ADDRESS))
    elif program().target.is_arm:
        call_intrinsic("aarch64.set.fpcr", VOID, mode.node)


def in_register(pointer: Pointer) -> Pointer:
    """Hide from LLVM how an address was computed, and keep later loads below this point.

    Left alone, it hoists an unrolled tile's loads until the sums spill from their registers.
    """
    signature = ir.FunctionType(ADDRESS, [ADDRESS])
    return Pointer(builder().asm(signature, "", "=r,0,~{memory}", [pointer.node], side_effect=True), pointer.element)
