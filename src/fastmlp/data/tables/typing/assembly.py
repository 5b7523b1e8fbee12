"""A raw table's columns typed together, by inference or by a training file's schema."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from fastmlp.data.tables.names import Names, listed, shown
from fastmlp.data.tables.schema import match_columns
from fastmlp.data.tables.table import Column, Schema, Table
from fastmlp.data.tables.typing.cells import Cells
from fastmlp.data.tables.typing.date_columns import DATE_NAME, DateParser
from fastmlp.data.tables.typing.number_columns import NumberParser, numbers_among
from fastmlp.data.tables.typing.parser import ColumnParser, EarlierPieces, Entry
from fastmlp.data.tables.typing.raw import RawTable
from fastmlp.data.tables.typing.text_columns import TextParser

PARSERS: dict[str, type[ColumnParser]] = {"number": NumberParser, "date": DateParser, "text": TextParser}
Notes = dict[object, str]  # by their subjects


def missing_numbers(schema: Schema) -> list[float]:
    """The numbers that a model takes for empty cells."""
    return numbers_among(schema.get("missing", ()))


def infer_table(raw: RawTable, target: str | None = None, ignore: Iterable[str] = ()) -> Table:
    names = Names(raw.names)
    target_index = None if target is None else names.get(target)
    ignored = {names.get(name) for name in ignore}
    parsers = [_parser_for(raw.names[at], cells, raw, at == target_index) for at, cells in enumerate(raw.cells)]
    used = [parser for index, parser in enumerate(parsers) if index not in ignored]
    usual = _usual_conventions(used, raw)
    columns = []
    entries = []
    for index, parser in enumerate(parsers):
        read = _column_or_text if index in ignored or index == target_index else type(parser).column
        column, entry = read(parser, usual.get(parser.KIND))
        columns.append(column)
        entries.append(entry)
    schema = {
        "columns": entries,
        "header": raw.header,
        "target": None if target_index is None else raw.names[target_index],
        "libsvm": raw.libsvm,
    }
    if raw.options.blanks:
        schema["missing"] = sorted(raw.options.blanks)
    return _table(raw, columns, schema, raw.names, _notes(raw, used).values())


def table_like(raw: RawTable, schema: Schema, needed: Iterable[str]) -> Table:
    return SchemaTyper(schema, needed).table(raw)


class SchemaTyper:
    """Types new data as training's was, whole or piece by piece. A `sample` is drawn only to settle a doubt."""

    def __init__(self, schema: Schema, needed: Iterable[str], sample: Callable[[], RawTable] | None = None) -> None:
        self._schema = schema
        self._entries = {entry["name"]: entry for entry in schema["columns"]}
        self._sample = sample
        self._earlier = {name: EarlierPieces() for name in needed}
        self._said: set[object] = set()

    def table(self, raw: RawTable) -> Table:
        """Its notes are those that no earlier piece had."""
        names, parsers = self._parsers(raw)
        if self._sample and any(parser.is_ambiguous for parser in parsers):
            for parser in self._parsers(self._sample())[1]:
                parser.earlier.convention = parser.own_convention
            self._sample = None
            return self.table(raw)
        usual = _usual_conventions(parsers, raw)
        read = [parser.column(usual.get(parser.KIND)) for parser in parsers]
        notes = _notes(raw, parsers)
        unknown = [name for name in names if name not in self._entries] if raw.is_file and raw.is_named else []
        if unknown:
            notes["columns"] = f"Not used to predict, as training had no such column: {listed(unknown)}."
        if raw.is_file:
            for parser, (_, entry) in zip(parsers, read, strict=True):
                _remember(parser, entry)
        new = [note for subject, note in notes.items() if subject not in self._said]
        self._said.update(notes)
        return _table(raw, [column for column, _ in read], self._schema, names, new)

    def _parsers(self, raw: RawTable) -> tuple[list[str], list[ColumnParser]]:
        if "missing" in self._schema:
            raw = replace(raw, options=replace(raw.options, missing=[*self._schema["missing"], *raw.options.missing]))
        names, found = match_columns(raw.names, raw.is_named, self._schema, list(self._earlier), raw.is_file)
        parsers = []
        for name, earlier in self._earlier.items():
            entry = self._entries[name]
            parsers.append(PARSERS[entry["kind"]](name, raw.cells[found[name]], raw, entry, earlier))
        return names, parsers


def _remember(parser: ColumnParser, entry: Entry) -> None:
    """Later pieces must be read as this one was."""
    if parser.is_ambiguous:
        parser.earlier.convention = entry[parser.CONVENTION] or "."
    else:
        parser.earlier.convention = parser.own_convention or parser.earlier.convention


def _parser_for(name: str, cells: Cells, raw: RawTable, is_target: bool) -> ColumnParser:
    if cells.stored in ("category", "date"):
        return (DateParser if cells.stored == "date" else TextParser)(name, cells, raw, {})
    numbers = NumberParser(name, cells, raw, {})
    if cells.values is not None or numbers.fits():
        if not is_target and DATE_NAME.search(name) and DateParser(name, cells, raw, {}).fits_numbers():
            return DateParser(name, cells, raw, {})
        return TextParser(name, cells, raw, {}) if numbers.holds_codes(is_target) else numbers
    dates = DateParser(name, cells, raw, {})
    if dates.fits():
        return dates
    text = TextParser(name, cells, raw, {})
    text.notes = numbers.notes | dates.notes
    return text


def _usual_conventions(parsers: Sequence[ColumnParser], raw: RawTable) -> dict[str, str | None]:
    """For each kind the user's convention, or else that on which the columns agree, if it is news."""
    shown_here: dict[str, set[str]] = {}
    for parser in parsers:
        own = parser.own_convention
        if own and own != parser.trained.get(parser.CONVENTION):
            shown_here.setdefault(parser.KIND, set()).add(own)
    agreed = {kind: min(found) for kind, found in shown_here.items() if len(found) == 1}
    return {"number": raw.options.mark or agreed.get("number"), "date": raw.options.order or agreed.get("date")}


def _column_or_text(parser: ColumnParser, usual: str | None) -> tuple[Column, Entry]:
    try:
        return parser.column(usual)
    except ValueError as error:
        parser.notes = {"kind": f"Column {shown(parser.name)} is read as text ({error})."}
        column, entry = TextParser(parser.name, parser.cells, parser.raw, {}).column(None)
        return replace(column, fault=str(error)), entry


def _notes(raw: RawTable, parsers: Sequence[ColumnParser]) -> Notes:
    notes: Notes = {note: note for note in raw.notes}
    for parser in parsers:
        for subject, note in parser.notes.items():
            notes[subject, parser.name if shown(parser.name) in note else None] = note
        if parser.own_convention == ",":
            notes["commas"] = "Numbers have decimal commas."
    return notes


def _table(raw: RawTable, columns: list[Column], schema: Schema, names: list[str], notes: Iterable[str]) -> Table:
    return Table(columns, list(notes), schema, raw.positions, raw.span, names, lambda index: raw.cells[index].words)
