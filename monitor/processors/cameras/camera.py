"""Feeds one camera's life cycle, and turns what comes of it into incidents."""

import logging
from concurrent.futures import Executor, Future, wait
from functools import partial
from typing import NamedTuple

import numpy as np

from monitor.clips.buffer import Frame
from monitor.config.video import CameraConfig
from monitor.engine.processor import Shard
from monitor.model.alerts import Finding, Kind, Reason
from monitor.model.incidents import IncidentKey
from monitor.model.topics import Record
from monitor.processors.cameras import findings
from monitor.processors.cameras.intrusions import Intrusions
from monitor.processors.cameras.namer import Namer
from monitor.processors.cameras.pinned_models import Model, level_of
from monitor.processors.cameras.presence import Presence
from pipelines.errors import BadInput
from pipelines.video.detector import Detector
from pipelines.video.lifecycle import Lifecycle
from pipelines.video.model import CameraModel
from pipelines.video.observation import Box, Observation, Oddity
from pipelines.video.picture import Picture, Pixels
from pipelines.video.regions import Region
from pipelines.video.states import DUTIES, NEW_SCENES

OUTLIER = Kind.CAMERA_OUTLIER
log = logging.getLogger(__name__)


class FrameResult(NamedTuple):
    time: float
    threshold: float | None
    firing: bool
    observation: Observation

    @property
    def score(self) -> float | None:
        """None while the camera is being learned."""
        return self.observation.score

    @property
    def box(self) -> Box | None:
        return self.observation.box

    def heat(self) -> Pixels | None:
        return findings.heat_bytes(self.observation, self.threshold)


class Camera:
    def __init__(
        self, name: str, shard: Shard, settings: CameraConfig, pinned: Model | None, namer: Namer
    ) -> None:
        self.name, self.shard, self.settings = name, shard, settings
        self.presence, self.life = Presence(), Lifecycle(settings)
        self.intrusions = Intrusions(name, shard, namer)
        self.latest: tuple[FrameResult, Pixels] | None = None
        self.before_and_after: str | None = None  # a thumbnail of its present fault
        self.training: Future[CameraModel] | None = None
        self._sound: list[tuple[float, Pixels]] = []  # two recent pictures from before any fault
        self._fault_id = ""
        self._leveled: object = None
        self._is_resuming = False
        self.configure(settings, pinned)

    @property
    def model(self) -> Model | None:
        return self.pinned or self.life.learner.model

    def configure(self, settings: CameraConfig, pinned: Model | None) -> None:
        if settings.mask != self.settings.mask:
            self.latest = self.before_and_after = None
        self.settings, self.pinned = settings, pinned
        self.life.configure(settings, pinned)
        self.intrusions.configure(settings, self.life.clock.timestamp)
        self._set_level()

    def resume_incidents(self) -> None:
        """After a restart. They are taken up at the first frame, whose stamp tells their age."""
        self._is_resuming = True

    def see(self, record: Record, picture: Picture, observation: Observation) -> FrameResult:
        life, time = self.life, record.time
        self.presence.arrive(record.replay)
        if self._is_resuming:
            self._take_up_incidents(time, observation.time)
        self.intrusions.see(record, observation.time, life.clock.interval or 0, observation.things)
        outcome = life.see(time, picture, observation)
        for region in outcome.scored:
            self._publish(region, record, outcome.observation)
        for region, why in outcome.interrupted:
            self.shard.interrupt(OUTLIER, self.name, time, Reason(why), part=_part(region.slot))
        threshold = life.level.threshold if life.level else None
        result = FrameResult(time, threshold, life.is_firing, outcome.observation)
        if self.model is not self._leveled:
            self._set_level()
        self._keep_pictures(observation.time, picture)
        self.latest = result, picture.image
        return result

    def frame_for_clips(self, record: Record) -> Frame:
        """The one that it has just seen."""
        seen = (region for region in self.life.regions.active if region.sightings)
        outliers = {_part(region.slot): (region.score, region.sightings[0].box) for region in seen}
        return Frame(record.time, record.value or b"", self.settings.mask, self._is_sound, outliers)

    def interrupt(self, reason: Reason, incident: str | None = None) -> None:
        """Ends its outlier incidents, or only that one, at the time of the last frame."""
        waiting = (region for region in self.life.end_incidents(incident=incident) if not region.accepted)
        open_now = self.shard.incidents.of_source(self.name, OUTLIER).items()
        parts = {key.part for key, alert in open_now if incident in (None, alert.data.incident)}
        for part in sorted(parts | {_part(region.slot) for region in waiting}):
            self.shard.interrupt(OUTLIER, self.name, self.life.clock.timestamp, reason, part=part)

    def end_incidents(self, reason: Reason) -> None:
        self.interrupt(reason)
        self.intrusions.end(self.life.clock.timestamp, reason)

    def start_training(self, trainer: Executor, detector: Detector, *, and_wait: bool) -> None:
        self.training = trainer.submit(self.life.training(detector))
        if and_wait:
            wait([self.training])
            self.finish_training()

    def finish_training(self) -> None:
        """Between batches: takes the new model, if there is one by now."""
        if self.training is None or not self.training.done():
            return
        training, self.training = self.training, None
        try:
            self.life.install(training.result())
            log.info(
                "camera %s has a new model, from %.0f s of footage", self.name, self.life.learner.learned
            )
        except BadInput as reason:
            self.life.training_failed()
            log.warning("camera %s cannot be learned yet: %s", self.name, reason)
        except Exception:  # one camera's footage must not stop the others; the next training may work
            self.life.training_failed()
            log.exception("training failed for camera %s", self.name)
        self._set_level()

    def relearn(self) -> None:
        self.training = None
        self.interrupt(Reason.RELEARNING)
        self.life.relearn()
        self._set_level()

    def rest(self) -> None:
        """Its frames have stopped: let go of its pictures."""
        self.latest, self.before_and_after, self._sound = None, None, []
        self.life.rest(replay_ended=self.presence.gone == "ended")

    @property
    def _is_sound(self) -> bool:
        return DUTIES[self.life.state].learns and self.life.state not in NEW_SCENES

    def _set_level(self) -> None:
        self._leveled = model = self.model
        self.life.level = None if model is None else level_of(model, self.settings)

    def _take_up_incidents(self, time: float, warmed_up: float) -> None:
        """The life cycle's clock has not run during the seconds that the camera `warmed_up`."""
        self._is_resuming = False
        for key, alert in self.shard.incidents.of_source(self.name, OUTLIER).items():
            age = min(max(time - alert.data.started.timestamp(), 0), self.settings.accept_after)
            self.life.resume_incident(
                int(key.part or 0), alert.data.incident, alert.data.box or (0, 0, 1, 1), age - warmed_up
            )

    def _publish(self, region: Region, record: Record, observation: Observation) -> None:
        life, settings, time, part = self.life, self.settings, record.time, _part(region.slot)
        assert life.level
        rule, interval = (life.level, settings.persistence), life.brief_interval(region)
        self.shard.record(OUTLIER, self.name, time, region.score, rule, settings.labels, part, interval)
        describe = partial(self._finding, region, record, observation, life.level.threshold)
        key = IncidentKey(OUTLIER, self.name, part)
        if opened := self.shard.incidents.follow(key, time, region.trigger.firing, describe):
            region.incident, sighting = opened.data.incident, region.sightings[0]
            life.allowlist.note(region.incident, observation, sighting)
            if sighting.oddity is Oddity.HOUR:
                life.hours.alerted(region.incident, time, sighting)

    def _finding(self, region: Region, record: Record, observation: Observation, threshold: float) -> Finding:
        sighting = region.sightings[0]
        why = self.life.hours.explain(record.time, sighting) if sighting.oddity is Oddity.HOUR else ""
        zone = None if observation.is_of_whole_frame else self.intrusions.zone_of(sighting.box)
        return findings.outlier(self.name, self.settings, observation, region, threshold, record, zone, why)

    def _keep_pictures(self, time: float, picture: Picture) -> None:
        life = self.life
        if life.fault is None:
            self.before_and_after = None
        elif life.health.fault_id != self._fault_id:
            self._fault_id = life.health.fault_id
            pictures = [np.asarray(image) for _, image in self._sound[:1]] + [picture.image]
            self.before_and_after = findings.side_by_side(pictures, self.settings)
        if self._is_sound and (not self._sound or not 0 <= time - self._sound[-1][0] < findings.BEFORE):
            self._sound = [*self._sound[-1:], (time, picture.image)]


def _part(slot: int) -> str:
    return str(slot or "")
