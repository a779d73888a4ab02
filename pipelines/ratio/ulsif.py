"""Unconstrained least-squares importance fitting (Kanamori, Hido, Sugiyama, JMLR 2009).

With `H` the mean of `phi phi'` over recent samples and `h` the mean of `phi` over the reference,
`alpha = max(0, (H + lambda I)^-1 h)`.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pipelines.errors import BadInput
from pipelines.ratio.estimator import Array, RatioEstimator, are_positive, kernel

PENALTIES = tuple(np.geomspace(1e-3, 10, 9))
FLAT_LOSS = -0.5  # of a ratio that is 1 everywhere


class Fit(NamedTuple):
    sigma: float
    penalty: float
    floor: float  # under its held-out loss, which is the ratio's squared error up to a constant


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

        fits = [Fit(sigma, *fit) for sigma in sigmas for fit in problem(sigma).floors(self.penalties)]
        best, least, chosen = fits[0], math.inf, None
        for fit in sorted(fits, key=lambda fit: fit.floor) if len(fits) > 1 else ():
            if fit.floor < least and (held_out := problem(fit.sigma).leave_one_out(fit.penalty)) < least:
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

    @cached_property
    def _paired_products(self) -> Array:
        return self._recent.T @ self._recent

    @cached_property
    def _products(self) -> Array:
        return self._paired_products + self._unpaired.T @ self._unpaired

    def alpha(self, penalty: float) -> Array:
        target = self._total * (self._recents / self._references)
        return np.maximum(np.linalg.solve(self._system(self._recents * penalty), target), 0)

    def floors(self, penalties: Sequence[float]) -> Iterator[tuple[float, float]]:
        """Each penalty, with its fit's loss on the pairs; or a bound on that, where the fit is hopeless."""
        pairs = len(self._reference)
        # The loss is at least -h'alpha, and alpha is no longer than h / lambda.
        reach = float(np.linalg.norm(self._paired_total) * np.linalg.norm(self._total))
        for penalty in penalties:
            if (floor := -reach / (pairs * self._references * penalty)) < FLAT_LOSS:
                alpha = self.alpha(penalty)
                floor = float((alpha @ self._paired_products / 2 - self._paired_total) @ alpha) / pairs
            yield penalty, floor

    def leave_one_out(self, penalty: float) -> float:
        """Leaving a row out changes `H` by rank one, so Sherman-Morrison gives every `alpha` at once."""
        inverse = np.linalg.inv(self._system((self._recents - 1) * penalty))
        alphas, left_out = (self._total - self._reference) @ inverse, self._recent @ inverse
        left_out *= (np.vecdot(alphas, self._recent) / (1 - np.vecdot(left_out, self._recent)))[:, None]
        alphas += left_out
        np.maximum(alphas, 0, out=alphas)
        scale = (self._recents - 1) / (self._references - 1)
        on_reference, on_recent = (
            scale * np.vecdot(alphas, rows) for rows in (self._reference, self._recent)
        )
        return float(np.mean(on_recent**2 / 2 - on_reference))

    def _system(self, ridge: float) -> Array:
        system = self._products.copy()
        system.flat[:: len(system) + 1] += ridge
        return system
