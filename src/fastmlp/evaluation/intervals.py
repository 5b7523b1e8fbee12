"""Prediction intervals from out-of-fold errors: normalised conformal prediction (Papadopoulos et al., 2008).

A ridge regression learns each row's spread: the size of error to expect there. The errors, in units of their
spreads, are then alike everywhere, and their quantiles give the interval.
"""

import math
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.core.threads import single_threaded_blas
from fastmlp.features.encoder import Encoded
from fastmlp.model import Model
from fastmlp.model.inputs import DataCheck
from fastmlp.model.members import NO_BINS

MAX_ROWS = 6000  # that a spread is learned from
MAX_INPUTS = 100
MAX_SCORES = 1999
ROWS_AT_ONCE = 2048
ROWS_FOR_A_KNOT = 60
MAX_KNOTS = 10
BLOCK_EDGES = (0.2, 0.4, 0.6, 0.8)
PENALTIES = (0.01, 0.1, 1.0, 100.0)  # on the inputs' weights, for each row
KNOT_PENALTY = 2.0  # in rows
FLOORS = (0.001, 0.3, 0.3)  # in spreads of the pass before: the logarithm of a chance hit must not count for much
STORED = {"inputs": [int], "knots": [NUMBER], "weights": [NUMBER], "limits": (NUMBER, NUMBER), "scores": [NUMBER]}


class Spread(NamedTuple):
    """log(spread) = `weights` · `_terms`, within the `limits`. `scores` are sorted errors, in spreads."""

    inputs: Array  # which of the encoder's inputs are read
    knots: Array  # quantiles of the predictions
    weights: Array
    limits: Array
    scores: Array

    def of(self, inputs: Array, predicted: Array) -> Array:
        return np.asarray(np.exp((_terms(inputs, predicted, self.knots) @ self.weights).clip(*self.limits)))

    def bounds(self, level: float) -> tuple[float, float]:
        """The scores between which a new one lies with this probability, at least."""
        outside = math.floor((len(self.scores) + 1) * (1 - level) / 2 + 1e-9)
        if outside < 1:
            highest = math.floor(1000 * (1 - 2 / (len(self.scores) + 1))) / 1000
            known = f"{len(self.scores):,} errors on held-out rows"
            raise ValueError(f"the model knows {known}, which allow intervals up to {highest}, not {level}")
        return min(self.scores[outside - 1], 0), max(self.scores[-outside], 0)

    def to_json(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in self._asdict().items()}

    @classmethod
    def from_json(cls, stored: Any, width: int) -> Self:
        expect("intervals", stored, STORED)
        spread = cls(np.array(stored["inputs"], int), *(np.array(stored[name], float) for name in cls._fields[1:]))
        terms = 1 + len(spread.knots) + 2 * len(spread.inputs)
        if len(spread.weights) != terms or not all(0 <= each < width for each in stored["inputs"]):
            raise ValueError("the model's intervals do not fit its columns")
        return spread


def with_intervals(model: Model, encoded: Encoded, predicted: Array, truth: Array, ranks: Array | None = None) -> Model:
    """The model, able to give intervals. `predicted` and `truth` are (rows, targets), of rows that were held out.

    Rows of one group, or close in time, have like `ranks` and like errors. So none of them may vouch for another.
    """
    rows = np.random.default_rng(0).permutation(len(truth))[:MAX_ROWS]
    encoded = encoded.take(rows)
    chosen = _most_varied(encoded)
    inputs = _inputs(encoded, chosen)
    pairs = zip(predicted[rows].T, truth[rows].T, strict=True)
    blocks = None if ranks is None else np.digitize(ranks[rows], np.quantile(ranks, BLOCK_EDGES), right=True)
    with single_threaded_blas:  # so that the number of threads changes no bit
        spreads = [_learn_spread(chosen, inputs, *pair, blocks) for pair in pairs]
    return model.with_metadata(intervals=[spread.to_json() for spread in spreads])


def predict_interval(
    model: Model, X: Any, level: float = 0.9, threads: int | None = None, check: DataCheck | None = None
) -> tuple[list[Array], list[Array]]:
    """Bounds between which each row's true number lies with the probability `level`.

    Parameters
    ----------
    model : the `Model` of a table regressor.
    X : a frame, an array or a `Table`.
    level : above 0 and below 1.
    threads, check : as for `Model.answers`.

    Returns
    -------
    The lower bounds and the upper ones, each as an array for every target.

    Examples
    --------
    >>> from fastmlp import TabularRegressor
    >>> x = np.arange(100.0)
    >>> model = TabularRegressor("fast", random_state=0).fit(x[:, None], x + x % 7).model_
    >>> (low,), (high,) = predict_interval(model, [[50]])
    >>> bool(low[0] < 53 < high[0])
    True
    """
    spreads = _spreads(model, level)
    bounds = [spread.bounds(level) for spread in spreads]
    rows = model.checked(X, check)
    assert model.table is not None
    encoded = model.table.encoder.encode(rows)
    middle = np.column_stack(model.unchecked_answers(rows, threads))
    sizes = np.empty(middle.shape)
    for start in range(0, rows.rows, ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        inputs = _inputs(encoded.take(part), spreads[0].inputs)
        for target, spread in enumerate(spreads):
            sizes[part, target] = spread.of(inputs, middle[part, target])
    low, high = (model.head.answers([middle + sizes * side]) for side in np.transpose(bounds))
    return low, high


def _spreads(model: Model, level: object) -> list[Spread]:
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"an interval's level is a probability above 0 and below 1, such as 0.9, not {level!r}")
    if model.table is None or model.head.classifies:
        raise ValueError("intervals are for a model that predicts numbers from a table")
    stored = model.metadata.get("intervals")
    if not isinstance(stored, list) or len(stored) != model.main_member.outputs:
        raise ValueError("this model holds no errors on held-out rows, which intervals need; train it again")
    return [Spread.from_json(each, max(1, model.table.encoder.width)) for each in stored]


def _parts(encoded: Encoded) -> list[Encoded]:
    return [encoded.take(slice(start, start + ROWS_AT_ONCE)) for start in range(0, len(encoded.z) or 1, ROWS_AT_ONCE)]


def _most_varied(encoded: Encoded) -> Array:
    """Chosen without a look at the errors, or the errors that are left would be too small."""
    sizes = np.asarray(abs(_parts(encoded)[0].inputs(NO_BINS)).mean(axis=0)).ravel()
    ranked = np.argsort(-sizes, kind="stable")[:MAX_INPUTS]
    return np.sort(ranked[sizes[ranked] > 0])


def _inputs(encoded: Encoded, chosen: Array) -> Array:
    matrices = (part.inputs(NO_BINS)[:, chosen] for part in _parts(encoded))
    return np.vstack([each if isinstance(each, np.ndarray) else each.toarray() for each in matrices])


def _terms(inputs: Array, predicted: Array, knots: Array) -> Array:
    """A constant, a hat function of the prediction at each knot, the inputs, and their sizes."""
    hats = [np.interp(predicted, knots, peak) for peak in np.eye(len(knots))]
    bounded = inputs.clip(-3, 3)
    return np.column_stack([np.ones(len(predicted)), *hats, bounded, np.abs(bounded)])


def _learn_spread(chosen: Array, inputs: Array, predicted: Array, truth: Array, blocks: Array | None) -> Spread:
    errors = truth - predicted
    count = min(MAX_KNOTS, 2 + len(errors) // ROWS_FOR_A_KNOT)
    knots = np.unique(np.quantile(predicted, np.linspace(0.02, 0.98, count)))
    terms = _terms(inputs, predicted, knots)
    gram = terms.T @ terms
    members = [] if blocks is None else [blocks == block for block in np.unique(blocks)]
    without_block = [(own, gram - terms[own].T @ terms[own]) for own in members if not own.all()]
    ridges = [_Ridge(terms, gram, without_block, len(knots), penalty) for penalty in PENALTIES]
    spreads = np.full(len(errors), np.abs(errors).mean() or np.finfo(np.float32).tiny)
    for floor in FLOORS:
        sizes = np.log(np.abs(errors) + floor * spreads)
        fits = [ridge.fit(sizes) for ridge in ridges]
        weights, left_out = min(fits, key=lambda fit: np.mean((fit[1] - sizes) ** 2))
        limits = np.quantile(left_out, [0.001, 0.999])
        spreads = np.exp(left_out.clip(*limits))
    scores = np.sort(errors / spreads)
    if len(scores) > MAX_SCORES:
        scores = np.quantile(scores, np.arange(1, MAX_SCORES + 1) / (MAX_SCORES + 1))
    return Spread(chosen, knots, weights, limits, scores.round(4))


class _Ridge:
    """Ridge regressions on one matrix of `_terms`. `blocks` has each block's rows, and the Gram matrix of the rest."""

    def __init__(
        self, terms: Array, gram: Array, blocks: list[tuple[Array, Array]], knots: int, penalty: float
    ) -> None:
        penalties = np.full(terms.shape[1], penalty * len(terms))
        penalties[0] = 0
        penalties[1 : 1 + knots] = KNOT_PENALTY
        self.terms = terms
        self.inverse = np.linalg.inv(gram + np.diag(penalties))
        self.blocks = [(own, np.linalg.inv(rest + np.diag(penalties))) for own, rest in blocks]
        if not blocks:
            self.leverages = np.einsum("ij,ij->i", terms @ self.inverse, terms).clip(max=0.999)

    def fit(self, y: Array) -> tuple[Array, Array]:
        """The weights, and each row's value as a fit without that row, or its block, would predict it."""
        weights = self.inverse @ (y @ self.terms)
        if not self.blocks:
            return weights, y - (y - self.terms @ weights) / (1 - self.leverages)
        owners = np.array([own for own, _ in self.blocks])
        sums = (~owners * y) @ self.terms
        fits = np.array([inverse @ own for (_, inverse), own in zip(self.blocks, sums, strict=True)])
        return weights, (owners * (fits @ self.terms.T)).sum(axis=0)
