"""Which of a camera's frames show an incident, and which one shows it best. Reads no clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import dropwhile, takewhile
from typing import Self

from monitor.clips.buffer import Frame
from monitor.model.alerts import Alert, Kind
from monitor.views.history import part_of
from pipelines.video.observation import Box

BEFORE, AFTER = 10.0, 5.0  # seconds around an incident
STOPPED = 10.0  # seconds without a frame after which a clip waits for no more
ROUNDING = 0.002  # an alert's time is that of its frame, but for this
FAULTS_IN_VIEW = {
    Kind.CAMERA_FROZEN,
    Kind.CAMERA_COVERED,
    Kind.CAMERA_BLURRED,
    Kind.CAMERA_DAMAGED,
    Kind.CAMERA_SCENE_CHANGED,
}


@dataclass
class Recording:
    """A clip that is yet to be encoded. `began`, `ended` and `alerted` are times of the camera's clock."""

    alert: Alert
    published: float  # the time of the alert's record
    noticed: float  # on the clock of the frames' `arrival`
    longest: float
    began: float
    alerted: float
    ended: float = math.inf

    @classmethod
    def of(cls, alert: Alert, published: float, frames: Sequence[Frame], now: float, longest: float) -> Self:
        """A fault's alert comes late, and by another worker's clock, so the frames say when it began."""
        last, started = frames[-1].time, alert.data.started.timestamp()
        if alert.type in (Kind.CAMERA_SILENT, Kind.CAMERA_BLIND):
            return cls(alert, published, now, longest, last, last, last)
        if alert.type not in FAULTS_IN_VIEW:
            return cls(alert, published, now, longest, started, started)
        since_fault = dropwhile(lambda frame: frame.is_sound, reversed(frames))
        faulty = [frame.time for frame in takewhile(lambda frame: not frame.is_sound, since_fault)] or [last]
        return cls(alert, published, now, longest, faulty[-1], faulty[0], faulty[0])

    @property
    def start(self) -> float:
        return self.began - BEFORE

    @property
    def end(self) -> float:
        return min(self.ended + AFTER, self.start + self.longest)

    def resolve(self, time: float) -> None:
        if self.ended == math.inf:
            self.ended = max(time, self.began)

    def is_complete(self, newest: Frame, now: float) -> bool:
        has_stopped = now - newest.arrival >= STOPPED
        return newest.time >= self.end or has_stopped or now - self.noticed >= self.longest

    def cut(self, frames: Sequence[Frame]) -> list[Frame]:
        return [frame for frame in frames if self.start - ROUNDING <= frame.time <= self.end + ROUNDING]

    def best(self, frames: Sequence[Frame]) -> tuple[Frame, Box | None]:
        """An outlier at its highest score; else the frame of the alert."""
        part = part_of(self.alert)
        during = (each for each in frames if self.began - ROUNDING <= each.time <= self.ended + ROUNDING)
        if self.alert.type is Kind.CAMERA_OUTLIER and (seen := [f for f in during if part in f.outliers]):
            oddest = max(seen, key=lambda frame: frame.outliers[part][0])
            return oddest, self.alert.data.box and oddest.outliers[part][1]  # an image model gives none
        return min(frames, key=lambda frame: abs(frame.time - self.alerted)), self.alert.data.box
