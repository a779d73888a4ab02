"""A damaged key frame changes a part of the picture at a stroke, and leaves it so until the next one.

No real thing comes from nowhere and then holds still, so whatever lies there can be odd only by staying.
"""

import math

import cv2
import numpy as np

from pipelines.video.background import Chosen
from pipelines.video.foreground import Dots, Foreground
from pipelines.video.grid import DOT_COLUMNS, DOT_ROWS
from pipelines.video.tracking import Thing

LEAST_DOTS = 0.03 * DOT_ROWS * DOT_COLUMNS
STANDS_OUT = 3.0  # times what changes in the frames before and after; a lorry keeps advancing
HOLDS = 0.5  # the share of its dots that must keep their colour
# In seconds.
STROKE, LONGEST, LINGERS = 0.5, 12.0, 0.8


class Glitch:
    def __init__(self) -> None:
        self._changed: Dots = np.zeros((DOT_ROWS, DOT_COLUMNS), bool)
        self._new = self._dots = self._changed  # in the last frame, and of the glitch
        self._area: Dots = self._changed  # at and near the glitch
        self._counts = 0, 0  # of the new dots in the last two frames
        self._began = self._held_at = -math.inf

    def update(self, time: float, passed: float, foreground: Foreground) -> None:
        changed = foreground.moving | foreground.standing
        new = changed & ~self._changed & foreground.stirring
        (before, then), now = self._counts, int(np.count_nonzero(new))
        if (
            passed <= STROKE
            and then >= max(LEAST_DOTS, STANDS_OUT * max(before, now))
            and _holds(self._new, foreground)
        ):
            self._dots, self._began = self._new, time
            self._area = cv2.dilate(self._dots.view(np.uint8), np.ones((9, 9), np.uint8)).ravel()
        if (
            time - self._began < LONGEST
            and (time == self._began or time - self._held_at <= STROKE)
            and _holds(self._dots, foreground)
        ):
            self._held_at = time
        self._changed, self._new, self._counts = changed, new, (then, now)

    def dots(self, time: float) -> Chosen | None:
        """Those at and near the glitch, while there is one."""
        return np.flatnonzero(self._area) if time - self._held_at < LINGERS else None

    def covers(self, time: float, thing: Thing) -> bool:
        return time - self._held_at < LINGERS and bool(self._area[thing.dots].mean() > 0.3)


def _holds(dots: Dots, foreground: Foreground) -> bool:
    return bool((foreground.holding & ~foreground.stirring)[dots].mean() >= HOLDS)
