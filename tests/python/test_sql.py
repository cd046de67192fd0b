"""SQLite, and a real PostgreSQL server, must read as pandas reads them."""

import contextlib
import sqlite3

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

import plait
import plait.dataframe as dd
from bench.postgres import PASSWORD, server
from test_cli import output, run


@pytest.fixture(scope="module")
def postgres():
    """The server's URI, and the log of its statements."""
    with server("log_statement=all") as (uri, log):
        yield uri.replace("postgresql", "postgresql+psycopg"), log


def execute(uri, *statements):
    with sa.create_engine(uri, poolclass=sa.NullPool).begin() as connection:
        for statement in statements:
            connection.exec_driver_sql(statement)


ODD = 'odd "name"; --'


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def database(request, tmp_path_factory):
    uri = f"sqlite:///{tmp_path_factory.mktemp('sql')}/test.db"
    if request.param == "postgres":
        uri = request.getfixturevalue("postgres")[0]
    rng = np.random.default_rng(0)
    rows = 400
    table = pd.DataFrame(
        {
            "id": rng.permutation(rows) * 7 - 500,
            "real": rng.normal(size=rows),
            "word": rng.choice(["a", "B", "é", "it's", "", "a long word, past twelve"], rows),
            "at": pd.Timestamp("1969-12-01") + pd.to_timedelta(rng.permutation(rows) * 5.5, "h"),
            "flag": rng.random(rows) < 0.5,
            ODD: pd.array(rng.integers(0, 9, rows), "Int64"),
        }
    )
    for name in ["real", "word", "at", ODD]:
        table[name] = table[name].mask(rng.random(rows) < 0.1)
    table.to_sql(ODD, uri, index=False)
    return uri, pd.read_sql_table(ODD, uri)


def assert_same_rows(got, want):
    got, want = (each.reset_index().sort_values("id", ignore_index=True) for each in (got, want))
    pd.testing.assert_frame_equal(got[want.columns], want)


@pytest.mark.parametrize("npartitions", [None, 7])
@pytest.mark.parametrize("key", ["id", "real", "word", "at", ODD])
def test_any_key_partitions_and_keeps_its_nulls(database, key, npartitions):
    uri, table = database
    with plait.config.set(batch_rows=33):
        frame = dd.read_sql_table(ODD, uri, key, npartitions=npartitions)
        got = frame.compute()
    assert frame.npartitions == (npartitions or 1)
    assert frame.divisions[0] == table[key].min() and frame.divisions[-1] == table[key].max()
    assert got.index.dropna().is_monotonic_increasing
    assert_same_rows(got, table.set_index(key))


CONDITIONS = [
    "id > 100 and real <= 0.25",
    '0 > id or word == "it\'s"',
    "word in ['é', 'B'] or word > 'a'",
    "at >= '1970-01-05 12:00' and flag",
    "word != 'a' and not (real < 0)",
    "at.isna() or real.isna()",
    "word.notna() and id * 2 < 50",
]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_filters_give_pandas_rows(database, condition):
    uri, table = database
    got = dd.read_sql_table(ODD, uri, "id", npartitions=3, columns=["real", "word", "at", "flag"])
    want = table.set_index("id")[list(got.columns)].query(condition, engine="python")
    assert_same_rows(got.query(condition).compute(), want)


def test_limits_divisions_queries_and_row_numbers(database):
    uri, table = database
    by_id = table.set_index("id").sort_index()[["real"]]
    limited = dd.read_sql_table(ODD, uri, "id", npartitions=3, limits=(4, 900), columns=["real"])
    pd.testing.assert_frame_equal(limited.compute(), by_id.loc[4:900])
    divided = dd.read_sql_table(ODD, uri, "id", divisions=[-500, 0, 4000], columns=["real"])
    pd.testing.assert_frame_equal(divided.partitions[0].compute(), by_id.loc[:-1])
    numbered = divided.reset_index().query("real > 1")
    pd.testing.assert_frame_equal(
        numbered.compute(), by_id.reset_index().query("real > 1", engine="python")
    )
    assert len(divided) == len(table) and len(divided.head(3)) == 3

    query = 'SELECT word, avg(id) AS mean FROM "odd ""name""; --" GROUP BY word ORDER BY 2 -- end'
    pd.testing.assert_frame_equal(dd.read_sql_query(query, uri).compute(), pd.read_sql(query, uri))


def test_through_sqlalchemy(database):
    uri, table = database
    options = {"npartitions": 3, "columns": ["real"], "engine_kwargs": {"connect_args": {}}}
    frame = dd.read_sql_table(ODD, uri, "id", **options)
    assert "python" in frame.explain() and frame.npartitions == 3
    pd.testing.assert_frame_equal(frame.compute(), table.set_index("id").sort_index()[["real"]])
    query = sa.select(sa.column("id"), sa.column("real")).select_from(sa.table(ODD))
    assert len(dd.read_sql_query(query, uri, "real", npartitions=2)) == len(table)


def test_mistakes_name_their_cause(database):
    uri, _ = database
    with pytest.raises(ValueError, match="absent"):
        dd.read_sql_table("absent", uri, "id")
    with pytest.raises(KeyError, match="nope"):
        dd.read_sql_table(ODD, uri, "nope")
    with pytest.raises(ValueError, match="rising order"):
        dd.read_sql_table(ODD, uri, "id", divisions=[5, 1])
    with pytest.raises(ValueError):
        dd.read_sql_query("SELECT 1) AS a; SELECT * FROM (SELECT 2", uri)


def test_postgres_types(postgres):
    uri, _ = postgres
    execute(
        uri,
        """CREATE TABLE kinds AS SELECT 1::int2 AS small, 0.1::float4 AS single,
           12.50::numeric(9, 2) AS exact, '2024-02-29'::date AS day, 'x'::varchar(3) AS short,
           '2024-01-01 12:00+02'::timestamptz AS zoned, '14 mons 1 day 2 h'::interval AS span,
           '\\x00ff'::bytea AS raw, '13:14:15.5'::time AS clock""",
    )
    got = dd.read_sql_table("kinds", uri.replace("postgresql+psycopg", "postgres")).compute()
    pd.testing.assert_frame_equal(got, pd.read_sql_table("kinds", uri))
    with pytest.raises(OverflowError, match="infinity"):
        dd.read_sql_query("SELECT 'infinity'::timestamp", uri).compute()


def test_postgres_gets_the_filter_with_its_values_bound(postgres):
    uri, log = postgres
    execute(uri, "CREATE TABLE words AS SELECT 1 AS n, $$a'); --$$ AS word, 2 AS unused")
    frame = dd.read_sql_table("words", uri)
    assert frame[frame.word == "a'); --"].n.sum().compute() == 1
    with open(log) as lines:
        copy = [line for line in lines if "COPY" in line][-1]
    assert '"word"' in copy.split("WHERE")[1] and "--" not in copy and "unused" not in copy


def test_postgres_reads_an_indexed_key_in_short_ranges(postgres):
    uri, log = postgres
    execute(uri, "CREATE TABLE tall AS SELECT generate_series(1, 450000) AS id")
    execute(uri, "ALTER TABLE tall ADD PRIMARY KEY (id)")
    execute(uri, "ANALYZE tall")
    with plait.config.set(num_workers=1):
        got = dd.read_sql_table("tall", uri, "id").compute()
    assert np.array_equal(got.index, np.arange(1, 450_001))
    with open(log) as lines:
        assert sum("COPY" in line and '"tall"' in line for line in lines) > 3


def test_postgres_partitions_share_a_snapshot(postgres):
    uri, _ = postgres
    execute(uri, "CREATE TABLE accounts AS SELECT generate_series(1, 40) AS id, 1 AS balance")

    def interfere(part):
        execute(uri, "UPDATE accounts SET balance = balance + 1")
        return part

    frame = dd.read_sql_table("accounts", uri, "id", npartitions=8)
    assert frame.map_partitions(interfere, meta=frame._meta).balance.sum().compute() == 40


@pytest.mark.parametrize(
    "password", [f"{PASSWORD}x", f"a@{PASSWORD}", f"{PASSWORD}/a", "%zz" + PASSWORD]
)
def test_no_password_is_shown(postgres, password):
    uri, _ = postgres
    assert PASSWORD not in dd.read_sql_query("SELECT 1", uri).explain()
    with pytest.raises((OSError, ValueError), match="password") as caught:
        dd.read_sql_query("SELECT 1", uri.replace(PASSWORD, password))
    assert PASSWORD not in str(caught.value)


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_sqlite_columns_hold_what_they_like(tmp_path, journal):
    with contextlib.closing(sqlite3.connect(tmp_path / "loose.db")) as db, db:
        db.execute(f"PRAGMA journal_mode = {journal}")
        db.execute("CREATE TABLE t (id INT, late INT, mixed INT, bare, at DATETIME)")
        rows = [(n, n, n, None, f"2024-01-01T{n % 24:02}:00") for n in range(99)]
        db.executemany("INSERT INTO t VALUES (?, ?, ?, ?, ?)", [*rows, (99, 0.5, "x", "y", None)])
    got = dd.read_sql_table("t", f"sqlite:///{tmp_path}/loose.db", "id", npartitions=4).compute()
    assert got.late.tolist() == [*range(99), 0.5]
    assert got.mixed.tolist() == [*map(str, range(99)), "x"]
    assert got.bare.dropna().tolist() == ["y"]
    assert got["at"].dt.hour.dropna().tolist() == [n % 24 for n in range(99)]


def test_sqlite_makes_no_file(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.db"):
        dd.read_sql_table("t", f"sqlite:///{tmp_path}/absent.db")
    assert not list(tmp_path.iterdir())


def test_from_the_shell(tmp_path, postgres):
    for uri in [f"sqlite:///{tmp_path}/shell.db", postgres[0]]:
        execute(
            uri,
            "CREATE TABLE shell (word TEXT, id INTEGER)",
            "INSERT INTO shell VALUES ('b', 2), ('a', 1), ('c', NULL)",
        )
        assert output("query", uri, "--table", "shell", "--key", "id") == "id,word\n1,a\n2,b\n,c\n"
        query = "SELECT id + 1 AS next FROM shell"
        output(
            "convert", uri, tmp_path / "t.parquet", "--sql", query, "-w", "next > 2", "--overwrite"
        )
        assert pd.read_parquet(tmp_path / "t.parquet").next.tolist() == [3]
        for wrong in [[], ["--table", "absent"], ["--table", "shell", "--sep", ";"]]:
            failed = run("head", uri, *wrong)
            assert failed.returncode == 1 and PASSWORD.encode() not in failed.stderr


def test_a_large_table_is_neither_counted_nor_sorted_needlessly(postgres):
    uri, log = postgres
    rows = "SELECT n AS id, NULL::int AS nothing FROM generate_series(1, 250000) AS n"
    execute(uri, f"CREATE TABLE large AS {rows}", "ANALYZE large")
    start = log.stat().st_size
    frame = dd.read_sql_table("large", uri, "id", bytes_per_chunk="1 MB")
    assert frame.npartitions in (4, 5) and frame.divisions[-1] == 250_000
    assert frame.reset_index().id.max().compute() == 250_000
    sent = [line for line in log.read_bytes()[start:].splitlines() if b"EXPLAIN" not in line]
    assert not any(b"count(" in line or b"ORDER" in line for line in sent)
    assert len(dd.read_sql_table("large", uri, "nothing")) == 250_000


def test_to_sql_is_all_or_nothing(tmp_path, postgres):
    table = pd.DataFrame({"n": range(10), "word": list("abcdefghij")})
    for uri in [f"sqlite:///{tmp_path}/written.db", postgres[0]]:
        dd.from_pandas(table, 3).to_sql("written", uri, index=False)
        stored = dd.read_sql_table("written", uri, "n")
        stored[stored.word != "a"].to_sql("written", uri, if_exists="replace")
        with pytest.raises(ValueError, match="exists"):
            stored.to_sql("written", uri)
        with pytest.raises(ZeroDivisionError):
            stored.to_sql("written", uri, if_exists="replace", method=lambda *_: 1 / 0)
        pd.testing.assert_frame_equal(stored.compute(), table[1:].set_index("n"))


def test_a_servers_settings_do_not_move_or_end_a_scan(postgres):
    uri = postgres[0] + ("&" if "?" in postgres[0] else "?")
    uri += "options=-c%20idle_in_transaction_session_timeout%3D60000"
    names = ["synchronize_seqscans", "idle_in_transaction_session_timeout"]
    query = "SELECT " + ", ".join(f"current_setting('{name}') AS {name}" for name in names)
    assert dd.read_sql_query(query, uri).compute().iloc[0].tolist() == ["off", "0"]


def test_queries_take_bound_values(tmp_path):
    uri = f"sqlite:///{tmp_path}/bound.db"
    pd.DataFrame({"n": [1, 2], "word": ["it's", "b"]}).to_sql("words", uri, index=False)
    query = "SELECT * FROM words WHERE word = :word"
    assert dd.read_sql(query, uri, "n", params={"word": "it's"}).compute().index.tolist() == [1]
    assert len(dd.read_sql("words", f"{uri}?timeout=5", "n")) == 2
