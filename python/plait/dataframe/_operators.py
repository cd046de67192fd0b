"""Python's operators and NumPy's ufuncs, as functions of the engine's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from plait import _pandas
from plait._native import combine
from plait.dataframe._convert import from_table_arguments
from plait.dataframe._core import Frame, frame_from

_AXES = {0: "index", "index": "index", "rows": "index", 1: "columns", "columns": "columns"}
_AS_THEY_ARE = (Frame, int, float, str)


def axis_name(axis: Any, default: str = "index") -> str:
    if axis is not None and axis not in _AXES:
        raise ValueError(f"there is no axis {axis!r}")
    return default if axis is None else _AXES[axis]


def is_array(value: Any) -> bool:
    """Whether it is a list of values without labels."""
    kinds = (list, range, pd.Index, pd.api.extensions.ExtensionArray)
    return isinstance(value, kinds) or (isinstance(value, np.ndarray) and value.ndim > 0)


def as_operand(frame: Any, value: Any, axis: str = "index") -> Any:
    """`value` as an operand of `frame`: pandas' objects go by label, arrays by position."""
    if isinstance(value, _AS_THEY_ARE):
        return value
    if is_array(value) and getattr(value, "ndim", 1) == 2:
        value = pd.DataFrame(value, columns=frame.columns, index=frame.index.compute())
    elif is_array(value) and axis == "columns" and frame.ndim == 2:
        value = pd.Series(value, index=frame.columns)
    elif is_array(value):
        if len(value) != (rows := len(frame)):
            raise ValueError(f"there are {len(value)} values for {rows} rows")
        return _pandas.vector_of(value)
    if isinstance(value, pd.Series | pd.DataFrame):
        return frame_from("from_table", **from_table_arguments(value))
    return value


def apply(function: str, frame: Any, *operands: Any, axis: Any = None, **options: Any) -> Any:
    """A function of operands that are aligned on their labels. `frame` is one of them."""
    axis = axis_name(axis, "columns")
    lined = [as_operand(frame, operand, axis) for operand in operands]
    return combine("elementwise", function=function, operands=lined, axis=axis, options=options)


def _operator(function: str, reflected: bool = False) -> Callable[..., Any]:
    step = -1 if reflected else 1

    def operator(*operands: Any) -> Any:
        if isinstance(operands[-1], _AS_THEY_ARE):
            return combine("elementwise", function=function, operands=[*operands[::step]])
        return apply(function, operands[0], *operands[::step])

    return operator


def _named(function: str, reflected: bool = False) -> Callable[..., Any]:
    def method(
        self: Any, other: Any, axis: Any = None, level: Any = None, fill_value: Any = None
    ) -> Any:
        if level is not None:
            raise NotImplementedError(f"{function}() does not support level=")
        options = {} if fill_value is None else {"fill_value": fill_value}
        operands = (other, self) if reflected else (self, other)
        return apply(function, self, *operands, axis=axis, **options)

    return method


def _both_ways(function: str) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return _operator(function), _operator(function, reflected=True)


class Operators(Frame):
    __slots__ = ()
    __pandas_priority__ = 5000  # so that pandas objects leave mixed operations to us

    __add__, __radd__ = _both_ways("add")
    __sub__, __rsub__ = _both_ways("sub")
    __mul__, __rmul__ = _both_ways("mul")
    __truediv__, __rtruediv__ = _both_ways("truediv")
    __floordiv__, __rfloordiv__ = _both_ways("floordiv")
    __mod__, __rmod__ = _both_ways("mod")
    __pow__, __rpow__ = _both_ways("pow")
    __and__, __rand__ = _both_ways("and")
    __or__, __ror__ = _both_ways("or")
    __xor__, __rxor__ = _both_ways("xor")
    __eq__, __ne__ = _operator("eq"), _operator("ne")
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")
    __neg__, __pos__ = _operator("neg"), _operator("pos")
    __abs__, __invert__ = _operator("abs"), _operator("invert")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
        if method != "__call__" or kwargs:
            return NotImplemented
        if ufunc is np.divmod:
            return apply("floordiv", self, *inputs), apply("mod", self, *inputs)
        return apply(ufunc.__name__, self, *inputs)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __round__(self, decimals: int = 0) -> Any:
        return self._map("round", decimals=decimals)

    def __bool__(self) -> bool:
        raise ValueError(
            f"The truth value of a lazy {type(self).__name__} is ambiguous. "
            "Use any() or all(), and compute()."
        )


class NamedOperators(Operators):
    """The methods that do an operator's work, with an axis and a value for gaps."""

    __slots__ = ()

    add, radd = _named("add"), _named("add", reflected=True)
    sub, rsub = _named("sub"), _named("sub", reflected=True)
    mul, rmul = _named("mul"), _named("mul", reflected=True)
    truediv, rtruediv = _named("truediv"), _named("truediv", reflected=True)
    floordiv, rfloordiv = _named("floordiv"), _named("floordiv", reflected=True)
    mod, rmod = _named("mod"), _named("mod", reflected=True)
    pow, rpow = _named("pow"), _named("pow", reflected=True)
    div, rdiv, divide, subtract, multiply = truediv, rtruediv, truediv, sub, mul
    eq, ne, lt, le, gt, ge = map(_named, ["eq", "ne", "lt", "le", "gt", "ge"])
