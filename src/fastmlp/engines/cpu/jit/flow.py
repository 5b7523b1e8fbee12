"""Loops, branches and functions.

A loop is a generator that yields once: its body runs once in Python, and many times in the kernel.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar, cast

from llvmlite import ir

from fastmlp.engines.cpu.fields import Int
from fastmlp.engines.cpu.jit.program import ADDRESS, INT, INT32, builder, program
from fastmlp.engines.cpu.jit.records import NumPyArray, RecordView, view
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, Variable, as_value, first_lanes, lane_numbers

Case = TypeVar("Case")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def repeat_while(condition: Callable[[], Value]) -> Iterator[None]:
    test, body, after = (builder().append_basic_block() for _ in range(3))
    builder().branch(test)
    builder().position_at_end(test)
    builder().cbranch(condition().node, body, after)
    builder().position_at_end(body)
    yield
    builder().branch(test)
    builder().position_at_end(after)


def span(start: Index, stop: Index, step: Index = 1) -> Iterator[Value]:
    """`range`, for a positive step."""
    counter = Variable(start)
    for _ in repeat_while(lambda: counter.value < stop):
        index = counter.value
        yield index
        counter.value = index + step


def vectors_over(count: Index) -> Iterator[Value]:
    """Where each vector starts in `count` elements. The last one may run past them, into padding."""
    return span(0, count, program().lanes)


def masked_vectors_over(count: Value) -> Iterator[tuple[Value, Value]]:
    """Where each vector starts, and which of its lanes lie within `count` elements."""
    left = Variable(count.to(INT32) - lane_numbers())
    for index in vectors_over(count):
        yield index, left.value > 0
        left.value -= program().lanes


def exact_vectors_over(count: Value) -> Iterator[tuple[Value, Value | None]]:
    """Where each vector starts, with a mask on the last one: for memory that has no padding."""
    whole = count - count % program().lanes
    for index in vectors_over(whole):
        yield index, None
    with when(whole < count):
        yield whole, first_lanes(count - whole)


@contextmanager
def when(condition: Value) -> Iterator[None]:
    with builder().if_then(condition.node):
        yield


def switch(selector: Value, cases: Iterable[Case], first: int = 0) -> Iterator[Case]:
    """Yield every case; the kernel runs the one whose position, counted from `first`, is `selector`."""
    after = builder().append_basic_block()
    jump = builder().switch(selector.node, after)
    for number, case in enumerate(cases, first):
        block = builder().append_basic_block()
        jump.add_case(ir.Constant(selector.type, number), block)
        builder().position_at_end(block)
        yield case
        builder().branch(after)
    builder().position_at_end(after)


def either(condition: Value) -> Iterator[bool]:
    """Yield False and True, so that one body is specialised for both."""
    return switch(condition.to(INT), (False, True))


def routine(body: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make `body` a function of the kernel, written once however often it is called.

    Positional arguments are passed at run time. Keyword arguments are plain Python values, and each
    combination of them gives its own function. The result is None or one integer.
    """

    @wraps(body)
    def call(*arguments: Any, **constants: Hashable) -> Value | None:
        nodes = list(_flatten(arguments))
        key = (body, tuple(str(node.type) for node in nodes), tuple(constants.items()))
        if key not in program().routines:
            name = "_".join([body.__name__, *map(_label, constants.values()), str(len(program().module.globals))])
            function = ir.Function(program().module, ir.FunctionType(INT, [node.type for node in nodes]), name)
            function.linkage = "internal"
            # Tiles need every register, so they are never merged into their callers.
            function.attributes.add("noinline")
            function.attributes.add("nounwind")
            with program().inside(function):
                result = cast(Any, body)(*_rebuild(arguments, iter(function.args)), **constants)
                builder().ret(INT(0) if result is None else as_value(result).node)
            program().routines[key] = function
        return Value(builder().call(program().routines[key], nodes))

    return cast(Callable[Arguments, Result], call)


def export(body: Callable[..., Value], *kinds: Any) -> None:
    """Make `body` callable through ctypes. Each argument is an integer, an array or a record's address."""
    signature = ir.FunctionType(INT, [INT if kind is Int else ADDRESS for kind in kinds])
    function = ir.Function(program().module, signature, body.__name__)
    function.attributes.add("nounwind")
    with program().inside(function):
        builder().ret(body(*map(view, kinds, function.args)).node)


def _label(constant: Any) -> str:
    return str(getattr(constant, "__name__", constant))


def _flatten(argument: Any) -> Iterator[Any]:
    if isinstance(argument, tuple):
        for part in argument:
            yield from _flatten(part)
    else:
        yield (as_value(argument) if isinstance(argument, int | float) else argument).node


def _rebuild(argument: Any, nodes: Iterator[Any]) -> Any:
    """`argument` as the called function sees it."""
    if isinstance(argument, tuple):
        return tuple.__new__(type(argument), [_rebuild(part, nodes) for part in argument])
    if isinstance(argument, Pointer):
        return Pointer(next(nodes), argument.element)
    if isinstance(argument, RecordView):
        return RecordView(argument.record, next(nodes))
    return NumPyArray(next(nodes)) if isinstance(argument, NumPyArray) else Value(next(nodes))
