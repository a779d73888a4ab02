"""One camera's zones: which are armed, and the intrusion incident of each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from monitor.config.video import CameraConfig
from monitor.config.zones import Zone
from monitor.engine.processor import Shard
from monitor.model.alerts import Kind, Reason
from monitor.model.arming import Armable
from monitor.model.topics import Record
from monitor.processors.cameras import findings
from monitor.processors.cameras.namer import Namer, Question, named
from pipelines.video.objects import Found, area_of, is_surely
from pipelines.video.observation import Box, Sighting
from pipelines.video.zones import LOST_AFTER, Area, Visit, Visits, zone_of

INTRUSION = Kind.CAMERA_INTRUSION
# In seconds of footage.
COMES_INTO_VIEW = 1.0  # an alert waits this long for a thing at the picture's edge to show whole
ANSWER_WITHIN = 2.0


class Evidence(NamedTuple):
    frame: Record
    visits: list[tuple[Visit, Box]]  # the largest first


class Glimpse(NamedTuple):
    """What is stored of evidence that waits for more. State holds no pictures."""

    time: float
    box: Box


@dataclass(slots=True, eq=False)
class Guard:
    """One armed zone."""

    name: str
    zone: Zone
    visits: Visits
    occupied_at: float
    due_since: float = math.inf  # of an incident that has yet to open
    evidence: Evidence | None = None  # the best for it so far
    question: Question | None = None


class Intrusions:
    def __init__(self, camera: str, shard: Shard, namer: Namer) -> None:
        self._camera, self._shard, self._namer = camera, shard, namer
        self._settings = CameraConfig()
        self._zones: list[Armable] = []
        self._areas: dict[str, Area] = {}
        self._guards: dict[str, Guard] = {}
        self._can_see = True

    def configure(self, settings: CameraConfig, time: float) -> None:
        if settings.zones != self._settings.zones:
            for guard in self._guards.values():
                self._flush(guard)
            self._areas = {name: Area(zone.area) for name, zone in settings.zones.items()}
            self._guards = {
                name: guard for name, guard in self._guards.items() if guard.zone == settings.zones.get(name)
            }
        self._settings, self._zones = settings, settings.armable(self._camera)
        for zone in sorted(set(self.intruded) - settings.zones.keys()):
            self._resolve(zone, time, Reason.RETIRED, "is no longer in the config")

    @property
    def intruded(self) -> list[str]:
        undecided = {name for name, guard in self._guards.items() if guard.question}
        zones = (key.part for key in self._shard.incidents.of_source(self._camera, INTRUSION))
        return [zone for zone in zones if zone not in undecided]

    @property
    def is_blind(self) -> bool:
        """Whether a zone is armed although no things are followed."""
        return bool(self._guards) and not self._can_see

    @property
    def glimpses(self) -> dict[str, Glimpse]:
        """By zone. Their frames are committed meanwhile, so no later owner would see them again."""
        return {
            name: Glimpse(guard.evidence.frame.time, guard.evidence.visits[0][1])
            for name, guard in self._guards.items()
            if guard.evidence
        }

    def raise_glimpses(self, glimpses: Mapping[str, Glimpse]) -> None:
        """Those that the shard's last owner left, without their pictures."""
        for zone, (time, box) in glimpses.items():
            if zone in self._settings.zones:
                finding = findings.intrusion(self._camera, self._settings, zone, box, None)
                self._shard.incidents.fire(INTRUSION, self._camera, time, finding, part=zone)

    def raise_waiting(self) -> None:
        """No more of its frames will come here. The namer's answers are still to be settled."""
        for guard in self._guards.values():
            self._raise(guard)

    def armed(self, time: float) -> dict[str, bool]:
        return {each.zone: self._shard.arming.is_armed(each, time) for each in self._zones}

    def zone_of(self, box: Box) -> str | None:
        return zone_of(box, self._areas)

    def see(self, frame: Record, at: float, interval: float, things: Sequence[Sighting] | None) -> None:
        """`at` is the frame's time on a clock that never goes back."""
        self._can_see = things is not None
        for name, is_armed in self.armed(frame.time).items():
            if not is_armed:
                self._stand_down(name, frame.time, Reason.DISARMED, "is disarmed")
                continue
            if (guard := self._guards.get(name)) is None:
                zone = self._settings.zones[name]
                # After a restart, an open incident waits for its intruder to be found again.
                guard = Guard(name, zone, Visits(self._areas[name], zone.dwell), at + zone.dwell + LOST_AFTER)
                self._guards[name] = guard
            if guard.question and at - guard.due_since >= ANSWER_WITHIN:
                guard.question.wait()  # so that a fast replay decides as the live run did
            intruders = guard.visits.update(at, things or ())
            guard.occupied_at = at if intruders else guard.occupied_at
            if guard.question:
                continue
            if not self._shard.incidents.is_open(INTRUSION, self._camera, part=name):
                self._gather(guard, frame, at, interval, intruders)
            elif at - guard.occupied_at > self._settings.resolve_after:
                self._resolve(name, frame.time, Reason.RECOVERED, "is calm again")

    def end(self, time: float, reason: Reason) -> None:
        """Its frames have stopped, perhaps by the intruder's hand: what is waiting is still raised."""
        for name in sorted({*self._guards, *self.intruded}):
            self._stand_down(name, time, reason)

    def _gather(
        self, guard: Guard, frame: Record, at: float, interval: float, intruders: list[Visit]
    ) -> None:
        if not (intruders or guard.evidence):
            return
        guard.due_since = min(guard.due_since, at)
        if intruders and (guard.evidence is None or intruders[0].size > area_of(guard.evidence.visits[0][1])):
            guard.evidence = Evidence(frame, [(visit, visit.sighting.box) for visit in intruders])
        is_entering = bool(intruders) and intruders[0].is_at_edge
        if not is_entering or at + interval - guard.due_since > COMES_INTO_VIEW:
            self._raise(guard)

    def _raise(self, guard: Guard) -> None:
        if evidence := guard.evidence:
            guard.evidence = None
            question = self._namer.ask(
                evidence.frame.value or b"", self._settings.mask, partial(self._fire, guard, evidence)
            )
            if guard.due_since < math.inf:  # until the answer, it stands as a crash would publish it
                guard.question = question
                self._open(guard, evidence.frame, evidence.visits[0][1], [])

    def _flush(self, guard: Guard) -> None:
        self._raise(guard)
        if guard.question:
            guard.question.wait()

    def _fire(self, guard: Guard, evidence: Evidence, found: list[Found]) -> None:
        guard.question, guard.due_since = None, math.inf
        self._shard.incidents.retract(INTRUSION, self._camera, part=guard.name)
        for visit, box in evidence.visits:
            if is_surely(found, box, guard.zone.ignore):
                visit.ignore(box)
            else:
                self._open(guard, evidence.frame, box, found)
                return

    def _open(self, guard: Guard, frame: Record, box: Box, found: list[Found]) -> None:
        finding = findings.intrusion(self._camera, self._settings, guard.name, box, frame)
        finding = named(finding, self._camera, found)
        self._shard.incidents.fire(INTRUSION, self._camera, frame.time, finding, part=guard.name)

    def _stand_down(self, name: str, time: float, reason: Reason, news: str | None = None) -> None:
        if guard := self._guards.pop(name, None):
            self._flush(guard)
        self._resolve(name, time, reason, news)

    def _resolve(self, zone: str, time: float, reason: Reason, news: str | None) -> None:
        summary = news and f"The zone {zone} of {self._camera} {news}: the intrusion is over."
        self._shard.incidents.resolve(INTRUSION, self._camera, time, reason, summary, part=zone)
