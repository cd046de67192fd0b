"""What the objects that the engine computes have in common."""

from __future__ import annotations

import copyreg
from typing import Any, ClassVar, Self

import plait
from plait import _native


class Computable:
    """A frame, an array or a delayed value."""

    __slots__ = ()

    def compute(self, **options: Any) -> Any:
        """The result. Takes `scheduler` and `num_workers`."""
        return plait.compute(self, **options)[0]

    def persist(self, **options: Any) -> Self:
        """An equal object whose result is kept, so that computing it again costs nothing."""
        from plait._compute import persist

        kept: Self = persist(self, **options)[0]
        return kept

    def visualize(self, filename: Any = "mydask", format: str | None = None, **options: Any) -> Any:
        """Draws its tasks and the steps of its plan: see plait.visualize()."""
        from plait._drawing import draw

        return draw(self, filename=filename, format=format, **options)


class _Plain(str):
    """Text that a prompt or a notebook shows line by line."""

    __slots__ = ()
    __repr__ = str.__str__


class Lazy(_native.Holder, Computable):
    """A frame or an array: a plan that the engine holds."""

    __slots__ = ()
    # The engine's methods that compute and persist a list of these, and what they call the list.
    _methods: ClassVar[tuple[str, str, str]] = ("compute", "persist", "frames")

    @staticmethod
    def _finish(result: Any, /) -> Any:
        """The Python object for what the engine computed."""
        raise NotImplementedError

    def compute(self, **options: Any) -> Any:
        """The result. Takes `scheduler` and `num_workers`."""
        return plait.compute(self, **options)[0] if options else plait._compute.compute_alone(self)

    def _explain(self, **options: bool) -> Any:
        from plait._engine import call

        return call("explain", self=self._handle, **options)

    def explain(self, analyze: bool = False) -> str:
        """The optimised plan. With `analyze` it is run in this process, and each step is shown with
        its rows, time, memory and spill, followed by the total work and the critical path."""
        return _Plain(self._explain(analyze=bool(analyze)))

    @classmethod
    def _with_handle(cls, handle: _native.Handle) -> Self:
        return cls(handle)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._with_handle, (self._handle,)

    def _snapshot(self) -> Self:
        """A copy that later assignments to this one leave alone."""
        return self._with_handle(self._handle)

    def __deepcopy__(self, memo: object) -> Self:
        return self._snapshot()

    def _identity(self) -> str:
        """The plan's hash alone would not do, since plans that wait for data may look alike."""
        return f"{type(self).__name__}-{self._handle.token.hex()}{id(self._handle):x}"


def _reduce_handle(handle: _native.Handle) -> tuple[Any, ...]:
    from plait._pickling import dump, load

    return load, dump(handle)


copyreg.pickle(_native.Handle, _reduce_handle)
