"""`explore`."""

import threading
import webbrowser
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import fastmlp
from fastmlp.cli.output import say
from fastmlp.core.extras import require
from fastmlp.data.tables import INFERRED, ReadOptions
from fastmlp.data.targets import target_values
from fastmlp.explorer.exhibits import Exhibit, digit_inks, exhibit, for_pictures
from fastmlp.explorer.shelf import PictureSource, Shelf, TableSource
from fastmlp.insight.datasets import Rows
from fastmlp.insight.models import classes_of, network_of
from fastmlp.insight.neurons import square_shape
from fastmlp.workflow import read_for

MIN_PIXELS = 64


def explore(
    model: Path | None, data: str | None, targets: list[str], reading: ReadOptions, port: int, browser: bool
) -> None:
    require("explore")
    from fastmlp.explorer.server import Explorer

    explorer = Explorer(stock(model, data, targets, reading), port)
    print(explorer.address, flush=True)
    say("The explorer is at that address, for this computer only. Ctrl-C stops it.")
    if browser:  # a browser in the terminal would not return until it is closed
        threading.Thread(target=webbrowser.open, args=[explorer.address], daemon=True).start()
    explorer.run()


def stock(path: Path | None, data: str | None, targets: list[str], reading: ReadOptions = INFERRED) -> Shelf:
    """Everything that the user named is read now, so that a fault in it is one line here."""
    if targets and not data:
        raise ValueError("--target names a column of --data; give that too")
    shelf, model = Shelf(), fastmlp.load(path) if path else None
    source = shelf.add_data(data, targets or getattr(model, "target_names_", []), reading) if data else None
    if path:
        shown = _exhibits(path.name, model, data, source, targets, reading)
        shelf.own_models = {f"own {number}": each for number, each in enumerate(shown)}
        for each in shown:
            _ = each.rows and each.verdict
    return shelf


def _exhibits(
    name: str, model: Any, data: str | None, source: Any, targets: list[str], reading: ReadOptions
) -> list[Exhibit]:
    """One for each target."""
    if not hasattr(model, "encoder_") and not isinstance(model, fastmlp.ImageClassifier):
        return _of_plain_model(name, model, source)
    if not data:
        return [exhibit(name, model)]
    found = next(read_for(model, data, targets, options=reading, note=say))
    names = [name] if len(found.y) == 1 else [f"{name}: {target}" for target in source.targets]
    return [exhibit(names[number], model, Rows(found.X, y), source.label, number) for number, y in enumerate(found.y)]


def _of_plain_model(name: str, model: Any, source: PictureSource | TableSource | None) -> list[Exhibit]:
    """A Network or an MLP, which knows only how many numbers it takes."""
    inputs, *_, outputs = network_of(model).sizes
    if isinstance(source, TableSource):
        return _on_table(name, model, source)
    could_take_pictures, shape = classes_of(model) is not None and outputs > 1, square_shape(inputs)
    if source:
        data = source.load()
        if not could_take_pictures or data.X.shape[1] != inputs:
            raise ValueError(
                f"{name} is no classifier of pictures with {data.X.shape[1]:,} values, like {source.label}"
            )
        rows = data.held or data.learned
        wrapped, white = for_pictures(model, rows)
        return [exhibit(name, wrapped, rows, f"{source.label}, with white as {white:g}")]
    if could_take_pictures and shape and inputs >= MIN_PIXELS:
        model, _ = for_pictures(model, Rows(*digit_inks(shape, None)))
    return [exhibit(name, model)]


def _on_table(name: str, model: Any, source: TableSource) -> list[Exhibit]:
    if not source.targets:
        raise ValueError("the model does not know its target's name; give it with --target")
    table, task = source.table, "regression" if classes_of(model) is None else "classification"
    others = [column.name for column in table.columns if column.name not in source.targets]
    inputs = replace(table, columns=[table.find(each) for each in getattr(model, "feature_names_in_", others)])
    shown = []
    for number, target in enumerate(source.targets):
        y, known = target_values(table, target, task)  # type: ignore[arg-type]
        label = name if len(source.targets) == 1 else f"{name}: {target}"
        shown.append(exhibit(label, model, Rows(inputs, y).take(np.flatnonzero(known)), source.label, number))
    return shown
