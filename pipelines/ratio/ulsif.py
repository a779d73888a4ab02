"""Unconstrained least-squares importance fitting (Kanamori, Hido, Sugiyama, JMLR 2009).

With `H` the mean of `phi phi'` over recent samples and `h` the mean of `phi` over the reference,
`alpha = max(0, (H + lambda I)^-1 h)`.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pipelines.errors import BadInput
from pipelines.ratio.estimator import Array, RatioEstimator, are_positive, kernel

PENALTIES = tuple(np.geomspace(1e-3, 10, 9))


class Fit(NamedTuple):
    sigma: float
    penalty: float
    alpha: Array
    loss: float  # on the rows that it was fitted to


class ULSIF(RatioEstimator):
    """Selects `sigma` and `penalty` (the paper's lambda) by leave-one-out cross-validation."""

    penalty: float

    def __init__(
        self,
        sigmas: Sequence[float] | None = None,
        penalties: Sequence[float] = PENALTIES,
        max_centres: int = 100,
        seed: int = 0,
    ) -> None:
        super().__init__(sigmas, max_centres, seed)
        if not are_positive(penalties):
            raise BadInput("uLSIF needs at least one penalty, and all above zero")
        self.penalties = [float(penalty) for penalty in penalties]

    def _solve(self, to_reference: Array, to_recent: Array, sigmas: list[float]) -> tuple[float, Array]:
        """Leaving rows out only raises a fit's loss, so few fits are worth cross-validating."""

        @lru_cache(1)
        def problem(sigma: float) -> LeastSquares:
            return LeastSquares(kernel(to_reference, sigma), kernel(to_recent, sigma))

        fits = [Fit(sigma, *fit) for sigma in sigmas for fit in problem(sigma).fits(self.penalties)]
        best, least = fits[0], math.inf
        for fit in sorted(fits, key=lambda fit: fit.loss) if len(fits) > 1 else ():
            if fit.loss < least and (held_out := problem(fit.sigma).leave_one_out(fit.penalty)) < least:
                best, least = fit, held_out
        self.penalty = best.penalty
        return best.sigma, best.alpha


class LeastSquares:
    """The problem at one kernel width, from the kernel values of both samples."""

    def __init__(self, reference: Array, recent: Array) -> None:
        self._references, self._recents = len(reference), len(recent)
        self._total, self._products = reference.sum(axis=0), recent.T @ recent
        pairs = min(self._references, self._recents)  # row i of both samples is left out together
        self._reference, self._recent = reference[:pairs], recent[:pairs]

    def fits(self, penalties: Sequence[float]) -> Iterator[tuple[float, Array, float]]:
        """Each penalty, with its `alpha` and that one's loss."""
        target = self._total * (self._recents / self._references)
        alphas = np.linalg.solve(self._systems(np.multiply(self._recents, penalties)), target).clip(0)
        losses = _loss(alphas @ self._reference.T, alphas @ self._recent.T)
        return zip(penalties, alphas, losses.tolist(), strict=True)

    def leave_one_out(self, penalty: float) -> float:
        """Leaving a row out changes `H` by rank one, so Sherman-Morrison gives every `alpha` at once."""
        (inverse,) = np.linalg.inv(self._systems(np.multiply(self._recents - 1, [penalty])))
        alphas, left_out = (self._total - self._reference) @ inverse, self._recent @ inverse
        left_out *= (np.vecdot(alphas, self._recent) / (1 - np.vecdot(left_out, self._recent)))[:, None]
        alphas += left_out
        np.maximum(alphas, 0, out=alphas)
        scale = (self._recents - 1) / (self._references - 1)
        return float(_loss(*(scale * np.vecdot(alphas, rows) for rows in (self._reference, self._recent))))

    def _systems(self, ridges: Array) -> Array:
        systems = np.tile(self._products, (len(ridges), 1, 1))
        np.einsum("nii->ni", systems)[:] += ridges[:, None]
        return systems


def _loss(on_reference: Array, on_recent: Array) -> Array:
    """The squared error of these ratios, up to a constant."""
    return np.asarray(np.mean(on_recent**2 / 2 - on_reference, axis=-1))
