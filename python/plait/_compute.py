"""Computing and persisting any mix of delayed values, frames, arrays and xarray objects."""

from __future__ import annotations

import sys
import types
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from plait import _containers, _native, _observers, _staged, config
from plait._base import Computable, Lazy
from plait._delayed import CALL, Delayed, finished

# These only tune how Dask would do the work.
_TUNING = "optimize_graph fuse chunksize priority retries fifo_timeout".split()
_GENERATED = (types.GeneratorType, map, filter)


def _as_tuple(*items: Any) -> tuple[Any, ...]:
    return items


def _run(
    methods: tuple[str, str, str],
    handles: list[_native.Handle],
    parallelism: tuple[int, int],
    keep: bool = False,
) -> Any:
    arguments: dict[str, Any] = {methods[2]: handles}
    if methods[keep] == "compute":
        arguments["export"] = True
    return _native.call(methods[keep], arguments, *parallelism)


def run_plans(items: Sequence[Lazy], parallelism: tuple[int, int], keep: bool = False) -> list[Any]:
    """The results of frames and arrays or, with `keep`, their persisted forms."""
    if not items:
        return []
    methods = items[0]._methods
    if len(items) > 1 and any(item._methods != methods for item in items):
        kinds = dict.fromkeys(item._methods for item in items)
        groups = {kind: [item for item in items if item._methods == kind] for kind in kinds}
        results = {
            kind: iter(run_plans(group, parallelism, keep)) for kind, group in groups.items()
        }
        return [next(results[item._methods]) for item in items]
    given = _run(methods, [item._handle for item in items], parallelism, keep)
    return [
        item._with_handle(result) if keep else item._finish(result)
        for item, result in zip(items, given, strict=True)
    ]


def _fetch(future: Any) -> Any:
    if future.client is not None:
        return future.result()
    # It came to this worker inside a plan. It is finished, and its own client keeps it alive.
    client = sys.modules["distributed"].get_client()
    return client.sync(client.scheduler.gather, keys=[future.key])["data"][future.key]


def run_here(
    items: Sequence[Any],
    scheduler: Any = None,
    num_workers: int | None = None,
    known: dict[Hashable, Any] | None = None,
) -> Sequence[Any]:
    """Computes in this process: first all the frames and arrays together, and then the tasks."""
    parallelism = config._parallelism(scheduler, num_workers)
    if all(isinstance(item, Lazy) for item in items):
        with _staged.sharing(items, [], {}, scheduler, num_workers):
            return run_plans(items, parallelism)
    root = Delayed(CALL, _as_tuple, tuple(items))
    known = known or {}
    if lazy := _native.lazy_tasks(root, known):
        plans = [task._function for task in lazy if isinstance(task._function, Lazy)]
        with _staged.sharing(plans, [root], known, scheduler, num_workers) as known:
            lazy = _native.lazy_tasks(root, known)
            left = {task.key: task._function for task in lazy if isinstance(task._function, Lazy)}
            known = known | dict(
                zip(left, run_plans(list(left.values()), parallelism), strict=True)
            )
        known |= {task.key: _fetch(task._function) for task in lazy if task.key not in left}
    results: tuple[Any, ...] = _native.run_tasks(root, known, parallelism[1] or config._threads())
    return results


def persist_here(items: Sequence[Any], scheduler: Any, num_workers: int | None) -> list[Any]:
    parallelism = config._parallelism(scheduler, num_workers)
    plans = [item for item in items if isinstance(item, Lazy)]
    tasks = [item for item in items if not isinstance(item, Lazy)]
    root = Delayed(CALL, _as_tuple, tuple(tasks))
    # Tasks that take frames or arrays get them from the same pass.
    taken = [task for task in _native.lazy_tasks(root, {}) if isinstance(task._function, Lazy)]
    wanted = [*plans, *(task._function for task in taken)]
    with _staged.sharing(wanted, [root], {}, scheduler, num_workers) as known:
        kept = run_plans(wanted, parallelism, keep=True)
    values = run_plans(kept[len(plans) :], parallelism)
    known = known | {task.key: value for task, value in zip(taken, values, strict=True)}
    results = map(finished, tasks, run_here(tasks, scheduler, num_workers, known))
    kept_plans = iter(kept)
    return [next(kept_plans if isinstance(item, Lazy) else results) for item in items]


def for_each_lazy(
    items: tuple[Any, ...], traverse: bool, run: Callable[[list[Any]], Sequence[Any]]
) -> tuple[Any, ...]:
    """`items` with the lazy objects in them replaced by what `run` makes of the list of those."""
    if items and all(isinstance(item, Delayed) for item in items):
        return tuple(_observers.observed(run, list(items)))
    items = tuple(list(i) if traverse and isinstance(i, _GENERATED) else i for i in items)

    def each(replacement: Callable[[Any], Any]) -> tuple[Any, ...]:
        return tuple(
            _containers.replace(item, Computable, replacement)
            if traverse or not isinstance(item, list | tuple | set | dict)
            else item
            for item in items
        )

    lazy: dict[int, Any] = {}
    each(lambda item: lazy.setdefault(id(item), item))
    results = _observers.observed(run, list(lazy.values())) if lazy else []
    done = dict(zip(lazy, results, strict=True))
    return each(lambda item: done[id(item)])


def _place(scheduler: Any, num_workers: int | None, tuning: dict[str, Any]) -> Any:
    if tuning and (refused := [name for name in tuning if name not in _TUNING]):
        raise TypeError(f"compute() and persist() do not take {refused[0]}=")
    if (elsewhere := config._elsewhere(scheduler)) is None:
        return None
    from plait._remote import place_for

    return place_for(elsewhere, num_workers)


def compute(
    *items: Any,
    scheduler: Any = None,
    num_workers: int | None = None,
    traverse: bool = True,
    **tuning: Any,
) -> tuple[Any, ...]:
    """Computes the lazy objects among `items` and inside their containers, sharing their work."""
    if place := _place(scheduler, num_workers, tuning):
        return for_each_lazy(items, traverse, place.compute)
    return for_each_lazy(items, traverse, lambda lazy: run_here(lazy, scheduler, num_workers))


def compute_alone(item: Lazy) -> Any:
    """compute(item)[0], by a shorter way where no task, observer or other process is involved."""
    if _observers.active or _staged.alive or config._elsewhere():
        return compute(item)[0]
    return item._finish(_run(item._methods, [item._handle], config._parallelism())[0])


def persist(
    *items: Any,
    scheduler: Any = None,
    num_workers: int | None = None,
    traverse: bool = True,
    **tuning: Any,
) -> tuple[Any, ...]:
    """Like compute(), but gives lazy objects whose results are kept."""
    if place := _place(scheduler, num_workers, tuning):
        return for_each_lazy(items, traverse, place.persist)
    return for_each_lazy(items, traverse, lambda lazy: persist_here(lazy, scheduler, num_workers))
