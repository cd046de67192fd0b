"""From daily winds in NetCDF files to maps of their anomalies in each phase of an oscillation.

    python examples/climate.py 'uwnd.*.nc' --variable uwnd --output composites.png

Without files it makes four years of its own. It draws with matplotlib.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

import plait.xarray

PERIOD_DAYS, PHASES = 48, 8


def cycles(time: xr.DataArray) -> xr.DataArray:
    """A stand-in for a published index, such as that of the Madden-Julian oscillation."""
    return (time - np.datetime64("2000-01-01")) / np.timedelta64(PERIOD_DAYS, "D")


def make_files(folder: Path, variable: str) -> list[Path]:
    rng = np.random.default_rng(0)
    for year in range(2000, 2004):
        days = pd.date_range(f"{year}-01-01", f"{year}-12-31")
        grid = xr.Dataset(coords={"time": days, "lat": range(-30, 31, 5), "lon": range(0, 360, 5)})
        wave = np.cos(2 * np.pi * (grid.lon / 360 - cycles(grid.time))) / np.cosh(grid.lat / 12)
        wind = 3 * wave + 5 * np.cos(2 * np.pi * grid.time.dt.dayofyear / 365)
        wind = (wind + rng.normal(0, 2, wind.shape)).transpose("time", "lat", "lon")
        wind.astype("f4").rename(variable).to_netcdf(
            folder / f"{variable}.{year}.nc", encoding={variable: {"zlib": True}}
        )
    return sorted(folder.iterdir())


def winter_composites(wind: xr.DataArray) -> xr.DataArray:
    days = wind.groupby("time.dayofyear")
    anomaly = days - days.mean("time")
    winter = anomaly.sel(time=anomaly.time.dt.month.isin([12, 1, 2]))
    phase = (cycles(winter.time) % 1 * PHASES).astype(int) + 1
    return winter.groupby(phase.rename("phase")).mean("time")


def draw(composites: xr.DataArray, output: Path) -> None:
    figure = Figure(figsize=(8, 11), layout="constrained")
    panels = figure.subplots(len(composites), sharex=True, squeeze=False)[:, 0]
    limit = float(abs(composites).max())
    y, x = (composites[dim] for dim in composites.dims[1:])
    for panel, one in zip(panels, composites, strict=True):
        mesh = panel.pcolormesh(x, y, one, cmap="RdBu_r", vmin=-limit, vmax=limit)
        panel.set_ylabel(f"phase {int(one.phase)}")
    figure.colorbar(mesh, ax=panels, shrink=0.5, label=f"winter anomaly of {composites.name}")
    figure.savefig(output)


def main() -> None:
    parser = argparse.ArgumentParser(description="Maps composites of daily anomalies.")
    parser.add_argument("files", nargs="*", help="NetCDF files, or one glob")
    parser.add_argument("--variable", default="uwnd", help="over time, latitude and longitude")
    parser.add_argument("--output", type=Path, default=Path("composites.png"))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        files = args.files or make_files(Path(folder), args.variable)
        with plait.xarray.open_mfdataset(files[0] if len(files) == 1 else files) as archive:
            composites = winter_composites(archive[args.variable].squeeze()).compute()
    draw(composites, args.output)
    print(f"wrote {args.output}")


if __name__ == "__main__":
    main()
