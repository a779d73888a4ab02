"""From scores of normal footage to the threshold for a budget of false alerts, counted in incidents."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pipelines.trigger import Level, Persistence, Trigger

DAY = 86_400.0
STRETCH = 4.0  # seconds; scores are kept in stretches, each of which can raise one incident
KEPT = 200  # stretches; only the highest matter to a threshold
TAIL = 30  # at most this many of them shape the extrapolated tail
COUNTABLE = 10  # expected incidents from which on their rate is counted, not extrapolated
BIN = 0.05
BINS = np.arange(0, 3, BIN)  # the lower edges of the live scores' histogram
AROUND = 3  # stretches on either side of an incident, which belong to it
HALF_LIFE, SETTLES = 14 * DAY, 1800.0
SLOPES, USUAL_SLOPE = np.geomspace(0.02, 0.4, 60), 0.08  # the score by which a tail falls to 1 / e
LOWEST, HIGHEST = 0.85, 1.7  # times the threshold that a model starts with

Stretch = NDArray[np.float32]  # rows of (seconds from its start, score)


@dataclass(frozen=True, eq=False)
class Calibration:
    """The highest stretches among `seconds` of normal scores."""

    stretches: tuple[Stretch, ...] = ()
    seconds: float = 0.0

    @classmethod
    def of(cls, times: Sequence[float], scores: Sequence[float]) -> Self:
        stretches, seconds = _stretches(times, scores)
        return cls(_highest(stretches), seconds)

    def __add__(self, other: Self) -> Self:
        return type(self)(_highest(self.stretches + other.stretches), self.seconds + other.seconds)

    def certainty(self, per_day: float) -> float:
        """The share that there is of the footage needed to count this rate of incidents, up to 1."""
        return min(per_day * self.seconds / DAY / COUNTABLE, 1.0)

    def thresholds(self, per_day: Iterable[float], persistence: Persistence) -> list[float]:
        heights = sorted((height(stretch, persistence) for stretch in self.stretches), reverse=True)
        return [threshold(heights, rate * self.seconds / DAY) for rate in per_day]


def threshold(heights: Sequence[float], expected: float) -> float:
    """The score that `expected` of the `heights` (highest first) exceed, where `expected` may be tiny.

    Beyond what can be counted the tail is taken as exponential, with its slope at the cautious
    end of one standard error.
    """
    counted = min(max(int(expected), COUNTABLE), len(heights) - 1)
    if expected >= counted:
        return heights[counted]
    size = min(max(len(heights) // 4, COUNTABLE), TAIL, len(heights) - 1)
    slope = (sum(heights[:size]) / size - heights[size]) * (1 + 1 / math.sqrt(size))
    return heights[counted] + slope * math.log(counted / max(expected, 1e-12))


def height(stretch: Stretch, persistence: Persistence) -> float:
    """The lowest threshold at which the stretch raises no incident."""
    rows = stretch.tolist()
    # A stretch shorter than the wait may have been part of something longer.
    wait = Persistence(min(persistence.fire_after, rows[-1][0]), persistence.resolve_after)

    def quiet(candidate: float) -> bool:
        trigger, level = Trigger(), Level(candidate, candidate)
        return not any(trigger.update(time, score, level, wait) for time, score in rows)

    candidates: list[float] = sorted(score for _, score in rows)
    return candidates[bisect_left(candidates, True, key=quiet)]


def _highest(stretches: Iterable[Stretch]) -> tuple[Stretch, ...]:
    return tuple(sorted(stretches, key=lambda stretch: -stretch[:, 1].max())[:KEPT])


@dataclass(frozen=True, eq=False)
class Peaks:
    """A histogram of the heights of live stretches, from which the tail beyond the threshold is drawn.

    It holds only what stayed under the threshold, and nothing near an incident. So no real event, however
    long or frequent, can raise the threshold.
    """

    counts: NDArray[np.float64] = field(default_factory=lambda: np.zeros(len(BINS)))
    seconds: NDArray[np.float64] = field(default_factory=lambda: np.zeros(len(BINS)))  # under the threshold

    def added(self, times: Sequence[float], scores: Sequence[float], limit: float, wait: Persistence) -> Self:
        """`limit` is the threshold that was in force."""
        stretches, seconds = _stretches(times, scores)
        if not stretches:
            return self
        heights = np.array([height(stretch, wait) for stretch in stretches])
        calm = np.convolve(heights > limit, np.ones(2 * AROUND + 1))[AROUND:-AROUND] == 0
        counts = np.histogram(heights[calm], [*BINS, BINS[-1] + BIN])[0]
        seen, kept = limit + 1e-6 >= BINS + BIN, 0.5 ** (seconds / HALF_LIFE)
        return type(self)(
            kept * self.counts + counts * seen, kept * self.seconds + seconds * calm.mean() * seen
        )

    def certainty(self, per_day: float) -> float:
        return min(per_day * float(self.seconds[0]) / DAY / COUNTABLE, 1.0)

    def threshold(self, per_day: float, prior: float) -> float:
        """Leaves the `prior` only as the evidence grows: a few near misses prove no heavy tail."""
        wanted = min(max(self._extrapolated(per_day), LOWEST * prior), HIGHEST * prior)
        near = self.counts[prior / 2 <= BINS].sum()
        rises = self.seconds[0] / (self.seconds[0] + SETTLES) * near / (near + TAIL)
        trust = rises if wanted > prior else self.certainty(per_day)
        return float(prior + (wanted - prior) * trust)

    def _extrapolated(self, per_day: float) -> float:
        """By the likeliest exponential through the highest bins that hold TAIL stretches or more."""
        above = self.counts[::-1].cumsum()[::-1]
        first = max(int(np.count_nonzero(above >= max(TAIL, above[0] / 100))) - 3, round(0.2 / BIN))
        counts, seconds, edges = self.counts[first:], self.seconds[first:], BINS[first:]
        if counts.sum() < 1:
            return 0.0
        shapes = np.exp(-edges / SLOPES[:, None]) * -np.expm1(-BIN / SLOPES[:, None])
        rates = counts.sum() / (shapes @ seconds)
        likelihood = np.log(rates[:, None] * shapes) @ counts - np.log(SLOPES / USUAL_SLOPE) ** 2 * 2
        best = int(likelihood.argmax())
        return float(SLOPES[best] * np.log(rates[best] * DAY / per_day))


def _stretches(times: Sequence[float], scores: Sequence[float]) -> tuple[list[Stretch], float]:
    """One source's scores in order, and their seconds. Gaps and jumps in time do not count as footage."""
    rows = np.column_stack([times, scores])
    steps = np.diff(rows[:, 0])
    if not (steps > 0).any():
        return [], 0.0
    usual = float(np.median(steps[steps > 0]))
    broken = (steps < 0) | (steps > max(10 * usual, 1.0))
    clock = np.concatenate([[0], np.where(broken, 0, steps).cumsum()])
    # On a slow feed a stretch still needs a few frames, or one frame would pass for an incident.
    parts = np.split(rows, np.flatnonzero(broken | (np.diff(clock // max(STRETCH, 3 * usual)) > 0)) + 1)
    return [(part - (part[0, 0], 0)).astype(np.float32) for part in parts], float(clock[-1]) + usual
