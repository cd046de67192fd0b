"""Arrow streams in and out, against pyarrow."""

import ctypes
import datetime
import time
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import plait.dataframe as dd
from plait import _native, _pandas

TEXTS = ["", None, "é", "twelve bytes", "thirteen long", "x" * 200]
BYTES = [None if text is None else text.encode() for text in TEXTS]
LISTS = [[1, None], None, [], [3, 4]]
MONEY = [Decimal("-1.25"), None, Decimal("99999.99")]
DAYS = [datetime.date(1969, 12, 31), None, datetime.date(2024, 2, 29)]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
RECORD = pa.struct({"n": pa.int32(), "tags": pa.large_list(pa.large_string())})

# Values, the type that goes in, and the type that comes out if it is another.
CASES = [
    ([None, None], pa.null(), None),
    ([True, None, False], pa.bool_(), None),
    *[([1, None, 100], pa.type_for_alias(name), None) for name in INTEGERS],
    *[([1.5, None, -2.0], kind, None) for kind in (pa.float16(), pa.float32(), pa.float64())],
    *[(TEXTS, kind, pa.large_string()) for kind in (pa.string(), pa.large_string())],
    (TEXTS, pa.string_view(), pa.large_string()),
    *[(BYTES, kind, pa.large_binary()) for kind in (pa.binary(), pa.binary_view())],
    ([b"a" * 20, None], pa.binary(20), pa.large_binary()),
    *[
        (MONEY, kind(7, 2), pa.decimal128(7, 2))
        for kind in (pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256)
    ],
    *[(DAYS, kind, pa.date32()) for kind in (pa.date32(), pa.date64())],
    *[([1, None, 5000], kind, None) for kind in (pa.time32("s"), pa.time64("us"))],
    *[([-1, None], pa.timestamp("ms", zone), None) for zone in (None, "Asia/Tokyo", "-03:30")],
    ([-1, None], pa.duration("ns"), None),
    *[
        (LISTS, kind(pa.int16()), pa.large_list(pa.int16()))
        for kind in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
    ],
    ([[1, 2], None], pa.list_(pa.int16(), 2), pa.large_list(pa.int16())),
    ([{"n": 1, "tags": ["a", None]}, None, {"n": None, "tags": None}], RECORD, None),
    ([[("k", 1.5), ("l", None)], None, []], pa.map_(pa.large_string(), pa.float64()), None),
    (["a", "a", None, "b"], pa.run_end_encoded(pa.int32(), pa.string()), pa.large_string()),
    (
        [["a", None, "a"], None],
        pa.list_(pa.dictionary(pa.int8(), pa.string())),
        pa.large_list(pa.large_string()),
    ),
]


class Exported:
    def __init__(self, handle):
        self.handle = handle

    def __arrow_c_stream__(self, requested_schema=None):
        return _native.to_arrow(self.handle)


def round_trip(producer):
    table = pa.table(Exported(_native.table_from_arrow(producer)))
    table.validate(full=True)
    return table


@pytest.mark.parametrize(("values", "given", "expected"), CASES, ids=lambda part: str(part)[:30])
def test_round_trip_of_slices(values, given, expected):
    whole = pa.array(values * 40, given)
    source = pa.table({"x": pa.chunked_array([whole[3:], whole[:0], whole[11:14], whole])})
    result = round_trip(source)
    assert result.schema == pa.schema({"x": expected or given})
    assert result["x"].to_pylist() == source["x"].to_pylist()
    assert round_trip(source.schema.empty_table()).schema == result.schema


@pytest.mark.parametrize(("values", "given", "expected"), CASES, ids=lambda part: str(part)[:30])
def test_pandas_gets_what_pyarrow_would_give_it(values, given, expected):
    (array,) = _pandas.columns_of(
        _native.table_from_arrow(pa.table({"x": pa.array(values, given)}))
    )
    wanted = pa.array(values, expected or given).to_pandas()
    pd.testing.assert_series_equal(pd.Series(array, dtype=array.dtype), wanted)


def test_dictionaries_become_one_set_of_categories():
    first = pa.DictionaryArray.from_arrays(pa.array([1, None, 0, 2], "uint8"), ["b", "a", None])
    second = pa.DictionaryArray.from_arrays(pa.array([0, 1, 2], "uint8"), ["c", "b", "c"])
    result = round_trip(pa.table({"x": pa.chunked_array([first, first[1:], second])}))["x"]
    assert result.to_pylist() == ["a", None, "b", None, None, "b", None, "c", "b", "c"]
    assert result.chunk(0).dictionary.to_pylist() == ["b", "a", "c"]


def test_periods_keep_their_frequency():
    frame = pd.DataFrame({"p": pd.period_range("2024-01", periods=3, freq="M")})
    pd.testing.assert_frame_equal(round_trip(pa.table(frame)).to_pandas(), frame)


def test_long_batches_share_their_buffers():
    source = pa.table({"n": np.arange(1_500_000)})
    result = round_trip(source)
    assert result == source
    assert result["n"].chunk(0).buffers()[1].address == source["n"].chunk(0).buffers()[1].address


def test_a_stream_of_plain_arrays_is_one_column():
    assert round_trip(pa.chunked_array([[1, 2], [3]])).column(0).to_pylist() == [1, 2, 3]


def test_a_failing_producer_gives_its_message_and_no_table():
    def batches():
        yield pa.record_batch({"n": [1]})
        raise RuntimeError("the tape snapped")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches())
    with pytest.raises(OSError, match="the tape snapped"):
        _native.table_from_arrow(reader)


def test_types_without_a_counterpart_are_refused_by_column():
    intervals = pa.table({"wait": pa.array([(1, 2, 3)], pa.month_day_nano_interval())})
    with pytest.raises(NotImplementedError, match=r"'wait'.*interval"):
        _native.table_from_arrow(intervals)
    with pytest.raises(NotImplementedError, match="complex128"):
        _native.to_arrow(_pandas.table_of([np.array([1j])], 1))


def test_a_frame_is_a_stream():
    frame = pd.DataFrame({"n": np.arange(700_000), "s": "text"})
    streamed = pa.table(dd.from_pandas(frame, npartitions=3).assign(m=lambda df: df.n * 2))
    pd.testing.assert_frame_equal(streamed.to_pandas(), frame.assign(m=frame.n * 2))


def test_a_reader_of_the_stream_may_hold_the_gil():
    frame = pd.DataFrame({"n": range(8)})
    lazy = dd.from_pandas(frame, 4).map_partitions(
        lambda p: time.sleep(p.n.max() / 500) or p, meta=frame
    )
    capsule = lazy.__arrow_c_stream__()
    find = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    stream = find(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"arrow_array_stream")
    get_next = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(
        (ctypes.c_void_p * 2).from_address(stream)[1]
    )
    array = (ctypes.c_int64 * 10)()
    assert get_next(stream, array) == 0
    schema = pa.schema({"index": pa.int64(), "n": pa.int64()})
    assert pa.RecordBatch._import_from_c(ctypes.addressof(array), schema)["n"].to_pylist() == [0, 1]


def test_gaps_are_found_in_a_slice_of_longer_columns():
    rows = pa.StructArray.from_arrays([pa.array([None, 2**62, None, 1])], ["n"])
    for part in (rows[1:3], rows[1:2]):
        expected = pa.RecordBatch.from_struct_array(part).to_pandas()
        lazy = dd.from_arrow(pa.chunked_array([part]))
        pd.testing.assert_series_equal((lazy.n * 4).compute(), expected.n * 4)


def test_a_pattern_refuses_text_that_is_not_utf8():
    text = pa.array([b"ant8\xf2\xff\xff\xff, b"]).view(pa.string())
    with pytest.raises(ValueError, match="not UTF-8"):
        dd.from_arrow(pa.table({"s": text})).s.str.count("i.b*").compute()
