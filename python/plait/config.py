"""Settings, under Dask's names. Keys that Plait has no use for are kept and change nothing."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

from plait import _native

__all__ = ["get", "set"]

# These are the engine's own: see plait/settings.h.
_ENGINE_KEYS = """memory-limit temporary-directory threads batch-rows isa optimise
exchange-through-bytes always-spill colliding-hash""".split()
_SYNCHRONOUS = ("synchronous", "sync", "single-threaded")
_THREADED = ("threads", "threading")
_PROCESSES = ("processes", "multiprocessing")
_CLUSTER = ("distributed", "dask.distributed")
_UNSET: Any = object()

_settings: dict[str, Any] = {}


def _canonical(key: str) -> str:
    return key.replace("__", ".").replace("_", "-")


def _store(key: str, value: Any) -> None:
    if key in _ENGINE_KEYS:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        _native.configure(key, None if value is None or value is _UNSET else text)
    if value is _UNSET:
        _settings.pop(key, None)
    else:
        _settings[key] = value


def get(key: str, default: Any = _UNSET) -> Any:
    """The value that `key` was set to."""
    value = _settings.get(_canonical(key), default)
    if value is _UNSET:
        raise KeyError(key)
    return value


class set:
    """Changes settings for good or, in a `with` statement, until its end.

    >>> plait.config.set({"memory-limit": "2GB"}, num_workers=4)
    """

    def __init__(self, arg: Mapping[str, Any] | None = None, **kwargs: Any) -> None:
        self._before: dict[str, Any] = {}
        try:
            for name, value in {**(arg or {}), **kwargs}.items():
                key = _canonical(name)
                self._before.setdefault(key, _settings.get(key, _UNSET))
                _store(key, value)
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        for key, value in self._before.items():
            _store(key, value)


def _parallelism(scheduler: Any = None, num_workers: int | None = None) -> tuple[int, int]:
    """The engine's threads, and how many Python functions may run at once. 0 is the default."""
    if not (scheduler or num_workers or _settings):
        return 0, 0
    scheduler = scheduler or _settings.get("scheduler")
    workers = num_workers or _settings.get("num-workers") or 0
    if scheduler in _SYNCHRONOUS:
        return 1, 1
    if scheduler not in (None, *_THREADED, *_PROCESSES, *_CLUSTER) and not _submits(scheduler):
        raise ValueError(
            f"unknown scheduler {scheduler!r}: use threads, synchronous, processes or a Client"
        )
    if workers < 0:
        raise ValueError(f"num_workers must be positive, not {workers}")
    if not workers:
        return 0, 0
    return min(workers, _threads()), workers


def _threads() -> int:
    return int(_settings.get("threads") or _native.default_threads())


def _submits(scheduler: Any) -> Any:
    """The Client or executor that `scheduler` is or, like `client.get`, belongs to; or None."""
    owner = getattr(scheduler, "__self__", scheduler)
    return owner if hasattr(owner, "submit") else None


def _elsewhere(scheduler: Any = None) -> Any:
    """ "processes", an executor or a Client; or None if work is to stay in this process."""
    scheduler = scheduler or _settings.get("scheduler")
    if scheduler is None and "distributed.client" not in sys.modules:
        return None
    if scheduler in _PROCESSES:
        return "processes"
    if scheduler in _CLUSTER:
        from distributed import get_client

        return get_client()
    if scheduler is not None:
        return _submits(scheduler)
    from plait._workers import cluster_worker

    try:
        return None if cluster_worker() else sys.modules["distributed.client"].default_client()
    except ValueError:
        return None
