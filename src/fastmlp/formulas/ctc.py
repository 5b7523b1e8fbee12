"""Connectionist temporal classification (Graves, Fernández, Gomez and Schmidhuber, 2006).

A path gives each position a class or the blank. It spells a row's labels if merging its repeats, and then dropping its
blanks, leaves them. The loss is −ln of the probability of all such paths. Their states are the labels with a blank
before, between and after them: a path stays in its state, moves to the next, or skips a blank between unequal labels.
"""

from fastmlp.formulas.namespace import Namespace, Numbers

BLANK = 0  # its class, which also fills up a row of labels
IMPOSSIBLE = -1e30  # stands in for ln 0, which would give NaN


def arriving(xp: Namespace, staying: Numbers, moving: Numbers, skipping: Numbers) -> Numbers:
    """The logarithm of the sum of three probabilities, from their logarithms."""
    most = xp.maximum(xp.maximum(staying, moving), skipping)
    return most + xp.log(xp.exp(staying - most) + xp.exp(moving - most) + xp.exp(skipping - most))
