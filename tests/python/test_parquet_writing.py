"""What to_parquet writes is read back by pyarrow, DuckDB, Polars and Plait."""

import datetime as dt
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

import plait
import plait.dataframe as dd


def every_dtype(rows, seed=0):
    rng = np.random.default_rng(seed)
    gaps = rng.random(rows) < 0.2

    def gapped(values, dtype=None):
        return pd.Series(values, dtype=dtype).mask(gaps)

    def integers(dtype):
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, rows, dtype=dtype, endpoint=True)

    times = pd.to_datetime(rng.integers(-(10**15), 2 * 10**15, rows), unit="us").as_unit("us")
    columns = {
        name: integers(name) for name in "int8 int16 int32 int64 uint8 uint32 uint64".split()
    }
    return pd.DataFrame(
        columns
        | {
            "rising": np.arange(rows) * 3 - 5,
            "runs": np.repeat(rng.integers(0, 9, rows), rng.integers(1, 40, rows))[:rows],
            "few": gapped(rng.integers(0, 300, rows), "Int16"),
            "wide": gapped(rng.integers(0, 2**20, rows), "Int64"),
            "flag": rng.random(rows) < 0.5,
            "maybe": gapped(rng.random(rows) < 0.5, "boolean"),
            "real": gapped(rng.normal(size=rows)),
            "single": gapped(rng.normal(size=rows).round(1), "float32"),
            "nullable": gapped(rng.normal(size=rows), "Float64"),
            "word": gapped(rng.choice(["", "Åsa", "a rather long piece of text"], rows), "str"),
            "unique": gapped([f"{n:x}" * (n % 7) for n in rng.integers(0, 2**40, rows)], "str"),
            "tier": pd.Categorical(gapped(rng.choice(["b", "a"], rows)), ["c", "b", "a"], True),
            "naive": gapped(times),
            "nanos": gapped(times.as_unit("ns")),
            "zoned": gapped(times.tz_localize("UTC").tz_convert("Europe/Lisbon")),
            "span": gapped(times - times[0]),
            "month": gapped(times.to_period("M")),
            "nothing": np.full(rows, np.nan),
        }
    )


def written(frame, path, npartitions=1, **options):
    dd.from_pandas(frame, npartitions=npartitions, sort=False).to_parquet(path, **options)
    return path


def check_statistics(file):
    file = pq.ParquetFile(file)
    for number in range(file.num_row_groups):
        group, facts = file.read_row_group(number), file.metadata.row_group(number)
        for position, column in enumerate(group.columns):
            found = facts.column(position).statistics
            assert found.null_count == column.null_count
            if pa.types.is_dictionary(column.type):
                column = column.cast(column.type.value_type)
            plain = pa.types.is_integer, pa.types.is_floating, pa.types.is_large_string
            if any(test(column.type) for test in (*plain, pa.types.is_string, pa.types.is_decimal)):
                values = column.drop_null().to_pylist()
                assert found.has_min_max == bool(values)
                assert not values or (found.min, found.max) == (min(values), max(values))


@pytest.mark.parametrize(
    ("rows", "codec"),
    [(1, None), (9, "gzip"), (130, "brotli"), (3000, "zstd"), (3000, "lz4"), (45_000, "snappy")],
)
def test_every_dtype_reads_back(tmp_path, rows, codec):
    want = every_dtype(rows)
    out = written(want, tmp_path / "out", compression=codec)
    pd.testing.assert_frame_equal(pd.read_parquet(out), want)
    pd.testing.assert_frame_equal(dd.read_parquet(out).compute(), want)
    ours, theirs = out / "part.0.parquet", tmp_path / "pyarrow.parquet"
    want.to_parquet(theirs, compression=codec, index=True)
    check_statistics(ours)
    names = [name for name in want if name not in ("month", "tier")]
    assert pl.read_parquet(ours, columns=names).equals(pl.read_parquet(theirs, columns=names))
    assert not duckdb.sql(f"FROM '{ours}' EXCEPT ALL FROM '{theirs}'").arrow().read_all().num_rows
    assert rows < 1000 or ours.stat().st_size <= theirs.stat().st_size


def test_arrow_types_and_nesting(tmp_path):
    point = pa.struct([("x", pa.int8()), ("tags", pa.list_(pa.string()))])
    want = pa.concat_tables(
        [
            pa.table(
                {
                    "small": pa.array(
                        [Decimal("-1.25"), None, Decimal("7.00")], pa.decimal128(9, 2)
                    ),
                    "large": pa.array([10**19, -(10**20), None], pa.decimal128(22, 0)),
                    "huge": pa.array([-1, 10**37, 0], pa.decimal128(38, 0)),
                    "day": [dt.date(1901, 2, 3), None, dt.date(2024, 2, 29)],
                    "clock": pa.array([dt.time(1, 2, 3), None, dt.time(23)], pa.time32("ms")),
                    "bytes": [b"\xff\x00", None, b""],
                    "half": pa.array(np.array([1.5, -2, 0], "float16")),
                    "null": pa.nulls(3),
                    "lists": [[[1, None], [], None], None, []],
                    "points": pa.array(
                        [[{"x": 1, "tags": ["a", None]}, None], [{"x": None}], None],
                        pa.list_(point),
                    ),
                    "map": pa.array(
                        [[("a", 1), ("b", None)], [], None], pa.map_(pa.utf8(), pa.int64())
                    ),
                }
            )
        ]
        * 50
    )
    pq.write_table(want, tmp_path / "in.parquet")
    with plait.config.set({"batch-rows": 7}):
        dd.read_parquet(tmp_path / "in.parquet").to_parquet(tmp_path / "out", write_index=False)
    got = pq.read_table(tmp_path / "out")
    assert got.to_pylist() == want.to_pylist()
    assert got.schema.types == pq.read_schema(tmp_path / "in.parquet").types
    pq.write_table(want.select(["small", "large", "huge"]), tmp_path / "flat.parquet")
    dd.read_parquet(tmp_path / "flat.parquet").to_parquet(tmp_path / "flat")
    check_statistics(tmp_path / "flat/part.0.parquet")


@pytest.mark.parametrize("threads", [1, 5])
def test_one_partition_is_written_in_order_by_many_threads(tmp_path, threads):
    want = every_dtype(2000)
    with plait.config.set({"batch-rows": 3, "threads": threads}):
        out = written(want, tmp_path / "out", npartitions=2, row_group_size=100)
    assert sorted(path.name for path in out.iterdir()) == ["part.0.parquet", "part.1.parquet"]
    pd.testing.assert_frame_equal(pd.read_parquet(out), want)
    facts = pq.read_metadata(out / "part.0.parquet")
    assert max(facts.row_group(n).num_rows for n in range(facts.num_row_groups)) <= 100


def test_dictionary_that_outgrows_its_limit(tmp_path):
    words = [f"{n // 2:0200}" for n in range(40_000)]
    out = written(pd.DataFrame({"word": words}), tmp_path / "out", write_index=False)
    assert pq.read_table(out)["word"].to_pylist() == words
    check_statistics(out / "part.0.parquet")


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"a": [1, 2]}, pd.Index(["x", "y"], name="a")),
        pd.DataFrame({3: [1, 2], 5: [0.5, 1]}, pd.to_datetime(["2020", "2021"])),
        pd.DataFrame(
            {"v": [1, 2]}, pd.MultiIndex.from_tuples([("a", 1), ("b", 2)], names=["k", None])
        ),
        pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}).iloc[:0],
    ],
)
def test_index_and_labels(tmp_path, frame):
    out = written(frame, tmp_path / "out", npartitions=2)
    pd.testing.assert_frame_equal(pd.read_parquet(out), frame)
    pd.testing.assert_frame_equal(dd.read_parquet(out).compute(), frame)


def test_folders_for_awkward_values(tmp_path):
    keys = ["a/b", "..", "x=y", "50%2F", None, "Åsa b", "line\nbreak", "*"]
    want = pd.DataFrame(
        {"n": range(80), "_key": keys * 10, "year": [2020, 2021, 2022, 2023, 2024] * 16}
    )
    out = written(want, tmp_path / "out", npartitions=3, partition_on=["_key", "year"])
    got = dd.read_parquet(out).compute().sort_index().astype(want.dtypes)
    pd.testing.assert_frame_equal(got, want)
    by_pyarrow = pa.dataset.dataset(out, partitioning="hive").to_table().sort_by("n")
    assert by_pyarrow["_key"].to_pylist() == keys * 10


def test_append(tmp_path):
    want = every_dtype(30)
    out = written(want[:10], tmp_path / "out", npartitions=2)
    written(want[10:20], out, append=True)
    written(want[20:], out, append=True, name_function=lambda n: f"z-{n}.parquet")
    assert (out / "z-3.parquet").exists()
    for wrong, message in [
        (want.drop(columns="real"), "columns differ"),
        (want.astype({"int8": "float64"}), "dtypes differ"),
    ]:
        with pytest.raises(ValueError, match=message):
            written(wrong, out, append=True)
    with pytest.raises(ValueError, match="write_index"):
        written(want, out, append=True, write_index=False)
    with pytest.raises(ValueError, match="partition_on"):
        written(want, out, append=True, partition_on="flag")
    with pytest.raises(OSError, match="exists"):
        written(want, out, append=True, name_function=lambda n: "part.0.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(out), want)


@pytest.mark.parametrize("position", [300, 2900])
def test_late_type_in_a_csv(tmp_path, position):
    lines = [f"{n},{n}" for n in range(3000)]
    lines[position] = "0.5,"
    lines[position + 40] = "1,x"
    (tmp_path / "in.csv").write_text("a,b\n" + "\n".join(lines))
    with plait.config.set({"batch-rows": 4}), pytest.warns(UserWarning, match="not a number"):
        dd.read_csv(tmp_path / "in.csv").to_parquet(tmp_path / "out")
    pd.testing.assert_frame_equal(
        pd.read_parquet(tmp_path / "out"), pd.read_csv(tmp_path / "in.csv")
    )


def test_options(tmp_path):
    frame = dd.from_pandas(pd.DataFrame({"a": [1, 2]}), npartitions=2)
    later = frame.to_parquet(tmp_path / "out", compute=False, custom_metadata={"by": "me"})
    assert not (tmp_path / "out").exists()
    later.compute()
    assert pq.read_schema(tmp_path / "out/part.1.parquet").metadata[b"by"] == b"me"
    for options, message in [
        ({"compression": "lzo"}, "lzo"),
        ({"name_function": lambda n: "same"}, "twice"),
        ({"name_function": lambda n: f"../{n}"}, "inside"),
        ({"partition_on": "b"}, "partition_on"),
        ({"append": True, "overwrite": True}, "both"),
    ]:
        with pytest.raises(ValueError, match=message):
            frame.to_parquet(tmp_path / "bad", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_schema_and_categories(tmp_path):
    table = pd.DataFrame({"n": [1.0, None], "day": pd.to_datetime(["2020-01-02", None]), "s": "x"})
    wanted = {"n": pa.int16(), "day": pa.date32()}
    dd.from_pandas(table, 1).to_parquet(tmp_path, schema=wanted)
    stored = pq.read_table(tmp_path)
    assert {name: stored.schema.field(name).type for name in wanted} == wanted
    assert stored["n"].to_pylist() == [1, None]
    assert dd.read_parquet(tmp_path, categories=["s"]).s.compute().dtype == "category"
    with pytest.raises(ValueError, match="absent"):
        dd.from_pandas(table, 1).to_parquet(tmp_path, schema={"absent": pa.int8()})


def test_a_delayed_write_has_the_frame_as_it_was(tmp_path):
    frame = dd.from_pandas(pd.DataFrame({"a": [1]}))
    later = frame.to_parquet(tmp_path, compute=False, write_index=False)
    frame["a"] = 2
    later.compute()
    assert pd.read_parquet(tmp_path).a.tolist() == [1]
