"""Linear algebra. But for norms and tall matrices, each function calls NumPy on whole matrices."""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np

from plait.array._core import Array, lazy
from plait.array._gufunc import apply_gufunc
from plait.array._products import matmul, outer, tensordot
from plait.array._shapes import tril, triu
from plait.array.random import Generator

__all__ = [
    "cholesky",
    "det",
    "eigh",
    "inv",
    "lstsq",
    "lu",
    "matmul",
    "norm",
    "outer",
    "pinv",
    "qr",
    "sfqr",
    "solve",
    "solve_triangular",
    "svd",
    "svd_compressed",
    "tensordot",
    "tsqr",
]

_BAND_BYTES = 32 << 20


def _inexact(*arrays: Array) -> np.dtype[Any]:
    return np.result_type(*(x.dtype if x.dtype.kind in "fc" else float for x in arrays))


def _on_matrices(func: Any, signature: str, *args: Any, real: tuple[int, ...] = ()) -> Any:
    """The outputs numbered in `real` are never complex, and `k` is the shorter side."""
    arrays = list(map(lazy, args))
    dtype = _inexact(*arrays)
    dtypes = [
        np.finfo(dtype).dtype if n in real else dtype
        for n in range(signature.split("->")[1].count("("))
    ]
    return apply_gufunc(
        func,
        signature,
        *arrays,
        output_dtypes=dtypes,
        output_sizes={"k": min(arrays[0].shape[-2:])},
    )


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = lazy(x)
    x = x.astype(_inexact(x))
    sizes = abs(x)
    axes = (
        tuple(range(x.ndim))
        if axis is None
        else np.lib.array_utils.normalize_axis_tuple(axis, x.ndim)
    )
    if ord is None or (ord, len(axes)) in ((2, 1), ("fro", 2)):
        return np.sqrt((sizes * sizes).sum(axes, keepdims=keepdims))
    if len(axes) == 1:
        if np.isinf(ord):
            return (sizes.max if ord > 0 else sizes.min)(axes, keepdims)
        powers = (sizes**ord if ord else (sizes != 0).astype(sizes.dtype)).sum(
            axes, keepdims=keepdims
        )
        return powers ** (1 / (ord or 1))
    if len(axes) != 2 or ord not in (1, -1, 2, -2, np.inf, -np.inf, "nuc"):
        raise ValueError(f"there is no norm of order {ord!r} over {len(axes)} axes")
    if ord in (2, -2, "nuc"):
        whole = _on_matrices(
            lambda m: np.linalg.norm(m, ord, (-2, -1)),
            "(m,n)->()",
            np.moveaxis(x, axes, (-2, -1)),
            real=(0,),
        )
        return np.expand_dims(whole, axes) if keepdims else whole
    sums = sizes.sum(axes[0] if abs(ord) == 1 else axes[1], keepdims=True)
    return (sums.max if ord > 0 else sums.min)(axes, keepdims)


def inv(a: Any) -> Any:
    return _on_matrices(np.linalg.inv, "(n,n)->(n,n)", a)


def pinv(a: Any) -> Any:
    return _on_matrices(np.linalg.pinv, "(m,n)->(n,m)", a)


def det(a: Any) -> Any:
    return _on_matrices(np.linalg.det, "(n,n)->()", a)


def eigh(a: Any) -> Any:
    return _on_matrices(np.linalg.eigh, "(n,n)->(n),(n,n)", a, real=(0,))


def cholesky(a: Any, lower: bool = False) -> Any:
    """As in Dask and SciPy, the upper factor unless `lower`."""
    return _on_matrices(lambda m: np.linalg.cholesky(m, upper=not lower), "(n,n)->(n,n)", a)


def solve(a: Any, b: Any, assume_a: Any = None) -> Any:
    if np.ndim(b) == 1:
        return solve(a, lazy(b)[:, None])[..., 0]
    return _on_matrices(np.linalg.solve, "(n,n),(n,r)->(n,r)", a, b)


def solve_triangular(a: Any, b: Any, lower: bool = False) -> Any:
    return solve(tril(a) if lower else triu(a), b)


def lu(a: Any) -> Any:
    """SciPy's permutation, lower and upper factors."""
    return _on_matrices(
        importlib.import_module("scipy.linalg").lu, "(m,n)->(m,m),(m,k),(k,n)", a, real=(0,)
    )


def _bands(x: Array) -> tuple[int, ...]:
    """Cuts the rows of a large, tall matrix into bands that are tall too. Any other has none."""
    if x.compute_chunk_sizes().ndim != 2 or not x.size:
        return ()
    rows, columns = x.shape
    height = max(_BAND_BYTES // (columns * _inexact(x).itemsize), 4 * columns)
    count = rows // height
    return (*[height] * (count - 1), height + rows % height) if count > 1 else ()


def qr(a: Any) -> Any:
    """A tall matrix is factored band by band, and then the bands' triangles together, so it need
    not fit in memory."""
    x = lazy(a)
    if not (bands := _bands(x)):
        return _on_matrices(np.linalg.qr, "(m,n)->(m,k),(k,n)", x)
    n, dtype = x.shape[1], _inexact(x)
    x = x.rechunk((bands, n))
    mixing, r = qr(x.map_blocks(np.linalg.qr, "r", dtype=dtype, chunks=(n, n)))
    q = x.map_blocks(
        lambda band, part: np.linalg.qr(band)[0] @ part,
        mixing.rechunk(n),
        dtype=dtype,
        chunks=x.chunks,
    )
    return q, r


def tsqr(data: Any, compute_svd: bool = False) -> Any:
    return svd(data, coerce_signs=False) if compute_svd else qr(data)


sfqr = qr


def svd(a: Any, coerce_signs: bool = True, full_matrices: bool = False) -> Any:
    """As in Dask, the reduced factors unless `full_matrices`."""
    factors = "(m,m),(k),(n,n)" if full_matrices else "(m,k),(k),(k,n)"
    x = lazy(a)
    if not full_matrices and _bands(x):
        q, r = qr(x)
        u, s, v = svd(r, coerce_signs)
        return q @ u, s, v
    if not full_matrices and _bands(x.T):
        v, s, u = (factor.T for factor in svd(x.T, coerce_signs=False))
    else:
        u, s, v = _on_matrices(
            lambda m: np.linalg.svd(m, full_matrices), f"(m,n)->{factors}", x, real=(1,)
        )
    if not coerce_signs or full_matrices:
        return u, s, v
    signs = np.where(v.real.sum(-1) < 0, -1, 1).astype(s.dtype)
    return u * signs[..., None, :], s, v * signs[..., None]


def svd_compressed(
    a: Any,
    k: int,
    iterator: str = "power",
    n_power_iter: int = 0,
    n_oversamples: int = 10,
    seed: Any = None,
    compute: bool = False,
    coerce_signs: bool = True,
) -> Any:
    """The `k` leading factors, from a random projection of `a`, which need not fit in memory."""
    x = lazy(a)
    x = x.astype(_inexact(x))
    width = min(max(k + n_oversamples, 20), *x.shape)
    draws = seed if isinstance(seed, Generator) else Generator(seed)
    basis = qr(x @ draws.standard_normal((x.shape[1], width)).astype(x.dtype))[0]
    for _ in range(n_power_iter):
        basis = qr(x @ qr(x.conj().T @ basis)[0])[0]
    u, s, v = svd(basis.conj().T @ x, coerce_signs)
    return basis @ u[:, :k], s[:k], v[:k]


def lstsq(a: Any, b: Any, rcond: Any = None) -> tuple[Any, ...]:
    """The solution, the residuals' sums of squares, the rank and the singular values.

    Only `a` need fit in memory.
    """
    a, b = lazy(a), lazy(b)
    x = _on_matrices(lambda m: np.linalg.pinv(m, rtol=rcond), "(m,n)->(n,m)", a) @ b
    misfit = abs(b - a @ x)
    s = _on_matrices(np.linalg.svdvals, "(m,n)->(k)", a, real=(0,))
    rank = (s > s.max() * (rcond or max(a.shape) * np.finfo(s.dtype).eps)).sum()
    return x, (misfit * misfit).sum(0, keepdims=b.ndim == 1), rank, s
