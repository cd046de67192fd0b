"""Cumulative, shifting, filling, ranking and rolling methods, for frames and for their groups."""

from __future__ import annotations

import datetime
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd

from plait.dataframe._core import Frame, refuse
from plait.dataframe._rolling import Rolling

_COLUMNS = (1, "columns")
_LENGTHS_OF_TIME = (pd.offsets.BaseOffset, datetime.timedelta, np.timedelta64)


def _require_rows(axis: Any) -> None:
    if axis not in (0, "index", None):
        refuse(axis=axis)


def _frequency(given: Any) -> Any:
    """An offset or a duration as the engine's text. Anything else is left as it is."""
    if isinstance(given, _LENGTHS_OF_TIME):
        offset: Any = pd.Timedelta(given) if isinstance(given, np.timedelta64) else given
        return pd.tseries.frequencies.to_offset(offset).freqstr
    return given


def _bins(rule: Any, on: Any, closed: Any, label: Any, origin: Any, offset: Any) -> Any:
    """The key that groups by intervals of time."""
    if origin not in ("start_day", "start", "epoch", "end", "end_day"):
        origin = pd.Timestamp(origin)
    offset = None if offset is None else pd.Timedelta(offset)
    sides = {"closed": closed, "label": label, "origin": origin, "offset": offset}
    return ("bins", {"rule": _frequency(rule), "on": on, **sides})


def is_only_bins(arguments: dict[str, Any]) -> bool:
    """Whether groupby's one key is intervals of time."""
    match arguments["by"]:
        case (str(), dict()) | [(str(), dict())]:
            return arguments["level"] is None
    return False


def spell_keys(frame: Frame, by: Any) -> Any:
    """`by` with each pd.Grouper as plain data."""
    if isinstance(by, list):
        return [spell_keys(frame, key) for key in by]
    if not isinstance(by, pd.Grouper):
        return by
    grouper: Any = by
    on = grouper.key if grouper.key is not None else _level_name(frame, grouper.level)
    if grouper.freq is None:
        return getattr(frame, "index") if on is None else on  # noqa: B009
    return _bins(grouper.freq, on, grouper.closed, grouper.label, grouper.origin, grouper.offset)


def _level_name(frame: Any, level: Any) -> Any:
    return frame._meta.index.names[level] if isinstance(level, int) else level


def _cumulative(function: str) -> Callable[..., Any]:
    def method(
        self: OrderedMethods,
        axis: Any = 0,
        skipna: bool = True,
        dtype: Any = None,
        out: Any = None,
        *,
        numeric_only: bool = False,
    ) -> Any:
        refuse(dtype=dtype, out=out)
        return self._window(function, axis, numeric_only, skipna=skipna)

    method.__name__ = function
    return method


class OrderedMethods:
    """What frames and groups share."""

    __slots__ = ()

    def _subject(self) -> tuple[Frame, dict[str, Any]]:
        """The frame, and the arguments that say what its groups are."""
        raise NotImplementedError

    def _in_order(self, method: str, /, **arguments: Any) -> Any:
        frame, groups = self._subject()
        return frame._derive(method, **groups, **arguments)

    def _window(self, function: str, axis: Any, numeric_only: bool, /, **options: Any) -> Any:
        if axis in _COLUMNS:
            refuse(numeric_only=numeric_only or None, limit=options.get("limit"))
            refuse(skipna=None if options.get("skipna", True) else False)
            return self._in_order("window_across", function=function)
        _require_rows(axis)
        return self._in_order(
            "window", function=function, numeric_only=numeric_only, options=options
        )

    cumsum, cumprod, cummin, cummax = map(_cumulative, ["cumsum", "cumprod", "cummin", "cummax"])

    def shift(
        self,
        periods: int = 1,
        freq: Any = None,
        axis: Any = 0,
        fill_value: Any = None,
        meta: Any = None,
        shuffle_method: Any = None,
    ) -> Any:
        if axis in _COLUMNS:
            refuse(freq=freq, fill_value=fill_value)
            return self._in_order("window_across", function="shift", periods=periods)
        _require_rows(axis)
        return self._in_order(
            "shift", periods=periods, freq=_frequency(freq), fill_value=fill_value
        )

    def diff(self, periods: int = 1, axis: Any = 0) -> Any:
        if axis in _COLUMNS:
            return self._in_order("window_across", function="diff", periods=periods)
        _require_rows(axis)
        return self._in_order("diff", periods=periods)

    def pct_change(self, periods: int = 1, fill_method: Any = None, freq: Any = None) -> Any:
        refuse(fill_method=fill_method, freq=freq)
        return self._in_order("pct_change", periods=periods)

    def rank(
        self,
        *,
        method: str = "average",
        ascending: bool = True,
        na_option: str = "keep",
        pct: bool = False,
        numeric_only: bool = False,
        axis: Any = 0,
    ) -> Any:
        options = {"method": method, "ascending": ascending, "na_option": na_option, "pct": pct}
        return self._window("rank", axis, numeric_only, **options)

    def rolling(
        self,
        window: Any,
        min_periods: int | None = None,
        center: bool = False,
        win_type: str | None = None,
        on: Hashable = None,
        closed: str | None = None,
        step: int | None = None,
        axis: Any = 0,
    ) -> Rolling:
        """Windows of so many rows, or of a length of time such as "2D"."""
        _require_rows(axis)
        if window is None:
            raise ValueError("window must be a number of rows or a length of time")
        extent = {"window": _frequency(window), "center": center, "closed": closed, "on": on}
        extent |= {"min_periods": min_periods, "step": step}
        return Rolling(*self._subject(), extent, win_type)

    def expanding(self, min_periods: int = 1) -> Rolling:
        """Windows of all the rows so far."""
        return Rolling(*self._subject(), {"min_periods": min_periods})

    @property
    def is_monotonic_increasing(self) -> Any:
        return self._in_order("is_monotonic", increasing=True)

    @property
    def is_monotonic_decreasing(self) -> Any:
        return self._in_order("is_monotonic", increasing=False)


class Windows(OrderedMethods, Frame):
    __slots__ = ()

    def _subject(self) -> tuple[Frame, dict[str, Any]]:
        return type(self)(self._handle), {}

    def ffill(self, axis: Any = 0, limit: int | None = None) -> Any:
        return self._window("ffill", axis, False, limit=limit)

    def bfill(self, axis: Any = 0, limit: int | None = None) -> Any:
        return self._window("bfill", axis, False, limit=limit)

    def resample(
        self: Any,
        rule: Any,
        closed: str | None = None,
        label: str | None = None,
        *,
        on: Hashable = None,
        level: Any = None,
        origin: Any = "start_day",
        offset: Any = None,
    ) -> Any:
        """Groups by intervals of time. Aggregates have a row for each, even if it is empty."""
        on = _level_name(self, level) if on is None else on
        return self.groupby(_bins(rule, on, closed, label, origin, offset))


class GroupWindows(OrderedMethods):
    __slots__ = ()
    _frame: Frame
    _arguments: dict[str, Any]

    def _subject(self) -> tuple[Frame, dict[str, Any]]:
        return self._frame, self._arguments

    def resample(
        self: Any, rule: Any, closed: Any = None, label: Any = None, **options: Any
    ) -> Any:
        """Intervals of time within each group, from its first to its last."""
        options = {"on": None, "origin": "start_day", "offset": None, **options}
        name, bins = _bins(rule, closed=closed, label=label, **options)
        keys = {key: self._arguments[key] for key in ("by", "level", "dropna")}
        refuse(sort=False if self._arguments["sort"] is False else None)
        return self._indexed(by=(name, bins | keys), level=None)

    def _fill(self, function: str, limit: int | None) -> Any:
        if is_only_bins(self._arguments):
            raise NotImplementedError(f"resample() has no {function}(); aggregate, and then fill")
        return self._window(function, 0, False, limit=limit)

    def _transform_named(self, how: str, **options: Any) -> Any:
        if how in {"cumcount", "ngroup", "ffill", "bfill"} or hasattr(OrderedMethods, how):
            return getattr(self, how)(**options)
        if how == "nunique":
            options["skipna"] = options.pop("dropna", True)
        return self._in_order("transform", how=how, **options)

    def ffill(self, limit: int | None = None, shuffle_method: Any = None) -> Any:
        return self._fill("ffill", limit)

    def bfill(self, limit: int | None = None, shuffle_method: Any = None) -> Any:
        return self._fill("bfill", limit)

    def cumcount(self, ascending: bool = True) -> Any:
        return self._in_order("cumcount", ascending=ascending)

    def ngroup(self, ascending: bool = True) -> Any:
        return self._in_order("ngroup", ascending=ascending)

    def head(self, n: int = 5, split_every: Any = None, split_out: Any = None) -> Any:
        return self._in_order("slice_groups", stop=n)

    def tail(self, n: int = 5, split_every: Any = None, split_out: Any = None) -> Any:
        return self._in_order("slice_groups", start=-n, stop=None if n else 0)

    def nth(self, n: int) -> Any:
        if not isinstance(n, int | np.integer):
            raise NotImplementedError(f"nth() takes one position, not {n!r}")
        return self._in_order("slice_groups", start=n, stop=n + 1 or None)

    def ohlc(self: Any) -> Any:
        return self.agg([("open", "first"), ("high", "max"), ("low", "min"), ("close", "last")])
