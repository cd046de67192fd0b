"""to_csv and to_json against pandas' text, and read_json against pandas' tables."""

import csv
import gzip
import io
import itertools
import json

import numpy as np
import pandas as pd
import pytest

import plait
import plait.dataframe as dd
from test_parquet_writing import every_dtype

AWKWARD = ["a,b", 'say "hi"', "two\nlines", "", " x;y ", "Åsa 😀", "back\\slash/", None]


def sample(rows=40):
    frame = every_dtype(rows).drop(columns="nullable")
    return frame.assign(
        awkward=pd.Series(AWKWARD * (rows // 8), dtype="str"),
        day=frame.naive.dt.normalize(),
        second=frame.naive.dt.floor("s"),
        milli=frame.naive.dt.floor("ms"),
        days=frame.span.dt.floor("D"),
    )


def as_csv(frame, path, **options):
    lazy = dd.from_pandas(frame, npartitions=3, sort=False)
    assert lazy.to_csv(path, single_file=True, **options) == [str(path)]
    return path.read_bytes()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"index": False, "header": False, "sep": "\t", "na_rep": "N/A"},
        {"sep": ";", "decimal": ",", "lineterminator": "\r\n", "encoding": "utf-8-sig"},
        {"sep": " ", "quotechar": "'", "float_format": "%.2f", "index_label": "row"},
        {"quoting": csv.QUOTE_ALL, "encoding": "utf-16"},
        {"quoting": csv.QUOTE_NONNUMERIC, "columns": ["int8", "real", "awkward", "flag", "day"]},
        {"quoting": csv.QUOTE_NONE, "escapechar": "\\"},
        {"columns": ["awkward"], "index": False},
        {"columns": ["naive", "zoned"], "header": ["a", "b,c"], "date_format": "%d/%m/%Y %H"},
    ],
    ids=str,
)
def test_csv_is_pandas_text(tmp_path, options):
    frame = sample()
    frame.to_csv(tmp_path / "want.csv", **options)
    got = as_csv(frame, tmp_path / "got.csv", **options)
    assert got.splitlines(True) == (tmp_path / "want.csv").read_bytes().splitlines(True)


def test_csv_labels(tmp_path):
    frame = sample().set_index(["word", "int8"])
    deep = frame[["real", "flag"]].set_axis(
        pd.MultiIndex.from_tuples([("a", "x"), ("a", "y")]), axis=1
    )
    for each in (frame, frame.real, frame.real.rename(None), deep, deep.reset_index(drop=True)):
        assert as_csv(each, tmp_path / "out.csv").decode() == each.to_csv()


def test_csv_times_take_the_precision_of_the_whole_column(tmp_path):
    frame = pd.DataFrame({"at": pd.date_range("2020", periods=300)})
    frame.loc[200, "at"] += pd.Timedelta("1s")
    frame.loc[299, "at"] += pd.Timedelta("1ms")
    with plait.config.set({"batch-rows": 2, "threads": 3}):
        assert as_csv(frame, tmp_path / "out.csv").decode() == frame.to_csv()


def test_csv_of_integers_with_gaps(tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n1,x\n,y\n")
    dd.read_csv(tmp_path / "in.csv").to_csv(tmp_path / "out.csv", single_file=True)
    assert (tmp_path / "out.csv").read_text() == pd.read_csv(tmp_path / "in.csv").to_csv()


def test_csv_files(tmp_path):
    frame = pd.DataFrame({"n": range(24)})
    lazy = dd.from_pandas(frame, npartitions=12)
    paths = lazy.to_csv(tmp_path / "p-*.csv.gz")
    assert paths == [str(tmp_path / f"p-{n:02}.csv.gz") for n in range(12)]
    assert gzip.decompress((tmp_path / "p-11.csv.gz").read_bytes()).decode() == frame[22:].to_csv()
    assert lazy.to_csv(tmp_path / "dir")[1] == str(tmp_path / "dir/01.part")
    named = lazy.to_csv(tmp_path / "*/x.zst", name_function=lambda n: f"n{n}", index=False)
    pd.testing.assert_frame_equal(dd.read_csv(named).compute(), frame)
    as_csv(frame, tmp_path / "log.csv")
    both = as_csv(frame, tmp_path / "log.csv", mode="a", header=False)
    assert both.decode() == frame.to_csv() + frame.to_csv(header=False)
    for options, error in [
        ({"mode": "x"}, OSError),
        ({"float_format": "%s"}, NotImplementedError),
        ({"encoding": "ascii", "na_rep": "é", "header": ["é"]}, ValueError),
    ]:
        with pytest.raises(error):
            as_csv(frame, tmp_path / "log.csv", **options)
    assert (tmp_path / "log.csv").read_bytes() == both


@pytest.mark.filterwarnings("ignore:.*epoch")
@pytest.mark.parametrize(
    "options", [{}, {"date_format": "iso", "force_ascii": False}, {"date_unit": "s"}], ids=str
)
def test_json_is_pandas_text(tmp_path, options):
    frame = sample().drop(columns=["month", "single"]).round({"real": 3})
    [path] = dd.from_pandas(frame, npartitions=1).to_json(tmp_path / "*.jsonl", **options)
    want = frame.to_json(orient="records", lines=True, **options)
    assert (tmp_path / path).read_text().split(",") == want.split(",")


def test_json_floats_read_back_exactly(tmp_path):
    want = pd.DataFrame({"x": np.random.default_rng(0).normal(size=50) * 1e-12})
    dd.from_pandas(want, npartitions=2).to_json(tmp_path / "*.jsonl.gz")
    got = dd.read_json(tmp_path / "*.gz").compute()
    pd.testing.assert_frame_equal(got, want, check_exact=True)


@pytest.mark.parametrize("blocksize", [None, 100])
def test_read_json_has_the_types_of_the_whole_input(tmp_path, blocksize):
    rows = [
        {"n": n, "x": n, "s": AWKWARD[n % 8], "ok": n % 2 == 0, "none": None, "whole": n * 1.0}
        | {"made_at": 1_700_000_000_000 + n, "date": f"2024-01-{n % 28 + 1:02}T01:02:03"}
        for n in range(200)
    ]
    rows[150] = dict(reversed(rows[150].items())) | {"x": 0.5, "late": 7}
    text = "".join(json.dumps(row, ensure_ascii=n % 3 == 0) + "\n" for n, row in enumerate(rows))
    (tmp_path / "in.jsonl").write_text("\ufeff" + text.replace("\n", "\r\n\n").rstrip())
    want = pd.read_json(io.StringIO(text), lines=True)
    with plait.config.set({"batch-rows": 3}):
        frame = dd.read_json(tmp_path / "in.jsonl", blocksize=blocksize)
        pd.testing.assert_frame_equal(frame.compute(), want)
        pd.testing.assert_series_equal(frame[frame.ok].s.compute(), want[want.ok].s)


def test_nested_and_mixed_json_round_trips(tmp_path):
    rows = [
        {"a": [1, None], "b": {"x": "y", "z": [[]]}, "c": 1, "d": 2**64 - 1},
        {"a": None, "b": {"x": None, "z": None}, "c": "1", "d": 0},
        {"a": [], "b": None, "c": [True], "d": 1},
    ]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    dd.read_json(tmp_path / "in.jsonl").to_json(tmp_path / "out-*.jsonl")
    assert list(map(json.loads, (tmp_path / "out-0.jsonl").read_text().splitlines())) == rows


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b'{"a":1', "line ends"),
        (b'{"a":"x', "closing quote"),
        (b'{"a":1,}', "key in quotes"),
        (b'{"a":1.}', "digit"),
        (b'{"a":1}{"a":2}', "end of the line"),
        (b'{"a":"\\ud800"}', "surrogate"),
        (b'{"a":"\xe9"}', "UTF-8"),
        (b"[1]", "array"),
        (b'{"a":' + b"[" * 100_000, "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_json_names_its_line(tmp_path, line, message):
    (tmp_path / "in.jsonl").write_bytes(b'{"a":1}\n' * 99 + line + b'\n{"a":1}\n')
    refused = pytest.raises((ValueError, NotImplementedError), match=f"line 100: .*{message}")
    with plait.config.set({"batch-rows": 1}), refused:
        dd.read_json(tmp_path / "in.jsonl")


def test_floats_with_few_decimals_are_written_as_python_does(tmp_path):
    rng = np.random.default_rng(0)
    spread = rng.normal(size=4000) * 10.0 ** rng.integers(-6, 9, 4000)
    rounded = [round(x, places) for x, places in zip(spread.tolist(), itertools.cycle(range(11)))]
    numbers = np.array([*rounded, 1e-4, 9e-5, 1e7, 9999999.99999999, 0.0, -0.0])
    numbers = np.concatenate([numbers, np.nextafter(numbers, 0), np.nextafter(numbers, np.inf)])
    column = dd.from_pandas(pd.Series(numbers), 1)
    column.to_csv(tmp_path / "x", single_file=True, index=False, header=False)
    assert (tmp_path / "x").read_text().split() == [repr(x) for x in numbers.tolist()]


def test_formulas_stay_text(tmp_path):
    formulas = [
        "=1+1",
        '=HYPERLINK("http://a.example","b")',
        "@SUM(A1)",
        "-2+cmd|'/c x'!A0",
        "'=A1",
    ]
    harmless = ["-5", "+44 (0)20 7946", "@ann", "=", "=)", "'tis", "- milk (two)"]
    frame = pd.DataFrame({"=A2": formulas + harmless})
    path = tmp_path / "out.csv"
    with pytest.warns(UserWarning, match="escape_formulas=False"):
        as_csv(frame, path, index=False)
    assert pd.read_csv(path)["'=A2"].tolist() == ["'" + each for each in formulas] + harmless
    pd.testing.assert_frame_equal(dd.read_csv(path).compute(), frame)
    raw = as_csv(frame, path, index=False, escape_formulas=False)
    assert raw.decode() == frame.to_csv(index=False)
    pd.testing.assert_frame_equal(dd.read_csv(path, escape_formulas=False).compute(), frame)


def test_appending_after_a_line_without_its_end(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("a\n1")
    text = as_csv(pd.DataFrame({"a": [2]}), path, mode="a", header=False, index=False)
    assert text == b"a\n1\n2\n"


def dated_json(tmp_path, dates):
    path = tmp_path / "in.jsonl"
    path.write_text("".join(json.dumps({"date": date}) + "\n" for date in dates))
    return path


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y %I:%M %p", "%d.%m.%Y", "%d %b %Y"])
def test_json_dates_as_people_write_them(tmp_path, form):
    days = pd.to_datetime(["2024-02-03", "2024-03-28"])
    assert dd.read_json(dated_json(tmp_path, days.strftime(form))).compute().date.tolist() == [
        *days
    ]


def test_json_dates_are_not_guessed(tmp_path):
    path = dated_json(tmp_path, ["01/02/2024"])
    with pytest.raises(ValueError, match=r"column 'date'.*dayfirst=True"):
        dd.read_json(path)
    assert dd.read_json(path, dayfirst=True).compute().date[0] == pd.Timestamp("2024-02-01")
    with pytest.raises(ValueError, match="do not all have the day first"):
        dd.read_json(dated_json(tmp_path, ["13/02/2024", "02/13/2024"]))


def test_floats_on_the_edges_of_their_intervals_are_written_as_python_does(tmp_path):
    rng, count = np.random.default_rng(0), 20_000
    few_bits = rng.integers(1, 2 ** rng.integers(1, 54, count))
    few_digits = rng.integers(1, 10 ** rng.integers(1, 17, count))
    numbers = (few_bits * 2.0 ** rng.integers(-70, 70, count)).tolist()
    numbers += [float(f"{digits}e{rng.integers(-30, 30)}") for digits in few_digits]
    text = as_csv(pd.DataFrame({"x": numbers}), tmp_path / "out.csv", index=False, header=False)
    assert text.decode().split() == [repr(number) for number in numbers]
