"""What a plan is for."""

from collections.abc import Sequence
from dataclasses import dataclass

from fastmlp.core.arrays import Array
from fastmlp.engines.contract import Method
from fastmlp.engines.cpu.layout import WeightBlock
from fastmlp.engines.cpu.plans.sharing import Sharing
from fastmlp.engines.cpu.targets import Target
from fastmlp.formulas.activations import Activation
from fastmlp.formulas.losses import Objective
from fastmlp.layers import Architecture


@dataclass(frozen=True)
class PlanRequest:
    """Training if it has a `method`, and otherwise prediction or an input gradient."""

    architecture: Architecture
    variables: Array
    target: Target
    last: Activation  # what the last layer applies
    goal: Objective
    batch: int
    first_output: int  # as in `MemoryPlan`
    row_labels: int
    sparse: bool = False
    threads: int = 1
    backward_rows: int = 0  # the most that one thread carries back through the dense layers at once
    method: Method | None = None
    blocks: Sequence[WeightBlock] = ()
    sharing: Sharing | None = None

    @property
    def lanes(self) -> int:
        return self.target.lanes(self.variables.itemsize)

    @property
    def lowest_delta(self) -> int:
        """The lowest layer that needs a δ. It is past the last one if none does."""
        if self.blocks:
            return int(min(block.layer for block in self.blocks))
        return 0 if self.first_output == 0 else len(self.architecture.sizes)
