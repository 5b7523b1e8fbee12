"""bfloat16 is the upper half of a float32: the same range, with 8 bits of precision instead of 24."""

from fastmlp.formulas.namespace import Numbers


def nearest_bfloat16(bits: Numbers) -> Numbers:
    """Round float32s, given and returned as 32-bit integers. Ties go to the even neighbour."""
    return (bits + 0x7FFF + ((bits >> 16) & 1)) & -0x10000
