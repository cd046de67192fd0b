"""The ends of a sort, which in a wide Parquet file are found from the key alone."""

import numpy as np
import pandas as pd
import pytest

import plait
import plait.dataframe as dd

ROWS = 6000
KEYS = ["real", "tied", "gaps", "text", "time", "rare"]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    real = rng.choice([np.nan, np.inf, -0.0, 0.0, *rng.random(3000)], ROWS)
    return pd.DataFrame(
        {
            "real": real,
            "tied": rng.integers(0, 9, ROWS).astype("uint8"),
            "gaps": pd.Series(rng.integers(-999, 999, ROWS), dtype="Int64").mask(real < 0.3),
            "text": pd.Series([f"a long piece of téxt {n}" for n in real]).mask(real > 0.9),
            "time": pd.Series(rng.integers(0, 10**6, ROWS).astype("M8[ms]")).mask(real < 0.1),
            "rare": np.where(np.arange(ROWS) % 2000 == 1999, rng.random(ROWS), np.nan),
        }
    )


@pytest.fixture
def frame(rows, tmp_path):
    rows.to_parquet(tmp_path / "rows.parquet", row_group_size=500, write_page_index=True)
    with plait.config.set({"batch-rows": 32, "threads": 3}):
        yield dd.read_parquet(tmp_path / "rows.parquet")


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("ascending", [True, False])
def test_they_are_those_of_the_whole_sort(rows, frame, key, ascending):
    queries = [
        lambda t: t.sort_values(key, ascending=ascending, kind="stable"),
        lambda t: t.sort_values([key, "gaps"], ascending=[ascending, True], kind="stable"),
        lambda t: t[t.tied == 4].sort_values(key, ascending=ascending, kind="stable"),
        lambda t: t.sort_values(key, ascending=ascending, kind="stable").query("tied == 4"),
        lambda t: t[t.tied > 99].sort_values(key, ascending=ascending, kind="stable"),
    ]
    for query in queries:
        got = query(frame).head(7, compute=False)
        assert "cutoff" in got.explain()
        pd.testing.assert_frame_equal(got.compute(), query(rows).head(7))
        pd.testing.assert_frame_equal(query(frame).tail(7), query(rows).tail(7))


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("end", ["head", "tail"])
def test_missing_keys_first(rows, frame, key, end):
    def query(t):
        return t.sort_values(key, na_position="first", kind="stable")

    got = getattr(query(frame), end)(9, compute=False)
    assert "cutoff" in got.explain()
    pd.testing.assert_frame_equal(got.compute(), getattr(query(rows), end)(9))


def test_last_rows_keep_what_was_computed_after_the_sort(rows, frame):
    def query(t):
        ordered = t.sort_values("real", kind="stable").reset_index(drop=True)
        return ordered.assign(total=ordered.gaps.cumsum()).tail(4)

    pd.testing.assert_frame_equal(query(frame), query(rows))


def test_the_first_rows_are_numbered_without_holding_the_others(rows, frame):
    def query(t):
        return t[t.tied > 2].reset_index(drop=True).nlargest(50, "tied")

    assert "number rows" not in query(frame).explain()
    pd.testing.assert_frame_equal(query(frame).compute(), query(rows))


@pytest.mark.parametrize(
    "query",
    [
        lambda t: t.nlargest(5, "real"),
        lambda t: t.nsmallest(5, "tied").reset_index(),
        lambda t: t[t.tied > 2].reset_index(drop=True).nlargest(5, "real"),
        lambda t: t.assign(total=t.tied.cumsum()).nlargest(5, "real"),
        lambda t: t.assign(gap=t.real * t.tied).nsmallest(5, "gap"),
    ],
)
def test_other_steps_still_see_every_row(rows, frame, query):
    pd.testing.assert_frame_equal(query(frame).compute(), query(rows))


def test_in_other_processes(rows, frame):
    got = frame.nlargest(5, "real").compute(scheduler="processes", num_workers=2)
    pd.testing.assert_frame_equal(got, rows.nlargest(5, "real"))


@pytest.mark.parametrize("dropna", [True, False])
@pytest.mark.parametrize(
    "first",
    [
        lambda sums: sums.x.nlargest(9),
        lambda sums: sums.x.nsmallest(9, keep="last"),
        lambda sums: sums[sums.x > 1].sort_values("x", kind="stable").head(40),
        lambda sums: sums.reset_index().sort_values("x", kind="stable").head(40),
        lambda sums: sums.assign(total=sums.x.cumsum()).nlargest(9, "x"),
    ],
)
def test_ties_among_the_first_groups_go_by_their_keys(first, dropna):
    rng = np.random.default_rng(4)
    table = pd.DataFrame(
        {"k": rng.choice([*"abcdefgh", None], 400), "j": rng.integers(0, 30, 400), "x": 1}
    )
    with plait.config.set({"batch-rows": 8}):
        sums = dd.from_pandas(table, npartitions=3).groupby(["k", "j"], dropna=dropna).sum()
        got = first(sums)
        got = got.compute() if hasattr(got, "compute") else got
    want = first(table.groupby(["k", "j"], dropna=dropna).sum())
    assert got.to_csv() == want.to_csv()
