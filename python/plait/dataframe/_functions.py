"""Users' own functions, applied to partitions, rows and elements."""

from __future__ import annotations

import datetime
import enum
import functools
import inspect
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from plait import _containers, _engine, _native, _pandas, config
from plait._base import Computable
from plait._delayed import CALL, VALUE, Delayed, future_types
from plait._fragments import Share
from plait._staged import staged
from plait.dataframe._convert import from_table_arguments, to_pandas
from plait.dataframe._core import Frame, frame_from
from plait.dataframe._meta import is_pandas, make_meta

Function = Callable[..., Any]

# These only tune how Dask would do the work.
_TUNING = """enforce_metadata transform_divisions clear_divisions token parent_meta
required_columns""".split()


@dataclass(frozen=True)
class _Slot:
    """Stands among the arguments for a frame's partition, or for the value of anything else."""

    is_frame: bool
    position: int


def _column_as(column: pd.Series[Any], wanted: _native.Handle | None) -> _native.Handle:
    """The column as objects, or as codes into the categories of `wanted` if those are its own."""
    dtype = None if wanted is None else _pandas.dtype_of(wanted)
    missing = pd.isna(column).to_numpy().copy()
    if isinstance(dtype, np.dtype):
        return _native.table_from_objects(tuple(column), missing)
    values: Any = column
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if (
        dtype is not None
        and is_categorical
        and list(column.cat.categories) == list(dtype.categories)
    ):
        values = pd.arrays.IntegerArray(np.maximum(column.cat.codes.to_numpy(np.int32), 0), missing)
    return _pandas.table_of([values], len(column))


def _piece_of(result: Any, number: int, objects: dict[Any, Any], scalar: bool) -> dict[str, Any]:
    """What the engine takes for a function's result. Any other object counts as one element."""
    if isinstance(result, Computable):
        result = result.compute()
    if isinstance(result, pd.Index):
        arguments = from_table_arguments(pd.DataFrame(index=pd.Index(result, copy=False)[:]))
        if not arguments["index_levels"]:
            arguments = from_table_arguments(pd.DataFrame(index=pd.Index(result.to_numpy())))
        return {**arguments, "shape": "index"}
    if isinstance(result, np.ndarray) and result.ndim in (1, 2):
        result = pd.Series(result) if result.ndim == 1 else pd.DataFrame(result)
    is_element = not is_pandas(result)
    if is_element:
        result = pd.Series([result], index=[number])
    arguments = from_table_arguments(result)
    if objects:
        levels = [result.index.get_level_values(n) for n in range(arguments["index_levels"])]
        columns = [result] if result.ndim == 1 else [column for _, column in result.items()]
        tables = [_pandas.table_of([level], len(result)) for level in levels] + [
            _column_as(
                column,
                next(iter(objects.values())) if result.ndim == 1 else objects.get(column.name),
            )
            for column in columns
        ]
        arguments["table"] = _native.table_beside(tables, len(result))
    return {**arguments, "shape": "scalar"} if scalar and is_element else arguments


class _PartitionCall:
    """A function with its arguments, as the engine calls it: see frame/host/apply.c."""

    def __init__(self, function: Function, args: Sequence[Any], kwargs: Mapping[str, Any]) -> None:
        self.function = function
        self.divisions: Sequence[Any] | None = None  # given if it takes `partition_info`
        self.scalar = False
        self.elsewhere = self.has_meta = False
        self.frames: list[Frame] = []
        others: list[Any] = []

        def slot(item: Any) -> _Slot:
            kind = self.frames if isinstance(item, Frame) else others
            kind.append(item)
            return _Slot(kind is self.frames, len(kind) - 1)

        self.arguments = _containers.replace(
            (tuple(args), dict(kwargs)), (Computable, *future_types()), slot
        )
        self.takes = staged([others]) if others else None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "frames": [], "elsewhere": False}

    def __call__(self) -> _native.Handle:
        return _native.host(functools.partial(self._apply, self.takes()(0) if self.takes else []))

    def _apply(self, others: list[Any], pieces: list[Any], info: dict[str, Any]) -> dict[str, Any]:
        values = (others, [to_pandas(piece) for piece in pieces])
        args, kwargs = _containers.replace(
            self.arguments, _Slot, lambda slot: values[slot.is_frame][slot.position]
        )
        number = info["number"]
        if self.divisions is not None:
            kwargs = {
                **kwargs,
                "partition_info": {"number": number, "division": self.divisions[number]},
            }
        if self.elsewhere:
            result = Delayed(CALL, functools.partial(self.function, *args, **kwargs)).compute()
        else:
            result = self.function(*args, **kwargs)
        return _piece_of(result, number, info["objects"], self.scalar)


class _PieceCall:
    """The same for partitions that are delayed values: pandas objects, or shares of `piece`."""

    def __init__(self, values: Sequence[Any], piece: dict[str, Any] | None = None) -> None:
        self.takes = staged(values)
        self.piece = piece or {}
        self.elsewhere = self.has_meta = False

    def __call__(self) -> _native.Handle:
        values = self.takes.values
        fetch = (lambda number: values[number].compute()) if self.elsewhere else self.takes()

        def piece(pieces: list[Any], info: dict[str, Any]) -> dict[str, Any]:
            value = fetch(info["number"])
            if isinstance(value, Share):
                return self.piece | {"table": value.table}
            return _piece_of(value, info["number"], info["objects"], False)

        return _native.host(piece)


def _frame_of(
    call: Any, meta: Any, by_position: bool = False, learnt: Any = None, **options: Any
) -> Any:
    """The frame of what `call` gives. Without `meta`, that runs it on a first partition."""
    host = _native.host(call)
    function = _engine.call(
        "function", function=host, meta=meta, by_position=by_position, learnt=learnt
    )
    call.has_meta = meta is not None
    call.elsewhere = config._elsewhere() is not None
    try:
        return frame_from("map_partitions", function=function, staged=True, **options)
    finally:
        call.elsewhere = False


def _is_given(meta: Any) -> bool:
    """Not None, nor the `no_default` of pandas or Dask."""
    return meta is not None and not isinstance(meta, enum.Enum)


def _aligned(frames: list[Any]) -> list[Any]:
    """Frames whose divisions are known but differ, cut at all of them."""
    parted = [frame for frame in frames if getattr(frame, "npartitions", 1) > 1]
    if len(parted) < 2 or not all(getattr(frame, "known_divisions", False) for frame in parted):
        return frames
    if len({frame.divisions for frame in parted}) == 1:
        return frames
    bounds = sorted({bound for frame in parted for bound in frame.divisions})
    return [
        frame.repartition(divisions=bounds, force=True)
        if any(frame is each for each in parted)
        else frame
        for frame in frames
    ]


def _takes_partition_info(function: Function) -> bool:
    try:
        return "partition_info" in inspect.signature(function).parameters
    except (TypeError, ValueError):
        return False


def _apply(
    function: Function,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    meta: Any,
    align: bool = True,
    **options: Any,
) -> Any:
    if not callable(function):
        raise TypeError(f"a function was expected, not a {type(function).__name__}")
    call = _PartitionCall(function, args, {k: v for k, v in kwargs.items() if k not in _TUNING})
    frames: list[Any] = _aligned(call.frames) if align else call.frames
    if not frames:
        raise TypeError("at least one argument must be a lazy DataFrame or Series")
    widest = max(frames, key=lambda frame: getattr(frame, "npartitions", 0))
    if _takes_partition_info(function) and "partition_info" not in kwargs:
        call.divisions = widest.divisions
    call.scalar = bool(options.get("together"))
    piece = None
    if _is_given(meta):
        index = to_pandas(frames[0]._ask("empty"))
        empty = make_meta(
            meta, index if isinstance(index, pd.Index) else getattr(index, "index", None)
        )
        piece = _piece_of(empty, 0, {}, False)
        if call.scalar and not (
            is_pandas(meta) or isinstance(meta, Frame | Mapping | list | tuple)
        ):
            piece["shape"] = "scalar"
    return _frame_of(call, piece, frames=frames, **options)


def map_partitions(
    func: Function, *args: Any, meta: Any = None, align_dataframes: bool = True, **kwargs: Any
) -> Any:
    """Calls `func` for each partition of the frames among the arguments, with pandas objects.

    Results that are not pandas objects make a Series with an element for each partition. `meta`
    describes the result; without it, `func` runs now on the first partition that has rows.
    """
    result = _apply(func, args, kwargs, meta, align_dataframes)
    return result.clear_divisions() if kwargs.get("clear_divisions") else result


def _margin(size: Any) -> Any:
    if isinstance(size, str | datetime.timedelta | np.timedelta64 | pd.offsets.Tick):
        return pd.Timedelta(size)
    return size or None


def map_overlap(
    func: Function,
    df: Any,
    before: Any,
    after: Any,
    *args: Any,
    meta: Any = None,
    align_dataframes: bool = True,
    **kwargs: Any,
) -> Any:
    """Like map_partitions(), with that many rows, or that much time, from around each partition.

    `func` must give a row for each that it gets.
    """
    margins = {"before": _margin(before), "after": _margin(after)}
    return _apply(func, (df, *args), kwargs, meta, align_dataframes, by_position=True, **margins)


def from_delayed(
    dfs: Any, meta: Any = None, divisions: Any = None, prefix: Any = None, verify_meta: bool = True
) -> Any:
    """The frame with a partition for each delayed value, which gives a pandas object."""
    values = [dfs] if isinstance(dfs, Delayed) else list(dfs)
    if not values:
        raise TypeError("from_delayed() needs at least one delayed value")
    call = _PieceCall(values)
    for value, task in zip(values, call.takes.values, strict=True):
        if task is not value and is_pandas(value):
            raise TypeError(f"from_delayed() takes delayed values, not a {type(value).__name__}")
    if isinstance(divisions, str):
        if divisions != "sorted":
            raise ValueError(f"divisions= is a sequence or 'sorted', not {divisions!r}")
        bounds = Delayed(CALL, list, ([(each.index.min(), each.index.max()) for each in values],))
        ends = bounds.compute()
        divisions = [*(low for low, _ in ends), ends[-1][1]]
    known = divisions is not None and not any(bound is None for bound in divisions)
    index = pd.Index(divisions) if known else None
    piece = _piece_of(make_meta(meta, index), 0, {}, False) if _is_given(meta) else None
    vector = None if index is None else _pandas.vector_of(index)
    return _frame_of(call, piece, npartitions=len(values), divisions=vector)


def from_map(
    func: Function,
    *iterables: Iterable[Any],
    args: Sequence[Any] | None = None,
    meta: Any = None,
    divisions: Any = None,
    label: str | None = None,
    enforce_metadata: bool = False,
    **kwargs: Any,
) -> Any:
    """The frame with a partition for each set of items of `iterables`, made by `func`."""
    lists = [list(each) for each in iterables]
    if len({len(each) for each in lists}) != 1 or not lists[0]:
        raise ValueError("from_map() needs iterables of equal length, with at least one item")
    function = Delayed(VALUE, func)
    pieces = [function(*items, *(args or ()), **kwargs) for items in zip(*lists, strict=True)]
    return from_delayed(pieces, meta, divisions)


class _Reading:
    """A frame whose partitions are read one by one, after what they share has run once."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.shared = _engine.call("reading")

    def __reduce__(self) -> tuple[Any, ...]:
        return _Reading, (self.frame,)

    def partition(self, number: int) -> Any:
        return to_pandas(
            _engine.call("read_partition", self=self.frame, reading=self.shared, number=number)
        )


def _stackable(function: Function, part: Any, /, **kwargs: Any) -> Any:
    """A Series for a partition becomes one row, as in Dask."""
    result = function(part, **kwargs)
    return result.to_frame().T if isinstance(result, pd.Series) else result


def _memory_usage(part: Any, index: bool, deep: bool) -> int:
    return int(np.sum(part.memory_usage(index=index, deep=deep)))


def _within_divisions(part: Any, divisions: Sequence[Any], partition_info: Any) -> Any:
    number = partition_info["number"]
    low, high = divisions[number : number + 2]
    below = operator.le if number + 2 == len(divisions) else operator.lt
    if len(part) and not (low <= part.index.min() and below(part.index.max(), high)):
        raise RuntimeError(
            f"partition {number} has labels from {part.index.min()} to {part.index.max()}, "
            f"but its divisions are {low} and {high}"
        )
    return part


class Functions(Frame):
    """The methods of DataFrame and Series that take Python functions."""

    __slots__ = ()

    def map_partitions(self, func: Function, *args: Any, **kwargs: Any) -> Any:
        """Calls `func` for each partition: see plait.dataframe.map_partitions()."""
        return map_partitions(func, self, *args, **kwargs)

    def map_overlap(
        self, func: Function, before: Any, after: Any, *args: Any, **kwargs: Any
    ) -> Any:
        """Calls `func` for each partition and its margins: see plait.dataframe.map_overlap()."""
        return map_overlap(func, self, before, after, *args, **kwargs)

    def _map_rows(self, func: Function, meta: Any = None, /, *args: Any, **kwargs: Any) -> Any:
        """map_partitions() for a function that keeps the rows, so its result lines up with them."""
        return _apply(func, (self, *args), kwargs, meta, by_position=True)

    def _by_pandas(self, name: str, meta: Any, /, *args: Any, **kwargs: Any) -> Any:
        return self._derive("settle_gaps")._map_rows(_call_method, meta, name, args, kwargs)

    def reduction(
        self,
        chunk: Function,
        aggregate: Function | None = None,
        combine: Function | None = None,
        meta: Any = None,
        token: str | None = None,
        split_every: int | None = None,
        chunk_kwargs: Mapping[str, Any] | None = None,
        aggregate_kwargs: Mapping[str, Any] | None = None,
        combine_kwargs: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> Any:
        """`aggregate` of what `chunk` gives for each partition. `combine` is not needed."""
        step = functools.partial(_stackable, chunk, **kwargs, **(chunk_kwargs or {}))
        finish = functools.partial(aggregate or chunk, **kwargs, **(aggregate_kwargs or {}))
        return _apply(finish, [self.map_partitions(step)], {}, meta, together=True)

    def memory_usage_per_partition(self, index: bool = True, deep: bool = False) -> Any:
        """The bytes that each partition takes in pandas."""
        return self.map_partitions(_memory_usage, index, deep, meta=(None, "int64"))

    def enforce_runtime_divisions(self: Any) -> Any:
        """The same frame, which raises RuntimeError if a partition lies outside its divisions."""
        if not self.known_divisions:
            raise ValueError("there are no known divisions to enforce")
        return self.map_partitions(_within_divisions, self.divisions, meta=self)

    def _from_whole(self, task: Delayed) -> Any:
        count = self._ask("layout")["npartitions"]
        return from_delayed([task], meta=self).repartition(npartitions=count)

    def _from_shares(self, shares: list[Delayed]) -> Any:
        """This frame, over its partitions as workers computed them."""
        empty = self._ask("empty")
        shape = {"shape": empty["shape"], "label_names": empty["label_names"]}
        labels = {
            "labels": empty["index_names"] + empty["labels"],
            "index_levels": len(empty["index_names"]),
        }
        return _frame_of(
            _PieceCall(shares, shape | labels),
            None,
            learnt=shape | {"table": empty["table"]},
            npartitions=len(shares),
            divisions=self._ask("divisions"),
        )

    def to_delayed(self, optimize_graph: bool = True) -> list[Delayed]:
        """A delayed pandas object for each partition."""
        reading = Delayed(CALL, functools.partial(_Reading, self._snapshot()))
        count = self._ask("layout")["npartitions"]
        return [Delayed(CALL, _Reading.partition, (reading, n)) for n in range(count)]


def _call_method(part: Any, name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return operator.methodcaller(name, *args, **kwargs)(part)


class SeriesFunctions(Functions):
    __slots__ = ()

    def memory_usage(self, index: bool = True, deep: bool = False) -> Any:
        return self.memory_usage_per_partition(index, deep).sum()

    @property
    def nbytes(self) -> Any:
        return self.memory_usage(index=False)

    def map(self, func: Any = None, na_action: Any = None, meta: Any = None, **kwargs: Any) -> Any:
        """Each element passed through a function, or looked up in a dict or a Series."""
        func = kwargs.pop("arg", func)
        if callable(func) or hasattr(type(func), "__missing__"):
            return self._by_pandas("map", meta, func, na_action=na_action, **kwargs)
        if not isinstance(func, Mapping | pd.Series | Frame):
            raise TypeError(f"map() takes a function, a dict or a Series, not {func!r}")
        return self._map_values(func)  # type: ignore[attr-defined]

    def apply(self, func: Any, *extra: Any, meta: Any = None, args: Any = (), **kwargs: Any) -> Any:
        """Each element passed through a function."""
        kwargs.pop("convert_dtype", None)
        kwargs.pop("axis", None)  # Dask takes it
        if not callable(func):
            raise TypeError(f"apply() takes a function, not {func!r}")
        return self._by_pandas("apply", meta, func, args=(*extra, *args), **kwargs)


class DataFrameFunctions(Functions):
    __slots__ = ()

    def memory_usage(self, index: bool = True, deep: bool = False) -> Any:
        """The bytes that each column's partitions take in pandas."""
        usage = self.map_partitions(pd.DataFrame.memory_usage, index=index, deep=deep)
        return usage.groupby(level=0, sort=False).sum()

    def map(self, func: Function, na_action: Any = None, meta: Any = None, **kwargs: Any) -> Any:
        """Each element passed through a function."""
        return self._by_pandas("map", meta, func, na_action=na_action, **kwargs)

    def apply(
        self, func: Any, *extra: Any, meta: Any = None, axis: Any = 0, args: Any = (), **kwargs: Any
    ) -> Any:
        """Each row passed through a function."""
        if axis not in (1, "columns"):
            raise NotImplementedError("apply() supports only axis=1: a column is never whole")
        return self._by_pandas("apply", meta, func, axis=1, args=(*extra, *args), **kwargs)
