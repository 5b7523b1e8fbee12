"""A source's columns typed together, by inference or by a training file's schema."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from fastmlp.data.tables.dates import ORDERS
from fastmlp.data.tables.kinds import ColumnReader, Habits
from fastmlp.data.tables.names import Names, listed, shown, unique_names
from fastmlp.data.tables.source import ReadOptions, Source
from fastmlp.data.tables.table import Column, Schema, Table


def infer_table(source: Source, target: str | None = None, ignore: Iterable[str] = ()) -> Table:
    names = Names(source.names)
    target_index = None if target is None else names.get(target)
    ignored = {names.get(name) for name in ignore}
    readers = [ColumnReader(*pair, source) for pair in zip(source.names, source.cells, strict=True)]
    used = [reader for index, reader in enumerate(readers) if index not in ignored]
    mark, order = _conventions(used, source.options)
    read = [
        _read_or_text(reader, mark, order) if index in ignored or index == target_index else reader.read(mark, order)
        for index, reader in enumerate(readers)
    ]
    schema = {
        "columns": [entry for _, entry in read],
        "header": source.header,
        "target": None if target_index is None else source.names[target_index],
        "libsvm": source.libsvm,
    }
    return _table(source, [column for column, _ in read], schema, source.names, used)


def table_like(source: Source, schema: Schema, needed: Iterable[str]) -> Table:
    names, readers = _readers_like(source, schema, list(dict.fromkeys(needed)), {})
    mark, order = _conventions(readers, source.options)
    return _table(source, [reader.read(mark, order)[0] for reader in readers], schema, names, readers)


class PieceTyper:
    """Types the pieces of some data as `table_like` would type the whole. `sample` is drawn only to settle a doubt."""

    def __init__(self, schema: Schema, needed: Iterable[str], sample: Callable[[], Source]) -> None:
        self._schema, self._wanted = schema, list(dict.fromkeys(needed))
        self._sample: Callable[[], Source] | None = sample
        self._habits = {name: Habits() for name in self._wanted}
        self._said: set[str] = set()

    def table(self, source: Source) -> Table:
        """Its notes are those that no earlier piece had."""
        names, readers = _readers_like(source, self._schema, self._wanted, self._habits)
        if self._sample and any(reader.is_ambiguous for reader in readers):
            sample, self._sample = self._sample(), None
            for reader in _readers_like(sample, self._schema, self._wanted, self._habits)[1]:
                reader.habits.convention = reader.habits.convention or reader.own_convention
            return self.table(source)
        mark, order = _conventions(readers, source.options)
        read = [reader.read(mark, order) for reader in readers]
        table = _table(source, [column for column, _ in read], self._schema, names, readers)
        for reader, (_, entry) in zip(readers, read, strict=True):
            reader.remember(entry)
        table.notes = [note for note in table.notes if note not in self._said]
        self._said.update(table.notes)
        return table


def _readers_like(
    source: Source, schema: Schema, wanted: list[str], habits: dict[str, Habits]
) -> tuple[list[str], list[ColumnReader]]:
    entries = {entry["name"]: entry for entry in schema["columns"]}
    names, found = match_columns(source.names, source.is_named, schema, wanted, source.is_file)
    return names, [
        ColumnReader(name, source.cells[found[name]], source, entries[name], habits.get(name)) for name in wanted
    ]


def match_columns(
    names: list[str], named: bool, schema: Schema, needed: Sequence[str], is_file: bool = False
) -> tuple[list[str], dict[str, int]]:
    """The source's names, with the needed ones spelled as in training, and the index of each needed one."""
    trained = [entry["name"] for entry in schema["columns"]]
    if named and (schema["header"] or set(needed) <= set(names)):
        return _match_by_name(names, trained, needed, schema.get("target"))
    layouts = [trained, [name for name in trained if name != schema.get("target")]]
    if is_file and len(needed) == len(trained) - 1:
        layouts.append(sorted(needed, key=Names(trained).index))
    for layout in layouts:
        if len(layout) == len(names) and set(needed) <= set(layout):
            return layout, Names(layout).exact
    if not is_file:
        raise ValueError(f"X has {len(names)} features, but the model is expecting {len(layouts[1])} features as input")
    raise ValueError(
        f"there are {len(names):,} columns and training had {len(trained):,} ({listed(trained)}); "
        "without names in both, give the same columns in the same order"
    )


def _match_by_name(
    names: list[str], trained: list[str], needed: Sequence[str], target: str | None
) -> tuple[list[str], dict[str, int]]:
    exact, known = Names(names).exact, set(trained)
    found = {name: exact[name] for name in needed if name in exact}
    if len(found) == len(needed):
        return names, found
    # A column that has one training name exactly cannot stand in for another.
    spare = Names([name for name in names if name not in known])
    renamed = list(names)
    for name in needed:
        match = None if name in found else spare.get(name)
        if match is not None and renamed[index := exact[spare.names[match]]] not in known:
            found[name], renamed[index] = index, name
    if absent := [name for name in needed if name not in found]:
        hint = Names([name for name in renamed if name not in known] or names).hint(absent[0])
        fix = (
            "add it with empty cells, or train without it. The" if len(absent) == 1 and target not in absent else "the"
        )
        advice = hint if hint.endswith("?") else f"{fix} columns are {listed(names)}"
        raise ValueError(f"the model needs the missing column{'s' * (len(absent) > 1)} {listed(absent)}; {advice}")
    return unique_names(renamed), found


def _conventions(readers: list[ColumnReader], options: ReadOptions) -> tuple[str | None, str | None]:
    """The user's decimal mark and date order, or else those on which the columns agree, if they are news."""
    marks = {reader.own_mark for reader in readers if reader.own_mark != reader.trained.get("decimal")} - {None}
    orders = {reader.own_order for reader in readers if reader.own_order != reader.trained.get("order")} - {None}
    mark, order = (found.pop() if len(found) == 1 else None for found in (marks, orders))
    return options.mark or mark, options.order or order


def _read_or_text(reader: ColumnReader, mark: str | None, order: str | None) -> tuple[Column, dict[str, Any]]:
    try:
        return reader.read(mark, order)
    except ValueError as error:
        reader.notes.append(f"Column {shown(reader.name)} is read as text ({error}).")
        return replace(reader.text(), fault=str(error)), {"name": reader.name, "kind": "text"}


def _table(source: Source, columns: list[Column], schema: Schema, names: list[str], used: list[ColumnReader]) -> Table:
    notes = [*source.notes, *dict.fromkeys(note for reader in used for note in reader.notes)]
    if any(reader.own_mark == "," for reader in used):
        notes.append("Numbers have decimal commas.")
    notes += [f"Dates in {shown(reader.name)} are {ORDERS[reader.own_order]}." for reader in used if reader.own_order]
    return Table(columns, notes, schema, source.positions, source.span, names, lambda index: source.cells[index].words)
