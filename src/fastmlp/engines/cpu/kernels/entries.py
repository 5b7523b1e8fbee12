"""The functions that Python calls."""

from typing import Any

import numpy as np

from fastmlp.engines.cpu.jit.flow import export
from fastmlp.engines.cpu.jit.program import Program
from fastmlp.engines.cpu.kernels.prediction import predict, predict_with_pool, stand_by
from fastmlp.engines.cpu.kernels.training import train
from fastmlp.engines.cpu.layout import Int, MemoryPlan, PoolRecord, StepJob, Untyped
from fastmlp.engines.cpu.targets import Target


def write_program(target: Target, dtype: np.dtype[Any], bfloat16: bool = False) -> Program:
    written = Program(target, dtype, bfloat16)
    with written.active():
        export(train, StepJob, Int)
        export(predict, MemoryPlan, Untyped, Untyped)
        export(predict_with_pool, PoolRecord, Untyped, Untyped)
        export(stand_by, PoolRecord, Int)
    return written
