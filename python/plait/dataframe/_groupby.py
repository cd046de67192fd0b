"""groupby() and its aggregates. The engine decides the results' shapes, labels and types."""

from __future__ import annotations

import operator
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from plait.dataframe._core import Frame
from plait.dataframe._group_functions import GroupFunctions
from plait.dataframe._specs import is_native, spell
from plait.dataframe._windows import GroupWindows, spell_keys


class _GroupBy(GroupFunctions, GroupWindows):
    """Each aggregate takes Dask's `split_out`, the number of partitions of its result.

    `split_every` and `shuffle_method` are accepted and have no effect.
    """

    __slots__ = ("_arguments", "_frame", "_group_keys")

    def __init__(self, frame: Frame, arguments: dict[str, Any], group_keys: bool = True) -> None:
        self._group_keys = group_keys
        self._frame = frame
        self._arguments = arguments

    def _aggregate(
        self,
        how: Any,
        /,
        split_out: int | bool | None = None,
        split_every: Any = None,
        shuffle_method: Any = None,
        **options: Any,
    ) -> Any:
        if split_out is True:
            split_out = self._frame._ask("layout")["npartitions"]
        return self._frame._derive(
            "groupby", how=how, split_out=split_out or 1, **self._arguments, **options
        )

    def agg(
        self,
        arg: Any = None,
        split_every: Any = None,
        split_out: int | bool | None = None,
        shuffle_method: Any = None,
        **named: Any,
    ) -> Any:
        """Takes a name or function, a list of them, a dict of either by column, or named ones."""
        arg = named.pop("func", None) if arg is None else arg
        arg = list(arg) if isinstance(arg, tuple | set) else arg
        if arg is None and not named:
            raise TypeError("agg() needs aggregates, or named aggregates such as n=('a', 'count')")
        if arg is None and not is_native(named):
            return self._aggregate_by_functions(named, True)
        if arg is None:
            return self._aggregate(None, split_out, named=spell(named))
        if not is_native(arg) or (named and callable(arg)):
            return self._aggregate_by_functions(arg, False, **named)
        return self._aggregate(spell(arg), split_out, **named)

    aggregate = agg

    def transform(
        self, func: Any, *args: Any, meta: Any = None, shuffle_method: Any = None, **kwargs: Any
    ) -> Any:
        """Each group's result beside its rows. `func` is an aggregate's name, or a function."""
        if isinstance(func, str):
            return self._transform_named(spell(func), **kwargs)
        if is_native(func) and not args and not kwargs and func is not list:
            name, options = spell(func)
            return self._transform_named(name, **options)
        return self._transform_by_function(func, args, meta, kwargs)

    def get_group(self, key: Any) -> Any:
        """The rows of one group. Computing them raises KeyError if there is no such group."""
        return self._frame._derive("get_group", key=key, **self._arguments)

    @property
    def ngroups(self) -> int:
        """Computed at once."""
        return len(self.size())

    def pipe(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        return func(self, *args, **kwargs)

    def _indexed(self, **changes: Any) -> Any:
        arguments = {**self._arguments, "as_index": True, **changes}
        return type(self)(self._frame, arguments, self._group_keys)

    def value_counts(
        self,
        subset: Any = None,
        *,
        normalize: bool = False,
        sort: bool = True,
        ascending: bool = False,
        dropna: bool = True,
        split_every: Any = None,
        split_out: Any = None,
        shuffle_method: Any = None,
    ) -> Any:
        arguments = self._arguments if subset is None else {**self._arguments, "selection": subset}
        counts = self._frame._derive(
            "group_value_counts", by_count=sort, ascending=ascending, skipna=dropna, **arguments
        )
        if normalize:
            levels = list(range(len(self._frame._ask("group_labels", **arguments)["keys"])))
            totals = counts.groupby(level=levels, dropna=False).transform("sum")
            counts = (counts / totals).fillna(0.0).rename("proportion")
        return counts if arguments["as_index"] else counts.reset_index()

    def describe(self, percentiles: Iterable[float] = (0.25, 0.5, 0.75)) -> Any:
        """Of the numbers."""
        shares = [(f"{100 * q:g}%", ("quantile", {"q": q})) for q in sorted(set(percentiles))]
        hows = ["count", "mean", "std", "min", *shares, "max"]
        table = self._indexed()._aggregate(hows, numeric_only=True).astype("float64")
        return table if self._arguments["as_index"] else table.reset_index()

    def size(self, **options: Any) -> Any:
        return self._aggregate("size", **options)

    def count(self, **options: Any) -> Any:
        return self._aggregate("count", **options)

    def nunique(self, dropna: bool = True, **options: Any) -> Any:
        return self._aggregate("nunique", skipna=dropna, **options)

    def sum(self, numeric_only: bool = False, **options: Any) -> Any:
        return self._aggregate("sum", numeric_only=numeric_only, **options)

    def prod(self, numeric_only: bool = False, **options: Any) -> Any:
        return self._aggregate("prod", numeric_only=numeric_only, **options)

    def mean(self, numeric_only: bool = False, **options: Any) -> Any:
        return self._aggregate("mean", numeric_only=numeric_only, **options)

    def median(self, numeric_only: bool = False, **options: Any) -> Any:
        return self._aggregate("median", numeric_only=numeric_only, **options)

    def min(self, numeric_only: bool = False, **options: Any) -> Any:
        return self._aggregate("min", numeric_only=numeric_only, **options)

    def max(self, numeric_only: bool = False, **options: Any) -> Any:
        return self._aggregate("max", numeric_only=numeric_only, **options)

    def first(self, numeric_only: bool = False, **options: Any) -> Any:
        return self._aggregate("first", numeric_only=numeric_only, **options)

    def last(self, numeric_only: bool = False, **options: Any) -> Any:
        return self._aggregate("last", numeric_only=numeric_only, **options)

    def var(self, ddof: int = 1, **options: Any) -> Any:
        return self._aggregate("var", ddof=ddof, **options)

    def std(self, ddof: int = 1, **options: Any) -> Any:
        return self._aggregate("std", ddof=ddof, **options)

    def sem(self, ddof: int = 1, **options: Any) -> Any:
        return self._aggregate("sem", ddof=ddof, **options)

    def any(self, skipna: bool = True, **options: Any) -> Any:
        return self._aggregate("any", skipna=skipna, **options)

    def all(self, skipna: bool = True, **options: Any) -> Any:
        return self._aggregate("all", skipna=skipna, **options)

    def skew(self, skipna: bool = True, **options: Any) -> Any:
        return self._aggregate("skew", skipna=skipna, **options)

    def kurt(self, skipna: bool = True, **options: Any) -> Any:
        return self._aggregate("kurt", skipna=skipna, **options)

    def idxmin(self, skipna: bool = True, **options: Any) -> Any:
        return self._aggregate("idxmin", skipna=skipna, **options)

    def idxmax(self, skipna: bool = True, **options: Any) -> Any:
        return self._aggregate("idxmax", skipna=skipna, **options)

    def quantile(
        self, q: float | Iterable[float] = 0.5, interpolation: str = "linear", **options: Any
    ) -> Any:
        shares = [float(share) for share in q] if isinstance(q, Iterable) else q
        return self._aggregate("quantile", q=shares, interpolation=interpolation, **options)

    def corr(
        self,
        other: Any = None,
        method: str = "pearson",
        min_periods: int | None = None,
        **options: Any,
    ) -> Any:
        """Of one column with the series `other`, or of each pair of columns."""
        if method != "pearson":
            raise NotImplementedError(f"corr() does not support method={method!r}")
        return self._aggregate("corr", other=other, min_count=min_periods, **options)

    def cov(
        self, other: Any = None, min_periods: int | None = None, ddof: int = 1, **options: Any
    ) -> Any:
        return self._aggregate("cov", other=other, min_count=min_periods, ddof=ddof, **options)


class SeriesGroupBy(_GroupBy):
    """The groups of one column."""

    __slots__ = ()

    def unique(self, **options: Any) -> Any:
        return self._aggregate("unique", **options)

    def _extremes(self, name: str, n: int, keep: str) -> Any:
        usual = all(self._arguments.get(option) in (True, None) for option in ("sort", "as_index"))
        if keep == "first" and usual and self._group_keys:
            return self._in_order("group_extremes", n=n, largest=name == "nlargest")
        return self.apply(operator.methodcaller(name, n, keep))

    def nlargest(self, n: int = 5, keep: str = "first") -> Any:
        return self._extremes("nlargest", n, keep)

    def nsmallest(self, n: int = 5, keep: str = "first") -> Any:
        return self._extremes("nsmallest", n, keep)


class DataFrameGroupBy(_GroupBy):
    """The groups of a table."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        several = not isinstance(key, Hashable)
        selection = list(key) if several else key
        self._frame._ask("getitem", key=selection)  # an unknown column fails here
        kind = DataFrameGroupBy if several else SeriesGroupBy
        return kind(self._frame, {**self._arguments, "selection": selection}, self._group_keys)

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__") and name not in _GroupBy.__slots__:
            try:
                return self[name]
            except KeyError:
                pass
        raise AttributeError(f"'DataFrameGroupBy' object has no attribute {name!r}")


class Groupable(Frame):
    __slots__ = ()

    def groupby(
        self,
        by: Any = None,
        level: Any = None,
        *,
        as_index: bool = True,
        sort: bool | None = None,
        group_keys: bool = True,
        observed: bool | None = None,
        dropna: bool | None = None,
    ) -> Any:
        """Groups by labels, index names, series or functions of the index.

        None stands for pandas' default."""
        rows: Any = self
        keys = by if isinstance(by, list) else [by]
        keys = [
            rows.index.map(key) if callable(key) or isinstance(key, Mapping) else key
            for key in keys
        ]
        by = keys if isinstance(by, list) else keys[0]
        arguments = {
            "by": spell_keys(self, by),
            "level": level,
            "as_index": as_index,
            "sort": sort,
            "observed": observed,
            "dropna": dropna,
        }
        frame = type(self)(self._handle)  # later assignments to this frame do not reach the groups
        frame._ask("group_labels", **arguments)  # a bad key fails here
        kind = DataFrameGroupBy if self._handle.frame_shape == "table" else SeriesGroupBy
        return kind(frame, arguments, group_keys)
