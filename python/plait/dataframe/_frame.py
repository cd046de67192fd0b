"""DataFrame, Series and Scalar."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from plait import _native, _pandas
from plait._base import Lazy
from plait._compute import compute
from plait._delayed import delayed
from plait.dataframe import _display
from plait.dataframe._accessors import Accessors, Categorizable
from plait.dataframe._combining import Combining, TableCombining
from plait.dataframe._convert import labels_of, to_pandas
from plait.dataframe._functions import DataFrameFunctions, SeriesFunctions
from plait.dataframe._groupby import Groupable
from plait.dataframe._io import from_dict
from plait.dataframe._joins import Joinable
from plait.dataframe._labels import Labelled, is_mask
from plait.dataframe._operators import Operators, as_operand, axis_name
from plait.dataframe._ordering import Ordered, TableOrdering
from plait.dataframe._partitions import Partitioned
from plait.dataframe._reductions import ColumnPairs, Reductions, SeriesPairs
from plait.dataframe._reshape import Distinct, DistinctValues, Reshaping
from plait.dataframe._rowwise import RowWise
from plait.dataframe._variables import variables_in
from plait.dataframe._windows import Windows
from plait.dataframe._write import TextWriters, Writers


class Scalar(Operators, shape="scalar"):
    """One lazy value, such as a sum."""

    __slots__ = ()

    @property
    def dtype(self) -> Any:
        return _pandas.dtype_of(self._ask("schema")[0][1])

    def astype(self, dtype: Any) -> Any:
        return self._map("astype", dtype=_pandas.type_of(dtype))

    def round(self, decimals: int = 0) -> Any:
        return round(self, decimals)

    def isna(self) -> Any:
        return self._map("isna")

    isnull = isna

    def fillna(self, value: Any) -> Any:
        return self._map("fillna", value)

    def to_delayed(self, optimize_graph: bool = True) -> Any:
        return delayed(self)

    def __repr__(self) -> str:
        return "<Plait Scalar>"


class Values(Lazy):
    """A frame's values, which compute to a NumPy array."""

    __slots__ = ()

    def __init__(self, handle: _native.Handle) -> None:
        self._handle = handle

    @staticmethod
    def _finish(result: Any) -> Any:
        return to_pandas(result).values

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.compute(), dtype)


class Records(Values):
    """A table's index and columns, which compute to a NumPy record array."""

    __slots__ = ()

    @staticmethod
    def _finish(result: Any) -> Any:
        return to_pandas(result).to_records(index=False)


def _are_alike(values: Collection[Any]) -> bool:
    """Whether the engine gives them the type that pandas would infer."""
    kinds = set(map(type, values))
    return kinds in ({str}, {float}) or (kinds == {int} and max(map(abs, values)) < 2**63)


def _relabelled(frame: DataFrame, mapper: Any, errors: Any) -> list[Any]:
    labels = list(frame)
    if type(mapper) is dict and errors == "ignore" and tuple not in map(type, labels):
        return [mapper.get(label, label) for label in labels]
    return list(pd.Series(index=frame.columns, dtype=float).rename(mapper, errors=errors).index)


class _Rows(RowWise, Labelled, Ordered, Partitioned, Reductions, Distinct, Groupable, Windows):
    """What a DataFrame, a Series and an Index share."""

    __slots__ = ()

    @property
    def _meta(self) -> Any:
        """A pandas object with the same labels and dtypes, and no rows."""
        return to_pandas(self._derive("settled")._ask("empty"))

    @property
    def shape(self) -> tuple[Any, ...]:
        """The number of rows is lazy."""
        width = [len(self._ask("layout")["labels"])] if self._is_table else []
        return (self._derive("len"), *width)

    @property
    def size(self) -> Any:
        rows, *width = self.shape
        return rows * width[0] if width else rows

    @property
    def axes(self) -> list[Any]:
        return [self.index, *([self._meta.columns] if self._is_table else [])]

    @property
    def empty(self) -> bool:
        return 0 in self.shape[1:] or not len(self.head(1))

    @property
    def values(self) -> Values:
        return Values(self._handle)

    def to_dask_array(self, lengths: Any = None, meta: Any = None, optimize: bool = True) -> Any:
        """A lazy array. Its length is unknown unless `lengths` is given."""
        from plait.array._io import asarray

        return asarray(self).compute_chunk_sizes() if lengths else asarray(self)

    def to_numpy(self, **options: Any) -> Any:
        return self.compute().to_numpy(**options)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self.compute(), dtype)

    def _parts(self) -> Iterator[Any]:
        """The result in order, a part at a time, in bounded memory."""
        settled = self._derive("settled")
        layout, done = settled._ask("layout"), 0
        numbered = isinstance(
            settled._meta.index if layout["labels"] else self._meta, pd.RangeIndex
        )
        cursor = _native.cursor_open(settled._handle)
        while (part := _native.cursor_next(cursor)) is not None:
            table, rows = part
            result = to_pandas({**layout, "table": table, "rows": rows})
            if numbered:
                index = pd.RangeIndex(done, done + rows)
                result = index if isinstance(result, pd.Index) else result.set_axis(index)
            done += rows
            yield result

    def __len__(self) -> int:
        return int(self._derive("len").compute())

    def head(self, n: int = 5, npartitions: int = 1, compute: bool = True) -> Any:
        """The first `n` rows, from as many partitions as it takes."""
        first = self._derive("head", n=n)
        return first.compute() if compute else first

    def copy(self, deep: bool = False) -> Any:
        return type(self)(self._handle)

    def __copy__(self) -> Any:
        return self.copy()

    def tail(self, n: int = 5, compute: bool = True) -> Any:
        """The last `n` rows, from as many partitions as it takes."""
        last = self._derive("tail", n=n)
        return last.compute() if compute else last

    def pipe(self, func: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(func, tuple):
            return func[0](*args, **kwargs, **{func[1]: self})
        return func(self, *args, **kwargs)

    def optimize(self, fuse: bool = True) -> Any:
        """Plans are always optimised when they run."""
        return self

    def __repr__(self) -> str:
        return _display.as_text(self)

    def _repr_html_(self) -> str:
        return _display.as_html(self)


class Series(
    SeriesFunctions,
    Combining,
    Accessors,
    _Rows,
    DistinctValues,
    SeriesPairs,
    TextWriters,
    shape="series",
):
    """A lazy column."""

    __slots__ = ()
    ndim = 1

    @property
    def name(self) -> Hashable:
        label: Hashable = self._ask("layout")["labels"][0]
        return label

    @name.setter
    def name(self, name: Hashable) -> None:
        self._become(self.rename(name))

    @property
    def dtype(self) -> Any:
        return self._meta.dtype

    @property
    def dtypes(self) -> Any:
        return self.dtype

    @property
    def hasnans(self) -> Any:
        return self.isna().any()

    def __getitem__(self, key: Any) -> Any:
        key = key(self) if callable(key) else key
        if isinstance(key, slice):
            return self._slice(key)
        if is_mask(key) or not isinstance(key, Hashable):
            return self.loc[key]
        found = self._ask("item", label=key)
        return self.loc[key] if found is None else Scalar(found)

    def __setitem__(self, key: Any, value: Any) -> None:
        self.loc[key] = value

    def __iter__(self) -> Iterator[Any]:
        return itertools.chain.from_iterable(self._parts())

    def __contains__(self, label: Hashable) -> bool:
        return bool(self.index.isin([label]).any().compute())

    def items(self) -> Iterator[tuple[Any, Any]]:
        return itertools.chain.from_iterable(part.items() for part in self._parts())

    def tolist(self) -> list[Any]:
        return list(self)

    to_list = tolist

    def rename(self, index: Any = None, sorted_index: bool = False) -> Any:
        """A new name; or with a function or a dict, new labels."""
        if callable(index) or isinstance(index, Mapping | pd.Series):
            return self._rename_index(index)
        return self._derive("relabel", labels=[index])

    def squeeze(self, axis: Any = None) -> Any:
        return self

    def to_frame(self, name: Hashable = None) -> Any:
        return self._derive("to_frame", name=name)

    def between(self, left: Any, right: Any, inclusive: str = "both") -> Any:
        return self._map_with("between", left, right, inclusive=inclusive)

    def case_when(self, caselist: Iterable[tuple[Any, Any]]) -> Any:
        result = self
        for case in reversed(list(caselist)):
            result = result.mask(*(part(self) if callable(part) else part for part in case))
        return result

    def _map_values(self, mapping: Any) -> Any:
        """Each element looked up in a dict or a Series."""
        mapping = mapping.compute() if isinstance(mapping, Lazy) else mapping
        if isinstance(mapping, dict) and _are_alike(mapping) and _are_alike(mapping.values()):
            return self._map("lookup", keys=list(mapping), values=list(mapping.values()))
        if not isinstance(mapping, pd.Series):
            keys = pd.Index(list(mapping), tupleize_cols=False)
            mapping = pd.Series(list(mapping.values()), keys, None if mapping else float)
        if not mapping.index.is_unique:
            raise ValueError("map() needs a Series whose labels are all different")
        keys, values = _pandas.vector_of(mapping.index), _pandas.vector_of(mapping)
        return self._map("lookup", keys=keys, values=values)


class DataFrame(
    DataFrameFunctions,
    TableCombining,
    TableOrdering,
    _Rows,
    Joinable,
    Categorizable,
    Reshaping,
    ColumnPairs,
    Writers,
    shape="table",
):
    """A lazy table."""

    __slots__ = ()
    ndim = 2

    @property
    def columns(self) -> pd.Index[Any]:
        return labels_of(self._ask("layout"))

    @columns.setter
    def columns(self, labels: Iterable[Hashable]) -> None:
        self._become(self._derive("relabel", labels=list(labels)))

    @property
    def dtypes(self) -> Any:
        return self._meta.dtypes

    from_dict = staticmethod(from_dict)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The rows as an Arrow stream, computed as it is read. Any index comes first."""
        return _native.to_arrow(self._handle)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return self._derive("getitem", key=key)
        key = key(self) if callable(key) else key
        if isinstance(key, slice):
            return self._slice(key)
        if isinstance(key, DataFrame | pd.DataFrame):
            return self.where(key)
        return self._derive("getitem", key=as_operand(self, key) if is_mask(key) else key)

    def __setitem__(self, key: Any, value: Any) -> None:
        if isinstance(key, DataFrame):
            self._become(self.mask(key, value))
        elif is_mask(key):
            self.loc[key] = value
        elif isinstance(key, list | pd.Index):
            values = [value] * len(key)
            if isinstance(value, DataFrame | pd.DataFrame):
                values = [column for _, column in value.items()]
            elif isinstance(value, list | tuple):
                values = list(value)
            if len(values) != len(key):
                raise ValueError(f"there are {len(values)} values for {len(key)} columns")
            self._become(self._assign(dict(zip(key, values, strict=True))))
        else:
            self._become(self._assign({key: value}))

    def _assign(self, columns: dict[Hashable, Any]) -> Any:
        operands = {label: as_operand(self, value) for label, value in columns.items()}
        return self._derive("assign", columns=operands)

    def __delitem__(self, label: Hashable) -> None:
        self._become(self.drop(columns=[label]))

    def __getattr__(self, name: str) -> Any:
        try:
            if not name.startswith("__") and name != "_handle":
                return self._derive("getitem", key=name)
        except KeyError:
            pass
        raise AttributeError(f"'DataFrame' object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        if not hasattr(type(self), name) and name in self:
            self[name] = value
        else:
            object.__setattr__(self, name, value)

    def __dir__(self) -> list[str]:
        names = [label for label in self if isinstance(label, str) and label.isidentifier()]
        return [*super().__dir__(), *names]

    def __iter__(self) -> Iterator[Any]:
        yield from self._ask("layout")["labels"]

    def __contains__(self, label: Hashable) -> bool:
        return label in self.columns

    def keys(self) -> pd.Index[Any]:
        return self.columns

    def get(self, key: Any, default: Any = None) -> Any:
        try:
            return self[key]
        except KeyError:
            return default

    def items(self) -> Iterator[tuple[Any, Any]]:
        for position, label in enumerate(self):
            yield label, self._derive("columns_at", positions=position)

    def to_records(self, index: bool = False, lengths: Any = None) -> Records:
        return Records((self.reset_index() if index else self)._handle)

    def info(self, buf: Any = None, verbose: bool = False, memory_usage: bool = False) -> None:
        """Prints the columns' dtypes. `verbose` counts their values, which reads the data."""
        wanted = {"rows": self.shape[0], "counts": self.count()} if verbose else {}
        wanted |= {"bytes": self.memory_usage_per_partition().sum()} if memory_usage else {}
        (found,) = compute(wanted)
        columns = self.dtypes.to_frame("Dtype")
        if verbose:
            columns.insert(0, "Non-Null Count", found["counts"].to_numpy())
        lines = [
            "<class 'plait.dataframe.DataFrame'>",
            *([f"Index: {found['rows']} entries"] if verbose else []),
            f"Columns: {len(columns)} entries",
            columns.to_string(),
            *([f"memory usage: {found['bytes']} bytes"] if memory_usage else []),
        ]
        print(*lines, sep="\n", file=buf)

    def iterrows(self) -> Iterator[tuple[Any, Any]]:
        return itertools.chain.from_iterable(part.iterrows() for part in self._parts())

    def itertuples(self, index: bool = True, name: str | None = "Pandas") -> Iterator[Any]:
        return itertools.chain.from_iterable(part.itertuples(index, name) for part in self._parts())

    def assign(self, /, **columns: Any) -> Any:
        frame = self
        for lazy, run in itertools.groupby(columns.items(), lambda item: callable(item[1])):
            if not lazy:
                frame = frame._assign(dict(run))
                continue
            for label, function in run:
                frame = frame._assign({label: function(frame)})
        return frame.copy()

    def insert(self, loc: int, column: Hashable, value: Any) -> None:
        if column in self:
            raise ValueError(f"cannot insert {column!r}, already exists")
        width = len(self.columns)
        if not 0 <= loc <= width:
            raise IndexError(f"a column can go at positions 0 to {width}, not {loc}")
        self._become(
            self._assign({column: value}).iloc[:, [*range(loc), width, *range(loc, width)]]
        )

    def pop(self, item: Hashable) -> Any:
        column = self[item]
        del self[item]
        return column

    def drop(
        self,
        labels: Any = None,
        axis: Any = 0,
        index: Any = None,
        columns: Any = None,
        errors: str = "raise",
    ) -> Any:
        if (labels is None) == (index is None and columns is None):
            raise TypeError("drop() takes either labels, or index= and columns=")
        if labels is not None:
            index, columns = (labels, None) if axis_name(axis) == "index" else (None, labels)
        frame = self if index is None else self._drop_rows(index, errors)
        return frame if columns is None else frame._derive("drop", columns=columns, errors=errors)

    def rename(
        self,
        mapper: Any = None,
        *,
        index: Any = None,
        columns: Any = None,
        axis: Any = None,
        errors: str = "ignore",
    ) -> Any:
        if mapper is not None:
            index, columns = (mapper, None) if axis_name(axis) == "index" else (None, mapper)
        frame = self if index is None else self._rename_index(index)
        if columns is None:
            return frame.copy()
        return frame._derive("relabel", labels=_relabelled(self, columns, errors))

    def select_dtypes(self, include: Any = None, exclude: Any = None) -> Any:
        numbered = self._meta.set_axis(range(len(self.columns)), axis=1)
        return self.iloc[:, list(numbered.select_dtypes(include, exclude).columns)]

    def filter(self, items: Any = None, like: Any = None, regex: Any = None) -> Any:
        """The columns whose labels match."""
        positions = pd.Series(range(len(self.columns)), self.columns)
        return self.iloc[:, list(positions.filter(items, like, regex))]

    def squeeze(self, axis: Any = None) -> Any:
        if axis_name(axis, "columns") == "index":
            raise NotImplementedError("squeeze() does not support axis=0")
        return self.iloc[:, 0] if len(self.columns) == 1 else self

    def query(self, expr: str, **options: Any) -> Any:
        """The rows where `expr` holds. `@name` is the caller's variable or in `local_dict`."""
        return self._derive("query", expr=expr, variables=variables_in(expr, **options))

    def eval(self, expr: str, **options: Any) -> Any:
        return self._derive("eval", expr=expr, variables=variables_in(expr, **options))
