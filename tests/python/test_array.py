"""Arrays: NumPy's functions, users' functions, laziness, and what plans read and keep."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import plait
import plait.array as da
import plait.dataframe as dd

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "error::FutureWarning")

RNG = np.random.default_rng(3)
INPUTS = {
    "m": RNG.normal(size=(12, 9)),
    "s": RNG.normal(size=(6, 6)) + 6 * np.eye(6),
    "v": RNG.normal(size=20),
    "n": RNG.integers(0, 7, 20),
    "d": np.array(["2020-03-31", "1969-01-05", "NaT", "2005-07-07", "2005-07-08"], "M8[D]"),
    "t": np.array(["2020-03-01", "NaT", "1999-01-05", "2020-03-01", "2005-07-07"], "M8[ms]"),
}
SAME_AS_NUMPY = """
    np.unique(n, return_index=True, return_inverse=True, return_counts=True)
    np.unique(t), np.sort(t), np.argsort(t, kind="stable"), np.isnat(t), np.isin(t, t[:2])
    t.min(), np.nanmax(t), t.argmax(), np.diff(t), t.astype("M8[s]"), t.astype("i8")
    (t - t[0]).sum(), np.where(n[:5] > 2, t, t[0]), (t - t[2])[2:].mean()
    (t - t[0]) / (t[2] - t[0])
    np.searchsorted(np.sort(v), m, "right"), np.digitize(v, [1, 0, -1], True), np.isin(n, n[:3])
    np.histogram(v, 7), np.histogram(n, 3, weights=v), np.histogram(v, 50, (-1, 1), density=True)[0]
    np.histogramdd(m[:, :3], (2, 3, 4))[0], np.bincount(n), np.unravel_index(n, (2, 4))
    np.take_along_axis(m, np.argsort(m, 0), 0), np.choose(n % 2, [v, -v]), m[n[:4], n[4:8]]
    np.insert(v, [2, 2, 9], v[:3]), np.insert(m, 1, 5, 1), np.delete(m, [0, 3], 0), np.append(m, v)
    np.split(m, 3), np.array_split(v, [3, 11]), np.tile(m, (2, 1, 2)), np.repeat(v[:3], [2, 0, 1])
    np.diag(v, 2), np.diag(v, -1), np.diag(m, -1), np.trace(m, 1), np.rollaxis(m, 1), np.rot90(m, 3)
    np.pad(m, 2, "mean"), np.pad(n, (3, 2), "linear_ramp", end_values=9), np.pad(m, 1, "maximum")
    np.gradient(m, edge_order=2), np.gradient(v, np.arange(20) ** 2, edge_order=2)
    np.trapezoid(m, axis=0)
    np.average(m, 1, np.arange(9), returned=True), np.cov(m, m[::-1], rowvar=False)
    np.corrcoef(v, n)
    np.sum(m, where=m > 0, initial=2), np.add.reduce(m), np.multiply.outer(v, n)
    np.add.accumulate(n)
    np.percentile(n, 30), np.quantile(m, [[0.1, 0.2]], axis=1, keepdims=True)
    np.clip(n, -(2**70), 4)
    np.inner(m, m), np.vdot(m, m), m[None] @ m.T, v[:12] @ m, np.linalg.norm(m, 1)
    np.linalg.norm(v, 3)
    np.linalg.inv(s), np.linalg.solve(s, v[:6]), np.linalg.qr(m), np.linalg.lstsq(m, m[:, :2] ** 2)
    np.fft.rfft(m, axis=0), np.fft.ifft2(m), np.fft.irfft(v), np.fft.fftshift(m), np.fft.rfftn(m)
    (m * 1j + 1).var(0), (m + 2j).prod(1), np.cumsum(v * 1j), np.round(v * 1j, 1)
    m.astype("f2").sum(0)
    m[m > 0][3:7], (m[m > 0] + 1).reshape(-1, 1), v[v > 9].sum(), np.stack([v[n > 2], n[n > 2]])
    m.reshape(9, 12, order="F"), m[:0].sum(0), m[:, :0] @ m[:, :0].T, m[0, 0] + 1
    m[:0].reshape(3, 0)
    d[::-1], np.diff(d), np.diff(d).astype(int), d.astype("M8[M]").astype(int), d - t, np.sort(d)
    d + np.timedelta64(3, "h"), np.where(d > d[3], d, d[1]), t.astype("M8[Y]"), np.zeros_like(d)
    t + np.timedelta64(5), t + n[:5].astype("m8"), (t - t[0]).astype("m8"), d + np.timedelta64(2)
    v * np.timedelta64(3, "D"), np.diff(d) / 7, np.diff(d) / np.timedelta64(1, "D")
    np.gradient(np.where(n == 3, np.nan, v), np.r_[:19, 25]), np.gradient(v, np.arange(20) * 2)
    np.maximum.accumulate(m), np.logical_xor.reduce(m > 0, 1), np.subtract.reduce(n)
    np.mean(m, 0, where=m > -1), np.std(np.where(m > 1.5, np.nan, m), 1, where=m[0] > 0, ddof=1)
    np.interp(m, [-1, 0, 2], [3, 1, 4]), np.polyval([1, 2, 3], m), np.i0(v), np.mean(n, where=n > 2)
    np.hsplit(m, 3), np.vsplit(m, 2), np.unstack(s), np.matrix_transpose(m), np.tril_indices_from(s)
    np.piecewise(v, [v < 0], [-1, np.sqrt]), np.apply_over_axes(np.sum, m, [0, 1])
    np.ravel_multi_index((n, n[::-1]), (7, 9)), np.frexp(v), np.ldexp(v, n)
    np.take(m, [3, 40]), np.linalg.cholesky(s @ s.T), np.linalg.svd(m), np.isclose(m, 0, atol=1)
"""


def assert_matches(lazy, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(lazy, expected, strict=True):
            assert_matches(*pair)
        return
    assert isinstance(lazy, da.Array)
    got, expected = np.asarray(lazy.compute()), np.asarray(expected)
    assert got.dtype == lazy.dtype == expected.dtype or not expected.ndim
    assert got.shape == expected.shape
    if got.dtype.kind in "fc":
        np.testing.assert_allclose(got, expected, 1e-2 if got.itemsize == 2 else 1e-9, 1e-12)
    else:
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("calls", [line.strip() for line in SAME_AS_NUMPY.strip().splitlines()])
def test_numpy_functions_stay_lazy(calls):
    lazy = {name: da.from_array(data, chunks=4) for name, data in INPUTS.items()}
    assert_matches(eval(calls, {"np": np} | lazy), eval(calls, {"np": np} | INPUTS))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        ("m + v", ValueError, r"\(12, 9\) and \(20,\)"),
        ("m[:, 9]", IndexError, "index 9"),
        ("m[v]", IndexError, "float64"),
        ("m[n > 2]", IndexError, "mask"),
        ("v[n + 15].compute()", IndexError, "out of bounds"),
        ("m @ m", ValueError, "line up"),
        ("n.astype('u1') + 300", OverflowError, "300"),
        ("da.bincount(n - 3).compute()", ValueError, "negative"),
        ("da.nanargmax(v * np.nan).compute()", ValueError, "All-NaN"),
        ("da.histogram(v, [1, 0])", ValueError, "rise"),
        ("m[:0].max(0)", ValueError, "needs elements"),
        ("da.quantile(v, 2)", ValueError, "from 0 to 1"),
        ("da.from_array(np.array(['a']))", TypeError, "<U1"),
        ("da.random.normal(0, -1, 3)", ValueError, "out of range"),
        ("v.map_blocks(lambda x: x[::2], dtype=float).compute()", ValueError, "chunks="),
        ("v.map_blocks(abs, dtype=int).compute()", TypeError, "float64"),
        ("da.ones((10**6, 10**6)).compute()", MemoryError, "memory-limit"),
    ],
)
def test_mistakes_are_named(call, error, words):
    lazy = {name: da.from_array(data, chunks=4) for name, data in INPUTS.items()}
    with pytest.raises(error, match=words):
        eval(call, {"np": np, "da": da} | lazy)


def watched(x):
    seen = []

    def note(block, block_id=None):
        seen.append(block_id)
        return block

    return x.map_blocks(note, dtype=x.dtype), seen


def test_each_block_is_made_once_and_only_if_it_is_read():
    x, seen = watched(da.from_array(INPUTS["m"], chunks=(3, 9)))
    plait.compute(x - x.mean(0), da.median(x, 0), x.T @ x)
    assert sorted(seen) == [(n, 0) for n in range(4)]
    seen.clear()
    (x + 1)[[11, 0]].sum().compute()
    assert sorted(seen) == [(0, 0), (3, 0)]


def test_a_mask_is_computed_only_when_its_length_is_needed():
    x, seen = watched(da.from_array(INPUTS["v"], chunks=8))
    positive = (x[x > 0] * 2)[:, None]
    assert np.isnan(positive.shape[0])
    assert positive.shape[1:] == (1,)
    assert (positive.sum().shape, x[x.argsort()].shape, seen) == ((), (20,), [])
    assert positive.compute_chunk_sizes().shape == ((INPUTS["v"] > 0).sum(), 1)


def test_long_masks():
    plain = np.random.default_rng(0).normal(size=(700, 900, 2))
    plain[100:400] = -1
    x = da.from_array(plain, chunks=300).map_blocks(np.copy, dtype=float)
    assert_matches(x[x > 0], plain[plain > 0])
    assert_matches(x[x[..., 0] > 0][-9::-7, 1], plain[plain[..., 0] > 0][-9::-7, 1])
    assert_matches(x[x > 99].sum(), np.float64(0))


def test_a_function_sees_only_real_blocks():
    seen = []
    x = da.arange(10, chunks=4).map_blocks(lambda block: seen.append(block.tolist()) or block / 2)
    assert not seen
    assert x.sum().compute() == 22.5
    assert sorted(seen) == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]


def test_block_functions():
    m, x = INPUTS["m"], da.from_array(INPUTS["m"], chunks=(5, 4))
    halves = da.apply_gufunc(
        lambda a: (a[..., :2], a.argmax(-1)),
        "(n)->(k),()",
        x,
        axes=[0, 0, ()],
        output_sizes={"k": 2},
    )
    assert_matches(halves, (m[:2], m.argmax(0)))
    assert_matches(da.blockwise(lambda parts: sum(p.sum(1) for p in parts), "i", x, "ij"), m.sum(1))
    assert_matches(x.map_blocks(lambda block, shift: block - shift, shift=x.mean()), m - m.mean())
    ahead = x.map_overlap(
        lambda block: np.roll(block, -6, 0), depth={0: (0, 6)}, boundary="periodic"
    )
    assert_matches(ahead, np.roll(m, -6, 0))
    assert_matches(da.reduction(x, np.sum, np.sum, axis=1, keepdims=True), m.sum(1, keepdims=True))
    v = da.from_array(INPUTS["v"], chunks=6)
    assert_matches(v.map_blocks(lambda block: block[block > 0]), INPUTS["v"][INPUTS["v"] > 0])
    assert_matches(x.map_blocks(np.sum, keepdims=True).sum(), m.sum())
    wider = da.overlap.overlap(x, 2, "reflect")
    assert_matches(da.overlap.trim_internal(wider, 2, "reflect"), m)
    assert_matches(x.map_overlap(np.negative, 7, "none"), -m)
    gaps = pd.Series(np.where(INPUTS["v"] > 0, np.nan, INPUTS["v"]))
    assert_matches(da.push(gaps.to_numpy(), 1), gaps.ffill(limit=1).to_numpy())


def test_long_chains_and_stencils():
    plain = INPUTS["v"].copy()
    x = da.from_array(plain, chunks=7)
    for step in range(400):
        x, plain = ((np.roll(a, 1) + np.roll(a, -1)) / 2 for a in (x, plain))
        x[step % 20] = plain[step % 20] = step
    assert_matches(x, plain)


def test_pickling():
    x = da.from_array(INPUTS["m"], chunks=5).T.persist()
    noise = da.random.default_rng(1).normal(size=12)
    for lazy in (
        da.from_array(INPUTS["d"]),
        x[x > 0],
        (x + noise).map_blocks(lambda block: -block, dtype=float).sum(0),
    ):
        copy = pickle.loads(pickle.dumps(lazy))
        assert_matches(copy, lazy.compute())
    assert pickle.loads(pickle.dumps(x)).chunks == x.chunks


def test_tables():
    plain = pd.DataFrame({"a": INPUTS["n"], "b": INPUTS["v"]})
    table = dd.from_pandas(plain, npartitions=3)
    assert_matches(
        table[table.a > 2].to_dask_array()[:, ::-1], plain[plain.a > 2].to_numpy()[:, ::-1]
    )
    assert table.a.to_dask_array(lengths=True).chunks == ((7, 7, 6),)
    x = da.from_array(INPUTS["m"][:, :3], chunks=5)
    back = (x - x.mean(0)).to_dask_dataframe(["p", "q", "r"])
    expected = pd.DataFrame(INPUTS["m"][:, :3], columns=["p", "q", "r"])
    expected -= expected.mean()
    assert back.npartitions == 3
    pd.testing.assert_series_equal(back[back.r > 0].p.compute(), expected[expected.r > 0].p)
    pd.testing.assert_series_equal(dd.from_array(INPUTS["t"], 2).compute(), pd.Series(INPUTS["t"]))


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("random", ()), ("normal", (2, 3)), ("exponential", (2,)), ("gamma", (0.4, 2)),
        ("beta", (2, 0.7)),
        ("standard_t", (5,)), ("f", (4, 9)), ("laplace", ()), ("logistic", ()), ("gumbel", ()),
        ("rayleigh", ()), ("weibull", (2,)), ("pareto", (3,)), ("triangular", (0, 1, 4)),
        ("poisson", (3,)), ("poisson", (900,)), ("binomial", (300, 0.2)), ("geometric", (0.3,)),
        ("negative_binomial", (4, 0.4)), ("integers", (-3, 9)), ("choice", (3,)),
        ("logseries", (0.9,)), ("wald", (2, 3)), ("noncentral_chisquare", (3, 5)),
        ("noncentral_f", (3, 20, 4)),
    ],
)  # fmt: skip
def test_random_numbers_follow_numpys_distributions(name, args):
    ours = getattr(da.random.default_rng(0), name)(*args, size=20_000, chunks=3000).compute()
    numpys = getattr(np.random.default_rng(0), name)(*args, size=20_000)
    assert ours.dtype == numpys.dtype
    below = [np.searchsorted(np.sort(draws), numpys, "right") for draws in (ours, numpys)]
    assert abs(below[0] - below[1]).max() < 400  # Kolmogorov and Smirnov's test, at p = 0.001


BEYOND_MEMORY = """
import resource, numpy as np, plait, plait.array as da
plait.config.set({"memory-limit": "16MB", "threads": 2})
calls = []
rows = da.arange(400, chunks=5, dtype="f4")[:, None] + da.zeros(50_000, dtype="f4")
x = rows.map_blocks(lambda block: calls.append(1) or block, dtype="f4")
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
assert (da.median(x, 0).compute() == 199.5).all() and len(calls) == 80
assert x[x < 201].mean().compute() == 100
assert (x.persist().T[::-1, 7:].max(1).compute() == 399).all()
print((resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) >> 10)
"""


def test_arrays_larger_than_memory():
    done = subprocess.run(
        [sys.executable, "-c", BEYOND_MEMORY], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) < 40  # of 80 MB


def test_questions_about_the_dtype_compute_nothing():
    x = da.ones(4).map_blocks(lambda block: 1 / 0, dtype="c8")
    assert np.iscomplexobj(x) and not np.isrealobj(x) and not np.can_cast(x, "f8")


@pytest.mark.parametrize("dtype", ["f8", "c16"])
def test_tall_matrices_are_factored_in_bands(monkeypatch, dtype):
    monkeypatch.setattr(da.linalg, "_BAND_BYTES", 0)
    matrix = RNG.normal(size=(203, 3 * np.dtype(dtype).itemsize // 8)).view(dtype)
    q, r = da.compute(*da.linalg.tsqr(matrix))
    np.testing.assert_allclose(q @ r, matrix, atol=1e-12)
    np.testing.assert_allclose(abs(r), abs(np.linalg.qr(matrix, "r")), atol=1e-12)
    for given in (matrix, matrix.T):
        u, s, v = da.compute(*da.linalg.svd(given))
        np.testing.assert_allclose(s, np.linalg.svdvals(given))
        np.testing.assert_allclose(u * s @ v, given, atol=1e-12)
        assert (v.real.sum(-1) >= 0).all()


def test_triangular_factors_and_systems():
    matrix, vector = RNG.normal(size=(5, 5)), RNG.normal(size=5)
    p, lower, upper = da.linalg.lu(matrix)
    solved = da.linalg.solve_triangular(
        upper, da.linalg.solve_triangular(lower, p.T @ vector, True)
    )
    np.testing.assert_allclose(solved.compute(), np.linalg.solve(matrix, vector))


def test_a_stack_of_npy_files_is_dasks_and_may_replace_its_input(tmp_path):
    import dask.array

    values = RNG.normal(size=(4, 7))
    dask.array.to_npy_stack(tmp_path, dask.array.from_array(values, 3), axis=1)
    da.to_npy_stack(tmp_path, da.from_npy_stack(tmp_path)[:, ::-1], axis=1)
    np.testing.assert_array_equal(dask.array.from_npy_stack(tmp_path).compute(), values[:, ::-1])


def test_a_compressed_svd_finds_a_matrix_of_low_rank():
    matrix = RNG.normal(size=(60, 3)) @ RNG.normal(size=(3, 40))
    u, s, v = da.compute(*da.linalg.svd_compressed(da.from_array(matrix, 25), 3, n_power_iter=1))
    np.testing.assert_allclose(s, np.linalg.svdvals(matrix)[:3])
    np.testing.assert_allclose(u * s @ v, matrix, atol=1e-9)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("length", [1, 127, 129, 40_001])
def test_float_formulas_over_any_strides(dtype, length):
    def formulas(x):
        mirrored, sparse, fixed = x[::-1, ::-1], x[:, ::2], np.broadcast_to(x[1, 0], x.shape)
        return (
            np.sqrt(x * x + mirrored * mirrored) * np.exp(-x) + 2 * mirrored,
            1 / (sparse - sparse[0]) ** 2,
            np.arctan2(fixed + 1, x) - fixed * fixed,
            -fixed / 3,
        )

    values = RNG.normal(size=(3, length)).astype(dtype)
    results = da.compute(*formulas(da.from_array(values)))
    for result, expected in zip(results, formulas(values), strict=True):
        assert result.dtype == expected.dtype
        np.testing.assert_allclose(result, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_the_size_of_any_complex_number(dtype):
    limits = np.finfo(dtype)
    parts = np.array([0, -3, 4, limits.max / 2, limits.tiny, np.inf, np.nan], limits.dtype)
    values = np.stack(np.meshgrid(parts, parts), -1).view(dtype)
    np.testing.assert_allclose(
        abs(da.from_array(values)).compute(), abs(values), 2 * limits.eps, strict=True
    )


@pytest.mark.parametrize("count", [1, 8, 9])
@pytest.mark.parametrize("dtype", ["i2", "f4", "M8[s]"])
def test_membership_of_few_and_many_values(count, dtype):
    values = np.arange(30).astype(dtype)
    values[0] = 0 if dtype == "i2" else "nan" if dtype == "f4" else "NaT"
    wanted = values[: 2 * count : 2]
    np.testing.assert_array_equal(da.isin(values, wanted).compute(), np.isin(values, wanted))


def test_counting_what_a_mask_leaves_of_a_long_array():
    def counts(x):
        kept = x[(x > 300_000) & (x < 900_000)]  # so the first and last blocks are empty
        return np.bincount(kept % 10), np.histogram(kept, 7, (0, 1_200_000))[0]

    found = da.compute(*counts(da.arange(1_200_000)))
    np.testing.assert_equal(found, counts(np.arange(1_200_000)))
