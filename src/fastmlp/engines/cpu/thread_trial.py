"""A small step gains from threads only if their cores share a cache, so both ways are timed as training goes on."""

import math
import time
from collections.abc import Callable

from fastmlp.engines.work import LIKELY_PARALLEL

TRIAL_WORK = 4e7  # each way is timed on this much,
TRIAL_SPACING = 100  # and again after so many times as long
WAKING_SECONDS = 2e-4
MAX_SHARE = 0.85  # of one thread's time, which the trial overstates: its cache has just been emptied by the others
TIMINGS = 3  # on all threads, which warms their caches, then on one, then on all


class ThreadTrial:
    def __init__(self) -> None:
        self.verdict: bool | None = None
        self.paces: list[float] = []
        self.next_time = 0.0

    def threads_pay(self, work: int) -> bool:
        return work >= LIKELY_PARALLEL if self.verdict is None else self.verdict

    def run(self, take: Callable[[int, int, int], None], steps: int, work: int, threads: int) -> int:
        """Time `take(start, stop, threads)`, if a trial is due. Returns how many steps were taken.

        A trial takes the first steps of a long call, or the whole of three short ones.
        """
        if work * steps < TRIAL_WORK or time.perf_counter() < self.next_time:
            return 0
        length = max(2, math.ceil(TRIAL_WORK / work))
        waking = WAKING_SECONDS
        if steps < 2 * TIMINGS * length:
            length = steps
            waking = 0.0
        start = 0
        while start < steps and len(self.paces) < TIMINGS:
            alone = len(self.paces) == 1
            began = time.perf_counter()
            take(start, start + length, 1 if alone else threads)
            seconds = time.perf_counter() - began - (0.0 if alone else waking)
            self.paces.append(seconds / length)
            start += length
        if len(self.paces) == TIMINGS:
            _, pace_alone, pace_together = self.paces
            self.verdict = pace_together < MAX_SHARE * pace_alone
            self.paces = []
            self.next_time = time.perf_counter() + TRIAL_SPACING * pace_alone * length
        return start
