"""Fit an ensemble: try every recipe on a few folds, finish the useful ones, and blend them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, cycle, islice
from time import monotonic
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.estimators.tabular import blending
from fastmlp.estimators.tabular.executors import Executor
from fastmlp.estimators.tabular.folds import NO_FOLD, TRIAL, EnsembleGoal
from fastmlp.estimators.tabular.member_training import NetworkTask, Trained
from fastmlp.estimators.tabular.presets import TableRecipe
from fastmlp.estimators.tabular.rows import joined
from fastmlp.features.encoder import Encoded
from fastmlp.model import Member
from fastmlp.network import Network
from fastmlp.training import Checkpoint, History, ProgressBar

MAX_OUT_OF_FOLD = 50_000  # rows that are handed on
FIRST_ROUND_SHARE = 0.4  # of a time limit
SPARE_SHARE = 0.04  # of it, too little to begin on another recipe
MAX_BLENDED = 5  # recipes, however much time there is, unless the preset has more finalists


@dataclass(eq=False)
class TriedRecipe:
    """A recipe, and its networks so far, by fold."""

    number: int
    recipe: TableRecipe
    member: Member
    trained: dict[int, Trained] = field(default_factory=dict)


class OutOfFold(NamedTuple):
    """Rows, and the blend's answers from networks that had not learned them."""

    encoded: Encoded
    answers: Array  # numbers, or the probability of the true class
    truth: Array
    weights: Array | None
    ranks: Array | None  # where groups or time govern the folds


class Ensemble(NamedTuple):
    members: list[Member]
    history: History  # of the first network of the largest member
    out_of_fold: OutOfFold


class TimeLimit(NamedTuple):
    deadline: float  # on the monotonic clock
    spare_recipes: Sequence[TableRecipe]  # to try in turn while there is time


class ModelSelection:
    def __init__(
        self,
        executor: Executor,
        goal: EnsembleGoal,
        device: str,
        bar: ProgressBar,
        checkpoint: Checkpoint,
        limit: TimeLimit | None,
    ) -> None:
        self.executor = executor
        self.goal = goal
        self.device = device
        self.bar = bar
        self.checkpoint = checkpoint
        self.limit = limit
        self.began = monotonic()
        self.numbers = count()
        self.candidates: list[TriedRecipe] = []
        self.unfinished: list[tuple[TriedRecipe, NetworkTask]] = []
        self.truths: dict[int, tuple[Array, Array | None]] = {}
        self.done = 0
        self.due = 0

    def run(self) -> Ensemble:
        preset = self.goal.preset
        try:
            first, final = self.executor.ask("rounds")()
            self.spread = self.executor.ask("target_spread")()
            self.truths = {fold: self.executor.ask("truth", fold)() for fold in [*first, *final]}
            self.candidates = self._entered(preset.recipes)
            self.due = len(self.candidates) * len(first) + preset.finalists * len(final)
            self._train(self.candidates, first, FIRST_ROUND_SHARE if final else 1)
            finalists = self._finalists(from_scratch=first == [TRIAL]) if final else self.candidates
            self.candidates += [each for each in finalists if not each.trained]
            self.due = self.done + len(finalists) * len(final)
            self._train(finalists, final, 1)
            self.candidates = finalists
            folds = list(self.candidates[0].trained)
            if preset.is_linear:
                self._train(self.candidates, [NO_FOLD], 1)
            elif self.limit:
                self._use_spare_time(self.limit, folds)
            return self._ensemble(self.candidates, folds)
        finally:
            self.executor.close()

    def so_far(self) -> Ensemble | None:
        """After Ctrl-C: the blend of what there is, judged on the one fold that most candidates have."""
        for candidate, task in self.unfinished:
            trained = self.executor.left_over(task)
            if trained and (trained.finished or not candidate.trained):
                candidate.trained[task.fold] = trained
        if not any(candidate.trained for candidate in self.candidates):
            return None
        fold = max(self.truths, key=lambda fold: sum(fold in each.trained for each in self.candidates))
        return self._ensemble([each for each in self.candidates if fold in each.trained], [fold])

    def _entered(self, recipes: Sequence[TableRecipe]) -> list[TriedRecipe]:
        asked = [self.executor.ask("member_for", recipe) for recipe in recipes if self.goal.suits(recipe)]
        return [TriedRecipe(next(self.numbers), *wait()) for wait in asked]

    def _best(self, candidates: Sequence[TriedRecipe], most: int) -> list[TriedRecipe]:
        shares = self._shares(candidates, list(candidates[0].trained))
        return [candidates[place] for place in np.argsort(-shares, kind="stable")[:most] if shares[place]]

    def _finalists(self, from_scratch: bool) -> list[TriedRecipe]:
        preset = self.goal.preset
        if not from_scratch:
            return self._best(self.candidates, preset.finalists)
        # An even number, so that two cores both have work.
        wanted = 1 if preset.is_linear else -(-preset.finalists // 2) * 2
        chosen = islice(cycle(self._best(self.candidates, wanted)), wanted)
        return [TriedRecipe(next(self.numbers), each.recipe, each.member) for each in chosen]

    def _use_spare_time(self, limit: TimeLimit, folds: list[int]) -> None:
        """Further recipes challenge the finalists. The last are hurried, to end on time."""
        recipes = cycle(filter(self.goal.suits, limit.spare_recipes))
        at_once = -(-self.executor.slots // len(folds))
        while limit.spare_recipes and self._seconds_left() > SPARE_SHARE * (limit.deadline - self.began):
            challengers = self._entered(list(islice(recipes, at_once)))
            self.candidates += challengers
            self._train(challengers, folds, 1)
            self.candidates = self._best(self.candidates, max(MAX_BLENDED, self.goal.preset.finalists))

    def _seconds_left(self) -> float:
        return self.limit.deadline - monotonic() if self.limit else math.inf

    def _train(self, candidates: Sequence[TriedRecipe], folds: Sequence[int], time_share: float) -> None:
        waves = max(1, math.ceil(len(candidates) * len(folds) / self.executor.slots))
        seconds = time_share * self._seconds_left() / waves if self.limit else None
        self.unfinished = [(each, self._task(each, fold, seconds)) for each in candidates for fold in folds]
        slots = [self.checkpoint.part(f"{candidate.number}.{task.fold}") for candidate, task in self.unfinished]
        pending = [
            task.recalled(slot.get()) or self.executor.train(task, slot)
            for (_, task), slot in zip(self.unfinished, slots, strict=True)
        ]
        for outcome, slot in zip(pending, slots, strict=True):
            trained = outcome() if callable(outcome) else outcome
            if trained is None or not trained.finished:
                raise KeyboardInterrupt
            trained.keep_in(slot)
            candidate, task = self.unfinished.pop(0)
            candidate.trained[task.fold] = trained
            self.done += 1
            self.bar.update(self._progress(), "network {}", self.done)
        self.executor.forget()

    def _progress(self) -> float:
        if self.limit:
            return min(1, (monotonic() - self.began) / max(1e-9, self.limit.deadline - self.began))
        return min(1, self.done / self.due)

    def _task(self, candidate: TriedRecipe, fold: int, seconds: float | None) -> NetworkTask:
        seed = np.random.default_rng([self.goal.seed, candidate.number, abs(fold - TRIAL)]).integers(2**31).item()
        outputs = self.goal.traits.classes or len(self.spread)
        return NetworkTask(candidate.recipe, candidate.member, outputs, fold, seed, self.device, seconds)

    def _shares(self, candidates: Sequence[TriedRecipe], folds: Sequence[int]) -> Array:
        truths, weights = zip(*(self.truths[fold] for fold in folds), strict=True)
        smallest = self.goal.traits.smallest
        sizes = None if smallest is None else np.maximum(np.vstack(truths), smallest) / self.spread
        return blending.shares(
            [_predictions(candidate, folds) for candidate in candidates],
            bool(self.goal.traits.classes),
            None if weights[0] is None else np.concatenate(weights),
            sizes,
        )

    def _ensemble(self, candidates: Sequence[TriedRecipe], folds: Sequence[int]) -> Ensemble:
        shares = self._shares(candidates, folds)
        held = self._out_of_fold(candidates, shares, folds)
        members = [
            candidate.member._replace(networks=self._networks(candidate), share=float(share))
            for candidate, share in zip(candidates, shares, strict=True)
            if share
        ]
        if self.goal.traits.are_counts:
            members, held = _adding_up(members, held)
        return Ensemble(members, candidates[int(shares.argmax())].trained[folds[0]].history, held)

    def _networks(self, candidate: TriedRecipe) -> list[Network]:
        """Where time governs the folds, the first network has not learned the latest rows: it only chose the recipe."""
        if NO_FOLD in candidate.trained:
            return [candidate.trained[NO_FOLD].net]
        networks = [each.net for each in candidate.trained.values()]
        return networks[1:] if self.goal.by_time and len(networks) > 1 else networks

    def _out_of_fold(self, candidates: Sequence[TriedRecipe], shares: Array, folds: Sequence[int]) -> OutOfFold:
        folds = folds[: MAX_OUT_OF_FOLD // len(self.truths[folds[0]][0]) + 1]
        rows = joined(*(self.executor.ask("validation_rows", fold)() for fold in folds))
        blend = np.tensordot(shares, [_predictions(candidate, folds) for candidate in candidates], axes=1)
        (truth,) = rows.targets
        answers = blend if self.goal.traits.classes else truth + blend * self.spread
        return OutOfFold(rows.encoded, answers, truth, rows.weights, rows.ranks if self.goal.is_governed else None)


def _predictions(candidate: TriedRecipe, folds: Sequence[int]) -> Array:
    return np.vstack([candidate.trained[fold].out_of_fold for fold in folds])


def _adding_up(members: list[Member], held: OutOfFold) -> tuple[list[Member], OutOfFold]:
    """Counts are scaled so that the out-of-fold predictions, which are never negative, have the true total."""
    predicted = np.average(np.maximum(held.answers, 0), axis=0, weights=held.weights)
    true = np.average(held.truth, axis=0, weights=held.weights)
    factors = np.divide(true, predicted, out=np.ones_like(true), where=predicted > 0).clip(0.5, 2)
    scaled = [member._replace(scale=member.scale * factors, offset=member.offset * factors) for member in members]
    return scaled, held._replace(answers=held.answers * factors)
