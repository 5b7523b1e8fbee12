"""A run's progress by the clock, for a time limit."""

import time
from typing import Any

from fastmlp.formulas.namespace import Numbers


class Clock:
    """The schedules begin after the first step, so that reading rows and compiling skip no part of them."""

    def __init__(self, seconds: float = 0.0, first_step: float | None = None) -> None:
        self.began = time.monotonic() - seconds
        self.first_step = first_step  # the seconds at its end

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def progress(self, limit: float, ahead: Numbers = 0.0) -> Numbers:
        """Now, or so many seconds `ahead`. Past the limit it is above 1."""
        if self.first_step is None or self.first_step >= limit:
            return 0.0
        return (self.seconds + ahead - self.first_step) / (limit - self.first_step)

    def __reduce__(self) -> tuple[Any, ...]:
        return Clock, (self.seconds, self.first_step)  # another process counts from another moment
