"""The functions that Python calls. Networks with convolutions have a library of their own."""

from typing import Any

import numpy as np

from fastmlp.engines.cpu.fields import Int, Integers, Reals, Untyped
from fastmlp.engines.cpu.jit.flow import export
from fastmlp.engines.cpu.jit.program import Program
from fastmlp.engines.cpu.kernels import bins, normal_equations, pool, prediction, training
from fastmlp.engines.cpu.kernels.conv import prediction as conv_prediction
from fastmlp.engines.cpu.kernels.conv import training as conv_training
from fastmlp.engines.cpu.layout import MemoryPlan, PoolRecord, StepJob
from fastmlp.engines.cpu.targets import Target


def write_program(target: Target, dtype: np.dtype[Any], bfloat16: bool = False, convolutions: bool = False) -> Program:
    written = Program(target, dtype, bfloat16)
    with written.active():
        export(conv_training.train if convolutions else training.train, StepJob, Int)
        if bfloat16:  # only training rounds
            return written
        export(conv_prediction.predict if convolutions else prediction.predict, MemoryPlan, Untyped, Untyped)
        with_pool = conv_prediction.predict_with_pool if convolutions else pool.predict_with_pool
        export(with_pool, PoolRecord, Untyped, Untyped)
        export(pool.stand_by, PoolRecord, Int)
        export(bins.fill_bins, Untyped, Integers, Reals, Int, Untyped)
        export(normal_equations.add_normal_product, Integers, Untyped, Reals, Reals, Untyped, Reals, Reals)
    return written
