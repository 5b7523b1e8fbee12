"""`Trainer`, for the callers that have yet to move to `advance`."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastmlp.engines.contract import Examples
from fastmlp.formulas.schedules import constant
from fastmlp.training import InMemory, Monitor, RunConfig, TrainingState, advance, batches


def in_order(rows: int, epochs: int) -> Any:
    return np.tile(np.arange(rows), epochs)


def RandomOrder(seed: int) -> Any:
    order = batches.RandomOrder(seed)
    return lambda rows, epochs: order(rows, order.drawn, epochs)


class Trainer:
    def __init__(self, net: Any, optimizer: Any, batch: int, shuffler: Any, dropout: Any = (), **more: Any) -> None:
        self.cancel, self.device, self.bfloat16 = more.pop("cancel", None), "cpu", False
        self.optimizer, self.shuffler = optimizer, shuffler
        self.own = TrainingState(net, RunConfig(optimizer, batch, dropout=dropout, **more))

    @property
    def steps_taken(self) -> int:
        return self.own.steps

    def run(self, rows: Any, epochs: int, schedule: Any = constant, validation: Any = None, **more: Any) -> Any:
        state, drawn = self.own, [0]

        def order(rows: int, first: int, epochs: int) -> Any:
            skipped, drawn[0] = first - drawn[0], first + epochs
            return self.shuffler(rows, skipped + epochs)[skipped * rows :]

        state.rewind()
        changes = {"device": self.device, "bfloat16": self.bfloat16, "epochs": epochs, "schedule": schedule}
        state.config = replace(state.config, **changes)
        source = InMemory(rows, order) if isinstance(rows, Examples) else rows
        advance(state, source, monitor=Monitor(validation, stop=self.cancel, **more))
        if not state.finished:
            state.return_to_best()
            raise KeyboardInterrupt
        return state.history
