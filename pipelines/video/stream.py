"""One camera's short memory. All that it decides follows from the frames' own times."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from pipelines.video.background import Background, DeepLook, Floats
from pipelines.video.foreground import LEAST_CHANGE, LOGARITHMS, Dots
from pipelines.video.grid import CELLS, LOOK, PATCHES
from pipelines.video.judging import Judge
from pipelines.video.mask import Mask, Polygon, watched
from pipelines.video.model import CameraModel
from pipelines.video.observation import Box, Features, Sighting
from pipelines.video.picture import Picture, Pixels
from pipelines.video.transformer import Patches

# All in seconds.
MOTION_SPAN = 0.2  # motion is measured against the frame nearest to this far back,
SHORTEST_SPAN, LONGEST_SPAN = 0.075, 0.45  # if there is one in this range
SMOOTHING = 0.15  # of velocities, which evens out the swing of legs
LOOK_EVERY, LEARNING_LOOK_EVERY = 0.39, 1.59  # appearance is taken anew this often, and reused in between
RESTS_AFTER, RESTING_LOOK_EVERY = 0.99, 4.0  # without a change; a look lasts longer once all five are alike
LONGEST_GAP = 120.0
STEADY_LOOKS = 5  # what stands still is the median of this many looks, taking every other one
REPEATED = 3  # grey levels within which a frame is the last one again
UNSEEN: Features = np.zeros((2, CELLS, LOOK + 1), np.float16)  # until the backbone has seen it
AT_REST: Floats = np.zeros((CELLS, 2), np.float32)


@dataclass(slots=True, eq=False)
class Look:
    """One look at the picture, filled in by the detector and shared by the frames until the next."""

    time: float
    earlier: "tuple[Look, ...]"  # the looks before it, until its appearance is known
    pixels: Pixels | None  # likewise
    velocity: Floats  # at the time
    now: Features = field(default_factory=lambda: UNSEEN[0, :, :LOOK])
    appearance: Features = field(default_factory=lambda: UNSEEN)
    heat: Floats = field(default_factory=lambda: AT_REST[:, 0])
    model: CameraModel | None = None  # the model that gave `heat`


@dataclass(slots=True, eq=False)
class Step:
    """The work that one frame needs, and then its results."""

    stream: "Stream"
    model: CameraModel | None
    time: float
    pair: tuple[Pixels, ...]  # grey, now and before; empty if there is no motion to measure
    span: float
    look: Look
    picture: Picture
    working: Pixels  # masked
    restarts: bool  # it does not follow on from the frame before
    rests: bool  # the picture has not changed lately, so there is next to nothing to do
    velocity: Floats | None = None
    motion_heat: Floats | None = None
    judge: Judge | None = None
    deep_look: DeepLook | None = None
    sightings: list[Sighting] = field(default_factory=list)
    glitch: Box | None = None
    by_things: bool = False  # else it is judged by its cells
    continues: bool = False  # its velocity follows on from the last


class Stream:
    """`model` may be replaced between batches. `polygons` are the areas to ignore."""

    def __init__(self, polygons: Sequence[Polygon] = (), model: CameraModel | None = None) -> None:
        self.mask = Mask(polygons)
        self.judge: Judge | None = None
        self.background: Background | None = None  # to start from, in place of the model's
        self.needs_things = True  # else a model without a deep forest needs no deep looks
        self.knows_view = True  # else the camera has moved, and places and speeds mean little yet
        self.look_rate = math.inf  # patches a second that its deep looks may take
        self.look_credit = 0.0  # in patches
        self.frames = self.frames_waiting = 0  # all, and those in which a look was due but had to wait
        self._model: CameraModel | None = None
        self.model = model
        self._greys: deque[tuple[float, Pixels]] = deque()
        self._looks: deque[Look] = deque(maxlen=2 * (STEADY_LOOKS - 1))
        self._time = self._moved = -math.inf
        self._moving = False
        self._changed_at = -math.inf
        self._changed_to: Dots | None = None
        self._velocity: Floats = AT_REST

    @property
    def model(self) -> CameraModel | None:
        return self._model

    @model.setter
    def model(self, model: CameraModel | None) -> None:
        if model and model.kinds and not (self._model and self._model.kinds):
            self.judge = self.background = None  # its own idea of the empty scene is only a first frame
        self._model = model
        self.watched = watched(self.mask.cover, model.cover if model else self.mask.cover)

    def advance(self, time: float, picture: Picture) -> Step:
        interval = time - self._time
        if restarts := not 0 <= interval <= LONGEST_GAP:
            self._greys.clear()
            self._looks.clear()
        self._time = time
        working, grey = self.mask.apply(picture)
        still_for = self._still_for(time, working, restarts)
        self._look_if_due(time, working, still_for)
        span, pair = self._pair(time, interval, grey)
        # A short span would magnify the jitter of timestamps into speed.
        span = max(span, 0.75 * MOTION_SPAN)
        rests = still_for >= RESTS_AFTER
        step = Step(self, self._model, time, pair, span, self._looks[-1], picture, working, restarts, rests)
        step.continues, self._moving = self._moving, bool(pair)
        if rests and pair:
            step.pair, step.velocity = (), AT_REST
        return step

    def follow(self, step: Step) -> Patches | None:
        """Follows the frame's things. Gives the patches to look at, if a look is due and may be taken."""
        kinds = step.model.kinds if step.model else None
        if step.model and not kinds and not self.needs_things:
            return None
        if self.judge and self.judge.context is not None and step.restarts:
            self.background = self.judge.scene.background()
        if self.judge is None or step.restarts:
            known = self.background or (kinds.background if kinds else None)
            self.judge = Judge(step.time, step.working, known)
        judge = step.judge = self.judge
        judge.advance(step.time, step.working, self.watched, step.rests)
        earned = self.look_rate * judge.passed if self.look_rate < math.inf else math.inf
        self.look_credit, self.frames = min(self.look_credit + earned, 0.0), self.frames + 1
        step.by_things = bool(kinds) and (judge.context is not None or self.look_credit == 0)
        if (chosen := judge.wanted(kinds)) is None:
            return None
        if self.look_credit < 0:
            self.frames_waiting += 1
            return None
        self.look_credit -= len(chosen)
        return Patches(
            self.mask.detail(step.picture), chosen, None if len(chosen) == PATCHES else judge.context
        )

    def smooth(self, step: Step, velocity: Floats) -> Floats:
        if step.continues:
            velocity += (self._velocity - velocity) * math.exp((self._moved - step.time) / SMOOTHING)
        if step.look.velocity is AT_REST and step.time == step.look.time:
            step.look.velocity = velocity
        self._velocity, self._moved = velocity, step.time
        return velocity

    def _still_for(self, time: float, working: Pixels, restarts: bool) -> float:
        colours = cv2.LUT(cv2.pyrDown(working), LOGARITHMS)
        if (
            restarts
            or self._changed_to is None
            or cv2.norm(colours, self._changed_to, cv2.NORM_INF) > LEAST_CHANGE
        ):
            self._changed_at, self._changed_to = time, colours
        return time - self._changed_at

    def _look_if_due(self, time: float, working: Pixels, still_for: float) -> None:
        """Where things are judged, appearance only serves learning, and few looks are enough."""
        stride, every = (1, LEARNING_LOOK_EVERY) if self._model and self._model.kinds else (2, LOOK_EVERY)
        every = RESTING_LOOK_EVERY if still_for >= RESTING_LOOK_EVERY else every
        if not self._looks or time - self._looks[-1].time >= every:
            earlier = tuple(self._looks)[-stride::-stride][: STEADY_LOOKS - 1]
            self._looks.append(Look(time, earlier, working, AT_REST))

    def _pair(self, time: float, interval: float, grey: Pixels) -> tuple[float, tuple[Pixels, ...]]:
        greys = self._greys
        # Rounded to the millisecond of a timestamp, so that ties break alike at any epoch.
        while len(greys) > 1 and round(2 * time - greys[0][0] - greys[1][0], 3) > 2 * MOTION_SPAN + 0.0035:
            greys.popleft()
        then, before = greys[0] if greys else (time, grey)
        # A stalled camera repeats a frame and then jumps, which is no speed: a repeat keeps its first time.
        is_repeat = bool(greys) and cv2.norm(grey, greys[-1][1], cv2.NORM_INF) <= REPEATED
        if not greys or (time - greys[-1][0] >= 0.0125 and not is_repeat):  # bounded at any frame rate
            greys.append((time, grey))
        if SHORTEST_SPAN <= time - then <= LONGEST_SPAN:
            return time - then, (grey, before)
        return MOTION_SPAN, (grey, grey) if 0 <= interval <= LONGEST_SPAN and self._moving else ()
