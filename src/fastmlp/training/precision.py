"""The `precision` option."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastmlp.core import checks
from fastmlp.engines.hardware import gains_from_bfloat16
from fastmlp.network import Network

WEIGHT_TYPES = {"float32": "float32", "float64": "float64", "bfloat16": "float32", "auto": "float32"}
# Rounding the operands is extra work, which only long products repay.
BFLOAT16_FROM_WORK = 10_000  # for a row
BFLOAT16_FROM_ROWS = 32


def forward_work(net: Network) -> int:
    """Multiply-adds for one row, with a bias counted as one."""
    return net.architecture.work + sum(net.sizes[1:])


def apply_precision(net: Network, precision: str | None, batch_size: int, device: str = "cpu") -> bool:
    """Convert the network to the type that `precision` keeps weights in. Returns whether products are bfloat16."""
    if precision is None:
        return False
    name = checks.choose("precision", precision, {name: name for name in WEIGHT_TYPES})
    net.dtype = WEIGHT_TYPES[name]
    gains = forward_work(net) >= BFLOAT16_FROM_WORK and batch_size >= BFLOAT16_FROM_ROWS
    return name == "bfloat16" or (name == "auto" and gains and device == "cpu" and gains_from_bfloat16())


@contextmanager
def in_precision(net: Network, precision: str | None, batch_size: int, device: str = "cpu") -> Iterator[bool]:
    """`apply_precision`, undone if the run is refused or diverges: rounding to float32 loses digits."""
    before = net.variables
    try:
        yield apply_precision(net, precision, batch_size, device)
    except ValueError:
        if net.dtype != before.dtype:
            net.dtype = before.dtype
            net.variables[:] = before
        raise
