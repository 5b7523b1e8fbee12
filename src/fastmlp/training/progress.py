"""A progress bar that appears only once a run has proved to be long."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE = 2.0  # seconds


class ProgressBar:
    """A bar on stderr.

    Parameters
    ----------
    wanted : None shows it for a long run on a terminal or in a notebook, and nowhere else.

    Examples
    --------
    >>> bar = ProgressBar(wanted=False)
    >>> bar.update(0.5, "network {}", 3)
    >>> bar.close()
    """

    def __init__(self, wanted: bool | None) -> None:
        self.wanted = wanted
        self.began = time.monotonic()
        self.display: Progress | None = None

    def is_shown(self) -> bool:
        if self.wanted is None and time.monotonic() - self.began > PATIENCE:
            self.wanted = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        return bool(self.wanted)

    def update(self, fraction: float, label: str, *figures: float) -> None:
        """`label` is formatted with `figures` only if the bar is shown."""
        if self.is_shown():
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
