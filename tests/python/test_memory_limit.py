"""The memory limit: its default, the resident bound, what is refused, and where rows spill."""

import os
import re
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import plait
import plait.array as da
import plait.dataframe as dd
from processes import in_child, open_files, status_bytes

ROWS = 200_000


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    rng = np.random.default_rng(0)
    ids = rng.integers(0, ROWS, ROWS)
    table = pd.DataFrame(
        {
            "id": ids,
            "hot": np.where(rng.random(ROWS) < 0.5, np.nan, ids // 3),
            "few": rng.integers(0, 40, ROWS),
            "name": "a customer with a long name " + pd.Series(ids).astype(str),
        }
    )
    path = tmp_path_factory.mktemp("limit") / "table.parquet"
    table.to_parquet(path, row_group_size=5000)
    return table, path


CASES = {
    "ranks": lambda d: d.few.rank(),
    "ranks of text": lambda d: d.name.rank(method="dense", ascending=False, pct=True),
    "ranks with gaps": lambda d: d.hot.rank(method="max", pct=True),
    "ranks of gaps": lambda d: d.hot.rank(method="min", na_option="top"),
    "ranks in order": lambda d: d.hot.rank(method="first", na_option="bottom"),
    "ranks in a huge group": lambda d: d.groupby("hot", dropna=False).few.rank(),
    "transform": lambda d: d.groupby(["name", "hot"]).id.transform("mean") - d.few,
    "sort": lambda d: d.sort_values(["hot", "name"], kind="stable").id,
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_answers_when_rows_do_not_fit(stored, case):
    table, path = stored
    with plait.config.set({"memory-limit": "12MB", "threads": 2}):
        actual = case(dd.read_parquet(path)).compute()
    pd.testing.assert_series_equal(actual, case(table))


def test_long_text_is_written_a_little_at_a_time(tmp_path):
    texts = pd.DataFrame({"text": [f"{n}{'abc' * 5000}" for n in range(2000)]})
    with plait.config.set({"memory-limit": "80MB", "threads": 2}):
        dd.from_pandas(texts, npartitions=1).to_parquet(tmp_path / "out")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), texts)


def test_many_folders_get_few_row_groups(stored, tmp_path):
    table, path = stored
    with plait.config.set({"memory-limit": "24MB", "threads": 1}):
        dd.read_parquet(path).to_parquet(tmp_path / "out", partition_on="few")
    for few, rows in table.groupby("few"):
        (file,) = (tmp_path / "out" / f"few={few}").iterdir()
        assert pq.read_metadata(file).num_row_groups <= 3
        assert pq.read_table(file, columns=["id"])["id"].to_pylist() == rows.id.tolist()


def test_row_groups_that_wait_count_with_their_dictionaries(tmp_path):
    rows = np.arange(1_500_000)
    table = pd.DataFrame({f"x{i}": (rows * 7919 + i) % 3001 / 7 for i in range(3)})
    table.assign(shop=rows % 300).to_parquet(tmp_path / "in.parquet", row_group_size=50_000)
    with plait.config.set({"memory-limit": "24MB", "threads": 2}):
        dd.read_parquet(tmp_path / "in.parquet").to_parquet(tmp_path / "out", partition_on="shop")
    (file,) = (tmp_path / "out" / "shop=7").iterdir()
    assert pq.read_table(file, columns=["x1"])["x1"].to_pylist() == table.x1[7::300].tolist()


def forget_peak():
    """Gives the bytes that are resident now."""
    Path("/proc/self/clear_refs").write_text("5")
    return status_bytes("VmRSS")


def generated(rows):
    numbers = da.random.default_rng(0).integers(0, rows, (rows, 8), chunks=(100_000, 8))
    return dd.from_dask_array(numbers, columns=list("abcdefgh"))


@pytest.mark.parametrize(
    "query",
    [
        lambda d: d.sort_values("a").cummax().sum(),
        lambda d: d.merge(d, left_on="a", right_on="b").sum(),
        lambda d: d.groupby(["a", "b"]).max().sum(),
    ],
    ids=["sort", "join", "group"],
)
def test_resident_memory_stays_within_the_limit(query):
    limit = 64_000_000

    def growth():
        plait.config.set({"memory-limit": limit, "threads": 2})
        query(generated(1000)).compute()
        idle = forget_peak()
        assert (query(generated(3_000_000)).compute() > 0).all()
        return status_bytes("VmHWM") - idle

    assert in_child(growth) <= 1.25 * limit


def test_the_mean_over_time_of_52_gib_takes_under_500_mb():
    def mean_and_peak():
        plait.config.set({"threads": 2})
        idle = forget_peak()
        days = da.arange(365, dtype="f4", chunks=1).reshape(365, 1, 1, 1)
        mean = (days + da.ones((37, 721, 1440), dtype="f4")).mean(axis=0).compute()
        return mean.min(), mean.max(), status_bytes("VmHWM") - idle

    least, most, peak = in_child(mean_and_peak)
    assert least == most == 183 and peak < 400_000_000


def test_persisted_rows_make_way_for_work():
    with plait.config.set({"memory-limit": "40MB", "threads": 2}):
        kept = generated(250_000).persist()
        before = kept.sum().compute()
        assert da.ones(3_500_000).compute().sum() == 3_500_000
        pd.testing.assert_series_equal(kept.sum().compute(), before)


@pytest.mark.parametrize(
    ("lazy", "megabytes"), [(lambda: generated(4_000_000), 256), (lambda: da.ones(10**12), 8e6)]
)
def test_a_result_that_cannot_fit_is_refused_with_its_size(lazy, megabytes):
    with plait.config.set({"memory-limit": "30MB"}):
        with pytest.raises(MemoryError, match="memory-limit") as refusal:
            lazy().compute()
        assert len(generated(1000).compute()) == 1000
    size = float(re.findall(r"([\d.]+) MB", str(refusal.value))[0])
    assert size == pytest.approx(megabytes, rel=0.3)


def test_spill_files_are_private_and_have_no_name(tmp_path):
    with plait.config.set({"temporary-directory": str(tmp_path), "always-spill": True}):
        kept = generated(1000).persist()
        files = [link for link, target in open_files().items() if target.startswith(str(tmp_path))]
        assert files and not list(tmp_path.iterdir())
        for link in files:
            assert (stat.S_IMODE(link.stat().st_mode), link.stat().st_nlink) == (0o600, 0)
            assert not os.get_inheritable(int(link.name))
        del kept
    assert not any(target.startswith(str(tmp_path)) for target in open_files().values())


def test_a_missing_temporary_directory_is_named(tmp_path):
    settings = {"temporary-directory": str(tmp_path / "absent"), "always-spill": True}
    with plait.config.set(settings), pytest.raises(OSError, match="absent"):
        generated(1000).persist()
