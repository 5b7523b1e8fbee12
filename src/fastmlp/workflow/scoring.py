"""Score a model on labelled rows."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from fastmlp.core.arrays import Array
from fastmlp.data.dataset import Labelled
from fastmlp.data.dataset.pictures import labelled_pictures
from fastmlp.data.dataset.rows import Note
from fastmlp.data.dataset.tables import labelled_rows, tables_like
from fastmlp.data.tables import INFERRED, ReadOptions, Table
from fastmlp.data.targets import Task, target_notes
from fastmlp.evaluation.margins import periods_of
from fastmlp.evaluation.record import TrainingRecord
from fastmlp.evaluation.sketch import Sketch
from fastmlp.evaluation.tally import Scores, Tally
from fastmlp.model import Model, ModelSource, model_of
from fastmlp.workflow.holding import with_groups
from fastmlp.workflow.notes import Notes
from fastmlp.workflow.reading import in_blocks, needed_columns, require_readable, schema_for
from fastmlp.workflow.reports import Evaluation


def evaluate(
    model: ModelSource,
    source: Any,
    target: str | Sequence[str] = (),
    *,
    options: ReadOptions = INFERRED,
    note: Note | None = None,
    answers: Sequence[Array] | None = None,
) -> Evaluation:
    """Score a model on labelled data of any size, as `fastmlp evaluate` does.

    Parameters
    ----------
    model : a fitted estimator or a `Model`, of tables or of pictures.
    source : a path or a frame, as `open_dataset` takes it; or `Labelled` rows.
    target : the columns with the right answers, if the model does not know their names.
    options : how to read a table file, if what is inferred is wrong.
    note : is called with each note and warning as it comes.
    answers : for `Labelled` rows, what `Model.answers` gives for them, if that is at hand.

    Returns
    -------
    An `Evaluation`.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastmlp import TabularRegressor
    >>> frame = pd.DataFrame({"area": range(50), "rent": range(0, 500, 10)})
    >>> model = TabularRegressor("fast", epochs=2).fit(frame[["area"]], frame.rent)
    >>> evaluate(model, frame).scores["rows"]
    50
    """
    model = model_of(model)
    notes = Notes(note)
    if isinstance(source, Labelled):
        return Evaluation(score_new_rows(model, [source], notes, answers), notes.sentences)
    pieces = read_for(model, source, target, options=options, note=notes)
    return Evaluation(score_new_rows(model, pieces, notes), notes.sentences)


def score_new_rows(
    model: Model, pieces: Iterable[Labelled], notes: Notes, answers: Sequence[Array] | None = None
) -> Scores:
    """They are checked against the training data, and may even be it. `answers` are those for a lone piece."""
    record = TrainingRecord.found_in(model)
    check = model.new_check()
    tally = Tally(model.head)
    sketch = Sketch()
    for rows in pieces:
        checked = replace(rows, X=model.checked(rows.X, check), time=None)
        _add_answers(tally, model, with_groups(checked, record.group if record else None), answers)
        if record:
            sketch.add(record.hashes(model, rows.X))
    notes.of_check(check)
    scores = tally.scores(record.baseline if record else None)
    notes(*_unknown_classes(scores))
    share = sketch.share_in(record.sketch) if record and sketch.rows else 0
    if share:
        which = "These rows are" if share > 0.9 else f"About {round(share, 1):.0%} of these rows are"
        notes(f"{which} the model's own training data, so the score is better than new rows will get.")
        scores["training_data"] = True
    return scores


def _add_answers(tally: Tally, model: Model, rows: Labelled, answers: Sequence[Array] | None) -> None:
    if answers is not None:
        tally.add(answers, rows)
        return
    for part in in_blocks(model, len(rows)):
        block = rows if len(part) == len(rows) else rows.take(part)
        tally.add(model.unchecked_answers(block.X), block)


def _unknown_classes(scores: Scores) -> Iterator[str]:
    for each in scores.get("targets", {"": scores}).values():
        unknown = each["rows"] - sum(entry["rows"] for entry in each["classes"]) if "classes" in each else 0
        if unknown:
            yield f"{unknown:,} rows have a class that the model does not know, and count as wrong."


def score(model: ModelSource, rows: Labelled, answers: Sequence[Array] | None = None) -> Scores:
    """Score a model on rows in memory that need no check, such as those of `hold_out`.

    Parameters
    ----------
    model : a `Model`, a network or a fitted estimator.
    rows : `Labelled` rows. The margins respect their groups and their time.
    answers : what `Model.answers` gives for them, if that is at hand.

    Returns
    -------
    The scores as `fastmlp evaluate --json` prints them.

    Examples
    --------
    >>> import numpy as np
    >>> from fastmlp import Network
    >>> net = Network([1, 1])
    >>> net.weights = [np.array([[2.0]])]
    >>> score(net, Labelled(np.array([[1.0], [2.0], [3.0]]), [np.array([2.0, 4.0, 6.0])]))["r2"]
    1.0
    """
    model = model_of(model)
    record = TrainingRecord.found_in(model)
    if record and rows.groups is None:
        rows = with_groups(rows, record.group)
    if rows.time is not None:
        rows = replace(rows, time=periods_of(rows.time, rows.time))
    tally = Tally(model.head)
    _add_answers(tally, model, rows, answers)
    return tally.scores(record.baseline if record else None)


def stored_scores(model: ModelSource) -> dict[str, Scores]:
    """The scores that `fit_and_score` or `fastmlp train` saved with a model.

    Parameters
    ----------
    model : a `Model`, a network or a fitted estimator.

    Returns
    -------
    The scores under "random", "later" and "new_groups", or under "test". A model that was only fitted has none.

    Examples
    --------
    >>> from fastmlp import Network
    >>> stored_scores(Network([2, 1]))
    {}
    """
    record = TrainingRecord.found_in(model_of(model))
    return record.scores if record else {}


def read_for(
    model: ModelSource,
    source: Any,
    target: str | Sequence[str] = (),
    *,
    options: ReadOptions = INFERRED,
    note: Note | None = None,
) -> Iterator[Labelled]:
    """Read labelled data as a model takes it.

    Parameters
    ----------
    model : a fitted estimator or a `Model`, of tables or of pictures.
    source : a path or a frame, as `open_dataset` takes it. Of a set of pictures, the test part is read.
    target : the columns with the right answers, if the model does not know their names.
    options : how to read a table file, if what is inferred is wrong.
    note : is called with each note of what was passed over.

    Returns
    -------
    An iterator of `Labelled` rows: one piece, or several if the data is large.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastmlp import TabularRegressor
    >>> frame = pd.DataFrame({"area": range(50), "rent": range(0, 500, 10)})
    >>> model = TabularRegressor("fast", epochs=2).fit(frame[["area"]], frame.rent)
    >>> len(next(read_for(model, frame)))
    50
    """
    model = model_of(model)
    targets = [target] if isinstance(target, str) else list(target)
    require_readable(model, source)
    if model.pixels:
        return iter([labelled_pictures(os.fspath(source), model.pixels.shape, options, Notes(note), targets)])
    targets = targets or list(model.head.targets)
    if not targets:
        raise ValueError("the model does not know its target's name; give it with --target")
    schema, targets = schema_for(model, source, targets, options)
    tables = tables_like(source, schema, [*needed_columns(model), *targets], options)
    tables = _noting_targets(tables, targets, Notes(note))
    task: Task = "classification" if model.head.classifies else "regression"
    return labelled_rows(tables, targets, task, Notes(note), classes=model.head.classes)


def _noting_targets(tables: Iterable[Table], targets: list[str], notes: Notes) -> Iterator[Table]:
    for number, table in enumerate(tables):
        if not number:
            notes(*(sentence for name in targets for sentence in target_notes(table, name)))
        yield table
