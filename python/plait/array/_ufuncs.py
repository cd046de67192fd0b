"""Element-wise functions."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from plait.array import _gufunc, _products, _reductions
from plait.array._core import Array, call, delivered, directly, elementwise, lazy, operands, refuse
from plait.array._memory import is_coarse

__all__ = [
    "allclose", "angle", "array_equal", "choose", "clip", "fix", "i0", "imag", "interp", "isclose",
    "iscomplex", "isneginf", "isnull", "isposinf", "isreal", "nan_to_num", "notnull", "piecewise",
    "polyval", "real", "result_type", "round", "select", "sinc", "where",
]  # fmt: skip

_IN_ENGINE = """add subtract multiply divide floor_divide remainder fmod power float_power negative
    positive absolute fabs sign reciprocal square sqrt cbrt conjugate exp exp2 expm1 log log2 log10
    log1p logaddexp sin cos tan arcsin arccos arctan arctan2 hypot sinh cosh tanh arcsinh
    arccosh arctanh degrees radians deg2rad rad2deg floor ceil trunc rint copysign signbit
    heaviside maximum minimum fmax fmin equal not_equal less less_equal greater greater_equal
    logical_and logical_or logical_xor logical_not bitwise_and bitwise_or bitwise_xor invert
    left_shift right_shift gcd lcm isnan isnat isinf isfinite"""
_PAIRS = {"modf": ("fraction", "whole"), "divmod": ("floor_divide", "remainder")}
_SCALING = ("multiply", "divide", "floor_divide")
_NAMES = frozenset((*_IN_ENGINE.split(), *_PAIRS))
_REDUCTIONS = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}
_REDUCTIONS |= {"fmax": "nanmax", "fmin": "nanmin", "logical_and": "all", "logical_or": "any"}


class Ufunc:
    """One of NumPy's ufuncs, which gives lazy arrays whatever it is given."""

    def __init__(self, ufunc: Any) -> None:
        self._ufunc, self.__name__, self.__doc__ = ufunc, ufunc.__name__, ufunc.__doc__
        self._in_engine = self.__name__ in _NAMES - _PAIRS.keys()

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        is_usual = self._in_engine and len(args) == self._ufunc.nin and not kwargs
        if is_usual and (result := directly(self.__name__, args)) is not None:
            return result
        if any(hasattr(arg, "dims") for arg in args):  # xarray's objects unwrap themselves
            return self._ufunc(*args, **kwargs)
        inputs, out = args[: self._ufunc.nin], args[self._ufunc.nin :]
        return apply_ufunc(self._ufunc, "__call__", inputs, kwargs | ({"out": out} if out else {}))

    def outer(self, a: Any, b: Any, **kwargs: Any) -> Any:
        return apply_ufunc(self._ufunc, "outer", (a, b), kwargs)


def _in_python(ufunc: Any, inputs: Sequence[Any]) -> Any:
    inputs = operands(*inputs)
    dtypes = [
        x.dtype if isinstance(x, Array) else np.dtype(bool) if type(x) is bool else type(x)
        for x in inputs
    ]
    found = ufunc.resolve_dtypes((*dtypes, *[None] * ufunc.nout))
    signature = ufunc.signature or "->".join(",".join(["()"] * n) for n in (ufunc.nin, ufunc.nout))
    cast = [lazy(x).astype(dtype) for x, dtype in zip(inputs, found, strict=False)]
    return _gufunc.apply_gufunc(ufunc, signature, *cast, output_dtypes=found[ufunc.nin :])


def _has_coarse_unit(x: Any) -> bool:
    return isinstance(x, Array | np.ndarray | np.generic) and is_coarse(x.dtype)


def _along_lanes(ufunc: Any, method: str, a: Any, axis: Any, dtype: Any = None) -> Any:
    """NumPy's own reduce() or accumulate(), on blocks in which `axis` is whole."""
    x, apply = lazy(a), functools.partial(getattr(ufunc, method), axis=-1, dtype=dtype)
    if axis is None:
        x, axis = x.ravel(), 0
    signature = "(n)->()" if method == "reduce" else "(n)->(n)"
    made = apply(np.zeros((1, 1), x.dtype)).dtype
    return _gufunc.apply_gufunc(apply, signature, x, axis=axis, output_dtypes=made)


def _call(
    ufunc: Any,
    inputs: Sequence[Any],
    out: Any = None,
    where: Any = True,
    dtype: Any = None,
    casting: Any = None,
    order: Any = None,
    subok: bool = True,
) -> Any:
    name = ufunc.__name__
    if dtype is not None and not all(loop.endswith("?") for loop in ufunc.types if "O" not in loop):
        inputs = [lazy(x).astype(dtype, casting=casting or "same_kind") for x in inputs]
    # The engine would round a scaled duration to seconds, not to its own unit.
    rounds = name in _SCALING and any(map(_has_coarse_unit, inputs))
    if name not in _NAMES or getattr(np, name) is not ufunc or rounds:
        result = _in_python(ufunc, inputs)
    elif name in _PAIRS:
        result = tuple(elementwise(part, *inputs) for part in _PAIRS[name])
    else:
        result = elementwise(name, *inputs)
    if isinstance(result, tuple):
        refuse(name, out=out, where=None if where is True else where)
        return result
    if where is not True:
        result = elementwise(
            "where",
            where,
            result,
            (out[0] if isinstance(out, tuple) else out) if out is not None else False,
        )
    return delivered(result, out)


def apply_ufunc(ufunc: Any, method: str, inputs: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    name = ufunc.__name__
    if ufunc is np.matmul:
        return _products.matmul(*inputs, **kwargs)
    if method == "__call__" and ufunc.signature and kwargs.keys() & {"axes", "axis"}:
        return _gufunc.apply_gufunc(ufunc, ufunc.signature, *inputs, **kwargs)
    if method == "__call__":
        return _call(ufunc, inputs, **kwargs)
    if method == "outer":
        left, right = map(lazy, inputs)
        return _call(ufunc, (left[(..., *[None] * right.ndim)], right), **kwargs)
    along_first: dict[str, Any] = {"axis": 0} | kwargs
    if method == "reduce" and name in _REDUCTIONS:
        return _reductions.reduce(_REDUCTIONS[name], *inputs, **along_first)
    if method == "accumulate" and name in ("add", "multiply"):
        return _reductions.scan(f"cum{_REDUCTIONS[name]}", *inputs, **along_first)
    if method in ("reduce", "accumulate"):
        return _along_lanes(ufunc, method, *inputs, **along_first)
    return NotImplemented


def _function(name: str) -> Callable[[Any], Array]:
    return lambda x: elementwise(name, lazy(x))


real, sinc, fix = map(_function, ("real", "sinc", "fix"))


def imag(val: Any) -> Array:
    x = lazy(val)
    if x.dtype.kind in "mM":
        return call("full", value=0, like=x, dtype="i8").astype(x.dtype)
    return elementwise("imag", x)


isposinf, isneginf, isnull = map(_function, ("isposinf", "isneginf", "isnan"))


def notnull(values: Any) -> Array:
    return elementwise("invert", isnull(values))


def angle(z: Any, deg: bool = False) -> Array:
    radians = elementwise("angle", lazy(z))
    return elementwise("degrees", radians) if deg else radians


def isreal(x: Any) -> Array:
    return elementwise("equal", imag(x), 0)


def iscomplex(x: Any) -> Array:
    return elementwise("not_equal", imag(x), 0)


def clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> Array:
    result = lazy(a)
    for name, bound in (("maximum", a_min), ("maximum", min), ("minimum", a_max), ("minimum", max)):
        if type(bound) is int and result.dtype.kind in "iu":
            bound = sorted([np.iinfo(result.dtype).min, bound, np.iinfo(result.dtype).max])[1]
        result = result if bound is None else elementwise(name, result, bound)
    return delivered(result, out)


def round(a: Any, decimals: int = 0, out: Any = None) -> Array:
    a = lazy(a)
    if a.dtype.kind == "c":
        return delivered(
            elementwise("complex", round(a.real, decimals), round(a.imag, decimals)), out
        )
    return delivered(elementwise("round", a, decimals=decimals), out)


def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Array:
    array = lazy(x)
    if array.dtype.kind not in "fc":
        return array
    limits = np.finfo(array.dtype)
    fills = (
        nan,
        limits.max if posinf is None else posinf,
        limits.min if neginf is None else neginf,
    )
    return elementwise("nan_to_num", array, *map(float, fills))


def isclose(
    a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    return elementwise("isclose", a, b, float(rtol), float(atol), bool(equal_nan))


def allclose(
    a: Any, b: Any, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Any:
    return isclose(a, b, rtol, atol, equal_nan).all()


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    a, b = lazy(a1).compute_chunk_sizes(), lazy(a2).compute_chunk_sizes()
    if a.shape != b.shape:
        return lazy(False)
    return ((a == b) | (isnull(a) & isnull(b) & equal_nan)).all()


def where(condition: Any, x: Any = None, y: Any = None) -> Any:
    if (x is None) != (y is None):
        raise ValueError("where() takes both x and y, or neither")
    return lazy(condition).nonzero() if x is None else elementwise("where", condition, x, y)


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Array:
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError("select() needs a choice for each condition, and at least one")
    result = lazy(default).astype(result_type(default, *choicelist))
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        result = elementwise("where", condition, choice, result)
    return result


def piecewise(x: Any, condlist: Any, funclist: Any, *args: Any, **kwargs: Any) -> Any:
    def apply(block: Any, *conditions: Any) -> Any:
        return np.piecewise(block, list(conditions), funclist, *args, **kwargs)

    return lazy(x).map_blocks(apply, *map(lazy, condlist), dtype=lazy(x).dtype)


def _by_numpy(func: Callable[[Any], Any], values: Any) -> Any:
    x = lazy(values)
    return x.map_blocks(func, dtype=func(np.zeros(1, x.dtype)).dtype)


def i0(x: Any) -> Any:
    return _by_numpy(np.i0, x)


def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Any:
    """`xp` and `fp` are computed now."""
    table = {"xp": np.asarray(xp), "fp": np.asarray(fp), "left": left, "right": right}
    return _by_numpy(functools.partial(np.interp, **table, period=period), x)


def polyval(p: Any, x: Any) -> Array:
    at = lazy(x)
    total = call("full", value=0, like=at, dtype=at.dtype)
    for coefficient in lazy(p):
        total = total * at + coefficient
    return total


def choose(a: Any, choices: Sequence[Any]) -> Array:
    a = lazy(a)
    a = elementwise("require", a, (a >= 0) & (a < len(choices)), message="a choice is out of range")
    return select([a == n for n in range(len(choices))], choices, False)


def result_type(*args: Any) -> np.dtype[Any]:
    return np.result_type(
        *(
            x.dtype if isinstance(x, Array) else np.asarray(x) if isinstance(x, list) else x
            for x in args
        )
    )


ufuncs = {
    name: Ufunc(f) for name, f in vars(np).items() if isinstance(f, np.ufunc) and not f.signature
}
