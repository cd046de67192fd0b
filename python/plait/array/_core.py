"""The Array class, and calling the engine's array methods."""

from __future__ import annotations

import functools
import importlib
import math
import operator
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from plait import _engine, _native
from plait._base import Lazy
from plait.array import _display
from plait.array._chunks import Chunks, chunk_request, edges_of
from plait.array._memory import NDArray, handle_of, is_coarse, numpy_of, type_name

# Where Dask's defaults are not NumPy's.
_NUMPY_DEFAULTS: dict[str, dict[str, Any]] = {
    "take": {"axis": None},
    "cholesky": {"lower": True},
    "svd": {"full_matrices": True, "coerce_signs": False},
}


def call(method: str, /, **arguments: Any) -> Array:
    """Calls the engine's "array.<method>". A `dtype` is NumPy's."""
    dtype = arguments.get("dtype")
    if dtype is not None:
        arguments["dtype"] = type_name(dtype)
    result = Array(_engine.call_with(f"array.{method}", arguments))
    if dtype is not None:
        return shown_as(result._handle, np.dtype(dtype))
    if not _coarse_class.cache_info().currsize:
        return result
    given = [x for arg in arguments.values() for x in (arg if type(arg) is list else (arg,))]
    if not any(isinstance(x, _Coarse) for x in given) or result.dtype.kind not in "mM":
        return result
    units = [f"M8{x.dtype.str[3:]}" for x in given if isinstance(x, Array) and x.dtype.kind in "mM"]
    return shown_as(
        result._handle, np.dtype(f"{result.dtype.kind}8{np.result_type(*units).str[3:]}")
    )


def shown_as(handle: _native.Handle, dtype: np.dtype[Any]) -> Array:
    """An array that has `dtype` even if the engine holds it in a finer unit."""
    return _coarse_class(dtype)(handle) if is_coarse(dtype) else Array(handle)


def in_memory(values: Any) -> Array:
    return shown_as(handle_of(values), np.asarray(values).dtype)


@functools.cache
def _public(name: str, module: str = "") -> Any:
    return getattr(importlib.import_module(f"plait.array{module}"), name, None)


def lazy(values: Any) -> Array:
    """`values` as an array, in one chunk unless it has its own."""
    if isinstance(values, Array):
        return values
    if isinstance(values, np.ndarray | np.generic | int | float | complex):
        return in_memory(values)
    array: Array = _public("asarray")(values)
    return array


def _in_unit_of(unitless: Array, others: Sequence[Any]) -> Array:
    units = [
        f"M8{x.dtype.str[3:]}" for x in others if isinstance(x, Array) and x.dtype.kind in "mM"
    ]
    counts = call("astype", x=unitless, dtype="i8")
    return counts.astype(f"m8{np.result_type(*units).str[3:]}")


def operands(*values: Any) -> list[Any]:
    """Arrays, but for Python's numbers, which take their type from the others."""
    given = [v if type(v) in (bool, int, float, complex) else lazy(v) for v in values]
    for n, value in enumerate(given):
        if type(value) is complex or (type(value) is int and not -(2**63) <= value < 2**63):
            dtype = np.result_type(*(getattr(other, "dtype", other) for other in given))
            given[n] = lazy(np.asarray(value, dtype))
        elif isinstance(value, _Coarse) and value.dtype.name == "timedelta64":
            given[n] = _in_unit_of(value, given)
    return given


def directly(name: str, values: Sequence[Any]) -> Array | None:
    """The engine's function `name`, or None if any of `values` needs converting."""
    given = []
    for value in values:
        given.append(value._handle if type(value) is Array else value)  # which may change its class
        if type(value) not in (Array, float, bool) and not (
            type(value) is int and abs(value) < 2**63
        ):
            return None
    return Array(_engine.call_with("array.elementwise", {"name": name, "operands": given}))


def elementwise(name: str, *values: Any, **options: Any) -> Array:
    if not options and (result := directly(name, values)) is not None:
        return result
    return call("elementwise", name=name, operands=operands(*values), options=options)


def refuse(function: str, **arguments: Any) -> None:
    """Refuses each of the arguments that is not None."""
    for name, value in arguments.items():
        if value is not None:
            raise NotImplementedError(f"{function}() does not take {name}=")


def delivered(result: Array, out: Any) -> Array:
    """`result`, which `out` now stands for too if it is given."""
    out = out[0] if isinstance(out, tuple) else out
    if out is None:
        return result
    if not isinstance(out, Array):
        raise NotImplementedError("out= must be a lazy array")
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"cannot put {result.dtype} into an array of {out.dtype}")
    out[...] = result
    return out


def _defers_to(other: Any) -> bool:
    """Whether `other` wraps arrays, as xarray's objects do, or wants to handle them itself."""
    if isinstance(other, Array | np.ndarray | np.generic | int | float | complex | list | tuple):
        return False
    handler = getattr(type(other), "__array_ufunc__", ...)
    package = type(other).__module__.partition(".")[0]
    return handler is None or (handler is not ... and package not in ("pandas", "plait", "dask"))


def _is_text_or_objects(values: Any) -> bool:
    return not isinstance(values, Array) and np.asarray(values).dtype.kind in "OSUT"


def _key_item(item: Any) -> Any:
    if isinstance(item, slice):
        parts = (item.start, item.stop, item.step)
        limit = 2**63 - 1
        return tuple(n if n is None else max(min(operator.index(n), limit), -limit) for n in parts)
    if item is None or type(item) is int or isinstance(item, Array):
        return item
    if item is ...:
        return "..."
    if isinstance(item, np.integer):
        return int(item)
    if isinstance(item, str | float):
        raise IndexError(f"{item!r} is no index")
    array = lazy(item)
    return array.astype(np.intp) if isinstance(item, list | tuple) and not array.size else array


def _key(key: Any) -> list[Any]:
    return [_key_item(item) for item in (key if isinstance(key, tuple) else (key,))]


def _operator(name: str, reflected: bool = False) -> Callable[[Array, Any], Any]:
    in_engine = name not in ("divmod", "matmul")

    def apply(self: Array, other: Any) -> Any:
        pair = (other, self) if reflected else (self, other)
        if in_engine and (result := directly(name, pair)) is not None:
            return result
        if _defers_to(other) or (other is None and name.endswith("equal")):
            return NotImplemented
        return _public(name)(*pair)

    return apply


def _method(name: str) -> Callable[..., Any]:
    return lambda self, *args, **kwargs: _public(name)(self, *args, **kwargs)


class _Subscript:
    def __init__(self, get: Callable[[tuple[Any, ...]], Array]) -> None:
        self._get = get

    def __getitem__(self, key: Any) -> Array:
        return self._get(key if isinstance(key, tuple) else (key,))


class _Blocks(_Subscript):
    def __init__(self, array: Array) -> None:
        super().__init__(array._some_blocks)
        self.shape, self.size = array.numblocks, array.npartitions

    def ravel(self) -> list[Array]:
        return [self[position] for position in np.ndindex(*self.shape)]


class Array(Lazy):
    """A lazy array with NumPy's interface. Its chunks are what block functions see."""

    __slots__ = ("__weakref__", "_described", "_make")
    _methods = ("array.compute", "array.persist", "arrays")
    __array_priority__ = 11

    def __init__(self, handle: _native.Handle | Callable[[], Array]) -> None:
        """Given a function, it calls that only when something needs the array."""
        self._described: dict[bool, Any] = {}
        if callable(handle):
            self._make = handle
        else:
            self._handle = handle

    def __getattr__(self, name: str) -> Any:
        if name != "_handle":
            raise AttributeError(f"a lazy array has no attribute {name!r}")
        made = self._make()
        self._handle, self.__class__ = made._handle, type(made)
        del self._make
        return self._handle

    @staticmethod
    def _finish(result: Any) -> Any:
        values = numpy_of(result)
        return values if values.ndim else values[()]

    def _from_result(self, task: Any) -> Array:
        """This array, over its elements as a worker computed them."""
        if any(map(math.isnan, self.shape)):
            return lazy(task.compute())
        kept: Array = _public("from_delayed")(task, self.shape, self.dtype).rechunk(self.chunks)
        return kept

    def _describe(self, chunks: bool = False) -> Any:
        if chunks not in self._described:
            name, axes = _native.describe_array(self._handle, chunks)
            unknown, shown = ((None,), (math.nan,)) if chunks else (None, math.nan)
            if unknown in axes:
                axes = tuple(shown if axis == unknown else axis for axis in axes)
            self._described[chunks] = np.dtype(name), axes
        return self._described[chunks]

    @property
    def dtype(self) -> np.dtype[Any]:
        dtype: np.dtype[Any] = self._describe()[0]
        return dtype

    @property
    def shape(self) -> tuple[int, ...]:
        """A length that depends on the data is NaN until compute_chunk_sizes()."""
        shape: tuple[int, ...] = self._describe()[1]
        return shape

    @property
    def chunks(self) -> Chunks:
        chunks: Chunks = self._describe(chunks=True)[1]
        return chunks

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    itemsize = property(lambda self: self.dtype.itemsize)
    nbytes = property(lambda self: self.size * self.itemsize)
    chunksize = property(lambda self: tuple(map(max, self.chunks)))
    numblocks = property(lambda self: tuple(map(len, self.chunks)))
    npartitions = property(lambda self: math.prod(self.numblocks))
    name = property(lambda self: f"array-{self._handle.token.hex()}")
    T = property(lambda self: self.transpose())
    mT = property(lambda self: self.swapaxes(-1, -2))
    real = property(lambda self: elementwise("real", self))
    imag = property(_method("imag"))
    blocks = partitions = property(_Blocks)
    vindex = property(lambda self: _Subscript(self._points))

    def compute_chunk_sizes(self) -> Self:
        """Computes whatever the shape depends on."""
        if math.isnan(self.size):
            _engine.call("array.settle", x=self)
            self._described = {}
        return self

    def _explain(self, **options: bool) -> Any:
        return _engine.call("array.explain", arrays=[self], **options)

    def _repr_html_(self) -> str:
        return _display.as_html(self)

    def _repr_inline_(self, max_width: int) -> str:
        return f"plait.array<chunksize={self.chunksize}>"

    def __repr__(self) -> str:
        return f"plait.array<shape={self.shape}, dtype={self.dtype}, chunksize={self.chunksize}>"

    def __len__(self) -> int:
        if not self.ndim:
            raise TypeError("len() of an array with no axes")
        return (self.compute_chunk_sizes() if math.isnan(self.shape[0]) else self).shape[0]

    def __iter__(self) -> Iterator[Array]:
        return (self[row] for row in range(len(self)))

    def __getitem__(self, key: Any) -> Array:
        return call("index", x=self, key=_key(key))

    def __setitem__(self, key: Any, value: Any) -> None:
        if not isinstance(value, Array):
            value = lazy(value if isinstance(value, np.ndarray) else np.asarray(value, self.dtype))
        if isinstance(self, _Coarse):
            value = value.astype(self.dtype)
        self._handle = call("assign", x=self, key=_key(key), value=value)._handle
        self._described = {}

    def _points(self, key: tuple[Any, ...]) -> Array:
        """As a subscript, but the axes of the index arrays always come first."""
        if not any(np.ndim(item) for item in key):
            return self[key]
        # An index for a new first axis draws the others to the front.
        return self[None][(0, *key)]

    def _some_blocks(self, key: tuple[Any, ...]) -> Array:
        if ... in key:
            at = key.index(...)
            key = (*key[:at], *[slice(None)] * (self.ndim - len(key) + 1), *key[at + 1 :])
        result = self.compute_chunk_sizes()
        for axis, item in enumerate(key):
            edges = edges_of(self.chunks[axis])
            chosen = np.atleast_1d(np.arange(len(edges) - 1)[item]).tolist()
            result = call("spans", x=result, axis=axis, spans=[edges[n : n + 2] for n in chosen])
        return result

    def rechunk(
        self,
        chunks: Any = "auto",
        threshold: Any = None,
        block_size_limit: Any = None,
        balance: bool = False,
        method: Any = None,
    ) -> Array:
        """The same array under other chunks, which costs nothing."""
        old = self.compute_chunk_sizes().chunks
        if isinstance(chunks, dict):
            named = {
                np.lib.array_utils.normalize_axis_index(a, self.ndim): c for a, c in chunks.items()
            }
            chunks = [named.get(axis) for axis in range(self.ndim)]
        if isinstance(chunks, tuple | list) and len(chunks) == self.ndim:
            chunks = [
                own if given is None else given for given, own in zip(chunks, old, strict=True)
            ]
        request = chunk_request(chunks, self.shape, self.dtype, old, block_size_limit)
        for axis, length in enumerate(self.shape):
            if balance and length and isinstance(request[axis], int):
                request[axis] = -(-length // max(round(length / request[axis]), 1))
        return call("rechunk", x=self, chunks=request)

    def astype(
        self,
        dtype: Any,
        order: str = "K",
        casting: Any = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Array:
        if not np.can_cast(self.dtype, dtype, casting):
            raise TypeError(
                f"cannot cast {self.dtype} to {np.dtype(dtype)} by the rule {casting!r}"
            )
        if np.dtype(dtype).name in ("timedelta64", "datetime64"):  # it names no unit
            if np.dtype(dtype).kind == self.dtype.kind:
                return self.copy()
            return call("astype", x=self, dtype=dtype)
        from_coarse = isinstance(self, _Coarse) and np.dtype(dtype).kind != self.dtype.kind
        if from_coarse or is_coarse(np.dtype(dtype)):
            coarse: Array = self.map_blocks(lambda block: block.astype(dtype), dtype=dtype)
            return coarse
        return call("astype", x=self, dtype=dtype)

    def view(self, dtype: Any = None) -> Array:
        dtype = np.dtype(dtype or self.dtype)
        if {dtype.kind, self.dtype.kind} <= set("iumM") and dtype.itemsize == self.itemsize:
            return self.astype(dtype)
        whole = self if dtype.itemsize == self.itemsize else self.rechunk({-1: -1})
        last = [tuple(n * self.itemsize // dtype.itemsize for n in c) for c in whole.chunks[-1:]]
        viewed: Array = whole.map_blocks(
            np.ndarray.view, dtype, dtype=dtype, chunks=(*whole.chunks[:-1], *last)
        )
        return viewed

    def reshape(self, *shape: Any, order: str = "C", **options: Any) -> Array:
        reshaped: Array = _public("reshape")(
            self, shape[0] if len(shape) == 1 else shape, order, **options
        )
        return reshaped

    def transpose(self, *axes: Any) -> Array:
        turned: Array = _public("transpose")(self, axes[0] if len(axes) == 1 else axes or None)
        return turned

    def copy(self, order: str = "C") -> Array:
        return self._with_handle(self._handle)

    def __copy__(self) -> Array:
        return self.copy()

    def map_blocks(self, func: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        return _public("map_blocks")(func, self, *args, **kwargs)

    def map_overlap(
        self,
        func: Callable[..., Any],
        depth: Any,
        boundary: Any = None,
        trim: bool = True,
        **kwargs: Any,
    ) -> Any:
        return _public("map_overlap")(
            func, self, depth=depth, boundary=boundary, trim=trim, **kwargs
        )

    def to_hdf5(self, filename: Any, datapath: str, **options: Any) -> None:
        _public("to_hdf5")(filename, datapath, self, **options)

    def to_zarr(self, *args: Any, **kwargs: Any) -> Any:
        return _public("to_zarr")(self, *args, **kwargs)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return np.asarray(self.compute(), dtype)

    def item(self) -> Any:
        if self.compute_chunk_sizes().size != 1:
            raise TypeError(f"an array of shape {self.shape} is not one number")
        return np.asarray(self).item()

    def __bool__(self) -> bool:
        if self.compute_chunk_sizes().size != 1:
            raise ValueError("the truth of an array is ambiguous: use any() or all()")
        return bool(self.item())

    def __contains__(self, value: Any) -> bool:
        return bool((self == value).any())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only an integer with no axes is an index")
        return int(self)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if any(map(_defers_to, (*inputs, *kwargs.get("out", ())))):
            return NotImplemented
        return _public("apply_ufunc", "._ufuncs")(ufunc, method, inputs, kwargs)

    def __array_function__(
        self, func: Any, types: Sequence[type], args: Any, kwargs: dict[str, Any]
    ) -> Any:
        if not all(issubclass(kind, Array | np.ndarray) for kind in types):
            return NotImplemented
        if func in (np.can_cast, np.iscomplexobj, np.isrealobj):  # they need only the dtype
            return func(*(np.empty(0, x.dtype) if x is self else x for x in args), **kwargs)
        module = func.__module__.removeprefix("numpy")
        own = _public(func.__name__, module if module in (".linalg", ".fft") else "")
        if own and not (func is np.where and any(map(_is_text_or_objects, args))):
            given = func.__name__ == "take" and len(args) > 2
            return own(*args, **({} if given else _NUMPY_DEFAULTS.get(func.__name__, {})) | kwargs)
        message = (
            f"Plait has no lazy {func.__module__}.{func.__name__} of these, so they are computed"
        )
        warnings.warn(message, FutureWarning, stacklevel=2)
        args, kwargs = _public("compute")(args, kwargs)
        return func(*args, **kwargs)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __truediv__, __rtruediv__ = _operator("divide"), _operator("divide", True)
    __floordiv__, __rfloordiv__ = _operator("floor_divide"), _operator("floor_divide", True)
    __mod__, __rmod__ = _operator("remainder"), _operator("remainder", True)
    __divmod__, __rdivmod__ = _operator("divmod"), _operator("divmod", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __matmul__, __rmatmul__ = _operator("matmul"), _operator("matmul", True)
    __and__, __rand__ = _operator("bitwise_and"), _operator("bitwise_and", True)
    __or__, __ror__ = _operator("bitwise_or"), _operator("bitwise_or", True)
    __xor__, __rxor__ = _operator("bitwise_xor"), _operator("bitwise_xor", True)
    __lshift__, __rlshift__ = _operator("left_shift"), _operator("left_shift", True)
    __rshift__, __rrshift__ = _operator("right_shift"), _operator("right_shift", True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __eq__ = _operator("equal")
    __ne__ = _operator("not_equal")
    __neg__, __pos__ = _method("negative"), _method("positive")
    __abs__, __invert__ = _method("absolute"), _method("invert")

    sum, prod, min, max = _method("sum"), _method("prod"), _method("min"), _method("max")
    mean, var, std, moment = _method("mean"), _method("var"), _method("std"), _method("moment")
    any, all, trace, dot = _method("any"), _method("all"), _method("trace"), _method("dot")
    argmin, argmax, argsort = _method("argmin"), _method("argmax"), _method("argsort")
    cumsum, cumprod = _method("cumsum"), _method("cumprod")
    topk, argtopk, nonzero = _method("topk"), _method("argtopk"), _method("nonzero")
    clip, round, choose = _method("clip"), _method("round"), _method("choose")
    conj = conjugate = _method("conjugate")
    ravel = flatten = _method("ravel")
    squeeze, swapaxes, repeat = _method("squeeze"), _method("swapaxes"), _method("repeat")
    take, diagonal, shuffle = _method("take"), _method("diagonal"), _method("shuffle")
    searchsorted, __round__ = _method("searchsorted"), _method("round")
    store, to_delayed = _method("store"), _method("to_delayed")

    def to_dask_dataframe(self, columns: Any = None, index: Any = None, meta: Any = None) -> Any:
        from plait.dataframe import from_dask_array

        return from_dask_array(self, columns, index, meta)


class _Coarse(Array):
    """Times in a unit above seconds. Each such dtype has a subclass."""

    __slots__ = ()
    dtype: np.dtype[Any]

    @classmethod
    def _finish(cls, result: Any) -> Any:
        return Array._finish(result).astype(cls.dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return shown_as, (self._handle, self.dtype)


@functools.cache
def _coarse_class(dtype: np.dtype[Any]) -> type[Array]:
    type_name(dtype)  # refuses durations in months or years, which have no length in seconds
    return type("Array", (_Coarse,), {"__slots__": (), "dtype": dtype.newbyteorder("=")})
