"""When a condition becomes an incident: hysteresis, persistence, and how many must fail together.

Calibration counts incidents with the same trigger that the daemon raises them with.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Persistence:
    """Seconds for which a score must stay high to fire, and low to resolve."""

    fire_after: float
    resolve_after: float

    def at_interval(self, interval: float) -> "Persistence":
        """For a score that stands for this many seconds by itself."""
        return Persistence(0, self.resolve_after) if interval >= self.fire_after else self


@dataclass(frozen=True, slots=True)
class Level:
    """A score above `threshold` is high; once firing, only one at or below `release` is low."""

    threshold: float
    release: float
    # (alert budget, threshold) pairs in rising budget, so that other budgets can be tried on recorded scores.
    ladder: tuple[tuple[float, float], ...] = ()

    def is_high(self, score: float, firing: bool) -> bool:
        """A score that is not a number changes nothing."""
        return not score <= self.release if firing else score > self.threshold


@dataclass(slots=True)
class Trigger:
    firing: bool = False
    since: float | None = None  # when the score began to contradict `firing`

    def update(self, time: float, score: float, level: Level, persistence: Persistence) -> bool:
        return self.follow(time, level.is_high(score, self.firing), persistence)

    def follow(self, time: float, holds: bool, persistence: Persistence) -> bool:
        """Like `update`, for a condition that has no score."""
        if holds == self.firing:
            self.since = None
            return self.firing
        if self.since is None or time < self.since:  # a clock that was set back starts the wait again
            self.since = time
        wait = persistence.resolve_after if self.firing else persistence.fire_after
        # Timestamps travel as whole milliseconds; half of one absorbs their rounding.
        if time - self.since >= wait - 0.0005:
            self.firing, self.since = not self.firing, None
        return self.firing


@dataclass(frozen=True, slots=True)
class Quorum:
    """How many sources of a group must fail together to be one incident, in place of one each."""

    least: int
    share: float = 0.0  # of the group, where that is more
    most: int | None = None  # always enough, however large the group

    def needed(self, among: int = 0) -> int:
        count = max(self.least, int(self.share * among))
        return min(count, self.most or count)

    def is_met(self, failing: int, among: int = 0) -> bool:
        return failing >= self.needed(among)
