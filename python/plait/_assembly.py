"""pandas objects from parts that need no checking.

pandas' constructors take longer than the engine does over a thousand rows, so this file, and no
other, builds objects as pandas' own methods do. That is why pyproject.toml bounds pandas' version.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from pandas.core.internals import SingleBlockManager

_untyped: Any = pd  # the stubs leave out private methods
_INDEX_KINDS: dict[str, Any] = {"M": pd.DatetimeIndex, "m": pd.TimedeltaIndex}


def wrapped(column: Any) -> Any:
    """The array that pandas keeps for the column: it wraps NumPy's times."""
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "mM":
        return column
    kind = (
        _untyped.arrays.DatetimeArray
        if column.dtype.kind == "M"
        else _untyped.arrays.TimedeltaArray
    )
    return kind._simple_new(column, dtype=column.dtype)


def range_index(rows: int) -> Any:
    return _untyped.RangeIndex._simple_new(range(rows))


def index_of(column: Any, name: Hashable) -> Any:
    dtype = column.dtype
    if isinstance(dtype, pd.StringDtype) or (dtype.kind in "iuf" and dtype != np.float16):
        return _untyped.Index._simple_new(column, name)
    if dtype.kind in _INDEX_KINDS:
        return _INDEX_KINDS[dtype.kind]._simple_new(wrapped(column), name)
    return pd.Index(column, dtype, False, name, False)


def inferred_index(column: Any) -> Any:
    """The same, unnamed, but objects such as intervals get their own kind of index."""
    return pd.Index(column, copy=False) if column.dtype == object else index_of(column, None)


def series_of(column: Any, index: pd.Index[Any], name: Hashable) -> Any:
    manager = SingleBlockManager.from_array(wrapped(column), index)
    series = _untyped.Series._from_mgr(manager, manager.axes)
    object.__setattr__(series, "_name", name)
    return series


def categorical_of(codes: Any, categories: Any, ordered: bool) -> Any:
    dtype = _untyped.CategoricalDtype._from_fastpath(inferred_index(categories), ordered)
    return _untyped.Categorical._simple_new(codes, dtype)
