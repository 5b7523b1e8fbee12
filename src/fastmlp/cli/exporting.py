"""`export`."""

from pathlib import Path

import fastmlp
from fastmlp.cli.output import check_output, say
from fastmlp.core import checks
from fastmlp.export.c_file import c_name, to_c
from fastmlp.export.onnx_file import to_onnx

WRITERS = {"onnx": to_onnx, "c": to_c}


def export(model: Path, to: str, output: Path) -> None:
    write = checks.choose("format", to, WRITERS)
    if WRITERS.get(output.suffix[1:].lower(), write) is not write:
        raise ValueError(f"--to {to} does not fit the name {output}; change one of them")
    check_output(output, [model])
    write(fastmlp.load(model), output)
    advice = f" Its first lines say how to call {c_name(output)}_predict, and how much stack that takes."
    say(f"Wrote {output} ({output.stat().st_size:,} bytes).{advice if write is to_c else ''}")
