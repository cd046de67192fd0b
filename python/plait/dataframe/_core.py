"""The handle that every DataFrame, Series and Scalar wraps, and calls through it."""

from __future__ import annotations

from typing import Any, ClassVar

from plait import _engine, _native
from plait._base import Lazy
from plait._delayed import DaskCollection
from plait.dataframe._convert import to_pandas


class Frame(Lazy, DaskCollection):
    """Mixins build on this. A concrete class names the engine's shape that it stands for."""

    __slots__ = ()
    _classes: ClassVar[dict[str, type[Frame]]] = {}

    def __init_subclass__(cls, shape: str | None = None) -> None:
        if shape:
            Frame._classes[shape] = cls

    def _map(self, function: str, /, *operands: Any, **options: Any) -> Any:
        """A function of the engine's, applied to each element. The result keeps this name."""
        return _native.combine(
            "elementwise",
            function=function,
            operands=[self._handle, *operands],
            options=options,
            keep_name=True,
        )

    def _become(self, other: Frame) -> None:
        object.__setattr__(self, "_handle", other._handle)

    _finish = staticmethod(to_pandas)


_native.set_frame_hooks(Frame._classes, _engine.call_with)


def frame_from(method: str, /, **arguments: Any) -> Any:
    """The frame that a method makes, which may take long, as opening files does."""
    return _native.frame_of(_engine.call(method, **arguments))


def refuse(**arguments: Any) -> None:
    """Names the first argument that is not None."""
    for name, value in arguments.items():
        if value is not None:
            raise NotImplementedError(f"{name}={value!r} is not supported")
