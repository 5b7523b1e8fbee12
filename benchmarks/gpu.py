"""Microseconds per float32 training step on a GPU, on the shapes of `training`.

The peers' time leaves out compiling and sending the data. Ours includes sending it and capturing the graphs.
"""

import torch

from benchmarks.peers import SHAPES, fastmlp_epoch, torch_epoch
from benchmarks.timing import figure, header, lead, race, row
from fastmlp.engines import check_device

TARGET, STEPS = 2, 10_000
MODES = {"torch.compile": None, "torch.compile, reduce-overhead": "reduce-overhead"}  # the second uses CUDA graphs


def until_done(epoch, epochs):
    def run():
        for _ in range(epochs):
            epoch()
        torch.cuda.synchronize()

    return run


def contenders(shape, epochs, device):
    job = (shape, *shape.data())
    peers = {name: torch_epoch(*job, compiled=True, device=device, mode=mode) for name, mode in MODES.items()}
    ours = fastmlp_epoch(*job, epochs=epochs, device=device)
    return {name: until_done(epoch, epochs) for name, epoch in peers.items()} | {"fastmlp": ours}


def main():
    try:
        check_device("cuda")
    except ValueError as error:
        print(f"Not measured: {error}")
        return
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}\n")
    header("Shape", *MODES, "fastmlp", "Lead", "Target")
    for name, shape in SHAPES.items():
        epochs = -(-STEPS // shape.steps)
        times = race(contenders(shape, epochs, "cuda"))
        steps = (figure(time / (epochs * shape.steps) * 1e6) for time in times.values())
        row(name, *steps, f"{lead(times):.2f}×", f"{TARGET}×: {'met' if lead(times) >= TARGET else 'missed'}")
