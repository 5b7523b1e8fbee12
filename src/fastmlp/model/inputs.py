"""What a model reads, and how that reaches its networks."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from fastmlp.core import checks
from fastmlp.core.arrays import Array, Inputs
from fastmlp.core.json_forms import expect
from fastmlp.data.tables import Table
from fastmlp.model.members import Member, blend


class NewDataWarning(UserWarning):
    """New rows differ from the training rows by more than chance explains.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", NewDataWarning)  # predictions in here stop at such rows
    """


class DataCheck(Protocol):
    """Compares new rows, in any number of pieces, with what training saw. Each message is a whole sentence."""

    def add(self, rows: Any) -> Any:
        """Take in what `ModelInputs.read` gave. Rows that cannot be answered raise a `ValueError`.

        The result is None, or rows that were adapted to training's and are to be answered instead.
        """

    def notes(self) -> list[str]:
        """What is worth knowing, but usual."""

    def warnings(self) -> list[str]:
        """What chance does not explain."""


class NoCheck:
    """For inputs of whose training data nothing is known."""

    def add(self, rows: Any) -> None:
        pass

    def notes(self) -> list[str]:
        return []

    def warnings(self) -> list[str]:
        return []


class ModelInputs(ABC):
    """What every kind of inputs can do: `RawInputs`, `PixelInputs`, `TableInputs` and `LineInputs`.

    Examples
    --------
    >>> inputs: ModelInputs = RawInputs(["width", "height"])
    >>> inputs.TYPE, inputs.read([[1, 2]]).shape
    ('raw', (1, 2))
    """

    TYPE: ClassVar[str]

    @abstractmethod
    def read(self, X: Any) -> Any:
        """The user's data as checked rows: an array, or a `Table`. Reading rows again changes nothing."""

    def new_check(self) -> DataCheck:
        return NoCheck()

    def network_inputs(self, rows: Any, member: Member) -> Inputs:
        """What the member's networks read for these rows."""
        return rows

    def outputs(self, rows: Any, ensembles: Sequence[Sequence[Member]], threads: int | None) -> list[Array]:
        """Each ensemble's blended outputs."""
        first = ensembles[0][0]
        if len(ensembles) == len(ensembles[0]) == len(first.networks) == 1:
            return [first.answer(first.networks[0], self.network_inputs(rows, first), threads)]

        def inputs(member: Member, part: slice) -> Inputs:
            return self.network_inputs(rows[part], member)

        return [blend(members, rows.shape[0], inputs, threads) for members in ensembles]

    @abstractmethod
    def fits(self, member: Member) -> bool:
        """Whether the member's networks can read these inputs."""

    @abstractmethod
    def to_json(self, tensors: dict[str, Array]) -> dict[str, Any]:
        """Arrays are added to `tensors`, under names that start with "inputs."."""

    @classmethod
    @abstractmethod
    def from_json(cls, stored: dict[str, Any], tensors: dict[str, Array]) -> Self:
        """The inputs that gave `to_json`."""


@dataclass(frozen=True, eq=False)
class RawInputs(ModelInputs):
    """Rows of numbers, which the networks read as they are.

    Parameters
    ----------
    columns : the inputs' names, if they have any.

    Returns
    -------
    Inputs for `Model`.

    Examples
    --------
    >>> RawInputs().read([[1, 2], [3, 4]]).shape
    (2, 2)
    """

    TYPE = "raw"
    columns: Sequence[str] = ()

    def read(self, X: Any) -> Any:
        if isinstance(X, Table):
            return self._numbers(X)
        if hasattr(X, "tocsr"):
            return X.tocsr()
        rows = checks.numbers("X", X)
        return rows.reshape(len(rows), -1) if rows.ndim != 2 and rows.size else rows

    def _numbers(self, table: Table) -> Array:
        is_named = bool(self.columns) and (table.schema["header"] or set(self.columns) <= set(table.names))
        columns = [table.find(name) for name in self.columns] if is_named else table.columns
        for column in columns:
            if column.kind == "text":
                raise ValueError(f"this model takes only numbers, but the column {column.name!r} holds text")
        return np.column_stack([column.values for column in columns])

    def fits(self, member: Member) -> bool:
        return len(self.columns) in (0, member.networks[0].sizes[0])

    def to_json(self, tensors: dict[str, Array]) -> dict[str, Any]:
        return {"columns": list(self.columns)}

    @classmethod
    def from_json(cls, stored: dict[str, Any], tensors: dict[str, Array]) -> Self:
        expect("inputs", stored, {"columns": [str]})
        return cls(stored["columns"])
