"""The ways of grouping that sorted keys, joined keys and very few groups or rows take."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import plait
import plait.dataframe as dd

SOME = {"x": ["sum", "std", "min", "size"], "n": ["sum", "max"], "text": ["max", "count"]}


def table_with(keys):
    rng = np.random.default_rng(0)
    rows = len(keys)
    return pd.DataFrame(
        {
            "k": keys,
            "x": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "n": rng.integers(0, 99, rows),
            "text": [f"a long piece of text {n}" for n in rng.integers(0, 50, rows)],
        }
    )


RISING = np.sort(np.random.default_rng(1).integers(-400, 400, 3000))
KEYS = {
    "sorted": RISING,
    "times": RISING.astype("datetime64[s]"),
    "twice": np.tile(RISING[:1536], 2),
    "halves swapped": np.roll(RISING[:2560], 1280),
    "one stray": np.where(np.arange(3000) == 2000, RISING[100], RISING),
    "missing at the end": pd.array([*RISING, None], "Int64"),
    "few": np.random.default_rng(2).choice(["p", "q", "r"], 3000, p=[0.8, 0.199, 0.001]),
}


@pytest.mark.parametrize("sort", [True, False])
@pytest.mark.parametrize("keys", KEYS)
def test_against_pandas(keys, sort):
    table = table_with(KEYS[keys])
    cases = [
        (table, SOME),
        (table, {"n": ["nunique", "sum"]}),
        (table.fillna({"x": 0}), {"x": ["first", "last", "idxmax"]}),
    ]
    for rows, wanted in cases:
        with plait.config.set({"batch-rows": 128, "threads": 3}):
            grouped = dd.from_pandas(rows, npartitions=2).groupby("k", sort=sort, dropna=False)
            got = grouped.agg(wanted).compute()
        pd.testing.assert_frame_equal(got, rows.groupby("k", sort=sort, dropna=False).agg(wanted))


@pytest.mark.parametrize("sort", [True, False])
@pytest.mark.parametrize("keys", KEYS)
def test_more_keys_after_the_first(keys, sort):
    table = table_with(KEYS[keys])
    table = table.assign(kind=table.text.str[:22].mask(table.n < 9))
    for dropna, wanted in [(False, SOME), (True, {"n": ["nunique", "first"]})]:
        options = {"by": ["k", "kind"], "sort": sort, "dropna": dropna}
        with plait.config.set({"batch-rows": 128, "threads": 3}):
            got = dd.from_pandas(table, npartitions=2).groupby(**options).agg(wanted).compute()
        pd.testing.assert_frame_equal(got, table.groupby(**options).agg(wanted))


@pytest.mark.parametrize("how", ["inner", "left"])
def test_keys_that_all_come_from_a_joined_table(how):
    rng = np.random.default_rng(3)
    facts = table_with(rng.integers(0, 330, 3000))[["k", "x"]]
    names = table_with(np.arange(300)).drop(columns="x").astype({"n": float})
    names.loc[::7, "text"] = None

    def sums(facts):
        joined = facts.merge(names, on="k", how=how)
        return joined.groupby(["text", "n"], dropna=False).x.agg(["sum", "size"])

    with plait.config.set({"batch-rows": 128, "threads": 3}):
        got = sums(dd.from_pandas(facts, npartitions=2)).compute()
    pd.testing.assert_frame_equal(got, sums(facts))


def bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


def test_few_rows_of_a_large_file_are_read_about_once(tmp_path):
    rows = table_with(np.arange(40_000)).assign(pick=lambda t: (t.k + 5000) % 13_000)
    rows.to_parquet(tmp_path / "rows.parquet", row_group_size=2000)

    def computed(lazy):
        before = bytes_read()
        return lazy.compute(), bytes_read() - before

    with plait.config.set({"batch-rows": 256, "threads": 1}):
        frame = dd.read_parquet(tmp_path / "rows.parquet")
        frame, rows = (each[each.pick * 2 < 140][["k", "n", "x"]] for each in (frame, rows))
        frame.compute()
        picked, once = computed(frame)
        sums, grouping = computed(frame.groupby(["k", "n"]).x.sum())
    pd.testing.assert_frame_equal(picked, rows)
    pd.testing.assert_series_equal(sums, rows.groupby(["k", "n"]).x.sum())
    assert grouping < 1.5 * once


def test_a_filter_that_suddenly_passes_every_row(tmp_path):
    rows = table_with(np.arange(9000))
    rows.to_parquet(tmp_path / "rows.parquet")
    with plait.config.set({"batch-rows": 64}):
        frame = dd.read_parquet(tmp_path / "rows.parquet")
        got = frame[frame.k % 1100 > 700].compute()
    pd.testing.assert_frame_equal(got, rows[rows.k % 1100 > 700])


@pytest.mark.parametrize("batch_rows", [4, 128], ids=["too many to number", "numbered"])
@pytest.mark.parametrize("dropna", [True, False])
def test_distinct_values_under_wide_keys(batch_rows, dropna):
    table = table_with(RISING % 7)
    table = table.assign(text=table.text.mask(table.n < 9), n=table.n % 11)
    with plait.config.set({"batch-rows": batch_rows, "threads": 3}):
        grouped = dd.from_pandas(table, npartitions=3).groupby(["text", "k"], dropna=dropna)
        got = grouped[["n", "x"]].nunique().compute()
    want = table.groupby(["text", "k"], dropna=dropna)[["n", "x"]].nunique()
    pd.testing.assert_frame_equal(got, want)
