"""Backpropagation in plain array code: the version to read, the oracle of the compiled engine, and what a GPU runs.

Each row of a matrix is one example, so the book's z = W a + b reads `times_plus(a, Wᵀ, b)`.
`xp` is a `Backend` of NumPy or of PyTorch. Start at `backpropagation.py`.
"""

from fastmlp.engines.arrays.engine import ArrayEngine as ArrayEngine
