"""Tables, for the commands."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import numpy as np

import fastmlp
from fastmlp.cli.jobs import Job, Labelled, TableOptions
from fastmlp.cli.output import listed, say
from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.data.tables import Column, Table, is_large, read_pieces, read_table, sample_table
from fastmlp.data.targets import ROWS_PER_CLASS, Task, infer_task, joined_spellings, target_values, tidy_labels
from fastmlp.estimators.conventions import class_lists
from fastmlp.evaluation.leaks import giveaways
from fastmlp.features.categories import Categories
from fastmlp.features.encoder import Encoder

TASKS: dict[str, Task] = {"classification": "classification", "regression": "regression"}
PICTURE_SETTINGS = ("loss", "distortion")
ONE_WITHOUT_TARGET = "1 row has no target and is left out."
USUAL_UNKNOWN = 0.5  # of the rows, in a column that had rare values in training too
FAR = 5  # interquartile ranges from the median


def from_table(
    table: Table, large: str | None, test: str | None, options: TableOptions, settings: dict[str, Any]
) -> Job:
    """The table is a sample, if it comes with the name of `large` data."""
    if not options.targets:
        raise ValueError(f"name the column to predict with --target. The columns are: {listed(table.names, 200)}")
    if any(settings[name] is not None for name in PICTURE_SETTINGS):
        raise ValueError("--loss and --distortion are for pictures; a table's loss follows from its --task")
    targets = list(dict.fromkeys(table.find(name).name for name in options.targets))
    aside = {table.find(name).name for name in [*options.drop, *([options.weight] if options.weight else [])]}
    task = _task([table.find(name) for name in targets], options.task)
    weight = table.find(options.weight).name if options.weight else None
    (data,) = _labelled([table], targets, task, weight, quietly=bool(large))
    not_inputs = aside.union(targets)
    data = data._replace(X=replace(data.X, columns=[each for each in data.X.columns if each.name not in not_inputs]))
    classes = [set(y.tolist()) for y in data.y] if task == "classification" else []
    encoder = Encoder.fit(data.X.columns)
    used = [data.X.find(name) for name in encoder.used]
    if large:
        say("The data is large, so it is read in pieces. What follows is of a sample.")
    _describe(data, used, dict.fromkeys(sorted(aside), "as asked") | encoder.left_out, targets, task)
    _note_spellings(map(table.find, targets))
    if not large and 1 in map(len, classes):  # a sample may lack a rare class
        raise ValueError("the target has only one class; if an empty cell stands for another, fill those in")
    if not used:
        raise ValueError("no column is left to learn from")
    kind = fastmlp.TabularClassifier if task == "classification" else fastmlp.TabularRegressor
    model = kind(**{name: value for name, value in settings.items() if name not in PICTURE_SETTINGS})

    def pieces(source: str, weight: str | None) -> Iterator[Labelled]:
        needed = [*encoder.used, *targets, *([weight] if weight else [])]
        tables = read_pieces(source, table.schema, needed, options.reading)
        guessed = source == large and task == "classification" and not options.task
        return _labelled(_still_classes(tables, targets) if guessed else tables, targets, task, weight, classes)

    job = Job(model, targets, data, None, lambda: np.column_stack([each.values for each in used]))
    if test:
        rest = pieces(test, None)
        first = list(islice(rest, 1))  # now, so that a wrong file does not wait for the training
        job = job._replace(test=lambda: chain(first, rest))
    return job._replace(large=lambda: pieces(large, weight)) if large else job


def table_or_sample(source: str, options: TableOptions, large: bool) -> Table:
    target, others = next(iter(options.targets), None), [*options.targets[1:], *options.drop]
    return (sample_table if large else read_table)(source, options.reading, target, others)


def labelled(model: Any, source: str, options: TableOptions) -> Labelled:
    """All the rows, or the first piece of large data."""
    return next(labelled_pieces(model, source, options))


def labelled_pieces(model: Any, source: str, options: TableOptions) -> Iterator[Labelled]:
    targets, schema = options.targets or model.target_names_, model.schema_
    if not targets:
        raise ValueError("the model does not know its target's name; give it with --target")
    # A model that was fitted in Python has its target's name, but not how its file spelled it.
    if not set(targets) <= {column["name"] for column in schema["columns"]}:
        own = table_or_sample(source, options._replace(targets=targets, drop=model.encoder_.used), is_large(source))
        targets = [own.find(name).name for name in targets]
        found = {column["name"]: column for column in own.schema["columns"] if column["name"] in targets}
        kept = [column for column in schema["columns"] if column["name"] not in found]
        schema = schema | {"columns": [*kept, *found.values()]}
    tables = noting_strangers(model, read_pieces(source, schema, [*model.encoder_.used, *targets], options.reading))
    if hasattr(model, "classes_"):
        return _labelled(tables, targets, "classification", classes=class_lists(model))
    return _labelled(tables, targets, "regression")


def noting_strangers(model: Any, tables: Iterable[Table]) -> Iterator[Table]:
    """Renamed categories, or numbers in another unit, would otherwise just give worse answers."""
    far = Counter[str]()
    rows, counts, examples = 0, Counter[Categories](), dict[Categories, str]()
    for table in tables:
        rows += table.rows
        for known in model.encoder_.categories:
            column = table.find(known.column)
            if known.levels and len(unknown := known.unknown(column)):
                counts[known] += len(unknown)
                examples.setdefault(known, column.levels[column.values[unknown[0]]])
        for each in (each for each in model.encoder_.quantities if each.cycle is None):
            far[each.column] += int(np.sum(np.abs(each.standardised(table.find(each.column).values)) > FAR))
        yield table
    if names := [name for name, count in far.items() if count > USUAL_UNKNOWN * rows]:
        say(f"Far from the usual values in training: {listed(names)}. Check the unit; the answers level off out there.")
    for known, count in counts.items():
        if not known.has_other or count > USUAL_UNKNOWN * rows:
            what = f"a value that the model has not learned, such as {listed([examples[known]])}"
            say(f"In {known.column}, {count:,} of {rows:,} rows have {what}.")


def _task(targets: list[Column], named: str | None) -> Task:
    tasks = {checks.choose("task", named, TASKS)} if named else set(map(infer_task, targets))
    if len(tasks) > 1 and any(column.kind == "text" for column in targets):
        raise ValueError("the targets mix classes and numbers; train one model for each kind")
    return tasks.pop() if len(tasks) == 1 else "regression"


def _labelled(
    tables: Iterable[Table],
    targets: list[str],
    task: Task,
    weight: str | None = None,
    classes: Sequence[Iterable[object]] = (),
    quietly: bool = False,
) -> Iterator[Labelled]:
    """Each table's rows that have a target. `classes` are those that each target had before."""
    seen = kept = 0
    before = dict(zip(targets, classes, strict=False))
    for table in tables:
        for note in [] if quietly else table.notes:
            say(note)
        values, known = zip(*(target_values(table, name, task, before.get(name, ())) for name in targets), strict=True)
        rows = np.flatnonzero(np.all(known, axis=0))
        seen, kept = seen + table.rows, kept + len(rows)
        if len(rows):
            weights = _weights(table, weight, rows) if weight else None
            y = [tidy_labels(each[rows]) for each in values]
            yield Labelled(table.take(rows) if len(rows) < table.rows else table, y, weights)
    if not kept:
        raise ValueError(f"no row has a value for {listed(targets)}")
    if kept < seen and not quietly:
        say(f"{seen - kept:,} rows have no target and are left out." if seen - kept > 1 else ONE_WITHOUT_TARGET)


def _weights(table: Table, name: str, rows: Array) -> Array:
    column = table.find(name)
    if column.kind != "number":
        raise ValueError(f"the weights in {name!r} must be numbers")
    weights = column.values[rows]
    if len(wrong := weights[~((weights >= 0) & (weights < np.inf))]):
        found = "an empty cell" if np.isnan(wrong[0]) else wrong[0]
        raise ValueError(f"the weights in {name!r} must be 0 or more, but one is {found}")
    return np.asarray(weights)


def _still_classes(tables: Iterable[Table], targets: list[str]) -> Iterator[Table]:
    """Numbers that looked like classes in the sample may turn out to be amounts."""
    seen = dict.fromkeys(targets, np.empty(0))
    for table in tables:
        for column in (column for column in map(table.find, targets) if column.kind == "number"):
            values = seen[column.name] = np.union1d(seen[column.name], column.values[~np.isnan(column.values)])
            if infer_task(replace(column, values=values.repeat(ROWS_PER_CLASS))) == "regression":
                raise ValueError(f"{column.name!r} has few values in most rows, but others too; name the --task")
        yield table


def _note_spellings(targets: Iterable[Column]) -> None:
    for column in targets:
        if column.kind == "text" and (joined := joined_spellings(column)):
            say(f"In {column.name}, {listed([f'{rare} counts as {usual}' for rare, usual in joined.items()])}.")


def _describe(data: Labelled, used: list[Column], left_out: dict[str, str], targets: list[str], task: Task) -> None:
    by_kind = defaultdict(list)
    for column in used:
        by_kind["category" if column.kind == "text" else column.kind].append(column.name)
    counted = ", ".join(f"{len(names):,} {kind} ({listed(names)})" for kind, names in by_kind.items())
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
        if givers := list(giveaways(used, y, task)):
            advice = "If that is not known beforehand, --drop it."
            say(f"{name} is nearly determined by any one of: {listed(givers)}. {advice}")
