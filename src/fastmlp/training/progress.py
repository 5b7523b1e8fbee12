"""A progress bar that appears only once a run has proved to be long."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 2.0  # seconds


class ProgressBar:
    """`wanted=None` shows it on a terminal or in a notebook, and nowhere else."""

    def __init__(self, wanted: bool | None) -> None:
        self.wanted, self.began = wanted, time.monotonic()
        self.display: Progress | None = None

    def update(self, fraction: float, label: str, *figures: float) -> None:
        """`label` is formatted with `figures` only if the bar is shown."""
        if self.wanted is None and time.monotonic() - self.began > PATIENCE:
            self.wanted = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        if self.wanted:
            self.display = self.display or _start_display()
            self.display.update(self.display.task_ids[0], completed=fraction, description=label.format(*figures))

    def close(self) -> None:
        if self.display:
            self.display.stop()


def _start_display() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    # Results on stdout must stay on stdout.
    display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4)
    display.add_task("", total=1)
    display.start()
    return display
