"""Whole pandas objects to and from the engine's tables."""

from __future__ import annotations

import functools
from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from plait import _assembly, _engine, _pandas

_MANY_COLUMNS, _SHORT_COLUMN = 32, 1024
_WORTH_ENCODING = 200  # rows of a MultiIndex; pandas finds the levels of fewer as quickly


@functools.lru_cache(64)
def _index_of_texts(labels: tuple[str, ...]) -> pd.Index[Any]:
    return pd.Index(labels, dtype="str")


def labels_of(layout: dict[str, Any]) -> pd.Index[Any]:
    labels, names = layout["labels"], layout["label_names"]
    if names and len(names) > 1:
        return pd.MultiIndex.from_tuples(labels, names=names)
    if not names and not layout.get("label_type") and set(map(type, labels)) <= {str}:
        return _index_of_texts(tuple(labels)).view()
    index: pd.Index[Any] = pd.Index(labels, dtype=None if labels else "str")
    dtype: Any = _pandas.dtype_of(layout["label_type"]) if layout.get("label_type") else None
    categories = isinstance(dtype, pd.CategoricalDtype) and index.isin(dtype.categories).all()
    if categories or (str(dtype).startswith(("Int", "UInt")) and index.dtype.kind == "i"):
        index = index.astype(dtype)
    return index.set_names(names) if names and index.nlevels == 1 else index


def _factorize(level: Any) -> tuple[Any, Any]:
    """A MultiIndex level's codes and values. Dense integers need no hashing or sorting."""
    whole = isinstance(level, np.ndarray) and level.dtype == np.int64 and len(level)
    least = int(level.min()) if whole else 0
    if not whole or (span := int(level.max()) - least + 1) > 4 * len(level):
        alone = pd.MultiIndex.from_arrays([level])
        return alone.codes[0], alone.levels[0]
    offsets, present = level - least, np.zeros(span, bool)
    present[offsets] = True
    codes = offsets if present.all() else (np.cumsum(present) - 1)[offsets]
    return codes, np.flatnonzero(present) + least


def _multi_index(levels: list[Any], names: list[Any]) -> pd.MultiIndex:
    codes, values = zip(*map(_factorize, levels), strict=True)
    return pd.MultiIndex(list(values), list(codes), names=names, verify_integrity=False)


def _index_of(levels: list[Any], names: list[Any], rows: int) -> Any:
    if len(levels) > 1:
        return _multi_index(levels, names)
    return _assembly.index_of(levels[0], names[0]) if levels else _assembly.range_index(rows)


def _encoded_index(columns: list[Any], tables: list[Any], names: list[Any]) -> pd.MultiIndex:
    """From what the engine's "encode_levels" gave."""
    levels: list[Any] = []
    codes: list[Any] = []
    for column, table in zip(columns, tables, strict=True):
        if table is None:
            alone = pd.MultiIndex.from_arrays([column])
            levels.append(alone.levels[0])
            codes.append(alone.codes[0])
        else:
            values = _assembly.inferred_index(_pandas.columns_of(table)[0])
            levels.append(values[:-1] if pd.isna(values[-1]) else values)
            codes.append(column)
    return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)


def _block(column: Any) -> Any:
    """pandas stores NumPy columns as rows of two-dimensional blocks."""
    if column.dtype.kind in "mM":
        return _assembly.wrapped(column).reshape(1, -1)
    return column[None] if isinstance(column, np.ndarray) else column


@functools.lru_cache(16)
def _places(width: int) -> list[Any]:
    return list(np.arange(width).reshape(-1, 1))


def _blocks(columns: list[Any], rows: int) -> list[tuple[Any, Any]]:
    """Copying many short columns of numbers into one block takes less than making one for each."""
    if len(columns) < _MANY_COLUMNS or rows > _SHORT_COLUMN:
        return list(zip(map(_block, columns), _places(len(columns)), strict=True))
    blocks = []
    alike = defaultdict(list)
    for place, column in enumerate(columns):
        if isinstance(column, np.ndarray) and column.dtype.kind in "biuf":
            alike[column.dtype].append(place)
        else:
            blocks.append((_block(column), np.array([place])))
    return blocks + [(np.array([columns[n] for n in ns]), np.array(ns)) for ns in alike.values()]


def _recast(column: Any, dtype: Any) -> Any:
    """As objects; or totals in the type of their terms, if they all fit."""
    if dtype.kind == "O":
        return pd.Series(column, dtype=column.dtype).astype(object).to_numpy(copy=True)
    if column.dtype.kind not in "iu":
        return column
    narrow = column.astype(dtype)
    return narrow if (narrow == column).all() else column


def to_pandas(layout: dict[str, Any]) -> Any:
    """What the engine's "compute" or "empty" gave, as a DataFrame, Series, Index or scalar."""
    table, names, rows = layout["table"], layout["index_names"], layout["rows"]
    levels = []
    if len(names) > 1 and _WORTH_ENCODING <= rows < 2**31:
        table, *levels = _engine.call("encode_levels", table=table, levels=len(names))
    arrays = _pandas.columns_of(table, layout.get("exported"))
    first = len(arrays) - len(layout["labels"])
    columns = arrays[first:]
    if kinds := layout.get("pandas_types"):
        for position, kind in kinds.items():
            columns[position] = _recast(columns[position], _pandas.dtype_of(kind))
    if layout["shape"] == "scalar" and rows:
        return _assembly.wrapped(columns[0])[0]
    index = (
        _encoded_index(arrays[:first], levels, names)
        if levels
        else _index_of(arrays[:first], names, rows)
    )
    if layout["shape"] == "index":
        return index
    if layout["shape"] == "table":
        return create_dataframe_from_blocks(_blocks(columns, rows), index, labels_of(layout))
    return _assembly.series_of(columns[0], index, layout["labels"][0])


def from_table_arguments(data: pd.DataFrame | pd.Series[Any]) -> dict[str, Any]:
    """What the engine's "from_table" needs to stand for `data`."""
    index = data.index
    default = isinstance(index, pd.RangeIndex) and index.name is None
    default = default and index.equals(pd.RangeIndex(len(index)))
    levels = [] if default else [index.get_level_values(n) for n in range(index.nlevels)]
    arguments: dict[str, Any] = {"index_levels": len(levels)}
    if isinstance(data, pd.Series):
        columns, labels = [data], [data.name]
        arguments["shape"] = "series"
    else:
        columns, labels = [column for _, column in data.items()], list(data.columns)
        if data.columns.names != [None]:
            arguments["label_names"] = list(data.columns.names)
    arguments["labels"] = [level.name for level in levels] + labels
    arguments["table"] = _pandas.table_of([*levels, *columns], len(data))
    return arguments
