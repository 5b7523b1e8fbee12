"""A run's progress by the clock, for a time limit."""

import time
from typing import Any

import numpy as np

from fastmlp.formulas.namespace import Numbers


class Clock:
    """What is left of the schedules is spread over what is left of the time.

    So time that goes to anything but steps, such as compiling or validation, skips no part of them.
    """

    def __init__(self, seconds: float = 0.0, progress: float = 0.0) -> None:
        self.began = time.monotonic() - seconds
        self.progress = progress

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began

    def progress_after(self, seconds: Numbers, seconds_left: float) -> Numbers:
        """After so many more seconds of steps."""
        share = np.minimum(seconds / max(seconds_left, 1e-9), 1)
        return self.progress + (1 - self.progress) * share

    def __reduce__(self) -> tuple[Any, ...]:
        return Clock, (self.seconds, self.progress)  # another process counts from another moment
