"""`export`."""

from pathlib import Path

from fastmlp.cli.output import say
from fastmlp.core import checks
from fastmlp.export import c_name, to_c, to_onnx
from fastmlp.model import load_model
from fastmlp.workflow import check_output

WRITERS = {"onnx": to_onnx, "c": to_c}
SUFFIXES = {to_onnx: [".onnx"], to_c: [".c", ".h"]}


def export(model: Path, to: str | None, output: Path) -> None:
    named = next((write for write, suffixes in SUFFIXES.items() if output.suffix.lower() in suffixes), None)
    write = named if to is None else checks.choose("format", to, WRITERS)
    if write is None:
        raise ValueError(f"the name {output} tells no format; end it in .onnx or .c, or give --to")
    if named not in (None, write):
        raise ValueError(f"--to {to} does not fit the name {output}; change one of them")
    check_output(output, [model], SUFFIXES[write])
    write(load_model(model), output)
    advice = f" Its first lines say how to call {c_name(output)}_predict, and how much stack that takes."
    say(f"Wrote {output} ({output.stat().st_size:,} bytes).{advice if write is to_c else ''}")
