"""Why a table model answers as it does: each column's contribution to each row."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.core.threads import allowed_threads, share_out, single_threaded_blas
from fastmlp.data.tables import Column, Table
from fastmlp.evaluation.attribution import ColumnAttribution, MeanInputs, mean_inputs
from fastmlp.evaluation.reasons import contribution_text, value_texts
from fastmlp.evaluation.secants import MIN_PROBABILITY
from fastmlp.model import Classes, Model, TableInputs
from fastmlp.model.inputs import DataCheck

VALUES_AT_ONCE = 2**20  # inputs, so that the passes over them stay in cache
MIN_ROWS_AT_ONCE = 32
MAX_ROWS_AT_ONCE = 512
CENTRING_ROWS = 1024  # for all outputs together
MIN_CENTRING_ROWS = 16  # for each of them
STORED = {"parts": [[NUMBER]], "members": [[NUMBER]], "baselines": [[NUMBER]], "centres": [[[NUMBER]]]}


@dataclass(frozen=True, eq=False)
class Explanation:
    """For each row, `baseline` plus its contributions is the predicted number, or the logit log(p / (1 − p)).

    Parameters
    ----------
    contributions : (rows, columns). A column that the model does not use contributes 0.
    baseline : the mean answer in training. For three or more classes it is an array, with that of each row's class.
    columns : the columns' names.
    classes : the class whose logit is explained in each row, or None for numbers. Of two classes it is the one
        that a threshold would flag, and of more the predicted one.
    rows : the rows themselves.

    Returns
    -------
    `explain` gives one.

    Examples
    --------
    >>> from fastmlp import TabularRegressor
    >>> X = [[x, 0] for x in range(100)]
    >>> found = TabularRegressor("fast", random_state=0).fit(X, range(100)).explain([[90, 0]])
    >>> found.contributions.shape, list(found.ranking())
    ((1, 2), ['1', '2'])
    """

    contributions: Array
    baseline: float | Array
    columns: list[str]
    classes: Array | None
    rows: Table = field(repr=False)

    def ranking(self) -> dict[str, float]:
        """Each column's mean absolute contribution, the largest first."""
        sizes = np.abs(self.contributions).mean(axis=0)
        return {self.columns[place]: float(sizes[place]) for place in np.argsort(-sizes, kind="stable")}

    def reasons(self, count: int = 3) -> list[list[str]]:
        """`count` lists: each row's strongest reason, then its second strongest, and so on.

        A reason reads `Contract = Month-to-month (+0.21)`, or is empty where no column is left that contributes.
        """
        count = checks.whole_number("the number of reasons", count)
        ranked = np.argsort(-np.abs(self.contributions), axis=1, kind="stable")[:, :count]
        reasons = np.full((len(ranked), count), "", object)
        for place in np.unique(ranked):
            rows, ranks = np.nonzero((ranked == place) & (self.contributions[:, [place]] != 0))
            if len(rows):
                reasons[rows, ranks] = list(self._reasons(place, rows))
        return list(reasons.T.tolist())

    def _reasons(self, place: int, rows: Array) -> Iterator[str]:
        name = self.columns[place]
        values = value_texts(self.rows, name, rows)
        for value, contribution in zip(values, self.contributions[rows, place].tolist(), strict=True):
            yield f"{name} = {value} ({contribution_text(contribution, is_logit=self.classes is not None)})"


class Reference(NamedTuple):
    """What contributions are measured from. The last two lists have an entry for each ensemble."""

    means: MeanInputs
    baselines: list[Array]  # (outputs,)
    centres: list[Array]  # (outputs, used columns): the mean parts in training, which the baselines hold instead

    def to_json(self) -> dict[str, Any]:
        return {name: [each.tolist() for each in arrays] for name, arrays in self._arrays().items()}

    def with_stored(self, stored: Any) -> "Reference":
        """The one that gave `to_json`, which must be for the same model as this one."""
        expect("reference", stored, STORED)
        found = {}
        for name, own in self._arrays().items():
            found[name] = [np.array(values, each.dtype) for values, each in zip(stored[name], own, strict=False)]
            if [each.shape for each in found[name]] != [each.shape for each in own]:
                raise ValueError("what the model holds for explanations does not fit its networks; train it again")
        return Reference(MeanInputs(found["parts"], found["members"]), found["baselines"], found["centres"])

    def _arrays(self) -> dict[str, list[Array]]:
        return self.means._asdict() | {"baselines": self.baselines, "centres": self.centres}


def with_reference(model: Model, sample: Table, threads: int | None = None) -> Model:
    """The model, with contributions that are measured from the mean of this sample of its training rows."""
    reference = _reference(model, sample, threads)
    for ensemble, centres in enumerate(reference.centres):
        wanted = [0] if _has_two_classes(model, ensemble) else list(range(len(centres)))
        count = min(sample.rows, CENTRING_ROWS // len(wanted))
        if count < min(sample.rows, MIN_CENTRING_ROWS):
            continue
        rows = sample.take(np.tile(np.arange(count), len(wanted)))
        outputs = np.repeat(wanted, count)
        scores = _scores(model, model.unchecked_answers(rows, threads), ensemble, outputs)
        parts = _contributions(model, reference, ensemble, rows, outputs, scores, threads)
        centres[wanted] = parts.reshape(len(wanted), count, -1).mean(axis=1)
        reference.baselines[ensemble][wanted] += centres[wanted].sum(axis=1)
        if _has_two_classes(model, ensemble):
            centres[1] = -centres[0]
            reference.baselines[ensemble][1] = -reference.baselines[ensemble][0]
    return model.with_metadata(reference=reference.to_json())


def explain(
    model: Model, X: Any, target: int = 0, threads: int | None = None, check: DataCheck | None = None
) -> Explanation:
    """Share each row's answer among the columns.

    Parameters
    ----------
    model : the `Model` of a table.
    X : a frame, an array or a `Table`.
    target : which of several targets, counted from 0.
    threads, check : as for `Model.answers`.

    Returns
    -------
    An `Explanation`.

    Examples
    --------
    >>> from fastmlp import TabularRegressor
    >>> model = TabularRegressor("fast", random_state=0).fit([[x] for x in range(100)], range(100)).model_
    >>> found = explain(model, [[90]])
    >>> bool(np.isclose(found.baseline + found.contributions.sum(), model.predict([[90]])[0][0]))
    True
    """
    table = _table(model)
    rows = model.checked(X, check)
    answers = model.unchecked_answers(rows, threads)
    if target not in range(len(answers)):
        raise ValueError(f"the model has {len(answers)} target(s), counted from 0, so it has no target {target!r}")
    ensemble = target if model.head.classifies else 0
    outputs = _explained_outputs(model, answers[target], target)
    stored = model.metadata.get("reference")
    reference = _reference(model, _typical_row(table, rows), threads)
    if stored is not None:
        reference = reference.with_stored(stored)
    scores = _scores(model, answers, ensemble, outputs)
    contributions = np.zeros((rows.rows, len(table.columns)))
    places = {name: place for place, name in enumerate(table.columns)}
    used = [places[name] for name in table.used]
    contributions[:, used] = _contributions(model, reference, ensemble, rows, outputs, scores, threads)
    baselines = reference.baselines[ensemble]
    if not isinstance(model.head, Classes):
        return Explanation(contributions, float(baselines[target]), list(table.columns), None, rows)
    baseline = float(baselines[model.head.positive]) if len(baselines) == 2 else baselines[outputs]
    return Explanation(contributions, baseline, list(table.columns), model.head.classes[target][outputs], rows)


def _table(model: Model) -> TableInputs:
    if model.table is None:
        raise ValueError("explanations are for a model of tables, whose columns have names")
    return model.table


def _has_two_classes(model: Model, ensemble: int) -> bool:
    return model.head.classifies and len(model.head.classes[ensemble]) == 2


def _explained_outputs(model: Model, answers: Array, target: int) -> Array:
    if not isinstance(model.head, Classes):
        return np.full(len(answers), target)
    return np.full(len(answers), model.head.positive) if answers.shape[1] == 2 else answers.argmax(axis=1)


def _scores(model: Model, answers: list[Array], ensemble: int, outputs: Array) -> Array:
    """What is explained in each row."""
    rows = np.arange(len(outputs))
    if not model.head.classifies:
        return np.asarray(np.column_stack(answers)[rows, outputs])
    others = answers[ensemble].astype(np.float64)
    own = others[rows, outputs]
    others[rows, outputs] = 0  # 1 − p would lose all its digits where p is near 1
    return np.asarray(np.log(own.clip(MIN_PROBABILITY) / others.sum(axis=1).clip(MIN_PROBABILITY)))


def _reference(model: Model, sample: Table, threads: int | None) -> Reference:
    """With no centres yet, so the baselines are the answers for the mean inputs."""
    table = _table(model)
    means = mean_inputs(table.encoder, model.members, sample)
    outputs = [np.zeros((1, members[0].outputs)) for members in model.ensembles]
    for member, mean in zip(model.members, means.members, strict=True):
        answers = [member.answer(net, mean[None], threads) for net in member.networks]
        outputs[member.target] += member.share * np.mean(answers, axis=0)
    answers = model.head.answers(outputs)
    if model.head.classifies:
        kept = [each[0].clip(MIN_PROBABILITY) for each in answers]
        baselines = [np.log(each / (each.sum() - each).clip(MIN_PROBABILITY)) for each in kept]
    else:
        baselines = [np.concatenate(answers)]
    return Reference(means, baselines, [np.zeros((len(each), len(table.used))) for each in baselines])


def _typical_row(table: TableInputs, like: Table) -> Table:
    """The medians and the commonest levels, for a model that knows no more of its training rows."""
    columns = {each.column: Column(each.column, "text", np.array([-1])) for each in table.encoder.words}
    for quantity in reversed(table.encoder.quantities):
        columns[quantity.column] = Column(quantity.column, "number", np.array([quantity.median]))
    for each in table.encoder.categories:
        if each.is_numeric:
            columns[each.column] = Column(each.column, "number", np.array(each.levels[:1], float))
        else:
            columns[each.column] = Column(
                each.column, "text", np.array([0 if each.levels else -1]), (*each.levels[:1],)
            )
    return replace(like, columns=list(columns.values()), positions=np.zeros(1, np.int64))


def _contributions(
    model: Model, reference: Reference, ensemble: int, rows: Table, outputs: Array, scores: Array, threads: int | None
) -> Array:
    """(rows, used columns). Each row adds up to its score less its baseline."""
    table = _table(model)
    members = model.ensembles[ensemble]
    pairs = zip(model.members, reference.means.members, strict=True)
    means = reference.means._replace(members=[mean for member, mean in pairs if member.target == ensemble])
    attribution = ColumnAttribution(table.encoder, members, means, model.head.classifies)
    widest = max(max(net.sizes) for member in members for net in member.networks)
    size = int(np.clip(VALUES_AT_ONCE // widest, MIN_ROWS_AT_ONCE, MAX_ROWS_AT_ONCE))
    parts = np.empty((rows.rows, len(table.used)))

    def fill(start: int) -> None:
        chosen = np.arange(start, min(start + size, rows.rows))
        parts[chosen] = attribution(rows.take(chosen), outputs[chosen])

    threads = threads or allowed_threads()  # first, as the limit on BLAS would count as the user's own
    with single_threaded_blas:
        share_out(fill, range(0, rows.rows, size), threads)
    centres = reference.centres[ensemble][outputs]
    changes = scores - reference.baselines[ensemble][outputs] + centres.sum(axis=1)
    return np.asarray(_completed(parts, changes) - centres)


def _completed(parts: Array, totals: Array) -> Array:
    """Further networks, a blend of probabilities and a floor at 0 leave a remainder. The parts share it by size."""
    sizes = np.abs(parts) + np.finfo(np.float64).tiny
    remainders = totals - parts.sum(axis=1)
    return np.asarray(parts + remainders[:, None] * (sizes / sizes.sum(axis=1, keepdims=True)))
