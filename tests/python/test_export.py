"""Results are laid out for pandas while they are computed, on a guess at their size."""

import gc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import plait
import plait.dataframe as dd

ROWS = 120_000
NUMBERS = np.arange(ROWS)


@pytest.fixture(autouse=True)
def many_morsels():
    with plait.config.set({"batch-rows": 256}):
        yield


@pytest.mark.parametrize(
    "kept",
    [NUMBERS >= 0, NUMBERS < 30_000, (NUMBERS % 4 == 0) | (NUMBERS > 80_000), NUMBERS < 0],
    ids=["all", "fewer than guessed", "more than guessed", "none"],
)
def test_rows_of_any_number_arrive_in_order(kept):
    late = NUMBERS > 100_000
    data = pd.DataFrame(
        {
            "kept": kept,
            "real": NUMBERS / 7,
            "text": pd.Series(NUMBERS)
            .astype(str)
            .str.repeat(1 + 9 * late)
            .where(NUMBERS != 90_000),
            "masked": pd.Series(NUMBERS, dtype="Int32").where(NUMBERS % 9 > 0),
            "kind": pd.Categorical.from_codes(NUMBERS % 4 - 1, ["a", "b", "c"]),
            "time": pd.to_datetime(NUMBERS, unit="s").where(NUMBERS % 5 > 0),
        }
    )
    frame = dd.from_pandas(data, npartitions=7)
    pd.testing.assert_frame_equal(frame[frame.kept].compute(), data[kept], check_index_type=False)


def test_a_result_larger_than_the_cache_is_filtered_as_it_is_copied():
    numbers = np.arange(1_800_001)
    data = pd.DataFrame({"whole": numbers, "real": np.where(numbers % 11, numbers / 7, np.nan)})
    frame = dd.from_pandas(data, npartitions=3)
    with plait.config.set({"batch-rows": 1001}):
        actual = frame[frame.whole % 3 > 0].compute()
    pd.testing.assert_frame_equal(actual, data[data.whole % 3 > 0], check_index_type=False)


def test_a_late_gap_changes_the_dtype_of_earlier_rows(tmp_path):
    gaps = NUMBERS == ROWS - 5000
    columns = {"small": (NUMBERS % 100).astype("int8"), "whole": NUMBERS, "flag": NUMBERS % 2 == 0}
    table = pa.table({name: pa.array(values, mask=gaps) for name, values in columns.items()})
    pq.write_table(table, tmp_path / "gaps.parquet", row_group_size=4000)
    result = dd.read_parquet(tmp_path / "gaps.parquet").compute()
    pd.testing.assert_frame_equal(result.astype(float), table.to_pandas().astype(float))
    assert list(result.dtypes) == [float, float, object]


def test_results_are_the_callers_and_cost_no_budget():
    numbers = dd.from_pandas(pd.Series(NUMBERS), npartitions=3)
    results = [(numbers + step).compute() for step in range(60)]
    with plait.config.set({"memory-limit": "40MB"}):
        first = numbers.compute()
    first.iloc[:] = -1
    gc.collect()
    assert numbers.min().compute() == 0
    assert [result.iloc[-1] for result in results] == list(range(ROWS - 1, ROWS + 59))
