"""`Dataset`, and the rows that it holds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from fastmlp.core.arrays import Array
from fastmlp.data.tables import Table
from fastmlp.data.targets import Task

Note: TypeAlias = Callable[[str], None]  # takes one sentence for the user


def tell(note: Note, sentences: Iterable[str]) -> None:
    for sentence in sentences:
        note(sentence)


@dataclass(frozen=True, eq=False)
class Labelled:
    """Rows with their targets.

    Parameters
    ----------
    X : a `Table`, or an array of pictures or of rows.
    y : one array for each target.
    weights, groups, time : None, or for each row how much it counts, the code of its group, and when it happened.

    Examples
    --------
    >>> import numpy as np
    >>> Labelled(np.eye(3), [np.array(["a", "b", "a"])]).take(np.array([0, 2])).y
    [array(['a', 'a'], dtype='<U1')]
    """

    X: Any
    y: list[Array]
    weights: Array | None = None
    groups: Array | None = None
    time: Array | None = None

    def __len__(self) -> int:
        return self.X.rows if isinstance(self.X, Table) else len(self.X)

    def take(self, rows: Array) -> "Labelled":
        """The rows at these positions."""
        X = self.X.take(rows) if isinstance(self.X, Table) else self.X[rows]
        extras = [None if each is None else each[rows] for each in (self.weights, self.groups, self.time)]
        return Labelled(X, [each[rows] for each in self.y], *extras)


# Given the columns that are needed and where notes go, it reads rows piece by piece.
PieceReader: TypeAlias = Callable[[Sequence[str], Note], Iterator[Labelled]]


@dataclass(frozen=True, eq=False)
class Dataset:
    """Data to learn from, as `open_dataset` gives it.

    Parameters
    ----------
    rows : all the rows that have a target, or a sample of them if the data is large.
    task : "classification" or "regression".
    targets : the names of a table's columns to predict.
    table : `rows` with every column, the targets and the dropped ones too. It is None for pictures.
    dropped : the columns that were asked to be no inputs.
    notes : what was passed over in reading, in sentences.
    test : reads the test data, if there is any.
    large : reads all the rows, if `rows` is only a sample.

    Examples
    --------
    >>> from fastmlp.data.dataset import open_dataset
    >>> digits = open_dataset("digits")
    >>> digits.rows.X.shape, digits.task
    ((1438, 8, 8), 'classification')
    """

    rows: Labelled
    task: Task = "classification"
    targets: list[str] = field(default_factory=list)
    table: Table | None = None
    dropped: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    test: PieceReader | None = None
    large: PieceReader | None = None

    @property
    def classifies(self) -> bool:
        return self.task == "classification"
