"""merge, join, isin, merge_asof and concat against pandas, on seeded data."""

import numpy as np
import pandas as pd
import pytest

import plait
import plait.dataframe as dd
from aggregating import draw_column, pick

HOWS = ["inner", "left", "right", "outer", "leftsemi", "leftanti", "left_anti", "right_anti"]
KEYS = "bool int8 int64 uint64 float64 Int32 str string datetime64[s] category".split()


def draw_settings(rng):
    return {
        "batch-rows": pick(rng, [1, 3, 16, 4096]),
        "threads": pick(rng, [1, 3]),
        "optimise": rng.random() < 0.8,
        "exchange-through-bytes": rng.random() < 0.4,
        "colliding-hash": rng.random() < 0.25,
        "isa": pick(rng, ["baseline", "auto"]),
    }


def draw_sides(rng, key_count):
    """Two tables that share the key columns k0..., often with one key in half the rows."""
    rows = [pick(rng, [0, 1, 9, 70, 150]) for _ in range(2)]
    keys = pd.DataFrame(
        {
            f"k{n}": draw_column(rng, pick(rng, KEYS), sum(rows) + 1, pick(rng, [3, 40, 400]))
            for n in range(key_count)
        }
    )
    if rng.random() < 0.3:
        keys = keys.iloc[np.where(rng.random(len(keys)) < 0.5, 0, np.arange(len(keys)))]
    sides = []
    for name, part in zip("ab", [keys[: rows[0]], keys[rows[0] : sum(rows)]], strict=True):
        part = part.drop_duplicates() if rng.random() < 0.4 else part
        part = part.reset_index(drop=True)
        texts = pd.Series([f"the text of row {n}" for n in range(len(part))], dtype="str")
        sides.append(part.assign(**{name: np.arange(len(part)), "text": texts}))
    return sides


def lazy(rng, table):
    return dd.from_pandas(table, npartitions=pick(rng, [1, 2, 5]))


def assert_same_rows(got, want, by=("a", "b")):
    by = [label for label in by if label in want]
    got, want = (each.sort_values(by, ignore_index=True) for each in (got, want))
    pd.testing.assert_frame_equal(got, want, check_dtype=len(want) > 0)


def pandas_merge(left, right, on, how, **options):
    if how in ("leftsemi", "leftanti"):
        found = left.merge(right[on].drop_duplicates(), on=on).a
        return left[left.a.isin(found) == (how == "leftsemi")]
    if how.endswith("_anti"):  # pandas' own loses dtypes
        side = how.removesuffix("_anti")
        merged = left.merge(right, on=on, how=side, indicator=True)
        kept = merged[merged._merge != "both"]
        return kept if options.get("indicator") else kept.drop(columns="_merge")
    return left.merge(right, on=on, how=how, **options)


@pytest.mark.parametrize("how", HOWS)
def test_merge_on_columns(how):
    for seed in range(40):
        rng = np.random.default_rng([seed, HOWS.index(how)])
        left, right = draw_sides(rng, pick(rng, [1, 1, 2, 3]))
        on = [label for label in left if label.startswith("k")]
        options = {"indicator": True} if how in HOWS[:4] and rng.random() < 0.3 else {}
        with plait.config.set(draw_settings(rng)):
            merged = lazy(rng, left).merge(lazy(rng, right), on=on, how=how, **options)
            assert_same_rows(merged.compute(), pandas_merge(left, right, on, how, **options))


CONDITIONS = [
    "a % 3 == 0",
    "b > 20",
    "b != 4",
    "k < 12",
    "a > b",
    "(a < 30 and b > 40) or (a > 60 and b < 9)",
    "(k < 5 and a < 50) or b == 7",
    "not (b > 10)",
    "k > 3 and a > 5 and b > 5",
]


@pytest.mark.parametrize("how", HOWS[:4])
@pytest.mark.parametrize("condition", CONDITIONS)
def test_filters_after_a_merge(how, condition):
    rng = np.random.default_rng([HOWS.index(how), CONDITIONS.index(condition)])
    left = pd.DataFrame({"k": rng.integers(0, 60, 90), "a": np.arange(90)})
    right = pd.DataFrame({"k": rng.integers(-9, 50, 70), "b": np.arange(70)})
    with plait.config.set({**draw_settings(rng), "optimise": True}):
        got = lazy(rng, left).merge(lazy(rng, right), how=how).query(condition).compute()
    want = left.merge(right, how=how).query(condition)
    assert_same_rows(got.astype(float), want.astype(float))


@pytest.mark.parametrize("how", HOWS[:4])
def test_join_on_the_index_keeps_pandas_order(how):
    for seed in range(30):
        rng = np.random.default_rng([seed, HOWS.index(how)])
        kind = pick(rng, ["int64", "str", "datetime64[s]"])
        labels = draw_column(rng, kind, 130, pick(rng, [30, 300])).dropna()
        left, right = (
            pd.DataFrame({name: np.arange(len(part))}, pd.Index(part, name="k"))
            for name, part in [("a", labels[::2]), ("b", labels[1::2][::-1])]
        )
        want = left.join(right, how=how)
        if how == "inner":  # pandas' order depends on which index has repeats
            want = want.sort_values(["a", "b"])
        with plait.config.set(draw_settings(rng)):
            got = lazy_unsorted(left).join(lazy_unsorted(right), how=how).compute()
        pd.testing.assert_frame_equal(got, want)


def lazy_unsorted(table):
    return dd.from_pandas(table, npartitions=3, sort=False)


def test_isin_a_lazy_series():
    for seed in range(60):
        rng = np.random.default_rng(seed)
        left, right = draw_sides(rng, 1)
        want = left.a.isin(left.merge(right[["k0"]]).a)
        with plait.config.set(draw_settings(rng)):
            table = lazy(rng, left)
            found = table.k0.isin(lazy(rng, right).k0)
            assert found.compute().tolist() == want.tolist()
            for got, mask in [
                (table[found], want),
                (table[~found & (table.a > 2)], ~want & (left.a > 2)),
            ]:
                pd.testing.assert_frame_equal(got.compute(), left[mask], check_index_type=False)


def test_trees_of_inner_joins_are_reordered_safely():
    """Random shapes: stars, chains, cycles, the same table twice, and filters in between."""
    for seed in range(120):
        rng = np.random.default_rng(seed)
        parts = []
        for n in range(pick(rng, [3, 4, 6])):
            rows = pick(rng, [12, 25, 60])
            columns = {f"{name}{n}": rng.integers(0, 25, rows) for name in "xy"}
            table = pd.DataFrame({**columns, f"id{n}": np.arange(rows)})
            parts.append((table, lazy(rng, table)))
        while len(parts) > 1:
            left, right = (parts.pop(rng.integers(len(parts))) for _ in range(2))
            count = 1 + (rng.random() < 0.15)
            on = {
                name: [str(label) for label in rng.choice(side[0].columns, count, replace=False)]
                for name, side in [("left_on", left), ("right_on", right)]
            }
            how = "left" if rng.random() < 0.1 else "inner"
            merged = [a.merge(b, how=how, **on) for a, b in zip(left, right, strict=True)]
            if rng.random() < 0.4:
                one, other = rng.choice(merged[0].columns, 2)
                condition = pick(rng, [f"{one} > 4", f"{one} + 9 > {other}"])
                merged = [each.query(condition) for each in merged]
            parts.append(merged)
        want, frame = parts[0]
        with plait.config.set({**draw_settings(rng), "optimise": True}):
            got = frame.compute()
        assert_same_rows(got.astype(float), want.astype(float), by=want.columns)


LEFT = pd.DataFrame({"k": [3, 1, 2, 3], "v": [1.5, 2.5, 3.5, 4.5]}, index=[10, 20, 30, 40])
RIGHT = pd.DataFrame({"k": [3, 4, 2], "j": [20, 50, 10], "v": ["x", "y", "z"]}, index=[2, 3, 7])


@pytest.mark.parametrize("how", HOWS[:4])
@pytest.mark.parametrize(
    ("left", "right", "options"),
    [
        (LEFT, RIGHT, {"on": "k", "suffixes": (None, "_r"), "indicator": "from"}),
        (LEFT, RIGHT, {"left_on": "k", "right_on": "j"}),
        (LEFT, RIGHT[["j"]], {"left_on": "k", "right_index": True}),
        (LEFT, RIGHT[["k", "j"]], {"left_on": "k", "right_index": True}),
        (LEFT[["v"]], RIGHT, {"left_index": True, "right_on": "j"}),
        (LEFT.set_index("k"), RIGHT.set_index("k"), {"on": "k"}),
        (LEFT.set_index("k"), RIGHT, {"on": "k"}),
        (LEFT, RIGHT.set_index("k"), {"on": "k"}),
        (LEFT, RIGHT.set_index("k").j, {"on": "k", "validate": "m:1"}),
        (LEFT.astype({"k": "float64"}), RIGHT, {"on": "k"}),
        (LEFT, RIGHT.astype({"k": "int32"}), {"on": "k"}),
        (LEFT.astype({"k": "Int64"}), RIGHT, {"on": "k"}),
        (
            *(each.astype({"k": "str"}).astype({"k": "category"}) for each in (LEFT, RIGHT)),
            {"on": "k"},
        ),
        (
            LEFT.set_index(["k", "v"]),
            RIGHT.set_index("k")[["j"]],
            {"left_index": True, "right_index": True},
        ),
    ],
)
def test_labels_index_and_key_types(left, right, options, how):
    if "right_index" in options and left.index.nlevels > 1 and how in ("right", "outer"):
        right = right.loc[[3, 2]]
    want = left.merge(right, how=how, **options)
    got = dd.merge(lazy_unsorted(left), right, how=how, **options).compute()
    keeps_index = not isinstance(want.index, pd.RangeIndex) or "right_index" in options
    got, want = (each.reset_index(drop=not keeps_index) for each in (got, want))
    assert_same_rows(got, want, by=want.columns)


def test_sort_cross_and_huge_integers():
    want = LEFT.merge(RIGHT, on="k", how="outer", sort=True)
    pd.testing.assert_frame_equal(dd.merge(LEFT, RIGHT, "outer", "k", sort=True).compute(), want)
    for through_bytes in (False, True):
        with plait.config.set({"exchange-through-bytes": through_bytes, "batch-rows": 1}):
            got = dd.merge(LEFT, RIGHT, how="cross")
            assert_same_rows(got.compute(), LEFT.merge(RIGHT, how="cross"), by=["v_x", "j"])
            assert len(got) == 12
    signed = pd.DataFrame({"k": [2**62 + 1, 2**62, -1]})
    unsigned = pd.DataFrame({"k": np.array([2**62, 2**64 - 1], "uint64")})
    assert dd.merge(signed, unsigned).compute().k.tolist() == [2**62]


@pytest.mark.parametrize(
    ("error", "text", "options"),
    [
        (KeyError, "nope", {"on": "nope"}),
        (ValueError, "float64.*str", {"on": "v"}),
        (ValueError, "2 keys", {"left_on": ["k", "v"], "right_on": "k"}),
        (ValueError, "right_on", {"left_on": "k"}),
        (ValueError, "no suffix", {"on": "k", "suffixes": ("", "")}),
        (ValueError, "sideways", {"on": "k", "how": "sideways"}),
        (pd.errors.MergeError, "left dataset: 3 repeats", {"on": "k", "validate": "1:1"}),
    ],
)
def test_bad_arguments_are_named(error, text, options):
    with pytest.raises(error, match=text):
        dd.merge(LEFT, RIGHT, **options)


def test_a_condition_that_can_fail_never_sees_dropped_rows():
    codes = dd.from_pandas(pd.DataFrame({"k": [1, 2, 3], "code": ["7", "n/a", "9"]}), npartitions=1)
    merged = codes.merge(pd.DataFrame({"k": [1, 3]}))
    assert merged[merged.code.astype("int64") > 8].k.compute().tolist() == [3]


def test_keys_and_conditions_reach_the_scan(tmp_path):
    rng = np.random.default_rng(0)
    sales = pd.DataFrame({"k": np.arange(30_000) // 3, "a": np.arange(30_000)})
    sales["name"] = "item number " + sales.k.astype(str)
    sales.loc[rng.random(len(sales)) < 0.01, "name"] = None
    sales.to_parquet(tmp_path / "sales.parquet", row_group_size=2000, write_page_index=True)
    table = dd.read_parquet(tmp_path / "sales.parquet")
    wanted = pd.DataFrame(
        {"k": [5, 7777, 10**12], "name": ["item number 9", None, "x"], "b": [0, 1, 2]}
    )
    for on, other in [("k", wanted), ("k", wanted[:2]), ("name", wanted)]:
        merged = table.merge(other[[on, "b"]], on=on).query("a != 16").reset_index(drop=True)
        scan = next(line for line in merged.explain().splitlines() if "scan parquet" in line)
        assert "may_join" in scan
        assert "a != 16" in scan
        assert_same_rows(merged.compute(), sales.merge(other[[on, "b"]], on=on).query("a != 16"))
    sums = table.groupby("k").a.sum().reset_index().merge(wanted[["k"]])
    assert "may_join" in next(
        line for line in sums.explain().splitlines() if "scan parquet" in line
    )
    assert sorted(sums.a.compute()) == [48, 69996]


@pytest.mark.parametrize("how", ["inner", "outer", "ordered"])
def test_sides_larger_than_memory(tmp_path, how):
    rng = np.random.default_rng(1)
    rows = 400_000
    skewed = np.where(rng.random(rows) < 0.5, 7, rng.integers(0, 2 * rows, rows))
    left = pd.DataFrame({"k": rng.permutation(rows), "a": np.arange(rows)})
    right = pd.DataFrame({"k": skewed, "b": np.arange(rows), **{f"c{n}": n for n in range(8)}})
    left.to_parquet(tmp_path / "left.parquet", row_group_size=10_000)
    right.to_parquet(tmp_path / "right.parquet", row_group_size=10_000)
    tables = [dd.read_parquet(tmp_path / f"{name}.parquet") for name in ("left", "right")]
    with plait.config.set({"memory-limit": "24MB", "threads": 2}):
        if how == "ordered":
            got = tables[0][tables[0].k.isin(tables[1].k)].a.head(1000)
            assert got.tolist() == left[left.k.isin(right.k)].a.head(1000).tolist()
            return
        merged = tables[0].merge(tables[1], on="k", how=how)
        got = merged.assign(both=merged.a * merged.b).sum().compute()
    want = left.merge(right, on="k", how=how)
    pd.testing.assert_series_equal(got, want.assign(both=want.a * want.b).sum(), check_dtype=False)


def test_long_chains_of_merges():
    table = frame = dd.from_pandas(pd.DataFrame({"k": range(5), "total": 0}), npartitions=2)
    ones = table.assign(one=1)[["k", "one"]]
    for n in range(300):
        frame = frame.merge(ones, on="k", how="inner" if n % 50 else "left")
        frame = frame.assign(total=frame.total + frame.one)[["k", "total"]]
    assert frame.total.compute().tolist() == [300] * 5


@pytest.mark.parametrize("direction", ["backward", "forward", "nearest"])
def test_merge_asof(direction):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        kind = pick(rng, ["int64", "float64", "datetime64[s]"])
        left, right = (
            pd.DataFrame(
                {
                    "t": np.sort(rng.integers(-50, 200, rows)).astype(kind),
                    "g": pd.array(rng.choice(["p", "q", "r"], rows), "str"),
                    name: np.arange(rows),
                }
            )
            for name, rows in [("a", 80), ("b", pick(rng, [0, 1, 30, 300]))]
        )
        options = {"direction": direction, "allow_exact_matches": bool(rng.random() < 0.6)}
        if rng.random() < 0.5:
            options["by"] = "g"
        if rng.random() < 0.5:
            options["tolerance"] = pd.Timedelta(4, "s") if kind.endswith("]") else 4
        place = pick(rng, ["columns", "indexes", "right index"])
        if place != "columns":
            right, options["right_index"] = right.set_index("t"), True
        if place == "indexes":
            left, options["left_index"] = left.set_index("t"), True
        else:
            options["on" if place == "columns" else "left_on"] = "t"
        with plait.config.set(draw_settings(rng)):
            got = dd.merge_asof(lazy(rng, left), lazy(rng, right), **options).compute()
        pd.testing.assert_frame_equal(got, pd.merge_asof(left, right, **options))
    with pytest.raises(ValueError, match="right keys must be sorted"):
        dd.merge_asof(RIGHT.sort_values("k"), LEFT, on="k").compute()


CATEGORIES = [
    pd.Series(["x", "y"], dtype=pd.CategoricalDtype(each))
    for each in (["x", "y"], ["y", "x"], ["x", "y", "z"])
]


@pytest.mark.parametrize(
    ("parts", "options"),
    [
        ([LEFT, LEFT, LEFT[:0]], {}),
        ([LEFT, RIGHT[["j", "k"]]], {}),
        ([LEFT, RIGHT[["j", "k"]]], {"sort": True, "ignore_index": True}),
        ([LEFT, RIGHT[["j", "k"]]], {"join": "inner", "keys": ["one", "two"]}),
        ([LEFT.k, LEFT.v], {}),
        ([LEFT, LEFT.k], {}),
        ([LEFT, RIGHT.set_index("v", drop=False)], {}),
        (CATEGORIES[:2], {}),
        (CATEGORIES, {}),
        ([LEFT, LEFT.v * 2], {"axis": 1}),
        ([LEFT.set_index("v"), LEFT.set_index("v")[::-1][:2]], {"axis": 1}),
        ([LEFT.set_index("k"), LEFT.set_index("k")], {"axis": 1, "keys": ["one", "two"]}),
        ([RIGHT.set_index("j"), LEFT, LEFT.k.rename(None)], {"axis": 1}),
        ([RIGHT.set_index("j"), LEFT], {"axis": 1, "join": "inner"}),
        ([RIGHT.set_index("j"), LEFT], {"axis": "columns", "sort": True}),
    ],
)
def test_concat(parts, options):
    want = pd.concat(parts, **options)
    for through_bytes in (False, True):
        with plait.config.set({"exchange-through-bytes": through_bytes, "batch-rows": 2}):
            got = dd.concat([lazy_unsorted(part) for part in parts], **options).compute()
        (pd.testing.assert_frame_equal if want.ndim == 2 else pd.testing.assert_series_equal)(
            got, want
        )


def test_conditions_pass_through_concat():
    parts = [LEFT, RIGHT[["j", "k"]]]
    got = dd.concat(parts).query("j > 15 or k == 1")
    assert got.explain().startswith("concat")
    pd.testing.assert_frame_equal(got.compute(), pd.concat(parts).query("j > 15 or k == 1"))


def test_a_filter_keeps_the_labels_that_the_merge_gave():
    rng = np.random.default_rng(3)
    left = pd.DataFrame({"k": rng.integers(0, 30, 200), "a": pd.array(range(200), "Int64")})
    left.loc[::7, "a"] = None
    right = pd.DataFrame({"k": range(20), "b": rng.random(20)})
    with plait.config.set({"batch-rows": 3}):
        merged = dd.from_pandas(left, npartitions=4).merge(right, how="left")
        got, want = (
            each[(each.a % 3 != 0) & (each.b > each.b.mean())]
            for each in (merged, left.merge(right, how="left"))
        )
        pd.testing.assert_frame_equal(got.compute(), want)
        pd.testing.assert_frame_equal(got.head(4), want.head(4))


def test_concat_keeps_divisions_that_follow_each_other():
    early, late = dd.from_pandas(RIGHT[["k"]], npartitions=1), dd.from_pandas(LEFT, npartitions=2)
    assert dd.concat([early, late]).divisions == (2, 10, 30, 40)
    assert not dd.concat([late, early]).known_divisions
    want = pd.concat([RIGHT[["k"]], LEFT]).loc[3:20]
    pd.testing.assert_frame_equal(dd.concat([early, late]).loc[3:20].compute(), want)


def test_a_repeated_label_is_refused_when_its_rows_fall_in_different_blocks():
    wide = dd.from_pandas(pd.Series(["x" * 300, "y" * 300], index=[1, 1]), npartitions=1)
    frame = dd.from_pandas(pd.DataFrame({"a": "z" * 900}, index=[0, 1, 2]), npartitions=1)
    with (
        plait.config.set({"exchange-through-bytes": True, "batch-rows": 1}),
        pytest.raises(ValueError, match="duplicate labels"),
    ):
        frame.assign(b=wide).compute()
