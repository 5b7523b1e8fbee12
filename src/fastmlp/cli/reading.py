"""`fastmlp read`."""

import io
import json
from itertools import count
from pathlib import Path
from typing import Any

from PIL import Image

from fastmlp import handwriting
from fastmlp.cli.output import cause_of, say
from fastmlp.core import printable, write_atomically
from fastmlp.data.pictures.suffixes import PICTURE_SUFFIXES
from fastmlp.handwriting import Reading
from fastmlp.workflow import check_output


def read(pictures: list[Path], model: Path | None, as_json: bool, annotate: Path | None) -> int:
    """Returns the exit status: 1 if any picture failed."""
    reader = handwriting.open_reader(model) if model else None
    outputs = _annotation_paths(pictures, annotate, inputs=[*pictures, model] if model else pictures)
    reports = []
    for path, output in zip(pictures, outputs, strict=True):
        report: dict[str, Any] = {"file": str(path)}
        try:
            reading = handwriting.read(path, reader)
            report |= _as_json(reading)
            _show(reading, path, as_json, is_named=len(pictures) > 1)
            if output:
                _save(reading.annotated(), output)
        except (OSError, ValueError) as error:
            report["error"] = cause_of(error)
            say(f"fastmlp: {report['error']}")
        reports.append(report)
    if as_json:
        print(json.dumps({"pictures": reports}))
    return int(any("error" in report for report in reports))


def _show(reading: Reading, path: Path, as_json: bool, is_named: bool) -> None:
    if not reading.lines:
        say(f"No digits found in {path}")
    elif not as_json:
        for line in reading.text.split("\n"):
            print(printable(f"{path}: {line}" if is_named else line), flush=True)


def _as_json(reading: Reading) -> dict[str, Any]:
    lines = [
        [{"label": label, "confidence": round(confidence, 4), "box": box} for label, confidence, box in line]
        for line in reading.lines
    ]
    return {"width": reading.size[0], "height": reading.size[1], "text": reading.text, "lines": lines}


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
        check_output(path, inputs)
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
