"""Take up a run whose checkpoint began in format 1. Such a run held other rows out, and carries on with those."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from fastmlp.core.arrays import Array, Shape
from fastmlp.data.dataset import Dataset, Labelled
from fastmlp.estimators.image.migration import as_in_format_1
from fastmlp.estimators.image.recipe import ImageRecipe
from fastmlp.estimators.image.training_pictures import TrainingPictures
from fastmlp.estimators.tabular.disk_cache import cache_rows
from fastmlp.evaluation.hashes import row_hashes
from fastmlp.evaluation.sketch import Sketch
from fastmlp.evaluation.splits import RANDOM, Split
from fastmlp.features.encoder import Encoder
from fastmlp.model import Classes, Member, Model, PixelInputs, save
from fastmlp.training.checkpoints import NO_CHECKPOINT, CheckpointRecord, read_records
from fastmlp.training.facts import Facts
from fastmlp.training.migration import BEGAN_IN_FORMAT_1
from fastmlp.workflow.fits import WORTH_A_REFIT, Fit, FitPlan, FitsInMemory
from fastmlp.workflow.holding import OFF, HoldOut, hold_out
from fastmlp.workflow.notes import Notes
from fastmlp.workflow.resuming import DATA, checkpoint_path, checkpoints_of

HELD_OUT_EVERY = 5
MIN_DISTINCT_ROWS = 10


class EarlierRun(NamedTuple):
    stem: Path
    path: Path
    facts: Facts  # but for the data
    records: dict[str, CheckpointRecord]

    def plan(self, dataset: Dataset, estimator: BaseEstimator, seed: int, notes: Notes) -> FitPlan | None:
        """The fits that carry it on, if its rows can still be had."""
        dealt = hold_out(dataset, time=OFF, group=OFF, seed=seed)
        if not dataset.test:
            held = _held_out(_contents(dataset), dataset.rows.y[0] if dataset.classifies else None, seed)
            split = Split(np.flatnonzero(~held), {RANDOM: np.flatnonzero(held)} if held.any() else {})
            dealt = replace(dealt, splits=[split])
        plan = (
            EarlierDiskPlan(dataset, dealt, estimator) if dataset.large else FitsInMemory(dataset, dealt, False, False)
        )
        if checkpoint_path(self.stem, self.facts | {DATA: plan.digest}) != self.path:
            self._give_up(dataset, notes)
            return None
        notes(*dealt.notes, "An earlier fastmlp began this run, so it keeps that version's recipes and held-out rows.")
        return plan

    def _give_up(self, dataset: Dataset, notes: Notes) -> None:
        """Its file stays. That knows the data only by a digest, so the two causes cannot be told apart."""
        notes(
            f"Training starts again. {self.path} is from an earlier fastmlp, and the rows are no longer as it read "
            "them: the data has changed, or this version reads more from it."
        )
        model = None if dataset.table else _picture_model(self.records, dataset)
        if model is None:
            notes("Its networks cannot read the rows as they are now. The version that wrote it can finish that run.")
            return
        path = self.path.with_suffix(".interrupted.safetensors")
        save(model, path)
        notes(f"Its model so far is in {path}.")


def earlier_run(stem: Path | None, facts: Facts) -> EarlierRun | None:
    """The newest with these settings, whatever its data."""
    if stem is None:
        return None
    for path in checkpoints_of(stem):
        with suppress(ValueError, OSError):
            records = read_records(path, facts, unchecked=[DATA])
            if BEGAN_IN_FORMAT_1 in records:
                return EarlierRun(stem, path, facts, records)
    return None


class EarlierDiskPlan(FitPlan):
    """All the rows in one file, and last those that a model cannot tell from a held-out one."""

    def __init__(self, dataset: Dataset, dealt: HoldOut, estimator: BaseEstimator) -> None:
        super().__init__(dataset, dealt, by_time=False, by_group=False)
        self.encoder = Encoder.fit(dealt.learned.X.columns)
        self.twins = self._hashes(dealt.held[RANDOM]) if RANDOM in dealt.held else np.empty(0, np.uint64)
        self.sketch = Sketch()
        self.learned = 0
        self.whole = cache_rows(estimator, dealt.learned, self._pieces, supervised=False)
        self.digest = self.whole.digest()
        self.refits = self.learned < (1 - WORTH_A_REFIT) * self.whole.size

    def _hashes(self, rows: Labelled) -> Array:
        z, flags, places, *_ = self.encoder.encode(rows.X)
        return row_hashes(np.column_stack([z + 0.0, flags, places]), [])  # adding 0 turns −0 into 0

    def _pieces(self) -> Iterator[Labelled]:
        assert self.dataset.large
        for held in (False, True) if len(self.twins) else (False,):
            for piece in self.dataset.large(self.dealt.used, lambda sentence: None):
                rows = piece.take(np.flatnonzero(np.isin(self._hashes(piece), self.twins) == held))
                self.sketch.add(row_hashes(rows.X, self.dealt.used))
                if not held:
                    self.learned += len(rows) if rows.weights is None else int(np.count_nonzero(rows.weights))
                yield rows

    def fit_for(self, split: Split) -> Fit:
        first = slice(self.learned)
        cached = replace(self.whole, rows=self.whole.rows.take(first), records=self.whole.records[first])
        return Fit({"X": cached, "y": None}, self.learned)

    def refit(self) -> Fit:
        return Fit({"X": self.whole, "y": None}, self.whole.size)

    def repeated(self, split: Split, used: list[str]) -> Array:
        return np.zeros(len(split.held[RANDOM]), bool)


def _contents(dataset: Dataset) -> Array:
    """All that the model saw of each row."""
    X = dataset.rows.X
    if dataset.table is None:
        return np.ascontiguousarray(X).reshape(len(X), -1)
    with suppress(ValueError):
        return np.column_stack([X.find(name).values for name in Encoder.fit(X.columns).used])
    return np.zeros((X.rows, 1))  # format 1 had no use for any of these columns, so its run was on other data


def _held_out(contents: Array, classes: Array | None, seed: int) -> Array:
    """A mask of a fifth of the distinct rows, class by class, with all their repetitions."""
    as_bytes = contents.view(f"V{contents[0].nbytes}").ravel()
    _, firsts, groups = np.unique(as_bytes, return_index=True, return_inverse=True)
    if len(firsts) < MIN_DISTINCT_ROWS:
        return np.zeros(len(contents), bool)
    order = np.random.default_rng(seed).permutation(len(firsts))
    chosen = np.arange(len(order)) % HELD_OUT_EVERY == 1
    if classes is not None:
        codes = np.unique(classes, return_inverse=True)[1][firsts]
        order = order[np.argsort(codes[order], kind="stable")]
        chosen &= np.diff(codes[order], prepend=-1) == 0  # never a class's first row
    return np.isin(groups, order[chosen])


def _picture_model(records: dict[str, CheckpointRecord], dataset: Dataset) -> Model | None:
    """The first fit's network. Its pictures were of these, but maybe of another size, which its weights imply."""
    run = records.get("/first/network")
    if run is None:
        return None
    stored = records["/first/recipe"].value
    recipe = ImageRecipe(stored["hidden"], 1.0, 1, 1, stored["activation"], stored["loss"])
    pictures = TrainingPictures.checked(dataset.rows.X, dataset.rows.y[0], None)
    variables = run.arrays["variables"]
    widths = [*recipe.hidden, len(pictures.classes)]
    after_inputs = widths[0] + sum((inputs + 1) * outputs for inputs, outputs in pairwise(widths))
    inputs, remainder = divmod(len(variables) - after_inputs, widths[0])
    shape = _likeliest_shape(inputs, pictures.spec.shape)
    if remainder or shape is None:
        return None
    pictures, _ = as_in_format_1(pictures, replace(recipe, distortion=0.0), NO_CHECKPOINT)
    spec = replace(pictures.spec, shape=shape)
    net = replace(pictures, spec=spec).network(recipe, seed=0)
    net.variables = variables
    return Model(PixelInputs(spec), [Member([net])], Classes([pictures.classes], normalize=True), "ImageClassifier")


def _likeliest_shape(values: int, like: Shape) -> Shape | None:
    """With so many values, the channels of `like`, and its proportions to within the rounding of the sides."""
    pixels, remainder = divmod(values, math.prod(like[2:]))
    height = math.sqrt(max(pixels, 0) * like[0] / like[1])
    fitting = [side for side in (round(height), math.floor(height), math.ceil(height)) if side and not pixels % side]
    return (fitting[0], pixels // fitting[0], *like[2:]) if fitting and not remainder else None
