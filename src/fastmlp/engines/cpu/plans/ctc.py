"""The scratch memory of `kernels/conv/ctc.py`. It stands apart, as a process that finds the cache imports no kernel."""


def ctc_scratch(positions: int, longest: int, lanes: int) -> int:
    """Reals: three rows of states and two for each position, each with its margins and a spare vector."""
    stride = 2 * longest + 5 + 2 * lanes
    return stride * (3 + 2 * positions) + lanes
