"""One call of `Trainer.run` on rows that are on disk or on other machines. Each piece is a short run in memory."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.errors import DivergenceError
from fastmlp.engines.contract import Examples, NotFiniteError
from fastmlp.formulas.schedules import Schedule
from fastmlp.training.divergence import diverged
from fastmlp.training.run import Course

if TYPE_CHECKING:
    from fastmlp.training.trainer import Trainer


def rows_of(examples: Examples, rows: Array | slice) -> Examples:
    return Examples._make(None if each is None else each[rows] for each in examples)


class Stretch(NamedTuple):
    """One piece of an epoch, or several whole epochs. `span` is its part of the schedule."""

    epoch: int
    piece: int
    epochs: int
    schedule: Schedule
    span: tuple[float, float]


class Source(Protocol):
    pieces: int  # in an epoch
    epochs_at_once: int  # 1, unless an epoch is one piece

    def share(self, pieces: int) -> float:
        """Of an epoch's steps, in its first pieces."""

    def take(self, trainer: "Trainer", stretch: Stretch) -> list[float]:
        """Train on a stretch. Returns what it adds to the mean loss of each of its epochs."""

    def close(self) -> None: ...


class PiecewiseRun:
    def __init__(self, course: Course, source: Source) -> None:
        self.course, self.source, self.start = course, source, course.trainer.net.parameters.copy()

    def take_epochs(self, most: int) -> list[float]:
        course, pieces = self.course, self.source.pieces
        epoch, epochs = len(course.journal.history.loss), min(most, self.source.epochs_at_once)
        losses = np.zeros((epochs, pieces))
        losses[0, : len(course.journal.begun)] = course.journal.begun
        for piece in range(len(course.journal.begun), pieces):
            start = (epoch + self.source.share(piece)) / course.epochs
            end = (epoch + epochs - 1 + self.source.share(piece + 1)) / course.epochs
            span = course.progress(start), course.progress(end)
            losses[:, piece] = self._take(Stretch(epoch, piece, epochs, course.schedule, span))
            course.bar.update(end, "epoch {}", epoch + epochs)
            if piece + 1 < pieces:
                course.journal.note(losses[0, : piece + 1])
        return list(losses.sum(axis=1).tolist())

    def _take(self, stretch: Stretch) -> list[float]:
        try:
            return self.source.take(self.course.trainer, stretch)
        except DivergenceError:
            raise NotFiniteError from None
        except ValueError:
            self.course.trainer.net.parameters[:] = self.start
            raise

    def undo(self) -> ValueError:
        self.course.trainer.net.parameters[:] = self.start
        return diverged(len(self.course.journal.history.loss) + 1, self.course.trainer.optimizer.rate)

    def follow_changes(self) -> None:
        """Each piece does."""

    def check_parameters(self) -> None:
        """Each piece does."""

    def close(self) -> None:
        self.source.close()
