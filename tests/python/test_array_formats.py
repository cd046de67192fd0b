"""NetCDF and Zarr, against netCDF4-python, h5py, zarr-python and xarray's own reading."""

import os
import pickle
import shutil
import subprocess

import h5py
import netCDF4
import numpy as np
import pytest
import xarray as xr
import zarr
from numpy.testing import assert_array_equal

import plait
import plait.array as da

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SHAPE = (11, 6, 9)
WINDOWS = [..., np.s_[3:9, 1:5, 2:3], np.s_[::-3, 4], np.s_[[9, 0, 4]]]


def numbers(dtype, shape=SHAPE):
    return (np.random.default_rng(0).random(shape) * 100).astype(dtype)


def assert_reads(lazy, expected):
    assert lazy.dtype == expected.dtype.newbyteorder("=")
    assert "python" not in lazy.explain()
    for window in WINDOWS:
        assert_array_equal(lazy[window].compute(), expected[window])


@pytest.mark.parametrize(
    "file_format, options",
    [
        ("NETCDF3_CLASSIC", {}),
        ("NETCDF3_64BIT_OFFSET", {}),
        ("NETCDF3_64BIT_DATA", {}),
        ("NETCDF4", {}),
        ("NETCDF4", {"zlib": True, "chunksizes": (4, 4, 4)}),
        ("NETCDF4", {"zlib": True, "shuffle": False, "fletcher32": True}),
    ],
)
@pytest.mark.parametrize("unlimited", [False, True])
@pytest.mark.parametrize("dtypes", [["i1"], ["i2", "i1", "f4", "f8"]])
def test_netcdf_layouts(tmp_path, file_format, options, unlimited, dtypes):
    with netCDF4.Dataset(tmp_path / "a.nc", "w", format=file_format) as file:
        file.history = "long " * 9000
        for dim, length in zip("tyx", SHAPE, strict=True):
            file.createDimension(dim, None if unlimited and dim == "t" else length)
        for dtype in dtypes:
            file.createVariable(dtype, dtype, tuple("tyx"), **options)[:] = numbers(dtype)
    for dtype in dtypes:
        assert_reads(da.from_netcdf(tmp_path / "a.nc", dtype), numbers(dtype))


@pytest.mark.parametrize("version", ["earliest", ("v110", "v110")])
def test_hdf5_with_a_user_block_unwritten_chunks_and_big_endian_numbers(tmp_path, version):
    with h5py.File(tmp_path / "a.nc", "w", userblock_size=1024, libver=version) as file:
        file["plain"] = numbers(">f4")
        sparse = file.create_dataset(
            "g/sparse", SHAPE, ">i4", chunks=(2, 4, 9), compression="gzip", fillvalue=7
        )
        sparse[2:5] = numbers("i4")[2:5]
        expected = sparse[:]
    assert_reads(da.from_netcdf(tmp_path / "a.nc", "plain"), numbers("f4"))
    assert_reads(da.from_netcdf(tmp_path / "a.nc", "g/sparse"), expected)


def write_years(folder, file_format="NETCDF4"):
    for year in range(3):
        values = numbers("f4") + year
        values[year, 2] = np.nan
        coords = {"time": np.arange(11.0) + 11 * year, "y": np.arange(6.0)}
        packing = {"dtype": "i2", "scale_factor": 0.01, "add_offset": year + 0.5, "_FillValue": -1}
        xr.Dataset({"v": (("time", "y", "x"), values, {"units": "K"})}, coords).to_netcdf(
            folder / f"{year}.nc", format=file_format, encoding={"v": packing}
        )
    return xr.concat([xr.load_dataset(folder / f"{n}.nc") for n in range(3)], "time")


@pytest.mark.parametrize("file_format", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_files_are_joined_unpacked_and_checked(tmp_path, file_format):
    expected = write_years(tmp_path, file_format)
    joined = da.from_netcdf(tmp_path / "*.nc", "v")
    assert_reads(pickle.loads(pickle.dumps(joined)), expected.v.values)
    with pytest.raises(KeyError, match="0.nc.*no variable 'w'"):
        da.from_netcdf(tmp_path / "*.nc", "w")
    expected.assign_coords(y=expected.y + 1).drop_encoding().to_netcdf(tmp_path / "3.nc")
    with pytest.raises(ValueError, match="0.nc.*3.nc.*different grids.*'y'"):
        da.from_netcdf(tmp_path / "*.nc", "v")
    os.truncate(tmp_path / "1.nc", 600)
    with pytest.raises(ValueError, match="1.nc"):
        da.from_netcdf(tmp_path / "1.nc", "v").compute()


def test_any_damage_to_a_classic_header_is_survived(tmp_path):
    write_years(tmp_path, "NETCDF3_CLASSIC")
    whole, refused = (tmp_path / "0.nc").read_bytes(), 0
    for at in range(400):
        (tmp_path / "bad.nc").write_bytes(whole[:at] + b"\xff" + whole[at + 1 :])
        try:
            da.from_netcdf(tmp_path / "bad.nc", "v").sum().compute()
        except (ValueError, KeyError, NotImplementedError) as error:
            assert "bad.nc" in str(error)
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    "options",
    [
        {"zarr_format": 2},
        {"zarr_format": 2, "order": "F", "compressors": {"id": "zlib", "level": 1}},
        {"zarr_format": 2, "compressors": None, "dtype": ">f8"},
        {"compressors": [zarr.codecs.GzipCodec(), zarr.codecs.Crc32cCodec()]},
        {"compressors": zarr.codecs.BloscCodec(cname="zstd", shuffle="bitshuffle")},
        {"filters": zarr.codecs.TransposeCodec(order=(2, 0, 1))},
        {"shards": (8, 8, 4)},
    ],
)
def test_zarr_codecs_and_missing_chunks(tmp_path, options):
    options = {"dtype": "f4"} | options
    stored = zarr.create_array(tmp_path, shape=SHAPE, chunks=(4, 4, 2), fill_value=-3, **options)
    stored[:4], stored[9:, 1] = numbers("f4")[:4], 5
    assert_reads(da.from_zarr(tmp_path), stored[:])


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize(
    "dtype, compressor",
    [("f4", "zstd"), ("u8", "blosc"), ("?", "gzip"), ("c16", None), ("M8[ns]", "zstd")],
)
def test_zarr_is_written_as_zarr_python_reads_it(tmp_path, version, dtype, compressor):
    values = numbers("i8").astype(dtype)
    x = da.from_array(values, (4, 5, 9))
    x.to_zarr(tmp_path, "a/b", zarr_format=version, compressor=compressor)
    assert_array_equal(zarr.open_group(tmp_path, mode="r")["a"]["b"][:], values)
    assert_reads(da.from_zarr(tmp_path, "a/b"), values)


@pytest.mark.parametrize(
    "make", [np.stack, lambda parts: parts[0][:0], lambda parts: parts[0][None]]
)
def test_zarr_is_written_along_axes_that_were_never_chunked(tmp_path, make):
    values = numbers("f8")
    da.to_zarr(make([da.asarray(values)] * 2), tmp_path / "x")
    assert_array_equal(zarr.open_array(tmp_path / "x")[:], make([values] * 2))


def test_writing_zarr_loses_nothing(tmp_path):
    path, x = tmp_path / "x.zarr", da.from_array(numbers("f8"), 4)
    x.to_zarr(path)
    with pytest.raises(ValueError, match="overwrite=True"):
        x.to_zarr(path)
    with pytest.raises(ValueError, match="not a Zarr array"):
        x.to_zarr(tmp_path, overwrite=True)
    with pytest.raises(ZeroDivisionError):
        x.map_blocks(lambda block: 1 / 0, dtype="f8").to_zarr(path, overwrite=True)
    (da.from_zarr(path) + 1).to_zarr(path, overwrite=True, compute=False).compute()
    expected = numbers("f8") + 1
    for region in (np.s_[4:8], np.s_[1:3]):
        x[region].to_zarr(zarr.open_array(path), region=(region,))
        expected[region] -= 1
    np.testing.assert_allclose(zarr.open_array(path)[:], expected)


def test_a_damaged_or_deleted_zarr_array_is_an_error(tmp_path):
    da.from_array(numbers("f8"), 4).to_zarr(tmp_path / "x")
    x = da.from_zarr(tmp_path / "x")
    os.truncate(tmp_path / "x/c/1/0/2", 20)
    with pytest.raises(ValueError, match="c/1/0/2"):
        x.compute()
    shutil.rmtree(tmp_path / "x")
    with pytest.raises(FileNotFoundError):
        x.compute()


@pytest.mark.parametrize("source", ["*.nc", "2.zarr", "3.zarr"])
def test_schema_and_describe(tmp_path, source):
    expected = write_years(tmp_path)
    if source != "*.nc":
        expected.to_zarr(tmp_path / source, zarr_format=int(source[0]))

    def rows(command):
        program = os.path.join(os.environ.get("PLAIT_BUILD_DIR", "build"), "src/cli/plait")
        return subprocess.check_output([program, command, tmp_path / source], text=True).split("\n")

    assert 'v,float64,"time=33, y=6, x=9",K' in rows("schema")
    v = expected.v
    found = next(row for row in rows("describe") if row.startswith("v,")).split(",")[1:]
    right = [v.count(), v.mean(), v.std(ddof=1), v.min(), v.max()]
    np.testing.assert_allclose(np.array(found, float), right)


@pytest.mark.parametrize("has_coordinate", [False, True])
def test_a_variable_is_as_long_as_its_unlimited_dimension(tmp_path, has_coordinate):
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for dim, length in zip("tyx", (None, *SHAPE[1:]), strict=True):
            file.createDimension(dim, length)
        if has_coordinate:
            file.createVariable("t", "i4", "t")[:2] = [0, 1]
        for name, written in {"early": 6, "never": 0, "late": 11}.items():
            options = {"zlib": True, "chunksizes": (4, 4, 4), "fill_value": -1}
            variable = file.createVariable(name, "f4", tuple("tyx"), **options)
            variable[:written] = numbers("f4")[:written]
    assert not has_coordinate or da.from_netcdf(tmp_path / "a.nc", "t").shape == SHAPE[:1]
    for name, expected in xr.load_dataset(tmp_path / "a.nc").items():
        assert_reads(da.from_netcdf(tmp_path / "a.nc", name), expected.values)


@pytest.mark.parametrize("dtype, unsigned", [("i1", "true"), ("u1", "false"), ("u1", "true")])
@pytest.mark.parametrize("masked", [False, True])
def test_the_attribute_unsigned_corrects_either_type(tmp_path, dtype, unsigned, masked):
    values = (numbers("u1") * 2).view(dtype)
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        for dim, length in zip("tyx", SHAPE, strict=True):
            file.createDimension(dim, length)
        fill = np.uint8(198).view(dtype) if masked else None
        file.createVariable("v", dtype, tuple("tyx"), fill_value=fill)[:] = values
        file["v"]._Unsigned = unsigned
    assert_reads(
        da.from_netcdf(tmp_path / "a.nc", "v"), xr.load_dataset(tmp_path / "a.nc").v.values
    )


def test_zarr_extensions_are_refused_unless_they_are_optional(tmp_path):
    folder = tmp_path / "a[1].zarr"
    da.to_zarr(numbers("f4"), folder)
    known = (folder / "zarr.json").read_text().lstrip("{")
    (folder / "zarr.json").write_text('{"extra": {"must_understand": false}, ' + known)
    assert_reads(da.from_zarr(folder), numbers("f4"))
    (folder / "zarr.json").write_text('{"extra": {"name": "offset"}, ' + known)
    with pytest.raises(ValueError, match="extra"):
        da.from_zarr(folder)


def test_each_stored_chunk_is_decoded_once(tmp_path):
    values = numbers("f4", (720, 100, 300))
    da.to_zarr(da.from_array(values, (1, -1, -1)), tmp_path / "a.zarr", compressor=None)
    x, days = da.from_zarr(tmp_path / "a.zarr"), np.arange(720) % 120
    winter = (x - da.grouped(x, "mean", days, 120, 0)[days])[days < 48]
    for result, share in [(winter.mean(0), 0.4), (da.median(x, 0), 1)]:
        with plait.config.set(threads=1):
            read = next(line for line in result.explain(True).splitlines() if "Zarr" in line)
        assert int(read.split()[0]) == share * values.size
    assert_array_equal(result.compute()[::33], np.median(values[:, ::33], 0))
