"""Tables, for the commands."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

import fastmlp
from fastmlp import checks
from fastmlp.cli.jobs import Job, Labelled, TableOptions
from fastmlp.cli.output import listed, say
from fastmlp.data.tables import Column, Table, read_table, read_table_like
from fastmlp.data.targets import Task, gives_away, infer_task, target_values, tidy_labels
from fastmlp.features.encoder import Encoder

TASKS: dict[str, Task] = {"classification": "classification", "regression": "regression"}
PICTURE_SETTINGS = ("loss", "distortion")


def from_table(table: Table, test: str | None, options: TableOptions, settings: dict[str, Any]) -> Job:
    if not options.targets:
        raise ValueError(f"name the column to predict with --target. The columns are: {listed(table.names, 200)}")
    if any(settings[name] is not None for name in PICTURE_SETTINGS):
        raise ValueError("--loss and --distortion are for pictures; a table's loss follows from its --task")
    targets = list(dict.fromkeys(table.find(name).name for name in options.targets))
    aside = {table.find(name).name for name in [*options.drop, *([options.weight] if options.weight else [])]}
    task = _task([table.find(name) for name in targets], options.task)
    data = _labelled(table, targets, task, options.weight)
    data = data._replace(
        X=replace(data.X, columns=[each for each in data.X.columns if each.name not in {*aside, *targets}])
    )
    encoder = Encoder.fit(data.X.columns)
    used = [data.X.find(name) for name in encoder.used]
    _describe(data, used, dict.fromkeys(sorted(aside), "as asked") | encoder.left_out, targets, task)
    if not used:
        raise ValueError("no column is left to learn from")
    kind = fastmlp.TabularClassifier if task == "classification" else fastmlp.TabularRegressor
    model = kind(**{name: value for name, value in settings.items() if name not in PICTURE_SETTINGS})

    def fit(part: Labelled) -> Any:
        y = part.y[0] if len(targets) == 1 else np.array(part.y, object if task == "classification" else float).T
        model.fit(part.X, y, part.weights).target_names_ = targets
        return model

    held = None
    if test:
        held = _labelled(read_table_like(test, table.schema, [*encoder.used, *targets], options.reading), targets, task)
    return Job(fit, data, held, lambda: np.column_stack([each.values for each in used]), task == "classification")


def labelled(model: Any, source: str, options: TableOptions) -> Labelled:
    targets = options.targets or model.target_names_
    if not targets:
        raise ValueError("the model does not know its target's name; give it with --target")
    task: Task = "classification" if hasattr(model, "classes_") else "regression"
    # A model that was fitted in Python has its target's name, but not how its file spelled it.
    known = [name for name in targets if any(column["name"] == name for column in model.schema_["columns"])]
    table = read_table_like(source, model.schema_, [*model.encoder_.used, *known], options.reading)
    if len(known) < len(targets):
        whole = read_table(source, options.reading, targets[0], table.names)
        table = replace(table, columns=[*table.columns, *map(whole.find, targets)])
    return _labelled(table, targets, task)


def _task(targets: list[Column], named: str | None) -> Task:
    tasks = {checks.choose("task", named, TASKS)} if named else set(map(infer_task, targets))
    if len(tasks) > 1 and any(column.kind == "text" for column in targets):
        raise ValueError("the targets mix classes and numbers; train one model for each kind")
    return tasks.pop() if len(tasks) == 1 else "regression"


def _labelled(table: Table, targets: list[str], task: Task, weight: str | None = None) -> Labelled:
    for note in table.notes:
        say(note)
    values, known = zip(*(target_values(table, name, task) for name in targets), strict=True)
    rows = np.flatnonzero(np.all(known, axis=0))
    if not len(rows):
        raise ValueError(f"no row has a value for {listed(targets)}")
    if len(rows) < table.rows:
        say(f"{table.rows - len(rows):,} rows have no target and are left out.")
    weights = None
    if weight:
        if table.find(weight).kind != "number":
            raise ValueError(f"the weights in {weight!r} must be numbers")
        weights = checks.row_weights(table.find(weight).values[rows], len(rows))
    return Labelled(table.take(rows), [tidy_labels(each[rows]) for each in values], weights)


def _describe(data: Labelled, used: list[Column], left_out: dict[str, str], targets: list[str], task: Task) -> None:
    kinds = Counter("category" if column.kind == "text" else column.kind for column in used)
    counted = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    say(f"{data.rows:,} rows. Columns used: {counted or 'none'}.")
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        say(f"Left out ({reason}): {listed(names)}.")
    for name, y in zip(targets, data.y, strict=True):
        if task == "classification":
            classes, y = np.unique(y, return_inverse=True)
            say(f"Task: classify {name} into {len(classes):,} classes ({listed(classes.tolist())}).")
        else:
            say(f"Task: regression on {name}, from {y.min():,.6g} to {y.max():,.6g}.")
        if givers := [column.name for column in used if gives_away(column, y, task)]:
            advice = "If that is not known beforehand, --drop it."
            say(f"{name} is nearly determined by any one of: {listed(givers)}. {advice}")
