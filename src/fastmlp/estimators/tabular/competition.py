"""Fit an ensemble: try every member on a few folds, finish the useful ones, and blend them."""

import math
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np

from fastmlp.engines.contract import Array, Examples, Inputs
from fastmlp.estimators.tabular import blending
from fastmlp.estimators.tabular.ensemble import Group
from fastmlp.estimators.tabular.member_training import fit_network
from fastmlp.estimators.tabular.presets import Member, Preset
from fastmlp.features.bins import fit_bins
from fastmlp.features.encoder import Encoded
from fastmlp.network import Network
from fastmlp.training.progress import ProgressBar

ENOUGH_TO_JUDGE = 1000  # held-out rows
MOST_HELD_OUT, MOST_ROWS_FOR_ALL_FOLDS = 25_000, 200_000
MOST_BIN_VALUES = 2**27  # rows × bins, so that large tables get fewer bins and not more memory


@dataclass
class Entry:
    """A member, and what it has learned and answered so far."""

    member: Member
    group: Group
    answers: list[Array] = field(default_factory=list)


@dataclass
class Competition:
    """`Y` holds class indices, or one row of targets for each row."""

    encoded: Encoded
    Y: Array
    weights: Array | None
    preset: Preset
    seed: int
    threads: int
    bar: ProgressBar

    def run(self) -> list[Group]:
        folds, entries = self._folds(), [self._entry(member) for member in self.preset.members]
        heats = min(len(folds), math.ceil(ENOUGH_TO_JUDGE / len(folds[0])))
        self.due, self.done = len(entries) * heats + self.preset.finalists * (len(folds) - heats), 0
        self._train(entries, folds[:heats], 0)
        if heats < len(folds):
            shares = self._shares(entries, folds[:heats])
            entries = [
                entries[place] for place in np.argsort(-shares, kind="stable")[: self.preset.finalists] if shares[place]
            ]
            self.due = self.done + len(entries) * (len(folds) - heats)
            self._train(entries, folds[heats:], heats)
        shares = self._shares(entries, folds)
        return [entry.group._replace(share=float(share)) for entry, share in zip(entries, shares, strict=True) if share]

    def _folds(self) -> list[Array]:
        """The rows that each network holds out. Dealt in order of target, so that each fold is like the whole."""
        rows, rng = len(self.Y), np.random.default_rng(self.seed)
        count = min(rows, max(self.preset.folds, rows // MOST_HELD_OUT))
        wanted = min(
            self.preset.trained_folds, count, max(2, self.preset.trained_folds * MOST_ROWS_FOR_ALL_FOLDS // rows)
        )
        order = np.lexsort((rng.random(rows), self.Y.reshape(rows, -1)[:, 0]))
        # Shuffled within each deal, or one fold would always get the smallest target.
        places = rng.permuted(np.tile(np.arange(count), (-(-rows // count), 1)), axis=1).ravel()[:rows]
        return [np.sort(order[places == fold]) for fold in range(wanted)]

    def _entry(self, member: Member) -> Entry:
        bins = fit_bins(self.encoded.z, member.binnings, min(member.most_bins, MOST_BIN_VALUES // len(self.Y)))
        if self.Y.ndim == 1:
            return Entry(member, Group(bins, [], np.ones(self.Y.max() + 1), np.zeros(self.Y.max() + 1)))
        mean, spread = self.Y.mean(axis=0), self.Y.std(axis=0)
        # Under a logarithm, a target that varies little about its mean would hardly vary at all.
        if member.log_link and self.Y.min() >= 0 and (spread > 0.02 * mean).all():
            return Entry(replace(member, loss="poisson"), Group(bins, [], mean, np.zeros_like(mean)))
        return Entry(replace(member, loss="quadratic"), Group(bins, [], spread, mean))

    def _train(self, entries: Sequence[Entry], folds: Sequence[Array], first: int) -> None:
        """One network to a thread. Only as many members' inputs are in memory as the threads need."""
        stop, waiting = threading.Event(), []
        with ThreadPoolExecutor(self.threads) as pool:
            try:
                for entry, X, Y in self._with_examples(entries):
                    for number, held in enumerate(folds, first):
                        waiting.append((entry, pool.submit(self._fit_fold, entry, X, Y, held, number, stop)))
                    while len(waiting) > self.threads:
                        self._collect(*waiting.pop(0))
                for each in waiting:
                    self._collect(*each)
            finally:
                stop.set()

    def _with_examples(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, Inputs, Array]]:
        for entry in entries:
            group = entry.group
            Y = self.Y if self.Y.ndim == 1 else (self.Y - group.offset) / np.where(group.scale > 0, group.scale, 1)
            yield entry, self.encoded.inputs(group.bins), Y if Y.ndim == 1 else Y.astype(np.float32)

    def _fit_fold(
        self, entry: Entry, X: Inputs, Y: Array, held: Array, number: int, stop: threading.Event
    ) -> tuple[Network, Array]:
        validation = Examples(X[held], Y[held], None if self.weights is None else self.weights[held])
        seed = np.random.default_rng([self.seed, number]).integers(2**31).item()
        data = Examples(X, Y, self.weights)
        net = fit_network(
            entry.member, data, held, validation, len(entry.group.scale), self.preset.most_work, seed, stop
        )
        return net, entry.group.answer(net, validation.X, threads=1)

    def _collect(self, entry: Entry, task: Future[tuple[Network, Array]]) -> None:
        net, answers = task.result()
        entry.group.networks.append(net)
        entry.answers.append(answers)
        self.done += 1
        self.bar.update(self.done / self.due, "network {}", self.done)

    def _shares(self, entries: Sequence[Entry], folds: Sequence[Array]) -> Array:
        rows = np.concatenate(folds)
        evidences = [blending.evidence(np.vstack(entry.answers), self.Y[rows]) for entry in entries]
        return blending.shares(evidences, self.Y.ndim == 1, None if self.weights is None else self.weights[rows])
