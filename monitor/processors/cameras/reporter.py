"""Tells the site processor and the console how one shard's cameras are doing."""

import math
from dataclasses import dataclass

from monitor.config.video import VideoConfig
from monitor.engine.processor import Shard
from monitor.model.reports import (
    CAMERA,
    ROLL,
    CameraProblem,
    CameraReport,
    Expected,
    ShardReport,
    State,
    note,
)
from monitor.model.topics import Topic
from monitor.processors.cameras import findings
from monitor.processors.cameras.camera import Camera, FrameResult
from pipelines.video.model import CameraModel
from pipelines.video.states import CameraState

EVERY = 1.9  # seconds: every second tick
PICTURED = 8  # reports; the site processor has opened its incident by then


@dataclass(slots=True)
class Reported:
    headline: object = None
    peak: float | None = None
    motion: bool = True
    look_share: float = 1.0
    pictured: int = 0  # reports that have carried the present fault's pictures


class Reporter:
    def __init__(self, shard: Shard) -> None:
        self._shard = shard
        self._reported: dict[str, Reported] = {}
        self._round = 0.0

    def follow(self, camera: Camera, result: FrameResult | None = None) -> None:
        """Reports at once if the camera's state has changed."""
        reported = self._reported.get(camera.name) or self._reported.setdefault(camera.name, Reported())
        if result and result.score is not None:
            reported.peak = result.score if reported.peak is None else max(reported.peak, result.score)
        if result:
            reported.motion = result.observation.motion_usable
        life = camera.life
        fault = life.fault, life.health.fault_id, life.state is CameraState.BLIND
        headline = camera.model is None, fault, camera.presence.gone, life.is_firing, self._zones(camera)
        if headline != reported.headline:
            reported.pictured = 0
            reported.headline = headline
            self._report(camera, reported, _state(camera))

    def is_due(self, now: float) -> bool:
        if 0 <= now - self._round < EVERY:
            return False
        self._round = now
        return True

    def routine(self, camera: Camera) -> None:
        if camera.presence.gone != "retired":
            self._report(camera, self._reported[camera.name], _state(camera))
        if camera.latest:
            (result, image), camera.latest = camera.latest, None
            box = result.box if result.firing else None
            preview = findings.preview(camera.settings, result.time, image, result.heat(), box)
            self._shard.reports.append(note(Topic.PREVIEWS, camera.name, preview))

    def last_report(self, camera: Camera, state: State) -> None:
        self._report(camera, self._reported.pop(camera.name, Reported()), state)
        if state == "erased":
            self._shard.reports.append(note(Topic.PREVIEWS, camera.name, {}))

    def forget(self, name: str) -> None:
        self._reported.pop(name, None)

    def report_shard(self, expected: dict[str, Expected], caught_up: bool) -> None:
        number = self._shard.number
        roll: ShardReport = {"caught_up": caught_up, "expected": None if number else expected}
        self._shard.reports.append(note(Topic.REPORTS, f"{ROLL}{number}", roll))

    def _zones(self, camera: Camera) -> dict[str, bool]:
        """By the camera's own clock while its frames come."""
        return camera.intrusions.armed(camera.life.clock.timestamp if camera.life.stream else self._round)

    def _report(self, camera: Camera, reported: Reported, state: State) -> None:
        model, settings, interval = camera.model, camera.settings, camera.life.clock.interval
        sensitivity = camera.life.sensitivity
        is_own = isinstance(model, CameraModel)
        counted = isinstance(model, CameraModel) and not model.extrapolates(settings.false_alerts_per_day)
        report: CameraReport = {
            "state": state,
            "progress": 1.0 if model else camera.life.learner.progress,
            "pinned": camera.pinned is not None,
            "motion": reported.motion and (not is_own or getattr(model, "knows_motion", False)),
            "extrapolated": model is not None and settings.threshold is None and not counted,
            "score": reported.peak,
            "threshold": camera.life.level.threshold if camera.life.level else None,
            "firing": camera.life.is_firing,
            "zones": self._zones(camera),
            "intruded": camera.intrusions.intruded,
            "sensitivity": sensitivity if sensitivity != math.inf else None,
            "knows_view": camera.life.knows_view,
            "deep_looks": _look_share(camera, reported),
            "fps": round(1 / interval, 3) if interval else None,
            "labels": settings.labels,
            "health": _problem(camera, reported) if state in ("learning", "watching") else None,
            "accepted": camera.life.health.accepted,
            "arrival": camera.presence.arrival,
            "shard": self._shard.number,
            "week": camera.life.hours.week(camera.life.level) if settings.learn_hours else [],
        }
        reported.peak = None
        self._shard.reports.append(note(Topic.REPORTS, CAMERA + camera.name, report))


def expected(video: VideoConfig) -> dict[str, Expected]:
    cameras = {name: video.camera(name) for name in video.cameras}
    return {
        name: {"silent_after": camera.silent_after, "labels": camera.labels}
        for name, camera in cameras.items()
        if camera.silent_after
    }


def _state(camera: Camera) -> State:
    gone = camera.presence.gone
    if gone == "ended" or gone == "retired":
        return gone
    return "watching" if camera.model else "learning"


def _problem(camera: Camera, reported: Reported) -> CameraProblem | None:
    life = camera.life
    reported.pictured += 1
    if camera.presence.gone == "silent":
        return findings.silence(camera.name)
    if life.fault:
        pictures = camera.before_and_after if reported.pictured <= PICTURED else None
        return findings.fault(camera.name, life.fault, life.health.fault_id, pictures)
    if camera.intrusions.is_blind:
        return findings.unguarded(camera.name)
    return findings.blindness(camera.name, camera.settings) if life.sensitivity == math.inf else None


def _look_share(camera: Camera, reported: Reported) -> float | None:
    """Of the recent frames, those in which no deep look had to wait."""
    if not (stream := camera.life.stream) or not stream.judge:
        return None
    if stream.frames:
        reported.look_share += (1 - stream.frames_waiting / stream.frames - reported.look_share) * 0.3
        stream.frames = stream.frames_waiting = 0
    return round(reported.look_share, 2)
