"""Writes the fuzzers' first inputs: `python tests/fuzz/seeds.py FOLDER` fills FOLDER/TARGET/.

targets.c says how each target reads its input, and writes the seeds of plans itself.
"""

import bz2
import datetime
import decimal
import gzip
import io
import itertools
import json
import lzma
import sys
import tempfile
import zipfile
from pathlib import Path

import netCDF4
import numcodecs
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import zarr

import plait.dataframe as dd

ROWS = 20
N = np.arange(ROWS)
FRAME = pd.DataFrame(
    {
        "n": N,
        "x": np.where(N % 5, N / 8 - 1, np.nan),
        "s": [["ant", 'a "long", text\non two lines', "Élan", None][n % 4] for n in N],
        "t": pd.to_datetime(N * 40_000_001, unit="s"),
        "b": N % 3 == 0,
    }
)


def csv(scratch):
    small = FRAME.head(6)
    options = """
        blocksize=40
        header=None, names=['n', 'b', 'c', 'd', 'e'], skiprows=1
        parse_dates=['t'], date_format='%Y-%m-%d %H:%M:%S', index_col='t'
        dtype={'n': 'Int8', 'x': 'float32', 's': 'category'}, na_values=['ant']
        usecols=[0, 2], on_bad_lines='skip', comment='#', skipinitialspace=True
        quoting=3, on_bad_lines='warn', skip_blank_lines=False, lineterminator='~'
        thousands=',', parse_dates=['t'], dayfirst=True, include_path_column=True
        encoding='latin-1', header=[0, 1], keep_default_na=False"""
    for line in options.split("\n"):
        yield f"{line.strip()}\n{small.to_csv(index=False)}"
    yield "\n\ufeffReport\r\n\r\n" + small.to_csv(sep=";", decimal=",", lineterminator="\r\n")
    yield "\nsep=|\n" + small.to_csv(sep="|", date_format="%d/%m/%Y", quoting=1)
    yield "sep='\\\\s+'\nn  zip big\n1 007 1e400\n 2 010 18446744073709551615\n"
    yield "\n```csv\nItem,,,\nname,n,kg,\n'=1+1,2,\u22123.5,\nx,4,1,\nTotal,6,,\n```\n"
    for options in ["colspecs='infer', infer_nrows=2", "widths=[2, 5], comment='#'"]:
        yield f'{options}\nn  town\n1  Växjö\n22 a,"b\n'
    for compress in (gzip.compress, bz2.compress, lzma.compress, zipped):
        yield b"\n" + compress(small.to_csv().encode())


def zipped(data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", data)
    return packed.getvalue()


def json_lines(scratch):
    nested = '{"n": 3, "l": [1, null, 2.5e3], "o": {"a": [{"b": "\\u00e9\\ud83d\\ude00\\n"}]}}\n'
    for options in ["", "blocksize=50", "convert_dates=['t']"]:
        lines = FRAME.head(4).to_json(orient="records", lines=True, date_format="iso")
        yield f"{options}\n{lines}"
        yield f'{options}\n{nested}\r\n{{"l": [], "o": null, "n": true, "made_at": 1600000000}}'


def parquet(scratch):
    columns = {name: pa.array(FRAME[name]) for name in FRAME} | {
        "list": pa.array([[[n, None], None, []][n % 3] for n in range(ROWS)]),
        "struct": pa.array([{"a": n, "b": [str(n)]} if n % 4 else None for n in range(ROWS)]),
        "map": pa.array([[("k", n)] for n in range(ROWS)], pa.map_(pa.string(), pa.int16())),
        "decimal": pa.array([decimal.Decimal(n) / 4 for n in range(ROWS)]),
        "day": pa.array([datetime.date(2020, 1, n + 1) for n in range(ROWS)]),
        "zoned": pa.array(FRAME.t.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        "level": pa.array(FRAME.s.astype("category")),
        "fixed": pa.array([b"%03d" % n for n in range(ROWS)], pa.binary(3)),
    }
    special = {"n": "DELTA_BINARY_PACKED", "x": "BYTE_STREAM_SPLIT", "s": "DELTA_BYTE_ARRAY"}
    layouts = [
        {"use_deprecated_int96_timestamps": True, "row_group_size": 12, "store_schema": False},
        {"use_dictionary": False, "column_encoding": special, "data_page_version": "2.0"},
        {"compression": "snappy", "write_page_index": True, "max_rows_per_page": 8},
    ]
    path = scratch / "table"
    for name, layout in itertools.product(columns, layouts):
        table = pa.table({"n": columns["n"], name: columns[name]})
        pq.write_table(table, path, **{"compression": "none"} | layout)
        yield b"\n" + path.read_bytes()
    for index in ["n", ["t", "s"]]:
        FRAME.astype({"s": "category", "n": "Int8"}).set_index(index).to_parquet(path)
        yield b"\n" + path.read_bytes()
    dd.from_pandas(FRAME, npartitions=1).to_parquet(scratch / "ours")
    yield b"\n" + next((scratch / "ours").glob("*.parquet")).read_bytes()


def expression(scratch):
    yield from r"""
        n + x * 2 - 1, y = -x ** 3 // (n % 3)
        1 < n <= 5 and not (x < 2 or `s` == "\u00e9\x41") # why
        k in [3, 0,] | ~s.isin({'ant', None}) & (day != ('a',))
        where(n > 1, 1_000.5e-3, x).round(decimals=1).astype('Int8')
        year(t) == t.dt.month, t > '2024-02-01 10:00:00.5'
        s.str.slice(1, 20, 2) + day.str.pad(14, side='both').str.title()
        s.str.split(' ').str.get(-1), s.str.replace('(a)n', '\\1', regex=True)
        x.clip(1, 9).fillna(0), sqrt(abs(n)), s.map({'ant': 1}), n.between(1, 0x10)
        size(), top = max(x) - min(x), quantile(x, q=0.3), nunique(s), corr(n, x)
        """.strip().split("\n        ")


def values(scratch):
    times = "2024-03-09T14:05:59.25+01:00\n2024-10-27 02:30"
    moment = "to_datetime(s, format='mixed', utc=True, errors='coerce')"
    yield from [
        "to_numeric(s, errors='coerce')\n-12\n1.25e-310\n0.30000000000000004\ninf\n1.5 GiB",
        "s.astype('float32').astype('str'), s.astype('uint64')\n18446744073709551615\n 7 ",
        "s.astype('decimal128(9, 2)').astype('str')\n1.25\n-3",
        "to_timedelta(s, errors='coerce').astype('str')\n1 days 02:03:04.5\nP1DT2H\n-3h 5min",
        "to_datetime(s, dayfirst=True)\n31/12/2024 1:05 PM\n01/02/1999 12:00 AM",
        f"{moment}\n{times}\nDec 31, 2024\n31 Dec 2024 10:00",
        "to_datetime(s, format='%d %b %y %I:%M:%S.%f %p %z')\n09 Mar 24 02:05:59.5 PM +0100",
        "to_datetime(s, format='%Y-%j %A %U', exact=False)\nat 2024-069 Saturday 09",
        f"{moment}.dt.tz_convert('Europe/Paris').dt.strftime('%a %-d %B %G-%V %T %Z%%')\n{times}",
        f"{moment}.dt.floor('1h30min'), {moment}.dt.add_offset('2QS-APR')\n{times}",
        f"{moment}.dt.to_period('W-MON').astype('str')\n{times}",
        "s.str.contains('(?i)^a[b-d]+.*\\\\d{2}$|x'), s.str.count('a.*b')\nabc 12\nÉa b",
        "s\ndatetime64[ms, UTC]\nlist<struct<a: int8, b: str>>\nperiod[Q-DEC]\n3SME-10",
    ]


def netcdf(scratch):
    path = scratch / "array.nc"
    for form in ["CLASSIC", "64BIT_OFFSET", "64BIT_DATA"]:
        for types in [["i2"], ["f4", "i1", "f8"]]:
            with netCDF4.Dataset(path, "w", format=f"NETCDF3_{form}") as file:
                file.title = "seed"
                file.createDimension("time", None)
                file.createDimension("x", 3)
                file.createVariable("x", "i4", ["x"])[:] = [1, 2, 3]
                for name in types:
                    variable = file.createVariable(name, name, ["time", "x"], fill_value=5)
                    variable[:] = np.arange(6).reshape(2, 3)
                    variable.setncatts({"scale_factor": 0.5, "units": "K", "_Unsigned": "true"})
            yield path.read_bytes()


def zarr_arrays(scratch):
    transposed = [zarr.codecs.TransposeCodec(order=(1, 0))]
    layouts = [
        (2, {"dtype": ">i2", "compressors": None, "order": "F"}),
        (2, {"dtype": "M8[s]"}),
        (2, {"dtype": "f4", "compressors": numcodecs.Zlib(), "filters": [numcodecs.Shuffle(4)]}),
        (3, {"dtype": "c8", "compressors": None, "filters": transposed}),
        (3, {"dtype": "f8", "fill_value": np.nan, "dimension_names": ["y", "x"]}),
        (3, {"dtype": "u1", "compressors": None, "shards": (4, 6)}),
        (3, {"dtype": "i4", "compressors": [zarr.codecs.BloscCodec(), zarr.codecs.Crc32cCodec()]}),
    ]
    for version, layout in layouts:
        array = zarr.create_array(
            scratch,
            shape=(4, 5),
            chunks=(2, 3),
            zarr_format=version,
            attributes={"scale_factor": 0.5, "_ARRAY_DIMENSIONS": ["y", "x"], "units": "K"},
            overwrite=True,
            **layout,
        )
        array[:] = np.arange(20).reshape(4, 5).astype(layout["dtype"])
        names = [".zarray", ".zattrs"] if version == 2 else ["zarr.json"]
        lines = [json.dumps(json.loads((scratch / name).read_text())) for name in names] + [""]
        chunk = scratch / ("0.0" if version == 2 else "c/0/0")
        yield f"{lines[0]}\n{lines[1]}\n".encode() + chunk.read_bytes()


SEEDS = {
    "csv": csv,
    "json": json_lines,
    "parquet": parquet,
    "expression": expression,
    "values": values,
    "netcdf": netcdf,
    "zarr": zarr_arrays,
    "plan": lambda scratch: [],
}

if __name__ == "__main__":
    for target, make in SEEDS.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            for number, seed in enumerate(make(Path(scratch))):
                contents = seed.encode() if isinstance(seed, str) else seed
                (folder / f"seed-{number}").write_bytes(contents)
