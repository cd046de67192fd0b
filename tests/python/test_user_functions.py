import threading

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import plait
import plait.dataframe as dd

ROWS = 50
DATA = pd.DataFrame(
    {
        "n": np.arange(ROWS),
        "x": np.random.default_rng(1).random(ROWS),
        "word": [["ab", "c d", "efg"][n % 3] for n in range(ROWS)],
    },
    index=pd.date_range("2024-01-01", periods=ROWS, freq="7h").repeat(2)[:ROWS].rename("at"),
)


@pytest.fixture
def frame():
    with plait.config.set({"batch-rows": 4}):
        yield dd.from_pandas(DATA, 6)


def counting(function):
    def counted(part, *args, **kwargs):
        counted.rows.append(len(part))
        return function(part, *args, **kwargs)

    counted.rows = []
    return counted


@pytest.mark.parametrize("meta", [None, ("x", "f8")])
def test_another_index_is_taken_from_the_results(frame, meta):
    totals = counting(lambda part: part.groupby(["word", part.n % 2]).x.sum())
    got = frame.map_partitions(totals, meta=meta).compute().groupby(level=[0, 1]).sum()
    assert_series_equal(got, DATA.groupby(["word", DATA.n % 2]).x.sum())
    assert sum(totals.rows) == ROWS


def test_chained_functions_see_each_row_once(frame):
    first, second = counting(lambda p: p[p.n > 12]), counting(lambda p: p.n * 2)
    seen = []
    lazy = frame.map_partitions(first).map_partitions(second).apply(lambda n: seen.append(n) or n)
    assert_series_equal(lazy.compute(), DATA.n[13:] * 2)
    assert (sum(first.rows), sum(second.rows), len(seen)) == (ROWS, ROWS - 13, ROWS - 13)
    lazy.compute()
    assert len(seen) == 2 * (ROWS - 13)


@pytest.mark.parametrize("first_rows", [0, 13], ids=["whole", "filtered at the end"])
@pytest.mark.parametrize("method", ["map_partitions", "_map_rows"])
def test_a_long_chain_runs_each_function_once(frame, method, first_rows):
    steps = [counting(lambda p: p) for _ in range(110)]
    lazy = frame.n
    for step in steps:
        lazy = getattr(lazy, method)(step)
    assert {len(step.rows) for step in steps} == {1}
    lazy = lazy[lazy >= first_rows].map_partitions(lambda p: p + 1)
    assert_series_equal(lazy.compute(), DATA.n[first_rows:] + 1)
    assert first_rows or {sum(step.rows) for step in steps} == {ROWS}


def test_element_functions_assign_by_position(frame):
    def extend(d):
        d = d[d.n != 7]
        return d.assign(size=d.word.map(len), both=d.apply(lambda r: r.word * (r.n % 2), axis=1))

    assert_frame_equal(extend(frame).compute(), extend(DATA))
    assert "python" in extend(frame).explain() and "join" not in extend(frame).explain()


def test_two_functions_in_two_results_run_once_each(frame):
    seen = []
    a, b = (frame.n.apply(lambda n: seen.append(n) or n, meta=("n", "i8")) for _ in range(2))
    plait.compute(a - b, b - a)
    assert len(seen) == 2 * ROWS


def test_a_partitions_result_can_be_assigned(frame):
    got = frame.assign(y=frame.map_partitions(lambda part: part.x * part.n))
    assert_frame_equal(got.compute(), DATA.assign(y=DATA.x * DATA.n))


@pytest.mark.parametrize(
    "function",
    [
        str,
        lambda n: n * 0.5,
        lambda n: {"n": n},
        lambda n: str(n) if n < 40 else {n},
        lambda n: [n],
    ],
)
def test_object_in_meta_stands_for_whatever_comes(frame, function):
    got = frame.n.apply(function, meta=("n", object)).compute()
    assert [list(v) if isinstance(v, np.ndarray) else v for v in got] == list(
        DATA.n.apply(function)
    )


def test_results_are_cast_only_without_loss(frame):
    gaps = frame.n.map(lambda n: n if n < 30 else None)
    assert_series_equal(gaps.compute(), DATA.n.where(DATA.n < 30))
    assert frame.n.apply(int, meta=("n", "f8")).compute().dtype == "f8"
    with pytest.raises(ValueError, match=r"(?s)int64 cannot hold.*expected.*int64.*found.*float64"):
        frame.n.map(lambda n: n if n < 30 else n + 0.5).compute()
    with pytest.raises(ValueError, match="lacks the column 'word'"):
        frame.map_partitions(lambda part: part[["n", "x"]], meta=frame).compute()
    assert_frame_equal(frame.map_partitions(lambda p: p.iloc[:, ::-1], meta=DATA).compute(), DATA)


def test_arguments_of_every_kind(frame):
    def combine(part, other, extras, top, partition_info=None):
        assert partition_info["division"] == part.index[0]
        return part.n + other + extras["shift"] + len(extras["table"]) + top

    extras = {"shift": plait.delayed(abs)(-3), "table": dd.from_pandas(DATA[:2], 1)}
    got = dd.map_partitions(combine, frame, frame.x, extras, top=frame.n.max()).compute()
    assert_series_equal(got, DATA.n + DATA.x + 5 + (ROWS - 1))


def test_frames_with_other_divisions_are_lined_up(frame):
    got = dd.map_partitions(lambda a, b: a + b, frame.n, dd.from_pandas(DATA.n, 4)).compute()
    assert_series_equal(got, DATA.n * 2)


@pytest.mark.parametrize(
    "before, after, function",
    [
        (2, 0, lambda s: s.diff(2)),
        (20, 11, lambda s: s.shift(20) + s.shift(-11)),
        (pd.Timedelta("3D"), 0, lambda s: s.rolling("3D").sum()),
    ],
)
def test_overlaps_reach_across_partitions(frame, before, after, function):
    keep = lambda d: d[(d.n < 10) | (d.n > 30)].x  # noqa: E731
    lazy = keep(frame).map_overlap(function, before, after)
    assert_series_equal(lazy.compute(), function(keep(DATA)))
    assert lazy.divisions == frame.divisions


def test_an_overlap_must_keep_the_rows(frame):
    with pytest.raises(ValueError, match="must give"):
        frame.x.map_overlap(lambda s: s[1:], 1, 0)


def test_reduction(frame):
    assert (frame.n.reduction(np.sum) + 1).compute() == DATA.n.sum() + 1
    assert frame.n.reduction(len, np.sum, meta=int).compute() == ROWS
    got = frame[["n", "x"]].reduction(lambda p: p.max(), lambda p: p.max()).compute()
    assert_series_equal(got, DATA[["n", "x"]].max())


def test_no_rows_at_all(frame):
    none = frame[frame.n < 0]
    assert_frame_equal(
        none.map_partitions(lambda p: p.assign(y=1.0)).compute(), DATA[:0].assign(y=1.0)
    )
    assert none.n.apply(abs).compute().empty


def test_exceptions_and_ctrl_c_pass_through(frame):
    def fail(part, kind):
        raise kind("stop", len(part))

    for kind in (LookupError, KeyboardInterrupt):
        with pytest.raises(kind) as caught:
            frame.map_partitions(fail, kind, meta=frame).x.sum().compute()
        assert caught.value.args[0] == "stop" and caught.traceback[-1].name == "fail"


def test_functions_overlap_up_to_num_workers():
    meeting = threading.Barrier(5, timeout=30)
    lazy = dd.from_pandas(DATA[::2], 5).map_partitions(lambda _: meeting.wait(), meta=int)
    assert sorted(lazy.compute(num_workers=5)) == list(range(5))


def test_delayed_partitions_share_what_precedes_them(frame):
    function = counting(lambda part: part)
    ordered = frame.map_partitions(function, meta=frame).sort_values("x")
    assert_frame_equal(pd.concat(plait.compute(*ordered.to_delayed())), DATA.sort_values("x"))
    assert sum(function.rows) == ROWS


def test_from_map_and_from_delayed():
    parts = [DATA[:20], DATA[20:20], DATA[20:]]
    assert_frame_equal(dd.from_map(parts.__getitem__, range(3)).compute(), DATA)
    known = dd.from_delayed([plait.delayed(parts[0]), plait.delayed(parts[2])], divisions="sorted")
    assert known.divisions == tuple(DATA.index[[0, 20, -1]])
    assert_frame_equal(known.loc["2024-01-05":].compute(), DATA.loc["2024-01-05":])


def test_persist_keeps_partitions_and_spills():
    data = pd.DataFrame({"k": np.arange(1000)[::-1]})
    wide = dd.from_map(lambda n: pd.DataFrame({"v": np.full(250_000, n)}), range(40))
    with plait.config.set({"memory-limit": "48MB"}):
        assert wide.persist().v.sum().compute() == 250_000 * sum(range(40))
    lazy = dd.from_pandas(data, 3).set_index("k")
    assert lazy.persist().divisions == lazy.divisions
    assert_frame_equal(lazy.persist().compute(), data.set_index("k").sort_index())


@pytest.mark.parametrize("meta", [None, ("x", "category")])
def test_categories(frame, meta):
    bins = frame.x.map_partitions(pd.cut, [0.1, 0.5, 1], meta=meta).compute()
    assert bins.dtype == "category"
    assert list(bins.astype(str)) == list(pd.cut(DATA.x, [0.1, 0.5, 1]).astype(str))
    own = frame.n.map_partitions(lambda part: part.astype("category"), meta=meta)
    assert own.compute().tolist() == list(range(ROWS))


@pytest.mark.parametrize("gap, value", [(None, 1.5), (np.nan, "text"), (None, "text")])
def test_a_column_that_starts_without_values(frame, gap, value):
    def late(n):
        return value if n > 20 else gap

    assert_series_equal(frame.n.map(late).compute(), DATA.n.map(late))


def test_columns_named_like_attributes_are_only_columns():
    names = "name dtype dims chunks npartitions compute submit func ordered array".split()
    rows = pd.DataFrame(dict.fromkeys(names, range(6)))
    table = dd.from_pandas(rows, npartitions=2)
    doubled = table.map_partitions(lambda part, other: part + other, table, meta=rows[:0])
    pd.testing.assert_frame_equal(doubled.compute(), rows * 2)
    pd.testing.assert_frame_equal((np.abs(table) + rows).compute(), rows * 2)
    pd.testing.assert_frame_equal(dd.from_map(lambda _: rows, [0], meta=rows[:0]).compute(), rows)
