"""Making frames from files and from pandas."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import pandas as pd

from plait import _native, _pandas
from plait.dataframe._convert import from_table_arguments
from plait.dataframe._core import frame_from

# These only tune how Dask or pandas would do the work.
_PARQUET_TUNING = "engine aggregate_files metadata_task_size ignore_metadata_file blocksize".split()
_CSV_TUNING = (
    "engine low_memory memory_map sample sample_rows enforce float_precision cache_dates".split()
)


def _without(options: dict[str, Any], names: list[str]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in names}


def read_parquet(
    path: Any, columns: Any = None, filters: Any = None, index: Any = None, **options: Any
) -> Any:
    """The table in a Parquet file, a list of them, a folder or a glob."""
    options = _without(options, _PARQUET_TUNING)
    categories = options.pop("categories", None)
    frame = frame_from(
        "read_parquet", path=path, columns=columns, filters=filters, index=index, **options
    )
    if not categories:
        return frame
    labels = [categories] if isinstance(categories, str) else categories
    return frame.astype(dict.fromkeys(labels, "category"))


def _type_to_read(dtype: Any) -> Any:
    return "category" if _pandas.lacks_categories(dtype) else _pandas.type_of(dtype)


def read_csv(urlpath: Any, **options: Any) -> Any:
    """The table in a CSV file, a list of them or a glob. Takes pandas' options."""
    if converters := options.pop("converters", None):
        return _converted(urlpath, converters, options)
    if callable(wanted := options.get("usecols")):
        labels = read_csv(urlpath, **{**options, "usecols": None, "index_col": None}).columns
        options["usecols"] = [label for label in labels if wanted(label)]
    if options.get("encoding_errors") == "strict":
        del options["encoding_errors"]
    dtype = options.get("dtype")
    if isinstance(dtype, Mapping):
        options["dtype"] = {label: _type_to_read(each) for label, each in dtype.items()}
    elif dtype is not None:
        options["dtype"] = _type_to_read(dtype)
    return frame_from("read_csv", path=urlpath, **_without(options, _CSV_TUNING))


def _converted(urlpath: Any, converters: Mapping[Any, Any], options: dict[str, Any]) -> Any:
    """Each function gets its column's text as it stands in the file."""
    dtype = options.pop("dtype", None) or {}
    if not isinstance(dtype, Mapping) or options.get("index_col") not in (None, False):
        raise NotImplementedError("converters= cannot go with index_col=, or one dtype for all")
    as_text = {**dtype, **dict.fromkeys(converters, str)}
    frame = read_csv(urlpath, dtype=as_text, verbatim=list(converters), **options)
    for label, function in converters.items():
        if label in frame.columns:
            frame[label] = frame[label].map(function)
        elif isinstance(label, int):
            raise NotImplementedError("converters= takes the columns' names, not their positions")
    return frame


def read_table(urlpath: Any, **options: Any) -> Any:
    """read_csv() with tabs between fields."""
    return read_csv(urlpath, **{"sep": "\t", **options})


def read_fwf(urlpath: Any, colspecs: Any = "infer", **options: Any) -> Any:
    """read_csv() for columns of fixed widths."""
    if not colspecs and options.get("widths") is None:
        raise ValueError("give either colspecs or widths")
    return read_csv(urlpath, colspecs=colspecs, **options)


def from_pandas(
    data: pd.DataFrame | pd.Series[Any],
    npartitions: int | None = None,
    sort: bool = True,
    chunksize: int | None = None,
) -> Any:
    """A snapshot of `data`. With `sort`, its rows are put in the order of its index."""
    if not isinstance(data, pd.DataFrame | pd.Series):
        raise TypeError(f"from_pandas() takes a DataFrame or a Series, not {type(data).__name__}")
    if npartitions is not None and chunksize is not None:
        raise TypeError("give either npartitions or chunksize, not both")
    if sort and not data.index.is_monotonic_increasing:
        data = data.sort_index(kind="stable")
    return frame_from(
        "from_table",
        **from_table_arguments(data),
        npartitions=npartitions,
        chunksize=chunksize,
        sorted=sort or data.index.is_monotonic_increasing,
    )


def from_arrow(data: Any, npartitions: int | None = None) -> Any:
    """The rows of anything with `__arrow_c_stream__`, sharing its memory where layouts agree."""
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(f"from_arrow() takes an Arrow stream or table, not {type(data).__name__}")
    table = _native.table_from_arrow(data)
    return frame_from("from_table", table=table, npartitions=npartitions)


def from_dict(
    data: Mapping[Any, Any], npartitions: int = 1, orient: Any = "columns", **options: Any
) -> Any:
    return from_pandas(pd.DataFrame.from_dict(dict(data), orient, **options), npartitions)
