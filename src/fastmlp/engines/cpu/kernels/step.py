"""One step of a training job, as a thread sees it."""

from typing import NamedTuple

from fastmlp.engines.contract import STEP_COLUMNS
from fastmlp.engines.cpu.jit.program import program
from fastmlp.engines.cpu.jit.values import Pointer, Value, minimum
from fastmlp.engines.cpu.kernels.inputs import BatchRows
from fastmlp.engines.cpu.kernels.paired import paired
from fastmlp.engines.cpu.kernels.pairs import terms_in_a_lane
from fastmlp.engines.cpu.kernels.passes import (
    Draws,
)
from fastmlp.engines.cpu.kernels.workspace import Workspace
from fastmlp.engines.cpu.layout import StepJob


class StepView(NamedTuple):
    """One thread's view of one of a job's steps."""

    job: StepJob
    space: Workspace
    number: Value

    @property
    def batch(self) -> BatchRows:
        start = self.job.bounds[self.number]
        return BatchRows(self.job.X, self.job.order + start, 0, 0, self.job.bounds[self.number + 1] - start)

    def row_tasks(self, wanted: Value) -> Value:
        """A short batch may not have rows for all."""
        return minimum(wanted, paired(self.batch.length))

    def rows(self, task: Value, tasks: Value) -> BatchRows:
        """A task's share of the batch. Two rows that bfloat16 pairs stay together."""
        return self.batch.part(task, tasks, terms_in_a_lane(program().bfloat16))

    @property
    def draws(self) -> Draws:
        return Draws(self.job.seed, self.job.first_step + self.number)

    @property
    def settings(self) -> Pointer:
        settings: Pointer = self.job.table + self.number * len(STEP_COLUMNS)
        return settings

    def setting(self, name: str) -> Value:
        return self.settings[STEP_COLUMNS.index(name)]
