"""xarray on Plait's arrays, against xarray on NumPy's."""

import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import plait.array as da
import plait.xarray as px
from plait.diagnostics import Profiler

pytestmark = pytest.mark.filterwarnings(
    "ignore::RuntimeWarning", "ignore::UserWarning", "error::plait.xarray.SlowPathWarning"
)


@pytest.fixture(scope="module")
def plain():
    time = pd.date_range("2003-01-01", periods=500).delete(np.s_[59:90])
    values = np.random.default_rng(0).normal(280, 5, (len(time), 3, 4))
    values[values > 288] = values[:, 0, 0] = np.nan
    coords = {"time": time, "y": [10.0, 20, 30], "x": np.arange(4.0)}
    return xr.DataArray(values, coords, name="t", attrs={"units": "K"})


@pytest.fixture
def lazy(plain):
    return plain.chunk(time=100, chunked_array_type="plait")


def zones(t):
    return xr.DataArray(np.arange(12).reshape(3, 4) % 5, dims=("y", "x"), name="zone")


def beside_others(t):
    return xr.Dataset({"land": t[0].drop_vars("time") > 280, "t": t, "day": t.time.dt.day})


NATIVE = {
    "climatology": lambda t: t.groupby("time.dayofyear").mean(),
    "anomaly": lambda t: t.groupby("time.month") - t.groupby("time.month").mean().compute(),
    "spread": lambda t: t.groupby("time.season").std(["time", "x"], ddof=1),
    "data set": lambda t: t.transpose("y", ...).to_dataset().groupby("time.month").max().t,
    "empty month": lambda t: t.resample(time="MS").sum(min_count=30),
    "least": lambda t: t.resample(time="MS").min(),
    "bins": lambda t: t.groupby_bins("x", [-1, 1, 5]).median(),
    "zones": lambda t: t.groupby(zones(t)).mean(),
    "zones of a formula": lambda t: (t * 2).groupby(zones(t)).quantile(0.3),
    "quantiles": lambda t: t.groupby("time.month").quantile([0.2, 0.5]),
    "hazen": lambda t: t.resample(time="MS").quantile(0.9, method="hazen"),
    "first": lambda t: t.groupby("time.month").first(),
    "last": lambda t: t.resample(time="MS").last(skipna=False),
    "count": lambda t: t.resample(time="MS").count(),
    "any": lambda t: (t > 287).groupby("time.month").any(),
    "two keys": lambda t: t.groupby(["time.year", "time.month"]).mean(),
    "beside others": lambda t: beside_others(t).groupby("time.month").mean().t,
    "where the warmest": lambda t: t[:, 1:].isel(time=t[:, 1:].argmax("time")),
    "dropping": lambda t: t.where(t > 287.9, drop=True),
    "rolling": lambda t: t.rolling(time=3, center=True).mean(),
}
OTHERS = {
    "gaps": lambda t: t.interpolate_na("time"),
    "regridded": lambda t: t.interp(y=[12.0, 25], x=[0.5]),
    "the others": lambda t: beside_others(t).resample(time="YS").max().land,
    "running total": lambda t: t.fillna(0).groupby("time.year").cumsum(),
    "weighted": lambda t: t.weighted(t.fillna(0)).mean("time"),
    "warmest": lambda t: t[:, 1:].idxmax("time"),
    "trend": lambda t: t.drop_vars("time").polyfit("time", 1).polyfit_coefficients,
    "blocks": lambda t: t.map_blocks(lambda block: block.mean("x") * 2),
}


@pytest.mark.parametrize("flox", [True, False])
@pytest.mark.parametrize("name", NATIVE | OTHERS)
def test_analyses_stay_lazy_and_right(lazy, plain, name, flox):
    analyse = (NATIVE | OTHERS)[name]
    with xr.set_options(use_flox=False, use_numbagg=False):
        expected = analyse(plain)
    with xr.set_options(use_flox=flox):
        result = analyse(lazy)
    assert isinstance(result.data, da.Array)
    if name in NATIVE:
        plan = result.data.explain()
        assert "python" not in plan and plan.count("\n") < 30
    xr.testing.assert_allclose(result.compute(), expected, check_dim_order=name in NATIVE)


def test_regridding_keeps_the_chunks(lazy):
    assert lazy.interp(y=[12.0, 25]).chunksizes["time"] == lazy.chunksizes["time"]


def test_time_bounds_are_averaged_with_the_rest(plain):
    days = plain.time.values[:5]
    bounded = plain[:5].to_dataset().assign(bounds=(("time", "n"), np.stack([days, days + 8], 1)))
    lazy = bounded.chunk(time=2, chunked_array_type="plait")
    xr.testing.assert_allclose(lazy.mean("time").compute(), bounded.mean("time"))


def test_a_dataset_becomes_a_lazy_table(lazy):
    dataset = lazy.to_dataset().drop_vars("y").assign(site=("x", list("abcd")))
    table = dataset.to_dask_dataframe(["x", "time", "y"])
    assert type(table).__module__.startswith("plait.")
    expected = dataset.compute().to_dataframe(["x", "time", "y"]).reset_index()
    pd.testing.assert_frame_equal(table.compute(), expected, check_like=True)


def test_xarray_reduce_by_two_keys(lazy, plain):
    result = px.xarray_reduce(
        lazy, "time.year", "x", func="mean", expected_groups=(None, [-1, 0, 9]), isbin=(False, True)
    )
    expected = plain.sel(time="2004").isel(x=slice(1, None)).mean(["time", "x"])
    np.testing.assert_allclose(result.sel(year=2004).isel(x_bins=1), expected)


@pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf", "scipy", "zarr"])
def test_the_engine_reads_what_xarray_opens(tmp_path, lazy, engine):
    """This fails when a release of xarray changes the private names that Plait follows."""
    path, written = tmp_path / "t", lazy.to_dataset().assign(site=("x", list("abcd")))
    packing = {"t": {"dtype": "i2", "scale_factor": 0.01, "add_offset": 280.0, "_FillValue": -9999}}
    options = {"encoding": packing, "compute": False}
    if engine == "zarr":
        written.to_zarr(path, **options).compute()
    else:
        written.to_netcdf(path, engine=engine, **options).compute()
    window = {"time": slice(None, None, -2), "x": [3, 0], "y": 1}
    opened = xr.open_dataset(path, engine=engine).isel(window).chunk(chunked_array_type="plait")
    assert "python" not in opened.t.data.explain()
    xr.testing.assert_identical(opened.compute(), xr.load_dataset(path, engine=engine).isel(window))
    np.testing.assert_allclose(opened.t, lazy.isel(window), atol=0.006)


def test_values_changed_in_memory_are_not_read_from_the_file(tmp_path, plain):
    plain.to_netcdf(tmp_path / "t.nc")
    opened = xr.open_dataarray(tmp_path / "t.nc")
    opened[0] = 1
    assert opened.chunk(chunked_array_type="plait")[0].sum().compute() == 12


@pytest.mark.parametrize("options", [{}, {"combine": "nested", "concat_dim": "time"}])
def test_files_on_different_grids_are_named(tmp_path, plain, options):
    plain[:9].to_netcdf(tmp_path / "a.nc")
    plain[9:].to_netcdf(tmp_path / "b.nc")
    xr.testing.assert_equal(px.open_mfdataset(f"{tmp_path}/*.nc", **options).t.compute(), plain)
    plain[9:].assign_coords(y=[10.0, 20, 31]).to_netcdf(tmp_path / "c.nc")
    with pytest.raises(ValueError, match="a.nc and .*c.nc are on different grids"):
        px.open_mfdataset([tmp_path / "a.nc", tmp_path / "c.nc"], **options)


def write_archive(folder, plain, calendar, file_format):
    """Four files of each of two variables, whose packing and time units all differ."""
    dates = xr.date_range("2003", periods=41, calendar=calendar, use_cftime=calendar != "standard")
    bounds = np.stack([dates[:-1], dates[1:]], 1)
    whole = plain[:40].assign_coords(time=dates[:-1], height=2.0).to_dataset()
    whole = whole.assign_coords(time_bnds=(("time", "nv"), bounds)).assign(land=zones(plain))
    whole.time.attrs["bounds"] = "time_bnds"
    for name in "tu":
        for n, start in zip("cadb", range(0, 40, 10), strict=True):
            part = (
                whole.isel(time=slice(start, start + 10)).rename(t=name).assign_attrs(start=start)
            )
            part.time.encoding = {"units": f"hours since {1990 + start}-01-01"}
            packing = {"dtype": "i2", "scale_factor": 0.01, "add_offset": 270.0 + start}
            part[name].encoding = packing | {"_FillValue": -32000}
            part.to_netcdf(folder / f"{name}{n}.nc", format=file_format)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("kind", [("standard", "NETCDF4"), ("360_day", "NETCDF3_CLASSIC")])
def test_an_archive_is_opened_as_xarray_would_but_by_few_calls(tmp_path, plain, monkeypatch, kind):
    write_archive(tmp_path, plain, *kind)
    calls, open_dataset = [], xr.open_dataset
    monkeypatch.setattr(
        xr, "open_dataset", lambda *a, **k: calls.append(a) or open_dataset(*a, **k)
    )
    for pattern, options in [
        ("t*", {}),
        ("*", {"chunks": {"time": 4, "x": 3}, "data_vars": "minimal"}),
        ("u*", {"combine": "nested", "concat_dim": "time", "chunks": -1}),
    ]:
        calls.clear()
        paths = f"{tmp_path}/{pattern}.nc"
        quick = px.open_mfdataset(paths, parallel=True, **options)
        assert 0 < len(calls) <= 4
        with Profiler() as profile:
            copy = pickle.loads(pickle.dumps(quick))
        assert "read" not in [step.name for step in profile.steps]
        xr.testing.assert_identical(copy.compute(), quick.compute())
        slow = xr.open_mfdataset(paths, chunked_array_type="dask", **options)
        assert list(quick.variables) == list(slow.variables)
        for name in slow.data_vars:
            assert isinstance(quick[name].data, da.Array)
            assert quick[name].data.chunks == slow[name].data.chunks
            assert quick[name].encoding == slow[name].encoding
        xr.testing.assert_identical(quick.compute(), slow.compute(scheduler="synchronous"))


@pytest.mark.parametrize("file_format", ["NETCDF4", "NETCDF3_CLASSIC"])
@pytest.mark.parametrize("harm", ["emptied", "cut", "replaced", "moved"])
def test_a_bad_file_in_an_archive_is_named(tmp_path, plain, file_format, harm):
    write_archive(tmp_path, plain, "standard", file_format)
    path = tmp_path / "td.nc"
    if harm == "moved":
        xr.load_dataset(path).assign_coords(y=[10.0, 20, 31]).to_netcdf(path)
    else:
        whole = path.read_bytes()
        path.write_bytes({"emptied": b"", "cut": whole[:-150], "replaced": b"<html>" * 99}[harm])
    with pytest.raises((ValueError, OSError), match=r"td\.nc"):
        px.open_mfdataset(f"{tmp_path}/t*.nc", data_vars="minimal").compute()


def test_dates_in_a_model_calendar_are_computed_at_once(lazy, plain):
    dates = xr.date_range("2003", periods=len(plain), calendar="noleap", use_cftime=True)
    with pytest.warns(FutureWarning, match="computed"):
        warmest = lazy.assign_coords(time=dates).idxmax("time")
    xr.testing.assert_equal(warmest, plain.assign_coords(time=dates).idxmax("time"))
    days = ("n", da.arange(5), {"units": "days since 2001-02-27", "calendar": "360_day"})
    assert xr.decode_cf(xr.Dataset({"d": days})).d.values[3].day == 30


def test_importing_arrays_first_registers_the_manager():
    code = """if True:
        import sys, plait.array
        assert "xarray" not in sys.modules
        import xarray
        chunked = xarray.DataArray([1, 2]).chunk(chunked_array_type="plait")
        assert isinstance(chunked.data, plait.array.Array)"""
    root = Path(da.__file__).parents[2]
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", code], check=True, cwd=root)


def test_the_example_draws_its_map(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["climate.py", "--output", str(tmp_path / "map.png")])
    runpy.run_path(str(Path(__file__).parents[2] / "examples/climate.py"), run_name="__main__")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["a.nc", "a.zarr"])
def test_overwriting_the_input_loses_nothing(tmp_path, name):
    path, values = tmp_path / name, xr.Dataset({"v": (("t", "x"), np.arange(12.0).reshape(4, 3))})
    write, read = ("to_netcdf", px.open_dataset) if name == "a.nc" else ("to_zarr", px.open_zarr)
    getattr(values, write)(path)
    path.chmod(0o750)
    with read(path) as old:
        failing = old.copy(data={"v": old.v.data.map_blocks(lambda block: 1 / 0, dtype=float)})
        with pytest.raises(ZeroDivisionError):
            getattr(failing, write)(path, mode="w")
        getattr(old + 1, write)(path, mode="w")
    with read(path) as new:
        xr.testing.assert_identical(new.compute(), values + 1)
    assert list(tmp_path.iterdir()) == [path]
    assert path.stat().st_mode & 0o777 == 0o750
