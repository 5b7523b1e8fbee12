"""What this machine's processor can do."""

from fastmlp.engines.cpu.targets import host


def gains_from_bfloat16() -> bool:
    return host().gains_from_pairs


def is_x86_without_avx2() -> bool:
    return "-avx2" in host().features.split(",")
