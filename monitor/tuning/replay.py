"""Recorded scores through the daemon's trigger, under several rules in one pass, and what differs."""

import math
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from itertools import accumulate
from typing import Any

from monitor.model.alerts import Kind
from monitor.model.scores import Series
from monitor.tuning.downsampling import Downsampler
from pipelines.trigger import Level, Persistence, Trigger

REMEMBERED_TIMES = 4096  # more than one checkpoint holds of a camera
OUTAGE = 600  # seconds between scores
ALWAYS_PLOTTED = 1000  # sources; those after them are plotted from their first high score

Rule = tuple[Level, Persistence]
Rules = Callable[[Series], Sequence[Rule]]


@dataclass(slots=True)
class Span:
    """One incident."""

    start: float
    end: float | None  # None while it is open
    peak: float


@dataclass(slots=True)
class Replay:
    trigger: Trigger = field(default_factory=Trigger)
    spans: list[Span] = field(default_factory=list)

    @property
    def is_calm(self) -> bool:
        return not self.trigger.firing and self.trigger.since is None

    def play(self, series: Series, level: Level, persistence: Persistence) -> None:
        trigger, spans = self.trigger, self.spans
        for time, score in zip(series.times, series.scores, strict=True):
            was_open = trigger.firing
            if not trigger.update(time, score, level, persistence):
                if was_open:
                    spans[-1].end = time
            elif not was_open:
                spans.append(Span(time, None, score))
            elif score > spans[-1].peak:
                spans[-1].peak = score

    def interrupt(self, time: float) -> None:
        if self.trigger.firing:
            self.spans[-1].end = time
        self.trigger = Trigger()


class PartReplay:
    """One part of a source, which has incidents of its own, under each rule."""

    def __init__(self, rules: int) -> None:
        self.replays = [Replay() for _ in range(rules)]
        self._latest = -math.inf
        self._seen = array("d")

    def interrupt(self, times: list[float]) -> None:
        for time in self._unseen([-time for time in times]):  # apart from a score of that time
            for replay in self.replays:
                replay.interrupt(-time)

    def without_repeats(self, series: Series) -> Series:
        """After a crash, a worker records again what it had stored but not committed."""
        latest, self._latest = self._latest, max(self._latest, series.times[-1])
        if series.times[0] > latest:
            self._remember(series.times)
            return series
        unseen = set(self._unseen(series.times))
        kept = [pair for pair in zip(series.times, series.scores, strict=True) if pair[0] in unseen]
        return replace(series, times=[time for time, _ in kept], scores=[score for _, score in kept])

    def _unseen(self, times: list[float]) -> list[float]:
        seen = set(self._seen)
        unseen = [time for time in times if time not in seen]
        self._remember(unseen)
        return unseen

    def _remember(self, times: list[float]) -> None:
        if len(self._seen) > 2 * REMEMBERED_TIMES:
            del self._seen[:-REMEMBERED_TIMES]
        self._seen.fromlist(times)


class SourceReplay:
    """One source. Its first rule is the recorded one, its second the candidate's."""

    def __init__(self, first: Series, rules: Rules, plotted: bool) -> None:
        self.kind, self.source = first.kind, first.source
        self.start = self.end = first.times[0]
        self.seconds = 0.0  # between those, less the outages
        self.curve = Downsampler()
        self._rules_for, self._plotted = rules, plotted
        self._parts = defaultdict[str, PartReplay](partial(PartReplay, 1 + len(rules(first))))
        self._rules: list[Rule] = []
        self._recorded: object = None

    def spans(self, rule: int) -> list[Span]:
        spans = (span for part in self._parts.values() for span in part.replays[rule].spans)
        return sorted(spans, key=lambda span: span.start)

    def add(self, series: Series) -> None:
        part = self._parts[series.part]
        if math.isnan(series.scores[0]):
            part.interrupt(series.times)
        elif (series := part.without_repeats(series)).times:
            self._play(series, part)

    def _play(self, series: Series, part: PartReplay) -> None:
        if self._recorded != (recorded := (series.level, series.persistence, series.labels)):
            self._recorded = recorded
            self._rules = [_as_stored(*rule) for rule in (recorded[:2], *self._rules_for(series))]
        peak = max(series.scores)
        for replay, (level, persistence) in zip(part.replays, self._rules, strict=True):
            if peak > level.threshold or not replay.is_calm:
                self._plotted = True
                replay.play(series, level, persistence.at_interval(series.interval))
        if self._plotted:
            self.curve.add(series, peak, self._rules[0][0].threshold, self._rules[1][0].threshold)
        first, last = series.times[0], series.times[-1]
        self.seconds += max(0, last - (first if first - self.end > OUTAGE else self.end))
        self.start, self.end = min(self.start, first), max(self.end, last)


def replay_all(recorded: Iterable[Series], rules: Rules) -> list[SourceReplay]:
    sources: dict[tuple[Kind, str], SourceReplay] = {}
    for series in recorded:
        if (key := (series.kind, series.source)) not in sources:
            if math.isnan(series.scores[0]):
                continue
            sources[key] = SourceReplay(series, rules, len(sources) < ALWAYS_PLOTTED)
        sources[key].add(series)
    return [sources[key] for key in sorted(sources)]


def _as_stored(level: Level, persistence: Persistence) -> Rule:
    """Scores are recorded in single precision. One that equalled its threshold must still do so."""
    threshold, release = array("f", (level.threshold, level.release))
    return Level(threshold, release), persistence


@dataclass
class Comparison:
    """An incident is gained or lost if nothing on the other side overlaps it."""

    replayed: SourceReplay

    def __post_init__(self) -> None:
        self.before, self.after = self.replayed.spans(0), self.replayed.spans(1)
        self.gained, self.lost = _alone(self.after, self.before), _alone(self.before, self.after)

    @property
    def changes(self) -> int:
        return max(len(self.gained) + len(self.lost), abs(len(self.after) - len(self.before)))

    def as_json(self) -> dict[str, Any]:
        spans = {"recorded": self.before, "candidate": self.after, "gained": self.gained, "lost": self.lost}
        about = {"source": self.replayed.source, "kind": self.replayed.kind}
        return about | {name: [_as_json(span) for span in each] for name, each in spans.items()}


def _alone(spans: list[Span], others: list[Span]) -> list[Span]:
    others = sorted(others, key=_end)
    earliest = [*accumulate((span.start for span in reversed(others)), min)][::-1]  # from each on
    following = (bisect_left(others, span.start, key=_end) for span in spans)
    return [
        span
        for span, index in zip(spans, following, strict=True)
        if index == len(others) or earliest[index] > _end(span)
    ]


def _end(span: Span) -> float:
    return math.inf if span.end is None else span.end


def _as_json(span: Span) -> dict[str, Any]:
    start, end = (None if at is None else datetime.fromtimestamp(at, UTC) for at in (span.start, span.end))
    return {"started": start, "ended": end, "peak": span.peak}
