"""Integers that gain gaps give the values of pandas' floats, and stay integers without gaps."""

import pickle

import numpy as np
import pandas as pd
import pytest

import plait.dataframe as dd

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ROWS = pd.DataFrame(
    {
        "k": [1, 2, 3, 4],
        "big": [1, 2, 0, 2**40],
        "small": np.array([100, -3, 0, 7], "int8"),
        "byte": np.array([1, 2, 0, 200], "uint8"),
        "word": np.array([2**30, 5, 0, 7], "int32"),
    }
)


def kept(frame):
    return pickle.loads(pickle.dumps(frame.persist())) if hasattr(frame, "persist") else frame


# Each gets the rows, and others whose keys may be all of theirs or not.
SOURCES = {
    "merge": lambda xd, d, e: d[["k"]].merge(e, on="k", how="left").sort_values("k"),
    "where": lambda xd, d, e: d.where(d.k.isin(e.k), axis=0),
    "concat": lambda xd, d, e: xd.concat([d, d[~d.k.isin(e.k)][["k"]]][: 1 + (len(e) < len(d))]),
    "filled": lambda xd, d, e: SOURCES["merge"](xd, d, e).fillna(0),
    "persisted": lambda xd, d, e: kept(SOURCES["merge"](xd, d, e)),
    "filled and persisted": lambda xd, d, e: kept(SOURCES["filled"](xd, d, e)),
    "grouped": lambda xd, d, e: SOURCES["merge"](xd, d, e).groupby("k").max(),
}
CALLS = {
    "product": lambda d: d.small * 100,
    "difference": lambda d: d.byte - 5,
    "whole table": lambda d: -d[["byte", "word"]] * 3,
    "two columns": lambda d: d.word * d.word + 1,
    "power": lambda d: d.big**2,
    "root": lambda d: np.sqrt(d.byte),
    "ufunc": lambda d: np.negative(d.byte),
    "diff": lambda d: d.byte.diff(2),
    "text": lambda d: d.big.astype(str),
    "category": lambda d: d.big.astype("category"),
    "eval": lambda d: d.eval("byte - 5", engine="python").rename(None),
    "query": lambda d: d.query("byte - 5 < 0", engine="python").byte.astype(float),
    "scalar": lambda d: d.big.astype(float) + (d.byte.max() + d.byte.max()),
    "own function": lambda d: d.big.map(str),
    "keys of a map": lambda d: d.big.fillna(0).map({0: 5, 1: 6, 2: 7, 2**40: 8}).astype(str),
}


def assert_same(lazy, expected):
    check = pd.testing.assert_frame_equal if expected.ndim == 2 else pd.testing.assert_series_equal
    check(lazy.compute().reset_index(drop=True), expected.reset_index(drop=True))


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("others", [ROWS, ROWS.drop(index=2)], ids=["no gap", "gap"])
def test_values_are_pandas(source, others):
    lazy = SOURCES[source](dd, dd.from_pandas(ROWS, 2), dd.from_pandas(others, 2))
    eager = SOURCES[source](pd, ROWS, others)
    for name, call in CALLS.items():
        print(name)
        assert_same(call(lazy), call(eager))


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.dropna().byte - 5,
        lambda m: m.dropna().big.astype(str),
        lambda m: m.byte + 300,
        lambda m: m.big**-1,
        lambda m: m.time.dt.year * 10**7,
        lambda m: m.time.dt.year.astype(str),
        lambda m: m.time.dropna().dt.year.astype(str),
        lambda m: (m.time - m.time.min()).dt.days.astype(str),
        lambda m: (m.time - m.time.min()).astype("int64"),
        lambda m: (dd if hasattr(m, "compute") else pd).get_dummies(m[["byte"]], columns=["byte"]),
        lambda m: (m.k > 2).shift().astype(bool),
    ],
)
def test_after_a_merge_that_leaves_a_gap(call):
    others = ROWS.assign(time=pd.Timestamp("2024-05-06")).drop(index=2)
    lazy = SOURCES["merge"](dd, dd.from_pandas(ROWS, 2), dd.from_pandas(others, 2))
    assert_same(call(lazy), call(SOURCES["merge"](pd, ROWS, others)))


@pytest.mark.parametrize("rule", ["2D", "YE"], ids=["empty bins", "full bins"])
@pytest.mark.parametrize("keys", [None, "odd"])
@pytest.mark.parametrize("how", ["max", "sum"])
def test_resampled_integers(rule, keys, how):
    days = pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-09", "2024-01-10"])
    rows = ROWS.assign(day=days, odd=ROWS.k % 2)

    def resampled(d):
        bins = (d.groupby(keys) if keys else d).resample(rule, on="day")
        result = getattr(bins[["big"]], how)()
        return result.assign(text=result.big.astype(str), filled=result.big.fillna(0))

    assert_same(resampled(dd.from_pandas(rows, 2)), resampled(rows))


HUGE = {
    "product": lambda d: d.big * d.big + 1,
    "constant": lambda d: 2**30 * d.big,
    "sum of three": lambda d: d.huge + d.huge + d.huge,
    "difference": lambda d: (-(2**62) - 5) - d.huge,
    "eval": lambda d: d.eval("big * big", engine="python").rename(None),
    "filter": lambda d: d[d.big * d.big > 2**60].byte.astype(float),
    "sum": lambda d: d[["huge", "byte"]].astype({"byte": float}).sum(),
    "prod": lambda d: d[["huge"]].agg(["prod"]),
    "grouped": lambda d: d.huge.groupby(d.byte.isna()).sum(),
    "cumsum": lambda d: d.huge.cumsum(),
    "cumprod": lambda d: (d.word + 2).cumprod(),
    "along rows": lambda d: d[["huge", "big"]].prod(axis=1),
    "cumprod along rows": lambda d: d[["huge", "big"]].cumprod(axis=1).big,
    "mean along rows": lambda d: d[["huge", "huge", "huge"]].mean(axis=1),
}


@pytest.mark.parametrize("source", ["merge", "filled", "where"])
@pytest.mark.parametrize("lacking", [[], [2]], ids=["no gap", "gap"])
def test_only_integers_without_gaps_wrap_around(source, lacking):
    rows = ROWS.assign(huge=2**62 + 1)
    others = rows.drop(index=lacking)
    lazy = SOURCES[source](dd, dd.from_pandas(rows, 2), dd.from_pandas(others, 2))
    eager = SOURCES[source](pd, rows, others)
    for name, call in HUGE.items():
        print(name)
        assert_same(call(lazy), call(eager))
    np.testing.assert_array_equal(list(lazy.big * lazy.big), eager.big * eager.big)


@pytest.mark.parametrize(
    "call",
    [
        lambda m: m.a + m.b,
        lambda m: m.a + True,
        lambda m: m.a.fillna(False) + m.b.fillna(True),
        lambda m: m.a.fillna(False).astype(bool) + (m.k > 1),
        lambda m: (m.k > 1).shift() + (m.k > 0),
        lambda m: (m.k > 1).shift(fill_value=True) + (m.k > 0),
        lambda m: -m.a,
    ],
)
@pytest.mark.parametrize("lacking", [[], [2]], ids=["no gap", "gap"])
def test_bools_with_gaps_add_up_as_numbers(call, lacking):
    others = ROWS.assign(a=ROWS.k > 1, b=ROWS.k != 2).drop(index=lacking)
    lazy = SOURCES["merge"](dd, dd.from_pandas(ROWS, 2), dd.from_pandas(others, 2))
    expected = call(SOURCES["merge"](pd, ROWS, others))
    np.testing.assert_array_equal(call(lazy).compute().astype(float), expected.astype(float))


def test_gaps_are_sought_only_where_they_matter():
    runs = []
    rows = ROWS.assign(time=pd.Timestamp("2024-05-06"))
    lazy = dd.from_pandas(rows, 1).map_partitions(lambda p: runs.append(1) or p, meta=rows[:0])
    merged = lazy[["k"]].merge(lazy, on="k", how="left")
    month = merged.time.dt.year * 100 + merged.time.dt.month
    merged.assign(month=month, a=merged.big * 2, b=merged.byte / 2, c=merged.byte > 3).compute()
    assert len(runs) == 1
