"""Timing one engine on one workload, in a process that no other engine uses."""

import contextlib
import functools
import math
import multiprocessing
import re
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from bench import engines, suite

BRIEF_SECONDS = 0.4
SHORTEST_RUN = 0.003  # seconds; in a brief suite, quicker calls are timed several at once
OUTPACED = 3
MANY_THREADS = 64


@dataclass(frozen=True)
class Settings:
    suite: str
    data: Path
    threads: int
    runs: int
    cpu_time: bool


@dataclass(frozen=True)
class Measurement:
    seconds: float
    peak_bytes: int
    answer: pd.DataFrame | None  # the floor has none
    idle_bytes: int  # the peak before any run


class OutOfMemory:
    """The outcome of a peer that gave up under the suite's memory limit."""


def peak_resident_bytes() -> int:
    # getrusage() would report the parent's peak if that was higher.
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = time.process_time() + children.ru_utime + children.ru_stime
    if multiprocessing.active_children() or "distributed.client" in sys.modules:  # still running
        import psutil

        seconds += sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children(True))
    return seconds


@functools.cache
def started(engine: str, threads: int) -> object:
    return engines.START[engine](threads) if engine in engines.START else None


@contextlib.contextmanager
def readied(settings: Settings, workload: suite.Workload, engine: str) -> Iterator[suite.Context]:
    """The context of one run, whose output is removed afterwards."""
    api = started(engine, settings.threads)
    with tempfile.TemporaryDirectory(prefix=".output-", dir=settings.data.parent) as scratch:
        output = Path(scratch, "output")
        context = suite.Context(engine, api, settings.data, output, settings.threads)
        workload.load(context)
        yield context


def named(settings: Settings, name: str) -> suite.Workload:
    return next(each for each in suite.load(settings.suite).workloads if each.name == name)


def measure_here(
    settings: Settings, name: str, engine: str, trial: bool, to_beat: float
) -> Measurement:
    chosen = suite.load(settings.suite)
    workload = named(settings, name)
    workload = workload.trial if trial and workload.trial else workload
    started(engine, settings.threads)
    clock = cpu_seconds if settings.cpu_time else time.perf_counter
    seconds: list[float] = []
    calls = 1
    idle = peak_resident_bytes()
    while True:
        with readied(settings, workload, engine) as context:
            start = clock()
            for _ in range(calls - 1):
                workload.runs[engine](context)
            result = workload.runs[engine](context)
            seconds.append((clock() - start) / calls)
            if chosen.brief and result is not context.output:
                calls = math.ceil(SHORTEST_RUN / seconds[-1])
            patience = BRIEF_SECONDS / (5 if trial else 1) if chosen.brief else math.inf
            hopeless = len(seconds) > 1 and min(seconds) > max(1, OUTPACED * to_beat)
            if (
                len(seconds) > settings.runs
                or sum(seconds[1:]) + seconds[-1] > patience
                or hopeless
            ):
                peak = peak_resident_bytes()
                answer = None if engine == engines.FLOOR else workload.answer(result)
                return Measurement(statistics.median(seconds[1:] or seconds), peak, answer, idle)
            del result


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


@functools.cache
def lasting_process(engine: str) -> ProcessPoolExecutor:
    return new_process()


def measure(
    settings: Settings, name: str, engine: str, trial: bool = False, to_beat: float = math.inf
) -> Measurement | OutOfMemory:
    """The median time of `settings.runs` runs after a warm-up, and the process's peak memory.

    A run of over a second that is `OUTPACED` times slower than `to_beat` is not repeated.
    """
    chosen = suite.load(settings.suite)
    lasts = chosen.brief or chosen.lasting
    with contextlib.nullcontext(lasting_process(engine)) if lasts else new_process() as process:
        try:
            return process.submit(measure_here, settings, name, engine, trial, to_beat).result()
        except Exception as error:
            if type(error).__name__ != "OutOfMemoryException":
                raise
            return OutOfMemory()


def outpaced(settings: Settings, name: str, candidates: list[str]) -> set[str]:
    """The peers that take over `OUTPACED` times as long as the fastest on the workload's trial."""
    peers = [engine for engine in candidates if engine != engines.PLAIT]
    trials = {engine: measure(settings, name, engine, trial=True) for engine in peers}
    times = {peer: each.seconds for peer, each in trials.items() if isinstance(each, Measurement)}
    return {peer for peer, each in times.items() if each > OUTPACED * min(times.values())}


def parallelism_here(settings: Settings, name: str) -> float:
    from plait.diagnostics import Profiler

    workload = named(settings, name)
    ratios = []
    for _ in range(3):
        with readied(settings, workload, engines.PLAIT) as context, Profiler() as profile:
            workload.runs[engines.PLAIT](context)
        ratios.append(profile.total.work / profile.total.path)
    return statistics.median(ratios)


def parallelism(settings: Settings, name: str) -> float:
    """Plait's work over its critical path, when it cuts the work for `MANY_THREADS`."""
    with new_process() as process:
        return process.submit(
            parallelism_here, replace(settings, threads=MANY_THREADS), name
        ).result()
