"""What a model remembers of how its table was read, and how the columns of new data are matched to it."""

from collections.abc import Sequence
from typing import Any

from fastmlp.core.json_forms import expect
from fastmlp.data.tables.names import Names, listed, unique_names
from fastmlp.data.tables.options import ORDERS
from fastmlp.data.tables.table import Schema

MAX_HINTED = 2  # missing columns; with more it is another table, and no slip in a name
COLUMN_FORM = {
    "name": str,
    "kind": {"number", "date", "text"},
    "decimal": {None, ".", ","},
    "order": {None, *ORDERS},
    "boolean": bool | None,
    "unit": str | None,
    "currency": str | None,
    "percent": bool | None,
    "largest": float | None,
    "seconds": bool | None,
    "strays": bool | None,
}
SCHEMA_FORM = {"columns": [COLUMN_FORM], "header": bool, "target": str | None, "libsvm": dict | None}


def check_schema(schema: Any) -> None:
    """Check a schema that comes from a file.

    Parameters
    ----------
    schema : parsed JSON, which should be what `Table.schema` was.

    Returns
    -------
    None, or it raises `ValueError`.

    Examples
    --------
    >>> check_schema({"columns": [{"name": "age", "kind": "number"}], "header": True})
    """
    expect("schema", schema, SCHEMA_FORM)
    expect("missing", schema.get("missing", []), [str])
    columns = schema["columns"]
    for entry in columns:
        expect("not_missing", entry.get("not_missing", []), [str])
        expect("totals", entry.get("totals", []), [str])
    if len({entry["name"] for entry in columns}) < len(columns):
        raise ValueError("its schema names a column twice")
    layout = schema.get("libsvm")
    if layout is not None:
        expect("libsvm", layout, {"n_features": int, "zero_based": bool})
        if layout["n_features"] != len(columns) - 1:
            raise ValueError("its libsvm features do not fit its schema")


def match_columns(
    names: list[str], named: bool, schema: Schema, needed: Sequence[str], is_file: bool = False
) -> tuple[list[str], dict[str, int]]:
    """The new data's names, with the needed ones spelled as in training, and the index of each needed one."""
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
    exact = Names(names).exact
    found = {name: exact[name] for name in needed if name in exact}
    if len(found) == len(needed):
        return names, found
    # A column that has one training name exactly cannot stand in for another.
    known = set(trained)
    spare = Names([name for name in names if name not in known])
    renamed = list(names)
    for name in needed:
        match = None if name in found else spare.get(name)
        if match is None:
            continue
        index = exact[spare.names[match]]
        if renamed[index] not in known:
            found[name] = index
            renamed[index] = name
    absent = [name for name in needed if name not in found]
    if not absent:
        return unique_names(renamed), found
    advice = Names([name for name in renamed if name not in known] or names).hint(absent[0])
    if len(absent) > MAX_HINTED or not advice.endswith("?"):
        can_be_added = len(absent) == 1 and target not in absent
        start = "add it with empty cells, or train without it. The" if can_be_added else "the"
        advice = f"{start} columns are {listed(names)}"
    raise ValueError(f"the model needs the missing column{'s' * (len(absent) > 1)} {listed(absent)}; {advice}")
