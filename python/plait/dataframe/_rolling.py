"""Rolling and expanding windows."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from plait.dataframe._core import Frame, refuse

_ALL_ROWS = 2**60
_NAMES_OF_FUNCTIONS: dict[Any, str] = {
    **{getattr(np, name): name for name in ["sum", "mean", "min", "max", "median"]},
    **{sum: "sum", min: "min", max: "max"},
}


def _spell(how: Any) -> Any:
    if isinstance(how, Mapping):
        return {label: _spell(item) for label, item in how.items()}
    if isinstance(how, list | tuple):
        return [_spell(item) for item in how]
    if callable(how) and how not in _NAMES_OF_FUNCTIONS:
        raise NotImplementedError(f"agg() takes names of statistics; for {how!r}, use apply()")
    return _NAMES_OF_FUNCTIONS.get(how, how)


def _apply_windows(part: Any, extent: dict[str, Any], keys: int, call: dict[str, Any]) -> Any:
    """Runs a user's function on each window of a partition, whose index starts with `keys` keys."""

    def apply(rows: Any) -> Any:
        windows = rows.rolling(**extent) if "window" in extent else rows.expanding(**extent)
        return windows.apply(**call)

    levels = list(range(keys))
    if not keys:
        return apply(part)
    if part.empty:
        return apply(part.droplevel(levels)).set_axis(part.index)
    groups = part.groupby(level=levels if keys > 1 else 0, sort=False, dropna=False)
    return pd.concat([apply(rows.droplevel(levels)).set_axis(rows.index) for _, rows in groups])


def _weigh_windows(part: Any, extent: dict[str, Any], how: Any, options: dict[str, Any]) -> Any:
    return part.rolling(**extent).agg(how, **options)


def _statistic(how: str) -> Callable[..., Any]:
    def method(self: Rolling, numeric_only: bool = False, **options: Any) -> Any:
        return self._compute(how, numeric_only, **options)

    method.__name__ = how
    return method


class Rolling:
    """Rolling or expanding windows, waiting for a statistic."""

    __slots__ = ("_extent", "_frame", "_groups", "_shape")

    def __init__(
        self, frame: Frame, groups: dict[str, Any], extent: dict[str, Any], shape: str | None = None
    ) -> None:
        """`shape` names SciPy's function for the weights within a window."""
        self._shape = shape
        self._frame = frame
        self._groups = groups
        self._extent = extent

    def __getitem__(self, key: Any) -> Rolling:
        selection = key if isinstance(key, Hashable) else list(key)
        self._frame._ask("getitem", key=selection)  # an unknown column fails here
        return Rolling(
            self._frame, {**self._groups, "selection": selection}, self._extent, self._shape
        )

    def __getattr__(self, name: str) -> Rolling:
        if not name.startswith("_") and self._frame._handle.frame_shape == "table":
            try:
                return self[name]
            except KeyError:
                pass
        raise AttributeError(f"'Rolling' object has no attribute {name!r}")

    def _compute(self, how: Any, numeric_only: bool = False, **options: Any) -> Any:
        arguments = {**self._groups, **self._extent, "numeric_only": numeric_only}
        if self._shape is None or how is None:
            other = options.pop("other", None)
            return self._frame._derive(
                "rolling", how=how, other=other, options=options, **arguments
            )
        refuse(
            groupby=self._groups.get("by"),
            level=self._groups.get("level"),
            step=self._extent["step"],
        )
        extent = {**self._extent, "win_type": self._shape}
        weigh = functools.partial(_weigh_windows, extent=extent, how=how, options=options)
        rows = self._compute(None, numeric_only)
        return rows.map_overlap(weigh, extent["window"], extent["window"])

    def _relate(self, how: str, other: Any, pairwise: bool | None, **options: Any) -> Any:
        table = self._compute(None).ndim == 2
        if getattr(other, "ndim", 1) == 2 or (table and pairwise == (other is not None)):
            raise NotImplementedError(
                f"{how}() takes a series as other=, or no other=, and no pairwise="
            )
        frame: Any = self._frame
        if other is not None:
            frame, other = frame.align(other, "left", axis=0)
        windows = Rolling(frame, self._groups, self._extent, self._shape)
        return windows._compute(how, other=other, **options)

    def cov(
        self,
        other: Any = None,
        pairwise: bool | None = None,
        ddof: int = 1,
        numeric_only: bool = False,
    ) -> Any:
        """With a series of the same rows; or without one, of each pair of a table's columns."""
        return self._relate("cov", other, pairwise, ddof=ddof, numeric_only=numeric_only)

    def corr(
        self,
        other: Any = None,
        pairwise: bool | None = None,
        ddof: int = 1,
        numeric_only: bool = False,
    ) -> Any:
        return self._relate("corr", other, pairwise, ddof=ddof, numeric_only=numeric_only)

    count, sum, mean, median = map(_statistic, ["count", "sum", "mean", "median"])
    min, max, skew, kurt = map(_statistic, ["min", "max", "skew", "kurt"])

    def var(self, ddof: int = 1, numeric_only: bool = False) -> Any:
        return self._compute("var", numeric_only, ddof=ddof)

    def std(self, ddof: int = 1, numeric_only: bool = False) -> Any:
        return self._compute("std", numeric_only, ddof=ddof)

    def sem(self, ddof: int = 1, numeric_only: bool = False) -> Any:
        return self._compute("sem", numeric_only, ddof=ddof)

    def quantile(self, q: float, interpolation: str = "linear", numeric_only: bool = False) -> Any:
        return self._compute("quantile", numeric_only, q=q, interpolation=interpolation)

    def agg(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        """Takes a name, a list of names, a dict of either by column, or a function."""
        if callable(func) and func not in _NAMES_OF_FUNCTIONS:
            return self.apply(func, args=args, kwargs=kwargs)
        how = _spell(func)
        if isinstance(how, str):
            return getattr(self, how)(*args, **kwargs)
        refuse(args=args or None)
        return self._compute(how, **kwargs)

    aggregate = agg

    def apply(
        self,
        func: Callable[..., Any],
        raw: bool = False,
        engine: str | None = None,
        engine_kwargs: dict[str, bool] | None = None,
        args: tuple[Any, ...] | None = None,
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        """Calls `func` on each window: a Series, or with `raw` an array."""
        refuse(win_type=self._shape, step=self._extent.get("step"))
        call = {"func": func, "raw": raw, "args": args, "kwargs": kwargs}
        call |= {"engine": engine, "engine_kwargs": engine_kwargs}
        meta = self._compute("sum")._meta
        rows, extent = self._compute(None), dict(self._extent)
        keys = self._groups.get("by"), self._groups.get("level")
        count = sum(len(key) if isinstance(key, list) else key is not None for key in keys)
        if count and "selection" in self._groups:
            extent.pop("on", None)  # it has become the index
        apply = functools.partial(_apply_windows, extent=extent, keys=count, call=call)
        if count:
            return rows.map_partitions(apply, meta=meta)
        size = extent.get("window", _ALL_ROWS)
        if isinstance(size, str):
            refuse(on=extent["on"])
            size = pd.Timedelta(pd.tseries.frequencies.to_offset(size).nanos)
        return rows.map_overlap(apply, size, size if extent.get("center") else 0, meta=meta)
