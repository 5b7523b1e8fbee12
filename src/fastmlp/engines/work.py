"""What a training step costs, counted in float32 multiply-adds. A core does some 5e10 a second."""

from fastmlp.layers import Architecture

# Besides the products: for each parameter, each row and each input value.
UPDATE_WORK = 16
ROW_WORK = 2000
INPUT_WORK = 16
LIKELY_PARALLEL = 8e6  # a step that gains from threads on most machines


def step_work(architecture: Architecture, itemsize: int, batch: int) -> int:
    products = 3 * batch * architecture.work
    return itemsize // 4 * (products + UPDATE_WORK * architecture.n_parameters) + ROW_WORK * batch
