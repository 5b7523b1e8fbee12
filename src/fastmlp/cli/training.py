"""`train`."""

import json
import time
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.base import clone

import fastmlp
from fastmlp.cli import picture_jobs, table_jobs
from fastmlp.cli.jobs import Job, Labelled, TableOptions
from fastmlp.cli.output import check_output, model_stem, printable, say, unused_model_path
from fastmlp.cli.resuming import resuming
from fastmlp.cli.scoring import Tally, answers, in_words, trivial_answers
from fastmlp.cli.sides import Side, Sides, sides_of
from fastmlp.cluster.connection import connected
from fastmlp.data.pictures.pixel_tables import as_pictures
from fastmlp.data.pictures.sets import holds_pictures
from fastmlp.data.tables import is_large
from fastmlp.engines import check_device
from fastmlp.training.checkpoints import Checkpoint, Facts

OPTION_NAMES = {"random_state": "seed", "targets": "target"}


class Request(NamedTuple):
    data: str
    test: str | None
    output: Path | None
    options: TableOptions
    settings: dict[str, Any]  # the estimator's
    resume: bool
    plots: Path | None
    scheduler: str | None
    as_json: bool


def train(request: Request) -> None:
    stem = model_stem(request.data, request.output)
    check_output(request.output or unused_model_path(stem), filter(None, [request.data, request.test]))
    check_device(request.settings["device"])
    if request.plots:
        from fastmlp.cli import plotting

        plotting.check(request.plots)
    with connected(request.scheduler) as client:
        job, began = _job(request), time.perf_counter()
        sides = sides_of(job, request.settings["random_state"])
        with resuming(stem, _facts(request, job, sides), request.resume) as checkpoint:
            run = Run(job, sides, stem, checkpoint, client)
            run.fit_and_score()
            path = request.output or unused_model_path(stem)  # only now, as another run may have taken a name
            fastmlp.save(run.model, path)
    _report(run, path, time.perf_counter() - began, request.as_json)
    if request.plots:
        written = plotting.write_plots(request.plots, *run.judged)
        say(f"Wrote {len(written)} plots into {request.plots}" + " (before the refit)." * bool(sides.second))


class Run:
    def __init__(self, job: Job, sides: Sides, stem: Path, checkpoint: Checkpoint, client: Any) -> None:
        self.job, self.sides, self.stem, self.checkpoint, self.client = job, sides, stem, checkpoint, client
        self.model: Any = None
        self.scores: dict[str, Any] = {"test": None, "baseline": None}

    def fit_and_score(self) -> None:
        first, second = self.sides.first, self.sides.second
        try:
            if self.sides.scored_on and not self.job.test:
                say(f"Training on {first.rows:,} rows, to score on the others.")
            self.model = self._fit(first, "first")
            self.judged: tuple[Any, Labelled] = self.model, self._score()
            if second:
                say(f"Training again on all {second.rows:,} rows.")
                self.model = self._fit(second, "second")
        except KeyboardInterrupt as stop:
            # A finished model of most rows is better than half a model of all.
            if best := self.model or getattr(stop, "model", None):
                fastmlp.save(self._named(best), path := unused_model_path(self.stem, ".interrupted"))
                say(f"The best model so far is in {path}.")
            raise

    def _fit(self, side: Side, name: str) -> Any:
        model = clone(self.job.model).fit(*side.arguments, checkpoint=self.checkpoint.part(name), client=self.client)
        return self._named(model)

    def _named(self, model: Any) -> Any:
        if self.job.targets:
            model.target_names_ = self.job.targets
        return model

    def _score(self) -> Labelled:
        """Returns rows to draw the model on."""
        if not self.sides.scored_on:
            return self.sides.learned
        own, trivial, shown = Tally(self.model), Tally(self.model), None
        for data in self.sides.scored_on():
            own.add(answers(self.model, data.X), data)
            trivial.add(trivial_answers(self.model, self.sides.learned, data.rows), data)
            shown = shown or data
        self.scores = {"test": own.scores(), "baseline": trivial.scores()}
        return shown or self.sides.learned


def _job(request: Request) -> Job:
    data, test, _, options, settings, *_ = request
    as_table = options.drop or options.weight or options.task or len(options.targets) > 1
    if holds_pictures(data):
        job = picture_jobs.from_set(data, test, options, settings)
        if as_table or options.targets:
            raise ValueError(f"--target, --drop, --weight and --task are for tables, but {data} holds pictures")
        return job
    large, target = is_large(data), next(iter(options.targets), None)
    table = table_jobs.table_or_sample(data, options, large)
    if pictures := not as_table and as_pictures(table, target):
        return picture_jobs.from_table(table, *pictures, data if large else None, test, options, settings)
    return table_jobs.from_table(table, data if large else None, test, options, settings)


def _facts(request: Request, job: Job, sides: Sides) -> Facts:
    chosen = request.settings | {"targets": ", ".join(job.targets) or None, "test": "given" if job.test else None}
    facts = {f"--{OPTION_NAMES.get(name, name).replace('_', '-')}": str(value) for name, value in chosen.items()}
    return facts | {"the model": type(job.model).__name__, "training data": sides.digest}


def _report(run: Run, path: Path, seconds: float, as_json: bool) -> None:
    if as_json:
        rows = (run.sides.second or run.sides.first).rows
        print(json.dumps({"model": str(path), "rows": rows, "seconds": seconds} | run.scores))
        return
    print(f"Trained {_summary(run.model)} in {seconds:.1f} s")
    if scores := run.scores["test"]:
        print(f"On {scores['rows']:,} {'test' if run.job.test else 'held-out'} rows: {in_words(scores)}")
        trivial = "commonest class" if run.job.classifies else "mean"
        print(f"Always answering the {trivial}: {in_words(run.scores['baseline'])}")
    else:
        print("Too few different rows to hold some out for a score")
    print(f"Saved {printable(path)}")


def _summary(model: Any) -> str:
    networks = model.to_parts().networks
    size = f"({sum(net.n_parameters for net in networks):,} parameters)"
    if not isinstance(model, fastmlp.ImageClassifier):
        return f"a blend of {len(networks)} networks {size}"
    sizes = "-".join(map(str, model.network_.sizes))
    return f"{sizes} {size} for {len(model.history_.loss)} epochs, with distortion {model.distortion_:g},"
