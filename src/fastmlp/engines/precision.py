"""What this machine's arithmetic is good at."""

from fastmlp.engines.cpu.targets import host


def gains_from_bfloat16() -> bool:
    return host().gains_from_pairs
