"""`rank_columns`: which columns move a model's answers the most."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmlp.core.wording import counted, printable
from fastmlp.data.dataset.rows import Note
from fastmlp.data.tables import INFERRED, ReadOptions
from fastmlp.evaluation.explanations import explain
from fastmlp.model import Classes, Model, ModelSource, model_of
from fastmlp.model.inputs import NoCheck
from fastmlp.workflow.notes import Notes
from fastmlp.workflow.reading import checked_rows, require_readable

MAX_ROWS_OF_A_PIECE = 10_000  # a mean of more would not change the order
BAR_WIDTH = 30
NAME_WIDTH = 40


@dataclass(frozen=True, eq=False)
class ColumnRanking:
    """What `rank_columns` found. Printing it gives the lines of `fastmlp explain`.

    Parameters
    ----------
    rows : how many rows were explained.
    targets : for each target, each column's mean absolute contribution, the largest first.
    measures : for each target, what the contributions are measured in.
    unused : the columns that the model does not use.
    notes : what was passed over, and how the rows differ from training's.

    Examples
    --------
    >>> print(ColumnRanking(50, {"rent": {"area": 90.0, "floor": 6.0}}, {"rent": "rent"}, [], []))
    How far each column moves rent, on average over 50 rows:
    area         90  ██████████████████████████████
    floor         6  ██
    """

    rows: int
    targets: dict[str, dict[str, float]]
    measures: dict[str, str]
    unused: list[str]
    notes: list[str]

    def to_json(self) -> dict[str, Any]:
        """What `fastmlp explain --json` prints. Its "importances" are the first target's."""
        first = next(iter(self.targets))
        found = {"rows": self.rows, "importances": self.targets[first], "measure": self.measures[first]}
        return found | {"unused": self.unused} | ({"targets": self.targets} if len(self.targets) > 1 else {})

    def __str__(self) -> str:
        blocks = ["\n".join(map(printable, self._lines(target))) for target in self.targets]
        return "\n\n".join(blocks)

    def _lines(self, target: str) -> Iterator[str]:
        sizes = self.targets[target]
        yield f"How far each column moves {self.measures[target]}, on average over {counted(self.rows, 'row', 'rows')}:"
        names = [printable(name)[:NAME_WIDTH] for name in sizes]
        width = max(map(len, names))
        largest = max(sizes.values()) or 1
        for name, size in zip(names, sizes.values(), strict=True):
            figure = f"{size:,.0f}" if 1000 <= size < 1e12 else f"{size:.3g}"
            yield f"{name:<{width}} {figure:>9}  {'█' * round(BAR_WIDTH * size / largest)}".rstrip()
        if self.unused:
            yield f"The model does not use: {', '.join(self.unused)}"


def rank_columns(
    model: ModelSource, source: Any, *, options: ReadOptions = INFERRED, note: Note | None = None
) -> ColumnRanking:
    """Rank a table's columns by how far they move the answers, as `fastmlp explain` does.

    Parameters
    ----------
    model : a fitted estimator or a `Model`, of tables.
    source : a path or a frame, of any size. It needs no target.
    options : how to read a table file, if what is inferred is wrong.
    note : is called with each note and warning as it comes.

    Returns
    -------
    A `ColumnRanking`.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastmlp import TabularRegressor
    >>> frame = pd.DataFrame({"floor": [1, 2] * 50, "area": range(100)})
    >>> model = TabularRegressor("fast", random_state=0).fit(frame, (10 * frame.area).rename("rent"))
    >>> list(rank_columns(model, frame).targets["rent"])
    ['area', 'floor']
    """
    model = model_of(model)
    table = model.table
    if table is None:
        raise ValueError("explanations are for a model of tables, whose columns have names")
    require_readable(model, source)
    notes = Notes(note)
    count = len(model.head.classes) or model.main_member.outputs
    targets = list(model.head.targets) or (["the target"] if count == 1 else [f"target {n + 1}" for n in range(count)])
    totals: dict[str, dict[str, float]] = {name: defaultdict(float) for name in targets}
    seen = 0
    explained = 0
    for piece in checked_rows(model, [source], options, notes):
        chosen = np.sort(np.random.default_rng(0).permutation(piece.X.rows)[:MAX_ROWS_OF_A_PIECE])
        seen += piece.X.rows
        explained += len(chosen)
        for number, name in enumerate(targets):
            for column, size in explain(model, piece.X.take(chosen), number, check=NoCheck()).ranking().items():
                totals[name][column] += size * piece.X.rows
    ranked = {name: _ranked({column: sizes[column] / seen for column in table.used}) for name, sizes in totals.items()}
    measures = {name: _measure(model, number, name) for number, name in enumerate(targets)}
    used = set(table.used)
    unused = [column for column in table.columns if column not in used]
    return ColumnRanking(explained, ranked, measures, unused, notes.sentences)


def _ranked(sizes: dict[str, float]) -> dict[str, float]:
    return dict(sorted(sizes.items(), key=lambda item: -item[1]))


def _measure(model: Model, target: int, name: str) -> str:
    if not isinstance(model.head, Classes):
        return name
    classes = model.head.classes[target].tolist()
    return (
        f"the logit of {name} = {classes[model.head.positive]}"
        if len(classes) == 2
        else f"the logit of the predicted {name}"
    )
