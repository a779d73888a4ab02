"""Unconstrained least-squares importance fitting (Kanamori, Hido, Sugiyama, JMLR 2009).

With `H` the mean of `phi phi'` over recent samples and `h` the mean of `phi` over the reference,
`alpha = max(0, (H + lambda I)^-1 h)`.
"""

import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from heapq import heappop, heappush
from itertools import product
from typing import NamedTuple

import numpy as np

from pipelines.errors import BadInput
from pipelines.ratio.estimator import Array, RatioEstimator, are_positive, kernel

PENALTIES = tuple(np.geomspace(1e-3, 10, 9))
FLAT_LOSS = -0.5  # of a ratio that is 1 everywhere
BLOCK = 128  # rows that are left out at once; their arrays stay in the cache


class Fit(NamedTuple):
    floor: float  # under its held-out loss
    number: int  # of equal fits, the first wins
    sigma: float
    penalty: float
    is_solved: bool = False  # then its floor is its own loss, and not only a bound on that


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
        # One pair of arrays for all widths: fresh memory costs as much as the kernels in it.
        reference, recent = np.empty_like(to_reference), np.empty_like(to_recent)

        @lru_cache(1)
        def problem(sigma: float) -> LeastSquares:
            return LeastSquares(kernel(to_reference, sigma, reference), kernel(to_recent, sigma, recent))

        def solved(fit: Fit) -> Fit:
            return fit._replace(floor=problem(fit.sigma).loss(fit.penalty), is_solved=True)

        fits, lowest = list[Fit](), FLAT_LOSS
        for sigma, penalty in product(sigmas, self.penalties):
            fit = Fit(problem(sigma).bound(penalty), len(fits), sigma, penalty)
            if fit.floor < (FLAT_LOSS + lowest) / 2:  # likely to be needed, and its kernels are at hand
                fit = solved(fit)
            heappush(fits, fit)
            lowest = min(lowest, fit.floor)
        best, least, chosen = fits[0], math.inf, None
        has_choice = len(fits) > 1
        while has_choice and fits and (fit := heappop(fits)).floor < least:
            if not fit.is_solved:
                heappush(fits, solved(fit))
            elif (held_out := problem(fit.sigma).leave_one_out(fit.penalty)) < least:
                best, least, chosen = fit, held_out, problem(fit.sigma)
        self.penalty = best.penalty
        return best.sigma, (chosen or problem(best.sigma)).alpha(best.penalty)  # from sums, not those arrays


class LeastSquares:
    """The problem at one kernel width, from the kernel values of both samples."""

    def __init__(self, reference: Array, recent: Array) -> None:
        self._references, self._recents = len(reference), len(recent)
        pairs = min(self._references, self._recents)  # row i of both samples is left out together
        self._reference, self._recent, self._unpaired = reference[:pairs], recent[:pairs], recent[pairs:]
        self._paired_total = np.ones(pairs) @ self._reference  # faster than `sum`
        self._total = self._paired_total + reference[pairs:].sum(axis=0)
        # For narrow kernels: the loss is at least -h'alpha, and alpha is no longer than h / lambda.
        lengths = float(np.linalg.norm(self._paired_total) * np.linalg.norm(self._total))
        self._bound_by_length = -lengths / (pairs * self._references)
        # For wide ones: it is at least -r^2 / 2, with r the highest ratio of a kernel's two means.
        self._bound_by_means = -(float(np.max(self._paired_total / (np.ones(pairs) @ self._recent))) ** 2) / 2

    @cached_property
    def _paired_products(self) -> Array:
        return self._recent.T @ self._recent

    @cached_property
    def _products(self) -> Array:
        return self._paired_products + self._unpaired.T @ self._unpaired

    def alpha(self, penalty: float) -> Array:
        target = self._total * (self._recents / self._references)
        return np.maximum(np.linalg.solve(self._system(self._recents * penalty), target), 0)

    def bound(self, penalty: float) -> float:
        """Under `loss`, without solving."""
        return max(self._bound_by_length / penalty, self._bound_by_means)

    def loss(self, penalty: float) -> float:
        """On the pairs, which it was fitted to: the ratio's squared error, up to a constant."""
        alpha = self.alpha(penalty)
        return float((alpha @ self._paired_products / 2 - self._paired_total) @ alpha) / len(self._recent)

    def leave_one_out(self, penalty: float) -> float:
        """Leaving a row out changes `H` by rank one, so Sherman-Morrison gives every `alpha` at once."""
        inverse = np.asarray(np.linalg.inv(self._system((self._recents - 1) * penalty)), np.float64)
        blocks = (slice(first, first + BLOCK) for first in range(0, len(self._recent), BLOCK))
        losses = (self._held_out(inverse, self._reference[rows], self._recent[rows]) for rows in blocks)
        return sum(losses) / len(self._recent)

    def _held_out(self, inverse: Array, reference: Array, recent: Array) -> float:
        alphas, left_out = (self._total - reference) @ inverse, recent @ inverse
        left_out *= (np.vecdot(alphas, recent) / (1 - np.vecdot(left_out, recent)))[:, None]
        alphas += left_out
        np.maximum(alphas, 0, out=alphas)
        scale = (self._recents - 1) / (self._references - 1)
        on_reference, on_recent = scale * np.vecdot(alphas, reference), scale * np.vecdot(alphas, recent)
        return float(on_recent @ on_recent / 2 - on_reference.sum())

    def _system(self, ridge: float) -> Array:
        system = self._products.copy()
        system.flat[:: len(system) + 1] += ridge
        return system
