"""The random plans and array chains, cut into fragments. PLAIT_TEST_CUTS=20 draws 20 times more."""

import contextlib
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import plait
import plait.array as da
from plait import _array_fragments
from plait.distributed import Client, LocalCluster
from random_plans import draw_plan
from test_array_properties import run_chain

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

MORE = int(os.environ.get("PLAIT_TEST_CUTS", "1"))
# Threads that are sent pickles stand in for processes at a fraction of the cost.
SEEDS = {"pickling threads": range(60 * MORE), "processes": range(100, 100 + 12 * MORE)}
SEEDS["cluster"] = range(200, 200 + 12 * MORE)


@pytest.fixture(scope="module", params=SEEDS)
def seeds(request):
    with contextlib.ExitStack() as stack:
        if request.param == "cluster":
            options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
            stack.enter_context(Client(stack.enter_context(LocalCluster(n_workers=2, **options))))
        else:
            pool = (
                ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))
                if request.param == "processes"
                else ThreadPoolExecutor(2)
            )
            stack.enter_context(pool)
            stack.enter_context(plait.config.set(scheduler="processes", pool=pool, num_workers=2))
        yield SEEDS[request.param]


def test_random_plans(seeds, tmp_path):
    for seed in seeds:
        plan = draw_plan(seed)
        try:
            plan.check(plan.build(tmp_path).compute())
        except Exception as error:
            error.add_note(f"seed {seed}\n{plan}")
            raise


@pytest.mark.filterwarnings("error::numpy.exceptions.ComplexWarning")
def test_array_chains(seeds, monkeypatch):
    monkeypatch.setattr(_array_fragments, "_SMALL", 0)
    monkeypatch.setattr("plait._remote.PlanDiffers", ())  # no second try on one worker
    with plait.config.set({"batch-rows": 3}):
        for seed in seeds:
            try:
                run_chain(seed, 300)
            except Exception as error:
                error.add_note(f"seed {seed}")
                raise


def test_checking_small_arguments_leaves_a_plan_fit_to_cut():
    x = da.random.default_rng(0).normal(size=1000)
    assert _array_fragments.can_cut([x, da.histogram(x, 5, (0, 1))[0], da.isin(x, [2, 1])])
    assert not _array_fragments.can_cut([x[x > 0]])


def test_sorted_runs_pass_between_fragments(monkeypatch):
    monkeypatch.setattr("plait._remote.PlanDiffers", ())
    values = da.random.default_rng(0).random(300_000).compute()
    with (
        plait.config.set({"memory-limit": "8MB", "batch-rows": 256}),
        ThreadPoolExecutor(2) as pool,
    ):
        ordered = da.sort(values)[::7]
        assert "runs" in ordered.explain()
        assert ordered.compute(scheduler=pool).tolist() == sorted(values)[::7]
