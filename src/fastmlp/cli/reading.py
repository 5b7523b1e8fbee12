"""`fastmlp read`, and `fastmlp train --task reading`."""

import io
import json
import sys
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from PIL import Image

from fastmlp import handwriting, workflow
from fastmlp.cli.output import cause_of, say
from fastmlp.core import printable, write_atomically
from fastmlp.data.pictures import PICTURE_SUFFIXES
from fastmlp.handwriting import Digit, Reading, WrittenNumber
from fastmlp.model import save

SETTINGS = ("epochs", "time_limit", "seed")


def read(pictures: list[Path], model: Path | None, as_json: bool, as_csv: bool, annotate: Path | None) -> int:
    """Returns the exit status: 1 if any picture failed."""
    if as_json and as_csv:
        raise ValueError("choose --json or --csv, not both")
    reader = handwriting.open_reader(model) if model else None
    outputs = _annotation_paths(pictures, annotate, inputs=[*pictures, model] if model else pictures)
    reports = []
    for path, output in zip(pictures, outputs, strict=True):
        report: dict[str, Any] = {"file": str(path)}
        try:
            reading = handwriting.read(path, reader)
            report |= _as_json(reading)
            if not as_json:
                _show(reading, [str(path)] if len(pictures) > 1 else [], as_csv)
            _name_doubts(reading, path)
            if output:
                _save(reading.annotated(), output)
        except (OSError, ValueError) as error:
            report["error"] = cause_of(error)
            say(f"fastmlp: {report['error']}")
        reports.append(report)
    if as_json:
        print(json.dumps({"pictures": reports}))
    return int(any("error" in report for report in reports))


def _show(reading: Reading, name: list[str], as_csv: bool) -> None:
    """Each line starts with the `name`, if there is one."""
    if as_csv:
        sys.stdout.write(reading.csv(*name))
    else:
        for line in reading.text.splitlines():
            print(printable(": ".join([*name, line])))
    sys.stdout.flush()


def _name_doubts(reading: Reading, path: Path) -> None:
    if not reading.numbers:
        say(f"No digits found in {path}")
    for number in reading.numbers:
        if number.is_doubtful:
            place = f"line {number.row + 1}, column {number.column + 1}"
            say(f"Doubtful: {number.text} in {path}, {place} ({int(100 * number.confidence)}% sure)")


def _as_json(reading: Reading) -> dict[str, Any]:
    width, height = reading.size
    return {
        "width": width,
        "height": height,
        "text": reading.text,
        "lines": [list(map(_entry, line)) for line in reading.lines],
        "numbers": list(map(_entry, reading.numbers)),
    }


def _entry(found: Digit | WrittenNumber) -> dict[str, Any]:
    return found._asdict() | {"confidence": round(found.confidence, 4)}


def _annotation_paths(pictures: list[Path], annotate: Path | None, inputs: list[Path]) -> list[Path] | list[None]:
    """Checked before any picture is read."""
    if annotate is None:
        return [None] * len(pictures)
    if len(pictures) > 1 or annotate.is_dir():
        paths = _paths_in_folder(pictures, annotate)
    elif annotate.suffix.lower() in PICTURE_SUFFIXES:
        paths = [annotate]
    else:
        raise ValueError(f"--annotate takes a folder that exists or a picture's name such as out.png, not {annotate}")
    for path in paths:
        workflow.check_output(path, inputs)
    return paths


def _paths_in_folder(pictures: list[Path], folder: Path) -> list[Path]:
    if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in PICTURE_SUFFIXES):
        raise ValueError(f"with several pictures, --annotate names a folder, not the file {folder}")
    folder.mkdir(parents=True, exist_ok=True)
    paths: dict[str, Path] = {}  # by lower-case name, since some file systems ignore case
    for picture in pictures:
        names = (f"{picture.stem}-read{f'-{number}' if number > 1 else ''}.png" for number in count(1))
        name = next(name for name in names if name.lower() not in paths)
        paths[name.lower()] = folder / name
    return list(paths.values())


def _save(picture: Image.Image, path: Path) -> None:
    file = io.BytesIO()
    # PNG's usual compression takes seconds on a photo.
    picture.save(file, Image.registered_extensions().get(path.suffix.lower()), compress_level=1)
    write_atomically(path, file.getvalue())


def train_reader(
    data: str, targets: Sequence[str], test: str | None, output: Path | None, as_json: bool, settings: dict[str, Any]
) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE
        if is_given and option.name not in ("data", "targets", "test", "output", "as_json", "task", *SETTINGS):
            raise ValueError(f"{option.opts[0]} does not apply to --task reading")
    if len(targets) > 1:
        raise ValueError("a line has one text, so --task reading takes one --target at most")
    lines = handwriting.read_labels(data, *targets)
    held_out = handwriting.read_labels(test, *targets) if test else None
    stem = Path(lines.file.resolve().parent.name or "reader")
    workflow.check_output(output or workflow.unused_model_path(stem), [lines.file, *lines.pictures])
    reader = handwriting.adapt_and_score(lines, held_out, note=say, **{name: settings[name] for name in SETTINGS})
    output = output or workflow.unused_model_path(stem)
    save(reader, output)
    scores = reader.metadata["reading"]
    if as_json:
        print(json.dumps({"model": str(output), "task": "reading"} | scores))
        return
    print(f"Adapted the reader to {scores['lines']:,} line{'s' * (scores['lines'] > 1)}.")
    if scores["scored"]:
        scored = f"{scores['scored']:,} {'test' if test else 'held-out'} lines"
        print(f"Of {scored}, {scores['after']:.1%} were read right; before, {scores['before']:.1%}.")
    print(printable(f"Saved {output}. Use it with `fastmlp read --model`."))
