"""One camera's life: each frame sets its state, feeds its incidents, and may be learned, in that order."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo
from enum import StrEnum
from typing import NamedTuple, Protocol

from pipelines.trigger import Level, Persistence, Trigger
from pipelines.video.allowlist import Allowlist
from pipelines.video.background import Background
from pipelines.video.clock import FootageClock
from pipelines.video.detector import Detector
from pipelines.video.health import Health
from pipelines.video.learned_hours import SLOW_FEED, LearnedHours
from pipelines.video.learning import HELD_FOR, Learner
from pipelines.video.mask import Polygon
from pipelines.video.model import CameraModel
from pipelines.video.observation import Box, Observation, Oddity, Sighting
from pipelines.video.picture import Picture
from pipelines.video.regions import Region, Regions
from pipelines.video.signature import Signature, ViewChange
from pipelines.video.states import DUTIES, FAULTS, NEW_SCENES, TRANSITIONS, CameraEvent, CameraState
from pipelines.video.stream import Stream

WARM_UP = 6.0, 10  # seconds, and frames, before a new stream can see what stands still
BACKGROUND_EVERY = 30.0, 900.0  # seconds, after a lasting change and otherwise
KNOWS_VIEW_AFTER = 30.0  # seconds in which things moved, since the camera turned
CALM = 4.0  # seconds without a high score that let a pinned camera accept a new scene
EVENTS = {
    ViewChange.LIGHT: CameraEvent.RELIT,
    ViewChange.COLOUR: CameraEvent.RELIT,
    ViewChange.VIEW: CameraEvent.MOVED,
    ViewChange.COVERED: CameraEvent.COVERED,
    ViewChange.BLURRED: CameraEvent.BLURRED,
    ViewChange.FROZEN: CameraEvent.FROZEN,
    ViewChange.DAMAGED: CameraEvent.DAMAGED,
}


class Rules(Protocol):
    """The operator's settings."""

    @property
    def mask(self) -> Sequence[Polygon]: ...
    @property
    def zones(self) -> Mapping[str, object]: ...
    @property
    def learn_for(self) -> float: ...
    @property
    def accept_after(self) -> float: ...
    @property
    def frozen_after(self) -> float | None: ...
    @property
    def persistence(self) -> Persistence: ...
    @property
    def learn_hours(self) -> bool: ...
    @property
    def zone_info(self) -> tzinfo | None: ...
    @property
    def false_alerts_per_day(self) -> float: ...


class Interruption(StrEnum):
    """Why an incident ended, other than by its scores."""

    SUPERSEDED = "superseded"
    ACCEPTED = "accepted"
    RELEARNING = "relearning"


class Outcome(NamedTuple):
    """What became of one frame."""

    observation: Observation  # without what was called normal
    scored: list[Region]  # each with its score, and its trigger moved on
    interrupted: list[tuple[Region, Interruption]]


class Lifecycle:
    def __init__(self, rules: Rules) -> None:
        self.state, self.rules = CameraState.LEARNING, rules
        self.clock, self.health, self.regions = FootageClock(), Health(), Regions()
        self.learner, self.allowlist = Learner(rules.learn_for), Allowlist()
        self.hours = LearnedHours()
        self.pinned: object | None = None  # a camera model, or anything else that scores whole frames
        self.level: Level | None = None  # the caller's to set, whenever `model` has changed
        self.look_rate = math.inf
        self.stream: Stream | None = None
        self.background: Background | None = None  # the empty scene, to carry on from after a restart
        self.background_version = 0
        self._background_at = -math.inf
        self._stream_began = self._calm_since = self._time = 0.0
        self._new_scene_seconds, self._view_id = 0.0, ""
        self._scene_in_training: Signature | None = None
        self._traffic, self._is_learning_view = 0.0, False
        self._has_things = True

    @property
    def model(self) -> object | None:
        return self.pinned or self.learner.model

    @property
    def camera_model(self) -> CameraModel | None:
        return self.model if isinstance(self.model, CameraModel) else None

    @property
    def sensitivity(self) -> float | None:
        """The smallest share of the picture that the self-test caught; infinite if it caught none."""
        model = self.camera_model
        return model.sensitivity(self.level.threshold) if model and self.level else None

    @property
    def fault(self) -> ViewChange | None:
        """What people should hear of. A light that recurs is no news while things are still judged in it."""
        health = self.health
        if health.is_new_scene and (self.model is None or health.is_approved):
            return None
        return None if health.recurs and self._has_things else health.fault

    @property
    def knows_view(self) -> bool:
        """Else it has turned, and trusts neither places nor speeds."""
        return self.state is not CameraState.NEW_VIEW and (self.health.knows_view or bool(self.pinned))

    @property
    def is_urgent(self) -> bool:
        """Whether it sees less until it has been trained."""
        return self.state is not CameraState.WATCHING

    def configure(self, rules: Rules, pinned: object | None) -> None:
        if rules.mask != self.rules.mask:
            self.stream = self.background = None
            self.learner.shed_footage()
            self.learner.hurry(self.learner.new_scene_takes)
        elif pinned is not self.pinned and self.model:
            self.stream = self.background = None
        self.rules, self.pinned, self.learner.learn_for = rules, pinned, rules.learn_for
        self.hours.zone, self.hours.false_alerts_per_day = rules.zone_info, rules.false_alerts_per_day
        fixed_view = pinned is None or isinstance(pinned, CameraModel)
        self.health.configure(rules.mask, rules.frozen_after or math.inf, fixed_view=fixed_view)

    def advance(self, timestamp: float) -> tuple[Stream, float]:
        """The stream and the time at which to score a frame with this timestamp."""
        time = self.clock.advance(timestamp)
        if self.stream is None or self.clock.broke:
            self.stream, self._stream_began = Stream(self.rules.mask), time
            self.stream.background = self.background
            self.health.scenes.resume()
        if self.stream.model is not self.camera_model:
            self.stream.model = self.camera_model
        self.stream.needs_things = self.pinned is None or bool(self.rules.zones)
        self.stream.look_rate = self.look_rate
        self.stream.knows_view = self.knows_view
        return self.stream, time

    def see(self, timestamp: float, picture: Picture, observation: Observation) -> Outcome:
        time, level = observation.time, self.level
        passed, self._time = time - self._time, time
        excused = self.allowlist.excuses(observation, level.release) if level else []
        shown = _without(observation, excused) if excused else observation
        if level is None or (shown.score or 0) > level.release:
            self._calm_since = time
        # A score that has just risen may mean a fault, which must be found before it fires.
        is_rising = level and (shown.score or 0) > level.threshold and not self.is_firing
        if self.health.is_due(time) or (is_rising and DUTIES[self.state].raises_outliers):
            self.health.check(time, picture, str(round(timestamp * 1000)))
        before, self.state = self.state, TRANSITIONS[self._event()]
        if self._has_turned(before, time):
            self.stream = None  # all that it knows of the empty scene is in the wrong place
            self._traffic, self._is_learning_view = 0.0, False
        self.health.knows_view &= self.health.turned_at != time or self.model is None
        self._has_things = observation.has_things
        duties, is_new_scene = DUTIES[self.state], self.state in NEW_SCENES
        # Cells are judged against the light that they were learned in; things are not.
        judges = duties.raises_outliers and not (is_new_scene and observation.cell_heat is not None)
        judges &= self.stream is not None  # the rest of a batch was scored before the turn was known
        if self.rules.learn_hours and duties.learns and observation.has_things:
            # After the allowlist: a person who was called normal by day is not normal by night for that.
            interval = self.clock.interval or 0
            scores = self.hours.see(timestamp, interval, observation.sightings, level)
            shown = _at_odd_hours(shown, observation, scores) if scores else shown
        outcome = Outcome(shown, [], [])
        if level and judges:
            self._judge(timestamp, outcome, level)
        else:
            ends_all = self.state in FAULTS or self.fault is not None or level is None
            reason = Interruption.SUPERSEDED if level else Interruption.RELEARNING
            outcome.interrupted.extend(
                (each, reason) for each in self.end_incidents(waiting_only=not ends_all)
            )
        if is_new_scene:
            self._learn_scene(time, min(passed, 10 * (self.clock.interval or 1)))
        if self.pinned is None and duties.learns and observation.backbone:
            self._learn(picture, observation, excused)
        else:
            self.learner.skip()
        self._keep_background(time)
        return outcome

    @property
    def is_firing(self) -> bool:
        return any(region.is_open for region in self.regions.active)

    def brief_interval(self, region: Region) -> float:
        """The seconds that its score stands for. On a slow feed, a night visitor may be in one frame only."""
        interval = self.clock.interval or 0
        is_odd_hour = region.sightings and region.sightings[0].oddity is Oddity.HOUR
        return interval if is_odd_hour and interval >= SLOW_FEED else 0.0

    def resume_incident(self, slot: int, incident: str, box: Box, age: float) -> None:
        """One that was open when the state was stored, `age` seconds before the next frame."""
        region = self.regions.add(slot, box, self._time)
        region.trigger, region.incident, region.opened = Trigger(firing=True), incident, self._time - age

    def end_incidents(self, *, waiting_only: bool = False, incident: str | None = None) -> list[Region]:
        """Gives the regions that it ended."""
        active = self.regions.active
        ended = [
            r for r in active if incident in (None, r.incident) and not (waiting_only and r.trigger.firing)
        ]
        self.regions.active = [region for region in active if region not in ended]
        return ended

    def training(self, detector: Detector) -> Callable[[], CameraModel]:
        has_lasted = self.health.is_new_scene and self._new_scene_seconds >= self.learner.new_scene_takes
        self._scene_in_training = self.health.signature if has_lasted else None
        self._is_learning_view = self._traffic >= KNOWS_VIEW_AFTER
        return self.learner.training(detector, self.rules.mask)

    def install(self, model: CameraModel) -> None:
        self.learner.install(model)
        self.health.knows_view |= self._is_learning_view
        if self._scene_in_training:
            self._accept_scene(self._scene_in_training)

    def training_failed(self) -> None:
        """A new scene or view that it was to learn will ask for another."""
        self._scene_in_training, self._is_learning_view, self._new_scene_seconds = None, False, 0.0

    def relearn(self) -> None:
        self.learner, self.health, self.hours = Learner(self.rules.learn_for), Health(), LearnedHours()
        self.stream = self.background = self._scene_in_training = None
        self._new_scene_seconds = 0.0
        self.configure(self.rules, self.pinned)

    def rest(self, *, replay_ended: bool) -> None:
        """Its frames have stopped. After a replay, the next one starts afresh."""
        self.stream, self.background = None, None if replay_ended and self.pinned else self.background
        self.learner.skip()
        if replay_ended:
            scenes, knows_view = self.health.scenes, self.health.knows_view
            self.clock, self.health, self._time = FootageClock(), Health(), 0.0
            self._new_scene_seconds = self._calm_since = 0.0
            self.learner.end_replay()
            if not self.pinned:
                self.health.scenes, self.health.knows_view = scenes, knows_view
            self.configure(self.rules, self.pinned)

    def _event(self) -> CameraEvent:
        health = self.health
        if health.fault and health.change is health.fault:
            return EVENTS[health.fault]
        if health.disturbance:
            return (
                CameraEvent.RELIT
                if EVENTS[health.disturbance] is CameraEvent.RELIT
                else CameraEvent.DISTURBED
            )
        if self.model is None:
            return CameraEvent.NO_MODEL
        return CameraEvent.CANNOT_SEE if self.sensitivity == math.inf else CameraEvent.SEES

    def _has_turned(self, before: CameraState, time: float) -> bool:
        """To a new view, back from one, or from one known view to another."""
        if before is CameraState.NEW_VIEW:
            return self.state not in (before, CameraState.WATCHING)
        return self.state is CameraState.NEW_VIEW or self.health.turned_at == time

    def _judge(self, timestamp: float, outcome: Outcome, level: Level) -> None:
        observation, time = outcome.observation, outcome.observation.time
        is_young = time - self._stream_began < max(WARM_UP[0], WARM_UP[1] * (self.clock.interval or 0))
        for region in self.regions.assign(time, observation.sightings, level):
            if is_young and region.opened < self._stream_began + 0.001 and region.score <= level.release:
                continue
            persistence = self.rules.persistence.at_interval(self.brief_interval(region))
            if region.trigger.update(timestamp, region.score, level, persistence):
                region.opened = min(region.opened, time)
            if region.accepted:
                continue
            outcome.scored.append(region)
            if region.incident and region.sightings and region.sightings[0].score > level.release:
                self.allowlist.note(region.incident, observation, region.sightings[0])
            has_lasted = time - region.opened >= self.rules.accept_after and self.pinned is None
            if has_lasted or region.has_joined_scene(time, level):
                outcome.interrupted.append((region, Interruption.ACCEPTED))
                self._accept(region)

    def _accept(self, region: Region) -> None:
        """Only this region's things join the scene."""
        region.accepted = True
        self.learner.hurry(self.learner.new_scene_takes)
        if self.stream and self.stream.judge:
            self.stream.judge.accept([sighting.thing for sighting in region.sightings])

    def _learn(self, picture: Picture, observation: Observation, excused: list[Sighting]) -> None:
        in_incidents = [each for region in self.regions.active if region.is_open for each in region.sightings]
        accepted = (each for region in self.regions.active if region.accepted for each in region.sightings)
        has_accepted = any(not each.standing for each in accepted)
        self.learner.take(observation, picture, [*in_incidents, *excused], has_accepted)
        if (
            not self.knows_view
            and all(each.standing for each in in_incidents + excused)
            and observation.has_traffic
        ):
            self._traffic += min(self.clock.interval or 0, 1)
            if self._traffic >= KNOWS_VIEW_AFTER and not (self._is_learning_view or self.state in NEW_SCENES):
                self.learner.hurry(HELD_FOR)
        if self.level and DUTIES[self.state].raises_outliers:
            # What stands has a score that grows with time, which says nothing about the tail.
            moving = (each.score for each in observation.sightings if not each.standing)
            self.learner.refine(observation.time, max(moving, default=0.0), self.level.threshold)
        if self.health.scenes.drifted:
            self.learner.hurry(self.learner.new_scene_takes)

    def _learn_scene(self, time: float, passed: float) -> None:
        health, takes = self.health, self.learner.new_scene_takes
        if not health.is_new_scene or health.signature is None:
            return
        # A lamp may be learned over several spells. Each turn of the camera takes the whole time.
        if health.fault is ViewChange.VIEW and health.fault_id != self._view_id:
            self._view_id, self._new_scene_seconds = health.fault_id, 0.0
        self._new_scene_seconds += passed
        if self.model is None:
            self._accept_scene(health.signature)
        elif self._new_scene_seconds >= takes and self.pinned is None and not self._scene_in_training:
            self.learner.hurry(0)
        elif self._new_scene_seconds >= takes and self.pinned and time - self._calm_since >= CALM:
            self._accept_scene(health.signature)

    def _keep_background(self, time: float) -> None:
        """Soon after a lasting change, or a restart would report that change again."""
        model, judge = self.camera_model, self.stream and self.stream.judge
        if (
            model
            and model.kinds
            and judge
            and self.state is CameraState.WATCHING
            and judge.context is not None
        ):
            wait = BACKGROUND_EVERY[judge.scene.changed_at < self._background_at]
            if not 0 <= time - self._background_at < wait:
                self.background, self._background_at = judge.scene.background(), time
                self.background_version += 1

    def _accept_scene(self, signature: Signature) -> None:
        if self.health.fault is ViewChange.VIEW and self.model:
            self.health.knows_view = self._is_learning_view
        self.health.accept(signature)
        self._new_scene_seconds, self._scene_in_training = 0.0, None


def _at_odd_hours(shown: Observation, observation: Observation, scores: dict[int, float]) -> Observation:
    raised = [
        each._replace(score=max(each.score, scores[each.thing]), oddity=Oddity.HOUR)
        for each in observation.sightings
        if each.thing in scores
    ]
    sightings = raised + [each for each in shown.sightings if each.thing not in scores]
    sightings.sort(key=lambda sighting: -sighting.score)
    return replace(shown, sightings=sightings, score=sightings[0].score)


def _without(observation: Observation, excused: list[Sighting]) -> Observation:
    rest = [each for each in observation.sightings if not any(each is other for other in excused)]
    return replace(observation, sightings=rest, score=rest[0].score if rest else 0.0)
