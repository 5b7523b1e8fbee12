"""Tables from data frames, arrays and forms."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.names import numbered, unique_names
from fastmlp.data.tables.schema import match_columns
from fastmlp.data.tables.table import Column, Schema, Table
from fastmlp.data.tables.typing.assembly import infer_table, table_like
from fastmlp.data.tables.typing.cells import Cells, array_cells, coded_cells, spelled_in_utc
from fastmlp.data.tables.typing.raw import RawTable

MAX_EXAMPLES = 2000  # of a column's distinct cells


def table_from_frame(X: Any) -> Table:
    """Type the columns of a frame by the rules for files.

    Parameters
    ----------
    X : a pandas or Polars frame, or a two-dimensional array.

    Returns
    -------
    The table. An array's columns are named by position, from "1".

    Examples
    --------
    >>> [column.kind for column in table_from_frame([["5 kg", "2024-02-01", "red"]]).columns]
    ['number', 'date', 'text']
    """
    X = _as_frame_or_array(X)
    return infer_table(_raw_table(X, _names(X)))


def table_from_frame_like(X: Any, schema: Schema, needed: Iterable[str]) -> Table:
    """Type the columns of a frame as those of the training table were.

    Parameters
    ----------
    X : a frame, whose columns are matched by name, or an array, whose columns are matched by position.
    schema : that of the training table.
    needed : the names of the columns to type.

    Returns
    -------
    A table of the needed columns.

    Examples
    --------
    >>> schema = table_from_frame([["5 kg"], ["7 kg"]]).schema
    >>> table_from_frame_like([["500 g"]], schema, ["1"]).find("1").values
    array([0.5])
    """
    X = _as_frame_or_array(X)
    wanted = list(needed)
    names = _names(X)
    matrix = None if "missing" in schema else _finite_matrix(X)
    numbers = {entry["name"] for entry in schema["columns"] if entry["kind"] == "number" and not entry.get("percent")}
    if matrix is None or not numbers.issuperset(wanted):
        return table_like(_raw_table(X, names), schema, wanted)
    # Plain numbers need no typing, which would cost more than predicting one row.
    matched, found = match_columns(names, not isinstance(X, np.ndarray), schema, wanted)
    columns = [Column(name, "number", matrix[:, found[name]]) for name in wanted]
    return Table(columns, [], schema, np.arange(len(X)), len(X), matched, cache(partial(_words, X, names)))


def table_from_texts(texts: Mapping[str, str], schema: Schema, beside: Table | None = None) -> Table:
    """Read what was typed into a form as the cells of a file would be.

    Parameters
    ----------
    texts : for the name of each needed column, its cell.
    schema : that of the training table.
    beside : a table whose cells show how its dates and numbers are written. A text that is unlike them is read alone.

    Returns
    -------
    A table of one row.

    Examples
    --------
    >>> table_from_texts({"1": "20%"}, table_from_frame([[0.1]]).schema).find("1").values
    array([0.2])
    """
    if beside is not None:
        with suppress(ValueError):
            examples = {name: beside.as_typed(name).levels[:MAX_EXAMPLES] for name in texts}
            return _typed_rows({name: [text, *examples[name]] for name, text in texts.items()}, schema).take([0])
    return _typed_rows({name: [text] for name, text in texts.items()}, schema)


def _typed_rows(texts: Mapping[str, list[str]], schema: Schema) -> Table:
    """A shorter column repeats its cells."""
    rows = np.arange(max(map(len, texts.values())), dtype=np.int32)
    cells = [coded_cells(rows % len(own), own) for own in texts.values()]
    return table_like(
        RawTable(list(texts), cells, True, np.arange(len(rows)), lambda row: "the form", is_file=False), schema, texts
    )


def _as_frame_or_array(X: Any) -> Any:
    if not isinstance(X, np.ndarray):
        import narwhals as nw

        if nw.dependencies.is_pandas_dataframe(X):
            return X  # narwhals refuses repeated names, and has no call as quick as `factorize`
        frame = nw.from_native(X, pass_through=True)
        if isinstance(frame, nw.DataFrame | nw.LazyFrame):
            return frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if array.ndim != 2:
        raise ValueError(
            f"Expected a 2D array or a data frame, got {array.ndim}D. Reshape your data to (rows, columns)"
        )
    return array


def _names(X: Any) -> list[str]:
    return numbered(X.shape[1]) if isinstance(X, np.ndarray) else unique_names(map(str, list(X.columns)))


def _finite_matrix(X: Any) -> NDArray[np.float64] | None:
    if isinstance(X, np.ndarray):
        plain = X.dtype.kind in "biuf"
    elif hasattr(X, "iloc"):
        plain = all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in X.dtypes.tolist())
    else:
        plain = all(dtype.is_integer() or dtype.is_float() for dtype in X.schema.dtypes())
    if not plain:
        return None
    matrix = np.asarray(X if isinstance(X, np.ndarray) else X.to_numpy(), np.float64)
    return None if np.isinf(matrix).any() else matrix


def _raw_table(X: Any, names: list[str]) -> RawTable:
    cells = [_cells(column, name) for column, name in zip(_columns(X), names, strict=True)]
    return RawTable(names, cells, not isinstance(X, np.ndarray), np.arange(len(X)), is_file=False)


def _columns(X: Any) -> Iterable[Any]:
    if hasattr(X, "iloc"):
        return (series for _, series in X.items())  # quicker than `iloc`
    return X.T if isinstance(X, np.ndarray) else X.iter_columns()


def _words(X: Any, names: list[str], index: int) -> Column:
    return _cells(X.iloc[:, index] if hasattr(X, "iloc") else X[:, index], names[index]).words


def _cells(column: Any, name: str) -> Cells:
    try:
        if isinstance(column, np.ndarray):
            return array_cells(column)
        return _pandas_cells(column) if hasattr(column, "iloc") else _narwhals_cells(column)
    except TypeError as error:
        return _unusable(f"column {name!r}: a cell's argument must be a string or a real number ({error})")


def _unusable(fault: str) -> Cells:
    """A column of lists or dicts is an error only for whoever reads it."""

    def refuse() -> Column:
        raise TypeError(fault)

    return Cells(refuse)


def _pandas_cells(series: Any) -> Cells:
    dtype = series.dtype
    if isinstance(dtype, np.dtype) and not (len(series) and isinstance(series.iat[0], str)):
        return array_cells(series.to_numpy())
    if dtype.kind == "M" and series.dt.tz:
        moments = series.dt.tz_convert(None).to_numpy(f"M8[{series.dt.unit}]", na_value=None)
        return array_cells(moments, spell=spelled_in_utc)
    if dtype.kind == "M":
        return array_cells(series.to_numpy("M8[us]", na_value=None))
    if dtype.kind == "m":
        return array_cells(series.to_numpy("m8[us]", na_value=None))
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        return array_cells(series.to_numpy(dtype.numpy_dtype, na_value=False), series.isna().to_numpy())
    codes, distinct = series.array.factorize()
    labels = dtype.categories.dtype if dtype.name == "category" else dtype
    values = distinct.astype(str) if labels.name.startswith(("period", "interval")) else distinct
    return coded_cells(codes, np.asarray(values, object).tolist(), category=dtype.name == "category")


def _narwhals_cells(series: Any) -> Cells:
    import narwhals as nw

    dtype = series.dtype
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        text = series.cast(nw.String).fill_null("")
        distinct = text.unique(maintain_order=True).to_list()
        codes = text.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int32).to_numpy()
        return coded_cells(codes, distinct, category=dtype != nw.String)
    if dtype == nw.Boolean or dtype.is_integer():
        return array_cells(
            series.fill_null(False if dtype == nw.Boolean else 0).to_numpy(), series.is_null().to_numpy()
        )
    if dtype == nw.Datetime and dtype.time_zone:
        return array_cells(series.to_numpy(), spell=spelled_in_utc)
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        return array_cells(series.to_numpy())
    return array_cells(np.fromiter(series.to_list(), object, len(series)))
