"""libsvm's sparse text: on each line a label, then index:value for the features that are not 0."""

import io
import re
from typing import Any

import numpy as np

from fastmlp.core.errors import FileFormatError
from fastmlp.data.tables.limits import check_size
from fastmlp.data.tables.names import numbered, shown
from fastmlp.data.tables.request import ReadRequest
from fastmlp.data.tables.table import encode
from fastmlp.data.tables.typing.cells import array_cells, cut_words, word_cells
from fastmlp.data.tables.typing.raw import RawTable

NUMBER = r"[-+]?[\d.]+(?:[eE][-+]?\d+)?"
START = re.compile(rf"\s*{NUMBER}(?:\s+qid:\d+)?\s+\d+:{NUMBER}(?:\s+\d+:|\s*$|\s*#)")
LABEL_ALONE = re.compile(rf"\s*{NUMBER}\s*$")


def is_libsvm(lines: list[str]) -> bool:
    first = next((line for line in lines if _content(line) and not LABEL_ALONE.match(line)), "")
    return bool(START.match(first))


def libsvm_table(lines: list[str], request: ReadRequest, notes: list[str]) -> RawTable:
    rows = [index for index, line in enumerate(lines) if _content(line)]
    matrix = _load(lines, rows)
    uses_zero = bool((matrix.indices == 0).any())
    layout = {"n_features": max(matrix.shape[1] - (not uses_zero), request.width), "zero_based": uses_zero}
    layout = (request.schema or {}).get("libsvm") or layout
    if uses_zero and not layout["zero_based"]:
        raise ValueError("features are counted from 0 here and from 1 in the training file; add 1 to every index")
    first = int(not layout["zero_based"])
    count = int(layout["n_features"])
    check_size(len(rows), count)
    if matrix.shape[1] > first + count:
        notes.append(f"Features after the first {count:,} were not in the training file, and are ignored.")
    matrix.resize(len(rows), first + count)
    labels = cut_words(*encode([lines[index].split(None, 1)[0] for index in rows]))
    cells = [word_cells(labels, "."), *map(array_cells, matrix.toarray(order="F").T[first:])]
    positions = np.array(rows) - rows[0]
    return RawTable(
        ["label", *numbered(count)], cells, False, positions, lambda i: f"line {rows[i] + 1}", notes, layout
    )


def _content(line: str) -> str:
    return line.partition("#")[0].strip()


def _load(lines: list[str], rows: list[int]) -> Any:
    from sklearn.datasets import load_svmlight_file

    try:
        text = "\n".join(lines[index] for index in rows)
        return load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)[0]
    except (ValueError, OverflowError) as error:
        if len(rows) > 1:  # the loader names no line, so halving finds it
            _load(lines, rows[: len(rows) // 2])
            _load(lines, rows[len(rows) // 2 :])
        raise FileFormatError(
            f"line {rows[0] + 1} ({shown(lines[rows[0]])}) is not libsvm ({error}); "
            "write a label, then index:value pairs with rising indices"
        ) from None
