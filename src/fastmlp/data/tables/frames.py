"""Tables from data frames and arrays."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastmlp.data.tables.assembly import infer_table, match_columns, table_like
from fastmlp.data.tables.cells import Cells, array_cells, coded_cells
from fastmlp.data.tables.names import numbered, unique_names
from fastmlp.data.tables.source import Source
from fastmlp.data.tables.table import Column, Schema, Table


def table_from_frame(X: Any) -> Table:
    """The typed columns of a pandas or Polars frame, or of a two-dimensional array."""
    X = _as_frame_or_array(X)
    return infer_table(_source(X, _names(X)))


def table_from_frame_like(X: Any, schema: Schema, needed: Iterable[str]) -> Table:
    """The `needed` columns, typed as `schema` says. A frame's are matched by name and an array's by position."""
    X, wanted = _as_frame_or_array(X), list(needed)
    names = _names(X)
    matrix = _finite_matrix(X)
    numbers = {entry["name"] for entry in schema["columns"] if entry["kind"] == "number"}
    if matrix is None or not numbers.issuperset(wanted):
        return table_like(_source(X, names), schema, wanted)
    # Plain numbers need no typing, which would cost more than predicting one row.
    matched, found = match_columns(names, not isinstance(X, np.ndarray), schema, wanted)
    columns = [Column(name, "number", matrix[:, found[name]]) for name in wanted]
    return Table(columns, [], schema, np.arange(len(X)), len(X), matched, lambda index: _words(X, index))


def table_from_texts(texts: Mapping[str, str], schema: Schema) -> Table:
    """One row, from what was typed into a form."""
    cells = [array_cells(np.array([text], object)) for text in texts.values()]
    return table_like(Source(list(texts), cells, True, np.arange(1), is_file=False), schema, texts)


def _as_frame_or_array(X: Any) -> Any:
    if not isinstance(X, np.ndarray):
        import narwhals as nw

        if nw.dependencies.is_pandas_dataframe(X):
            return X  # narwhals refuses repeated names, and has no call as quick as `factorize`
        if isinstance(frame := nw.from_native(X, pass_through=True), nw.DataFrame | nw.LazyFrame):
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


def _source(X: Any, names: list[str]) -> Source:
    cells = [_cells(column, name) for column, name in zip(_columns(X), names, strict=True)]
    return Source(names, cells, not isinstance(X, np.ndarray), np.arange(len(X)), is_file=False)


def _columns(X: Any) -> Iterable[Any]:
    if hasattr(X, "iloc"):
        return (series for _, series in X.items())  # quicker than `iloc`
    return X.T if isinstance(X, np.ndarray) else X.iter_columns()


def _words(X: Any, index: int) -> Column:
    return _cells(X.iloc[:, index] if hasattr(X, "iloc") else X[:, index], _names(X)[index]).words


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
    if dtype.kind == "M":
        return array_cells((series.dt.tz_convert(None) if series.dt.tz else series).to_numpy("M8[us]", na_value=None))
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
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        return array_cells(series.to_numpy())
    return array_cells(np.fromiter(series.to_list(), object, len(series)))
