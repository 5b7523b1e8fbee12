"""The body of a C function and the tables that it reads, while they are written."""

from typing import Any

import numpy as np

from fastmlp.core.arrays import Array

TYPES = {"float32": "float", "float64": "double", "bool": "char", "int64": "long"}
IN_A_LINE = 8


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
            name = self._table_names[key] = f"{self.prefix}_{what}_{len(self.tables)}"
            words = literals(values.ravel())
            lines = (", ".join(words[start : start + IN_A_LINE]) for start in range(0, len(words), IN_A_LINE))
            body = ",\n    ".join(lines)
            self.tables.append(f"static const {c_type(values.dtype)} {name}[{len(words)}] = {{\n    {body}\n}};")
        return self._table_names[key]
