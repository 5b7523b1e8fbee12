"""A dense layer's sums in C."""

from collections.abc import Callable

from fastmlp.export.c.code import Code
from fastmlp.export.tracing import Node


def dense(code: Code, node: Node, sums: str, for_each: Callable[[Node, str], None]) -> None:
    """Input by input: compilers vectorise the inner loop without reordering a sum, and a zero costs nothing."""
    W, b = node.detail
    (source,) = node.operands
    weights = code.table(W.T, "weights")
    units = len(b)
    code.statements.append(f"for (long j = 0; j < {units}; j++) {sums}[j] = {code.table(b, 'biases')}[j];")
    start = 0
    for part in source.operands if source.operation == "join" else [source]:
        place = f"({start} + i)" if start else "i"
        addition = f"{sums}[j] += VALUE * {weights}[{place} * {units} + j];"
        for_each(part, f"if (VALUE != 0) for (long j = 0; j < {units}; j++) {addition}")
        start += part.width
