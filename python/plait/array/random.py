"""Random arrays. The values depend on the seed and the shape, never on the chunks.

The streams are Plait's own, so a seed gives other values than it does in NumPy or Dask.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from plait.array import _creation, _reductions, _search
from plait.array._chunks import chunk_request
from plait.array._core import Array, call, lazy


def _distribution(name: str, *fixed: Any, **parameters: Any) -> Callable[..., Array]:
    """A method that takes `parameters`, which are required where they are None, and a size."""

    def method(self: Generator, *args: Any, chunks: Any = "auto", **kwargs: Any) -> Array:
        given = parameters | {"size": None, "dtype": None}
        if len(args) > len(given) or kwargs.keys() - given.keys():
            raise TypeError(f"{name}() takes only {', '.join(given)} and chunks")
        *values, size, dtype = (given | dict(zip(given, args, strict=False)) | kwargs).values()
        if any(value is None for value in values):
            raise TypeError(f"{name}() needs {', '.join(parameters)}")
        single = name == "random" and np.dtype(dtype) == np.float32
        return self._draw("random32" if single else name, [*values, *fixed], size, dtype, chunks)

    return method


class Generator:
    """A source of random arrays, with the methods of NumPy's Generator and RandomState."""

    def __init__(self, seed: Any = None) -> None:
        self.seed(seed)

    def seed(self, seed: Any = None) -> None:
        self._seeds = np.random.default_rng(seed)

    def _draw(self, name: str, parameters: list[Any], size: Any, dtype: Any, chunks: Any) -> Array:
        arrays = list(map(lazy, parameters))
        shape = (
            np.broadcast_shapes(*(x.shape for x in arrays))
            if size is None
            else _creation.as_shape(size)
        )
        seed, request = int(self._seeds.integers(2**63)), chunk_request(chunks, shape, dtype)
        return call(
            "random",
            name=name,
            seed=seed,
            shape=shape,
            parameters=arrays,
            dtype=dtype,
            chunks=request,
        )

    random = random_sample = _distribution("random")
    uniform = _distribution("uniform", low=0.0, high=1.0)
    normal = _distribution("normal", loc=0.0, scale=1.0)
    standard_normal = _distribution("normal", 0.0, 1.0)
    lognormal = _distribution("lognormal", mean=0.0, sigma=1.0)
    exponential = _distribution("exponential", scale=1.0)
    standard_exponential = _distribution("exponential", 1.0)
    gamma = _distribution("gamma", shape=None, scale=1.0)
    standard_gamma = _distribution("gamma", 1.0, shape=None)
    beta = _distribution("beta", a=None, b=None)
    chisquare = _distribution("chisquare", df=None)
    f = _distribution("f", dfnum=None, dfden=None)
    standard_t = _distribution("standard_t", df=None)
    standard_cauchy = _distribution("standard_cauchy")
    laplace = _distribution("laplace", loc=0.0, scale=1.0)
    logistic = _distribution("logistic", loc=0.0, scale=1.0)
    gumbel = _distribution("gumbel", loc=0.0, scale=1.0)
    rayleigh = _distribution("rayleigh", scale=1.0)
    weibull = _distribution("weibull", a=None)
    pareto = _distribution("pareto", a=None)
    power = _distribution("power", a=None)
    triangular = _distribution("triangular", left=None, mode=None, right=None)
    poisson = _distribution("poisson", lam=1.0)
    binomial = _distribution("binomial", n=None, p=None)
    negative_binomial = _distribution("negative_binomial", n=None, p=None)
    geometric = _distribution("geometric", p=None)
    logseries = _distribution("logseries", p=None)
    wald = _distribution("wald", mean=None, scale=None)
    noncentral_chisquare = _distribution("noncentral_chisquare", df=None, nonc=None)
    noncentral_f = _distribution("noncentral_f", dfnum=None, dfden=None, nonc=None)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
        *,
        chunks: Any = "auto",
    ) -> Array:
        low, high = (0, low) if high is None else (low, high)
        ends = [
            x if isinstance(x, Array) else np.asarray(x, dtype)
            for x in (low, high - (not endpoint))
        ]
        return self._draw("integers", ends, size, dtype, chunks)

    def randint(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        chunks: Any = "auto",
        dtype: Any = np.int64,
    ) -> Array:
        return self.integers(low, high, size, dtype, chunks=chunks)

    def rand(self, *shape: int, chunks: Any = "auto") -> Array:
        return self._draw("random", [], shape, None, chunks)

    def randn(self, *shape: int, chunks: Any = "auto") -> Array:
        return self._draw("normal", [0.0, 1.0], shape, None, chunks)

    def permutation(self, x: Any) -> Array:
        values = lazy(x) if np.ndim(x) else _creation.arange(x)
        return values[_reductions.argsort(self.rand(len(values)))]

    def choice(
        self, a: Any, size: Any = None, replace: bool = True, p: Any = None, *, chunks: Any = "auto"
    ) -> Array:
        count, shape = (
            len(a) if np.ndim(a) else int(a),
            () if size is None else _creation.as_shape(size),
        )
        if p is not None and (len(p) != count or not math.isclose(np.sum(p), 1, abs_tol=1e-6)):
            raise ValueError("p needs a probability for each choice, and they must add up to 1")
        if not replace:
            if math.prod(shape) > count:
                raise ValueError(f"cannot draw {math.prod(shape)} from {count} without replacement")
            waits = self._draw("exponential", [1.0], count, None, "auto") / (1 if p is None else p)
            picks = _reductions.argsort(waits)[: math.prod(shape)].reshape(shape).rechunk(chunks)
        elif p is None:
            picks = self.integers(count, size=shape, chunks=chunks)
        else:
            picks = _search.searchsorted(
                np.cumsum(np.asarray(p))[:-1], self.rand(*shape, chunks=chunks), "right"
            )
        return lazy(a)[picks] if np.ndim(a) else picks


RandomState = default_rng = Generator
_shared = Generator()


def __getattr__(name: str) -> Any:
    """The methods of one shared generator."""
    if name.startswith("_"):
        raise AttributeError(name)
    return getattr(_shared, name)
