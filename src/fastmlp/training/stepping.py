"""Take steps on this machine, in calls of the engine that each last about `CALL_SECONDS`."""

import time

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Examples, NotFiniteError, Stepper, Steps
from fastmlp.formulas.namespace import Numbers
from fastmlp.training.batches import Batches, Piece
from fastmlp.training.divergence import GROWTH, loss_limit, require_finite_pixels
from fastmlp.training.options import picture_shape
from fastmlp.training.state import TrainingState
from fastmlp.training.step_table import L2, Cuts, cut_into_batches, inverse_batch_weights, reported_loss, step_table
from fastmlp.training.steppers import stepper_for

# The engine returns this often, for Ctrl-C and progress. From a GPU each return copies the weights.
CALL_SECONDS = 0.06
GPU_CALL_SECONDS = 0.25
MIN_SECONDS = 1e-6  # that a call is taken to last, on a coarse clock
# Before anything is timed, a call is bounded by its multiply-adds forward, and by its steps.
FIRST_CALL_WORK = 10**9
FIRST_CALL_STEPS = 20_000


class Stepping:
    """How a run is cut into calls changes no bit of it."""

    stepper: Stepper | None = None
    examples: Examples | None = None  # that are attached to the stepper
    image_shape: tuple[int, ...] | None = None  # that they were found to have

    def __init__(self, state: TrainingState, batches: Batches) -> None:
        self.state = state
        self.batches = batches
        config = state.config
        step_work = (min(config.batch_size, batches.rows) + 8) * (state.net.architecture.work + 1000)
        self.call_steps = min(FIRST_CALL_STEPS, FIRST_CALL_WORK // step_work + 1)
        if config.time_limit is not None:
            self.call_steps = 1  # which starts the schedules' clock
        self.call_seconds = CALL_SECONDS if config.device == "cpu" else GPU_CALL_SECONDS
        self.step_seconds = MIN_SECONDS

    def take(self, state: TrainingState, max_steps: int, max_epochs: int) -> None:
        """One call of the engine: some steps of a piece, or as many tiny epochs as fit."""
        config = state.config  # read once, as a schedule or another thread may assign another
        self.config = config
        count = int(min(max_steps, self.call_steps))
        if config.time_limit is not None:
            count = min(count, int((config.time_limit - state.clock.seconds) / self.step_seconds))
            count = max(count, 1)
        start = len(state.step_losses)
        epochs = 1 if start else min(max_epochs, count // config.epoch_steps(self.batches.rows)) or 1
        piece = self.batches.piece(state.net, config, state.epoch, len(state.piece_losses), epochs)
        rows = len(piece.examples.Y)
        pass_steps = config.epoch_steps(rows)
        piece_steps = len(piece.order) // rows * pass_steps
        if start >= piece_steps:
            raise ValueError("in the middle of an epoch, the rows or the batch size changed, and left it no steps")
        self._attach(piece.examples, min(max_steps, piece.passes * pass_steps))
        if not self.mean_weight:
            state.end_piece([0.0], self.batches.pieces)
            return
        stop = min(start + count, piece_steps)
        losses = self._call(piece, pass_steps, start, stop)
        if start:
            losses = np.concatenate([state.step_losses, losses])
        if stop < piece_steps:
            state.step_losses = losses
        else:
            state.end_piece(self._mean_losses(losses, rows, pass_steps), self.batches.pieces)

    def release(self) -> None:
        if self.stepper:
            self.stepper.detach()

    def _attach(self, examples: Examples, steps: int) -> None:
        state = self.state
        if self.config.image_shape and (examples is not self.examples or self.config.image_shape != self.image_shape):
            picture_shape(self.config.image_shape, state.net.architecture, examples.X)  # refuses one that does not fit
            require_finite_pixels(state.net, examples.X)
        self.image_shape = self.config.image_shape
        stepper = stepper_for(state, self.config)
        if stepper is self.stepper and examples is self.examples:
            return
        stepper.attach(examples, steps)
        self.stepper = stepper
        self.examples = examples
        self.mean_weight = 1.0 if examples.weights is None else examples.weights.mean()
        self.loss_limit: float | None = None

    def _call(self, piece: Piece, pass_steps: int, start: int, stop: int) -> Array:
        """Take these steps of the piece, and return their losses."""
        assert self.stepper
        began = time.perf_counter()
        state = self.state
        config = self.config
        cuts = cut_into_batches(len(piece.examples.Y), config.batch_size, start, stop)
        span_steps = piece.passes * pass_steps
        # As in `OneBatch`: Python and NumPy may round a power differently.
        ahead: Numbers = 0 if span_steps == 1 else np.arange(stop - start)
        low, high = piece.span
        progress = low + (high - low) * ((piece.first * pass_steps + start + ahead) / float(span_steps))
        if config.time_limit is not None:
            by_clock = state.clock.progress(config.time_limit, ahead * self.step_seconds)
            progress = np.clip(by_clock, progress, 1)
        table = step_table(config, state.steps + 1 + ahead, progress, self._inverse_weights(piece, cuts))
        report = self.stepper.run(Steps(piece.order, cuts.bounds, table, state.steps))
        self._check_loss(float(report.losses.max()))
        state.steps += stop - start
        self._note_pace(stop - start, time.perf_counter() - began)
        return np.asarray(reported_loss(config, report.capped_losses, table[:, L2], report.squares))

    def _inverse_weights(self, piece: Piece, cuts: Cuts) -> Array:
        weights = piece.examples.weights
        if weights is None:
            return cuts.inverse_sizes
        if self.config.conventions.by_batch:
            return inverse_batch_weights(weights, piece.order, cuts.bounds)
        # A batch's own sum would cancel the weights of small batches.
        return np.asarray(cuts.inverse_sizes / self.mean_weight)

    def _mean_losses(self, losses: Array, rows: int, pass_steps: int) -> list[float]:
        """What each pass over the piece adds to its epoch's mean loss."""
        shares = cut_into_batches(rows, self.config.batch_size, 0, len(losses)).shares
        means: list[float] = (losses * shares).reshape(-1, pass_steps).sum(axis=1).tolist()
        return means if self.batches.pieces == 1 else [means[0] * rows / self.batches.rows]

    def _check_loss(self, worst: float) -> None:
        if worst > GROWTH:
            assert self.examples
            self.loss_limit = self.loss_limit or loss_limit(self.state, self.examples)
            if worst > self.loss_limit:
                raise NotFiniteError

    def _note_pace(self, steps: int, seconds: float) -> None:
        self.step_seconds = max(seconds, MIN_SECONDS) / steps
        self.call_steps = min(8 * self.call_steps, int(self.call_seconds / self.step_seconds)) or 1
