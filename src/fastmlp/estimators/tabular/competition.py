"""Fit an ensemble: try every member on a few folds, finish the useful ones, and blend them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.estimators.tabular import blending
from fastmlp.estimators.tabular.ensemble import Group
from fastmlp.estimators.tabular.folds import TRIAL
from fastmlp.estimators.tabular.member_training import Task, Trained
from fastmlp.estimators.tabular.places import Threads, Workers
from fastmlp.estimators.tabular.presets import Member, Preset
from fastmlp.training.checkpoints import Checkpoint
from fastmlp.training.history import History
from fastmlp.training.progress import ProgressBar


@dataclass
class Entry:
    """A member, and its networks so far, fold by fold."""

    number: int
    member: Member
    group: Group
    trained: list[Trained] = field(default_factory=list)


class Blend(NamedTuple):
    groups: list[Group]
    history: History  # of the first network of the largest group


@dataclass
class Competition:
    place: Threads | Workers
    preset: Preset
    classifies: bool
    seed: int
    device: str
    bar: ProgressBar
    checkpoint: Checkpoint

    def __post_init__(self) -> None:
        self.entries: list[Entry] = []
        self.unfinished: list[tuple[Entry, Task]] = []
        self.done = self.due = 0

    def run(self) -> Blend:
        try:
            heats, finals = self.place.ask("plan")()
            asked = [self.place.ask("group_for", member) for member in self.preset.members]
            self.entries = [Entry(number, *wait()) for number, wait in enumerate(asked)]
            self.due = len(self.entries) * len(heats) + self.preset.finalists * len(finals)
            self._train(self.entries, heats)
            finalists = self._finalists(from_scratch=heats == [TRIAL]) if finals else self.entries
            self.due = self.done + len(finalists) * len(finals)
            self._train(finalists, finals)
            return self._blend(finalists)
        finally:
            self.place.close()

    def so_far(self) -> Blend | None:
        """After Ctrl-C: the blend of what there is, judged on the first fold, which all entries share."""
        for entry, task in self.unfinished:
            trained = self.place.left_over(task)
            if trained and (trained.finished if entry.trained else task.fold in (TRIAL, 0)):
                entry.trained.append(trained)
        started = [entry for entry in self.entries if entry.trained]
        return self._blend(started, folds=1) if started else None

    def _finalists(self, from_scratch: bool) -> list[Entry]:
        shares = self._shares(self.entries)
        ranked = [self.entries[place] for place in np.argsort(-shares, kind="stable") if shares[place]]
        if not from_scratch:
            return ranked[: self.preset.finalists]
        # An even number, so that two cores both have work.
        again = enumerate(islice(cycle(ranked), -(-self.preset.finalists // 2) * 2), len(self.entries))
        fresh = [Entry(number, entry.member, entry.group) for number, entry in again]
        self.entries += fresh
        return fresh

    def _train(self, entries: Sequence[Entry], folds: Sequence[int]) -> None:
        self.unfinished = [(entry, self._task(entry, fold)) for entry in entries for fold in folds]
        slots = [self.checkpoint.part(f"{entry.number}.{task.fold}") for entry, task in self.unfinished]
        pending = [
            task.recalled(slot.get()) or self.place.train(task, slot)
            for (_, task), slot in zip(self.unfinished, slots, strict=True)
        ]
        for outcome, slot in zip(pending, slots, strict=True):
            trained = outcome() if callable(outcome) else outcome
            if not trained.finished:
                raise KeyboardInterrupt
            trained.keep_in(slot)
            self.unfinished.pop(0)[0].trained.append(trained)
            self.done += 1
            self.bar.update(self.done / self.due, "network {}", self.done)

    def _task(self, entry: Entry, fold: int) -> Task:
        seed = np.random.default_rng([self.seed, entry.number, fold - TRIAL]).integers(2**31).item()
        return Task(entry.member, entry.group, fold, seed, self.device)

    def _shares(self, entries: Sequence[Entry], folds: int | None = None) -> Array:
        evidences = [np.vstack([each.evidence for each in entry.trained[:folds]]) for entry in entries]
        weights = [each.weights for each in entries[0].trained[:folds] if each.weights is not None]
        return blending.shares(evidences, self.classifies, np.concatenate(weights) if weights else None)

    def _blend(self, entries: Sequence[Entry], folds: int | None = None) -> Blend:
        shares = self._shares(entries, folds)
        groups = [
            entry.group._replace(networks=[each.net for each in entry.trained], share=float(share))
            for entry, share in zip(entries, shares, strict=True)
            if share
        ]
        return Blend(groups, entries[int(shares.argmax())].trained[0].history)
