"""An epoch of one unweighted batch. Setting up `Trainer.run` takes as long as such a step does."""

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Examples, NotFiniteError, Steps
from fastmlp.training.divergence import Guard
from fastmlp.training.history import Epoch
from fastmlp.training.run import L2, remembered_batches
from fastmlp.training.trainer import Trainer


def take_single_step(trainer: Trainer, examples: Examples, order: Array) -> Epoch:
    """The same bits as one epoch of `trainer.run` at a constant rate, with scikit-learn's conventions."""
    rows, optimizer, conventions = len(order), trainer.optimizer, trainer.conventions
    stepper, guard = trainer.stepper(), Guard(trainer.net, examples, trainer.first_parameters)
    columns = [*optimizer.settings(optimizer.rate, trainer.steps_taken + 1), 1 / rows * conventions.loss_scale, 0.0]
    columns[L2] = trainer.l2 * (1 / rows)
    steps = Steps(order, remembered_batches(rows, rows, 1).bounds, np.array([columns], float), trainer.steps_taken)
    stepper.attach(examples, 1)
    try:
        loss, capped_loss, squares = map(np.ndarray.item, stepper.run(steps))
        guard.check_loss(loss)
        guard.check_parameters()
    except NotFiniteError:
        raise guard.undo(1, optimizer.rate) from None
    finally:
        stepper.detach()
    trainer.steps_taken += 1
    return Epoch(1, capped_loss * conventions.report_scale + 0.5 * columns[L2] * squares, None, trainer.net)
