"""Which rows to keep from training, for an honest score."""

import numpy as np

from fastmlp.core.arrays import Array

HELD_OUT_EVERY, MIN_ROWS_TO_HOLD_OUT = 5, 10


def held_out_rows(contents: Array, classes: Array | None, seed: int) -> Array:
    """A mask of a fifth of the rows, with identical `contents` on one side. All False if there are too few."""
    contents, rows = np.ascontiguousarray(contents), len(contents)
    as_bytes = contents.view(f"V{contents[0].nbytes}").ravel() if contents.size else np.arange(rows)
    _, firsts, groups = np.unique(as_bytes, return_index=True, return_inverse=True)
    if len(firsts) < MIN_ROWS_TO_HOLD_OUT:
        return np.zeros(rows, bool)
    order = np.random.default_rng(seed).permutation(len(firsts))
    chosen = np.arange(len(order)) % HELD_OUT_EVERY == 1
    if classes is not None:
        # Dealt class by class, and never a class's first row, so that the model has seen every class.
        codes = np.unique(classes, return_inverse=True)[1][firsts]
        order = order[np.argsort(codes[order], kind="stable")]
        chosen &= np.diff(codes[order], prepend=-1) == 0
    return np.isin(groups, order[chosen])
