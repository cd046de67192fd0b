"""Several files as one table, filters that prune, and files that are missing or damaged."""

import datetime
import decimal
import operator
import os
import resource
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import plait
import plait.dataframe as dd


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
    return path


def values(path, **options):
    return dd.read_parquet(path, **options).compute()["n"].tolist()


def test_folders_globs_and_lists(tmp_path, monkeypatch):
    for n in (10, 2, 1):
        write(tmp_path / f"part.{n}.parquet", {"n": [n]})
    write(tmp_path / "sub" / "deep" / "000000_0", {"n": [20]})
    for hidden in ("_temporary/a.parquet", ".part.3.parquet", "_metadata"):
        write(tmp_path / hidden, {"n": [-1]})
    (tmp_path / "README.md").write_text("Not a table.")
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))

    assert values(tmp_path) == [1, 2, 10, 20]
    assert values(f"{tmp_path}/part.1*") == [1, 10]
    assert values(f"file://{tmp_path}/**/0*") == [20]
    assert values(["~/part.10.parquet", "~/part.[12].parquet"]) == [10, 1, 2]
    assert values(write(tmp_path / "odd[1].parquet", {"n": [7]})) == [7]
    for absent in ("nowhere", "*.pq"):
        with pytest.raises(FileNotFoundError, match=absent.strip("*")):
            dd.read_parquet(f"{tmp_path}/{absent}")


def test_a_plan_outlives_a_change_of_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path / "in" / "a.parquet", {"n": [1]}).parent)
    frame = dd.read_parquet("a.parquet")
    monkeypatch.chdir(tmp_path)
    assert frame.compute()["n"].tolist() == [1]


def test_a_pipe(tmp_path):
    contents = write(tmp_path / "a.parquet", {"n": range(50_000)}).read_bytes()
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[contents], daemon=True)
    writer.start()
    assert values(tmp_path / "pipe") == list(range(50_000))


def test_more_files_than_descriptors(tmp_path):
    for n in range(300):
        write(tmp_path / f"{n}.parquet", {"n": [n]})
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
    try:
        with plait.config.set({"threads": 4}):
            assert values(tmp_path) == list(range(300))
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize(("split", "partitions"), [(False, 2), (True, 8), (2, 5)])
def test_partitions(tmp_path, split, partitions):
    write(tmp_path / "a.parquet", {"n": range(10)}, row_group_size=2)
    write(tmp_path / "b.parquet", {"n": range(10, 16)}, row_group_size=2)
    frame = dd.read_parquet(tmp_path, split_row_groups=split)
    assert (frame.npartitions, len(frame)) == (partitions, 16)
    assert frame[frame.n > 6].compute().index.tolist() == list(range(7, 16))


def test_columns_match_by_name_and_widen(tmp_path):
    first = {
        "a": pa.array([1, 2], "int8"),
        "b": [1, 2],
        "only": [1, 2],
        "late": pa.nulls(2),
        "t": pa.array([1, 2], pa.timestamp("ms")),
    }
    second = {"t": pa.array([3], pa.timestamp("us")), "late": ["x"], "b": [0.5], "a": [2**40]}
    write(tmp_path / "1.parquet", first)
    write(tmp_path / "2.parquet", second)
    want = pd.DataFrame(
        {
            "a": [1, 2, 2**40],
            "b": [1, 2, 0.5],
            "only": [1, 2, np.nan],
            "late": [None, None, "x"],
            "t": np.array([1000, 2000, 3], "datetime64[us]"),
        }
    )
    pd.testing.assert_frame_equal(dd.read_parquet(tmp_path).compute(), want)
    got = dd.read_parquet(tmp_path, filters=[("b", ">", 1.5), ("t", ">", want.t[0])]).compute()
    assert got["a"].tolist() == [2]

    write(tmp_path / "3.parquet", {"a": ["text"]})
    with pytest.raises(TypeError, match=r"3\.parquet: column 'a'"):
        dd.read_parquet(tmp_path).compute()
    assert dd.read_parquet(tmp_path, columns=["b"]).compute()["b"].sum() == 3.5


@pytest.mark.parametrize("use_dictionary", [True, False])
def test_categories_unite_across_files(tmp_path, use_dictionary):
    for name, kinds in {"1": ["b", None, "c"], "2": ["a", "b"]}.items():
        frame = pd.DataFrame({"kind": pd.Categorical(kinds)})
        frame.to_parquet(tmp_path / f"{name}.parquet", use_dictionary=use_dictionary)
    pd.testing.assert_frame_equal(dd.read_parquet(tmp_path).compute(), pd.read_parquet(tmp_path))


def test_hive_folders(tmp_path):
    table = pa.table({"n": range(4), "year": [2023, 2023, 2024, 2024], "city": ["a/b", "é"] * 2})
    pq.write_to_dataset(table, tmp_path, partition_cols=["year", "city"])
    pd.testing.assert_frame_equal(dd.read_parquet(tmp_path).compute(), pd.read_parquet(tmp_path))
    assert values(tmp_path, filters=[("year", "==", 2024), ("city", "in", ["é"])]) == [3]
    assert sorted(values(tmp_path, filters=[("year", ">", 2023)])) == [2, 3]


def test_listed_paths_keep_the_keys_right_above_them(tmp_path):
    top = tmp_path / "run=1" / "sales"
    paths = [write(top / f"year={year}" / "day=1" / "a.parquet", {"n": [1]}) for year in (7, 8)]
    for listed in (paths, [path.parent for path in paths]):
        got = dd.read_parquet(listed).compute()
        assert got.to_dict("list") == {"n": [1, 1], "year": [7, 8], "day": [1, 1]}
    assert list(dd.read_parquet(paths[0]).columns) == ["n"]


def test_a_delta_table_is_not_read_as_a_plain_folder(tmp_path):
    files = [write(tmp_path / f"part-0000{n}.parquet", {"n": [n]}) for n in range(2)]
    assert values(tmp_path) == [0, 1]
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log" / "0.json").write_text("{}")
    with pytest.raises(NotImplementedError, match="Delta table"):
        dd.read_parquet(tmp_path)
    assert values(files[1:]) == [1]


def test_hive_keys_keep_their_zeros_and_gaps(tmp_path):
    write(tmp_path / "zip=01234" / "a.parquet", {"n": [1]})
    write(tmp_path / "zip=__HIVE_DEFAULT_PARTITION__" / "a.parquet", {"n": [2]})
    got = dd.read_parquet(tmp_path).compute()["zip"]
    assert (got[0], got.isna().tolist()) == ("01234", [False, True])


ORDERED = {
    "signed": lambda n: pa.array(n - 500, "int16"),
    "unsigned": lambda n: pa.array(n.astype("uint32") * 4_000_000),
    "real": lambda n: pa.array(np.where(n % 97 == 5, np.nan, n / 4 - 100)),
    "text": lambda n: pa.array([chr(40 + i) * 3 for i in n]),
    "decimal": lambda n: pa.array([decimal.Decimal(int(i) - 500) / 4 for i in n]),
    "time": lambda n: pa.array(
        [datetime.datetime(1969, 1, 1) + datetime.timedelta(int(i)) for i in n]
    ),
}
RELATIONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


@pytest.mark.parametrize("kind", ORDERED)
@pytest.mark.parametrize("use_dictionary", [True, False])
def test_pruning_never_changes_the_answer(tmp_path, kind, use_dictionary):
    rng = np.random.default_rng(3)
    keys = np.repeat(np.sort(rng.integers(0, 1000, 60)), 20)
    missing = (np.arange(1200) // 130 == 4) | (np.arange(1200) % 401 == 0)
    column = ORDERED[kind](keys).take(pa.array(np.arange(1200), mask=missing))
    options = {"row_group_size": 300, "data_page_size": 1, "write_batch_size": 30}
    path = write(
        tmp_path / "t.parquet",
        {"key": column, "n": range(1200)},
        use_dictionary=use_dictionary,
        write_page_index=True,
        **options,
    )
    frame, want = dd.read_parquet(path), pd.read_parquet(path)
    assert frame[frame.key.isna()].n.compute().tolist() == want[want.key.isna()].n.tolist()
    for relation in RELATIONS:
        for pivot in ORDERED[kind](keys[[0, 299, 300, 700, 1199]]).to_pylist():
            got = frame[relation(frame.key, pivot)].n.compute()
            assert got.tolist() == want[relation(want.key, pivot)].n.tolist(), (relation, pivot)


def overwrite(path, offset, data=b"\xff" * 24):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize("by", ["statistics", "dictionary", "page index", "surviving rows"])
def test_rows_that_are_ruled_out_are_not_read(tmp_path, by):
    """The end of the first row group is damaged, which only a scan that reads it can notice."""
    options = {
        "statistics": {"use_dictionary": False},
        "dictionary": {"write_statistics": False},
        "page index": {"use_dictionary": False, "write_page_index": True},
        "surviving rows": {"write_statistics": False, "use_dictionary": False},
    }[by]
    keys = np.repeat([1, 3, 2, 2] if by != "page index" else [2, 3, 2, 1], 500)
    path = write(
        tmp_path / "t.parquet",
        {"key": keys, "n": keys},
        row_group_size=500 if by == "statistics" else 1000,
        data_page_size=1,
        write_batch_size=100,
        write_page_checksum=True,
        **options,
    )
    chunk = pq.read_metadata(path).row_group(0).column(int(by == "surviving rows"))
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    overwrite(path, start + chunk.total_compressed_size - 2, b"\xfe\xfe")
    assert values(path, filters=[("key", "==", 2)]) == [2] * 1000
    assert len(dd.read_parquet(path)) == 2000
    with pytest.raises(ValueError, match=r"t\.parquet: column '(key|n)'.*checksum"):
        dd.read_parquet(path).compute()


@pytest.mark.parametrize("keep", [0, 3, 100, -1])
def test_a_file_cut_short_is_named(tmp_path, keep):
    write(tmp_path / "a.parquet", {"n": range(100)})
    path = write(tmp_path / "b.parquet", {"n": range(100)})
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(ValueError, match=r"b\.parquet: not a Parquet file"):
        dd.read_parquet(tmp_path)


def test_a_file_that_changes_is_an_error(tmp_path):
    frame = dd.read_parquet(write(tmp_path / "a.parquet", {"n": range(1000)}))
    write(tmp_path / "a.parquet", {"n": range(10)})
    with pytest.raises(OSError, match=r"a\.parquet: the file has changed"):
        frame.compute()


@pytest.mark.parametrize("encoding", [None, "PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"])
@pytest.mark.parametrize("bad", [[b"\xff"], [b"a\xc3", b"\xa9b"], [b"\xc3", b"x" * 0xA9]])
def test_text_must_be_utf8(tmp_path, encoding, bad):
    text = pa.array([b"fine", *bad]).view(pa.string())
    options = {"use_dictionary": False, "column_encoding": encoding} if encoding else {}
    with pytest.raises(ValueError, match=r"a\.parquet: column 'n'.*UTF-8"):
        values(write(tmp_path / "a.parquet", {"n": text}, **options))


@pytest.mark.parametrize("rows", [5, 9000])
def test_a_wide_table_in_one_row_group(tmp_path, rows):
    rng = np.random.default_rng(rows)
    kinds = [rng.random, lambda n: rng.integers(9, size=n), lambda n: rng.choice(["a", "bc"], n)]
    want = pd.DataFrame({f"c{n}": kinds[n % 3](rows) for n in range(40)})
    want.to_parquet(tmp_path / "wide.parquet", data_page_size=10_000)
    frame = dd.read_parquet(tmp_path / "wide.parquet")
    pd.testing.assert_frame_equal(frame.compute(), want)
    pd.testing.assert_frame_equal(frame[frame.c1 > 4].compute(), want[want.c1 > 4])
