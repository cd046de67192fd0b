"""Reductions, scans and sorting."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from plait.array._core import Array, call, delivered, elementwise, lazy, refuse

__all__ = [
    "all", "any", "argmax", "argmin", "argsort", "argtopk", "average", "coarsen", "count_nonzero",
    "cumprod", "cumsum", "grouped", "max", "mean", "median", "min", "moment", "nanargmax",
    "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmedian", "nanmin",
    "nanpercentile", "nanprod", "nanquantile", "nanstd", "nansum", "nanvar", "percentile", "prod",
    "ptp", "push", "quantile", "sort", "std", "sum", "topk", "var",
]  # fmt: skip

_COMBINED_BY = {"sum": "add", "prod": "multiply", "min": "minimum", "max": "maximum"}
_PICKING = ("lower", "higher", "nearest", "inverted_cdf", "closest_observation")


def _axes(x: Array, axis: Any) -> Any:
    if type(axis) is int:
        return (normalize_axis_index(axis, x.ndim),)
    return None if axis is None else normalize_axis_tuple(axis, x.ndim)


def one_axis(x: Array, axis: Any) -> int | None:
    return None if axis is None else int(normalize_axis_index(axis, x.ndim))


def reduce(
    name: str,
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    out: Any = None,
    where: Any = True,
    initial: Any = None,
    split_every: Any = None,
    **options: Any,
) -> Array:
    x = lazy(a)
    plain = name.removeprefix("nan")
    if where is not True and plain in ("mean", "var", "std") and x.dtype.kind in "biuf":
        kept = elementwise("where", where, x, math.nan)
        result = reduce(f"nan{plain}", kept, axis, dtype, keepdims, **options)
        if name == plain and x.dtype.kind == "f":
            spoilt = reduce("any", elementwise("isnan", x), axis, keepdims=keepdims, where=where)
            result = elementwise("where", spoilt, math.nan, result)
        return delivered(result, out)
    if where is not True:
        neutral = {"sum": False, "prod": True, "any": False, "all": True}.get(plain, initial)
        refuse(name, where=where if neutral is None else None)
        x = elementwise("where", where, x, neutral)
    if keepdims:
        options["keepdims"] = True
    if dtype is not None:
        options["dtype"] = dtype
    result = call("reduce", x=x, name=name, axis=_axes(x, axis), **options)
    if initial is not None:
        result = elementwise(_COMBINED_BY[plain], result, np.asarray(initial, result.dtype))
    return delivered(result, out)


def _total(name: str) -> Callable[..., Array]:
    def function(
        a: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False, **options: Any
    ) -> Array:
        return reduce(name, a, axis, dtype, keepdims, **options)

    return function


def _extreme(name: str) -> Callable[..., Array]:
    def function(a: Any, axis: Any = None, keepdims: bool = False, **options: Any) -> Array:
        options.pop("overwrite_input", None)
        return reduce(name, a, axis, keepdims=keepdims, **options)

    return function


def _spread(name: str) -> Callable[..., Array]:
    def function(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        keepdims: bool = False,
        ddof: float = 0,
        **options: Any,
    ) -> Array:
        return reduce(
            name, a, axis, dtype, keepdims, ddof=options.pop("correction", ddof), **options
        )

    return function


def _quantile(name: str, whole: int) -> Callable[..., Array]:
    def function(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
        *,
        internal_method: Any = None,
    ) -> Array:
        x, shares = lazy(a), np.asarray(q, float) / whole
        dtype = None
        if x.dtype.kind in "iuf" and method in _PICKING:
            dtype = x.dtype
        elif x.dtype.kind == "f":
            dtype = np.result_type(x.dtype, q if type(q) in (int, float) else np.asarray(q))
        result = reduce(name, x, axis, dtype, keepdims, q=lazy(shares), method=method)
        return delivered(
            result.reshape(shares.shape + result.shape[1:]) if shares.ndim > 1 else result, out
        )

    return function


sum, prod, mean = map(_total, ("sum", "prod", "mean"))
nansum, nanprod, nanmean = map(_total, ("nansum", "nanprod", "nanmean"))
min, max, any, all, median = map(_extreme, ("min", "max", "any", "all", "median"))
nanmin, nanmax, nanmedian = map(_extreme, ("nanmin", "nanmax", "nanmedian"))
argmin, argmax, nanargmin, nanargmax = map(_extreme, ("argmin", "argmax", "nanargmin", "nanargmax"))
var, std, nanvar, nanstd = map(_spread, ("var", "std", "nanvar", "nanstd"))
quantile, nanquantile = _quantile("quantile", 1), _quantile("nanquantile", 1)
percentile, nanpercentile = _quantile("quantile", 100), _quantile("nanquantile", 100)


def grouped(
    x: Any,
    func: str,
    codes: Any,
    groups: int,
    axis: int = -1,
    *,
    dtype: Any = None,
    ddof: float = 0,
    q: Any = None,
    method: str | None = None,
    also: Any = (),
) -> Array:
    """The reduction `func`, such as "nanmean" or "count", for each group of positions along `axis`.

    `codes` gives each position's group in range(groups), or -1 for none. The groups take the place
    of that axis. The axes in `also` are reduced whole, in the same step.
    """
    x = lazy(x)
    shares = None if q is None else lazy(np.asarray(q, float))
    return reduce(
        func,
        x,
        also,
        dtype,
        codes=lazy(codes),
        groups=groups,
        grouped_axis=one_axis(x, axis),
        ddof=ddof,
        q=shares,
        method=method,
    )


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Array:
    return sum(lazy(a).astype(bool), axis, keepdims=keepdims)


def ptp(a: Any, axis: Any = None, keepdims: bool = False) -> Array:
    return elementwise("subtract", max(a, axis, keepdims), min(a, axis, keepdims))


def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, keepdims: bool = False
) -> Any:
    x = lazy(a)
    if weights is None:
        result = mean(x, axis, keepdims=keepdims)
        total = (
            call("full", value=x.size / result.size, like=result, dtype=result.dtype)
            if returned
            else None
        )
    else:
        w = lazy(weights)
        if w.shape != x.shape:
            axes = _axes(x, axis)
            if axes is None or w.shape != tuple(x.shape[n] for n in axes):
                raise ValueError(f"weights of shape {w.shape} do not fit axis {axis} of {x.shape}")
            w = w.transpose(np.argsort(axes).tolist()).reshape(
                [n if at in axes else 1 for at, n in enumerate(x.shape)]
            )
        w = w.astype(np.result_type(x.dtype, w.dtype, *(["f8"] if x.dtype.kind in "biu" else [])))
        total = sum(w, axis, keepdims=keepdims)
        result = sum(x * w, axis, keepdims=keepdims) / total
        total = call("full", value=total, like=result)
    return (result, total) if returned else result


def moment(
    a: Any,
    order: int,
    axis: Any = None,
    dtype: Any = None,
    keepdims: bool = False,
    ddof: float = 0,
    split_every: Any = None,
) -> Any:
    x = lazy(a)
    count = math.prod(x.shape[n] for n in _axes(x, axis) or range(x.ndim))
    return sum((x - mean(x, axis, dtype, True)) ** order, axis, dtype, keepdims) / (count - ddof)


def scan(
    name: str, x: Any, axis: Any = None, dtype: Any = None, out: Any = None, method: Any = None
) -> Array:
    x = lazy(x)
    return delivered(call("scan", x=x, name=name, axis=one_axis(x, axis), dtype=dtype), out)


def _scan(name: str) -> Callable[..., Array]:
    return lambda *args, **kwargs: scan(name, *args, **kwargs)


cumsum, cumprod, nancumsum, nancumprod = map(
    _scan, ("cumsum", "cumprod", "nancumsum", "nancumprod")
)


def push(array: Any, n: int | None = None, axis: int = -1) -> Array:
    """Fills each NaN with the last number before it, if that is at most `n` positions away."""
    x = lazy(array)
    return call("scan", x=x, name="ffill", axis=one_axis(x, axis), limit=n)


def sort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Array:
    x = lazy(a)
    return call("sort", x=x, axis=one_axis(x, axis))


def argsort(a: Any, axis: Any = -1, kind: Any = None, *, stable: Any = None) -> Array:
    x = lazy(a)
    return call("sort", x=x, axis=one_axis(x, axis), positions=True)


def _top(ordered: Array, k: int, axis: int) -> Array:
    part = slice(None, -k - 1, -1) if k > 0 else slice(-k)
    return ordered[(*[slice(None)] * (axis % ordered.ndim), part)]


def topk(a: Any, k: int, axis: int = -1, split_every: Any = None) -> Array:
    """The `k` largest, largest first, or with a negative `k` the smallest."""
    return _top(sort(a, axis), k, axis)


def argtopk(a: Any, k: int, axis: int = -1, split_every: Any = None) -> Array:
    return _top(argsort(a, axis), k, axis)


def coarsen(
    reduction: Callable[..., Any],
    x: Any,
    axes: dict[int, int],
    trim_excess: bool = False,
    **kwargs: Any,
) -> Any:
    """Reduces neighbourhoods whose length along each axis is given by `axes`."""
    x = lazy(x)
    shape: list[int] = []
    for axis, length in enumerate(x.shape):
        factor = axes.get(axis, axes.get(axis - x.ndim, 1))
        if length % factor and not trim_excess:
            raise ValueError(f"{factor} does not divide axis {axis} of {x.shape}: see trim_excess=")
        shape += [length // factor, factor]
    kept = x[tuple(slice(n * factor) for n, factor in zip(shape[::2], shape[1::2], strict=True))]
    return reduction(kept.reshape(shape), axis=tuple(range(1, len(shape), 2)), **kwargs)
