"""Names what camera alerts show. The object detector runs on its own thread, and scoring goes on meanwhile.

An event is stored at once without a name, so that a crash cannot lose it. Only publishing waits.
"""

import logging
import math
import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import partial
from threading import Thread
from typing import Self

import cv2
import numpy as np

from monitor.config.video import VideoConfig
from monitor.model.alerts import Alert, Finding, Kind, NamedObject
from monitor.model.incidents import Incidents
from monitor.model.topics import Record
from pipelines.device import choose_device
from pipelines.video.evidence import Polygons, blanked
from pipelines.video.object_detector import SIDE, ObjectDetector
from pipelines.video.objects import Found, in_words, within
from pipelines.video.picture import Pixels

Find = Callable[[Pixels], list[Found]]

PATIENCE = 1.5  # seconds; the rest of the two that an alert may be held is for the batch under way
RETRY_AFTER = 600.0
UNNAMED = re.compile(r"something( unusual)?")
log = logging.getLogger(__name__)


class Question:
    def __init__(self, answer: Future[list[Found]], then: Callable[[list[Found]], None]) -> None:
        self.answer, self.deadline = answer, time.monotonic() + PATIENCE
        self._then: Callable[[list[Found]], None] | None = then

    def wait(self, until: float = math.inf) -> None:
        """Passes on the answer, or nothing found if it is late. Only the first call does anything."""
        if then := self._then:
            self._then = None
            if not self.answer.done():  # `wait` would block on one that another question has cancelled
                wait([self.answer], max(0, min(until, self.deadline) - time.monotonic()))
            is_answered = not self.answer.cancel() and self.answer.done()
            then(self.answer.result() if is_answered else [])


class Namer:
    """One thread calls all its methods. Without a detector, every question is answered at once."""

    def __init__(self, find: Find | None = None) -> None:
        self._load: Callable[[], Find] | None = None
        self._detector: Future[Find | None] = Future()
        self._detector.set_result(find)
        self._began = -math.inf
        self._looks = ThreadPoolExecutor(1, "names")
        self._open: deque[Question] = deque()
        self._last: tuple[bytes, Polygons, Future[list[Found]]] | None = None
        self._earliest = self._release = math.inf  # the deadlines of a question, and of the held events

    @classmethod
    def of(cls, video: VideoConfig) -> Self:
        """Loads its detector at the first frame: never without cameras, yet before the first alert."""
        namer = cls()
        if video.object_model and os.environ.get("ODDWATCH_NAMES") != "off":
            device = choose_device(video.device)
            namer._load = partial(ObjectDetector, video.object_model, video.weights, device)
        return namer

    def ask(self, frame: bytes, mask: Polygons, then: Callable[[list[Found]], None]) -> Question:
        """`then` gets all that is in the picture: once, on this thread, and before events go out."""
        self._start()
        if self._is_without_detector:
            question = Question(Future(), then)
            question.wait(-math.inf)
            return question
        if not self._last or self._last[:2] != (frame, mask) or self._last[2].cancelled():
            self._last = frame, mask, self._looks.submit(_look, self._detector, frame, mask)
        self._open.append(Question(self._last[2], then))
        return self._open[-1]

    @contextmanager
    def naming(self, incidents: Incidents, frame: Record, mask: Polygons) -> Iterator[None]:
        """Names the outliers that are raised inside, by looking at this frame."""
        self._start()
        earlier = {alert.id for alert in incidents.events}
        yield
        for alert in [each for each in incidents.events if each.id not in earlier]:
            if alert.type is Kind.CAMERA_OUTLIER and alert.data.status == "firing" and alert.data.box:
                self.ask(frame.value or b"", mask, partial(_amend, incidents, alert))

    def collect(self) -> None:
        """Passes on the answers that have come, and gives up on those that are late."""
        self._earliest = self._open[0].deadline if self._open else math.inf
        while self._open and (self._open[0].answer.done() or self._open[0].deadline <= time.monotonic()):
            self._open.popleft().wait()

    def holds_events(self) -> bool:
        """Events that are due wait for the open questions, but later ones do not prolong their wait."""
        self._release = min(self._release, self._earliest)
        return bool(self._open) and time.monotonic() < self._release

    def settle(self) -> None:
        """Before events are published: ends every question."""
        until = min(self._release, self._open[0].deadline) if self._open else 0
        while self._open:
            self._open.popleft().wait(until)
        self._earliest = self._release = math.inf
        self._last = None

    @property
    def _is_without_detector(self) -> bool:
        return self._detector.done() and self._detector.result() is None

    def _start(self) -> None:
        if self._load and self._is_without_detector and time.monotonic() - self._began >= RETRY_AFTER:
            self._began, self._detector = time.monotonic(), Future()
            # Not in the executor, whose thread would keep the process alive until a download had ended.
            Thread(target=_load_into, args=[self._detector, self._load], name="names", daemon=True).start()


def named(finding: Finding, camera: str, found: list[Found]) -> Finding:
    """With the objects in its box, which take the place of "something" in its summary."""
    if not finding.box or not (inside := within(found, finding.box)):
        return finding
    before, name, rest = finding.summary.partition(camera)
    summary = before + name + UNNAMED.sub(in_words(inside), rest, count=1)
    objects = [NamedObject(**each._asdict()) for each in inside]
    return finding.model_copy(update={"summary": summary, "objects": objects})


def _amend(incidents: Incidents, alert: Alert, found: list[Found]) -> None:
    incidents.name(alert, named(alert.data, alert.subject, found))


def _load_into(detector: Future[Find | None], load: Callable[[], Find]) -> None:
    try:
        detector.set_result(load())
    except Exception as error:  # the model's library has no common base for its errors
        cause = str(error).partition("\n")[0][:300]
        log.warning("alerts name no objects, for video.object_model cannot be loaded: %s", cause)
        detector.set_result(None)


def _look(detector: Future[Find | None], frame: bytes, mask: Polygons) -> list[Found]:
    if not (wait([detector], PATIENCE).done and (find := detector.result())):
        return []
    try:
        image = np.asarray(cv2.imdecode(np.frombuffer(frame, np.uint8), cv2.IMREAD_COLOR))
        return find(blanked(image, mask, SIDE))
    except Exception:  # the alert goes out without a name
        log.exception("the object detector failed")
        return []
