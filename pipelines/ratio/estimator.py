"""What the estimators share: the model `w(x) = sum_l alpha_l exp(-|x - c_l|^2 / (2 sigma^2))`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pipelines.errors import BadInput

Array = NDArray[np.float64]

# Kernel widths to try, in multiples of the typical distance from a sample to a centre.
RELATIVE_SIGMAS = np.geomspace(1 / 8, 8, 9)


class RatioEstimator(ABC):
    """`fit(reference, recent)`, then `score(samples)`. Rows are samples; scale their columns alike first."""

    centres: Array
    alpha: Array
    sigma: float

    def __init__(self, sigmas: Sequence[float] | None = None, max_centres: int = 100, seed: int = 0) -> None:
        if max_centres < 1 or (sigmas is not None and not are_positive(sigmas)):
            raise BadInput("an estimator needs at least one centre, and kernel widths above zero")
        self.sigmas, self.max_centres, self.seed = sigmas, max_centres, seed

    def fit(self, reference: ArrayLike, recent: ArrayLike) -> Self:
        reference = _samples("reference", reference, least=2)
        recent = _samples("recent", recent, least=2, columns=reference.shape[1])
        random = np.random.default_rng(self.seed)
        # Cross-validation pairs and splits rows by position, so sorted input must not stay sorted.
        reference, recent = random.permutation(reference), random.permutation(recent)
        self.centres = _first_distinct(reference, self.max_centres)
        to_reference, to_recent = self._distances(reference), self._distances(recent)
        sigmas = RELATIVE_SIGMAS * _typical(to_reference, to_recent) if self.sigmas is None else self.sigmas
        self.sigma, self.alpha = self._solve(to_reference, to_recent, [float(sigma) for sigma in sigmas])
        return self

    def score(self, samples: ArrayLike) -> Array:
        """`-log w(x)`: higher is stranger. It stays finite and ordered where `w` itself underflows."""
        used = self.alpha > 0
        distances = self._distances(_samples("samples", samples, least=0, columns=self.centres.shape[1]))
        terms = np.log(self.alpha[used]) - distances[:, used] / (2 * self.sigma**2)
        top = terms.max(axis=1)
        return np.asarray(-top - np.log(np.exp(terms - top[:, None]).sum(axis=1)))

    def ratio(self, samples: ArrayLike) -> Array:
        return np.exp(-self.score(samples))

    def divergence(self, reference: ArrayLike, recent: ArrayLike) -> float:
        """Pearson divergence: 0 for like samples, `f / (2 - 2f)` once a share `f` of `recent` has left."""
        return float(self.ratio(reference).mean() - (self.ratio(recent) ** 2).mean() / 2 - 0.5)

    @abstractmethod
    def _solve(self, to_reference: Array, to_recent: Array, sigmas: list[float]) -> tuple[float, Array]:
        """The best of `sigmas` and its weights, from each sample's squared distances to the centres."""

    def _distances(self, samples: Array) -> Array:
        origin = self.centres.mean(axis=0)  # far from zero, the expanded square would cancel to noise
        samples, centres = samples - origin, self.centres - origin
        squares: Array = samples @ (-2 * centres.T)
        squares += np.vecdot(samples, samples)[:, None]
        squares += np.vecdot(centres, centres)
        return np.maximum(squares, 0, out=squares)


def kernel(distances: Array, sigma: float, out: Array | None = None) -> Array:
    exponents = np.multiply(distances, -0.5 / sigma**2, out=out)
    # The floor keeps products of kernels from going subnormal, where processors are many times slower.
    return np.exp(exponents.clip(-30, 0, out=exponents), out=exponents)


def are_positive(values: Sequence[float]) -> bool:
    return len(values) > 0 and all(0 < value < np.inf for value in values)


def _samples(name: str, values: ArrayLike, least: int, columns: int | None = None) -> Array:
    try:
        rows = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise BadInput(f"{name} must be a table of numbers: {error}") from None
    if rows.ndim == 1:
        rows = rows[:, None]
    if rows.ndim != 2 or len(rows) < least or rows.shape[1] == 0:
        raise BadInput(f"{name} must be a table of at least {least} rows, but has the shape {rows.shape}")
    if columns is not None and rows.shape[1] != columns:
        raise BadInput(f"{name} has {rows.shape[1]} columns where the reference has {columns}")
    if not (np.abs(rows) < 1e100).all():
        raise BadInput(f"{name} holds NaN, infinity or a number too large to square")
    return rows


def _first_distinct(rows: Array, count: int) -> Array:
    """Most healthy samples can be identical, and a repeated centre adds nothing."""
    distinct: dict[bytes, Array] = {}
    for row in rows:
        distinct.setdefault(row.tobytes(), row)
        if len(distinct) == count:
            break
    return np.array(list(distinct.values()))


def _typical(*distances: Array) -> float:
    """The median distance between samples that differ, in the first set that has any."""
    for squares in distances:
        if (apart := squares[squares > 1e-12 * squares.max()]).size:
            return float(np.sqrt(np.median(apart)))
    return 1.0
