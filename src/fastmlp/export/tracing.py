"""Running a formula on `Node`s records its steps instead of computing them.

NumPy hands its calls on a `Node` back to it, so the namespace is NumPy's own, and so are the rules for types.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import count
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from fastmlp.core.arrays import Array


class Translation(NamedTuple):
    onnx: str | None  # None if `onnx_graph` builds it from others
    c: str  # {f} is the suffix of math.h's functions for float


# By NumPy's names.
ELEMENTWISE = {
    "add": Translation("Add", "{0} + {1}"),
    "subtract": Translation("Sub", "{0} - {1}"),
    "multiply": Translation("Mul", "{0} * {1}"),
    "divide": Translation("Div", "{0} / {1}"),
    "power": Translation("Pow", "pow{f}({0}, {1})"),
    "negative": Translation("Neg", "-{0}"),
    "absolute": Translation("Abs", "fabs{f}({0})"),
    "floor": Translation("Floor", "floor{f}({0})"),
    "sqrt": Translation("Sqrt", "sqrt{f}({0})"),
    "exp": Translation("Exp", "exp{f}({0})"),
    "expm1": Translation(None, "expm1{f}({0})"),
    "log": Translation("Log", "log{f}({0})"),
    "log1p": Translation(None, "log1p{f}({0})"),
    "tanh": Translation("Tanh", "tanh{f}({0})"),
    "sin": Translation("Sin", "sin{f}({0})"),
    "maximum": Translation("Max", "{0} < {1} ? {1} : {0}"),
    "minimum": Translation("Min", "{0} > {1} ? {1} : {0}"),
    "where": Translation("Where", "{0} ? {1} : {2}"),
    "less": Translation("Less", "{0} < {1}"),
    "less_equal": Translation("LessOrEqual", "{0} <= {1}"),
    "greater": Translation("Greater", "{0} > {1}"),
    "greater_equal": Translation("GreaterOrEqual", "{0} >= {1}"),
    "equal": Translation("Equal", "{0} == {1}"),
    "not_equal": Translation(None, "{0} != {1}"),
    "isnan": Translation("IsNaN", "isnan({0}) != 0"),
    "bitwise_and": Translation("And", "{0} && {1}"),
    "bitwise_or": Translation("Or", "{0} || {1}"),
    "invert": Translation("Not", "!{0}"),
}
ON_TRUTHS = {"bitwise_and", "bitwise_or", "invert"}
STORED = ("input", "affine", "conv", "keep", "row_sum", "row_max")  # C keeps these in arrays
_serial_numbers = count()


class Node(NDArrayOperatorsMixin):
    """Stands for an array of shape (rows, width), which `operation` makes from `operands` and `detail`.

    Besides `ELEMENTWISE` there are: input, constant, cast, take, join, affine, conv, keep, row_sum, row_max,
    look_up, and for ONNX's text inputs, code and words.
    """

    __hash__ = object.__hash__

    def __init__(self, operation: str, operands: Sequence["Node"], width: int, dtype: Any, detail: Any = None) -> None:
        self.operation = operation
        self.operands = tuple(operands)
        self.width = width
        self.dtype = np.dtype(dtype)
        self.detail = detail
        self.number = next(_serial_numbers)

    @property
    def shape(self) -> tuple[None, int]:
        return None, self.width

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> "Node":
        if ufunc is np.matmul and operands[0] is self and isinstance(operands[1], np.ndarray) and not options:
            W = operands[1].T.astype(np.result_type(self.dtype, operands[1]))
            return affine(self, W, np.zeros_like(W[:, 0]))
        if method != "__call__" or options or ufunc.__name__ not in ELEMENTWISE:
            _refuse(f"{ufunc.__name__}{' in place' * ('out' in options)}")
        return _elementwise(ufunc.__name__, (), operands)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> Any:
        if function is np.clip:
            return Node.clip(*operands, **options)
        if function is not np.where:
            _refuse(function.__name__)
        return _elementwise("where", [_as_node(operands[0], bool)], operands[1:])

    def __array__(self, *arguments: Any, **options: Any) -> NoReturn:
        _refuse("a conversion to an array")

    def __bool__(self) -> bool:
        _refuse("`if` on the values")

    def __getitem__(self, index: tuple[slice, Any]) -> "Node":
        """Only `x[:, columns]`."""
        if not isinstance(index, tuple) or index[0] != slice(None):
            _refuse("indexing")
        columns = np.arange(self.width)[index[1]].reshape(-1)
        is_whole = np.array_equal(columns, np.arange(self.width))
        return self if is_whole else Node("take", [kept(self)], len(columns), self.dtype, columns)

    def astype(self, dtype: Any) -> "Node":
        return self if self.dtype == dtype else Node("cast", [self], self.width, dtype)

    def sum(self, axis: int, keepdims: bool) -> "Node":
        return self._reduced("row_sum", axis, keepdims)

    def max(self, axis: int, keepdims: bool) -> "Node":
        return self._reduced("row_max", axis, keepdims)

    def _reduced(self, operation: str, axis: int, keepdims: bool) -> "Node":
        if axis not in (1, -1) or not keepdims or self.dtype.kind != "f":
            _refuse("a reduction other than row_sum and row_max of numbers")
        return Node(operation, [self], 1, self.dtype)

    def clip(self, low: Any, high: Any) -> Any:
        above = self if low is None else np.maximum(self, low)
        return above if high is None else np.minimum(above, high)


class Port(NamedTuple):
    """An input of shape (rows, *shape), whose values may have names. Some may stand for `texts`."""

    name: str
    shape: tuple[int, ...] = ()
    columns: Sequence[str] = ()
    texts: Sequence[Any] = ()

    def node(self, dtype: Any) -> Node:
        return Node("input", [], math.prod(self.shape), dtype, self)


def utf8(text: str) -> bytes:
    """A label from a file name can hold bytes that were no UTF-8."""
    return text.encode(errors="backslashreplace")


def _refuse(what: str) -> NoReturn:
    raise TypeError(f"it uses {what}")


def _elementwise(operation: str, conditions: Sequence[Node], operands: Sequence[Any]) -> Node:
    dtype = np.result_type(*(each.dtype if isinstance(each, Node) else each for each in operands))
    if operation != "where" and (dtype.kind == "b") != (operation in ON_TRUTHS):
        _refuse(f"{operation} on {dtype}")
    dtype = dtype if dtype.kind == "f" or operation in ON_TRUTHS else np.dtype(np.float64)
    nodes = [*conditions, *(_as_node(each, dtype) for each in operands)]
    (width,) = np.broadcast_shapes(*(node.width for node in nodes))
    result = dtype if conditions else getattr(np, operation)(*(np.empty(0, dtype) for _ in operands)).dtype
    return Node(operation, nodes, width, result)


def _as_node(value: Any, dtype: Any) -> Node:
    if isinstance(value, Node):
        return value.astype(dtype)
    values = np.asarray(value, dtype).reshape(-1)
    return Node("constant", [], len(values), dtype, values)


def kept(x: Node) -> Node:
    """The same values, stored because they are read many times. C otherwise computes them where it needs them."""
    return x if x.operation in STORED else Node("keep", [x], x.width, x.dtype)


def joined(parts: Sequence[Node]) -> Node:
    """Side by side."""
    return parts[0] if len(parts) == 1 else Node("join", parts, sum(part.width for part in parts), parts[0].dtype)


def affine(x: Node, W: Array, b: Array) -> Node:
    """W x + b, for W of shape (outputs, inputs)."""
    return Node("affine", [x.astype(W.dtype)], len(b), W.dtype, (W, b))


def look_up(index: Node, table: Array) -> Node:
    """The row of `table` whose number is the one value of `index`."""
    rows = table.reshape(len(table), -1)
    return Node("look_up", [kept(index)], rows.shape[1], rows.dtype, rows)


def position(value: Node, keys: Array) -> Node:
    """The place of the one value among the sorted keys, or else their number. A binary search, step by step."""
    steps = len(keys).bit_length()
    padded = np.pad(keys.astype(np.float64), (0, 2**steps - len(keys)), constant_values=np.inf)
    value = kept(value)
    place: Any = (value != value).astype(np.float64) * 0  # a 0 for each row
    for step in reversed(range(steps)):
        further = place + 2**step
        place = kept(np.where(look_up(further, padded) <= value, further, place))
    is_found = (look_up(place, padded) == value) & (place < len(keys))
    return kept(np.where(is_found, place, len(keys)))  # type: ignore[arg-type]


def ancestry(nodes: Iterable[Node], stops_at: Callable[[Node], bool] = lambda node: False) -> list[Node]:
    """The nodes and all that they are made from, each after its operands."""
    found = set()
    waiting = list(nodes)
    while waiting:
        node = waiting.pop()
        if node not in found:
            found.add(node)
            waiting += () if stops_at(node) else node.operands
    return sorted(found, key=lambda node: node.number)
