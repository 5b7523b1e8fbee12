"""The body of a C function and the tables that it reads, while they are written."""

from typing import Any

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.export.tracing import utf8

TYPES = {"float32": "float", "float64": "double", "bool": "char", "int64": "long"}
IN_A_LINE = 8
LONGEST_LITERAL = 4095  # that every C99 compiler must accept
PLAIN_BYTES = frozenset(range(32, 127)) - set(b"\"'?\\")  # two question marks could start a trigraph


def c_type(dtype: Any) -> str:
    return TYPES[np.dtype(dtype).name]


def math_suffix(dtype: Any) -> str:
    """Of math.h's functions, and of literals."""
    return "f" if dtype == np.float32 else ""


def literals(values: Array) -> list[str]:
    """The shortest digits that give the same bits back, whatever the locale."""
    if values.dtype.kind != "f":
        return [str(int(value)) for value in values]
    with np.printoptions(legacy=False):
        words = values.astype(str).tolist()
    special = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
    suffix = math_suffix(values.dtype)
    return [special.get(word) or word + suffix for word in words]


def string_literal(text: str) -> str:
    # Always three octal digits, so that a digit after an escape is not swallowed by it.
    letters = [chr(byte) if byte in PLAIN_BYTES else f"\\{byte:03o}" for byte in utf8(text)]
    if len(letters) <= LONGEST_LITERAL:
        return f'"{"".join(letters)}"'
    return "(const char[]){" + "".join(f"'{letter}', " for letter in letters) + "0}"


class Code:
    """`statements` read `x` and fill `y`. They need the `tables`, and `work` to point at a struct of the `scratch`."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.tables: list[str] = []
        self.statements: list[str] = []
        self.scratch: list[tuple[np.dtype[Any], int]] = []  # the type and length of the arrays a0, a1, ...
        self._table_names: dict[tuple[str, bytes], str] = {}

    def array(self, dtype: np.dtype[Any], length: int) -> str:
        """A new one in the scratch memory."""
        self.scratch.append((dtype, length))
        return f"work->a{len(self.scratch) - 1}"

    def table(self, values: Array, what: str) -> str:
        """The name of a flat array of constants. Equal ones are written once."""
        key = values.dtype.name, values.tobytes()
        if key not in self._table_names:
            self._table_names[key] = self._new_table(f"const {c_type(values.dtype)}", what, literals(values.ravel()))
        return self._table_names[key]

    def strings(self, texts: list[str]) -> str:
        """The name of an array of strings."""
        return self._new_table("const char *const", "texts", [string_literal(text) for text in texts])

    def _new_table(self, kind: str, what: str, words: list[str]) -> str:
        name = f"{self.prefix}_{what}_{len(self.tables)}"
        lines = (", ".join(words[start : start + IN_A_LINE]) for start in range(0, len(words), IN_A_LINE))
        body = ",\n    ".join(lines)
        self.tables.append(f"static {kind} {name}[{len(words)}] = {{\n    {body}\n}};")
        return name
