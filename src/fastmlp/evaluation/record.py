"""What a model's file says of its training: scores, a baseline and a sketch of the data, but no rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from fastmlp.core.arrays import Array
from fastmlp.core.errors import FileFormatError
from fastmlp.core.json_forms import NUMBER, expect
from fastmlp.data.dataset import Labelled
from fastmlp.data.tables import Table
from fastmlp.evaluation.hashes import row_hashes
from fastmlp.evaluation.sketch import MAX_SUMS, Sketch
from fastmlp.evaluation.tally import Baseline, Scores, baseline_of
from fastmlp.model import Model

KEY = "training"
SCORE_NAMES = ("accuracy", "log_loss", "precision", "recall", "auc", "average_precision", "rmse", "r2")
FIGURES = dict.fromkeys(SCORE_NAMES, NUMBER | None)
STORED_SCORES = FIGURES | {"rows": int, "margins": FIGURES, "baseline": FIGURES}
STORED_SCORES |= {"question": str | None, "column": str | None, "groups": int | None}
STORED_SCORES |= {"positive": str | NUMBER | bool | None, "repeated": int | None, "sample": int | None}
STORED = {"rows": int, "baseline": [[NUMBER]], "sketch": [int], "group": str | None, "unused": [str]}
STORED |= {"scores": {str: STORED_SCORES}}


@dataclass(frozen=True)
class TrainingRecord:
    baseline: Baseline
    sketch: Sketch
    group: str | None = None  # the column that margins respect
    scores: dict[str, Scores] = field(default_factory=dict)  # under the name of each split, or "test"
    unused: Sequence[str] = ()  # sketched columns that the model turned out not to need

    def hashes(self, model: Model, X: Any) -> Array:
        """Of new rows, as the sketch took them. A table that lacks one of those columns has none."""
        if not isinstance(X, Table):
            return row_hashes(X)
        used = model.table.used if model.table else []
        return row_hashes(X, [*used, *self.unused]) if set(self.unused) <= set(X.names) else np.empty(0, np.uint64)

    def added_to(self, model: Model) -> Model:
        scores = {name: _stored_part(each) for name, each in self.scores.items()}
        stored = {"rows": self.sketch.rows, "baseline": self.baseline, "sketch": self.sketch.coarse().tolist()}
        return model.with_metadata(
            **{KEY: stored | {"group": self.group, "scores": scores, "unused": list(self.unused)}}
        )

    @classmethod
    def found_in(cls, model: Model) -> Self | None:
        stored = model.metadata.get(KEY)
        if stored is None:
            return None
        try:
            expect(KEY, stored, STORED)
            _check(stored, model)
            sketch = Sketch(np.array(stored["sketch"], np.int64), stored["rows"])
        except (OverflowError, ValueError) as error:
            raise FileFormatError(f"the model is damaged: {error}") from None
        return cls(stored["baseline"], sketch, stored.get("group"), stored["scores"], stored["unused"])


def with_record(model: Model, rows: Labelled) -> Model:
    """The model, able to show its baseline and to recognise these rows, which it has learned from."""
    sketch = Sketch()
    sketch.add(row_hashes(rows.X, model.table.used if model.table else ()))
    return TrainingRecord(baseline_of(model.head, rows.y), sketch).added_to(model)


def _stored_part(scores: Scores) -> Scores:
    return {name: value for name, value in scores.items() if name in STORED_SCORES}


def _check(stored: dict[str, Any], model: Model) -> None:
    widths = [len(classes) for classes in model.head.classes] or [1] * model.main_member.outputs
    if [len(each) for each in stored["baseline"]] != widths:
        raise ValueError("its baseline does not fit its targets")
    if not stored["sketch"] or MAX_SUMS % len(stored["sketch"]) or not 0 < stored["rows"] < 2**62:
        raise ValueError("its sketch of the training data has an impossible size")
