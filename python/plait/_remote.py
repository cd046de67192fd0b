"""Computing elsewhere: in a pool of processes, or on a dask.distributed cluster."""

from __future__ import annotations

import collections
import concurrent.futures
import contextlib
import functools
import multiprocessing
import sys
import warnings
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import cloudpickle

from plait import _compute, _engine, _fragments, _native, _pickling, _storage, _workers, config
from plait._base import Computable, Lazy
from plait._delayed import CALL, LAZY, VALUE, Delayed, finished, in_order, inputs_of, unpack
from plait._plans import Gather, Plan, PlanDiffers

_MOST_CARRIED_BYTES = 8 << 20


class RemoteTraceback(Exception):
    """Shows where in another process the exception that it caused was raised."""


def _call_of(task: Delayed) -> _workers.Call:
    return _workers.Call(task._function, task._names or (), task._origin())


def _substituted(
    roots: Sequence[Delayed], change: Callable[[Delayed, tuple[Any, ...]], Any]
) -> list[Any]:
    """`roots` rebuilt from the bottom up: `change` gets each task and its rebuilt arguments."""
    done: dict[Hashable, Any] = {}
    for task in in_order(roots):
        arguments = (done[a.key] if isinstance(a, Delayed) else a for a in task._arguments)
        done[task.key] = change(task, tuple(arguments))
    return [done[root.key] for root in roots]


def _warn_of(reason: Exception) -> None:
    if reason.__cause__:
        warnings.warn(f"computing in this process, since {reason}", stacklevel=5)


class Place:
    """Somewhere else to compute. Tasks that reach it hold no frames or arrays."""

    def __init__(self, threads: int, fine: bool) -> None:
        self.threads = threads
        self.fine = fine  # tasks are cheap

    def run(self, tasks: Sequence[Delayed]) -> Sequence[Any]:
        raise NotImplementedError

    def hold(self, tasks: Sequence[Delayed]) -> Sequence[Any]:
        """Their results, or futures of them, once they are all done."""
        return self.run(tasks)

    def lower(self, items: Sequence[Any], cut: bool | None = True) -> list[Delayed]:
        """Tasks for the results of lazy objects. `cut` is as for _fragments.lower()."""
        roots = [unpack(item) for item in items]
        # A plan's fragments may take delayed values, which may in turn take frames.
        while True:
            bundle = Delayed(CALL, None, tuple(roots))
            plans = [t for t in _native.lazy_tasks(bundle, {}) if isinstance(t._function, Lazy)]
            if not plans:
                return roots
            tasks = _fragments.lower([t._function for t in plans], self.threads, self.fine, cut)
            lowered = {plan.key: task for plan, task in zip(plans, tasks, strict=True)}
            roots = _substituted(roots, functools.partial(_with_lowered, lowered))

    def compute(self, items: Sequence[Any]) -> Sequence[Any]:
        try:
            return self._compute(items)
        except _workers.StaysHere as reason:
            _warn_of(reason)
        return _compute.run_here(items, "threads")

    def persist(self, items: Sequence[Any]) -> list[Any]:
        try:
            return self._persist(items)
        except _workers.StaysHere as reason:
            _warn_of(reason)
        return _compute.persist_here(items, "threads", None)

    def write(self, method: str, subject: str, arguments: dict[str, Any]) -> Any:
        """As _engine.write()."""
        try:
            with contextlib.suppress(PlanDiffers):
                if (
                    subject == "self"
                    and (paths := self._write_apart(method, arguments)) is not None
                ):
                    return paths
            others = {name: value for name, value in arguments.items() if name != subject}
            several = isinstance(arguments[subject], list)
            items = arguments[subject] if several else [arguments[subject]]
            run = functools.partial(_write_whole, method, subject, several, others)
            _pickling.pickled(others)  # or else it stays here
            return self.run(self.lower([_fragments.whole_task(items, run)]))[0]
        except _workers.StaysHere as reason:
            _warn_of(reason)
        return _engine.call(method, **arguments)

    def _write_apart(self, method: str, arguments: dict[str, Any]) -> Any:
        """None if one worker had better write it all."""
        if (rows := _engine.call(method, spread=True, **arguments)) is None:
            return None
        cut = _fragments.Cut([_native.frame_of(rows)], self.threads, self.fine, indexed=True)
        if cut.holds_much_in_one_place():
            return None

        def write(names: list[str], job: dict[str, Any]) -> list[str]:
            return [path for part in self.run(self.lower(cut.writes(names, job))) for path in part]

        return _engine.call(method, spread=_native.host(write), **arguments)

    def _compute(self, items: Sequence[Any]) -> Sequence[Any]:
        try:
            return self._run_and_gather(self.lower(items))
        except PlanDiffers:
            return self.run(self.lower(items, cut=False))

    def _run_and_gather(self, tasks: Sequence[Delayed]) -> Sequence[Any]:
        """A result's parts come straight here, and not by way of a worker that joins them."""
        gathers = [isinstance(task._function, Gather) for task in tasks]
        wanted = {
            each.key: each
            for task, gather in zip(tasks, gathers, strict=True)
            for each in (task._arguments if gather else [task])
        }
        done = dict(zip(wanted, self.run(list(wanted.values())), strict=True))
        return [
            task._function(*(done[each.key] for each in task._arguments))
            if gather
            else done[task.key]
            for task, gather in zip(tasks, gathers, strict=True)
        ]

    def _persist(self, items: Sequence[Any]) -> list[Any]:
        frames = [n for n, item in enumerate(items) if hasattr(type(item), "_from_shares")]
        kept = dict(zip(frames, self._persist_frames([items[n] for n in frames]), strict=True))
        whole = [n for n, item in enumerate(items) if hasattr(type(item), "_from_result")]
        arrays = [n for n in whole if isinstance(items[n], Lazy)]
        kept |= zip(arrays, self._persist_arrays([items[n] for n in arrays]), strict=False)
        whole = [n for n in whole if n not in kept]
        tasks = self.lower([items[n] for n in whole], cut=None)
        for n, task, result in zip(whole, tasks, self.hold(tasks) if tasks else [], strict=True):
            kept[n] = items[n]._from_result(finished(task, result))
        small = [n for n in range(len(items)) if n not in kept]
        kept |= zip(small, self._persist_and_fetch([items[n] for n in small]), strict=True)
        return [kept[n] for n in range(len(items))]

    def _persist_and_fetch(self, items: Sequence[Lazy]) -> Sequence[Any]:
        tasks = _fragments.on_one_worker(items, keep=True) if items else []
        return self.run(self.lower(tasks, cut=False)) if tasks else []

    def _hold_each(self, groups: Sequence[Sequence[Delayed]]) -> list[list[Delayed]]:
        held = iter(self.hold(self.lower([task for tasks in groups for task in tasks])))
        return [[finished(task, next(held)) for task in tasks] for tasks in groups]

    def _persist_arrays(self, arrays: Sequence[Any]) -> Sequence[Any]:
        """Gives none of them if they cannot be cut."""
        if not arrays or not (cut := _fragments.cut_arrays(arrays, self.threads)):
            return []
        held = self._hold_each([cut.parts(n) for n in range(len(arrays))])
        return [cut.over_parts(n, parts) for n, parts in enumerate(held)]

    def _persist_frames(self, frames: Sequence[Any]) -> Sequence[Any]:
        if not frames:
            return []
        for frame in frames:
            frame._ask("divisions")  # from then on, partitions keep to them
        cut = _fragments.Cut(frames, self.threads, self.fine, indexed=True)
        parts = [
            [cut.shares(n, p, p + 1)[0] for p in range(frame.npartitions)]
            for n, frame in enumerate(frames)
        ]
        try:
            held = self._hold_each(parts)
        except PlanDiffers:
            return self._persist_and_fetch(frames)
        return [frame._from_shares(shares) for frame, shares in zip(frames, held, strict=True)]


def _write_whole(
    method: str,
    subject: str,
    several: bool,
    others: dict[str, Any],
    items: list[Lazy],
    parallelism: tuple[int, int],
) -> Any:
    arguments = _storage.locate(others) | {subject: items if several else items[0]}
    return _native.call(method, arguments, *parallelism)


def _with_lowered(
    lowered: dict[Hashable, Delayed], task: Delayed, arguments: tuple[Any, ...]
) -> Delayed:
    if task._kind == LAZY:
        return lowered.get(task.key, task)
    return task._with_arguments(arguments)


class Processes(Place):
    """This process schedules, and sends each call to a pool that is started for the purpose."""

    def __init__(self, workers: int, pool: concurrent.futures.Executor | None) -> None:
        super().__init__(workers, fine=False)
        self._pool = pool

    def run(self, tasks: Sequence[Delayed]) -> Sequence[Any]:
        with contextlib.ExitStack() as stack:
            pool = self._pool or stack.enter_context(
                concurrent.futures.ProcessPoolExecutor(
                    self.threads, multiprocessing.get_context("spawn")
                )
            )

            def sent(task: Delayed, arguments: tuple[Any, ...]) -> Delayed:
                if task._kind != CALL:
                    return task
                return Delayed(CALL, functools.partial(_send, pool, _call_of(task)), arguments)

            return _compute.run_here(_substituted(tasks, sent), "threads", self.threads)


def _send(pool: concurrent.futures.Executor, call: _workers.Call, *values: Any) -> Any:
    future = pool.submit(_workers.run_pickled, cloudpickle.dumps((call, values)))
    result, failure = cloudpickle.loads(future.result())
    if failure is not None:
        raise result from RemoteTraceback(f"\n{failure}")
    return result


def _small_plans(tasks: Sequence[Delayed]) -> set[Hashable]:
    """Those that each of their tasks had better carry. Dask gives a task to a worker that has its
    inputs, so all that start from one shared plan would queue on one worker."""
    uses = collections.Counter(each.key for task in tasks for _, each in inputs_of(task))
    return {
        task.key
        for task in tasks
        if isinstance(task._function, Plan)
        and uses[task.key] * sys.getsizeof(task._function) <= _MOST_CARRIED_BYTES
    }


def graph_of(tasks: Sequence[Delayed]) -> dict[Hashable, Any]:
    """Dask's form of tasks that hold no frames or arrays."""
    from dask.task_spec import DataNode, Task, TaskRef

    ordered = in_order(tasks)
    carried = _small_plans(ordered)

    def argument(value: Any) -> Any:
        if not isinstance(value, Delayed):
            return DataNode(None, value)
        return DataNode(None, value._function) if value.key in carried else TaskRef(value.key)

    return {
        task.key: DataNode(task.key, task._function)
        if task._kind == VALUE
        else task._function
        if task._kind == LAZY
        else Task(task.key, _call_of(task), *map(argument, task._arguments))
        for task in ordered
        if task.key not in carried
    }


def graph_for_dask(item: Any) -> dict[Hashable, Any]:
    """The graph in which `item` has its own key. Dask may run it anywhere, and cannot try again."""
    from dask.task_spec import Alias, Task

    key = unpack(item).key
    try:
        (task,) = Place(config._threads(), fine=True).lower([item], cut=None)
    except _workers.StaysHere:
        return {key: Task(key, functools.partial(Computable.compute, item, scheduler="threads"))}
    return graph_of([task]) | ({} if task.key == key else {key: Alias(key, task.key)})


_checked: weakref.WeakKeyDictionary[Any, set[str]] = weakref.WeakKeyDictionary()


class Cluster(Place):
    def __init__(self, client: Any) -> None:
        self._client = client
        threads = client.nthreads()
        super().__init__(max(sum(threads.values()), 1), fine=True)
        if unchecked := set(threads) - _checked.setdefault(client, set()):
            self._check_versions(sorted(unchecked))
            _checked[client] |= unchecked

    def _check_versions(self, workers: list[str]) -> None:
        def version() -> str:  # nested, so that it is pickled by value
            try:
                import plait
            except ImportError:
                return "no Plait"
            return f"Plait {plait.__version__}"

        found = self._client.run(version, workers=workers, on_error="ignore")
        for worker, has in found.items():
            if has != f"Plait {_native.version}":
                raise RuntimeError(
                    f"the worker at {worker} has {has}, but this is Plait {_native.version}: "
                    "install the same version on the scheduler and on every worker"
                )

    def _get(self, tasks: Sequence[Delayed], **options: Any) -> list[Any]:
        from dask.highlevelgraph import HighLevelGraph

        # Dask hashes a plain dict by pickling each task several times, and fails if those differ.
        graph = HighLevelGraph({"plait": graph_of(tasks)}, {"plait": set()})
        return list(self._client.get(graph, [task.key for task in tasks], **options))

    def submit(self, tasks: Sequence[Delayed], **options: Any) -> list[Any]:
        return self._get(tasks, sync=False, **options)

    def run(self, tasks: Sequence[Delayed]) -> Sequence[Any]:
        from distributed import LocalCluster

        # Results pass through the scheduler by default, in case the workers cannot be reached.
        near = isinstance(self._client.cluster, LocalCluster)
        return self._get(tasks, direct=near or None)

    def hold(self, tasks: Sequence[Delayed]) -> Sequence[Any]:
        from distributed import wait

        futures = self.submit(tasks)
        wait(futures)
        for future in futures:
            if future.status != "finished":
                future.result()
        return futures


def place_for(scheduler: Any, num_workers: int | None) -> Place:
    """`scheduler` is what config._elsewhere() gave."""
    workers = num_workers or config.get("num-workers", None) or config._threads()
    if isinstance(scheduler, concurrent.futures.Executor):
        return Processes(getattr(scheduler, "_max_workers", workers), scheduler)
    if isinstance(scheduler, str):
        return Processes(workers, config.get("pool", None))
    return Cluster(scheduler)
