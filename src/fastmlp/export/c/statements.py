"""A traced program as C statements for one row.

Only layers' sums, reductions and `kept` values are stored. All else is computed inside the loop that reads it,
so the scratch memory does not grow with the number of inputs or bins.
"""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from fastmlp.export.c.code import Code, c_type, literals, math_suffix
from fastmlp.export.c.conv import conv
from fastmlp.export.c.dense import dense
from fastmlp.export.tracing import ELEMENTWISE, STORED, Node, ancestry


def translate(prefix: str, outputs: Sequence[Node]) -> Code:
    """Code that puts the outputs side by side into `y`."""
    writer = Writer(Code(prefix))
    writer.store_all(outputs)
    writer.fill("y", outputs)
    return writer.code


def _is_stored(node: Node) -> bool:
    return node.operation in STORED


class Writer:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.arrays: dict[Node, str] = defaultdict(lambda: "x")  # the input is the one that is never assigned

    def store_all(self, outputs: Sequence[Node]) -> None:
        """An array serves again once its last reader has run."""
        steps = [node for node in ancestry(outputs) if _is_stored(node) and node.operation != "input"]
        reads = {step: [each for each in ancestry(step.operands, _is_stored) if _is_stored(each)] for step in steps}
        last_reader = {read: step for step in steps for read in reads[step]}
        lasting = set(ancestry(outputs, _is_stored))
        spare: dict[tuple[Any, int], list[str]] = defaultdict(list)
        for step in steps:
            fitting = spare[step.dtype, step.width]
            self.arrays[step] = fitting.pop() if fitting else self.code.array(step.dtype, step.width)
            self._store(step, self.arrays[step])
            for read in reads[step]:
                if last_reader[read] is step and read not in lasting and read.operation != "input":
                    spare[read.dtype, read.width].append(self.arrays[read])

    def fill(self, array: str, parts: Sequence[Node]) -> None:
        start = 0
        for part in parts:
            place = f"{start} + i" if start else "i"
            self._for_each(part, f"{array}[{place}] = VALUE;")
            start += part.width

    def _store(self, node: Node, array: str) -> None:
        (source,) = node.operands
        match node.operation:
            case "keep":
                self.fill(array, source.operands if source.operation == "join" else [source])
            case "row_sum":
                self.code.statements.append(f"{array}[0] = 0;")
                self._for_each(source, f"{array}[0] += VALUE;")
            case "row_max":
                self._for_each(source, f"if (i == 0 || VALUE > {array}[0]) {array}[0] = VALUE;")
            case "affine":
                dense(self.code, node, array, self._for_each)
            case "conv":
                conv(self.code, node.detail, self.arrays[source], array)

    def _for_each(self, wanted: Node, use: str) -> None:
        """A loop that computes each of the node's values, and puts it for the word VALUE in `use`."""
        lines: list[str] = []
        words: dict[Node, str] = {}
        for node in ancestry([wanted], lambda node: _is_stored(node) or node.operation in ("take", "look_up")):
            words[node] = self._expression(node, [words.get(each, "") for each in node.operands])
            if node.operation in ELEMENTWISE:
                lines.append(f"const {c_type(node.dtype)} t{len(lines)} = {words[node]};")
                words[node] = f"t{len(lines) - 1}"
        body = textwrap.indent("\n".join([*lines, use.replace("VALUE", words[wanted])]), "    ")
        self.code.statements.append(f"for (long i = 0; i < {wanted.width}; i++) {{\n{body}\n}}")

    def _expression(self, node: Node, operands: list[str]) -> str:
        if node.operation in ELEMENTWISE:
            return ELEMENTWISE[node.operation].c.format(*operands, f=math_suffix(node.dtype))
        index = "i" if node.width > 1 else "0"
        match node.operation:
            case "cast":
                return f"({operands[0]} != 0)" if node.dtype == bool else f"({c_type(node.dtype)}){operands[0]}"
            case "constant" if node.width == 1:
                (word,) = literals(node.detail)
                return f"({word})" if word.startswith("-") else word
            case "constant":
                return f"{self.code.table(node.detail, 'constants')}[{index}]"
            case "take":
                return f"{self.arrays[node.operands[0]]}[{self.code.table(node.detail, 'places')}[{index}]]"
            case "look_up":
                row = f"(long){self.arrays[node.operands[0]]}[0]"
                return f"{self.code.table(node.detail, 'rows')}[{row} * {node.width} + {index}]"
        assert _is_stored(node)
        return f"{self.arrays[node]}[{index}]"
