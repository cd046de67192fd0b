"""Run a suite: print each engine's time and peak memory, and Plait's lead over the fastest peer."""

import argparse
import dataclasses
import math
import os
import shlex
import sys
from collections.abc import Mapping

from bench import answers, suite
from bench.engines import FLOOR, PLAIT
from bench.measure import (
    BRIEF_SECONDS,
    OUTPACED,
    Measurement,
    OutOfMemory,
    Settings,
    measure,
    outpaced,
    parallelism,
)
from bench.record import Row, record, summary

CELL = 19
BRIEF_METHOD = (
    f"or of as many as fit in {BRIEF_SECONDS} s; a longer first run is not repeated.\n"
    f"`outpaced` took over {OUTPACED} times as long as another peer in a trial on fewer rows."
)
MOST_OVER_LIMIT = 1.25


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("suite", choices=suite.names())
    add("-e", "--engines", nargs="+", metavar="NAME", help="only these; `floor` is one")
    add("-w", "--workloads", nargs="+", metavar="TEXT", help="only those whose names hold one")
    add("--scale", type=float, default=1, help="size of the data (default: 1)")
    add("--runs", type=int, help="timed runs after the warm-up (usually 5); 0 times the first")
    add("--threads", type=int, default=len(os.sched_getaffinity(0)), help="(default: every core)")
    add("--cpu-time", action="store_true", help="time all threads' work, for a busy machine")
    add("--growth", action="store_true", help="also time Plait on a tenth of the data")
    add("--scaling", action="store_true", help="also give Plait's gain over one thread, and W/L")
    add("--record", action="store_true", help="put the figures in docs/benchmarks.md")
    arguments = parser.parse_args()
    if arguments.runs is None:
        arguments.runs = suite.load(arguments.suite).runs
    if min(arguments.scale, arguments.runs + 1, arguments.threads) <= 0:
        parser.error("--scale and --threads must be above 0, and --runs 0 or more")
    return arguments


def cell(engine: str, outcome: Measurement | OutOfMemory | None, brief: bool) -> str:
    if outcome is None:
        return "-"
    if isinstance(outcome, OutOfMemory):
        return "out of memory"
    if brief:
        return f"{outcome.seconds * 1000:.3f} ms"
    memory = "" if engine == FLOOR else f" {outcome.peak_bytes / 1e6:5.0f} MB"
    return f"{outcome.seconds:.{4 if outcome.seconds < 0.1 else 3}f} s{memory}"


def fastest_peer(measured: Mapping[str, Measurement]) -> float:
    peers = (each.seconds for engine, each in measured.items() if engine not in (PLAIT, FLOOR))
    return min(peers, default=math.inf)


def lead(measured: Mapping[str, Measurement]) -> float | None:
    peer = fastest_peer(measured)
    return peer / measured[PLAIT].seconds if peer < math.inf and PLAIT in measured else None


def disagreements(measured: Mapping[str, Measurement]) -> list[str]:
    given = [(engine, each.answer) for engine, each in measured.items() if each.answer is not None]
    return [
        f"{given[0][0]} and {engine} differ: {how}"
        for engine, answer in given[1:]
        if (how := answers.difference(given[0][1], answer))
    ]


def main() -> int:
    arguments = parse_arguments()
    chosen = suite.load(arguments.suite)
    known = list(dict.fromkeys(engine for each in chosen.workloads for engine in each.runs))
    engines = arguments.engines or chosen.engines or known
    if not set(engines) <= set(known):
        sys.exit(f"the engines are: {', '.join(known)}")
    workloads = [
        each
        for each in chosen.workloads
        if any(text in each.name for text in arguments.workloads or [""])
    ]
    if not workloads:
        sys.exit(f"the workloads are: {', '.join(each.name for each in chosen.workloads)}")

    data = chosen.prepare(arguments.scale)
    settings = Settings(
        arguments.suite, data, arguments.threads, arguments.runs, arguments.cpu_time
    )
    tenth = None
    if arguments.growth:
        tenth = dataclasses.replace(settings, data=chosen.prepare(arguments.scale / 10))
    print(
        f"{settings.suite} at scale {arguments.scale:g} on {settings.threads} threads: median "
        f"{'CPU' if settings.cpu_time else 'wall'} time of {settings.runs or 1}, "
        + (BRIEF_METHOD if chosen.brief else "warm" if chosen.lasting else "and peak memory")
    )
    width = max(len(each.name) for each in workloads)
    print(" " * width + "".join(engine.rjust(CELL) for engine in engines) + "lead".rjust(9))

    briefly = chosen.brief or chosen.lasting
    rows, faults = [], []
    for workload in workloads:
        print(workload.name.ljust(width), end="", flush=True)
        measured: dict[str, Measurement] = {}
        cells = {}
        able = [engine for engine in engines if engine in workload.runs]
        spared = outpaced(settings, workload.name, able) if workload.trial else set()
        for engine in engines:
            runs = engine in able and engine not in spared
            to_beat = fastest_peer(measured) if engine != PLAIT else math.inf
            outcome = measure(settings, workload.name, engine, to_beat=to_beat) if runs else None
            cells[engine] = "outpaced" if engine in spared else cell(engine, outcome, briefly)
            print(cells[engine].rjust(CELL), end="", flush=True)
            if isinstance(outcome, Measurement):
                measured[engine] = outcome
        ratio = lead(measured)
        print(f"{ratio:8.2f}x" if ratio else " " * 9, end="", flush=True)
        if chosen.limit and (ours := measured.get(PLAIT)):
            share = (ours.peak_bytes - ours.idle_bytes) / chosen.limit
            faults += [f"OVER THE LIMIT: {workload.name}"] * (share > MOST_OVER_LIMIT)
            cells["Share of the limit"] = f"{share:.2f}"
            print(f"  {share:.2f} of the limit", end="", flush=True)
        if tenth and PLAIT in measured:
            smaller = measure(tenth, workload.name, PLAIT)
            assert isinstance(smaller, Measurement)
            cells["Growth"] = f"{measured[PLAIT].seconds / smaller.seconds:4.1f}x"
            print(f"  {cells['Growth']} a tenth's time", end="")
        if arguments.scaling and PLAIT in measured:
            alone = measure(dataclasses.replace(settings, threads=1), workload.name, PLAIT)
            assert isinstance(alone, Measurement)
            cells["Gain"] = f"{alone.seconds / measured[PLAIT].seconds:.2f}x"
            cells["W/L"] = f"{parallelism(settings, workload.name):.0f}"
            print(f"  {cells['Gain']} one thread's speed, W/L {cells['W/L']}", end="")
        print()
        rows.append(Row(workload.name, cells, ratio))
        faults += [f"WRONG: {workload.name}: {text}" for text in disagreements(measured)]

    for line in faults:
        print(line)
    if any(row.lead for row in rows):
        print(summary(rows))
    if arguments.record and not faults:
        options = [each for each in sys.argv[1:] if each not in (settings.suite, "--record")]
        command = f"make bench SUITE={settings.suite}"
        command += f" ARGS={shlex.quote(shlex.join(options))}" if options else ""
        record(settings.suite, command, settings.threads, rows)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
