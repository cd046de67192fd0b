"""Arrays from and to other objects."""

from __future__ import annotations

import contextlib
import importlib
import pickle
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from plait import _compute, _native
from plait._base import Lazy
from plait._delayed import Delayed, delayed
from plait._staged import staged
from plait._workers import OwnMemory
from plait.array import _blocks, _shapes
from plait.array._chunks import chunk_request, edges_of
from plait.array._core import Array, call, in_memory, lazy, refuse
from plait.array._memory import NDArray, unmasked

__all__ = [
    "array", "asarray", "from_array", "from_delayed", "from_npy_stack", "store", "to_delayed",
    "to_hdf5", "to_npy_stack",
]  # fmt: skip

# Libraries such as netCDF4 are unsafe across files too, so lock=True is one lock for all.
_SHARED_LOCK = threading.RLock()


def _guard(lock: Any) -> Any:
    return _SHARED_LOCK if lock is True else lock or contextlib.nullcontext()


def _from_sliceable(source: Any, chunks: Any, lock: Any, getitem: Any) -> Array:
    shape, dtype = tuple(map(int, source.shape)), source.dtype
    from_netcdf = type(source).__module__.startswith("netCDF4")

    def read(key: tuple[slice, ...]) -> Any:
        with _guard(lock or from_netcdf):
            values = getitem(source, key) if getitem else source[key]
            return values if np.ma.isMaskedArray(values) else np.asarray(values)

    if from_netcdf:  # a packed variable's dtype is not that of its values
        dtype = read((slice(1),) * len(shape)).dtype

    def make(position: Any, start: Sequence[int], counts: Sequence[int]) -> _native.Handle:
        key = tuple(slice(first, first + n) for first, n in zip(start, counts, strict=True))
        return _blocks.as_declared(read(key), dtype)

    stored = getattr(source, "chunks", None)
    request = chunk_request(chunks, shape, dtype, stored if isinstance(stored, tuple) else None)
    return call(
        "blockwise",
        function=_native.host(make),
        dtype=dtype,
        shape=shape,
        chunks=request,
        clipped=True,
    )


def from_array(
    x: Any,
    chunks: Any = "auto",
    name: Any = None,
    lock: Any = False,
    asarray: Any = None,
    fancy: bool = True,
    getitem: Any = None,
    meta: Any = None,
    inline_array: bool = False,
) -> Array:
    """An array over a copy of a NumPy array, or over anything else that can be sliced."""
    if isinstance(x, Array):
        return x.rechunk(chunks)
    is_plain = isinstance(x, np.ndarray | np.generic) or type(x).__module__.startswith("pandas")
    if hasattr(x, "shape") and (getitem or isinstance(x, np.memmap) or not is_plain):
        return _from_sliceable(x, chunks, lock, getitem)
    array = in_memory(x)
    return call("rechunk", x=array, chunks=chunk_request(chunks, array.shape, array.dtype))


def _holds_lazy(values: Any) -> bool:
    if isinstance(values, list | tuple):
        return any(map(_holds_lazy, values))
    return isinstance(values, Array)


def asarray(
    a: Any,
    dtype: Any = None,
    order: Any = None,
    *,
    allow_unknown_chunksizes: bool = True,
    like: Any = None,
    copy: Any = None,
    **options: Any,
) -> Array:
    if hasattr(a, "dims") and hasattr(a, "data"):
        a = a.data
    if isinstance(a, Lazy) and not isinstance(a, Array):
        a = call("from_frame", frame=a)
    elif not isinstance(a, Array):
        a = (
            _shapes.stack(a)
            if _holds_lazy(a)
            else from_array(
                a if hasattr(a, "shape") or dtype is None else np.asarray(a, dtype), **options
            )
        )
    array: Array = a if dtype is None else a.astype(dtype)
    return array


def array(x: Any, dtype: Any = None, ndmin: int = 0, **options: Any) -> Array:
    result = asarray(x, dtype, **options)
    return result[(None,) * (ndmin - result.ndim)]


class _DelayedBlock:
    def __init__(self, value: Any) -> None:
        self.takes = staged([value])

    def __call__(self, position: Any) -> Any:
        return self.takes()(0)


def from_delayed(
    value: Any, shape: Sequence[int], dtype: Any = None, meta: Any = None, name: Any = None
) -> Array:
    """An array of one chunk, which is the result of `value`."""
    dtype = meta.dtype if dtype is None and meta is not None else dtype
    if np.isnan(shape).any():
        return Array(lambda: lazy(unmasked(delayed(value).compute())))
    return _blocks.from_blocks(_DelayedBlock(value), tuple((n,) for n in shape), dtype)


def to_delayed(x: Array, optimize_graph: bool = True) -> NDArray:
    """An object array with a delayed value for each chunk."""
    tasks = np.empty(x.compute_chunk_sizes().numblocks, object)
    for position in np.ndindex(*tasks.shape):
        tasks[position] = delayed(x.blocks[position])
    return tasks


def _storing(x: Array, target: Any, region: Any, lock: Any) -> Array:
    """An array with an element for each chunk, computing which writes that chunk."""
    edges = list(map(edges_of, x.compute_chunk_sizes().chunks))
    given = () if region is None else region if isinstance(region, tuple) else (region,)

    def write(position: tuple[int, ...], block: NDArray) -> NDArray:
        with _guard(lock):
            to = target.compute() if isinstance(target, Delayed) else target
            spans, key = (
                iter([axis[n : n + 2] for axis, n in zip(edges, position, strict=True)]),
                [],
            )
            for axis, part in enumerate(given):
                if isinstance(part, slice):
                    # A store that grows may not have its final length yet.
                    counts_back = any(
                        n is not None and n < 0 for n in (part.start, part.stop, part.step)
                    )
                    at = range(*part.indices(to.shape[axis] if counts_back else 2**62))[
                        slice(*next(spans))
                    ]
                    part = slice(at.start, at.stop if at.stop >= 0 else None, at.step)
                key.append(part)
            to[(*key, *(slice(*span) for span in spans))] = block
        return np.ones((1,) * block.ndim, bool)

    vars(write)["writes"] = True
    if isinstance(target, np.ndarray):  # any other process would write to a copy
        vars(write)["anchor"] = OwnMemory()
    return _blocks.from_blocks(
        write, tuple((1,) * n for n in x.numblocks), bool, [x], [range(x.ndim)]
    )


def _nothing(*done: Any) -> None:
    pass


def store(
    sources: Any,
    targets: Any,
    lock: Any = True,
    regions: Any = None,
    compute: bool = True,
    return_stored: bool = False,
    load_stored: Any = None,
    flush: Any = None,
    **options: Any,
) -> Any:
    """Writes each array into a target that takes assignments to slices."""
    refuse("store", return_stored=return_stored if return_stored and not compute else None)
    single = isinstance(sources, Array)
    if single:
        sources, targets = [sources], [targets]
    if not isinstance(regions, list):
        regions = [regions] * len(sources)
    jobs = [_storing(*each, lock) for each in zip(sources, targets, regions, strict=True)]
    if not compute:
        return delayed(_nothing)(*jobs)
    _compute.compute(*jobs, **options)
    if not return_stored:
        return None
    stored = tuple(
        _from_sliceable(target, x.chunksize, lock, None)[() if region is None else region].rechunk(
            x.chunks
        )
        for x, target, region in zip(sources, targets, regions, strict=True)
    )
    return stored[0] if single else stored


def to_hdf5(filename: Any, *args: Any, chunks: Any = True, **options: Any) -> None:
    """Writes to an HDF5 file with h5py, given a path and an array, or a dict of them."""
    arrays = args[0] if len(args) == 1 else {args[0]: args[1]}
    with importlib.import_module("h5py").File(filename, "a") as file:
        targets = [
            file.require_dataset(
                path, x.shape, x.dtype, chunks=x.chunksize if chunks is True else chunks, **options
            )
            for path, x in arrays.items()
        ]
        store(list(arrays.values()), targets)


def to_npy_stack(dirname: Any, x: Any, axis: int = 0) -> None:
    """Writes a .npy file for each chunk along `axis`, and then Dask's file that describes them."""
    folder, x = Path(dirname).absolute(), lazy(x)
    x = x.rechunk({other: -1 for other in range(x.ndim) if other != axis % x.ndim})
    folder.mkdir(exist_ok=True)

    def save(position: tuple[int, ...], block: NDArray) -> NDArray:
        np.save(folder / f"{position[axis]}.new.npy", block)
        return np.ones((1,) * block.ndim, bool)

    vars(save)["writes"] = True
    counts = tuple((1,) * n for n in x.numblocks)
    try:  # `x` may be reading the old files
        _blocks.from_blocks(save, counts, bool, [x], [range(x.ndim)]).compute()
        for number in range(x.numblocks[axis]):
            (folder / f"{number}.new.npy").replace(folder / f"{number}.npy")
    finally:
        for unused in folder.glob("[0-9]*.new.npy"):
            unused.unlink()
    (folder / "info").write_bytes(
        pickle.dumps({"chunks": x.chunks, "dtype": x.dtype, "axis": axis})
    )


def from_npy_stack(dirname: Any, mmap_mode: Any = "r") -> Array:
    """Reads what to_npy_stack() wrote. Its description is a pickle, so it must be trusted."""
    folder = Path(dirname).absolute()
    info = pickle.loads((folder / "info").read_bytes())
    return _blocks.from_blocks(
        lambda position: np.load(folder / f"{position[info['axis']]}.npy", mmap_mode),
        info["chunks"],
        info["dtype"],
    )
