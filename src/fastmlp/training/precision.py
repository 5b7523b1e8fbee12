"""The `precision` option."""

from fastmlp import checks
from fastmlp.network import Network

PRECISIONS = ("float32", "float64")


def apply_precision(net: Network, precision: str | None, batch_size: int) -> bool:
    """Convert the network to the type that `precision` keeps weights in. Returns whether products are bfloat16."""
    if precision is not None:
        net.dtype = checks.choose("precision", precision, {name: name for name in PRECISIONS})
    return False
