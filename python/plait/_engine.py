"""Calling the engine's methods with Python objects."""

from __future__ import annotations

import enum
import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from plait import _native, _observers, _pandas, _storage, config
from plait._base import Lazy


def call(method: str, /, **arguments: Any) -> Any:
    return call_with(method, _storage.locate(arguments) if "path" in arguments else arguments)


def call_with(method: str, arguments: dict[str, Any] | _native.Handle) -> Any:
    if _observers.active:
        return _observers.observed(_native.call, method, arguments, *config._parallelism())
    return _native.call(method, arguments, *config._parallelism())


def write(method: str, subject: str, /, **arguments: Any) -> Any:
    """Calls a method that writes the lazy objects in the argument `subject`, on the workers if
    there are any."""
    if (elsewhere := config._elsewhere()) is None:
        return call(method, **arguments)
    from plait._remote import place_for

    return _observers.observed(place_for(elsewhere, None).write, method, subject, arguments)


def _encode(value: Any) -> Any:
    """Something nearer to what the engine takes: plain data, or a handle."""
    if isinstance(value, Lazy):
        return value._handle
    if value is pd.NA or value is pd.NaT:
        return None
    # As in pandas, NumPy's numbers count as Python's.
    if isinstance(value, np.bool_ | np.integer | np.floating | np.str_) and value.dtype.kind != "m":
        return float(value) if isinstance(value, np.floating) else value.item()
    if isinstance(value, enum.IntFlag):
        return value.value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, np.dtype | pd.api.extensions.ExtensionDtype | type):
        return _pandas.type_of(value)
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.ndarray) and not value.ndim:
        return value[()]
    if isinstance(value, Iterable) and not isinstance(value, pd.DataFrame):
        return list(value)
    return _pandas.scalar_of(value)


def _decode(scalar: _native.Handle) -> Any:
    return pd.Index(_pandas.array_of(scalar), tupleize_cols=False)[0]


_native.set_hooks(_encode, _decode)
