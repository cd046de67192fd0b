"""NumPy's arrays and types to and from the engine's."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from plait import _native

NDArray = np.ndarray[Any, np.dtype[Any]]

_UNITS = ("s", "ms", "us", "ns")


@functools.cache
def _held_as(dtype: np.dtype[Any]) -> tuple[np.dtype[Any], str]:
    if dtype.kind in "mM" and np.datetime_data(dtype) not in [(unit, 1) for unit in _UNITS]:
        dtype = np.promote_types(dtype, f"{dtype.kind}8[s]")
    if dtype.kind not in "biufcmM" or dtype.char in "gG":
        raise TypeError(f"Plait's arrays hold bools, numbers and times, not {dtype}")
    return dtype.newbyteorder("="), dtype.name


def held_as(dtype: Any) -> np.dtype[Any]:
    """The dtype that the engine holds `dtype` as."""
    return _held_as(np.dtype(dtype))[0]


def type_name(dtype: Any) -> str:
    return _held_as(np.dtype(dtype))[1]


def is_coarse(dtype: np.dtype[Any]) -> bool:
    """Whether the engine holds it as seconds: a time in days, say, or a duration with no unit."""
    return dtype.kind in "mM" and dtype.name not in (type_name(dtype), "datetime64")


def unmasked(values: Any) -> NDArray:
    """A plain array, with NaN or NaT for whatever is masked."""
    if not np.ma.is_masked(values):
        return np.asarray(values)
    if values.dtype.kind not in "fcmM":
        raise TypeError(f"masked {values.dtype} values have no NaN: convert them to floats first")
    return np.asarray(values.filled(np.nan if values.dtype.kind in "fc" else "NaT"))


def handle_of(values: Any, copy: bool = True) -> _native.Handle:
    """Without `copy`, the values must never change."""
    array = unmasked(values)
    if array.dtype == object and not array.ndim and hasattr(values, "to_numpy"):
        array = np.asarray(values.to_numpy())  # pandas' Timestamp and Timedelta
    dtype, name = _held_as(array.dtype)
    array = array.astype(dtype, copy=copy or not array.flags.aligned)
    return _native.array_from_buffer(name, array)


@functools.cache
def _type_code(name: str) -> str:
    return np.dtype(name).str


class _Elements:
    def __init__(self, handle: _native.Handle) -> None:
        name, address, shape, strides = _native.array_elements(handle)
        self._handle = handle
        self.__array_interface__ = {
            "version": 3,
            "typestr": _type_code(name),
            "data": (address, False),
            "shape": shape,
            "strides": strides,
        }


def numpy_of(handle: _native.Handle) -> NDArray:
    """Over the memory of a computed array."""
    return np.asarray(_Elements(handle))
