"""A rough clock that a kernel can read without the operating system."""

from llvmlite import ir

from fastmlp.engines.cpu.jit.program import INT, builder, call_intrinsic, program
from fastmlp.engines.cpu.jit.values import Value, maximum

X86_TICKS = 3000  # in a microsecond; the counter runs at the CPU's base frequency, which is within a factor of 3


def microseconds() -> Value:
    """Since some fixed moment."""
    if program().target.is_arm:
        return _arm_register("cntvct_el0") // maximum(_arm_register("cntfrq_el0") // 1_000_000, 1)
    if program().target.is_x86:
        return Value(call_intrinsic("readcyclecounter", INT)) // X86_TICKS
    return _processor_time()


def _arm_register(name: str) -> Value:
    register = program().module.add_metadata([name])
    return Value(call_intrinsic("read_volatile_register", INT, register, overloads=(INT,)))


def _processor_time() -> Value:
    """C's `clock`, which POSIX counts in microseconds."""
    module = program().module
    clock = module.globals.get("clock") or ir.Function(module, ir.FunctionType(INT, []), "clock")
    return Value(builder().call(clock, []))
