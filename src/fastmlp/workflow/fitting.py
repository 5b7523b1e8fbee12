"""`fit_and_score`: hold out, fit, score and refit."""

import os
from dataclasses import replace
from itertools import chain
from pathlib import Path
from time import perf_counter
from typing import Any, cast

import numpy as np
from sklearn.base import clone

from fastmlp.core.errors import Interrupted
from fastmlp.core.wording import listed
from fastmlp.data.dataset import Dataset, Labelled
from fastmlp.data.dataset.rows import Note
from fastmlp.estimators.conventions import NO_EFFECT_ON_RESULT
from fastmlp.estimators.image.classifier import ImageClassifier
from fastmlp.estimators.tabular import TabularClassifier, TabularRegressor
from fastmlp.evaluation.record import TrainingRecord
from fastmlp.evaluation.tally import Scores, baseline_of
from fastmlp.features import left_out_sentences
from fastmlp.model import Model, model_of, save
from fastmlp.model.model import Fitted
from fastmlp.training import Checkpoint
from fastmlp.workflow.earlier_runs import earlier_run
from fastmlp.workflow.fits import Fit, FitPlan, FitsInMemory, FitsOnDisk
from fastmlp.workflow.holding import TEST, hold_out, is_named, require_targets
from fastmlp.workflow.notes import Notes
from fastmlp.workflow.outputs import MODEL_SUFFIX, check_output, unused_model_path
from fastmlp.workflow.reading import needed_columns
from fastmlp.workflow.reports import TrainingReport
from fastmlp.workflow.resuming import resuming, run_facts
from fastmlp.workflow.scoring import score_new_rows
from fastmlp.workflow.split_scores import SplitScores, worst

MIN_TIME_LEFT = 0.1  # of a time limit, however long reading took
COLUMN_KINDS = ("categorical", "text")


def fit_and_score(
    dataset: Dataset,
    *,
    time: str | None = None,
    group: str | None = None,
    folds: int | None = None,
    seed: int = 0,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = True,
    resume: bool = False,
    client: Any = None,
    note: Note | None = None,
    **settings: Any,
) -> TrainingReport:
    """Do what `fastmlp train` does: hold rows out, fit a model, score it, and fit it again on all the rows.

    Parameters
    ----------
    dataset : what `open_dataset` gave, of any size. If it has test data, that is scored and nothing is held out.
    time, group : the columns that date and that group the rows. With None they are noticed, and "none" means none.
        Named columns also govern the folds that choose recipes and epochs.
    folds : cross-validate with so many folds.
    seed : the same seed gives the same model.
    output : where to save the model. A checkpoint is kept beside it, from which the same call carries on.
    overwrite : with False, an `output` that exists is kept, and the new file's name gets a number.
    resume : make it an error to find only the checkpoint of another run.
    client : a Dask client to train on.
    note : is called with each note as it comes.
    settings : parameters of the estimator, such as `preset`, `epochs` or `threshold`.

    Returns
    -------
    A `TrainingReport`, with the fitted estimator, its scores and the notes.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastmlp import open_dataset
    >>> frame = pd.DataFrame({"area": range(30, 130), "rent": range(300, 1300, 10)})
    >>> report = fit_and_score(open_dataset(frame, "rent"), preset="fast")
    >>> report.test["rows"], report.test["r2"] > 0.9
    (20, True)
    >>> report.estimator.predict(frame[:3]).shape
    (3,)
    """
    began = perf_counter()
    notes = Notes(note)
    settings = {name: value for name, value in sorted(settings.items()) if value is not None}
    require_targets(dataset)
    estimator = _estimator(dataset, settings, seed)
    stem = None if output is None else Path(output).with_suffix("")
    if stem and output:
        check_output(output if overwrite else unused_model_path(stem), suffixes=[MODEL_SUFFIX])
    options = {name: value for name, value in settings.items() if name not in NO_EFFECT_ON_RESULT}
    options |= {"seed": seed, "target": ", ".join(dataset.targets) or None, "test": dataset.test and "given"}
    kind = type(estimator).__name__
    earlier = None if is_named(time) or is_named(group) or folds else earlier_run(stem, run_facts(options, kind, ""))
    plan = earlier.plan(dataset, estimator, seed, notes) if earlier else None
    if plan is None:
        kinds = {name: settings[name] for name in COLUMN_KINDS if name in settings}
        dealt = hold_out(dataset, time=time, group=group, folds=folds, seed=seed, note=notes, **kinds)
        fitting = (dataset, dealt, is_named(time), is_named(group))
        plan = FitsOnDisk(*fitting, estimator, notes) if dataset.large else FitsInMemory(*fitting)
    structure = {
        "time": plan.dealt.time and (time or "noticed"),
        "group": plan.dealt.group and (group or "noticed"),
        "folds": folds,
    }
    facts = run_facts(options | structure, kind, plan.digest)
    with resuming(stem, facts, resume and not earlier, notes) as checkpoint:
        run = TrainingRun(plan, estimator, checkpoint, client, notes, began)
        model = run.finish(stem)
        path = None
        if stem and output:  # the name is chosen only now, as another run may have taken one
            path = Path(output) if overwrite else unused_model_path(stem)
            save(model, path)
    tests = {name: scores for name, scores in run.scores.items() if name != TEST}
    fitted = type(estimator).from_model(model)
    seconds = perf_counter() - began
    return TrainingReport(fitted, run.rows, tests, worst(run.scores), notes.sentences, seconds, path, run.scored)


def _estimator(dataset: Dataset, settings: dict[str, Any], seed: int) -> Any:
    """Unfitted. A wrong setting fails here, before any rows are read in bulk."""
    kind: Any = TabularClassifier if dataset.classifies else TabularRegressor
    what = "a table of classes" if dataset.classifies else "a regression"
    if dataset.table is None:
        kind = ImageClassifier
        what = "pictures"
    foreign = [f"--{name.replace('_', '-')}" for name in settings if name not in kind().get_params()]
    if foreign:
        raise ValueError(f"{listed(foreign)} {'does' if len(foreign) == 1 else 'do'} not apply to {what}")
    estimator = kind(**{"random_state": seed} | settings)
    is_whole = dataset.classifies and not dataset.large  # a sample may lack a class
    estimator.check_settings([np.unique(y) for y in dataset.rows.y] if is_whole else None)
    return estimator


class TrainingRun:
    """The fits of one job, in order."""

    def __init__(
        self, plan: FitPlan, estimator: Any, checkpoint: Checkpoint, client: Any, notes: Notes, began: float
    ) -> None:
        self.dataset = plan.dataset
        self.dealt = plan.dealt
        self.plan = plan
        self.estimator = estimator
        self.checkpoint = checkpoint
        self.client = client
        self.notes = notes
        self.began = began
        self.sizes_to_come = plan.sizes()
        self.rows = 0
        self.latest: Model | None = None
        self.scores: dict[str, Scores] = {}
        self.scored: tuple[Any, Labelled]

    def finish(self, stem: Path | None) -> Model:
        """If it cannot, the best model so far is saved under a name that starts with `stem`."""
        try:
            model = self._fit_and_score()
            if self.plan.refits:
                fit = self.plan.refit()
                self.notes(f"Training again on all {fit.rows:,} rows.")
                model = self._fit(fit, "second")
            elif self.dealt.splits[0].held:
                self.notes("The held-out rows are too few to be worth training again, so the model does without them.")
            self._note_columns(model)
            return self._recorded(model)
        except KeyboardInterrupt as stop:
            # A finished model of most rows is better than half a model of all.
            partial = self._named(model_of(cast(Fitted, stop.model))) if isinstance(stop, Interrupted) else None
            best = self.latest or partial
            if best is None:
                raise
            self._keep(best, stem, ".interrupted", "The best model so far")
            raise Interrupted(type(self.estimator).from_model(best)) from None
        except ValueError:
            if self.latest and self.dataset.test:  # the fault is the test data's
                self._keep(self._recorded(self.latest), stem, ".unscored", "The model, without a score,")
            raise

    def _fit_and_score(self) -> Model:
        tallied = SplitScores(self.plan)
        for number, split in enumerate(self.plan.splits):
            fit = self.plan.fit_for(split)
            if split.held:
                which = f" (fit {number + 1} of {len(self.plan.splits)})" if self.plan.splits[1:] else ""
                self.notes(f"Training on {fit.rows:,} rows, to score on the others{which}.")
            model = self._fit(fit, f"fold {number}" if number else "first")
            tallied.add(model, split)
            if not number or self.plan.sampled:
                shown = next(iter(self.dealt.held.values())) if self.dealt.held else self.dealt.learned
                self.scored = (type(self.estimator).from_model(model), shown)
        self.scores = tallied.scores()
        if self.dealt.test:
            pieces = chain([self.dealt.test], self.dealt.further_test)
            self.scores = {TEST: score_new_rows(self._recorded(model), pieces, self.notes)}
        return model

    def _fit(self, fit: Fit, name: str) -> Model:
        estimator = clone(self.estimator).set_params(time_limit=self._share_of_time())
        estimator.fit(**fit.arguments, checkpoint=self.checkpoint.part(name), client=self.client)
        self.rows = fit.rows
        self.latest = self._named(model_of(estimator.set_params(time_limit=self.estimator.time_limit)))
        return self.latest

    def _share_of_time(self) -> float | None:
        """A time limit is for all the fits together. They share what is left of it by their rows."""
        size = self.sizes_to_come.pop(0)
        limit = self.estimator.time_limit
        if limit is None:
            return None
        left = max(self.began + limit - perf_counter(), MIN_TIME_LEFT * limit)
        return float(left * size / (size + sum(self.sizes_to_come)))

    def _note_columns(self, model: Model) -> None:
        """Some columns are judged only in training."""
        if model.table:
            left_out = model.table.encoder.left_out
            self.notes(*left_out_sentences({name: left_out[name] for name in self.dealt.used if name in left_out}))
            self.notes(*model.table.encoder.notes)

    def _named(self, model: Model) -> Model:
        return replace(model, head=replace(model.head, targets=self.dataset.targets))

    def _recorded(self, model: Model) -> Model:
        baseline = baseline_of(model.head, self.dataset.rows.y)
        unused = sorted(set(self.dealt.used) - set(needed_columns(model)))
        return TrainingRecord(baseline, self.plan.sketch, self.dealt.group, self.scores, unused).added_to(model)

    def _keep(self, model: Model, stem: Path | None, kind: str, what: str) -> None:
        if stem:
            path = unused_model_path(stem, kind)
            save(model, path)
            self.notes(f"{what} is in {path}.")
