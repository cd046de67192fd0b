"""Sorts, quantiles and moving windows, against NumPy and pandas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import plait
import plait.array as da
from plait.array._core import call

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
METHODS = """linear lower higher midpoint nearest inverted_cdf averaged_inverted_cdf hazen weibull
    closest_observation interpolated_inverted_cdf median_unbiased normal_unbiased""".split()


def with_ties_and_gaps(shape, dtype):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=shape) * rng.choice([3, 1e6], shape)).round().astype(dtype)
    if values.dtype.kind == "f":
        values[rng.random(shape) < 0.1] = np.nan
    return values


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
def test_every_short_length_is_sorted(dtype):
    for length in [*range(1, 70), 130, 1000]:
        values = with_ties_and_gaps((20, length), dtype)
        assert_array_equal(da.sort(values).compute(), np.sort(values))
        assert_array_equal(da.argsort(values).compute(), np.argsort(values, kind="stable"))


@pytest.mark.parametrize("method", METHODS)
def test_every_definition_of_a_quantile(method):
    values, shares = with_ties_and_gaps((40, 12), "f8"), np.arange(17) / 16
    assert_allclose(
        da.nanquantile(values, shares, 1, method=method).compute(),
        np.nanquantile(values, shares, 1, method=method),
        atol=1e-6,
    )


@pytest.mark.parametrize("dtype", ["f4", "i8"])
def test_lanes_longer_than_memory(dtype):
    values = with_ties_and_gaps((2, 700, 1000), dtype)
    x = da.from_array(values)
    with plait.config.set({"memory-limit": "8MB"}):
        shares = [0, 0.3, 0.5, 1]
        whole, halves = da.nanquantile(x, shares), da.nanmedian(x, (1, 2))
        assert "runs" in whole.explain()
        assert_allclose(whole.compute(), np.nanquantile(values, shares), rtol=1e-6)
        assert_allclose(halves.compute(), np.nanmedian(values, (1, 2)))
        assert_array_equal(da.median(x).compute(), np.median(values))
        ordered = da.sort(x.reshape(2, -1))[:, ::97].compute()
        distinct = da.compute(*da.unique(x % 50, return_counts=True))
    assert_array_equal(ordered, np.sort(values.reshape(2, -1))[:, ::97])
    assert_array_equal(distinct, np.unique(values % 50, return_counts=True))


@pytest.mark.parametrize("name", ["sum", "min", "max", "mean", "var", "std"])
@pytest.mark.parametrize("center", [False, True])
def test_moving_windows(name, center):
    values = np.random.default_rng(1).normal(1000, 1, (300, 2100))
    values[values > 1001] = np.nan
    for data, axis, window, fewest in [
        (values, 0, 4, 2),
        (values[:9, :70], 1, 7, 7),
        (values[:9, :3], 0, 40, 1),
        (values[:3, :1], 0, 1, 1),
    ]:
        options = {"window": window, "min_periods": fewest, "center": center}
        rolling = pd.DataFrame(data.swapaxes(0, axis)[:, ::50]).rolling(**options)
        ddof = int(name in ("var", "std"))
        moved = call("moving", x=da.from_array(data), name=name, axis=axis, ddof=ddof, **options)
        got = moved.compute().swapaxes(0, axis)[:, ::50]
        assert_allclose(got, getattr(rolling, name)(), atol=1e-6)


def test_a_huge_or_infinite_value_does_not_outlast_its_windows():
    x = da.from_array(np.array([1, np.inf, 1, 1, 1e300, 1, 1, 2]))
    sums = call("moving", x=x, name="sum", axis=0, window=2).compute()
    assert_array_equal(sums, [np.nan, np.inf, np.inf, 2, 1e300, 1e300, 2, 3])


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u8"])
def test_a_long_lane_is_sorted_by_all_threads_and_by_every_bit(dtype):
    rng = np.random.default_rng(0)
    highs = rng.integers(0, 2**64, 40, "u8")[rng.integers(0, 40, 200_000)]
    values = (highs ^ rng.integers(0, 50, len(highs), "u8")).view(dtype)
    assert_array_equal(da.sort(values).compute(), np.sort(values))
    assert_array_equal(da.argsort(values).compute(), np.argsort(values, kind="stable"))
