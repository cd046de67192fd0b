"""Opening many NetCDF files that differ only along one dimension, without a Dataset for each.

xarray opens the first file. The engine reads the headers of the rest, which become one more Dataset
on the pattern of the first, and xarray combines the two by its own rules.
"""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

import plait.array as da
from plait import _engine
from plait.xarray import _private

_COMBINING = ("compat", "data_vars", "coords", "join")
_OPENING = ("chunks", "engine", "chunked_array_type")


class _Irregular(Exception):
    """The files are left to xarray."""


class _Stored(NamedTuple):
    values: da.Array
    units: str | None
    calendar: str | None


class _File(NamedTuple):
    path: str
    variables: Mapping[Hashable, _Stored]


def _require(condition: Any) -> None:
    if not condition:
        raise _Irregular


def _is_time(variable: xr.Variable) -> bool:
    return variable.dtype.kind in "MO" and "units" in variable.encoding


def _guess_dimension(first: xr.Dataset) -> Hashable:
    times = [dim for dim in first.xindexes if _is_time(first.variables[dim])]
    found: list[Hashable] = times or list(first.encoding.get("unlimited_dims", ()))
    _require(len(found) == 1)
    return found[0]


def _decode_times(files: Sequence[_File], name: Hashable, like: xr.Dataset, dim: Hashable) -> Any:
    """One array for each file. Bounds without units or a calendar have those of `dim`."""
    variable, decoded = like.variables[name], []
    is_bounds = like.variables[dim].attrs.get("bounds") == name
    stored = [file.variables[name] for file in files]
    axis = variable.get_axis_num(dim)
    _require(variable.ndim <= 2 and stored[0].values.dtype == variable.encoding["dtype"])
    numbers = iter(da.compute(*(each.values for each in stored), scheduler="threads"))

    def epoch(file: _File) -> tuple[Any, Any]:
        own, shared = file.variables[name], file.variables[dim if is_bounds else name]
        return own.units or shared.units, own.calendar or shared.calendar

    for (units, calendar), alike in itertools.groupby(files, epoch):
        parts = [next(numbers) for _ in alike]
        times = _private.decode_times(np.concatenate(parts, axis), units, calendar)
        _require(times.dtype == variable.dtype)
        decoded += np.split(times, np.cumsum([part.shape[axis] for part in parts[:-1]]), axis)
    return decoded


def _joined(parts: Sequence[Any], like: xr.Variable, dim: Hashable, chunks: Any) -> xr.Variable:
    axis = like.get_axis_num(dim)
    _require(all(part.dtype == like.dtype for part in parts))
    data: Any
    if like.chunks is None:
        data = np.concatenate([np.asarray(part) for part in parts], axis)
    else:
        wanted = chunks.get(dim) if isinstance(chunks, dict) else chunks
        wanted = wanted or like.encoding.get("preferred_chunks", {}).get(dim, -1)
        lengths = da.normalize_chunks(wanted, [part.shape[axis] for part in parts])
        along = tuple(itertools.chain(*lengths))
        data = da.concatenate(parts, axis).rechunk(
            (*like.chunks[:axis], along, *like.chunks[axis + 1 :])
        )
    return xr.Variable(like.dims, data, like.attrs, like.encoding)


def _first_and_rest(
    files: list[_File], dim: Hashable, in_order: bool, chunks: Any, open_file: Callable[[str], Any]
) -> tuple[list[xr.Dataset], tuple[int, ...]]:
    """Also gives the length of each file along `dim`."""
    like = open_file(files[0].path)
    along = [name for name, variable in like.variables.items() if dim in variable.dims]
    _require(set(along) == set(files[0].variables) and dim in like.xindexes)
    parts = {
        name: _decode_times(files, name, like, dim)
        if _is_time(like.variables[name])
        else [file.variables[name].values for file in files]
        for name in along
    }
    labels = parts[dim] = da.compute(*parts[dim], traverse=False, scheduler="threads")
    _require(all(map(len, labels)))
    order = list(range(len(files)))
    if not in_order:
        order.sort(key=lambda n: labels[n][0])
        index = np.concatenate([labels[n] for n in order])
        _require((index[:-1] < index[1:]).all())
    first = open_file(files[order[0]].path)
    lengths = tuple(len(labels[n]) for n in order)
    if len(files) == 1:
        return [first], lengths
    variables = dict(first.variables) | {
        name: _joined([parts[name][n] for n in order[1:]], first.variables[name], dim, chunks)
        for name in along
    }
    data, coords = ({name: variables[name] for name in names} for names in (first, first.coords))
    return [first, xr.Dataset(data, coords, first.attrs)], lengths


def _combine(paths: list[str], options: dict[str, Any], open_file: Callable[[str], Any]) -> Any:
    nested, dim = options.get("combine") == "nested", options.get("concat_dim")
    _require(isinstance(dim, str) if nested else dim is None)
    dim = dim or _guess_dimension(open_file(paths[0]))
    surveys = _engine.call("array.survey_netcdf", path=paths, dim=dim)
    _require(len(surveys) == len(paths))
    kinds: dict[bytes, list[_File]] = {}
    for path, (grid, along) in zip(paths, surveys, strict=True):
        variables = {name: _Stored(da.Array(x), *texts) for name, x, *texts in along}
        kinds.setdefault(grid, []).append(_File(path, variables))
    names = {frozenset(files[0].variables) for files in kinds.values()}
    _require(len(kinds) == (1 if nested else len(names)))
    chunks = options.get("chunks")
    joined = [_first_and_rest(files, dim, nested, chunks, open_file) for files in kinds.values()]
    parts = [part for pair, _ in joined for part in pair]
    combining = {key: options[key] for key in _COMBINING if key in options}
    if nested:
        combined: Any = xr.combine_nested(parts, str(dim), combine_attrs="override", **combining)
    else:
        combined = xr.combine_by_coords(parts, combine_attrs="override", **combining)
    for (first, *_), lengths in joined:  # what xarray has repeated gets a chunk for each file
        for name, fixed in first.variables.items():
            variable = combined.variables[name]
            if (
                dim not in fixed.dims
                and variable.chunks
                and variable.sizes.get(dim) == sum(lengths)
            ):
                variable.data = variable.data.rechunk({variable.get_axis_num(dim): lengths})
    return combined


def _close_all(opened: dict[str, xr.Dataset]) -> None:
    for each in opened.values():
        each.close()


def open_archive(paths: Sequence[Any], options: dict[str, Any]) -> xr.Dataset | None:
    """What xarray.open_mfdataset() gives, or None for unusual files or options."""
    options = {key: value for key, value in options.items() if value is not None}
    chunks = options.get("chunks") or {}
    lengths = chunks.values() if isinstance(chunks, dict) else [chunks]
    if not (
        len(paths) > 2
        and all(isinstance(path, str) and os.path.isfile(path) for path in paths)
        and options.keys() <= {*_COMBINING, *_OPENING, "combine", "concat_dim"}
        and options.get("combine", "nested") in ("nested", "by_coords")
        and options.get("engine") in (None, "netcdf4", "h5netcdf", "scipy")
        and options.get("compat") != "identical"
        and all(length is None or isinstance(length, int) for length in lengths)
    ):
        return None
    opening = {key: options[key] for key in _OPENING if key in options}
    opening["chunks"] = chunks
    opened: dict[str, xr.Dataset] = {}

    def open_file(path: str) -> xr.Dataset:
        if path not in opened:
            opened[path] = xr.open_dataset(path, **opening)
        return opened[path]

    close = functools.partial(_close_all, opened)  # not a closure, since datasets are pickled

    try:
        combined: xr.Dataset = _combine(list(paths), options, open_file)
    except (_Irregular, NotImplementedError, ValueError, TypeError, OSError, MemoryError):
        close()  # xarray meets the same trouble, or has a way round it
        return None
    combined.set_close(close)
    return combined
