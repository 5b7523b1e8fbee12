"""A traced program as C statements for one row.

Only layers' sums, reductions and `kept` values are stored. All else is computed inside the loop that reads it,
so the scratch memory does not grow with the number of inputs or bins.
"""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.export.tracing import ELEMENTWISE, Node, ancestry

STORED = ("input", "affine", "keep", "row_sum", "row_max")
TYPES = {"float32": "float", "float64": "double", "bool": "char", "int64": "long"}
IN_A_LINE = 8


def c_type(dtype: Any) -> str:
    return TYPES[np.dtype(dtype).name]


def literals(values: Array) -> list[str]:
    """The shortest digits that give the same bits back, whatever the locale."""
    if values.dtype.kind != "f":
        return [str(int(value)) for value in values]
    with np.printoptions(legacy=False):
        words, suffix = values.astype(str).tolist(), "f" * (values.dtype == np.float32)
    special = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
    return [special.get(word) or word + suffix for word in words]


def _is_stored(node: Node) -> bool:
    return node.operation in STORED


def _loop(count: int, lines: Sequence[str]) -> str:
    return "\n".join([f"for (long i = 0; i < {count}; i++) {{", textwrap.indent("\n".join(lines), "    "), "}"])


class Code:
    """`statements` read `x` and fill `y`. They need the `tables`, and `work` to point at a struct of the `scratch`."""

    def __init__(self, prefix: str, outputs: Sequence[Node]) -> None:
        self.prefix = prefix
        self.tables: list[str] = []
        self.statements: list[str] = []
        self.scratch: list[tuple[np.dtype[Any], int]] = []  # the type and length of the arrays a0, a1, ...
        self._arrays: dict[Node, str] = {}
        self._store_all(outputs)
        for start, node in zip(accumulate((node.width for node in outputs), initial=0), outputs, strict=False):
            self._for_each(node, f"y[{f'{start} + ' * bool(start)}i] = VALUE;")

    def _store_all(self, outputs: Sequence[Node]) -> None:
        """An array serves again once its last reader has run."""
        steps = [node for node in ancestry(outputs) if _is_stored(node) and node.operation != "input"]
        reads = {step: [each for each in ancestry(step.operands, _is_stored) if _is_stored(each)] for step in steps}
        last_reader = {read: step for step in steps for read in reads[step]}
        lasting = set(ancestry(outputs, _is_stored))
        spare: dict[tuple[Any, int], list[str]] = defaultdict(list)
        for step in steps:
            if not spare[step.dtype, step.width]:
                spare[step.dtype, step.width].append(f"work->a{len(self.scratch)}")
                self.scratch.append((step.dtype, step.width))
            self._arrays[step] = spare[step.dtype, step.width].pop()
            self._store(step, self._arrays[step])
            for read in reads[step]:
                if last_reader[read] is step and read not in lasting and read.operation != "input":
                    spare[read.dtype, read.width].append(self._arrays[read])

    def _store(self, node: Node, array: str) -> None:
        (source,) = node.operands
        if node.operation == "keep":
            self._for_each(source, f"{array}[i] = VALUE;")
        elif node.operation == "row_sum":
            self.statements.append(f"{array}[0] = 0;")
            self._for_each(source, f"{array}[0] += VALUE;")
        elif node.operation == "row_max":
            self._for_each(source, f"if (i == 0 || VALUE > {array}[0]) {array}[0] = VALUE;")
        else:
            self._layer(source.operands if source.operation == "join" else [source], array, *node.detail)

    def _layer(self, parts: Sequence[Node], sums: str, W: Array, b: Array) -> None:
        """Input by input: compilers vectorise the inner loop without reordering a sum, and a zero costs nothing."""
        weights, units = self._table(W.T.ravel(), "weights"), len(b)
        self.statements.append(f"for (long j = 0; j < {units}; j++) {sums}[j] = {self._table(b, 'biases')}[j];")
        for start, part in zip(accumulate((part.width for part in parts), initial=0), parts, strict=False):
            weight = f"{weights}[{f'({start} + i)' if start else 'i'} * {units} + j]"
            self._for_each(part, f"if (VALUE != 0) for (long j = 0; j < {units}; j++) {sums}[j] += VALUE * {weight};")

    def _for_each(self, wanted: Node, use: str) -> None:
        """A loop that computes each of the node's values, and puts it for the word VALUE in `use`."""
        lines: list[str] = []
        words: dict[Node, str] = {}
        for node in ancestry([wanted], lambda node: _is_stored(node) or node.operation == "take"):
            words[node] = self._expression(node, [words.get(each, "") for each in node.operands])
            if node.operation in ELEMENTWISE:
                lines.append(f"const {c_type(node.dtype)} t{len(lines)} = {words[node]};")
                words[node] = f"t{len(lines) - 1}"
        self.statements.append(_loop(wanted.width, [*lines, use.replace("VALUE", words[wanted])]))

    def _expression(self, node: Node, operands: list[str]) -> str:
        if node.operation in ELEMENTWISE:
            return ELEMENTWISE[node.operation].c.format(*operands, f="f" * (node.dtype == np.float32))
        if node.operation == "cast":
            return f"({operands[0]} != 0)" if node.dtype == bool else f"({c_type(node.dtype)}){operands[0]}"
        if node.operation == "constant" and node.width == 1:
            (word,) = literals(node.detail)
            return f"({word})" if word.startswith("-") else word
        index = "i" if node.width > 1 else "0"
        if node.operation in ("constant", "take") and node not in self._arrays:
            self._arrays[node] = self._table(node.detail, "constants" if node.operation == "constant" else "places")
        if node.operation == "take":
            return f"{self._arrays.get(node.operands[0], 'x')}[{self._arrays[node]}[{index}]]"
        return f"{self._arrays.get(node, 'x')}[{index}]"

    def _table(self, values: Array, what: str) -> str:
        name, words = f"{self.prefix}_{what}_{len(self.tables)}", literals(values)
        lines = ",\n    ".join(", ".join(words[start : start + IN_A_LINE]) for start in range(0, len(words), IN_A_LINE))
        self.tables.append(f"static const {c_type(values.dtype)} {name}[{len(words)}] = {{\n    {lines}\n}};")
        return name
