"""The cameras of one shard: who has gone quiet, what operators ordered, and what is to be stored."""

import logging
from collections.abc import Mapping

from monitor.config.video import VideoConfig
from monitor.engine.processor import Shard
from monitor.model.alerts import Kind, Reason
from monitor.model.orders import Order
from monitor.model.reports import State
from monitor.model.state import decoding
from monitor.processors.cameras import state
from monitor.processors.cameras.camera import Camera
from monitor.processors.cameras.namer import Namer
from monitor.processors.cameras.pinned_models import PinnedModels
from monitor.processors.cameras.presence import Absence
from monitor.processors.cameras.reporter import Reporter, expected
from monitor.processors.cameras.state import DISMISSED
from pipelines.video.detector import Detector
from pipelines.video.signature import ViewChange

LONG_GONE = 3600.0  # seconds of silence after which a camera's sample goes, and a camera without a model
ENDINGS = {"silent": Reason.SUPERSEDED, "retired": Reason.RETIRED}
LATEST_OF_KIND = {Kind.CAMERA_COVERED: ViewChange.COVERED, Kind.CAMERA_BLURRED: ViewChange.BLURRED}
log = logging.getLogger(__name__)


class Registry:
    def __init__(self, shard: Shard, video: VideoConfig, pins: PinnedModels, namer: Namer) -> None:
        self.cameras: dict[str, Camera] = {}
        self.reporter = Reporter(shard)
        self._shard, self._pins, self._namer = shard, pins, namer
        self._dismissed: set[str] = set()  # listed cameras that nobody waits for
        self._stored: dict[str, object] = {}
        self.configure(video)

    def restore(self, entries: Mapping[str, bytes], detector: Detector) -> None:
        names = [key.removeprefix(state.CAMERA) for key in entries if key.startswith(state.CAMERA)]
        is_current = [state.restore(self.add(name), entries, detector) for name in names]
        for camera in self.cameras.values():
            state.raise_glimpses(camera, entries)
        if DISMISSED in entries:
            with decoding(DISMISSED):
                self._dismissed = set(state.unpack(entries[DISMISSED])[1])
        current = self._entries() if all(is_current) else {}
        self._stored = {key: current[key].version if key in current else None for key in entries}
        self.configure(self._video)

    def inherit(self, name: str, entries: Mapping[str, bytes], detector: Detector) -> None:
        """A camera from another shard. None of its entries counts as stored here."""
        if name not in self.cameras and state.CAMERA + name in entries:
            state.restore(self.add(name), entries, detector)
            self.configure(self._video)

    def hand_over(self, name: str) -> None:
        self.cameras.pop(name, None)
        self.reporter.forget(name)

    def configure(self, video: VideoConfig) -> None:
        self._video, self._expected = video, expected(video)
        self._dismissed &= video.cameras.keys()
        for name, camera in self.cameras.items():
            settings = video.camera(name)
            camera.configure(settings, self._pins.get(settings.model))

    def add(self, name: str) -> Camera:
        settings = self._video.camera(name)
        self.cameras[name] = Camera(name, self._shard, settings, self._pins.get(settings.model), self._namer)
        return self.cameras[name]

    def remove(self, camera: Camera, final_state: State = "retired") -> None:
        camera.end_incidents(Reason.RETIRED)
        self.reporter.last_report(self.cameras.pop(camera.name), final_state)

    def stop(self, camera: Camera, absence: Absence) -> None:
        camera.presence.gone = absence
        camera.end_incidents(ENDINGS.get(absence, Reason.ENDED))
        camera.rest()
        self.reporter.follow(camera)

    def tick(self, now: float, watched: float) -> None:
        for camera in list(self.cameras.values()):
            self._review(camera, now, watched)
        if self.reporter.is_due(now):
            for camera in self.cameras.values():
                self.reporter.routine(camera)
            waited_for = {name: each for name, each in self._expected.items() if name not in self._dismissed}
            self.reporter.report_shard(waited_for, caught_up=watched > 0)

    def obey(self, name: str, order: Order) -> None:
        if order.action in ("retire", "erase") and name in self._video.cameras and not self._shard.number:
            (self._dismissed.discard if order.undone else self._dismissed.add)(name)
        if (camera := self.cameras.get(name)) is None:
            return
        match order.action, order.undone:
            case "normal", _:
                self._call_normal(camera, order)
            case "relearn", False:
                camera.relearn()
            case "retire", False:
                self.stop(camera, "retired")
            case "retire", True if camera.presence.gone == "retired":
                camera.presence.gone = None
            case "erase", False:
                self.remove(camera, "erased")

    def changes(self) -> dict[str, bytes | None]:
        entries = self._entries()
        changed: dict[str, bytes | None] = dict.fromkeys(self._stored.keys() - entries.keys())
        changed |= {
            key: each.encode() for key, each in entries.items() if self._stored.get(key) != each.version
        }
        self._stored = {key: each.version for key, each in entries.items()}
        return changed

    def _entries(self) -> dict[str, state.Entry]:
        entries = {
            key: entry for camera in self.cameras.values() for key, entry in state.entries(camera).items()
        }
        if dismissed := sorted(self._dismissed):
            entries[DISMISSED] = state.Entry(dismissed, lambda: state.pack(dismissed))
        return entries

    def _review(self, camera: Camera, now: float, watched: float) -> None:
        presence, listed = camera.presence, camera.name in self._video.cameras
        presence.pass_time(now, watched, camera.life.clock.interval, listed)
        if (absence := presence.absence(camera.settings.silent_after, listed)) != presence.gone and absence:
            self.stop(camera, absence)
        if presence.quiet - watched < LONG_GONE <= presence.quiet:
            camera.life.learner.shed_footage()
        if not listed and presence.quiet >= min(self._video.forget_after, _worth_keeping(camera)):
            self.remove(camera)
        else:
            self.reporter.follow(camera)

    def _call_normal(self, camera: Camera, order: Order) -> None:
        incident, life, is_normal = order.incident or "", camera.life, not order.undone
        if order.kind is None or order.kind is Kind.CAMERA_OUTLIER:
            # Of an incident at an odd hour it is the hour that is normal, not the thing.
            is_remembered = any(
                each.call_normal(incident, is_normal) for each in (life.hours, life.allowlist)
            )
        else:  # an incident of 0.1.0 names no picture, and stands for the last of its kind
            latest = str(LATEST_OF_KIND.get(order.kind, life.health.fault))
            is_remembered = life.health.approve(incident, order.fault or latest, is_normal)
        if is_normal:
            camera.interrupt(Reason.ACCEPTED, incident)
            if not is_remembered:
                log.warning("camera %s no longer remembers how incident %s looked", camera.name, incident)


def _worth_keeping(camera: Camera) -> float:
    return float("inf") if camera.life.learner.model else LONG_GONE
