"""The inputs of a model of tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from fastmlp.core.arrays import Array, Inputs
from fastmlp.core.json_forms import expect
from fastmlp.data.tables import Table, check_schema, table_from_frame_like
from fastmlp.data.tables.table import Schema
from fastmlp.features.encoder import Encoder
from fastmlp.features.new_rows import Expectations, NewRowsCheck
from fastmlp.features.stored import restore_encoder, store_encoder
from fastmlp.model.inputs import ModelInputs
from fastmlp.model.members import Member, blend


@dataclass(frozen=True, eq=False)
class TableInputs(ModelInputs):
    """The named columns of a table, as they come.

    Parameters
    ----------
    encoder : turns the columns into the networks' inputs.
    schema : how training's table was read, so that new ones are read alike.
    columns : the names of training's columns but the targets, used or not.

    Returns
    -------
    Inputs for `Model`.

    Examples
    --------
    >>> from fastmlp.data.tables import table_from_frame
    >>> table = table_from_frame([[1.0, 7], [2.0, 7], [3.0, 7]])
    >>> TableInputs(Encoder.fit(table.columns), table.schema, table.names).used
    ['1']
    """

    TYPE = "table"
    encoder: Encoder
    schema: Schema
    columns: Sequence[str]

    @property
    def used(self) -> list[str]:
        """The columns that new data must have."""
        return self.encoder.used

    @property
    def kinds(self) -> dict[str, str]:
        """What each of those is read as: "number", "date", "category" or "text"."""
        return {name: "date" if name in self._dates else kind for name, kind in self.encoder.kinds.items()}

    @cached_property
    def _dates(self) -> set[str]:
        return {entry["name"] for entry in self.schema["columns"] if entry["kind"] == "date"}

    @cached_property
    def _expectations(self) -> Expectations:
        return Expectations(self.encoder, self._dates)

    def new_check(self) -> NewRowsCheck:
        return NewRowsCheck(self._expectations)

    def read(self, X: Any) -> Table:
        return X if isinstance(X, Table) else table_from_frame_like(X, self.schema, self.used)

    def network_inputs(self, rows: Table, member: Member) -> Inputs:
        return self.encoder.encode(rows).inputs(member.bins)

    def outputs(self, rows: Table, ensembles: Sequence[Sequence[Member]], threads: int | None) -> list[Array]:
        encoded = self.encoder.encode(rows)

        def inputs(member: Member, part: slice) -> Inputs:
            return encoded.take(part).inputs(member.bins)

        outputs = [blend(members, rows.rows, inputs, threads) for members in ensembles]
        trend = self.encoder.trend
        return [trend.carried_on(each, encoded.beyond) for each in outputs] if trend else outputs

    def fits(self, member: Member) -> bool:
        sources = member.bins.source
        if not ((sources >= 0) & (sources < self.encoder.n_quantities)).all():
            return False
        if self.encoder.trend and (member.scale is None or self.encoder.trend.rising.shape[1] != member.outputs):
            return False
        width = max(1, self.encoder.width + len(sources))
        return all(net.sizes[0] == width and net.architecture.input_scale == 1 for net in member.networks)

    def to_json(self, tensors: dict[str, Array]) -> dict[str, Any]:
        return {"schema": self.schema, "columns": list(self.columns), "encoder": store_encoder(self.encoder, tensors)}

    @classmethod
    def from_json(cls, stored: dict[str, Any], tensors: dict[str, Array]) -> Self:
        expect("inputs", stored, {"columns": [str]})
        check_schema(stored.get("schema"))
        inputs = cls(restore_encoder(stored["encoder"], tensors), stored["schema"], stored["columns"])
        if not inputs._fits_schema():
            raise ValueError("its columns do not fit its schema")
        return inputs

    def _fits_schema(self) -> bool:
        kinds = {entry["name"]: entry["kind"] for entry in self.schema["columns"]}
        is_distinct = len(set(self.columns)) == len(self.columns) > 0
        return is_distinct and set(self.used) <= set(self.columns) <= kinds.keys() and self.encoder.fits(kinds)
