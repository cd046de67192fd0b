"""NumPy and pandas arrays, dtypes and scalars to and from the engine's."""

from __future__ import annotations

import datetime
import decimal
import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from plait import _assembly, _native
from plait._native import Handle

Array = Any  # a one-dimensional NumPy array or a pandas extension array
Dtype = Any

_MISSING_OBJECTS = (None, pd.NA, pd.NaT, np.nan)
_MASKED_ARRAYS: Any = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)
_ARROW_OBJECTS = (str, bytes, datetime.date, datetime.time, decimal.Decimal, list, np.ndarray)


# Out of the engine


def columns_of(table: Handle, exported: list[Any] | None = None) -> list[Array]:
    """One array for each column. None of them shares writable memory with the table.

    If the columns are `exported` already, the table only gives their types.
    """
    return [
        _column(table, position, *parts)
        for position, parts in enumerate(exported or _native.table_export(table))
    ]


def array_of(scalar_or_vector: Handle) -> Array:
    return columns_of(_native.table_from_value(scalar_or_vector))[0]


def dtype_of(type_: Handle) -> Dtype:
    """The dtype of a column of this type in which no gaps turn up unannounced."""
    return array_of(type_).dtype


@functools.cache
def _dtype_named(name: str) -> Dtype:
    if name == "str":
        return pd.StringDtype("pyarrow", na_value=np.nan)
    if name == "bool[object]":
        return np.dtype(bool)
    if name == "string":
        return pd.StringDtype("pyarrow")
    if name.startswith("datetime64[") and "," in name:
        unit, zone = name.removeprefix("datetime64[").removesuffix("]").split(", ", 1)
        return pa.timestamp(unit, zone).to_pandas_dtype()
    return pd.api.types.pandas_dtype(name)


def _column(
    table: Handle, position: int, name: str, element: str, values: Any, missing: Any, offsets: Any
) -> Array:
    if name == element and missing is None and values is not None:
        return np.frombuffer(values, element)
    if values is None:
        array = pa.Array._import_from_c_capsule(*_native.column_to_arrow(table, position))
        if name.startswith("mixed<"):
            return _mixed(array)
        if name.endswith(">[object]"):
            lists = (np.nan if items is None else items for items in array.to_pylist())
            return np.fromiter(lists, object, len(array))
        return array.to_pandas().to_numpy(dtype=object, copy=True)
    if missing is not None:
        missing = np.frombuffer(missing, bool)
    if name == "str[object]":
        return _text(values, missing, offsets, _dtype_named("str")).to_numpy(dtype=object)
    if offsets is not None:
        return _text(values, missing, offsets, _dtype_named(name))
    values = np.frombuffer(values, element)
    if name == "category":
        categories, ordered = _native.table_categories(table, position)
        return _assembly.categorical_of(values, columns_of(categories)[0], ordered)
    if name == "object":
        return _objects(values.view(np.uintp), missing)
    dtype = _dtype_named(name)
    if isinstance(dtype, pd.PeriodDtype):
        return pd.arrays.PeriodArray(values, dtype=dtype)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return pd.array(values, dtype=dtype, copy=False)  # integers count from 1970 in UTC
    if not isinstance(dtype, np.dtype):
        return dtype.construct_array_type()(values, missing)
    if missing is not None:
        values = values.astype(object)
        values[missing] = None if name == "bool[object]" else np.nan
    return values.view(dtype) if dtype.kind in "mM" else values


def _mixed(alternatives: Any) -> Array:
    objects = np.full(len(alternatives), np.nan, object)
    for field in alternatives.flatten():
        present = field.is_valid().to_numpy(zero_copy_only=False)
        objects[present] = field.drop_null().to_pandas().to_numpy(dtype=object)
    return objects


def _text(characters: Handle, missing: Array, offsets: Handle, dtype: Dtype) -> Array:
    validity = None if missing is None else pa.py_buffer(np.packbits(~missing, bitorder="little"))
    ends = pa.py_buffer(offsets)
    buffers = [validity, ends, pa.py_buffer(characters)]
    array = pa.Array.from_buffers(pa.large_string(), ends.size // 8 - 1, buffers)
    return pd.arrays.ArrowStringArray(array, dtype=dtype)  # type: ignore[call-arg]


def _objects(addresses: Array, missing: Array) -> Array:
    if missing is not None:
        # What a missing row points to may be stale, unless it is one of the singletons.
        known = np.array([id(marker) for marker in _MISSING_OBJECTS], np.uintp)
        addresses[missing & ~np.isin(addresses, known)] = id(np.nan)
    return np.fromiter(_native.table_objects(addresses), object, len(addresses))


# Into the engine


def table_of(arrays: Iterable[Array], rows: int) -> Handle:
    """A snapshot of arrays, Series or Indexes of `rows` rows each."""
    return _native.table_beside([_table_of_one(array) for array in arrays], rows)


def vector_of(array_like: Any) -> Handle:
    if not hasattr(array_like, "dtype"):
        array_like = pd.Series(list(array_like))
    return _native.table_to_value(_table_of_one(array_like), "vector")


def scalar_of(value: Any) -> Handle:
    array: Array
    if isinstance(value, np.datetime64 | datetime.datetime):
        array = pd.DatetimeIndex([value])
    elif isinstance(value, np.timedelta64 | datetime.timedelta):
        array = pd.TimedeltaIndex([value])
    elif isinstance(value, pd.Period):
        array = pd.PeriodIndex([value])
    elif isinstance(value, int) and not -(2**63) <= value < 2**64:
        array = np.array([decimal.Decimal(value) if abs(value) < 10**38 else float(value)])
    elif isinstance(value, np.generic | int | float | complex):
        array = np.array([value])
    elif isinstance(value, _ARROW_OBJECTS):
        array = np.fromiter([value], object)
    else:
        raise TypeError(f"a {type(value).__name__} cannot be used as a value in a column")
    return _native.table_to_value(_table_of_one(array), "scalar")


def lacks_categories(dtype: Any) -> bool:
    if isinstance(dtype, pd.CategoricalDtype):
        return getattr(dtype, "categories", None) is None
    return isinstance(dtype, str) and dtype == "category"


def type_of(dtype_like: Any) -> Handle:
    plain = isinstance(dtype_like, str | type)
    return _named_type(dtype_like) if plain else _type_of(dtype_like)


@functools.lru_cache(256)
def _named_type(name: str | type) -> Handle:
    return _type_of(name)


def _type_of(dtype_like: Any) -> Handle:
    if isinstance(dtype_like, pa.DataType):
        table = _from_arrow(pa.chunked_array([], dtype_like))
    else:
        table = _table_of_one(pd.array([], dtype=dtype_like))
    return _native.table_to_value(table, "type")


def _table_of_one(array: Array) -> Handle:
    if isinstance(array, pd.Series | pd.Index | pd.arrays.NumpyExtensionArray):
        plain = isinstance(array.dtype, np.dtype)
        array = np.asarray(array) if plain else getattr(array, "array", array)
    dtype = array.dtype
    if isinstance(dtype, pd.StringDtype):
        return _from_text(array)
    if isinstance(dtype, pd.CategoricalDtype):
        codes = np.ascontiguousarray(array.codes, np.int32)
        return _native.table_from_codes(codes, _table_of_one(dtype.categories), bool(dtype.ordered))
    if isinstance(dtype, pd.ArrowDtype):
        return _from_arrow_backed(array)
    if isinstance(dtype, pd.DatetimeTZDtype):
        zone = pa.timestamp(dtype.unit, dtype.tz).tz
        return _from_buffer(f"datetime64[{dtype.unit}, {zone}]", array.asi8)
    if isinstance(dtype, pd.PeriodDtype):
        return _from_buffer(dtype.name, array.asi8)
    if isinstance(array, _MASKED_ARRAYS):
        return _from_buffer(dtype.name, array._data, array._mask)
    return _from_numpy(array if isinstance(array, np.ma.MaskedArray) else np.asarray(array))


def _from_numpy(array: Array) -> Handle:
    if array.ndim != 1:
        raise ValueError(f"a column has one dimension, not {array.ndim}")
    if isinstance(array, np.ma.MaskedArray):
        return _table_of_one(pd.Series(array))
    dtype = array.dtype
    if dtype.kind in "mM" and np.datetime_data(dtype) not in {
        (unit, 1) for unit in ("s", "ms", "us", "ns")
    }:
        array = pd.Index(array).to_numpy()
    elif dtype.kind not in "biufcmM" or dtype.char in "gG":
        return _from_objects(array.astype(object, copy=False))
    return _from_buffer(array.dtype.name, array)


def _from_buffer(name: str, values: Array, missing: Array = None) -> Handle:
    values = np.ascontiguousarray(values, values.dtype.newbyteorder("="))
    missing = None if missing is None else np.ascontiguousarray(missing)
    return _native.table_from_buffer(name, len(values), values.view(np.uint8), missing)


def _from_arrow(array: Any) -> Handle:
    return _native.table_from_arrow(pa.table([array], names=[""]))


def _from_text(array: Array) -> Handle:
    table = _from_arrow(pa.array(array, pa.large_string(), from_pandas=True))
    return _native.table_as_nullable(table) if array.dtype.na_value is pd.NA else table


def _from_arrow_backed(array: Array) -> Handle:
    """Missing values propagate in such arrays, as they do in pandas' nullable ones."""
    return _native.table_as_nullable(_from_arrow(array.__arrow_array__()))


def _from_objects(objects: Array) -> Handle:
    missing = pd.isna(objects)
    if _have_one_type(objects, missing):
        if (
            isinstance(objects[np.argmin(missing)], bool)
            and objects[np.argmax(missing)] is not None
        ):
            return _from_buffer("bool", objects.astype(bool), missing)
        try:
            return _from_arrow(pa.array(objects, mask=missing))
        except (pa.ArrowException, ValueError, TypeError, OverflowError, NotImplementedError):
            pass  # such as a lone surrogate, or a decimal of too many digits
    return _native.table_from_objects(tuple(objects), missing)


def _have_one_type(objects: Array, missing: Array) -> bool:
    """Whether a column type holds them all without changing any."""
    if pd.api.types.infer_dtype(objects, skipna=True) == "string":
        return True
    present = objects[~missing]
    kinds = set(map(type, present))
    if kinds == {bool}:
        return bool(missing.any())  # they come back as objects only if there are gaps
    if kinds == {datetime.time}:
        return not any(time.tzinfo for time in present)
    if kinds == {list}:
        item_kinds = {type(item) for items in present for item in items if item is not None}
        return len(item_kinds) == 1 and item_kinds <= {bool, int, float, str, bytes}
    if kinds == {np.ndarray}:
        (dtype, ndim), *others = {(items.dtype, items.ndim) for items in present}
        return not others and ndim == 1 and dtype.kind in "biuf"
    return len(kinds) == 1 and kinds <= set(_ARROW_OBJECTS)
