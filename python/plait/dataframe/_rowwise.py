"""Calls that work on each row by itself."""

from __future__ import annotations

import operator
import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from plait import _pandas
from plait._native import combine
from plait.dataframe._core import Frame
from plait.dataframe._operators import NamedOperators, as_operand, axis_name

_NOT_GIVEN: Any = object()


def _spelt(pattern: re.Pattern[str]) -> str:
    """With its flags written into it."""
    flags = "".join(letter for letter in "aimsx" if pattern.flags & re.RegexFlag[letter.upper()])
    return f"(?{flags}){pattern.pattern}" if flags else pattern.pattern


def _as_list(value: Any) -> list[Any]:
    values = list(value) if pd.api.types.is_list_like(value) else [value]
    return [_spelt(each) if isinstance(each, re.Pattern) else each for each in values]


def _pairs(old: Any, new: Any) -> list[list[Any]]:
    """What replace() looks for, and what it puts in the place of each."""
    if new is _NOT_GIVEN and isinstance(old, Mapping):
        old, new = list(old), list(old.values())
    elif new is _NOT_GIVEN:
        raise ValueError("replace() needs a value, or a dict of replacements")
    olds = _as_list(old)
    return [olds, _as_list(new) if pd.api.types.is_list_like(new) else [new] * len(olds)]


class RowWise(NamedOperators):
    __slots__ = ()

    @property
    def _is_table(self) -> bool:
        return getattr(type(self), "ndim", 1) == 2

    def _map_with(self, function: str, /, *operands: Any, axis: Any = None, **options: Any) -> Any:
        """As _map(), with operands that are matched to this frame's labels."""
        axis = axis_name(axis, "columns")
        lined = [as_operand(self, operand, axis) for operand in operands]
        return combine(
            "elementwise",
            function=function,
            operands=[self._handle, *lined],
            options=options,
            keep_name=True,
            axis=axis,
        )

    def isna(self) -> Any:
        return self._map("isna")

    def notna(self) -> Any:
        return self._map("notna")

    isnull, notnull = isna, notna

    def abs(self) -> Any:
        return self._map("abs")

    def round(self, decimals: Any = 0, out: None = None) -> Any:
        """Columns that hold no numbers stay as they are."""
        if not self._is_table:
            return self._map("round", decimals=decimals)
        by_label = isinstance(decimals, Mapping | pd.Series)
        operands = [self, dict(decimals.items()) if by_label else operator.index(decimals)]
        return combine(
            "elementwise", function="round", operands=operands, keep_name=True, lenient=True
        )

    def isin(self, values: Iterable[Any]) -> Any:
        if isinstance(values, Frame):
            return self._derive("isin_frame", values=values)
        if self._is_table and isinstance(values, Mapping):
            return self._map("isin", {key: list(values.get(key, ())) for key in self})  # type: ignore[attr-defined]
        if self._is_table and isinstance(values, pd.Series | pd.DataFrame):
            return self._map_with("eq", values, axis="index")
        if not pd.api.types.is_list_like(values):
            raise TypeError(f"isin() takes a list of values, not a {type(values).__name__}")
        typed = isinstance(values, np.ndarray | pd.Series | pd.Index) and values.dtype != object
        return self._map("isin", values=_pandas.vector_of(values) if typed else list(values))

    def astype(self, dtype: Any) -> Any:
        frame: Any = self
        by_label = isinstance(dtype, Mapping | pd.Series)
        if not self._is_table:
            dtype = dtype[frame.name] if by_label else dtype
            if _pandas.lacks_categories(dtype):
                return frame._as_category(None, getattr(dtype, "ordered", None))
            return self._map("astype", dtype=_pandas.type_of(dtype))
        if not by_label and not _pandas.lacks_categories(dtype):
            return self._map("astype", dtype=_pandas.type_of(dtype))
        dtypes = dict(dtype) if by_label else dict.fromkeys(frame, dtype)
        return frame._assign({label: frame[label].astype(each) for label, each in dtypes.items()})

    def fillna(self, value: Any, axis: Any = None) -> Any:
        if value is None:
            raise ValueError("fillna() needs a value")
        if isinstance(value, Mapping) and not self._is_table:
            value = pd.Series(dict(value))
        return self._map_with("fillna", value)

    def dropna(
        self,
        axis: Any = 0,
        how: str | None = None,
        thresh: int | None = None,
        subset: Any = None,
    ) -> Any:
        if axis in ("any", "all"):  # Dask's first parameter
            axis, how = 0, axis
        if axis_name(axis) == "index":
            return self._derive("dropna", how=how, thresh=thresh, subset=subset)
        if subset is not None:
            raise NotImplementedError("dropna() along axis=1 does not support subset=")
        frame: Any = self
        present = frame.count().compute().to_numpy()
        least = thresh if thresh is not None else 1 if how == "all" else len(frame)
        return frame.iloc[:, present >= least]

    def _choose(self, function: str, cond: Any, other: Any, axis: Any) -> Any:
        cond, other = (part(self) if callable(part) else part for part in (cond, other))
        if axis_name(axis) == "columns" and getattr(other, "ndim", 0) == 1:
            other = dict((other.compute() if isinstance(other, Frame) else other).items())
        return self._map_with(function, cond, other, axis="index")

    def where(self, cond: Any, other: Any = None, axis: Any = None) -> Any:
        return self._choose("where", cond, other, axis)

    def mask(self, cond: Any, other: Any = None, axis: Any = None) -> Any:
        return self._choose("mask", cond, other, axis)

    def clip(self, lower: Any = None, upper: Any = None, axis: Any = None, out: None = None) -> Any:
        return self._map_with("clip", lower, upper, axis=axis)

    def replace(self, to_replace: Any = None, value: Any = _NOT_GIVEN, regex: Any = False) -> Any:
        if not isinstance(regex, bool):
            to_replace, regex = regex, True
        regex = regex or isinstance(to_replace, re.Pattern)
        old, new = (dict(x) if isinstance(x, pd.Series) else x for x in (to_replace, value))
        pairs: Any
        if self._is_table and isinstance(new, Mapping):
            olds = old if isinstance(old, Mapping) else dict.fromkeys(new, old)
            pairs = {label: _pairs(olds[label], new[label]) for label in new if label in olds}
        elif (
            self._is_table
            and isinstance(old, Mapping)
            and (new is not _NOT_GIVEN or any(isinstance(each, Mapping) for each in old.values()))
        ):
            pairs = {label: _pairs(each, new) for label, each in old.items()}
        else:
            pairs = _pairs(old, new)
        return self._derive("replace", pairs=pairs, regex=regex)

    def combine_first(self, other: Any) -> Any:
        """This frame's values, and the other's where it has none."""
        operands: list[Any] = [self, as_operand(self, other)]
        both = combine(
            "elementwise", function="fillna", operands=operands, keep_name=True, outer=True
        )._map("whole")
        if not self._is_table:
            return both
        return both[list(dict.fromkeys([*operands[0], *operands[1]]))]


def isna(arg: Any) -> Any:
    return arg._map("isna") if isinstance(arg, Frame) else pd.isna(arg)
