"""groupby() against pandas."""

import decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import plait
import plait.dataframe as dd
from aggregating import (
    AGGREGATES,
    KINDS,
    assert_same,
    draw_column,
    draw_options,
    draw_settings,
    kinds_for,
    pick,
    tolerance,
)

SALES = pd.DataFrame(
    {
        "city": ["Oslo", "Lima", None, "Oslo", "Lima", "Pune", "Oslo"],
        "store": [2, 1, 1, 2, 3, 3, 1],
        "qty": [5, -1, 4, 4, 0, 9, 2],
        "price": [1.5, np.nan, 2.0, 8.25, 3.0, np.nan, 1.0],
    },
    index=pd.Index([3, 3, 4, 5, 5, 5, 8], name="day"),
)


@pytest.mark.parametrize("how", AGGREGATES)
def test_each_aggregate_of_each_kind_of_column(how):
    for seed, kind in enumerate(kinds_for(how) * 2):
        rng = np.random.default_rng([seed, *how.encode()])
        rows = pick(rng, [0, 1, 30, 400, 400])
        keys = [f"k{i}" for i in range(pick(rng, [1, 1, 2, 3]))]
        table = pd.DataFrame(
            {key: draw_column(rng, pick(rng, KINDS), rows, pick(rng, [2, 9, 300])) for key in keys}
        )
        table["x"] = draw_column(rng, kind, rows, 4 if how == "prod" else pick(rng, [3, 500]))
        grouping = {"sort": rng.random() < 0.7, "dropna": rng.random() < 0.5}
        options = draw_options(rng, how)
        if kind in ("bool", "uint64"):  # with gaps, pandas' dtype for these varies by aggregate
            options.pop("min_count", None)
            options.pop("interpolation", None)

        expected = getattr(table.groupby(keys, **grouping).x, how)(**options)
        if (how, kind) == ("mean", "float32"):  # some of pandas' paths widen it
            expected = expected.astype(kind)
        if how in ("skew", "kurt"):  # pandas keeps the input's dtype where there are no values
            expected = expected.astype("Float64" if kind[0].isupper() else "float64")
        with plait.config.set(draw_settings(rng)):
            groups = dd.from_pandas(table, npartitions=3).groupby(keys, **grouping)
            actual = getattr(groups.x, how)(split_out=pick(rng, [1, 4]), **options).compute()
        assert_same(
            actual.reset_index(),
            expected.reset_index(),
            rtol=tolerance(kind),
            check_exact=False,
            check_categorical=False,  # the width of pandas' codes varies
            obj=f"{how}({kind}, {options}) by {grouping}, seed {seed}",
        )


@pytest.mark.parametrize("how", ["idxmin", "idxmax"])
def test_labels_of_extremes(how):
    for seed, kind in enumerate(kind for kind in KINDS * 2 if not kind.startswith("str")):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"k": draw_column(rng, "int64", 300, pick(rng, [2, 20]))})
        table["x"] = draw_column(rng, kind, 300, pick(rng, [3, 500]))
        table = table.set_axis(
            pick(rng, [table.index, "row with number " + table.index.astype(str)])
        )
        table = table[table.groupby("k").x.transform("count") > 0]
        with plait.config.set(draw_settings(rng)):
            frame = dd.from_pandas(table, npartitions=3, sort=False)
            grouped, whole = plait.compute(frame.groupby("k").x.agg(how), getattr(frame.x, how)())
        assert_same(grouped, table.groupby("k").x.agg(how))
        assert whole == getattr(table.x, how)()


@pytest.mark.parametrize("how", ["corr", "cov"])
def test_pairs_of_columns(how):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        kinds = ["int64", "float64", "float64"]
        table = pd.DataFrame(
            {n: draw_column(rng, kind, 2500, 500) for n, kind in zip("abc", kinds, strict=True)}
        )
        table["k"] = draw_column(rng, "int64", 2500, 3)
        table["b"] += table.a / 4 + rng.random(2500)

        def cases(frame):
            pair = getattr(frame.a, how)(frame.b)
            return getattr(frame, how)(), getattr(frame.groupby("k"), how)(), pair

        with plait.config.set(draw_settings(rng)):
            whole, grouped, pair = plait.compute(*cases(dd.from_pandas(table, npartitions=3)))
        expected = cases(table)
        assert_same(whole, expected[0])
        assert_same(grouped, expected[1])
        assert pair == pytest.approx(expected[2])


def test_lists_keep_the_order_of_the_rows():
    for seed in range(24):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"k": draw_column(rng, "int64", 400, pick(rng, [2, 200]))})
        table["x"] = draw_column(rng, pick(rng, ["int64", "str", "float64"]), 400, 9)
        table = table.dropna()
        with plait.config.set(draw_settings(rng)):
            groups = dd.from_pandas(table, npartitions=3).groupby("k").x
            lists, distinct = plait.compute(groups.agg(list), groups.unique())
        assert lists.to_dict() == table.groupby("k").x.agg(list).to_dict()
        assert_same(distinct.map(list), table.groupby("k").x.unique().map(list))


SHAPES = {
    "quantiles": lambda d: d.groupby("city")[["qty", "price"]].quantile([0.2, 0.9]),
    "quantiles of a series": lambda d: d.groupby(["city", "store"]).qty.quantile([0.5]),
    "describe": lambda d: d.groupby("city")[["qty", "price"]].describe(),
    "describe a series": lambda d: d.groupby("store").price.describe(),
    "function of the index": lambda d: d.groupby(lambda day: day % 2).qty.sum(),
    "largest": lambda d: d.groupby("city").qty.nlargest(2),
    "one group": lambda d: d.groupby("city").get_group("Oslo"),
    "one group of a series": lambda d: d.groupby(["city", "store"]).qty.get_group(("Oslo", 2)),
    "table": lambda d: d.groupby("city").sum(),
    "selected table": lambda d: d.groupby("city")[["price", "store"]].max(),
    "key selected": lambda d: d.groupby("store").store.sum(),
    "numeric only": lambda d: d.groupby("store").mean(numeric_only=True),
    "size": lambda d: d.groupby(["city", "store"]).size(),
    "size as a column": lambda d: d.groupby("city", as_index=False).qty.size(),
    "list": lambda d: d.groupby("city").agg(["min", "count"]),
    "list of a series": lambda d: d.groupby("city").price.agg(["sum", "std", ("n", "size")]),
    "flat dict": lambda d: d.groupby("store").agg({"city": "nunique", "qty": "sum"}),
    "nested dict": lambda d: d.groupby("city").agg({"qty": ["min", "median"], "price": "last"}),
    "named": lambda d: d.groupby("city").agg(n=("qty", "sum"), top=pd.NamedAgg("price", "max")),
    "named series": lambda d: d.groupby("city").price.agg(low="min", n="count"),
    "NumPy function": lambda d: d.groupby("city").price.agg(np.mean),
    "keys as columns": lambda d: d.groupby(["store", "city"], as_index=False).qty.sum(),
    "keys as nested columns": lambda d: d.groupby("city", as_index=False).agg({"qty": ["sum"]}),
    "computed key": lambda d: d.groupby(d.qty % 2).price.sum(),
    "unnamed key": lambda d: d.groupby(d.qty > d.store, as_index=False).price.sum(),
    "column as key": lambda d: d.groupby(d.city).sum(),
    "series by series": lambda d: d.price.groupby([d.store, d.city]).mean(),
    "index name": lambda d: d.groupby(["day", "store"]).qty.sum(),
    "index level": lambda d: d.qty.groupby(level=0).sum(),
    "no rows": lambda d: d[d.qty > 99].groupby("store").price.sum(),
    "only keys": lambda d: d[["store"]].groupby("store").sum(),
    "aligned aggregates": lambda d: d.groupby("city").qty.sum() / d.groupby("city").price.count(),
    "twice": lambda d: d.groupby(["city", "store"]).qty.sum().groupby("store").max(),
    "of a summary": lambda d: (d.qty - d.groupby("city").qty.sum().max()).groupby(d.city).sum(),
}


@pytest.mark.parametrize("case", SHAPES.values(), ids=SHAPES)
def test_shapes_and_labels(case):
    assert_same(case(dd.from_pandas(SALES, npartitions=3)).compute(), case(SALES))


@pytest.mark.parametrize("keys", ["tier", ["tier", "store"], ["city", "tier"]])
@pytest.mark.parametrize("dropna", [True, False])
def test_unobserved_categories(keys, dropna):
    tiers = ["b", "a", "b", None, "a", "a", "b"]
    table = SALES.assign(tier=pd.Categorical(tiers, categories=["b", "unused", "a"]))

    def case(frame):
        groups = frame.groupby(keys, observed=False, dropna=dropna)
        return groups.qty.agg(["sum", "size", "max", "mean", "nunique"])

    assert_same(case(dd.from_pandas(table, npartitions=2)).compute(), case(table))


@pytest.mark.parametrize("sort", [True, False])
def test_as_many_groups_as_rows(sort):
    rng = np.random.default_rng(0)
    ids = rng.integers(0, 10**6, 300_000)
    table = pd.DataFrame({"id": ids * 7919, "name": ids % 1000, "x": rng.random(len(ids))})
    table["name"] = "customer number " + table.name.astype(str)

    def case(frame):
        return frame.groupby(["name", "id"], sort=sort).x.agg(["sum", "first", "size"])

    assert_same(case(dd.from_pandas(table, npartitions=4)).compute(), case(table))


@pytest.mark.parametrize("repeats", [0, 20, 1500])
def test_nearly_every_row_a_group(repeats):
    for seed in range(6):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(
            {kind: draw_column(rng, kind, 2000, 50) for kind in ["str", "Int32", "float64"]}
        )
        table["id"] = rng.permutation(2000)
        table = pd.concat([table, table.sample(repeats, random_state=seed)], ignore_index=True)
        table["x"] = draw_column(rng, "float64", len(table), 500)
        grouping = {"sort": seed % 2 == 0, "dropna": seed % 3 == 0}

        def case(frame, grouping=grouping):
            groups = frame.groupby(["str", "id", "Int32"], **grouping)
            return groups.agg({"x": ["sum", "size", "last", "median"], "float64": "std"})

        with plait.config.set({**draw_settings(rng), "batch-rows": 16}):
            actual = case(dd.from_pandas(table, npartitions=3)).compute()
        assert_same(actual.reset_index(), case(table).reset_index())


@pytest.mark.parametrize("in_runs", [True, False])
def test_variance_is_accurate_far_from_zero_and_after_an_outlier(in_runs):
    rows = 400_000
    keys = np.arange(rows) // (rows // 2) if in_runs else np.arange(rows) % 2
    values = 1e9 + np.random.default_rng(0).normal(size=rows)
    values[0] = 0
    table = pd.DataFrame({"k": keys, "x": values})
    expected = [float(values[keys == k].astype(np.longdouble).var(ddof=1)) for k in (0, 1)]
    actual = dd.from_pandas(table, npartitions=1).groupby("k").x.var().compute()
    np.testing.assert_allclose(actual, expected, rtol=1e-10)


def test_infinities():
    table = pd.DataFrame({"k": [0, 0, 1, 1, 2, 2], "x": [np.inf, 1, np.inf, -np.inf, -np.inf, 2]})
    hows = ["sum", "mean", "std", "min", "max"]
    actual = dd.from_pandas(table, npartitions=2).groupby("k").x.agg(hows).compute()
    assert_same(actual, table.groupby("k").x.agg(hows))


def test_dictionaries_that_change_between_row_groups(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({kind: draw_column(rng, kind, 5000, 40) for kind in ["str", "float64"]})
    table["gaps"] = pd.Series(rng.integers(0, 9, 5000)).mask(rng.random(5000) < 0.1)
    stored = pa.table(
        {**{name: table[name] for name in table}, "gaps": pa.array(table.gaps, pa.int64())}
    )
    pq.write_table(stored, tmp_path / "t.parquet", row_group_size=700)
    frame = dd.read_parquet(tmp_path / "t.parquet")
    for keys in ["str", "gaps", ["str", "gaps"]]:
        spec = {"float64": ["std", "nunique", "max"], "gaps": ["sum", "min"], "str": ["last"]}
        assert_same(frame.groupby(keys).agg(spec).compute(), table.groupby(keys).agg(spec))


def test_decimals_sum_exactly(tmp_path):
    prices = [decimal.Decimal(text) for text in ["9999.99", "-0.10", "9999.99", "0.30"]]
    table = pa.table({"k": [1, 2, 1, 2], "price": pa.array(prices, pa.decimal128(6, 2))})
    pq.write_table(table, tmp_path / "t.parquet")
    frame = dd.read_parquet(tmp_path / "t.parquet")
    result = frame.groupby("k").price.agg(["sum", "min"]).compute()
    assert result.astype(str).to_numpy().tolist() == [["19999.98", "9999.99"], ["0.20", "-0.10"]]
    assert list(frame.groupby("price").size().compute().index) == sorted(set(prices))


@pytest.mark.parametrize("count", [2, 4, -2])
def test_a_sum_of_decimals_past_38_digits_is_refused(count):
    values = [decimal.Decimal(9 * 10**37 * count // abs(count))] * abs(count)
    table = pd.DataFrame({"k": 1, "d": pd.array(values, pd.ArrowDtype(pa.decimal128(38, 0)))})
    frame = dd.from_pandas(table, npartitions=2)
    assert frame.partitions[0].head(1, compute=False).d.sum().compute() == values[0]
    for total in frame.d.sum(), frame.groupby("k").d.sum():
        with pytest.raises(OverflowError, match="38 digits"):
            total.compute()


def test_split_out_sets_the_partitions():
    assert dd.from_pandas(SALES, npartitions=2).groupby("city").sum(split_out=5).npartitions == 5


@pytest.mark.parametrize(
    ("case", "error", "message"),
    [
        (lambda d: d.groupby("town"), KeyError, "no column 'town'"),
        (lambda d: d.groupby([]), ValueError, "at least one key"),
        (lambda d: d.groupby("city")["cost"], KeyError, "no column 'cost'"),
        (lambda d: d.groupby("city").cost, AttributeError, "cost"),
        (lambda d: d.groupby("store").mean(), TypeError, "mean does not apply to city"),
        (lambda d: d.groupby("city").agg("average"), ValueError, "no aggregate 'average'"),
        (lambda d: d.groupby("city").agg({"cost": "sum"}), KeyError, "no column 'cost'"),
        (lambda d: d.groupby("city").qty.quantile(2), ValueError, "from 0 to 1"),
        (lambda d: d.groupby("city").qty.mean(min_count=1), NotImplementedError, "min_count"),
    ],
)
def test_mistakes_are_named(case, error, message):
    with pytest.raises(error, match=message):
        case(dd.from_pandas(SALES, npartitions=1))
