"""All that depends on the private names of xarray and flox.

Whatever is not recognised here is left to them, which is slower but right. Each shim passes data
that is not Plait's to the original.
"""

from __future__ import annotations

import copy
import functools
import importlib.util
import math
import numbers
import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

import plait
import plait.array as da
from plait._importing import when_imported
from plait.array._core import call, operands
from plait.array._formats import folder_of
from plait.xarray import _blocks, _groups, _replacing, _tables

_WORTH_A_WARNING = 1 << 20  # elements
_TRANSPARENT = (
    "ImplicitToExplicitIndexingAdapter",
    "MemoryCachedArray",
    "CopyOnWriteArray",
    "NativeEndiannessArray",
)
_REDUCING = {"skipna", "keep_attrs", "ddof", "min_count", "q", "method"}
_HARMLESS = {"numeric_only", "shortcut", "keepdims"}
_NETCDF = ("NetCDF4ArrayWrapper", "H5NetCDFArrayWrapper", "ScipyArrayWrapper")


class SlowPathWarning(UserWarning):
    """Plait left to xarray's own code something that its engine usually does."""


def _kind(item: Any) -> str:
    """The name of the type of one of xarray's own objects."""
    return type(item).__name__ if type(item).__module__.startswith("xarray.") else ""


def unadapted(data: Any) -> Any:
    """What a variable held before xarray wrapped it for a chunk manager."""
    return data.array if _kind(data) == _TRANSPARENT[0] else data


def unpack_in_engine(func: Any, x: Any) -> Any:
    """`func(x)` without Python if that is xarray's masking or scaling, and otherwise None."""
    inner, given = getattr(func, "func", None), getattr(func, "keywords", {})
    if getattr(inner, "__module__", "") != "xarray.coding.variables" or func.args:
        return None
    name, dtype = getattr(inner, "__name__", ""), np.dtype(given.get("dtype"))
    if dtype.kind != "f":
        return None
    if name == "_scale_offset_decoding" and given.keys() == {"scale_factor", "add_offset", "dtype"}:
        pairs = {"scale": given["scale_factor"], "offset": given["add_offset"]}
        terms = {key: operands(term)[0] for key, term in pairs.items() if term is not None}
        return call("unpack", x=x, dtype=dtype.name, **terms)
    fills = given.get("encoded_fill_values", [None])
    if name != "_apply_mask" or not all(isinstance(fill, numbers.Real) for fill in fills):
        return None
    with np.errstate(over="ignore"):  # NumPy's comparison says which could match at all
        missing = [float(dtype.type(fill)) for fill in fills if dtype.type(fill) == fill]
    masks = pd.isna(given.get("decoded_fill_value", 0))
    return call("unpack", x=x, dtype=dtype.name, missing=missing) if masks else None


def _open(wrapper: Any) -> Any:
    if _kind(wrapper) == "ZarrArrayWrapper":
        folder = folder_of(wrapper.get_array())
        if not folder:
            raise NotImplementedError("the store is not a local folder")
        return call("read_zarr", path=folder)
    store = wrapper.datastore
    path, options = store._manager._args[0], store._manager._kwargs
    if store._manager._mode != "r" or options.get("memory") or not os.path.isfile(os.fspath(path)):
        raise NotImplementedError("it is not a local file that is open for reading only")
    name = f"{getattr(store, '_group', None) or ''}/{wrapper.variable_name}"
    return call("read_netcdf", path=path, variable=name, decode=False)


def _translate(item: Any) -> Any:
    kind = _kind(item)
    if kind in (*_NETCDF, "ZarrArrayWrapper"):
        x = _open(item)
    elif kind in _TRANSPARENT:
        x = _translate(item.array)
    elif kind == "BooleanTypeArray":
        x = _translate(item.array).astype(bool)
    elif kind == "LazilyIndexedArray":
        x = _translate(item.array)
        for axis, key in reversed(list(enumerate(item.key.tuple))):
            if not isinstance(key, slice) or key != slice(None):
                x = x[(*[slice(None)] * axis, key)]
    elif kind == "_ElementwiseFunctionArray":
        inner = _translate(item.array)
        x = unpack_in_engine(item.func, inner)
        x = inner.map_blocks(item.func, dtype=item.dtype) if x is None else x
    else:
        raise NotImplementedError(f"it is behind a {type(item).__name__}")
    if (x.shape, x.dtype) != (tuple(item.shape), np.dtype(item.dtype).newbyteorder("=")):
        raise NotImplementedError(f"it is stored as {x.dtype} {x.shape}")
    return x


def read_in_engine(data: Any) -> Any:
    """The array that reads what one of xarray's lazy NetCDF or Zarr adapters would, or None."""
    leaf = data
    while _kind(leaf) and hasattr(leaf, "array"):
        leaf = leaf.array
    if _kind(leaf) not in (*_NETCDF, "ZarrArrayWrapper"):
        return None
    try:
        return _translate(data)
    except (
        NotImplementedError,
        AttributeError,
        LookupError,
        TypeError,
        OSError,
        ValueError,
    ) as why:
        if "cut short" in str(why):  # libnetcdf would make up zeros
            raise
        if math.prod(data.shape) >= _WORTH_A_WARNING:
            warnings.warn(
                f"a variable is read through xarray: {why}", SlowPathWarning, stacklevel=2
            )
        return None


def at_once(func: Any, args: Any) -> Any:
    """`func(*args)` for a result that arrays cannot hold, such as dates in a model's calendar."""
    if any(_is_ours(x) and x.size >= _WORTH_A_WARNING for x in args):
        warnings.warn("text and objects are computed at once", SlowPathWarning, stacklevel=2)
    return func(*plait.compute(*args, traverse=False))


def _is_ours(obj: Any) -> bool:
    if isinstance(obj, xr.Dataset):
        return any(map(_is_ours, obj.variables.values()))
    return isinstance(getattr(getattr(obj, "variable", obj), "_data", obj), da.Array)


def _shim(module: str, path: str, replacement: Callable[..., Any]) -> None:
    """Makes calls to `path` in `module` go to `replacement`, which is given the original first."""
    try:
        *owners, name = path.split(".")
        owner = functools.reduce(getattr, owners, importlib.import_module(module))
        original = getattr(owner, name)
    except (ImportError, AttributeError):
        message = f"{module}.{path} is gone, so Plait's arrays may be computed early or slowly"
        warnings.warn(message, SlowPathWarning, stacklevel=2)
        return
    wrapper = functools.wraps(original)(
        lambda *args, **named: replacement(original, *args, **named)
    )
    setattr(owner, name, wrapper)


def _keep_manager(original: Any, self: Any, *args: Any, **options: Any) -> Any:
    """Keeps xarray from wrapping our arrays in Dask's, which are its default."""
    obj = self if isinstance(self, xr.Dataset | xr.Variable) else self._original_obj
    if not _is_ours(obj) or xr.get_options()["chunk_manager"] == "plait":
        return original(self, *args, **options)
    with xr.set_options(chunk_manager="plait"):
        return original(self, *args, **options)


def find_paths(paths: Any, options: dict[str, Any]) -> list[Any]:
    """The files that open_mfdataset() would open, in one flat list."""
    found = xr.backends.common._find_absolute_paths(paths, engine=options.get("engine"))
    while any(isinstance(each, list) for each in found):
        found = [path for each in found for path in (each if isinstance(each, list) else [each])]
    return list(found)


def decode_times(numbers: Any, units: Any, calendar: Any) -> Any:
    return xr.coding.times.decode_cf_datetime(numbers, units, calendar)


def _open_many(open_archive: Any, original: Any, paths: Any, *args: Any, **options: Any) -> Any:
    """With `parallel`, xarray would open the files through Dask."""
    manager = options.get("chunked_array_type") or xr.get_options()["chunk_manager"]
    if manager == "plait" or importlib.util.find_spec("dask") is None:
        options.pop("parallel", None)
        is_flat = not isinstance(paths, list | tuple) or not {list, tuple} & set(map(type, paths))
        if is_flat and not args:
            opened = open_archive(find_paths(paths, options), options)
            if opened is not None:
                return opened
    return original(paths, *args, **options)


def _close_after(original: Any, writes: Any, store: Any) -> Any:
    if not isinstance(writes, plait.Delayed):
        return original(writes, store)
    return plait.delayed(lambda written: store.close())(writes)


def _to_netcdf(
    original: Any, dataset: Any, path_or_file: Any = None, *args: Any, **options: Any
) -> Any:
    whole = options.get("mode", "w") == "w" and options.get("compute", True) and not args
    path = _replacing.replaceable(path_or_file) if whole and _is_ours(dataset) else None
    if path is None or not path.is_file() or options.get("multifile"):
        return original(dataset, path_or_file, *args, **options)
    _replacing.replace(path, lambda hidden: original(dataset, hidden, **options))
    return None


def _to_zarr(original: Any, dataset: Any, store: Any = None, *args: Any, **options: Any) -> Any:
    whole = options.get("mode") == "w" and options.get("compute", True) and not options.get("group")
    path = _replacing.replaceable(store) if whole and _is_ours(dataset) else None
    if path is None or not path.is_dir():
        return original(dataset, store, *args, **options)
    _replacing.replace(path, lambda hidden: original(dataset, hidden, **options))
    return xr.backends.ZarrStore.open_group(str(path), mode="r+")


def _roll(original: Any, self: Any, **options: Any) -> Any:
    obj = self.obj
    if not _is_ours(obj):
        return original(self, **options)
    name = getattr(options["rolling_agg_func"] or options["array_agg_func"], "__name__", "")
    given = {key for key in options if not key.endswith("_func")} - {"sliding_window_view_kwargs"}
    if (
        name.lstrip("_") not in ("sum", "min", "max", "mean", "var", "std")
        or given - {"keep_attrs", "fillna", "ddof"}
        or len(self.dim) > 1
        or obj.dtype not in ("float32", "float64")
    ):
        with xr.set_options(use_numbagg=False, use_bottleneck=False):
            return original(self, **options)
    moved = call(
        "moving",
        x=obj.data,
        name=name.lstrip("_"),
        axis=obj.get_axis_num(self.dim[0]),
        window=self.window[0],
        min_periods=self.min_periods,
        center=bool(self.center[0]),
        ddof=options.get("ddof", 0),
    )
    attrs = obj.attrs if options["keep_attrs"] else {}
    return xr.DataArray(moved, obj.coords, obj.dims, obj.name, attrs)


def _push(original: Any, array: Any, n: Any = None, axis: int = -1, **options: Any) -> Any:
    return da.push(array, n, axis) if _is_ours(array) else original(array, n, axis, **options)


def _points(original: Any, self: Any, indexer: Any) -> Any:
    if not _is_ours(self.array):
        return original(self, indexer)
    return xr.core.nputils.NumpyVIndexAdapter(self.array)[indexer.tuple]


def _least_squares(original: Any, lhs: Any, rhs: Any, **options: Any) -> Any:
    if not _is_ours(rhs):
        return original(lhs, rhs, **options)

    def solve(block: Any) -> Any:
        coefficients, residuals = original(lhs, block.reshape(len(block), -1), **options)
        return np.vstack([coefficients, residuals]).reshape(-1, *block.shape[1:])

    whole = rhs.rechunk((-1, *["auto"] * (rhs.ndim - 1)), block_size_limit="8MiB")
    solved = whole.map_blocks(solve, dtype=float, chunks=((lhs.shape[1] + 1,), *whole.chunks[1:]))
    return solved[:-1], solved[-1]


def _map_blocks(original: Any, func: Any, obj: Any, *args: Any, **options: Any) -> Any:
    return (_blocks.map_blocks if _is_ours(obj) else original)(func, obj, *args, **options)


def _as_table(original: Any, self: Any, dim_order: Any = None, set_index: bool = False) -> Any:
    if not _is_ours(self):
        return original(self, dim_order, set_index)
    return _tables.to_table(self, self._normalize_dim_order(dim_order=dim_order), set_index)


def _reduce_groups(slowly: Any, self: Any, func: str, dim: Any, options: dict[str, Any]) -> Any:
    """One step for each variable, with flox or without. `slowly` is xarray's own way."""
    obj = self._original_obj
    given = {key: value for key, value in options.items() if key in _REDUCING and value is not None}
    along = list(dict.fromkeys(d for each in self.groupers for d in each.codes.dims))
    dims = along if dim is None else [dim] if isinstance(dim, str) else dim
    dims = list(obj.dims) if dims is ... else list(dims)

    def is_native(x: Any) -> bool:
        return _is_ours(x) and _groups.is_native(func, x.dtype) and {*dims} <= {*x.dims}

    whole = obj if isinstance(obj, xr.Dataset) else {None: obj}
    others = [name for name, x in whole.items() if not is_native(x)]
    if (
        len(others) == len(whole)
        or not {*along} <= {*dims}
        or any(options[key] is not None for key in options.keys() - _REDUCING - _HARMLESS)
        or any(isinstance(g.full_index, pd.MultiIndex | pd.RangeIndex) for g in self.groupers)
    ):
        return slowly(self)
    resampled = "Resample" in _kind(self)
    groupers = [(along[0] if resampled else g.name, g.codes, g.full_index) for g in self.groupers]
    result = _groups.reduce_by_groupers(obj.drop_vars(others), groupers, func, dim=dims, **given)
    if not others:
        return result
    rest = copy.copy(self)
    rest._original_obj, rest._obj = (x.drop_vars(list(result)) for x in (obj, self._obj))
    made = [name for name, _, _ in groupers]
    for name, x in slowly(rest).items():
        result[name] = (
            x.variable.chunk({d: -1 for d in x.dims if d in made}) if _is_ours(x) else x.variable
        )
    return result[[*(name for name in obj if name in result), *result.coords]]


def _reduce(original: Any, self: Any, func: Any, dim: Any = None, **options: Any) -> Any:
    name = getattr(func, "__name__", "").removeprefix("array_")
    plain = name in ("any", "all", "first", "last") and func.__module__.startswith("xarray.")
    name = name if plain or func is getattr(xr.core.duck_array_ops, name, None) else ""
    return _reduce_groups(lambda by: original(by, func, dim, **options), self, name, dim, options)


def _instead_of_flox(original: Any, self: Any, dim: Any, *, func: Any, **options: Any) -> Any:
    def slowly(by: Any) -> Any:
        return original(by, dim, func=func, **options)

    plain = options | {"fill_value": None} if func in ("first", "last") else options
    return _reduce_groups(slowly, self, func, dim, plain)


def _quantile(original: Any, self: Any, q: Any, dim: Any = None, **options: Any) -> Any:
    def slowly(by: Any) -> Any:
        return original(by, q, dim, **options)

    return _reduce_groups(slowly, self, "quantile", dim, options | {"q": np.asarray(q, float)})


def _join_core_chunks(original: Any, func: Any, *args: Any, **options: Any) -> Any:
    if any(map(_is_ours, args)):
        given = options.get("dask_gufunc_kwargs") or {}
        options["dask_gufunc_kwargs"] = given | {"allow_rechunk": True}
    return original(func, *args, **options)


def _settle_masks(original: Any, self: Any, indexers: Any = None, *args: Any, **named: Any) -> Any:
    """xarray needs the length of what a lazy mask selects, so the mask is computed."""

    def settled(keys: Any) -> Any:
        return {k: v.compute() if _is_ours(v) and v.dtype == bool else v for k, v in keys.items()}

    indexers = settled(indexers) if isinstance(indexers, dict) else indexers
    return original(self, indexers, *args, **settled(named))


def _take_lazily(original: Any, self: Any, key: Any) -> Any:
    """xarray cannot index what is in memory, such as a coordinate, by a lazy array."""
    keys = key if isinstance(key, tuple) else (key,)
    if _is_ours(self) or not any(map(_is_ours, keys)):
        return original(self, key)
    if self.dtype.kind in "biufcmM":
        return self.to_base_variable().copy(data=da.asarray(self.values))[key]
    return original(self, tuple(each.compute() if _is_ours(each) else each for each in keys))


def _by_lanes(original: Any, x: Any, by: Any, rank: int, **options: Any) -> Any:
    """Calls one of flox's functions on blocks in which the last `rank` axes are whole."""

    def apply(block: Any) -> Any:
        result = original(block, *by, **options)
        return result[0] if isinstance(result, tuple) else result

    by, outer = [np.asarray(each) for each in by], x.ndim - rank
    sample = apply(np.zeros((1,) * outer + x.shape[outer:], x.dtype))
    core, made = (
        ",".join(f"{c}{n}" for n in range(k)) for c, k in (("i", rank), ("o", sample.ndim - outer))
    )
    sizes = {f"o{n}": length for n, length in enumerate(sample.shape[outer:])}
    return da.apply_gufunc(
        apply, f"({core})->({made})", x, output_dtypes=sample.dtype, output_sizes=sizes
    )


def _flox_reduce(original: Any, array: Any, *by: Any, func: Any, **options: Any) -> Any:
    if not _is_ours(array):
        return original(array, *by, func=func, **options)
    keys, groups = _groups.factorize_all(by, options.get("expected_groups"), options.get("isbin"))
    rank = max(key.ndim for key in keys)
    axis = options.get("axis")
    axes = range(-rank, 0) if axis is None else np.atleast_1d(axis)
    trailing = sorted(n % array.ndim for n in axes) == list(range(array.ndim))[-len(axes) :]
    if not (_groups.is_native(func, array.dtype) and trailing and options.get("sort", True)):
        rank = max(rank, *(array.ndim - n % array.ndim for n in axes))
        found = original(
            np.zeros(array.shape[-rank:], array.dtype),
            *by,
            func="count",
            **{key: options[key] for key in ("expected_groups", "isbin", "sort") if key in options},
        )[1:]
        return _by_lanes(original, array, by, rank, func=func, **options), *found
    given = {key: options.get(key) for key in ("fill_value", "min_count", "dtype")}
    given |= options.get("finalize_kwargs") or {}
    counts = list(map(len, groups))
    return _groups.reduce_by_codes(array, keys, counts, len(axes), func, **given), *groups


def _flox_scan(original: Any, array: Any, *by: Any, **options: Any) -> Any:
    if not _is_ours(array):
        return original(array, *by, **options)
    axes = np.atleast_1d(options.get("axis", -1))
    rank = max(*(np.ndim(each) for each in by), *(array.ndim - n % array.ndim for n in axes))
    return _by_lanes(original, array, by, rank, **options)


def _shim_flox() -> None:
    _shim("flox.xarray", "groupby_reduce", _flox_reduce)
    _shim("flox", "groupby_reduce", _flox_reduce)
    _shim("flox", "groupby_scan", _flox_scan)


def install(manager: Callable[[], Any], open_archive: Callable[..., Any]) -> None:
    """Registers the chunk manager, with or without its entry point, and puts the shims in."""
    registry = "xarray.namedarray.parallelcompat"
    _shim(registry, "load_chunkmanagers", lambda load, found: {"plait": manager()} | load(found))
    getattr(importlib.import_module(registry).list_chunkmanagers, "cache_clear", lambda: None)()
    _shim("xarray", "open_mfdataset", functools.partial(_open_many, open_archive))
    _shim("xarray", "Dataset.chunk", _keep_manager)
    _shim("xarray", "Variable.chunk", _keep_manager)
    _shim("xarray.core.groupby", "GroupBy._binary_op", _keep_manager)
    _shim("xarray.core.groupby", "DataArrayGroupByBase.reduce", _reduce)
    _shim("xarray.core.groupby", "DatasetGroupByBase.reduce", _reduce)
    _shim("xarray.core.groupby", "GroupBy._flox_reduce", _instead_of_flox)
    _shim("xarray.core.resample", "Resample._flox_reduce", _instead_of_flox)
    _shim("xarray.core.groupby", "GroupBy.quantile", _quantile)
    _shim("xarray.computation.apply_ufunc", "apply_variable_ufunc", _join_core_chunks)
    _shim("xarray", "Dataset.to_dask_dataframe", _as_table)
    _shim("xarray", "Dataset.isel", _settle_masks)
    _shim("xarray", "DataArray.isel", _settle_masks)
    _shim("xarray", "Variable.__getitem__", _take_lazily)
    _shim("xarray.backends.writers", "to_netcdf", _to_netcdf)
    _shim("xarray.backends.writers", "to_zarr", _to_zarr)
    _shim("xarray.backends.writers", "delayed_close_after_writes", _close_after)
    _shim("xarray.computation.rolling", "DataArrayRolling._array_reduce", _roll)
    _shim("xarray.core.duck_array_ops", "_push", _push)
    _shim("xarray.core.indexing", "NdArrayLikeIndexingAdapter._vindex_get", _points)
    _shim("xarray.computation.fit", "least_squares", _least_squares)
    for module in ("xarray.computation.fit", "xarray.computation.weighted"):
        _shim(module, "is_duck_dask_array", lambda is_dask, x: _is_ours(x) or is_dask(x))
    for module in ("xarray", "xarray.core.parallel"):
        _shim(module, "map_blocks", _map_blocks)
    when_imported("flox", _shim_flox)
